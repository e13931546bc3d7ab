"""Attributes and events as protobuf bytes, which add to a message when they are put after it.

Building them as protobuf's own objects takes several times as long.
"""

import struct
from collections.abc import Mapping
from functools import cache

from spanblame_otlp.codec.varint import varint

MAX_TEXT_BYTES = 2000
"""A text attribute of a verdict: it is cut, since Tempo cuts values at 2,048 bytes."""
# The tag of `attributes` in each message.
OF_SPAN, OF_EVENT, OF_LOG = b"\x4a", b"\x1a", b"\x32"
SPAN_EVENTS, EVENT_TIME, EVENT_NAME = b"\x5a", b"\x09", b"\x12"
KEY, VALUE, STRING_VALUE, DOUBLE_VALUE = b"\x0a", b"\x12", b"\x0a", b"\x21"

Fields = Mapping[str, str | float | None]


def attributes(tag: bytes, fields: Fields, prefix: str = "spanblame.") -> bytes:
    parts: list[bytes] = []
    for key, value in fields.items():
        if isinstance(value, str):
            if len(text := value.encode(errors="replace")) > MAX_TEXT_BYTES:
                text = text[:MAX_TEXT_BYTES].decode(errors="ignore").encode()
            encoded = STRING_VALUE + varint(len(text)) + text
        elif value is not None:
            encoded = DOUBLE_VALUE + struct.pack("<d", value)
        else:
            continue
        start = _key(prefix, key) + varint(len(encoded))
        parts += tag, varint(len(start) + len(encoded)), start, encoded
    return b"".join(parts)


def event(name: str, fields: Fields) -> bytes:
    """All of it but its time."""
    return _field(EVENT_NAME, name.encode()) + attributes(OF_EVENT, fields)


def span_event(event: bytes, at: int) -> bytes:
    return _field(SPAN_EVENTS, EVENT_TIME + struct.pack("<Q", at) + event)


@cache
def _key(prefix: str, key: str) -> bytes:
    """With the tag of the value that follows it."""
    return _field(KEY, (prefix + key).encode()) + VALUE


def _field(tag: bytes, content: bytes) -> bytes:
    return tag + varint(len(content)) + content
