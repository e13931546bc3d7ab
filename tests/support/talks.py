"""Builds conversations. A turn is the user's words, any calls as `(tool, arguments, result)`, and the reply."""

import time

from spanblame.dialects import read
from spanblame.engine import Engine
from spanblame.engine.conversation.turns import assess_turn
from spanblame.settings import Settings
from spanblame.trace.turn import PackedTurn
from tests.support.runs import Run, _message

CORRECTED = (
    ("Hello", "Hello. Where would you like to sail?"),
    ("A ticket to Oban for 3 adults", ("sell", {"port": "Oban", "adults": 2}, {"ticket": "T-5521"}), "It is T-5521."),
    ("I said 3 adults.", ("sell", {"port": "Oban", "adults": 3}, {"ticket": "T-5522"}), "Sorry. It is now T-5522."),
    ("Thanks", "You are welcome."),
)


def talk(*turns, id="chat-1", service="harbour", history=True):
    """One run a turn, each a minute after the last. Without `history`, a prompt holds only its own turn."""
    runs, start = [], time.time_ns() - 60 * 10**9 * len(turns)
    for number, (said, *work) in enumerate(turns):
        run = Run(said, service)
        run.root.attributes.add(key="gen_ai.conversation.id").value.string_value = id
        if history and runs:
            run.history[:0] = runs[-1].history
        _play(run, work)
        run.places = _places(run.spans[:-1], number + 1)
        shift = start + 60 * 10**9 * number - run.root.start_time_unix_nano
        for span in run.spans:
            span.start_time_unix_nano += shift
            span.end_time_unix_nano += shift
        runs.append(run)
    return runs


def summaries(*turns, **options):
    context = Engine(Settings()).context
    return [assess_turn(context.examine(read(run.records())), (), (), context)[1] for run in talk(*turns, **options)]


def packed(turns):
    return list(map(PackedTurn.of, turns))


def in_one_trace(*turns):
    """The trace, and for each span id its turn from 1 and `call`, `tool` or `reply`."""
    run, places = Run(turns[0][0]), {}
    for number, (said, *work) in enumerate(turns, 1):
        if number > 1:
            run.history.append(_message("user", type="text", content=said))
        start = len(run.spans) - 1
        _play(run, work)
        places |= _places(run.spans[start:-1], number)
    return read(run.records()), places


def _places(spans, turn):
    kinds = ["call", "tool"] * (len(spans) // 2) + ["reply"]
    return {span.span_id.hex(): (turn, kind) for span, kind in zip(spans, kinds, strict=True)}


def _play(run, work):
    for call in work[:-1]:
        run.tool(*call)
    run.reply(work[-1])
