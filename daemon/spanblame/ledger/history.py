"""Keeps what was learnt of each router, retriever and service's tools, for every replica to judge by."""

import logging
import secrets
import time
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Row, select, update

from spanblame.evidence.baseline.habits import Habit
from spanblame.evidence.baseline.lessons import by_subject, parts_of, seeded, unlearnt
from spanblame.evidence.baseline.released import released_habits
from spanblame.evidence.baseline.samples import Sample
from spanblame.evidence.baseline.snapshot import Baseline, Subject
from spanblame.evidence.baseline.track import MODELS, Reference, Track, pack, unpack
from spanblame.ledger.database import Database
from spanblame.ledger.tables import history
from spanblame.ledger.traffic.counts import Counts
from spanblame.trace.serialise import decode, encode

log = logging.getLogger(__name__)


class Stored(NamedTuple):
    # Empty if the ledger has nothing yet.
    revision: str
    # A Track, or for the kind `tools` the habits by their keys.
    value: Any


@dataclass(frozen=True)
class Progress:
    """How far the history of a router or a retriever has got. It judges once `runs` has reached `needed`."""

    service: str
    kind: str
    name: str
    runs: int
    needed: int
    # Faults have grown, so it has stopped learning until they end or the change is accepted.
    frozen: bool

    @property
    def subject(self) -> Subject:
        return Subject(self.service, self.kind, self.name)


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def revisions(self) -> dict[Subject, str]:
        with self._database.reading() as connection:
            rows = connection.execute(select(history.c.service, history.c.kind, history.c.name, history.c.revision))
            return {Subject(service, kind, name): revision for service, kind, name, revision in rows}

    def progress(self, service: str | None = None) -> list[Progress]:
        query = select(history.c.service, history.c.kind, history.c.name, history.c.runs, history.c.frozen)
        query = query.where(history.c.kind.in_(MODELS), *([history.c.service == service] if service else []))
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(*history.primary_key))
            return [Progress(**row._asdict(), needed=MODELS[row.kind].MIN_CASES) for row in rows]

    def read(self, subject: Subject, held: Stored | None = None) -> Stored:
        with self._database.reading() as connection:
            row = connection.execute(select(history).filter_by(**subject._asdict())).first()
        return _stored(subject, row, held) if row else Stored("", unlearnt(subject))

    def change(self, subject: Subject, change: Callable[[Any], Any], held: Stored | None = None) -> Stored:
        """The change is worked out outside the write lock, and again if another replica wrote first."""
        old = held or self.read(subject)
        while True:
            new = Stored(secrets.token_hex(8), change(old.value))
            if self._write(subject, old, new):
                return new
            old = self.read(subject, old)

    def accept(self, subject: Subject) -> None:
        """Makes the latest behaviour of a router or a retriever its normal one."""
        self.change(subject, Track.accepted)

    def seed(self, samples: Iterable[Sample], half_life: float) -> None:
        for subject, lessons in by_subject(samples).items():
            self.change(subject, partial(seeded, lessons=lessons, half_life=half_life))

    def adopt(self, path: Path) -> None:
        """Takes in the first release's file, if it is there. What has been learnt since counts for more."""
        if path.exists():
            for service, habits in released_habits(path, Counts(self._database).services()).items():
                self.change(Subject.of(service, "tools"), habits.__or__)

    def baseline(self, half_life: float) -> Baseline:
        parts: dict[tuple[str, ...], Any] = {}
        with self._database.reading() as connection:
            for row in connection.execute(select(history)):
                subject = Subject(row.service, row.kind, row.name)
                parts |= parts_of(subject, _stored(subject, row).value, half_life)
        return Baseline().updated(parts)

    def _write(self, subject: Subject, old: Stored, new: Stored) -> bool:
        row: dict[str, Any] = {"revision": new.revision, "at": time.time()}
        if isinstance(track := new.value, Track):
            runs = track.reference.size + (0 if track.reference.model else len(track.recent))
            row |= {"recent": pack(track.recent), "runs": runs, "frozen": track.trend.has_grown}
            if not track.reference.size or track.reference is not old.value.reference:
                row["reference"] = track.reference.packed
        else:
            row |= {"reference": encode(new.value), "recent": b"", "runs": 0, "frozen": False}
        insert = self._database.insert(history).values(subject._asdict()).on_conflict_do_nothing()
        write = update(history).filter_by(**subject._asdict(), revision=old.revision) if old.revision else insert
        with self._database.writing() as connection:
            return connection.execute(write.values(row).returning(history.c.revision)).first() is not None


def _stored(subject: Subject, row: Row[Any], held: Stored | None = None) -> Stored:
    try:
        return Stored(row.revision, _unpacked(row, held and held.value))
    except (ValueError, zlib.error):
        log.warning("The history of a %s is damaged, so it will be learnt afresh.", subject.kind)
        return Stored(row.revision, unlearnt(subject))


def _unpacked(row: Row[Any], held: Any) -> Any:
    if row.kind not in MODELS:
        return decode(dict[str, Habit], row.reference)
    # Fitting a model takes a while, so the one that is held is kept if its cases are the same.
    is_same = held and held.reference.packed == row.reference
    reference = held.reference if is_same else Reference(row.kind, unpack(row.kind, row.reference), row.reference)
    return Track(reference, tuple(unpack(row.kind, row.recent)))
