import pytest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spanblame.dialects.columns import parse_span
from spanblame.dialects.payloads.values import attributes


def decoded(*pairs):
    return parse_span(Span(attributes=pairs).SerializeToString())[1]


def test_strings_and_numbers_come_back_at_every_length_of_their_headers():
    edges = [edge + step for edge in (4, 2**7, 2**12, 2**14, 2**21) for step in range(-4, 5)]
    for edge in edges:
        text, number = AnyValue(string_value="x" * edge), AnyValue(int_value=edge)
        found = decoded(KeyValue(key="text", value=text), KeyValue(key="number", value=number))
        assert found == {"text": "x" * edge, "number": edge}


@pytest.mark.parametrize(
    "odd",
    [
        KeyValue(key="no value"),
        KeyValue(value=AnyValue(string_value="no key")),
        KeyValue(key="empty", value=AnyValue()),
        KeyValue(key="before", value=AnyValue(string_value="twice")),
        KeyValue(key="negative", value=AnyValue(int_value=-1)),
        KeyValue(key="false", value=AnyValue(bool_value=False)),
        KeyValue(key="bytes", value=AnyValue(bytes_value=b"\xff")),
        KeyValue(key="list", value={"array_value": {"values": [{"string_value": "é"}, {"double_value": 0.5}, {}]}}),
        KeyValue(key="map", value={"kvlist_value": {"values": [{"key": "in", "value": {"int_value": 0}}]}}),
        KeyValue(key="a later field", value=AnyValue.FromString(b"\x0a\x01x\x78\x01")),
    ],
    ids=lambda pair: pair.key,
)
def test_an_odd_attribute_is_read_as_protobuf_reads_it(odd):
    pairs = [KeyValue(key="before", value={"string_value": "été"}), odd, KeyValue(key="after", value={"int_value": 7})]
    assert list(decoded(*pairs).items()) == list(attributes(pairs).items())


def test_a_dialect_that_changes_a_list_leaves_later_spans_alone():
    pair = KeyValue(key="labels", value={"array_value": {"values": [{"string_value": "a"}]}})
    decoded(pair)["labels"].append("b")
    assert decoded(pair) == {"labels": ["a"]}
