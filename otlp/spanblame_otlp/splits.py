"""Marks a trace of which another replica has a part.

Spans leave an agent children first, so the later part of such a trace holds its root and looks whole.
"""

from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord

from spanblame_otlp.records import Origin, Record, Signal

SPLIT_EVENT = LogRecord(event_name="spanblame.split").SerializeToString()


def split_marker(trace_id: bytes) -> Record:
    return Record(
        Signal.LOGS, Origin(b"", b""), LogRecord(trace_id=trace_id).SerializeToString() + SPLIT_EVENT, trace_id
    )


def is_split_marker(record: Record) -> bool:
    return record.signal is Signal.LOGS and record.payload.endswith(SPLIT_EVENT)
