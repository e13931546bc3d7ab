"""Who wrote what in an exchange, and what changed from one exchange to another."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spanblame.evidence.conversation.values import Values, figures, share, values
from spanblame.evidence.lazy import lazy
from spanblame.evidence.text.figures import Figure, squash
from spanblame.evidence.text.signals import Utterance
from spanblame.evidence.text.words import sentences
from spanblame.trace import FixType
from spanblame.trace.turn import Exchange, Step

CLAUSE_END = re.compile(r"[,;.] |[，、；]|。(?=.)")


class Turn:
    """An exchange as the comparisons read it."""

    def __init__(self, exchange: Exchange, context: str) -> None:
        """`context` is more of the conversation's text, for a turn too terse to show its language."""
        self.exchange, self.calls = exchange, exchange.calls
        self.said, self.told = exchange.request, exchange.reply
        self.request, self.reply = Utterance(self.said, context), Utterance(self.told, context)

    @lazy
    def sent(self) -> str:
        return "\n".join(map(sent_by, self.calls))

    @lazy
    def read(self) -> str:
        return "\n".join(map(result_of, self.calls))

    @lazy
    def claims(self) -> list[tuple[str, Figure]]:
        """The reply's figures, each with its clause."""
        told = sentences(self.told) if figures(self.told) else ()
        return [(part, figure) for sentence in told for part in CLAUSE_END.split(sentence) for figure in figures(part)]

    @property
    def work(self) -> tuple[str, str]:
        """All that the agent wrote."""
        return self.told, self.sent

    @property
    def complains(self) -> bool:
        return bool(self.request.says("objects", "reminds"))

    @property
    def yields(self) -> bool:
        return bool(self.reply.says("concedes", "agrees", "apology"))

    @property
    def concedes(self) -> bool:
        return bool(self.reply.concedes)

    @property
    def asks_back(self) -> bool:
        return bool(self.reply.asks or self.reply.says("asks_for", "verifies"))

    @property
    def route(self) -> Step | None:
        return next((step for step in self.exchange.steps if step.routes_to), None)

    @property
    def writer(self) -> Step:
        return self._step(self.exchange.writer_id) or self.exchange.steps[0]

    def author(self, call: Step) -> Step:
        return self._step(call.author_id) or call

    def follows(self, earlier: "Turn") -> bool:
        """False if its prompt shows that another turn came between, or that the earlier one was someone else's."""
        if earlier.told.startswith(self.exchange.follows):
            return True
        return not (shown := values(self.exchange.follows)) or share(shown, earlier.told) >= 0.5

    def _step(self, step_id: str | None) -> Step | None:
        return next((step for step in self.exchange.steps if step.id == step_id), None)


def turns_of(exchanges: Sequence[Exchange]) -> list[Turn]:
    context = " ".join(exchange.reply[:150] for exchange in reversed(exchanges[-4:]))
    return [Turn(exchange, f"{exchange.reply} {exchange.request} {context}") for exchange in exchanges]


def sent_by(call: Step) -> str:
    return "\n".join(call.input.values())


def result_of(call: Step) -> str:
    return call.error or call.output or ""


def has_worked(call: Step) -> bool:
    return call.metadata["outcome"] in ("ok", "unknown")


def was_polled(first: Turn, now: Turn) -> bool:
    return any((call.name, call.input) == (again.name, again.input) for call in first.calls for again in now.calls)


def said_in(turns: Iterable[Turn]) -> list[str]:
    return [turn.said for turn in turns]


def _arguments(call: Step) -> dict[str, str]:
    """Without those that only turn the page."""
    return {name: value for name, value in call.input.items() if name not in ("page", "offset", "cursor")}


class Redo(NamedTuple):
    """A call that a later turn made again, or amended, with other arguments."""

    turn: Turn
    call: Step
    # The values that only the first call had, and those that only the second has.
    old: Values
    new: Values
    # The arguments that differ, as each call wrote them.
    texts: tuple[str, str]


def redos(before: Sequence[Turn], now: Turn) -> Iterator[Redo]:
    """The latest first."""
    later = [(again, _arguments(again)) for again in now.calls]
    for turn in reversed(before) if later else ():
        for call in reversed(turn.calls):
            first = _arguments(call)
            for again, second in later:
                changed = [name for name in first if second.get(name, first[name]) != first[name]]
                changed = changed or (sorted(first.keys() ^ second.keys()) if call.name == again.name else [])
                if not changed:
                    continue
                old, new = ("\n".join(sent.get(name, "") for name in changed) for sent in (first, second))
                if squash(old) != squash(new):
                    was, became = values(old), values(new)
                    yield Redo(turn, call, was - became, became - was, (old, new))


class Fault(NamedTuple):
    turn: Turn
    step: Step
    variant: str
    reasoning: str
    # The other turn that shows it.
    witness: Turn
    fix_type: FixType = "prompt"
    # The call whose arguments or result were wrong.
    call: Step | None = None
