"""The OData service that Gateway generates for an ODP provider."""

import json
import re

from .atom_format import DATA_NAMESPACE
from .delta_queue import Extraction
from .entity import Entity
from .feed import Feed, Shape
from .messages import JSON, XML, XML_DECLARATION, GatewayError, Request, Response, not_found
from .model import EntitySet, Field, Function, Row
from .paging import Cursor, Page, delta_link, next_link, plan_page, preferred_size
from .query import Query, bad_option, parse_key
from .records import stamp
from .rows import EVERYTHING, Stamped
from .service import Resource, Service
from .switches import Switches

_DELTA_LINK_FIELDS = (
    Field("DeltaToken", "Edm.String", "Delta Token"),
    Field("CreatedAt", "Edm.DateTime", "Created At", precision=0, filterable=True),
    Field("IsInitialLoad", "Edm.Boolean", "Is Initial Load"),
)
_SUBSCRIBED_FLAG = Field("SubscribedFlag", "Edm.Boolean", "Is Subscribed")
_RESULT_FLAG = Field("ResultFlag", "Edm.Boolean", "Subscription Terminated")


def odp_model(entity: Entity, switches: Switches) -> tuple[list[EntitySet], list[Function]]:
    """The data set comes first, then any set of delta links."""
    data = entity.entity_set(switches)
    if not data.change_tracking:
        return [data], []
    prefixes = ("DeltaLinksOf", "SubscribedTo", "TerminateDeltasFor")
    names = [prefix + data.name for prefix in prefixes]
    if switches.abbreviated_names:
        names = [prefix + data.name[:18] for prefix in ("DLnksOf", "SubscrTo", "TDeltFor")]
    links = EntitySet(
        namespace=data.namespace,
        name=names[0],
        type_name=names[0],
        fields=_DELTA_LINK_FIELDS,
        key=("DeltaToken",),
        navigations={"ChangesAfter": data},
    )
    return [data, links], [
        Function(names[1], "ChangeTrackingDetails", _SUBSCRIBED_FLAG),
        Function(names[2], "SubscriptionTerminationDetails", _RESULT_FLAG),
    ]


