"""CREATE, ALTER, DROP and SHOW."""

import pytest

from .definitions import names, shown, sql, versions, view
from .harness import bag, connection, job

OBJECTS = ("CONNECTION erp", "TABLE sap.t", "JOB load", "MATERIALIZED VIEW sap.v")


@pytest.fixture
def script(lake, sap):
    text = (
        connection(sap, COMMENT="'it''s ERP'")
        + "CREATE TABLE sap.t PRIMARY KEY matnr PARTITIONED BY bucket(2, matnr) COMMENT = 'All';\n"
        + job(sap.materials, FILTER_PREDICATE="(MATNR <> 'it''s')", RUN_INTERVAL="1 HOUR")
        + view("SELECT mtart, count(*) AS n -- per type\nFROM sap.t GROUP BY ALL")
    )
    lake.run(text)
    return text


def test_show_lists_each_kind(lake, script):
    assert lake.query("SHOW CONNECTIONS") == [{"name": "erp", "kind": "SAP", "comment": "it's ERP"}]
    assert lake.query("SHOW JOBS") == [
        {"name": "load", "source": "SAP", "connection": "erp", "target": "sap.t", "comment": None}
    ]
    assert names(lake, "MATERIALIZED VIEWS") == ["sap.v"]
    assert [(row["name"], row["kind"], row["key"]) for row in lake.query("SHOW TABLES")] == [
        ("sap.t", "keyed", "matnr"),
        ("sap.v", "materialized view", None),
    ]


@pytest.mark.sanitize
def test_show_create_hides_the_password_and_can_be_run_again(lake, sap, script):
    statements = [shown(lake, what) for what in OBJECTS]
    assert "PASSWORD = '***'" in statements[0]
    before = versions(lake)
    lake.run("\n".join(statements))
    assert [shown(lake, what) for what in OBJECTS] == statements
    assert versions(lake) == before
    assert sap.failed_logons == 0


def test_show_create_builds_the_same_in_another_home(lake, sap, script):
    statements = "\n".join(shown(lake, what) for what in OBJECTS)
    rows = lake.query("FROM sap.v ORDER BY ALL")
    sap.materials.terminate(sap.user)
    lake.environment["SAPWOOD_HOME"] = "other"
    assert "this home has none" in lake.run(statements, status=2).stderr
    lake.run(statements.replace("***", sap.password))
    assert "\n".join(shown(lake, what) for what in OBJECTS) == statements
    assert lake.query("FROM sap.v ORDER BY ALL") == rows


def test_a_password_from_the_environment_is_read_at_each_run(lake, sap):
    lake.environment["PW"] = sap.password
    lake.run(connection(sap, PASSWORD="env('PW')") + job(sap.groups))
    assert "PASSWORD = env('PW')" in shown(lake, "CONNECTION erp")
    sap.set_password(sap.user, "changed")
    lake.environment["PW"] = "changed"
    lake.call("run", "--once")


def test_alter_changes_each_kind(lake, sap, script):
    sap.set_password(sap.user, "changed")
    sql(
        lake,
        "ALTER SAP CONNECTION erp SET PASSWORD = 'changed';"
        "ALTER JOB load SET PAGE_SIZE = 7 SET RUN_INTERVAL = 2 HOURS;"
        "ALTER TABLE sap.t SET COMMENT = 'Some' ADD COLUMN note STRING;"
        "ALTER MATERIALIZED VIEW sap.v SET COMMENT = 'Counts'",
    )
    assert "RUN_INTERVAL = 2 HOURS" in shown(lake, "JOB load")
    assert lake.table().properties["comment"] == "Some"
    assert {row["note"] for row in lake.rows()} == {None}
    assert lake.query("SHOW VIEWS") == [{"name": "sap.v", "comment": "Counts"}]
    lake.call("run", "--once")
    assert any("maxpagesize=7" in str(request.headers) for request in sap.requests)


def test_mistakes_are_refused_with_the_way_out(lake, script):
    before = [shown(lake, what) for what in OBJECTS]
    for statement, said in [
        ("DROP CONNECTION erp", "drop that first: DROP JOB load"),
        ("DROP TABLE sap.t", "drop that first: DROP JOB load"),
        ("DROP TABLE sap.v", "sap.v is a materialized view"),
        ("DROP MATERIALIZED VIEW sap.t", "sap.t is a table"),
        ("DROP JOB laod", "did you mean load?"),
        ("SHOW CREATE JOB laod", "did you mean load?"),
        ("SHOW CREATE TABLE glue.sap.t", "there is no catalog glue"),
        ("ALTER JOB load SET PAGE_SIZE = 0", "PAGE_SIZE takes a whole number"),
        ("ALTER JOB load SET PAGESIZE = 1", "did you mean PAGE_SIZE?"),
        ("ALTER TABLE sap.t ADD COLUMN mtart INT", "is stored as VARCHAR"),
        ("ALTER TABLE sap.t DROP COLUMN mtart", "not supported"),
        ("DELETE FROM sap.t", "written by jobs"),
    ]:
        assert said in sql(lake, statement, status=2).stderr
    assert [shown(lake, what) for what in OBJECTS] == before


@pytest.mark.parametrize(("option", "files_stay"), [("", True), ("DELETE_DATA = TRUE", False)])
def test_drop_removes_each_kind(lake, script, option, files_stay):
    sql(lake, "DROP JOB load; DROP CONNECTION erp")
    assert len(lake.rows()) == 60
    assert "the materialized view sap.v uses" in sql(lake, "DROP TABLE sap.t", status=2).stderr
    sql(lake, f"DROP MATERIALIZED VIEW sap.v; DROP TABLE sap.t {option}; DROP JOB IF EXISTS load")
    assert [names(lake, kind) for kind in ("CONNECTIONS", "TABLES", "JOBS", "VIEWS")] == [[]] * 4
    assert [path.name for path in lake.home.glob("warehouse/sap/*")] == ["t"] * files_stay


def test_if_not_exists_leaves_what_is_there(lake):
    sql(lake, "CREATE TABLE db.t (a INT); CREATE TABLE IF NOT EXISTS db.t (b INT) PRIMARY KEY b")
    assert shown(lake, "TABLE db.t") == "CREATE TABLE db.t (\n  a INTEGER\n);"


def test_the_embedded_catalog_has_three_spellings(lake, sap):
    query = (
        "SELECT default_glue_catalog.sap.t.matkl, b.spras, c.txtsh FROM default_glue_catalog.sap.t "
        "JOIN sapwood.sap.t b USING (matkl, spras) JOIN SAP.T c USING (matkl, spras)"
    )
    lake.run(
        connection(sap)
        + job(sap.groups, "default_glue_catalog.sap.t")
        + view(query, "Default_Glue_Catalog.Sap.V")
    )
    assert bag(lake.rows("sap.v")) == bag(lake.query(query)) == bag(sap.groups.rows())
    sql(lake, "DROP MATERIALIZED VIEW sapwood.sap.v")
    assert names(lake, "TABLES") == ["sap.t"]


def test_quoted_names_stay_names(lake, sap):
    table = '"my db"."../it\'s ""x"""'
    lake.run(connection(sap) + job(sap.groups, table, '"a job"') + view(f"FROM {table}"))
    assert names(lake, "TABLES") == [table, "sap.v"]
    assert bag(lake.rows("sap.v")) == bag(sap.groups.rows())
    assert "full read" in lake.call("resync", '"a job"').stderr
