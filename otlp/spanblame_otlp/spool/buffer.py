"""Moves records from arrival to the export queue, a transaction a step.

Memory changes only after a commit, so a failed write can simply be tried again.
"""

import logging
from collections import ChainMap, Counter
from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from spanblame_otlp.meter import NOUNS, Meter
from spanblame_otlp.processor import ClosedTrace, Decision, Message
from spanblame_otlp.records import OverloadedError, Record, Signal
from spanblame_otlp.spool.admission import Admission, Arrival, ForwardMode
from spanblame_otlp.spool.assembler import Assembler, Limits
from spanblame_otlp.spool.chunks import LINK, Chunk, PackedChunk, passing, segments_of
from spanblame_otlp.spool.file import SpoolError
from spanblame_otlp.spool.outbox import OutboxTable
from spanblame_otlp.spool.queue import Annotations, ExportQueue
from spanblame_otlp.spool.store import Store
from spanblame_otlp.spool.trace import CloseReason, OpenTrace

# The rows and index entries that come with each segment, and with each chunk and record in it.
SEGMENT_OVERHEAD, CHUNK_OVERHEAD = 200, 30
# Delivered traces are kept only in this share of the spool, so that a fuller one always means backlog.
RETAIN_UP_TO = 0.5
MAX_RETAINED_CHUNKS = 1_500_000
"""Traces that are kept for late spans and scores, counted once for each request: the oldest expire early."""
MAX_ERASE_SECONDS = 30
"""How long deleted text stays in the spool's write-ahead log: the log is cut."""

log = logging.getLogger(__name__)


