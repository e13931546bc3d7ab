from itertools import starmap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, ScopeSpans, Span

from spanblame_otlp.records import Origin, Record, Signal, UndecodableError, batches, join, parts_of, split

UNKNOWN_FIELD = b"\xf8\x3e\x01"
BAD_TEXT = b"\x01\xff"
seeded = settings(derandomize=True, deadline=None, max_examples=60)


def span(resource="", scope="", size=0, **fields):
    headers = ResourceSpans(schema_url=resource), ScopeSpans(schema_url=scope)
    origin = Origin(*(header.SerializeToString() + UNKNOWN_FIELD for header in headers))
    message = Span(**{"trace_id": b"t" * 16, "span_id": b"s" * 8, "name": "x" * size} | fields)
    return Record(Signal.TRACES, origin, message.SerializeToString() + UNKNOWN_FIELD, b"t" * 16, b"s" * 8)


SIZES = st.sampled_from([0, 90, 100, 16_340, 16_400])
SPANS = st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("xy"), SIZES)).map(lambda x: list(starmap(span, x)))


@seeded
@given(SPANS)
def test_joining_and_splitting_keeps_every_byte_of_each_span_resource_and_scope(records):
    request = join(records)
    assert ExportTraceServiceRequest.FromString(request).ByteSize() == len(request) == parts_of(records)[1]
    assert sorted(split(Signal.TRACES, request).records, key=repr) == sorted(records, key=repr)


@seeded
@given(SPANS, st.integers(1, 40_000))
def test_batches_keep_the_order_and_stay_under_the_limit(records, limit):
    cut = list(batches(records, limit))
    assert [record for batch in cut for record in batch] == records
    assert all(len(batch) == 1 or len(join(batch)) <= limit for batch in cut)


@pytest.mark.parametrize(
    "bad",
    [
        span(trace_id=b"short"),
        span(span_id=bytes(8)),
        Record(Signal.TRACES, span().origin, span().payload + b"\x2a" + BAD_TEXT),
        Record(Signal.TRACES, Origin(b"\x1a" + BAD_TEXT, b""), span().payload),
        Record(Signal.TRACES, Origin(b"", b"\x1a" + BAD_TEXT), span().payload),
    ],
    ids=["short id", "zero id", "bad name", "bad resource", "bad scope"],
)
def test_a_bad_span_does_not_cost_its_batch(bad):
    assert split(Signal.TRACES, join([bad, span()])) == ([span()], 1)


def test_a_request_with_too_many_records_is_refused():
    with pytest.raises(UndecodableError, match="at most 2 records"):
        split(Signal.TRACES, join([span()] * 3), max_records=2)


@pytest.mark.parametrize(("request_", "what"), [(b"\n\0" * 3, "resources"), (b"\n\4\x12\0\x12\0" * 2, "scopes")])
def test_too_many_empty_resources_or_scopes_are_refused(request_, what):
    with pytest.raises(UndecodableError, match=f"at most 2 {what}"):
        split(Signal.TRACES, request_, max_records=2)
