"""Reads an HTTP request's body, and decompresses it into bounded room, so that a bomb is refused at the limit."""

import asyncio
import mmap
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any

import cramjam
from starlette.requests import ClientDisconnect, Request

from spanblame_otlp.receivers.base import MAX_REQUEST_BYTES, READ_SECONDS, Reason, Refusal

# Every encoding that the Collector sends.
DECODERS: dict[str, Any] = {
    "gzip": cramjam.gzip.decompress_into,
    "deflate": cramjam.zlib.decompress_into,
    "zlib": cramjam.zlib.decompress_into,
    "zstd": cramjam.zstd.decompress_into,
    "lz4": cramjam.lz4.decompress_into,
    "snappy": cramjam.snappy.decompress_raw_into,
    "x-snappy-framed": cramjam.snappy.decompress_into,
}
# Older Collectors call the framed format `snappy`.
SNAPPY_FRAME = b"\xff\x06\x00\x00sNaPpY"
# How cramjam's messages say that the output did not fit.
NO_ROOM = ("failed to write whole buffer", "is smaller than required")

# The room that a body is first decompressed into, as a multiple of its size, and how that grows if it is too small.
FIRST_RATIO, GROWTH = 16, 4
# Up to here, decompressing takes less time than handing it to a thread.
INLINE_BYTES = 2**20


def expected_size(request: Request, limit: int = MAX_REQUEST_BYTES) -> int:
    """About the bytes that `read_body` will hold. It is 0 if the sender does not say."""
    encoding, size = _encoding(request), int(request.headers.get("content-length", 0))
    if encoding and encoding not in DECODERS:
        raise Refusal(Reason.UNSUPPORTED, f"this Content-Encoding is not supported; use {', '.join(DECODERS)} or none")
    if size > limit:
        raise _too_large(limit)
    return min(FIRST_RATIO * size, limit) if encoding else size


async def read_body(
    request: Request, hold: Callable[[int], None] = lambda _: None, limit: int = MAX_REQUEST_BYTES
) -> bytes:
    """Calls `hold` with each number of bytes that it is about to keep, or, negated, has given back."""
    expected_size(request, limit)
    buffer = BytesIO()
    try:
        async with asyncio.timeout(READ_SECONDS):
            async for part in request.stream():
                if buffer.tell() + len(part) > limit:
                    raise _too_large(limit)
                hold(len(part))
                buffer.write(part)
    except ClientDisconnect as error:
        raise Refusal(Reason.INCOMPLETE, "the sender hung up") from error
    body = buffer.getvalue()
    if not (encoding := _encoding(request)) or not body:
        return body
    held, room = len(body), min(FIRST_RATIO * len(body), limit)
    while True:
        hold(room - held)
        decompress = partial(_decompress, encoding, body, room)
        if (decompressed := decompress() if room <= INLINE_BYTES else await asyncio.to_thread(decompress)) is not None:
            hold(len(decompressed) - room)
            return decompressed
        if room == limit:
            raise _too_large(limit)
        held, room = room, min(GROWTH * room, limit)


def _encoding(request: Request) -> str:
    encoding = request.headers.get("content-encoding", "").strip().lower()
    return "" if encoding == "identity" else encoding


def _decompress(encoding: str, body: bytes, size: int) -> bytes | None:
    """None if it is larger than `size`."""
    decode = DECODERS["x-snappy-framed" if encoding == "snappy" and body.startswith(SNAPPY_FRAME) else encoding]
    # Only the pages that are written take memory.
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as room:
        try:
            return room[: decode(body, room)]
        except cramjam.DecompressionError as error:
            if any(words in str(error) for words in NO_ROOM):
                return None
            raise Refusal(Reason.UNDECODABLE, f"the body is not valid {encoding}, or is cut short") from None


def _too_large(limit: int) -> Refusal:
    most = f"{limit // 2**20} MiB" if limit >= 2**20 else f"{limit // 2**10} KiB"
    return Refusal(Reason.TOO_LARGE, f"a request may be at most {most}, also when inflated; send smaller ones")
