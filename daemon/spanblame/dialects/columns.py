"""Decodes a span's attributes as two columns, of keys and of values.

Protobuf makes two Python objects for each attribute that is read in the usual way. But it merges the repeats of a
message that its schema calls singular, so a schema of our own gets a whole column in one call.
"""

from collections.abc import Callable
from itertools import compress
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spanblame.dialects.payloads.values import cached, plain
from spanblame_otlp.codec.varint import varint

INT_TAG = 0x18
# By an AnyValue's size, how it starts if it is a string and nothing else.
STRING_HEADERS = {len(header := b"\x0a" + varint(length)) + length: header for length in range(2**12)}
# What is this short and no string is a setting, a flag or a list of labels.
MAX_SETTING_BYTES = 48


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
    span.add(name="links", number=13, type=field.TYPE_BYTES, label=field.LABEL_REPEATED)
    span.add(name="status", number=15, type=field.TYPE_BYTES)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Span"))


outline_of = _merging_span().FromString


def parse_span(payload: bytes, is_wanted: Callable[[str], bool] | None = None) -> tuple[Any, dict[str, Any]]:
    """The span, whose events, links and status are still encoded, and its attributes."""
    span = outline_of(payload)
    columns = span.attributes
    keys = columns.keys[:]
    if is_wanted and not any(map(is_wanted, keys)):
        return span, {}
    if len(keys) != len(values := columns.values[:]):
        # An attribute lacks its key or its value, so the columns are out of step. It takes a key that OTLP forbids
        # for the two faults to cancel out.
        whole = Span.FromString(payload).attributes
        keys, values = [pair.key for pair in whole], [pair.value.SerializeToString() for pair in whole]
    found: dict[str, Any] = {}
    pairs = zip(keys, values)  # noqa: B905
    for key, value in compress(pairs, map(is_wanted, keys)) if is_wanted else pairs:
        # No field has the tag 0.
        string = value.removeprefix(STRING_HEADERS.get(len(value), b"\0"))
        if string is not value:
            found[key] = string.decode()
        elif 1 < len(value) <= 3 and value[0] == INT_TAG:
            found[key] = value[1] if len(value) == 2 else value[1] & 0x7F | value[2] << 7
        else:
            other = _setting(value) if len(value) <= MAX_SETTING_BYTES else _value(value)
            # A dialect may change what it is given.
            found[key] = other.copy() if isinstance(other, (list, dict)) else other
    return span, found


def _value(encoded: bytes) -> Any:
    value = AnyValue.FromString(encoded)
    return value.string_value or plain(value)


_setting = cached(_value)
