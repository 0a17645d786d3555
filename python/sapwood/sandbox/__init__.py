"""An SAP Gateway simulator for trying and testing pipelines. See docs/sandbox.md."""

from .entity import Entity
from .faults import CutBody, Drop, ErrorInBody, Fault, Hook, Injection, LogonPage, Stall, Status
from .messages import LoggedRequest
from .model import Corrupt
from .prerender import render_sales_items, render_sales_metadata
from .sandbox import Sandbox
from .switches import Switches

__all__ = [
    "Corrupt",
    "CutBody",
    "Drop",
    "Entity",
    "ErrorInBody",
    "Fault",
    "Hook",
    "Injection",
    "LoggedRequest",
    "LogonPage",
    "Sandbox",
    "Stall",
    "Status",
    "Switches",
    "render_sales_items",
    "render_sales_metadata",
]
