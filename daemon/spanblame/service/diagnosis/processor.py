"""Drives the engine for the pipeline: from closed traces, through the workers and the model, to decisions."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import structlog
from msgspec import structs

from spanblame.engine import Context, Engine, Result, result_of
from spanblame.engine.annotations import NO_ANNOTATIONS
from spanblame.engine.assess import assess_unread
from spanblame.engine.conversation.summaries import with_verdict
from spanblame.engine.worker import records_of
from spanblame.scoring import failing
from spanblame.service.conversation.reviewer import Reviewer
from spanblame.service.diagnosis.model_queue import ModelQueue
from spanblame.service.diagnosis.prefilter import ChunkSummary, Unopened, scan
from spanblame.service.diagnosis.publisher import Publisher
from spanblame.service.diagnosis.replayer import Replayer
from spanblame.service.diagnosis.sampler import Sampler
from spanblame.service.diagnosis.scorekeeper import Scorekeeper
from spanblame.service.telemetry.logs import one_write
from spanblame.service.telemetry.metrics import Metrics
from spanblame.service.threads import in_thread
from spanblame.trace import Score
from spanblame.trace.turn import PackedTurn
from spanblame.workers.pool import Failure, Pool
from spanblame_otlp.processor import ClosedTrace, Decision, Scan
from spanblame_otlp.records import Record, Signal

# The pipeline's load at which model calls are shed, and at which reading is.
SHED_MODEL_AT, SHED_READING_AT = 0.5, 0.9
# A worker is given about this much at a time, which takes it a tenth of a second.
SLICE_BYTES = 2**20
SLOW_BYTES = 4 * 2**20
MAX_ARRIVALS = 50_000

log = structlog.get_logger()


@dataclass(slots=True)
class Case:
    trace: Unopened
    # None if the trace is no agent's, or has failed already.
    result: Result | None = None
    needs_reading: bool = False

    @property
    def conversation_scores(self) -> list[Score]:
        """Those of an evaluator's own trace. On an agent's trace they are that turn's."""
        if self.result or self.trace.previous.outcome:
            return []
        return [replace(score, service=self.trace.service) for score in self.trace.scores if score.conversation_id]


