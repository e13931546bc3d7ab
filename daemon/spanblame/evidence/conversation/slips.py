"""What two calls show of whose fault the first was: the agent's, who had been told, or the user's, who has changed."""

from collections.abc import Sequence

from rapidfuzz.distance import OSA, Postfix, Prefix

from spanblame.evidence.conversation.facts import Redo, Turn, said_in
from spanblame.evidence.conversation.values import Values, among, beyond, only_figures, share, values

# An id is in few records.
MAX_RECORDS = 10


def ignored_the_user(before: Sequence[Turn], now: Turn, redo: Redo) -> bool:
    """The agent now uses what the user had given all along, in place of what they never gave."""
    if not (redo.old or redo.new):
        return _says_the_same(now, redo) or (now.complains and now.yields) or now.concedes
    given = _given(before, redo)
    missed = beyond(among(among(only_figures(redo.new) or redo.new, now.said), *given), redo.turn.sent)
    is_missed = missed or _fills_a_gap(now, redo) or _took_another(before, now, redo)
    return bool(is_missed) and share(only_figures(redo.old) or redo.old, *given) < 1


def is_plain_slip(before: Sequence[Turn], now: Turn, slip: Redo) -> bool:
    """It needs no word of any language."""
    old, new = only_figures(slip.old), only_figures(slip.new)
    if not (slip.old and slip.new):
        return not (slip.old or slip.new)
    read = [turn.read for turn in before if turn is not slip.turn]
    if not (old and new):
        # A word that the agent had read is one of the things that there are, and the user may now want another.
        is_literal = slip.texts[1].casefold() in slip.turn.said.casefold() and not among(slip.old, *read)
        return is_literal or OSA.distance(*slip.texts, score_cutoff=2) <= 2 or _fills_a_gap(now, slip)
    is_all = among(new, slip.turn.said) == new == among(new, now.said)
    return is_all and not among(new, slip.turn.told) and not among(old, *said_in(before), *read)


def follows_the_user(before: Sequence[Turn], now: Turn, redo: Redo) -> bool:
    """Both calls have just what the user had said by then, so it is the user who changed, whoever apologises."""
    given = _given(before, redo)
    old, new = only_figures(redo.old) or redo.old, only_figures(redo.new) or redo.new
    is_new = share(new, now.said) >= 0.5 and not among(new, *given)
    return is_new and share(old, *given) >= 0.5 and not (now.concedes and now.request.says("reminds"))


def picks_another_day(last: Turn, now: Turn) -> bool:
    """The agent had taken one of the days that the user named, and they now want the other."""
    days = {value for value in values(last.said) if value.startswith("#day")}
    is_other = days & values(last.told) and days & values(now.said) - values(last.told)
    return bool(is_other and not (now.concedes or now.request.says("reminds")))


def _given(before: Sequence[Turn], redo: Redo) -> list[str]:
    return said_in(before[: before.index(redo.turn) + 1])


def _says_the_same(now: Turn, redo: Redo) -> bool:
    """The call has the same values in other places, or the other half of the day, and the user has not changed."""
    parts = [part.casefold() for part in redo.texts[0].split("\n")]
    if len(parts) == 2:
        # The letters around each value tell "from" and "to".
        (one, two), (same, other) = (
            [said.casefold().partition(part) for part in parts] for said in (redo.turn.said, now.said)
        )
        is_named = all(found[1] for found in (one, two, same, other))
        return is_named and _fit(one, same) + _fit(two, other) > _fit(one, other) + _fit(two, same) + 1
    said = values(now.said)
    return bool(len(parts) == 1 and said and only_figures(values(parts[0])) and share(said, redo.turn.said) == 1)


def _took_another(before: Sequence[Turn], now: Turn, redo: Redo) -> bool:
    """The arguments are ids from a list, and both requests describe only the second record."""
    if not (old := _records(before, redo.old, redo.texts[0])):
        return False
    asked, new = values(redo.turn.said), _records(before, redo.new, redo.texts[1])
    return bool(among(beyond(among(asked, *new), *old), now.said) and not beyond(among(asked, *old), *new))


def _records(turns: Sequence[Turn], ids: Values, arguments: str) -> list[str]:
    longest = max(arguments.split("\n"), key=len)
    records = [record for turn in turns if longest in turn.read for record in turn.read.split("}") if longest in record]
    return [record for record in records[-MAX_RECORDS:] if share(ids, record) == 1]


def _fit(one: Sequence[str], other: Sequence[str]) -> int:
    return min(Postfix.similarity(one[0], other[0]), 5) + min(Prefix.similarity(one[2], other[2]), 5)


def _fills_a_gap(now: Turn, redo: Redo) -> bool:
    """The same tool is called for a word of the request that had been left out, and none is dropped or added for it."""
    first = redo.turn
    if not (redo.old and any(call.name == redo.call.name for call in now.calls)):
        return False
    asked = values(first.said)
    if not (repeated := among(asked, now.said)) or not among(beyond(repeated, *first.work), *now.work):
        return False
    is_same_item = not beyond(among(asked, *first.work), now.said, *now.work)
    return is_same_item and not among(beyond(values(now.said), first.said), *now.work)
