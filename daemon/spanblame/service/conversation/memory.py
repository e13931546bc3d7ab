"""The latest turns of the latest conversations, so that no trace has to wait for the ledger."""

from collections import OrderedDict
from collections.abc import Iterable
from operator import attrgetter

from msgspec.structs import replace

from spanblame.trace.turn import RECENT_TURNS, ConversationKey, PackedTurn, conversation_key

MAX_REMEMBERED_BYTES = 32 * 2**20
"""Turns in the daemon's memory: the conversations that have been silent longest are read from the ledger again."""
MAX_TURNS = 5 * RECENT_TURNS
MAX_SINGLE_RUNS = 100
"""Runs of a service with no second turn: until it has one, turns that their own score passes are not all read."""
MAX_IDS = 20_000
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


class IdReuse:
    """Tells the services that hold conversations from those whose ids only label single runs."""

    def __init__(self) -> None:
        self._first_runs: OrderedDict[ConversationKey, tuple[float, float]] = OrderedDict()
        # By service, how many runs it has had with no second turn. None once it has had one.
        self._single_runs: dict[str, int | None] = {}

    def note(self, key: ConversationKey, started_at: float, ended_at: float) -> None:
        """A second turn has the id of another run, and does not overlap it."""
        service = key[0]
        if (count := self._single_runs.get(service, 0)) is None or len(self._single_runs) > MAX_IDS:
            return
        first_start, first_end = self._first_runs.setdefault(key, (started_at, ended_at))
        is_turn = started_at > first_end or ended_at < first_start
        self._single_runs[service] = None if is_turn else count + 1
        if len(self._first_runs) > MAX_IDS:
            self._first_runs.popitem(last=False)

    def count_run(self, service: str) -> None:
        """For a run whose id only reading would find."""
        if (count := self._single_runs.get(service, 0)) is not None and len(self._single_runs) <= MAX_IDS:
            self._single_runs[service] = count + 1

    def may_converse(self, service: str) -> bool:
        return (self._single_runs.get(service) or 0) < MAX_SINGLE_RUNS


def _size(turn: PackedTurn | None) -> int:
    return TURN_BYTES + len(turn.body) if turn else 0
