"""The store, the assembler and the export queue together."""

import pickle
import shutil
import sqlite3
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spanblame_otlp.processor import Decision
from spanblame_otlp.records import Origin, OverloadedError, Record, Signal, UndecodableError
from spanblame_otlp.spool import admission, buffer
from spanblame_otlp.spool.file import SpoolError
from spanblame_otlp.spool.file.schema import PAGE_BYTES
from tests.otlp.spool.bench import SMALL_SPOOL, Bench, log, noise, span

SPANS = st.tuples(
    st.integers(1, 3), st.integers(1, 5), st.integers(0, 2), st.just(0), st.sampled_from(["agent", "GET"])
)
STEPS = st.one_of(
    st.lists(SPANS, min_size=1, max_size=4),
    st.sampled_from([1, 5, 7, 130, 900, "restart", "take", "decide", "a", "b"]),
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(STEPS, min_size=8, max_size=30))
def test_across_resends_and_restarts_each_span_goes_out_once_and_each_trace_is_new_once(tmp_path_factory, steps):
    bench = Bench(tmp_path_factory.mktemp("spool"), {"a": False, "b": False}, retention=10**6)
    sent, out, first_closes, taken = set(), {"a": [], "b": []}, [], []
    for step in [*steps, "decide", 130, "take", "decide", "a", "b"]:
        if isinstance(step, list):
            bench.send(*(spans := [span(*arguments) for arguments in step]))
            sent |= {record.payload for record in spans}
        elif isinstance(step, int):
            bench.tick(step)
        elif step == "take":
            taken += bench.buffer.next_batch(False)
        elif step == "decide":
            bench.buffer.decide([Decision(trace.id, b"judged") for trace in taken])
            first_closes, taken = first_closes + [trace.id for trace in taken if not trace.state], []
        elif step == "restart":
            bench.restart()
            taken = []
        else:
            out[step] += [record.payload for record in bench.deliver(step)]
        for cursor in bench.buffer.queue.cursors[:2]:
            pending = bench.buffer.queue.pending(cursor) + bench.buffer.held_spans
            assert bench.counts["spans_received",] == len(out[cursor.destination]) + pending
    assert sorted(out["a"]) == sorted(out["b"]) == sorted(sent)
    assert sorted(first_closes) == sorted({Span.FromString(one).trace_id for one in sent if b"agent" in one})
    assert (bench.buffer.assembler.fill, bench.buffer.store.owes_records()) == (0, False)
    bench.buffer.store.close()


def test_a_different_span_with_the_same_ids_is_no_duplicate(tmp_path):
    bench, client, server = Bench(tmp_path), span(1, name="client"), span(1, name="server")
    bench.send(client, client)
    bench.send(server)
    bench.wait(6)
    bench.send(server, client, third := span(1, name="proxy"))
    assert (bench.deliver(), bench.counts["spans_duplicate",]) == ([client, server, third], 3)


def test_a_closed_trace_is_plain_data_with_all_that_came_of_it(tmp_path):
    bench, root = Bench(tmp_path), span(1, name="GET")
    bench.send(span(2, name="GET"), root)
    bench.wait(6)
    bench.restart()
    assert bench.send(child := span(1, 2, 1)) == ["seen"]
    assert bench.send(child) == []
    bench.send(log(1))
    [trace] = pickle.loads(pickle.dumps(bench.wait(6)))
    assert (list(trace.records()), trace.summaries, trace.truncated) == ([root, child, log(1)], ("seen",) * 2, False)


@pytest.mark.parametrize("has_left", [False, True])
def test_annotations_go_on_held_spans_and_otherwise_the_fallback_goes_out(tmp_path, has_left):
    bench, fields = Bench(tmp_path), Span(events=[{"name": "blamed"}]).SerializeToString()
    bench.send(other := span(2, name="GET"), root := span(1, name="GET"))
    bench.tick(6 if has_left else 1)
    bench.send(child := span(1, 2, 1))
    fallback = span(1, 3, 1)
    bench.wait(6, annotations={root.span_id: fields}, fallback=lambda: fallback)
    annotated = [root, fallback] if has_left else [replace(root, payload=root.payload + fields)]
    assert sorted(map(repr, bench.deliver())) == sorted(map(repr, [other, child, *annotated]))


