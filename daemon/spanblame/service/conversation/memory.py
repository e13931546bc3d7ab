"""The latest turns of the latest conversations, so that no trace has to wait for the ledger."""

from collections import OrderedDict
from collections.abc import Iterable
from operator import attrgetter

from msgspec.structs import replace

from spanblame.trace.turn import RECENT_TURNS, ConversationKey, PackedTurn, conversation_key

MAX_REMEMBERED_BYTES = 32 * 2**20
"""Turns in the daemon's memory: the conversations that have been silent longest are read from the ledger again."""
MAX_TURNS = 5 * RECENT_TURNS
# Roughly what a turn takes beside its body.
TURN_BYTES = 1000


class TurnMemory:
    def __init__(self) -> None:
        self._turns: OrderedDict[ConversationKey, dict[str, PackedTurn]] = OrderedDict()
        self._size = 0
        # The trace ids of those that the ledger has held.
        self._stored: set[str] = set()

    def of(self, key: ConversationKey) -> list[PackedTurn]:
        return sorted(self._turns.get(key, {}).values(), key=attrgetter("started_at"))

    def key_of(self, conversation_id: str, service: str) -> ConversationKey | None:
        """With no service, that of the latest conversation with this id."""
        wanted = conversation_key(service, conversation_id)
        return wanted if service else next((key for key in reversed(self._turns) if key[1] == wanted[1]), None)

    def before(self, turn: PackedTurn) -> list[PackedTurn]:
        earlier = (other for other in self.of(turn.key) if other.started_at < turn.started_at)
        return [other for other in earlier if other.trace_id != turn.trace_id][-RECENT_TURNS:]

    def get(self, turn: PackedTurn) -> PackedTurn | None:
        return self._turns.get(turn.key, {}).get(turn.trace_id)

    def put(self, turn: PackedTurn) -> None:
        turns = self._turns.setdefault(turn.key, {})
        self._turns.move_to_end(turn.key)
        self._size += _size(turn) - _size(turns.get(turn.trace_id))
        turns[turn.trace_id] = turn
        if len(turns) > MAX_TURNS:
            self.forget(self.of(turn.key)[:1])
        while self._size > MAX_REMEMBERED_BYTES:
            self.forget(self.of(next(iter(self._turns))))

    def forget(self, turns: Iterable[PackedTurn]) -> None:
        for turn in turns:
            kept = self._turns.get(turn.key, {})
            self._size -= _size(kept.pop(turn.trace_id, None))
            self._stored.discard(turn.trace_id)
            if not kept:
                self._turns.pop(turn.key, None)

    def mark_stored(self, turns: Iterable[PackedTurn]) -> None:
        self._stored.update(turn.trace_id for turn in turns if self.get(turn))

    def is_stored(self, turn: PackedTurn) -> bool:
        return turn.trace_id in self._stored

    def adopt(self, stored: PackedTurn) -> None:
        """Takes a turn from the ledger or the outbox, whose copy may lack its words or its latest verdict."""
        if (known := self.get(stored)) is None:
            self.put(stored)
        elif stored.blames and not known.blames:
            self.put(PackedTurn.of(replace(stored.unpacked(), exchanges=known.unpacked().exchanges)))


def _size(turn: PackedTurn | None) -> int:
    return TURN_BYTES + len(turn.body) if turn else 0
