"""Where the home is, and homes that are odd, newer or moved."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from .definitions import contents, sql, view
from .harness import Lake, bag, connection, job

TABLE = "CREATE TABLE db.t (a INT)"


def test_the_flag_beats_the_variable_which_beats_the_default(lake):
    def homes():
        return sorted(path.parent.name for path in lake.folder.rglob("catalog.db"))

    sql(lake, TABLE, "--home", "deep/flag")
    assert homes() == ["flag"]
    sql(lake, TABLE)
    assert homes() == ["flag", "home"]
    del lake.environment["SAPWOOD_HOME"]
    sql(lake, TABLE)
    assert homes() == ["flag", "home", "sapwood-data"]


@pytest.mark.parametrize(
    "name",
    ['my lake\'s "data" é', "100% %20 %s", "a*[b]{c,d}", "a?b#c=d", "a\\b"],
)
def test_any_folder_name_will_do(tmp_path, sap, name):
    lake = Lake(tmp_path, name)
    script = connection(sap) + job(sap.materials) + view("SELECT matnr, maktx FROM sap.t")
    lake.run(script)
    sap.materials.churn(20, seed=1)
    lake.run(script)
    expected = bag({"matnr": row["MATNR"], "maktx": row["MAKTX"]} for row in sap.materials.rows())
    assert bag(lake.query("FROM sap.v")) == expected
    # PyIceberg takes ? and # for the end of a path, and SQLAlchemy decodes %20.
    if not set(name) & set("?#%"):
        assert bag(lake.rows("sap.v")) == expected
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted([name, "pipeline.sql"])


def test_a_query_creates_no_home(lake):
    assert lake.query("SHOW TABLES") == []
    assert not lake.home.exists()


def test_a_file_is_no_home(lake):
    lake.home.write_text("notes")
    for statement in (TABLE, "SHOW TABLES"):
        assert "is not a folder" in sql(lake, statement, status=1).stderr


def test_only_its_owner_can_read_a_stored_password(lake, sap):
    lake.run(connection(sap) + job(sap.groups))
    holders = [path for path, data in contents(lake.home).items() if sap.password.encode() in data]
    assert [(path.name, path.stat().st_mode & 0o777) for path in holders] == [("home.db", 0o600)]


def test_a_newer_home_is_refused_untouched(lake):
    sql(lake, TABLE)
    with closing(sqlite3.connect(lake.home / "home.db")) as database:
        database.execute("PRAGMA user_version = 99")
    before = contents(lake.home)
    path = lake.file(view("SELECT 1 AS a"))
    for command in (["run", path, "--once"], ["check", path], ["sql", "FROM db.t"], ["sql", TABLE]):
        assert "has format 99" in lake.call(*command, status=1).stderr
    assert contents(lake.home) == before


@pytest.mark.sanitize
def test_a_moved_home_says_so_and_works_through_a_link(lake, sap):
    script = connection(sap) + job(sap.materials)
    lake.run(script)
    moved = lake.home.rename(lake.folder / "moved")
    for command in (["run", "--once"], ["sql", "FROM sap.t"]):
        stderr = lake.call(*command, "--home", "moved", status=1).stderr
        assert f"has been moved from {lake.home}" in stderr
        assert "symbolic link" in stderr

    lake.home.symlink_to(moved)
    sap.materials.churn(10, seed=1)
    lake.run(script, "--home", "moved")
    assert bag(lake.rows()) == bag(sap.materials.rows())


def test_a_home_without_tables_can_move(lake, sap):
    lake.run(connection(sap), "--home", "first")
    (lake.folder / "first").rename(lake.home)
    lake.run(job(sap.groups))
    assert len(lake.query("FROM sap.t")) == len(sap.groups.rows())


def test_a_copy_of_a_home_works_only_in_the_place_of_the_original(lake, sap):
    script = connection(sap) + job(sap.materials)
    lake.run(script)
    copy = shutil.copytree(lake.home, lake.folder / "copy")
    before = contents(lake.home)
    sap.materials.churn(10, seed=1)
    for command in (["run", "--once"], ["sql", "DROP JOB load"]):
        stderr = lake.call(*command, "--home", "copy", status=1).stderr
        assert f"has been copied or moved from {lake.home}" in stderr
    assert contents(lake.home) == before

    shutil.rmtree(lake.home)
    copy.rename(lake.home)
    lake.run(script)
    assert bag(lake.rows()) == bag(sap.materials.rows())


def test_a_database_that_cannot_be_opened_shows_the_cause(lake):
    (lake.home / "catalog.db").mkdir(parents=True)
    stderr = sql(lake, TABLE, status=1).stderr
    assert "catalog.db: unable to open database file: Is a directory" in stderr
