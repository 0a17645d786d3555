"""The system query options of a request, checked against an entity set."""

import re
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

from .filters import parse_filter, parse_literal, tokens_of
from .messages import GatewayError, Request, not_found
from .model import EntitySet, Field, Row, Value
from .rows import EVERYTHING, Filtered, Listed, Predicate, Rows, Window
from .switches import Switches

_OPTIONS = (
    *("$format", "$select", "$filter", "$orderby", "$top", "$skip", "$inlinecount", "$expand"),
    *("$skiptoken", "!deltatoken"),
)


def bad_option(message: str) -> GatewayError:
    return GatewayError(400, "INVALID_OPTION", message)


def check_options(request: Request) -> None:
    names = [name for name, _ in request.parameters if name.startswith(("$", "!"))]
    for name in names:
        if name not in _OPTIONS:
            raise bad_option(f"Invalid system query option {name}")
        if names.count(name) > 1:
            raise bad_option(f"System query option {name} is given more than once")
    if request.query.get("$format", "json") not in ("json", "atom", "xml"):
        raise bad_option(f"Invalid $format {request.query['$format']}")


@dataclass(frozen=True)
class Selection:
    """Projection and filter, which stay fixed from the first page of a read or subscription."""

    names: frozenset[str] | None = None
    filter_tokens: tuple[str, ...] = ()
    predicate: Predicate | None = None

    @classmethod
    def parse(cls, options: dict[str, str], entity_set: EntitySet, on: Switches) -> "Selection":
        names = None
        if options.get("$select", "*") != "*":
            names = _names(options["$select"], [*entity_set.by_name, *entity_set.navigations])
        if "$filter" not in options:
            return cls(names)
        predicate = parse_filter(options["$filter"], entity_set, on.null_is_lowest)
        return cls(names, tokens_of(options["$filter"]), None if on.ignore_filter else predicate)

    def includes(self, name: str) -> bool:
        return self.names is None or name in self.names

    def check_repeated(self, later: "Selection", entity_set: EntitySet) -> None:
        """A later request may leave out either option, but not change it."""
        same_names = later.names is None or all(
            self.includes(name) == later.includes(name) for name in entity_set.by_name
        )
        if not same_names or later.filter_tokens not in ((), self.filter_tokens):
            message = "$select and $filter must stay as they were in the initial request"
            raise GatewayError(400, "SELECTION_CHANGED", message)


def _names(text: str, known: list[str]) -> frozenset[str]:
    names = [name.strip() for name in text.split(",")]
    for name in names:
        if name not in known:
            raise not_found(name)
    return frozenset(names)


class Query:
    def __init__(self, request: Request, entity_set: EntitySet) -> None:
        options = request.query
        self._set = entity_set
        self._unstable = request.switches.unstable_order
        self.selection = Selection.parse(options, entity_set, request.switches)
        self.skip = _amount(options, "$skip", 0)
        self.top = _amount(options, "$top", EVERYTHING)
        self.order = self._ordering(options["$orderby"]) if "$orderby" in options else []
        self.expand: frozenset[str] = frozenset()
        if "$expand" in options:
            self.expand = _names(options["$expand"], list(entity_set.navigations))
        if options.get("$inlinecount", "none") not in ("allpages", "none"):
            raise bad_option(f"Invalid $inlinecount {options['$inlinecount']}")
        self.wants_count = options.get("$inlinecount") == "allpages"

    def _ordering(self, text: str) -> list[tuple[Field, bool]]:
        order = []
        for term in text.split(","):
            found = re.fullmatch(r" *(\w+)(?: +(asc|desc))? *", term)
            if not found or found[1] not in self._set.by_name:
                raise bad_option(f"Invalid $orderby term '{term}'")
            order.append((self._set.by_name[found[1]], found[2] == "desc"))
        return order

    def matching(self, rows: Rows) -> Rows:
        return Filtered(rows, self.selection.predicate) if self.selection.predicate else rows

    def arranged(self, rows: Rows) -> Rows:
        """Applies $orderby, $skip and $top to rows that are in key order."""
        key_order = [(field, False) for field in self._set.key_fields]
        if self.order != key_order[: len(self.order)]:
            listed = list(rows.between(0, EVERYTHING))
            for field, descending in reversed(self.order):
                listed.sort(key=partial(_sort_key, field), reverse=descending)
            rows = Listed(listed)
        elif self._unstable and self.skip and not self.order:
            listed = list(rows.between(0, EVERYTHING))
            Random(self.skip).shuffle(listed)
            rows = Listed(listed)
        return Window(rows, self.skip, self.top)


def _sort_key(field: Field, row: Row) -> tuple[bool, Any]:
    value = field.value(row)
    return value is not None, value


def _amount(options: dict[str, str], name: str, default: int) -> int:
    if name not in options:
        return default
    if not re.fullmatch(r"[0-9]{1,10}", options[name]):
        raise bad_option(f"Invalid value '{options[name]}' for {name}")
    return int(options[name])


def parse_key(text: str, entity_set: EntitySet) -> dict[str, Value]:
    """Reads what stands between the parentheses of Set('a') or Set(A='a',B='b')."""
    literal = r"(?:'[^']*'|[^,='])+"
    if len(entity_set.key) == 1 and re.fullmatch(literal, text):
        text = f"{entity_set.key[0]}={text}"
    pairs = re.findall(rf"(\w+)=({literal})", text)
    names = sorted(name for name, _ in pairs)
    if ",".join(map("=".join, pairs)) != text or names != sorted(entity_set.key):
        raise GatewayError(400, "INVALID_KEY", f"Invalid key predicate ({text})")
    return {name: parse_literal(entity_set.by_name[name], value) for name, value in pairs}
