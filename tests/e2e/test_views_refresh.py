"""When a materialized view is refreshed, and what a refresh writes."""

import pyarrow as pa
import pytest

from .definitions import columns, names, sql, view
from .harness import bag, connection, job, project

FIRST = "000000000000000001"


def materials(sap, query):
    return connection(sap) + job(sap.materials) + view(query)


def test_only_the_difference_is_written(lake, sap):
    lake.run(materials(sap, "SELECT matnr, maktx FROM sap.t"))
    sap.materials.update(FIRST, MAKTX="Changed")
    lake.call("run", "--once")
    summary = lake.table("sap.v").current_snapshot().summary
    assert (summary["added-records"], summary["added-position-deletes"]) == ("1", "1")


def test_a_change_that_a_view_does_not_show_writes_no_files_and_goes_no_further(lake, sap):
    lake.run(materials(sap, "SELECT mtart FROM sap.t") + view("FROM sap.v", "sap.w"))
    files = set(lake.home.glob("warehouse/sap/v/**/*.parquet"))
    downstream = lake.table("sap.w").metadata_location
    sap.materials.update(FIRST, MAKTX="Changed")
    lake.call("run", "--once")
    assert set(lake.home.glob("warehouse/sap/v/**/*.parquet")) == files
    assert lake.table("sap.w").metadata_location == downstream


def test_there_is_no_snapshot_when_no_input_has_changed(lake, sap):
    sap.switches.empty_delta_token = "fresh"
    lake.run(materials(sap, "SELECT matnr, random() AS r FROM sap.t"))
    before = lake.table("sap.v").metadata_location
    assert "sap.v" not in lake.call("run", "--once").stderr
    assert lake.table("sap.v").metadata_location == before


@pytest.mark.sanitize
def test_an_edited_query_adds_drops_and_retypes_columns(lake, sap):
    edits = {
        "matnr, stfak, mtart": lambda row: {"stfak": row["STFAK"], "mtart": row["MTART"]},
        "matnr, stfak::BIGINT AS stfak": lambda row: {"stfak": row["STFAK"]},
        "matkl AS mtart, matnr, stfak::VARCHAR AS stfak": lambda row: {
            "mtart": row["MATKL"],
            "stfak": str(row["STFAK"]),
        },
        "matnr, NULL::INT AS stfak": lambda row: {"stfak": None},
    }
    for select, compute in edits.items():
        lake.run(materials(sap, f"SELECT {select} FROM sap.t") + view("FROM sap.v", "sap.w"))
        expected = bag({"matnr": row["MATNR"], **compute(row)} for row in sap.materials.rows())
        assert bag(lake.rows("sap.v")) == bag(lake.rows("sap.w")) == expected, select
        assert list(columns(lake, "sap.v")) == [item.split()[-1] for item in select.split(", ")]


def test_an_edit_may_replace_every_column_and_change_a_nested_one(lake):
    for select, row in [
        ("1 AS a", {"a": 1}),
        ("{'x': 1} AS b", {"b": {"x": 1}}),
        ("{'x': 1, 'y': [2]} AS b", {"b": {"x": 1, "y": [2]}}),
    ]:
        lake.run(view(f"SELECT {select}"))
        assert lake.rows("sap.v") == lake.query("FROM sap.v") == [row]


def test_a_new_field_in_sap_reaches_a_star(lake, sap):
    lake.run(materials(sap, "FROM sap.t"))
    sap.materials.add_field("ZZNOTE", "Edm.String", "Note", max_length=10)
    sap.materials.update(FIRST, ZZNOTE="new")
    lake.call("run", "--once")
    assert lake.query(f"SELECT zznote FROM sap.v WHERE matnr = '{FIRST}'") == [{"zznote": "new"}]


def test_an_input_that_pyiceberg_writes(lake):
    rows = pa.table({"n": [1, 2, 2]})
    sql(lake, "CREATE TABLE db.declared (n BIGINT)")
    catalog = lake.catalog()
    foreign = catalog.create_table("db.foreign", rows.schema)
    lake.run(view("SELECT sum(n) AS total FROM (FROM db.foreign UNION ALL FROM db.declared)"))
    assert lake.rows("sap.v") == [{"total": None}]
    for change, total in [
        (lambda: foreign.append(rows), 5),
        (lambda: catalog.load_table("db.declared").append(rows), 10),
        (lambda: foreign.delete("n = 2"), 6),
    ]:
        change()
        lake.call("run", "--once")
        assert lake.rows("sap.v") == [{"total": total}]
    catalog.close()


def test_a_view_waits_for_an_input_whose_first_load_fails(lake, sap):
    sap.inject(403, times=None, match="skiptoken")
    script = (
        connection(sap) + job(sap.materials, PAGE_SIZE=10) + view("SELECT count(*) AS n FROM sap.t")
    )
    assert "its input sap.t has not been loaded" in lake.run(script, status=1).stderr
    assert names(lake, "TABLES") == ["sap.t"]
    sap.clear_faults()
    lake.run(script)
    assert lake.rows("sap.v") == [{"n": 60}]


def test_a_view_follows_one_input_while_another_fails(lake, sap):
    query = "SELECT matnr AS a FROM sap.t UNION ALL SELECT txtsh FROM sap.g"
    lake.run(job(sap.groups, "sap.g", "g") + materials(sap, query))
    sap.inject(403, times=None, match="ZMATL_GROUP")
    sap.materials.delete(FIRST)
    lake.call("run", "--once", status=1)
    assert len(lake.rows("sap.v")) == 59 + len(sap.groups.rows())


def test_a_query_that_fails_on_the_data_leaves_the_view_as_it_was(lake, sap):
    lake.run(materials(sap, "SELECT matnr, matnr::BIGINT AS _n FROM sap.t"))
    before = bag(project(sap.materials.rows(), "MATNR"))
    sap.materials.insert(MATNR="BOLT")
    assert "BOLT" in lake.call("run", "--once", status=1).stderr
    assert bag(lake.rows("sap.v")) == before


def test_an_edit_that_does_not_bind_leaves_the_view_as_it_was(lake, sap):
    lake.run(materials(sap, "SELECT matnr FROM sap.t"))
    assert "matnr" in lake.run(materials(sap, "SELECT matrn FROM sap.t"), status=2).stderr
    assert bag(lake.rows("sap.v")) == bag(project(sap.materials.rows(), "MATNR"))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("true", "false", False),
        ("1", "2", 2),
        ("DATE '2020-01-01'", "NULL::DATE", None),
        ("0.0::DOUBLE", "'-0.0'::DOUBLE", -0.0),
    ],
)
def test_a_view_of_one_small_value_follows_its_query(lake, first, second, expected):
    for value in (first, second):
        lake.run(view(f"SELECT {value} AS x"))
    assert repr(lake.rows("sap.v")) == repr([{"x": expected}])


def test_naming_a_system_column_changes_no_other_meaning(lake, sap):
    jobs = connection(sap) + job(sap.materials) + job(sap.groups, "sap.g", "groups")
    lake.run(jobs + view("SELECT 0.1e0 + 0.2e0 AS x, max($fetch_seq) AS last FROM sap.t"))
    assert lake.rows("sap.v") == [{"x": 0.1 + 0.2, "last": 60}]
    natural = view("SELECT last(t.maktx) AS x FROM sap.t t NATURAL JOIN sap.g")
    assert "USING" in lake.run(jobs + natural, status=2).stderr
