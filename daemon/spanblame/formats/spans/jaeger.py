"""Jaeger's JSON, as its UI downloads it and `/api/traces` returns it."""

from itertools import chain
from typing import Any

from pydantic import Field

from spanblame.dialects.payloads.values import first, text
from spanblame.formats.shapes import Count, Format, Shape, named
from spanblame.formats.spans.otlp import (
    SPAN_KINDS,
    STATUS_CODES,
    SpanId,
    TraceId,
    key_values,
    number_of,
    span_record,
)
from spanblame_otlp.records import Record


class Tag(Shape):
    key: str
    value: Any = None


class Log(Shape):
    timestamp: Count = 0
    fields: list[Tag] = []


class Reference(Shape):
    kind: str = named("refType", default="CHILD_OF")
    trace_id: TraceId = Field(alias="traceID")
    span_id: SpanId = Field(alias="spanID")


class Process(Shape):
    service: str | None = named("serviceName")
    tags: list[Tag] = []


class JaegerSpan(Shape):
    """Times are microseconds."""

    trace_id: TraceId = Field(alias="traceID")
    span_id: SpanId = Field(alias="spanID")
    name: str = Field(alias="operationName")
    start: Count = named("startTime", default=0)
    duration: Count = 0
    references: list[Reference] = []
    tags: list[Tag] = []
    logs: list[Log] = []
    process_id: str = named("processID", default="")
    process: Process | None = None


class JaegerTrace(Shape):
    spans: list[JaegerSpan]
    processes: dict[str, Process] = {}


def _records(item: dict[str, Any]) -> list[Record]:
    trace = JaegerTrace.model_validate(item)
    processes = (span.process or trace.processes.get(span.process_id) or Process() for span in trace.spans)
    return list(chain.from_iterable(map(_record, trace.spans, processes)))


def _record(span: JaegerSpan, process: Process) -> list[Record]:
    """Jaeger keeps the kind, status and scope among the tags."""
    tags = _fields(span.tags)
    scope = {key: text(first(tags, (f"otel.scope.{key}", f"otel.library.{key}"))) for key in ("name", "version")}
    code = number_of(tags.get("otel.status_code"), STATUS_CODES)
    if tags.get("error") in (True, "true") and tags.pop("error"):
        code = STATUS_CODES.index("error")
    status = {"code": code, "message": text(tags.get("otel.status_description"))}
    own = [ref for ref in span.references if ref.trace_id == span.trace_id]
    parent = next((ref for ref in own if ref.kind == "CHILD_OF"), None)
    moved = ("span.kind", "otel.scope.", "otel.library.", "otel.status_")
    fields = {
        "traceId": span.trace_id,
        "spanId": span.span_id,
        "parentSpanId": parent and parent.span_id,
        "name": span.name,
        "kind": number_of(tags.get("span.kind"), SPAN_KINDS),
        "startTimeUnixNano": span.start * 1000,
        "endTimeUnixNano": (span.start + span.duration) * 1000,
        "attributes": key_values({key: value for key, value in tags.items() if not key.startswith(moved)}),
        "events": list(map(_event, span.logs)),
        "links": [{"traceId": ref.trace_id, "spanId": ref.span_id} for ref in span.references if ref is not parent],
        "status": status,
    }
    service = {"service.name": process.service} if process.service else {}
    return span_record(fields, _fields(process.tags) | service, scope)


def _event(log: Log) -> dict[str, Any]:
    fields = _fields(log.fields)
    name = text(fields.pop("event", None))
    return {"name": name, "timeUnixNano": log.timestamp * 1000, "attributes": key_values(fields)}


def _fields(tags: list[Tag]) -> dict[str, Any]:
    return {tag.key: tag.value for tag in tags}


JAEGER = Format("Jaeger", lambda item: "traceID" in item and "spans" in item, _records)
