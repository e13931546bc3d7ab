import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select

from spanblame.ledger import Feedback, Ledger, UnavailableError, View, Writer, database, tables
from spanblame.trace import InputError, Spend, TraceNode, Violation
from tests.interop.parts import free_addresses
from tests.support.verdicts import TOOL, failed, message_of, passed, write, write_messages

DAY = 86400


def totals(ledger, **view):
    overview = ledger.counts.overview(View(**view))
    return overview.traces, overview.failures


def rows_in(ledger, table):
    with ledger.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_a_diagnosis_comes_back_whole_after_reopening(ledger, place):
    step = {"node_id": TOOL, "node_name": "search", "component": "search"}
    violation = Violation(policy="quick", check="max_time", message="Too slow.", detail="3 s", fails=False, **step)
    model = {"spend": Spend(2, 900, 0.01), "reports": {"judge": {"grade": "F"}}, "unanswered": {"critic": "timeout"}}
    verdict = replace(failed(), violations=[violation], decisive=True, **model)
    write(ledger, verdict)
    with Ledger(place) as again:
        found = again.diagnoses.get(verdict.trace_id.lstrip("0").upper()).verdict
    assert found.to_dict() == verdict.to_dict() and found.decisive
    assert [node.name for node in found.trace.nodes] == ["desk", "plan", "search", "reply"]
    assert found.findings[0].suppressed == "a later call succeeded"


def test_the_migrations_make_the_schema(ledger):
    with ledger.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "spanblame_version"})
        assert compare_metadata(context, tables.metadata) == []


def test_a_newer_schema_or_copy_is_refused(ledger, place, monkeypatch):
    verdict = failed()
    with monkeypatch.context() as newer:
        newer.setattr("spanblame.engine.entries.body.VERSION", 99)
        write(ledger, verdict)
    with pytest.raises(InputError, match="newer spanblame"):
        ledger.diagnoses.get(verdict.trace_id)
    with ledger.database.writing() as connection:
        connection.exec_driver_sql("UPDATE spanblame_version SET version_num = '9999'")
    with Ledger(place) as again, pytest.raises(InputError, match="newer spanblame"):
        again.counts.services()


def test_text_is_masked_and_clipped_around_its_quote(ledger):
    verdict = failed(result=f"mail ann@example.com {'x ' * 9000} no rows {'y ' * 9000}")
    verdict.trace.nodes[0].input = "z" * 385 + " sk-abcdefghijklmnopqrstuvwxyz012345 " + "z" * 5000
    verdict.trace.question = "I am ann@example.com"
    write(ledger, verdict)
    trace = ledger.diagnoses.get(verdict.trace_id).verdict.trace
    assert trace.question == "I am [email 1]"
    assert trace.nodes[2].output.startswith("mail [email 1]") and "no rows" in trace.nodes[2].output
    assert len(trace.nodes[2].output) < 3100 and len(trace.nodes[0].input) < 410
    assert "sk-" not in trace.nodes[0].input


def test_the_users_own_patterns_are_masked_too(ledger):
    write(ledger, verdict := failed(result="P-1234"), patterns=[r"^P-\d+$"])
    assert ledger.diagnoses.get(verdict.trace_id).trace.nodes[2].output == "[masked 1]"


def test_a_long_run_keeps_the_steps_around_its_culprit(ledger):
    verdict = failed()
    filler = [TraceNode(f"step {number}", id=f"s{number}") for number in range(2000)]
    verdict.trace.nodes = [*filler[:1000], *verdict.trace.nodes, *filler[1000:]]
    write(ledger, verdict)
    trace = ledger.diagnoses.get(verdict.trace_id).verdict.trace
    assert len(trace.nodes) <= 200 and trace.metadata["steps"] == 2004
    assert {"s0", "s999", TOOL, "s1999"} <= {node.id for node in trace.nodes}


