"""Puts one trace's spans together as an AgentTrace."""

from collections.abc import Iterable, Sequence
from itertools import chain

from spanblame.dialects.build import gaps, tree
from spanblame.dialects.build.folding import folded
from spanblame.dialects.build.nodes import nodes_of
from spanblame.dialects.build.question import answer, question, request_of, response_of
from spanblame.dialects.build.tool_calls import recognise_plain_spans
from spanblame.dialects.conventions.sessions import conversation_id
from spanblame.dialects.conventions.spanblame import apply_marks
from spanblame.dialects.otlp import spans_in
from spanblame.dialects.payloads.tools import unwrapped
from spanblame.dialects.registry import dialects, dialects_for
from spanblame.dialects.span import Span
from spanblame.dialects.step import KIND, WORK, Dialect, Step
from spanblame.trace import AgentTrace
from spanblame_otlp.records import Record


def read(records: Iterable[Record]) -> AgentTrace | None:
    """The run that one trace's records describe. None if no span is a model call, tool call, retrieval or agent."""
    records = iter(records)
    first = next(records, None)
    return read_spans(first.trace_id.hex(), spans_in(chain([first], records))) if first else None


def read_spans(trace_id: str, spans: Sequence[Span]) -> AgentTrace | None:
    spans = [span for span in spans if span.name not in tree.OUR_SPANS]
    steps, readers = [], set()
    for span in spans:
        steps.append(step := Step(span))
        readers.add(own := dialects_for(span))
        for dialect in own:
            dialect.read(step)
    steps = tree.linked(steps)
    top = next((step.span for step in steps if step.parent is None), None)
    steps = tree.without_judges(steps)
    conversation = conversation_id(steps)
    used: set[Dialect] = set().union(*readers)
    for dialect in dialects():
        if dialect.arrange and steps and dialect in used:
            dialect.arrange(steps)
    recognise_plain_spans(steps)
    steps = folded(tree.without_plumbing(steps))
    if top is None or WORK.isdisjoint(map(KIND, steps)):
        return None
    for stage in gaps.inner_tops(steps):
        stage.is_inner, stage.output = True, None
    nodes = nodes_of(steps)
    apply_marks(nodes, spans)
    return AgentTrace(
        nodes,
        trace_id=trace_id,
        question=question(steps),
        answer=answer(steps),
        service=top.service,
        service_version=top.service_version,
        conversation_id=conversation,
        top_span_id=top.id,
        whole=gaps.has_every_parent(spans) and not steps[0].is_fragment and not gaps.has_gaps(steps, nodes),
        spans_carry_content=any(map(_carries_content, steps)),
    )


def _carries_content(step: Step) -> bool:
    if step.content_in_logs or step.kind not in WORK:
        return False
    if step.kind in {"tool", "retrieve"}:
        return unwrapped(step.input)[0] is not None or unwrapped(step.output)[0] is not None
    return bool(request_of(step) or response_of(step))
