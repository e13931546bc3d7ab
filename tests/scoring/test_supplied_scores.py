import json

import pytest
from msgspec.structs import replace
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spanblame.formats.files import load_bytes
from spanblame.scoring import ScoreFinder, parse_posted, score_record
from spanblame.trace import InputError, Score
from spanblame_otlp.records import Origin, Record, Signal, join
from tests.support.runs import healthy

TRACE, OTHER = "ab" * 16, "cd" * 16
RESULT = {"gen_ai.evaluation.name": "quality", "gen_ai.evaluation.score.value": 0.25}
OPENINFERENCE = {"evaluations.0.evaluation.name": "quality", "evaluations.0.evaluation.score": 0.25}


def key_values(fields):
    kinds = {str: "string_value", float: "double_value", bool: "bool_value"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in fields.items()]


def found_in(fields=None, event=None, links=()):
    span = Span(trace_id=bytes.fromhex(TRACE), attributes=key_values(fields or {}), links=links)
    if event:
        span.events.add(name="gen_ai.evaluation.result", attributes=key_values(event))
    record = Record(Signal.TRACES, Origin(b"", b""), span.SerializeToString(), span.trace_id)
    return [(one.name, one.value, one.trace_id) for one in ScoreFinder(["quality"]).scores_in(record)]


@pytest.mark.parametrize(
    "span",
    [
        {"event": RESULT},
        {"fields": OPENINFERENCE},
        {"fields": {"braintrust.scores": '{"quality": 0.25, "skipped": null}'}},
        {"fields": {"quality": "0.25"}},
    ],
)
def test_each_convention_gives_the_same_score(span):
    assert found_in(**span) == [("quality", 0.25, TRACE)]


def test_a_carrier_span_scores_the_trace_that_it_links_to():
    assert found_in(OPENINFERENCE, links=[{"trace_id": bytes.fromhex(OTHER)}]) == [("quality", 0.25, OTHER)]


@pytest.mark.parametrize("extra", [{"spanblame.judge": True}, {"error.type": "timeout"}])
def test_our_own_and_failed_evaluations_are_no_scores(extra):
    assert found_in(event=RESULT | extra) == []


def test_a_posted_score_survives_as_a_log_record():
    score = parse_posted(json.dumps({"trace_id": TRACE.upper(), "score": 1, "explanation": "fine"}).encode())
    assert ScoreFinder([]).scores_in(score_record(score)) == [Score("score", 1.0, None, "fine", TRACE)]


@pytest.mark.parametrize(
    "body", ["", "[]", '{"score": 1}', '{"trace_id": "ab", "score": 1}', f'{{"trace_id": "{TRACE}", "score": "poor"}}']
)
def test_a_malformed_post_is_shown_the_right_form(body):
    with pytest.raises(InputError, match="32 hex digits"):
        parse_posted(body.encode())


def test_an_evaluators_span_and_a_session_annotation_hold_scores():
    strands = {"gen_ai.evaluation.name": "quality", "gen_ai.evaluation.score.value": "0.25"}
    session = {f"session.{key}": value for key, value in OPENINFERENCE.items()}
    assert found_in(strands) == found_in(session) == [("quality", 0.25, TRACE)]


@pytest.mark.parametrize(
    ("extra", "passed"),
    [
        ({"gen_ai.evaluation.passed": True}, True),
        ({"gen_ai.evaluation.test_pass": "False"}, False),
        ({"internal_properties": '{"gen_ai.evaluation.threshold": "3", "desirable_direction": "decrease"}'}, True),
        ({"internal_properties": "{"}, None),
    ],
)
def test_a_records_own_flag_is_kept(extra, passed):
    span = Span(trace_id=bytes.fromhex(TRACE))
    span.events.add(name="gen_ai.evaluation.result", attributes=key_values(RESULT | extra))
    record = Record(Signal.TRACES, Origin(b"", b""), span.SerializeToString(), span.trace_id)
    assert [score.passed for score in ScoreFinder([]).scores_in(record)] == [passed]


def test_in_a_file_a_repeated_response_id_belongs_to_its_own_service():
    runs = [healthy(service=service) for service in ("harbour", "station")]
    for run in runs:
        run.spans[0].attributes.add(key="gen_ai.response.id").value.string_value = "chatcmpl-1"
    score = replace(score_record(Score("relevance", 0, response_id="chatcmpl-1")), origin=runs[0].records()[0].origin)
    requests = [*(run.request() for run in runs), join([score])]
    found = load_bytes("saved", b"".join(len(request).to_bytes(4) + request for request in requests))
    assert [len(saved.scores(ScoreFinder([]).scores_in)) for saved in found] == [1, 0]
