"""What is ready to go out: one queue on disk for each signal, and each destination's place in it."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from spanblame_otlp.records import Signal, with_fields
from spanblame_otlp.spool.chunks import Chunk, verified, with_checksum
from spanblame_otlp.spool.store import Store

# Under the 4 MiB that gRPC servers accept by default.
MAX_EXPORT_BYTES = 3 * 2**20
"""A request to a destination: it is split, unless it is one record."""
# Where a run of chunks starts and ends in its segment.
RANGE = struct.Struct("<II")

# By their numbers in their chunk, the serialised fields to add to spans.
Annotations = Mapping[int, bytes]


@dataclass(eq=False)
class Cursor:
    destination: str
    signal: Signal
    optional: bool
    # Every record up to here was delivered or dropped.
    done: int
    # The records up to here need not be read again. Of those, `in_flight` are being sent.
    taken: int
    in_flight: int = 0
    # While attempts to send fail, how far the destination had got with spans when they began to.
    failing_from: int | None = None


class Taken(NamedTuple):
    request: bytes
    records: int
    damaged: int
    start: int


class ExportQueue:
    def __init__(self, store: Store, destinations: Mapping[str, bool]) -> None:
        """Takes each destination's name, and whether it is optional."""
        self._store, self._database = store, store.database
        self.cursors: list[Cursor] = []
        self.ends: dict[Signal, int] = {}
        # For each destination that is no longer there, the records that it never got.
        self.abandoned: dict[tuple[str, Signal], int] = {}
        for signal in Signal:
            query = "SELECT destination, position FROM cursors WHERE signal = ?"
            saved = dict(self._database.execute(query, [signal.value]))
            last = store.value("SELECT max(position) FROM queue WHERE signal = ?", signal.value)
            end = self.ends[signal] = max([last or 0, *saved.values()])
            for name, optional in destinations.items():
                # A new name starts at the oldest backlog, so that correcting a URL loses nothing.
                position = saved.get(name, min(saved.values(), default=0))
                self.cursors.append(Cursor(name, signal, optional, position, position))
            # So each new name takes the place of one that is gone.
            gone = sorted(saved.keys() - destinations.keys(), key=saved.__getitem__)
            for name in gone[len(destinations.keys() - saved.keys()) :]:
                self.abandoned[name, signal] = end - saved[name]
        if destinations:
            with self._database:
                self._database.execute("DELETE FROM cursors")
                self._save(self.cursors)
                for signal in Signal:
                    self._delete_passed(signal, min(c.done for c in self.cursors if c.signal is signal))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        ends = dict(self.ends)
        try:
            with self._database:
                yield
        except BaseException:
            self.ends = ends
            raise

    def push(self, chunks: Iterable[Chunk], now: float, annotations: Mapping[Chunk, Annotations] = {}) -> None:
        """Call inside `transaction`."""
        runs, rows, annotated = defaultdict(list), [], []
        for chunk in chunks:
            runs[chunk if chunk in annotations else chunk.segment].append(chunk)
        for own in runs.values():
            first, records = own[0], sum([chunk.records for chunk in own])
            position = self.ends[first.signal] = self.ends[first.signal] + records
            ranges = b"" if first.alone else _ranges(own)
            if first in annotations:
                fields = msgspec.msgpack.encode([first.segment, ranges, annotations[first]])
                annotated.append((position, with_checksum(fields)))
            rows.append((first.signal, position, first.segment, records, with_checksum(ranges), now))
        self._database.executemany("INSERT INTO queue VALUES (?, ?, ?, ?, ?, ?)", rows)
        self._database.executemany("REPLACE INTO annotations VALUES (?, ?)", annotated)

    def pending(self, cursor: Cursor) -> int:
        return self.ends[cursor.signal] - cursor.taken + cursor.in_flight

    def oldest(self, cursor: Cursor) -> float | None:
        """When the first record that the destination still lacks was queued."""
        query = "SELECT queued_at FROM queue WHERE signal = ? AND position > ? ORDER BY position LIMIT 1"
        queued_at: float | None = self._store.value(query, cursor.signal.value, cursor.done)
        return queued_at

    def delivered_spans(self) -> float:
        """The position up to which the queue of spans needs none of its segments."""
        first = self._store.value("SELECT min(position) FROM queue WHERE signal = 'traces'")
        return float("inf") if first is None else first - 1

    def take(self, cursor: Cursor) -> Taken:
        """The next request for a destination."""
        requests: list[bytes] = []
        records = size = 0
        start, end = cursor.taken, self.ends[cursor.signal]
        query = """SELECT position, segment, records, ranges, fields FROM queue LEFT JOIN annotations USING (position)
            WHERE signal = ? AND position > ? ORDER BY 1"""
        rows = self._database.execute(query, (cursor.signal.value, start))
        for position, segment, count, stored_ranges, stored_fields in rows:
            data, ranges = self._store.data(segment), verified(stored_ranges)
            if data is None or ranges is None:
                continue
            request = b"".join([data[first:last] for first, last in RANGE.iter_unpack(ranges)]) if ranges else data
            if stored := verified(stored_fields):
                # Each signal counts its own positions, and a salvage may give one again, so these name their chunk.
                *place, fields = msgspec.msgpack.decode(stored)
                if place == [segment, ranges]:
                    request = with_fields(cursor.signal, request, fields)
            if requests and size + len(request) > MAX_EXPORT_BYTES:
                end = max(position - count, start + 1)
                break
            requests.append(request)
            records, size = records + count, size + len(request)
        rows.close()
        cursor.taken = end
        cursor.in_flight += records
        return Taken(b"".join(requests), records, max(0, end - start - records), start)

    def note_attempt(self, cursor: Cursor, in_flight: int, failed: bool) -> None:
        """It touches no disk, so any thread may call it."""
        cursor.in_flight = in_flight
        if not failed:
            cursor.failing_from = None
        elif cursor.failing_from is None:
            cursor.failing_from = self._spans_cursor(cursor).done

    def settle(self, cursor: Cursor, done: int) -> None:
        """Notes that every record up to this position is dealt with."""
        if done <= cursor.done:
            return
        others = (other.done for other in self.cursors if other.signal is cursor.signal and other is not cursor)
        with self._database:
            self._database.execute("REPLACE INTO cursors VALUES (?, ?, ?)", (*_key(cursor), done))
            self._delete_passed(cursor.signal, min([done, *others]))
        cursor.done = done

    def shed(self, size: int) -> tuple[Cursor, int] | None:
        """Drops about `size` bytes of the oldest backlog that no required destination needs. Counts its records."""
        behind = [c for c in self.cursors if self._may_shed(c) and c.done < self._needed_after(c.signal)]
        if not behind:
            return None
        cursor = min(behind, key=lambda candidate: self.oldest(candidate) or 0)
        end = cursor.taken
        rows = self._database.execute(
            """SELECT position, ifnull(length(data), 0) FROM queue LEFT JOIN segments ON id = segment
            WHERE queue.signal = ? AND position > ? ORDER BY position""",
            (cursor.signal.value, cursor.taken),
        )
        while size > 0:
            end, freed = rows.fetchone() or (self.ends[cursor.signal], size)
            size -= freed
        rows.close()
        dropped = max(0, min(end, self._needed_after(cursor.signal)) - cursor.taken)
        self.settle(cursor, cursor.taken + dropped)
        cursor.taken += dropped
        return cursor, dropped

    def _may_shed(self, cursor: Cursor) -> bool:
        """Logs or metrics that a destination keeps refusing must not stop the spans that it takes."""
        spans = self._spans_cursor(cursor)
        is_refused = cursor.failing_from is not None and spans.failing_from is None and spans.done > cursor.failing_from
        return cursor.optional or is_refused

    def _spans_cursor(self, cursor: Cursor) -> Cursor:
        return next(c for c in self.cursors if c.destination == cursor.destination and c.signal is Signal.TRACES)

    def _needed_after(self, signal: Signal) -> int:
        required = (cursor.done for cursor in self.cursors if cursor.signal is signal and not self._may_shed(cursor))
        return min(required, default=self.ends[signal])

    def _delete_passed(self, signal: Signal, position: int) -> None:
        # A trace's segments stay until its retention is over.
        deleted = self._database.execute(
            """DELETE FROM segments WHERE directory = x''
            AND id IN (SELECT segment FROM queue WHERE signal = ? AND position <= ?)""",
            (signal.value, position),
        )
        self._store.has_deleted |= deleted.rowcount > 0
        self._database.execute("DELETE FROM queue WHERE signal = ? AND position <= ?", (signal.value, position))
        if signal is Signal.TRACES:
            self._database.execute("DELETE FROM annotations WHERE position <= ?", [position])

    def _save(self, cursors: Iterable[Cursor]) -> None:
        self._database.executemany("REPLACE INTO cursors VALUES (?, ?, ?)", [(*_key(c), c.done) for c in cursors])


def _key(cursor: Cursor) -> tuple[str, str]:
    return cursor.destination, cursor.signal.value


def _ranges(chunks: list[Chunk]) -> bytes:
    """Neighbours make one range."""
    edges: list[int] = []
    for offset, size in sorted([(chunk.offset, chunk.size) for chunk in chunks]):
        if edges and edges[-1] == offset:
            edges[-1] += size
        else:
            edges += offset, offset + size
    return struct.pack(f"<{len(edges)}I", *edges)
