"""One verdict's rows. They wait in the spool's outbox, so a later release must be able to read them."""

from collections.abc import Callable, Iterator
from typing import Self

from msgspec import Struct, field, json
from msgspec.structs import replace

from spanblame.engine.entries.body import pack
from spanblame.engine.entries.counted import blame_counts, first_counts, late_counts
from spanblame.engine.entries.labels import label, masked_label
from spanblame.engine.finalize import without_trace_text
from spanblame.engine.revise import UNJUDGED, Change, State
from spanblame.engine.rules.observe import RuleObservation, observe
from spanblame.engine.rules.panels import panel_results
from spanblame.settings.privacy import Privacy
from spanblame.trace import AgentTrace, Attribution, Culprit, FixType, Outcome, ScoredBy

MAX_TRAITS = 40
"""Versions, models, prompts, routes and tools of a run that "what changed" compares: later ones are left out."""
MAX_REASONS = 3


class Failure(Struct):
    signature: str
    fix_type: FixType
    detector: str
    component: str
    fault: str
    tokens: int
    body: bytes


class Entry(Struct, omit_defaults=True):
    trace_id: str
    service: str
    outcome: Outcome
    scored_by: ScoredBy
    score: float | None = None
    # None if a late score has left its outcome as it was.
    change: Change | None = "first"
    was_read: bool = False
    # The run's own times, where they are known.
    started_at: float | None = None
    ended_at: float | None = None
    failure: Failure | None = None
    # Why it did not fail, and its stored copy if it bears on a proposal.
    why: str = ""
    example: bytes | None = None
    # Its version, models, prompts, routes and tools, each as `kind=value`.
    traits: list[str] = field(default_factory=list)
    # A JSON list of the counts that deleting it takes back. As text, it is quick to send and to group by.
    counted: str = "[]"
    # The name, key and amount of each other count to add to.
    counts: list[tuple[str, str, float]] = field(default_factory=list)
    # Each panel that reached no answer, and why.
    ties: list[tuple[str, str]] = field(default_factory=list)
    observations: list[RuleObservation] = field(default_factory=list)

    def without_failure(self, why: str) -> Self:
        """It counts as a run, but not towards an incident or against anyone."""
        counted = [count for count in json.decode(self.counted) if count[0] not in ("faults", "blamed")]
        return replace(self, failure=None, why=why, counted=json.encode(counted).decode(), observations=[])


def entry_of(verdict: Attribution, change: Change | None, privacy: Privacy, previous: State = UNJUDGED) -> Entry:
    name = masked_label(tuple(privacy.patterns))
    if change == "first":
        counted = first_counts(verdict, name)
    else:
        counted = blame_counts(verdict, name) if change == "replayed" else late_counts(verdict, previous, name)
    entry = Entry(
        trace_id=verdict.trace_id,
        service=label(verdict.service),
        outcome=verdict.outcome,
        scored_by=verdict.scored_by,
        score=verdict.score,
        change=change,
        failure=_failure(verdict, privacy) if verdict.culprits else None,
        why="" if verdict.culprits else _why(verdict, privacy, name),
        counted=json.encode(counted).decode(),
        counts=list(_counts(verdict, change)),
    )
    if (trace := verdict.trace) is None:
        return entry
    entry.started_at = min([node.started_at for node in trace.nodes if node.started_at], default=None)
    entry.ended_at = max([node.ended_at for node in trace.nodes if node.ended_at], default=None)
    if change is None:
        return entry
    entry.was_read, entry.observations = True, observe(verdict, privacy)
    entry.traits = list({f"{kind}={name(value)}" for kind, value in _traits(trace, verdict.top_culprit())})
    if entry.observations and not entry.failure:
        entry.example = _body(verdict, privacy)
    if change == "first":
        unresolved = (result for result in panel_results(verdict) if result.unresolved and not result.is_outage)
        entry.ties = [(name(result.panel), name(str(result))) for result in unresolved]
    return entry


def _why(verdict: Attribution, privacy: Privacy, name: Callable[[str], str]) -> str:
    seen = dict.fromkeys(
        f"{name(finding.component)}: {name(finding.fault)} ({name(finding.suppressed or 'not enough by itself')})"
        for finding in verdict.findings[:MAX_REASONS]
        if privacy.quotes != "never"
    )
    return verdict.summary + (f" Seen, and ruled out: {'; '.join(seen)}." if seen else "")


def _body(verdict: Attribution, privacy: Privacy) -> bytes:
    return pack(without_trace_text(verdict) if privacy.quotes == "never" else verdict, privacy.patterns)


def _failure(verdict: Attribution, privacy: Privacy) -> Failure:
    culprit = verdict.culprits[0]
    return Failure(
        signature=verdict.signature or "",
        fix_type=culprit.fix_type,
        detector=label(culprit.detector or "+".join(culprit.methods) or "none"),
        component=label(culprit.component or culprit.node_name),
        fault=masked_label(tuple(privacy.patterns))(culprit.fault),
        # A span may claim any number, and a column cannot hold them all.
        tokens=min(max(verdict.trace.tokens, 0), 2**53) if verdict.trace else 0,
        body=_body(verdict, privacy),
    )


def _counts(verdict: Attribution, change: Change | None) -> Iterator[tuple[str, str, float]]:
    if verdict.trace and change == "first":
        yield from (("spared", rule_id, calls) for rule_id, calls in verdict.spared_calls.items())
    if verdict.rule and change != "replayed":
        yield "answered", verdict.rule, 1
    if (spend := verdict.spend).calls:
        yield from (("spend", "calls", spend.calls), ("spend", "tokens", spend.tokens))
        yield ("spend", "unpriced_calls", spend.calls) if spend.cost is None else ("spend", "cost", spend.cost)


def _traits(trace: AgentTrace, culprit: Culprit | None) -> list[tuple[str, str]]:
    found = {("version", trace.service_version): None}
    # What follows the culprit, such as a fallback model or a call for help, may be the failure's effect.
    last = culprit.step_in(trace) if culprit and culprit.fix_type != "unknown" else None
    for node in trace.nodes:
        if node.model_call:
            found["model", node.model_call.model] = None
        elif node.kind in ("tool", "retrieve") and not node.routes_to:
            found["tool" if node.kind == "tool" else "source", node.name] = None
        found["prompt", node.prompt_id] = found["route", node.routes_to] = None
        if node is last:
            break
    return [(kind, value) for kind, value in found if value][:MAX_TRAITS]
