"""The result of an evaluation, as JSON that a later run can be compared with."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from spanblame.evaluation.cases import Case
from spanblame.evaluation.guesses import TRIVIAL
from spanblame.evaluation.measures import Marks, Share, is_right, share, shares
from spanblame.trace import InputError

BANDS = ("below 0.3", "0.3 to 0.6", "0.6 to 0.8", "0.8 and above")
BAND_EDGES = (0.3, 0.6, 0.8)
GROUPINGS: dict[str, Callable[[Case], str | None]] = {
    "fix_type": lambda case: next(iter(case.label.fix_types), None),
    "scenario": lambda case: case.label.scenario,
    "source": lambda case: case.source,
}


class Run(BaseModel):
    source: str
    trace_id: str
    scenario: str | None
    span_id: str | None
    fix_type: str | None
    right: bool


class Change(BaseModel):
    before: Run
    after: Run


class Report(BaseModel):
    version: Literal[1] = 1
    # Each maps a method's or a group's name to its measures.
    overall: dict[str, dict[str, Share]]
    by: dict[str, dict[str, dict[str, Share]]]
    # How many verdicts were right, among those whose first culprit had this confidence.
    by_confidence: dict[str, Share]
    runs: list[Run]
    changes: list[Change] | None = None


def evaluate(cases: Sequence[Case], earlier: Report | None = None) -> Report:
    marks, runs = [case.marks for case in cases], list(map(_run, cases))
    trivial = {name: shares(case.trivial[name] for case in cases) for name in TRIVIAL}
    return Report(
        overall={"spanblame": shares(marks), **trivial},
        by={name: _grouped(list(map(key, cases)), marks) for name, key in GROUPINGS.items()},
        by_confidence=_by_confidence(cases),
        runs=runs,
        changes=earlier and _changes(earlier.runs, runs),
    )


def read_report(path: Path) -> Report:
    try:
        # Shell redirection on Windows writes UTF-16, which json detects and pydantic does not.
        return Report.model_validate(json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path} is not what `spanblame eval --format json` writes") from error


def _run(case: Case) -> Run:
    return Run(
        source=case.source,
        trace_id=case.label.trace_id,
        scenario=case.label.scenario,
        span_id=next(iter(case.guess.suspects), None),
        fix_type=case.guess.fix_type,
        right=is_right(case.marks),
    )


def _grouped(keys: Sequence[str | None], marks: Sequence[Marks]) -> dict[str, dict[str, Share]]:
    groups = defaultdict(list)
    for key, own in zip(keys, marks, strict=True):
        if key is not None:
            groups[key].append(own)
    return {key: shares(groups[key]) for key in sorted(groups)}


def _by_confidence(cases: Sequence[Case]) -> dict[str, Share]:
    bands: dict[str, list[bool]] = {band: [] for band in BANDS}
    for case in cases:
        if case.guess.confidence is not None:
            bands[BANDS[bisect_right(BAND_EDGES, case.guess.confidence)]].append(is_right(case.marks))
    return {band: share(rights) for band, rights in bands.items() if rights}


def _changes(earlier: Sequence[Run], runs: Sequence[Run]) -> list[Change]:
    known = {run.trace_id: run for run in earlier}
    pairs = ((known.get(run.trace_id, run), run) for run in runs)
    return [
        Change(before=before, after=after)
        for before, after in pairs
        if (before.span_id, before.fix_type) != (after.span_id, after.fix_type)
    ]
