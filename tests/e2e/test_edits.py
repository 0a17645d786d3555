"""Running a file again, as it was or edited."""

import pytest

from .definitions import follow_hint, names, shown, sql, versions, view
from .harness import bag, connection, job, project


def test_a_file_with_alter_and_drop_can_run_again(lake, sap):
    lake.run(connection(sap) + job(sap.groups, "sap.old", "old"))
    script = (
        "DROP JOB old; DROP TABLE sap.old DELETE_DATA = TRUE;\n"
        + connection(sap)
        + "CREATE TABLE sap.t PRIMARY KEY matnr; ALTER TABLE sap.t ADD COLUMN note STRING;\n"
        + job(sap.materials)
        + "ALTER JOB load SET SELECTED_FIELDS = (MTART);\n"
        + view("FROM sap.t")
    )
    lake.run(script)
    before = versions(lake)
    assert list(before) == ["sap.t", "sap.v"]
    lake.run(script)
    assert versions(lake) == before


@pytest.mark.sanitize
def test_a_file_that_drops_and_creates_starts_again_only_when_it_is_edited(lake, sap):
    def script(key):
        return (
            "DROP MATERIALIZED VIEW sap.v; DROP JOB load; DROP TABLE sap.t DELETE_DATA = TRUE;\n"
            + connection(sap)
            + f"CREATE TABLE sap.t PRIMARY KEY {key};\n"
            + job(sap.groups)
            + view("FROM sap.t")
        )

    lake.run(script("matkl, spras"))
    before = versions(lake)
    lake.run(script("matkl, spras"))
    assert versions(lake) == before

    lake.check(script("matkl, spras, txtsh"))
    lake.run(script("matkl, spras, txtsh"))
    assert len(lake.table().schema().identifier_field_ids) == 3
    assert bag(lake.rows("sap.v")) == bag(sap.groups.rows())


def test_edits_that_keep_the_position_go_on_with_deltas(lake, sap):
    first = job(sap.materials, SELECTED_FIELDS="(MTART, MATKL)", FILTER_PREDICATE="(MATNR <> '')")
    lake.run(connection(sap) + first)
    sap.materials.churn(10, seed=1)
    second = job(
        sap.materials,
        via="renamed",
        SELECTED_FIELDS="'matkl, mtart'",
        FILTER_PREDICATE="(  MATNR  !=  '' /* any */ )",
        PAGE_SIZE=3,
        ON_ERROR="FAIL",
    )
    stderr = lake.run(connection(sap, "renamed", TIMEOUT="1 MINUTE") + second).stderr
    assert stderr.startswith("load: delta")
    assert "PAGE_SIZE = 3" in shown(lake, "JOB load")
    assert bag(lake.rows()) == bag(project(sap.materials.rows(), "MATNR", "MTART", "MATKL"))


def test_a_full_reader_takes_a_new_filter_at_once(lake, sap):
    lake.run(connection(sap) + job(sap.groups))
    lake.run(connection(sap) + job(sap.groups, FILTER_PREDICATE="(SPRAS = 'D')"))
    assert bag(lake.rows()) == bag(row for row in sap.groups.rows() if row["SPRAS"] == "D")


def refuse_then_resolve(lake, script, said):
    before = versions(lake), shown(lake, "JOB load")
    assert said in lake.check(script, status=2).stderr
    stderr = lake.run(script, status=2).stderr
    assert said in stderr
    assert (versions(lake), shown(lake, "JOB load")) == before
    follow_hint(lake, stderr)
    resolved = versions(lake)
    lake.run(script)
    assert versions(lake) == resolved


def test_a_changed_filter(lake, sap):
    lake.run(connection(sap) + job(sap.materials))
    script = connection(sap) + job(sap.materials, FILTER_PREDICATE="(MTART = 'FERT')")
    refuse_then_resolve(lake, script, "FILTER_PREDICATE has changed")
    assert bag(lake.rows()) == bag(row for row in sap.materials.rows() if row["MTART"] == "FERT")


