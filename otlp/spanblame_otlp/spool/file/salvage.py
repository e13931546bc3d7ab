"""Tells whether a spool is damaged, and copies what can still be read of one."""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from spanblame_otlp.spool.chunks import with_checksum
from spanblame_otlp.spool.file.schema import TABLES

# By declared type. SQLite checks its pages and indexes, but a changed byte can still leave a row that is of no use.
STORED_AS = {"INT": "integer", "INTEGER": "integer", "REAL": "real", "TEXT": "text", "BLOB": "blob"}
# Queues again what only passes through, if its row in the queue is lost.
QUEUE_ORPHANS = """INSERT INTO queue SELECT signal, sum(records) OVER (PARTITION BY signal ORDER BY id) + (
        SELECT ifnull(max(position), 0) FROM (SELECT signal, position FROM queue
        UNION ALL SELECT signal, position FROM cursors) WHERE signal = orphans.signal), id, records, ?, ?
    FROM segments AS orphans WHERE directory = x'' AND records > 0 AND id NOT IN (SELECT segment FROM queue)"""
# A segment with no status is held again at the start, so that its spans go out at least once.
FORGET_STATUS = """DELETE FROM status WHERE segment IN (SELECT id FROM segments WHERE signal = 'traces')"""
# The position and segment of a row that is lost may be given to other spans.
FORGET_ANNOTATIONS = """DELETE FROM annotations
    WHERE position NOT IN (SELECT position FROM queue WHERE signal = 'traces')"""
# A row of the queue with no ranges stands for all of its segment.
WHOLE_SEGMENT = with_checksum(b"")


def is_intact(database: sqlite3.Connection, table: str = "") -> bool:
    """Unlike quick_check, this compares each index with its table."""
    return bool(database.execute(f"PRAGMA integrity_check({table or 1})").fetchone()[0] == "ok")


def is_queue_intact(database: sqlite3.Connection) -> bool:
    with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
        return is_intact(database, "queue")
    return False


def has_unusable_rows(database: sqlite3.Connection, table: str) -> bool:
    return bool(database.execute(f"SELECT 1 {_unusable(table)}").fetchone())


def copy_tables(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    for table in TABLES:
        for row in readable_rows(old, table):
            with suppress(sqlite3.IntegrityError, sqlite3.ProgrammingError):
                new.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(_columns(table)))})", row)


def mend(database: sqlite3.Connection, is_queue_whole: bool) -> None:
    """Makes a copy usable, whatever rows it lacks."""
    is_queue_whole &= not has_unusable_rows(database, "queue")
    for table in TABLES:
        database.execute(f"DELETE {_unusable(table)}")
    if not is_queue_whole:
        database.execute(FORGET_STATUS)
    database.execute(FORGET_ANNOTATIONS)
    database.execute(QUEUE_ORPHANS, [WHOLE_SEGMENT, time.time()])


def readable_rows(database: sqlite3.Connection, table: str) -> Iterator[list[Any]]:
    after, failures = 0, 0
    while after < 2**48:
        try:
            found = database.execute(f"SELECT rowid, * FROM {table} WHERE rowid > ? LIMIT 1", [after]).fetchall()
        except (sqlite3.DatabaseError, UnicodeDecodeError):
            # Row by row at first, and then in ever longer strides.
            after, failures = after + 2 ** (failures // 64), failures + 1
            continue
        if not found:
            return
        after, failures = max(found[0][0], after + 1), 0
        yield list(found[0][1:])


def _columns(table: str) -> dict[str, str]:
    return dict(re.findall(r"(\w+) (INTEGER|INT|REAL|TEXT|BLOB)\b", TABLES[table]))


def _unusable(table: str) -> str:
    """The FROM and WHERE that find a table's rows with a value of the wrong type, or an unknown signal."""
    faults = [f"typeof({name}) != '{STORED_AS[kind]}'" for name, kind in _columns(table).items()]
    faults += ["signal NOT IN ('traces', 'logs', 'metrics')"] if "signal" in _columns(table) else []
    return f"FROM {table} WHERE {' OR '.join(faults)}"
