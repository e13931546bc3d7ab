"""OTLP/JSON, which differs from protobuf's own JSON mapping chiefly in writing ids as hex.

Reading goes straight to the wire format. Protobuf's own parser is many times slower, takes hex for base64, and fails
a whole request for one bare NaN or half an emoji.
"""

import base64
import json
import struct
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import cache, lru_cache
from types import GenericAlias
from typing import Any, TypedDict

import msgspec
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from spanblame_otlp.codec.varint import varint
from spanblame_otlp.records import Signal, UndecodableError

REQUESTS: dict[Signal, type[Message]] = {
    Signal.TRACES: ExportTraceServiceRequest,
    Signal.LOGS: ExportLogsServiceRequest,
    Signal.METRICS: ExportMetricsServiceRequest,
}
ID_KEYS = frozenset({"traceId", "spanId", "parentSpanId"})
RECORD_TYPES = frozenset({"Span", "LogRecord", "Metric"})
# Protobuf parsers, ours and the backend's, refuse messages that nest deeper.
MAX_DEPTH = 100
"""Nesting in OTLP/JSON: that record is rejected."""
# Stands in for a record that cannot be read. It is no valid message, so `records.split` rejects and counts it.
UNREADABLE = b"\xff"
CACHED_KEY_LENGTH = 200

_MALFORMED = (ValueError, TypeError, AttributeError, ArithmeticError, struct.error)
_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5

# Takes a JSON value and its depth, and gives the field's bytes with their tag.
Encoder = Callable[[Any, int], bytes]


def from_json(signal: Signal, document: Any) -> bytes:
    """Turns a parsed OTLP/JSON request into a serialised one, which is meant for `records.split`."""
    try:
        return _message(REQUESTS[signal].DESCRIPTOR, document, 0)
    except _MALFORMED as error:
        raise UndecodableError(f"this is not an OTLP/JSON {signal} request: {error}") from error


def from_json_text(signal: Signal, body: bytes) -> bytes:
    try:
        return from_json(signal, parse(body or b"{}", _outline(REQUESTS[signal].DESCRIPTOR)))
    except RecursionError as error:
        raise UndecodableError("this JSON nests too deep") from error


def parse(text: Any, outline: Any = Any) -> Any:
    """msgspec is twice as quick, but refuses a bare NaN, half an emoji, and encodings other than UTF-8."""
    try:
        with suppress(ValueError):
            return msgspec.json.decode(text, type=outline)
        return json.loads(bytes(text), object_hook=_let_other_threads_run)
    except ValueError as error:
        raise UndecodableError(f"this is not JSON: {error}") from error


def _let_other_threads_run(value: Any) -> Any:
    """The parser is C, and would hold the interpreter lock to the end if it never called Python."""
    return value


@cache
def _outline(descriptor: Any) -> Any:
    """A type that leaves each record as text until it is encoded, since parsed JSON is several times the size."""
    if descriptor.name in RECORD_TYPES:
        return msgspec.Raw
    kinds = {
        key: GenericAlias(list, _outline(field.message_type)) if field.is_repeated else Any
        for field in descriptor.fields
        for key in (field.name, field.json_name)
    }
    return TypedDict(descriptor.name, kinds, total=False)  # type: ignore[operator]


def to_json(signal: Signal, request: bytes) -> dict[str, Any]:
    """Turns a serialised request into OTLP/JSON, ready for `json.dumps`."""
    plain = json_format.MessageToDict(REQUESTS[signal].FromString(request), use_integers_for_enums=True)
    _write_ids_as_hex(plain)
    return plain


def _write_ids_as_hex(message: dict[str, Any]) -> None:
    for key, value in message.items():
        if key in ID_KEYS:
            message[key] = base64.b64decode(value).hex()
        elif key != "attributes":
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, dict):
                    _write_ids_as_hex(item)


def _message(descriptor: Any, value: Any, depth: int) -> bytes:
    if type(value) is not dict:
        raise ValueError(f"{descriptor.name} must be an object")
    if depth > MAX_DEPTH:
        raise ValueError(f"it nests more than {MAX_DEPTH} deep")
    encoders = _encoders(descriptor)
    parts = []
    for key, item in value.items():
        if item is not None and key in encoders:
            try:
                parts.append(encoders[key](item, depth + 1))
            except _MALFORMED as error:
                # Name the innermost key, and never the value: it is trace text.
                if isinstance(error, UndecodableError):
                    raise
                raise UndecodableError(f"{key} holds a wrong kind of value, or nests too deep") from error
    return b"".join(parts)


@cache
def _encoders(descriptor: Any) -> dict[str, Encoder]:
    return {key: _encoder(field) for field in descriptor.fields for key in (field.name, field.json_name)}


