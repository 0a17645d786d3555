"""The control API, the command line and the manual."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from sapwood.sandbox import Switches
from sapwood.sandbox.switches import DECLARATIONS

from .client import Client, material

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/sandbox.md").read_text(encoding="utf-8")
COMMAND = [sys.executable, "-m", "sapwood.sandbox"]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT / "python")}


def call(client, path, body=None):
    reply = client.get(f"/sandbox/{path}", data=None if body is None else body.encode())
    assert reply.status == 200, reply.body
    return json.loads(reply.body)["result"]


def run(*arguments):
    command = [*COMMAND, *arguments]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=False)


def test_changing_data(sap, client):
    call(client, "materials/insert", '{"MATNR": "0", "TSTMP": 20200826160717.7307931}')
    call(client, "materials/delete", json.dumps({"key": material(1)}))
    call(client, "groups/update", '{"key": ["L001", "E"], "values": {"TXTSH": "Screws"}}')
    first, second = call(client, "materials/rows?limit=2")
    assert (first["TSTMP"], second["MATNR"]) == ("20200826160717.7307931", material(2))
    assert sap.groups.rows()[1]["TXTSH"] == "Screws"


def test_switches_faults_and_the_log(sap, client):
    call(client, "switches", '{"latency": 0.001, "links": "path"}')
    assert call(client, "switches")["links"] == sap.switches.links == "path"
    call(client, "inject", '{"fault": "status", "status": 503, "times": null}')
    assert [client.get(sap.groups.path).status for _ in range(2)] == [503, 503]
    call(client, "clear_faults", "{}")
    assert client.get(sap.groups.path).status == 200
    assert [each["status"] for each in call(client, "requests")] == [503, 503, 200]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("nope", "{}", 404, "no such call"),
        ("switches", "{", 400, "not JSON"),
        ("switches", "[]", 400, "JSON object"),
        ("switches", '{"gzip": false, "nope": 1}', 400, "no switch named 'nope'"),
        ("switches", '{"page_cap": -1}', 400, "0 or more"),
        ("switches", '{"links": "odd"}', 400, "absolute, relative"),
        ("inject", '{"fault": "odd"}', 400, "unknown fault"),
        ("inject", '{"fault": "cut_body", "fraction": 2}', 400, "from 0 to 1"),
        ("inject", '{"fault": "drop", "after": "x"}', 400, "whole numbers"),
        ("materials/delete", '{"key": 1}', 404, "no row"),
        ("materials/churn", "{}", 400, "count"),
        ("materials/add_field", '{"name": "Z", "edm_type": "Text"}', 400, "unknown type"),
        ("groups/add_field", '{"name": "Z", "edm_type": "Decimal", "scale": "2"}', 400, "whole"),
        ("groups/add_field", '{"name": "Z", "edm_type": "Decimal", "scale": 40}', 400, "precision"),
        ("add_user", '{"name": "EXTRACT", "password": "x"}', 400, "already exists"),
    ],
)
def test_bad_calls_name_their_cause(sap, client, path, body, status, cause):
    reply = client.get(f"/sandbox/{path}", data=body.encode())
    assert reply.status == status
    assert cause in json.loads(reply.body)["error"]
    assert sap.switches == Switches()


def test_web_pages_are_kept_out(client):
    assert client.get("/sandbox/", headers={"Origin": "http://page.invalid"}).status == 403


def test_the_command_serves_until_terminated():
    command = [*COMMAND, "--materials", "5", "--switch", "page_cap=2", "--switch", "gzip=false"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=ENVIRONMENT, text=True, **pipes) as process:
        try:
            greeting = "".join(process.stdout.readline() for _ in range(8))
            options = dict(re.findall(r"(\w+) = '(.*?)'", greeting))
            client = Client(
                SimpleNamespace(url=options["URL"]), options["USER"], options["PASSWORD"]
            )
            pages = client.read(greeting.split()[-1]).pages
        finally:
            process.terminate()
        assert (process.wait(), process.stderr.read()) == (0, "")
    assert "CREATE SAP CONNECTION" in greeting
    assert [len(page) for page in pages] == [2, 2, 1]


def test_bad_usage(sap):
    refused = run("--switch", "gzip=maybe")
    assert (refused.returncode, "gzip takes true, false" in refused.stderr) == (2, True)
    taken = run("--port", sap.url.rpartition(":")[2])
    assert (taken.returncode, "cannot listen" in taken.stderr) == (1, True)


def test_help_lists_every_switch():
    assert re.findall(r"^  (\w+)=", run("--help").stdout, re.MULTILINE) == list(DECLARATIONS)


def test_the_manual_lists_every_switch():
    table = MANUAL.partition("## Switches")[2].partition("\n## ")[0]
    assert [line for line in table.splitlines() if line.startswith("| `")] == [
        f"| `{each.name}` | {each.default_text} | {each.values} | {_code(each.description)} |"
        for each in DECLARATIONS.values()
    ]


def _code(text):
    return re.sub(r"(\$\w+|__\w+|\{.*\})", r"`\1`", text)


def test_the_example_in_the_manual_runs():
    scope = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1], scope)
    assert scope["expected"] == scope["sap"].materials.rows()
