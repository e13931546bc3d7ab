"""A reply contradicts what an earlier reply had from a source, though nothing new has been read."""

from collections.abc import Sequence
from itertools import product

from spanblame.evidence.conversation.facts import CLAUSE_END, Fault, Turn, said_in
from spanblame.evidence.conversation.values import (
    among,
    are_rivals,
    beyond,
    figure_values,
    figures,
    only_figures,
    share,
    values,
    values_of,
    words_in,
)
from spanblame.evidence.report import brief
from spanblame.evidence.text.arithmetic import is_precise, rounds_to
from spanblame.evidence.text.figures import DIGITS, Figure

# Weeks, months and days in their longer periods, and hours and minutes.
PERIODS = (7, 12, 24, 52, 60)


def contradicted(before: Sequence[Turn], now: Turn) -> Fault | None:
    if any(call.metadata["role"] == "action" for call in now.calls) or DIGITS.search(now.read) or figures(now.read):
        return None
    turns = [*before, now]
    known = [text for turn in reversed(turns) for text in (turn.said, turn.read, turn.exchange.briefed)]
    seen = [*(text for turn in reversed(before) for text in turn.work), *known]
    unseen = beyond(figure_values(now.told), *seen)
    if not unseen or now.concedes or now.reply.says("guess", "works_out"):
        return None
    for clause, figure in now.claims:
        if not values_of(figure) <= unseen:
            continue
        for start, turn in reversed(list(enumerate(before))):
            for earlier, rival in (claim for claim in turn.claims if are_rivals(figure, claim[1])):
                # A day of the week is often read from a date.
                is_dated = rival.kind == "weekday" and figures(turn.read)
                is_sourced = is_dated or among(values_of(rival), *known)
                is_rival = is_sourced and not _follows(figure, rival, turns[start:])
                if is_rival and _is_about_the_same(clause, figure, (earlier, turn.said), turns):
                    return _contradiction(now, clause, turn, earlier)
    return None


def reversed_itself(before: Sequence[Turn], now: Turn) -> Fault | None:
    """A sentence has the words of one that rested on the latest results, and only one of the two denies."""
    turn = next((turn for turn in reversed(before) if turn.calls), None)
    if not turn or now.calls or not now.request.asks or now.yields or now.complains:
        return None
    asked = said_in([*before[before.index(turn) + 1 :], now])
    news = beyond(frozenset().union(*map(values, asked)), turn.said, turn.told)
    # The user may have named another case that the results cover.
    if only_figures(news) or among(news, turn.read, now.told) or not among(values(now.said), turn.said):
        return None
    for sentence, earlier in product(now.reply.sentences[:3], turn.reply.sentences[:3]):
        ours, theirs = values(sentence.text), values(earlier.text)
        is_alike = len(ours) > 1 and min(share(ours, earlier.text, turn.said), share(theirs, sentence.text)) > 0.6
        if is_alike and {sentence.says("negation"), earlier.says("negation")} == {True, False} and not sentence.asks:
            return _contradiction(now, sentence.text, turn, earlier.text)
    return None


def _contradiction(now: Turn, words: str, turn: Turn, earlier: str) -> Fault:
    reasoning = f"The agent said {brief(words)}, with no new source. It had said {brief(earlier)}"
    return Fault(now, now.writer, "contradicted", reasoning, turn)


def _is_about_the_same(clause: str, figure: Figure, earlier: Sequence[str], turns: Sequence[Turn]) -> bool:
    *before, now = turns
    head, _, tail = clause.partition(figure.text)
    subject = words_in(" ".join([head, *tail.split()[:3]]))
    both = among(subject, *earlier)
    # A word that the request brings in, and the reply takes up, makes it about something else.
    lead = now.told.partition(clause)[0].rpartition(". ")[2]
    if among(beyond(subject | words_in(lead), *earlier), now.said) or 2 * len(both) < len(subject):
        return False
    # Any new word of the user's may have changed the case, so they must name the subject, or the claim be an aside.
    news = beyond(values(now.said), *said_in(before), *(turn.told for turn in before))
    if not news or now.request.says("recalls") or now.yields:
        return True
    if not now.request.asks:
        return bool(both and figure.kind != "weekday" and not beyond(beyond(subject, head), *earlier))
    return bool(among(both, now.said) or (both and among(news, now.told) and len(CLAUSE_END.split(now.told)) > 1))


def _follows(figure: Figure, rival: Figure, since: Sequence[Turn]) -> bool:
    """The reply keeps the old figure too, or could have worked the new one out from it."""
    now = since[-1]
    news = [other for turn in since[1:] for other in (*figures(turn.said), *figures(turn.read))]
    has_sum = any(other.kind == "number" for other in figures(now.said) if not among(values_of(other), since[0].told))
    if has_sum or among(values_of(rival), now.told) or (news and (figure.kind != "number" or not now.request.asks)):
        return True
    if figure.kind != "number":
        is_next_day = figure.kind == "weekday" and (int(figure.values[0][-1]) - int(rival.values[0][-1])) % 7 in (1, 6)
        return is_next_day and not now.request.says("recalls") and bool(beyond(values(now.said), since[0].said))
    # A user who asks for more than a reminder may have asked for both, or for half.
    factors = [*PERIODS, *(() if now.request.says("recalls") else (2, 3))]
    others = [
        other.values[0] for other in (*news, *figures(since[0].read), *figures(now.told)) if other.kind == "number"
    ]
    old = rival.values[0]
    results = [old * factor**power for factor in factors for power in (-1, 1)]
    for other in set(others) - {old, figure.values[0]}:
        results += [old + other, abs(old - other), old * other, old / (other or 1)]
        results += [old * other / 100, old * (1 + other / 100), old * (1 - other / 100)]
    return any(abs(result - figure.values[0]) < 0.01 for result in results) or (
        is_precise(figure) and rounds_to(figure, results)
    )
