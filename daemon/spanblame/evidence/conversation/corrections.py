"""The user corrected the agent, and the agent accepted it."""

from collections.abc import Sequence
from itertools import islice

from spanblame.evidence.conversation.facts import Fault, Redo, Turn, redos, said_in, was_polled
from spanblame.evidence.conversation.origin import origin_of_correction
from spanblame.evidence.conversation.slips import follows_the_user, ignored_the_user, is_plain_slip, picks_another_day
from spanblame.evidence.conversation.values import (
    Values,
    among,
    are_rivals,
    beyond,
    figure_values,
    figures,
    only_figures,
    values,
    values_of,
    words_in,
)
from spanblame.evidence.report import brief
from spanblame.evidence.text.figures import DIGITS

MAX_REDOS = 60
"""Pairs of an earlier call and a new one that are checked for a correction: only the latest are."""


def corrected(before: Sequence[Turn], now: Turn) -> Fault | None:
    changes = list(islice(redos(before, now), MAX_REDOS))
    # With no word of giving way, only a call that is made again can show it.
    if not (now.yields or (changes and (now.complains or any(is_plain_slip(before, now, redo) for redo in changes)))):
        return None
    if now.request.says("retracts") and not (now.concedes and now.request.says("reminds")):
        return None
    slip = next((redo for redo in changes if ignored_the_user(before, now, redo)), None)
    if not (now.yields or (slip and (now.complains or is_plain_slip(before, now, slip)))):
        return None
    if picks_another_day(before[-1], now) or (not slip and changes and follows_the_user(before, now, changes[0])):
        return None
    wrong, redo = _replaced(before, now), slip or _meant(changes, before, now)
    if not (slip or Change(before, now, redo, wrong).is_correction):
        return None
    # Of the calls that had the same wrong value, the first is where it began.
    redo = redo and [other for other in changes if other is redo or (redo.old and other.old == redo.old)][-1]
    named = beyond(words_in(now.said), *said_in(before), now.sent)
    wrong = wrong or among(named, *(turn.sent for turn in before))
    turn, step, fix_type, call = origin_of_correction(before, now, redo, wrong)
    did = f"called {call.name} with {brief(call.input)}" if call else f"said {brief(turn.told)}"
    reasoning = f"The agent {did}, and when the user said {brief(now.said)}, it gave way: {brief(now.told)}"
    return Fault(turn, step, "corrected", reasoning, now, fix_type, call)


def _meant(changes: Sequence[Redo], before: Sequence[Turn], now: Turn) -> Redo | None:
    """The call that the correction is about."""
    named = [redo for redo in changes if among(redo.old, now.said, now.told)]
    return next(iter(named or [redo for redo in changes if redo.turn is before[-1]] or changes), None)