class TraceBuffer:
    def __init__(
        self,
        folder: Path,
        limits: Limits,
        mode: ForwardMode,
        destinations: Mapping[str, bool],
        consumers: Sequence[str],
        meter: Meter,
        now: Callable[[], float],
    ) -> None:
        """Takes each destination's name, and whether it is optional."""
        self.now, self._limits, self._meter = now, limits, meter
        self._mode = mode if destinations else ForwardMode.NEVER
        self.store = Store(folder, limits.max_spool)
        if not destinations and self.store.owes_records():
            self.store.close()
            raise SpoolError(f"{folder} holds undelivered data; give a destination, or choose another data folder")
        self.queue = ExportQueue(self.store, destinations)
        self.outbox = OutboxTable(self.store, consumers, limits.max_spool, meter)
        self.assembler = Assembler(limits)
        self.held_spans = 0
        # The size of the last request that found no room, until there is some.
        self.refused_size = 0
        self._log_emptied_at = now()
        self._closing: list[OpenTrace] = []
        self._overdue: list[Chunk] = []
        meter.count("spool_damaged", amount=self.store.was_damaged)
        left_open, lost = self.store.recover()
        for trace, chunks in left_open:
            trace.summaries = [None]
            self.assembler.add(trace, chunks, now())
            self.held_spans += sum(chunk.records for chunk in chunks if chunk.held)
        for name in destinations:
            self._drop(name, Signal.TRACES, lost, "damaged", "their part of the spool is damaged")
        for (name, signal), records in self.queue.abandoned.items():
            self._drop(name, signal, records, "removed", "it is no longer a destination")

    def take_in(self, arrivals: Sequence[Arrival]) -> list[Any]:
        """Returns, with the summaries of what was new, once all of it is on disk."""
        coming = len({record.trace_id for arrival in arrivals for record in arrival.records})
        while not self._closing and self._close_unselected(partial(self.assembler.make_room, coming, self.now())):
            pass
        if self.assembler.fill >= 1:
            raise OverloadedError("too many traces are open")
        admission = Admission(self._mode, self.store, self.assembler)
        for arrival in arrivals:
            admission.add(arrival)
        segments = list(segments_of(admission.chunks()))
        size = sum([len(row.data) + SEGMENT_OVERHEAD + CHUNK_OVERHEAD * len(row.chunks) for row in segments])
        size += LINK.size * sum(len(arrival.records) for arrival in arrivals) if size else 0
        if not self._make_room(size, ChainMap(admission.traces, self.assembler.traces)):
            raise OverloadedError("the spool is full")
        now = self.now()
        with self.queue.transaction():
            self.store.add(segments)
            self.queue.push(admission.outgoing, now)
        self.store.add_to_index(segments)
        for trace, chunks in admission.joining.items():
            self.assembler.add(trace, chunks, now)
        self.held_spans += sum([chunk.records for row in segments for chunk in row.chunks if chunk.held])
        for trace_id, summaries in admission.summaries.items():
            if known := self.assembler.traces.get(trace_id):
                known.summaries = known.summaries or []
                known.summaries += summaries
        received = Counter({Signal.TRACES: -admission.duplicates})
        for arrival in arrivals:
            received[arrival.signal] += len(arrival.records)
        for signal, records in received.items():
            self._meter.count(f"{NOUNS[signal]}_received", amount=records)
        self._meter.count("spans_duplicate", amount=admission.duplicates)
        return [summary for own in admission.summaries.values() for summary in own if summary is not None]

    def advance(self, draining: bool, behind: bool) -> bool:
        """Does what the passing of time asks for. Returns whether more is left to do."""
        now = self.now()
        stuck = behind and self.refused_size > 0 and not any(map(self.queue.pending, self.queue.cursors))
        due = partial(self.assembler.close_due, now, draining=draining, behind=behind, stuck=stuck)
        has_closed = self._close_unselected(due)
        self._overdue += self.assembler.overdue(now, behind=behind)
        self.release(self._overdue)
        self._overdue = []
        return has_closed if draining else self._tidy(now) or (has_closed and self.assembler.has_due(now, behind))

    def next_batch(self, large: bool) -> list[ClosedTrace]:
        """Some of the selected traces that are over. Each must get a decision."""
        traces = self.assembler.next_batch(large)
        packed = self.store.packed([chunk for trace in traces for chunk in trace.chunks])
        closed = [_as_closed(trace, packed) for trace in traces]
        for trace in traces:
            self.assembler.begin(trace)
        return closed

    def decide(self, decisions: Sequence[Decision]) -> None:
        closes, annotations, records = [], dict[Chunk, Annotations](), list[Record]()
        for decision in decisions:
            trace = self.assembler.traces[decision.trace_id]
            closes.append((trace, decision.state))
            if decision.annotations and (placed := _placed(trace, decision.annotations)):
                annotations |= placed
            elif decision.annotations and decision.fallback:
                records.append(decision.fallback())
            records += decision.records
        self._close(closes, records, [message for decision in decisions for message in decision.outbox], annotations)

    def emit(self, records: Sequence[Record], messages: Sequence[Message]) -> None:
        self._close([], records, messages)

    def release(self, chunks: Sequence[Chunk]) -> None:
        """Sends held spans on without a decision. Their traces stay open."""
        if held := list(dict.fromkeys(chunk for chunk in chunks if chunk.held)):
            with self.queue.transaction():
                self.store.release(held)
                self.queue.push(held, self.now())
            self._mark_released(held)

    def release_all(self) -> None:
        self.release([chunk for trace in self.assembler.traces.values() for chunk in trace.chunks])

    def _close_unselected(self, due: Callable[[], list[OpenTrace]]) -> bool:
        """What the assembler has handed over stays here until it is committed."""
        self._closing = closing = self._closing or due()
        if closing:
            self._close([(trace, trace.state) for trace in closing])
            self._closing = []
        return bool(closing)

    def _close(
        self,
        closes: Sequence[tuple[OpenTrace, bytes]],
        records: Sequence[Record] = (),
        messages: Sequence[Message] = (),
        annotations: Mapping[Chunk, Annotations] = {},
    ) -> None:
        """Records the traces' new states and queues all that goes out in one step, so that a restart repeats none."""
        now, records = self.now(), records if self.queue.cursors else ()
        held = [chunk for trace, _ in closes for chunk in trace.chunks[trace.closed : trace.closing] if chunk.held]
        segments = list(segments_of(passing(records)))
        with self.queue.transaction():
            self.store.add(segments)
            self.queue.push([*held, *(chunk for row in segments for chunk in row.chunks)], now, annotations)
            self.store.record_closes(closes, now, self.queue.ends[Signal.TRACES])
            self.outbox.add(messages)
        self.outbox.count(messages)
        self._mark_released(held)
        for signal, count in Counter(record.signal for record in records).items():
            self._meter.count(f"{NOUNS[signal]}_added", amount=count)
        first_closes = [t.reason for t, state in closes if t.spans and (not t.late or (state and not t.state))]
        for reason, count in Counter(first_closes).items():
            self._meter.count("traces_closed", reason, amount=count)
        for trace, state in closes:
            trace.state = state
            self.assembler.finish(trace, now)

    def _mark_released(self, chunks: Sequence[Chunk]) -> None:
        for chunk in chunks:
            chunk.held = False
            self.held_spans -= chunk.records

    def _tidy(self, now: float) -> bool:
        self.outbox.trim()
        used, capacity = self.store.room()
        is_crowded = used > RETAIN_UP_TO * capacity or self.store.index.size > MAX_RETAINED_CHUNKS
        if self._expire(now if is_crowded else now - self._limits.retention, self.assembler.traces):
            return True
        if self.refused_size and used + min(self.refused_size, capacity // 4) <= capacity:
            self.refused_size = 0
        if self.store.has_deleted and now - self._log_emptied_at >= min(MAX_ERASE_SECONDS, self._limits.retention):
            self.store.empty_log()
            self._log_emptied_at = now
        return False

    def _expire(self, closed_before: float, keep: Container[bytes]) -> bool:
        return self.store.expire(closed_before, self.queue.delivered_spans(), keep, self.now())

    def _make_room(self, size: int, in_use: Container[bytes]) -> bool:
        """Gives up delivered traces first, and then the backlog of optional destinations."""
        while size and (room := self.store.room())[0] + size > room[1]:
            if self._expire(self.now(), in_use):
                continue
            if size > room[1] or not (shed := self.queue.shed(size)):
                self.refused_size = size
                return False
            cursor, dropped = shed
            self._meter.count(f"{NOUNS[cursor.signal]}_dropped", cursor.destination, "spool_full", amount=dropped)
        return True

    def _drop(self, destination: str, signal: Signal, records: int, reason: str, cause: str) -> None:
        if records:
            self._meter.count(f"{NOUNS[signal]}_dropped", destination, reason, amount=records)
            log.warning("Dropped %d %s for %s: %s.", records, NOUNS[signal], destination, cause)


def _as_closed(trace: OpenTrace, packed: Mapping[Chunk, PackedChunk]) -> ClosedTrace:
    chunks, is_whole = tuple([packed[chunk] for chunk in trace.chunks if chunk in packed]), trace.whole
    was_cut_off = trace.reason is CloseReason.TOO_LARGE or (not is_whole and trace.reason is CloseReason.EVICTED)
    truncated = was_cut_off or len(chunks) < len(trace.chunks)
    complete = is_whole and not trace.closed and not truncated
    summaries = tuple(trace.summaries or ())
    return ClosedTrace(trace.id, trace.state, trace.size, bool(trace.spans), complete, truncated, summaries, chunks)


def _placed(trace: OpenTrace, annotations: Mapping[bytes, bytes]) -> dict[Chunk, Annotations]:
    """The annotations by held chunk. There are none if a span of theirs is not held."""
    left, placed = dict(annotations), dict[Chunk, Annotations]()
    for chunk in trace.chunks[trace.closed : trace.closing]:
        links = enumerate(LINK.iter_unpack(chunk.links)) if chunk.held else ()
        if own := {number: left.pop(link[0]) for number, link in links if link[0] in left}:
            placed[chunk] = own
    return {} if left else placed
