"""Cuts a run into exchanges, at each place where the user spoke again."""

import re
from itertools import islice, pairwise
from operator import attrgetter
from typing import Any

from spanblame.evidence.facts.commands import is_command
from spanblame.evidence.facts.flow import Flow
from spanblame.masking import start_of
from spanblame.trace import TraceNode, as_text
from spanblame.trace.turn import Exchange, Step

MAX_TEXT_LENGTH = 1200
"""Characters of a request, reply or result that other turns are compared with: the rest is cut."""
DIGITS = re.compile(r"\d\d*(?:[.,:]\d+)*")
MAX_ARGUMENTS, MAX_ARGUMENT_LENGTH = 12, 300
OPENING_LENGTH = 120
_plain_fields = attrgetter(*Step.__struct_fields__[: Step.__struct_fields__.index("input")])


def openings(flow: Flow) -> list[tuple[TraceNode, str]]:
    """The model calls that took up new words of the user's, after a reply of the same agent's, with those words."""
    found = []
    for last, model in pairwise(flow.models):
        before, call = last.model_call, model.model_call
        if not (before and call and call.messages and last.output) or before.requested or last.agent != model.agent:
            continue
        said = call.messages[-1]
        # In a pipeline each call has instructions of its own, and is handed what the step before it gave.
        if said.role == "user" and said.text and not said.node_id and call.system == before.system:
            handed = (as_text(step.output)[:OPENING_LENGTH] for step in _work_between(flow, last, model))
            if not any(len(text) > 20 and text in said.text for text in handed):
                found.append((model, said.text))
    # Where an agent runs commands, it is the harness that speaks in the user's role.
    return [] if found and any(map(is_command, flow.calls)) else found


def _work_between(flow: Flow, last: TraceNode, model: TraceNode) -> list[TraceNode]:
    steps = flow.steps[flow.position(last) : flow.position(model)]
    return [step for step in steps if step.kind in ("reason", "tool")]


def exchanges_of(flow: Flow, limit: int) -> list[Exchange]:
    """The last ones."""
    starts = [(0, flow.question)] + [(flow.position(model), said) for model, said in openings(flow)]
    calls, found = {call.id for call in flow.calls}, []
    for (start, said), (end, _) in pairwise([*starts[-limit:], (len(flow.steps), "")]):
        steps = flow.steps[start:end]
        models = [step for step in steps if step.kind == "reason"] if len(starts) > 1 else ()
        writer, reply = (models[-1], as_text(models[-1].output)) if models else (flow.writer, flow.answer)
        kept = [_call(flow, step) if step.id in calls else Step(*_plain_fields(step)) for step in steps]
        found.append(Exchange(_clipped(said), _clipped(reply), kept, writer.id if writer else None))
        if writer and writer.model_call and (system := writer.model_call.system):
            found[-1].briefed = " , ".join(filter(system.__contains__, DIGITS.findall(found[-1].reply)))
    if len(starts) <= limit:
        shown = flow.models[0].model_call.messages or () if flow.models and flow.models[0].model_call else ()
        replies = [message.text for message in shown if message.role == "assistant" and message.text]
        found[0].follows = start_of(replies[-1], OPENING_LENGTH) if replies else ""
    return found


def _call(flow: Flow, call: TraceNode) -> Step:
    kept, outcome = Step(*_plain_fields(call)), flow.outcome(call)
    kept.input = _arguments(call.input)
    kept.output = _clipped(as_text(call.output) or "\n".join(document.text or "" for document in call.documents or ()))
    kept.error = _clipped(outcome.text) if outcome.raised else None
    kept.metadata = {"outcome": outcome.kind, "role": flow.role(call)}
    return kept


def _arguments(value: Any, name: str = "") -> dict[str, str]:
    if not isinstance(value, dict) or name.count(".") >= 2:
        return {} if value is None else {name[1:80] or "input": start_of(as_text(value), MAX_ARGUMENT_LENGTH)}
    found: dict[str, str] = {}
    for key, part in islice(value.items(), MAX_ARGUMENTS):
        found |= _arguments(part, f"{name}.{key}")
    return found if len(found) <= MAX_ARGUMENTS else dict(islice(found.items(), MAX_ARGUMENTS))


def _clipped(text: str) -> str:
    return start_of(text, MAX_TEXT_LENGTH)
