"""What a response says, before it is written as JSON or Atom."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from .model import EntitySet, Field, Row
from .query import Selection
from .rows import Run
from .spelling import url_literal

_ROWS_PER_PIECE = 128


@dataclass(frozen=True)
class Shape:
    """How the rows of an entity set appear."""

    base_url: str  # The service root, ending in a slash.
    entity_set: EntitySet
    selection: Selection = field(default_factory=Selection)
    expanded: Mapping[str, Callable[[Row], Iterable[Row]]] = field(default_factory=dict)

    @property
    def fields(self) -> list[Field]:
        return [each for each in self.entity_set.fields if self.selection.includes(each.name)]

    @property
    def navigations(self) -> list[str]:
        return [name for name in self.entity_set.navigations if self.selection.includes(name)]

    def target(self, navigation: str) -> "Shape":
        return Shape(self.base_url, self.entity_set.navigations[navigation])

    def address_writer(self) -> Callable[[Row], str]:
        """Returns a function that gives a row's address relative to the service root."""
        name, keys = self.entity_set.name, self.entity_set.key_fields
        labelled = [(f"{key.name}=" if len(keys) > 1 else "", key) for key in keys]

        def address(row: Row) -> str:
            parts = [label + url_literal(key, key.value(row)) for label, key in labelled]
            return f"{name}({','.join(parts)})"

        return address


@dataclass(frozen=True)
class Feed:
    runs: Iterable[Run]
    count: int | None = None
    next_link: str | None = None
    delta_link: str | None = None


def in_pieces(texts: Iterable[str], separator: str) -> Iterator[bytes]:
    """Joins the texts, a bounded number at a time."""
    remaining, lead = iter(texts), ""
    while batch := list(islice(remaining, _ROWS_PER_PIECE)):
        yield (lead + separator.join(batch)).encode()
        lead = separator
