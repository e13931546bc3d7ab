"""Finds what was asked and what was answered, in the inputs and outputs of agents, chains and model calls."""

import re
from collections.abc import Iterator
from typing import Any

from spanblame.dialects.payloads.messages import Turn, joined, turns
from spanblame.dialects.payloads.values import decoded, first, text

QUESTION_KEYS = (
    "question",
    "query",
    "input",
    "user_input",
    "prompt",
    "task",
    "message",
    "request",
    "inputs",
    "kwargs",
    "input_args",
)
ANSWER_KEYS = ("answer", "final_answer", "final_output", "response", "output", "result", "raw", "reply", "generation")
MAX_FIELD_DEPTH = 3
# Google's ADK shows an agent what other agents did as messages from the user, which start like this.
RELAYED = "For context:"
# An object that the instrumentation could not serialise.
OBJECT_REPR = re.compile(r"[A-Z]\w{0,80}\(\s*\w{1,80}=|<[\w.]{1,200} object")


def asked(value: Any) -> str | None:
    """Earlier turns of a conversation come first, so the request is the last thing that the user said."""
    for _ in range(MAX_FIELD_DEPTH):
        value = decoded(value)
        for turn in _latest_first(value, "user"):
            if turn.role == "user" and turn.text and not turn.text.startswith(RELAYED):
                return None if OBJECT_REPR.match(turn.text) else turn.text
        if not isinstance(value, dict):
            return None
        named = first(value, QUESTION_KEYS) or value.get("args")
        if not named:
            # The application chose the keys. Ids and settings are shorter than a request, and are single words.
            return max((item for item in value.values() if _is_prose(item)), key=len, default=None)
        value = named
    return None


def answered(value: Any) -> str | None:
    for _ in range(MAX_FIELD_DEPTH):
        value = decoded(value)
        if isinstance(value, dict) and (named := first(value, ANSWER_KEYS)) is not None:
            value = named
        elif last := next(_latest_first(value, "assistant"), None):
            is_reply = last.role == "assistant" and not last.calls and not OBJECT_REPR.match(last.text or "")
            return (joined(turns(value, "assistant")) if last.is_chunk else last.text) if is_reply else None
        else:
            return None
    return None


def _latest_first(value: Any, role: str) -> Iterator[Turn]:
    """A history may be long, and its end is all that is wanted."""
    listed = value.get("messages") if isinstance(value, dict) and len(value) == 1 else value
    if isinstance(listed, list) and listed and isinstance(listed[0], dict):
        for message in reversed(listed):
            yield from reversed(turns([message], role) or ())
    else:
        yield from reversed(turns(value, role) or ())


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and text(value) is not None and (" " in value or not value.isascii())
