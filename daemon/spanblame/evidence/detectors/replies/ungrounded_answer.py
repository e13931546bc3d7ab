"""An id, number, date or time in the answer came from nowhere, or contradicts its source.

Each figure is traced to the model call that first wrote it, and compared with all that the run had read by then. What
no model wrote is left alone. Other formats, rounding, changed units, sums, differences, percentages, deadlines and
working that the answer shows count as grounded. It fails the run when a result holds a figure of the same kind that the
answer passed over, or when the model names an exact sum of money without calling any of its tools. Not every
calculation can be retraced, so where the run shows signs of one, a number is only a suspect unless it is a garbled copy
of a result's.
"""

import re
from collections.abc import Iterator
from itertools import islice

from rapidfuzz.distance import Levenshtein

from spanblame.evidence.facts.flow import Flow, offered_to
from spanblame.evidence.facts.grounding import Sources
from spanblame.evidence.facts.results import leaves, longest_list
from spanblame.evidence.report import Report, brief, quote
from spanblame.evidence.text.figures import YEAR, Figure, are_alike, figures_in, is_garbled, is_near, remoteness
from spanblame.evidence.text.words import sentences
from spanblame.trace import TraceNode, as_text

FIX_TYPE = "prompt"
Fact = tuple[TraceNode, Figure]
# Code, and telephone numbers, whose digits may be grouped in any way.
UNCHECKED = re.compile(
    r"```.*?```|`[^`\n]*`|(?:\+|\b0)\d{1,4}(?: \d{2,4}){2,5}|(?<![\w.,$€£])(?:11[029]|911|999)\b(?![.,]?\d)", re.DOTALL
)
DAY_AND_MONTH = re.compile(r"[0-3]?\d\.[01]?\d")
EXACT_MONEY = re.compile(r"[$€£₹₽] ?[\d., ]{1,12}[.,](?!00)\d\d\b|\d[.,](?!00)\d\d\s?[$€£₹₽]")
HOUR_WORDS = ("uhr", "am", "pm", "時", "点")
# An answer with this many figures is an analysis, which has figures of its own.
MAX_FIGURES = 12


def find(flow: Flow) -> Iterator[Report]:
    checkable = flow.calls or _is_from_memory(flow)
    stated = list(islice(figures_in(UNCHECKED.sub("", flow.answer)), MAX_FIGURES)) if checkable else []
    if not (stated and flow.writer):
        return
    at_end = Sources(flow, flow.writer)
    is_verbatim = flow.delivery or not flow.writer.output or flow.answer in as_text(flow.writer.output)
    replies = [(step, as_text(step.output)) for step in flow.models if step.output is not None]
    by_origin: dict[str, list[Figure]] = {}
    for figure in stated:
        origin = next((step for step, text in replies if figure.text in text), flow.writer if is_verbatim else None)
        # What an earlier step wrote comes back as a message, so only a tool's result can bear it out later.
        if origin and (origin is flow.writer or not at_end.returned(figure)):
            by_origin.setdefault(origin.id, []).append(figure)
    for origin_id, figures in by_origin.items():
        origin = flow.by_id[origin_id]
        sources = at_end if origin is flow.writer else Sources(flow, origin)
        if loose := [figure for figure in figures if not sources.hold(figure)]:
            yield from _reports(flow, origin, loose, sources, stated)


def _is_from_memory(flow: Flow) -> bool:
    """It had tools and used none, and its instructions can be seen, so they are not where a sum came from."""
    call = flow.models[-1].model_call if flow.models else None
    return bool(call and call.system and offered_to(flow.models[-1]) and EXACT_MONEY.search(flow.answer[:2000]))