def test_awkward_names_and_numbers_are_stored(ledger):
    verdict = failed(service="a\0b\ud800" + "é" * 5000, tool="nul\0", version="\ud800")
    verdict.trace.tokens, verdict.trace.nodes[0].started_at = 10**30, float("nan")
    verdict.trace.nodes[1].input = {"text": "\ud800", "bytes": b"\xff"}
    write(ledger, verdict, passed(tool="nul\0"))
    assert totals(ledger) == (2, 1)
    assert ledger.diagnoses.get(verdict.trace_id).verdict.trace.nodes[0].started_at is None


def test_messages_that_come_again_count_once_however_they_are_grouped(ledger):
    messages = [(f"spool:{number}", message_of(failed(), passed(), passed(read=False))) for number in range(3)]
    for count in (1, 1, 3, 3):
        Writer(ledger.database).write(messages[:count])
    assert totals(ledger) == (9, 3)


def test_a_verdict_that_the_database_refuses_costs_no_other(ledger):
    with ledger.database.writing() as connection:
        connection.exec_driver_sql("CREATE UNIQUE INDEX refuses_repeats ON diagnoses (signature)")
    writer, verdicts = Writer(ledger.database), [failed(), failed(), failed(fault="filtered")]
    writer.write([(f"spool:{number}", message_of(verdict)) for number, verdict in enumerate(verdicts)])
    assert (writer.written, writer.dropped, totals(ledger)) == (2, 1, (2, 2))


def test_a_message_that_cannot_be_read_costs_no_other(ledger):
    writer = Writer(ledger.database)
    writer.write([("spool:1", b"{"), ("spool:2", message_of(failed()))])
    assert (writer.dropped, totals(ledger)) == (1, (1, 1))


def test_a_pass_that_turns_into_a_failure_counts_as_one_trace(ledger):
    verdict = failed()
    write(ledger, replace(passed(), trace_id=verdict.trace_id))
    for _ in range(2):
        write(ledger, verdict, change="failed_late")
    assert totals(ledger) == (1, 1)
    assert rows_in(ledger, tables.passes) == 0


@pytest.mark.parametrize("in_one_batch", [False, True])
def test_a_revised_failure_moves_to_its_new_incident(ledger, in_one_batch):
    first = failed()
    second = replace(failed("prompt"), trace_id=first.trace_id)
    messages = [message_of(first), message_of(second, change="replayed")]
    for batch in [messages] if in_one_batch else [messages[:1], messages[1:]]:
        write_messages(ledger, *batch)
    assert totals(ledger) == (1, 1)
    assert [one.id for one in ledger.incidents.page(View()).items] == [second.signature]
    assert ledger.diagnoses.get(first.trace_id).verdict.culprits[0].fix_type == "prompt"


def test_replicas_that_store_the_same_failures_count_and_announce_them_once(place):
    verdicts = [failed(tool=f"tool {number % 5}") for number in range(40)]
    with Ledger(place) as first, Ledger(place) as second, ThreadPoolExecutor() as replicas:
        events = [event for own in replicas.map(lambda own: write(own, *verdicts), (first, second)) for event in own]
    with Ledger(place) as ledger:
        assert totals(ledger) == (40, 40)
    assert len(events) == len({one.id for one in events}) == 5


def test_an_unreachable_database_is_named_without_its_password(monkeypatch):
    monkeypatch.setattr(database, "TIMEOUT_SECONDS", 2)
    [address] = free_addresses(1)
    with Ledger(f"postgresql://me:hunter2@{address}/db") as ledger, pytest.raises(UnavailableError) as refusal:
        ledger.counts.services()
    assert address in str(refusal.value) and "hunter2" not in str(refusal.value)


def test_pages_of_diagnoses_miss_and_repeat_nothing(ledger):
    verdicts = [failed(fix_type=("retrieval", "prompt")[number % 2]) for number in range(14)]
    write(ledger, *verdicts, at=time.time())
    seen, cursor = [], None
    for _ in range(3):
        page = ledger.diagnoses.page(View(fix_type="prompt"), cursor, limit=3)
        seen, cursor = seen + [one.verdict.trace_id for one in page.items], page.next
    assert seen == [one.trace_id for one in verdicts[::-2]] and cursor is None


