"""Spools that earlier code left: a delivered run, queued ones, and some that are still open."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from tests.compatibility.record import FOLDERS
from tests.otlp.spool.bench import Bench, span

RELEASE = FOLDERS / "0.1.0"
ROOT_PAGES = range(3, 11)


@pytest.mark.parametrize("damaged_page", [None, *ROOT_PAGES])
def test_format_1_gives_up_its_spans_also_when_a_page_is_damaged(tmp_path, damaged_page):
    shutil.unpack_archive(RELEASE / "folder.zip", tmp_path)
    if damaged_page:
        with (tmp_path / "spool.db").open("r+b") as file:
            file.seek((damaged_page - 1) * 2**14)
            file.write(b"\xff" * 2**14)
    bench = Bench(tmp_path, {"backend": False}, retention=10**10)
    bench.restart()
    closed = bench.wait(120)
    out = [span.span_id.hex() for span in bench.deliver("backend")]
    # One root was never sent to it.
    assert len(set(json.loads((RELEASE / "expected.json").read_text())["spans"]) - set(out)) == 1
    if not damaged_page:
        assert (len(out), [trace.state for trace in closed]) == (len(set(out)), [b""])
        assert bench.buffer.store.value("SELECT 1 FROM states WHERE CAST(state AS TEXT) = 'failed/evidence'")
        assert not list(tmp_path.glob("spool.damaged*"))


def test_format_2_opens_as_it_is(tmp_path):
    """Trace 1 was delivered, 2 was annotated, up to 5 are queued, and the rest are held."""
    (tmp_path / "spool.db").write_bytes(gzip.decompress(Path(__file__).with_name("format-2.db.gz").read_bytes()))
    bench = Bench(tmp_path)
    bench.send(span(1))
    assert [list(trace.records()) for trace in bench.wait(6)] == [[span(6)]]
    out = sorted((record.trace_id[-1], b"blamed" in record.payload) for record in bench.deliver())
    assert (out, bench.counts["spool_damaged",]) == ([(trace, trace == 2) for trace in range(2, 9)], 0)
