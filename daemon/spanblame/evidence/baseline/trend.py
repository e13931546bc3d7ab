"""Whether faults have grown among the latest cases, and by how much.

A case's support is how many times likelier it is in a healthy run than in a faulty one. Where a share `e` of the runs
is faulty, it is therefore as likely as `(1 - e) * support + e`. That is all it takes to estimate `e` with no labels.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from spanblame.evidence.baseline.cases import Case

# The last is also the most that is assumed, so that a great fault does not take the healthy runs down with it.
SHARES = (0.005, 0.01, 0.02, 0.03, 0.05, 0.08, 0.11, 0.15)
WINDOW = 200
MIN_RELEASE_CASES = 20
MIN_GROWTH = 0.05
# Log-likelihood ratios. A new release is tested briefly and is a likely cause, where an old one is tested without end.
CLEAR, CLEAR_AFTER_CHANGE = 9.0, 4.0


class Model(Protocol):
    # The share of faults in its own past.
    usual_share: float

    def allowances(self, latest: Sequence[Any]) -> Any:
        """What is new in the latest cases without being a fault."""

    def measure(self, case: Any) -> Any:
        """The costly part of its support, which no allowance changes."""

    def support(self, case: Any, measured: Any, allowances: Any) -> float | None:
        """None where the past cannot judge the case."""


@dataclass(frozen=True, slots=True)
class Trend:
    """The share of faults where it has clearly grown, and 0 elsewhere."""

    overall: float = 0
    by_release: dict[int, float] = field(default_factory=dict)
    allowances: Any = None

    @property
    def has_grown(self) -> bool:
        return bool(self.overall or any(self.by_release.values()))

    def share(self, release: int) -> float:
        return self.by_release.get(release, self.overall)


def trend_of(
    model: Model, measure: Callable[[Case], Any], latest: Sequence[Case], known_releases: frozenset[int]
) -> Trend:
    # One request that is sent again and again shows no trend.
    latest = list({case.terms: case for case in reversed(latest)}.values())[::-1]
    allowances = model.allowances(latest)
    supports, releases = [], defaultdict(list)
    for case in latest:
        if (support := model.support(case, measure(case), allowances)) is not None:
            supports.append(support)
            releases[case.release].append(support)
    by_release = {}
    for release, own in releases.items():
        if len(own) >= MIN_RELEASE_CASES:
            is_new = release not in known_releases and len(own) <= WINDOW / 2
            by_release[release] = _grown(own, model.usual_share, CLEAR_AFTER_CHANGE if is_new else CLEAR)
    return Trend(_grown(supports, model.usual_share, CLEAR), by_release, allowances)


def is_likelier_a_fault(support: float | None, share: float) -> bool:
    return support is not None and (1 - share) * support < share


def likeliest_share(supports: Sequence[float]) -> tuple[float, float]:
    """Its log-likelihood, and the share."""
    best = -math.inf, 0.0
    # It has one peak.
    for share in SHARES:
        if (fit := _likelihood(supports, share)) < best[0]:
            break
        best = fit, share
    return best


def _grown(supports: list[float], usual: float, clear: float) -> float:
    best = clear, 0.0
    for size in {min(WINDOW // part, len(supports)) for part in (1, 2, 4)}:
        fit, share = likeliest_share(supports[-size:])
        if share >= usual + MIN_GROWTH:
            best = max(best, (fit - _likelihood(supports[-size:], usual), share))
    return best[1]


def _likelihood(supports: Sequence[float], share: float) -> float:
    return sum([math.log((1 - share) * support + share) for support in supports])
