"""Several jobs that write to one table."""

import pytest

from sapwood.sandbox import Sandbox

from .harness import bag, connection, job
from .sap_support import LOG, keyed_and_log, matnr, reads


def division(sap, target, first, second):
    """Two users read the materials, each under a filter."""
    sap.add_user("SECOND", sap.password)
    return (
        connection(sap)
        + connection(sap, "other", USER="'SECOND'")
        + target
        + job(sap.materials, FILTER_PREDICATE=first)
        + job(sap.materials, name="rest", via="other", FILTER_PREDICATE=second)
    )


@keyed_and_log
@pytest.mark.parametrize("ignored", [False, True], ids=["pushed", "ignored"])
def test_two_jobs_may_divide_the_keys(lake, sap, target, ignored):
    sap.switches.ignore_filter = ignored
    script = division(sap, target, f"(MATNR <= '{matnr(30)}')", f"(MATNR > '{matnr(30)}')")
    lake.run(script)
    sap.materials.churn(80)
    lake.run(script)
    if target == LOG:
        low = [row for row in sap.materials.delivered(sap.user) if row["MATNR"] <= matnr(30)]
        high = [row for row in sap.materials.delivered("SECOND") if row["MATNR"] > matnr(30)]
        assert bag(lake.rows()) == bag(low + high)
    else:
        assert bag(lake.rows()) == bag(sap.materials.rows())


def test_jobs_whose_filters_would_delete_each_others_rows_are_refused(lake, sap):
    script = division(sap, "", "(MTART = 'FERT')", "(MTART <> 'FERT')")
    assert "filters on mtart, which is no key" in lake.run(script, status=2).stderr
    assert reads(sap) == []


def test_a_resync_spares_the_other_jobs_rows_and_says_what_it_cannot_do(lake, sap):
    lake.run(division(sap, "", f"(MATNR <= '{matnr(30)}')", f"(MATNR > '{matnr(30)}')"))
    sap.materials.update(matnr(1), MATKL="X")
    assert "cannot remove the rows" in lake.call("resync", "load").stderr
    assert bag(lake.rows()) == bag(sap.materials.rows())


def test_two_systems_keep_their_own_positions_in_one_log(lake, sap):
    # Its materials equal the first twenty of the other system, and still count.
    with Sandbox(materials=20) as second:
        script = connection(sap) + connection(second, "other") + LOG + job(sap.materials)
        script += job(second.materials, name="rest", via="other")
        lake.run(script)
        for system in (sap, second):
            system.materials.churn(15)
            lake.run(script)
        records = sap.materials.delivered(sap.user) + second.materials.delivered(second.user)
    assert bag(lake.rows()) == bag(records)


def test_a_full_read_cannot_share_its_table(lake, sap):
    script = connection(sap) + job(sap.groups) + job(sap.groups, name="rest")
    assert "cannot share" in lake.run(script, status=2).stderr


def test_two_tracked_readers_of_one_user_and_set_are_refused(lake, sap):
    script = connection(sap) + job(sap.materials) + job(sap.materials, "sap.u", "rest")
    assert "both subscribe" in lake.run(script, status=2).stderr
    assert reads(sap) == []
