"""How documents and values are spelled."""

import json
import re
from xml.etree import ElementTree

import pytest

from .client import material

MOMENT = "2019-03-18T07:59:57.855999Z"


@pytest.mark.parametrize(
    ("kind", "value", "switches", "expected"),
    [
        ("String", 'a/ü"🔌', {}, '"a/ü\\"🔌"'),
        ("String", "a/b", {"escape_slashes": True}, r'"a\/b"'),
        ("String", "ü🔌", {"escape_unicode": True}, r'"\u00fc\ud83d\udd0c"'),
        ("Decimal", "-12.5", {}, '"-12.50"'),
        ("Decimal", "9" * 29 + ".99", {}, f'"{"9" * 29}.99"'),
        ("Decimal", "-12.5", {"trailing_minus": True}, '"12.50-"'),
        ("Decimal", "1", {"padded_numbers": True}, '"  1.00 "'),
        ("Int32", -5, {}, "-5"),
        ("Int32", -5, {"ints_as_text": True}, '"-5"'),
        ("Int64", 5, {}, '"5"'),
        ("Double", 1.5, {}, '"1.5"'),
        ("Double", 1.5, {"floats_as_numbers": True}, "1.5"),
        ("Double", "-inf", {"floats_as_numbers": True}, '"-INF"'),
        ("Binary", b"\x0a\xff", {}, '"Cv8="'),
        ("Time", "09:50:04", {"midnight_as_24h": True}, '"PT09H50M04S"'),
        ("Time", "00:00:00", {"midnight_as_24h": True}, '"PT24H00M00S"'),
        ("DateTime", "9999-12-31", {}, '"/Date(253402214400000)/"'),
        ("DateTime", "1969-12-31", {"escape_slashes": True}, r'"\/Date(-86400000)\/"'),
        ("DateTime", "0001-01-01", {}, '"/Date(-62135596800000)/"'),
        ("DateTime", "0001-01-01", {"julian_first_day": True}, '"/Date(-62135769600000)/"'),
        ("DateTime", None, {}, "null"),
        ("DateTime", None, {"zero_dates": "00000000"}, '"00000000"'),
        ("DateTime", None, {"zero_dates": "0000-00-00T00:00:00"}, '"0000-00-00T00:00:00"'),
        ("DateTimeOffset", MOMENT, {}, '"/Date(1552895997855+0000)/"'),
        ("DateTimeOffset", MOMENT, {"offset_minutes": 60}, '"/Date(1552899597855+0060)/"'),
        ("DateTimeOffset", MOMENT, {"offset_minutes": -60}, '"/Date(1552892397855-0060)/"'),
        ("DateTimeOffset", MOMENT, {"omit_offset": True}, '"/Date(1552895997855)/"'),
    ],
)
def test_values(sap, client, kind, value, switches, expected):
    sap.switches.set(row_metadata="none", **switches)
    sap.materials.add_field("Z", kind, scale=2)
    sap.materials.update(material(1), Z=value)
    body = client.get(sap.materials.path, {"$select": "Z", "$top": 1}).body.decode()
    assert body == '{"d":{"results":[{"Z":' + expected + "}]}}"


@pytest.mark.parametrize(
    "switch", ["whitespace", "shuffle_members", "escape_slashes", "escape_unicode"]
)
def test_other_bytes_with_the_same_meaning(sap, client, switch):
    plain = client.get(sap.materials.path).body
    setattr(sap.switches, switch, True)
    varied = client.get(sap.materials.path).body
    assert varied != plain
    assert json.loads(varied) == json.loads(plain)


def test_envelopes(sap, client):
    sap.switches.set(bare_array=True, links_first=True, row_metadata="last")
    rows = client.get(sap.groups.path).d
    assert list(rows[0]) == ["MATKL", "SPRAS", "TXTSH", "__metadata"]
    assert list(client.page(sap.groups.path, size=1).d) == ["__next", "results"]
    sap.switches.wrap_single_entity = True
    assert client.get(rows[0]["__metadata"]["uri"]).d == {"results": rows[0]}


def test_atom_is_the_default(sap, client):
    sap.materials.update(material(1), MAKTX="<a & b>", LAEDA=None, ERSDA="2020-02-29")
    headers = {"Accept": "*/*", "Prefer": "odata.track-changes"}
    feed = ElementTree.fromstring(client.get(sap.materials.path, headers=headers).body)
    assert len(feed.findall("{*}entry/{*}content/{*}properties")) == 30
    assert feed.findtext(".//{*}MAKTX") == "<a & b>"
    assert feed.findtext(".//{*}ERSDA") == "2020-02-29T00:00:00"
    assert list(feed.find(".//{*}LAEDA").attrib.values()) == ["true"]
    assert client.get(feed.find("{*}link[@rel='delta']").get("href")).d["results"] == []
    assert len(client.get(sap.groups.path, {"$format": "json"}, headers).d["results"]) == 16


def test_errors_in_both_formats(sap, client):
    query = {"$select": "<b>"}
    error = json.loads(client.get(sap.groups.path, query).body)["error"]
    twin = ElementTree.fromstring(client.get(sap.groups.path, query, {"Accept": "*/*"}).body)
    assert "'<b>'" in error["message"]["value"]
    assert twin.findtext("{*}message") == error["message"]["value"]
    assert twin.findtext("{*}code") == error["code"]
    for transaction in (error["innererror"]["transactionid"], twin.findtext(".//{*}transactionid")):
        assert re.fullmatch(r"[0-9A-F]{32}", transaction)
