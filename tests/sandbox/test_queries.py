"""Query options, paging, links and the catalog."""

from datetime import date

import pytest

from .client import SAP, material

CATALOG = "/sap/opu/odata/iwfnd/catalogservice;v=2/ServiceCollection"


def numbers(read):
    return [int(row["MATNR"]) for row in read.rows]


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("MTART eq 'FERT'", lambda row: row["MTART"] == "FERT"),
        ("MATKL eq 'O''Neil +'", lambda row: row["MATKL"] == "O'Neil +"),
        (f"MATNR ge '{material(25)}'", lambda row: int(row["MATNR"]) >= 25),
        (
            "MTART eq 'ROH' or MTART ne 'HALB' and MATKL le 'L002'",
            lambda row: (
                row["MTART"] == "ROH" or (row["MTART"] != "HALB" and row["MATKL"] <= "L002")
            ),
        ),
        (
            "not (MTART eq 'ROH' or MTART eq 'FERT')",
            lambda row: row["MTART"] not in ("ROH", "FERT"),
        ),
        (
            "ERSDA lt datetime'2012-01-01T00:00:00'",
            lambda row: row["ERSDA"] is not None and row["ERSDA"] < date(2012, 1, 1),
        ),
        ("ERSDA eq null", lambda row: row["ERSDA"] is None),
        ("startswith(MTART,'H')", lambda row: row["MTART"].startswith("H")),
        ("substringof('ER',MTART) eq false", lambda row: "ER" not in row["MTART"]),
    ],
)
def test_filters(sap, client, text, matches):
    sap.materials.update(material(3), MATKL="O'Neil +", ERSDA=None)
    expected = [int(row["MATNR"]) for row in sap.materials.rows() if matches(row)]
    assert 0 < len(expected) < 30
    assert numbers(client.read(sap.materials.path, {"$filter": text}, size=4)) == expected


