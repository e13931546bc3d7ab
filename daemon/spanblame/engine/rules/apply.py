"""Answers a failure of a known shape from its rule, with no model call."""

from dataclasses import replace

from spanblame.attribution.claims import vote
from spanblame.attribution.kinds import UNNAMED_FAULT
from spanblame.attribution.merge import is_guess, merge
from spanblame.engine.context import Context
from spanblame.engine.finalize import GENERAL_ADVICE, without_ids
from spanblame.scoring.sampling import is_checked
from spanblame.trace import Attribution, Culprit, TraceNode
from spanblame.trace.rules import Rule, digest

# People's corrections of a shape are a subject of their own, or the model that they correct would outvote them.
CORRECTED = "{} as corrected"
CONFIDENCE = 0.8


def apply_rules(verdict: Attribution, context: Context) -> None:
    """Gives a failed verdict its shape, and its rule's culprit unless it is sampled for the model to check."""
    assert verdict.trace
    verdict.shape = _shape(verdict, verdict.trace.nodes)
    known = context.rules.of("diagnosis", verdict.service)
    check_share = context.settings.governance.check_share if context.has_model else 0
    rule = known.get(CORRECTED.format(verdict.shape))
    if rule is None and verdict.shape in known and not is_checked(verdict.trace_id, check_share):
        rule = known[verdict.shape]
    if rule:
        verdict.rule, verdict.culprits = rule.id, _culprits(rule, verdict.trace.nodes, verdict.culprits)


def _shape(verdict: Attribution, nodes: list[TraceNode]) -> str:
    places = {node.id: place for place, node in enumerate(nodes)}
    steps = [(node.kind, without_ids(node.name[:200]), without_ids((node.agent or "")[:200])) for node in nodes]
    found = [
        (places.get(finding.node_id, -1), finding.detector, finding.fault)
        for finding in verdict.findings
        if not finding.suppressed
    ]
    return digest(verdict.service, steps, sorted(found), sorted({score.name for score in verdict.complaints}))


def _culprits(rule: Rule, nodes: list[TraceNode], suspects: list[Culprit]) -> list[Culprit]:
    node, fix_type = nodes[rule.change["step"] - 1], rule.change["fix_type"]
    # The words of an earlier diagnosis would put one user's text into another's trace.
    reasoning = f"Earlier runs of this shape failed because of {node.name} (rule {rule.id})."
    advice = f"{GENERAL_ADVICE[fix_type]} `spanblame proposals why {rule.id}` lists those runs."
    fault = rule.change.get("fault", UNNAMED_FAULT)
    ruled = vote("rule", node, "primary", CONFIDENCE, fix_type, reasoning=reasoning, suggestion=advice, fault=fault)
    others = [
        replace(other, severity="contributing") if other.severity == "primary" else other
        for other in suspects
        if not is_guess(other) and (other.node_id != ruled.node_id or other.fix_type == fix_type)
    ]
    return merge([ruled, *others])
