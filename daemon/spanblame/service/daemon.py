"""Puts the daemon's parts together, and starts and stops them in order."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING

import structlog
from starlette.applications import Starlette

from spanblame.dialects.registry import dialects
from spanblame.engine import Engine
from spanblame.llm import Model
from spanblame.scoring import score_record
from spanblame.service.backends.link import open_links
from spanblame.service.backends.scores import ScorePoller
from spanblame.service.backends.verdicts import VerdictWriter
from spanblame.service.conversation.reviewer import CONSUMERS, Reviewer
from spanblame.service.diagnosis.baseline import BaselineLearner
from spanblame.service.diagnosis.model_queue import check_model_soon
from spanblame.service.diagnosis.processor import DiagnosisProcessor
from spanblame.service.diagnosis.publisher import LEDGER, Publisher
from spanblame.service.diagnosis.replayer import Replayer
from spanblame.service.diagnosis.scorekeeper import Scorekeeper
from spanblame.service.endpoints import auth_from, check_not_self, exporter_from
from spanblame.service.kafka import kafka_receiver
from spanblame.service.routes import score_route, status_routes
from spanblame.service.telemetry.logs import configure_logging
from spanblame.service.telemetry.metrics import Metrics
from spanblame.settings import Settings
from spanblame.trace import Attribution, InputError, Score
from spanblame.workers.pool import Pool
from spanblame_otlp.pipeline import Destination, ForwardMode, Limits, Pipeline
from spanblame_otlp.receivers.base import ListenError, RequestLimiter
from spanblame_otlp.receivers.grpc import GrpcReceiver
from spanblame_otlp.receivers.http import HttpReceiver
from spanblame_otlp.receivers.http_server import HttpServer
from spanblame_otlp.spool.file import SpoolError

if TYPE_CHECKING:
    from spanblame.service.storage.ledger import LedgerService

FORWARD = {"annotate": ForwardMode.AFTER_DECISION, "append": ForwardMode.AT_ONCE, "verdicts": ForwardMode.NEVER}
RELOADABLE = ("scoring", "diagnosis", "evidence", "policies", "llm", "judge", "privacy", "log")
UPKEEP_SECONDS = 1
WORKER = "spanblame.engine.worker"

log = structlog.get_logger()


class Daemon:
    """The whole daemon, inside the caller's event loop. It takes over the process's logging."""

    _engine: Engine
    learner: BaselineLearner
    scorekeeper: Scorekeeper

    def __init__(self, settings: Settings, *, on_verdict: Callable[[Attribution], None] | None = None) -> None:
        self.settings = settings
        self.grpc_port = self.http_port = self.web_port = 0
        self.metrics = Metrics()
        self.ledger_service: LedgerService | None = None
        # Set if a part that the daemon cannot do without has ended.
        self.broken = asyncio.Event()
        self._on_verdict = on_verdict
        self._parts = AsyncExitStack()
        self._ready = False

    async def start(self) -> None:
        """Raises InputError, with nothing left running, if the settings cannot work."""
        configure_logging(self.settings.log)
        check_not_self(self.settings)
        async with AsyncExitStack() as parts:
            await self._start_core(parts)
            await self._start_servers(parts)
            self._parts = parts.pop_all()
        self._ready = True
        receive = self.settings.receive
        receivers = {"grpc": _with_port(receive.grpc, self.grpc_port), "http": _with_port(receive.http, self.http_port)}
        if self.ledger_service:
            self.ledger_service.app.state.receivers = receivers
        log.info(
            "ready",
            **receivers,
            web=_with_port(self.settings.web.address, self.web_port),
            export=[destination.label for destination in self.settings.export.destinations],
        )

    async def stop(self) -> None:
        """Stops receiving, judges the traces that seem over, and delivers what it can."""
        self._ready = False
        await self._parts.aclose()

    def reload(self, settings: Settings) -> None:
        """The one place where the engine is swapped. Raises InputError, and changes nothing, if it cannot be."""
        merged = self.settings.model_copy(update={name: getattr(settings, name) for name in RELOADABLE})
        self._engine = _new_engine(merged, self._engine.model.under(merged.llm))
        self.scorekeeper.settings = self.settings = merged
        self._processor.sampler.refresh(self._engine)
        self.learner.half_life = merged.evidence.half_life
        configure_logging(merged.log)
        if fixed := [name for name, section in settings if section != getattr(merged, name)]:
            log.warning("these sections change only at a restart", sections=fixed)

    def engine(self) -> Engine:
        """With all that has been learnt so far in its context."""
        self._engine.update(
            rules=self.ledger_service.watcher.rules if self.ledger_service else self._engine.context.rules,
            baseline=self.learner.baseline,
            profiles=self.scorekeeper.profiles,
            selection=self._processor.sampler.selection,
            feedback=self.ledger_service.model_watcher.feedback
            if self.ledger_service
            else self._engine.context.feedback,
            shared_ids=self.reviewer.reuse.shared,
            keeps_traces=self._on_verdict is not None,
        )
        return self._engine

    async def _start_core(self, parts: AsyncExitStack) -> None:
        settings = self.settings
        # The workers load their libraries while all else starts.
        self.pool = Pool(f"{WORKER}:work", settings.diagnosis.workers, f"{WORKER}:prepare")
        parts.callback(self.pool.close)
        self.pool.start()
        # Plug-ins load now, so that the first request does not wait for them.
        dialects()
        self._engine = _new_engine(settings, Model(settings.llm, registry=self.metrics.registry))
        self.learner = BaselineLearner(settings)
        self.scorekeeper = Scorekeeper(settings, self.metrics)
        self._publisher = Publisher(self.metrics, self.learner, self._on_verdict)
        self._links = open_links(settings, self.metrics, parts)
        self._publisher.backends = [link.name for link in self._links if link.settings.write_verdicts]
        self._replayer = Replayer(settings, self.engine, self._publisher, self.metrics)
        self.reviewer = Reviewer(self.engine, self._publisher, self.scorekeeper, self.metrics)
        self._processor = DiagnosisProcessor(
            self.engine, self.pool, self.scorekeeper, self._publisher, self._replayer, self.reviewer, self.metrics
        )
        self.reviewer.in_worker = self._processor.in_worker
        self.pipeline = await self._open_pipeline()
        parts.push_async_callback(self.pipeline.close)
        parts.push_async_callback(self.learner.stop)
        await self.learner.start()
        parts.push_async_callback(asyncio.to_thread, self.scorekeeper.save)
        if settings.ledger.enabled:
            # Slow to import.
            from spanblame.service.storage.ledger import LedgerService

            self.ledger_service = LedgerService(settings, self.metrics, lambda: self._engine.model)
            self.reviewer.store = self.ledger_service.ledger.conversations
            parts.push_async_callback(self.ledger_service.stop, self.pipeline.outbox)
            await self.ledger_service.start(self.pipeline.outbox, self._processor.arrivals)
        self._processor.sampler.refresh(self._engine)
        await asyncio.to_thread(self.pool.prepare, self.engine().context)

    async def _open_pipeline(self) -> Pipeline:
        settings = self.settings
        limits = Limits(**dict(settings.assembly), max_spool=settings.spool.max_size)
        destinations = [
            Destination(destination.label, exporter_from(destination), destination.optional)
            for destination in settings.export.destinations
        ]
        mode, consumers = FORWARD[settings.export.mode], [*CONSUMERS, *([LEDGER] if settings.ledger.enabled else [])]
        consumers += self._publisher.backends
        try:
            return await asyncio.to_thread(
                Pipeline, settings.data_folder, limits, mode, self._processor, destinations, self.metrics, consumers
            )
        except SpoolError as error:
            raise InputError(f"{error} (--data-dir)") from error

    async def _start_servers(self, parts: AsyncExitStack) -> None:
        """They stop in the reverse order, so that metrics are served for as long as the drain takes."""
        receive, accept = self.settings.receive, self.pipeline.accept
        app = Starlette(routes=status_routes(self.metrics.registry, lambda: self._ready and self.pipeline.is_accepting))
        if self.ledger_service:
            app.mount("/", self.ledger_service.app)
        self.web_port = await _listen(parts, HttpServer(self.settings.web.address, app), "--web")
        work = [self.pipeline.run(), self._publisher.run(self.pipeline), self._replayer.run(), self._keep_up()]
        work += [self.reviewer.run(self.pipeline), *self._backend_work()]
        tasks = [asyncio.create_task(job) for job in (*work, self.learner.run(), self.scorekeeper.save_often())]
        for task in tasks:
            task.add_done_callback(self._note_end)
        parts.push_async_callback(self._drain, tasks)
        self._keep = self.pipeline.keep
        if self.settings.kafka.brokers:
            kafka = kafka_receiver(self.settings, self.pipeline, self.metrics)
            kafka.start().add_done_callback(self._note_end)
            parts.push_async_callback(kafka.stop)
            self._keep = kafka.send_internal
        auth, on_refused = auth_from(receive), partial(self.metrics.count, "requests_refused")
        limiter = RequestLimiter()
        grpc = GrpcReceiver(receive.grpc, accept, limiter, auth=auth, on_refused=on_refused)
        self.grpc_port = await _listen(parts, grpc, "--grpc")
        routes = [score_route(self._keep_score)]
        http = HttpReceiver(receive.http, accept, limiter, auth=auth, on_refused=on_refused, routes=routes)
        self.http_port = await _listen(parts, http, "--http")

    def _backend_work(self) -> Iterator[Coroutine[None, None, None]]:
        folder, retention = self.settings.data_folder, self.settings.assembly.retention
        for link in self._links:
            if link.settings.write_verdicts:
                yield VerdictWriter(link, self.pipeline).run()
            if link.settings.read_scores:
                yield ScorePoller(link, folder, retention, self._keep_polled_score).run()

    async def _drain(self, tasks: list[asyncio.Task[None]]) -> None:
        self._processor.model_queue.close()
        await self.pipeline.drain(0 if self.broken.is_set() else self.settings.spool.drain_timeout)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    async def _keep_up(self) -> None:
        while True:
            await asyncio.sleep(UPKEEP_SECONDS)
            for unread in self.scorekeeper.overdue():
                # A restart forgets which traces have failed, and the ledger does not.
                if not (self.ledger_service and await self.ledger_service.has_failed(unread.trace_id)):
                    self._publisher.fail_unread(unread, self.engine().context)
            self._processor.sampler.refresh(self._engine)
            self.pool.trim()
            self.metrics.set("workers", value=len(self.pool))

    def _note_end(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            log.error(str(error) if isinstance(error, SpoolError) else "the daemon cannot go on", exc_info=error)
            self._ready = False
            self.broken.set()

    async def _keep_score(self, score: Score) -> None:
        self.scorekeeper.check(score)
        if score.conversation_id:
            await self.pipeline.emit([], [self.reviewer.score_message(score)])
        else:
            await self._keep([score_record(score)])

    async def _keep_polled_score(self, score: Score) -> None:
        self.scorekeeper.note_polled(score.trace_id)
        await self._keep_score(score)


def _new_engine(settings: Settings, model: Model) -> Engine:
    engine = Engine(settings, llm=model)
    if model.is_set:
        check_model_soon(engine)
    return engine


async def _listen(parts: AsyncExitStack, server: GrpcReceiver | HttpServer, flag: str) -> int:
    try:
        await server.start()
    except ListenError as error:
        raise InputError(f"{error} ({flag})") from error
    parts.push_async_callback(server.stop)
    return server.port


def _with_port(address: str, port: int) -> str:
    return f"{address.rpartition(':')[0]}:{port}"
