"""Runs the ledger inside the daemon: its writer, its retention, its webhook, and the pages over it."""

import asyncio
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import structlog

from spanblame.learning import Learner
from spanblame.ledger import Ledger, UnavailableError, Writer
from spanblame.llm import Model
from spanblame.service.diagnosis.publisher import LEDGER
from spanblame.service.storage.model_watcher import ModelWatcher
from spanblame.service.storage.rules import RuleWatcher
from spanblame.service.storage.trust_metrics import TrustMetrics
from spanblame.service.telemetry.metrics import Metrics
from spanblame.service.threads import in_thread
from spanblame.service.webhook import Webhook
from spanblame.settings import Settings
from spanblame.trace import InputError
from spanblame.web import create_app, sign_in_link, web_token
from spanblame_otlp.outbox import Outbox

RULES_SECONDS, BUDGET_SECONDS, TRUST_SECONDS = 1, 2, 15
FEEDBACK_SECONDS, RECONCILE_SECONDS, TRIM_SECONDS = 30, 60, 300
# Under a second, and not by much, since most of a batch's cost is fixed.
WRITE_SECONDS = 0.8
BACKLOG_BYTES = 2**19
STOP_SECONDS = 5

log = structlog.get_logger()


class LedgerService:
    def __init__(self, settings: Settings, metrics: Metrics, model: Callable[[], Model]) -> None:
        self._settings, self._metrics, self._model = settings, metrics, model
        self._token = web_token(settings)
        url = settings.ledger.webhook
        self._webhook = url and Webhook(
            url.get_secret_value(), settings.ledger.webhook_interval, settings.web.public_url
        )
        self._tasks: list[asyncio.Task[None]] = []
        self._learner = learner = Learner(settings.governance.auto_promote)
        self.ledger = Ledger.open(settings, create=True)
        self.watcher = RuleWatcher(self.ledger)
        self.model_watcher = ModelWatcher(self.ledger, model)
        self.writer = Writer(self.ledger.database, self._webhook.tell if self._webhook else None, learner)
        self._is_available, self._stopping = True, asyncio.Event()
        self.trust = TrustMetrics(self.ledger)
        metrics.registry.register(self.trust)
        self.app = create_app(self.ledger, settings, self._token)

    async def start(self, outbox: Outbox, arrivals: deque[bytes]) -> None:
        """Refuses a ledger from a newer release. One that is down stops nothing, and the writer waits for it."""
        try:
            await asyncio.to_thread(self.ledger.database.migrate)
            await asyncio.to_thread(self.watcher.refresh)
            await asyncio.to_thread(self.model_watcher.share_budget)
            await asyncio.to_thread(self.model_watcher.read_feedback)
        except UnavailableError as error:
            self._note_outage(error)
        else:
            self._note_outage(None)
        for outcome in ("written", "dropped"):
            self._metrics.count("ledger_verdicts", outcome, amount=0)
        limits = self._settings.ledger
        work = [
            self._write(outbox),
            repeat(WRITE_SECONDS, self._note_pending, arrivals, when=lambda: arrivals),
            repeat(TRIM_SECONDS, self.ledger.delete.trim, limits.retention, limits.max_size),
            repeat(TRUST_SECONDS, self.trust.refresh),
            repeat(RULES_SECONDS, self.watcher.refresh),
            repeat(RECONCILE_SECONDS, self._learner.reconcile, self.ledger),
            repeat(BUDGET_SECONDS, self.model_watcher.share_budget, when=lambda: self._model().is_set),
            repeat(FEEDBACK_SECONDS, self.model_watcher.read_feedback),
        ]
        self._tasks = [asyncio.create_task(job) for job in (*work, *([self._webhook.run()] if self._webhook else []))]

    async def stop(self, outbox: Outbox) -> None:
        """Stores what is left, if the database answers in time. The rest waits in the spool."""
        self._stopping.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(STOP_SECONDS):
                while self._tasks and self._is_available and outbox.pending(LEDGER):
                    await asyncio.sleep(0.02)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        with suppress(TimeoutError, UnavailableError):
            await asyncio.wait_for(in_thread(self.model_watcher.share_budget), BUDGET_SECONDS)
        self.ledger.close()

    async def has_failed(self, trace_id: str) -> bool:
        with suppress(InputError):
            return self._is_available and await in_thread(self.ledger.diagnoses.get, trace_id) is not None
        return False

    def sign_in_link(self, port: int) -> str:
        return sign_in_link(self._settings, port, self._token)

    def announce(self, port: int) -> None:
        """The link holds the token, so it goes only to a person, and never where logs are collected."""
        if sys.stderr.isatty() and self._settings.log.format != "json":
            print(f"\n  Pages: {self.sign_in_link(port)}\n", file=sys.stderr)

    async def _write(self, outbox: Outbox) -> None:
        while True:
            rows, written, dropped = await outbox.read(LEDGER), self.writer.written, self.writer.dropped
            try:
                await in_thread(self.writer.write, [(f"{outbox.spool_id}:{number}", body) for number, body in rows])
            except InputError as error:
                # An outage, or a schema that a newer replica has migrated.
                self._note_outage(error)
                await asyncio.sleep(WRITE_SECONDS)
                continue
            self._note_outage(None)
            self._metrics.count("ledger_verdicts", "written", amount=self.writer.written - written)
            self._metrics.count("ledger_verdicts", "dropped", amount=self.writer.dropped - dropped)
            await outbox.ack(LEDGER, rows[-1][0])
            if outbox.pending(LEDGER) < BACKLOG_BYTES:
                with suppress(TimeoutError):
                    async with asyncio.timeout(WRITE_SECONDS):
                        await self._stopping.wait()

    def _note_pending(self, arrivals: deque[bytes]) -> None:
        if trace_ids := {arrivals.popleft().hex() for _ in range(len(arrivals))}:
            self.writer.note_pending(trace_ids)

    def _note_outage(self, error: InputError | None) -> None:
        if error and self._is_available:
            log.warning("the ledger is unavailable; spans flow, and verdicts wait in the spool", reason=str(error))
        elif not error and not self._is_available:
            log.info("the ledger is back")
        self._is_available = error is None
        self._metrics.set("ledger_available", value=self._is_available)


async def repeat(
    seconds: float, work: Callable[..., object], *arguments: object, when: Callable[[], object] = lambda: True
) -> None:
    """A fault costs one turn. While the ledger is down, what was last read serves, and the writer tells of it."""
    while True:
        try:
            with suppress(UnavailableError):
                if when():
                    await in_thread(work, *arguments)
        except Exception:
            log.exception("some upkeep of the ledger failed", work=work.__qualname__)
        await asyncio.sleep(seconds)
