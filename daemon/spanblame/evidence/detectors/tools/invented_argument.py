"""The model passed a tool an id, amount or date that came from nowhere.

It is decisive when the value stands in for one that the run had read: an id of the same shape, or a near miss of a date
or amount in the request that no call used. So is an id with no source at all, if it found nothing or is as long as an
account number. Any other value that was neither read nor worked out only makes a suspect. It does not count when the
model then called the tool again with other arguments.
"""

import re
from collections.abc import Iterator

from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.facts.grounding import Sources
from spanblame.evidence.facts.results import is_empty, leaves
from spanblame.evidence.report import Report, quote
from spanblame.evidence.text.figures import DIGITS, YEAR, Figure, are_alike, figures_in, is_slip
from spanblame.evidence.text.words import is_prose
from spanblame.trace import TraceNode, as_text

FIX_TYPE = "prompt"
# The last calls are those that shaped the outcome.
MAX_CALLS = 8
ACCOUNT_DIGITS = 10
# A timestamp or a name with a year in it can be worked out, or known by heart.
DATED = re.compile(r"^(?:1\d{9}(?:\d{3})?|20\d{10,12})$|" + YEAR.pattern)


def find(flow: Flow) -> Iterator[Report]:
    for call in flow.calls[-MAX_CALLS:]:
        figures = [*_figures(call, flow.question, call.id in flow.failures)] if call.author_id else []
        if not figures or flow.role(call) == "command":
            continue
        author = flow.author(call)
        sources = Sources(flow, author)
        loose = next((figure for figure in figures if not sources.hold(figure) and not sources.imply(figure)), None)
        if not loose:
            continue
        rival = _rival(flow, call, loose, sources)
        if not rival and loose.text.isdecimal() and loose.kind == "number":
            # Whole numbers are too often limits of the model's own choice.
            continue
        retried = any(other.name == call.name and flow.turn(other) > flow.turn(call) for other in flow.successes)
        yield Report(
            author,
            variant="miscopied" if rival else "made-up" if _is_made_up(flow, call, loose, sources) else "unsourced",
            fault=f"invented {loose.kind}",
            reasoning=f"The model called {call.name} with {loose.text}, which nothing had told it"
            + (f"; the run had read {rival.text}." if rival else "."),
            suggestion="Tell the model to copy such values from the request or a result, or else to ask for them.",
            quotes=quote(call, call.input, loose.text),
            suppressed="the model called the tool again" if retried else None,
            component=call.name,
        )


def _rival(flow: Flow, call: TraceNode, loose: Figure, sources: Sources) -> Figure | None:
    """What the model should have passed."""
    if loose.kind == "id":
        read = figures_in(sources.text)
        return next((figure for figure in read if are_alike(loose, figure) and figure.text[0] == loose.text[0]), None)
    if flow.role(call) != "action":
        return None
    asked = [figure for figure in figures_in(flow.question[:2000]) if is_slip(loose, figure)]
    seen = " ".join(as_text([other.input, other.output])[:4000] for other in flow.calls[-MAX_CALLS:]) if asked else ""
    used = {value for figure in figures_in(seen) for value in figure.values}
    return next((figure for figure in asked if used.isdisjoint(figure.values)), None)


def _is_made_up(flow: Flow, call: TraceNode, loose: Figure, sources: Sources) -> bool:
    """An id that is not put together from what the model had read, though all of that can be seen."""
    author = flow.author(call)
    if loose.kind != "id" or not (author.model_call and author.model_call.system) or DATED.search(loose.text):
        return False
    read = sources.text + as_text(call.definition and call.definition.parameters)
    unread = [run for run in DIGITS.findall(loose.text) if run not in read]
    if call.id in flow.failures:
        return flow.failures[call.id].kind != "outage" and len("".join(unread)) > 3
    acts = flow.role(call) == "action"
    longest = max(map(len, unread), default=0)
    return longest > 4 if is_empty(call) and not acts else longest >= ACCOUNT_DIGITS and acts


def _figures(call: TraceNode, question: str, failed: bool) -> Iterator[Figure]:
    """Arguments that are one figure and no more. In a call that failed, a name with an id in it counts too."""
    for leaf in leaves(call.input)[:20]:
        value = str(leaf) if isinstance(leaf, (str, float)) or (isinstance(leaf, int) and leaf > 100) else ""
        if value not in question and len(value) < 60 and not is_prose(value) and DIGITS.search(value):
            figure = next(figures_in(value), None)
            if figure and (figure.text == value or (failed and figure.kind == "id")):
                yield figure
