"""Sorts samples by their subjects, and turns what was learnt of a subject into parts of a snapshot."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from spanblame.evidence.baseline.habits import established, observed
from spanblame.evidence.baseline.samples import Sample
from spanblame.evidence.baseline.snapshot import Baseline, Parts, Subject
from spanblame.evidence.baseline.track import MODELS, Reference, Track


def lessons_of(sample: Sample, failed: bool = False) -> Iterator[tuple[Subject, Any]]:
    """Cases and observations, each with its subject."""
    for subject, case in sample.cases:
        yield subject, replace(case, failed=True) if failed else case
    for observation in () if failed else sample.observations:
        yield Subject.of(sample.service, "tools"), observation


def by_subject(samples: Iterable[Sample]) -> dict[Subject, list[Any]]:
    lessons = defaultdict(list)
    for sample in samples:
        for subject, lesson in lessons_of(sample):
            lessons[subject].append(lesson)
    return lessons


def unlearnt(subject: Subject) -> Any:
    return Track(Reference(subject.kind)) if subject.kind in MODELS else {}


def seeded(known: Any, lessons: list[Any], half_life: float) -> Any:
    """The track or the habits, once they have taken the lessons on trust."""
    return known.seeded(lessons) if isinstance(known, Track) else observed(known, lessons, time.time(), half_life)


def parts_of(subject: Subject, known: Any, half_life: float) -> Parts:
    if isinstance(known, Track):
        return {subject: known.reference.model, (*subject, "trend"): known.trend}
    return {subject: established(known, time.time(), half_life)}


def baseline_of(samples: Iterable[Sample], half_life: float) -> Baseline:
    """From the samples of healthy runs."""
    parts: dict[tuple[str, ...], Any] = {}
    for subject, lessons in by_subject(samples).items():
        parts |= parts_of(subject, seeded(unlearnt(subject), lessons, half_life), half_life)
    return Baseline().updated(parts)
