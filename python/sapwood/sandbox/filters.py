"""Parses V2 $filter expressions and literals, as strictly as a Gateway service."""

import operator
import re
from collections.abc import Callable
from datetime import datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from .messages import GatewayError
from .model import INTEGER_RANGES, EntitySet, Field, Row, Value, parse_moment
from .rows import Predicate

MAX_DEPTH = 50

_TOKEN = re.compile(r"\w*'(?:[^']|'')*'|[(),]|[^\s(),']+|'")
_MOMENT = r"\d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d(?:\.\d{1,7})?)?"
_REAL = r"-?\d+(?:\.\d+)?(?:[Ee][-+]?\d+)?"
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_FUNCTIONS: dict[str, Callable[[str, str], bool]] = {
    "startswith": str.startswith,
    "endswith": str.endswith,
    "substringof": operator.contains,
}


def _time(*parts: str | None) -> time:
    hour, minute, second = (int(part or 0) for part in parts)
    return time(hour, minute, second)


_LITERALS: dict[str, tuple[str, Callable[..., Value]]] = {
    "Edm.String": (r"'((?:[^']|'')*)'", lambda text: text.replace("''", "'")),
    "Edm.Boolean": ("(true|false)", lambda text: text == "true"),
    **dict.fromkeys(INTEGER_RANGES, (r"(-?\d+)", int)),
    "Edm.Int64": (r"(-?\d+)[Ll]?", int),
    "Edm.Decimal": (r"(-?\d+(?:\.\d+(?=[Mm]))?)[Mm]?", Decimal),
    "Edm.Double": (f"({_REAL})[Dd]?", float),
    "Edm.Single": (f"({_REAL})[Ff]?", float),
    "Edm.Guid": (r"guid'([-0-9A-Fa-f]{36})'", lambda text: str(UUID(text))),
    "Edm.Binary": (r"(?:X|binary)'([0-9A-Fa-f]*)'", bytes.fromhex),
    "Edm.DateTime": (f"datetime'({_MOMENT})'", parse_moment),
    "Edm.DateTimeOffset": (rf"datetimeoffset'({_MOMENT}(?:Z|[-+]\d\d:\d\d))'", parse_moment),
    "Edm.Time": (r"time'PT(?=\d)(?:(\d\d?)H)?(?:(\d\d?)M)?(?:(\d\d?)S)?'", _time),
}


def _invalid(message: str) -> GatewayError:
    return GatewayError(400, "INVALID_FILTER", message)


def tokens_of(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text))


def parse_literal(field: Field, text: str) -> Value:
    if text == "null" and field.nullable:
        return None
    pattern, convert = _LITERALS[field.type]
    found = re.fullmatch(pattern, text, re.ASCII)
    if not found:
        raise _invalid(f"Invalid literal {text} for property {field.name} of type {field.type}")
    try:
        value = convert(*found.groups())
        if isinstance(value, datetime) and field.display_format == "Date":
            value = value.date()  # An ABAP date has no time to compare with.
        return field.coerce(value)
    except ValueError as error:
        raise _invalid(f"Value {text} violates the facets of {field.name}: {error}") from None


def parse_filter(text: str, entity_set: EntitySet, null_is_lowest: bool) -> Predicate:
    return _Parser(text, entity_set, null_is_lowest).parse()


class _Parser:
    def __init__(self, text: str, entity_set: EntitySet, null_is_lowest: bool) -> None:
        self._tokens = list(reversed(tokens_of(text)))
        self._set = entity_set
        self._null_is_lowest = null_is_lowest

    def parse(self) -> Predicate:
        predicate = self._disjunction(0)
        if self._tokens:
            raise _invalid(f"Invalid token {self._tokens[-1]} in $filter")
        return predicate

    def _take(self) -> str:
        if not self._tokens:
            raise _invalid("$filter ends unexpectedly")
        return self._tokens.pop()

    def _peek(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def _accept(self, token: str) -> bool:
        return self._peek() == token and bool(self._take())

    def _expect(self, token: str) -> None:
        if (found := self._take()) != token:
            raise _invalid(f"Expected {token} in $filter, found {found}")

    def _disjunction(self, depth: int) -> Predicate:
        terms = [self._conjunction(depth)]
        while self._accept("or"):
            terms.append(self._conjunction(depth))
        return terms[0] if len(terms) == 1 else lambda row: any(term(row) for term in terms)

    def _conjunction(self, depth: int) -> Predicate:
        terms = [self._term(depth)]
        while self._accept("and"):
            terms.append(self._term(depth))
        return terms[0] if len(terms) == 1 else lambda row: all(term(row) for term in terms)

    def _term(self, depth: int) -> Predicate:
        if depth > MAX_DEPTH:
            raise _invalid(f"$filter is nested more than {MAX_DEPTH} levels deep")
        if self._accept("not"):
            if self._peek() not in ("(", "not", *_FUNCTIONS):
                raise _invalid("not binds tighter than a comparison, which needs parentheses")
            return _negated(self._term(depth + 1))
        if self._accept("("):
            inner = self._disjunction(depth + 1)
            self._expect(")")
            return inner
        return self._call() if self._peek() in _FUNCTIONS else self._comparison()

    def _field(self, name: str) -> Field:
        field = self._set.by_name.get(name)
        if field is None:
            raise _invalid(f"Property {name} not found in type {self._set.type_name}")
        if not field.filterable:
            raise GatewayError(400, "NOT_FILTERABLE", f"Property {name} is not filterable")
        return field

    def _call(self) -> Predicate:
        function = self._take()
        self._expect("(")
        first = self._take()
        self._expect(",")
        second = self._take()
        self._expect(")")
        name, literal = (second, first) if function == "substringof" else (first, second)
        field = self._field(name)
        part = parse_literal(field, literal)
        if field.type != "Edm.String" or not isinstance(part, str):
            raise _invalid(f"{function} takes a string property and a string")

        def call(row: Row) -> bool:
            value = field.value(row)
            return isinstance(value, str) and _FUNCTIONS[function](value, part)

        if not self._accept("eq") or self._accept("true"):
            return call
        self._expect("false")
        return _negated(call)

    def _comparison(self) -> Predicate:
        field = self._field(self._take())
        name = self._take()
        if name not in _COMPARISONS:
            raise _invalid(f"Invalid operator {name} in $filter")
        compare, literal = _COMPARISONS[name], parse_literal(field, self._take())
        orders_nulls = self._null_is_lowest or name in ("eq", "ne")

        def comparison(row: Row) -> bool:
            value = field.value(row)
            if value is None or literal is None:
                return orders_nulls and compare(value is not None, literal is not None)
            return compare(value, literal)

        return comparison


def _negated(predicate: Predicate) -> Predicate:
    return lambda row: not predicate(row)
