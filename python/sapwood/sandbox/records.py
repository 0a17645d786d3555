"""Turns a change to a row into the change records that an extractor would send."""

from collections.abc import Iterator
from decimal import Decimal

from .model import CHANGE_MODE, ENTITY_COUNTER, EXACT, Cell, Row
from .switches import Switches
from .table import Change, Table


def stamp(mode: str, counter: int) -> Row:
    return {CHANGE_MODE.slot: mode, ENTITY_COUNTER.slot: Decimal(counter)}


def change_records(table: Table, change: Change, switches: Switches) -> Iterator[Row]:
    before, after = change.before, change.after
    if before is None:
        assert after is not None
        yield {**after, **stamp("U" if switches.inserts_as_updates else "C", 1)}
    elif after is None:
        yield {**_delete_image(table, before, switches), **stamp("D", switches.delete_counter)}
    elif switches.additive:
        yield {**after, **_differences(table, after, before), **stamp("U", 0)}
    else:
        if switches.before_images:
            negated = _differences(table, {}, before) if switches.negate_before_images else {}
            yield {**before, **negated, **stamp("U", -1)}
        yield {**after, **stamp("U", 1)}


def _delete_image(table: Table, row: Row, switches: Switches) -> Row:
    if switches.delete_image == "keys":
        return {name: row[name] for name in table.key}
    if switches.delete_image == "reverse" or switches.additive:
        return {**row, **_differences(table, {}, row)}
    return row


def _differences(table: Table, new: Row, old: Row) -> Row:
    differences: dict[str, Cell] = {}
    for field in table.fields:
        if field.measure:
            minuend, subtrahend = field.cell(new) or Decimal(0), field.value(old)
            if isinstance(minuend, Decimal) and isinstance(subtrahend, Decimal):
                differences[field.slot] = EXACT.subtract(minuend, subtrahend)
    return differences
