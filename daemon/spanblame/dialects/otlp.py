"""OTLP records as plain spans, each with its log records."""

from collections.abc import Iterable, Sequence
from typing import Literal

from google.protobuf.message import DecodeError
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1 import trace_pb2

from spanblame.dialects.columns import outline_of, parse_span
from spanblame.dialects.payloads.values import attributes, cached, plain, text
from spanblame.dialects.repeats import Repeats
from spanblame.dialects.span import Event, Span
from spanblame_otlp.records import Record, Signal

STATUSES: dict[int, Literal["unset", "ok", "error"]] = {1: "ok", 2: "error"}
# Most statuses have no message.
BARE_STATUSES = {
    trace_pb2.Status(code=code).SerializeToString(): STATUSES.get(code, "unset")
    for code in trace_pb2.Status.StatusCode.values()
}
SERVING_KINDS = (trace_pb2.Span.SPAN_KIND_SERVER, trace_pb2.Span.SPAN_KIND_CONSUMER)
NO_SERVICE = "unknown_service"
# Past this size, what a trace repeats is worth holding once.
LONG_RUN_BYTES = 2**20
# An enum is slow to give its members.
TRACES = Signal.TRACES


def spans_in(records: Iterable[Record]) -> list[Span]:
    """Goes through the records once. A record that was sent twice counts once."""
    spans: dict[bytes, Span] = {}
    logs: dict[int, tuple[bytes, Event]] = {}
    repeats, size = Repeats(), 0
    for record in records:
        size += len(record.payload)
        if record.signal is TRACES:
            span = spans[record.span_id] = _span(record)
            if size > LONG_RUN_BYTES:
                repeats.share(span.attributes, span.events)
        elif record.signal is Signal.LOGS:
            logs[hash(record.payload)] = record.span_id, (log := _log(record.payload))
            if size > LONG_RUN_BYTES:
                repeats.share({}, [log])
    for span_id, log in logs.values():
        if span_id in spans:
            spans[span_id].events.append(log)
    return list(spans.values())


def service_of(records: Sequence[Record]) -> str:
    """The service of the top span, which is the earliest whose parent is absent."""
    if len(records) == 1:
        return _service(records[0].origin.resource)[0]
    spans = {record.span_id: record for record in records if record.signal is TRACES}
    tops = [span for span in spans.values() if span.parent_id not in spans] or list(spans.values()) or records
    if len(tops) > 1 and spans:
        tops = [min(tops, key=lambda record: times_of(record)[0])]
    return _service(tops[0].origin.resource)[0] if tops else NO_SERVICE


def times_of(record: Record) -> tuple[int, int]:
    """When a span began and ended, in nanoseconds."""
    span = outline_of(record.payload)
    return span.start, span.end


def linked_trace_id(record: Record) -> bytes | None:
    """The trace that a span's only link names."""
    links = trace_pb2.Span.FromString(record.payload).links
    return links[0].trace_id if len(links) == 1 else None


def _span(record: Record) -> Span:
    service, version = _service(record.origin.resource)
    message, fields = parse_span(record.payload)
    span = Span(
        record.span_id.hex(),
        message.name,
        record.parent_id.hex() or None,
        record.remote_parent,
        message.kind in SERVING_KINDS,
        message.start / 1e9,
        message.end / 1e9,
        fields,
        scope=_scope(record.origin.scope),
        service=service,
        service_version=version,
    )
    for encoded in message.events[:]:
        event = trace_pb2.Span.Event.FromString(encoded)
        span.events.append(Event(event.name, attributes(event.attributes)))
    if bare := BARE_STATUSES.get(message.status):
        span.status = bare
    else:
        status = trace_pb2.Status.FromString(message.status)
        span.status, span.status_message = STATUSES.get(status.code, "unset"), status.message
    return span


def _log(payload: bytes) -> Event:
    log = LogRecord.FromString(payload)
    fields, time = attributes(log.attributes), (log.time_unix_nano or log.observed_time_unix_nano) / 1e9
    name = log.event_name or text(fields.get("event.name")) or ""
    return Event(name, fields, plain(log.body), True, log.severity_number, time)


@cached
def _service(header: bytes) -> tuple[str, str | None]:
    try:
        resource = attributes(trace_pb2.ResourceSpans.FromString(header).resource.attributes)
    except DecodeError:
        resource = {}
    return text(resource.get("service.name")) or NO_SERVICE, text(resource.get("service.version"))


@cached
def _scope(header: bytes) -> str:
    try:
        return trace_pb2.ScopeSpans.FromString(header).scope.name
    except DecodeError:
        return ""
