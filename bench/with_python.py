"""Usage: python -m bench.with_python DATA OUT URL

Python's json, PyArrow and PyIceberg, from HTTP to one Iceberg commit. It appends, with no key.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.catalog.sql import SqlCatalog

from bench.pages import ENTITY_SET, SERVICE, Column, read_columns


def arrow_type(column: Column) -> pa.DataType:
    if column.kind == "DECIMAL":
        return pa.decimal128(column.precision, column.scale)
    plain = {"BOOLEAN": pa.bool_, "DATE": pa.date32, "INTEGER": pa.int32, "VARCHAR": pa.string}
    return plain[column.kind]()


def convert(values: pa.Array, column: Column) -> pa.Array:
    if column.kind == "DATE":
        milliseconds = pc.utf8_slice_codeunits(values, len("/Date("), -len(")/"))
        values = milliseconds.cast(pa.int64()).cast(pa.timestamp("ms"))
    return values.cast(arrow_type(column))


def to_table(rows: list[dict[str, Any]], columns: list[Column]) -> pa.Table:
    def sent_as(column: Column) -> pa.DataType:
        return pa.string() if column.kind in {"DATE", "DECIMAL"} else arrow_type(column)

    records = pa.array(rows, pa.struct([(column.name, sent_as(column)) for column in columns]))
    return pa.table({c.name.lower(): convert(records.field(c.name), c) for c in columns})


def fetch(url: str | None, columns: list[Column]) -> Iterator[pa.Table]:
    while url:
        with urlopen(url) as response:
            page = json.load(response)["d"]
        url = page.get("__next")
        yield to_table(page.pop("results"), columns)


def main(data: Path, out: Path, origin: str) -> None:
    columns = read_columns(data)
    catalog = SqlCatalog("sapwood", uri=f"sqlite:///{out}/catalog.db", warehouse=f"file://{out}")
    catalog.create_namespace("sap")
    schema = pa.schema([(column.name.lower(), arrow_type(column)) for column in columns])
    with catalog.create_table("sap.items", schema).transaction() as transaction:
        for page in fetch(f"{origin}{SERVICE}/{ENTITY_SET}?$format=json", columns):
            transaction.append(page)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