class OdpService(Service):
    def __init__(self, request: Request, entity: Entity) -> None:
        super().__init__(request, entity.service_path, *odp_model(entity, request.switches))
        self._entity = entity
        self._queue = entity.queue
        self._data = self.sets[0]

    def read(self, resource: Resource) -> Response:
        # Bodies are produced after the lock is released, from rows that never change.
        with self._entity.lock:
            if resource.name == self._data.name:
                return self._read_data(resource)
            if resource.name == self.sets[-1].name:
                return self._read_delta_links(self.sets[-1], resource)
            for function in self.functions:
                if resource == Resource(function.name, None, None):
                    return self._call(function)
        raise not_found(resource.name)

    def _call(self, function: Function) -> Response:
        act = self._queue.subscribed if function.flag is _SUBSCRIBED_FLAG else self._queue.terminate
        result, name, flag = act(self.request.user), function.name, function.flag.name
        if self.request.wants_json:
            metadata = {"type": f"{self._data.namespace}.{function.result_type}"}
            document = {"d": {name: {"__metadata": metadata, flag: result}}}
            return Response.of(200, JSON, json.dumps(document, separators=(",", ":")))
        content = f"<d:{flag}>{json.dumps(result)}</d:{flag}>"
        element = f'<d:{name} xmlns:d="{DATA_NAMESPACE}">{content}</d:{name}>'
        return Response.of(200, XML, XML_DECLARATION + element)

    def _read_delta_links(self, links: EntitySet, resource: Resource) -> Response:
        if resource.key and resource.tail == "ChangesAfter":
            token = str(parse_key(resource.key, links)["DeltaToken"])
            return self._extract(Query(self.request, self._data), token)
        if "$orderby" in self.request.query:
            message = f"{links.name} does not support $orderby"
            raise GatewayError(400, "CX_RSODP_ODATA_TECH_EXCEPTION", message)
        rows: list[Row] = [
            {
                "DeltaToken": each.name,
                "CreatedAt": each.created.replace(microsecond=0, tzinfo=None),
                "IsInitialLoad": each.parent is None,
            }
            for each in self._queue.tokens(self.request.user, self.switches)
        ]
        return self.read_list(links, rows, resource)

    def _read_data(self, resource: Resource) -> Response:
        query, token = Query(self.request, self._data), self._delta_token()
        if token is not None and (resource.key or resource.tail):
            raise bad_option("!deltatoken applies to the whole entity set")
        if resource.tail == "$count" and not resource.key:
            return self.count(query, self._entity.snapshot())
        if resource.tail:
            raise not_found(resource.tail)
        if not resource.key:
            return self._extract(query, token)
        wanted = parse_key(resource.key, self._data)
        found = self._entity.find(tuple(str(wanted[name]) for name in self._entity.key))
        row = self.find(self._data, [found] if found else [], resource.key)
        return self.entry(Shape(self.base_url, self._data, query.selection), row)

    def _delta_token(self) -> str | None:
        if "!deltatoken" not in self.request.query:
            return None
        if not self._data.change_tracking:
            raise bad_option(f"{self._data.name} does not track changes")
        quoted = re.fullmatch(r"'([^']*)'", self.request.query["!deltatoken"])
        if not quoted:
            raise bad_option("The value of !deltatoken must be in single quotes")
        return quoted[1]

    def _extract(self, query: Query, token: str | None) -> Response:
        user, options = self.request.user, self.request.query
        if "$skiptoken" in options:
            read, cursor = self._queue.resume(user, options["$skiptoken"], self.switches)
            read.selection.check_repeated(query.selection, self._data)
            return self._page(read, cursor, query)
        since = None
        if token is not None:
            if query.order or query.skip or query.top != EVERYTHING:
                raise bad_option("A delta takes no $orderby, $skip or $top")
            since = self._queue.find_token(user, token, self.switches)
            since.selection.check_repeated(query.selection, self._data)
        tracked = self._data.change_tracking and "odata.track-changes" in self.request.preferences
        if (since or tracked) and self._queue.still_preparing(user, self.switches):
            wait = ("Retry-After", str(self.switches.preparing_retry_after))
            return Response(202, "text/plain", [], [wait])
        if since:
            return self._page(self._queue.open_delta(since, self.switches), Cursor(), query)
        return self._page(self._open_full_read(query, tracked), Cursor(), query)

    def _open_full_read(self, query: Query, tracked: bool) -> Extraction:
        matching = query.matching(self._entity.snapshot())
        rows = query.arranged(matching)
        if tracked:
            rows = Stamped(rows, stamp("C", 1))
        user = self.request.user
        return self._queue.open_read(user, query.selection, rows, matching, tracked=tracked)

    def _page(self, read: Extraction, cursor: Cursor, query: Query) -> Response:
        page = plan_page(self.request, read.rows, cursor)
        if not self.switches.refetch_pages:
            read.open_pages.discard(cursor)
        if page.following:
            read.open_pages.add(page.following)
        else:
            self._queue.finish(read, self.switches)
        count = read.matching.count() if query.wants_count else None
        feed = Feed(read.rows.runs(page.start, page.stop), count, *self._links(read, page))
        response = self.feed(Shape(self.base_url, self._data, read.selection), feed)
        if applied := self._applied_preferences(read, cursor, page):
            response.headers.append(("preference-applied", ",".join(applied)))
        return response

    def _links(self, read: Extraction, page: Page) -> tuple[str | None, str | None]:
        """The next link and the delta link."""
        if page.following:
            skiptoken = f"{read.name}_{page.following}"
            return next_link(self.request, self.root, self._data.name, skiptoken), None
        kind = "delta" if read.parent else "initial"
        if not read.tracked or self.switches.omit_delta_link in (kind, "always"):
            return None, None
        link = delta_link(self.request, self.root, self._data.name, read.name)
        return (link, None) if self.switches.delta_link_in_next else (None, link)

    def _applied_preferences(self, read: Extraction, cursor: Cursor, page: Page) -> list[str]:
        due = {"every": True, "first": cursor.page == 0, "last": not page.following, "none": False}
        applied = []
        if read.tracked and "odata.track-changes" in self.request.preferences:
            applied.append("odata.track-changes")
        if size := preferred_size(self.request):
            applied.append(f"odata.maxpagesize={min(size, self.switches.page_cap or size)}")
        return applied if due[self.switches.echo_preference] else []
