"""Faults that strike chosen requests."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from urllib.parse import unquote_plus

from .messages import GatewayError, Request, Response, html_page


def _check_fraction(fraction: float) -> None:
    if not 0 <= fraction <= 1:
        raise ValueError(f"fraction must be from 0 to 1, not {fraction}")


@dataclass(frozen=True)
class Status:
    """An error status, as a Gateway error or a proxy's HTML page. If `processed`, SAP has done the
    request's work all the same, as behind a proxy that timed out."""

    status: int
    retry_after: int | str | None = None
    html: bool = False
    processed: bool = False

    def __post_init__(self) -> None:
        if HTTPStatus(self.status) < 400:
            raise ValueError(f"{self.status} is not an error status")
        if not str(self.retry_after).isprintable():
            raise ValueError(f"{self.retry_after!r} is not a value for Retry-After")

    def response(self, request: Request) -> Response:
        phrase = HTTPStatus(self.status).phrase
        if self.html:
            response = html_page(self.status, f"{self.status} {phrase}")
        else:
            response = GatewayError(self.status, "INJECTED", phrase).response(request)
        if self.retry_after is not None:
            response.headers.append(("Retry-After", str(self.retry_after)))
        return response


@dataclass(frozen=True)
class CutBody:
    """The connection closes after a fraction of the body. If `clean`, the HTTP message is complete
    and only the document in it is cut. At least one byte is missing."""

    fraction: float = 0.5
    clean: bool = False

    def __post_init__(self) -> None:
        _check_fraction(self.fraction)


@dataclass(frozen=True)
class ErrorInBody:
    """A Gateway error follows a fraction of the body, in a complete response with status 200."""

    fraction: float = 0.5

    def __post_init__(self) -> None:
        _check_fraction(self.fraction)


@dataclass(frozen=True)
class Drop:
    """The connection closes with no response. If `processed`, SAP has done the request's work."""

    processed: bool = False


@dataclass(frozen=True)
class LogonPage:
    """An HTML logon page with status 200."""


@dataclass(frozen=True)
class Stall:
    """Holds the request until `release`: before SAP sees it, or after a fraction of the body."""

    fraction: float | None = None
    reached: threading.Event = field(default_factory=threading.Event, init=False, repr=False)
    _released: threading.Event = field(default_factory=threading.Event, init=False, repr=False)

    def __post_init__(self) -> None:
        _check_fraction(self.fraction or 0)

    def release(self) -> None:
        self._released.set()

    def hold(self) -> None:
        self.reached.set()
        self._released.wait()


@dataclass(frozen=True)
class Hook:
    """Calls `action` on the server's thread: before SAP sees the request, or after it has done the
    work and just before the response's last bytes leave, so that the client cannot have moved on.
    What it raises is raised again when the sandbox closes."""

    action: Callable[[], object]
    when: str = "before"

    def __post_init__(self) -> None:
        if self.when not in ("before", "after"):
            raise ValueError(f"when must be 'before' or 'after', not {self.when!r}")


Fault = Status | CutBody | ErrorInBody | Drop | LogonPage | Stall | Hook


@dataclass
class Injection:
    fault: Fault
    times: int | None
    after: int
    match: str
    seen: int = 0
    fired: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.fault, Fault):
            raise TypeError(f"{self.fault!r} is not a fault")
        counts = (self.after, 0 if self.times is None else self.times)
        if not all(isinstance(count, int) and count >= 0 for count in counts):
            raise ValueError("times and after must be whole numbers, 0 or more")
        if not isinstance(self.match, str):
            raise TypeError(f"match must be text, not {self.match!r}")

    @property
    def due(self) -> bool:
        return self.seen > self.after and (self.times is None or self.fired < self.times)


class FaultPlan:
    """Safe to use from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._injections: list[Injection] = []

    def add(self, injection: Injection) -> None:
        with self._lock:
            self._injections.append(injection)

    def clear(self) -> None:
        with self._lock:
            for injection in self._injections:
                if isinstance(injection.fault, Stall):
                    injection.fault.release()
            self._injections.clear()

    def draw(self, target: str) -> tuple[Fault | None, list[Hook]]:
        """The oldest fault that is due, which the others wait behind, and every hook that is."""
        fault: Fault | None = None
        hooks: list[Hook] = []
        with self._lock:
            for injection in self._injections:
                if injection.match not in target and injection.match not in unquote_plus(target):
                    continue
                injection.seen += 1
                if injection.due and isinstance(injection.fault, Hook):
                    hooks.append(injection.fault)
                    injection.fired += 1
                elif injection.due and fault is None:
                    fault = injection.fault
                    injection.fired += 1
        return fault, hooks
