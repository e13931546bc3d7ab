"""Puts a verdict into its final words: masked, summed up and signed."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from spanblame.masking import Mask, mask_of
from spanblame.settings.privacy import Privacy
from spanblame.trace import (
    UNNAMED,
    AgentTrace,
    Attribution,
    Culprit,
    FixType,
    Quote,
    Score,
    ScoredBy,
    TraceNode,
    Violation,
)
from spanblame.trace.verdict import UNREAD

PASSED_BECAUSE: dict[ScoredBy, str] = {
    "evaluation": "Its own score passes it.",
    "evidence": "No fault is visible.",
    "llm": "The model judge passes it.",
    "unscored": "It could not be scored.",
}
GENERAL_ADVICE: dict[FixType, str] = {
    "prompt": "Review the instructions and limits of this model call.",
    "tool_schema": "Compare the tool's declared schema with what its backend takes and returns.",
    "retrieval": "Check this retriever's index, filters and query.",
    "routing": "Review how this step chooses among its agents or branches.",
    "infrastructure": "Check the service behind this step, and its timeout and retries.",
    "unknown": "Read the trace, starting at this step.",
}
MAX_EXPLANATION = 500
# A word that holds a digit, with its joined parts: a number, a UUID, an order id.
IDENTIFIER = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(?<![^\W_])[^\W_]*?\d[^\W_]*", re.IGNORECASE)
MAX_NAME_LENGTH = 200
_without_ids = lru_cache(4096)(partial(IDENTIFIER.sub, "#"))


def finalize(verdict: Attribution) -> Attribution:
    """Changes the verdict, and returns it."""
    verdict.summary, verdict.signature = PASSED_BECAUSE[verdict.scored_by], None
    if verdict.violations or verdict.culprits:
        mask = mask_of(verdict)
        verdict.violations = [_masked_violation(violation, mask) for violation in verdict.violations]
        verdict.culprits = [_masked(culprit, mask) for culprit in verdict.culprits]
        if culprit := verdict.top_culprit():
            verdict.signature = _signature(verdict, culprit)
            verdict.summary = _complaint(verdict.complaints, mask) + culprit.reasoning
    return verdict


def without_ids(name: str) -> str:
    return _without_ids(name) if len(name) <= MAX_NAME_LENGTH else IDENTIFIER.sub("#", name)


def unread_culprit(top_span_id: str, service: str) -> Culprit:
    return Culprit(
        node_id=top_span_id,
        node_name=service,
        severity="primary",
        confidence=0.0,
        fix_type="unknown",
        reasoning="Its trace could not be read.",
        suggestion="Open the trace in your backend. If scores often come this late, raise assembly.retention.",
        component=service,
        fault=UNREAD,
    )


def exportable(verdict: Attribution, privacy: Privacy) -> Attribution:
    """The verdict as `privacy.quotes` lets it leave."""
    carries_content = verdict.trace is not None and verdict.trace.spans_carry_content
    may_quote = privacy.quotes == "always" or (privacy.quotes == "auto" and carries_content)
    return verdict if may_quote else without_trace_text(verdict)


def culprit_without_text(culprit: Culprit) -> Culprit:
    return replace(culprit, reasoning=_headline(culprit), suggestion=GENERAL_ADVICE[culprit.fix_type], evidence=[])


def without_trace_text(verdict: Attribution) -> Attribution:
    culprits = list(map(culprit_without_text, verdict.culprits))
    scores = [Score(mask_of(verdict)(score.name), score.value) for score in verdict.complaints]
    summary = (
        _complaint(scores, mask_of(verdict)) + culprits[0].reasoning if culprits else PASSED_BECAUSE[verdict.scored_by]
    )
    verdict = replace(verdict, violations=[replace(violation, detail="") for violation in verdict.violations])
    trace = verdict.trace and _outline(verdict.trace)
    return replace(
        verdict, culprits=culprits, summary=summary, findings=[], complaints=scores, reports={}, trace=trace, mask=None
    )


def _outline(trace: AgentTrace) -> AgentTrace:
    """Its steps' names, ids and times. Only what is listed is kept, so that a new field cannot leak."""
    kept = (
        "id",
        "parent_id",
        "span_ids",
        "kind",
        "prompt_id",
        "tokens",
        "started_at",
        "ended_at",
        "agent",
        "author_id",
    )
    nodes = [
        TraceNode(node.name, error=node.error and "(not kept)", **{key: getattr(node, key) for key in kept})
        for node in trace.nodes
    ]
    about = ("tokens", "trace_id", "service", "service_version", "top_span_id", "whole")
    return AgentTrace(nodes, **{key: getattr(trace, key) for key in about})


def _complaint(scores: Sequence[Score], mask: Callable[[str], str]) -> str:
    """A sentence on the worst score, if it has a name or an explanation to give."""
    if not scores or (scores[0].name == UNNAMED and not scores[0].explanation):
        return ""
    score = scores[0]
    said = ", ".join(filter(None, ("" if score.value is None else f"{score.value:g}", mask(score.label or "")[:100])))
    named = "Its score" if score.name == UNNAMED else f"The score {mask(score.name)[:100]}"
    why = " ".join(mask(score.explanation or "").split())[:MAX_EXPLANATION]
    return f"{named} failed it{f' ({said})' if said else ''}{f': “{why}”' if why else '.'} "


def _headline(culprit: Culprit) -> str:
    return f"{culprit.component or culprit.node_name}: {culprit.fault or culprit.fix_type}."


def _masked(culprit: Culprit, mask: Mask) -> Culprit:
    texts = [culprit.node_name, culprit.component, culprit.reasoning, culprit.suggestion]
    texts += [quote.quote for quote in culprit.evidence]
    if (masked := list(map(mask, texts))) == texts:
        return culprit
    name, component, reasoning, suggestion, *quotes = masked
    evidence = [Quote(quote.node_id, text) for quote, text in zip(culprit.evidence, quotes, strict=True)]
    return replace(
        culprit, node_name=name, component=component, reasoning=reasoning, suggestion=suggestion, evidence=evidence
    )


def _masked_violation(violation: Violation, mask: Callable[[str], str]) -> Violation:
    name, component, message, detail = map(
        mask, (violation.node_name, violation.component, violation.message, violation.detail)
    )
    return replace(violation, node_name=name, component=component, message=message, detail=detail)


def _signature(verdict: Attribution, culprit: Culprit) -> str:
    name = _signed_name(verdict, culprit)
    # A prompt id is stable already, and its digits are what tells two prompts apart.
    component = name if name == culprit.prompt_id else without_ids(name)
    parts = (verdict.service, component, culprit.fix_type, without_ids(culprit.fault))
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]


def _signed_name(verdict: Attribution, culprit: Culprit) -> str:
    """Its component, except where a release signed a model call by another name: those incidents must go on."""
    if culprit.methods == ["ablation"]:
        return culprit.prompt_id or culprit.node_name
    steps = verdict.trace.nodes if verdict.trace and culprit.detector == "policy" else ()
    is_a_prompt = any(step.prompt_id == culprit.component and not step.agent for step in steps)
    return culprit.node_name if is_a_prompt else culprit.component
