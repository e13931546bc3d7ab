"""Turns the findings that stand into culprits, by walking the graph back from the outcome to where a fault began."""

from msgspec import Struct

from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.facts.reach import need
from spanblame.evidence.report import Report, brief
from spanblame.evidence.variants import LEVELS, Level
from spanblame.trace import Culprit, Finding, Severity

MAX_CULPRITS = 4
"""Culprits from evidence: the rest are left out."""
MAX_PATH_LENGTH = 12
# Of a run with more distinct causes than this, only the earliest are weighed against each other.
MAX_CAUSES = 16
NOBODY_CONFIDENCE = 0.05


class Candidate(Struct, frozen=True):
    finding: Finding
    report: Report
    level: Level
    precision: float

    @property
    def is_cause(self) -> bool:
        return self.level == "fails" and not self.report.symptom


def blame(flow: Flow, candidates: list[Candidate]) -> list[Culprit]:
    """Causes from the root on; then symptoms; then suspects and hints, the most precise first."""
    ranked = candidates
    if len(candidates) > 1:
        in_order = sorted(candidates, key=lambda candidate: flow.position(candidate.report.step))
        # Precision plays no part among causes, so that measuring it anew never moves a fault to another incident.
        ranked = _from_the_root(flow, [candidate for candidate in in_order if candidate.is_cause][:MAX_CAUSES])
        ranked += sorted(in_order, key=lambda candidate: (LEVELS.index(candidate.level), -candidate.precision))
    culprits: list[Culprit] = []
    seen: set[object] = set()
    for candidate in ranked:
        # A step is named once, and so is a fault that repeats.
        marks = {candidate.report.step.span_id, (candidate.finding.detector, candidate.finding.component)}
        if seen.isdisjoint(marks) and len(culprits) < MAX_CULPRITS:
            culprits.append(_culprit(flow, candidate, culprits[0] if culprits else None))
            seen |= marks
    return culprits or [_nobody(flow)]


def _from_the_root(flow: Flow, causes: list[Candidate]) -> list[Candidate]:
    """A cause comes after those that reached it. Among the rest, the one that the outcome needed most is first."""
    if len(causes) < 2:
        return causes
    reached = [(cause, {step.id for step in flow.path(cause.report.step)[1:]}) for cause in causes]

    def rank(cause: Candidate) -> tuple[int, int]:
        step = cause.report.step
        upstream = [other.report for other, ahead in reached if flow.author(step).id in ahead]
        if step.kind not in ("tool", "retrieve") or step.routes_to:
            return len(upstream), 0
        # No service goes down, and no index comes up empty, because another call failed.
        if flow.outcome(step).kind in ("outage", "empty"):
            upstream = [other for other in upstream if not other.call]
        return len(upstream), -need(flow, step)

    return sorted(causes, key=rank)


def _culprit(flow: Flow, candidate: Candidate, primary: Culprit | None) -> Culprit:
    finding, step = candidate.finding, candidate.report.step
    severity: Severity = "primary" if not primary else "contributing" if candidate.is_cause else "minor"
    _, *carriers = flow.path(step)
    return Culprit(
        node_id=step.span_id,
        node_name=step.name,
        severity=severity,
        confidence=min(finding.strength, primary.confidence) if primary else finding.strength,
        fix_type=finding.fix_type,
        reasoning=finding.reasoning if primary else f"{finding.reasoning} {_ending(flow, candidate.report)}".strip(),
        prompt_id=flow.author(step).prompt_id,
        detector=finding.detector,
        methods=["evidence"],
        suggestion=finding.suggestion,
        evidence=finding.evidence,
        component=finding.component,
        fault=finding.fault,
        path=[carrier.id for carrier in (step, *carriers[-MAX_PATH_LENGTH:])],
    )


def _ending(flow: Flow, report: Report) -> str:
    """How the fault reached the user."""
    if report.symptom or (flow.answer and report.step is flow.writer):
        return ""
    if flow.answer:
        return "" if (answer := brief(flow.answer)) in report.reasoning else f"The run went on to answer {answer}"
    if flow.limit:
        return "The run then hit its step limit."
    return "The run ended with no answer." if flow.crashed or flow.unfinished else ""


def _nobody(flow: Flow) -> Culprit:
    top = next((step for step in flow.steps if flow.trace.top_span_id in (step.id, *step.span_ids)), None)
    name = top.name if top else flow.trace.service
    return Culprit(
        node_id=flow.trace.top_span_id,
        node_name=name,
        severity="primary",
        confidence=NOBODY_CONFIDENCE,
        fix_type="unknown",
        reasoning="No step shows a fault.",
        methods=["evidence"],
        suggestion="Turn on content capture if it is off, or set a model to read the run.",
        component=name,
        fault="no visible fault",
    )
