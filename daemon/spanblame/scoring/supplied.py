"""Finds the scores that users' evaluators put into spans and log records."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import methodcaller
from typing import Any, NamedTuple

from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from spanblame.dialects.columns import parse_span
from spanblame.dialects.payloads.values import attributes, first
from spanblame.trace import UNNAMED, Score
from spanblame_otlp.records import Record, Signal

RESULT_EVENT = "gen_ai.evaluation.result"
RESULT = "gen_ai.evaluation."
RESULT_KEYS = [RESULT + part for part in ("name", "score.value", "score.label", "explanation")]
FLAG_KEYS = RESULT + "passed", RESULT + "test_pass"
RESPONSE_ID = "gen_ai.response.id"
# On the scores that our own judge exports, so that they are never taken in again.
OWN_MARK = "spanblame.judge"
BRAINTRUST = "braintrust.scores"
OPENINFERENCE = re.compile(
    r"((?:trace\.|session\.)?(?:evaluations\.\d+\.evaluation|annotations\.\d+\.annotation))\.(\w+)"
)
# What any record with a score must contain. Nearly all records have none, and are then never parsed.
MARKERS = (b".evaluation.", b".annotation.", BRAINTRUST.encode())
# These say what a score is about, and hold none.
CONTEXT_KEYS = ("session.id", "openinference.span.kind")
PREFIXES = ("trace.", "session.", "evaluations.", "annotations.", BRAINTRUST, RESULT, *CONTEXT_KEYS)
FLAGS = {"true": True, "false": False, "1": True, "0": False}


class About(NamedTuple):
    """What a score judges."""

    trace_id: str
    span_id: str
    response_id: str = ""


class ScoreFinder:
    def __init__(self, score_attributes: Sequence[str]) -> None:
        self._attributes = score_attributes
        self._is_wanted = methodcaller("startswith", (*PREFIXES, *score_attributes))
        self.markers = (*MARKERS, *(key.encode() for key in score_attributes))

    def scores_in(self, record: Record) -> list[Score]:
        """Each names the trace that it judges, or else a response."""
        if record.signal is Signal.METRICS or not record.holds_any(self.markers):
            return []
        found = _in_log(record) if record.signal is Signal.LOGS else self._in_span(record)
        return [score for score in found if (score.value, score.label, score.passed) != (None, None, None)]

    def _in_span(self, record: Record) -> Iterator[Score]:
        span, fields = parse_span(record.payload, self._is_wanted)
        own = judged = About(record.trace_id.hex(), record.span_id.hex())
        # Feedback that comes after a span has ended rides on a carrier span, whose one link names what it judges.
        if len(span.links) == 1 and fields.get("openinference.span.kind", "EVALUATOR") == "EVALUATOR":
            link = Span.Link.FromString(span.links[0])
            judged = About(link.trace_id.hex(), link.span_id.hex())
        if fields.keys() - CONTEXT_KEYS:
            yield from _openinference(fields, judged, str(fields.get("session.id", "")) if judged is own else "")
            yield from _braintrust(fields.get(BRAINTRUST), own)
            # Strands writes a result as the attributes of the evaluator's own span, and gives 0 where that broke.
            if Status.FromString(span.status).code != Status.STATUS_CODE_ERROR:
                yield from _result(fields, judged)
        for event in map(Span.Event.FromString, span.events[:]):
            if event.name == RESULT_EVENT:
                is_carrier = judged is not own and not record.parent_id and not _is_genai(span.attributes.keys)
                yield from _result(attributes(event.attributes), judged if is_carrier else own)
        yield from (_score(own, key, fields[key]) for key in self._attributes if key in fields)


def _is_genai(keys: Iterable[str]) -> bool:
    return any(key.startswith(("gen_ai.operation", "gen_ai.agent", "gen_ai.request")) for key in keys)


def _in_log(record: Record) -> Iterator[Score]:
    log = LogRecord.FromString(record.payload)
    fields = attributes(log.attributes)
    names = (log.event_name, fields.get("event.name"), fields.get("microsoft.custom_event.name"), log.body.string_value)
    response_id = "" if record.trace_id else str(fields.get(RESPONSE_ID) or "")
    if RESULT_EVENT in names and (record.trace_id or response_id):
        yield from _result(fields, About(record.trace_id.hex(), record.span_id.hex(), response_id))


def _result(fields: dict[str, Any], about: About) -> Iterator[Score]:
    if OWN_MARK not in fields and not fields.get("error.type"):
        name, value, label, explanation = map(fields.get, RESULT_KEYS)
        flag = FLAGS.get(str(first(fields, FLAG_KEYS)).lower())
        if flag is None and not label and "internal_properties" in fields:
            flag = _meets_threshold(_number(value), _object(fields["internal_properties"]))
        yield _score(about, name, value, label, explanation, flag)


def _meets_threshold(value: float | None, properties: dict[str, Any]) -> bool | None:
    """Azure states each score's threshold and direction."""
    stated = {key.rpartition(".")[2]: value for key, value in properties.items()}
    threshold, direction = _number(stated.get("threshold")), stated.get("desirable_direction")
    if value is None or threshold is None or direction not in ("increase", "decrease"):
        return None
    return value >= threshold if direction == "increase" else value <= threshold


def _openinference(fields: dict[str, Any], about: About, session_id: str) -> Iterator[Score]:
    evaluations: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in fields.items():
        if match := OPENINFERENCE.fullmatch(key):
            evaluations[match[1]][match[2]] = value
    for key, evaluation in evaluations.items():
        score = _score(about, *map(evaluation.get, ("name", "score", "label", "explanation")))
        yield replace(score, conversation_id=session_id) if key.startswith("session.") else score


def _braintrust(scores: Any, about: About) -> Iterator[Score]:
    return (_score(about, name, value) for name, value in _object(scores).items())


def _object(value: Any) -> dict[str, Any]:
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _score(
    about: About, name: Any, value: Any, label: Any = None, explanation: Any = None, passed: bool | None = None
) -> Score:
    """A boolean or a word in the number's place serves as the label."""
    number = _number(value)
    if label in (None, "") and (isinstance(value, bool) or (number is None and isinstance(value, str))):
        label = value
    label = str(label).lower() if isinstance(label, bool) else label
    return Score(str(name or UNNAMED), number, _text(label), _text(explanation), *about, passed)


def _text(value: Any) -> str | None:
    return None if value in (None, "") else str(value)


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None
