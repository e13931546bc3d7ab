"""What one service's tools usually do, as counts that fade with age. It keeps names and numbers, and no text."""

import math
from collections.abc import Iterable, Mapping

from msgspec import Struct

from spanblame.trace import TraceNode

MAX_HABITS = 500
"""Habits of one service's tools: those not seen for the longest are forgotten."""
MAX_COUNTS = 48
# Only about this many of the latest cases count, so that a busy service's change is soon its habit.
WINDOW = 500
# Fewer cases than this show no habit.
MIN_CASES = 8


class Observation(Struct, frozen=True):
    key: str
    # What one case adds to the habit's sums.
    case: dict[str, float]
    # -1 takes it back.
    weight: int = 1


class Habit(Struct):
    """Sums over the cases of one thing, such as how many results had each field."""

    cases: float = 0
    sums: dict[str, float] = {}
    seen_at: float = 0

    def mean(self, name: str) -> float:
        return self.sums.get(name, 0) / self.cases

    def spread(self, name: str) -> float:
        return math.sqrt(max(0, self.mean(f"{name}²") - self.mean(name) ** 2))

    def fading(self, now: float, half_life: float) -> float:
        return math.pow(0.5, max(0, now - self.seen_at) / max(half_life, 1))


def observed(
    habits: Mapping[str, Habit], observations: Iterable[Observation], now: float, half_life: float
) -> dict[str, Habit]:
    """The least recently seen come first."""
    habits = dict(habits)
    for observation in observations:
        old, weight = habits.pop(observation.key, None) or Habit(), observation.weight
        kept = min(old.fading(now, half_life), (WINDOW - 1) / max(old.cases, 1))
        sums = {name: total * kept for name, total in old.sums.items()}
        for name, value in observation.case.items():
            sums[name] = sums.get(name, 0) + weight * value
        if len(sums) > MAX_COUNTS:
            sums = dict(sorted(sums.items(), key=lambda item: -abs(item[1]))[:MAX_COUNTS])
        habits[observation.key] = Habit(max(0, old.cases * kept + weight), sums, now)
    return dict(list(habits.items())[-MAX_HABITS:])


def established(habits: Mapping[str, Habit], now: float, half_life: float) -> dict[str, Habit]:
    """Those that enough recent cases show."""
    return {key: habit for key, habit in habits.items() if habit.cases * habit.fading(now, half_life) > MIN_CASES - 0.5}


def habit_key(topic: str, name: str) -> str:
    return f"{topic} {name[:80]}"


def fields_of(call: TraceNode) -> list[str]:
    """The result's shape: its type, and the names and types of its fields or of its first item's."""
    result = call.output
    record = result[0] if isinstance(result, list) and result else result
    keys = list(record)[: MAX_COUNTS - 1] if isinstance(record, dict) else []
    # A key with digits or an @ is data, such as an id.
    return [_type(result), *[f"`{key[:40]}`" for key in keys if str(key).replace("-", "").replace("_", "").isalpha()]]


def log_seconds(step: TraceNode) -> float | None:
    if step.started_at is None or step.ended_at is None:
        return None
    return math.log(max(step.ended_at - step.started_at, 0.001))


def _type(value: object) -> str:
    return "an object" if isinstance(value, dict) else "a list" if isinstance(value, list) else "a plain value"
