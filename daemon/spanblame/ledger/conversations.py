"""Keeps the latest turns of each conversation, so that any replica can hold a new turn against them."""

import time
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, delete, select, update

from spanblame.engine.entries.labels import label
from spanblame.ledger.database import Database, rows_having
from spanblame.ledger.tables import conversations, turns
from spanblame.trace import Culprit, Outcome
from spanblame.trace.turn import ConversationKey, PackedTurn, TurnSummary, conversation_key, unpack

MAX_TURNS = 100
"""Turns of one conversation in the ledger: the oldest are removed."""
# What a row takes beside its body, indexes included.
ROW_BYTES = 300
STORE = """INSERT INTO turns (trace_id, service, conversation, at, stored_at, outcome, blames, revealed_by, size, body)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (trace_id) DO UPDATE SET outcome = excluded.outcome,
    blames = excluded.blames, revealed_by = excluded.revealed_by, size = excluded.size, body = excluded.body"""
COUNT = """INSERT INTO conversations (service, id, stored_at, turns, has_failed) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (id, service) DO UPDATE
    SET stored_at = excluded.stored_at, turns = excluded.turns, has_failed = excluded.has_failed"""

# What has just become true of a conversation, and its service.
ConversationEvent = tuple[Literal["began", "failed"], str]


@dataclass(frozen=True)
class Said:
    request: str
    tools: list[str]
    reply: str


@dataclass(frozen=True)
class Turn:
    """One trace. A `guilty` turn has the `culprit`, and `reveals` lists the guilty turns that this one showed up."""

    trace_id: str
    at: datetime
    outcome: Outcome
    exchanges: list[Said]
    guilty: bool
    culprit: Culprit | None
    reveals: list[str]


