"""The copy of a failed run that is kept: clipped, masked and compressed."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any

import msgspec

from spanblame.masking import MARGIN, PLACEHOLDER, mask_of
from spanblame.trace import AgentTrace, Attribution, Culprit, Finding, Quote, Score, TraceNode, as_text
from spanblame.trace.rules import REPAIR_KEY
from spanblame.trace.serialise import VERSION, dump
from spanblame_otlp.spool.chunks import compress

Masking = Callable[[str], str]

MAX_STEPS = 200
"""Steps of a failed run in the ledger: those nearest to its start, its end and the blamed steps are kept."""
MAX_FINDINGS = 30
"""Findings of a run in the ledger: the rest are left out."""
# In characters: of any text, of a text on a step that is blamed or quoted, and how far into it a quote is sought.
SHORT, LONG, SOUGHT = 400, 3000, 30_000
# What a quote may hold that its source does not.
GAP = re.compile(rf"{PLACEHOLDER.pattern}|…|\.\.\.")
# It is written as a TraceNode without its empty fields, and is much quicker to build and to encode.
_Step = msgspec.defstruct("_Step", [(field.name, object, None) for field in fields(TraceNode)], omit_defaults=True)


def pack(verdict: Attribution, patterns: Sequence[str] = ()) -> bytes:
    body = _body(verdict, mask_of(verdict, patterns))
    try:
        encoded = msgspec.json.encode(body, enc_hook=str)
    except UnicodeError:
        # An unpaired surrogate, in what needed no masking.
        encoded = json.dumps(msgspec.to_builtins(body, enc_hook=str), ensure_ascii=False).encode(errors="replace")
    return compress(encoded)


def fragments(quote: str) -> list[str]:
    """The parts of a quote that stand word for word in its source, the longest first."""
    parts = (part.strip() for part in GAP.split(quote))
    return sorted((part for part in parts if len(part) > 2 or part == quote != ""), key=len, reverse=True)


def _body(verdict: Attribution, mask: Masking) -> dict[str, Any]:
    trace = verdict.trace or AgentTrace()
    quotes: dict[str, list[str]] = {}
    for culprit in verdict.culprits:
        for node_id in (culprit.node_id, *culprit.path[:1]):
            quotes.setdefault(node_id, [])
        for quote in culprit.evidence:
            quotes.setdefault(quote.node_id, []).append(quote.quote)
    kept = {
        "summary": verdict.summary[:LONG],
        "culprits": [_culprit(culprit) for culprit in verdict.culprits],
        "findings": [masked_finding(finding, mask) for finding in verdict.findings[:MAX_FINDINGS]],
        "complaints": [_complaint(score, mask) for score in verdict.complaints[:MAX_FINDINGS]],
    }
    question, answer = _kept(trace.question, mask, []), _kept(trace.answer, mask, [])
    kept_trace = {
        "nodes": [
            _step(node, number, mask, quotes.get(node.id, quotes.get(node.span_id)))
            for number, node in _chosen(trace, quotes)
        ],
        "metadata": {"steps": len(trace.nodes)},
        "tokens": trace.tokens,
        "trace_id": verdict.trace_id,
        "question": question,
        "answer": answer,
        "service": verdict.service,
        "service_version": _kept(trace.service_version, mask),
        "top_span_id": trace.top_span_id,
        "whole": trace.whole,
    }
    return dump(verdict, without=tuple(kept)) | kept | {"trace": kept_trace, "format": VERSION}


def _chosen(trace: AgentTrace, quoted: dict[str, list[str]]) -> list[tuple[int | None, TraceNode]]:
    """Of a long run, the steps nearest to its start, its end, and what is blamed or quoted, each with its number."""
    if len(trace.nodes) <= MAX_STEPS:
        return [(None, node) for node in trace.nodes]
    marked = [i for i, node in enumerate(trace.nodes) if node.id in quoted or node.span_id in quoted]
    anchors = [0, len(trace.nodes) - 1, *marked[: MAX_STEPS // 2]]
    reach = max(MAX_STEPS // len(anchors) - 1, 0) // 2
    near = {i for anchor in anchors for i in range(anchor - reach, anchor + reach + 1)}
    return [(i + 1, node) for i, node in enumerate(trace.nodes) if i in near]


def _step(node: TraceNode, number: int | None, mask: Masking, quotes: list[str] | None) -> Any:
    """Only what is listed is kept, so that a new field cannot leak."""
    output, call = node.output, node.model_call
    if not output and call and call.requested:
        output = [{"call": requested.name, "arguments": requested.arguments} for requested in call.requested]
    repair = node.metadata.get(REPAIR_KEY)
    refusal = _kept(repair.get("refusal"), mask) if isinstance(repair, dict) else None
    return _Step(
        name=_kept(node.name, mask) or "",
        input=_kept(node.input, mask, quotes),
        output=_kept(output, mask, quotes),
        id=node.id,
        parent_id=node.parent_id,
        kind=node.kind,
        prompt_id=node.prompt_id and _kept(node.prompt_id, mask),
        step=number,
        tokens=node.tokens,
        started_at=node.started_at,
        ended_at=node.ended_at,
        error=node.error and _kept(node.error, mask, quotes),
        metadata={"refusal": refusal} if refusal else None,
        span_ids=node.span_ids,
        agent=node.agent and _kept(node.agent, mask),
        error_type=node.error_type and _kept(node.error_type, mask),
        model_call={"finish_reason": call.finish_reason} if call and call.finish_reason else None,
        author_id=node.author_id,
        routes_to=node.routes_to and _kept(node.routes_to, mask),
        stopped_by=node.stopped_by,
    )


def _kept(value: Any, mask: Masking, quotes: list[str] | None = None) -> str | None:
    if value is None:
        return None
    if len(whole := as_text(value)) <= SHORT:
        return mask(whole)
    limit, reach = (SHORT, SHORT) if quotes is None else (LONG, SOUGHT if quotes else LONG)
    # The margin is masked along with what is kept, so that no cut hides a secret from its pattern.
    text = mask(whole[: reach + MARGIN])
    if len(whole) > reach + MARGIN:
        text = text[:-MARGIN] + "…"
    if len(text) <= limit + 1:
        return text
    found = (text.find(part) for quote in quotes or () for part in fragments(quote))
    place = next((place for place in found if place >= 0), 0)
    if place < limit - SHORT:
        return text[:limit] + "…"
    end = place + limit - 2 * SHORT
    return f"{text[:SHORT]} … {text[place - SHORT : end]}{'…' if end < len(text) else ''}"


def _culprit(culprit: Culprit) -> Culprit:
    """The engine has masked it already."""
    texts = {key: getattr(culprit, key)[:LONG] for key in ("node_name", "reasoning", "suggestion", "component")}
    evidence = [Quote(quote.node_id, quote.quote[:LONG]) for quote in culprit.evidence]
    return replace(culprit, evidence=evidence, path=culprit.path[:MAX_STEPS], **texts)


def _complaint(score: Score, mask: Masking) -> Score:
    name, label, explanation = (_kept(text, mask) for text in (score.name, score.label, score.explanation))
    return Score(name or "", score.value, label, explanation)


def masked_finding(finding: Finding, mask: Masking) -> Finding:
    return Finding(
        detector=finding.detector,
        variant=finding.variant,
        node_id=finding.node_id,
        fix_type=finding.fix_type,
        strength=finding.strength,
        fault=finding.fault,
        reasoning=_kept(finding.reasoning, mask) or "",
        suggestion="",
        suppressed=_kept(finding.suppressed, mask),
        component=_kept(finding.component, mask) or "",
    )
