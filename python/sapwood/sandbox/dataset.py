"""Seeded base data. A row is a pure function of seed and index, so size costs no memory."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from hashlib import blake2b

from .model import Field, Key, Row

_SIXTEEN_WORDS = struct.Struct("<16I")


@dataclass(frozen=True)
class Dataset:
    service: str
    set_name: str
    description: str
    fields: tuple[Field, ...]
    key: tuple[str, ...]
    deltas: bool
    count: int
    # Both are defined past `count`, where they supply new rows. Keys ascend below it.
    key_at: Callable[[int], Key]
    row_at: Callable[[int], Row]
    # A shortcut to the default JSON of whole rows. It takes their indexes, the service's URL
    # escaped for a JSON string, and the members that end each row.
    json_at: Callable[[range, str, str], Iterator[str]] | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.count <= 10**9:
            raise ValueError(f"{self.set_name} takes 0 to 1,000,000,000 rows, not {self.count}")


def dice(seed: int, topic: bytes, index: int) -> tuple[int, ...]:
    """Sixteen 32-bit numbers that depend on the arguments alone, in any version of Python."""
    return _SIXTEEN_WORDS.unpack(blake2b(b"%d %b %d" % (seed, topic, index)).digest())


def skewed(roll: int, size: int) -> int:
    """Maps a 32-bit roll into range(size), favouring small numbers as real data does."""
    return (roll * roll * size) >> 64
