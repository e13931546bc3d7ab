"""Phoenix's REST API, in both of its forms: `/v1/projects/P/spans` and `/spans/otlpv1`."""

import json
from typing import Any

from spanblame.dialects.conventions.openinference import KIND_KEY
from spanblame.dialects.payloads.values import first, mapping, sequence
from spanblame.formats.shapes import Format
from spanblame.formats.spans.dumps import DUMPS
from spanblame_otlp.records import Record

VALUE_KEYS = ("string_value", "bool_value", "int_value", "double_value")


def _is_span(item: dict[str, Any]) -> bool:
    return {"context", "span_kind", "status_code"} <= item.keys() or {"trace_id", "start_time_unix_nano"} <= item.keys()


def _records(span: dict[str, Any]) -> list[Record]:
    fields = _fields(span)
    if span.get("span_kind") not in (None, "UNKNOWN"):
        fields[KIND_KEY] = span["span_kind"]
    # Phoenix translates GenAI spans to OpenInference only in part, and keeps the original keys.
    if "gen_ai.operation.name" in fields:
        fields.pop(KIND_KEY, None)
    # It also flattens the JSON in `metadata`.
    if metadata := {key.removeprefix("metadata."): fields[key] for key in fields if key.startswith("metadata.")}:
        fields["metadata"] = json.dumps(metadata)
    events = [event | {"attributes": _fields(event)} for event in map(mapping, sequence(span.get("events")))]
    records: list[Record] = DUMPS.check(span | {"attributes": fields, "events": events})
    return records


def _fields(holder: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(listed := holder.get("attributes"), list):
        return dict(mapping(listed))
    return {str(pair.get("key")): _value(pair.get("value")) for pair in map(mapping, listed)}


def _value(value: Any) -> Any:
    if array := mapping(mapping(value).get("array_value")):
        return list(map(_value, sequence(array.get("values"))))
    return first(mapping(value), VALUE_KEYS)


PHOENIX = Format("Phoenix", _is_span, _records)
