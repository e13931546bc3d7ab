import pickle
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanblame.engine import Engine, State, revise
from spanblame.settings import Settings
from spanblame.trace import Attribution, Score, Violation
from spanblame_otlp.splits import split_marker
from tests.support.runs import healthy, outage
from tests.support.verdicts import evaluated

CONTEXT = Engine(Settings()).context
VIOLATIONS = [
    Violation(policy=name, check="tools", node_id="a", node_name="a", component="a", message="", detail="", fails=False)
    for name in "xyz"
]
VERDICTS = st.builds(
    Attribution,
    trace_id=st.just("1"),
    service=st.just("desk"),
    outcome=st.sampled_from(["passed", "failed", "unscored"]),
    scored_by=st.sampled_from(["evidence", "evaluation", "llm"]),
    violations=st.lists(st.sampled_from(VIOLATIONS), unique=True),
)


def test_the_same_records_give_the_same_plain_result_in_any_process():
    records = outage().records()
    result = evaluated(records, (), CONTEXT)
    assert result.annotations.on_spans and result.entry.failure and result.verdict.trace is None
    assert pickle.loads(pickle.dumps(result)) == result == evaluated(records, (), pickle.loads(pickle.dumps(CONTEXT)))


def test_a_late_score_fails_a_trace_on_a_span_of_its_own_id():
    records = outage().score(0.9).records()
    first = evaluated(records, (), CONTEXT)
    late = evaluated(records, [Score("quality", 0.1)], CONTEXT, first.revision.state)
    at_once = evaluated(records, [Score("quality", 0.1)], CONTEXT)
    assert (first.verdict.outcome, late.revision.change, late.verdict) == ("passed", "failed_late", at_once.verdict)
    assert late.annotations.span.span_id != at_once.annotations.span.span_id


@pytest.mark.parametrize(
    ("run", "outcome"), [(healthy(), "unscored"), (outage(), "failed"), (healthy().score(0.9), "passed")]
)
def test_evidence_never_passes_a_trace_that_was_not_read_in_full(run, outcome):
    assert evaluated(run.records(), (), CONTEXT, truncated=True).verdict.outcome == outcome


def test_evidence_says_nothing_of_a_trace_of_which_another_replica_has_a_part():
    records = outage().records()
    assert evaluated([*records, split_marker(records[0].trace_id)], (), CONTEXT).verdict.outcome == "unscored"


def test_a_worker_is_sent_only_the_parts_of_the_context_that_changed():
    new = replace(CONTEXT, profiles={})
    assert list(new.changes_since(CONTEXT)) == ["profiles"]


@given(st.lists(VERDICTS, min_size=1, max_size=6))
def test_a_trace_counts_once_fails_once_and_reports_each_violation_once(verdicts):
    state, revisions = State(), []
    for verdict in verdicts:
        revisions.append(revision := revise(state, verdict))
        state = State.decode(revision.state.encode())
        assert state == revision.state
    changes = [revision.change for revision in revisions if revision.change]
    has_failed = any(verdict.outcome == "failed" for verdict in verdicts)
    assert changes == ["first", *["failed_late"] * (has_failed and verdicts[0].outcome != "failed")]
    assert (state.outcome == "failed") == has_failed
    reported = [violation for revision in revisions for violation in revision.violations]
    assert len(reported) == len(set(reported))


def test_a_state_that_the_first_release_stored_still_opens():
    assert State.decode(b"passed/5be1/77a0/llm") == State("passed", "llm", ("5be1", "77a0"))
