"""A tool lets the user down in the same way, turn after turn, without raising."""

import re
from collections.abc import Sequence
from itertools import product

from rapidfuzz.distance import OSA

from spanblame.evidence.conversation.facts import Fault, Turn, has_worked, result_of, said_in, sent_by
from spanblame.evidence.conversation.values import among, figure_values, keys, values
from spanblame.evidence.report import brief
from spanblame.evidence.text.figures import squash
from spanblame.language.lexicon import technical_cues_in
from spanblame.trace import FixType
from spanblame.trace.turn import Step

# A user who tries once more is only making sure.
MIN_TURNS = 3
REMARK = re.compile(r': "([^"]+)"')
KEY = re.compile(r"\b(?:[A-Z]{1,8}[ /-]?)?\d(?:[ /-]?[A-Z\d])*", re.ASCII)
# A flag that is false, with a remark at most.
SAYS_NO = re.compile(r'\{"[^"]+": (false|null)(, "[^"]+": "[^"]*")?\}')


def kept_failing(before: Sequence[Turn], now: Turn) -> Fault | None:
    for call in now.calls:
        tries = _same_failures([*before, now], call)
        if len(tries) < 2:
            continue
        turn, first = tries[0]
        # A user who asks again may be polling, and one who states the key again is not.
        says_no = SAYS_NO.fullmatch(result_of(first)) or (now.reply.says("absent") and len(values(now.read)) < 5)
        is_unfound = (says_no or not has_worked(first)) and not all(turn.request.asks for turn, _ in tries)
        is_insisted = all(step.input == first.input for _, step in tries) or _is_mangled(now.said, call)
        said = "\n".join(said_in([*before, now]))
        if is_unfound and is_insisted and all(_is_mangled(said, step) for _, step in tries):
            reasoning = f"{_told(tries)} The user had said {brief(turn.said)}, and the model sent {brief(first.input)}."
            return Fault(turn, turn.author(first), "kept-miscopying", reasoning, now, "prompt", first)
        if len(tries) >= MIN_TURNS and (fix_type := _fix_type(tries)):
            return Fault(turn, first, "kept-failing", _told(tries), now, fix_type, first)
    return None


def _told(tries: Sequence[tuple[Turn, Step]]) -> str:
    _, first = tries[0]
    return f"{first.name} gave {brief(result_of(first))} in {len(tries)} turns running."


def _same_failures(turns: Sequence[Turn], call: Step) -> list[tuple[Turn, Step]]:
    """The tool's last call in each turn, since it last worked."""
    tries = []
    for turn in reversed(turns):
        if last := next((step for step in reversed(turn.calls) if step.name == call.name), None):
            is_in_vain = last.output == call.output
            if (has_worked(last) and not is_in_vain) or last.metadata["outcome"] != call.metadata["outcome"]:
                break
            tries.append((turn, last))
    return tries[::-1]


def _is_mangled(said: str, call: Step) -> bool:
    """It was sent a part of a key that the user gave, or a near miss, or another masked value of its kind."""
    given = {squash(key) for key in (*keys(said), *KEY.findall(said))}
    sent = {squash(value) for value in call.input.values() if len(value) > 2 and KEY.search(value)} - given
    lost = [key for key in given if len(key) > 4 and key not in squash(sent_by(call))]
    return any(
        part in key or OSA.distance(part, key) == 1 or (key[:-2].isalpha() and key[:-2] == part[:-2])
        for key, part in product(lost, sent)
    )


def _fix_type(tries: Sequence[tuple[Turn, Step]]) -> FixType | None:
    """None where the tool may be right: it refused by a rule, or a record is not there."""
    calls = [call for _, call in tries]
    outcome, role = calls[0].metadata["outcome"], calls[0].metadata["role"]
    # An error that names what it was sent is about that thing.
    is_about_item = among(figure_values(sent_by(calls[0])), result_of(calls[0]))
    if outcome == "outage" or (outcome == "error" and not is_about_item):
        return "infrastructure"
    cues = technical_cues_in(result_of(calls[0]))
    if outcome == "bad_request" or ("[]" in result_of(calls[0]) and "complaint" in cues):
        return "tool_schema"
    if outcome == "empty" or role != "action":
        return "retrieval" if outcome == "empty" and role == "documents" else None
    # The user gives the same order each time, and so is not polling.
    is_retried = all(call.input == calls[0].input for call in calls) and not tries[0][0].request.asks
    is_unexplained = cues.isdisjoint(("pending", "refusal"))
    is_unexplained &= "later" in cues or not tries[0][0].reply.retells(" ".join(REMARK.findall(result_of(calls[0]))))
    has_failed = "later" in cues or any(turn.reply.gives_up for turn, _ in tries)
    return "infrastructure" if outcome == "ok" and has_failed and is_retried and is_unexplained else None
