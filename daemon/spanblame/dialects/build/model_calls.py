"""Reads the model calls of one trace, in order, so that each message is held once."""

import hashlib
import re
from operator import attrgetter
from typing import Any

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
IS_REASONED, IS_UNSEEN = attrgetter("reasoned"), attrgetter("unseen")


class ModelCalls:
    def __init__(self) -> None:
        # The most times that a message has stood in one history. A user may well say "yes" twice.
        self._seen: dict[tuple[str | None, str | None], int] = {}
        self._requested: set[tuple[str | None, str]] = set()
        self._tool_names: dict[str | None, str] = {}
        self._shows_replies = False
        self._last_json = ""
        self._last_list: list[Any] = []
        self._last_history: list[Turn] = []

    def read(self, step: Step, node: TraceNode) -> list[tuple[Turn, Message]]:
        """Fills in the node, and returns the tool results that this call is the first to read."""
        history = self._history(step.input) or []
        replies = replies_in(step.output)
        if not replies and self._shows_replies and _said_nothing(step):
            step.output, replies = {"role": "assistant", "content": ""}, [Turn("assistant", "")]
        call = node.model_call = ModelCall(
            model=text(step.model),
            system=_system(step) or joined([turn for turn in history if turn.role == "system"]),
            offered=_offered(step),
            requested=[call for turn in replies for call in turn.calls if call.name],
            max_tokens=count(step.max_tokens),
            input_tokens=count(step.input_tokens),
            output_tokens=count(step.output_tokens),
            reasoned=bool(count(step.reasoning_tokens)) or any(map(IS_REASONED, replies)),
            orphaned_ids=_orphaned_ids(history) if history and step.error is not None else [],
        )
        shown = any(turn.text is not None for turn in history)
        _read_reply(node, call, replies, shown)
        self._shows_replies |= node.output is not None
        call.finish_reason = _finish(call, step.finish_reason or (replies[-1].finish_reason if replies else None))
        if (history and history[-1].clipped) or (replies and replies[-1].clipped):
            node.metadata["clipped"] = True
        resumes = not self._seen and first(step.span.attributes, RESUMING_KEYS)
        if resumes or any(map(IS_UNSEEN, history + replies)):
            node.metadata["unseen"] = True
        node.tokens = (call.input_tokens or 0) + (call.output_tokens or 0)
        node.prompt_id = text(step.prompt_id) or (prompt_id(call.system) if call.system else None)
        new = self._new(history, node.output)
        self._note(call.requested)
        if shown:
            call.messages = [message for _, message in new]
            node.input = [{"role": turn.role, "content": turn.text} for turn, _ in new if turn.text or not turn.calls]
        return [(turn, message) for turn, message in new if turn.role == "tool" and not turn.clipped]

    def _history(self, value: Any) -> list[Turn] | None:
        """A history mostly repeats the one before it, and then only its end needs parsing."""
        if isinstance(value, list) and value and all(isinstance(message, dict) for message in value):
            known = len(self._last_list) if value[: len(self._last_list)] == self._last_list else 0
            self._last_history = (self._last_history if known else []) + (turns(value[known:], "user") or [])
            self._last_json, self._last_list = "", value
            return self._last_history or _as_one_turn(value, "user")
        if not isinstance(value, str) or not value.endswith("}]"):
            return turns(value, "user") or _as_one_turn(value, "user")
        shared = len(self._last_json)
        if shared and value.startswith(self._last_json) and isinstance(rest := decoded(f"[{value[shared:]}"), list):
            history = self._last_history + (turns(rest, "user") or [])
        else:
            history = turns(value, "user") or []
        self._last_json, self._last_list, self._last_history = f"{value[:-1]},", [], history
        return history or None

    def _note(self, calls: list[RequestedCall]) -> None:
        for call in calls:
            self._requested.add((call.id, call.name))
            self._tool_names[call.id] = call.name

    def _new(self, history: list[Turn], reply: str | None) -> list[tuple[Turn, Message]]:
        new = []
        times: dict[tuple[str | None, str | None], int] = {}
        for turn in history:
            is_new = False
            if turn.role != "system" and (turn.text or turn.role == "tool"):
                key = turn.call_id, turn.text
                times[key] = times.get(key, 0) + 1
                if is_new := times[key] > self._seen.get(key, 0):
                    self._seen[key] = times[key]
            # A call that an earlier model call here asked for is a step, and only the others need keeping.
            calls = turn.calls and [call for call in turn.calls if (call.id, call.name) not in self._requested]
            if is_new or calls:
                self._note(calls)
                tool = turn.name or self._tool_names.get(turn.call_id) if turn.role == "tool" else None
                new.append((turn, Message(turn.role, turn.text if is_new else None, turn.call_id, tool, calls=calls)))
        key = None, reply
        self._seen[key] = max(self._seen.get(key, 0), times.get(key, 0) + 1)
        return new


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


def _offered(step: Step) -> list[ToolDefinition] | None:
    offered = step.offered
    if offered is None and not isinstance(step.input, list) and not str(step.input).startswith("["):
        request = mapping(step.input)
        offered = (request | mapping(first(request, ("config", "toolConfig")))).get("tools")
    elif isinstance(offered, list) and all(isinstance(tool, str) and tool.startswith("{") for tool in offered):
        offered = f"[{','.join(offered)}]"
    return _definitions_in(offered) if isinstance(offered, str) else definitions(offered)


@cached
def _definitions_in(listed: str) -> list[ToolDefinition] | None:
    return definitions(listed)


def _read_reply(node: TraceNode, call: ModelCall, replies: list[Turn], input_shown: bool) -> None:
    node.output = joined(replies)
    if not replies or any(turn.hidden or turn.clipped for turn in replies):
        return
    # With content capture off, a reply may keep its outline: roles, ids and the names of tools.
    if input_shown or any(request.arguments is not None for request in call.requested):
        node.output = node.output or ""


def _finish(call: ModelCall, stated: Any) -> FinishReason | None:
    reason = finish_reason(stated)
    if reason is None and call.max_tokens and call.output_tokens == call.max_tokens:
        return "length"
    return "tool_call" if call.requested and reason in ("stop", None) else reason


def replies_in(output: Any) -> list[Turn]:
    """A reply that is JSON but no envelope is the model's own structured output."""
    found = turns(output, "assistant") or _as_one_turn(output, "assistant") or []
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


def _as_one_turn(value: Any, role: str) -> list[Turn] | None:
    return [Turn(role, as_text(value))] if decoded(value) else None
