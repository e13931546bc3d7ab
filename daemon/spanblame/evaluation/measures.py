"""Marks guesses against labels, and sums the marks up as shares with intervals."""

from collections.abc import Iterable
from math import sqrt

from pydantic import BaseModel

from spanblame.evaluation.guesses import Prediction
from spanblame.evaluation.labels import Label
from spanblame.trace import AgentTrace

MEASURES = ("detected", "false_alarm", "span", "span_in_top_3", "agent", "fix_type", "span_and_fix_type")
Z_95 = 1.96

# Only the measures that a run's label can decide.
Marks = dict[str, bool]


class Share(BaseModel):
    count: int
    of: int
    interval: tuple[float, float]


def mark(label: Label, trace: AgentTrace, guess: Prediction) -> Marks:
    first = next(iter(guess.suspects), None)
    if not label.failed:
        return {"false_alarm": first is not None}
    marks = {"detected": first is not None}
    if label.fix_types:
        marks["fix_type"] = guess.fix_type in label.fix_types
    if label.culprit_span_ids:
        marks["span"] = first in label.culprit_span_ids
        marks["span_in_top_3"] = any(suspect in label.culprit_span_ids for suspect in guess.suspects[:3])
        marks["agent"] = first in _guilty_agents_spans(label, trace)
    if label.fix_types and label.culprit_span_ids:
        marks["span_and_fix_type"] = marks["span"] and marks["fix_type"]
    return marks


def is_right(marks: Marks) -> bool:
    """By the strictest measure that the label can decide."""
    if "false_alarm" in marks:
        return not marks["false_alarm"]
    return marks["detected"] and marks.get("span", True) and marks.get("fix_type", True)


def shares(runs: Iterable[Marks]) -> dict[str, Share]:
    outcomes: dict[str, list[bool]] = {measure: [] for measure in MEASURES}
    for marks in runs:
        for measure, holds in marks.items():
            outcomes[measure].append(holds)
    return {measure: share(found) for measure, found in outcomes.items() if found}


def share(outcomes: list[bool]) -> Share:
    """With Wilson's 95% interval, which stays honest for few runs and for shares near 0 or 1."""
    count, total = sum(outcomes), len(outcomes)
    centre = count + Z_95**2 / 2
    reach = Z_95 * sqrt(count * (total - count) / total + Z_95**2 / 4)
    low, high = (round(abs(centre + side * reach) / (total + Z_95**2), 4) for side in (-1, 1))
    return Share(count=count, of=total, interval=(low, high))


def _guilty_agents_spans(label: Label, trace: AgentTrace) -> set[str]:
    if label.agent_span_ids:
        return set(label.agent_span_ids)
    culprits = set(label.culprit_span_ids)
    agents = {node.agent for node in trace.nodes if culprits.intersection(node.span_ids or [node.id])}
    return culprits | {node.span_id for node in trace.nodes if node.agent in agents}