def test_queued_annotations_outlast_a_restart_and_never_change_the_stored_trace(tmp_path):
    bench, fields = Bench(tmp_path, {"a": False, "b": False}), Span(events=[{"name": "x"}]).SerializeToString()
    sent = [span(1, 1), replace(span(1, 2, 1), origin=Origin(b"\x1a\1r", b"\x1a\1s")), span(1, 3, 1)]
    bench.send(*sent)
    bench.wait(6, annotations={sent[1].span_id: fields})
    bench.restart()
    annotated = [sent[0], replace(sent[1], payload=sent[1].payload + fields), sent[2]]
    assert bench.deliver("a") == bench.deliver("b") == annotated
    assert not bench.buffer.store.value("SELECT count(*) FROM annotations")
    bench.send(log(1))
    assert list(bench.wait(6)[0].records()) == [*sent, log(1)]


@pytest.mark.parametrize("harm", ["fields = x'0123456789'", "position = 2"])
def test_a_damaged_annotation_costs_no_span_and_goes_on_no_other(tmp_path, harm):
    bench = Bench(tmp_path)
    bench.send(span(1))
    bench.wait(6, annotations={span(1).span_id: Span(events=[{"name": "x"}]).SerializeToString()})
    bench.send(span(2))
    bench.wait(6)
    bench.buffer.store.database.execute(f"UPDATE annotations SET {harm}")
    assert bench.deliver() == [span(1), span(2)]


def test_a_long_jobs_spans_do_not_wait_for_its_end(tmp_path):
    bench, sent = Bench(tmp_path), [span(1, number, 1, name="step") for number in range(2, 12)]
    for step in sent:
        bench.send(step)
        bench.tick(2)
    assert bench.deliver() == sent[:-2]


def test_spans_are_forwarded_first_when_the_processor_is_behind(tmp_path):
    bench = Bench(tmp_path)
    bench.send(span(1))
    bench.tick(6)
    bench.tick(9)
    assert (bench.deliver(), bench.buffer.assembler.held_wait(bench.time)) == ([], 9)
    bench.tick(1)
    assert (bench.deliver(), bench.buffer.assembler.held_wait(bench.time)) == ([span(1)], 0)
    assert len(bench.wait(0)) == 1


def on_disk(folder, text):
    return [path.name for path in folder.iterdir() if text.encode() in path.read_bytes()]


def test_no_file_holds_a_traces_text_after_retention_even_beside_one_that_is_still_open(tmp_path):
    bench, secrets = Bench(tmp_path, idle=10**6), [noise(60, seed) for seed in range(3)]
    running = span(3, 2, 1, name="GET")
    bench.send(span(1, name=f"agent {secrets[0]}"), span(2, name=secrets[1]), running)
    bench.send(log(4, secrets[2]), log(4, "agent"))
    bench.send(span(4), child := span(3, 3, 1))
    bench.wait(6)
    bench.deliver()
    bench.buffer.queue.settle(bench.cursor(signal=Signal.LOGS), 2)
    assert all(on_disk(tmp_path, secret) for secret in secrets)
    bench.wait(3600)
    assert not any(on_disk(tmp_path, secret) for secret in secrets)
    bench.restart()
    bench.send(root := span(3))
    assert list(bench.wait(6)[0].records()) == [running, child, root]


def test_a_late_score_keeps_its_own_trace_and_not_the_text_of_those_that_came_with_it(tmp_path):
    bench, secrets = Bench(tmp_path), [noise(60, seed) for seed in range(2)]
    bench.send(span(1, name=f"agent {secrets[0]}"), scored := span(2, name=f"agent {secrets[1]}"))
    assert bench.buffer.store.value("SELECT count(*) FROM segments") == 1
    bench.wait(6)
    bench.deliver()
    bench.wait(3000)
    bench.send(log(2))
    bench.wait(6)
    bench.wait(600)
    assert [bool(on_disk(tmp_path, secret)) for secret in secrets] == [False, True]
    bench.send(log(2))
    assert list(bench.wait(6)[0].records()) == [scored, log(2), log(2)]


ARRIVALS = st.lists(st.tuples(st.integers(1, 4), st.booleans()), max_size=4, unique_by=lambda arrival: arrival[0])


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(ARRIVALS, st.sampled_from([0, 1000, 2500]), st.booleans()), min_size=4, max_size=10))
def test_a_selected_trace_is_kept_whole_for_the_retention_after_its_own_last_close(tmp_path_factory, steps):
    bench, kept, closed_at = Bench(tmp_path_factory.mktemp("spool"), idle=6), {}, {}
    for number, (arrivals, seconds, restarts) in enumerate(steps, 2):
        if sent := [span(trace, number, int(is_child)) for trace, is_child in arrivals]:
            bench.send(*sent)
        for trace in bench.wait(6):
            kept[trace.id], closed_at[trace.id] = kept.get(trace.id, 0) + 1, bench.time
        assert sorted(map(repr, bench.deliver())) == sorted(map(repr, sent))
        if restarts:
            bench.restart()
        bench.wait(seconds)
        kept = {trace_id: spans for trace_id, spans in kept.items() if bench.time - closed_at[trace_id] < 3600}
        stored = bench.buffer.store.recall([trace.to_bytes(16) for trace in range(1, 5)])
        assert {trace.id: trace.spans for trace in stored.values()} == kept
    bench.buffer.store.close()


