import asyncio
import re
import time
from pathlib import Path

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spanblame.formats.files import load_records
from spanblame.service.conversation.reuse import MAX_OVERLAPS, MAX_SINGLE_RUNS, IdReuse
from spanblame.service.conversation.reviewer import SCORES, TURNS
from spanblame.trace.serialise import encode
from spanblame_otlp.processor import Message
from spanblame_otlp.records import join
from tests.support.cli import spanblame
from tests.support.daemon import InThread
from tests.support.manual import examples
from tests.support.runs import Run
from tests.support.sink import events, eventually
from tests.support.talks import CORRECTED, summaries, talk

CAPTURE = Path(__file__).parents[1] / "fixtures" / "conversations" / "pydantic-ai.jsonl"
FRANCS = (
    ("Claim my hotel, 640 francs", ("claim", {"amount": 640, "currency": "EUR"}, {"id": "EX-9914"}), "It is EX-9914."),
    ("Submit it", ("submit", {"id": "EX-9914"}, "ok"), "It is with your manager."),
)
WHY = "I said francs"
TOKEN = "a-token-for-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def stored(served, name="chat-1"):
    return served.daemon.ledger_service.ledger.conversations.get(name)


def play(served, *runs):
    for run in runs:
        served.send(run)
        eventually(lambda run=run: stored(served, run.trace_id))


def appended(sink):
    return eventually(lambda: [span for span in sink.spans() if span.name == "spanblame diagnosis"])


def diagnosis_on(span):
    return events(span, "spanblame.diagnosis")[0]


def test_a_correction_fails_the_earlier_turn_once(tmp_path, sink):
    runs = talk(*CORRECTED)
    with InThread(tmp_path, [sink]) as served:
        play(served, *runs)
        [span] = appended(sink)
        assert (span.trace_id.hex(), span.parent_span_id) == (runs[1].trace_id, runs[1].spans[0].span_id)
        assert (runs[2].root.trace_id, runs[2].root.span_id) in [(link.trace_id, link.span_id) for link in span.links]
        marks = [(turn.guilty, turn.reveals) for turn in stored(served).turns]
        assert marks == [(False, []), (True, []), (False, [runs[1].trace_id]), (False, [])]
        # Scores for the same fault: on its own turn, and on the one that revealed it.
        for run in runs[1:3]:
            served.post_score(run.trace_id, 0)
        served.wait_for_metric("supplied_scores_total", 2)
        counted = ("failures_total", "conversations_total", "conversations_failed_total", "turns_total")
        assert [served.metric(name) for name in counted] == [1, 1, 1, 4]
        assert "chat-1" not in served.web.get("/metrics").text


@pytest.mark.parametrize("ledger", [True, False])
def test_turns_may_come_in_any_order(tmp_path, sink, ledger):
    runs = talk(*CORRECTED)
    with InThread(tmp_path, [sink], ledger__enabled=ledger) as served:
        for count, number in enumerate((2, 0, 3, 1), 1):
            served.send(runs[number])
            served.wait_for_metric("turns_total", count)
        assert [span.trace_id.hex() for span in appended(sink)] == [runs[1].trace_id]


def test_a_turn_is_found_after_a_restart(tmp_path, sink):
    runs = talk(*CORRECTED)
    with InThread(tmp_path, [sink]) as served:
        play(served, *runs[:2])
    with InThread(tmp_path, [sink]) as served:
        play(served, runs[2])
        assert [span.trace_id.hex() for span in appended(sink)] == [runs[1].trace_id]


def test_a_score_on_a_later_turn_names_the_earlier_step(tmp_path, sink):
    first, second = talk(*FRANCS)
    with InThread(tmp_path, [sink]) as served:
        play(served, first, second)
        served.post_score(second.trace_id, 0, explanation=WHY)
        [span] = appended(sink)
        found = diagnosis_on(span)
        assert span.trace_id.hex() == second.trace_id
        assert found["spanblame.culprit.trace_id"] == first.trace_id
        assert found["spanblame.culprit.span_id"] == first.spans[0].span_id.hex()
        served.wait_for_metric("failures_total", 1)


def test_a_score_on_the_whole_conversation_may_come_before_it(tmp_path, sink):
    first, second = talk(*FRANCS)
    with InThread(tmp_path, [sink]) as served:
        body = {"conversation_id": "chat-1", "score": 0, "explanation": WHY}
        assert served.http.post("/v1/scores", json=body).status_code == 202
        assert served.http.post("/v1/scores", json={"score": 0}).status_code == 400
        served.send(first, second)
        [span] = appended(sink)
        assert (span.parent_span_id, diagnosis_on(span)["spanblame.scored_by"]) == (
            first.spans[0].span_id,
            "evaluation",
        )


