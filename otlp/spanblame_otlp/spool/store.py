"""Keeps segments, and what became of their traces, in SQLite. The caller commits, unless a method says that it does."""

import os
import shutil
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from spanblame_otlp.records import Signal
from spanblame_otlp.spool.chunks import (
    ERASED,
    Chunk,
    PackedChunk,
    Segment,
    chunks_in,
    compress,
    decompress,
    directory_of,
    entries_in,
    verified,
    with_checksum,
)
from spanblame_otlp.spool.file import SpoolError, lock_folder, open_database
from spanblame_otlp.spool.file.schema import CLOSED, HELD, NEVER_CLOSED, OPEN, PAGE_BYTES
from spanblame_otlp.spool.index import TraceIndex, as_json
from spanblame_otlp.spool.trace import CloseReason, OpenTrace

# SQLite needs room even to delete.
DISK_RESERVE_BYTES = 64 * 2**20
"""Disk that the spool leaves free: senders are told to retry."""
EXPIRE_AT_ONCE = 200
AMONG = "IN (SELECT value FROM json_each(?))"


class Store:
    def __init__(self, folder: Path, max_size: int) -> None:
        self._lock = lock_folder(folder)
        self._folder, self._max_size = folder, max_size
        try:
            self.database, self.was_damaged = open_database(folder / "spool.db")
        except SpoolError:
            os.close(self._lock)
            raise
        self.index = TraceIndex()
        # Deleted text may still be in the write-ahead log.
        self.has_deleted = True
        self._last_read: tuple[int, bytes] = 0, b""
        # After a salvage, a row may name a segment that is gone, whose id must not be given again.
        tables = (("id", "segments"), ("segment", "queue"), ("segment", "status"), ("segment", "states"))
        self._ids = count(1 + max(self.value(f"SELECT max({key}) FROM {table}") or 0 for key, table in tables))

    def close(self) -> None:
        self.database.close()
        self.index.close()
        os.close(self._lock)

    def value(self, query: str, *parameters: object) -> Any:
        rows = self.database.execute(query, parameters).fetchall()
        return rows[0][0] if rows else None

    def room(self) -> tuple[int, int]:
        """The bytes in use, and the most there can be: the cap, or less on a disk that is nearly full."""
        size = self.value("PRAGMA page_count") * PAGE_BYTES
        used = size - self.value("PRAGMA freelist_count") * PAGE_BYTES
        return used, min(self._max_size, size + max(0, shutil.disk_usage(self._folder).free - DISK_RESERVE_BYTES))

    def owes_records(self) -> bool:
        return bool(self.value("SELECT 1 FROM queue LIMIT 1") or self.value("SELECT 1 FROM status WHERE held LIMIT 1"))

    def add(self, segments: Sequence[Segment]) -> None:
        """Gives the chunks their places. Once this is committed, call `add_to_index`."""
        rows, statuses = [], []
        for segment in segments:
            number, chunks, stored, records = next(self._ids), segment.chunks, len(segment.data), 0
            size = chunks[-1].offset + chunks[-1].size
            for chunk in chunks:
                chunk.segment, chunk.stored = number, stored * chunk.size // size
                records += chunk.records
            rows.append((number, chunks[0].signal, records, directory_of(chunks), segment.data))
            if chunks[0].trace_id:
                statuses.append(_status(chunks))
        self.database.executemany("INSERT INTO segments VALUES (?, ?, ?, ?, ?)", rows)
        self.database.executemany("INSERT INTO status VALUES (?, ?, ?, ?, 0)", statuses)

    def add_to_index(self, segments: Sequence[Segment]) -> None:
        rows = [segment.chunks for segment in segments if segment.chunks[0].trace_id]
        self.index.add({chunks[0].segment: [chunk.trace_id for chunk in chunks] for chunks in rows})

    def data(self, segment: int) -> bytes | None:
        """None if it is damaged. Neighbouring chunks are often read in turn, so the last segment is remembered."""
        if self._last_read[0] != segment:
            if (stored := verified(self.value("SELECT data FROM segments WHERE id = ?", segment))) is None:
                return None
            self._last_read = segment, decompress(stored)
        return self._last_read[1]

    def read(self, chunk: Chunk) -> bytes | None:
        data = self.data(chunk.segment)
        return data and data[chunk.offset : chunk.offset + chunk.size]

    def packed(self, chunks: Sequence[Chunk]) -> dict[Chunk, PackedChunk]:
        """Those that are not damaged."""
        query, packed = f"SELECT id, data FROM segments WHERE id {AMONG}", {}
        rows = self.database.execute(query, [as_json([chunk.segment for chunk in chunks if chunk.selected])])
        stored = {segment: verified(data) for segment, data in rows}
        for chunk in chunks:
            if not chunk.selected and (request := self.read(chunk)):
                packed[chunk] = PackedChunk(chunk.signal, chunk.trace_id, chunk.links, compress(request))
            elif chunk.selected and (data := stored.get(chunk.segment)):
                end = 0 if chunk.alone else chunk.offset + chunk.size
                packed[chunk] = PackedChunk(chunk.signal, chunk.trace_id, chunk.links, data, chunk.offset, end)
        return packed

    def recall(self, trace_ids: list[bytes]) -> dict[bytes, OpenTrace]:
        """Those of these traces that have closed before, as they were then."""
        traces = {}
        for trace_id, segments in self.index.find(trace_ids).items():
            state, is_sealed = self._state(trace_id, segments)
            chunks = () if is_sealed else self._chunks(trace_id, segments)
            traces[trace_id] = OpenTrace.reopened(trace_id, state, chunks, is_sealed)
        return traces

    def recover(self) -> tuple[list[tuple[OpenTrace, list[Chunk]]], int]:
        """Builds the index. Returns the traces that were left open, with their open chunks, and the held spans lost."""
        left_open: defaultdict[bytes, list[Chunk]] = defaultdict(list)
        unreadable, adopted = [], []
        query = """SELECT id, signal, directory, length(data), flags FROM segments LEFT JOIN status ON segment = id
            WHERE directory != x'' ORDER BY id"""
        for segment, signal, stored_directory, size, stored_flags in self.database.execute(query):
            if not (directory := verified(stored_directory)):
                unreadable.append((segment,))
                continue
            entries, flags = entries_in(directory), verified(stored_flags)
            self.index.add({segment: [entry[0] for entry in entries if entry[0] != ERASED]})
            if is_orphan := flags is None or len(flags) != len(entries):
                # Its spans may not have gone out.
                flags = bytes([HELD if signal == Signal.TRACES else OPEN]) * len(entries)
            if flags and any(flags):
                chunks = list(chunks_in(segment, Signal(signal), directory, size))
                for chunk, flag in zip(chunks, flags, strict=True):
                    if flag != CLOSED and chunk.trace_id != ERASED:
                        chunk.held = flag == HELD
                        left_open[chunk.trace_id].append(chunk)
                adopted += [_status(chunks)] if is_orphan else []
        with self.database:
            self.database.executemany("REPLACE INTO status VALUES (?, ?, ?, ?, 0)", adopted)
            self.database.executemany("DELETE FROM segments WHERE id = ?", unreadable)
            query = "DELETE FROM status WHERE segment NOT IN (SELECT id FROM segments) RETURNING held"
            lost = sum(max(held, 0) for (held,) in self.database.execute(query).fetchall())
        return [self._reopened(trace_id, chunks) for trace_id, chunks in left_open.items()], lost

    def release(self, chunks: Iterable[Chunk]) -> None:
        self._flag(chunks, OPEN)

    def record_closes(self, closes: Sequence[tuple[OpenTrace, bytes]], now: float, position: int) -> None:
        """Takes each closing trace and its new state."""
        covered = [chunk for trace, _ in closes for chunk in trace.chunks[trace.closed : trace.closing]]
        # A selected trace must stay whole for as long as it can close again. Any other would only pin its neighbours.
        earlier = [chunk for trace, _ in closes if trace.selected for chunk in trace.chunks[: trace.closed]]
        self._flag(covered, CLOSED)
        query = f"UPDATE status SET closed_at = ?, position = ? WHERE segment {AMONG}"
        renewed = {chunk.segment for chunk in (*covered, *earlier) if chunk.alone or not chunk.selected}
        self.database.execute(query, [now, position, as_json(renewed)])
        # Selected traces must not keep each other's text, so a segment that they share dates from its first close.
        query = f"UPDATE status SET closed_at = iif(closed_at < 0, ?, closed_at), position = ? WHERE segment {AMONG}"
        self.database.execute(query, [now, position, as_json({chunk.segment for chunk in covered} - renewed)])
        seals = CloseReason.TOO_LARGE
        states = [
            (max([chunk.segment for chunk in trace.chunks[: trace.closing]]), trace.id, state, trace.reason is seals)
            for trace, state in closes
            if state or trace.state or trace.reason is seals
        ]
        self.database.executemany("REPLACE INTO states VALUES (?, ?, ?, ?)", states)

    def expire(self, closed_before: float, delivered: float, keep: Container[bytes], now: float) -> bool:
        """Erases some of the delivered traces that closed first, and commits. Returns whether to call it again.

        A segment keeps only the chunks of traces to `keep`, and of selected ones that have closed again since.
        """
        due, last = self._expired(closed_before, delivered)
        if not due:
            return False
        erased, is_moved = [], False
        with self.database:
            for segment in due:
                directory = verified(self.value("SELECT directory FROM segments WHERE id = ?", segment)) or b""
                entries = entries_in(directory)
                trace_ids = [entry[0] for entry in entries if entry[0] != ERASED]
                is_shared_by_selected = len(entries) > 1 and all(selected for *_, selected in entries)
                later = self._closed_after(last, trace_ids) if is_shared_by_selected else {}
                gone = [trace_id for trace_id in trace_ids if trace_id not in keep and trace_id not in later]
                if len(gone) == len(trace_ids):
                    for table, key in (("segments", "id"), ("status", "segment"), ("states", "segment")):
                        self.database.execute(f"DELETE FROM {table} WHERE {key} = ?", [segment])
                    erased.append((segment, gone))
                    continue
                is_moved |= bool(later)
                again = min(later.values(), default=now)
                self.database.execute("UPDATE status SET closed_at = ? WHERE segment = ?", [again, segment])
                if gone:
                    self._erase(segment, directory, set(gone))
                    erased.append((segment, gone))
        for segment, gone in erased:
            self.index.remove(segment, gone)
            self.has_deleted, self._last_read = True, (0, b"")
        return is_moved or bool(erased)

    def empty_log(self) -> None:
        """Deleting overwrites text in the database, but its write-ahead log has copies until it is cut."""
        self.database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        self.has_deleted = False

    def _expired(self, closed_before: float, delivered: float) -> tuple[list[int], float]:
        """With when the last of them closed. Those that closed together expire together, leaving no trace a hole."""
        due: list[int] = []
        query = "SELECT segment, closed_at, position FROM status WHERE closed_at >= 0 ORDER BY closed_at"
        rows, last = self.database.execute(query), NEVER_CLOSED
        for segment, closed_at, position in rows:
            if closed_at > closed_before or position > delivered or (len(due) >= EXPIRE_AT_ONCE and closed_at != last):
                break
            due.append(segment)
            last = closed_at
        rows.close()
        return due, last

    def _closed_after(self, time: float, trace_ids: list[bytes]) -> dict[bytes, float]:
        """Those of these traces that have closed since then, and when they last did."""
        query, places = f"SELECT max(closed_at) FROM status WHERE segment {AMONG}", self.index.find(trace_ids)
        times = {trace_id: self.value(query, as_json(own)) for trace_id, own in places.items() if len(own) > 1}
        return {trace_id: closed_at for trace_id, closed_at in times.items() if closed_at > time}

    def _erase(self, segment: int, directory: bytes, trace_ids: set[bytes]) -> None:
        """The chunks become zeros, which take no room, so that the others keep their places."""
        if (stored := self.data(segment)) is None:
            return
        data, chunks = bytearray(stored), list(chunks_in(segment, Signal.TRACES, directory, 0))
        for chunk in chunks:
            if chunk.trace_id in trace_ids:
                data[chunk.offset : chunk.offset + chunk.size] = bytes(chunk.size)
                chunk.trace_id = ERASED
        row = directory_of(chunks), with_checksum(compress(bytes(data))), segment
        self.database.execute("UPDATE segments SET directory = ?, data = ? WHERE id = ?", row)
        self._last_read = 0, b""

    def _flag(self, chunks: Iterable[Chunk], flag: int) -> None:
        alone, by_segment = [], defaultdict(list)
        for chunk in chunks:
            if chunk.alone:
                alone.append(chunk.segment)
            else:
                by_segment[chunk.segment].append(chunk)
        query = f"UPDATE status SET flags = ?, held = 0 WHERE segment {AMONG}"
        self.database.execute(query, [with_checksum(bytes([flag])), as_json(alone)])
        for segment, own in by_segment.items():
            # Flags that are damaged stay so, and the next start holds the whole segment again.
            if flags := bytearray(verified(self.value("SELECT flags FROM status WHERE segment = ?", segment)) or b""):
                for chunk in own:
                    flags[chunk.number] = flag
                row = with_checksum(bytes(flags)), sum([chunk.records for chunk in own if chunk.held]), segment
                self.database.execute("UPDATE status SET flags = ?, held = held - ? WHERE segment = ?", row)

    def _state(self, trace_id: bytes, segments: list[int]) -> tuple[bytes, bool]:
        query = "SELECT state, sealed FROM states WHERE segment = ? AND trace_id = ?"
        for segment in reversed(segments):
            for state, is_sealed in self.database.execute(query, [segment, trace_id]).fetchall():
                return state, bool(is_sealed)
        return b"", False

    def _chunks(self, trace_id: bytes, segments: list[int]) -> list[Chunk]:
        query, chunks = "SELECT signal, directory, length(data) FROM segments WHERE id = ?", list[Chunk]()
        for segment in segments:
            for signal, directory, size in self.database.execute(query, [segment]).fetchall():
                chunks += chunks_in(segment, Signal(signal), verified(directory) or b"", size, trace_id)
        return chunks

    def _reopened(self, trace_id: bytes, chunks: list[Chunk]) -> tuple[OpenTrace, list[Chunk]]:
        segments, places = self.index.find([trace_id])[trace_id], {(chunk.segment, chunk.number) for chunk in chunks}
        stored = self._chunks(trace_id, segments) if len(segments) > 1 or len(chunks) > 1 else []
        closed = [chunk for chunk in stored if (chunk.segment, chunk.number) not in places]
        state, is_sealed = self._state(trace_id, segments)
        return OpenTrace.reopened(trace_id, state, closed, is_sealed), chunks


def _status(chunks: list[Chunk]) -> tuple[int, bytes, int, float]:
    flags = bytes([HELD if chunk.held else OPEN for chunk in chunks])
    return chunks[0].segment, with_checksum(flags), sum([c.records for c in chunks if c.held]), NEVER_CLOSED
