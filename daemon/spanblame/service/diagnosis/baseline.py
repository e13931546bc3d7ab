"""Learns from final verdicts, through the ledger, and keeps the snapshot that runs are judged by up to date."""

import asyncio
import time
from collections import Counter, OrderedDict, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import structlog
from msgspec.structs import replace

from spanblame.evidence.baseline import Baseline, Subject
from spanblame.evidence.baseline.habits import Observation, observed
from spanblame.evidence.baseline.lessons import lessons_of, parts_of
from spanblame.evidence.baseline.released import FILE_NAME
from spanblame.evidence.baseline.samples import Sample
from spanblame.evidence.baseline.terms import hashed
from spanblame.evidence.baseline.track import MIN_JOINING, MODELS, Track
from spanblame.ledger import Ledger, UnavailableError
from spanblame.ledger.history import Stored
from spanblame.settings import Settings

MAX_BURST_RUNS = 5000
"""Runs that a service can teach its history at once: after those it teaches two a second."""
MAX_SERVICES = 1000
"""Services with a history: further ones are judged without one."""
MAX_TRACKS = 200
"""Routers and retrievers with a history: further ones are judged without one."""
MAX_SERVICE_TRACKS = 16
"""Routers and retrievers of one service with a history: further ones are judged without one."""
MAX_RETRACTABLE = 5000
RUNS_A_SECOND = 2
# A run that its own score passes is read only to be learnt from, so all services share a smaller quota of those.
PASSES_BURST, QUIET_SECONDS = 20, 30
# Lessons go to the ledger once they have waited this long, and sooner if a trend may show or a history is young.
BATCH_SECONDS, BATCH, YOUNG = 15, 25, 50
TICK_SECONDS, YOUNG_SECONDS, POLL_SECONDS, START_SECONDS = 0.1, 0.5, 2, 5
# Learning rests this many times as long as it has worked.
REST = 2

log = structlog.get_logger()


@dataclass
class _Batch:
    since: float = field(default_factory=time.monotonic)
    lessons: list[Any] = field(default_factory=list)
    retracted: set[int] = field(default_factory=set)


