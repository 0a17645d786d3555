"""From $metadata to columns and keys, and what happens when it changes."""

from datetime import date, datetime, time, timezone
from decimal import Decimal
from uuid import UUID

import pytest

from .harness import bag, project
from .sap_support import (
    LOG,
    assert_current,
    keyed_and_log,
    matnr,
    pipeline,
    reads,
    rows_of,
    version,
)

SALES_KEY = "CREATE TABLE sap.t PRIMARY KEY vbeln, posnr;\n"


def columns(lake):
    return {field.name: field for field in lake.table().schema().fields}


def key_of(lake):
    return sorted(lake.table().schema().identifier_field_names())


def material(lake, number):
    [row] = lake.rows(row_filter=f"matnr = '{matnr(number)}'")
    return row


def test_columns_have_exact_types_and_labels_as_docs(lake, sap):
    lake.run(pipeline(sap))
    found = columns(lake)
    assert list(found) == [field.name.lower() for field in sap.materials.fields] + ["_fetch_seq"]
    assert all(found[field.name.lower()].doc == field.label for field in sap.materials.fields)
    types = {
        "matnr": "string",
        "ersda": "date",
        "erzet": "time",
        "brgew": "decimal(13, 3)",
        "stfak": "int",
        "lvorm": "boolean",
        "tstmp": "decimal(21, 7)",
        "changed_at": "timestamptz",
    }
    assert {name: str(found[name].field_type) for name in types} == types
    assert key_of(lake) == ["matnr"]


@pytest.mark.sanitize
def test_extreme_values_are_exact(lake, sap):
    sap.switches.set(julian_first_day=True, floats_as_numbers=True)
    sap.materials.add_field("BIG", "Int64")
    sap.materials.add_field("WIDE", "Decimal", precision=31, scale=14)
    sap.materials.add_field("RATIO", "Double")
    sap.materials.add_field("RAW", "Binary")
    sap.materials.add_field("GUID", "Guid")
    values = {
        "ERSDA": date(1, 1, 1),
        "DATBI": date(9999, 12, 31),
        "LAEDA": None,
        "ERZET": time(23, 59, 59),
        "BISMT": "000120",
        "MAKTX": ' "a\\b"\t\n/ 軸受 🔌 ',
        "BRGEW": Decimal("-9999999999.999"),
        "TSTMP": Decimal("20200826160717.7307931"),
        "STFAK": -32768,
        "CHANGED_AT": datetime(1969, 12, 31, 23, 59, 59, 999000, timezone.utc),
        "BIG": -(2**63),
        "WIDE": Decimal("12345678901234567.89012345678901"),
        "RATIO": 0.1,
        "RAW": b"\x00\xff'",
        "GUID": UUID("fa163efd-5489-1ed9-92aa-7a6e4d75c0be"),
    }
    sap.materials.update(matnr(1), **values)
    lake.run(pipeline(sap))
    row = material(lake, 1)
    assert {name: row[name.lower()] for name in values} == values


def test_the_end_of_a_day_becomes_its_last_microsecond(lake, sap):
    sap.switches.midnight_as_24h = True
    sap.materials.update(matnr(1), ERZET=time(0))
    lake.run(pipeline(sap))
    assert material(lake, 1)["erzet"] == time.max


@keyed_and_log
def test_forty_columns_under_a_key_of_two(lake, sap, target):
    script = pipeline(sap, target, sap.sales_items)
    lake.run(script)
    sap.sales_items.churn(30)
    lake.run(script)
    assert_current(lake, sap, target, sap.sales_items)


@keyed_and_log
def test_a_new_field_becomes_a_column(lake, sap, target):
    lake.run(pipeline(sap, target))
    sap.materials.add_field("ZZCOLOR", "String", "Colour", max_length=10)
    sap.materials.update(matnr(1), ZZCOLOR="red")
    lake.run(pipeline(sap, target))
    assert columns(lake)["zzcolor"].doc == "Colour"
    coloured = lake.rows(row_filter="zzcolor IS NOT NULL")
    assert project(coloured, "matnr", "zzcolor") == [{"matnr": matnr(1), "zzcolor": "red"}]


def test_a_removed_field_keeps_its_column_and_its_old_values(lake, sap):
    lake.run(pipeline(sap))
    old = material(lake, 2)
    sap.materials.remove_field("MAKTX")
    sap.materials.update(matnr(1), MATKL="X")
    lake.run(pipeline(sap))
    assert (material(lake, 1)["matkl"], material(lake, 1)["maktx"]) == ("X", None)
    assert material(lake, 2) == old


@keyed_and_log
@pytest.mark.parametrize("page", [0, 1])
def test_a_field_added_after_the_metadata_was_read_is_not_dropped(lake, sap, target, page):
    def add_field():
        sap.materials.add_field("ZZCOLOR", "String", max_length=10)
        sap.materials.update(matnr(60), ZZCOLOR="red")

    sap.inject(add_field, after=page, match=rows_of(sap.materials))
    lake.run(pipeline(sap, target, PAGE_SIZE=25))
    assert_current(lake, sap, target)
    assert material(lake, 60)["zzcolor"] == "red"


