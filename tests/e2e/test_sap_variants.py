"""Every way in which a Gateway may page, spell and track its rows gives the same table."""

import pytest

from .harness import bag, connection, job
from .sap_support import (
    LOG,
    assert_current,
    keyed_and_log,
    log_rows,
    matnr,
    pipeline,
    reads,
    replayed,
    spelt,
    version,
)

# Switches that cannot hide each other's effect share a case.
VARIANTS = [
    pytest.param({}, marks=pytest.mark.sanitize),
    {"before_images": True, "delete_image": "keys", "echo_preference": "first"},
    {"before_images": True, "negate_before_images": False, "delete_counter": 0},
    {"inserts_as_updates": True, "delete_image": "reverse", "echo_preference": "none"},
    {"delta_link_in_next": True, "next_keeps_delta_token": True, "links": "relative"},
    {"delta_link_ampersand": True, "links": "path", "links_first": True, "abbreviated_names": True},
    {"confirm_delta": "last_page", "empty_delta_token": "fresh", "refetch_pages": False},
    {"confirm_delta": "never", "replay_adds_changes": True, "list_unfinished_tokens": True},
    {"short_pages": True, "empty_pages": True, "empty_last_page": True, "page_cap": 16},
    {"ignore_maxpagesize": True, "preparing_polls": 2, "echo_preference": "last"},
    {"row_metadata": "last", "shuffle_members": True, "whitespace": True, "escape_slashes": True},
    {"row_metadata": "none", "escape_unicode": True, "gzip": False, "chunked": False},
    {"before_images": True, "trailing_minus": True, "padded_numbers": True, "ints_as_text": True},
    {"zero_dates": "00000000", "offset_minutes": -330},
    {"zero_dates": "0000-00-00T00:00:00", "omit_offset": True, "bare_array": True},
    {"negotiate": True, "saml_logon": True, "session_requests": 3},
]


def keyed_beside_log(sap, **options):
    sap.add_user("SECOND", sap.password)
    keyed = job(sap.materials, "sap.keyed", "keyed", "other", **options)
    return pipeline(sap, LOG, **options) + connection(sap, "other", USER="'SECOND'") + keyed


@pytest.mark.parametrize("switches", VARIANTS, ids=spelt)
def test_an_initial_load_and_deltas(lake, sap, switches):
    sap.switches.set(**switches)
    script = keyed_beside_log(sap, PAGE_SIZE=25)
    lake.run(script)
    for seed in (1, 2):
        sap.materials.churn(40, seed=seed)
        lake.run(script)
    assert_current(lake, sap, LOG)
    assert bag(lake.rows("sap.keyed")) == bag(sap.materials.rows())


@keyed_and_log
@pytest.mark.parametrize("token", ["same", "fresh"])
def test_an_empty_delta_adds_nothing_and_loses_nothing(lake, sap, target, token):
    sap.switches.set(empty_delta_token=token, confirm_delta="last_page")
    script = pipeline(sap, target)
    lake.run(script)
    before = version(lake)
    lake.run(script)
    assert (version(lake) == before) == (token == "same")
    sap.materials.churn(5)
    lake.run(script)
    assert_current(lake, sap, target)


@keyed_and_log
def test_changes_during_a_load_arrive_with_the_next_delta(lake, sap, target):
    sap.inject(lambda: sap.materials.churn(10), times=2, match="$skiptoken")
    script = pipeline(sap, target, PAGE_SIZE=25)
    lake.run(script)
    assert sap.materials.pending(sap.user)
    lake.run(script)
    assert_current(lake, sap, target)


def test_the_last_of_several_changes_to_a_key_wins(lake, sap):
    sap.switches.before_images = True
    script = pipeline(sap, PAGE_SIZE=2)
    lake.run(script)
    for group in ("A", "B", "C"):
        sap.materials.update(matnr(1), MATKL=group)
    sap.materials.delete(matnr(2))
    sap.materials.insert(MATNR=matnr(2), MATKL="AGAIN")
    sap.materials.insert(MATNR=matnr(900))
    sap.materials.delete(matnr(900))
    lake.run(script)
    assert_current(lake, sap)


def test_an_empty_entity_set_is_subscribed_to(lake, sap):
    for row in sap.materials.rows():
        sap.materials.delete(row["MATNR"])
    lake.run(pipeline(sap))
    assert lake.rows() == []
    sap.materials.insert(MATNR=matnr(1))
    assert "load: delta: 1 rows read" in lake.run(pipeline(sap)).stderr
    assert_current(lake, sap)


def test_a_log_marks_deletes_and_names_the_token_that_each_delta_followed(lake, sap):
    lake.run(pipeline(sap, LOG))
    sap.materials.update(matnr(1), MATKL="X")
    sap.materials.delete(matnr(2))
    lake.run(pipeline(sap, LOG))
    token = reads(sap)[-1].query["!deltatoken"].strip("'")
    marks = [(row["_dml_status"], row["_delta_token"]) for row in log_rows(lake)]
    assert marks == [("UPDATED", None)] * 60 + [("UPDATED", token), ("DELETED", token)]


@keyed_and_log
@pytest.mark.parametrize(
    "switches", [{"bare_array": True}, {"page_cap": 5, "unstable_order": True}], ids=spelt
)
def test_a_full_read_writes_only_the_differences(lake, sap, target, switches):
    sap.switches.set(**switches)
    script = pipeline(sap, target, sap.groups)
    lake.run(script)
    sap.groups.update(("L001", "E"), TXTSH="Screws")
    sap.groups.delete(("L002", "D"))
    sap.groups.insert(MATKL="L009", SPRAS="E", TXTSH="New")
    lake.run(script)
    rows = replayed(lake, sap.groups.key) if target == LOG else lake.rows()
    assert bag(rows) == bag(sap.groups.rows())
    assert sum(row["_fetch_seq"] > 16 for row in lake.rows()) == (3 if target == LOG else 2)


def test_without_cdc_no_subscription_is_opened(lake, sap):
    script = pipeline(sap, ENABLE_CDC="FALSE", PAGE_SIZE=25)
    lake.run(script)
    sap.materials.churn(20)
    lake.run(script)
    assert bag(lake.rows()) == bag(sap.materials.rows())
    assert not sap.materials.subscribed(sap.user)
    assert {each.headers["prefer"] for each in reads(sap)} == {"odata.maxpagesize=25"}


def test_cdc_cannot_be_demanded_of_a_set_without_deltas(lake, sap):
    result = lake.run(pipeline(sap, entity=sap.groups, ENABLE_CDC="TRUE"), status=2)
    assert "does not offer deltas" in result.stderr
