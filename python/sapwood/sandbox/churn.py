"""Seeded random changes, weighted towards the sequences that break a careless merge."""

from random import Random

from .model import Key, Value
from .table import Table


class Churn:
    """Use while holding the table's lock."""

    def __init__(self, table: Table, seed: int) -> None:
        self._table = table
        self._random = Random(seed)
        self._next_index = table.dataset.count
        self._fields = [field for field in table.fields if not field.generation]
        self._editable = [field.name for field in self._fields if field.name not in table.key]

    def step(self) -> None:
        """Makes exactly one change."""
        key = self._pick_key()
        if self._table.find(key) is None:
            self._table.insert(**self._values() | dict(zip(self._table.key, key, strict=True)))
        elif self._random.random() < 0.25:
            self._table.delete(key)
        else:
            count = min(len(self._editable), self._random.randint(1, 3))
            names, values = self._random.sample(self._editable, count), self._values()
            self._table.update(key, **{name: values[name] for name in names})

    def _pick_key(self) -> Key:
        dataset, journal = self._table.dataset, self._table.journal
        chance = self._random.random()
        if chance < 0.25 and journal:
            return self._random.choice(journal[-3:]).key
        if chance < 0.35 and journal:
            return self._random.choice(journal).key
        if chance < 0.8 and dataset.count:
            return dataset.key_at(self._random.randrange(dataset.count))
        while self._table.find(dataset.key_at(self._next_index)) is not None:
            self._next_index += 1
        return dataset.key_at(self._next_index)

    def _values(self) -> dict[str, Value]:
        donor = self._table.dataset.row_at(self._random.randrange(1_000_000))
        return {field.name: field.value(donor) for field in self._fields}