def test_the_index_of_retained_traces_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(buffer, "MAX_RETAINED_CHUNKS", 20)
    bench = Bench(tmp_path)
    for first in range(1, 100, 10):
        bench.send(*(span(trace, name="GET") for trace in range(first, first + 10)))
        bench.wait(6)
        assert len(bench.deliver()) == 10
        assert bench.buffer.store.index.size <= 30


def test_a_flood_of_unselected_traces_makes_room_for_itself_and_is_never_refused(tmp_path):
    bench, sent = Bench(tmp_path, max_memory=150_000), [span(trace, name="GET") for trace in range(2, 302)]
    bench.send(span(1))
    for first in range(0, 300, 60):
        bench.send(*sent[first : first + 60])
        assert bench.buffer.assembler.fill <= 0.8
    early = bench.deliver()
    assert early == sent[: len(early)]
    assert [trace.complete for trace in bench.wait(6)] == [True]
    assert early + bench.deliver() == [*sent, span(1)]


def test_a_removed_destinations_backlog_is_counted(tmp_path, caplog):
    bench = Bench(tmp_path, {"main": False, "old": False})
    bench.send(span(1), span(2))
    bench.wait(6)
    bench.deliver()
    bench.destinations = {"main": False}
    bench.restart()
    assert (bench.counts["spans_dropped", "old", "removed"], bench.buffer.store.owes_records()) == (2, False)
    assert "Dropped 2 spans for old" in caplog.text


def test_logs_that_a_destination_keeps_refusing_do_not_stop_its_spans(tmp_path):
    bench = Bench(tmp_path, max_spool=SMALL_SPOOL)
    bench.buffer.queue.note_attempt(bench.cursor(signal=Signal.LOGS), 0, failed=True)
    for trace in range(1, 51):
        bench.send(log(0, noise(100_000)))
        bench.send(span(trace))
        bench.wait(6)
        assert bench.deliver() == [span(trace)]
    assert bench.counts["log_records_dropped", "main", "spool_full"]


def test_logs_are_kept_for_a_destination_that_may_simply_be_down(tmp_path):
    bench = Bench(tmp_path, max_spool=SMALL_SPOOL)
    bench.send(span(1))
    bench.wait(6)
    bench.deliver()
    bench.buffer.queue.note_attempt(bench.cursor(signal=Signal.LOGS), 0, failed=True)
    with pytest.raises(OverloadedError):
        for _ in range(50):
            bench.send(log(0, noise(100_000)))


def test_a_late_span_goes_on_at_once_unless_it_brings_the_first_genai_data(tmp_path):
    bench = Bench(tmp_path)
    bench.send(span(1), span(2, name="GET"), span(3, name="GET"))
    bench.wait(6)
    bench.deliver()
    bench.send(late := span(1, 2, 1), late_plain := span(2, 2, 1, name="GET"), anew := span(3, 2, 1))
    assert bench.deliver() == [late, late_plain]
    assert [trace.state for trace in bench.wait(6)] == [b"judged", b""]
    assert bench.deliver() == [anew]


def test_a_trace_is_forgotten_after_retention_but_never_before_delivery(tmp_path):
    bench = Bench(tmp_path)
    empty = bench.buffer.store.room()[0]
    bench.send(big := span(1, size=500_000))
    bench.wait(6)
    bench.wait(4000)
    assert bench.deliver() == [big]
    bench.wait(0)
    assert bench.buffer.store.room()[0] == empty


def test_an_endless_trace_is_judged_once_and_the_rest_only_passes_through(tmp_path):
    bench, closes = Bench(tmp_path, max_trace_size=200_000, max_spool=SMALL_SPOOL), []
    for number in range(2, 100):
        bench.send(span(1, number, 1, size=50_000))
        closes += bench.wait(1)
        bench.counts["out"] += len(bench.deliver())
    assert [trace.truncated for trace in closes] == [True]
    assert (bench.counts["out"], bench.buffer.assembler.traces) == (98, {})
    bench.send(log(1))
    [trace] = bench.wait(0)
    assert (list(trace.records()), trace.state, trace.truncated) == ([log(1)], b"judged", True)


