"""sapwood sql: queries and their formats."""

import csv
import io
import json
import signal
import subprocess
from decimal import Decimal

import pytest

from .definitions import names, sql
from .harness import PATIENCE, PROGRAM, connection, job

VALUES = {
    "1234567890123456789012345678.0123456789": Decimal("1234567890123456789012345678.0123456789"),
    "-0.5::DECIMAL(2,2)": Decimal("-0.50"),
    "170141183460469231731687303715884105727::HUGEINT": 2**127 - 1,
    "1e-300::DOUBLE": Decimal("1e-300"),
    "'nan'::DOUBLE": "nan",
    "'-inf'::FLOAT": "-inf",
    "true": True,
    "NULL": None,
    "''": "",
    "'007'": "007",
    "'\"é\\' || chr(10) || chr(0)": '"é\\\n\0',
    "DATE '9999-12-31'": "9999-12-31",
    "TIME '23:59:59.5'": "23:59:59.5",
    "TIMESTAMP '2024-02-29 01:02:03.000004'": "2024-02-29 01:02:03.000004",
    "TIMESTAMPTZ '2024-01-01 00:00:00+02'": "2023-12-31 22:00:00+00",
    "INTERVAL 1 DAY": "1 day",
    "'00000000-0000-0000-0000-000000000001'::UUID": "00000000-0000-0000-0000-000000000001",
    "'a\\xFF'::BLOB": "a\\xFF",
    "[1, NULL]": [1, None],
    "{'a': [{'b': ''}], 'c': NULL}": {"a": [{"b": ""}], "c": None},
    "MAP {'k': 1.5}": {"k": Decimal("1.5")},
    "[12345678901234567890.123456789]": [Decimal("12345678901234567890.123456789")],
    "[0.1::DECIMAL(30,30)]": [Decimal("0.1")],
    "[INTERVAL 1 DAY]": ["1 day"],
    "['nan'::DOUBLE, 'inf', '-inf']": ["nan", "inf", "-inf"],
    "['NaN \" Infinity']": ['NaN " Infinity'],
}


@pytest.mark.sanitize
def test_json_keeps_every_type_exactly(lake):
    query = "SELECT " + ", ".join(f"{value} AS c{i}" for i, value in enumerate(VALUES))
    [row] = lake.query(query)
    assert dict(zip(VALUES, row.values(), strict=True)) == VALUES


def test_json_is_one_array_and_loses_no_column(lake):
    assert lake.query("SELECT 1 WHERE false") == []
    assert lake.query("SELECT 1 AS a, 2 AS a FROM range(2)") == [{"a": 1, "a_1": 2}] * 2


def test_a_result_that_fails_midway_does_not_look_whole(lake):
    query = "SELECT if(i < 300000, i, error('boom')) AS i FROM range(400000) t(i)"
    result = sql(lake, query, "--format", "json", status=1)
    assert "boom" in result.stderr
    with pytest.raises(json.JSONDecodeError):
        json.loads(result.stdout)


def test_csv_quotes_and_tells_null_from_empty_text(lake):
    query = "SELECT NULL AS a, '' AS b, 'x,\"y\"' || chr(10) AS \"c,d\", -1.50 AS e, [1, 2] AS f"
    output = sql(lake, query, "--format", "csv").stdout
    assert output == 'a,b,"c,d",e,f\n,"","x,""y""\n",-1.50,"[1,2]"\n'


def test_csv_guards_formulas_unless_verbatim(lake):
    def cells(*flags):
        query = "SELECT '=1+1' AS \"=h\", '+1' AS b, '-1' AS c, '@x' AS d, -1 AS e"
        return list(csv.reader(io.StringIO(sql(lake, query, "--format=csv", *flags).stdout)))

    assert cells() == [["'=h", *"bcde"], ["'=1+1", "'+1", "'-1", "'@x", "-1"]]
    assert cells("--verbatim") == [["=h", *"bcde"], ["=1+1", "+1", "-1", "@x", "-1"]]


