"""Decides what supplied scores say about a trace: by the user's setting, the flag, the label, and then the number."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from spanblame.scoring.meanings import Meaning, label_says, meaning_of
from spanblame.scoring.profiles import UNSEEN, Profile, Profiles
from spanblame.scoring.vocabulary import Direction, Measures, Scale
from spanblame.settings.scoring import ScoreRule, Scoring
from spanblame.trace import Score

Outcome = Literal["passed", "failed", "ignored", "out_of_range", "unknown_label", "suspect"]
Source = Literal["setting", "flag", "label", "number"]

NO_RULE = ScoreRule()
UNIT: Scale = (0, 1)
COMMON_SCALES: tuple[Scale, ...] = ((1, 5), (0, 10), (0, 100))
# A number in a label's place: 4/5, 80%, 0,8 or 4 stars.
WRITTEN_NUMBER = re.compile(r"([-+]?\d{1,9}(?:[.,]\d+)?) ?(?:(%)|(?:/|out of|of) ?([1-9]\d{0,3})|(stars?))?")


class Gauge(NamedTuple):
    """How a name's numbers are read. With no scale, they cannot be."""

    scale: Scale | None
    better: Direction

    def share(self, value: float) -> float | None:
        """From 0, the worst, to 1. None outside the scale."""
        if self.scale is None or not self.scale[0] <= value <= self.scale[1]:
            return None
        low, high = self.scale
        return round((value - low if self.better == "higher" else high - value) / (high - low), 9)


class Reading(NamedTuple):
    """A score as it was meant. `value` runs from 0, the worst, to 1."""

    score: Score
    outcome: Outcome
    measures: Measures
    gauge: Gauge
    # A pass spares the trace, whatever the detectors see.
    clears: bool
    source: Source | None = None
    value: float = 0.0


def read_scores(scores: Iterable[Score], scoring: Scoring, profiles: Profiles, service: str) -> list[Reading]:
    return [read_score(score, scoring, profiles.get((service, score.name), UNSEEN)) for score in scores]


def read_score(score: Score, scoring: Scoring, profile: Profile = UNSEEN) -> Reading:
    said = score.name, score.value, score.label, score.passed
    return Reading(score, *_read(*said, scoring.names.get(score.name, NO_RULE), scoring.threshold, profile)[1:])


@lru_cache(1024)
def _read(
    name: str,
    value: float | None,
    label: str | None,
    flag: bool | None,
    rule: ScoreRule,
    threshold: float,
    profile: Profile,
) -> Reading:
    """A score is read more than once, and most names take few values."""
    score, meaning = Score(name, value, label, passed=flag), meaning_of(name)
    number, written_scale = number_of(score)
    scale = rule.range or written_scale or _scale(meaning, profile.scale, number)
    gauge = Gauge(scale, rule.better or profile.better or meaning.better or "higher")
    clears = meaning.measures == "run" if rule.clears is None else rule.clears
    how = meaning.measures, gauge, clears
    said = label_says(score.label) if score.label else None
    if rule.ignore or (said == "nothing" and score.label not in rule.labels):
        return Reading(score, "ignored", *how)
    share = None if number is None else gauge.share(number)
    by_number = _passes(number, gauge, rule, threshold)
    answers: dict[Source, bool | None] = {"setting": _by_setting(score, rule, by_number)}
    if meaning.neutral != "mood":
        answers["flag"] = score.passed
        answers["label"] = _by_label(score.label or "", meaning, rule)
    # Between a vote down and a vote up, 0 is no vote.
    is_abstention = number == 0 and scale is not None and scale[0] < 0
    if not meaning.neutral and not is_abstention:
        answers["number"] = by_number
    for source, passes in answers.items():
        if passes is not None:
            value = share if share is not None and passes == by_number else float(passes)
            if source == "number" and profile.suspect and is_guessed(meaning, profile):
                return Reading(score, "suspect", *how, source, value)
            return Reading(score, "passed" if passes else "failed", *how, source, value)
    if is_abstention or (meaning.neutral and not rule.reads_numbers):
        return Reading(score, "ignored", *how)
    return Reading(score, "unknown_label" if number is None else "out_of_range", *how)


