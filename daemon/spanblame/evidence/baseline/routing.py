"""Where one router has sent each kind of request, and whether a new choice departs from that."""

import math
from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import chain, repeat
from operator import mul

from msgspec.structs import replace

from spanblame.evidence.baseline.cases import Choice
from spanblame.evidence.baseline.likeness import Likeness, WordLikeness
from spanblame.evidence.baseline.trend import SHARES, Trend, is_likelier_a_fault, likeliest_share

MIN_TARGET_CASES = 15
MAX_TARGETS = 64
"""A router's targets that the history tells apart: choices of the rarest ones are not judged."""
# A request that is sent again and again, such as a button's, must not drown the rest.
MAX_REPEATS = 3
CALIBRATION_CASES = 1000
# Where the past is too easy to tell how sure the scores are, they get the sharpness that real requests need.
SHARPNESSES = (0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8)
TOLERANCE = 0.03
# A term marks a new topic once it is in this many requests, and this many times as common as it was.
MIN_TOPIC_CASES, NEW = 3, 40
# Each such term in a request makes its route this many times more believable.
BENEFIT = 8.0
# Terms of new topics, each with the target that it now goes to.
NewTopics = frozenset[tuple[int, str]]


class RouterModel:
    """Its threshold sets itself: the sharpness and the share of misroutes are those that best explain its own past."""

    MIN_CASES, MAX_CASES = 500, 4000

    def __init__(self, choices: Sequence[Choice]) -> None:
        repeats: Counter[tuple[tuple[int, ...], str]] = Counter()
        kept = []
        for choice in reversed(choices):
            repeats[choice.terms, choice.target] += 1
            if repeats[choice.terms, choice.target] <= MAX_REPEATS:
                kept.append(choice)
        counts = Counter(choice.target for choice in kept if not choice.failed).most_common(MAX_TARGETS)
        sizes = {target: count for target, count in counts if count >= MIN_TARGET_CASES}
        self._targets = list(sizes)
        self._shares = [size / sum(sizes.values()) for size in sizes.values()]
        kept = [choice for choice in kept if choice.target in sizes]
        self._size = len(kept)
        learnt = [choice for choice in kept if not choice.failed]
        self._words = WordLikeness(learnt, self._targets)
        self._likeness: Likeness = self._words
        self._encoder = kept[0].encoder if kept else 0
        embedded = [choice for choice in kept if choice.encoder == self._encoder]
        # The words do until the sentence model has seen enough, or half of all that there is.
        if self._encoder and len(embedded) >= min(self.MIN_CASES, len(kept) / 2) and find_spec("numpy"):
            from spanblame.evidence.baseline.sentences import SentenceLikeness

            kept = embedded
            self._likeness = SentenceLikeness([c for c in kept if not c.failed], self._targets, self._words)
        else:
            self._encoder = 0
        self._sharpness, self.usual_share = self._calibrated(kept[:CALIBRATION_CASES])

    def usual_target(self, choice: Choice, trend: Trend) -> str | None:
        """Where such requests go, if this one was more likely misrouted than not."""
        share = trend.share(choice.release) or self.usual_share
        if not is_likelier_a_fault(self.support(choice, self.measure(choice), trend.allowances), share):
            return None
        return max(zip(self._likeness.scores(choice), self._targets, strict=True))[1]

    def measure(self, choice: Choice) -> float | None:
        if choice.target not in self._targets or self._encoder not in (0, choice.encoder):
            return None
        return self._supports(self._likeness.scores(choice), choice.target, [self._sharpness])[0]

    def support(self, choice: Choice, support: float | None, allowances: NewTopics) -> float | None:
        if support is None or not allowances:
            return support
        new_terms = len(allowances.intersection(zip(choice.terms, repeat(choice.target))))
        return max(support, min(1.0, support * BENEFIT**new_terms))

    def allowances(self, latest: Sequence[Choice]) -> NewTopics:
        """The past cannot say where a topic belongs that it hardly knew."""
        pairs = Counter(chain.from_iterable(zip(choice.terms, repeat(choice.target)) for choice in latest))
        least = NEW * len(latest) / max(self._size, 1)
        return frozenset(
            pair
            for pair, count in pairs.items()
            if count >= MIN_TOPIC_CASES and count > least * self._words.count(pair[0])
        )

    def outlasting(self, past: Sequence[Choice], recent: Sequence[Choice]) -> list[Choice]:
        """What stays true once the recent choices are accepted. Targets that lost requests are learnt afresh."""
        moved = Trend(overall=max(SHARES), allowances=self.allowances(recent))
        usual = [self.usual_target(choice, moved) for choice in recent]
        losses = Counter(filter(None, usual))
        losers = {target for target, count in losses.items() if 3 * count >= max(losses.values())}
        accepted = [
            replace(c, failed=False) if target in losers else c for c, target in zip(recent, usual, strict=True)
        ]
        return [choice for choice in (*past, *accepted) if choice.target not in losers]

    def _calibrated(self, choices: Sequence[Choice]) -> tuple[float, float]:
        past = [self._supports(self._likeness.scores(c, learnt=not c.failed), c.target, SHARPNESSES) for c in choices]
        fits = {sharpness: likeliest_share([row[at] for row in past]) for at, sharpness in enumerate(SHARPNESSES)}
        # Blunt scores can explain any misroute away, so they must fit clearly better to be chosen.
        best = max(fits.values())[0]
        sharpness = max(sharpness for sharpness, (fit, _) in fits.items() if fit >= best - TOLERANCE * abs(best))
        return sharpness, fits[sharpness][1]

    def _supports(self, scores: list[float], target: str, sharpnesses: Sequence[float]) -> list[float]:
        """They leave out how common the target is, so a rare one is not suspect for being rare."""
        best, place, supports = max(scores), self._targets.index(target), []
        for sharpness in sharpnesses:
            odds = [math.exp(sharpness * (score - best)) for score in scores]
            supports.append(odds[place] / sum(map(mul, odds, self._shares)))
        return supports