def test_a_table_is_aligned_and_cannot_command_the_terminal(lake):
    query = "FROM (VALUES ('é', 1.5, NULL), ('long', 10.0, chr(27) || '[2J')) t(name, n, note)"
    assert sql(lake, query).stdout.splitlines() == [
        "name     n  note",
        "----  ----  -------",
        "é      1.5  NULL",
        "long  10.0  \\x1B[2J",
        "(2 rows)",
    ]


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_an_endless_result_streams_and_ctrl_c_ends_it(lake, form):
    command = [PROGRAM, "sql", "FROM range(1000000000000000)", "--format", form]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=lake.environment, stdout=pipe, stderr=pipe) as process:
        assert len(process.stdout.read(100_000)) == 100_000
        process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(timeout=PATIENCE)
    assert (process.returncode, stderr) == (1, b"error: stopped\n")


def test_order_by_holds_in_a_large_result(lake):
    query = "SELECT i * 7919 % 300007 AS n FROM range(300007) t(i) ORDER BY n DESC"
    lines = sql(lake, query, "--format", "csv", "--threads", "4").stdout.split()
    assert lines[1:] == [str(n) for n in reversed(range(300007))]


@pytest.mark.sanitize
def test_duckdbs_kinds_of_query_work_on_tables(lake, sap):
    lake.run(connection(sap) + job(sap.groups))
    groups = sap.groups.rows()
    described = [(row["column_name"], row["column_type"]) for row in lake.query("DESCRIBE sap.t")]
    assert described[:2] == [("matkl", "VARCHAR"), ("spras", "VARCHAR")]
    assert lake.query("SUMMARIZE sap.t")[0]["count"] == len(groups)
    assert "PARQUET" in sql(lake, "EXPLAIN SELECT * FROM sap.t").stdout
    pivot = lake.query(
        "PIVOT (SELECT matkl, spras, txtsh FROM sap.t) ON spras USING min(txtsh) ORDER BY 1"
    )
    assert pivot == [
        {"matkl": german["MATKL"], "D": german["TXTSH"], "E": english["TXTSH"]}
        for german, english in zip(groups[::2], groups[1::2], strict=True)
    ]
    arrived = lake.query("SELECT txtsh FROM sap.t ORDER BY $fetch_seq DESC")
    assert [row["txtsh"] for row in arrived] == [row["TXTSH"] for row in reversed(groups)]


def test_mistakes_in_a_query_are_located(lake):
    sql(lake, "CREATE TABLE sap.materials (matnr STRING)")
    for query, place, said in [
        ("SELECT matrn FROM sap.materials", "1:8", "matnr"),
        ("SELECT 1\nFROM sap.materails", "2:6", "did you mean sap.materials?"),
        ("FROM materials", "1:6", "did you mean sap.materials?"),
        ("FROM x.y", "1:6", "SHOW TABLES"),
        ("SELECT 1 +* FROM", "1:13", "syntax error"),
        ("SELEC 1", "1:1", "did you mean SELECT?"),
    ]:
        result = sql(lake, query, status=2)
        assert result.stderr.startswith(f"<statement>:{place}: error: "), result.stderr
        assert said in result.stderr
        assert result.stdout == ""


def test_a_script_on_stdin_runs_in_order_until_a_statement_fails(lake):
    script = "CREATE TABLE db.a (x INT);\nSELECT ${v} AS v;\nFROM db.b;\nCREATE TABLE db.c (x INT)"
    result = lake.call("sql", "--format", "csv", "--set", "v=;", stdin=script, status=2)
    assert result.stdout == 'v\n";"\n'
    assert result.stderr.startswith("<stdin>:3:6: error: there is no table db.b")
    assert names(lake, "TABLES") == ["db.a"]


def test_no_statement_of_a_script_runs_unless_all_parse(lake):
    lake.call("sql", stdin="CREATE TABLE db.a (x INT); CREATE TABEL db.b;", status=2)
    assert not lake.home.exists()
