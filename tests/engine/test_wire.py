"""What is written by hand reads as what protobuf's own objects would hold."""

from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spanblame.engine import wire

# Lengths around those at which a varint grows, and at which a text is cut.
LONG = st.builds(str.__mul__, st.sampled_from("aé€😀\ud83d"), st.integers(20, 135) | st.integers(495, 2005))
VALUES = st.none() | st.text() | LONG | st.floats(allow_nan=False) | st.integers(-9, 9)
FIELDS = st.dictionaries(st.text(max_size=9), VALUES, max_size=12)


def value_of(value):
    if isinstance(value, str):
        return AnyValue(string_value=value.encode(errors="replace")[: wire.MAX_TEXT_BYTES].decode(errors="ignore"))
    return AnyValue(double_value=value)


@settings(derandomize=True, deadline=None)
@given(FIELDS, st.text(), st.integers(0, 2**64 - 1))
def test_attributes_and_events_add_to_a_message(fields, name, at):
    pairs = [KeyValue(key=f"spanblame.{key}", value=value_of(v)) for key, v in fields.items() if v is not None]
    span = Span(name="own", attributes=[KeyValue(key="own")], events=[Span.Event(name="own")])
    added = wire.span_event(wire.event(name, fields), at) + wire.attributes(wire.OF_SPAN, fields)
    annotated = Span.FromString(span.SerializeToString() + added)
    span.attributes.extend(pairs)
    span.events.add(name=name, time_unix_nano=at, attributes=pairs)
    assert annotated == span
    assert LogRecord.FromString(wire.attributes(wire.OF_LOG, fields)) == LogRecord(attributes=pairs)
