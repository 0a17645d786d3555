"""The seeded data, and changing it."""

import json
from collections import Counter
from datetime import date
from decimal import Decimal

import pytest

from sapwood.sandbox import Corrupt, Sandbox, Switches, render_sales_items, render_sales_metadata
from sapwood.sandbox.switches import DECLARATIONS

from .client import SAP, Client, business, material


@pytest.mark.parametrize("name", ["materials", "groups", "sales_items"])
def test_served_rows_equal_rows_in_key_order(sap, client, name):
    entity = getattr(sap, name)
    entity.churn(60, seed=3)
    rows = entity.rows()
    keys = [tuple(row[field] for field in entity.key) for row in rows]
    assert keys == sorted(set(keys))
    assert business(client.decode(entity, client.read(entity.path, size=7).rows)) == rows


def test_data_depends_on_seed_and_index_alone():
    rows = Sandbox(materials=20, seed=5).materials.rows()
    assert Sandbox(materials=90, seed=5).materials.rows()[:20] == rows
    assert Sandbox(materials=20, seed=6).materials.rows() != rows


def test_generated_values_fit_their_declarations():
    sap = Sandbox(materials=300, sales_items=300)
    for entity in (sap.materials, sap.groups, sap.sales_items):
        for row in entity.rows():
            assert repr({each.name: each.coerce(row[each.name]) for each in entity.fields}) == repr(
                row
            )


def test_materials_hold_the_awkward_values(sap):
    rows = sap.materials.rows()
    assert rows[0]["MATNR"] == "000000000000000001"
    assert any(row["LAEDA"] is None for row in rows)
    assert any(row["DATBI"] == date(9999, 12, 31) for row in rows)
    assert any(not row["MAKTX"].isascii() for row in rows)
    assert {row["MATKL"] for row in rows} <= {row["MATKL"] for row in sap.groups.rows()}


def test_sales_items_have_forty_columns(sap, client):
    types = Counter(
        each["Type"]
        for name, each in client.properties(sap.sales_items).items()
        if "ODQ" not in name
    )
    assert types == {
        "Edm.String": 27,
        "Edm.Decimal": 8,
        "Edm.DateTime": 3,
        "Edm.Int32": 1,
        "Edm.Boolean": 1,
    }


def test_any_part_of_a_huge_set_is_at_hand():
    with Sandbox(sales_items=500_000_000) as sap:
        client, path = Client(sap), sap.sales_items.path
        last = client.read(path, {"$skip": 499_999_999}).rows
        sap.sales_items.delete((last[0]["VBELN"], last[0]["POSNR"]))
        assert len(last) == 1
        assert client.get(f"{path}/$count").body == b"499999999"
        with client.open(path) as endless:
            assert endless.read(17) == b'{"d":{"results":['


def test_prerendered_rows_are_those_of_an_initial_load(sap, client):
    parts = [render_sales_items(*span, origin=sap.url) for span in ((0, 13), (13, 40))]
    assert b"[" + b",".join(parts) + b"]" in client.load(sap.sales_items).replies[0].body
    assert 950 < len(parts[1]) / 27 < 1100
    assert render_sales_metadata() == client.get(f"{sap.sales_items.service_path}/$metadata").body


def test_the_shortcut_for_sales_items_agrees_with_the_general_writer():
    span = (7_000_000, 7_001_500)
    general = render_sales_items(*span, seed=9, switches=Switches(floats_as_numbers=True))
    assert render_sales_items(*span, seed=9) == general


def test_no_switch_is_lost_on_the_shortcut():
    for name, declared in DECLARATIONS.items():
        others = {bool: [not declared.default], int: [60]}.get(type(declared.default), [])
        for value in declared.choices[1:] or others:
            # floats_as_numbers forces the general writer, and changes nothing in these rows.
            general = Switches(**{"floats_as_numbers": True, name: value})
            expected = render_sales_items(0, 60, switches=general)
            assert render_sales_items(0, 60, switches=Switches(**{name: value})) == expected, name


