"""Locks the data folder and opens the spool, which it first rebuilds if need be."""

import fcntl
import logging
import os
import sqlite3
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from spanblame_otlp.spool.file.migration import copy_format_1
from spanblame_otlp.spool.file.salvage import copy_tables, has_unusable_rows, is_intact, is_queue_intact, mend
from spanblame_otlp.spool.file.schema import FORMAT, PAGE_BYTES, SCHEMA, TABLES

log = logging.getLogger(__name__)


class SpoolError(Exception):
    """The spool cannot be used. The message is one line that says what to change."""


def lock_folder(folder: Path) -> int:
    """Returns a descriptor that keeps other daemons out until it is closed."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise SpoolError(f"cannot write in {folder}: {error.strerror}; choose another data folder") from error
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(lock)
        raise SpoolError(f"another daemon is using {folder}; stop it, or choose another data folder") from error
    return lock


def open_database(path: Path) -> tuple[sqlite3.Connection, bool]:
    """Returns the connection, and whether the file had to be salvaged."""
    try:
        found, is_sound = _examine(path)
        if found == 1 or not is_sound:
            _rebuild(path, found, is_sound)
        return _connect(path), not is_sound
    except (OSError, sqlite3.Error) as error:
        raise SpoolError(f"cannot open {path}: {error}; free some disk, or choose another data folder") from error


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _connect(path: Path) -> sqlite3.Connection:
    # SQLite gives its side files the mode of this one.
    path.touch(mode=0o600)
    database = sqlite3.connect(path, check_same_thread=False)
    database.executescript(f"""
        PRAGMA page_size = {PAGE_BYTES}; PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;
        PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
        PRAGMA cache_size = -8192; PRAGMA journal_size_limit = {32 * 2**20};
        BEGIN; {SCHEMA} COMMIT;""")
    return database


def _examine(path: Path) -> tuple[int, bool]:
    """The file's format, and whether it is sound. Damage that a start misses would end every later run alike."""
    found = 0
    if not path.exists():
        return found, True
    try:
        with closing(_read(path)) as database:
            if (found := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise SpoolError(f"{path} has format {found}, which a newer release wrote; upgrade, or move it away")
            database.execute("PRAGMA writable_schema = RESET")
            if found > 1:
                database.execute("SELECT id FROM identity").fetchall()
            tables = {2: TABLES.keys() - {"annotations"}, FORMAT: set(TABLES)}.get(found, ())
            return found, is_intact(database) and not any(has_unusable_rows(database, table) for table in tables)
    except UnicodeDecodeError:
        return found, False
    except sqlite3.DatabaseError as error:
        # The plain error means that a table or a column is not as it was made.
        if is_damage(error) or getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) == sqlite3.SQLITE_ERROR:
            return found, False
        raise


def _read(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path)
    # This lets SQLite read a file that was cut short.
    database.execute("PRAGMA writable_schema = ON")
    database.text_factory = partial(bytes.decode, errors="replace")
    return database


def _rebuild(path: Path, found: int, is_sound: bool) -> None:
    """Copies every readable row to a new file, which then takes the old one's place. A damaged one is set aside."""
    fresh, aside = path.with_suffix(".new"), path.with_suffix(f".damaged-{time.strftime('%Y%m%dT%H%M%S')}")
    fresh.unlink(missing_ok=True)
    if is_sound:
        log.info("Converting the spool to format %d.", FORMAT)
    try:
        with closing(_read(path)) as old, closing(_connect(fresh)) as new:
            # With no journal, the copy needs only its own size on disk. Nothing reads it until it is whole.
            new.execute("PRAGMA journal_mode = OFF")
            with new:
                (copy_format_1 if found == 1 else copy_tables)(old, new)
                mend(new, is_sound or is_queue_intact(old))
            kept = new.execute("SELECT total(records) FROM segments").fetchone()[0]
        if not is_sound:
            aside.hardlink_to(path)
            log.error("The spool was damaged. %d records could be read and are kept; the old file is %s.", kept, aside)
        for side_file in ("-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{path}{side_file}").rename(f"{aside}{side_file}")
        fresh.replace(path)
    finally:
        fresh.unlink(missing_ok=True)
