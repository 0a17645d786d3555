"""A small OData client on urllib that shares no code with the sandbox."""

import json
import re
import urllib.request
from base64 import b64encode
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from email.message import Message
from urllib.error import HTTPError
from urllib.parse import quote, urlencode, urljoin
from xml.etree import ElementTree

SAP = "{http://www.sap.com/Protocols/SAPData}"
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def d(self):
        assert self.status == 200, self.body
        return json.loads(self.body)["d"]

    @property
    def error(self):
        return self.status, json.loads(self.body)["error"]["innererror"]["errordetails"][0]["code"]


@dataclass
class Read:
    replies: list

    @property
    def pages(self):
        return [reply.d["results"] for reply in self.replies]

    @property
    def rows(self):
        return [row for page in self.pages for row in page]

    @property
    def link(self):
        return self.replies[-1].d.get("__delta")

    @property
    def token(self):
        return re.search(r"!deltatoken='(.*?)'", self.link)[1]


class Client:
    def __init__(self, sap, user=None, password=None, cookies=True, tls=None):
        self.sap = sap
        handlers = [urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)]
        if cookies:
            handlers.append(urllib.request.HTTPCookieProcessor())
        self.opener = urllib.request.build_opener(*handlers)
        credentials = f"{user or sap.user}:{password or sap.password}".encode()
        self.headers = {
            "Authorization": f"Basic {b64encode(credentials).decode()}",
            "Accept": "application/json",
        }

    def open(self, target, query=None, headers=None, data=None):
        url = urljoin(self.sap.url, target)
        assert url.startswith(self.sap.url + "/")
        if query:
            url += "?" + urlencode(query, quote_via=quote)
        request = urllib.request.Request(url, data, self.headers | (headers or {}))
        try:
            return self.opener.open(request, timeout=60)
        except HTTPError as error:
            return error

    def get(self, target, query=None, headers=None, data=None):
        with self.open(target, query, headers, data) as response:
            return Reply(response.status, response.headers, response.read())

    def page(self, target, query=None, size=0, track=False):
        prefer = ["odata.track-changes"] * track + [f"odata.maxpagesize={size}"] * bool(size)
        return self.get(target, query, {"Prefer": ", ".join(prefer)})

    def read(self, target, query=None, size=0, track=False):
        replies = [self.page(target, query, size, track)]
        while link := replies[-1].d.get("__next"):
            replies.append(self.page(urljoin(target, link), None, size, track))
        return Read(replies)

    def load(self, entity, query=None, size=0):
        return self.read(entity.path, query, size, track=True)

    def delta(self, entity, token, size=0):
        return self.read(entity.path, {"!deltatoken": f"'{token}'"}, size, track=True)

    def try_token(self, entity, token):
        return self.get(entity.path, {"!deltatoken": f"'{token}'"})

    def metadata(self, entity):
        return ElementTree.fromstring(self.get(f"{entity.service_path}/$metadata").body)

    def properties(self, entity):
        properties = self.metadata(entity).find(".//{*}EntityType").findall("{*}Property")
        return {each.get("Name"): each.attrib for each in properties}

    def decode(self, entity, rows):
        properties = self.properties(entity)
        return [
            {name: _decode(properties[name], row[name]) for name in row if name != "__metadata"}
            for row in rows
        ]


def _decode(declared, value):
    kind = declared["Type"]
    if value is None:
        return None
    if kind == "Edm.Decimal":
        return Decimal(value)
    if kind == "Edm.Time":
        return time(*map(int, re.fullmatch(r"PT(\d\d)H(\d\d)M(\d\d)S", value).groups()))
    if kind.startswith("Edm.DateTime"):
        milliseconds = int(re.fullmatch(r"/Date\((-?\d+)(\+0000)?\)/", value)[1])
        if declared.get(f"{SAP}display-format") == "Date":
            return date(1970, 1, 1) + timedelta(milliseconds=milliseconds)
        return EPOCH + timedelta(milliseconds=milliseconds)
    return value


def business(rows):
    return [{name: row[name] for name in row if not name.startswith("ODQ_")} for row in rows]


def material(number):
    return f"{number:018}"
