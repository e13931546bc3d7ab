"""Takes verdicts from the outbox to a backend. A crash may send one twice, and the backend keeps it once."""

import asyncio
import json
import time
from collections.abc import Sequence

import structlog
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, Span

from spanblame.dialects.payloads.values import attributes, first
from spanblame.engine.annotations import APPENDED_NAME
from spanblame.formats.backends.base import BackendError, Verdict, Written
from spanblame.service.backends.link import Link
from spanblame_otlp.pipeline import Pipeline
from spanblame_otlp.processor import Message
from spanblame_otlp.records import Record

MAX_SPAN_WAIT_SECONDS = 3600
"""Seconds that Phoenix may go on lacking a verdict's span: the verdict is not written there."""
BATCH = 100
PAUSE_SECONDS, MAX_PAUSE_SECONDS = 2, 60
# The backend is up, and will never take what it was sent.
REFUSALS = (400, 413, 422)
DETAILS = ("score", "scored_by", "signature", "culprit.name", "culprit.trace_id", "detector", "confidence")

log = structlog.get_logger()


def encode(appended: Record) -> bytes | None:
    """Made from the span that carries the verdict, so that no more leaves this way than the export lets out."""
    span = Span.FromString(appended.payload)
    if span.name != APPENDED_NAME:
        return None
    # The diagnosis, and its first culprit.
    said = attributes(span.events[1].attributes) | attributes(span.events[0].attributes)
    said = {key.removeprefix("spanblame."): value for key, value in said.items()}
    resource = attributes(ResourceSpans.FromString(appended.origin.resource).resource.attributes)
    verdict = Verdict(
        span.trace_id.hex(),
        span.parent_span_id.hex(),
        span.end_time_unix_nano / 1e9,
        said["fix_type"],
        " ".join(filter(None, (said.get("summary"), said.get("suggestion")))),
        {key: said[key] for key in DETAILS if key in said},
        first(resource, ("langfuse.environment", "deployment.environment.name", "deployment.environment")),
    )
    return _body(verdict, None)


def _body(verdict: Verdict, missing_since: float | None) -> bytes:
    return json.dumps({"verdict": verdict._asdict(), "missing_since": missing_since}).encode()


class VerdictWriter:
    def __init__(self, link: Link, pipeline: Pipeline) -> None:
        self._link, self._pipeline = link, pipeline

    async def run(self) -> None:
        outbox, name = self._pipeline.outbox, self._link.name
        while True:
            rows, written = await outbox.read(name), 0
            for start in range(0, len(rows), BATCH):
                batch = rows[start : start + BATCH]
                written += await self._deliver([body for _, body in batch])
                await outbox.ack(name, batch[-1][0])
            if not written:
                await asyncio.sleep(PAUSE_SECONDS)

    async def _deliver(self, bodies: Sequence[bytes]) -> int:
        """One whose span is not there yet goes to the back of the queue, so that it holds up no other."""
        waiting = [(Verdict(**row["verdict"]), row["missing_since"]) for row in map(json.loads, bodies)]
        missing, rejected = await self._write([verdict for verdict, _ in waiting])
        now = time.time()
        again = [
            Message(self._link.name, _body(verdict, since or now))
            for verdict, since in waiting
            if verdict in missing and now - (since or now) < MAX_SPAN_WAIT_SECONDS
        ]
        if again:
            await self._pipeline.emit([], again)
        written, expired = len(waiting) - len(missing) - rejected, len(missing) - len(again)
        for outcome, amount in {"written": written, "rejected": rejected, "no_span": expired}.items():
            self._link.metrics.count("backend_verdicts", self._link.name, outcome, amount=amount)
        if rejected or expired:
            log.warning("verdicts were not written", backend=self._link.name, rejected=rejected, no_span=expired)
        return written

    async def _write(self, verdicts: Sequence[Verdict]) -> Written:
        """Waits out an outage. A batch that is refused is sent again one by one."""
        pause = PAUSE_SECONDS
        while True:
            try:
                return await self._link.call("write", self._link.store.write, verdicts)
            except BackendError as error:
                if error.status in REFUSALS:
                    break
            await asyncio.sleep(pause)
            pause = min(2 * pause, MAX_PAUSE_SECONDS)
        if len(verdicts) == 1:
            return Written(rejected=1)
        parts = [await self._write([verdict]) for verdict in verdicts]
        return Written([verdict for part in parts for verdict in part.missing], sum(part.rejected for part in parts))
