"""OpenInference."""

from typing import Any

from spanblame.dialects.payloads.messages import turns
from spanblame.dialects.payloads.values import cached, filled, first, indexed, mapping, outline
from spanblame.dialects.step import Dialect, Step
from spanblame.trace.run import Kind

KIND_KEY = "openinference.span.kind"
KINDS: dict[str, Kind] = {"LLM": "reason", "TOOL": "tool", "RETRIEVER": "retrieve", "AGENT": "agent"}
LIMIT_KEYS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "maxTokens", "num_output")
VALUES = {"input.value": "input", "output.value": "output"}
TOOL = {
    "tool.name": "name",
    **dict.fromkeys(("tool.id", "tool_call.id"), "call_id"),
    "tool.description": "description",
    "tool.parameters": "parameters",
}
MODEL_CALL = {
    **dict.fromkeys(("prompt.id", "llm.prompt_template.version"), "prompt_id"),
    "llm.finish_reason": "finish_reason",
    "llm.token_count.prompt": "input_tokens",
    "llm.token_count.completion": "output_tokens",
    "llm.token_count.completion_details.reasoning": "reasoning_tokens",
}


def read(step: Step) -> None:
    fields = step.span.attributes
    if KIND_KEY not in fields:
        return
    kind = str(fields[KIND_KEY]).upper()
    step.kind, step.agent = step.kind or KINDS.get(kind, "other"), step.agent or fields.get("agent.name")
    if kind not in KINDS:
        step.judging |= kind == "EVALUATOR"
        step.filters |= kind == "RERANKER"
        step.plumbing |= kind == "EMBEDDING"
    if step.kind == "reason":
        _read_model_call(step, fields)
    elif step.kind == "tool":
        step.take(fields, TOOL)
    elif step.kind == "retrieve":
        step.fill(output=_documents(fields, "retrieval.documents."))
    elif step.filters:
        step.fill(output=_documents(fields, "reranker.output_documents."))
    step.take(fields, VALUES)


def _read_model_call(step: Step, fields: dict[str, Any]) -> None:
    given = fields.get("llm.invocation_parameters")
    model, offered, max_tokens = _settings_in(given) if isinstance(given, str) else _settings(given)
    messages, replies, tools = filled(_layout(tuple(fields)), fields)
    step.take(fields, MODEL_CALL)
    step.fill(
        input=messages or None,
        output=replies or None,
        offered=tools or offered,
        model=fields.get("llm.model_name") or model,
        max_tokens=max_tokens,
    )
    if step.finish_reason is None and step.output is not None:
        step.finish_reason = _finish_reason_in(fields.get("output.value"))


def _settings(parameters: Any) -> tuple[Any, Any, Any]:
    named = mapping(parameters)
    return named.get("model"), named.get("tools"), first(named, LIMIT_KEYS)


_settings_in = cached(_settings)


@cached
def _layout(keys: tuple[str, ...]) -> list[list[Any]]:
    """The outlines of a call's messages, replies and tools."""
    # Past the SDK's limit on attributes the oldest are dropped, and then the raw request is the better record.
    is_cut = "llm.input_messages.0.message.role" not in keys and "input.value" in keys
    tools = [key for key in keys if key.endswith(".tool.json_schema")] if "llm.tools.0.tool.json_schema" in keys else []
    return [[] if is_cut else _messages(keys, "llm.input_messages."), _messages(keys, "llm.output_messages."), tools]


def _messages(keys: tuple[str, ...], prefix: str) -> list[Any]:
    return [item.get("message", item) if isinstance(item, dict) else item for item in outline(keys, prefix)]


def _finish_reason_in(response: Any) -> Any:
    found = turns(response, "assistant") if isinstance(response, str) and "eason" in response else None
    return found[-1].finish_reason if found else None


def _documents(fields: dict[str, Any], prefix: str) -> list[Any] | None:
    return [mapping(item).get("document") for item in indexed(fields, prefix)] or None


DIALECT = Dialect((KIND_KEY,), read, signs=(KIND_KEY,))
