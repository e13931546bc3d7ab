"""Finds the trace of a score that names only a model's response."""

import re
from collections import OrderedDict
from collections.abc import Iterable

from spanblame_otlp.records import Record
from spanblame_otlp.search import holding

MAX_RESPONSES = 50_000
MAX_SERVICES = 1000
KEY = b".response.id\x12"
# What follows the key in protobuf: a value's length, the tag of a string, and the string's length.
SHORT_STRING = re.compile(rb"[\x00-\x7f]\n([\x00-\x7f])")
TRACE_ID = re.compile("[0-9a-f]{32}")


def response_id_of(record: Record) -> str | None:
    """It is cut from the bytes, since parsing every model call would cost more than all other scanning."""
    start = record.payload.rfind(KEY)
    header = SHORT_STRING.match(record.payload, start + len(KEY)) if start >= 0 else None
    return record.payload[header.end() : header.end() + header[1][0]].decode(errors="replace") if header else None


def responses_in(spans: Iterable[Record]) -> list[tuple[str, Record]]:
    return [(found, span) for span in holding(spans, [KEY]) if (found := response_id_of(span))]


class Responses:
    """The latest responses. Local model servers repeat their ids, so an id belongs to its service."""

    def __init__(self, limit: int = MAX_RESPONSES) -> None:
        self._limit = limit
        self._spans: OrderedDict[int, bytes] = OrderedDict()
        self._services: set[str] = set()

    def add(self, service: str, response_id: str, span: Record) -> None:
        self._spans[hash((service, response_id))] = span.trace_id + span.span_id
        if len(self._spans) > self._limit:
            self._spans.popitem(last=False)
        if len(self._services) < MAX_SERVICES:
            self._services.add(service)

    def find(self, service: str, response_id: str) -> tuple[bytes, bytes] | None:
        """The ids of its trace and span. The asker may be an evaluator that runs as a service of its own."""
        ids = self._spans.get(hash((service, response_id)))
        if ids is None:
            found = {self._spans.get(hash((other, response_id))) for other in self._services} - {None}
            ids = found.pop() if len(found) == 1 else None
        if ids:
            return ids[:16], ids[16:]
        # Strands' copy for CloudWatch puts the trace's id there.
        return (bytes.fromhex(response_id), b"") if TRACE_ID.fullmatch(response_id) else None
