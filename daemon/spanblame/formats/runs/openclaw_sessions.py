"""The session transcripts that OpenClaw keeps. Each message from the user starts a run."""

from collections.abc import Iterator
from typing import Any

from spanblame.dialects.build.model_calls import finish_reason
from spanblame.dialects.payloads.values import first, mapping, text
from spanblame.formats.runs.chats import Chat
from spanblame.formats.shapes import Count, Format, Shape, Words, named
from spanblame.trace import AgentTrace


class Entry(Shape):
    id: str = ""
    role: str | None = named("message.role")
    content: str | list[dict[str, Any]] = named("message.content", default=[])
    call_id: str | None = named("message.toolCallId")
    tool: str | None = named("message.toolName")
    is_error: bool | None = named("message.isError")
    tokens: Count | None = named("message.usage.totalTokens")
    stop_reason: str | None = named("message.stopReason")
    error: Words = named("message.errorMessage")


def _matches(item: dict[str, Any]) -> bool:
    return (
        item.get("type") == "session" or {"type", "parentId"} <= item.keys() or "role" in mapping(item.get("message"))
    )


def _read(entries: list[Entry]) -> Iterator[AgentTrace]:
    runs: list[tuple[str, Chat]] = []
    for entry in (entry for entry in entries if entry.role):
        if entry.role == "user" or not runs:
            runs.append((entry.id, Chat()))
        _read_entry(runs[-1][1], entry)
    return (chat.trace(trace_id=first_id) for first_id, chat in runs)


def _read_entry(chat: Chat, entry: Entry) -> None:
    parts = [{"text": entry.content}] if isinstance(entry.content, str) else entry.content
    said = "\n".join(filter(None, (text(part.get("text")) for part in parts)))
    if entry.role == "toolResult":
        chat.returned(entry.tool, entry.call_id, said, said if entry.is_error else None)
    elif entry.role == "assistant":
        node = chat.replied(said, tokens=entry.tokens or 0, finish=finish_reason(entry.stop_reason))
        node.error = entry.error
        for call in (part for part in parts if part.get("type") == "toolCall"):
            chat.called(text(call.get("name")) or "tool", first(call, ("arguments", "input")), text(call.get("id")))
    else:
        chat.told(entry.role or "user", said)


OPENCLAW_SESSIONS = Format("OpenClaw sessions", _matches, Entry.model_validate, _read)
