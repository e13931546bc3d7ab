"""Decides when a trace is over. It does no I/O, is handed the time, and keeps ids alone: the spans are on disk."""

from collections import OrderedDict, deque
from collections.abc import Sequence
from dataclasses import dataclass

from spanblame_otlp.spool.chunks import Chunk
from spanblame_otlp.spool.trace import LEAST_COST, CloseReason, Line, OpenTrace

MAX_TRACE_SPANS = 50_000
"""A trace's spans: it is judged as it stands, and the rest only passes through."""
MAX_TRACE_STORED_BYTES = 64 * 2**20
"""A trace once it is compressed: it is judged as it stands, and the rest only passes through."""
MAX_READY_SECONDS = 10
"""A closed trace's wait for diagnosis: its spans are forwarded, and its verdict is appended."""
# How full the assembler is when traces start to close early, and how many do so at a time.
EVICT_AT, EVICT_TRACES = 0.8, 500
# The most that is processed together. A trace that is larger than this goes alone.
BATCH_TRACES, BATCH_BYTES = 500, 4 * 2**20
# The most unselected traces that close in one commit.
CLOSE_TRACES = 5000


@dataclass(frozen=True)
class Limits:
    """Times in seconds and sizes in bytes."""

    quiet: float
    idle: float
    max_hold: float
    retention: float
    max_trace_size: int
    max_memory: int
    max_spool: int