def test_an_evaluators_own_trace_scores_the_session(tmp_path, sink):
    first, second = talk(*FRANCS)
    evaluator, span = Run(service="evals"), Span(trace_id=b"e" * 16, span_id=b"e" * 8, name="judge")
    said = {"name": "resolved", "label": "fail", "explanation": WHY}
    fields = {f"session.evaluations.0.evaluation.{key}": text for key, text in said.items()}
    for key, text in (fields | {"openinference.span.kind": "EVALUATOR", "session.id": "chat-1"}).items():
        span.attributes.add(key=key).value.string_value = text
    request = first.request() + second.request() + evaluator.request([span])
    with InThread(tmp_path, [sink]) as served:
        served.export(request)
        assert [added.parent_span_id for added in appended(sink)] == [first.spans[0].span_id]
    (tmp_path / "all.pb").write_bytes(request)
    verdicts = spanblame("diagnose", tmp_path / "all.pb", "--format", "json").rows
    assert [verdict["outcome"] for verdict in verdicts] == ["failed", "passed"]


def test_an_id_from_an_earlier_turn_was_not_made_up(tmp_path):
    listing, cancelling = ("list_refunds", {}, ["RF-88300"]), ("cancel_refund", {"refund": "RF-88213"}, "ok")
    turns = ("Refund me", ("refund", {}, {"refund": "RF-88213"}), "Done."), ("Undo it", listing, cancelling, "Undone.")
    (first, second), [alone] = talk(*turns, history=False), talk(turns[1], id="chat-2")
    with InThread(tmp_path) as served:
        served.send(first, second, alone)
        assert [served.verdict_on(run).outcome for run in (second, alone)] == ["passed", "failed"]


def test_ids_do_not_join_across_services_and_mood_is_only_counted(tmp_path):
    ours, theirs = talk(*CORRECTED), talk(*CORRECTED, service="other")
    [angry] = talk(("This is useless, I want to talk to a real person.", "A colleague will take over."), id="chat-2")
    with InThread(tmp_path) as served:
        play(served, ours[1], theirs[2], angry)
        served.wait_for_metric("conversations_total", 3)
        time.sleep(0.5)
        assert served.metric("failures_total") == 0
        assert served.metric("user_signals_total", signal="angry") == 1


@pytest.mark.parametrize("quotes", ["auto", "never"])
def test_what_is_stored_is_masked_and_goes_with_its_trace(tmp_path, sink, quotes):
    runs = talk(("I am mo@example.com, from Tobermory", "Hello."), *CORRECTED[1:3])
    with InThread(tmp_path, [sink], privacy__quotes=quotes) as served:
        play(served, *runs)
        [span] = appended(sink)
        ledger = served.daemon.ledger_service.ledger
        kept = repr(ledger.conversations.latest([ledger.conversations.key_of("chat-1")], 10))
        assert "mo@example.com" not in kept
        assert ("Tobermory" in kept) == ("adults" in kept) == ("adults" in str(span)) == (quotes == "auto")
        ledger.delete.trace(runs[0].trace_id)
        assert [turn.trace_id for turn in stored(served).turns] == [run.trace_id for run in runs[1:]]


@pytest.mark.parametrize("scored", ["trace_id", "conversation_id"])
def test_a_deleted_turn_is_not_blamed_and_the_score_still_counts(tmp_path, sink, scored):
    first, second = talk(*FRANCS)
    with InThread(tmp_path, [sink]) as served:
        play(served, first, second)
        served.daemon.ledger_service.ledger.delete.trace(first.trace_id)
        named = second.trace_id if scored == "trace_id" else "chat-1"
        served.http.post("/v1/scores", json={scored: named, "score": 0, "explanation": WHY})
        [span] = appended(sink)
        assert span.trace_id.hex() == second.trace_id
        assert "spanblame.culprit.trace_id" not in diagnosis_on(span)


def test_a_real_frameworks_session(tmp_path, sink):
    records = load_records([CAPTURE])
    with InThread(tmp_path, [sink]) as served:
        served.export(join(records))
        [span] = appended(sink)
        [author] = [Span.FromString(record.payload) for record in records if record.span_id == span.parent_span_id]
        wrote = {pair.key: pair.value.string_value for pair in author.attributes}["gen_ai.output.messages"]
        assert "place_order" in wrote


