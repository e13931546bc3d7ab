"""Everything but the trace that a verdict depends on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

from spanblame.attribution.confidence import FeedbackTallies
from spanblame.evidence import Baseline, Examination, examine
from spanblame.evidence.policies import PolicyBook
from spanblame.scoring import Profiles, Reading, ScoreFinder, read_scores
from spanblame.scoring.sampling import Selection
from spanblame.settings import Settings
from spanblame.trace import AgentTrace, Score
from spanblame.trace.rules import Rulebook
from spanblame.trace.turn import PackedTurn


@dataclass(frozen=True)
class Context:
    """A snapshot. Its parts are replaced and never changed, so their identity tells a worker's copy from a new one."""

    settings: Settings
    policies: PolicyBook
    rules: Rulebook = field(default_factory=Rulebook)
    baseline: Baseline | None = None
    # How the traffic has shown that each supplied score is to be read.
    profiles: Profiles = field(default_factory=dict)
    # By trace id, the turns that came before it in its conversation.
    earlier_turns: Mapping[str, Sequence[PackedTurn]] = field(default_factory=dict)
    # The services and conversation ids that many users' requests bear, which make a trace no turn.
    shared_ids: frozenset[tuple[str, str]] = frozenset()
    has_model: bool = False
    # Which traces the model judge sees, if not `judge.sample` of them at random.
    selection: Selection | None = None
    feedback: FeedbackTallies = field(default_factory=dict)
    # Every result keeps its trace, which costs as much to send back as it took to read.
    keeps_traces: bool = False

    @cached_property
    def score_finder(self) -> ScoreFinder:
        return ScoreFinder(self.settings.scoring.attributes)

    def read_scores(self, scores: Sequence[Score], service: str) -> list[Reading]:
        return read_scores(scores, self.settings.scoring, self.profiles, service)

    def wants_passes(self, service: str) -> bool:
        """Whether a trace is read even though its own score passes it."""
        # A repair's failures are always read, so its successes must be too.
        return bool(self.rules.of("repair", service)) or self.policies.covers(service)

    def examine(self, trace: AgentTrace) -> Examination:
        return examine(trace, self.settings.evidence, self.baseline, self.rules.of("mute", trace.service))

    def changes_since(self, old: Self) -> dict[str, Any]:
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        changes = {name: part for name, part in parts.items() if part is not getattr(old, name)}
        if changes.get("baseline") and self.baseline and old.baseline:
            changes["baseline"] = self.baseline.changes_since(old.baseline)
        return changes

    def updated(self, changes: dict[str, Any]) -> Self:
        if self.baseline and isinstance(parts := changes.get("baseline"), dict):
            changes = changes | {"baseline": self.baseline.updated(parts)}
        return replace(self, **changes)
