"""Copies a spool of format 1, which had a row for each chunk, into a current one. It reads on past any damage."""

import sqlite3
import zlib
from contextlib import suppress
from typing import Any

import cramjam

from spanblame_otlp.records import Signal, split
from spanblame_otlp.spool.chunks import Chunk, compress, directory_of, links_of, with_checksum
from spanblame_otlp.spool.file.salvage import WHOLE_SEGMENT, readable_rows
from spanblame_otlp.spool.file.schema import CLOSED, HELD, NEVER_CLOSED, OPEN

_DAMAGE = (ValueError, TypeError, sqlite3.IntegrityError, sqlite3.ProgrammingError)


def copy_format_1(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    for row in readable_rows(old, "pieces"):
        with suppress(*_DAMAGE):
            _copy_piece(old, new, *row)
    for row in readable_rows(old, "waiting"):
        with suppress(*_DAMAGE):
            piece, held = row
            flags = with_checksum(bytes([HELD if held else OPEN]))
            new.execute("REPLACE INTO status VALUES (?, ?, ?, ?, 0)", (piece, flags, held, NEVER_CLOSED))
    for row in readable_rows(old, "queue"):
        with suppress(*_DAMAGE):
            signal, position, piece, queued_at = row
            query = "INSERT INTO queue VALUES (?, ?, ?3, ifnull((SELECT records FROM segments WHERE id = ?3), 0), ?, ?)"
            new.execute(query, (signal, position, piece, WHOLE_SEGMENT, queued_at))
    for row in readable_rows(old, "cursors"):
        with suppress(*_DAMAGE):
            new.execute("INSERT INTO cursors VALUES (?, ?, ?)", row)


def _copy_piece(old: sqlite3.Connection, new: sqlite3.Connection, *row: Any) -> None:
    piece, trace_id, signal, count, _, _, agentic, checksum, stored = row
    if zlib.crc32(stored) != checksum:
        return
    request = bytes(cramjam.lz4.decompress_block(stored))
    links = links_of(split(Signal(signal), request).records) if trace_id else b""
    directory = directory_of([Chunk(Signal(signal), trace_id, count, len(request), links, bool(agentic))])
    data = with_checksum(compress(request))
    new.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?)", (piece, signal, count, directory, data))
    if close := _last_close(old, piece, trace_id):
        outcome, sealed, closed_at, position = close
        flags = with_checksum(bytes([CLOSED]))
        new.execute("INSERT INTO status VALUES (?, ?, 0, ?, ?)", (piece, flags, closed_at, position))
        if outcome or sealed:
            new.execute("INSERT INTO states VALUES (?, ?, ?, ?)", (piece, trace_id, str(outcome).encode(), sealed))


def _last_close(old: sqlite3.Connection, piece: int, trace_id: bytes) -> Any:
    """None if no close has covered the piece, or if that cannot be told."""
    query = """SELECT outcome, sealed, closed_at, position FROM closed
        WHERE trace_id = ? AND NOT EXISTS (SELECT 1 FROM waiting WHERE piece = ?)"""
    with suppress(sqlite3.DatabaseError):
        return old.execute(query, [trace_id, piece]).fetchone()
    return None
