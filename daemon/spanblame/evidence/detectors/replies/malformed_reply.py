"""A model's last reply is no answer, though the call looks healthy.

It is a tool call printed as text, so that no tool ran; an action with an observation that the model made up; nothing
but reasoning; or one passage over and over. Or the provider ended it with an error, or it never fitted the required
structure before the retries ran out. A reply that explains how to call a tool is healthy, and so is a call in text that
the framework then ran.
"""

import re
from collections.abc import Iterator

from spanblame.evidence.facts.errors.model_errors import request_fault
from spanblame.evidence.facts.flow import Flow, offered_to
from spanblame.evidence.report import Report, brief, quote
from spanblame.evidence.text.markup import TERMINAL, is_only_reasoning, printed_calls, repeated_passage
from spanblame.trace import TraceNode, as_text

FIX_TYPE = "prompt"
ADVICE = {
    "tool-call-as-text": "Check that the server's tool-call parser and chat template match this model.",
    "invented-observation": "Stop the reply before `Observation`, with a stop sequence, or use native tool calling.",
    "only-reasoning": "Check the server's reasoning parser, and retry when no answer follows the reasoning.",
    "repetition": "Set a repetition penalty or a higher temperature, and stop a stream that repeats itself.",
    "error-finish": "Retry on this finish reason, and simplify the schemas of the tools on offer.",
    "unparsed-output": "Use the provider's structured output, or simplify the schema and show an example of it.",
}
WORD = re.compile(r"\w+")


def find(flow: Flow) -> Iterator[Report]:
    if not flow.models:
        return
    for step in flow.models:
        if step.error is None and step.model_call and step.model_call.finish_reason == "error":
            yield _report(step, "error-finish", "The provider ended the reply with an error.", call=step)
    for step in _last_speakers(flow):
        if step.output and not flow.requested_by(step) and (fault := _fault_in_text(flow, step, as_text(step.output))):
            yield _report(step, *fault)
    for step, failure in flow.failed(flow.steps):
        if step.kind not in ("tool", "retrieve") and request_fault(flow, step, failure) == "unparsed":
            story = f"The model's reply did not fit the required structure: {brief(failure.text)}."
            if step.kind == "reason":
                yield _report(step, "unparsed-output", story, call=step)
            elif not flow.answer or not flow.writer:
                yield _report(flow.models[-1], "unparsed-output", story)


def _last_speakers(flow: Flow) -> list[TraceNode]:
    """The answer's writer, and each agent's last call."""
    last = {model.agent: model for model in flow.models}.values()
    return [flow.writer, *[model for model in last if model is not flow.writer]] if flow.writer else list(last)


def _fault_in_text(flow: Flow, step: TraceNode, text: str) -> tuple[str, str, str] | None:
    for call in printed_calls(text, offered_to(step), (step.model_call and step.model_call.system) or ""):
        ran = [other for other in flow.calls + flow.routes if not call.tool or other.name == call.tool]
        if any(flow.position(other) > flow.position(step) for other in ran) or flow.stopped_short:
            continue
        # A reply may recount a call that did run, or show one that the user asked to see.
        words = set(WORD.findall(call.text))
        if call.observation and not any(words >= set(WORD.findall(as_text(other.input))) for other in ran):
            return (
                "invented-observation",
                f"The model wrote a result for {call.tool}, which never ran.",
                call.observation,
            )
        if not call.observation and (not call.tool or call.tool not in flow.question):
            return "tool-call-as-text", f"The model printed {brief(call.text)} as text, so no tool ran.", call.text
    if step is not flow.writer and flow.reader(step):
        return None
    if (
        "$ " in text
        and not (flow.calls or flow.history)
        and offered_to(step)
        and (shown := TERMINAL.search(text))
        and flow.reply.says("did")
    ):
        return "invented-observation", "The model showed the output of a command, and ran none.", shown[0]
    if is_only_reasoning(text) and not any(
        flow.position(call) > flow.position(step) for call in flow.calls[-1:] + flow.routes[-1:]
    ):
        return "only-reasoning", f"The reply holds the model's reasoning and no answer: {brief(text)}.", ""
    if not (passage := repeated_passage(text)):
        return None
    times = text.count(passage.strip() or passage)
    was_given = str(times) in flow.question or any(as_text(call.output).count(passage) > 1 for call in flow.calls)
    return None if was_given else ("repetition", f"The reply repeats {brief(passage)} {times} times.", passage)


def _report(step: TraceNode, variant: str, reasoning: str, shown: str = "", call: TraceNode | None = None) -> Report:
    quotes = quote(step, step.output, shown[:40].strip())
    return Report(step, variant=variant, reasoning=reasoning, suggestion=ADVICE[variant], quotes=quotes, call=call)
