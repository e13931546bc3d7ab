"""Takes a file apart into JSON documents or protobuf requests, holding about one at a time."""

import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any

import msgspec

from spanblame_otlp.codec.files import binary_records
from spanblame_otlp.records import Record, UndecodableError

READ_SIZE = 2**20
# Files that were joined with `cat` keep each part's byte order mark.
GAP = re.compile(r"[\s\ufeff]*")
COMMENT = re.compile(r"\n#.*")
JSON_START = re.compile(r"[\s\ufeff]*[\[{#][^\x00-\x08\x0e-\x1f]*")
HEAD_BYTES = 256
# The Collector's file exporter puts each request's length before it.
PREFIX_BYTES = 4
UNREADABLE = "this is neither {} JSON nor whole OTLP protobuf"


def is_protobuf(file: IO[bytes]) -> bool:
    """A request starts with a newline's byte, and a length with a small one. So may JSON, in some encodings."""
    head = _head(file)
    return b"" < head[:1] <= b"\n" and not JSON_START.fullmatch(head.decode(json.detect_encoding(head), "ignore"))


def protobuf_records(file: IO[bytes]) -> Iterator[Record]:
    for request in [file.read()] if _head(file).startswith(b"\n") else _frames(file):
        if (records := binary_records(request)) is None and request.strip():
            raise UndecodableError(f"line 1: {UNREADABLE.format('utf-8')}")
        yield from records or ()


def json_documents(file: IO[bytes]) -> Iterator[tuple[int, Any]]:
    """Each top-level JSON value, with the line on which it starts. Lines that start with `#` are skipped."""
    size = 0
    # Most files have one on each line, and msgspec reads those at twice the speed.
    for line, text in enumerate(file, 1):
        try:
            document = msgspec.json.decode(text)
        except (ValueError, RecursionError):
            yield from _in_any_layout(_Lines(file, size), line)
            return
        size += len(text)
        del text
        yield line, document


def _in_any_layout(lines: "_Lines", line: int) -> Iterator[tuple[int, Any]]:
    decoder, text, end = json.JSONDecoder(), "", 0
    while True:
        start = gap.end() if (gap := GAP.match(text, end)) else end
        line += text.count("\n", end, start)
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # The text ends with a whole line, so a fault before its end is one that more text cannot mend.
            if error.pos == len(text) and (more := lines.read(max(READ_SIZE, len(text) - start))):
                text, end = text[start:] + more, 0
                continue
            if start == len(text):
                return
            raise _invalid(error, line, start) from error
        except (RecursionError, ValueError) as error:
            raise UndecodableError(f"line {line}: this JSON nests too deep, or has too long a number") from error
        yield line, document
        line += text.count("\n", start, end)


class _Lines:
    def __init__(self, file: IO[bytes], start: int) -> None:
        self._encoding = json.detect_encoding(_head(file))
        file.seek(start)
        self._text = io.TextIOWrapper(file, self._encoding, newline="")

    def read(self, size: int) -> str:
        try:
            return COMMENT.sub("\n ", f"\n{self._text.read(size)}{self._text.readline()}")[1:]
        except UnicodeDecodeError as error:
            raise UndecodableError(UNREADABLE.format(self._encoding)) from error


def _invalid(error: json.JSONDecodeError, line: int, start: int) -> UndecodableError:
    text = error.doc
    place = f"line {line + text.count(chr(10), start, error.pos)}, column {error.colno}"
    place += f", at {text[error.pos]!r}" if error.pos < len(text) else ""
    return UndecodableError(f"line {line}: this JSON is invalid or cut short ({error.msg}: {place})")


def _frames(file: IO[bytes]) -> Iterator[bytes]:
    while prefix := file.read(PREFIX_BYTES):
        size = int.from_bytes(prefix)
        if len(request := file.read(size)) < size or len(prefix) < PREFIX_BYTES:
            raise UndecodableError(f"line 1: {UNREADABLE.format('utf-8')}")
        yield request


def _head(file: IO[bytes]) -> bytes:
    file.seek(0)
    head = file.read(HEAD_BYTES)
    file.seek(0)
    return head
