"""Unchanging sequences of rows that are produced on demand, so that a page can start anywhere."""

import sys
import threading
from abc import ABC, abstractmethod
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain

from .dataset import Dataset
from .model import Key, Row

Predicate = Callable[[Row], bool]
EVERYTHING = sys.maxsize


@dataclass(frozen=True)
class BaseRun:
    """Consecutive base rows that no change has touched, each with the cells of `stamp`."""

    dataset: Dataset
    indexes: range
    stamp: Row = field(default_factory=dict)

    def __iter__(self) -> Iterator[Row]:
        rows = map(self.dataset.row_at, self.indexes)
        return ({**row, **self.stamp} for row in rows) if self.stamp else rows


Run = Iterable[Row]


class Rows(ABC):
    @abstractmethod
    def count(self, limit: int = EVERYTHING) -> int:
        """How many rows there are, looking no further than `limit`."""

    @abstractmethod
    def runs(self, start: int, stop: int) -> Iterator[Run]:
        """The rows in a range, which may reach past the end."""

    def between(self, start: int, stop: int) -> Iterator[Row]:
        return chain.from_iterable(self.runs(start, stop))


@dataclass(frozen=True)
class Listed(Rows):
    rows: Sequence[Row]

    def count(self, limit: int = EVERYTHING) -> int:
        return min(limit, len(self.rows))

    def runs(self, start: int, stop: int) -> Iterator[Run]:
        yield self.rows[start:stop]


def base_position(dataset: Dataset, key: Key) -> tuple[int, bool]:
    """Where `key` belongs among the base rows, and whether it is there."""
    index = bisect_left(range(dataset.count), key, key=dataset.key_at)
    return index, index < dataset.count and dataset.key_at(index) == key


class Snapshot(Rows):
    """Base rows under an overlay (None for a deleted row), in key order."""

    def __init__(self, dataset: Dataset, overlay: Mapping[Key, Row | None]) -> None:
        self._dataset = dataset
        self._runs: list[range | list[Row]] = []
        start = 0
        for key in sorted(overlay):
            index, replaces = base_position(dataset, key)
            self._runs.append(range(start, index))
            if (row := overlay[key]) is not None:
                self._runs.append([row])
            start = index + replaces
        self._runs.append(range(start, dataset.count))
        self._starts = [0, *accumulate(map(len, self._runs))]

    def count(self, limit: int = EVERYTHING) -> int:
        return min(limit, self._starts[-1])

    def runs(self, start: int, stop: int) -> Iterator[Run]:
        for number in range(bisect_right(self._starts, start) - 1, len(self._runs)):
            first = self._starts[number]
            if first >= stop:
                return
            run = self._runs[number][max(start - first, 0) : stop - first]
            yield BaseRun(self._dataset, run) if isinstance(run, range) else run


class Filtered(Rows):
    """Scans only as far as it is asked to, and remembers the positions that matched."""

    def __init__(self, rows: Rows, predicate: Predicate) -> None:
        self._rows = rows
        self._lock = threading.Lock()
        self._positions = array("I")
        self._scan = (at for at, row in enumerate(rows.between(0, EVERYTHING)) if predicate(row))

    def count(self, limit: int = EVERYTHING) -> int:
        with self._lock:
            while len(self._positions) < limit and (at := next(self._scan, None)) is not None:
                self._positions.append(at)
            return min(limit, len(self._positions))

    def runs(self, start: int, stop: int) -> Iterator[Run]:
        for at in self._positions[start : self.count(stop)]:
            yield from self._rows.runs(at, at + 1)


@dataclass(frozen=True)
class Window(Rows):
    rows: Rows
    skip: int
    top: int

    def count(self, limit: int = EVERYTHING) -> int:
        return max(0, self.rows.count(self.skip + min(limit, self.top)) - self.skip)

    def runs(self, start: int, stop: int) -> Iterator[Run]:
        return self.rows.runs(self.skip + start, self.skip + min(stop, self.top))


@dataclass(frozen=True)
class Stamped(Rows):
    """Adds the same cells to every row."""

    rows: Rows
    stamp: Row

    def count(self, limit: int = EVERYTHING) -> int:
        return self.rows.count(limit)

    def runs(self, start: int, stop: int) -> Iterator[Run]:
        for run in self.rows.runs(start, stop):
            if isinstance(run, BaseRun):
                yield replace(run, stamp=self.stamp)
            else:
                yield ({**row, **self.stamp} for row in run)
