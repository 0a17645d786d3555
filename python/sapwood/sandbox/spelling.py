"""How one value is spelled in JSON, in Atom and in a URL."""

import json
import math
from base64 import b64encode
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone
from typing import Any
from urllib.parse import quote

from .model import DATE_TYPES, FLOAT_TYPES, INTEGER_RANGES, Cell, Corrupt, Field, Value
from .switches import Switches

_EPOCH = datetime.combine(date(1970, 1, 1), time(0))
_DAY_MILLISECONDS = 86_400_000
_FIRST_DAY_MILLISECONDS = -62_135_596_800_000
_URL_FORMS = {
    "Edm.Decimal": "{}M",
    "Edm.Int64": "{}L",
    "Edm.Double": "{}D",
    "Edm.Single": "{}F",
    "Edm.Guid": "guid'{}'",
    "Edm.Time": "time'{}'",
    "Edm.DateTime": "datetime'{}'",
    "Edm.DateTimeOffset": "datetimeoffset'{}'",
}


def _naive_utc(value: date) -> datetime:
    if not isinstance(value, datetime):
        return datetime.combine(value, time(0))
    return value.astimezone(timezone.utc).replace(tzinfo=None) if value.tzinfo else value


def plain_text(field: Field, value: Any) -> str:
    """The XML spelling of a value that is not null, on which the others build."""
    match field.type:
        case "Edm.Decimal":
            return format(value, "f")
        case "Edm.Boolean":
            return "true" if value else "false"
        case "Edm.Binary":
            return b64encode(value).decode()
        case "Edm.Time":
            return f"PT{value:%HH%MM%SS}"
        case "Edm.DateTime":
            return _naive_utc(value).isoformat()
        case "Edm.DateTimeOffset":
            return f"{_naive_utc(value).isoformat()}Z"
        case "Edm.Double" | "Edm.Single" if not math.isfinite(value):
            return "NaN" if math.isnan(value) else "INF" if value > 0 else "-INF"
    return str(value)


def url_literal(field: Field, value: Value) -> str:
    if value is None:
        return "null"
    if isinstance(value, bytes):
        return f"X'{value.hex().upper()}'"
    if field.type == "Edm.String":
        return "'" + quote(str(value).replace("'", "''"), safe="'") + "'"
    return _URL_FORMS.get(field.type, "{}").format(quote(plain_text(field, value)))


def json_string_writer(switches: Switches) -> Callable[[str], str]:
    encode = json.JSONEncoder(ensure_ascii=switches.escape_unicode).encode
    return (lambda text: encode(text).replace("/", "\\/")) if switches.escape_slashes else encode


def json_writer(field: Field, switches: Switches) -> Callable[[Cell], str]:
    write = _json_value_writer(field, switches)
    null = "null"
    if field.type in DATE_TYPES and switches.zero_dates != "null":
        null = f'"{switches.zero_dates}"'
    return lambda cell: (
        null if cell is None else cell.raw if isinstance(cell, Corrupt) else write(cell)
    )


def _json_value_writer(field: Field, switches: Switches) -> Callable[[Any], str]:
    string = json_string_writer(switches)
    if field.type == "Edm.String":
        return string
    if field.type == "Edm.Boolean":
        return lambda value: plain_text(field, value)
    if field.type == "Edm.Decimal":
        if switches.trailing_minus or switches.padded_numbers:
            return lambda value: _quoted_number(f"{value:f}", switches)
        return '"{:f}"'.format
    if field.type in INTEGER_RANGES:
        quoted = switches.ints_as_text or field.type == "Edm.Int64"
        return (lambda value: _quoted_number(str(value), switches)) if quoted else str
    if field.type in DATE_TYPES:
        return lambda value: string(_json_date(field, value, switches))
    if field.type in FLOAT_TYPES and switches.floats_as_numbers:
        return lambda value: str(value) if math.isfinite(value) else f'"{plain_text(field, value)}"'
    if field.type == "Edm.Time" and switches.midnight_as_24h:
        return lambda value: string(plain_text(field, value) if value != time(0) else "PT24H00M00S")
    return lambda value: string(plain_text(field, value))


def _quoted_number(text: str, switches: Switches) -> str:
    if switches.trailing_minus and text.startswith("-"):
        text = f"{text[1:]}-"
    return f'"  {text} "' if switches.padded_numbers else f'"{text}"'


def _json_date(field: Field, value: date, switches: Switches) -> str:
    milliseconds = (_naive_utc(value) - _EPOCH) // timedelta(milliseconds=1)
    if switches.julian_first_day and milliseconds == _FIRST_DAY_MILLISECONDS:
        milliseconds -= 2 * _DAY_MILLISECONDS
    if field.type == "Edm.DateTime" or switches.omit_offset:
        return f"/Date({milliseconds})/"
    offset = switches.offset_minutes
    return f"/Date({milliseconds + offset * 60_000}{offset:+05})/"
