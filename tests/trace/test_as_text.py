from dataclasses import dataclass, field

import pytest

from spanblame import AgentTrace, diagnose
from spanblame.trace import TraceNode, as_text


@dataclass
class Client:
    host: str
    password: str = field(repr=False)


class Measure(float):
    """As NumPy's floats are."""


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"a": [1, 2.5, None, True], "é": {}}, '{"a": [1, 2.5, null, true], "é": {}}'),
        ([float("nan"), float("inf"), 10**30], f"[NaN, Infinity, {10**30}]"),
        ([Measure(0.5), 1e-5], "[0.5, 1e-05]"),
        ({1: 2, None: 3}, '{"1": 2, "null": 3}'),
        ({(1, 2): 3}, "{(1, 2): 3}"),
        (["\ud800"], '["\ud800"]'),
    ],
    ids=ascii,
)
def test_a_value_is_written_as_it_is(value, text):
    assert as_text(value) == text


def test_a_quote_of_the_users_own_objects_is_masked_and_hides_what_their_repr_hides():
    sent = {"to": b"bob@example.com", "client": Client("mail", "hunter2")}
    call = TraceNode("send", kind="tool", input=sent, error="ValidationError: missing field subject")
    verdict = diagnose(AgentTrace([call], question="Write to Bob."), score=0)
    assert verdict.culprits[0].evidence[0].quote == """{"to": "b'[email 1]'", "client": "Client(host='mail')"}"""
