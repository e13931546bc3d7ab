"""Sorts arriving records into chunks: new or resent, held or sent on at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from spanblame_otlp.processor import Scan
from spanblame_otlp.records import Record, Signal, UndecodableError
from spanblame_otlp.spool.assembler import Assembler
from spanblame_otlp.spool.chunks import LINK, Chunk, Filled, cut, links_of, passing, records_of
from spanblame_otlp.spool.store import Store
from spanblame_otlp.spool.trace import OpenTrace

# Each chunk repeats its resource and scope, so a small request could otherwise fill the memory.
MAX_PACKED_BYTES = 128 * 2**20
"""A request, once each trace has a copy of its resource: it is refused for good."""


class ForwardMode(Enum):
    AFTER_DECISION = auto()
    AT_ONCE = auto()
    NEVER = auto()


class Arrival(NamedTuple):
    """One request. Records that are only to be kept with their traces are the scan's `internal` ones."""

    signal: Signal
    records: Sequence[Record]
    scan: Scan


class Admission:
    """What one commit will add. Until then nothing else knows of it, so a refused request can come again."""

    def __init__(self, mode: ForwardMode, store: Store, assembler: Assembler) -> None:
        self.traces: dict[bytes, OpenTrace] = {}
        self.joining: dict[OpenTrace, list[Chunk]] = {}
        self.outgoing: list[Chunk] = []
        self.summaries: defaultdict[bytes, list[Any]] = defaultdict(list)
        self.duplicates = 0
        self._mode, self._store, self._assembler = mode, store, assembler
        self._new: dict[Signal, dict[bytes, list[Record]]] = {signal: {} for signal in Signal}
        self._passing: list[Record] = []
        self._selected: set[bytes] = set()

    def add(self, arrival: Arrival) -> None:
        signal, records, scan = arrival
        if signal is not Signal.TRACES:
            # Log records go on at once, whatever their traces do.
            self._passing += records
        self._selected |= scan.selected
        grown = self._add(signal, records)
        # A request that is resent brings none of its internal records either.
        if scan.internal and (grown or signal is not Signal.TRACES):
            grown |= self._add(Signal.LOGS, scan.internal)
        for trace_id in grown & {*scan.summaries, *(record.trace_id for record in scan.internal)}:
            self.summaries[trace_id].append(scan.summaries.get(trace_id))

    def chunks(self) -> Iterator[Filled]:
        """Call it once, after the last `add`."""
        size = 0
        for filled in self._all_chunks():
            if (size := size + filled[0].size) > MAX_PACKED_BYTES:
                raise UndecodableError("a large resource is shared by too many records; send smaller batches")
            yield filled

    def _add(self, signal: Signal, records: Sequence[Record]) -> set[bytes]:
        """Returns the ids of the traces that got something new."""
        by_id: defaultdict[bytes, list[Record]] = defaultdict(list)
        for record in records:
            by_id[record.trace_id].append(record)
        by_id.pop(b"", None)
        self._look_up(by_id)
        grown, new, are_spans = set(), self._new[signal], signal is Signal.TRACES
        for trace_id, own in by_id.items():
            trace, earlier = self.traces[trace_id], new.get(trace_id)
            if are_spans and not (own := self._without_resent(own, trace, earlier or ())):
                continue
            grown.add(trace_id)
            has_room = not (trace.size or trace.sealed) or not self._assembler.is_oversized(trace)
            if are_spans and not has_room:
                self._passing += own
            # With no room, the processor still hears of log records, though it is not handed the whole trace again.
            elif has_room or trace_id in self._selected:
                new[trace_id] = earlier + own if earlier else own
        return grown

    def _look_up(self, trace_ids: Iterable[bytes]) -> None:
        open_traces, unknown = self._assembler.traces, []
        for trace_id in trace_ids:
            if trace := open_traces.get(trace_id):
                self.traces[trace_id] = trace
            elif trace_id not in self.traces:
                unknown.append(trace_id)
        closed = self._store.recall(unknown) if unknown else {}
        for trace_id in unknown:
            self.traces[trace_id] = closed.get(trace_id) or OpenTrace(trace_id, [])

    def _without_resent(self, spans: list[Record], trace: OpenTrace, earlier: Sequence[Record]) -> list[Record]:
        """Ids only raise the suspicion: some emitters give a call's client and server spans the same ones."""
        ids = {span.span_id for span in spans}
        known = ids & trace.tree.ids if trace.spans else ()
        if len(ids) == len(spans) and not known and not earlier:
            return spans
        new = {(span.origin, span.payload): span for span in spans}
        for span in (*earlier, *(self._stored(trace, known) if known else ())):
            if span.span_id in ids:
                new.pop((span.origin, span.payload), None)
        self.duplicates += len(spans) - len(new)
        return list(new.values())

    def _stored(self, trace: OpenTrace, span_ids: set[bytes]) -> Iterator[Record]:
        for chunk in trace.chunks:
            is_wanted = chunk.signal is Signal.TRACES and any(
                link[0] in span_ids for link in LINK.iter_unpack(chunk.links)
            )
            if is_wanted and (request := self._store.read(chunk)):
                yield from records_of(chunk, request)

    def _all_chunks(self) -> Iterator[Filled]:
        forwards, holds = self._mode is not ForwardMode.NEVER, self._mode is ForwardMode.AFTER_DECISION
        for signal, new in self._new.items():
            are_spans = signal is Signal.TRACES
            goes_out = forwards and are_spans
            for trace_id, records in new.items():
                trace = self.traces[trace_id]
                selected = trace.selected or trace_id in self._selected
                # A late span goes on at once, unless the trace is yet to get its first decision.
                held = goes_out and holds and (not trace.late or (selected and not trace.state))
                joining = self.joining.setdefault(trace, [])
                for batch, parts, size in cut(records):
                    alone = selected and not (are_spans and not trace.chunks and batch is records and _has_root(batch))
                    chunk = Chunk(signal, trace_id, len(batch), size, links_of(batch), selected, held, alone)
                    joining.append(chunk)
                    if goes_out and not held:
                        self.outgoing.append(chunk)
                    yield chunk, parts
        for chunk, parts in passing(self._passing) if forwards else ():
            self.outgoing.append(chunk)
            yield chunk, parts


def _has_root(spans: Sequence[Record]) -> bool:
    """It is usually the last."""
    return any(span.remote_parent or not span.parent_id for span in reversed(spans))
