import logging
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from spanblame.workers import pool as pools
from spanblame.workers.pool import Pool
from tests.support.sink import eventually
from tests.support.workers import Greeting, is_running

ROOT = Path(__file__).parents[2]
HELLO = Greeting("hello")


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    yield (pool := Pool("tests.support.workers:greet"))
    pool.close()


@pytest.mark.parametrize(("item", "reason"), [("raise", "error"), ("spin", "timeout"), ("die", "crash")])
def test_a_bad_item_costs_its_own_result_alone(pool, item, reason):
    first, failure, last = pool.map(["Ann", item, "Bo"], HELLO, 0.5)
    assert (first, failure.reason, last) == ("hello Ann", reason, "hello Bo")
    assert "secret" not in repr(failure) and len(pool) == 1


def test_the_timeout_is_for_one_item(pool):
    assert pool.map(["nap"] * 8, HELLO, 1) == ["hello nap"] * 8


@pytest.mark.parametrize(("item", "reason"), [("raise", "error"), ("spin", "timeout"), ("die", "crash")])
def test_among_items_that_go_through_their_stages_together_the_bad_one_is_named(pool, item, reason):
    first, failure, last = pool.map(["later Ann", f"later {item}", "later Bo"], HELLO, 0.5)
    assert (first, failure.reason, last) == ("hello Ann", reason, "hello Bo")


def test_a_worker_that_was_killed_while_idle_costs_nothing(pool):
    [pid] = pool.map(["pid"], HELLO, 30)
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not is_running(pid))
    assert pool.map(["Ann"], HELLO, 30) == ["hello Ann"]


def test_a_worker_that_was_killed_while_idle_is_logged_and_no_longer_counted(pool, caplog):
    [pid] = pool.map(["pid"], HELLO, 30)
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: pool.trim() or len(pool) == 0)
    assert "idle worker was killed" in caplog.text


def test_a_snapshot_is_sent_only_when_it_changes(pool):
    other = Greeting("hi")
    assert [pool.map(["updates"], snapshot, 30) for snapshot in (HELLO, HELLO, other, other)] == [[0], [0], [1], [1]]
    assert pool.map(["Ann"], other, 30) == ["hi Ann"]


def test_a_workers_log_reaches_the_parents(pool, caplog):
    pool.map(["warn"], HELLO, 30)
    assert caplog.record_tuples == [("greeter", logging.WARNING, "100% odd")]


def test_idle_workers_end_but_for_one(pool, monkeypatch):
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda _: pool.map(["nap"], HELLO, 30), range(3)))
    pool.trim()
    assert len(pool) == 3
    monkeypatch.setattr(pools, "IDLE_SECONDS", 0)
    for _ in range(3):
        time.sleep(0.01)
        pool.trim()
    assert len(pool) == 1


def test_slow_work_leaves_the_only_worker_to_the_rest(pool):
    [warm] = pool.map(["pid"], HELLO, 30)
    assert pool.map(["pid"], HELLO, 30, is_slow=True) != [warm] and len(pool) == 2


def test_a_busy_worker_ends_with_a_parent_that_is_killed():
    program = """if True:
        from spanblame.workers.pool import Pool
        from tests.support.workers import Greeting
        pool = Pool("tests.support.workers:greet")
        print(*pool.map(["pid"], Greeting("hi"), 60), flush=True)
        pool.map(["spin"], Greeting("hi"), 60)"""
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, env=environment) as parent:
        worker = int(parent.stdout.readline())
        parent.kill()
    eventually(lambda: not is_running(worker))
