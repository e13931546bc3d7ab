"""The Vercel AI SDK up to version 6. Later versions follow the GenAI conventions."""

from typing import Any

from spanblame.dialects.payloads.values import first
from spanblame.dialects.step import Dialect, Step

GENERATORS = ("ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject")
TOOL = {
    "ai.toolCall.name": "name",
    "ai.toolCall.id": "call_id",
    **dict.fromkeys(("ai.toolCall.args", "ai.toolCall.input"), "input"),
    **dict.fromkeys(("ai.toolCall.result", "ai.toolCall.output"), "output"),
}
CALL = {
    **dict.fromkeys(("ai.prompt.messages", "ai.prompt"), "input"),
    "ai.prompt.tools": "offered",
    **dict.fromkeys(("ai.response.model", "ai.model.id"), "model"),
    **dict.fromkeys(("ai.response.finishReason", "ai.finishReason"), "finish_reason"),
    **dict.fromkeys(("ai.settings.maxOutputTokens", "ai.settings.maxTokens"), "max_tokens"),
    **dict.fromkeys(("ai.usage.inputTokens", "ai.usage.promptTokens"), "input_tokens"),
    **dict.fromkeys(("ai.usage.outputTokens", "ai.usage.completionTokens"), "output_tokens"),
    "ai.usage.reasoningTokens": "reasoning_tokens",
}


def read(step: Step) -> None:
    fields = step.span.attributes
    if "ai.operationId" not in fields:
        return
    operation = str(fields["ai.operationId"])
    step.fill(agent=fields.get("ai.telemetry.functionId"))
    if operation == "ai.toolCall":
        step.fill(kind="tool")
        step.take(fields, TOOL)
    elif operation.startswith(GENERATORS):
        step.fill(kind="agent" if operation in GENERATORS else "reason", output=_reply(fields))
        step.take(fields, CALL)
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
