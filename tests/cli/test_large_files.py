"""The commands share a long job out to workers, and give what they would have given alone."""

import gzip

import pytest

from spanblame.library import streaming
from spanblame.workers import parallel, pool
from tests.support.cli import FORMATS, saved, spanblame
from tests.support.runs import healthy, outage

DOMAINS = FORMATS.parent / "domains"


@pytest.fixture
def calls(monkeypatch):
    """Makes every job a long one, and counts the calls of workers."""
    made, call = [], pool.Pool.map
    monkeypatch.setattr(pool.Pool, "map", lambda *arguments: made.append(results := call(*arguments)) or results)
    monkeypatch.setattr(parallel, "ALONE_SECONDS", -1)
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    monkeypatch.setattr(streaming, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(streaming, "BLOCK_RUNS", 2)
    return made


def runs():
    made = [make() for make in (healthy, outage, lambda: healthy().score(0.1), outage) * 3]
    for run in made[::5]:
        run.root.attributes.add(key="gen_ai.conversation.id").value.string_value = "chat-1"
    return made


def test_workers_give_the_same_verdicts_in_the_same_order(tmp_path, request):
    path = saved(tmp_path / "runs.jsonl", *(made := runs()))
    alone = spanblame("diagnose", path, "--format", "json", "--explain")
    assert [row["trace_id"] for row in alone.rows] == [run.trace_id for run in made]
    calls = request.getfixturevalue("calls")
    assert spanblame("diagnose", "-", "--format", "json", "--explain", stdin=gzip.compress(path.read_bytes())) == alone
    assert {type(result) for [result] in calls} == {list, dict}


def test_a_bad_line_is_named_by_its_place_in_the_whole_file(tmp_path, calls):
    path = saved(tmp_path / "runs.jsonl", *runs())
    path.write_text(path.read_text() + '{"resourceSpans": [}\n' + path.read_text())
    result = spanblame("diagnose", path)
    assert (result.code, result.out) == (2, "") and "line 13" in result.err


def test_eval_and_dataset_give_with_workers_what_they_give_alone(tmp_path, request):
    folders = [DOMAINS / "pydantic-ai-native-fr", DOMAINS / "strands-native-en", DOMAINS / "pydantic-ai-native-fr"]

    def outputs(name):
        spanblame("dataset", folders[0] / "traces.jsonl.gz", "--output", tmp_path / name)
        written = {path.name: path.read_text() for path in (tmp_path / name).iterdir()}
        return written, spanblame("eval", *folders, "--format", "json").rows

    written, [report] = alone = outputs("alone")
    labelled = sum(len((folder / "labels.jsonl").read_text().splitlines()) for folder in folders)
    assert written and len(report["runs"]) == labelled
    calls = request.getfixturevalue("calls")
    assert outputs("shared") == alone
    assert {type(result) for [result] in calls} == {list, dict}
