"""The current state of an entity set: base rows, an overlay of changes, and their journal."""

import threading
from dataclasses import dataclass
from typing import Any

from .dataset import Dataset
from .model import (
    DATE_TYPES,
    ODQ_FIELDS,
    Cell,
    Corrupt,
    Field,
    Key,
    Row,
    Value,
)
from .rows import EVERYTHING, Snapshot, base_position


@dataclass(frozen=True)
class Change:
    key: Key
    before: Row | None
    after: Row | None


class Table:
    """Safe to use from any thread. Hold `lock` to make several changes appear at once."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.key = dataset.key
        self.fields = dataset.fields
        self.lock = threading.RLock()
        self.journal: list[Change] = []
        self._overlay: dict[Key, Row | None] = {}
        self._fields_added = 0

    def snapshot(self) -> Snapshot:
        with self.lock:
            return Snapshot(self.dataset, self._overlay)

    def find(self, key: Key) -> Row | None:
        with self.lock:
            if key in self._overlay:
                return self._overlay[key]
        index, found = base_position(self.dataset, key)
        return self.dataset.row_at(index) if found else None

    def rows(self, limit: int = EVERYTHING) -> list[dict[str, Value]]:
        """The current rows in key order, with the true values of corrupted fields."""
        fields = self.fields
        rows = self.snapshot().between(0, limit)
        return [{field.name: field.value(row) for field in fields} for row in rows]

    def insert(self, /, **values: object) -> None:
        """Adds a row. Fields that are left out get their initial values."""
        with self.lock:
            row = self._cells(values)
            key = tuple(str(row.setdefault(name, "")) for name in self.key)
            if self.find(key) is not None:
                raise ValueError(f"{self.dataset.set_name} already has the key {key}")
            self._record(Change(key, None, row))

    def update(self, key: str | Key, /, **values: object) -> None:
        with self.lock:
            key, before = self._existing(key)
            if fixed := [name for name in values if name in self.key]:
                raise ValueError(f"{fixed[0]} is part of the key; delete the row and insert it")
            after = dict(before)
            for slot, value in self._cells(values).items():
                old = before.get(slot)
                after[slot] = Corrupt(value, old.raw) if isinstance(old, Corrupt) else value
            self._record(Change(key, before, after))

    def delete(self, key: str | Key) -> None:
        with self.lock:
            key, before = self._existing(key)
            self._record(Change(key, before, None))

    def corrupt(self, key: str | Key, field: str, raw_json: str) -> None:
        """Serves the field as `raw_json` until it is mended. Counts as an update."""
        if not isinstance(raw_json, str):
            raise TypeError(f"raw_json must be text, not {raw_json!r}")
        with self.lock:
            key, before = self._existing(key)
            target = self._field(field)
            cell: Cell = Corrupt(target.value(before), raw_json)
            self._record(Change(key, before, {**before, target.slot: cell}))

    def mend(self, key: str | Key, field: str) -> None:
        """Serves the field's true value again, in the before image too. Counts as an update."""
        with self.lock:
            key, row = self._existing(key)
            target = self._field(field)
            if not isinstance(target.cell(row), Corrupt):
                raise ValueError(f"{field} of {key} is not corrupt")
            mended = {**row, target.slot: target.value(row)}
            self._record(Change(key, mended, mended))

    def add_field(self, name: str, edm_type: str, label: str = "", **facets: Any) -> None:
        """Appends a field with its initial value in every row. `facets` are those of Field."""
        edm_type = edm_type if edm_type.startswith("Edm.") else f"Edm.{edm_type}"
        facets.setdefault("nullable", edm_type in DATE_TYPES)
        if edm_type == "Edm.Decimal":
            facets.setdefault("precision", 31)
        with self.lock:
            if any(field.name == name for field in self.fields + ODQ_FIELDS):
                raise ValueError(f"{self.dataset.set_name} already has a field {name}")
            self._fields_added += 1
            added = Field(name, edm_type, label, generation=self._fields_added, **facets)
            self.fields += (added,)

    def remove_field(self, name: str) -> None:
        with self.lock:
            removed = self._field(name)
            if name in self.key:
                raise ValueError(f"{name} is part of the key")
            self.fields = tuple(field for field in self.fields if field is not removed)

    def _field(self, name: str) -> Field:
        for field in self.fields:
            if field.name == name:
                return field
        raise KeyError(f"{self.dataset.set_name} has no field {name}")

    def _cells(self, values: dict[str, object]) -> dict[str, Value]:
        fields = map(self._field, values)
        return {field.slot: field.coerce(values[field.name]) for field in fields}

    def _existing(self, key: str | Key) -> tuple[Key, Row]:
        parts = tuple(key) if isinstance(key, tuple | list) else (key,)
        row = self.find(parts) if all(isinstance(part, str) for part in parts) else None
        if row is None:
            raise KeyError(f"{self.dataset.set_name} has no row with the key {key!r}")
        return parts, row

    def _record(self, change: Change) -> None:
        self.journal.append(change)
        self._overlay[change.key] = change.after
