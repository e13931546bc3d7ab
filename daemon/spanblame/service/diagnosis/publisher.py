"""The one way by which a verdict, first or revised, reaches the ledger, the metrics, the log and the baseline."""

import asyncio
import time
from collections.abc import Callable, Sequence

import structlog

from spanblame.engine import Context, Result, State, result_of
from spanblame.engine.assess import assess_unread
from spanblame.engine.entries import message
from spanblame.service.backends import verdicts
from spanblame.service.diagnosis.baseline import BaselineLearner
from spanblame.service.diagnosis.scorekeeper import Unread
from spanblame.service.telemetry.logs import log_verdict
from spanblame.service.telemetry.metrics import Metrics
from spanblame.trace import Attribution
from spanblame_otlp.pipeline import Pipeline
from spanblame_otlp.processor import Message

# Its name in the spool's outbox.
LEDGER = "ledger"

log = structlog.get_logger()


class Publisher:
    def __init__(
        self, metrics: Metrics, baseline: BaselineLearner, on_verdict: Callable[[Attribution], None] | None
    ) -> None:
        self._metrics, self.learner, self._on_verdict = metrics, baseline, on_verdict
        # The outbox's consumers that write verdicts to a backend.
        self.backends: Sequence[str] = ()
        self._late: asyncio.Queue[Result] = asyncio.Queue()

    def messages(self, results: Sequence[Result]) -> list[Message]:
        """What must be committed with the results."""
        entries = [result.entry for result in results if result.entry]
        messages = [Message(LEDGER, message.encode(message.Message(time.time(), entries)))] if entries else []
        if self.backends:
            bodies = (verdicts.encode(span) for result in results if (span := result.annotations.span))
            messages += [Message(name, body) for body in bodies if body for name in self.backends]
        return messages

    def publish(self, result: Result) -> None:
        """Call it once the result is on disk."""
        verdict, change = result.verdict, result.revision.change
        self._metrics.count_result(result)
        if change is None:
            return
        log_verdict(verdict, revised=change != "first")
        if result.sample is not None:
            self.learner.learn(result.sample, failed=verdict.outcome == "failed")
        elif change == "failed_late":
            self.learner.retract(verdict.trace_id)
        try:
            if self._on_verdict:
                self._on_verdict(verdict)
        except Exception:
            log.exception("a listener failed on a verdict", trace_id=verdict.trace_id)

    def publish_later(self, result: Result) -> None:
        """For a result that no close of its trace brought."""
        self._late.put_nowait(result)

    def fail_unread(self, unread: Unread, context: Context) -> None:
        """It counts as a late failure, since its trace was counted when it closed, or never came."""
        verdict = assess_unread(unread.trace_id, unread.service, unread.failed, context)
        self.publish_later(result_of(verdict, (), context, State("unscored")))

    async def run(self, pipeline: Pipeline) -> None:
        while True:
            results = [await self._late.get(), *(self._late.get_nowait() for _ in range(self._late.qsize()))]
            await self.emit(pipeline, results)

    async def emit(self, pipeline: Pipeline, results: Sequence[Result]) -> None:
        spans = [span for result in results if (span := result.annotations.span)]
        await pipeline.emit(spans, self.messages(results))
        for result in results:
            self.publish(result)
