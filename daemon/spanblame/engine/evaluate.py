"""From a trace's records to all that follows from them. It has no I/O or clock, and counts and learns nothing."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace

from msgspec import Struct

from spanblame.dialects import read
from spanblame.engine.annotations import NO_ANNOTATIONS, Annotations, annotate
from spanblame.engine.assess import assess_unread
from spanblame.engine.context import Context
from spanblame.engine.conversation.summaries import packed
from spanblame.engine.conversation.turns import assess_turn, examine_after
from spanblame.engine.entries import Entry, entry_of
from spanblame.engine.finalize import finalize
from spanblame.engine.model_stage import wants_model
from spanblame.engine.revise import UNJUDGED, Revision, State, revise
from spanblame.evidence.baseline.samples import Sample, sample_of
from spanblame.trace import Attribution, Score
from spanblame.trace.turn import PackedTurn
from spanblame_otlp.records import Record
from spanblame_otlp.search import holding
from spanblame_otlp.splits import SPLIT_EVENT, is_split_marker


class Result(Struct):
    """Plain data, which can come back from another process."""

    # It keeps its trace and findings only if a model or replays may follow.
    verdict: Attribution
    revision: Revision
    annotations: Annotations = NO_ANNOTATIONS
    # What the ledger is to store, if the verdict is news.
    entry: Entry | None = None
    # What the baseline may learn, once the verdict is final.
    sample: Sample | None = None
    wants_model: bool = False
    # It was read, and showed no prompt, argument or result.
    is_content_hidden: bool = False
    # Set if the trace is a turn of a conversation.
    turn: PackedTurn | None = None
    # Another turn has been counted as failed for the same fault.
    is_repeat: bool = False


def evaluate(
    records: Iterable[Record],
    scores: Sequence[Score],
    context: Context,
    previous: State = UNJUDGED,
    *,
    truncated: bool = False,
) -> Generator[None, None, Result | None]:
    """It pauses after each stage, so that a worker can take several traces through them together.

    Returns None if the records are no agent's. They are gone through more than once, and may hold scores of their own.
    """
    if (trace := read(records)) is None:
        return None
    yield
    scores, is_split = list(scores), False
    for record in holding(records, (*context.score_finder.markers, SPLIT_EVENT)):
        scores += [score for score in context.score_finder.scores_in(record) if score.trace_id == trace.trace_id]
        is_split |= is_split_marker(record)
    trace.whole &= not (is_split or truncated)
    earlier = [turn.unpacked() for turn in context.earlier_turns.get(trace.trace_id, ())]
    examination = examine_after(trace, earlier, context)
    yield
    verdict, turn = assess_turn(examination, scores, earlier, context)
    if verdict.scored_by == "evidence" and is_split:
        # What another replica got could hold the recovery from any fault that shows here.
        verdict = assess_unread(trace.trace_id, trace.service, (), context)
    elif verdict.scored_by == "evidence" and truncated and verdict.outcome == "passed":
        verdict = finalize(replace(verdict, outcome="unscored", score=None, scored_by="unscored"))
    yield
    result = result_of(verdict, records, context, previous)
    result.turn = packed(turn, verdict, records) if turn else None
    result.wants_model = result.revision.change is not None and wants_model(verdict, context)
    # Nearly all that a score fails is read, and little that it passes, so the failures would be no fair sample.
    is_fair = trace.whole and (verdict.scored_by, verdict.outcome) != ("evaluation", "failed")
    if result.revision.change == "first" and is_fair and context.baseline and context.baseline.wants(trace.service):
        result.sample = sample_of(examination.flow, verdict.outcome == "failed")
    if not (result.wants_model or wants_replays(verdict, context) or context.keeps_traces):
        verdict.drop_trace()
    return result


def result_of(
    verdict: Attribution, records: Iterable[Record], context: Context, previous: State, *, replayed: bool = False
) -> Result:
    """What follows from a verdict, whichever stage gave it."""
    revision = revise(previous, verdict, replayed=replayed)
    result = Result(verdict, revision, annotate(verdict, revision, records, context.settings))
    if (revision.change or revision.is_scored_late) and context.settings.ledger.enabled:
        result.entry = entry_of(verdict, revision.change, context.settings.privacy, previous)
    result.is_content_hidden = verdict.trace is not None and verdict.trace.is_content_hidden
    return result


def wants_replays(verdict: Attribution, context: Context) -> bool:
    ablation = context.settings.ablation
    is_covered = not ablation.services or verdict.service in ablation.services
    return bool(ablation.runner and is_covered and verdict.culprits and verdict.trace and not verdict.blames_elsewhere)
