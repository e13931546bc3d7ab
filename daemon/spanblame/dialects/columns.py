"""Decodes a span's attributes as two columns, of keys and of values.

Protobuf makes two Python objects for each attribute that is read in the usual way, which took a fifth of all reading.
But it merges the repeats of a message that its schema calls singular. So a schema of our own gets a whole column in
one call.
"""

from functools import lru_cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spanblame.dialects.payloads.values import attributes, plain
from spanblame_otlp.codec.varint import varint

STRING_TAG, INT_TAG = b"\x0a", 0x18
# No field has this tag.
NO_HEADER = b"\0"


def _merging_span() -> Any:
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="columns.proto")
    columns, span = file.message_type.add(name="Columns").field, file.message_type.add(name="Span").field
    columns.add(name="keys", number=1, type=field.TYPE_STRING, label=field.LABEL_REPEATED)
    columns.add(name="values", number=2, type=field.TYPE_BYTES, label=field.LABEL_REPEATED)
    span.add(name="name", number=5, type=field.TYPE_STRING)
    span.add(name="kind", number=6, type=field.TYPE_INT32)
    span.add(name="start", number=7, type=field.TYPE_FIXED64)
    span.add(name="end", number=8, type=field.TYPE_FIXED64)
    span.add(name="attributes", number=9, type=field.TYPE_MESSAGE, type_name="Columns")
    span.add(name="events", number=11, type=field.TYPE_BYTES, label=field.LABEL_REPEATED)
    span.add(name="status", number=15, type=field.TYPE_BYTES)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Span"))


_parse = _merging_span().FromString


def parse_span(payload: bytes) -> tuple[Any, dict[str, Any]]:
    """The span, whose events and status are still encoded, and its attributes."""
    span = _parse(payload)
    columns = span.attributes
    keys, values = columns.keys[:], columns.values[:]
    if len(keys) != len(values):
        # An attribute lacks its key or its value, so the columns are out of step.
        return span, attributes(Span.FromString(payload).attributes)
    found = {}
    for key, value in zip(keys, values):  # noqa: B905
        string = value.removeprefix(_string_header(len(value)))
        if string is not value:
            found[key] = string.decode()
        elif 1 < len(value) <= 3 and value[0] == INT_TAG:
            found[key] = value[1] if len(value) == 2 else value[1] & 0x7F | value[2] << 7
        else:
            found[key] = plain(AnyValue.FromString(value))
    return span, found


@lru_cache(maxsize=2**12)
def _string_header(size: int) -> bytes:
    """How an AnyValue of this size starts if it is a string and nothing else."""
    for length in range(size - 2, -1, -1):
        if len(header := STRING_TAG + varint(length)) + length <= size:
            return header if len(header) + length == size else NO_HEADER
    return NO_HEADER
