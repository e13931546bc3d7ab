"""The user had to ask twice."""

import re
from collections.abc import Sequence

from rapidfuzz import fuzz

from spanblame.evidence.conversation.facts import Fault, Turn, has_worked, redos, was_polled
from spanblame.evidence.conversation.origin import origin_of_correction
from spanblame.evidence.conversation.values import (
    Values,
    among,
    beyond,
    figure_values,
    figures,
    only_figures,
    share,
    values,
    words_in,
)
from spanblame.evidence.lazy import lazy
from spanblame.evidence.report import brief
from spanblame.language.lexicon import plain

MAX_TRIES = 3
# In per cent of their letters.
VERBATIM = 75
FIELD = re.compile(r'"([^"]+)": ("[^"]*"|[\d.]+)')
HANDOVER = re.compile("human|hand_?over|escalat", re.IGNORECASE)


def asked_again(before: Sequence[Turn], now: Turn) -> Fault | None:
    """The second answer has what the first lacked, though the user has added nothing."""
    for start in range(max(len(before) - MAX_TRIES, 0), len(before)):
        first, *between = before[start:]
        # With no result to draw on, only an apology can show that the first answer lacked something.
        if not (first.calls or now.calls or now.yields):
            continue
        # Whatever came between was another try, which brought nothing.
        if any(turn.calls or not turn.request.asks or turn.asks_back or figures(turn.told) for turn in between):
            continue
        is_for_another = figure_values(now.said) - figure_values(first.said)
        if not is_for_another and Repeat(first, now, bool(between)).shows_a_fault:
            redo = next(redos([first], now), None)
            _, step, fix_type, call = origin_of_correction([first], now, redo, frozenset())
            reasoning = (
                f"The user asked {brief(first.said)}, and was told {brief(first.told)}. "
                f"Only when they asked again did the agent answer {brief(now.told)}"
            )
            return Fault(first, step, "asked-again", reasoning, now, fix_type, call)
    return None