def _encoder(field: Any) -> Encoder:
    one = _nested(field) if field.message_type else _scalar(field)
    if not field.is_repeated:
        return one

    def many(values: Any, depth: int) -> bytes:
        if type(values) is not list:
            raise TypeError
        return b"".join([one(value, depth) for value in values])

    def attributes(values: Any, depth: int) -> bytes:
        """Most of any request is attributes that hold one string, so these skip the walk through two messages."""
        if type(values) is not list or depth >= MAX_DEPTH:
            return many(values, depth)
        parts: list[bytes] = []
        for value in values:
            try:
                if len(held := value["value"]) == 1 and "stringValue" in held:
                    data = held["stringValue"].encode()
                    parts += _before_text(number, value["key"], len(data)), data
                    continue
            except (KeyError, *_MALFORMED):
                pass
            parts.append(one(value, depth))
        return b"".join(parts)

    number = field.number
    return attributes if field.message_type and field.message_type.name == "KeyValue" else many


@lru_cache(maxsize=2**12)
def _before_text(number: int, key: str, size: int) -> bytes:
    """An attribute's bytes up to its string. A long key raises, so that it is not kept."""
    if len(key) > CACHED_KEY_LENGTH:
        raise ValueError
    value = b"\x0a" + varint(size)
    head = b"\x0a" + _string(key) + b"\x12" + varint(len(value) + size) + value
    return varint(number << 3 | _SIZED) + varint(len(head) + size) + head


def _nested(field: Any) -> Encoder:
    tag, descriptor = varint(field.number << 3 | _SIZED), field.message_type
    is_record = descriptor.name in RECORD_TYPES

    def encode(value: Any, depth: int) -> bytes:
        try:
            value = parse(value) if is_record and type(value) is msgspec.Raw else value
            body = b"" if value is None else _message(descriptor, value, depth)
        except _MALFORMED:
            if not is_record:
                raise
            body = UNREADABLE
        return tag + varint(len(body)) + body

    return encode


def _scalar(field: Any) -> Encoder:
    wire_type, convert = _SCALARS[field.type]
    if field.json_name in ID_KEYS:
        convert = _id
    tag = varint(field.number << 3 | wire_type)
    if field.enum_type:
        numbers = {value.name: value.number for value in field.enum_type.values}
        return lambda value, _: tag + convert(numbers.get(value, value if _is_numeric(value) else 0))
    return lambda value, _: tag + convert(value)


def _is_numeric(value: Any) -> bool:
    return not isinstance(value, str) or value.isdecimal()


def _sized(data: bytes) -> bytes:
    return varint(len(data)) + data


def _string(text: str) -> bytes:
    try:
        data = text.encode()
    except UnicodeEncodeError:
        # JavaScript cuts long values in the middle of a surrogate pair. The half that is left becomes U+FFFD.
        data = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
    return varint(len(data)) + data


def _bytes(text: str) -> bytes:
    return _sized(base64.b64decode(text + "=" * (-len(text) % 4), altchars="-_", validate=True))


def _id(text: str) -> bytes:
    # Protobuf's own JSON printer writes ids in base64, where both lengths end in padding, as hex never does.
    return _bytes(text) if text.endswith("=") else _sized(bytes.fromhex(text))


def _integer(value: Any, low: int = -(2**64), high: int = 2**64) -> int:
    number = (int(value) if value.isdecimal() else Decimal(value)) if isinstance(value, str) else value
    if not low <= number < high or number != int(number):
        raise ValueError
    return int(number)


def _ranged(low: int, high: int) -> Callable[[Any], bytes]:
    return lambda value: varint(_integer(value, low, high) % 2**64)


def _zigzag(value: Any) -> bytes:
    number = _integer(value, -(2**31), 2**31)
    return varint(number << 1 ^ number >> 31)


def _boolean(value: Any) -> bytes:
    return varint((False, True).index(value))


_SCALARS: dict[int, tuple[int, Callable[[Any], bytes]]] = {
    Field.TYPE_STRING: (_SIZED, _string),
    Field.TYPE_BYTES: (_SIZED, _bytes),
    Field.TYPE_BOOL: (_VARINT, _boolean),
    Field.TYPE_ENUM: (_VARINT, _ranged(-(2**31), 2**31)),
    Field.TYPE_INT32: (_VARINT, _ranged(-(2**31), 2**31)),
    Field.TYPE_INT64: (_VARINT, _ranged(-(2**63), 2**63)),
    Field.TYPE_UINT32: (_VARINT, _ranged(0, 2**32)),
    Field.TYPE_UINT64: (_VARINT, _ranged(0, 2**64)),
    Field.TYPE_SINT32: (_VARINT, _zigzag),
    Field.TYPE_FIXED32: (_FIXED32, lambda value: struct.pack("<I", _integer(value))),
    Field.TYPE_FIXED64: (_FIXED64, lambda value: struct.pack("<Q", _integer(value))),
    Field.TYPE_SFIXED64: (_FIXED64, lambda value: struct.pack("<q", _integer(value))),
    Field.TYPE_DOUBLE: (_FIXED64, lambda value: struct.pack("<d", float(value))),
}