@pytest.mark.parametrize(
    ("option", "text", "status", "code"),
    [
        ("$select", "MATNR,NOPE", 404, "NOT_FOUND"),
        ("$select", "matnr", 404, "NOT_FOUND"),
        ("$filter", "BISMT eq 'X'", 400, "NOT_FILTERABLE"),
        ("$filter", "ODQ_CHANGEMODE eq 'C'", 400, "NOT_FILTERABLE"),
        *(
            ("$filter", text, 400, "INVALID_FILTER")
            for text in (
                *("", "NOPE eq 'X'", "MATNR eq 1", "MTART eq 'TOOLONG'", "MTART eq 'A"),
                *("ERSDA eq '2020-01-01'", "ERSDA eq datetime'2020-01-01'", "MTART eq null"),
                *("ERSDA eq datetime'2020-13-01T00:00'", "MTART = 'A'", "MTART in ('A')"),
                *("MTART eq 'A' AND MATKL eq 'B'", "not MTART eq 'A'", "(MTART eq 'A'"),
                "(" * 2000 + "MTART eq 'A'" + ")" * 2000,
            )
        ),
        ("$top", "-1", 400, "INVALID_OPTION"),
        ("$orderby", "NOPE", 400, "INVALID_OPTION"),
        ("$count", "true", 400, "INVALID_OPTION"),
        ("$skiptoken", "10", 400, "TOKEN_LOST"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_refusals_leave_the_subscription_alone(sap, client, option, text, status, code):
    token = sap.materials.subscribe(sap.user)
    reply = client.page(sap.materials.path, {option: text}, track=True)
    assert reply.error == (status, f"SANDBOX/{code}")
    assert client.try_token(sap.materials, token).status == 200


@pytest.mark.parametrize(
    ("kind", "value", "good", "bad"),
    [
        ("Decimal", "24.25", "24.25M", "24.25"),
        ("Int32", 5, "5", "'5'"),
        ("Int64", 5, "5L", "5M"),
        ("Double", 1.5, "1.5D", "1.5M"),
        ("Boolean", True, "true", "1"),
        ("Binary", b"\x0a\xff", "X'0AFF'", "'0AFF'"),
        ("Time", "09:50:04", "time'PT09H50M04S'", "'09:50:04'"),
        ("Guid", "1" * 32, "guid'11111111-1111-1111-1111-111111111111'", "guid'1'"),
        (
            "DateTimeOffset",
            "2019-03-18T08:59:57.5+01:00",
            "datetimeoffset'2019-03-18T07:59:57.5Z'",
            "datetime'2019-03-18T07:59:57'",
        ),
    ],
)
def test_literals_have_types(sap, client, kind, value, good, bad):
    sap.materials.add_field("Z", kind, filterable=True, scale=2)
    sap.materials.update(material(7), Z=value)
    assert numbers(client.read(sap.materials.path, {"$filter": f"Z eq {good}"})) == [7]
    assert client.get(sap.materials.path, {"$filter": f"Z eq {bad}"}).status == 400


def test_filter_switches(sap, client):
    sap.materials.update(material(3), ERSDA=None)
    query = {"$filter": "ERSDA lt datetime'1990-01-01T00:00'"}
    assert numbers(client.read(sap.materials.path, query)) == []
    sap.switches.null_is_lowest = True
    assert numbers(client.read(sap.materials.path, query)) == [3]
    sap.switches.ignore_filter = True
    assert len(client.read(sap.materials.path, query).rows) == 30


def test_order_window_and_counts(sap, client):
    query = {"$orderby": "MATNR desc", "$skip": 2, "$top": 5, "$inlinecount": "allpages"}
    read = client.read(sap.materials.path, query, size=2)
    assert (numbers(read), read.replies[0].d["__count"]) == ([28, 27, 26, 25, 24], "30")
    assert client.get(f"{sap.groups.path}/$count", {"$filter": "SPRAS eq 'E'"}).body == b"8"


def test_unstable_order_yields_to_orderby(sap, client):
    sap.switches.unstable_order = True
    for order, stable in (({}, False), ({"$orderby": "MATNR"}, True)):
        read = client.read(sap.materials.path, {"$skip": 15, **order})
        assert (numbers(read) == list(range(16, 31))) == stable


@pytest.mark.parametrize("cube", [False, True])
def test_a_row_is_found_at_its_uri(sap, client, cube):
    sap.switches.measures_in_key = cube
    sap.groups.insert(MATKL="'a/ü),=%", SPRAS="E")
    for entity in (sap.materials, sap.groups):
        row = client.read(entity.path, {"$top": 1}).rows[0]
        assert client.get(row["__metadata"]["uri"]).d == row
    assert client.get(f"{sap.groups.path}(MATKL='X',SPRAS='E')").status == 404
    assert client.get(f"{sap.groups.path}('L001')").status == 400


@pytest.mark.parametrize(
    ("switches", "sizes"),
    [
        ({}, [15, 15]),
        ({"page_cap": 12}, [12, 12, 6]),
        ({"ignore_maxpagesize": True}, [30]),
        ({"short_pages": True}, [8, 8, 8, 6]),
        ({"empty_pages": True}, [0, 15, 0, 15]),
        ({"empty_last_page": True}, [15, 15, 0]),
    ],
)
def test_page_sizes(sap, client, switches, sizes):
    sap.switches.set(**switches)
    load = client.load(sap.materials, size=15)
    assert [len(page) for page in load.pages] == sizes
    assert numbers(load) == list(range(1, 31))
    assert load.link


def test_fetching_a_page_again(sap, client):
    link = client.page(sap.materials.path, size=10).d["__next"]
    assert client.get(link).body == client.get(link).body
    sap.switches.refetch_pages = False
    assert [client.get(link).status for _ in range(2)] == [200, 400]


def test_links(sap, client):
    def link(**switches):
        sap.switches.set(**switches)
        page = client.page(sap.groups.path, {"sap-client": "100"}, size=1).d
        return page["__next"].partition("$skiptoken")[0]

    path = f"{sap.groups.path}?sap-client=100&"
    assert link() == sap.url + path
    assert link(links="path") == path
    assert link(links="relative") == path.rpartition("/")[2]
    assert link(links="foreign") == "http://sap-internal.invalid:8000" + path
    assert link(foreign_origin="https://x.invalid") == "https://x.invalid" + path
    assert link(links="path", links_without_client=True) == f"{sap.groups.path}?"


def test_metadata(sap, client):
    def key():
        keys = client.metadata(sap.materials).find(".//{*}Key")
        return [each.get("Name") for each in keys]

    properties = client.properties(sap.materials)
    filterable = [name for name, each in properties.items() if f"{SAP}filterable" not in each]
    assert filterable == ["MATNR", "MTART", "MATKL", "ERSDA"]
    assert properties["ODQ_CHANGEMODE"][f"{SAP}semantics"] == "change-mode"
    assert properties["ODQ_ENTITYCNTR"]["Precision"] == "37"
    assert key() == ["MATNR"]
    sap.switches.measures_in_key = True
    assert key() == list(properties)
    assert client.properties(sap.materials)["BRGEW"][f"{SAP}aggregation-role"] == "measure"


def test_the_catalog_leads_to_every_entity_set(sap, client):
    sap.switches.page_cap = 1
    services = client.read(CATALOG, {"$expand": "EntitySets"}).rows
    assert len(services) == 3
    for service in services:
        names = [each["ID"] for each in service["EntitySets"]["results"]]
        navigated = client.read(f"{CATALOG}('{service['ID']}')/EntitySets").rows
        assert [each["ID"] for each in navigated] == names
        assert sorted(client.get(service["ServiceUrl"]).d["EntitySets"]) == names
        assert client.get(service["MetadataUrl"]).body.count(b"<EntitySet ") == len(names)
    assert client.get("/sap/opu/odata/sap/ZNOPE_SRV/").error == (403, "/IWFND/MED/170")
