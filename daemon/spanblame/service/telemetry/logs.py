"""The daemon's log, on standard error. It never holds trace text."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import structlog
from structlog.typing import EventDict, FilteringBoundLogger, Processor

from spanblame.settings.model import Log
from spanblame.trace import Attribution
from spanblame.trace.report import printable
from spanblame.workers.pool import Failure

MAX_NAME_LENGTH = 100

# Uvicorn's words when a sender speaks gRPC or TLS to a plain HTTP port, which is the commonest mistake in setting up.
NOT_HTTP = "Invalid HTTP request received."
WRONG_PORT = "a sender does not speak plain HTTP; if its exporter uses gRPC, point it at the gRPC port"


class _Writer(threading.local):
    """A log on a full disk, or into a closed pipe, must not stop spans from flowing."""

    # Each thread has its own, or another's line could join a list that has been written already.
    held: list[str] | None = None

    def msg(self, line: str) -> None:
        if self.held is not None:
            self.held.append(line)
            return
        with suppress(OSError):
            sys.stderr.write(line + "\n")

    debug = info = warning = error = critical = msg


_writer = _Writer()


@contextmanager
def one_write() -> Iterator[None]:
    """Writes the lines that this thread logs meanwhile together, since each write lets another thread in."""
    lines = _writer.held = []
    try:
        yield
    finally:
        _writer.held = None
        if lines:
            _writer.msg("\n".join(lines))


def configure_logging(settings: Log) -> None:
    """Also takes over the standard library's logging, which the transport and our libraries use."""
    level = logging.getLevelNamesMapping()[settings.level.upper()]
    as_text = settings.format == "text" or (settings.format == "auto" and sys.stderr.isatty())
    steps: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("%H:%M:%S", utc=False) if as_text else structlog.processors.TimeStamper("iso"),
        _name_exception,
        _explain_wrong_port,
    ]
    render: Processor = structlog.processors.JSONRenderer()
    if as_text:
        render = structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), sort_keys=False, pad_event_to=0)
    structlog.configure(
        [*steps, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _writer,
    )
    _logger.cache_clear()
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=steps))
    # At lower levels, libraries log request bodies and headers.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)


def log_verdict(verdict: Attribution, revised: bool) -> None:
    log = _logger()
    if not (culprit := verdict.top_culprit()):
        log.debug(f"trace {verdict.outcome}", trace_id=verdict.trace_id, scored_by=verdict.scored_by)
        return
    log.info(
        "trace failed",
        trace_id=verdict.trace_id,
        service=printable(verdict.service, MAX_NAME_LENGTH),
        fix_type=culprit.fix_type,
        component=printable(culprit.component, MAX_NAME_LENGTH),
        detector=culprit.detector,
        span_id=culprit.node_id,
        scored_by=verdict.scored_by,
        signature=verdict.signature,
        **({"revised": True} if revised else {}),
    )


@cache
def _logger() -> FilteringBoundLogger:
    """An unbound one would look up the configuration for each trace."""
    logger: FilteringBoundLogger = structlog.get_logger().bind()
    return logger


def _explain_wrong_port(_logger: object, _level: str, event: EventDict) -> EventDict:
    return {**event, "event": WRONG_PORT} if event["event"] == NOT_HTTP else event


def _name_exception(_logger: object, _level: str, event: EventDict) -> EventDict:
    """Gives an exception's type and place, and not its message, which may quote a trace."""
    info = event.pop("exc_info", None)
    error = info[1] if isinstance(info, tuple) else sys.exception() if info is True else info
    if isinstance(error, BaseException):
        _, event["error"], event["at"] = Failure.of(error)
    return event