def test_insert_fills_in_initial_values(sap):
    sap.materials.insert(MATNR="0", BRGEW="1.5", ERSDA="2024-02-29")
    row = sap.materials.rows()[0]
    assert (row["BRGEW"], row["ERSDA"]) == (Decimal("1.500"), date(2024, 2, 29))
    assert (row["BISMT"], row["STFAK"], row["LVORM"], row["LAEDA"]) == ("", 0, False, None)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"MTART": "TOO LONG"}, "longer than 4"),
        ({"BRGEW": "1.2345"}, "at most 3 decimals"),
        ({"BRGEW": "heavy"}, "not a number"),
        ({"BRGEW": 1.5}, "wrong type"),
        ({"BRGEW": 10**10}, "more than 13 digits"),
        ({"STFAK": 40_000}, "out of range"),
        ({"STFAK": True}, "wrong type"),
        ({"BISMT": None}, "wrong type"),
        ({"ERSDA": "2024-01-01T10:00:00"}, "no time of day"),
        ({"MATNR": "2"}, "part of the key"),
        ({"NOPE": 1}, "no field NOPE"),
    ],
)
def test_a_bad_update_changes_nothing(sap, values, cause):
    before = sap.materials.rows()
    with pytest.raises((ValueError, KeyError), match=cause):
        sap.materials.update(material(1), MATKL="X", **values)
    assert sap.materials.rows() == before


def test_keys_are_checked(sap):
    with pytest.raises(ValueError, match="already has the key"):
        sap.materials.insert(MATNR=material(1))
    with pytest.raises(KeyError, match="no row"):
        sap.groups.delete("L001")


def test_churn_is_seeded_and_varied(sap):
    twin = Sandbox(materials=30)
    sap.materials.subscribe(sap.user)
    for each in (sap, twin):
        each.materials.churn(200, seed=4)
    assert sap.materials.rows() == twin.materials.rows()
    histories = {}
    for record in sap.materials.pending(sap.user):
        histories[record["MATNR"]] = histories.get(record["MATNR"], "") + record["ODQ_CHANGEMODE"]
    assert sum(map(len, histories.values())) == 200
    for sequence in ("DC", "UU", "CD", "UD"):
        assert any(sequence in history for history in histories.values())


def test_a_corrupt_field_stays_so_until_mended(sap, client):
    token, true_rows = client.load(sap.materials).token, sap.materials.rows()
    sap.materials.corrupt(material(1), "BRGEW", '"12,5x"')
    assert sap.materials.rows() == true_rows
    sap.materials.update(material(1), BRGEW=2)
    sap.materials.mend(material(1), "BRGEW")
    served = [row["BRGEW"] for row in client.delta(sap.materials, token).rows]
    assert served == ["12,5x", "12,5x", "2.000"]
    assert sap.materials.delivered(sap.user)[-2]["BRGEW"] == Corrupt(Decimal(2), '"12,5x"')


def test_fields_come_and_go(sap, client):
    token = client.load(sap.sales_items).token
    sap.sales_items.remove_field("ARKTX")
    sap.sales_items.remove_field("CHARG")
    sap.sales_items.add_field("CHARG", "Edm.Int64", label="Batch <new>")
    sap.sales_items.update(("0000000001", "000010"), CHARG=2**62)
    properties = client.properties(sap.sales_items)
    assert "ARKTX" not in properties
    assert properties["CHARG"][f"{SAP}label"] == "Batch <new>"
    assert [row["CHARG"] for row in client.delta(sap.sales_items, token).rows] == [str(2**62)]
    rows = json.loads(client.get(sap.sales_items.path).body)["d"]["results"]
    assert {row["CHARG"] for row in rows[1:]} == {"0"}
    assert "ARKTX" not in rows[1]