def test_deleting_a_trace_takes_its_feedback_its_count_and_a_lone_incident(ledger):
    gone, kept, alone = failed(), failed(), failed(tool="other")
    write(ledger, gone, kept, alone)
    ledger.feedback.give(gone.trace_id, Feedback("right"))
    assert [ledger.delete.trace(one.trace_id) for one in (gone, alone, gone)] == [1, 1, 0]
    assert totals(ledger) == totals(ledger, window="1h") == (1, 1)
    assert rows_in(ledger, tables.feedback) == 0 and ledger.incidents.get(alone.signature) is None


def test_a_deleted_run_is_gone_from_sqlites_files(tmp_path):
    def on_disk():
        return b"".join(path.read_bytes() for path in tmp_path.iterdir())

    with Ledger(tmp_path / "ledger.sqlite") as ledger:
        verdict = failed()
        write(ledger, verdict, failed())
        assert verdict.trace_id.encode() in on_disk()
        ledger.delete.trace(verdict.trace_id)
        assert verdict.trace_id.encode() not in on_disk()


def test_deleting_a_service_leaves_the_others(ledger):
    write(ledger, failed(service="old"), passed(service="old"), failed(), passed())
    assert ledger.delete.service("old") == 1
    assert ledger.counts.services() == ["desk"]
    assert [rows_in(ledger, table) for table in (tables.diagnoses, tables.passes, tables.incidents)] == [1, 1, 1]


def test_retention_by_age_and_by_size(ledger):
    write(ledger, failed(tool="ancient"), passed(), at=time.time() - 40 * DAY)
    recent = [failed() for _ in range(10)]
    for age, verdict in enumerate(recent):
        write(ledger, verdict, at=time.time() - age * 60)
    ledger.delete.trim(30 * DAY, 2**30)
    assert totals(ledger) == (10, 10)
    assert [rows_in(ledger, table) for table in (tables.diagnoses, tables.passes, tables.incidents)] == [10, 0, 1]
    ledger.delete.trim(30 * DAY, 5000)
    left = [one.verdict.trace_id for one in ledger.diagnoses.page(View()).items]
    assert 0 < len(left) < 10 and left == [one.trace_id for one in recent[: len(left)]]
    assert totals(ledger) == (10, 10)


def test_no_trace_text_is_stored_when_quotes_are_never_allowed(ledger):
    verdict = failed(result="kumquat", quote="kumquat")
    verdict.trace.question = verdict.trace.nodes[2].error = verdict.culprits[0].reasoning = "kumquat"
    write(ledger, verdict, quotes="never")
    stored = ledger.diagnoses.get(verdict.trace_id)
    assert [node.name for node in stored.trace.nodes] == ["desk", "plan", "search", "reply"]
    assert stored.verdict.summary == "search: found nothing."
    assert not any(
        text in repr((stored, stored.trace)) for text in ("kumquat", "Where is it", "I do not know", '"query"')
    )


def test_a_run_replayed_from_an_old_file_is_kept_as_long_as_any(ledger):
    verdict = failed()
    verdict.trace.nodes[0].ended_at = time.time() - 400 * DAY
    write(ledger, verdict)
    ledger.delete.trim(30 * DAY, 2**30)
    assert [incident.count for incident in ledger.incidents.page(View()).items] == [1]
    assert totals(ledger, window="30d") == (0, 0)


def test_digits_that_start_several_traces_are_refused(ledger):
    write(ledger, replace(failed(), trace_id="abcd1" + "0" * 27), replace(passed(), trace_id="abcd2" + "0" * 27))
    assert [ledger.outcomes.find(start).outcome for start in ("abcd1", "abcd2")] == ["failed", "passed"]
    with pytest.raises(InputError, match="several traces"):
        ledger.outcomes.find("abcd")


def test_an_outbox_message_in_url_safe_base64_is_stored(ledger):
    verdict = failed()
    message = json.loads(message_of(verdict))
    failure = message["entries"][0]["failure"]
    failure["body"] = failure["body"].replace("+", "-").replace("/", "_")
    assert {"-", "_"} & set(failure["body"])
    write_messages(ledger, json.dumps(message).encode())
    assert ledger.diagnoses.get(verdict.trace_id).verdict.to_dict() == verdict.to_dict()
