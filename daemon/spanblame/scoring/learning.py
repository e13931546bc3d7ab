"""Learns each score's scale and direction from the values that a service's evaluators give."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from spanblame.scoring.profiles import UNSEEN, Profile, Profiles
from spanblame.scoring.readings import UNIT, Reading, number_of, read_score, scale_holding
from spanblame.scoring.vocabulary import Direction, Scale
from spanblame.settings.scoring import Scoring
from spanblame.trace import Score

MAX_NAMES = 1000
MAX_NAME_LENGTH = 256
# So many values are no slip of the hand.
ENOUGH = 3
STRAY_SHARE = 0.1
# A reading is suspect if it fails this share of its latest values.
SUSPECT_VALUES, SUSPECT_SHARE = 20, 0.9


@dataclass(slots=True)
class Tally:
    """One name's history in one service."""

    low: float = 100
    high: float = 0
    # Its numbers, by where they fell: `negative`, `zero`, `fraction`, `one` or `above`.
    numbers: Counter[str] = field(default_factory=Counter)
    # How often a flag or label showed each direction.
    votes: Counter[Direction] = field(default_factory=Counter)
    # Whether each of the latest bare numbers passed.
    passes: list[bool] = field(default_factory=list)
    # Its numbers once passed most runs, so later failures are the agent's.
    proven: bool = False
    outcomes: Counter[str] = field(default_factory=Counter)
    sources: set[str] = field(default_factory=set)
    # The latest that was read, without its explanation.
    latest: Score | None = None

    def add_number(self, number: float) -> None:
        self.low, self.high = min(self.low, number), max(self.high, number)
        place = "negative" if number <= -1 else "zero" if number <= 0 else "fraction" if number < 1 else "one"
        self.numbers["above" if number > 1 else place] += 1

    def add_reading(self, reading: Reading) -> None:
        self.outcomes[reading.outcome] += 1
        if reading.source:
            self.sources.add(reading.source)
        if reading.source == "number":
            self.passes = [*self.passes[1 - SUSPECT_VALUES :], reading.value >= 0.5]
            self.proven |= sum(self.passes) > SUSPECT_VALUES / 2
        elif reading.source in ("flag", "label") and reading.score.value is not None:
            height = reading.gauge._replace(better="higher").share(reading.score.value)
            # Near the middle, the evaluator's own threshold decides.
            if height is not None and abs(height - 0.5) >= 0.3:
                self.votes["higher" if (height > 0.5) == (reading.outcome == "passed") else "lower"] += 1

    def profile(self) -> Profile:
        better, votes = self.votes.most_common(1)[0] if self.votes else (None, 0)
        is_clear = votes >= ENOUGH and votes >= 0.8 * self.votes.total()
        is_tried = not self.proven and len(self.passes) == SUSPECT_VALUES
        suspect = is_tried and self.passes.count(False) >= SUSPECT_SHARE * SUSPECT_VALUES
        return Profile(self._scale(), better if is_clear else None, suspect)

    def _scale(self) -> Scale | None:
        """One stray value among many does not move it. Ones fit any scale, so they count for none."""
        numbers = self.numbers
        within = numbers["zero"] + numbers["fraction"]
        is_wide = numbers["above"] > within * STRAY_SHARE
        is_signed = numbers["negative"] >= ENOUGH and not numbers["fraction"]
        if is_wide or is_signed:
            return scale_holding(self.low if is_signed else max(self.low, 0), self.high if is_wide else 1)
        return UNIT if within >= ENOUGH else None


class Learner:
    def __init__(self, tallies: Iterable[tuple[str, str, Tally]] = ()) -> None:
        self.tallies = {(service, name): tally for service, name, tally in tallies}
        self.profiles: Profiles = {key: tally.profile() for key, tally in self.tallies.items()}

    def observe(self, service: str, score: Score, scoring: Scoring) -> Reading:
        """Learns from the score, and reads it. The name that was seen longest ago makes room for a new one."""
        key = service[:MAX_NAME_LENGTH], score.name[:MAX_NAME_LENGTH]
        tally = self.tallies[key] = self.tallies.pop(key) if key in self.tallies else Tally()
        if len(self.tallies) > MAX_NAMES:
            del self.tallies[next(iter(self.tallies))]
        number = number_of(score)[0]
        if is_finite := number is not None and math.isfinite(number):
            tally.add_number(number or 0)
        reading = read_score(score, scoring, tally.profile())
        tally.add_reading(reading)
        tally.latest = Score(key[1], score.value if is_finite else None, passed=score.passed)
        if (profile := tally.profile()) != self.profiles.get(key, UNSEEN):
            self.profiles = {known: old for known, old in self.profiles.items() if known in self.tallies} | {
                key: profile
            }
        return reading


def learn(scored: Iterable[tuple[str, Iterable[Score]]], scoring: Scoring) -> Profiles:
    """The profiles that some runs show. Each run is its service and its scores."""
    learner = Learner()
    for service, scores in scored:
        for score in scores:
            learner.observe(service, score, scoring)
    return learner.profiles
