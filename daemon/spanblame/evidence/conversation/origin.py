"""Finds the turn that a complaint is about, and the step in it that first wrote the wrong value."""

from collections.abc import Sequence
from typing import NamedTuple

from spanblame.evidence.conversation.facts import Redo, Turn, result_of, said_in, sent_by
from spanblame.evidence.conversation.values import Values, among, beyond, values
from spanblame.trace import FixType
from spanblame.trace.turn import Step


class Origin(NamedTuple):
    turn: Turn
    step: Step
    fix_type: FixType = "prompt"
    call: Step | None = None


def bearing(turn: Turn, before: Sequence[Turn], complaint: Values) -> int:
    """How many of a complaint's values were new in this turn. A figure tells more than a word."""
    found = among(complaint, turn.said, *turn.work, turn.read)
    found |= among(complaint, " ".join(call.name for call in turn.calls))
    for earlier in before:
        found = beyond(found, *earlier.work, earlier.read)
    return sum(2 if value[0] == "#" else 1 for value in found)


def origin_of_correction(before: Sequence[Turn], now: Turn, redo: Redo | None, wrong: Values) -> Origin:
    """`wrong` holds the values that the agent has now replaced, or that the user objects to."""
    if redo:
        turn = redo.turn
    else:
        turn = next((turn for turn in before if among(wrong, *turn.work)), None) or _meant(before, now)
    if turn.route and now.route and turn.route.routes_to != now.route.routes_to:
        return Origin(turn, turn.route, "routing")
    if redo:
        return Origin(turn, turn.author(redo.call), call=redo.call)
    return step_behind(turn, now, wrong)


def _meant(before: Sequence[Turn], now: Turn) -> Turn:
    """The last turn, unless the user's words have nothing to do with it and much with an earlier one."""
    about = values(now.said) | values(now.told)
    if now.request.says("reminds"):
        # The turn in which they gave it is not the one that forgot it.
        about = beyond(about, *said_in(before))
    overlap = [len(among(about, *turn.work)) + len(among(about, turn.said, turn.read)) / 2 for turn in before]
    best = max(reversed(range(len(before))), key=overlap.__getitem__)
    return before[best] if overlap[best] >= 2 * overlap[-1] + 2 and not before[-1].reply.asks else before[-1]


def step_behind(turn: Turn, now: Turn, wrong: Values) -> Origin:
    right = beyond(values(now.told), turn.said, *turn.work)
    from_results = among(right, now.read)
    for call in turn.calls:
        if among(wrong, sent_by(call)) and not among(wrong, turn.said):
            return Origin(turn, turn.author(call), call=call)
    # The model cannot be blamed for passing on a result, unless that also held the right answer.
    if len(among(from_results, turn.read)) * 2 < len(from_results):
        for call in turn.calls:
            if any(again.name == call.name for again in now.calls) and among(wrong, result_of(call)):
                return blame_result(turn, call)
        if turn.calls and not {call.name for call in turn.calls} & {call.name for call in now.calls}:
            return Origin(turn, turn.author(turn.calls[0]), call=turn.calls[0])
    return Origin(turn, turn.writer)


def blame_result(turn: Turn, call: Step) -> Origin:
    return Origin(turn, call, "retrieval" if call.metadata["role"] != "action" else "tool_schema", call)
