"""Tool definitions, results and documents, out of the envelopes that providers and frameworks put them in."""

from typing import Any

from spanblame.dialects.payloads.values import decoded, first, mapping, number, sequence, text
from spanblame.trace.run import Document, ToolDefinition, as_text

SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parameters_json_schema", "parametersJsonSchema")
MCP_KEYS = frozenset(
    (
        *("content", "isError", "structuredContent", "resultType", "_meta"),
        *("is_error", "structured_content", "result_type", "meta"),
    )
)
# Every envelope has one of these.
ENVELOPE_KEYS = frozenset(("content", "result", "type", "raw_output"))
BLOCK_KEYS = frozenset(("type", "text", "json", "annotations", "_meta", "meta", "id"))
CALL_KEYS = frozenset(("args", "kwargs", "sanitize_inputs_outputs"))
TYPED_VALUES = ("text", "json", "content", "error-text", "error-json")
DOCUMENT_LISTS = ("documents", "nodes", "docs", "results", "matches", "hits", "chunks", "output")
CONTENT_KEYS = ("content", "page_content", "pageContent", "text", "snippet", "body")
SCORE_KEYS = ("score", "relevance_score", "similarity")
DOCUMENT_KEYS = frozenset((*CONTENT_KEYS, *SCORE_KEYS, "id", "id_", "metadata", "meta", "lc", "type", "class_name"))
MAX_METADATA_LENGTH = 200
MAX_ENVELOPE_DEPTH = 10


def definitions(value: Any) -> list[ToolDefinition] | None:
    """None unless the whole list is known, since a part of it would make the other tools look invented."""
    listed = decoded(value)
    if not isinstance(listed, list):
        return None
    found = []
    for item in listed:
        tool = decoded(item)
        if isinstance(tool, str) and tool.startswith("{"):
            return None
        group = {"name": tool} if isinstance(tool, str) else mapping(tool)
        if "data" in group and not (group := mapping(group["data"])).get("name"):
            return None
        members = first(group, ("function_declarations", "functionDeclarations"))
        found += [_definition(mapping(member)) for member in sequence(members) or [group]]
    return [tool for tool in found if tool.name]


def _definition(tool: dict[str, Any]) -> ToolDefinition:
    tool = mapping(first(tool, ("function", "toolSpec"))) or tool
    name = text(first(tool, ("name", "type"))) or ""
    return ToolDefinition(name, text(tool.get("description")), schema(first(tool, SCHEMA_KEYS)))


def schema(value: Any) -> dict[str, Any] | None:
    """Some instrumentations put a call's arguments where its schema belongs."""
    found = mapping(value)
    found = mapping(found.get("json")) or found
    return found if "properties" in found or "$ref" in found or found.get("type") in ("object", "OBJECT") else None


def arguments(value: Any) -> Any:
    """A decorator records a Python call, as positional and keyword arguments."""
    call = decoded(value)
    if not isinstance(call, dict) or not isinstance(call.get("kwargs"), dict) or not call.keys() <= CALL_KEYS:
        return call
    positional = sequence(call.get("args"))
    if not positional:
        return call["kwargs"]
    return positional[0] if len(positional) == 1 and not call["kwargs"] else [*positional, *call["kwargs"].values()]


def unwrapped(value: Any) -> tuple[Any, bool]:
    """A tool's own result, and whether an envelope around it says that the call failed."""
    failed = False
    for _ in range(MAX_ENVELOPE_DEPTH):
        if isinstance(value, (dict, list)):
            inner, flagged = _opened(value)
            failed |= flagged
        else:
            inner = decoded(value)
        if inner is value:
            break
        value = inner
    return value, failed


def _opened(value: Any) -> tuple[Any, bool]:
    if isinstance(value, list):
        if not _are_blocks(value):
            return value, False
        blocks = [first(block, ("json", "text")) for block in value]
        if len(blocks) == 1:
            return blocks[0], False
        items = [decoded(block) for block in blocks]
        return "\n".join(items) if all(isinstance(item, str) for item in items) else items, False
    if ENVELOPE_KEYS.isdisjoint(value):
        return value, False
    if "content" in value and value.keys() <= MCP_KEYS and isinstance(value["content"], list):
        structured = first(value, ("structuredContent", "structured_content"))
        return value["content"] or structured or [], first(value, ("isError", "is_error")) is True
    # Gemini and MCP servers wrap a result that is no object in one.
    if value.keys() == {"result"}:
        return value["result"], False
    if value.keys() == {"type", "value"} and value["type"] in TYPED_VALUES:
        return value["value"], value["type"].startswith("error")
    message = first(value, ("kwargs", "data")) if "type" in value else None
    message = message if isinstance(message, dict) else value
    if "content" in message and ("tool_call_id" in message or "toolUseId" in message):
        return message["content"], message.get("status") == "error"
    if "raw_output" in value and "tool_name" in value:
        return value["raw_output"], value.get("is_error") is True
    return value, False


def _are_blocks(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_block, value))


def _is_block(block: Any) -> bool:
    if not isinstance(block, dict) or not block.keys() <= BLOCK_KEYS:
        return False
    return block.get("type") == "text" or block.keys() in ({"text"}, {"json"})


def documents(value: Any) -> list[Document] | None:
    listed = first(value, DOCUMENT_LISTS) if isinstance(value, dict) else value
    return [_document(item) for item in listed] if isinstance(listed, list) else None


def _document(item: Any) -> Document:
    if not isinstance(item, dict):
        return Document(text(item) if isinstance(item, str) else as_text(item))
    fields = item | mapping(first(item, ("document", "node", "kwargs", "payload")))
    fields = mapping(first(fields, ("metadata", "meta"))) | {
        key: value for key, value in fields.items() if value is not None
    }
    content = first(fields, CONTENT_KEYS)
    if _are_blocks(content):
        content = "\n".join(as_text(first(block, ("text", "json"))) for block in content)
    score = first(fields, SCORE_KEYS)
    metadata = {key: value for key, value in fields.items() if key not in DOCUMENT_KEYS and _is_short(value)}
    return Document(text(content), text(first(fields, ("id", "id_"))), number(score), metadata)


def _is_short(value: Any) -> bool:
    return len(value) <= MAX_METADATA_LENGTH if isinstance(value, str) else isinstance(value, (int, float))
