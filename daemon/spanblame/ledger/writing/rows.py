"""Adds the engine's entries to a batch: every failure, a weighted sample of the passing runs, and counts of all."""

import random
from collections import Counter, defaultdict
from functools import lru_cache

from msgspec import json

from spanblame.engine.entries import Entry
from spanblame.ledger.traffic.counts import decoded, slot
from spanblame.ledger.view import MINUTE
from spanblame.ledger.writing.batch import Batch, Failure, Group

# In each period the first passing runs that were read are all kept, and later ones ever more rarely.
SAMPLE_PERIOD_SECONDS = 600
KEPT_IN_FULL = 100
MAX_KEYS = 2000
"""Counts of one service's agents, tools, models and calls that start in ten minutes: further ones are not kept."""
# What a row takes beside its body, indexes included.
ROW_BYTES = 500


class RowBuilder:
    def __init__(self) -> None:
        self._start_period(0)

    def add(self, batch: Batch, entry: Entry, now: float) -> None:
        if now // SAMPLE_PERIOD_SECONDS != self._period:
            self._start_period(now // SAMPLE_PERIOD_SECONDS)
        at, counted = _own_time(entry.ended_at, now), self._admitted(entry.service, entry.counted)
        about = {"trace_id": entry.trace_id, "at": at, "service": entry.service}
        if failure := entry.failure:
            row = about | {
                "signature": failure.signature,
                "fix_type": failure.fix_type,
                "detector": failure.detector,
                "scored_by": entry.scored_by,
                "tokens": failure.tokens,
                "lot": 0,
                "size": len(failure.body) + ROW_BYTES,
                "traits": _text(entry.traits),
                "body": failure.body,
                "stored_at": now,
                "counted": counted,
            }
            started = _own_time(entry.started_at, now)
            batch.failures.append(Failure(row, failure.component, failure.fault, started, entry.change != "first"))
        else:
            group = Group(at // MINUTE * MINUTE, entry.service, entry.outcome, entry.why, counted)
            batch.outcomes[group].append(entry.trace_id + ("" if entry.score is None else f"={entry.score:.3g}"))
            if entry.outcome == "passed" and entry.change and (weight := self._weight(entry, at)):
                batch.passes[entry.trace_id] = about | {"lot": 0, "traits": _text(entry.traits), "weight": weight}
        if entry.example:
            batch.examples.append(about | {"stored_at": now, "is_cited": False, "body": entry.example})
        # Our own model was paid today, however old the run.
        for name, key, amount in entry.counts:
            batch.amounts[slot(name, now, entry.service, key)] += amount
        for panel, why in entry.ties:
            batch.ties.append(about | {"at": now, "panel": panel, "why": why})
        batch.observations += entry.observations
        batch.verdicts += entry.change is not None

    def _start_period(self, period: float) -> None:
        self._period = period
        self._read = Counter[tuple[str, str, float]]()
        self._unsampled = Counter[tuple[str, str, float]]()
        self._keys: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
        self._admitted = lru_cache(1024)(self._admit)

    def _weight(self, entry: Entry, at: float) -> int:
        """How many passing runs this one stands for, or 0 if it is not kept.

        Runs that their own score passed are seldom read, and all others always are. Each kind therefore stands only
        for its own, or the sample would lean towards the traffic that has no scores.
        """
        kind = entry.service, entry.scored_by, at // SAMPLE_PERIOD_SECONDS
        self._unsampled[kind] += 1
        if not entry.was_read:
            return 0
        self._read[kind] += 1
        return self._unsampled.pop(kind) if random.random() * self._read[kind] < KEPT_IN_FULL else 0

    def _admit(self, service: str, counted: str) -> str:
        """Names that hold ids would start new counts without end."""
        counts, known = decoded(counted), self._keys[service]
        if len(known) < MAX_KEYS:
            known.update([count[:2] for count in counts])
            return counted
        few = ("traces", "sampling", "unseen", "blamed")
        return _text([count for count in counts if count[0] in few or count[:2] in known])


def _text(value: object) -> str:
    return json.encode(value).decode()


def _own_time(at: float | None, now: float) -> float:
    """A clock that runs ahead, or was never set, says nothing."""
    return at if at and 1e9 < at < now else now
