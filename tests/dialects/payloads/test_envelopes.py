import json

import pytest
from mcp.types import CallToolResult

from spanblame.dialects.payloads.messages import turns
from spanblame.trace.run import RequestedCall, ToolDefinition
from tests.support.spans import nodes, span, tool

ARGUMENTS = {"city": "Oslo"}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
FUNCTION = {"name": "weather", "arguments": json.dumps(ARGUMENTS)}
CALL = {"id": "c1", "name": "weather"}
SYSTEM, USER = {"role": "system", "content": "Be brief."}, {"role": "user", "content": "Rain?"}


def constructor(kind, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", kind], "kwargs": fields}


EXCHANGES = {
    "openai chat": (
        {
            "messages": [SYSTEM, USER, {"role": "tool", "tool_call_id": "c0", "content": "wet"}],
            "tools": [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}],
        },
        {
            "choices": [
                {
                    "finish_reason": "length",
                    "message": {
                        "role": "assistant",
                        "content": "So",
                        "tool_calls": [{"id": "c1", "function": FUNCTION}],
                    },
                }
            ]
        },
    ),
    "openai responses": (
        {
            "instructions": "Be brief.",
            "input": [USER, {"type": "function_call_output", "call_id": "c0", "output": "wet"}],
            "tools": [{"type": "function", "name": "weather", "parameters": SCHEMA}],
        },
        {
            "incomplete_details": {"reason": "max_output_tokens"},
            "text": {"format": {"type": "text"}},
            "output": [
                {"type": "reasoning", "summary": []},
                {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "So"}]},
                {"type": "function_call", "id": "item", "call_id": "c1", **FUNCTION},
            ],
        },
    ),
    "anthropic": (
        {
            "system": [{"type": "text", "text": "Be brief."}],
            "messages": [
                USER,
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c0", "content": "wet"}]},
            ],
            "tools": [{"name": "weather", "input_schema": SCHEMA}],
        },
        {
            "type": "message",
            "role": "assistant",
            "stop_reason": "max_tokens",
            "content": [
                {"type": "thinking", "thinking": "Hm"},
                {"type": "text", "text": "So"},
                {"type": "tool_use", **CALL, "input": ARGUMENTS},
            ],
        },
    ),
    "gemini": (
        {
            "systemInstruction": {"parts": [{"text": "Be brief."}]},
            "contents": [
                {"role": "user", "parts": [{"text": "Rain?"}]},
                {"role": "user", "parts": [{"functionResponse": {"id": "c0", "name": "weather", "response": "wet"}}]},
            ],
            "tools": [{"functionDeclarations": [{"name": "weather", "parameters": SCHEMA}]}],
        },
        {
            "candidates": [
                {
                    "finishReason": "MAX_TOKENS",
                    "content": {
                        "role": "model",
                        "parts": [
                            {"text": "Hm", "thought": True},
                            {"text": "So"},
                            {"functionCall": {**CALL, "args": ARGUMENTS}},
                        ],
                    },
                }
            ]
        },
    ),
    "bedrock": (
        {
            "system": [{"text": "Be brief."}],
            "messages": [
                {"role": "user", "content": [{"text": "Rain?"}]},
                {"role": "user", "content": [{"toolResult": {"toolUseId": "c0", "content": [{"text": "wet"}]}}]},
            ],
            "toolConfig": {"tools": [{"toolSpec": {"name": "weather", "inputSchema": {"json": SCHEMA}}}]},
        },
        {
            "stopReason": "max_tokens",
            "output": {
                "message": {
                    "role": "assistant",
                    "content": [
                        {"text": "So"},
                        {"toolUse": {"toolUseId": "c1", "name": "weather", "input": ARGUMENTS}},
                    ],
                }
            },
        },
    ),
    "langchain": (
        {
            "messages": [
                [
                    constructor("SystemMessage", content="Be brief."),
                    {"type": "human", "data": {"content": "Rain?"}},
                    constructor("ToolMessage", content="wet", tool_call_id="c0"),
                ]
            ],
            "tools": [{"name": "weather", "parameters": SCHEMA}],
        },
        {
            "type": "LLMResult",
            "generations": [
                [
                    {
                        "generation_info": {"finish_reason": "length"},
                        "message": constructor("AIMessage", content="So", tool_calls=[{**CALL, "args": ARGUMENTS}]),
                    }
                ]
            ],
        },
    ),
}


def model_span(given, returned):
    return span("m", {"openinference.span.kind": "LLM", "input.value": given, "output.value": returned})


@pytest.mark.parametrize("provider", EXCHANGES)
def test_every_providers_exchange_reads_alike(provider):
    node = nodes(model_span(*EXCHANGES[provider]))["m"]
    call = node.model_call
    assert (call.system, node.output, call.finish_reason) == ("Be brief.", "So", "length")
    messages = [(message.role, message.text, message.call_id) for message in call.messages]
    assert messages == [("user", "Rain?", None), ("tool", "wet", "c0")]
    assert call.requested == [RequestedCall("weather", ARGUMENTS, "c1")]
    assert call.offered == [ToolDefinition("weather", None, SCHEMA)]


@pytest.mark.parametrize("reply", [{"type": "refund", "sum": 3}, {"rain": True}, [1, 2]])
def test_structured_output_is_the_reply(reply):
    assert json.loads(nodes(model_span("Rain?", reply))["m"].output) == reply


def test_a_picture_is_no_empty_reply():
    reply = {"role": "assistant", "parts": [{"type": "blob", "modality": "image"}]}
    assert nodes(model_span("Draw", reply))["m"].output is None


RESULT = {"mm": 4}
BLOCKS = [{"type": "text", "text": json.dumps(RESULT)}]


@pytest.mark.parametrize(
    ("envelope", "failed"),
    [
        (RESULT, False),
        (repr(RESULT), False),
        (json.dumps(json.dumps(RESULT)), False),
        (BLOCKS, False),
        ([{"json": RESULT}], False),
        ({"result": RESULT}, False),
        ({"content": BLOCKS, "isError": False}, False),
        ({"content": BLOCKS, "isError": True}, True),
        ({"content": [], "structuredContent": RESULT}, False),
        (CallToolResult(content=BLOCKS, is_error=True).model_dump(), True),
        (CallToolResult(content=BLOCKS).model_dump(by_alias=True, exclude_none=True), False),
        ({"type": "error-json", "value": RESULT}, True),
        ({"type": "tool", "data": {"content": json.dumps(RESULT), "tool_call_id": "c", "status": "error"}}, True),
        ({"tool_name": "weather", "raw_output": RESULT, "is_error": False}, False),
    ],
)
def test_a_result_comes_out_of_its_envelope(envelope, failed):
    node = nodes(tool("t", "weather", ARGUMENTS, envelope))["t"]
    assert (node.output, node.error is not None) == (RESULT, failed)


@pytest.mark.parametrize("result", [{"content": "Dear Ann", "subject": "Hi"}, [{"id": 1, "text": "a"}], [], {}, ""])
def test_a_result_that_only_resembles_an_envelope_is_kept(result):
    assert nodes(tool("t", "mail", {}, result))["t"].output == result


def test_content_that_a_dialect_left_as_its_own_object_is_unknown():
    (turn,) = turns({"role": "user", "content": bytearray(b"hello")}, "user")
    assert (turn.text, turn.hidden) == (None, False)
