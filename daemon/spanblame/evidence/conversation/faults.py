"""Holds each turn against those before it."""

from collections.abc import Iterator, Mapping, Sequence

from spanblame.evidence.conversation.contradictions import contradicted, reversed_itself
from spanblame.evidence.conversation.corrections import corrected
from spanblame.evidence.conversation.facts import Fault, Turn
from spanblame.evidence.conversation.questions import asked_for_known
from spanblame.evidence.conversation.recurrences import kept_failing
from spanblame.evidence.conversation.repeats import asked_again, never_answered
from spanblame.evidence.report import Report, quote
from spanblame.trace import TraceNode
from spanblame.trace.turn import RECENT_TURNS

# The first that finds a fault speaks for the turn.
COMPARISONS = (kept_failing, asked_for_known, contradicted, corrected, asked_again, never_answered, reversed_itself)
SUGGESTIONS = {
    "corrected": "Add this exchange to the prompt's tests, and have the model check its values against the request.",
    "asked-again": "Tell the model to answer the question that was put, or else to say that it cannot.",
    "never-answered": "Give the agent a way to do this, or tell it to say that it cannot.",
    "asked-for-known": "Check what trims the history, and tell the model to reuse what the user has given.",
    "contradicted": "Keep earlier results in the history, or have the model look the figure up again.",
    "kept-miscopying": "Tell the model to pass such values whole, and give their format in the tool's schema.",
    "kept-failing": "Check what is behind this tool, and have it raise when it cannot do its work.",
    "complained-of": "Compare this step with the score's explanation.",
    "last-answer": "Read this turn first. An explanation with the score would point more surely.",
}


def fault_shown_by(turns: Sequence[Turn], index: int) -> Fault | None:
    start = index
    while start > max(index - RECENT_TURNS, 0) and turns[start].follows(turns[start - 1]):
        start -= 1
    before, now = turns[start:index], turns[index]
    if not (before and now.said and now.told):
        return None
    return next(filter(None, (compare(before, now) for compare in COMPARISONS)), None)


def faults_in(turns: Sequence[Turn]) -> Iterator[Fault]:
    return filter(None, (fault_shown_by(turns, index) for index in range(1, len(turns))))


def report_of(fault: Fault, by_id: Mapping[str, TraceNode]) -> Report:
    step, call = by_id[fault.step.id], by_id[fault.call.id] if fault.call else None
    shown = quote(call, call.output if call is step else call.input) if call else quote(step, fault.turn.told)
    return Report(
        step,
        variant=fault.variant,
        fix_type=fault.fix_type,
        reasoning=fault.reasoning,
        suggestion=SUGGESTIONS[fault.variant],
        quotes=shown,
        # A detector that saw the fault itself says more.
        symptom=True,
        component=call.name if call else None,
    )
