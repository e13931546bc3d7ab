"""Assesses a trace in the light of its conversation's earlier turns."""

from collections.abc import Sequence
from dataclasses import replace

from spanblame.engine.assess import assess
from spanblame.engine.context import Context
from spanblame.engine.conversation.review import Review
from spanblame.engine.conversation.summaries import messages_of, summary_of, with_verdict
from spanblame.engine.finalize import finalize
from spanblame.evidence import Examination
from spanblame.masking import mask_of
from spanblame.scoring import failing
from spanblame.trace import AgentTrace, Attribution, Score
from spanblame.trace.turn import RECENT_TURNS, TurnSummary

Assessed = tuple[Attribution, TurnSummary | None]


def examine_after(trace: AgentTrace, earlier: Sequence[TurnSummary], context: Context) -> Examination:
    trace.earlier = messages_of(earlier)
    return context.examine(trace)


def assess_turn(
    examination: Examination, scores: Sequence[Score], earlier: Sequence[TurnSummary], context: Context
) -> Assessed:
    """The verdict, and the trace's summary if it has a conversation id."""
    trace = examination.flow.trace
    verdict = assess(trace, scores, context, examination)
    if (trace.service, trace.conversation_id) in context.shared_ids:
        return verdict, None
    if (turn := summary_of(examination.flow, mask_of(verdict, context.settings.privacy.patterns))) is None:
        return verdict, None
    if earlier and verdict.complaints and not (verdict.decisive or verdict.rule):
        failed = failing(context.read_scores(scores, trace.service))
        if cause := Review([*earlier, turn], context).cause_of(failed):
            verdict = finalize(replace(verdict, culprits=[cause]))
    return verdict, with_verdict(turn, verdict)


def assess_conversation(
    traces: Sequence[AgentTrace], scores: Sequence[Sequence[Score]], context: Context
) -> dict[str, Attribution]:
    """The verdicts by trace id that the daemon would reach, if these turns came to it in order."""
    verdicts: dict[str, Attribution] = {}
    turns: dict[str, TurnSummary] = {}
    on_all: dict[Score, None] = {}
    trace_ids = {trace.trace_id for trace in traces}

    def recent() -> list[TurnSummary]:
        return [turn for _, turn in zip(range(RECENT_TURNS), reversed(turns.values()), strict=False)][::-1]

    def fail(guilty: TurnSummary, verdict: Attribution) -> None:
        turns[guilty.trace_id], first = with_verdict(guilty, verdict), verdicts[guilty.trace_id]
        verdicts[guilty.trace_id] = replace(verdict, trace=first.trace, violations=first.violations)

    for trace, given in sorted(zip(traces, scores, strict=True), key=lambda pair: pair[0].nodes[0].started_at or 0):
        elsewhere = [score for score in given if score.conversation_id and score.trace_id != trace.trace_id]
        on_all |= dict.fromkeys(score for score in elsewhere if score.trace_id not in trace_ids)
        own, earlier = [score for score in given if score not in elsewhere], recent()
        verdicts[trace.trace_id], turn = assess_turn(examine_after(trace, earlier, context), own, earlier, context)
        if turn:
            turns[trace.trace_id] = turn
            for found in list(Review([*earlier, turn], context).failures({trace.trace_id})):
                fail(*found)
    failed = failing(context.read_scores(list(on_all), traces[0].service))
    if failed and (scored := Review(recent(), context).fail_by(failed)):
        fail(*scored)
    return verdicts