class Repeat:
    """Two requests that may be one. Most that look alike ask about another item, or for another detail."""

    def __init__(self, first: Turn, now: Turn, is_third_try: bool) -> None:
        self.first, self.now, self.is_third_try = first, now, is_third_try
        self.asked, again = values(first.said), values(now.said)
        self.both = among(self.asked, now.said)
        self.overlaps = len(self.both) > 1 and 2 * len(self.both) >= min(len(self.asked), len(again))
        # The user says that it is the same request.
        self.is_marked = bool(now.request.says("reminds", "rephrases"))

    @lazy
    def added(self) -> Values:
        return beyond(values(self.now.said), self.first.said)

    @property
    def shows_a_fault(self) -> bool:
        first, is_alike = self.first, self.overlaps or self.is_marked
        if not (is_alike or (self.both and first.calls)) or self._adds_something() or self._has_excuse():
            return False
        if self.both and self._had_it_all_along():
            return True
        if not is_alike:
            return False
        if first.reply.gives_up or (first.reply.says("absent", "uninformed") and not first.calls):
            return self._does_what_it_refused()
        return self._answers_at_last()

    def _adds_something(self) -> bool:
        first, now = self.first, self.now
        if now.request.says("retracts"):
            return True
        # "Is there a discount?" does not ask how much it is.
        digs_deeper = first.request.asks and now.request.says("asks_fact") and first.request.says("asks_fact") is False
        if digs_deeper and not (self.is_marked or now.yields or self.is_third_try):
            return True
        if self.added:
            # It is about another item.
            return bool(among(self.added, now.sent, now.told if now.calls and first.calls else ""))
        # What is a common word in one language may be the name of a plan in another.
        words = set(plain(now.said).split()).difference(plain(f"{first.said} {first.told}").split())
        return any(f'"{word}"' in first.read.lower() for word in words)

    def _has_excuse(self) -> bool:
        """The first answer asked something back, or rested on a call that failed or has been made again."""
        first, now = self.first, self.now
        is_an_answer = first.asks_back and not now.request.asks
        # A user who polls asks all of it again, and not only the part that was left out.
        is_poll = was_polled(first, now) and (first.read != now.read or not among(self.asked - self.both, first.told))
        return bool(is_poll or is_an_answer or not all(map(has_worked, first.calls)))

    def _does_what_it_refused(self) -> bool:
        first, now = self.first, self.now
        is_done = now.calls and all(map(has_worked, now.calls)) and now.reply.brings_bad_news is False
        # The user may have met a condition that the refusal named, or given a reason.
        is_no_longer = self.overlaps and len(self.added) <= 2 and not among(self.added, first.told)
        return bool(is_done and is_no_longer and not first.calls and not now.request.says("wants_person"))

    def _answers_at_last(self) -> bool:
        first, now = self.first, self.now
        missed = beyond(self.asked if self.is_marked else self.both, first.told)
        was_unsent = among(beyond(missed, first.sent), now.sent)
        takes_up = was_unsent or among(missed, now.told)
        news = beyond(values(now.told), first.told, now.said)
        is_verbatim = self.both == self.asked and not self.added and fuzz.ratio(first.said, now.said) > VERBATIM
        if not among(only_figures(news) or news, now.read, first.read):
            return bool(takes_up and is_verbatim and now.yields and not now.reply.gives_up)
        if self.is_marked:
            tools = {call.name for call in first.calls}
            is_another_deed = tools and not now.request.asks and any(call.name not in tools for call in now.calls)
            return bool((takes_up or (now.yields and not now.calls)) and not is_another_deed)
        if self.is_third_try or is_verbatim:
            return bool(takes_up or only_figures(news))
        is_a_part = not self.added and len(among(self.asked - self.both, first.told)) > 1
        # The first answer gave another figure of its result, and the user repeats a part of what they asked.
        is_off = only_figures(news) and among(figure_values(first.told), first.read)
        if is_off and len(missed) > 1 and now.request.asks and now.request.sentences[-1].text[:-1] in first.said:
            return True
        was_dropped = now.yields or (not self.added and (is_off or among(missed, first.read)))
        is_owed = is_a_part or (first.sent and was_unsent) or (was_dropped and not among(self.added, now.told))
        return bool(takes_up and ((is_owed and (now.request.asks or now.yields)) or (now.complains and now.yields)))

    def _had_it_all_along(self) -> bool:
        """The first request names a field of its own result, and only the second answer gives that field."""
        first, now = self.first, self.now
        if not (stated := beyond(figure_values(first.told), first.said)):
            return False
        fields = FIELD.findall(first.read)
        given = [words_in(name) for name, value in fields if stated & figure_values(value)]
        # "Cabin baggage" narrows a question about baggage, but "in days" only gives the unit.
        added = self.added - {figure.unit for figure in figures(now.told)}
        if not given or among(added, now.told) or any(among(name, first.said) - self.both for name in given):
            return False
        for key, value in fields:
            named = among(among(beyond(words_in(key).difference(*given), first.told), first.said), now.told)
            is_new = named and among(beyond(values(value), first.said, first.told), now.told)
            if is_new and not among(added, " ".join(words_in(key))) and (len(named) > 1 or self.overlaps):
                return True
        return False


def never_answered(before: Sequence[Turn], now: Turn) -> Fault | None:
    """The user is handed to a person after asking twice, and neither answer refused or so much as named the matter."""
    if len(before) < 2 or before[-2].calls or before[-1].calls:
        return None
    gives_up = now.request.says("wants_person") or any(HANDOVER.search(call.name) for call in now.calls)
    # A long text that speaks of a person is no call for one.
    if not (gives_up or now.request.says("angry")) or len(values(now.said)) > 15:
        return None
    first, second = before[-2:]
    both = among(values(first.said), second.said)
    is_the_same = share(values(second.told), first.told) > 0.3 and second.request.says("negation", "objects")
    is_stuck = (gives_up and len(both) > 1) or (is_the_same and both)
    if not is_stuck or share(only_figures(both) or both, *first.work, *second.work) > 0.25:
        return None
    for turn in (first, second):
        # "Anything else?" asks for nothing.
        needs_more = any(part.asks and len(values(part.text)) > 2 for part in turn.reply.sentences)
        only_asks = turn.asks_back and len(turn.reply.sentences) < 2
        if turn.reply.brings_bad_news is not False or needs_more or only_asks:
            return None
    reasoning = f"The user asked twice, {brief(second.said)}, and neither answer took it up: {brief(first.told)}"
    return Fault(first, first.writer, "never-answered", reasoning, now)
