"""What the times of runs with one id show, before any is read: a conversation, a label of one run, or of them all."""

from collections import OrderedDict

from spanblame.trace.turn import Period, overlap

MAX_SINGLE_RUNS = 100
"""Runs of a service with no second turn: until it has one, turns that their own score passes are not all read."""
MAX_OVERLAPS = 50
"""Runs with one id that overlap the one before, less those that do not: the id is ignored until they are none."""
MAX_IDS = 20_000


class IdReuse:
    def __init__(self) -> None:
        # By service and id, the last run and the count of overlaps.
        self._last_runs: OrderedDict[tuple[str, str], tuple[Period, int]] = OrderedDict()
        # By service, how many runs it has had with no second turn. None once it has had one.
        self._single_runs: dict[str, int | None] = {}
        # The services and ids that many users' requests bear.
        self.shared = frozenset[tuple[str, str]]()

    def note(self, service: str, conversation_id: str, run: Period) -> None:
        """The id is empty if only reading would find it."""
        count = self._single_runs.get(service, 0)
        if conversation_id and self._is_next_turn((service, conversation_id), run):
            count = None
        if len(self._single_runs) <= MAX_IDS:
            self._single_runs[service] = None if count is None else count + 1

    def may_converse(self, service: str) -> bool:
        return (self._single_runs.get(service) or 0) < MAX_SINGLE_RUNS

    def has_conversed(self, service: str) -> bool:
        return self._single_runs.get(service, 0) is None

    def _is_next_turn(self, key: tuple[str, str], run: Period) -> bool:
        if (known := self._last_runs.pop(key, None)) is None:
            self._last_runs[key] = run, 0
            if len(self._last_runs) > MAX_IDS and (oldest := self._last_runs.popitem(last=False)[0]) in self.shared:
                self.shared -= {oldest}
            return False
        last, overlaps = known
        overlaps = min(overlaps + 1, MAX_OVERLAPS) if overlap(last, run) else max(overlaps - 1, 0)
        self._last_runs[key] = run, overlaps
        if overlaps == (0 if key in self.shared else MAX_OVERLAPS):
            self.shared ^= {key}
        return run[0] > last[1] or run[1] < last[0]