class BaselineLearner:
    def __init__(self, settings: Settings) -> None:
        self.baseline, self.half_life = Baseline(), settings.evidence.half_life
        self._ledger, self._released_file = Ledger.open_for_history(settings), settings.data_folder / FILE_NAME
        self._history = self._ledger.history
        self._held: dict[Subject, Stored] = {}
        self._batches: defaultdict[Subject, _Batch] = defaultdict(_Batch)
        self._taught: Counter[Subject] = Counter()
        self._quota_used: dict[str, float] = {}
        self._passes_used = 0.0
        self._pass_taken_at: dict[str, float] = {}
        self._synced_at = time.monotonic()
        self._passed: OrderedDict[int, list[tuple[Subject, Any]]] = OrderedDict()
        self._tracks: Counter[str] = Counter()
        self._services = 0
        self._has_full_batch = asyncio.Event()
        self._syncing = asyncio.Lock()

    async def start(self) -> None:
        with suppress(UnavailableError):
            await asyncio.to_thread(self._history.adopt, self._released_file)
            self._released_file.unlink(missing_ok=True)
        # Many histories, or a ledger that does not answer, must not keep spans waiting.
        await asyncio.wait([asyncio.create_task(self.sync())], timeout=START_SECONDS)

    async def stop(self) -> None:
        if self._batches:
            await self.sync()
        self._ledger.close()

    def takes_pass(self, service: str) -> bool:
        """Whether to read a run that its own score has passed. A quiet service always gets its turn."""
        if self._passes_used >= PASSES_BURST and service in self._pass_taken_at:
            return False
        self._passes_used, self._pass_taken_at[service] = min(self._passes_used + 1, PASSES_BURST), time.monotonic()
        return self.baseline.wants(service)

    def learn(self, sample: Sample, failed: bool) -> None:
        if (used := self._quota_used.get(sample.service, 0)) >= MAX_BURST_RUNS:
            if self.baseline.wants(sample.service):
                self.baseline = self.baseline.updated({(sample.service,): True})
            return
        self._quota_used[sample.service] = used + 1
        lessons = []
        for subject, lesson in lessons_of(sample, failed):
            if self._has_room(subject) and len(self._batches[subject].lessons) < MAX_BURST_RUNS:
                self._taught[subject] += 1
                self._batches[subject].lessons.append(lesson)
                if subject.kind in MODELS and len(self._batches[subject].lessons) >= BATCH:
                    self._has_full_batch.set()
                lessons.append((subject, lesson if isinstance(lesson, Observation) else None))
        if lessons and not failed:
            self._passed[sample.trace] = lessons
            if len(self._passed) > MAX_RETRACTABLE:
                self._passed.popitem(last=False)

    def retract(self, trace_id: str) -> None:
        """The trace had passed, and has now failed."""
        for subject, observation in self._passed.pop(hashed(trace_id), ()):
            self._batches[subject].retracted.add(hashed(trace_id))
            self._batches[subject].lessons += [replace(observation, weight=-1)] if observation else []

    async def run(self) -> None:
        while True:
            now = time.monotonic()
            due = {subject for subject, batch in self._batches.items() if self._is_due(subject, batch, now)}
            # A stop must not cut a write short, or its lessons would be lost or stored twice.
            rest = await asyncio.shield(self.sync(due)) if due or now > self._synced_at + POLL_SECONDS else 0
            await asyncio.sleep(max(TICK_SECONDS, rest))
            with suppress(TimeoutError):
                async with asyncio.timeout(YOUNG_SECONDS):
                    await self._has_full_batch.wait()
            self._has_full_batch.clear()

    async def sync(self, subjects: set[Subject] | None = None) -> float:
        """Stores the lessons of these subjects, or of all, and reads what others stored. Returns how long to rest."""
        async with self._syncing:
            batches = {s: self._batches.pop(s) for s in list(self._batches) if subjects is None or s in subjects}
            parts, worked = await asyncio.to_thread(self._exchange, batches)
            for subject, unstored in batches.items():
                self._batches[subject].lessons[:0] = unstored.lessons
                self._batches[subject].retracted |= unstored.retracted
            self._services, self._tracks = 0, Counter()
            for subject in {*self._held, *self._batches}:
                self._count(subject)
            if changes := parts | self._refill_quotas():
                self.baseline = self.baseline.updated(changes)
            return POLL_SECONDS if batches else REST * worked

    def _is_due(self, subject: Subject, batch: _Batch, now: float) -> bool:
        if subject.kind in MODELS:
            held = self._held.get(subject)
            is_judging = held and held.value.reference.model
            return len(batch.lessons) >= (BATCH if is_judging else MIN_JOINING) or now > batch.since + BATCH_SECONDS
        is_young = self._taught[subject] - len(batch.lessons) < YOUNG
        return now > batch.since + (YOUNG_SECONDS if is_young else BATCH_SECONDS)

    def _refill_quotas(self) -> dict[tuple[str, ...], None]:
        now = time.monotonic()
        earned, self._synced_at = RUNS_A_SECOND * (now - self._synced_at), now
        self._quota_used = {service: used - earned for service, used in self._quota_used.items() if used > earned}
        self._passes_used = max(0, self._passes_used - earned)
        self._pass_taken_at = {service: at for service, at in self._pass_taken_at.items() if at > now - QUIET_SECONDS}
        sated = (key for key in self.baseline.parts if len(key) == 1)
        return {key: None for key in sated if self._quota_used.get(key[0], 0) < MAX_BURST_RUNS - BATCH}

    def _has_room(self, subject: Subject) -> bool:
        if subject in self._held or subject in self._batches:
            return True
        if subject.kind == "tools":
            has_room = self._services < MAX_SERVICES
        else:
            has_room = self._tracks[subject.service] < MAX_SERVICE_TRACKS and self._tracks.total() < MAX_TRACKS
        if has_room:
            self._count(subject)
        return has_room

    def _count(self, subject: Subject) -> None:
        if subject.kind == "tools":
            self._services += 1
        else:
            self._tracks[subject.service] += 1

    def _exchange(self, batches: dict[Subject, _Batch]) -> tuple[dict[tuple[str, ...], Any], float]:
        """The parts of the snapshot that changed, and the CPU time. It leaves the batches that it could not store."""
        started, held = time.thread_time(), dict(self._held)
        parts: dict[tuple[str, ...], Any] = {}
        # The ledger's writer reports an outage, and the last snapshot serves meanwhile.
        with suppress(UnavailableError):
            revisions = self._history.revisions()
            for subject in held.keys() - revisions.keys():
                parts |= dict.fromkeys(parts_of(subject, held.pop(subject).value, self.half_life))
            stale = {s for s, revision in revisions.items() if s not in held or held[s].revision != revision}
            for subject in {*stale, *batches}:
                try:
                    held[subject] = self._stored(subject, held.get(subject), subject in stale, batches.get(subject))
                    parts |= parts_of(subject, held[subject].value, self.half_life)
                except UnavailableError:
                    raise
                except Exception as error:
                    # Spans must flow whatever becomes of a history.
                    log.warning("cannot learn a history", kind=subject.kind, error=type(error).__name__)
                batches.pop(subject, None)
        self._held = held
        return parts, time.thread_time() - started

    def _stored(self, subject: Subject, held: Stored | None, is_stale: bool, batch: _Batch | None) -> Stored:
        current = self._history.read(subject, held) if is_stale or not held else held
        return self._history.change(subject, partial(self._taught_by, batch), current) if batch else current

    def _taught_by(self, batch: _Batch, known: Any) -> Any:
        if isinstance(known, Track):
            return known.extended(batch.lessons, batch.retracted)
        return observed(known, batch.lessons, time.time(), self.half_life)
