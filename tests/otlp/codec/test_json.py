import json
import math

import pytest
from google.protobuf import json_format
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spanblame_otlp.codec.json import from_json, from_json_text, to_json
from spanblame_otlp.records import Signal, UndecodableError, join, split
from tests.otlp.wire import TRACE_ID, spans

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
values = st.recursive(
    st.one_of(
        st.builds(dict, string_value=st.text()),
        st.builds(dict, int_value=st.integers(-(2**63), 2**63 - 1)),
        st.builds(dict, double_value=st.floats(allow_nan=False)),
        st.builds(dict, bool_value=st.booleans()),
        st.builds(dict, bytes_value=st.binary()),
    ),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3).map(lambda items: {"array_value": {"values": items}}),
        inner.map(lambda item: {"kvlist_value": {"values": [{"key": "traceId", "value": item}]}}),
    ),
    max_leaves=6,
)
KEYS = ["spans", "traceId", "name", "kind", "attributes", "key", "value", "intValue", "doubleValue", "status", "flags"]
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=12,
)


def decode(*fields):
    ids = {"traceId": TRACE_ID.hex().upper(), "spanId": "00000000000000a1"}
    document = {"resourceSpans": [{"scopeSpans": [{"spans": [ids | one for one in fields]}]}]}
    batch = split(Signal.TRACES, from_json(Signal.TRACES, document))
    return [Span.FromString(record.payload) for record in batch.records], batch.rejected


@seeded
@given(values, st.integers(0, 2**64 - 1))
def test_json_round_trips(value, time):
    request = spans("plan")
    span = request.resource_spans[0].scope_spans[0].spans[0]
    span.attributes.add(key="k", value=value)
    span.end_time_unix_nano = time
    document = json.loads(json.dumps(to_json(Signal.TRACES, request.SerializeToString())))
    assert document["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["traceId"] == TRACE_ID.hex()
    assert type(request).FromString(from_json(Signal.TRACES, document)) == request


@seeded
@given(st.dictionaries(st.sampled_from(KEYS), junk, max_size=3))
def test_a_malformed_span_is_kept_or_counted_and_costs_no_other(fields):
    found, rejected = decode(fields, {"name": "good"})
    assert len(found) + rejected == 2
    assert found[-1].name == "good"


def test_what_real_senders_write_is_accepted():
    [span], _ = decode(
        {
            "name": "cut \ud83d",
            "kind": "SPAN_KIND_CLIENT",
            "parentSpanId": "",
            "startTimeUnixNano": 1700000000000000001,
            "endTimeUnixNano": "1.7e18",
            "status": None,
            "aFutureField": {},
            "attributes": [{"key": "ratio", "value": {"doubleValue": "NaN"}}, {"key": "none", "value": {}}],
        }
    )
    assert (span.name, span.kind, span.trace_id) == ("cut \ufffd", Span.SPAN_KIND_CLIENT, TRACE_ID)
    assert (span.start_time_unix_nano, span.end_time_unix_nano) == (1700000000000000001, 17 * 10**17)
    assert math.isnan(span.attributes[0].value.double_value)


def test_protobufs_own_json_is_accepted():
    request = spans("plan")
    document = json_format.MessageToDict(request, preserving_proto_field_name=True)
    assert type(request).FromString(join(split(Signal.TRACES, from_json(Signal.TRACES, document)).records)) == request


def test_a_value_that_nests_too_deep_costs_only_its_span():
    value = {"stringValue": "x"}
    for _ in range(80):
        value = {"arrayValue": {"values": [value]}}
    found, rejected = decode({"attributes": [{"key": "deep", "value": value}]}, {})
    assert (len(found), rejected) == (1, 1)


def test_an_error_names_the_key_and_not_the_value():
    with pytest.raises(UndecodableError, match="scopeSpans") as raised:
        from_json(Signal.TRACES, {"resourceSpans": [{"scopeSpans": "private"}]})
    assert "private" not in str(raised.value)


@pytest.mark.parametrize(
    "odd", ['"droppedLinksCount": 0', '"a": NaN', '"a": 1e999', r'"traceState": "\ud83d"', '"a": 1' + "0" * 30]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_gives_what_its_parsed_form_does(odd, encoding):
    request = spans("plan", "act")
    request.resource_spans[0].scope_spans[0].spans[0].attributes.add(key="k" * 300).value.string_value = "é"
    text = json.dumps(to_json(Signal.TRACES, request.SerializeToString())).replace('"name"', f'{odd}, "name"')
    encoded = from_json_text(Signal.TRACES, text.encode(encoding))
    assert encoded == from_json(Signal.TRACES, json.loads(text))
    first, _ = (Span.FromString(record.payload) for record in split(Signal.TRACES, encoded).records)
    assert first.attributes == request.resource_spans[0].scope_spans[0].spans[0].attributes
