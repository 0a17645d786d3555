"""Renders the sandbox's sales items into page files, once."""

import hashlib
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from bench.pages import METADATA_FILE, PAGE_HEAD, PAGE_ROWS, PAGE_TAIL
from sapwood.sandbox import render_sales_items, render_sales_metadata


def render_page(data: Path, rows: int, start: int) -> None:
    items = render_sales_items(start, min(start + PAGE_ROWS, rows))
    (data / f"page-{start // PAGE_ROWS:05}.json").write_bytes(PAGE_HEAD + items + PAGE_TAIL)


def render(work: Path, rows: int) -> Path:
    """Returns the folder of the pages. A change in the sandbox's output renders them again."""
    metadata = render_sales_metadata()
    fingerprint = hashlib.sha256(metadata + render_sales_items(0, 1000)).hexdigest()[:12]
    data = work / f"pages-{rows}-{fingerprint}"
    if not (data / METADATA_FILE).exists():
        for stale in work.glob(f"pages-{rows}-*"):
            shutil.rmtree(stale)
        data.mkdir(parents=True)
        print(f"Rendering {rows:,} rows into {data}", file=sys.stderr)
        with ProcessPoolExecutor() as pool:
            list(pool.map(partial(render_page, data, rows), range(0, rows, PAGE_ROWS)))
        (data / METADATA_FILE).write_bytes(metadata)  # Last, as it marks the folder complete.
    return data
