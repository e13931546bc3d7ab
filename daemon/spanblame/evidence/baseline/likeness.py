"""How like the past requests of each target a request is."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from heapq import nlargest
from itertools import compress
from typing import Protocol

from spanblame.evidence.baseline.cases import Choice

MAX_TERMS = 30_000
# The requests' worth of doubt that a term starts with.
PRIOR = 1.0
# How much a term tells, squared, and what it adds to each target that has met it.
Weights = tuple[float, tuple[tuple[int, float], ...]]


class Likeness(Protocol):
    """It is built from past choices and the list of their targets, and can be pickled."""

    def scores(self, choice: Choice, learnt: bool = False) -> list[float]:
        """One for each target, higher for more alike, on any scale. A choice that was learnt is left out."""


class WordLikeness:
    """Naive Bayes, in which a term counts by how much it tells of the target."""

    def __init__(self, choices: Sequence[Choice], targets: Sequence[str]) -> None:
        self._places = {target: place for place, target in enumerate(targets)}
        met: defaultdict[int, list[int]] = defaultdict(lambda: [0] * len(targets))
        totals: Counter[int] = Counter()
        for choice in choices:
            place = self._places[choice.target]
            totals[place] += len(choice.terms)
            for term in choice.terms:
                met[term][place] += 1
        self._shares = [totals[place] / totals.total() for place in range(len(targets))]
        # Most terms are rare, and so have the same counts as many others.
        distinct: dict[tuple[int, ...], tuple[int, ...]] = {}
        kept = list(met) if len(met) <= MAX_TERMS else nlargest(MAX_TERMS, met, key=lambda term: sum(met[term]))
        rows = map(tuple, map(met.__getitem__, kept))
        self._counts = {term: distinct.setdefault(row, row) for term, row in zip(kept, rows, strict=True)}
        self._weights: dict[tuple[int, ...], Weights] = {}

    def scores(self, choice: Choice, learnt: bool = False) -> list[float]:
        scores, length = [0.0] * len(self._shares), 0.3
        own = self._places[choice.target] if learnt else 0
        for counts in filter(None, map(self._counts.get, choice.terms)):
            if learnt:
                counts = (*counts[:own], counts[own] - 1, *counts[own + 1 :])
            square, weights = self._weights.get(counts) or self._weigh(counts)
            length += square
            for place, weight in weights:
                scores[place] += weight
        return [score / math.sqrt(length) for score in scores]

    def count(self, term: int) -> int:
        return sum(self._counts.get(term, ()))

    def _weigh(self, counts: tuple[int, ...]) -> Weights:
        lifts, total, gain = [], sum(counts) + PRIOR, 0.0
        for at in compress(range(len(counts)), counts):
            prior = PRIOR * self._shares[at]
            lifts.append((at, lift := math.log1p(counts[at] / prior)))
            gain += (counts[at] + prior) * lift
        # The divergence of its targets from those of all terms.
        gain = gain / total + math.log(PRIOR / total)
        self._weights[counts] = found = gain * gain, tuple([(at, gain * lift) for at, lift in lifts])
        return found
