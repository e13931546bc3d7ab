import random
import sqlite3
import stat
from contextlib import closing

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spanblame_otlp.spool.file import SpoolError
from spanblame_otlp.spool.file.schema import FORMAT, PAGE_BYTES
from tests.otlp.spool.bench import Bench, noise, span


def test_the_folder_is_private_and_serves_one_daemon(tmp_path):
    bench = Bench(folder := tmp_path / "data")
    bench.send(span(1))
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (folder, *folder.iterdir())} == {0}
    with pytest.raises(SpoolError, match="another daemon"):
        Bench(folder)


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "spool.db")) as database:
        database.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = (tmp_path / "spool.db").read_bytes()
    with pytest.raises(SpoolError, match="newer release"):
        Bench(tmp_path)
    assert (tmp_path / "spool.db").read_bytes() == before


def damaged(folder, harm):
    """Spools 100 traces, half of them still open, harms the file, and starts again."""
    bench = Bench(folder)
    sent = [span(trace, size=40_000) for trace in range(1, 101)]
    bench.send(*sent[:50])
    bench.wait(6)
    bench.send(*sent[50:])
    bench.buffer.store.close()
    content = bytearray((folder / "spool.db").read_bytes())
    (folder / "spool.db").write_bytes(harm(content) or content)
    bench = Bench(folder)
    bench.wait(6)
    return bench, sent, bench.deliver()


def overwrite(start, length):
    return lambda content: content.__setitem__(slice(start, start + length), b"\xff" * length)


@pytest.mark.parametrize(
    "harm",
    [
        overwrite(40 * PAGE_BYTES, 3 * PAGE_BYTES),
        lambda content: content[: -5 * PAGE_BYTES],
        *(overwrite(page * PAGE_BYTES, PAGE_BYTES) for page in range(2, 16)),
    ],
)
def test_a_damaged_spool_is_set_aside_and_the_rest_is_delivered(tmp_path, harm, caplog):
    bench, sent, out = damaged(tmp_path, harm)
    assert len(out) >= 90
    assert len(set(map(repr, out))) + bench.counts["spans_dropped", "main", "damaged"] >= 100
    assert all(one in sent for one in out)
    assert (bench.counts["spool_damaged",], len(list(tmp_path.glob("spool.damaged-*")))) == (1, 1)
    assert "was damaged" in caplog.text


def test_a_file_that_is_no_database_is_set_aside(tmp_path):
    bench, _, out = damaged(tmp_path, overwrite(0, 2 * PAGE_BYTES))
    bench.send(span(500))
    bench.wait(6)
    assert (out, bench.deliver(), bench.counts["spool_damaged",]) == ([], [span(500)], 1)


def test_a_segment_whose_bytes_changed_on_disk_is_counted_and_never_sent(tmp_path):
    bench, sent, out = damaged(tmp_path, lambda content: content.replace(noise(20_000, 1)[-20:].encode(), b"!" * 20, 1))
    assert (len(out), bench.counts["spans_dropped", "main", "damaged"]) == (94, 6)
    assert all(one in sent for one in out)


def test_a_damaged_segment_costs_few_selected_traces_however_small_they_are(tmp_path):
    bench = Bench(tmp_path)
    bench.send(*map(span, range(1, 101)))
    bench.buffer.store.database.execute("UPDATE segments SET data = x'00' WHERE id = 1")
    bench.wait(6)
    assert (len(bench.deliver()), bench.counts["spans_dropped", "main", "damaged"]) == (92, 8)


def test_what_only_passes_through_outlives_the_loss_of_the_queue(tmp_path):
    bench = Bench(tmp_path, max_trace_size=1)
    bench.send(span(1))
    bench.wait(6)
    bench.deliver()
    bench.send(passing := span(1, 2, 1))
    page = bench.buffer.store.value("SELECT rootpage FROM sqlite_schema WHERE name = 'queue'")
    bench.buffer.store.close()
    with (tmp_path / "spool.db").open("r+b") as file:
        file.seek((page - 1) * PAGE_BYTES)
        file.write(b"\xff" * PAGE_BYTES)
    assert passing in Bench(tmp_path).deliver()


def test_no_changed_bit_keeps_the_spool_from_working(tmp_path):
    bench, chance = Bench(tmp_path), random.Random(1)
    sent = [span(trace, name=("agent", "GET")[trace % 2]) for trace in range(1, 21)]
    bench.send(*sent[:10])
    bench.wait(6)
    bench.send(*sent[10:])
    bench.buffer.store.close()
    content = (tmp_path / "spool.db").read_bytes()
    for at in chance.sample([at for at, byte in enumerate(content) if byte and at > 100], 60):
        (folder := tmp_path / str(at)).mkdir()
        (folder / "spool.db").write_bytes(content[:at] + bytes([content[at] ^ 2]) + content[at + 1 :])
        bench = Bench(folder)
        bench.send(span(99))
        bench.wait(4000)
        out = bench.deliver()
        bench.wait(4000)
        bench.buffer.store.close()
        assert span(99) in out
        assert all(one in [*sent, span(99)] for one in out)


def test_the_annotation_of_a_span_that_was_lost_goes_on_no_later_one(tmp_path):
    bench = Bench(tmp_path)
    bench.send(span(1))
    bench.wait(6, annotations={span(1).span_id: Span(events=[{"name": "x"}]).SerializeToString()})
    query = "SELECT rootpage FROM sqlite_schema WHERE name IN ('segments', 'status', 'states', 'queue')"
    pages = bench.buffer.store.database.execute(query).fetchall()
    bench.buffer.store.close()
    with (tmp_path / "spool.db").open("r+b") as file:
        for (page,) in pages:
            file.seek((page - 1) * PAGE_BYTES)
            file.write(b"\xff" * PAGE_BYTES)
    bench = Bench(tmp_path)
    bench.send(span(2))
    bench.wait(6)
    assert bench.deliver() == [span(2)]
