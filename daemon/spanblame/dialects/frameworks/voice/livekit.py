"""LiveKit Agents. Newer releases follow the GenAI conventions in part, and put `pii` in the keys that hold content."""

from typing import Any

from spanblame.dialects.payloads.values import first, sequence, text
from spanblame.dialects.step import Dialect, Step


def read(step: Step) -> None:
    fields, name = step.span.attributes, step.span.name
    if name == "function_tool":
        step.kind = "tool"
        step.name = _own(fields, "function_tool.name") or step.name
        step.fill(
            call_id=_own(fields, "function_tool.id"),
            input=_own(fields, "function_tool.arguments"),
            output=_own(fields, "function_tool.output"),
        )
        if _own(fields, "function_tool.is_error") is True:
            step.error = text(step.output) or ""
    elif name in ("agent_turn", "assistant_turn"):
        step.kind = "agent"
        step.fill(agent=_own(fields, "agent_label"), input=_own(fields, "user_input"), output=_reply(fields))
    elif "lk.retry_count" in fields:
        step.kind, step.plumbing = "other", True
    elif name == "llm_node":
        step.kind = "reason"
        step.fill(input=_own(fields, "chat_ctx"), output=_reply(fields))


def arrange(steps: list[Step]) -> None:
    """A request has a span for each attempt. If they all fail, the last one says why."""
    for step in steps:
        if "lk.retry_count" in step.span.attributes:
            if step.error and step.parent and step.parent.error is not None:
                step.parent.error, step.parent.error_type = step.error, step.error_type
            step.error = step.error_type = None


def _own(fields: dict[str, Any], key: str) -> Any:
    return first(fields, (f"lk.pii.{key}", f"lk.{key}"))


def _reply(fields: dict[str, Any]) -> dict[str, Any] | None:
    said, calls = _own(fields, "response.text"), sequence(_own(fields, "response.function_calls"))
    return {"role": "assistant", "content": said, "tool_calls": calls} if said or calls else None


DIALECT = Dialect(("lk.function_tool", "lk.chat_ctx"), read, arrange, signs=(" lk.",))
