"""Looks at records as they arrive: which traces are an agent's, and what scores they carry."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

from msgspec import Struct

from spanblame.dialects import is_agent_record, service_of
from spanblame.dialects.conventions.sessions import conversation_id_of
from spanblame.dialects.otlp import NO_SERVICE, times_of
from spanblame.dialects.registry import agent_markers
from spanblame.engine import Context, State
from spanblame.scoring import Reading, ScoreFinder, deciding
from spanblame.service.diagnosis.scorekeeper import Scorekeeper
from spanblame.trace import Score
from spanblame_otlp.processor import ClosedTrace, Scan
from spanblame_otlp.records import Record, Signal, holds_any
from spanblame_otlp.search import holding


class ChunkSummary(Struct):
    """Of one trace's records in one request."""

    trace_id: bytes
    service: str
    # The span with no parent, or a remote one.
    root_id: str | None
    # They have no explanation, since summaries stay in memory.
    scores: tuple[Score, ...]
    # Empty if it may have one that only reading would find.
    conversation_id: str | None = None
    # When the root began and ended.
    times: tuple[float, float] | None = None


def scan(request: bytes, records: Sequence[Record], finder: ScoreFinder, scorekeeper: Scorekeeper) -> Scan:
    # Most requests hold neither, and then no record is looked at.
    markers = [marker for marker in finder.markers if holds_any(request, [marker])]
    if not records or not (markers or holds_any(request, agent_markers())):
        return Scan()
    internal = scorekeeper.note_responses(records) if records[0].signal is Signal.TRACES else []
    own: defaultdict[bytes, list[Score]] = defaultdict(list)
    for record in holding(records, markers):
        for score in finder.scores_in(record):
            if record.trace_id and score.trace_id == record.trace_id.hex():
                own[record.trace_id].append(score)
            else:
                internal += scorekeeper.forward(record, score)
    by_trace: defaultdict[bytes, list[Record]] = defaultdict(list)
    for trace_id, run in groupby(records, attrgetter("trace_id")):
        by_trace[trace_id] += run
    summaries = {
        trace_id: _summary(group, own.get(trace_id, ()))
        for trace_id, group in by_trace.items()
        if trace_id in own or (trace_id and _is_agents(group))
    }
    # These take scores to other traces than those that carried them.
    for record in internal:
        added = _summary([record], finder.scores_in(record))
        if (summary := summaries.setdefault(record.trace_id, added)) is not added:
            summary.scores += added.scores
    return Scan(frozenset(summaries), summaries, internal)


def _is_agents(records: Sequence[Record]) -> bool:
    """A search costs more to start than to run, so unless the first record tells, all are searched as one."""
    return is_agent_record(records[0]) or holds_any(b"".join([record.payload for record in records]), agent_markers())


def _summary(records: Sequence[Record], scores: Sequence[Score]) -> ChunkSummary:
    first = records[0]
    spans = records if first.signal is Signal.TRACES else ()
    roots = [span for span in spans if not span.parent_id or span.remote_parent]
    kept = tuple([replace(score, explanation=None) if _may_forget(score) else score for score in scores])
    if not roots:
        return ChunkSummary(first.trace_id, service_of(records[-1:]), None, kept, conversation_id_of(first))
    if (conversation_id := conversation_id_of(root := roots[0])) is None and first is not root:
        conversation_id = conversation_id_of(first)
    start, end = times_of(root)
    times = start / 1e9, end / 1e9
    return ChunkSummary(first.trace_id, service_of(roots), root.span_id.hex(), kept, conversation_id, times)


def _may_forget(score: Score) -> bool:
    """A trace's own scores are read again with it. One on a whole conversation goes on from its summary."""
    return bool(score.explanation) and not score.conversation_id


class Unopened:
    """What is known of a closed trace without reading it."""

    def __init__(self, closed: ClosedTrace, context: Context) -> None:
        self.closed, self.previous = closed, State.decode(closed.state)
        known: list[ChunkSummary] = list(filter(None, closed.summaries))
        self._roots = [summary for summary in known if summary.root_id]
        services = [summary.service for summary in self._roots + known if summary.service != NO_SERVICE]
        self.service = services[0] if services else NO_SERVICE
        root = self._roots[0] if self._roots else None
        self.root_id, self.ended_at = (root.root_id or "", root.times and root.times[1]) if root else ("", None)
        self.may_be_turn = False
        # Those that came since it last closed.
        self.scores: list[Score] = []
        for summary in known:
            self.may_be_turn |= summary.conversation_id is not None
            self.scores += summary.scores
        if None in closed.summaries and not closed.has_spans:
            # A restart loses summaries, and no worker reads a trace that has no spans.
            found = (score for record in closed.records() for score in context.score_finder.scores_in(record))
            self.scores = [score for score in found if score.trace_id == closed.id.hex()]
        self.readings: list[Reading] = context.read_scores(self.scores, self.service)

    @property
    def is_passed(self) -> bool:
        """Its own score passes it, and there is no doubt about that or about its service."""
        if not self.closed.complete or None in self.closed.summaries or len(self._roots) != 1:
            return False
        return (reading := deciding(self.readings)) is not None and reading.outcome == "passed"

    @property
    def may_be_failed(self) -> bool:
        """Whether a score may fail it. A late score's service is not known here, and a restart loses summaries."""
        if None in self.closed.summaries or (self.previous.outcome and self.scores):
            return True
        return any(reading.outcome == "failed" for reading in self.readings)
