"""The OpenTelemetry GenAI conventions, old and new: in attributes, span events and log records."""

from typing import Any

from spanblame.dialects.payloads.values import cached, decoded, mapping, text
from spanblame.dialects.span import Event
from spanblame.dialects.step import HAS_EVENTS, Dialect, Step
from spanblame.trace.run import Kind

KINDS: dict[str, Kind] = {
    **dict.fromkeys(("chat", "text_completion", "generate_content", "call_llm", "completion", "responses"), "reason"),
    **dict.fromkeys(("retrieval", "retrieve", "vector_db_retrieve", "search_memory"), "retrieve"),
    **dict.fromkeys(("execute_tool", "tool_call"), "tool"),
    **dict.fromkeys(("invoke_agent", "agent_call"), "agent"),
    "llm_call": "reason",
}
PLUMBING = ("create_agent", "embeddings", "agent_step", "execute_event_loop_cycle")
DETAILS_EVENTS = ("gen_ai.client.inference.operation.details", "gen_ai.content.prompt", "gen_ai.content.completion")
MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
CHOICE_EVENT = "gen_ai.choice"
INPUT_KEYS = ("gen_ai.input.messages", "gen_ai.prompt")
OUTPUT_KEYS = ("gen_ai.output.messages", "gen_ai.completion", "gen_ai.output", "gen_ai.response.text")
FINISH_KEYS = ("gen_ai.response.finish_reasons", "gen_ai.response.finish_reason", "anthropic.message.stop_reason")
VENDOR_ENDINGS = {
    "input": (".input", ".input.value", ".arguments", ".args"),
    "output": (".output", ".output.value", ".result"),
}
CONTENT = dict.fromkeys(INPUT_KEYS, "input") | dict.fromkeys(OUTPUT_KEYS, "output")
CALL = {
    **CONTENT,
    "gen_ai.system_instructions": "system",
    **dict.fromkeys(("gen_ai.tool.definitions", "gen_ai.agent.tools", "gen_ai.request.available_tools"), "offered"),
    **dict.fromkeys(("gen_ai.response.model", "gen_ai.request.model"), "model"),
    "gen_ai.prompt.name": "prompt_id",
    **dict.fromkeys(FINISH_KEYS, "finish_reason"),
    "gen_ai.request.max_tokens": "max_tokens",
    **dict.fromkeys(("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"), "input_tokens"),
    **dict.fromkeys(("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"), "output_tokens"),
    **dict.fromkeys(("gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens"), "reasoning_tokens"),
}
TOOL = {
    "gen_ai.tool.name": "name",
    "gen_ai.tool.call.id": "call_id",
    "gen_ai.tool.description": "description",
    "gen_ai.tool.json_schema": "parameters",
    "gen_ai.tool.call.arguments": "input",
    **dict.fromkeys(("gen_ai.tool.call.result", "anthropic.tool_result.content"), "output"),
}
RETRIEVAL = {
    "gen_ai.retrieval.query.text": "input",
    "gen_ai.retrieval.documents": "output",
    "gen_ai.data_source.id": "data_source",
}


def read(step: Step) -> None:
    fields = step.span.attributes
    operation = text(fields.get("gen_ai.operation.name"))
    step.kind = step.kind or KINDS.get(operation or "") or _implied_kind(fields, operation)
    if step.kind is None or (step.kind == "other" and not operation and "gen_ai.input.messages" not in fields):
        return
    step.agent = step.agent or fields.get("gen_ai.agent.name")
    if step.kind == "tool":
        step.take(fields, TOOL)
        if "gen_ai.handoff.to_agent" in fields:
            step.fill(routes_to=text(fields["gen_ai.handoff.to_agent"]))
    elif step.kind == "retrieve":
        step.take(fields, RETRIEVAL)
    elif step.kind == "other":
        step.plumbing |= operation in PLUMBING
        step.judging |= operation in ("evaluate", "evaluation")
        step.take(fields, CONTENT)
    else:
        step.take(fields, CALL)
    if step.span.events and (step.input is None or step.output is None) and not step.plumbing:
        _read_events(step)
    if operation and step.kind != "reason":
        step.name = step.name or step.span.name.removeprefix(f"{operation} ")
        if step.kind != "other" and step.input is None:
            _read_vendor_keys(step, fields)