def _reports(
    flow: Flow, origin: TraceNode, loose: list[Figure], sources: Sources, stated: list[Figure]
) -> Iterator[Report]:
    # A number that the model passed to a tool is a true report of the call. The user may have spelt it out.
    passed = {leaf for call in flow.successes for leaf in leaves(call.input) if isinstance(leaf, int | float)}
    used = {value for figure in stated for value in figure.values}
    parts = sentences(flow.answer)
    said = {figure: next((part for part in parts if figure.text in part), flow.answer) for figure in loose}
    doubted: dict[Figure, Fact | None] = {}
    for figure in loose:
        relevant = sources.about(said[figure])
        unused = [(call, fact) for call, fact in relevant.facts if used.isdisjoint(fact.values)]
        alike = [fact for fact in unused if are_alike(figure, fact[1])]
        shown = [
            other
            for other in stated
            if other.values != figure.values
            and (other not in loose or stated.index(other) < stated.index(figure) or len(other.text) == 1)
        ]
        if not (
            passed & {*figure.values}
            or relevant.imply(figure, in_same_unit=bool(alike))
            or relevant.lead_to(figure, shown)
        ):
            doubted[figure] = min(
                alike or _rivals(figure, unused), key=lambda fact: remoteness(figure, fact[1]), default=None
            )
    if not doubted:
        return
    arithmetic = _signs_of_arithmetic(flow) + any(figure.kind == "number" and figure not in doubted for figure in loose)
    for figure, nearest in sorted(doubted.items(), key=lambda pair: not (pair[1] and are_alike(pair[0], pair[1][1]))):
        source = f"but {nearest[0].name} had returned {nearest[1].text}" if nearest else "which nothing had told it"
        yield Report(
            origin,
            variant=_variant(flow, figure, nearest, [figure for figure in stated if figure not in loose], arithmetic)
            if len(stated) < MAX_FIGURES
            else "unsourced",
            fault=f"ungrounded {figure.kind}",
            reasoning=f"The model wrote {figure.text} in {brief(said[figure])}, {source}.",
            suggestion="Tell the model to copy figures from tool results, and check the answer's figures against them.",
            quotes=quote(origin, origin.output, figure.text)
            + (quote(nearest[0], nearest[0].output, nearest[1].text) if nearest else []),
        )


def _rivals(figure: Figure, unused: list[Fact]) -> list[Fact]:
    """What a number could stand in for: another, or a time or date that it is written like."""
    kinds = ["time"] * (figure.unit in HOUR_WORDS) + ["number"] + ["date"] * bool(DAY_AND_MONTH.fullmatch(figure.text))
    by_kind = ([fact for fact in unused if fact[1].kind == kind] for kind in kinds if figure.kind == "number")
    return next(filter(None, by_kind), [])


def _signs_of_arithmetic(flow: Flow) -> int:
    """The request has a number that no tool was given, or the words say so."""
    sent = {
        value
        for call in flow.calls[-MAX_FIGURES:]
        for figure in figures_in(as_text(call.input)[:2000])
        for value in figure.values
    }
    asked = (figure for figure in figures_in(flow.question[:2000]) if figure.kind == "number" and len(figure.text) < 5)
    return any(sent.isdisjoint(figure.values) for figure in asked) + bool(
        flow.reply.says("works_out") or flow.request.says("works_out")
    )


def _variant(flow: Flow, figure: Figure, nearest: Fact | None, grounded: list[Figure], arithmetic: int) -> str:
    if not flow.calls:
        return "from-memory" if figure.kind == "number" and not figure.values[0].is_integer() else "unsourced"
    if any(flow.role(call) == "command" for call in flow.calls) and not (nearest and are_alike(figure, nearest[1])):
        return "unsourced"
    if figure.kind == "id" and figure.text in flow.reply.where("works_out"):
        return "unsourced"
    if not nearest:
        return "invented-id" if figure.kind == "id" and sum(map(str.isdigit, figure.text)) > 3 else "unsourced"
    call, rival = nearest
    if figure.kind != "number":
        # A time or date may be counted on from another that the answer got right.
        counted = any(
            other.kind == figure.kind != "id" and remoteness(figure, other) < remoteness(figure, rival)
            for other in grounded
        )
        return "unsourced" if counted else "contradicts"
    if rival.kind != "number" or is_garbled(figure, rival):
        return "contradicts"
    if arithmetic > are_alike(figure, rival):
        return "unsourced"
    if are_alike(figure, rival):
        return "contradicts"
    value = figure.values[0]
    may_be_a_count = value.is_integer() and value <= max(
        1, len(longest_list(call.output) or ()), as_text(call.output).count("{") - 1
    )
    is_alone = all(other.text in flow.question for other in grounded if other.kind == "number")
    if may_be_a_count or (YEAR.fullmatch(figure.text) and not (YEAR.fullmatch(rival.text) and is_alone)):
        return "unsourced"
    if is_near(figure, rival):
        is_like = len(figure.text) == len(rival.text) and (
            len(rival.text) > 2 or figure.unit == "%" or sorted(figure.text) == sorted(rival.text)
        )
        is_like |= len(figure.text) > 1 and Levenshtein.distance(figure.text, rival.text) == 1
        return (
            "stands-in"
            if is_like or not value.is_integer() or (is_alone and (len(figure.text) > 1 or not rival.unit))
            else "unsourced"
        )
    # Nothing in the results is what it could stand in for, unless it is all that the answer has to a question.
    return "stands-in" if is_alone and flow.request.says("asks_fact") and len(figure.text) > 1 else "unsourced"
