"""From a receiver to the disk: splits a request, lets the processor scan it, and commits it with its neighbours."""

import asyncio
import logging
import sqlite3
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from spanblame_otlp.meter import NOUNS, Meter
from spanblame_otlp.processor import Processor, Scan
from spanblame_otlp.records import OverloadedError, Record, Signal, count_records, join, split
from spanblame_otlp.spool.admission import Arrival
from spanblame_otlp.spool.buffer import TraceBuffer
from spanblame_otlp.spool.file import is_damage
from spanblame_otlp.spool.thread import SpoolThread
from spanblame_otlp.throttle import Throttle

MAX_REQUEST_RECORDS = 100_000
"""Records in a request, and likewise resources and scopes: it is refused for good."""
MAX_UNWRITTEN_RECORDS = 20_000
"""Records that wait for the disk: the next request waits."""
INLINE_SPLIT_BYTES = 4 * 2**20
# Once a load balancer has taken a replica out, no request would ever show that its disk works again.
UNREADY_SECONDS = 5

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Write:
    # None once its sender has given up.
    arrival: Arrival | None
    error: Exception | None = None


class Intake:
    def __init__(self, buffer: TraceBuffer, thread: SpoolThread, processor: Processor, meter: Meter) -> None:
        self._buffer, self._thread, self._processor, self._meter = buffer, thread, processor, meter
        self._writes: deque[_Write] = deque()
        self._summaries: deque[Any] = deque()
        self._splitting, self._unwritten = asyncio.Lock(), 0
        self._unready_until, self._throttle = 0.0, Throttle()
        self.damage: Exception | None = None
        for reason in ("invalid", "overloaded"):
            meter.count("spans_refused", reason, amount=0)

    @property
    def is_accepting(self) -> bool:
        return not self._buffer.refused_size and time.monotonic() >= self._unready_until

    async def accept(self, signal: Signal, request: bytes) -> int:
        refused = f"{NOUNS[signal]}_refused"
        if self._buffer.assembler.fill >= 1:
            # Taking apart each new attempt would starve the work that makes room.
            count = await asyncio.to_thread(count_records, signal, request, MAX_REQUEST_RECORDS)
            self._meter.count(refused, "overloaded", amount=count)
            raise OverloadedError("too many traces are open")
        # A small span takes thirty times its size in memory, so the receivers' limits in bytes are not enough.
        async with self._splitting:
            if self._unwritten > MAX_UNWRITTEN_RECORDS:
                await self._thread.call(self._commit)
            arguments = signal, request, MAX_REQUEST_RECORDS
            is_small = len(request) <= INLINE_SPLIT_BYTES
            records, rejected = split(*arguments) if is_small else await asyncio.to_thread(split, *arguments)
        try:
            await self._write(Arrival(signal, records, self._scan(signal, request, records)))
        except OverloadedError:
            self._meter.count(refused, "overloaded", amount=len(records) + rejected)
            raise
        if rejected:
            self._meter.count(refused, "invalid", amount=rejected)
        return rejected

    async def keep(self, records: Sequence[Record]) -> None:
        scan = self._scan(Signal.LOGS, join(records), records)
        await self._write(Arrival(Signal.LOGS, (), scan._replace(internal=[*records, *scan.internal])))

    def _scan(self, signal: Signal, request: bytes, records: Sequence[Record]) -> Scan:
        try:
            return self._processor.scan(signal, request, records)
        except Exception:
            # The records must be accepted all the same.
            self._log_fault()
            trace_ids = frozenset(record.trace_id for record in records)
            return Scan(trace_ids, dict.fromkeys(trace_ids))

    async def _write(self, arrival: Arrival) -> None:
        self._writes.append(write := _Write(arrival))
        self._unwritten += len(arrival.records)
        try:
            await self._thread.call(self._commit)
        finally:
            self._unwritten -= len(arrival.records)
            # If its sender has given up on a stalled disk, this must not stay in memory beside each new attempt.
            write.arrival = None
        self._tell_processor()
        if isinstance(write.error, sqlite3.Error):
            self.damage = write.error if is_damage(write.error) else self.damage
            self._unready_until = time.monotonic() + UNREADY_SECONDS
            raise OverloadedError(f"the spool cannot be written: {write.error}")
        if write.error:
            raise write.error

    def _commit(self) -> None:
        """Runs on the spool's thread. Whatever arrived during the last write shares one commit."""
        writes = [self._writes.popleft() for _ in range(len(self._writes))]
        group = [(write, arrival) for write in writes if (arrival := write.arrival)]
        if len(group) > 1:
            with suppress(Exception):
                self._summaries += self._buffer.take_in([arrival for _, arrival in group])
                return
        # Alone, so that one request's fault or size does not refuse the others.
        for write, arrival in group:
            try:
                self._summaries += self._buffer.take_in([arrival])
            except Exception as error:
                write.error = error

    def _tell_processor(self) -> None:
        if summaries := [self._summaries.popleft() for _ in range(len(self._summaries))]:
            try:
                self._processor.accepted(summaries)
            except Exception:
                self._log_fault()

    def _log_fault(self) -> None:
        if self._throttle.allows("fault"):
            log.exception("The processor failed on a request, which is kept all the same.")
