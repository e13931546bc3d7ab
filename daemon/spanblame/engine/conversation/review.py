"""Holds a conversation's traces against each other, and gives the verdicts that follow."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from spanblame.engine.context import Context
from spanblame.engine.finalize import culprit_without_text, finalize
from spanblame.evidence.conversation.complaints import complained_of
from spanblame.evidence.conversation.facts import Fault, turns_of
from spanblame.evidence.conversation.faults import fault_shown_by, report_of
from spanblame.evidence.examination import Examination, examine_report
from spanblame.masking import Mask
from spanblame.scoring import Reading
from spanblame.trace import Attribution, Culprit
from spanblame.trace.turn import TurnSummary, is_dialogue

DETECTOR = "wrong-turn"
# The measures that a fault in an earlier turn can lower. The others judge one step of the trace that they are on.
WHOLE_RUN = ("run", "answer", "other")


class Review:
    def __init__(self, summaries: Sequence[TurnSummary], context: Context) -> None:
        self._summaries, self._context = sorted(summaries, key=lambda turn: turn.started_at), context
        self._owners = [summary for summary in self._summaries for _ in summary.exchanges]
        self._turns = turns_of([exchange for summary in self._summaries for exchange in summary.exchanges])

    def failures(self, new: Collection[str]) -> Iterator[tuple[TurnSummary, Attribution]]:
        """The turns that have not failed yet and now do, given the trace ids of those that have just come."""
        counted = {summary.blames for summary in self._summaries}
        first = next((index for index, owner in enumerate(self._owners) if owner.trace_id in new), len(self._owners))
        for index in range(first, len(self._turns)) if is_dialogue(self._summaries) else ():
            if (fault := fault_shown_by(self._turns, index)) is None:
                continue
            guilty, witness = self._owner(fault), self._owner(fault._replace(turn=fault.witness))
            if guilty is witness or guilty.culprit or guilty.trace_id in counted or self._is_counted(fault):
                continue
            if (examination := self._examine(fault)).score < self._context.settings.scoring.threshold:
                counted.add(guilty.trace_id)
                verdict = self._verdict(guilty, examination.culprits()[0])
                revealed_by = witness.trace_id, witness.top_span_id
                yield guilty, finalize(replace(verdict, score=examination.score, revealed_by=revealed_by))

    def cause_of(self, failed: Sequence[Reading]) -> Culprit | None:
        """Who is to blame for these scores on the last turn, if that is a step of an earlier one."""
        if failed[0].measures not in WHOLE_RUN or not is_dialogue(self._summaries) or not self._is_one_thread():
            return None
        guilty, culprit = self._blame(failed)
        if guilty is self._summaries[-1]:
            return None
        culprit = replace(culprit, trace_id=guilty.trace_id, path=[])
        return culprit if self._may_quote else culprit_without_text(culprit)

    def fail_by(self, failed: Sequence[Reading]) -> tuple[TurnSummary, Attribution] | None:
        """The verdict for scores on the whole conversation. None if the turn that they are about has failed already."""
        guilty, culprit = self._blame(failed, is_on_all=True)
        if guilty.culprit or any(summary.blames == guilty.trace_id for summary in self._summaries):
            return None
        verdict, complaints = self._verdict(guilty, culprit), [reading.score for reading in failed]
        return guilty, finalize(replace(verdict, score=failed[0].value, scored_by="evaluation", complaints=complaints))

    def _blame(self, failed: Sequence[Reading], *, is_on_all: bool = False) -> tuple[TurnSummary, Culprit]:
        mask = Mask(self._context.settings.privacy.patterns)
        explanation = mask(" ".join(reading.score.explanation or "" for reading in failed)[:2000])
        fault = complained_of(self._turns, explanation)
        if fault.variant == "last-answer":
            # With nothing else to go by, a fault that is known is a better guess.
            last = len(self._turns) - 1
            start = 0 if is_on_all else self._turns.index(fault.turn)
            for index in range(last, start - 1, -1):
                if (owner := self._owners[index]).culprit and owner.blames == owner.trace_id:
                    return owner, owner.culprit
                if shown := fault_shown_by(self._turns, index):
                    fault = shown
                    break
        guilty = self._owner(fault)
        return guilty, guilty.culprit or self._examine(fault).culprits()[0]

    @property
    def _may_quote(self) -> bool:
        """A verdict may quote any of the turns, so it is held to the strictest."""
        is_open = self._context.settings.privacy.quotes == "always"
        return is_open or all(summary.spans_carry_content for summary in self._summaries)

    def _is_one_thread(self) -> bool:
        return self._turns[-1].follows(self._turns[-2])

    def _is_counted(self, fault: Fault) -> bool:
        """The turns between failed over the same tool, which is this fault seen from there."""
        tool = fault.call and fault.call.name
        later = self._owners[self._turns.index(fault.turn) :]
        return any(owner.culprit and owner.culprit.component == tool for owner in later)

    def _owner(self, fault: Fault) -> TurnSummary:
        return self._owners[self._turns.index(fault.turn)]

    def _examine(self, fault: Fault) -> Examination:
        trace, context = self._owner(fault).trace, self._context
        muted = context.rules.of("mute", trace.service)
        report = report_of(fault, {node.id: node for node in trace.nodes})
        return examine_report(trace, DETECTOR, report, context.settings.evidence, muted)

    def _verdict(self, guilty: TurnSummary, culprit: Culprit) -> Attribution:
        return Attribution(
            trace_id=guilty.trace_id,
            service=guilty.key[0],
            outcome="failed",
            score=None,
            scored_by="evidence",
            method=self._context.settings.diagnosis.method,
            culprits=[culprit],
            trace=replace(guilty.trace, spans_carry_content=self._may_quote),
            mask=Mask(self._context.settings.privacy.patterns),
        )
