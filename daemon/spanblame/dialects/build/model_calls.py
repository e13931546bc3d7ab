"""Reads the model calls of one trace, in order, so that each message is held once."""

import hashlib
import re
from typing import Any

from msgspec import Struct

from spanblame.dialects.payloads.messages import Turn, joined, turns
from spanblame.dialects.payloads.tools import definitions
from spanblame.dialects.payloads.values import cached, count, decoded, first, mapping, slug, text
from spanblame.dialects.step import Step
from spanblame.trace.run import FinishReason, Message, ModelCall, RequestedCall, ToolDefinition, TraceNode, as_text

FINISH_REASONS: dict[str, FinishReason] = {
    **dict.fromkeys(("stop", "endturn", "stopsequence", "complete", "completed", "eos", "eostoken"), "stop"),
    **dict.fromkeys(("toolcall", "toolcalls", "tooluse", "functioncall"), "tool_call"),
    **dict.fromkeys(("length", "maxtokens", "maxoutputtokens", "modellength", "modelcontextwindowexceeded"), "length"),
    **dict.fromkeys(("contentfilter", "contentfiltered", "safety", "recitation", "refusal", "spii"), "content_filter"),
    **dict.fromkeys(("blocklist", "prohibitedcontent", "guardrailintervened", "blocked"), "content_filter"),
    **dict.fromkeys(("error", "failed", "malformedfunctioncall"), "error"),
}
# On a trace's first call, these say that the provider holds the earlier turns.
RESUMING_KEYS = ("gen_ai.request.previous_response.id", "gen_ai.request.previous_response_id")
# Providers count the markers around a reply.
MAX_EMPTY_REPLY_TOKENS = 3
CALENDAR = (
    *("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "january", "february", "march"),
    *("april", "may", "june", "july", "august", "september", "october", "november", "december", "am", "pm"),
)
# Words and runs of joined words with no digit in them. A date, a time or an id always has one.
_WORDS = re.compile(r"[a-z0-9_@.:/+-]+|\w")


class History(Struct, gc=False):
    """What a model call read. The next call mostly adds to it, and then only the new turns need reading."""

    turns: list[Turn] = []
    # How often each message stands in it.
    times: dict[tuple[str | None, str | None], int] = {}
    instructions: list[Turn] = []
    system: str | None = None
    is_shown: bool = False
    has_unseen: bool = False

    def extend(self, added: list[Turn]) -> None:
        self.turns += added
        known = len(self.instructions)
        for turn in added:
            self.is_shown |= turn.text is not None
            self.has_unseen |= turn.unseen
            if turn.role == "system":
                self.instructions.append(turn)
        if len(self.instructions) > known:
            self.system = joined(self.instructions)


class ModelCalls:
    def __init__(self) -> None:
        # The most times that a message has stood in one history. A user may well say "yes" twice.
        self._seen: dict[tuple[str | None, str | None], int] = {}
        self._requested: set[tuple[str | None, str]] = set()
        self._tool_names: dict[str | None, str] = {}
        self._shows_replies = False
        self._last_json = ""
        self._last_list: list[Any] = []
        self._last_history = History()
        self._last_offer: tuple[Any, list[ToolDefinition] | None] = None, None

    def read(self, step: Step, node: TraceNode) -> list[tuple[Turn, Message]]:
        """Fills in the node, and returns the tool results that this call is the first to read."""
        history, added = self._history(step.input)
        history.extend(added)
        call = node.model_call = ModelCall()
        call.model, call.max_tokens = text(step.model), count(step.max_tokens)
        call.input_tokens, call.output_tokens = count(step.input_tokens), count(step.output_tokens)
        call.system, call.offered = _system(step) or history.system, self._offered(step)
        node.tokens = (call.input_tokens or 0) + (call.output_tokens or 0)
        node.prompt_id = text(step.prompt_id) or (prompt_id(call.system) if call.system else None)
        if history.turns and step.error is not None:
            call.orphaned_ids = _orphaned_ids(history.turns)
        if history.turns and history.turns[-1].clipped:
            node.metadata["clipped"] = True
        step.replies = _replies_in(step.output)
        if not step.replies and self._shows_replies and _said_nothing(step):
            step.output, step.replies = {"role": "assistant", "content": ""}, [Turn("assistant", "")]
        _read_replies(step, node, call, history.is_shown)
        self._shows_replies |= node.output is not None
        if history.has_unseen or (not self._seen and first(step.span.attributes, RESUMING_KEYS)):
            node.metadata["unseen"] = True
        messages, shown, results = [], [], []
        for turn in added:
            if message := self._new(turn, history):
                messages.append(message)
                if turn.text or not turn.calls:
                    shown.append({"role": turn.role, "content": turn.text})
                if turn.role == "tool" and not turn.clipped:
                    results.append((turn, message))
        if history.is_shown:
            call.messages, node.input = messages, shown
        self._is_new((None, node.output), history.times.get((None, node.output), 0) + 1)
        self._note(call.requested)
        return results

    def _history(self, value: Any) -> tuple[History, list[Turn]]:
        """The history that a call's input repeats, and the turns that it adds."""
        if isinstance(value, list) and set(map(type, value)) == {dict}:
            known = len(self._last_list) if value[: len(self._last_list)] == self._last_list else 0
            history, added = self._last_history if known else History(), turns(value[known:], "user")
            self._last_json, self._last_list, self._last_history = "", value, history
            return (history, added or []) if added or history.turns else (History(), _as_one_turn(value, "user"))
        if not isinstance(value, str) or not value.endswith("}]"):
            return History(), turns(value, "user") or _as_one_turn(value, "user")
        shared = len(self._last_json)
        if shared and value.startswith(self._last_json) and isinstance(rest := decoded(f"[{value[shared:]}"), list):
            added = turns(rest, "user")
        else:
            self._last_history, added = History(), turns(value, "user")
        self._last_json, self._last_list = f"{value[:-1]},", []
        return self._last_history, added or []

    def _offered(self, step: Step) -> list[ToolDefinition] | None:
        offered = step.offered
        if offered is None and isinstance(step.input, (dict, str)) and not _is_json_list(step.input):
            request = mapping(step.input)
            offered = (request | mapping(first(request, ("config", "toolConfig")))).get("tools")
        if offered != self._last_offer[0]:
            self._last_offer = offered, _definitions(offered)
        return self._last_offer[1]

    def _new(self, turn: Turn, history: History) -> Message | None:
        """What no earlier call read or wrote of the turn."""
        is_new = False
        if turn.role != "system" and (turn.text or turn.role == "tool"):
            key = turn.call_id, turn.text
            times = history.times[key] = history.times.get(key, 0) + 1
            is_new = self._is_new(key, times)
        # A call that an earlier model call here asked for is a step, and only the others need keeping.
        calls = []
        for call in turn.calls:
            if (call.id, call.name) not in self._requested:
                calls.append(call)
        if calls:
            self._note(calls)
        elif not is_new:
            return None
        tool = turn.name or self._tool_names.get(turn.call_id) if turn.role == "tool" else None
        return Message(turn.role, turn.text if is_new else None, turn.call_id, tool, None, calls)

    def _is_new(self, key: tuple[str | None, str | None], times: int) -> bool:
        if is_new := times > self._seen.get(key, 0):
            self._seen[key] = times
        return is_new

    def _note(self, calls: list[RequestedCall]) -> None:
        for call in calls:
            self._requested.add((call.id, call.name))
            self._tool_names[call.id] = call.name


def _said_nothing(step: Step) -> bool:
    """Many instrumentations leave an empty reply out. The tokens tell that from one that was not recorded."""
    if step.error is not None or finish_reason(step.finish_reason) == "tool_call":
        return False
    if (spent := count(step.output_tokens)) is None:
        return step.output in ("[]", [])
    return spent - (count(step.reasoning_tokens) or 0) <= MAX_EMPTY_REPLY_TOKENS and step.finish_reason is not None


def _orphaned_ids(history: list[Turn]) -> list[str]:
    asked = {call.id for turn in history for call in turn.calls}
    answered = {turn.call_id for turn in history if turn.role == "tool"}
    # Without every id, a pair cannot be told from an orphan.
    return [] if None in asked | answered or history[-1].clipped else sorted(filter(None, asked ^ answered))


def _system(step: Step) -> str | None:
    if step.system is None:
        return None
    return _system_in(step.system) if isinstance(step.system, str) else joined(turns(step.system, "system"))


@cached
def _system_in(instructions: str) -> str | None:
    return joined(turns(instructions, "system"))


def _is_json_list(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("[")


def _definitions(offered: Any) -> list[ToolDefinition] | None:
    if isinstance(offered, list) and set(map(type, offered)) == {str}:
        return _definitions_in(tuple(offered))
    return _definitions_in(offered) if isinstance(offered, str) else definitions(offered)


@cached
def _definitions_in(listed: str | tuple[str, ...]) -> list[ToolDefinition] | None:
    return definitions(listed if isinstance(listed, str) else list(listed))


def _read_replies(step: Step, node: TraceNode, call: ModelCall, is_shown: bool) -> None:
    is_whole = bool(step.replies)
    for turn in step.replies:
        is_whole &= not (turn.hidden or turn.clipped)
        if turn.unseen:
            node.metadata["unseen"] = True
        for request in turn.calls:
            if request.name:
                call.requested.append(request)
                # With content capture off, a reply may keep its outline: roles, ids and the names of tools.
                is_shown |= request.arguments is not None
    node.output = joined(step.replies) or ("" if is_whole and is_shown else None)
    last = step.replies[-1] if step.replies else None
    if last and last.clipped:
        node.metadata["clipped"] = True
    reason = finish_reason(step.finish_reason or (last and last.finish_reason))
    if reason is None and call.max_tokens and call.output_tokens == call.max_tokens:
        reason = "length"
    call.finish_reason = "tool_call" if call.requested and reason in ("stop", None) else reason


def _replies_in(output: Any) -> list[Turn]:
    """A reply that is JSON but no envelope is the model's own structured output."""
    found = turns(output, "assistant") or _as_one_turn(output, "assistant")
    return [turn for turn in found if turn.role == "assistant"]


def finish_reason(value: Any) -> FinishReason | None:
    value = value[0] if isinstance(value, list) and value else value
    return _finish_reason_in(value) if isinstance(value, str) else None


@cached
def _finish_reason_in(stated: str) -> FinishReason | None:
    """It may be a list in JSON, or a member of an enum."""
    name = slug(stated.partition(",")[0].rpartition(".")[2])
    # Gateways have many words for it, such as `network_error` and `MALFORMED_RESPONSE`.
    return FINISH_REASONS.get(name) or (
        "error" if any(word in name for word in ("error", "malformed", "unexpected")) else None
    )


@cached
def prompt_id(system: str) -> str:
    """An id for a system prompt that the dates, times and ids in it do not change."""
    words = (word.rstrip(".:") for word in _WORDS.findall(system.lower()))
    stable = " ".join(word for word in words if word.isalpha() and word not in CALENDAR)
    return f"prompt-{hashlib.sha256(stable.encode(errors='replace')).hexdigest()[:8]}"


def _as_one_turn(value: Any, role: str) -> list[Turn]:
    return [Turn(role, as_text(value))] if decoded(value) else []
