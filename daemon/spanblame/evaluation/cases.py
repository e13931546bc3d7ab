"""A labelled run with its marks, which is all that stays in memory of it."""

from dataclasses import dataclass

from spanblame.evaluation.guesses import TRIVIAL, Prediction
from spanblame.evaluation.labels import Label
from spanblame.evaluation.measures import Marks, mark
from spanblame.trace import AgentTrace, Attribution, TraceNode

STEP_FIELDS = ("name", "id", "parent_id", "span_ids", "kind", "agent", "error")


@dataclass(frozen=True)
class Case:
    source: str
    label: Label
    guess: Prediction
    marks: Marks
    # By the name of each trivial rule.
    trivial: dict[str, Marks]


def case_of(source: str, label: Label, verdict: Attribution | None = None) -> Case:
    """No verdict means that no agent trace was read, which counts as "passed" and not as a run to leave out."""
    guess = Prediction.of(verdict) if verdict else Prediction()
    trace = verdict.trace if verdict and verdict.trace else AgentTrace()
    trivial = {name: mark(label, trace, rule(trace)) for name, rule in TRIVIAL.items()}
    return Case(source, label, guess, mark(label, trace, guess), trivial)


def with_bare_steps(verdict: Attribution) -> Attribution:
    """Leaves only what `case_of` needs."""
    nodes = verdict.trace.nodes if verdict.trace else ()
    steps = [TraceNode(**{field: getattr(node, field) for field in STEP_FIELDS}) for node in nodes]
    verdict.drop_trace().trace = AgentTrace(steps)
    return verdict
