"""What the spool stores. A chunk is the records of one trace that came together, and a segment is a row of chunks.

Chunks share a segment, since that halves their size and spares a row for each. A selected trace must be quick to read,
so its chunks are alone, except for a first one with its root: such traces close, and are read, together.
"""

import struct
import threading
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import starmap

import zstandard
from msgspec import Struct

from spanblame_otlp.records import NO_SPAN, Record, Signal, batches, parts_of, scopes_of

CHUNK_BYTES, SHARED_SEGMENT_BYTES = 2**20, 256 * 2**10
# Damage costs a whole segment, and more than this many would save little.
SHARED_SELECTED_CHUNKS = 8
# For each record: its span's id, that span's parent's, and whether the parent is remote.
LINK = struct.Struct("8s8s?")
# For each chunk: its trace's id, its bytes, its records, and whether it selected its trace.
ENTRY = struct.Struct("<16sII?")
COUNT_BYTES = CHECKSUM_BYTES = 4
ERASED = bytes(16)
# As quick as LZ4, and it sees far enough back to find the history that each model call repeats.
COMPRESSION = zstandard.ZstdCompressionParameters.from_level(-1, window_log=20)


class Chunk(Struct, eq=False, gc=False):
    """What is known of a chunk without reading it. With no trace id, it only passes through."""

    signal: Signal
    trace_id: bytes
    records: int
    size: int
    links: bytes = b""
    selected: bool = False
    # It waits for its trace's decision before it goes out.
    held: bool = False
    # No other chunk is in its segment.
    alone: bool = False
    # Its segment, its number there, where its bytes start, and its share of the segment's bytes on disk.
    segment: int = 0
    number: int = 0
    offset: int = 0
    stored: int = 0


# A chunk, and the parts of its records' export request.
Filled = tuple[Chunk, list[bytes]]


class Segment(Struct):
    chunks: list[Chunk]
    # Serialised requests merge when they are put end to end, so any run of its chunks is a request too.
    data: bytes


class PackedChunk(Struct, gc=False):
    """A chunk with compressed bytes, fit to hand to another process."""

    signal: Signal
    trace_id: bytes
    links: bytes
    data: bytes
    # Where its own bytes are, if `data` holds other chunks too.
    start: int = 0
    end: int = 0

    def records(self) -> list[Record]:
        request = _decompress_shared(self.data)[self.start : self.end] if self.end else decompress(self.data)
        return records_of(self, request)


def records_of(chunk: Chunk | PackedChunk, request: bytes) -> list[Record]:
    """The records were checked when they arrived and their ids were kept, so none is parsed again."""
    signal, trace_id, links = chunk.signal, chunk.trace_id, LINK.iter_unpack(chunk.links)
    return [
        Record(signal, origin, payload, trace_id, own * (own != NO_SPAN), parent * (parent != NO_SPAN), remote)
        for origin, payloads in scopes_of(signal, request)
        for payload, (own, parent, remote) in zip(payloads, links)  # noqa: B905
    ]


def links_of(records: Iterable[Record]) -> bytes:
    return b"".join([LINK.pack(record.span_id, record.parent_id, record.remote_parent) for record in records])


def cut(records: Sequence[Record]) -> Iterable[tuple[Sequence[Record], list[bytes], int]]:
    """The records of each chunk, with their request's parts and size."""
    parts, size = parts_of(records)
    if size <= CHUNK_BYTES:
        return [(records, parts, size)]
    return ((batch, *parts_of(batch)) for batch in batches(records, CHUNK_BYTES))


def passing(records: Sequence[Record]) -> Iterator[Filled]:
    """Chunks of records that only pass through."""
    for signal in Signal if records else ():
        if own := [record for record in records if record.signal is signal]:
            for batch, parts, size in cut(own):
                yield Chunk(signal, b"", len(batch), size), parts


def segments_of(filled: Iterable[Filled]) -> Iterator[Segment]:
    """Each is compressed as soon as it is full, so that a large request is not copied whole."""
    shared: defaultdict[object, tuple[list[Chunk], list[bytes]]] = defaultdict(lambda: ([], []))
    for chunk, parts in filled:
        if chunk.alone:
            yield _segment([chunk], parts)
            continue
        chunks, earlier = shared[chunk.signal, not chunk.trace_id, chunk.selected]
        end = chunks[-1].offset + chunks[-1].size if chunks else 0
        if end + chunk.size <= SHARED_SEGMENT_BYTES and not (chunk.selected and len(chunks) == SHARED_SELECTED_CHUNKS):
            chunk.number, chunk.offset = len(chunks), end
        elif chunks:
            yield _segment(chunks[:], earlier)
            del chunks[:], earlier[:]
        chunks.append(chunk)
        earlier += parts
    yield from starmap(_segment, shared.values())


def _segment(chunks: list[Chunk], parts: list[bytes]) -> Segment:
    chunks[0].alone = len(chunks) == 1
    return Segment(chunks, with_checksum(compress(b"".join(parts))))


def directory_of(chunks: Sequence[Chunk]) -> bytes:
    """All that `chunks_in` needs. Chunks that only pass through have none."""
    if not chunks[0].trace_id:
        return b""
    entries = [ENTRY.pack(chunk.trace_id, chunk.size, chunk.records, chunk.selected) for chunk in chunks]
    return with_checksum(b"".join([len(chunks).to_bytes(COUNT_BYTES), *entries, *[chunk.links for chunk in chunks]]))


def entries_in(directory: bytes) -> list[tuple[bytes, int, int, bool]]:
    count = int.from_bytes(directory[:COUNT_BYTES])
    return list(ENTRY.iter_unpack(directory[COUNT_BYTES : COUNT_BYTES + count * ENTRY.size]))


def chunks_in(segment: int, signal: Signal, directory: bytes, stored: int, only: bytes = b"") -> Iterator[Chunk]:
    """A segment's chunks, or only those of one trace."""
    entries = entries_in(directory)
    offset, at, total = 0, COUNT_BYTES + len(entries) * ENTRY.size, sum([entry[1] for entry in entries])
    for number, (trace_id, size, records, selected) in enumerate(entries):
        end = at + records * LINK.size
        if not only or trace_id == only:
            place = len(entries) == 1, segment, number, offset, stored * size // total
            yield Chunk(signal, trace_id, records, size, directory[at:end], selected, False, *place)
        offset, at = offset + size, end


class _Codec(threading.local):
    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(compression_params=COMPRESSION)
        self.decompressor = zstandard.ZstdDecompressor()


_codec = _Codec()


def compress(data: bytes) -> bytes:
    return _codec.compressor.compress(data)


def decompress(data: bytes) -> bytes:
    return _codec.decompressor.decompress(data)


# Neighbouring chunks are read in turn.
_decompress_shared = lru_cache(maxsize=1)(decompress)


def with_checksum(data: bytes) -> bytes:
    """SQLite checks its own structure, but not the bytes that it stores."""
    return zlib.crc32(data).to_bytes(CHECKSUM_BYTES) + data


def verified(stored: object) -> bytes | None:
    """What `with_checksum` was given. None if it is damaged or absent."""
    if not isinstance(stored, bytes):
        return None
    data = stored[CHECKSUM_BYTES:]
    return data if zlib.crc32(data).to_bytes(CHECKSUM_BYTES) == stored[:CHECKSUM_BYTES] else None
