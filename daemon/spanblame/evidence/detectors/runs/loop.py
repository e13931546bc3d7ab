"""The model repeats a call that already gave it the result.

Equal calls gave equal results, `evidence.repeats` times or more, alone or in turn with others, with no new work in
between. Polling is no loop: its result changes in the end, or says that it is still pending while the run ends well.
Nor is a retry after an outage, or a test that is run again after an edit; but sending a refused call again unchanged is
one. With content capture off, only a run that never finished or a call that kept failing shows a loop for sure.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile

from spanblame.evidence.facts.commands import exit_code
from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.facts.results import texts
from spanblame.evidence.report import Report, quote
from spanblame.language.lexicon import technical_cues_in
from spanblame.trace import TraceNode, as_text

FIX_TYPE = "prompt"
SERIAL = re.compile(r"[a-f]?\d[\da-f-]*")


def find(flow: Flow) -> Iterator[Report]:
    steps, repeats = flow.calls + flow.routes, flow.settings.repeats
    if len(steps) < repeats or len(steps) - len({step.name for step in steps}) + 1 < repeats:
        return
    unseen = "the run has not ended, so this may have been polling" if flow.stopped_short and not flow.limit else None
    for calls in _groups(flow):
        # Calls that one turn made side by side are no repeats.
        if len(calls) < repeats or len(set(map(flow.turn, calls))) < repeats:
            continue
        # A call that the framework refused to run has no span, and its result is only that refusal. In a trace
        # that is not whole, its span may just be missing.
        ran = [call for call in calls if call.id == call.span_id or not flow.trace.whole] or calls
        results = [str(call.output) for call in ran if call.output is not None]
        how = " and got the same result" if results else "; its results are hidden"
        yield Report(
            flow.author(calls[1]),
            variant=_variant(flow, calls, bool(results)),
            fault="loop",
            reasoning=f"The model called {calls[0].name} {len(calls)} times{how}.",
            suggestion=f"Tell the model to answer once {calls[0].name} has replied, and refuse repeats in code.",
            quotes=quote(calls[1], calls[1].input) + quote(calls[1], calls[1].output),
            suppressed="the result changed, so this was polling" if _changed(flow, calls[0], results) else unseen,
            component=calls[0].name,
        )


def _groups(flow: Flow) -> Iterable[list[TraceNode]]:
    """Calls with the same arguments, with no reply, handoff or new action by their agent between them."""
    groups: dict[tuple[object, ...], list[TraceNode]] = {}
    progress: Counter[str | None] = Counter()
    seen: set[tuple[str, str]] = set()
    one_target = len({route.routes_to for route in flow.routes}) == 1
    for step in flow.steps:
        if step.kind == "reason":
            progress[step.agent] += bool(step.output and step.model_call and not step.model_call.requested)
        elif step.routes_to and not one_target:
            progress[step.agent] += 1
        elif step.kind in ("tool", "retrieve") and (step.author_id or not _is_a_tools_own_work(flow, step)):
            failure, call = flow.failures.get(step.id), (step.name, str(step.input))
            if failure and failure.kind in ("outage", "bad_request"):
                continue
            if call not in seen and not failure and (flow.changes(step) or flow.role(step) == "command"):
                progress[step.agent] += 1
            seen.add(call)
            key = step.agent, progress[step.agent] if step.author_id else 0
            groups.setdefault((*key, *call), []).append(step)
            if _may_be_reworded(flow, step):
                groups.setdefault((*key, step.name, "result", as_text(step.output)), []).append(step)
    return groups.values()


def _is_a_tools_own_work(flow: Flow, call: TraceNode) -> bool:
    """Such as a retriever inside a search tool, which repeats only because the tool does."""
    around = takewhile(lambda step: step.kind != "agent", flow.ancestors(call))
    return any(step.kind == "tool" and step.author_id for step in around)


def _may_be_reworded(flow: Flow, call: TraceNode) -> bool:
    """A model that is stuck may ask for the same thing in other words each time."""
    if not flow.ended_badly or flow.outcome(call).kind != "ok" or not call.output:
        return False
    return flow.role(call) == "documents" or (flow.unfinished and flow.role(call) == "records")


def _variant(flow: Flow, calls: list[TraceNode], is_visible: bool) -> str:
    # A run that broke off in a model's outage was not stuck, and nor was one that had moved on to other calls.
    broke_off = flow.unfinished or (flow.crashed and not any(model.error for model in flow.models[-1:]))
    if broke_off and (flow.limit or calls[-1].name in [step.name for step in flow.calls[-2:] + flow.routes[-1:]]):
        return "never-finished"
    went_on, is_command = _went_on(flow, calls[-1]), flow.role(calls[0]) == "command"
    if all(call.id in flow.failures or (is_command and exit_code(call)) for call in calls):
        is_over = not any(
            other.id not in flow.failures and flow.position(other) > flow.position(calls[-1])
            for other in flow.calls_of(calls[0].name)
        )
        return "refused-again" if is_over else "repeats"
    if not is_visible or went_on or (is_command and not flow.ended_badly):
        return "repeats"
    statuses = (text for call in (calls[0], *flow.calls[-2:]) for text in texts(call.output) if "\n" not in text)
    if flow.reply.says("pending") or "pending" in technical_cues_in(" ".join(statuses)):
        return "same-result" if flow.reply.gives_up and len(calls) > flow.settings.repeats else "still-pending"
    return "same-result"


def _went_on(flow: Flow, call: TraceNode) -> bool:
    """The run ended on something new, and not on another call of the same round."""
    last = flow.calls[-1] if flow.calls else call
    if flow.position(last) <= flow.position(call):
        return False
    earlier = flow.calls_of(last.name)[:-1]
    return last.output is None or not any((other.input, other.output) == (last.input, last.output) for other in earlier)


def _changed(flow: Flow, call: TraceNode, results: list[str]) -> bool:
    """Results that differ only in a timestamp or a request id are still the same, if the run never got past them."""
    if flow.unfinished or (flow.role(call) == "command" and flow.ended_badly):
        results = [SERIAL.sub("", result[:2000]) for result in results[-flow.settings.repeats :]]
    return len(set(results)) > 1
