"""When a trace counts as failed."""

from typing import Any, Literal, Self

from pydantic import FiniteFloat, field_validator, model_validator

from spanblame.settings.base import Section, Share


class ScoreRule(Section):
    range: tuple[FiniteFloat, FiniteFloat] | None = None
    """The lowest and highest value. A value outside is counted and not used. By default, the name and the traffic
    show it."""
    better: Literal["higher", "lower"] | None = None
    """Which end of the range is good. By default, the name and the traffic show it."""
    threshold: FiniteFloat | None = None
    """The worst passing value, on this score's own scale. By default, `scoring.threshold` of the way from worst to
    best."""
    labels: dict[str, Literal["pass", "fail"]] = {}
    """What each of its labels means, in any letter case."""
    clears: bool | None = None
    """Whether a pass spares a trace from a decisive finding. By default, only for a score of the whole run."""
    ignore: bool = False
    """Never use this score."""

    def __hash__(self) -> int:
        return hash((self.range, self.threshold))

    @property
    def reads_numbers(self) -> bool:
        return (self.range, self.better, self.threshold) != (None, None, None)

    @field_validator("labels", mode="before")
    @classmethod
    def _keys_as_text(cls, labels: Any) -> Any:
        """YAML reads a bare `true` or `1` as no text."""
        return {str(label): says for label, says in labels.items()} if isinstance(labels, dict) else labels

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.range is None:
            if self.better is None and self.threshold is not None and not 0 <= self.threshold <= 1:
                raise ValueError(f"threshold {self.threshold:g} is outside the range 0 to 1; set `range` or `better`")
            return self
        low, high = self.range
        if low >= high:
            raise ValueError("range is [lowest, highest]; to turn the scale round, set `better: lower`")
        if self.threshold is not None and not low <= self.threshold <= high:
            raise ValueError(f"threshold {self.threshold:g} is outside the range {low:g} to {high:g}")
        return self


class Scoring(Section):
    threshold: Share = 0.5
    """A trace fails when its score, from 0 to 1, is below this."""
    attributes: list[str] = []
    """Span attributes that hold a score, which takes the attribute's name."""
    names: dict[str, ScoreRule] = {}
    """How to read each supplied score, by its name."""
