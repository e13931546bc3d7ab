"""Connects to SQLite or PostgreSQL, brings the schema up to date, and hides the little in which they differ."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Column, Connection, Engine, Row, Select, Table, create_engine, event, exc, inspect, make_url
from sqlalchemy.dialects import postgresql, sqlite

from spanblame.settings.extras import require_extra
from spanblame.trace import InputError

MIGRATIONS = Path(__file__).parent / "migrations"
TIMEOUT_SECONDS = 10
# Any number that no other program in the database locks: "span" in ASCII.
WRITE_LOCK = 0x7370616E

# Alembic keeps its context in globals.
_migrating = threading.Lock()
# Well under both databases' limits on the parameters of one statement.
MAX_IDS_PER_QUERY = 5000


class UnavailableError(InputError):
    """The database cannot be used now. Trying again later may work."""


class Database:
    """Connects on first use, so that a daemon starts while its database is down."""

    def __init__(self, place: Path | str) -> None:
        """The place is a SQLite file, or a PostgreSQL URL."""
        self._engine = _sqlite(place) if isinstance(place, Path) else _postgres(place)
        self._is_sqlite = isinstance(place, Path)
        self._migrated = False

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        self.migrate()
        with self._connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction. One runs at a time, over all replicas, so what it has read stays true until it ends."""
        self.migrate()
        with self._locked() as connection:
            yield connection

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that takes ON CONFLICT."""
        return sqlite.insert(table) if self._is_sqlite else postgresql.insert(table)

    def execute_many(self, connection: Connection, statement: str, rows: list[tuple[Any, ...]]) -> None:
        """Straight to the driver, since SQLAlchemy takes longer over a row than the database does."""
        if rows:
            connection.exec_driver_sql(statement if self._is_sqlite else statement.replace("?", "%s"), rows)

    def insert_many(self, connection: Connection, table: Table, rows: Iterable[dict[str, Any]], rest: str = "") -> None:
        """Each row has every column, with JSON as text. `rest` ends the statement."""
        names = table.c.keys()
        statement = f"INSERT INTO {table.name} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))}) {rest}"
        self.execute_many(connection, statement, list(map(itemgetter(*names), rows)))

    def scrub(self) -> None:
        """Empties SQLite's log, which still holds deleted rows."""
        if self._is_sqlite:
            with self._connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._engine.dispose()

    def migrate(self) -> None:
        if self._migrated:
            return
        known = sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
        with self._connect() as connection:
            found = _revision(connection)
        if found is not None and found not in known:
            raise InputError(f"the ledger has schema {found}, from a newer spanblame; upgrade, or use another ledger")
        if found != known[-1]:
            with _migrating, self._locked() as connection:
                # Slow to import, and seldom needed.
                from alembic import command, config

                alembic = config.Config(attributes={"connection": connection})
                alembic.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
                command.upgrade(alembic, "head")
        self._migrated = True

    @contextmanager
    def _locked(self) -> Iterator[Connection]:
        with self._connect() as connection, connection.begin():
            lock = "BEGIN IMMEDIATE" if self._is_sqlite else f"SELECT pg_advisory_xact_lock({WRITE_LOCK})"
            connection.exec_driver_sql(lock)
            yield connection

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (exc.DataError, exc.IntegrityError):
            raise
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            where = self._engine.url.database if self._is_sqlite else self._engine.url.set(query={})
            raise UnavailableError(f"cannot use the ledger at {where}: {cause}") from error


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("spanblame_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM spanblame_version").scalar()


def _sqlite(path: Path) -> Engine:
    # With no isolation level the driver begins no transaction by itself, and ours can be IMMEDIATE.
    options = {"timeout": TIMEOUT_SECONDS, "isolation_level": None}
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args=options, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres(text: str) -> Engine:
    require_extra("postgres", "ledger.url")
    try:
        url = make_url(text).set(drivername="postgresql+psycopg")
        waits = {"connect_timeout": TIMEOUT_SECONDS, "tcp_user_timeout": 3000 * TIMEOUT_SECONDS}
        options = {name: value for name, value in waits.items() if name not in url.query}
        engine = create_engine(url, connect_args=options, pool_pre_ping=True, hide_parameters=True)
    except (ValueError, exc.ArgumentError):
        raise InputError("ledger.url: write it as postgresql://user:password@host:port/name") from None

    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _: object) -> None:
        # A replica that freezes while it writes must not hold the others up for ever.
        connection.execute(f"SET idle_in_transaction_session_timeout = '{6 * TIMEOUT_SECONDS}s'")
        connection.commit()

    return engine


def rows_having(connection: Connection, query: Select[Any], column: Column[str], ids: Iterable[str]) -> list[Row[Any]]:
    """The query's rows whose column holds one of the ids, of which there may be any number."""
    ids = list(ids)
    parts = (ids[start : start + MAX_IDS_PER_QUERY] for start in range(0, len(ids), MAX_IDS_PER_QUERY))
    return [row for part in parts for row in connection.execute(query.where(column.in_(part)))]
