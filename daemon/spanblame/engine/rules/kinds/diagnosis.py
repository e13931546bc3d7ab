"""The model, or feedback, keeps blaming one step for one shape of failure."""

from collections.abc import Iterator
from typing import Any

from spanblame.attribution.kinds import UNNAMED_FAULT
from spanblame.engine.finalize import without_ids
from spanblame.engine.rules.apply import CORRECTED
from spanblame.engine.rules.blamed import blamed_step, is_verified
from spanblame.trace import Attribution
from spanblame.trace.feedback import Feedback
from spanblame.trace.rules import Rule


def observe(verdict: Attribution, feedback: Feedback | None) -> Iterator[tuple[Rule, bool | None]]:
    trace = verdict.trace
    # The stored copy of a long run has gaps, so its steps cannot be numbered.
    if not (trace and verdict.shape) or (feedback and trace.metadata["steps"] != len(trace.nodes)):
        return
    culprit = verdict.culprits[0]
    given = None if culprit.methods == ["evidence"] else _change(verdict, None)
    learned = Rule("diagnosis", verdict.service, verdict.shape, given)
    if feedback is None:
        if verdict.model_answered and not verdict.decisive:
            yield (learned if is_verified(culprit) else Rule("diagnosis", verdict.service, verdict.shape, None)), True
        return
    corrected = Rule("diagnosis", verdict.service, CORRECTED.format(verdict.shape), given)
    was_corrected = verdict.rule == corrected.id
    if not was_corrected:
        yield learned, feedback.answer == "right"
    if feedback.answer in ("other_span", "other_fix"):
        yield Rule("diagnosis", verdict.service, corrected.subject, _change(verdict, feedback)), True
    elif was_corrected:
        yield corrected, feedback.answer == "right"
    else:
        # It also takes back any correction that was given for this trace before.
        yield Rule("diagnosis", verdict.service, corrected.subject, None), feedback.answer != "wrong"


def describe(rule: Rule) -> str:
    return "For one shape of failure, blame step {step}, {name}, with fix type {fix_type}.".format(**rule.change)


def _change(verdict: Attribution, feedback: Feedback | None) -> dict[str, Any] | None:
    if not (verdict.trace and (step := blamed_step(verdict, feedback))):
        return None
    fix_type = (feedback.fix_type or "unknown") if feedback else verdict.culprits[0].fix_type
    number = next(number for number, node in enumerate(verdict.trace.nodes, 1) if node is step)
    # Both of these names are masked.
    name = step.name if feedback else verdict.culprits[0].node_name
    change = {"step": number, "name": without_ids(name[:200]), "fix_type": fix_type}
    # With it, the failures that the rule answers for stay in their incident.
    fault = verdict.culprits[0].fault
    return change if feedback or fault == UNNAMED_FAULT else change | {"fault": fault}
