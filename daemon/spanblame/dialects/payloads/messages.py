"""Messages in any provider's or framework's envelope, as turns.

The shapes are told apart by their keys: GenAI parts, OpenAI chat and responses, Anthropic, Gemini, Bedrock, Ollama,
LangChain, LlamaIndex and Vercel AI.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from spanblame.dialects.payloads.tools import unwrapped
from spanblame.dialects.payloads.values import HIDDEN, decoded, first, mapping, salvaged, sequence, text
from spanblame.trace.run import RequestedCall, as_text

ROLES = {
    **dict.fromkeys(("system", "developer", "systemmessage"), "system"),
    **dict.fromkeys(("user", "human", "humanmessage"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "chatbot", "aimessage", "aimessagechunk", "tool-call"), "assistant"),
    **dict.fromkeys(("tool", "function", "toolmessage", "tool-response"), "tool"),
}
LIST_KEYS = ("messages", "choices", "candidates", "generations", "contents", "output", "input", "prompt", "items")
SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
FINISH_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
DETAIL_KEYS = ("generation_info", "response_metadata", "incomplete_details")
ENDING_KEYS = frozenset((*FINISH_KEYS, *DETAIL_KEYS))
CONTENT_KEYS = ("parts", "contents", "content", "blocks")
# What a reply may have beside its content.
REPLY_KEYS = frozenset(("tool_calls", "toolCalls", "invalid_tool_calls", "function_call", "refusal"))
NAME_KEYS = ("name", "toolName", "tool_name")
ID_KEYS = ("call_id", "tool_call_id", "toolCallId", "toolUseId", "tool_use_id", "id", "ref")
# A part is named by its `type`, or is wrapped in a key of that name.
CALLS = frozenset(("tool_call", "tool-call", "tool_use", "toolUse", "function_call", "functionCall", "toolRequest"))
RESULTS = frozenset(
    (
        *("tool_call_response", "tool-result", "tool_result", "tool-return", "toolResult"),
        *("function_call_output", "function_response", "functionResponse", "toolResponse", "tool_call_result"),
    )
)
WRAPPERS = CALLS | RESULTS | {"message_content"}
TEXTS = ("text", "input_text", "output_text", "refusal")
REASONING = ("reasoning", "thinking", "redacted_thinking", "reasoningContent")
MEDIA = ("blob", "file", "uri", "image", "audio", "media", "inlineData", "fileData")
# Attachments, and tools that the provider runs inside a model call.
UNSEEN = frozenset(
    (
        *(*MEDIA, "document", "image_url", "input_image", "input_file", "input_audio"),
        *("server_tool_call", "server_tool_use", "mcp_tool_use"),
        *("web_search_call", "file_search_call", "code_interpreter_call", "mcp_call"),
    )
)
# A part with no type is named by its key.
BARE_KINDS = ("text", *REASONING, *MEDIA)
# Where an envelope may hold one message.
INNER_KEYS = ("message", "kwargs", "data", "delta", "content")
PART_TYPES = (*TEXTS[:3], *REASONING, *CALLS, *RESULTS, *(kind for kind in UNSEEN if "_call" in kind))


class Turn(Struct, gc=False):
    role: str
    text: str | None = None
    calls: list[RequestedCall] = []
    finish_reason: Any = None
    # A tool's turn.
    call_id: str | None = None
    name: str | None = None
    result: Any = None
    # Its content was left out, or is no text.
    hidden: bool = False
    # It gave the model something to read that is not in the trace as text.
    unseen: bool = False
    # A length limit cut the messages here.
    clipped: bool = False
    # A piece of a streamed reply.
    is_chunk: bool = False


def turns(value: Any, role: str) -> list[Turn] | None:
    """The turns in a value, where `role` speaks unless it says otherwise. None if it holds no messages."""
    if isinstance(value, str) and isinstance(value := decoded(value), str):
        return [Turn(role, value)] if (start := salvaged(value)) is None else _clipped(start, value, role)
    return _turns(value, role) or None


def _clipped(start: Any, value: str, role: str) -> list[Turn]:
    if not (readable := [Turn(role)] if start == [{}] else _turns(start, role)):
        return [Turn(role, value)]
    readable[-1].clipped = True
    # The last call may have lost the end of its name or arguments.
    del readable[-1].calls[-1:]
    return readable


def joined(said: Sequence[Turn] | None) -> str | None:
    pieces = []
    for turn in said or ():
        if turn.text:
            pieces.append(turn.text if turn.is_chunk else f"\n{turn.text}")
    return "".join(pieces).removeprefix("\n") or None


def _turns(value: Any, role: str) -> list[Turn]:
    if isinstance(value, dict):
        return _envelope(value, role)
    if isinstance(value, list):
        if len(value) == 2 and isinstance(value[0], str) and value[0] in ROLES:
            return _message({"content": value[1]}, ROLES[value[0]])
        found = []
        for item in value:
            found += _envelope(item, role) if isinstance(item, dict) else _turns(item, role)
        return found
    return [Turn(role, text(value), hidden=value in HIDDEN)] if isinstance(value, str) else []


def _envelope(item: dict[str, Any], role: str) -> list[Turn]:
    if "role" in item:
        found = _message(item, ROLES.get(str(item["role"]).lower(), role))
    elif isinstance(inner := first(item, INNER_KEYS), dict):
        found = _envelope(inner, _langchain_role(item) or role)
        for turn in found if "delta" in item else ():
            turn.is_chunk = True
    elif speaker := _langchain_role(item):
        found = _message(item, speaker)
    elif item.get("type") not in PART_TYPES and isinstance(listed := first(item, LIST_KEYS), (list, dict, str)):
        found = _turns(listed, role)
        if found and (system := first(item, SYSTEM_KEYS) or first(mapping(item.get("config")), SYSTEM_KEYS)):
            found = [Turn("system", turn.text) for turn in _turns(system, "system")] + found
    elif _is_part(item):
        found = _message({"parts": [item]}, role)
    else:
        found = _message(item, role) if first(item, (*CONTENT_KEYS, "tool_calls")) is not None else []
    if found and role == "assistant" and not found[-1].finish_reason and not ENDING_KEYS.isdisjoint(item):
        found[-1].finish_reason = _finish_reason(item)
    return found


def _is_part(item: dict[str, Any]) -> bool:
    if "type" in item:
        return item["type"] in PART_TYPES
    return "text" in item or not WRAPPERS.isdisjoint(item)


def _langchain_role(item: dict[str, Any]) -> str | None:
    path = item.get("id")
    kind = path[-1] if isinstance(path, list) and path else item.get("type")
    return ROLES.get(kind.lower()) if isinstance(kind, str) else None


def _finish_reason(item: dict[str, Any]) -> Any:
    if stated := first(item, FINISH_KEYS):
        return stated
    details = first(item, DETAIL_KEYS)
    return first(details, (*FINISH_KEYS, "reason")) if isinstance(details, dict) else None


def _message(item: dict[str, Any], role: str) -> list[Turn]:
    turn, results = Turn(role), None
    content = item.get("parts") or first(item, CONTENT_KEYS)
    if isinstance(content, dict):
        content = content.get("parts") or (content if role == "tool" or _is_part(content) else as_text(content))
    if isinstance(content, (list, dict)):
        results = _read_parts(content if isinstance(content, list) else [content], turn)
    elif content is not None:
        turn.text = text(content)
        turn.hidden = turn.text is None and isinstance(content, str)
    if role == "assistant" and not REPLY_KEYS.isdisjoint(item):
        turn.calls = _listed_calls(item) or turn.calls
        turn.text = turn.text or text(item.get("refusal")) or turn.text
    if not results:
        return [_result(item, content if turn.text is None else turn.text) if role == "tool" else turn]
    if not turn.text and not turn.calls:
        return results
    return [turn, *results] if role == "assistant" else [*results, turn]


def _listed_calls(item: dict[str, Any]) -> list[RequestedCall]:
    calls = sequence(item.get("tool_calls") or item.get("toolCalls"))
    if invalid := item.get("invalid_tool_calls"):
        calls = calls + sequence(invalid)
    return [_call(call) for call in calls or [item.get("function_call")] if isinstance(call, dict)]


def _read_parts(parts: list[Any], turn: Turn) -> list[Turn]:
    """Gives the turn its text and calls, and returns the tool results, each of which is a turn of its own."""
    results, said = [], []
    for item in parts:
        kind, part = _typed(item)
        if kind in TEXTS:
            said.append(text(first(part, ("text", "content", "refusal"))))
        elif kind in CALLS:
            turn.calls.append(_call(part))
        elif kind in RESULTS:
            results.append(_result(part, first(part, ("response", "result", "output", "content"))))
        elif kind in UNSEEN:
            turn.unseen = True
            said += [None] if kind in MEDIA else []
    if said:
        turn.hidden = None in said
        turn.text = said[0] if len(said) == 1 else "\n".join(filter(None, said)) or ("" if "" in said else None)
    return results


def _typed(part: Any) -> tuple[str, dict[str, Any]]:
    if not isinstance(part, dict):
        return "" if part is None else "text", {"text": part}
    if isinstance(kind := part.get("type") or part.get("block_type"), str):
        return kind, part
    for key in part:
        if key in WRAPPERS and part[key]:
            return _typed(mapping(part[key])) if key == "message_content" else (key, mapping(part[key]))
    if part.get("thought"):
        return "reasoning", part
    return next(filter(part.__contains__, BARE_KINDS), ""), part


def _call(item: dict[str, Any]) -> RequestedCall:
    item = inner if isinstance(inner := item.get("tool_call"), dict) else item
    function = inner if isinstance(inner := item.get("function"), dict) else item
    arguments = first(function, ("arguments", "args", "input"))
    name = text(function.get("name") or first(function, NAME_KEYS)) or ""
    return RequestedCall(name, None if arguments == "" else decoded(arguments), text(first(item, ID_KEYS)) or None)


def _result(item: dict[str, Any], result: Any) -> Turn:
    said = text(result) if result is None or isinstance(result, str) else as_text(unwrapped(result)[0])
    if first(item, ("is_error", "error")) is True or item.get("status") == "error":
        result = {"type": "error-text", "value": result}
    # Haystack keeps the call that a result answers inside it.
    item = mapping(item["origin"]) if "origin" in item else item
    name = text(first(item, NAME_KEYS))
    return Turn("tool", said, call_id=text(first(item, ID_KEYS)) or None, name=name, result=result)
