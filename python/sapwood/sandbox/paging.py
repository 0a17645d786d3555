"""Cuts a read into pages, and spells the links between them."""

import re
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from .messages import Request
from .rows import EVERYTHING, Rows

_LITERAL_IN_QUERY = "$!',():"


@dataclass(frozen=True)
class Cursor:
    """Where a page starts. `size` is the page size so far, or 0 for none."""

    page: int = 0
    size: int = 0
    offset: int = 0

    def __str__(self) -> str:
        return f"{self.page:010}_{self.size:010}_{self.offset:010}"

    @classmethod
    def parse(cls, text: str) -> "Cursor | None":
        found = re.fullmatch(r"([0-9]{10})_([0-9]{10})_([0-9]{10})", text)
        return cls(*map(int, found.groups())) if found else None


@dataclass(frozen=True)
class Page:
    start: int
    stop: int
    following: Cursor | None


def preferred_size(request: Request) -> int:
    """The odata.maxpagesize that is honoured, or 0."""
    text = request.preferences.get("odata.maxpagesize", "")
    valid = re.fullmatch(r"[0-9]{1,10}", text) and not request.switches.ignore_maxpagesize
    return int(text) if valid else 0


def plan_page(request: Request, rows: Rows, cursor: Cursor) -> Page:
    switches, start = request.switches, cursor.offset
    size = preferred_size(request) or cursor.size
    room = min(size or EVERYTHING, switches.page_cap or EVERYTHING)
    if switches.short_pages:
        room = (room + 1) // 2
    if switches.empty_pages and cursor.page % 2 == 0:
        room = 0
    available = rows.count(start + room + 1)
    stop = max(start, min(start + room, available))
    more = available > stop or (switches.empty_last_page and stop > start)
    return Page(start, stop, Cursor(cursor.page + 1, size, stop) if more else None)


def next_link(request: Request, root: str, resource: str, skiptoken: str) -> str:
    dropped = ["$skiptoken"] + ([] if request.switches.next_keeps_delta_token else ["!deltatoken"])
    return _link(request, root, resource, [*_kept(request, dropped), ("$skiptoken", skiptoken)])


def delta_link(request: Request, root: str, resource: str, token: str) -> str:
    kept = _kept(request, ["$skiptoken", "!deltatoken", "$top", "$skip", "$orderby"])
    option = ("!deltatoken", f"'{token}'")
    if request.switches.delta_link_ampersand:
        return _link(request, root, resource, [option, *kept]).replace("?!", "?&!", 1)
    return _link(request, root, resource, [*kept, option])


def _kept(request: Request, dropped: list[str]) -> list[tuple[str, str]]:
    if request.switches.links_without_client:
        dropped = [*dropped, "sap-client"]
    return [(name, value) for name, value in request.parameters if name not in dropped]


def _link(request: Request, root: str, resource: str, options: list[tuple[str, str]]) -> str:
    prefixes = {"relative": "", "path": f"{root}/"}
    prefix = prefixes.get(request.switches.links, f"{request.link_origin}{root}/")
    return f"{prefix}{resource}?{urlencode(options, safe=_LITERAL_IN_QUERY, quote_via=quote)}"
