"""Records that cannot be read are kept aside, and cost no other row."""

import json

import pytest

from sapwood.sandbox import CutBody

from .harness import bag
from .sap_support import (
    LOG,
    assert_current,
    assert_same_state,
    keyed_and_log,
    log_rows,
    matnr,
    pipeline,
    rows_of,
    version,
    with_job_options,
)


def rejects(lake):
    return sorted(lake.rows("sap.t_rejects"), key=lambda row: row["_fetch_seq"])


def without(rows, *numbers):
    return [row for row in rows if row["MATNR"] not in map(matnr, numbers)]


@pytest.mark.sanitize
@keyed_and_log
def test_bad_records_are_listed_with_their_bytes_reason_and_key(lake, sap, target):
    faults = {
        3: ("BRGEW", '"heavy"'),
        4: ("BRGEW", '"0.0001"'),
        30: ("ERSDA", '"/Date(soon)/"'),
        31: ("STFAK", "1e99"),
        60: ("MAKTX", '{"a":[1]}'),
    }
    for number, fault in faults.items():
        sap.materials.corrupt(matnr(number), *fault)
    result = lake.run(pipeline(sap, target, PAGE_SIZE=25))
    assert "5 records could not be read; see sap.t_rejects" in result.stderr
    assert_same_state(lake, target, without(sap.materials.rows(), *faults))
    for reject, (number, (field, raw)) in zip(rejects(lake), faults.items(), strict=True):
        assert json.loads(reject["record_key"]) == {"matnr": matnr(number)}
        assert json.loads(reject["record"])["MATNR"] == matnr(number)
        assert f'"{field}":{raw}'.encode() in reject["record"]
        assert field in reject["reason"]
        assert (reject["job"], reject["position"]) == ("load", "initial load")


def test_a_bad_change_leaves_the_old_row_until_it_is_mended(lake, sap):
    lake.run(pipeline(sap))
    before = lake.rows()
    sap.materials.corrupt(matnr(3), "BRGEW", '"heavy"')
    sap.materials.update(matnr(3), MATKL="X")
    lake.run(pipeline(sap))
    assert bag(lake.rows()) == bag(before)
    assert [reject["position"][:13] for reject in rejects(lake)] == ["delta after '"] * 2
    sap.materials.mend(matnr(3), "BRGEW")
    lake.run(pipeline(sap))
    assert_current(lake, sap)


def test_a_page_that_is_read_again_lists_its_rejects_once(lake, sap):
    sap.switches.gzip = False
    for number in (1, 26):
        sap.materials.corrupt(matnr(number), "BRGEW", '"heavy"')
    sap.inject(CutBody(0.9), after=1, match=rows_of(sap.materials))
    sap.inject(503, times=6, after=3, match=rows_of(sap.materials))
    lake.run(pipeline(sap, PAGE_SIZE=25), status=1)
    assert "2 records could not be read" in lake.run(pipeline(sap, PAGE_SIZE=25)).stderr
    assert len(rejects(lake)) == 2


@keyed_and_log
def test_a_full_read_neither_deletes_a_rejected_row_nor_lists_it_twice(lake, sap, target):
    script = pipeline(sap, target, ENABLE_CDC="FALSE")
    lake.run(script)
    sap.materials.corrupt(matnr(3), "BRGEW", '"heavy"')
    for number in (1, 2):
        sap.materials.delete(matnr(number))
        lake.run(script)
    assert len(rejects(lake)) == 1
    if target == LOG:
        assert [row["matnr"] for row in log_rows(lake)[60:]] == [matnr(1), matnr(2)]
    else:
        assert bag(lake.rows()) == bag(sap.materials.rows())


def test_a_resync_does_not_delete_a_rejected_row(lake, sap):
    lake.run(pipeline(sap))
    sap.materials.corrupt(matnr(3), "BRGEW", '"heavy"')
    sap.materials.delete(matnr(4))
    lake.call("resync", "load")
    assert_current(lake, sap)


@pytest.mark.parametrize("raw", ["null", "[]"])
def test_with_an_unreadable_key_a_full_read_deletes_nothing(lake, sap, raw):
    script = pipeline(sap, ENABLE_CDC="FALSE")
    lake.run(script)
    sap.materials.corrupt(matnr(3), "MATNR", raw)
    sap.materials.update(matnr(5), MATKL="X")
    assert "deletes no rows" in lake.run(script).stderr
    assert bag(lake.rows()) == bag(sap.materials.rows())
    assert [reject["record_key"] for reject in rejects(lake)] == [None]


@pytest.mark.parametrize("measures_in_key", [False, True])
@pytest.mark.parametrize("target", ["CREATE TABLE sap.t PRIMARY KEY matnr;", LOG])
def test_a_delete_with_a_bad_value_still_deletes(lake, sap, target, measures_in_key):
    sap.switches.set(measures_in_key=measures_in_key)
    lake.run(pipeline(sap, target))
    sap.materials.corrupt(matnr(3), "BRGEW", '"heavy"')
    sap.materials.delete(matnr(3))
    lake.run(pipeline(sap, target))
    assert_same_state(lake, target, sap.materials.rows())


def test_a_delete_with_an_unreadable_key_is_a_reject(lake, sap):
    lake.run(pipeline(sap))
    sap.materials.corrupt(matnr(3), "MATNR", "null")
    sap.materials.delete(matnr(3))
    lake.run(pipeline(sap))
    assert [json.loads(each["record"])["ODQ_CHANGEMODE"] for each in rejects(lake)] == ["U", "D"]


def test_a_null_in_a_required_column_is_a_reject_but_not_in_a_delete(lake, sap):
    sap.switches.delete_image = "keys"
    script = pipeline(sap, "CREATE TABLE sap.t (laeda DATE NOT NULL) PRIMARY KEY matnr;")
    lake.run(script)
    sap.materials.delete(lake.rows()[0]["matnr"])
    lake.run(script)
    rows = sap.materials.rows()
    assert bag(lake.rows()) == bag(row for row in rows if row["LAEDA"])
    assert len(rejects(lake)) == sum(row["LAEDA"] is None for row in rows) > 0


def test_on_error_fail_stops_and_commits_nothing(lake, sap):
    script = with_job_options(pipeline(sap), "ON_ERROR = FAIL")
    lake.run(script)
    before = version(lake)
    sap.materials.update(matnr(1), MATKL="X")
    sap.materials.corrupt(matnr(3), "BRGEW", '"heavy"')
    stderr = lake.run(script, status=1).stderr
    assert "BRGEW" in stderr
    assert "heavy" in stderr
    assert version(lake) == before

    lake.run(with_job_options(pipeline(sap), "ON_ERROR = REJECT"))
    assert_current(lake, sap)
    assert len(rejects(lake)) == 1
