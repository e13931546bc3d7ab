"""Stores each turn once its spans have left, holds it against the others, and fails those that it shows were wrong."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import structlog
from msgspec import msgpack

from spanblame.engine import Context, Engine, Result
from spanblame.engine.conversation.results import Comparison, already_failed, as_repeat
from spanblame.engine.conversation.summaries import storable
from spanblame.scoring import failing
from spanblame.service.conversation.memory import TurnMemory
from spanblame.service.conversation.reuse import IdReuse
from spanblame.service.diagnosis.publisher import Publisher
from spanblame.service.diagnosis.scorekeeper import Scorekeeper
from spanblame.service.telemetry.metrics import Metrics
from spanblame.service.threads import in_thread
from spanblame.trace import InputError, Score
from spanblame.trace.serialise import decode, dump, load
from spanblame.trace.turn import (
    RECENT_TURNS,
    ConversationKey,
    PackedTurn,
    Period,
    TurnSummary,
    conversation_key,
    is_dialogue,
)
from spanblame.workers.pool import Failure
from spanblame_otlp.pipeline import Pipeline
from spanblame_otlp.processor import Message

if TYPE_CHECKING:
    from spanblame.ledger.conversations import ConversationEvent, Conversations

# Their names in the spool's outbox.
CONSUMERS = TURNS, SCORES = "turns", "conversation_scores"
PAUSE_SECONDS = 0.3
# A transaction costs as much as a few dozen turns in it, so they gather unless many wait.
REVIEW_SECONDS, BACKLOG_BYTES = 0.8, 2**19
# How long a verdict on spans that have already left waits for the ledger.
LATE_READ_SECONDS = 2
MAX_EXPECTED = 10_000

log = structlog.get_logger()


@dataclass
class WaitingScore:
    """A score on a whole conversation. With no service, it is for the one that used the id last."""

    score: Score
    came_at: float
    due_at: float


class Reviewer:
    in_worker: Callable[[Sequence[Comparison], Context], Awaitable[list[Any]]]

    def __init__(
        self, engine: Callable[[], Engine], publisher: Publisher, scorekeeper: Scorekeeper, metrics: Metrics
    ) -> None:
        self._engine, self._publisher, self._scorekeeper, self._metrics = engine, publisher, scorekeeper, metrics
        self.store: Conversations | None = None
        self.memory, self.reuse = TurnMemory(), IdReuse()
        self._expected: dict[ConversationKey, float] = {}

    # What the processor calls.

    def expect(self, service: str, conversation_id: str, times: Period | None) -> bool:
        """A turn is arriving, unless its id is shared. Its conversation is read from the ledger while it waits."""
        if times:
            self.reuse.note(service, conversation_id, times)
        if (service, conversation_id) in self.reuse.shared:
            return False
        if self.store and conversation_id and self.reuse.may_converse(service) and len(self._expected) < MAX_EXPECTED:
            self._expected.setdefault(conversation_key(service, conversation_id), time.monotonic())
        return True

    async def earlier_turns(self, results: Sequence[Result]) -> dict[str, list[PackedTurn]]:
        """By trace id, for those that failed or go to the model. Turns that close together see each other."""
        turns = [(result, result.turn) for result in results if result.turn]
        for _, turn in turns:
            # Only reading finds some ids.
            if not self.reuse.has_conversed(turn.key[0]):
                self.reuse.note(*turn.key, (turn.started_at, turn.ended_at))
            self.memory.adopt(turn.without_verdict())
        # Their spans have left, and no read ahead was made for them.
        late = {turn.key for result, turn in turns if result.revision.change == "failed_late"}
        with suppress(InputError, TimeoutError):
            async with asyncio.timeout(LATE_READ_SECONDS):
                await self._read(late)
        doubtful = (turn for result, turn in turns if turn.blames or result.wants_model)
        return {turn.trace_id: earlier for turn in doubtful if (earlier := self.memory.before(turn))}

    def settle(self, result: Result) -> Result:
        """Remembers a turn's verdict, and takes out of it a failure that has been counted."""
        if (turn := result.turn) is None or result.revision.change is None:
            return result
        if (known := self.memory.get(turn)) and known.is_claimed:
            return already_failed(result)
        self.memory.put(turn)
        is_repeat = turn.blames and sum(other.blames == turn.blames for other in self.memory.of(turn.key)) > 1
        return as_repeat(result) if is_repeat else result

    def messages(self, results: Sequence[Result], scores: Sequence[Score]) -> list[Message]:
        privacy = self._engine().context.settings.privacy
        turns = [storable(result.turn, privacy) for result in results if result.turn and result.revision.change]
        return [*([Message(TURNS, msgpack.encode(turns))] if turns else []), *map(self.score_message, scores)]

    def score_message(self, score: Score, came_at: float | None = None) -> Message:
        # The last turn may still be open.
        due_at = time.time() + self._engine().context.settings.assembly.quiet + 2 * PAUSE_SECONDS + 1
        # A score may be NaN or infinite, which msgspec neither writes nor reads.
        return Message(SCORES, json.dumps(dump(WaitingScore(score, came_at or time.time(), due_at))).encode())

    # What runs beside the pipeline.

    async def run(self, pipeline: Pipeline) -> None:
        await asyncio.gather(self._read_ahead(), self._review_turns(pipeline), self._judge_scores(pipeline))

    async def _read_ahead(self) -> None:
        while True:
            await asyncio.sleep(PAUSE_SECONDS)
            if not self._expected:
                continue
            came_by = time.monotonic() - self._engine().context.settings.assembly.quiet / 2
            due = [key for key, at in self._expected.items() if at <= came_by]
            for key in due:
                del self._expected[key]
            # The ledger's writer reports an outage.
            with suppress(InputError):
                await self._read(due)

    async def _read(self, keys: Collection[ConversationKey]) -> None:
        """Memory follows the ledger, so that a deleted turn is neither quoted nor blamed."""
        if self.store and keys:
            known = [turn for key in keys for turn in self.memory.of(key)]
            stored, blames = list(filter(self.memory.is_stored, known)), {turn.trace_id: turn.blames for turn in known}
            read, kept = await in_thread(self.store.latest, keys, 2 * RECENT_TURNS, blames)
            self.memory.forget(turn for turn in stored if turn.trace_id not in kept)
            self._adopt(list(map(PackedTurn.of, read)))

    def _adopt(self, stored: Sequence[PackedTurn]) -> None:
        for turn in stored:
            self.memory.adopt(turn)
        self.memory.mark_stored(stored)

    async def _review_turns(self, pipeline: Pipeline) -> None:
        while True:
            rows = await pipeline.outbox.read(TURNS)
            new = [turn for _, body in rows for turn in _turns_in(body)]
            await self._patiently(self._review, pipeline, new, f"{pipeline.outbox.spool_id}:{rows[0][0]}")
            await pipeline.outbox.ack(TURNS, rows[-1][0])
            await asyncio.sleep(0 if pipeline.outbox.pending(TURNS) > BACKLOG_BYTES else REVIEW_SECONDS)

    async def _review(self, pipeline: Pipeline, new: Sequence[PackedTurn], claim: str) -> None:
        counts = dict.fromkeys((turn.key for turn in new), 0)
        if self.store:
            events, counts = await in_thread(self.store.add, new)
            self._count(events)
        self._adopt(new)
        # Most conversations have one turn, and then that is all.
        held = {key: self.memory.of(key) for key, count in counts.items() if count != 1}
        keys = [key for key, turns in held.items() if counts[key] > len(turns) or is_dialogue(turns)]
        await self._read(keys)
        ids = {turn.trace_id for turn in new}
        dialogues = filter(is_dialogue, map(self.memory.of, keys))
        await self._compare(pipeline, [job for turns in dialogues if (job := _comparison(turns, ids))], claim)

    async def _judge_scores(self, pipeline: Pipeline) -> None:
        while True:
            for number, body in await pipeline.outbox.read(SCORES):
                waiting = load(WaitingScore, json.loads(body))
                await asyncio.sleep(waiting.due_at - time.time())
                await self._patiently(self._judge, pipeline, waiting, f"{pipeline.outbox.spool_id}:{number}")
                await pipeline.outbox.ack(SCORES, number)

    async def _judge(self, pipeline: Pipeline, waiting: WaitingScore, claim: str) -> None:
        score, context = waiting.score, self._engine().context
        key = await self._key_of(score.conversation_id, score.service)
        if not key and score.trace_id:
            # An evaluator is often a service of its own.
            key = await self._key_of(score.conversation_id, "")
        await self._read([key] if key else [])
        if not (key and (turns := self.memory.of(key))):
            if time.time() < waiting.came_at + context.settings.assembly.retention:
                await pipeline.emit([], [self.score_message(score, waiting.came_at)])
            return
        if failed := failing(self._scorekeeper.observe(key[0], [score])):
            await self._compare(pipeline, [Comparison(turns, failed=failed)], claim)

    async def _key_of(self, conversation_id: str, service: str) -> ConversationKey | None:
        if self.store:
            return await in_thread(self.store.key_of, conversation_id, service)
        return self.memory.key_of(conversation_id, service)

    async def _compare(self, pipeline: Pipeline, jobs: Sequence[Comparison], claim: str) -> None:
        for found in await self.in_worker(jobs, self._engine().context) if jobs else ():
            if isinstance(found, Failure):
                log.error("some turns could not be compared", **found._asdict())
                continue
            for failed, result in found:
                await self._fail(pipeline, failed, result, claim)

    async def _fail(self, pipeline: Pipeline, failed: PackedTurn, result: Result, claim: str) -> None:
        """The ledger lets only one replica do it."""
        if any(turn.blames == failed.trace_id for turn in self.memory.of(failed.key)):
            return
        self.memory.put(failed)
        try:
            stored = storable(failed, self._engine().context.settings.privacy)
            events = await in_thread(self.store.claim, stored, claim) if self.store else []
        except InputError:
            self.memory.put(failed.without_verdict())
            raise
        if events is not None:
            self._count(events)
            self._scorekeeper.judged(bytes.fromhex(failed.trace_id), result.verdict.service, (), failed=True)
            await self._publisher.emit(pipeline, [result])

    async def _patiently(self, work: Callable[..., Awaitable[None]], *arguments: object) -> None:
        """Waits out the ledger's outages. Nothing in one conversation's text may stop the daemon."""
        while True:
            try:
                await work(*arguments)
                return
            except InputError:
                await asyncio.sleep(1)
            except Exception as error:
                log.error("some turns could not be compared", **Failure.of(error)._asdict())
                return

    def _count(self, events: Iterable["ConversationEvent"]) -> None:
        for what, service in events:
            self._metrics.count("conversations" if what == "began" else "conversations_failed", service)


def _turns_in(body: bytes) -> list[PackedTurn]:
    if body.startswith(b"["):
        # A spool may hold them from before they were packed.
        return list(map(PackedTurn.of, decode(list[TurnSummary], body)))
    return msgpack.decode(body, type=list[PackedTurn])


def _comparison(turns: Sequence[PackedTurn], new: Collection[str]) -> Comparison | None:
    """The new turns, with as many before them as they are held against."""
    places = {turn.trace_id: place for place, turn in enumerate(turns) if turn.trace_id in new}
    return Comparison(turns[max(min(places.values()) - RECENT_TURNS, 0) :], set(places)) if places else None
