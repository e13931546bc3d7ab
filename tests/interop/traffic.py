"""Replays real frameworks' runs under new ids, each in pieces as an SDK would send it."""

import itertools
import secrets
import threading
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from spanblame.dialects import read
from spanblame.engine import Engine
from spanblame.formats import load_records
from spanblame.settings import Settings
from spanblame_otlp.records import Signal, join
from tests.support.verdicts import assessed

FRAMEWORKS = Path(__file__).parents[1] / "fixtures/frameworks"
PIECES = 6
TICK_SECONDS = 0.25
TRACES_A_TICK = 4


def recorded_runs():
    """The records of each whole run, and whether it fails when nothing is in the way."""
    runs, engine = defaultdict(list), Engine(Settings())
    for record in load_records(sorted(FRAMEWORKS.glob("*/*.jsonl.gz"))):
        if record.trace_id:
            runs[record.trace_id].append(record)
    whole = (records for records in runs.values() if (trace := read(records)) and trace.whole)
    return [(records, assessed(engine, records).outcome == "failed") for records in whole]


def renamed(record, trace_id):
    return replace(record, trace_id=trace_id, payload=record.payload.replace(record.trace_id, trace_id))


class Traffic:
    """Sends for the length of a `with` block, and then finishes the runs that it has begun."""

    def __init__(self, export):
        self.spans, self.failed, self.healthy = set(), set(), set()
        self._export, self._runs = export, itertools.cycle(recorded_runs())
        self._ticks = deque([] for _ in range(PIECES))
        self._stopping = threading.Event()

    def __enter__(self):
        self._sending = ThreadPoolExecutor(1).submit(self._send)
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._sending.result()

    def _send(self):
        while not self._stopping.wait(TICK_SECONDS):
            for _ in range(TRACES_A_TICK):
                self._begin(*next(self._runs))
            self._tick()
        for _ in range(PIECES):
            self._tick()

    def _begin(self, records, fails):
        trace_id = secrets.token_bytes(16)
        (self.failed if fails else self.healthy).add(trace_id.hex())
        for signal in (Signal.LOGS, Signal.TRACES):
            own = [record for record in records if record.signal is signal]
            for index, record in enumerate(own):
                self._ticks[index * PIECES // len(own)].append(renamed(record, trace_id))
        self.spans.update((trace_id, record.span_id) for record in records if record.signal is Signal.TRACES)

    def _tick(self):
        records = self._ticks.popleft()
        self._ticks.append([])
        for signal in (Signal.LOGS, Signal.TRACES):
            self._export(join(record for record in records if record.signal is signal), signal)