class Change:
    """What is different in a turn that apologises or agrees. Such words are cheap, so each case needs more."""

    def __init__(self, before: Sequence[Turn], now: Turn, redo: Redo | None, wrong: Values) -> None:
        self.last, self.now, self.redo, self.wrong = before[-1], now, redo, wrong
        said, told = values(now.said), values(now.told)
        self.restated = restated = among(said, *said_in(before))
        # What the user had said before, and the last turn did not use. Then what they had not said.
        self.overlooked = beyond(restated, *self.last.work)
        self.news = said - restated - among(said, self.last.told)
        self.taken_up, self.brought = among(self.overlooked, *now.work), among(self.news, *now.work)
        # It now offers something else from the results that it had.
        self.switches = among(beyond(told, now.said, *self.last.work), self.last.read)
        self.is_named = bool(among(wrong, now.said))
        self.names_its_word = bool(among(said - restated, *self.last.work) or (redo and among(redo.old, now.said)))
        self.earlier_replies = [turn.told for turn in before]
        self.rereads = any(was_polled(turn, now) for turn in before)
        self.has_source = any(turn.calls for turn in (*before, now))
        sources = (text for turn in before for text in (turn.read, turn.exchange.briefed))
        self.was_unsourced = bool(wrong) and not among(wrong, *sources)

    @property
    def is_correction(self) -> bool:
        now, last = self.now, self.last
        # In a draft or a translation, an admission is only the text in hand.
        if now.concedes and not (now.request.concedes or last.concedes):
            is_of_another = was_polled(last, now) and last.read == now.read and not (self.switches or self.wrong)
            is_grounded = now.complains or self.redo or self.wrong or (self.overlooked and last.calls)
            return bool(is_grounded and not is_of_another)
        if not now.yields or self._stands_firm() or (was_polled(last, now) and last.read != now.read):
            return False
        return self._heeds_the_user() or self._drops_a_figure()

    def _stands_firm(self) -> bool:
        """It refuses as it did before, says what it said before, or finds nothing new in the same result."""
        now, last = self.now, self.last
        is_refusal = now.reply.gives_up or (last.reply.brings_bad_news and now.reply.says("negation") and not now.calls)
        stated = figure_values(last.told) - values(last.said)
        is_unchanged = stated and stated <= values(now.told) and now.sent in ("", last.sent)
        return bool(is_refusal or is_unchanged or (was_polled(last, now) and not (self.switches or self.was_unsourced)))

    def _heeds_the_user(self) -> bool:
        """It acts on what the user had said before, and not on anything that they say only now."""
        now, is_contrite = self.now, self.now.reply.says("agrees") and self.now.reply.says("apology")
        if self.redo:
            if only_figures(self.news):
                return False
            is_swap = not set(self.redo.texts[0].split("\n")).isdisjoint(self.redo.texts[1].split("\n"))
            is_reminded = now.request.says("reminds") or self.names_its_word
            is_heeded = is_reminded and len(self.taken_up) > len(self.brought)
            is_insisted = self.overlooked if now.request.says("reminds") else self.taken_up and self.redo.old
            is_same_wish = is_insisted and not self.brought
            # Where the arguments are not in the user's words, their order cannot be checked.
            is_undone = is_swap and len(self.restated) > 1 and not among(values(self.redo.texts[0]), now.said)
            is_undone = is_undone and not (now.request.asks or now.reply.says("unable", "absent", "negation"))
            return bool(is_heeded or is_undone or (now.complains and (is_same_wish or is_swap or is_contrite)))
        is_standing = len(beyond(self.overlooked, self.last.said)) > len(self.news) and not now.request.says("still")
        is_given_again = now.request.says("reminds") or only_figures(self.overlooked) or is_standing
        gives_way = self.switches or self.was_unsourced or (is_contrite and (self.taken_up or not self.brought))
        return bool(self.overlooked and is_given_again and gives_way and not now.calls)

    def _drops_a_figure(self) -> bool:
        """It gives up a figure that it had made up or misread, with nothing new to go by."""
        now = self.now
        cited = only_figures(values(now.said) & values(now.told)) - values(self.last.told)
        if self.was_unsourced and (self.is_named or among(cited, *self.earlier_replies)):
            return bool(self.has_source or now.reply.says("agrees"))
        fresh = beyond(values(now.told), now.said, *self.last.work)
        if not self.was_unsourced and among(fresh - only_figures(fresh), now.read, self.last.read):
            # It has gone on to another of the things that it found.
            return False
        # The user may have said only now which of several cases is theirs.
        picks = among(self.brought - only_figures(self.brought), now.read, self.last.read)
        ignored = [
            figure for figure in figures(now.said) if values_of(figure) <= self.news and figure.text not in now.told
        ]
        is_told_more = picks or among(self.news, now.sent) or ignored
        has_acted = any(call.metadata["role"] == "action" for call in now.calls) and not self.rereads
        # A figure that had a source gives way only to another from a source, and not to a new estimate.
        read = f"{now.said} {now.read} {self.last.read}"
        is_better = self.was_unsourced or any(run in read for run in DIGITS.findall(now.told)[:1])
        return bool(self.wrong and now.complains and self.has_source and is_better and not (is_told_more or has_acted))


def _replaced(before: Sequence[Turn], now: Turn) -> Values:
    """The figures of earlier replies that this one gives others for: those that the user names, or else the last."""
    fresh = [figure for figure in figures(now.told) if not among(values_of(figure), before[-1].told)]
    stated = [figure for turn in before for figure in figures(turn.told) if not among(values_of(figure), turn.said)]
    dropped = [old for old in stated if not among(values_of(old), now.told)]
    named = [
        old
        for old in dropped
        if among(values_of(old), now.said) and any(new.kind == old.kind for new in figures(now.told))
    ]
    dropped = [old for old in dropped if old.kind != "weekday"]
    last = [old for old in dropped if old in figures(before[-1].told) and any(are_rivals(old, new) for new in fresh)]
    return values_of(*(named or last))