def test_the_page_the_api_and_show_mark_both_turns(tmp_path):
    runs = talk(("<b>Hello</b>", "Hello."), *CORRECTED[1:], id="a/b c")
    with InThread(tmp_path, web__token=TOKEN) as served:
        served.send(*runs)
        served.wait_for_metric("ledger_verdicts_total", 5, outcome="written")
        served.web.get("/sign-in", params={"token": TOKEN})
        turns = served.web.get("/api/v1/conversations/a/b c", headers=BEARER).json()["turns"]
        assert [(turn["guilty"], len(turn["reveals"])) for turn in turns] == [(0, 0), (1, 0), (0, 1), (0, 0)]
        assert f"/conversations/{runs[1].trace_id}" in served.web.get(f"/traces/{runs[1].trace_id}").text
        page = served.web.get(f"/conversations/{runs[1].trace_id}").text
        assert "turn 2 went wrong" in page and "revealed turn 2" in page and "<b>Hello" not in page
    shown = spanblame("show", "a/b c", "--data-dir", tmp_path / "data").words
    assert f"Turn 2 {runs[1].trace_id} ◀ went wrong" in shown and "◀ revealed turn 2" in shown


def test_spans_leave_while_the_ledger_is_locked(tmp_path, sink):
    first, second = talk(*FRANCS)
    with InThread(tmp_path, [sink]) as served, served.daemon.ledger_service.ledger.database.writing():
        served.send(first, second.score(0))
        sink.wait_for(len(first.spans) + len(second.spans))
        assert second.trace_id in sink.diagnoses()


def test_a_service_whose_runs_never_follow_each_other_is_not_taken_to_converse():
    reuse = IdReuse()
    for number in range(MAX_SINGLE_RUNS):
        assert reuse.may_converse("harbour")
        reuse.note("harbour", str(number % 10), (5, 9))
    assert not reuse.may_converse("harbour")
    reuse.note("harbour", "0", (12, 15))
    assert reuse.may_converse("harbour")


def test_an_id_is_shared_while_its_runs_overlap():
    reuse = IdReuse()
    for start in range(2 * MAX_OVERLAPS):
        reuse.note("harbour", "all", (start, start + 5))
        reuse.note("harbour", "chat", (10 * start, 10 * start + (15 if start % 2 else 5)))
    assert reuse.shared == {("harbour", "all")}
    for start in range(MAX_OVERLAPS):
        assert reuse.shared
        reuse.note("harbour", "all", (1000 + 10 * start, 1005 + 10 * start))
    assert not reuse.shared


def test_runs_with_a_shared_id_are_judged_and_are_no_turns(tmp_path):
    runs = [run for _ in range(MAX_OVERLAPS + 5) for run in talk(CORRECTED[1])]
    for run in runs:
        run.root.end_time_unix_nano += 30 * 10**9
    with InThread(tmp_path) as served:
        served.export(b"".join(run.request() for run in runs))
        served.wait_for_metric("traces_total", len(runs))
        assert served.metric("turns_total") == served.metric("conversations_total") == 0


def test_a_spool_with_turns_as_json_is_reviewed(tmp_path, sink):
    turns = summaries(*CORRECTED)
    with InThread(tmp_path, [sink]) as served:
        served.call(asyncio.create_task, served.daemon.pipeline.emit([], [Message(TURNS, encode(turns))]))
        assert [span.trace_id.hex() for span in appended(sink)] == [turns[1].trace_id]


def test_the_manuals_score_is_accepted(tmp_path):
    body = re.search(r"-d '(.*)'", examples("sh", "conversations.md")[0])[1]
    with InThread(tmp_path) as served:
        assert served.http.post("/v1/scores", content=body).status_code == 202


def test_a_waiting_score_that_is_not_a_number_holds_up_no_other(tmp_path, sink):
    first, second = talk(*FRANCS)
    waiting = b'{"score":{"name":"resolved","value":NaN,"conversation_id":"chat-1"},"came_at":0,"due_at":0}'
    with InThread(tmp_path, [sink]) as served:
        served.call(asyncio.create_task, served.daemon.pipeline.emit([], [Message(SCORES, waiting)]))
        served.send(first, second)
        served.http.post("/v1/scores", json={"conversation_id": "chat-1", "score": 0, "explanation": WHY})
        assert [span.parent_span_id for span in appended(sink)] == [first.spans[0].span_id]
