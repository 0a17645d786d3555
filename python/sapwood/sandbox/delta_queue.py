"""The operational delta queue of one entity set: subscriptions, tokens and unfinished reads."""

import itertools
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timezone

from .messages import GatewayError
from .model import Row
from .paging import Cursor
from .query import Selection
from .records import change_records
from .rows import EVERYTHING, Listed, Rows
from .switches import Switches
from .table import Table

MAX_UNTRACKED_READS = 256

# Shared, so that no two entity sets or sandboxes in a process issue the same token.
_serial_numbers = itertools.count(1)


@dataclass(eq=False)
class Extraction:
    """One read, frozen when it began. Its name is the prefix of its skiptokens and, if it is
    tracked, the delta token that asks for the changes after it."""

    user: str
    selection: Selection
    rows: Rows
    matching: Rows  # Before $skip and $top, for $inlinecount.
    position: int  # Length of the journal when the read began.
    tracked: bool
    parent: "Extraction | None" = None
    successor: "Extraction | None" = None
    finished: bool = False
    confirmed: bool = False  # The changes after it can no longer be replayed.
    lost: bool = False  # Expired, displaced or terminated.
    open_pages: set[Cursor] = field(default_factory=set)
    created: datetime = field(default_factory=lambda: datetime.now(timezone.utc))
    name: str = field(init=False)

    def __post_init__(self) -> None:
        self.name = f"D{self.created:%Y%m%d%H%M%S}_{next(_serial_numbers) % 10**6:06}000"


class DeltaQueue:
    """Use while holding the table's lock."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._tracked: dict[str, Extraction] = {}
        self._untracked: dict[str, Extraction] = {}
        self._subscribers: set[str] = set()
        self._furthest: dict[str, Extraction] = {}
        self._polls: Counter[str] = Counter()

    def subscribed(self, user: str) -> bool:
        return user in self._subscribers

    def terminate(self, user: str) -> bool:
        was_subscribed = self.subscribed(user)
        self._subscribers.discard(user)
        for extraction in self._tracked.values():
            extraction.lost |= extraction.user == user
        return was_subscribed

    def expire(self) -> None:
        self._untracked.clear()
        for extraction in self._tracked.values():
            extraction.lost = True

    def still_preparing(self, user: str, switches: Switches) -> bool:
        self._polls[user] += 1
        if self._polls[user] <= switches.preparing_polls:
            return True
        del self._polls[user]
        return False

    def open_read(
        self, user: str, selection: Selection, rows: Rows, matching: Rows, *, tracked: bool
    ) -> Extraction:
        """Begins a full read. A tracked one displaces the user's subscription."""
        read = Extraction(user, selection, rows, matching, len(self._table.journal), tracked)
        if tracked:
            self.terminate(user)
            self._subscribers.add(user)
            self._furthest.pop(user, None)
            self._tracked[read.name] = read
        else:
            self._untracked[read.name] = read
            if len(self._untracked) > MAX_UNTRACKED_READS:
                del self._untracked[next(iter(self._untracked))]
        return read

    def find_token(self, user: str, token: str, switches: Switches) -> Extraction:
        found = self._tracked.get(token)
        usable = found and (found.finished or switches.list_unfinished_tokens)
        if not found or not usable or found.user != user or found.lost or found.confirmed:
            raise _lost(f"Delta token '{token}' is unknown or no longer available", switches)
        return found

    def open_delta(self, since: Extraction, switches: Switches) -> Extraction:
        if switches.confirm_delta != "never":
            earlier = since.parent
            while earlier and not earlier.confirmed:
                earlier.confirmed, earlier = True, earlier.parent
        position, known = len(self._table.journal), since.successor
        if known and (known.position == position or not switches.replay_adds_changes):
            return known
        rows = Listed(self._records_after(since, switches))
        delta = Extraction(since.user, since.selection, rows, rows, position, True, since)
        if not rows.count() and switches.empty_delta_token == "same":
            delta.name = since.name
        else:
            since.successor = self._tracked[delta.name] = delta
        return delta

    def resume(self, user: str, skiptoken: str, switches: Switches) -> tuple[Extraction, Cursor]:
        name = "_".join(skiptoken.split("_")[:2])
        cursor = Cursor.parse(skiptoken[len(name) + 1 :])
        read = self._tracked.get(name) or self._untracked.get(name)
        gone = read and (read.lost or read.user != user or (read.parent and read.parent.confirmed))
        if not read or gone or not cursor or cursor not in read.open_pages:
            raise _lost(f"Skip token '{skiptoken}' is unknown or no longer available", switches)
        return read, cursor

    def finish(self, read: Extraction, switches: Switches) -> None:
        """Notes that the last page has been produced, whether or not it arrives."""
        read.finished = True
        if self._tracked.get(read.name) is not read:
            return
        if read.parent and switches.confirm_delta == "last_page":
            read.parent.confirmed = True
        if read.position >= self._furthest.get(read.user, read).position:
            self._furthest[read.user] = read

    def tokens(self, user: str, switches: Switches) -> list[Extraction]:
        listed = [
            each
            for each in self._tracked.values()
            if each.user == user
            and (each.finished or switches.list_unfinished_tokens)
            and (not each.lost or switches.list_lost_tokens)
        ]
        return listed[::-1] if switches.list_newest_first else listed

    def delivered(self, user: str) -> tuple[Selection, list[Row]]:
        chain = []
        read = self._furthest.get(user)
        while read:
            chain.append(read)
            read = read.parent
        rows = [row for read in reversed(chain) for row in read.rows.between(0, EVERYTHING)]
        return chain[0].selection if chain else Selection(), rows

    def pending(self, user: str, switches: Switches) -> tuple[Selection, list[Row]]:
        if user not in self._furthest:
            raise KeyError(f"{user} has finished no initial load")
        return self._furthest[user].selection, self._records_after(self._furthest[user], switches)

    def _records_after(self, since: Extraction, switches: Switches) -> list[Row]:
        # The filter sees each record as it is sent, so a row that leaves the selection just stops
        # arriving, and so may a delete that carries only its key.
        changes = self._table.journal[since.position :]
        records = (row for each in changes for row in change_records(self._table, each, switches))
        return list(filter(since.selection.predicate, records))


def _lost(message: str, switches: Switches) -> GatewayError:
    return GatewayError(switches.lost_token_status, "TOKEN_LOST", message)
