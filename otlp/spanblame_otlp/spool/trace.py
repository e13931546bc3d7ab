"""What is kept in memory of a trace that has not closed yet."""

from collections import OrderedDict
from collections.abc import Sequence
from enum import StrEnum
from itertools import compress
from operator import not_
from typing import Any

from msgspec import Struct

from spanblame_otlp.records import NO_SPAN, Signal
from spanblame_otlp.spool.chunks import LINK, Chunk

# What an open trace, each of its records and each of its chunks take in memory, rounded up.
TRACE_COST, RECORD_COST, CHUNK_COST = 1000, 200, 300
LEAST_COST = TRACE_COST + RECORD_COST + CHUNK_COST
# An enum is slow to give up a member.
SPANS = Signal.TRACES


class CloseReason(StrEnum):
    WHOLE = "whole"
    # Its value is a label that dashboards use.
    UNSELECTED = "no_genai"
    IDLE = "idle"
    TOO_LARGE = "too_large"
    EVICTED = "evicted"
    SHUTDOWN = "shutdown"


class SpanTree(Struct, gc=False):
    ids: set[bytes]
    missing: set[bytes]
    has_root: bool = False
    chunks_seen: int = 0

    def add(self, chunk: Chunk) -> None:
        self.chunks_seen += 1
        if chunk.signal is not SPANS or not chunk.links:
            return
        ids, parents, are_remote = zip(*LINK.iter_unpack(chunk.links), strict=True)
        self.has_root = self.has_root or NO_SPAN in parents or any(are_remote)
        self.ids.update(ids)
        self.missing.difference_update(ids)
        self.missing |= set(compress(parents, map(not_, are_remote))) - self.ids
        self.missing.discard(NO_SPAN)


class OpenTrace(Struct, eq=False, gc=False):
    id: bytes
    chunks: list[Chunk]
    # What the processor asked to keep when it last closed.
    state: bytes = b""
    # It has closed before, with spans.
    late: bool = False
    selected: bool = False
    # It has closed for its size. Its earlier chunks are left out from then on, and its spans only pass through.
    sealed: bool = False
    summaries: list[Any] | None = None
    # How many of its chunks earlier closes covered, and how many the one that is under way does.
    closed: int = 0
    closing: int = 0
    spans: int = 0
    size: int = 0
    stored: int = 0
    cost: int = TRACE_COST
    # The line that it is in, and since when. None while it is closing.
    line: "Line | None" = None
    since: float = 0.0
    reason: CloseReason = CloseReason.IDLE
    _tree: SpanTree | None = None
    _whole: bool | None = None

    @classmethod
    def reopened(cls, trace_id: bytes, state: bytes, closed: Sequence[Chunk], sealed: bool) -> "OpenTrace":
        trace = cls(trace_id, [], state, sealed=sealed)
        trace.add(() if sealed else closed)
        trace.closed, trace.late = len(trace.chunks), sealed or bool(trace.spans)
        return trace

    @property
    def tree(self) -> SpanTree:
        """Built on demand, since most unselected traces come in one request and never need it."""
        tree = self._tree = self._tree or SpanTree(set(), set())
        for chunk in self.chunks[tree.chunks_seen :]:
            tree.add(chunk)
        return tree

    @property
    def whole(self) -> bool:
        if self._whole is None:
            tree = self.tree
            self._whole = tree.has_root and not tree.missing
            # Most traces that come in one piece get no other, and a tree is half of what they take in memory.
            self._tree = None if len(self.chunks) == 1 else tree
        return self._whole

    def held(self) -> list[Chunk]:
        return [chunk for chunk in self.chunks if chunk.held]

    def add(self, chunks: Sequence[Chunk]) -> None:
        self.chunks += chunks
        self._whole = None
        for chunk in chunks:
            self.size += chunk.size
            self.stored += chunk.stored
            self.cost += CHUNK_COST + RECORD_COST * chunk.records
            self.selected |= chunk.selected
            if chunk.signal is SPANS:
                self.spans += chunk.records


# Traces by id, the one that has been there longest first.
Line = OrderedDict[bytes, OpenTrace]
