"""An entity set as its owner handles it: its data and its subscribers."""

from collections.abc import Sequence

from .churn import Churn
from .dataset import Dataset
from .delta_queue import DeltaQueue
from .messages import GatewayError
from .model import ODQ_FIELDS, Cell, EntitySet, Row
from .query import Selection
from .rows import Listed
from .switches import Switches
from .table import Table

SERVICE_PREFIX = "/sap/opu/odata/sap"


class Entity(Table):
    def __init__(self, dataset: Dataset, switches: Switches) -> None:
        super().__init__(dataset)
        self.service_path = f"{SERVICE_PREFIX}/{dataset.service}"
        self.path = f"{self.service_path}/{dataset.set_name}"
        self.queue = DeltaQueue(self)
        self._switches = switches

    def entity_set(self, switches: Switches) -> EntitySet:
        dataset = self.dataset
        fields = self.fields + (ODQ_FIELDS if dataset.deltas else ())
        is_cube = switches.measures_in_key and any(field.measure for field in fields)
        return EntitySet(
            namespace=dataset.service,
            name=dataset.set_name,
            type_name=dataset.set_name,
            fields=fields,
            key=tuple(field.name for field in fields) if is_cube else self.key,
            change_tracking=dataset.deltas,
            analytical=is_cube,
        )

    def churn(self, count: int, seed: int = 0) -> None:
        """Makes `count` random changes: inserts, updates, deletes, re-inserts, and runs of changes
        to one key. The same seed on the same history makes the same changes."""
        with self.lock:
            churn = Churn(self, seed)
            for _ in range(count):
                churn.step()

    def subscribed(self, user: str) -> bool:
        with self.lock:
            return self.queue.subscribed(user.upper())

    def subscribe(self, user: str, select: Sequence[str] = (), where: str = "") -> str:
        """Returns the token of an initial load by another program, whose rows therefore do not
        count as delivered. `where` is a $filter expression."""
        if not self.dataset.deltas:
            raise ValueError(f"{self.dataset.set_name} has no deltas")
        given = {"$select": ",".join(select), "$filter": where}
        options = {name: text for name, text in given.items() if text}
        try:
            selection = Selection.parse(options, self.entity_set(self._switches), self._switches)
        except GatewayError as error:
            raise ValueError(error.message) from None
        with self.lock:
            nothing = Listed([])
            load = self.queue.open_read(user.upper(), selection, nothing, nothing, tracked=True)
            self.queue.finish(load, self._switches)
            return load.name

    def terminate(self, user: str) -> bool:
        """Ends the user's subscription, and tells whether there was one."""
        with self.lock:
            return self.queue.terminate(user.upper())

    def expire_tokens(self) -> None:
        """Forgets every delta token and skiptoken. Subscriptions stay."""
        with self.lock:
            self.queue.expire()

    def delivered(self, user: str) -> list[dict[str, Cell]]:
        """The records of the user's latest initial load and of its deltas, each once and in order,
        up to the last read that was served to its end. They have the selected fields, ODQ fields
        included. A field that was served corrupt is a Corrupt."""
        with self.lock:
            return self._named(*self.queue.delivered(user.upper()))

    def pending(self, user: str) -> list[dict[str, Cell]]:
        """The records that follow those of `delivered`."""
        with self.lock:
            return self._named(*self.queue.pending(user.upper(), self._switches))

    def _named(self, selection: Selection, rows: list[Row]) -> list[dict[str, Cell]]:
        fields = [field for field in self.fields + ODQ_FIELDS if selection.includes(field.name)]
        return [{field.name: field.cell(row) for field in fields} for row in rows]
