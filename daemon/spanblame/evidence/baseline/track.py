"""The history of one router or retriever: a reference to judge by, and the recent cases that may later join it.

Recent cases wait, longer after a deploy, and none joins while faults have grown. So the reference is from before the
last change, whether or not anything announced that change.
"""

import zlib
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from spanblame.evidence.baseline.cases import Case, Choice, Search
from spanblame.evidence.baseline.retrieval import RetrieverModel
from spanblame.evidence.baseline.routing import RouterModel
from spanblame.evidence.baseline.trend import WINDOW, Trend, trend_of

WAIT, WAIT_AFTER_CHANGE = 200, 500
MIN_JOINING = 100
MAX_RECENT = 1000
# A case with less support is not learnt even if its run passed, or a fault would teach itself in small steps.
MIN_SUPPORT = 0.2
MODELS: dict[str, type[RouterModel | RetrieverModel]] = {"router": RouterModel, "retriever": RetrieverModel}


class Reference:
    """It keeps its cases packed, since they are needed only when more join them. With too few it has no model."""

    def __init__(self, kind: str, cases: Sequence[Case] = (), packed: bytes = b"") -> None:
        model: Any = MODELS[kind]
        cases = cases[-model.MAX_CASES :]
        self.kind, self.size, self.packed = kind, len(cases), packed or pack(cases)
        self.releases = frozenset(case.release for case in cases)
        self.model: Any = model(cases) if len(cases) >= model.MIN_CASES else None
        # Each recent case is part of many trends.
        self.measure: Any = self.model and lru_cache(2 * WINDOW)(self.model.measure)

    def cases(self) -> list[Case]:
        return unpack(self.kind, self.packed)


@dataclass(frozen=True)
class Track:
    reference: Reference
    recent: tuple[Case, ...] = ()

    @cached_property
    def trend(self) -> Trend:
        return self._trend_of(self.recent[-WINDOW:])

    def extended(self, cases: Sequence[Case], retracted: Container[int] = ()) -> "Track":
        """`retracted` holds the traces that failed after they had passed."""
        recent = (*self.recent, *cases)
        if retracted:
            recent = tuple(replace(case, failed=True) if case.trace in retracted else case for case in recent)
        if not self.reference.model:
            # With nothing to judge by, the first cases are taken on trust.
            needed = MODELS[self.reference.kind].MIN_CASES - self.reference.size
            if len(recent) < needed:
                return Track(self.reference, recent)
            return Track(self.reference).seeded(recent[:needed]).extended(recent[needed:])
        track = Track(self.reference, recent[-MAX_RECENT:])
        wait = WAIT if self.reference.releases >= {case.release for case in recent} else WAIT_AFTER_CHANGE
        if len(recent) < wait + max(MIN_JOINING, self.reference.size // 10) or track.trend.has_grown:
            return track
        return Track(self.reference, recent[-wait:]).seeded(self._joining(recent[:-wait]))

    def seeded(self, cases: Sequence[Case]) -> "Track":
        """The cases join the reference at once."""
        return Track(Reference(self.reference.kind, [*self.reference.cases(), *cases]), self.recent)

    def accepted(self) -> "Track":
        """What the latest change brought becomes normal, and the past that speaks against it is forgotten."""
        if not (model := self.reference.model):
            return self
        return Track(Reference(self.reference.kind, model.outlasting(self.reference.cases(), self.recent)))

    def _joining(self, cases: Sequence[Case]) -> list[Case]:
        joining, model, measure = [], self.reference.model, self.reference.measure
        for start in range(0, len(cases), WINDOW):
            window = cases[start : start + WINDOW]
            # A fault that has since been mended may still be in it.
            if not (trend := self._trend_of(window)).has_grown:
                supports = (model.support(case, measure(case), trend.allowances) for case in window)
                joining += [
                    replace(case, failed=True) if support is not None and support < MIN_SUPPORT else case
                    for case, support in zip(window, supports, strict=True)
                ]
        return joining

    def _trend_of(self, cases: Sequence[Case]) -> Trend:
        reference = self.reference
        return trend_of(reference.model, reference.measure, cases, reference.releases) if reference.model else Trend()


def pack(cases: Sequence[Case]) -> bytes:
    # Hashes seldom repeat, and the search for repeats is what takes the time.
    packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    return packer.compress(msgspec.json.encode(cases)) + packer.flush()


def unpack(kind: str, packed: bytes) -> list[Case]:
    cases: Any = list[Choice] if kind == "router" else list[Search]
    return list(msgspec.json.decode(zlib.decompress(packed), type=cases))
