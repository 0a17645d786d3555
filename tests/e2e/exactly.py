"""The two forms of a target, and what it means for each to equal SAP."""

import pytest

from .harness import bag, connection, job

FORMS = pytest.mark.parametrize("form", ["keyed", "log"])


def pipeline(sap, form, entity=None, **options):
    table = "CREATE TABLE sap.t;\n" if form == "log" else ""
    return connection(sap) + table + job(entity or sap.materials, **options)


def in_arrival_order(rows):
    sequences = [row["_fetch_seq"] for row in rows]
    assert len(set(sequences)) == len(sequences)
    return [bag([row]) for row in sorted(rows, key=lambda row: row["_fetch_seq"])]


def assert_equals_sap(lake, sap, form, entity=None):
    entity = entity or sap.materials
    assert entity.pending(sap.user) == []
    if form == "keyed":
        assert bag(lake.rows()) == bag(entity.rows())
    else:
        assert in_arrival_order(lake.rows()) == [bag([row]) for row in entity.delivered(sap.user)]


def assert_no_stray_files(lake):
    """Every Parquet file of the table belongs to one of its snapshots, and the reverse."""
    table = lake.table()
    committed = {
        entry.data_file.file_path.removeprefix("file://")
        for manifest in table.current_snapshot().manifests(table.io)
        for entry in manifest.fetch_manifest_entry(table.io)
    }
    assert set(map(str, (lake.home / "warehouse/sap/t").rglob("*.parquet"))) == committed


def page_requests(sap):
    return [request for request in sap.requests if "/EntityOf" in request.path]


def initial_loads(sap):
    starts = ({"$skiptoken", "!deltatoken"}.isdisjoint(each.query) for each in page_requests(sap))
    return sum(starts)
