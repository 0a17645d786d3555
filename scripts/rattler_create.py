"""Usage: rattler_create.py PREFIX SPEC...

Creates an environment from conda-forge on a machine that has no conda client.
"""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def create(prefix: str, specs: list[str]) -> None:
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
