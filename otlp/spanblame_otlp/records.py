"""Takes OTLP requests apart into opaque records, and puts records together again.

A record keeps the bytes that arrived, so unknown fields survive and no parsed message pins its request in memory.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from functools import lru_cache, partial
from itertools import repeat
from operator import attrgetter
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from msgspec import Struct
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord, LogsData, ScopeLogs
from opentelemetry.proto.metrics.v1.metrics_pb2 import Metric, MetricsData, ScopeMetrics
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, ScopeSpans, Span, TracesData
from stringzilla import contains

from spanblame_otlp.codec.varint import varint

REMOTE_PARENT = 0x300
# Room for the tag and length that frame each nested message.
FRAMING_BYTES = 6
WHOLE_PARSE_BYTES = 8 * 2**20
NO_TRACE, NO_SPAN = bytes(16), bytes(8)


class Signal(StrEnum):
    TRACES = "traces"
    LOGS = "logs"
    METRICS = "metrics"


class UndecodableError(ValueError):
    """The bytes are no OTLP request, so sending them again cannot help."""


class OverloadedError(Exception):
    """The request cannot be kept now, and should be sent again."""


class Origin(Struct, frozen=True, gc=False):
    """A record's ResourceSpans and ScopeSpans (or their log and metric twins), serialised without their children."""

    resource: bytes
    scope: bytes


class Record(Struct, gc=False):
    """One span, log record or metric. An id that is absent or all zeros is empty."""

    signal: Signal
    origin: Origin
    payload: bytes
    trace_id: bytes = b""
    span_id: bytes = b""
    parent_id: bytes = b""
    remote_parent: bool = False

    def holds_any(self, markers: Iterable[bytes]) -> bool:
        return holds_any(self.payload, markers)


def holds_any(data: bytes, markers: Iterable[bytes]) -> bool:
    """All traffic is searched several times, and `in` takes four times as long."""
    return any(map(contains, repeat(data), markers))


class Batch(NamedTuple):
    records: list[Record]
    rejected: int


def _shallow_request() -> Any:
    """A request of any signal that sees its records as bytes, and keeps every other field as unknown."""
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="shallow.proto", syntax="proto3")
    for name, number, child in (("Request", 1, "Resource"), ("Resource", 2, "Scope"), ("Scope", 2, None)):
        kind = field.TYPE_MESSAGE if child else field.TYPE_BYTES
        file.message_type.add(name=name).field.add(
            name="children", number=number, type=kind, type_name=child, label=field.LABEL_REPEATED
        )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Request"))


_Request = _shallow_request()
# All three signals nest alike: a request's children are field 1, a resource's and a scope's are field 2.
REQUEST_CHILD, CHILD = b"\x0a", b"\x12"
_TYPES = {
    Signal.TRACES: (TracesData, ScopeSpans, Span),
    Signal.LOGS: (LogsData, ScopeLogs, LogRecord),
    Signal.METRICS: (MetricsData, ScopeMetrics, Metric),
}
_FIELDS = {
    Signal.TRACES: ("resource_spans", "scope_spans", "spans"),
    Signal.LOGS: ("resource_logs", "scope_logs", "log_records"),
    Signal.METRICS: ("resource_metrics", "scope_metrics", "metrics"),
}


def split(signal: Signal, request: bytes, max_records: int = sys.maxsize) -> Batch:
    """Takes a serialised request apart. A record that is unreadable or has invalid ids is counted as rejected."""
    scopes = scopes_of(signal, request, max_records)
    records: list[Record] = []
    readable = _spans if signal is Signal.TRACES else _others
    for (origin, own), messages in zip(scopes, _parsed(signal, request, scopes), strict=True):
        # A backend would refuse a whole batch for one record that it cannot read.
        records += readable(signal, origin, zip(own, messages, strict=False))
    return Batch(records, sum(len(own) for _, own in scopes) - len(records))


def count_records(signal: Signal, request: bytes, max_records: int) -> int:
    """Takes a small part of the time that `split` does."""
    return sum(len(own) for _, own in scopes_of(signal, request, max_records))


def scopes_of(signal: Signal, request: bytes, most: int = sys.maxsize) -> list[tuple[Origin, list[bytes]]]:
    """Takes a request apart without parsing its records."""
    if (shallow := _parse(_Request, request)) is None:
        raise UndecodableError(f"this is not an OTLP {signal} request in binary protobuf")
    # Resources and scopes are limited too, since millions of empty ones would take minutes.
    if len(resources := shallow.children) > most:
        raise _too_many("resources", most)
    found: list[tuple[Origin, list[bytes]]] = []
    records = 0
    for by_resource in resources[:]:
        if len(found) + len(children := by_resource.children) > most:
            raise _too_many("scopes", most)
        scopes = children[:]
        del children[:]
        resource = by_resource.SerializeToString()
        for by_scope in scopes:
            if (records := records + len(children := by_scope.children)) > most:
                raise _too_many("records", most)
            payloads = children[:]
            del children[:]
            found.append((Origin(resource, by_scope.SerializeToString()), payloads))
    return found


