"""What the pipeline asks of the program that processes its traces. Only plain, picklable data passes either way."""

from collections.abc import AsyncGenerator, Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from spanblame_otlp.records import Record, Signal
from spanblame_otlp.spool.chunks import PackedChunk


class Scan(NamedTuple):
    """What a processor makes of one request, without reading it closely."""

    # The ids of the traces that it wants to process. Any other trace is forwarded without it.
    selected: frozenset[bytes] = frozenset()
    # By trace id, something small to hand back when the trace closes. It is kept in memory alone.
    summaries: Mapping[bytes, Any] = {}
    # Log records to keep with the traces that they name, and never to export. The two fields above cover them too.
    internal: Sequence[Record] = ()


class ClosedTrace(Struct):
    """All that has come of a selected trace. It closes again whenever more comes, but never twice at a time."""

    id: bytes
    # What its last decision asked to keep, or nothing.
    state: bytes
    # Its bytes, uncompressed.
    size: int
    has_spans: bool
    # It is whole, and closes for the first time, so `summaries` cover all of it.
    complete: bool
    # A part of it is missing here: it outgrew the limit, or was damaged on disk.
    truncated: bool
    # Those that scans have made since it last closed. None stands for one that was not given, or that a restart lost.
    summaries: tuple[Any, ...]
    chunks: tuple[PackedChunk, ...]

    def records(self) -> Iterator[Record]:
        """Its spans and log records, in the order of arrival. It unpacks about 1 MiB at a time."""
        for chunk in self.chunks:
            yield from chunk.records()


class Message(NamedTuple):
    """A row for the outbox."""

    consumer: str
    body: bytes


class Decision(Struct):
    """What becomes of a closed trace. All of it is committed in the transaction that releases the trace's spans."""

    trace_id: bytes
    # Handed back at the trace's next close, also after a restart. While it is empty, late spans are held again.
    state: bytes
    # By span id, serialised span fields to add, provided that all of these spans are still held.
    annotations: Mapping[bytes, bytes] = {}
    # Makes the span to export if they are not, which is rare.
    fallback: Callable[[], Record] | None = None
    # Spans and log records to export in any case. They may belong to any trace.
    records: Sequence[Record] = ()
    outbox: Sequence[Message] = ()


class Processor(Protocol):
    """The pipeline calls these on the event loop, outside any transaction."""

    @property
    def concurrency(self) -> int:
        """How many calls of `process` may be working towards their first yield."""

    def scan(self, signal: Signal, request: bytes, records: Sequence[Record]) -> Scan:
        """Looks at a request before it is spooled. It may yet be refused and come again, so count nothing here."""

    def accepted(self, summaries: Sequence[Any]) -> None:
        """Gets the summaries of what is now on disk and was no duplicate."""

    def process(self, traces: Sequence[ClosedTrace], load: float) -> AsyncGenerator[Sequence[Decision], None]:
        """Yields the quick decisions first, and slow ones as they come. Each yield returns once they are on disk.

        `load` runs from 0 to 1 as closed traces wait longer or fill their room. Near 1, decide without reading.
        A trace that has no decision when this ends or raises goes out unchanged.
        """