def _implied_kind(fields: dict[str, Any], operation: str | None) -> Kind | None:
    """For instrumentation that names an operation of its own, or none."""
    if "gen_ai.tool.name" in fields or "gen_ai.handoff.to_agent" in fields:
        return "tool"
    if operation:
        is_wrapper = operation in PLUMBING or operation.startswith("invoke_")
        return "reason" if "gen_ai.response.finish_reasons" in fields and not is_wrapper else "other"
    if "gen_ai.request.model" in fields or "gen_ai.response.model" in fields:
        is_count = str(fields.get("url.path")).endswith("count_tokens")
        return "other" if is_count or "embed" in str(fields.get("gen_ai.request.model")) else "reason"
    return "other" if "gen_ai.input.messages" in fields else None


def _read_vendor_keys(step: Step, fields: dict[str, Any]) -> None:
    """The conventions had no place for this content at first, so many keep it under keys such as `acme.tool.input`."""
    for key, field in _vendor_keys(tuple(fields)):
        if isinstance(fields[key], str):
            step.fill(**{field: fields[key]})


@cached
def _vendor_keys(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(key, field) for key in keys for field, endings in VENDOR_ENDINGS.items() if key.endswith(endings)]


def _read_events(step: Step) -> None:
    events = [event for event in step.span.events if event.name.startswith("gen_ai.")]
    if not events:
        return None
    if step.input is None and step.output is None:
        step.content_in_logs = any(event.is_log for event in events)
    if step.kind == "tool":
        return _read_tool_events(step, events)
    messages, chunks = [], []
    for event in events:
        if event.name in MESSAGE_EVENTS:
            messages.append(_message(event, MESSAGE_EVENTS[event.name]))
        elif event.name in DETAILS_EVENTS:
            step.take(mapping(event.body) | event.attributes, CALL)
        # A streamed reply may come as one choice for each chunk.
        elif event.name == CHOICE_EVENT and not (chunk := _message(event, "assistant")).get("index"):
            chunks.append(chunk)
    step.fill(
        input=messages if any(map(_is_shown, messages)) else None,
        output=[{"delta": chunk} for chunk in chunks] if any(map(_is_shown, chunks)) else None,
        finish_reason=chunks[-1].get("finish_reason") if chunks else None,
    )
    return None


def _is_shown(message: dict[str, Any]) -> bool:
    content = message.get("content")
    return (text(content) if isinstance(content, str) else content) is not None or bool(message.get("tool_calls"))


def _read_tool_events(step: Step, events: list[Event]) -> None:
    for event in events:
        fields = _fields(event)
        if event.name == "gen_ai.tool.message":
            step.fill(input=fields.get("content"))
        elif event.name == CHOICE_EVENT:
            step.fill(output=fields.get("message"))


def _fields(event: Event) -> dict[str, Any]:
    if event.body is None and "gen_ai.event.content" not in event.attributes:
        return event.attributes
    return mapping(event.body) or mapping(event.attributes.get("gen_ai.event.content")) or event.attributes


def _message(event: Event, role: str) -> dict[str, Any]:
    fields = _fields(event)
    message = fields.get("message")
    fields = fields | message if isinstance(message, dict) else {"content": message} | fields
    content = fields.get("content")
    # An event's attributes are flat, so a list of parts comes as JSON there.
    if isinstance(content, str) and content.startswith(("[]", '[{"text"', '[{"tool', '[{"type"', '[{"reasoning')):
        content = decoded(content)
    return fields | {"role": role, "content": content}


DIALECT = Dialect(("gen_ai.",), read, signs=(" gen_ai.", HAS_EVENTS))
