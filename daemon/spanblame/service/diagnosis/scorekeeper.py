"""Keeps what the daemon knows of supplied scores between traces: how each is read, and which still lack a trace."""

import asyncio
import hashlib
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace

import structlog

from spanblame.dialects import service_of
from spanblame.dialects.responses import Responses, responses_in
from spanblame.scoring import Learner, Profiles, Reading, failing, read_score, read_scores, score_record
from spanblame.scoring.saved import SavedScores, Waiting
from spanblame.scoring.usage import remedy
from spanblame.service.telemetry.metrics import Metrics
from spanblame.settings import Settings
from spanblame.trace import InputError, Score
from spanblame_otlp.records import Record

SAVE_SECONDS = 2
MAX_REMEMBERED_TRACES = 50_000
MAX_WAITING = 10_000
MAX_SCORES_WAITING_TOGETHER = 20
MAX_WARNINGS = 100

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Unread:
    """A trace that its scores fail, and that cannot be read. If they named only a response, the id is its hash."""

    trace_id: str
    service: str
    failed: list[Reading]


class Scorekeeper:
    def __init__(self, settings: Settings, metrics: Metrics, now: Callable[[], float] = time.time) -> None:
        self.settings = settings
        self._metrics, self._now = metrics, now
        self._folder, self._changed = settings.data_folder, False
        saved = SavedScores.load(self._folder)
        self._learner = Learner(saved.tallies)
        self._waiting = OrderedDict(saved.waiting)
        self._responses = Responses()
        # Each judged trace's service, and whether it failed. This outlasts the spool's copy.
        self._judged: OrderedDict[bytes, tuple[str, bool]] = OrderedDict()
        self._polled: OrderedDict[str, None] = OrderedDict()
        self._warned: set[tuple[str, str]] = set()
        self._lock = threading.Lock()

    @property
    def profiles(self) -> Profiles:
        return self._learner.profiles

    def check(self, score: Score) -> None:
        """Raises InputError for a posted score that no service's traffic lets us read."""
        profiles = [profile for (_, name), profile in self.profiles.items() if name == score.name]
        readings = [read_score(score, self.settings.scoring, profile) for profile in profiles]
        readings = readings or [read_score(score, self.settings.scoring)]
        if all(reading.outcome in ("out_of_range", "unknown_label") for reading in readings):
            self._count(readings[0])
            raise InputError(f"the score {remedy(score.name, readings[0].outcome)}")

    def note_polled(self, trace_id: str) -> None:
        """A backend also holds traces that never pass through here, so this one is not missed if it stays away."""
        with self._lock:
            self._polled[trace_id] = None
            if len(self._polled) > MAX_REMEMBERED_TRACES:
                self._polled.popitem(last=False)

    def note_responses(self, spans: Sequence[Record]) -> list[Record]:
        """Log records for the scores that came before these model calls."""
        placed = []
        with self._lock:
            for response_id, span in responses_in(spans):
                self._responses.add(service_of([span]), response_id, span)
                placed += self._claimed(response_id) if self._waiting else []
        return list(map(score_record, placed))

    def forward(self, carrier: Record, score: Score) -> list[Record]:
        """The log record that takes a score to its trace, if that is known yet. The carrier is of another, or none."""
        if not score.response_id:
            return [score_record(score)] if len(score.trace_id) == 32 else []
        with self._lock:
            if placed := self._placed(score, service := service_of([carrier])):
                return [score_record(placed)]
            self._wait(score.response_id, service, [score])
            return []

    def judged(self, trace_id: bytes, service: str, scores: Sequence[Score], *, failed: bool) -> None:
        """A trace has its verdict. `scores` are those that came since it last closed."""
        with self._lock:
            self._changed |= self._waiting.pop(trace_id.hex(), None) is not None
            self._judged[trace_id] = service, failed
            if len(self._judged) > MAX_REMEMBERED_TRACES:
                self._judged.popitem(last=False)
            self._observe(service, scores)

    def unjudged(self, trace_id: bytes, service: str, scores: Sequence[Score], *, failed: bool) -> Unread | None:
        """A trace closed with no new verdict: it has failed already, or no run is here. Returns a failure to count."""
        with self._lock:
            is_known = trace_id in self._judged
            service, failed = self._judged.get(trace_id, (service, failed))
            readings = self._observe(service, scores)
            if failed or not failing(readings):
                return None
            if not is_known and trace_id.hex() in self._polled:
                return None
            if not is_known:
                self._wait(trace_id.hex(), service, [reading.score for reading in failing(readings)])
                return None
            self._judged[trace_id] = service, True
            return Unread(trace_id.hex(), service, failing(readings))

    def observe(self, service: str, scores: Sequence[Score]) -> list[Reading]:
        """Counts and reads scores that judge no one trace."""
        with self._lock:
            return self._observe(service, scores)

    def overdue(self) -> list[Unread]:
        """The failures whose trace has not come in the retention time."""
        found = []
        with self._lock:
            while self._waiting:
                key, waiting = next(iter(self._waiting.items()))
                if waiting.until > self._now() and len(self._waiting) <= MAX_WAITING:
                    break
                del self._waiting[key]
                self._changed = True
                if waiting.scores[0].response_id:
                    self._observe(waiting.service, waiting.scores)
                if failed := failing(
                    read_scores(waiting.scores, self.settings.scoring, self.profiles, waiting.service)
                ):
                    trace_id = failed[0].score.trace_id or hashlib.sha256(key.encode()).hexdigest()[:32]
                    found.append(Unread(trace_id, waiting.service, failed))
        return found

    def save(self) -> None:
        with self._lock:
            if not self._changed:
                return
            tallies = [(*key, deepcopy(tally)) for key, tally in self._learner.tallies.items()]
            saved = SavedScores(tallies=tallies, waiting={key: replace(each) for key, each in self._waiting.items()})
            self._changed = False
        # A full disk is reported by the spool.
        with suppress(OSError):
            saved.save(self._folder)

    async def save_often(self) -> None:
        while True:
            await asyncio.sleep(SAVE_SECONDS)
            if self._changed:
                await asyncio.to_thread(self.save)

    def _placed(self, score: Score, service: str) -> Score | None:
        ids = self._responses.find(service, score.response_id)
        return replace(score, trace_id=ids[0].hex(), span_id=ids[1].hex(), response_id="") if ids else None

    def _claimed(self, response_id: str) -> list[Score]:
        waiting = self._waiting.get(response_id)
        if waiting is None:
            return []
        placed = [found for score in waiting.scores if (found := self._placed(score, waiting.service))]
        if placed:
            del self._waiting[response_id]
        return placed

    def _wait(self, key: str, service: str, scores: Sequence[Score]) -> None:
        self._changed = True
        waiting = self._waiting.setdefault(key, Waiting(service, [], self._now() + self.settings.assembly.retention))
        kept = (replace(score, explanation=None, label=score.label and score.label[:100]) for score in scores)
        waiting.scores = [*waiting.scores, *kept][-MAX_SCORES_WAITING_TOGETHER:]

    def _observe(self, service: str, scores: Sequence[Score]) -> list[Reading]:
        self._changed |= bool(scores)
        readings = [self._learner.observe(service, score, self.settings.scoring) for score in scores]
        for reading in readings:
            self._count(reading)
        return readings

    def _count(self, reading: Reading) -> None:
        name, outcome = reading.score.name[:100], reading.outcome
        self._metrics.count("supplied_scores", name, outcome)
        advice = remedy(name, outcome)
        if advice and (name, outcome) not in self._warned and len(self._warned) < MAX_WARNINGS:
            self._warned.add((name, outcome))
            log.warning(f"the score {advice}", name=name)
