"""What one retriever's results usually look like, and how weak a new result is beside them."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from statistics import fmean, median

from msgspec.structs import replace

from spanblame.evidence.baseline.cases import Search
from spanblame.evidence.baseline.trend import Trend, is_likelier_a_fault

# Faulty results crowd into about this share of the weakest, but for some that look like any other.
TAIL, UNSEEN = 0.035, 0.15
# The most that one measure may count, in standard deviations.
MAX_DEVIATION = 3.0
# The chance that a passage which was returned for other words of a query holds a rare one too.
CHANCE = 0.12
MIN_MEASURED = 50
ACCEPTED_CASES = 100
# While the tail has not grown, a result must be among the weakest, and lack a term that was found this often before.
WEAKEST, MIN_FOUND = 0.01, 3
WORDS, SCORES = (0, 1, 2), (3, 4)
# A search's measures by their places, which are WORDS, SCORES or both. Higher is better.
Measures = dict[int, float]


class RetrieverModel:
    """Results are ranked among its past ones, so its scores may have any scale, or be missing."""

    MIN_CASES, MAX_CASES = 300, 2000
    # Ranks are even, whatever share of the past was faulty.
    usual_share = 0.0

    def __init__(self, searches: Sequence[Search]) -> None:
        searches = list({search.terms: search for search in searches}.values())
        learnt = [search for search in searches if not search.failed and search.held]
        passages = {search.passage for search in learnt}
        self._passages = len(passages) + 1
        self._holders = Counter(chain.from_iterable(passages))
        pairs = [pair for search in learnt for pair in zip(search.terms, search.held, strict=True)]
        self._asked = Counter(term for term, _ in pairs)
        self._in_first = Counter(term for term, held in pairs if held & 1)
        self._in_any = Counter(term for term, held in pairs if held)
        rare = [held & 1 for term, held in pairs if self._asked[term] <= 2]
        self._rare_in_first = (sum(rare) + 1) / (len(rare) + 2)
        self._direction = _direction(searches)
        rows = [self.measure(search, learnt=not search.failed) for search in searches]
        columns = {place: [row[place] for row in rows if place in row] for place in WORDS + SCORES}
        self._scales = {place: scale for place, column in columns.items() if (scale := _scale(column))}
        groups = {tuple(place for place in group if place in self._scales) for group in (WORDS + SCORES, WORDS, SCORES)}
        self._sums = {
            places: sorted(self._sum(row, places) for row in rows if row.keys() >= set(places))
            for places in groups
            if places
        }

    def is_weak(self, search: Search, trend: Trend) -> bool:
        """Whether it is more likely a fault than not. Some result is always the weakest, so that alone is no reason."""
        if share := trend.share(search.release):
            return is_likelier_a_fault(self.support(search, self.measure(search), trend.allowances), share)
        if not any(not held and self.always_found(term) for term, held in zip(search.terms, search.held, strict=False)):
            return False
        rank = self.rank(search, trend.allowances)
        return rank is not None and rank < WEAKEST

    def always_found(self, term: int) -> bool:
        return self._in_any[term] >= max(MIN_FOUND, 0.9 * self._asked[term])

    def rank(self, search: Search, scores_count: bool) -> float | None:
        """The share of past results that were as weak."""
        return self._rank(self.measure(search), scores_count)

    def measure(self, search: Search, learnt: bool = False) -> Measures:
        measures = dict(zip(WORDS, self._overlaps(search, learnt), strict=True)) if search.held else {}
        if search.scores:
            first, last = (self._direction * score for score in search.scores)
            measures.update(zip(SCORES, (first, first - last), strict=True))
        return measures

    def support(self, search: Search, measured: Measures, allowances: bool) -> float | None:
        rank = self._rank(measured, allowances)
        return None if rank is None else 1 / (UNSEEN + (1 - UNSEEN) * math.exp(-rank / TAIL) / TAIL)

    def allowances(self, latest: Sequence[Search]) -> bool:
        """Whether scores still count. When most of them move, the scale has changed, and words alone can tell."""
        scores = [self._direction * search.scores[0] for search in latest[-MIN_MEASURED:] if search.scores]
        mean, spread = self._scales.get(SCORES[0], (0, math.inf))
        return len(scores) < MIN_MEASURED / 5 or abs(median(scores) - mean) < spread

    def outlasting(self, past: Sequence[Search], recent: Sequence[Search]) -> list[Search]:
        """What stays true once the recent results are accepted: only the latest, as they set the ranks."""
        return [replace(search, failed=False) for search in recent[-ACCEPTED_CASES:]]

    def _rank(self, measures: Measures, scores_count: bool) -> float | None:
        places = tuple([place for place in measures if place in self._scales and (scores_count or place in WORDS)])
        past = self._sums.get(places, ())
        return bisect(past, self._sum(measures, places)) / len(past) if len(past) >= MIN_MEASURED else None

    def _sum(self, measures: Measures, places: tuple[int, ...]) -> float:
        total = 0.0
        for place in places:
            mean, spread = self._scales[place]
            deviation = (measures[place] - mean) / spread
            total += deviation if abs(deviation) < MAX_DEVIATION else math.copysign(MAX_DEVIATION, deviation)
        return total

    def _overlaps(self, search: Search, learnt: bool) -> tuple[float, float, float]:
        """The best document's share of the query, the log odds that this is no chance, and minus the share lost.

        A term counts by how rare it is in the index, and by how often it was found when it was asked for before.
        """
        ranks = range(max(search.held).bit_length() or 1)
        overlaps, odds = [0.0] * len(ranks), [0.0] * len(ranks)
        weights = rarities = lost = odds_if_none = 0.0
        for term, held in zip(search.terms, search.held, strict=True):
            asked, holders = self._asked.get(term, 0) - learnt, self._holders.get(term, 0)
            rarity = math.log(self._passages / (holders + 0.5))
            expected = (self._in_first.get(term, 0) - (learnt and held & 1) + 2 * self._rare_in_first) / (asked + 2)
            chance = min(0.95, CHANCE + (1 - CHANCE) * holders / self._passages)
            likely = max(chance, min(0.97, expected))
            absent = math.log((1 - likely) / (1 - chance))
            present = math.log(likely / chance) - absent
            odds_if_none, weights, rarities = odds_if_none + absent, weights + expected * rarity, rarities + rarity
            if not held:
                lost += rarity * (self._in_any.get(term, 0) + 0.5 * bool(holders)) / (asked + 1)
            for rank in ranks:
                if held >> rank & 1:
                    overlaps[rank] += expected * rarity
                    odds[rank] += present
        return max(overlaps) / weights, odds_if_none + max(odds), -lost / rarities


def _direction(searches: Sequence[Search]) -> int:
    """-1 for distances. The best hit comes first; if it comes alone, good scores go with more of the words."""
    scored = [(search.scores, search.held) for search in searches if search.scores]
    if votes := sum((first > last) - (first < last) for (first, last), _ in scored):
        return 1 if votes > 0 else -1
    middle = median(scores[0] for scores, _ in scored) if scored else 0
    lead = sum((fmean(map(bool, held)) * ((s[0] > middle) - (s[0] < middle)) for s, held in scored if held), 0.0)
    return 1 if lead >= 0 else -1


def _scale(values: Sequence[float]) -> tuple[float, float] | None:
    """The mean and the standard deviation. A measure that hardly varies, as after rank fusion, tells nothing."""
    if len(values) < MIN_MEASURED:
        return None
    mean = fmean(values)
    spread = math.sqrt(fmean([(value - mean) ** 2 for value in values]))
    return (mean, spread) if spread > 1e-6 * abs(mean) + 1e-12 else None
