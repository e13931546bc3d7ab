"""Maps a function over items in worker processes. A worker that overruns or dies costs one item's result."""

import gc
import logging
import math
import os
import pkgutil
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from pathlib import Path
from types import GeneratorType
from typing import Any, Literal, NamedTuple, Protocol, Self

from spanblame.workers.child import MAX_START_SECONDS, Child, Parent

# By default. With two, one slow item holds up no other. A fourth gains little, since intake is on one core.
MIN_WORKERS, MAX_WORKERS = 2, 3
IDLE_SECONDS = 60
# Reading a trace makes many objects and few cycles. With a larger number, those few pile up for many minutes.
OBJECTS_BETWEEN_COLLECTIONS = 10_000
TOGETHER = 16


class Snapshot(Protocol):
    """What every item is handled under. A worker keeps it, and is sent only what has changed."""

    def changes_since(self, old: Self) -> Any: ...

    def updated(self, changes: Any) -> Self: ...


class Failure(NamedTuple):
    reason: Literal["error", "timeout", "crash"]
    # An exception's type and place. Its message could hold trace text.
    error: str | None = None
    at: str | None = None

    @classmethod
    def of(cls, error: BaseException) -> Self:
        frames = traceback.extract_tb(error.__traceback__)[-5:]
        places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
        return cls("error", type(error).__name__, places)


class _Worker(Child):
    snapshot: Snapshot | None = None
    idle_since = 0.0


class Pool:
    """Up to `size` threads may call it at once.

    `target` names a `function(item, snapshot)`, and `prepare` a `function(snapshot)` that each worker runs first.
    The function may return a generator, which yields between its stages and returns the result.
    """

    def __init__(self, target: str, size: int | None = None, prepare: str | None = None) -> None:
        self._targets, self.size = (target, prepare), size or max(MIN_WORKERS, min(cores(), MAX_WORKERS))
        self._workers: set[_Worker] = set()
        # The last to finish is the first to be used, so that the others can go idle.
        self._idle: list[_Worker] = []
        self._closed = False

    def __len__(self) -> int:
        return len(self._workers)

    def start(self) -> None:
        self._idle += [self._new_worker() for _ in range(self.size)]

    def prepare(self, snapshot: Snapshot) -> None:
        """Waits until the workers that were started are ready. Call it before `map`."""
        for worker in self._idle:
            with suppress(TimeoutError, EOFError):
                self._call(worker, [], snapshot, MAX_START_SECONDS)

    def map(self, items: Sequence[Any], snapshot: Snapshot, timeout: float, is_slow: bool = False) -> list[Any]:
        """Each item's result or Failure, in order. The timeout is for one item.

        Slow work waits for a new worker, sooner than take the only one and leave all else to wait for that.
        """
        if not items or self._closed:
            return [Failure("crash")] * len(items)
        try:
            worker = self._new_worker() if is_slow and len(self) < min(self.size, 2) else self._take()
        except OSError as error:
            return [Failure.of(error)] * len(items)
        try:
            results = self._call(worker, items, snapshot, timeout)
        except (TimeoutError, EOFError) as error:
            self._end(worker)
            failure = Failure("timeout" if isinstance(error, TimeoutError) else "crash")
            if (bad := worker.item) is None:
                return [failure] * len(items)
            others = self.map([*items[:bad], *items[bad + 1 :]], snapshot, timeout)
            return [*others[:bad], failure, *others[bad:]]
        self._idle.append(worker)
        return results

    def trim(self) -> None:
        """Forgets the workers that died while idle, and ends one that has long been idle unless no other is free."""
        for worker in [worker for worker in self._idle[:] if worker.process.poll() is not None]:
            # Another thread may have taken it meanwhile.
            with suppress(ValueError):
                self._idle.remove(worker)
                self._end(worker)
                logging.getLogger(__name__).warning("An idle worker was killed. Another starts when one is needed.")
        with suppress(IndexError):
            if len(self._idle) > 1 and time.monotonic() - self._idle[0].idle_since > IDLE_SECONDS:
                self._end(self._idle.pop(0))

    def close(self) -> None:
        self._closed = True
        with suppress(IndexError):
            while True:
                self._end(self._idle.pop())
        for worker in list(self._workers):
            worker.kill()

    def _take(self) -> _Worker:
        with suppress(IndexError):
            while (worker := self._idle.pop()).process.poll() is not None:
                self._end(worker)
            return worker
        return self._new_worker()

    def _new_worker(self) -> _Worker:
        self._workers.add(worker := _Worker(f"{__name__}:serve"))
        worker.send(self._targets)
        return worker

    def _end(self, worker: _Worker) -> None:
        self._workers.discard(worker)
        worker.close()

    def _call(self, worker: _Worker, items: Sequence[Any], snapshot: Snapshot, timeout: float) -> list[Any]:
        known, worker.snapshot = worker.snapshot, snapshot
        news = snapshot if known is None else None if known is snapshot else snapshot.changes_since(known)
        results, logged = worker.call((news, items), timeout)
        worker.idle_since = time.monotonic()
        for name, level, message in logged:
            logging.getLogger(name).log(level, "%s", message)
        return list(results)


def serve(parent: Parent) -> None:
    logged: list[tuple[str, int, str]] = []
    handler = logging.Handler()
    handler.emit = lambda record: logged.append((record.name, record.levelno, record.getMessage()))  # type: ignore[method-assign]
    logging.getLogger().addHandler(handler)
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    function, prepare = (target and pkgutil.resolve_name(target) for target in parent.recv())
    snapshot, items = parent.recv()
    if prepare:
        prepare(snapshot)
    gc.freeze()
    while True:
        parent.send((_results(parent, function, items, snapshot), logged))
        logged.clear()
        del items
        changes, items = parent.recv()
        snapshot = snapshot if changes is None else snapshot.updated(changes)


def _results(parent: Parent, function: Callable[[Any, Any], Any], items: Sequence[Any], snapshot: Any) -> list[Any]:
    """Several items go through each stage together, so that the stage's code stays in the processor's cache."""
    results: list[Any] = [None] * len(items)
    for start in range(0, len(items), TOGETHER):
        numbers = range(len(items))[start : start + TOGETHER]
        running = deque((number, _stages(function, items[number], snapshot)) for number in numbers)
        while running:
            number, stages = running.popleft()
            parent.work_on(number)
            try:
                next(stages)
                running.append((number, stages))
            except StopIteration as end:
                results[number] = end.value
            except Exception as error:
                results[number] = Failure.of(error)
    return results


def _stages(function: Callable[[Any, Any], Any], item: Any, snapshot: Any) -> Generator[None, None, Any]:
    result = function(item, snapshot)
    return (yield from result) if isinstance(result, GeneratorType) else result


def cores() -> int:
    """How many this process may use."""
    count: float = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # A container's limit. With none, the quota reads `max`.
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        count = min(count, int(quota) / int(period))
    return math.ceil(count)
