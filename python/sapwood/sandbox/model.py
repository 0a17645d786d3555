"""Fields, values and entity sets: what $metadata describes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time, timezone
from decimal import Context, Decimal, DecimalException, Inexact, InvalidOperation
from functools import cached_property
from uuid import UUID

Value = str | Decimal | date | time | datetime | int | float | bool | bytes | None
Key = tuple[str, ...]

MAX_PRECISION = 99
# The default context would round at 28 digits.
EXACT = Context(prec=MAX_PRECISION + 1, traps=[Inexact, InvalidOperation])

INTEGER_RANGES = {
    "Edm.Byte": range(2**8),
    "Edm.SByte": range(-(2**7), 2**7),
    "Edm.Int16": range(-(2**15), 2**15),
    "Edm.Int32": range(-(2**31), 2**31),
    "Edm.Int64": range(-(2**63), 2**63),
}
FLOAT_TYPES = ("Edm.Double", "Edm.Single")
DATE_TYPES = ("Edm.DateTime", "Edm.DateTimeOffset")

_INITIAL_VALUES: dict[str, Value] = {
    "Edm.String": "",
    "Edm.Boolean": False,
    "Edm.Decimal": Decimal(0),
    "Edm.Guid": str(UUID(int=0)),
    "Edm.Binary": b"",
    "Edm.Time": time(0),
    "Edm.DateTime": "0001-01-01",
    "Edm.DateTimeOffset": "0001-01-01",
    **dict.fromkeys(INTEGER_RANGES, 0),
    **dict.fromkeys(FLOAT_TYPES, 0.0),
}


@dataclass(frozen=True)
class Corrupt:
    """Stands in for `value`, and is served as the JSON text `raw`."""

    value: Value
    raw: str


Cell = Value | Corrupt
# Keyed by Field.slot. Rows are shared between threads and never modified.
Row = Mapping[str, Cell]


def parse_moment(text: str) -> datetime:
    # Python 3.10 reads neither Z nor any fraction but one of three or six digits.
    text = re.sub(r"\.(\d+)", lambda found: f".{found[1][:6]:0<6}", text)
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def true_value(cell: Cell) -> Value:
    return cell.value if isinstance(cell, Corrupt) else cell


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    label: str = ""
    max_length: int | None = None
    precision: int | None = None
    scale: int = 0
    nullable: bool = False
    filterable: bool = False
    measure: bool = False
    display_format: str | None = None
    semantics: str | None = None
    unit: str | None = None
    # Keeps a field from inheriting the values of a removed one of the same name.
    generation: int = 0

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z_]\w*", self.name):
            raise ValueError(f"{self.name!r} is not a valid field name")
        if self.type not in _INITIAL_VALUES:
            raise ValueError(f"unknown type {self.type!r}; use one of {', '.join(_INITIAL_VALUES)}")
        for name in ("max_length", "precision", "scale"):
            size = getattr(self, name)
            if not (type(size) is int and size >= 0) and (size is not None or name == "scale"):
                raise ValueError(f"{name} of {self.name} must be a whole number, not {size!r}")
        if self.type == "Edm.Decimal" and not self.scale <= (self.precision or 0) <= MAX_PRECISION:
            raise ValueError(f"{self.name} needs scale <= precision <= {MAX_PRECISION}")
        if self.measure and self.type != "Edm.Decimal":
            raise ValueError(f"the measure {self.name} must be an Edm.Decimal")

    @cached_property
    def slot(self) -> str:
        return f"{self.name}#{self.generation}" if self.generation else self.name

    @cached_property
    def initial(self) -> Value:
        return None if self.nullable else self.coerce(_INITIAL_VALUES[self.type])

    def cell(self, row: Row) -> Cell:
        return row.get(self.slot, self.initial)

    def value(self, row: Row) -> Value:
        return true_value(self.cell(row))

    def coerce(self, value: object) -> Value:
        """Returns `value`, or the value that its text spells, if this field can hold it exactly."""
        if value is None and self.nullable:
            return None
        try:
            return self._coerce(value)
        except (ValueError, ArithmeticError) as error:
            reason = str(error)
            if isinstance(error, DecimalException):
                reason = f"not a number with at most {self.scale} decimals"
            raise ValueError(f"{self.name} ({self.type}) cannot hold {value!r}: {reason}") from None

    def _coerce(self, value: object) -> Value:
        match self.type, value:
            case "Edm.Boolean", bool(flag):
                return flag
            case _, bool():
                pass
            case "Edm.String", str(text):
                if self.max_length is not None and len(text) > self.max_length:
                    raise ValueError(f"longer than {self.max_length} characters")
                text.encode()  # Refuses lone surrogates.
                return text
            case "Edm.Decimal", str() | int() | Decimal() as number:
                return self._decimal(Decimal(number))
            case "Edm.Guid", str() | UUID():
                return str(UUID(str(value)))
            case "Edm.Binary", bytes() | str() as data:
                return bytes.fromhex(data) if isinstance(data, str) else data
            case "Edm.Time", time() | str():
                clock = time.fromisoformat(str(value))
                if clock.microsecond or clock.tzinfo:
                    raise ValueError("takes whole seconds and no time zone")
                return clock
            case "Edm.DateTime" | "Edm.DateTimeOffset", date() | str():
                return self._moment(parse_moment(str(value)))
            case kind, int() | str() as whole if kind in INTEGER_RANGES:
                if int(whole) not in INTEGER_RANGES[kind]:
                    raise ValueError("out of range")
                return int(whole)
            case kind, float() | int() | str() | Decimal() as real if kind in FLOAT_TYPES:
                return float(real)
        raise ValueError("wrong type")

    def _decimal(self, number: Decimal) -> Decimal:
        if not number.is_finite():
            raise ValueError("not a finite number")
        number = EXACT.plus(EXACT.quantize(number, Decimal(1).scaleb(-self.scale)))
        if self.precision is not None and len(number.as_tuple().digits) > self.precision:
            raise ValueError(f"more than {self.precision} digits")
        return number

    def _moment(self, moment: datetime) -> date:
        if self.type == "Edm.DateTimeOffset":
            return moment.replace(tzinfo=moment.tzinfo or timezone.utc).astimezone(timezone.utc)
        if moment.tzinfo:
            raise ValueError("takes no time zone")
        if self.display_format != "Date":
            return moment
        if moment.time() != time(0):
            raise ValueError("takes no time of day")
        return moment.date()


def text_field(name: str, length: int, label: str, *, filterable: bool = False) -> Field:
    return Field(name, "Edm.String", label, max_length=length, filterable=filterable)


def date_field(name: str, label: str, *, filterable: bool = False) -> Field:
    return Field(
        name,
        "Edm.DateTime",
        label,
        precision=0,
        nullable=True,
        filterable=filterable,
        display_format="Date",
    )


def measure_field(name: str, precision: int, scale: int, label: str, unit: str) -> Field:
    return Field(
        name, "Edm.Decimal", label, precision=precision, scale=scale, measure=True, unit=unit
    )


CHANGE_MODE = Field(
    "ODQ_CHANGEMODE", "Edm.String", "Change Mode", max_length=1, semantics="change-mode"
)
ENTITY_COUNTER = Field("ODQ_ENTITYCNTR", "Edm.Decimal", precision=37, semantics="entity-counter")
ODQ_FIELDS = (CHANGE_MODE, ENTITY_COUNTER)


@dataclass(frozen=True)
class EntitySet:
    """An entity set and its type, as one request sees them."""

    namespace: str
    name: str
    type_name: str
    fields: tuple[Field, ...]
    key: tuple[str, ...]
    navigations: Mapping[str, "EntitySet"] = field(default_factory=dict)
    change_tracking: bool = False
    analytical: bool = False

    @property
    def qualified_type(self) -> str:
        return f"{self.namespace}.{self.type_name}"

    @cached_property
    def by_name(self) -> dict[str, Field]:
        return {each.name: each for each in self.fields}

    @property
    def key_fields(self) -> list[Field]:
        return [self.by_name[name] for name in self.key]


@dataclass(frozen=True)
class Function:
    """A parameterless GET function that returns one flag in a complex type."""

    name: str
    result_type: str
    flag: Field
