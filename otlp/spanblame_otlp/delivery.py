"""From the disk to a destination: moves one cursor along the export queue."""

import asyncio
from contextlib import suppress

from spanblame_otlp.exporters.base import ExportError
from spanblame_otlp.exporters.retry import Batch, RetrySender
from spanblame_otlp.spool.queue import Cursor, ExportQueue
from spanblame_otlp.spool.thread import SpoolThread

# An export and its commit cost as much as hundreds of spans do, so the first after a pause waits for company.
LINGER_SECONDS = 0.05


class Delivery:
    def __init__(self, queue: ExportQueue, thread: SpoolThread, cursor: Cursor, sender: RetrySender) -> None:
        self._queue, self._thread, self._cursor, self._sender = queue, thread, cursor, sender
        self._is_finishing = False

    async def run(self) -> None:
        """After `finish`, it ends as soon as the destination has everything, or fails."""
        queue, cursor, sender = self._queue, self._cursor, self._sender
        with suppress(ExportError):
            while queue.pending(cursor) or not self._is_finishing:
                if not queue.pending(cursor):
                    await self._thread.until(lambda: queue.pending(cursor) or self._is_finishing)
                    await asyncio.sleep(0 if self._is_finishing else LINGER_SECONDS)
                if sender.wants_more and cursor.taken < queue.ends[cursor.signal]:
                    await self._take()
                if sender.batches:
                    await sender.attempt()
                queue.note_attempt(cursor, sum(batch.records for batch in sender.batches), sender.failures > 0)
                if (done := min((batch.start for batch in sender.batches), default=cursor.taken)) > cursor.done:
                    await self._thread.persist(queue.settle, cursor, done)

    def finish(self) -> None:
        self._is_finishing = True
        self._sender.give_up_after(0)
        self._thread.notify()

    async def _take(self) -> None:
        request, records, damaged, start = await self._thread.persist(self._queue.take, self._cursor)
        self._sender.drop(damaged, "damaged", "their part of the spool is damaged")
        if records:
            self._sender.add(Batch(request, records, start))
