"""Writes OData V2 JSON."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from operator import getitem
from random import Random

from .feed import Feed, Shape, in_pieces
from .model import ODQ_FIELDS, Cell, Row
from .rows import BaseRun, Run
from .spelling import json_string_writer, json_writer
from .switches import DECLARATIONS, Switches

_MEMO_SIZE = 16_384
# Those that Dataset.json_at knows nothing of.
_ROW_SWITCHES = (
    *("row_metadata", "shuffle_members", "whitespace", "escape_slashes", "escape_unicode"),
    *("trailing_minus", "padded_numbers", "ints_as_text", "floats_as_numbers", "midnight_as_24h"),
    *("zero_dates", "julian_first_day", "offset_minutes", "omit_offset", "measures_in_key"),
)


class _Members(dict[Cell, str]):
    """The `"name":value` texts of one field. Most values repeat, and a hit runs no Python code."""

    def __init__(self, prefix: str, write: Callable[[Cell], str]) -> None:
        self._prefix = prefix
        self._write = write

    def __missing__(self, cell: Cell) -> str:
        if len(self) >= _MEMO_SIZE:
            self.clear()
        text = self[cell] = self._prefix + self._write(cell)
        return text


class JsonWriter:
    """Serves one response, on one thread."""

    def __init__(self, shape: Shape, switches: Switches) -> None:
        self._shape = shape
        self._switches = switches
        self._string = json_string_writer(switches)
        self._address = shape.address_writer()
        self._navigations = shape.navigations
        self._random = Random(0)
        spaced = switches.whitespace
        self._colon, self._comma = (" : ", " ,\r\n\t") if spaced else (":", ",")
        self._open, self._close = ("{\n  ", "\n}") if spaced else ("{", "}")
        self._default_spelling = all(
            getattr(switches, name) == DECLARATIONS[name].default for name in _ROW_SWITCHES
        )
        self._fields = tuple(shape.fields)
        self._slots = [field.slot for field in self._fields]
        self._initials = [field.initial for field in self._fields]
        self._members = [
            _Members(self._member(field.name, ""), json_writer(field, switches))
            for field in self._fields
        ]
        type_name = self._string(shape.entity_set.qualified_type)
        metadata = self._object(id="\0", uri="\0", type=type_name)
        self._around_uri = self._member("__metadata", metadata).split("\0")

    def row(self, row: Row) -> str:
        members = list(map(getitem, self._members, map(row.get, self._slots, self._initials)))
        uri = self._shape.base_url + self._address(row)
        for name in self._navigations:
            members.append(self._member(name, self._navigation(row, name, uri)))
        if (place := self._switches.row_metadata) != "none":
            metadata = self._string(uri).join(self._around_uri)
            members.insert(0 if place == "first" else len(members), metadata)
        if self._switches.shuffle_members:
            self._random.shuffle(members)
        return f"{self._open}{self._comma.join(members)}{self._close}"

    def rows(self, runs: Iterable[Run]) -> Iterator[bytes]:
        return in_pieces(chain.from_iterable(map(self._run, runs)), self._comma)

    def _run(self, run: Run) -> Iterator[str]:
        if not (
            isinstance(run, BaseRun)
            and run.dataset.json_at
            and self._default_spelling
            and self._fields == run.dataset.fields + ODQ_FIELDS
        ):
            return map(self.row, run)
        odq_members = zip(self._members[-len(ODQ_FIELDS) :], ODQ_FIELDS, strict=True)
        tail = ",".join(members[field.cell(run.stamp)] for members, field in odq_members)
        return run.dataset.json_at(run.indexes, self._string(self._shape.base_url)[1:-1], tail)

    def entry(self, row: Row) -> Iterator[bytes]:
        text = self.row(row)
        wrapped = self._object(results=text) if self._switches.wrap_single_entity else text
        yield self._object(d=wrapped).encode()

    def feed(self, feed: Feed) -> Iterator[bytes]:
        count = {} if feed.count is None else {"__count": f'"{feed.count}"'}
        named = {"__next": feed.next_link, "__delta": feed.delta_link}
        links = {name: self._string(link) for name, link in named.items() if link}
        array = "[ \0 ]" if self._switches.whitespace else "[\0]"
        if self._switches.bare_array and not count and not links:
            content = array
        elif self._switches.links_first:
            content = self._object(**count, **links, results=array)
        else:
            content = self._object(**count, results=array, **links)
        head, tail = self._object(d=content).split("\0")
        yield head.encode()
        yield from self.rows(feed.runs)
        yield tail.encode()

    def _navigation(self, row: Row, name: str, uri: str) -> str:
        if name not in self._shape.expanded:
            deferred = self._object(uri=self._string(f"{uri}/{name}"))
            return self._object(__deferred=deferred)
        writer = JsonWriter(self._shape.target(name), self._switches)
        related = map(writer.row, self._shape.expanded[name](row))
        return self._object(results=f"[{self._comma.join(related)}]")

    def _member(self, name: str, value: str) -> str:
        return f"{self._string(name)}{self._colon}{value}"

    def _object(self, **members: str) -> str:
        texts = (self._member(name, value) for name, value in members.items())
        return f"{self._open}{self._comma.join(texts)}{self._close}"
