"""Usage: python -m bench.with_duckdb DATA OUT

DuckDB's read_json, from the page files to zstd Parquet: no HTTP, no key and no Iceberg commit.
"""

import sys
from pathlib import Path

import duckdb

from bench.pages import Column, page_files, read_columns


def json_type(column: Column) -> str:
    return "VARCHAR" if column.kind == "DATE" else column.sql_type


def value(column: Column) -> str:
    field = f'r."{column.name}"'
    return f"epoch_ms({field}[7:-3]::BIGINT)::DATE" if column.kind == "DATE" else field


def main(data: Path, out: Path) -> None:
    columns = read_columns(data)
    files = page_files(data)
    record = ", ".join(f'"{column.name}" {json_type(column)}' for column in columns)
    values = ", ".join(f'{value(column)} AS "{column.name.lower()}"' for column in columns)
    database = duckdb.connect(config={"preserve_insertion_order": False})
    database.execute(
        f"""COPY (
                SELECT {values} FROM (
                    SELECT unnest(d.results) AS r FROM read_json(
                        $files, columns = {{d: 'STRUCT(results STRUCT({record})[])'}},
                        auto_detect = false, records = true, format = 'unstructured',
                        maximum_object_size = {max(file.stat().st_size for file in files) + 64}))
            ) TO $out (FORMAT parquet, COMPRESSION zstd)""",
        {"files": [str(file) for file in files], "out": str(out / "items.parquet")},
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