def test_a_field_added_just_before_a_delta_is_not_dropped(lake, sap):
    def add_field():
        sap.materials.add_field("ZZCOLOR", "String", max_length=10)
        sap.materials.update(matnr(1), ZZCOLOR="red")

    lake.run(pipeline(sap, LOG))
    sap.inject(add_field, match="!deltatoken")
    lake.run(pipeline(sap, LOG))
    assert len(lake.rows()) == 61
    assert len(lake.rows(row_filter="zzcolor = 'red'")) == 1


def test_a_selected_field_that_is_removed_stops_the_job(lake, sap):
    script = pipeline(sap, SELECTED_FIELDS="(MATKL, MAKTX)")
    lake.run(script)
    before = version(lake)
    sap.materials.remove_field("MAKTX")
    assert "maktx" in lake.run(script, status=2).stderr.lower()
    assert version(lake) == before


def test_a_key_with_measures_must_be_declared(lake, sap):
    sap.switches.measures_in_key = True
    result = lake.run(pipeline(sap, entity=sap.sales_items), status=2)
    assert "holds the measure" in result.stderr
    assert "PRIMARY KEY" in result.stderr
    assert reads(sap, sap.sales_items) == []


@pytest.mark.parametrize("target", [SALES_KEY, LOG], ids=["declared", "log"])
def test_a_set_with_measures_in_its_key(lake, sap, target):
    sap.switches.set(measures_in_key=True, before_images=True)
    script = pipeline(sap, target, sap.sales_items)
    lake.run(script)
    sap.sales_items.churn(30)
    lake.run(script)
    assert_current(lake, sap, target, sap.sales_items)


def test_a_declared_key_that_repeats_keeps_the_last_row_and_warns(lake, sap):
    result = lake.run(pipeline(sap, "CREATE TABLE sap.t PRIMARY KEY matkl;", sap.groups))
    assert "8 rows repeat the key" in result.stderr
    assert key_of(lake) == ["matkl"]
    assert bag(lake.rows()) == bag(row for row in sap.groups.rows() if row["SPRAS"] == "E")


def test_a_declared_key_must_be_a_field(lake, sap):
    result = lake.run(pipeline(sap, "CREATE TABLE sap.t PRIMARY KEY matnum;"), status=2)
    assert "matnum" in result.stderr


def test_additive_records_stop_a_keyed_table(lake, sap):
    sap.switches.additive = True
    lake.run(pipeline(sap))
    before = version(lake)
    sap.materials.update(matnr(1), BRGEW="5.000")
    assert "additive" in lake.run(pipeline(sap), status=1).stderr
    assert version(lake) == before


def test_additive_records_sum_up_in_a_log(lake, sap):
    sap.switches.additive = True
    lake.run(pipeline(sap, LOG))
    sap.materials.churn(40)
    lake.run(pipeline(sap, LOG))
    assert_current(lake, sap, LOG)
    total = sum(row["BRGEW"] for row in sap.materials.rows())
    assert sum(row["brgew"] for row in lake.rows()) == total


@pytest.mark.parametrize("before_images", [False, True])
def test_a_key_that_adds_to_saps_follows_rows_that_change_it(lake, sap, before_images):
    sap.switches.set(before_images=before_images, delete_image="keys")
    script = pipeline(sap, "CREATE TABLE sap.t PRIMARY KEY matnr, ersda, matkl;")
    assert "warning" not in lake.run(script).stderr
    sap.materials.update(matnr(1), MATKL="ZZ")
    sap.materials.delete(matnr(2))
    lake.run(script)
    assert bag(lake.rows()) == bag(sap.materials.rows())


def test_a_key_outside_saps_is_warned_of_and_follows_before_images(lake, sap):
    sap.switches.before_images = True
    script = pipeline(sap, "CREATE TABLE sap.t PRIMARY KEY tstmp;")
    assert "fields outside SAP's key" in lake.run(script).stderr
    sap.materials.update(matnr(1), TSTMP="1")
    sap.materials.update(matnr(1), TSTMP="2")
    sap.materials.update(matnr(2), MATKL="ZZ")
    lake.run(script)
    assert bag(lake.rows()) == bag(sap.materials.rows())


def test_a_log_of_additive_changes_is_not_read_anew(lake, sap):
    sap.switches.additive = True
    script = pipeline(sap, LOG)
    lake.run(script)
    sap.materials.update(matnr(1), BRGEW="1000")
    lake.run(script)
    assert "holds additive changes" in lake.call("resync", "load", status=2).stderr
    assert sum(row["brgew"] for row in lake.rows()) == sum(
        row["BRGEW"] for row in sap.materials.rows()
    )
