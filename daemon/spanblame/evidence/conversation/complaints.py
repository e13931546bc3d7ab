"""Finds the turn that a low score is about, which need not be the one that it was given on."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from spanblame.evidence.conversation.facts import Fault, Turn, result_of, said_in, sent_by
from spanblame.evidence.conversation.origin import Origin, bearing, blame_result
from spanblame.evidence.conversation.values import (
    among,
    beyond,
    figure_values,
    figures,
    only_figures,
    values,
    values_of,
    words_in,
)
from spanblame.evidence.report import brief
from spanblame.evidence.text.figures import Figure

NAME = re.compile(r"(?<=[\w,] )[A-ZÀ-ÞА-Я]\w*")


def complained_of(turns: Sequence[Turn], explanation: str) -> Fault:
    """The score is on the last of the turns, or on them all."""
    every, now = turns, turns[-1]
    looks_back = now.complains or (now.yields and not (now.calls or now.reply.gives_up))
    if not explanation and len(turns) > 1 and (looks_back or not (now.calls or now.request.asks)):
        # The user's last words stand in for one.
        explanation, turns = now.said, turns[:-1] if looks_back or not figures(now.told) else turns
    complaint = values(explanation)
    weights = [bearing(turn, turns[:index], complaint) for index, turn in enumerate(turns)]
    if turns[-1] is now:
        # What the user has spoken of is only the subject, and keeps the blame on the turn that was scored.
        weights[-1] += len(among(among(words_in(explanation), *said_in(turns[:-1])), now.told))
    variant, why = "complained-of", "The complaint is about this turn"
    if max(weights):
        origin = _step(turns[max(reversed(range(len(turns))), key=weights.__getitem__)], explanation, now)
    elif departure := next(_departures(every), None):
        origin, why = departure, "This call departs from what the user had said"
    else:
        origin = _step(next((turn for turn in reversed(every) if not _is_courtesy(turn)), now), explanation, now)
        variant, why = "last-answer", "This was the last answer before the score"
    turn, step, fix_type, call = origin
    did = f"{call.name} got {brief(call.input)} and gave {brief(result_of(call))}" if call else brief(turn.told)
    return Fault(turn, step, variant, f"{why}: {did}", now, fix_type, call)


def _departures(turns: Sequence[Turn]) -> Iterator[Origin]:
    """The calls that lack a figure or name of the request, and have one like it that came from nowhere."""
    for index, turn in enumerate(turns):
        known = [turn.said, *(text for other in turns[:index] for text in (other.said, other.told, other.read))]
        unused = [figure for figure in figures(turn.said) if not among(values_of(figure), turn.sent)]
        names = beyond(values(" ".join(NAME.findall(turn.said))), *turn.work, turn.read)
        for call in turn.calls:
            own = [figure for figure in figures(sent_by(call)) if not among(values_of(figure), *known)]
            is_renamed = names and any(
                value.istitle() and not among(values(value), *known) for value in call.input.values()
            )
            if is_renamed or any(_is_another(given, sent) for given, sent in product(unused, own)):
                yield Origin(turn, turn.author(call), call=call)


def _is_another(given: Figure, sent: Figure) -> bool:
    """It is not the same amount in another unit, or the same hour on another clock."""
    if given.kind != "number" or sent.kind != "number":
        return given.kind == sent.kind
    return sent.values[0] not in (given.values[0] + 12, *(given.values[0] * unit for unit in (7, 60, 100, 1000)))


def _is_courtesy(turn: Turn) -> bool:
    """Nothing was asked for, looked up, stated or refused."""
    is_brief = turn.request.is_small_talk or len(values(turn.said)) < 2
    has_matter = turn.calls or turn.request.asks or figure_values(turn.told) or turn.reply.gives_up
    return bool(turn.said and is_brief and not has_matter and len(values(turn.told)) < 8)


def _step(turn: Turn, explanation: str, now: Turn) -> Origin:
    complaint = values(explanation)
    asked = among(complaint, turn.said)
    for call in turn.calls:
        if among(complaint - asked, sent_by(call)):
            return Origin(turn, turn.author(call), call=call)
    for call in turn.calls:
        passed_on = among(among(complaint - asked, result_of(call)), turn.told)
        # A result that also held the right figure was misread.
        right = beyond(only_figures(complaint | values(now.told)), turn.said, turn.told)
        if passed_on:
            is_wrong = only_figures(passed_on) and not among(right, result_of(call))
            return blame_result(turn, call) if is_wrong else Origin(turn, turn.writer)
    for call in turn.calls:
        # It changed something without what the user had asked for.
        if call.metadata["role"] == "action" and beyond(asked, *turn.work):
            return Origin(turn, turn.author(call), call=call)
    return Origin(turn, turn.writer)
