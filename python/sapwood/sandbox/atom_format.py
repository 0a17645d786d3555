"""Writes Atom, which is what Gateway sends unless JSON is asked for."""

from collections.abc import Iterator
from datetime import datetime, timezone
from itertools import chain
from xml.sax.saxutils import escape, quoteattr

from .feed import Feed, Shape, in_pieces
from .messages import METADATA_NAMESPACE, XML_DECLARATION
from .model import Corrupt, Field, Row
from .spelling import plain_text

ATOM_NAMESPACE = "http://www.w3.org/2005/Atom"
DATA_NAMESPACE = "http://schemas.microsoft.com/ado/2007/08/dataservices"


class AtomWriter:
    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._fields = shape.fields
        self._address = shape.address_writer()
        self._updated = f"<updated>{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%SZ}</updated>"
        self._root_attributes = (
            f' xmlns="{ATOM_NAMESPACE}" xmlns:m="{METADATA_NAMESPACE}" xmlns:d="{DATA_NAMESPACE}"'
            f" xml:base={quoteattr(shape.base_url)}"
        )

    def entry(self, row: Row) -> Iterator[bytes]:
        yield (XML_DECLARATION + self.row(row, self._root_attributes)).encode()

    def feed(self, feed: Feed) -> Iterator[bytes]:
        head = self._head(self._shape.entity_set.name)
        count = "" if feed.count is None else f"<m:count>{feed.count}</m:count>"
        yield f"{XML_DECLARATION}<feed{self._root_attributes}>{head}{count}".encode()
        yield from in_pieces(map(self.row, chain.from_iterable(feed.runs)), "")
        for relation, link in (("next", feed.next_link), ("delta", feed.delta_link)):
            if link:
                yield f'<link rel="{relation}" href={quoteattr(link)}/>'.encode()
        yield b"</feed>"

    def row(self, row: Row, attributes: str = "") -> str:
        address = self._address(row)
        links = "".join(self._navigation(row, name, address) for name in self._shape.navigations)
        properties = "".join(_property(field, row) for field in self._fields)
        return (
            f"<entry{attributes}>{self._head(address)}"
            f'<category term="{self._shape.entity_set.qualified_type}"'
            f' scheme="{DATA_NAMESPACE}/scheme"/>{links}<content type="application/xml">'
            f"<m:properties>{properties}</m:properties></content></entry>"
        )

    def _head(self, address: str) -> str:
        return (
            f"<id>{escape(self._shape.base_url + address)}</id>"
            f'<title type="text">{escape(address)}</title>{self._updated}'
            f'<link rel="self" href={quoteattr(address)}/>'
        )

    def _navigation(self, row: Row, name: str, address: str) -> str:
        inline = ""
        if name in self._shape.expanded:
            entries = map(AtomWriter(self._shape.target(name)).row, self._shape.expanded[name](row))
            inline = f"<m:inline><feed>{''.join(entries)}</feed></m:inline>"
        href = quoteattr(f"{address}/{name}")
        return (
            f'<link rel="{DATA_NAMESPACE}/related/{name}" href={href}'
            f' type="application/atom+xml;type=feed" title="{name}">{inline}</link>'
        )


def _property(field: Field, row: Row) -> str:
    cell = field.cell(row)
    if cell is None:
        return f'<d:{field.name} m:null="true"/>'
    text = cell.raw.strip('"') if isinstance(cell, Corrupt) else plain_text(field, cell)
    text = escape(text, {"\r": "&#13;"})
    return f"<d:{field.name}>{text}</d:{field.name}>"