@dataclass(frozen=True)
class Conversation:
    """Its turns are in order. `turn_count` also counts those that are no longer kept."""

    id: str
    service: str
    turn_count: int
    turns: list[Turn]

    def numbers(self) -> dict[str, int]:
        return {turn.trace_id: n for n, turn in enumerate(self.turns, self.turn_count - len(self.turns) + 1)}


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, given: Sequence[PackedTurn]) -> tuple[list[ConversationEvent], dict[ConversationKey, int]]:
        """Also gives how many turns each has had. A turn that is stored again replaces itself, unless it has failed."""
        now, rows, added = time.time(), {}, dict.fromkeys((turn.key for turn in given), 0)
        with self._database.writing() as connection:
            known = select(turns.c.trace_id, turns.c.outcome)
            stored = dict(map(tuple, rows_having(connection, known, turns.c.trace_id, {t.trace_id for t in given})))
            for turn in given:
                if stored.get(turn.trace_id) != "failed":
                    added[turn.key] += turn.trace_id not in stored
                    stored[turn.trace_id], rows[turn.trace_id] = turn.outcome, _row(turn, now)
            self._database.execute_many(connection, STORE, list(rows.values()))
            return self._count(connection, added, {turn.key for turn in given if turn.blames}, now)

    def claim(self, turn: PackedTurn, claim: str) -> list[ConversationEvent] | None:
        """Stores that the turn failed. None if it is gone, or if its fault has been counted under another claim."""
        this = turns.c.trace_id == turn.trace_id
        query = select(turns.c.trace_id, turns.c.outcome, turns.c.claim)
        with self._database.writing() as connection:
            rows = connection.execute(query.where(_of(turn.key), this | (turns.c.blames == turn.trace_id))).all()
            is_counted = any(row.outcome == "failed" and row.claim != claim for row in rows)
            if is_counted or all(row.trace_id != turn.trace_id for row in rows):
                return None
            self._database.execute_many(connection, STORE, [_row(turn, now := time.time())])
            connection.execute(update(turns).where(this).values(claim=claim))
            return self._count(connection, {turn.key: 0}, {turn.key}, now)[0]

    def latest(
        self, keys: Iterable[ConversationKey], limit: int, known: Mapping[str, str | None] | None = None
    ) -> tuple[list[TurnSummary], set[str]]:
        """Of each conversation, and the trace ids of all its turns.

        A turn that is `known`, with whom it blames, is read only if it has since failed.
        """
        query = select(turns.c.service, turns.c.conversation, turns.c.trace_id, turns.c.blames)
        room, wanted, known = dict.fromkeys(keys, limit), [], known or {}
        query = query.where(turns.c.service.in_({service for service, _ in room})).order_by(turns.c.at.desc())
        with self._database.reading() as connection:
            heads = list(map(tuple, rows_having(connection, query, turns.c.conversation, _ids(room))))
            for service, hashed, trace_id, blames in heads:
                if room.get(key := (service, hashed)):
                    room[key] -= 1
                    if trace_id not in known or (blames and not known[trace_id]):
                        wanted.append(trace_id)
            rows = rows_having(connection, select(turns.c.body).order_by(turns.c.at.desc()), turns.c.trace_id, wanted)
        return [unpack(body) for (body,) in rows], {trace_id for _, _, trace_id, _ in heads}

    def key_of(self, name: str, service: str | None = None) -> ConversationKey | None:
        """By the conversation's id, or a turn's trace id. With no service, the latest to use the id."""
        by_id = select(conversations.c.service, conversations.c.id).filter_by(id=conversation_key("", name)[1])
        by_trace = select(turns.c.service, turns.c.conversation).filter_by(trace_id=label(name).strip().lower())
        wanted = {"service": service} if service else {}
        with self._database.reading() as connection:
            row = connection.execute(by_id.filter_by(**wanted).order_by(conversations.c.stored_at.desc())).first()
            row = row or connection.execute(by_trace.filter_by(**wanted)).first()
        return (row[0], row[1]) if row else None

    def get(self, name: str, service: str | None = None) -> Conversation | None:
        if (key := self.key_of(name, service)) is None or not (kept := self.latest([key], MAX_TURNS)[0]):
            return None
        with self._database.reading() as connection:
            count = connection.scalar(select(conversations.c.turns).filter_by(service=key[0], id=key[1]))
        return Conversation(
            kept[0].conversation_id, key[0], count or len(kept), [_shown(turn, kept) for turn in kept[::-1]]
        )

    def _count(
        self,
        connection: Connection,
        added: Mapping[ConversationKey, int],
        failed: Container[ConversationKey],
        now: float,
    ) -> tuple[list[ConversationEvent], dict[ConversationKey, int]]:
        found = rows_having(connection, select(conversations), conversations.c.id, _ids(added))
        before = {(service, hashed): (count, has_failed) for hashed, service, _, count, has_failed in map(tuple, found)}
        events: list[ConversationEvent] = []
        rows, counts = [], {}
        for key, new in added.items():
            old, had_failed = before.get(key, (0, False))
            counts[key], has_failed = old + new, had_failed or key in failed
            if new and not old:
                events.append(("began", key[0]))
            if has_failed and not had_failed:
                events.append(("failed", key[0]))
            rows.append((*key, now, old + new, has_failed))
            if old + new > MAX_TURNS:
                surplus = select(turns.c.trace_id).where(_of(key)).order_by(turns.c.at.desc()).offset(MAX_TURNS)
                connection.execute(delete(turns).where(turns.c.trace_id.in_(surplus)))
        self._database.execute_many(connection, COUNT, rows)
        return events, counts


def _shown(turn: TurnSummary, kept: Sequence[TurnSummary]) -> Turn:
    said = [Said(part.request, [call.name for call in part.calls], part.reply) for part in turn.exchanges]
    culprit = next((other.culprit for other in reversed(kept) if other.blames == turn.trace_id), None)
    reveals = {other.trace_id for other in kept if other.revealed_by == turn.trace_id}
    reveals |= {turn.blames or turn.trace_id} - {turn.trace_id}
    at = datetime.fromtimestamp(turn.started_at, UTC)
    return Turn(turn.trace_id, at, turn.outcome, said, culprit is not None, culprit, sorted(reveals))


def _of(key: ConversationKey) -> ColumnElement[bool]:
    return (turns.c.service == key[0]) & (turns.c.conversation == key[1])


def _ids(keys: Iterable[ConversationKey]) -> set[str]:
    return {hashed for _, hashed in keys}


def _row(turn: PackedTurn, now: float) -> tuple[Any, ...]:
    verdict = turn.outcome, turn.blames, turn.revealed_by
    return turn.trace_id, *turn.key, turn.started_at, now, *verdict, len(turn.body) + ROW_BYTES, turn.body
