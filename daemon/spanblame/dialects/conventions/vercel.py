"""The Vercel AI SDK up to version 6. Later versions follow the GenAI conventions."""

from typing import Any

from spanblame.dialects.payloads.values import first
from spanblame.dialects.step import Dialect, Step

GENERATORS = ("ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject")


def read(step: Step) -> None:
    fields = step.span.attributes
    if "ai.operationId" not in fields:
        return
    operation = str(fields["ai.operationId"])
    step.fill(agent=fields.get("ai.telemetry.functionId"))
    if operation == "ai.toolCall":
        step.fill(
            kind="tool",
            name=fields.get("ai.toolCall.name"),
            call_id=fields.get("ai.toolCall.id"),
            input=first(fields, ("ai.toolCall.args", "ai.toolCall.input")),
            output=first(fields, ("ai.toolCall.result", "ai.toolCall.output")),
        )
    elif operation.startswith(GENERATORS):
        step.fill(
            kind="agent" if operation in GENERATORS else "reason",
            input=first(fields, ("ai.prompt.messages", "ai.prompt")),
            output=_reply(fields),
            offered=fields.get("ai.prompt.tools"),
            model=first(fields, ("ai.response.model", "ai.model.id")),
            finish_reason=first(fields, ("ai.response.finishReason", "ai.finishReason")),
            max_tokens=first(fields, ("ai.settings.maxOutputTokens", "ai.settings.maxTokens")),
            input_tokens=first(fields, ("ai.usage.inputTokens", "ai.usage.promptTokens")),
            output_tokens=first(fields, ("ai.usage.outputTokens", "ai.usage.completionTokens")),
            reasoning_tokens=fields.get("ai.usage.reasoningTokens"),
        )
    else:
        step.fill(kind="other")


def _reply(fields: dict[str, Any]) -> dict[str, Any] | None:
    said = first(fields, ("ai.response.text", "ai.response.object", "ai.result.text", "ai.result.object"))
    if said is None and "ai.response.reasoning" in fields:
        # Outputs are recorded, and the SDK leaves the text out when a reply has none.
        said = ""
    calls = first(fields, ("ai.response.toolCalls", "ai.result.toolCalls"))
    return None if said is None and calls is None else {"role": "assistant", "content": said, "tool_calls": calls}


DIALECT = Dialect(("ai.operationId",), read, signs=(" ai.operationId ",))
