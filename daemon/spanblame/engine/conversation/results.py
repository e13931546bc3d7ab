"""Results for a guilty turn whose spans have left, and for a fault that has been counted already."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec import structs
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, Span

from spanblame.engine.annotations import NO_ANNOTATIONS
from spanblame.engine.context import Context
from spanblame.engine.conversation.review import Review
from spanblame.engine.conversation.summaries import with_verdict
from spanblame.engine.evaluate import Result, result_of
from spanblame.engine.revise import Revision, State
from spanblame.scoring import Reading
from spanblame.trace import Attribution
from spanblame.trace.turn import PackedTurn, TurnSummary
from spanblame_otlp.records import Origin, Record, Signal

REPEAT = "It shows a fault that was counted for another turn of its conversation."


class Comparison(NamedTuple):
    """A worker's job: a conversation's turns, and what is new about it."""

    turns: Sequence[PackedTurn]
    # The trace ids of those that have just come, or else the scores that have failed it as a whole.
    new: Collection[str] = ()
    failed: Sequence[Reading] = ()

    def run(self, context: Context) -> list[tuple[PackedTurn, Result]]:
        """The turns that now fail."""
        review = Review([turn.unpacked() for turn in self.turns], context)
        found = filter(None, [review.fail_by(self.failed)]) if self.failed else review.failures(self.new)
        return [(_claimed(turn, verdict), _late_result(turn, verdict, context)) for turn, verdict in found]


def _claimed(turn: TurnSummary, verdict: Attribution) -> PackedTurn:
    return PackedTurn.of(structs.replace(with_verdict(turn, verdict), is_claimed=True))


def _late_result(turn: TurnSummary, verdict: Attribution, context: Context) -> Result:
    """The turn may have left the spool, or be another replica's, so its summary stands in for its spans."""
    resource = ResourceSpans()
    for key, value in turn.resource.items():
        resource.resource.attributes.add(key=key).value.string_value = value
    origin, trace_id = Origin(resource.SerializeToString(), b""), bytes.fromhex(turn.trace_id)
    ends = {turn.top_span_id: turn.ended_at} | {step.span_id: step.ended_at or 0 for step in turn.trace.nodes}
    records = []
    for span_id, ended_at in ends.items():
        payload = Span(end_time_unix_nano=int(ended_at * 1e9)).SerializeToString()
        records.append(Record(Signal.TRACES, origin, payload, trace_id, bytes.fromhex(span_id)))
    return result_of(verdict, records, context, State("passed"))


def already_failed(result: Result) -> Result:
    """A later turn failed this trace, and the spool has not heard of it."""
    revision = Revision(structs.replace(result.revision.state, outcome="failed"))
    return structs.replace(result, revision=revision, annotations=NO_ANNOTATIONS, entry=None)


def as_repeat(result: Result) -> Result:
    """The trace gets its diagnosis, but another turn has been counted for the same fault."""
    is_first = result.entry is not None and result.revision.change == "first"
    entry = result.entry.without_failure(REPEAT) if result.entry and is_first else None
    return structs.replace(result, entry=entry, is_repeat=True)
