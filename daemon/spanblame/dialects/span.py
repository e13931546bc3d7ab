"""A span as plain data, whichever format it came in."""

from typing import Any, Literal

from msgspec import Struct


class Event(Struct, gc=False):
    """A span event, or a log record that belongs to the span."""

    name: str
    attributes: dict[str, Any] = {}
    body: Any = None
    is_log: bool = False
    # A log record's severity number, or 0 if it has none.
    severity: int = 0
    # When a log record was written.
    time: float = 0.0


class Span(Struct, gc=False):
    """Times are seconds since the epoch."""

    id: str
    name: str
    parent_id: str | None = None
    remote_parent: bool = False
    # It serves a request or a message, so its parent is in another process, whatever its flags say.
    is_server: bool = False
    started_at: float = 0.0
    ended_at: float = 0.0
    attributes: dict[str, Any] = {}
    events: list[Event] = []
    status: Literal["unset", "ok", "error"] = "unset"
    status_message: str = ""
    scope: str = ""
    service: str = "unknown_service"
    service_version: str | None = None
