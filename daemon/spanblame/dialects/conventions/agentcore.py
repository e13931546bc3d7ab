"""Bedrock AgentCore, whose exporter moves each span's content to a log record with lists of messages."""

from typing import Any

from spanblame.dialects.payloads.messages import turns
from spanblame.dialects.payloads.values import decoded, first, mapping, sequence
from spanblame.dialects.step import HAS_EVENTS, Dialect, Step


def read(step: Step) -> None:
    """A message's content is whatever an attribute or an event held, and its role is only a guess from the key."""
    for log in step.span.events:
        sides = mapping(log.body).keys() if log.is_log and not log.name.startswith("gen_ai.") else None
        if not sides or not sides <= {"input", "output"}:
            continue
        given, returned = (_messages(mapping(log.body).get(side)) for side in ("input", "output"))
        step.content_in_logs = True
        if step.kind == "reason" or "llm.request.type" in step.span.attributes:
            _read_model_call(step, given, returned)
        elif not step.plumbing:
            step.fill(input=_last(given), output=_last(returned))


def _messages(side: Any) -> list[dict[str, Any]]:
    messages = []
    for message in map(mapping, sequence(mapping(side).get("messages"))):
        content = message.get("content")
        if isinstance(content, dict) and (moved := first(content, ("content", "message"))) is not None:
            content = moved
        messages.append({"role": message.get("role"), "content": content})
    return messages


def _last(messages: list[dict[str, Any]]) -> Any:
    return next((message["content"] for message in reversed(messages) if message["role"] != "system"), None)


def _read_model_call(step: Step, given: list[dict[str, Any]], returned: list[dict[str, Any]]) -> None:
    step.fill(system=[message["content"] for message in given if message["role"] == "system"][:1] or None)
    # The span may keep the outline of its messages, which the content now replaces.
    step.input = _whole(given) or list(map(_with_parts, given)) or step.input
    if not any(turn.calls for turn in turns(step.output, "assistant") or ()):
        # What the assistant said earlier is filed under the output too, before the reply.
        step.output = _whole(returned) or list(map(_with_parts, returned[-1:])) or step.output


def _whole(messages: list[dict[str, Any]]) -> Any:
    """The request or response itself, if that is what one of the messages holds."""
    contents = (message["content"] for message in messages)
    return next((content for content in contents if '"role"' in str(content) and turns(decoded(content), "")), None)


def _with_parts(message: dict[str, Any]) -> dict[str, Any]:
    return message | {"content": sequence(message["content"]) or message["content"]}


DIALECT = Dialect((), read, signs=(HAS_EVENTS,))
