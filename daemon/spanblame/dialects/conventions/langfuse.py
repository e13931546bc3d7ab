"""Langfuse observations."""

from typing import Any

from spanblame.dialects.conventions.openinference import LIMIT_KEYS
from spanblame.dialects.payloads.values import decoded, first, mapping, text
from spanblame.dialects.step import Dialect, Step
from spanblame.trace.run import Kind

KINDS: dict[str, Kind] = {"generation": "reason", "tool": "tool", "retriever": "retrieve", "agent": "agent"}


def read(step: Step) -> None:
    fields = step.span.attributes
    if "langfuse.observation.type" not in fields:
        return
    kind = str(fields["langfuse.observation.type"]).lower()
    usage = mapping(fields.get("langfuse.observation.usage_details"))
    step.judging |= kind == "evaluator"
    step.fill(
        kind=KINDS.get(kind, "other"),
        input=first(fields, ("langfuse.observation.input", "langfuse.trace.input")),
        output=first(fields, ("langfuse.observation.output", "langfuse.trace.output")),
        model=fields.get("langfuse.observation.model.name"),
        prompt_id=fields.get("langfuse.observation.prompt.name"),
        max_tokens=first(mapping(fields.get("langfuse.observation.model.parameters")), LIMIT_KEYS),
        input_tokens=first(usage, ("input", "input_tokens", "prompt_tokens")),
        output_tokens=first(usage, ("output", "output_tokens", "completion_tokens")),
    )
    if step.kind == "reason" and isinstance(messages := decoded(step.input), list):
        # The LangChain callback lists each offered tool as one more message.
        step.offered = [message["content"] for message in messages if _is_definition(message)] or None
        step.input = [message for message in messages if not _is_definition(message)]
    if fields.get("langfuse.observation.level") == "ERROR":
        step.fill(error=text(fields.get("langfuse.observation.status_message")) or "ERROR")


def _is_definition(message: Any) -> bool:
    if not isinstance(message, dict) or message.get("role") != "tool" or "tool_call_id" in message:
        return False
    return isinstance(content := message.get("content"), dict) and ("function" in content or "input_schema" in content)


DIALECT = Dialect(("langfuse.observation.type",), read, signs=(" langfuse.observation.type ",))
