"""The pipeline with a real spool, between a scripted processor and a scripted destination."""

import asyncio
import threading
from contextlib import asynccontextmanager
from dataclasses import replace
from unittest.mock import Mock

import pytest

from spanblame_otlp import delivery, intake
from spanblame_otlp.pipeline import Destination, ForwardMode, Pipeline
from spanblame_otlp.processor import Decision, Message
from spanblame_otlp.records import OverloadedError, Signal, join, split
from spanblame_otlp.spool.buffer import TraceBuffer
from tests.otlp.spool.bench import LIMITS, SMALL_SPOOL, log, scan, span

pytestmark = pytest.mark.anyio


class Script:
    """The processor, and the exporter. A trace in `slow` is decided once its event is set."""

    concurrency = 1

    def __init__(self):
        self.slow, self.summaries, self.out = {}, [], asyncio.Queue()
        self.is_free = asyncio.Event()
        self.is_free.set()

    def scan(self, signal, request, records):
        return scan(records)

    def accepted(self, summaries):
        self.summaries += summaries

    async def process(self, traces, load):
        await self.is_free.wait()
        decisions = {trace.id: Decision(trace.id, b"judged", outbox=[Message("ledger", trace.id)]) for trace in traces}
        yield [decision for trace_id, decision in decisions.items() if trace_id not in self.slow]
        for trace_id in decisions.keys() & self.slow:
            await self.slow[trace_id].wait()
            yield [decisions[trace_id]]

    async def send(self, signal, request):
        for record in split(signal, request).records:
            self.out.put_nowait(record)

    async def close(self):
        pass


@asynccontextmanager
async def running(folder, script, meter=None, **limits):
    limits, destinations = replace(LIMITS, **{"quiet": 0.01} | limits), [Destination("main", script)]
    pipeline = Pipeline(folder, limits, ForwardMode.AFTER_DECISION, script, destinations, meter or Mock(), ["ledger"])
    task = asyncio.create_task(pipeline.run())
    try:
        yield pipeline
    finally:
        await pipeline.drain(1)
        await task
        await pipeline.close()


def accept(pipeline, *spans):
    return asyncio.create_task(pipeline.accept(Signal.TRACES, join(spans)))


async def test_a_slow_decision_holds_up_neither_its_batch_nor_the_next(tmp_path):
    async with running(tmp_path, script := Script()) as pipeline:
        script.slow[span(1).trace_id] = answer = asyncio.Event()
        await accept(pipeline, span(1), span(2))
        assert await script.out.get() == span(2)
        await accept(pipeline, span(3))
        assert await script.out.get() == span(3)
        answer.set()
        assert await script.out.get() == span(1)
        messages = await pipeline.outbox.read("ledger")
        assert [body[-1] for _, body in messages] == [2, 3, 1]
        await pipeline.outbox.ack("ledger", messages[-1][0])
        assert not pipeline.outbox.pending("ledger")


async def test_spans_that_are_released_close_together_leave_in_one_request(tmp_path, monkeypatch):
    monkeypatch.setattr(delivery, "LINGER_SECONDS", 1)
    script = Script()
    script.send = Mock(wraps=script.send)
    async with running(tmp_path, script) as pipeline:
        # By now the delivery has found its queue empty.
        await accept(pipeline, span(3, 2, 1))
        await pipeline.emit([span(1)])
        await pipeline.emit([span(2)])
        assert [await script.out.get(), await script.out.get()] == [span(1), span(2)]
        assert script.send.call_count == 1


async def test_a_stuck_processor_delays_no_unselected_trace_and_costs_no_span_at_the_stop(tmp_path):
    async with running(tmp_path, script := Script()) as pipeline:
        script.is_free.clear()
        await accept(pipeline, span(1))
        await accept(pipeline, plain := span(2, name="GET"))
        assert await script.out.get() == plain
    assert script.out.get_nowait() == span(1)
    async with running(tmp_path, script := Script()) as pipeline:
        assert [body for _, body in await pipeline.outbox.read("ledger")] == [span(1).trace_id]
    assert script.out.empty()


