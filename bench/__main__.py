"""Times whole processes that load SAP's sales items, and checks that they agree."""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from bench import check, report, with_duckdb
from bench.pages import ENTITY_SET, PAGE_ROWS, SERVICE, page_files, read_columns
from bench.render import render

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "bench"
SAPWOOD = Path(os.environ.get("SAPWOOD", ROOT / "build" / "bin" / "sapwood")).resolve()
RUN_SQL = Path(os.environ.get("RUN_SQL", ROOT / "build" / "run_sql")).resolve()

PIPELINE = """\
CREATE SAP CONNECTION erp URL = '{origin}' USER = 'BENCH' PASSWORD = 'not-checked';
CREATE JOB load AS COPY FROM SAP erp ENTITY_NAME = '{entity}' INTO sap.items;
"""


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    program: str = "sapwood"
    rounds: int = 1  # How many times over the server sends the pages.
    shape: str = "paged"
    max_runs: int = sys.maxsize

    @property
    def out(self) -> Path:
        return WORK / "out" / self.name


CASES = [
    Case("sapwood", "Sapwood: HTTP to a keyed Iceberg table"),
    Case("duckdb", "DuckDB `read_json`: local files to Parquet", "duckdb"),
    Case("duckdb-tuned", "The same, tuned for these pages", "duckdb"),
    Case("python", "Python, PyArrow, PyIceberg: HTTP to an Iceberg table", "python", max_runs=3),
    Case("single", "Sapwood: one response", shape="single", max_runs=1),
    Case("single-x2", "Sapwood: one response, pages twice", rounds=2, shape="single", max_runs=1),
    Case("paged-x10", "Sapwood: pages ten times", rounds=10, max_runs=1),
]


@contextmanager
def serve(data: Path, case: Case) -> Iterator[str]:
    command = [sys.executable, "-m", "bench.server", str(data), str(case.rounds), case.shape]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"


def command_for(case: Case, data: Path, origin: str) -> list[str | Path]:
    if case.program == "duckdb":
        return [RUN_SQL, with_duckdb.script(data, case.out, tuned=case.name == "duckdb-tuned")]
    if case.program == "python":
        return [sys.executable, "-m", "bench.with_python", data, case.out, origin]
    pipeline = case.out.with_suffix(".sql")
    pipeline.write_text(PIPELINE.format(origin=origin, entity=f"{SERVICE}/{ENTITY_SET}"))
    return [SAPWOOD, "run", pipeline, "--once", "--home", case.out]


def run_once(case: Case, data: Path, origin: str) -> report.Sample:
    shutil.rmtree(case.out, ignore_errors=True)
    case.out.mkdir(parents=True)
    timed: list[str | Path] = [sys.executable, "-I", "-S", ROOT / "bench" / "timed.py"]
    os.sync()  # Or this run's fsync would wait for the last one's files.
    result = subprocess.run(
        timed + command_for(case, data, origin),
        capture_output=True,
        text=True,
        check=False,
        env=os.environ | {"no_proxy": "127.0.0.1"},
    )
    if result.returncode != 0:
        sys.exit(f"{case.name} failed with status {result.returncode}:\n{result.stderr}")
    wall, cpu, peak_kib = map(float, result.stdout.split())
    print(f"{case.name}: {wall:.2f} s, {peak_kib / 1024:.0f} MiB", file=sys.stderr)
    return report.Sample(wall, cpu, peak_kib / 1024)


def measure(cases: list[Case], data: Path, repeats: int) -> dict[Case, list[report.Sample]]:
    """The cases take turns, so that a busy spell of the machine falls on all of them."""
    for file in page_files(data):
        file.read_bytes()  # Into the page cache.
    samples: dict[Case, list[report.Sample]] = {case: [] for case in cases}
    with ExitStack() as servers:
        origins = {case: servers.enter_context(serve(data, case)) for case in cases}
        for repeat in range(repeats):
            for case in cases:
                if repeat < case.max_runs:
                    samples[case].append(run_once(case, data, origins[case]))
    return samples


def verify(cases: list[Case], data: Path, rows: int) -> list[str]:
    """Exits unless the outputs are right. Returns the names of those found equal."""
    columns = read_columns(data)
    key = [column for column in columns if column.name.lower() in check.KEY]
    digests = {}
    for case in cases:
        summary = check.summarise(case.out, columns if case.rounds == 1 else key)
        if not summary.rows == summary.keys == rows * case.rounds:
            sys.exit(f"{case.out}: expected {rows * case.rounds} rows and keys, found {summary}")
        if case.rounds == 1:
            digests[case.name] = summary.digest
    if len(set(digests.values())) > 1:
        sys.exit(f"the outputs under {WORK / 'out'} differ; their digests are {digests}")
    return list(digests)


def print_report(
    samples: dict[Case, list[report.Sample]], data: Path, rows: int, equal: list[str]
) -> None:
    size = sum(file.stat().st_size for file in page_files(data))
    print(f"{report.hardware()}; the server runs on the same cores.")
    print(f"DuckDB {version('duckdb')}, PyIceberg {version('pyiceberg')}.")
    print(
        f"{rows:,} rows of {len(read_columns(data))} columns in pages of {PAGE_ROWS:,}: "
        f"{size / 1e9:.2f} GB of JSON. Whole processes; medians, with the range.\n"
    )
    print(report.table([(case.title, rows * case.rounds, runs) for case, runs in samples.items()]))
    print()
    wall = {case.name: report.median_wall(runs) for case, runs in samples.items()}
    peers = {"duckdb": "DuckDB", "duckdb-tuned": "tuned DuckDB", "python": "Python"}
    for name, title in peers.items():
        if {"sapwood", name} <= wall.keys():
            print(f"- Sapwood runs at {wall[name] / wall['sapwood']:.2f} times {title}'s speed.")
    print("- Every output has the expected number of rows and of distinct keys.")
    if len(equal) > 1:
        print(f"- Equal in the type and an order-free digest of every column: {', '.join(equal)}.")
    if any(case.rounds > 1 for case in samples):
        print(
            "- Repeated pages are sent with other leading digits in VBELN. Rewriting them takes "
            "CPU from the client, so those cases measure memory, not speed."
        )


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def main() -> None:
    names = [case.name for case in CASES]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--rows", type=positive, default=1_000_000, help="default: %(default)s")
    parser.add_argument(
        "--repeats",
        type=positive,
        default=5,
        help="default: %(default)s; python runs at most 3 times, and the memory cases once",
    )
    parser.add_argument(
        "--cases", nargs="+", choices=names, default=names, metavar="CASE", help=" ".join(names)
    )
    options = parser.parse_args()
    cases = [case for case in CASES if case.name in options.cases]
    for program, path in (("sapwood", SAPWOOD), ("duckdb", RUN_SQL)):
        if any(case.program == program for case in cases) and not path.exists():
            parser.error(f"{path} does not exist; `make bench` builds it")

    data = render(WORK, options.rows)
    samples = measure(cases, data, options.repeats)
    print_report(samples, data, options.rows, verify(cases, data, options.rows))


if __name__ == "__main__":
    main()
