"""Declared tables."""

import datetime

import pyarrow.parquet as pq
import pytest

from .definitions import columns, follow_hint, names, sql
from .harness import bag, connection, job, project


def load(sap, declaration, **options):
    return connection(sap) + f"CREATE TABLE sap.t {declaration};\n" + job(sap.materials, **options)


def test_a_declared_table_exists_at_once_with_its_types(lake):
    sql(
        lake,
        "CREATE TABLE sap.t (Id BIGINT NOT NULL COMMENT 'The id', a STRING, b INT, c BOOLEAN, "
        "d DOUBLE, e DECIMAL(20,4), f DATE, g TIME, h TIMESTAMP, i TIMESTAMPTZ, j UUID, k BLOB) "
        "COMMENT = 'All types'",
    )
    assert ";".join(columns(lake).values()) == (
        "long;string;int;boolean;double;decimal(20, 4);date;time;timestamp;timestamptz;uuid;binary"
    )
    first = lake.table().schema().fields[0]
    assert (first.name, first.required, first.doc) == ("id", True, "The id")
    assert lake.table().properties["comment"] == "All types"
    assert lake.rows() == lake.query("FROM sap.t") == []


def test_a_key_without_columns_waits_for_the_first_load(lake, sap):
    sql(lake, "CREATE TABLE sap.t PRIMARY KEY matnr, mtart")
    assert lake.query("SHOW TABLES") == [
        {"name": "sap.t", "kind": "keyed", "key": "matnr, mtart", "location": None}
    ]
    lake.run(connection(sap) + job(sap.materials))
    assert lake.table().schema().identifier_field_names() == {"matnr", "mtart"}
    assert bag(lake.rows()) == bag(sap.materials.rows())


def test_declared_types_and_comments_beat_saps(lake, sap):
    declared = "(matnr STRING COMMENT 'Mine', stfak STRING, brgew DECIMAL(30,6), ersda TIMESTAMP)"
    lake.run(load(sap, f"{declared} PRIMARY KEY matnr"))
    expected = [
        {
            **row,
            "STFAK": str(row["STFAK"]),
            "ERSDA": row["ERSDA"] and datetime.datetime.combine(row["ERSDA"], datetime.time()),
        }
        for row in sap.materials.rows()
    ]
    assert bag(lake.rows()) == bag(expected)
    assert columns(lake)["brgew"] == "decimal(30, 6)"
    assert lake.table().schema().find_field("matnr").doc == "Mine"
    assert lake.table().schema().find_field("mtart").doc


@pytest.mark.parametrize("codec", ["SNAPPY", "GZIP", "ZSTD"])
def test_compression(lake, sap, codec):
    lake.run(load(sap, f"PRIMARY KEY matnr COMPRESSION = {codec}"))
    [path] = lake.home.rglob("*.parquet")
    assert pq.read_metadata(path).row_group(0).column(0).compression == codec


def test_a_null_in_a_not_null_column_is_a_reject(lake, sap):
    for row in sap.materials.rows():
        sap.materials.update(
            row["MATNR"], LAEDA=None if row["MATNR"].endswith("07") else "2020-01-01"
        )
    lake.run(load(sap, "(laeda DATE NOT NULL) PRIMARY KEY matnr"))
    assert bag(lake.rows()) == bag(row for row in sap.materials.rows() if row["LAEDA"])
    assert len(lake.rows("sap.t_rejects")) == 1


def test_not_null_that_comes_too_late_is_warned_of(lake):
    sql(lake, "CREATE TABLE sap.t (a INT)")
    stderr = sql(lake, "CREATE TABLE sap.t (a INT, b INT NOT NULL)").stderr
    assert "warning: NOT NULL has no effect on b" in stderr


@pytest.mark.sanitize
def test_columns_are_added_and_widened_over_stored_rows(lake, sap):
    lake.run(load(sap, "(stfak INT) PRIMARY KEY matnr"))
    sap.materials.churn(10, seed=1)
    lake.run(load(sap, "(stfak BIGINT, brgew DECIMAL(30,3), note STRING) PRIMARY KEY matnr"))
    assert (columns(lake)["stfak"], columns(lake)["brgew"]) == ("long", "decimal(30, 3)")
    assert bag(lake.rows()) == bag({**row, "note": None} for row in sap.materials.rows())


@pytest.mark.parametrize(
    ("column", "fitting"),
    [
        ("matnr BIGINT", "VARCHAR"),
        ("brgew DECIMAL(13,1)", "DECIMAL(13,3)"),
        ("tstmp INT", "DECIMAL(21,7)"),
    ],
)
def test_a_type_that_cannot_hold_the_values_is_refused_and_can_be_put_right(
    lake, sap, column, fitting
):
    def script(declared):
        key = "" if declared.startswith("matnr") else "matnr STRING, "
        return load(sap, f"({key}{declared}) PRIMARY KEY matnr")

    for result in (lake.check(script(column), status=2), lake.run(script(column), status=2)):
        assert f"declare it as {fitting}" in result.stderr
    assert not sap.materials.subscribed(sap.user)
    mended = script(f"{column.split()[0]} {fitting}")
    lake.check(mended)
    lake.run(mended)
    assert bag(lake.rows()) == bag(sap.materials.rows())


def test_a_stored_column_cannot_change_its_type_without_starting_again(lake, sap):
    lake.run(load(sap, "PRIMARY KEY matnr"))
    stderr = lake.run(load(sap, "(stfak STRING) PRIMARY KEY matnr"), status=2).stderr
    assert "column stfak is stored as INTEGER" in stderr
    follow_hint(lake, stderr)
    assert bag(lake.rows()) == bag(
        {**row, "STFAK": str(row["STFAK"])} for row in sap.materials.rows()
    )


def test_a_log_is_partitioned_by_the_date_of_the_fetch(lake, sap):
    first = datetime.datetime.now(datetime.UTC).date()
    lake.run(load(sap, "PARTITIONED BY $event_date", SELECTED_FIELDS="(MTART)"))
    last = datetime.datetime.now(datetime.UTC).date()
    assert [field.name for field in lake.table().spec().fields] == ["_event_date"]
    rows = lake.rows(row_filter=f"\"_event_date\" >= '{first}' and \"_event_date\" <= '{last}'")
    assert bag(project(rows, "matnr", "mtart")) == bag(
        project(sap.materials.rows(), "MATNR", "MTART")
    )


def test_a_key_that_sap_lacks_is_named(lake, sap):
    stderr = lake.run(load(sap, "PRIMARY KEY matrn"), status=2).stderr
    assert "PRIMARY KEY" in stderr
    assert "MATNR" in stderr
    lake.run(load(sap, "PRIMARY KEY matnr"))
    assert names(lake, "TABLES") == ["sap.t"]