@pytest.mark.parametrize("method", ["scan", "accepted", "process"])
async def test_a_processor_that_raises_costs_no_span(tmp_path, method, caplog):
    setattr(script := Script(), method, Mock(side_effect=KeyError))
    async with running(tmp_path, script) as pipeline:
        await accept(pipeline, span(1))
        assert await script.out.get() == span(1)
    assert "The processor failed" in caplog.text


async def test_an_internal_record_reopens_its_trace_and_is_never_exported(tmp_path):
    async with running(tmp_path, script := Script()) as pipeline:
        await accept(pipeline, span(1))
        await pipeline.outbox.ack("ledger", (await pipeline.outbox.read("ledger"))[-1][0])
        await pipeline.keep([log(1)])
        await pipeline.outbox.read("ledger")
    assert (script.out.qsize(), script.summaries) == (1, ["seen", "seen"])


async def test_it_does_not_say_that_it_accepts_while_the_spool_is_full(tmp_path):
    (script := Script()).send = Mock(side_effect=ConnectionError)
    async with running(tmp_path, script, max_spool=SMALL_SPOOL) as pipeline:
        with pytest.raises(OverloadedError, match="spool is full"):
            for trace in range(1, 100):
                assert pipeline.is_accepting
                await pipeline.accept(Signal.LOGS, join([log(0, span(trace, size=100_000).payload[40:].decode())]))
        assert not pipeline.is_accepting
        del script.send
        while not pipeline.is_accepting:
            await asyncio.sleep(0.01)


@pytest.fixture
async def stalled(tmp_path, monkeypatch):
    """A pipeline whose first write is under way, and lasts until `resume` is set."""
    entered, resume, take_in = threading.Event(), threading.Event(), TraceBuffer.take_in

    def slow_take_in(buffer, arrivals):
        entered.set()
        resume.wait(60)
        return take_in(buffer, arrivals)

    monkeypatch.setattr(TraceBuffer, "take_in", slow_take_in)
    async with running(tmp_path, Script()) as pipeline:
        first = accept(pipeline, span(1, 2, 1))
        await asyncio.to_thread(entered.wait, 60)
        yield pipeline, resume
        resume.set()
        await first


async def test_requests_wait_as_bytes_while_many_records_are_unwritten(stalled, monkeypatch):
    pipeline, resume = stalled
    monkeypatch.setattr(intake, "MAX_UNWRITTEN_RECORDS", 2)
    monkeypatch.setattr(intake, "split", counted := Mock(wraps=split))
    requests = [accept(pipeline, span(trace, 2, 1)) for trace in range(2, 10)]
    await asyncio.sleep(0)
    assert counted.call_count == 2
    resume.set()
    await asyncio.gather(*requests)
    assert len(await pipeline.unfinished()) == 9


async def test_a_request_whose_sender_gave_up_is_let_go(stalled):
    pipeline, resume = stalled
    abandoned, patient = accept(pipeline, span(2, 2, 1)), accept(pipeline, span(3, 2, 1))
    await asyncio.sleep(0)
    abandoned.cancel()
    await asyncio.wait([abandoned])
    resume.set()
    await patient
    assert await pipeline.unfinished() == [trace.to_bytes(16) for trace in (1, 3)]


async def test_with_no_room_for_traces_a_request_is_counted_and_refused_unread(tmp_path, monkeypatch):
    (script := Script()).is_free.clear()
    async with running(tmp_path, script, meter := Mock(), max_memory=1) as pipeline:
        await accept(pipeline, span(1))
        monkeypatch.setattr(intake, "split", None)
        with pytest.raises(OverloadedError):
            await accept(pipeline, span(2), span(3))
        meter.count.assert_any_call("spans_refused", "overloaded", amount=2)
