"""Gemini CLI, which keeps the input and output of every kind of span under the keys for messages."""

import re
from typing import Any

from spanblame.dialects.payloads.messages import turns
from spanblame.dialects.payloads.values import first, mapping, sequence, text
from spanblame.dialects.step import Dialect, Step

NAME = "gemini-cli"
# Its own model calls, which pick a model, the next speaker, or look for a loop.
UTILITY_REPLY = re.compile("next_speaker|model_choice|complexity_score|unproductive_state_confidence")
UNTRUSTED = re.compile(r"\A<untrusted_context>\n|\n</untrusted_context>\Z")


def read(step: Step) -> None:
    fields = step.span.attributes
    if step.span.scope != NAME and fields.get("gen_ai.agent.name") != NAME:
        return
    # Every span has the program's name for its agent, and an id of the request for its prompt.
    step.agent, step.prompt_id = step.agent if step.kind == "agent" else None, None
    if fields.get("gen_ai.operation.name") in ("user_prompt", "system_prompt"):
        step.kind, step.agent = "agent", NAME
    elif step.kind == "tool":
        _read_tool(step, fields)
    elif step.kind == "reason" and not step.offered and UTILITY_REPLY.search(str(step.output)):
        step.kind = "other"
    elif step.kind == "reason":
        step.input = list(map(_cleaned, sequence(step.input))) or step.input
    step.plumbing = step.kind == "other"
    if step.plumbing:
        step.input = step.output = None


def _read_tool(step: Step, fields: dict[str, Any]) -> None:
    request, ended = mapping(fields.get("gen_ai.input.messages")), mapping(fields.get("gen_ai.output.messages"))
    logged = next((event.attributes for event in step.span.events if event.name == "gemini_cli.tool_call"), {})
    call_id = text(step.call_id or fields.get("gen_ai.tool.call_id"))
    step.call_id = call_id and call_id.removeprefix(f"{step.name}__")
    step.content_in_logs = not request and not ended
    step.fill(input=request.get("args", logged.get("function_args")))
    for part in map(_part, sequence(mapping(ended.get("response")).get("responseParts"))):
        step.fill(output=mapping(part.get("functionResponse")).get("response"))
    # The span of a call that failed is marked OK.
    if ended.get("status") == "error" or logged.get("error"):
        step.error = text(step.output) or text(logged.get("error")) or ""


def _cleaned(message: Any) -> Any:
    if not isinstance(message, dict) or not isinstance(parts := message.get("parts"), list):
        return message
    # A description of the workspace stands before the request, as if the user had written it.
    own = (
        part for part in map(_part, parts) if not str(first(part, ("text", "content"))).startswith("<session_context>")
    )
    return message | {"parts": list(own)}


def _part(part: Any) -> dict[str, Any]:
    """A part of a message, with a tool's result out of its wrappers."""
    if not isinstance(part, dict):
        return {"text": part}
    result = mapping(part.get("functionResponse"))
    response = mapping(result.get("response"))
    if (said := text(first(response, ("error", "output")))) is None:
        return part
    return {"functionResponse": result | {"response": UNTRUSTED.sub("", said), "is_error": "error" in response}}


def arrange(steps: list[Step]) -> None:
    """Without a terminal, each model call and each batch of tools is a trace of its own. The last call tells it all."""
    top = steps[0]
    if top.span.scope != NAME or top.span.parent_id or top.kind == "agent":
        return
    is_last = top.kind == "reason" and not any(turn.calls for turn in turns(top.output, "assistant") or ())
    top.is_fragment = not is_last
    history = (turns(top.input, "user") or []) if is_last else []
    request = max((index for index, turn in enumerate(history) if turn.role == "user"), default=0)
    calls = (call for turn in history[request:] for call in turn.calls)
    steps[:0] = [
        Step(top.span, "tool", call.name, input=call.arguments, call_id=call.id, node_id=f"{top.span.id}:{index}")
        for index, call in enumerate(calls)
    ]


DIALECT = Dialect((), read, arrange, signs=(NAME, " llm_call ", " tool_call ", "_prompt ", " schedule_tool_calls "))
