"""Usage: duckdb_header.py DOWNLOAD_DIR INCLUDE_DIR

Takes duckdb.h, which conda-forge's libduckdb lacks, from DuckDB's Python source package.
"""

import hashlib
import sys
import tarfile
from pathlib import Path
from typing import Any

from pip._internal.commands import create_command

ARCHIVE = "duckdb-1.5.1.tar.gz"
SHA256 = "b370d1620a34a4538ef66524fcee9de8171fa263c701036a92bc0b4c1f2f9c6d"
MEMBER = "duckdb-1.5.1/external/duckdb/src/include/duckdb.h"


def download() -> bytes:
    # `pip download` would run the package's build to learn its metadata. Its finder and session
    # alone still bring the user's index, proxy, certificates and credentials.
    command: Any = create_command("download")
    options, _ = command.parse_args(["--no-binary", "duckdb"])
    with command._build_session(options) as session:
        finder = command._build_package_finder(options, session)
        for candidate in finder.find_all_candidates("duckdb"):
            if candidate.link.filename == ARCHIVE:
                # With compression allowed, a server may have the archive unpacked on arrival.
                response = session.get(candidate.link.url, headers={"Accept-Encoding": "identity"})
                response.raise_for_status()
                return bytes(response.content)
    sys.exit(f"pip's package index cannot be reached, or does not offer {ARCHIVE}")


def is_genuine(archive: Path) -> bool:
    return archive.exists() and hashlib.sha256(archive.read_bytes()).hexdigest() == SHA256


def main(download_dir: Path, include_dir: Path) -> None:
    archive = download_dir / ARCHIVE
    if not is_genuine(archive):
        download_dir.mkdir(parents=True, exist_ok=True)
        archive.write_bytes(download())
        if not is_genuine(archive):
            sys.exit(f"the downloaded {ARCHIVE} does not have the SHA-256 {SHA256}")
    with tarfile.open(archive) as tar:
        header = tar.extractfile(MEMBER)
        assert header is not None
        include_dir.mkdir(parents=True, exist_ok=True)
        (include_dir / "duckdb.h").write_bytes(header.read())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
