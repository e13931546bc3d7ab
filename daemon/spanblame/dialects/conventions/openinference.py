"""OpenInference."""

from typing import Any

from spanblame.dialects.payloads.messages import turns
from spanblame.dialects.payloads.values import first, indexed, mapping
from spanblame.dialects.step import Dialect, Step
from spanblame.trace.run import Kind

KIND_KEY = "openinference.span.kind"
KINDS: dict[str, Kind] = {"LLM": "reason", "TOOL": "tool", "RETRIEVER": "retrieve", "AGENT": "agent"}
LIMIT_KEYS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "maxTokens", "num_output")


def read(step: Step) -> None:
    fields = step.span.attributes
    if KIND_KEY not in fields:
        return
    kind = str(fields[KIND_KEY]).upper()
    step.kind, step.agent = step.kind or KINDS.get(kind, "other"), step.agent or fields.get("agent.name")
    step.judging |= kind == "EVALUATOR"
    step.filters |= kind == "RERANKER"
    step.plumbing |= kind == "EMBEDDING"
    if step.kind == "reason":
        _read_model_call(step, fields)
    elif step.kind == "tool":
        step.fill(
            name=fields.get("tool.name"),
            call_id=first(fields, ("tool.id", "tool_call.id")),
            description=fields.get("tool.description"),
            parameters=fields.get("tool.parameters"),
        )
    elif step.kind == "retrieve":
        step.fill(output=_documents(fields, "retrieval.documents."))
    elif step.filters:
        step.fill(output=_documents(fields, "reranker.output_documents."))
    step.fill(input=fields.get("input.value"), output=fields.get("output.value"))


def _read_model_call(step: Step, fields: dict[str, Any]) -> None:
    parameters = mapping(fields.get("llm.invocation_parameters"))
    tools = [value for key, value in fields.items() if key.endswith(".tool.json_schema")]
    messages = indexed(fields, "llm.input_messages.")
    # Past the SDK's limit on attributes the oldest are dropped, and then the raw request is the better record.
    if "llm.input_messages.0.message.role" not in fields and "input.value" in fields:
        messages = []
    step.fill(
        input=messages or None,
        output=indexed(fields, "llm.output_messages.") or None,
        offered=tools if "llm.tools.0.tool.json_schema" in fields else parameters.get("tools"),
        model=fields.get("llm.model_name") or parameters.get("model"),
        prompt_id=first(fields, ("prompt.id", "llm.prompt_template.version")),
        finish_reason=fields.get("llm.finish_reason"),
        max_tokens=first(parameters, LIMIT_KEYS),
        input_tokens=fields.get("llm.token_count.prompt"),
        output_tokens=fields.get("llm.token_count.completion"),
        reasoning_tokens=fields.get("llm.token_count.completion_details.reasoning"),
    )
    if step.finish_reason is None and step.output is not None:
        step.finish_reason = _finish_reason_in(fields.get("output.value"))


def _finish_reason_in(response: Any) -> Any:
    found = turns(response, "assistant") if isinstance(response, str) and "eason" in response else None
    return found[-1].finish_reason if found else None


def _documents(fields: dict[str, Any], prefix: str) -> list[Any] | None:
    return [mapping(item).get("document") for item in indexed(fields, prefix)] or None


DIALECT = Dialect((KIND_KEY,), read, signs=(KIND_KEY,))