class Assembler:
    """A trace that is closing stays known, and takes more chunks, until `finish` is called for it."""

    def __init__(self, limits: Limits) -> None:
        self.traces: dict[bytes, OpenTrace] = {}
        self._limits, self._quiet = limits, min(limits.quiet, limits.idle)
        self._memory = self._stored = 0
        self._unselected: Line = OrderedDict()
        self._whole: Line = OrderedDict()
        self._unfinished: Line = OrderedDict()
        self._oversized: Line = OrderedDict()
        # Selected traces that are over, and wait for the processor. Large ones wait apart, and delay no other.
        self._ready: dict[bool, Line] = {False: OrderedDict(), True: OrderedDict()}
        # Since when spans have been held: of selected traces, of those that are ready, and of any other.
        self._held_since: OrderedDict[bytes, float] = OrderedDict()
        self._ready_since: deque[tuple[float, OpenTrace]] = deque()
        self._unselected_since: deque[tuple[float, Chunk]] = deque()

    @property
    def fill(self) -> float:
        """The share of its room that is in use. Open traces get half of the spool, and backlog the rest."""
        return max(self._memory / self._limits.max_memory, 2 * self._stored / self._limits.max_spool)

    def add(self, trace: OpenTrace, chunks: Sequence[Chunk], now: float) -> None:
        if trace.id in self.traces:
            self._memory, self._stored = self._memory - trace.cost, self._stored - trace.stored
        self.traces[trace.id] = trace
        was_selected = trace.selected
        trace.add(chunks)
        self._memory += trace.cost
        self._stored += trace.stored
        for chunk in chunks if was_selected == trace.selected else trace.chunks:
            if chunk.held and trace.selected:
                self._held_since.setdefault(trace.id, now)
            elif chunk.held:
                self._unselected_since.append((now, chunk))
        if not trace.closing:
            self._move(trace, self._line_for(trace), now)

    def close_due(
        self, now: float, *, draining: bool = False, behind: bool = False, stuck: bool = False
    ) -> list[OpenTrace]:
        """Makes selected traces that are over ready, and returns some of the others, which are then closing.

        While a receiver is behind its source, silence does not mean that a trace is over. `stuck` says that the disk
        has no room, and that only closing traces can make any.
        """
        due: list[OpenTrace] = []
        self._close(self._oversized, now, CloseReason.TOO_LARGE, now, due)
        if not behind:
            self._close(self._whole, now - self._quiet, CloseReason.WHOLE, now, due)
            self._close(self._unselected, now - self._quiet, CloseReason.UNSELECTED, now, due)
            self._close(self._unfinished, now - self._limits.idle, CloseReason.IDLE, now, due)
            for line in (self._whole, self._unselected) if draining else ():
                self._close(line, now, CloseReason.SHUTDOWN, now, due)
        # Room comes back only as traces are decided, so a running one stays while others still wait for that.
        if (stuck or self.fill > EVICT_AT) and not due and (self._unselected or not self.has_ready()):
            line = self._unselected or self._whole or self._unfinished
            self._close(line, now, CloseReason.EVICTED, now, due, EVICT_TRACES)
        return due

    def make_room(self, traces: int, now: float) -> list[OpenTrace]:
        """Starts to close as many unselected traces as this many new ones would evict."""
        due: list[OpenTrace] = []
        if (excess := traces - int(EVICT_AT * self._limits.max_memory - self._memory) // LEAST_COST) > 0:
            self._close(self._unselected, now, CloseReason.EVICTED, now, due, min(excess, CLOSE_TRACES))
        return due

    def has_due(self, now: float, behind: bool) -> bool:
        """Whether `close_due` left unselected traces for another call."""
        is_overdue = not behind and self._unselected and _first(self._unselected).since <= now - self._quiet
        return bool(is_overdue) or self.fill > EVICT_AT

    def has_ready(self, large: bool | None = None) -> bool:
        return any(self._ready.values()) if large is None else bool(self._ready[large])

    def wait(self, now: float) -> float:
        """How long the first of the ready traces that are not large has waited."""
        return now - _first(self._ready[False]).since if self._ready[False] else 0.0

    def held_wait(self, now: float) -> float:
        """How long the first ready trace whose spans are still held has waited."""
        while self._ready_since and not self._is_ready(*self._ready_since[0]):
            self._ready_since.popleft()
        return now - self._ready_since[0][0] if self._ready_since else 0.0

    def next_batch(self, large: bool) -> list[OpenTrace]:
        """The first of the ready traces. They stay ready until `begin` is called for them."""
        batch: list[OpenTrace] = []
        size = 0
        for trace in self._ready[large].values():
            size += trace.size
            if batch and (size > BATCH_BYTES or len(batch) == BATCH_TRACES):
                break
            batch.append(trace)
        return batch

    def begin(self, trace: OpenTrace) -> None:
        """Starts a close that covers what the trace has now."""
        if trace.line is not None:
            del trace.line[trace.id]
        trace.line, trace.closing, trace.summaries = None, len(trace.chunks), None

    def finish(self, trace: OpenTrace, now: float) -> None:
        """Ends a close. If more came meanwhile, the trace will close again."""
        del self.traces[trace.id]
        self._memory, self._stored = self._memory - trace.cost, self._stored - trace.stored
        self._held_since.pop(trace.id, None)
        if trace.closing == len(trace.chunks):
            return
        covered, later = trace.chunks[: trace.closing], trace.chunks[trace.closing :]
        sealed = trace.reason is CloseReason.TOO_LARGE
        again = OpenTrace.reopened(trace.id, trace.state, covered, sealed)
        again.summaries = trace.summaries
        self.add(again, later, now)

    def overdue(self, now: float, *, behind: bool = False) -> list[Chunk]:
        """The held chunks that may wait no longer, each once. Their traces stay open."""
        late: dict[OpenTrace, None] = {}
        while self._held_since and now - next(iter(self._held_since.values())) >= self._limits.max_hold:
            late[self.traces[self._held_since.popitem(last=False)[0]]] = None
        while self._ready_since and now - self._ready_since[0][0] >= MAX_READY_SECONDS:
            since, trace = self._ready_since.popleft()
            if self._is_ready(since, trace):
                late[trace] = None
        chunks = [chunk for trace in late for chunk in trace.held()]
        # A long job's spans wait only for as long as their trace is likely to be selected after all.
        before = now - (self._limits.max_hold if behind else min(self._quiet, self._limits.max_hold))
        # Those that have left early go too, since `fill` no longer counts them.
        while (waiting := self._unselected_since) and (waiting[0][0] <= before or not waiting[0][1].held):
            chunk = waiting.popleft()[1]
            if chunk.held and not self.traces[chunk.trace_id].selected:
                chunks.append(chunk)
        return chunks

    def is_oversized(self, trace: OpenTrace) -> bool:
        return (
            trace.sealed
            or trace.size > self._limits.max_trace_size
            or trace.spans > MAX_TRACE_SPANS
            or trace.stored > MAX_TRACE_STORED_BYTES
        )

    def _is_ready(self, since: float, trace: OpenTrace) -> bool:
        return trace.since == since and trace.line is self._ready[trace.size > BATCH_BYTES]

    def _line_for(self, trace: OpenTrace) -> Line:
        if self.is_oversized(trace):
            return self._oversized
        if not trace.selected:
            return self._unselected if trace.spans else self._unfinished
        # A parent arrives after its children, so one slow child must not close a selected trace.
        return self._whole if trace.whole else self._unfinished

    def _close(
        self, line: Line, before: float, reason: CloseReason, now: float, due: list[OpenTrace], most: int = CLOSE_TRACES
    ) -> None:
        found: list[OpenTrace] = []
        for trace in line.values():
            if trace.since > before or len(found) == most:
                break
            found.append(trace)
        for trace in found:
            trace.reason = reason
            if trace.selected:
                self._move(trace, self._ready[trace.size > BATCH_BYTES], now)
                if trace.id in self._held_since:
                    self._ready_since.append((now, trace))
            else:
                self.begin(trace)
                due.append(trace)

    def _move(self, trace: OpenTrace, line: Line, now: float) -> None:
        if trace.line is not None:
            del trace.line[trace.id]
        line[trace.id] = trace
        trace.line, trace.since = line, now


def _first(line: Line) -> OpenTrace:
    return next(iter(line.values()))