def join(records: Iterable[Record]) -> bytes:
    """Serialises records of one signal as one export request, in their order."""
    return b"".join(parts_of(records)[0])


def parts_of(records: Iterable[Record]) -> tuple[list[bytes], int]:
    """What `join` puts end to end, and its size. No record is copied."""
    scopes: list[tuple[bytes, list[bytes]]] = []
    origin = None
    for record in records:
        if record.origin is not origin and record.origin != origin:
            origin = record.origin
            scopes.append((origin.resource, own := [origin.scope]))
        own.append(_child_frame(len(record.payload)))
        own.append(record.payload)
    parts: list[bytes] = []
    last, total = None, 0
    for resource, own in scopes:
        if resource != last:
            # The resource's length goes in the gap, and grows with each of its scopes.
            last, gap, length, before = resource, len(parts) + 1, len(resource), total
            parts += REQUEST_CHILD, b"", resource
        parts.append(frame := _child_frame(size := sum(map(len, own))))
        parts += own
        length += len(frame) + size
        parts[gap] = varint(length)
        total = before + len(REQUEST_CHILD) + len(parts[gap]) + length
    return parts, total


def with_fields(signal: Signal, request: bytes, fields: Mapping[int, bytes]) -> bytes:
    """Adds serialised fields to a request's records, by their numbers. In protobuf, that adds to their lists."""
    records = [Record(signal, origin, payload) for origin, own in scopes_of(signal, request) for payload in own]
    for number, added in fields.items():
        records[number].payload += added
    return join(records)


def batches(records: Iterable[Record], max_bytes: int) -> Iterator[list[Record]]:
    """Cuts records into runs that each `join` to at most max_bytes. A record that alone is larger goes alone."""
    batch: list[Record] = []
    origin, header, size = None, 0, 0
    for record in records:
        if record.origin is not origin:
            origin = record.origin
            header = len(origin.resource) + len(origin.scope) + 2 * FRAMING_BYTES
            size += header
        own = len(record.payload) + FRAMING_BYTES
        if batch and size + own > max_bytes:
            yield batch
            batch, size = [], header
        size += own
        batch.append(record)
    if batch:
        yield batch


def _too_many(children: str, most: int) -> UndecodableError:
    return UndecodableError(f"a request may hold at most {most:,} {children}; send smaller batches")


@lru_cache(maxsize=2**14)
def _child_frame(length: int) -> bytes:
    """What goes before a scope or a record."""
    return CHILD + varint(length)


def _parsed(signal: Signal, request: bytes, scopes: list[tuple[Origin, list[bytes]]]) -> Iterator[Iterable[Any]]:
    """Each scope's records as messages, with None for one that is unreadable."""
    request_type, scope_type, record_type = _TYPES[signal]
    # One parse of them all is much quicker than one of each, but takes another copy of the request.
    if len(request) <= WHOLE_PARSE_BYTES and (whole := _parse(request_type, request)) is not None:
        resources, scopes_in, records_in = map(attrgetter, _FIELDS[signal])
        yield from (records_in(scope)[:] for resource in resources(whole)[:] for scope in scopes_in(resource)[:])
        return
    for origin, own in scopes:
        is_sound = _parse(ResourceSpans, origin.resource) and _parse(scope_type, origin.scope)
        yield map(partial(_parse, record_type), own) if is_sound else []


def _parse(message_type: Any, data: bytes) -> Any:
    try:
        return message_type.FromString(data)
    except DecodeError:
        return None


def _spans(signal: Signal, origin: Origin, parsed: Iterable[tuple[bytes, Span | None]]) -> list[Record]:
    records = []
    for payload, span in parsed:
        if span is None:
            continue
        trace_id, span_id, parent_id = span.trace_id, span.span_id, span.parent_span_id
        # This runs for every span, so it spells out `_valid`.
        if len(trace_id) == 16 and len(span_id) == 8 and trace_id != NO_TRACE and span_id != NO_SPAN:
            parent_id = parent_id if len(parent_id) == 8 and parent_id != NO_SPAN else b""
            remote = span.flags & REMOTE_PARENT == REMOTE_PARENT
            records.append(Record(signal, origin, payload, trace_id, span_id, parent_id, remote))
    return records


def _others(signal: Signal, origin: Origin, parsed: Iterable[tuple[bytes, Any]]) -> list[Record]:
    records = []
    for payload, message in parsed:
        if message is not None:
            ids = (_valid(message.trace_id, 16), _valid(message.span_id, 8)) if signal is Signal.LOGS else (b"", b"")
            records.append(Record(signal, origin, payload, *ids))
    return records


def _valid(identifier: bytes, length: int) -> bytes:
    return identifier if len(identifier) == length and any(identifier) else b""