def test_a_full_spool_refuses_and_takes_the_same_span_once_there_is_room(tmp_path):
    bench = Bench(tmp_path, max_spool=SMALL_SPOOL)
    sent = bench.fill()
    assert bench.buffer.store.room()[0] <= SMALL_SPOOL + 8 * PAGE_BYTES
    assert bench.buffer.refused_size
    assert bench.deliver() == sent
    bench.tick(1)
    assert not bench.buffer.refused_size
    assert bench.fill(len(sent) + 1)[0].trace_id == (len(sent) + 1).to_bytes(16)


def test_an_optional_destination_loses_its_oldest_backlog_so_that_nothing_is_refused(tmp_path):
    bench = Bench(tmp_path, {"main": False, "spare": True}, max_spool=SMALL_SPOOL)
    for trace in range(1, 51):
        bench.send(one := span(trace, size=100_000))
        bench.wait(6)
        assert bench.deliver() == [one]
    kept = bench.deliver("spare")
    assert 0 < bench.counts["spans_dropped", "spare", "spool_full"] == 50 - len(kept)
    assert len(kept) > 10
    assert kept[-1] == one


def test_an_optional_destination_loses_nothing_when_that_would_free_nothing(tmp_path):
    bench = Bench(tmp_path, {"main": False, "spare": True}, max_spool=SMALL_SPOOL)
    assert bench.fill() == bench.deliver("spare")


def test_text_that_repeats_takes_little_room(tmp_path):
    bench = Bench(tmp_path)
    bench.send(*(sent := [span(1, number, size=20_000) for number in range(1, 101)]))
    bench.wait(6)
    assert bench.buffer.store.room()[0] < 500_000
    assert bench.deliver() == sent


def test_a_disk_that_is_nearly_full_refuses(tmp_path, monkeypatch):
    bench = Bench(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**20))
    with pytest.raises(OverloadedError):
        bench.send(span(1, size=10**6))


def test_a_write_that_fails_leaves_no_trace_of_itself(tmp_path):
    bench = Bench(tmp_path)
    bench.send(span(1))
    bench.wait(6)
    bench.buffer.store.database.execute("PRAGMA max_page_count = 1")
    with pytest.raises(sqlite3.OperationalError, match="full"):
        bench.send(late := span(1, 2, 1, size=10**6))
    bench.buffer.store.database.execute("PRAGMA max_page_count = 100000")
    bench.send(late)
    assert bench.deliver() == [span(1), late]


@pytest.mark.parametrize("signal", [Signal.TRACES, Signal.METRICS])
def test_a_large_resource_shared_by_many_records_is_refused_for_good(tmp_path, monkeypatch, signal):
    monkeypatch.setattr(admission, "MAX_PACKED_BYTES", 10**7)
    origin = Origin(b"x" * 2**20, b"")
    records = [replace(span(1, number), origin=origin) for number in range(1, 5000)]
    if signal is Signal.METRICS:
        records = [Record(signal, origin, b"")] * 5000
    with pytest.raises(UndecodableError, match="smaller batches"):
        Bench(tmp_path).send(*records)


def test_the_backlog_follows_a_corrected_destination_and_is_never_abandoned(tmp_path):
    bench = Bench(tmp_path, {"typo": False})
    bench.send(span(1))
    bench.wait(6)
    bench.destinations = {}
    with pytest.raises(SpoolError, match="undelivered"):
        bench.restart()
    bench.destinations = {"main": False}
    bench.restart()
    assert bench.deliver() == [span(1)]


def test_a_spool_that_open_traces_fill_makes_room_while_a_receiver_is_behind(tmp_path, monkeypatch):
    bench = Bench(tmp_path)
    # A small disk, which the assembler knows nothing of.
    room = bench.buffer.store.room
    monkeypatch.setattr(bench.buffer.store, "room", lambda: (room()[0], 2**20))
    with pytest.raises(OverloadedError, match="spool is full"):
        for trace in range(1, 200):
            bench.send(span(trace, size=100_000))
    bench.buffer.advance(draining=False, behind=True)
    bench.buffer.decide([Decision(closed.id, b"judged") for closed in bench.buffer.next_batch(False)])
    assert len(bench.deliver()) == trace - 1
    bench.send(span(trace, size=100_000))
