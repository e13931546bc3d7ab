"""Pipecat, which keeps content under bare keys, and records a tool call only for speech-to-speech models."""

from itertools import pairwise

from spanblame.dialects.payloads.messages import turns
from spanblame.dialects.payloads.values import first, sequence, text
from spanblame.dialects.step import Dialect, Step


def read(step: Step) -> None:
    fields = step.span.attributes
    operation = fields.get("gen_ai.operation.name")
    if operation == "llm_response" or (operation == "chat" and step.span.name == "llm"):
        said = first(fields, ("output", "text_output"))
        step.kind = "reason"
        step.fill(
            input=fields.get("input"),
            output=None if said is None else {"role": "assistant", "content": said},
            system=fields.get("system"),
            offered=fields.get("tools"),
        )
    elif operation in ("llm_tool_call", "llm_tool_result"):
        step.kind, step.name, step.call_id = "tool", fields.get("tool.function_name"), fields.get("tool.call_id")
        step.input, step.output = fields.get("tool.arguments"), fields.get("tool.result")
        if fields.get("tool.result_status") == "error":
            step.error = text(step.output) or ""
    elif operation in ("stt", "tts", "llm_setup", "llm_request"):
        step.kind, step.plumbing = "other", True


def arrange(steps: list[Step]) -> None:
    requests: dict[str, Step] = {}
    for step in steps:
        if step.span.name == "llm_tool_call":
            requests[str(step.call_id)] = step
        elif step.span.name == "llm_tool_result" and (request := requests.pop(str(step.call_id), None)):
            step.fill(name=request.name, input=request.input)
            request.plumbing = True
    for call, after in pairwise(step for step in steps if step.kind == "reason" and step.span.name == "llm"):
        # A reply's tool calls are not on its span, but they follow its input in the next call's history.
        before, history = sequence(call.input), sequence(after.input)
        if call.error is None and before and history[: len(before)] == before:
            added = history[len(before) : len(before) + 2]
            asking = (message for message in added if any(turn.calls for turn in turns(message, "assistant") or ()))
            call.output = next(asking, call.output)


DIALECT = Dialect((), read, arrange, signs=(" llm ", " stt ", " tts ", " service.operation ", " llm_tool_", " llm_res"))