class DiagnosisProcessor:
    def __init__(
        self,
        engine: Callable[[], Engine],
        pool: Pool,
        scorekeeper: Scorekeeper,
        publisher: Publisher,
        replayer: Replayer,
        reviewer: Reviewer,
        metrics: Metrics,
    ) -> None:
        """`engine` gives the current one, with all that has been learnt in its context."""
        self._engine, self._pool, self._scorekeeper = engine, pool, scorekeeper
        self._publisher, self._replayer, self._metrics = publisher, replayer, metrics
        self.model_queue, self.sampler = ModelQueue(metrics), Sampler(metrics)
        self._reviewer = reviewer
        self._threads = ThreadPoolExecutor(pool.size, "worker")
        self._is_shedding = False
        # The ledger takes these as pending.
        self.arrivals = deque[bytes](maxlen=MAX_ARRIVALS)

    @property
    def concurrency(self) -> int:
        return self._pool.size + 1

    def scan(self, signal: Signal, request: bytes, records: Sequence[Record]) -> Scan:
        if signal is Signal.METRICS:
            return Scan()
        found = scan(request, records, self._engine().context.score_finder, self._scorekeeper)
        for summary in found.summaries.values():
            name = summary.conversation_id
            if name is not None and not self._reviewer.expect(summary.service, name, summary.times):
                summary.conversation_id = None
        return found

    def accepted(self, summaries: Sequence[ChunkSummary | None]) -> None:
        """Scores are counted when their trace closes, since only then is their service known."""
        self.arrivals.extend(summary.trace_id for summary in summaries if summary)

    async def process(self, traces: Sequence[ClosedTrace], load: float) -> AsyncGenerator[Sequence[Decision], None]:
        engine = self._engine()
        cases = [self._triage(Unopened(closed, engine.context), engine.context, load) for closed in traces]
        unread = [case for case in cases if case.needs_reading]
        await asyncio.gather(*(self._read(part, engine.context) for part in _slices(unread)))
        await self._read_after_earlier_turns(unread, engine.context)
        ready, slow = [], set()
        for case in cases:
            if case.result and case.result.wants_model:
                slow.add(asyncio.create_task(self._consult(case, case.result, engine, load)))
            else:
                ready.append(case)
        try:
            while True:
                yield self._decisions(ready)
                # Only now are they on disk, so that a restart cannot publish one again.
                with one_write():
                    for case in ready:
                        self._publish(case, engine.context)
                if not slow:
                    break
                done, slow = await asyncio.wait(slow, return_when=asyncio.FIRST_COMPLETED)
                ready = [task.result() for task in done]
        finally:
            for task in slow:
                task.cancel()

    def _triage(self, trace: Unopened, context: Context, load: float) -> Case:
        """Settles what needs no worker."""
        if trace.previous.outcome == "failed" or not trace.closed.has_spans:
            return Case(trace)
        is_overloaded = load > SHED_READING_AT
        if trace.is_passed and (is_overloaded or not self._wants_pass(trace, context)):
            verdict = assess_unread(trace.closed.id.hex(), trace.service, trace.readings, context)
            return Case(trace, result_of(verdict, (), context, trace.previous))
        if not is_overloaded or trace.may_be_failed:
            self._is_shedding &= load > SHED_MODEL_AT
            return Case(trace, needs_reading=True)
        if not self._is_shedding:
            log.warning("diagnosis is over capacity; until it catches up, only a sample of the traces is read")
        self._is_shedding = True
        self._metrics.count("diagnosis_errors", "overload")
        return Case(trace, _unread(trace, context))

    def _wants_pass(self, trace: Unopened, context: Context) -> bool:
        is_turn = trace.may_be_turn and self._reviewer.reuse.may_converse(trace.service)
        return is_turn or context.wants_passes(trace.service) or self._publisher.learner.takes_pass(trace.service)

    async def in_worker(self, jobs: Sequence[object], context: Context, is_slow: bool = False) -> list[Any]:
        timeout = context.settings.diagnosis.timeout
        return await asyncio.wrap_future(self._threads.submit(self._pool.map, jobs, context, timeout, is_slow))

    async def _read(self, cases: Sequence[Case], context: Context) -> None:
        # To unpickle a summary, a worker would have to import the whole daemon.
        closed = [structs.replace(case.trace.closed, summaries=()) for case in cases]
        results = await self.in_worker(closed, context, any(trace.size > SLOW_BYTES for trace in closed))
        for case, result in zip(cases, results, strict=True):
            if isinstance(result, Failure):
                self._metrics.count("diagnosis_errors", "timeout" if result.reason == "timeout" else "error")
                log.warning("a trace goes out unjudged", trace_id=case.trace.closed.id.hex(), **result._asdict())
                result = await in_thread(_unread, case.trace, context)
            case.result = result

    async def _read_after_earlier_turns(self, cases: Sequence[Case], context: Context) -> None:
        """Only a failure and the model's answer can depend on them, so a turn that passes is read once."""
        results = [case.result for case in cases if case.result and case.result.turn]
        if earlier := results and await self._reviewer.earlier_turns(results):
            doubtful = [case for case in cases if case.trace.closed.id.hex() in earlier]
            await self._read(doubtful, replace(context, earlier_turns=earlier))

    async def _consult(self, case: Case, first: Result, engine: Engine, load: float) -> Case:
        closed, previous = case.trace.closed, case.trace.previous

        def ask() -> Result:
            result = result_of(engine.consult(first.verdict), records_of(closed), engine.context, previous)
            turn = first.turn and PackedTurn.of(with_verdict(first.turn.unpacked(), result.verdict))
            return structs.replace(result, sample=first.sample, turn=turn)

        case.result = await self.model_queue.run(ask, closed.size, shed=load > SHED_MODEL_AT) or first
        return case

    def _decisions(self, cases: Sequence[Case]) -> list[Decision]:
        decisions = []
        for case in cases:
            if case.result and (entry := case.result.entry):
                entry.ended_at = entry.ended_at or case.trace.ended_at
        # The ledger's entries travel together, with the first decision. All are committed at once.
        for case in cases:
            case.result = case.result and self._reviewer.settle(case.result)
        results = [case.result for case in cases if case.result]
        on_conversations = [score for case in cases for score in case.conversation_scores]
        outbox = self._publisher.messages(results) + self._reviewer.messages(results, on_conversations)
        for case in cases:
            closed, result = case.trace.closed, case.result
            state = result.revision.state.encode() if result else closed.state
            added = result.annotations if result else NO_ANNOTATIONS
            fallback = added.appended.record if added.appended else None
            decisions.append(Decision(closed.id, state, added.on_spans, fallback, added.logs, outbox))
            outbox = []
        return decisions

    def _publish(self, case: Case, context: Context) -> None:
        trace, result = case.trace, case.result
        if result and (result.revision.change or result.verdict.outcome != "unscored"):
            is_failed = result.revision.state.outcome == "failed"
            self._scorekeeper.judged(trace.closed.id, result.verdict.service, trace.scores, failed=is_failed)
            self._publisher.publish(result)
            if result.revision.change == "first":
                self.sampler.observe(result.verdict)
            self._replayer.offer(result, trace.closed, context)
        elif trace.scores and not case.conversation_scores:
            is_failed = trace.previous.outcome == "failed"
            if unread := self._scorekeeper.unjudged(trace.closed.id, trace.service, trace.scores, failed=is_failed):
                self._publisher.fail_unread(unread, context)


def _slices(cases: Sequence[Case]) -> Iterator[Sequence[Case]]:
    start = size = 0
    for end, case in enumerate(cases, 1):
        if (size := size + case.trace.closed.size) >= SLICE_BYTES or end == len(cases):
            yield cases[start:end]
            start, size = end, 0


def _unread(trace: Unopened, context: Context) -> Result:
    """A failing score counts all the same. A passing one does not, since a worse one may be among the records."""
    failed = failing(trace.readings)
    verdict = assess_unread(trace.closed.id.hex(), trace.service, failed, context, trace.root_id)
    return result_of(verdict, trace.closed.records() if failed else (), context, trace.previous)
