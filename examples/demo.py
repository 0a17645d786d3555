"""Runs materials.sql against the SAP sandbox, changes SAP, and runs it again."""

import os
import shutil
import subprocess
from pathlib import Path

from sapwood.sandbox import Sandbox

ROOT = Path(__file__).resolve().parent.parent
SAPWOOD = os.environ.get("SAPWOOD", str(ROOT / "build" / "bin" / "sapwood"))
HOME = ROOT / "build" / "demo"
COUNTS = """SELECT matkl, txtsh, count(*) AS materials FROM sap.materialmaster
GROUP BY matkl, txtsh ORDER BY matkl"""


def say(text: str) -> None:
    print(f"\n== {text}\n", flush=True)


def run_and_count(sap: Sandbox, home: Path) -> None:
    environment = {**os.environ, "SAP_PASSWORD": sap.password, "SAPWOOD_HOME": str(home)}
    pipeline = str(ROOT / "examples" / "materials.sql")
    run = [SAPWOOD, "run", pipeline, "--once", "--set", f"url={sap.url}"]
    subprocess.run(run, env=environment, check=True)
    print(flush=True)
    subprocess.run([SAPWOOD, "sql", COUNTS], env=environment, check=True)


def change(sap: Sandbox) -> None:
    def materials_in(group: str) -> list[str]:
        return [str(row["MATNR"]) for row in sap.materials.rows() if row["MATKL"] == group]

    for material in materials_in("L001")[:100]:
        sap.materials.update(material, MATKL="L002")
    for material in materials_in("L003")[:25]:
        sap.materials.delete(material)
    sap.groups.update(("L004", "E"), TXTSH="Renamed group")


def demonstrate(sap: Sandbox, home: Path) -> None:
    say(f"The SAP sandbox serves {len(sap.materials.rows()):,} materials; loading them")
    run_and_count(sap, home)
    say("In SAP: 100 materials move from L001 to L002, 25 of L003 are deleted, L004 is renamed")
    change(sap)
    run_and_count(sap, home)


def main() -> None:
    # The sandbox starts anew each time, so a position from an earlier demo would mean nothing.
    shutil.rmtree(HOME, ignore_errors=True)
    with Sandbox(materials=10_000) as sap:
        demonstrate(sap, HOME)
    say("The lake stays, for any Iceberg reader or for Sapwood's shell")
    print(f"{os.path.relpath(SAPWOOD)} sql --home {os.path.relpath(HOME)}")


if __name__ == "__main__":
    main()
