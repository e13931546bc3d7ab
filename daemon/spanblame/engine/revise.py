"""Owns every change of a trace's verdict: by a late score or span, a model's answer or an ablation."""

from typing import Literal, Self, cast

from msgspec import Struct

from spanblame.trace import Attribution, Outcome, ScoredBy, Violation
from spanblame.trace.rules import digest

Change = Literal["first", "failed_late", "replayed"]
# Each is hashed into the id of the span that carries the verdict.
REVISION_NUMBERS: dict[Change | None, int] = {"first": 1, "failed_late": 2, "replayed": 3}


class State(Struct, frozen=True):
    """What is remembered of a trace's verdict between its closes. With no outcome, it has had none."""

    outcome: Outcome | None = None
    scored_by: ScoredBy = "unscored"
    # The keys of the violations that have been reported.
    reported: tuple[str, ...] = ()

    def encode(self) -> bytes:
        return "/".join([self.outcome, *self.reported, self.scored_by]).encode() if self.outcome else b""

    @classmethod
    def decode(cls, stored: bytes) -> Self:
        if not stored:
            return cls()
        outcome, *reported, scored_by = stored.decode().split("/")
        return cls(cast(Outcome, outcome), cast(ScoredBy, scored_by), tuple(reported))


UNJUDGED = State()


class Revision(Struct):
    state: State
    # None if the verdict that was published stands.
    change: Change | None = None
    # Those that have not been reported before.
    violations: tuple[Violation, ...] = ()
    # The trace had closed without a supplied score, and now has one.
    is_scored_late: bool = False


def revise(previous: State, verdict: Attribution, *, replayed: bool = False) -> Revision:
    """A trace is counted once and fails at most once. A failure is never taken back, but replays may move its blame."""
    if previous.outcome == "failed":
        return Revision(previous, "replayed" if replayed else None)
    if previous.outcome and verdict.outcome == "unscored":
        return Revision(previous)
    violations = tuple(found for found in verdict.violations if key_of(found) not in previous.reported)
    state = State(verdict.outcome, verdict.scored_by, (*previous.reported, *map(key_of, violations)))
    if previous.outcome is None:
        return Revision(state, "first", violations)
    is_scored_late = verdict.scored_by == "evaluation" and previous.scored_by != "evaluation"
    return Revision(state, "failed_late" if verdict.outcome == "failed" else None, violations, is_scored_late)


def key_of(violation: Violation) -> str:
    # A budget is broken once, though a late span may move the step that broke it.
    step = () if violation.check.startswith("max_") else (violation.node_id, violation.node_name)
    return digest(violation.policy, violation.check, *step)