def test_more_selected_fields(lake, sap):
    lake.run(connection(sap) + job(sap.materials, SELECTED_FIELDS="(MTART)"))
    refuse_then_resolve(lake, connection(sap) + job(sap.materials), "SELECTED_FIELDS has changed")
    assert bag(lake.rows()) == bag(sap.materials.rows())


def test_another_entity_with_another_key(lake, sap):
    lake.run(connection(sap) + job(sap.materials))
    stderr = lake.run(connection(sap) + job(sap.groups), status=2).stderr
    assert "ENTITY_NAME has changed" in stderr
    stderr = lake.call("resync", "load", "pipeline.sql", status=2).stderr
    assert "declare the target" in stderr
    declared = connection(sap) + "CREATE TABLE sap.t PRIMARY KEY matkl, spras;\n" + job(sap.groups)
    stderr = lake.run(declared, status=2).stderr
    assert bag(lake.rows()) == bag(sap.materials.rows())
    follow_hint(lake, stderr)
    assert bag(lake.rows()) == bag(sap.groups.rows())


@pytest.mark.parametrize(
    ("layout", "said"),
    [
        pytest.param(
            "PRIMARY KEY matnr, mtart", "the key (matnr, mtart)", marks=pytest.mark.sanitize
        ),
        ("PRIMARY KEY matnr PARTITIONED BY mtart", "partitioning cannot change"),
        ("", "cannot change to no key"),
    ],
)
def test_a_changed_key_or_partitioning(lake, sap, layout, said):
    rest = job(sap.materials) + view("FROM sap.t") + view("SELECT matnr FROM sap.v", "sap.w")
    lake.run(connection(sap) + rest)
    sap.materials.churn(10, seed=1)
    refuse_then_resolve(lake, connection(sap) + f"CREATE TABLE sap.t {layout};\n" + rest, said)
    assert bag(lake.rows("sap.w")) == bag(project(sap.materials.rows(), "MATNR"))


@pytest.mark.parametrize("name", ["materials", "groups"])
def test_a_renamed_job(lake, sap, name):
    entity = getattr(sap, name)
    lake.run(connection(sap) + job(entity))
    sap.materials.churn(10, seed=1)
    sap.groups.delete(("L001", "E"))
    refuse_then_resolve(lake, connection(sap) + job(entity, name="renamed"), "stored job load")
    assert names(lake, "JOBS") == ["renamed"]
    assert bag(lake.rows()) == bag(entity.rows())


def test_a_job_with_a_new_name_and_a_new_table(lake, sap):
    lake.run(connection(sap) + job(sap.materials))
    script = connection(sap) + job(sap.materials, "sap.u", "renamed")
    refuse_then_resolve(lake, script, "would both subscribe")
    assert bag(lake.rows("sap.u")) == bag(sap.materials.rows())


def test_a_job_with_a_new_table(lake, sap):
    lake.run(connection(sap) + job(sap.materials))
    script = connection(sap) + job(sap.materials, "sap.u")
    place = f"pipeline.sql:2:{script.splitlines()[1].index('sap.u') + 1}"
    said = f"{place}: warning: the position of load stays with its old table, sap.t"
    assert said in lake.check(script, "--offline").stderr
    stderr = lake.run(script, status=1).stderr
    assert said in stderr
    follow_hint(lake, stderr)
    assert bag(lake.rows("sap.u")) == bag(lake.rows()) == bag(sap.materials.rows())


def test_a_job_that_is_dropped_and_created_again_goes_on_from_its_position(lake, sap):
    lake.run(connection(sap) + job(sap.materials))
    sql(lake, "DROP JOB load")
    sap.materials.churn(10, seed=1)
    assert lake.run(job(sap.materials)).stderr.startswith("load: delta")
    assert bag(lake.rows()) == bag(sap.materials.rows())


def test_alter_cannot_void_a_position(lake, sap):
    lake.run(connection(sap) + job(sap.materials))
    stderr = sql(lake, "ALTER JOB load SET FILTER_PREDICATE = (MTART = 'FERT')", status=2).stderr
    assert "FILTER_PREDICATE has changed" in stderr
    assert "FILTER_PREDICATE" not in shown(lake, "JOB load")