def failing(readings: Iterable[Reading]) -> list[Reading]:
    """The worst first."""
    return sorted((reading for reading in readings if reading.outcome == "failed"), key=lambda reading: reading.value)


def deciding(readings: Iterable[Reading]) -> Reading | None:
    """The worst reading that can decide, if there is one."""
    usable = [each for each in readings if each.outcome == "failed" or (each.outcome == "passed" and each.clears)]
    return min(usable, key=lambda reading: (reading.outcome == "passed", reading.value), default=None)


def earliest(failed: Iterable[Reading]) -> Reading:
    """The one that measures the earliest stage of a run."""
    return min(failed, key=lambda reading: get_args(Measures).index(reading.measures))


def number_of(score: Score) -> tuple[float | None, Scale | None]:
    """Its number, and the scale if that was written with it."""
    written = WRITTEN_NUMBER.fullmatch(score.label.strip().lower()) if score.value is None and score.label else None
    if not written:
        return score.value, None
    number, percent, top, stars = written.groups()
    scale = (0, 100) if percent else (1, 5) if stars else (0, int(top)) if top else None
    return float(number.replace(",", ".")), scale


def scale_holding(low: float, high: float) -> Scale:
    """The narrowest common scale that holds these values, or else the values' own."""
    if low <= -1:
        return -max(-low, high), max(-low, high)
    if high <= 1:
        return UNIT
    bottom, top = next((scale for scale in COMMON_SCALES if high <= scale[1]), (0, high))
    return bottom if low >= bottom else 0, top


def is_guessed(meaning: Meaning, profile: Profile) -> bool:
    """Evaluators disagree on such a name. `correctness` that fails every run, by contrast, is an incident."""
    is_unproven = meaning.usual_scale and not meaning.stated_scale and not profile.scale
    return bool(is_unproven) or (profile.better is None and (meaning.is_fault or meaning.better is None))


def _scale(meaning: Meaning, seen: Scale | None, number: float | None) -> Scale | None:
    """The scale that the name states, or else the one that suits its traffic and this number."""
    if meaning.stated_scale:
        return meaning.stated_scale
    usual = meaning.usual_scale
    shown = [*(seen or ()), *([number] if number is not None and math.isfinite(number) else [])]
    if not shown:
        return usual or UNIT
    if meaning.better is None and max(shown) > 1:
        # A name that says nothing may as well be a count or a cost.
        return None
    if min(shown) < 0 and (meaning.is_fault or meaning.measures not in ("run", "answer", "other")):
        # Nobody votes on these, so -1 is the evaluator's own failure.
        return scale_holding(0, max(shown))
    if number is not None and 0 < number < 1 and min(shown) >= 0:
        return UNIT
    # A usual scale that starts at 1 gives way to a 0, or to a value above its top.
    if usual and all(usual[0] <= value <= usual[1] for value in (shown if usual[0] else shown[-1:])):
        return usual
    is_vote_down = min(shown) == -1 and meaning.measures == "run"
    scale = UNIT if seen == UNIT and not is_vote_down else scale_holding(min(shown), max(shown))
    return scale if scale[1] <= COMMON_SCALES[-1][1] else None


def _passes(number: float | None, gauge: Gauge, rule: ScoreRule, threshold: float) -> bool | None:
    if number is None or math.isnan(number):
        return None
    share = gauge.share(number)
    if rule.threshold is not None and (share is not None or rule.range is None):
        return number >= rule.threshold if gauge.better == "higher" else number <= rule.threshold
    return None if share is None else share >= threshold


def _by_setting(score: Score, rule: ScoreRule, by_number: bool | None) -> bool | None:
    for label, verdict in rule.labels.items():
        if label.casefold() == (score.label or "").strip().casefold():
            return verdict == "pass"
    return by_number if rule.reads_numbers else None


def _by_label(label: str, meaning: Meaning, rule: ScoreRule) -> bool | None:
    said = label_says(label)
    # The topic `complaints` is no complaint.
    if meaning.neutral and not rule.reads_numbers and label.lower() not in ("pass", "passed", "fail", "failed"):
        return None
    if said in ("yes", "no"):
        return (said == "yes") != (rule.better == "lower" if rule.better else meaning.is_fault)
    return said == "pass" if said in ("pass", "fail") else None
