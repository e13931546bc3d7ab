"""Writes a verdict as OTLP: events and attributes for held spans, a span of its own, and a model judge's score."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from msgspec import Struct
from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import ScopeSpans, Span

from spanblame.dialects.otlp import TRACES, times_of
from spanblame.engine import wire
from spanblame.engine.finalize import exportable
from spanblame.engine.revise import REVISION_NUMBERS, Revision, key_of
from spanblame.engine.wire import Fields
from spanblame.masking import mask_of
from spanblame.scoring.supplied import OWN_MARK, RESULT_EVENT
from spanblame.settings import Settings
from spanblame.trace import Attribution, Culprit, Violation
from spanblame_otlp.records import Origin, Record, Signal

APPENDED_NAME = "spanblame diagnosis"
POLICY_NAME = "spanblame policy"
OWN_SCOPE = ScopeSpans(scope=InstrumentationScope(name="spanblame")).SerializeToString()


class Appended(Struct):
    """What makes the span that carries a verdict: a child of the first culprit, in its service and at its end."""

    resource: bytes
    trace_id: bytes
    at: int
    # Hashed into its id.
    salt: str
    # The ids of the blamed spans, and of other traces and their spans.
    blamed: list[bytes]
    elsewhere: list[tuple[str, str]]
    events: list[bytes]
    # It has none unless the trace failed.
    attributes: Fields

    def record(self) -> Record:
        span_id, parent_id = hashlib.sha256(self.trace_id + self.salt.encode()).digest()[:8], self.blamed[0]
        span = Span(
            trace_id=self.trace_id,
            span_id=span_id,
            parent_span_id=parent_id,
            name=APPENDED_NAME if self.attributes else POLICY_NAME,
            kind=Span.SPAN_KIND_INTERNAL,
            start_time_unix_nano=self.at,
            end_time_unix_nano=self.at,
        )
        for linked_id in dict.fromkeys(self.blamed):
            span.links.add(trace_id=self.trace_id, span_id=linked_id)
        for trace_id, other_id in self.elsewhere:
            span.links.add(trace_id=bytes.fromhex(trace_id), span_id=bytes.fromhex(other_id))
        events = b"".join(wire.span_event(event, self.at) for event in self.events)
        payload = span.SerializeToString() + events + wire.attributes(wire.OF_SPAN, self.attributes)
        return Record(Signal.TRACES, Origin(self.resource, OWN_SCOPE), payload, self.trace_id, span_id, parent_id)


class Annotations(Struct, frozen=True):
    # By span id, the serialised fields to add.
    on_spans: Mapping[bytes, bytes] = {}
    # Carries the same, for when those spans have left.
    appended: Appended | None = None
    logs: tuple[Record, ...] = ()

    @property
    def span(self) -> Record | None:
        return self.appended.record() if self.appended else None


NO_ANNOTATIONS = Annotations()


def annotate(verdict: Attribution, revision: Revision, records: Iterable[Record], settings: Settings) -> Annotations:
    culprits = verdict.culprits if revision.change else []
    logs_score = revision.change == "first" and verdict.scored_by == "llm" and settings.export.mode != "verdicts"
    if not (culprits or revision.violations or logs_score):
        return NO_ANNOTATIONS
    news, violations = verdict, list(revision.violations)
    if (culprits, violations) != (verdict.culprits, verdict.violations):
        news = replace(verdict, culprits=culprits, violations=violations)
    top_id = verdict.trace.top_span_id if verdict.trace else verdict.culprits[0].node_id
    if not (spans := _spans(records, top_id, {top_id, *[blamed.node_id for blamed in _blamed(news)]})):
        return NO_ANNOTATIONS
    annotator = _Annotator(exportable(news, settings.privacy), spans, spans[top_id])
    logs = (annotator.judge_score("panel" if settings.judge.panel else settings.llm.model or ""),) if logs_score else ()
    if not (culprits or revision.violations):
        return Annotations(logs=logs)
    salt = str(REVISION_NUMBERS[revision.change]) if culprits else key_of(revision.violations[0])
    return Annotations(annotator.on_spans(), annotator.appended(salt), logs)


def _blamed(verdict: Attribution) -> list[Culprit | Violation]:
    return [*verdict.culprits, *verdict.violations]


class _Target(Struct):
    record: Record
    end: int


def _spans(records: Iterable[Record], top_id: str, wanted: set[str]) -> dict[str, _Target]:
    """Those that are wanted. The first stands in for the top span if that is not among them."""
    first, found = None, {}
    for record in records:
        if record.signal is TRACES:
            first = first or record
            if (span_id := record.span_id.hex()) in wanted:
                found[span_id] = _target(record)
    if first and top_id not in found:
        found[top_id] = _target(first)
    return found


def _target(record: Record) -> _Target:
    return _Target(record, max(times_of(record)))


class _Annotator:
    def __init__(self, verdict: Attribution, spans: dict[str, _Target], top: _Target) -> None:
        self._verdict, self._spans, self._top = verdict, spans, top
        self._events = [(span, wire.event(name, fields)) for span, name, fields in self._event_fields()]

    def on_spans(self) -> dict[bytes, bytes]:
        added: dict[bytes, bytes] = {}
        for span, event in self._events:
            added[span.record.span_id] = added.get(span.record.span_id, b"") + wire.span_event(event, span.end)
        # The top span's fix type is the trace's, also when it is a lesser culprit itself.
        marks = {self._top.record.span_id: (self._top.record, self._outcome())} if self._verdict.culprits else {}
        for culprit in self._verdict.culprits:
            record = self._span_of(culprit).record
            fields = marks.setdefault(record.span_id, (record, {}))[1]
            fields.setdefault("severity", culprit.severity)
            fields.setdefault("fix_type", culprit.fix_type)
        for span_id, (record, fields) in marks.items():
            # OTLP forbids a repeated key, and a span that is replayed may have been annotated before.
            if record.holds_any([b"spanblame."]):
                taken = {pair.key for pair in Span.FromString(record.payload).attributes}
                fields = {key: value for key, value in fields.items() if f"spanblame.{key}" not in taken}
            added[span_id] += wire.attributes(wire.OF_SPAN, fields)
        return added

    def appended(self, salt: str) -> Appended:
        verdict = self._verdict
        blamed = [self._span_of(blamed) for blamed in _blamed(verdict)]
        elsewhere = [(culprit.trace_id, culprit.node_id) for culprit in verdict.culprits if culprit.trace_id]
        return Appended(
            blamed[0].record.origin.resource,
            blamed[0].record.trace_id,
            blamed[0].end,
            salt,
            [span.record.span_id for span in blamed],
            elsewhere + ([verdict.revealed_by] if verdict.revealed_by else []),
            [event for _, event in self._events],
            {**self._outcome(), "severity": verdict.culprits[0].severity} if verdict.culprits else {},
        )

    def judge_score(self, model: str) -> Record:
        top, verdict = self._top.record, self._verdict
        fields: Fields = {
            "gen_ai.evaluation.name": "spanblame",
            "gen_ai.evaluation.score.value": verdict.score,
            "gen_ai.evaluation.score.label": "fail" if verdict.outcome == "failed" else "pass",
            "gen_ai.evaluation.explanation": verdict.summary,
            OWN_MARK: model,
        }
        log = LogRecord(event_name=RESULT_EVENT, trace_id=top.trace_id, span_id=top.span_id)
        log.time_unix_nano = log.observed_time_unix_nano = self._top.end
        payload = log.SerializeToString() + wire.attributes(wire.OF_LOG, fields, prefix="")
        return Record(Signal.LOGS, Origin(top.origin.resource, OWN_SCOPE), payload, top.trace_id)

    def _span_of(self, blamed: Culprit | Violation) -> _Target:
        return self._spans.get(blamed.node_id, self._top)

    def _outcome(self) -> dict[str, str]:
        return {"outcome": "failed", "fix_type": self._verdict.culprits[0].fix_type}

    def _event_fields(self) -> Iterator[tuple[_Target, str, Fields]]:
        verdict = self._verdict
        if first := verdict.top_culprit():
            fields: Fields = {
                "score": verdict.score,
                "scored_by": verdict.scored_by,
                "score.name": mask_of(verdict)(verdict.complaints[0].name) if verdict.complaints else None,
                "summary": verdict.summary,
                "fix_type": first.fix_type,
                "culprit.span_id": first.node_id if first.trace_id else self._span_of(first).record.span_id.hex(),
                "culprit.trace_id": first.trace_id,
                "revealed_by.trace_id": verdict.revealed_by[0] if verdict.revealed_by else None,
                "culprit.name": first.node_name,
                "signature": verdict.signature,
            }
            yield self._top, "spanblame.diagnosis", fields
        for culprit in verdict.culprits:
            fields = {
                "severity": culprit.severity,
                "confidence": culprit.confidence,
                "fix_type": culprit.fix_type,
                "reasoning": culprit.reasoning,
                "evidence": "\n".join(quote.quote for quote in culprit.evidence),
                "suggestion": culprit.suggestion,
                "methods": ",".join(culprit.methods),
                "detector": culprit.detector,
                "prompt_id": culprit.prompt_id,
            }
            yield self._span_of(culprit), "spanblame.culprit", fields
        for violation in verdict.violations:
            fields = {
                "policy": violation.policy,
                "check": violation.check,
                "span_id": self._span_of(violation).record.span_id.hex(),
                "reasoning": violation.message,
                "evidence": violation.detail or None,
            }
            yield self._span_of(violation), "spanblame.policy", fields
