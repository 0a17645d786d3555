"""Turns a response into the bytes that are sent, with whatever damage a fault asks for."""

import re
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from http import HTTPStatus
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import IO

from .faults import CutBody, ErrorInBody, Fault, Stall
from .messages import GatewayError, Request, Response

_PIECE_BYTES = 64 * 1024
_SPOOL_MEMORY_BYTES = 16 * 1024 * 1024


class Transmission:
    """Send all of `frames()`, then `ending`, then close the connection if `broken`."""

    def __init__(self, request: Request, response: Response, fault: Fault | None) -> None:
        self._request = request
        self._response = response
        self._fault = fault
        self._chunked = request.switches.chunked
        self._gzip = request.switches.gzip and _accepts_gzip(request)
        self.broken = isinstance(fault, CutBody) and not fault.clean
        self.ending = b""

    def frames(self) -> Iterator[bytes]:
        if self._request.method == "HEAD":
            self.ending = self._head(None)
            return
        with ExitStack() as spools:
            body, size = self._body(spools)
            head = self._head(size)
            if self._chunked:
                yield head
                yield from (b"%x\r\n%b\r\n" % (len(piece), piece) for piece in body if piece)
                self.ending = b"" if self.broken else b"0\r\n\r\n"
            else:
                for piece in chain([head], body):
                    yield self.ending + piece[:-1]
                    self.ending = piece[-1:]

    def _body(self, spools: ExitStack) -> tuple[Iterable[bytes], int | None]:
        body, fault = self._response.body, self._fault
        if isinstance(fault, ErrorInBody) or (isinstance(fault, CutBody) and fault.clean):
            file, size = _spool(body, spools)
            body = _read(file, _part(size, fault.fraction))
        if isinstance(fault, ErrorInBody):
            error = GatewayError(500, "INJECTED", "The extraction was terminated")
            body = chain(body, error.response(self._request).body)
        if self._gzip:
            body = _compressed(body)
        if isinstance(fault, CutBody) and self.broken:
            file, size = _spool(body, spools)
            return self._paced(_read(file, _part(size, fault.fraction))), size
        if isinstance(fault, Stall) and fault.fraction is not None:
            file, size = _spool(body, spools)
            return self._paced(_stalled(file, size, _part(size, fault.fraction), fault)), size
        if not self._chunked:
            file, size = _spool(body, spools)
            return self._paced(_read(file, size)), size
        return self._paced(body), None

    def _head(self, size: int | None) -> bytes:
        headers = [("content-type", self._response.content_type), *self._response.headers]
        if self._gzip:
            headers.append(("content-encoding", "gzip"))
        if self._chunked:
            headers.append(("transfer-encoding", "chunked"))
        elif size is not None:
            headers.append(("content-length", str(size)))
        status = HTTPStatus(self._response.status)
        lines = [f"HTTP/1.1 {status.value} {status.phrase}", *map(": ".join, headers), "", ""]
        return "\r\n".join(lines).encode()

    def _paced(self, body: Iterable[bytes]) -> Iterable[bytes]:
        rate = self._request.switches.bytes_per_second
        return _throttled(body, rate) if rate else body


def _accepts_gzip(request: Request) -> bool:
    codings = request.headers.get("accept-encoding", "").lower().replace(" ", "").split(",")
    return any(re.fullmatch(r"gzip(;q=(1.*|0\.0*[1-9].*))?", coding) for coding in codings)


def _part(size: int, fraction: float) -> int:
    return max(0, min(int(size * fraction), size - 1))


def _spool(body: Iterable[bytes], spools: ExitStack) -> tuple[IO[bytes], int]:
    file = spools.enter_context(SpooledTemporaryFile(_SPOOL_MEMORY_BYTES))  # noqa: SIM115
    size = sum(map(file.write, body))
    file.seek(0)
    return file, size


def _read(file: IO[bytes], size: int) -> Iterator[bytes]:
    for start in range(0, size, _PIECE_BYTES):
        yield file.read(min(_PIECE_BYTES, size - start))


def _stalled(file: IO[bytes], size: int, before: int, stall: Stall) -> Iterator[bytes]:
    yield from _read(file, before)
    stall.hold()
    yield from _read(file, size - before)


def _compressed(body: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(level=1, wbits=16 + zlib.MAX_WBITS)
    yield from map(compressor.compress, body)
    yield compressor.flush()


def _throttled(body: Iterable[bytes], rate: int) -> Iterator[bytes]:
    step = max(1, rate // 50)
    for piece in body:
        for start in range(0, len(piece), step):
            part = piece[start : start + step]
            time.sleep(len(part) / rate)
            yield part
