"""What a trace says of its conversation: the id, the earlier turns, and how it was closed."""

import pytest

from spanblame.trace.run import RequestedCall
from tests.support.spans import agent, calls, chat, genai, nodes, run, said, span, told, tool


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"session.id": "s", "gen_ai.conversation.id": "c"}, "c"),
        ({"session.id": '"s"'}, "s"),
        ({"traceloop.association.properties.thread_id": 7}, "7"),
        ({"ai.telemetry.metadata.sessionId": "s"}, "s"),
        ({"langsmith.trace.session_id": "project", "langsmith.metadata.thread_id": "t"}, "t"),
        ({"langsmith.trace.session_id": "project"}, None),
        ({"spring.ai.chat.client.conversation.id": "default"}, None),
    ],
)
def test_the_conversation_id(attributes, expected):
    assert run(span("root", attributes, lasts=99), chat("m", parent="root")).conversation_id == expected


def test_a_sub_agents_own_conversation_is_not_the_traces():
    inner = agent("helper", "root", more={"gen_ai.conversation.id": "own"})
    assert run(inner, span("root", {"session.id": "s"}, started_at=0, lasts=1e9)).conversation_id == "s"


def test_calls_from_earlier_turns_are_in_the_messages_and_calls_from_this_one_are_steps():
    earlier = [said("user", "Cancel 7"), calls("cancel", {"id": 7}, "old"), told("done", "old"), said("user", "And 8")]
    now = calls("cancel", {"id": 8}, "new")
    found = nodes(
        chat("m1", earlier, now), tool("t", "cancel", call_id="new"), chat("m2", [*earlier, now, told("", "new")])
    )
    first, second = found["m1"].model_call.messages, found["m2"].model_call.messages
    assert first[1].calls == [RequestedCall("cancel", {"id": 7}, "old")] and first[2].tool == "cancel"
    assert [(message.text, message.node_id) for message in second] == [("", "t")]


def test_a_failed_call_names_the_orphans_in_its_history():
    history = [
        said("user", "Hi"),
        calls("a", call_id="1"),
        told("x", "1"),
        calls("b", call_id="2"),
        said("user", "So?"),
    ]
    assert nodes(chat("m", history, status="error"))["m"].model_call.orphaned_ids == ["2"]


def test_reasoning_is_no_reply():
    node = nodes(chat("m", "Rain?", {"role": "assistant", "parts": [{"type": "reasoning", "content": "Hmm"}]}))["m"]
    assert node.output == ""


@pytest.mark.parametrize(("tokens", "answer"), [(2, ""), (80, None)])
def test_a_reply_that_was_left_out_is_empty_if_it_took_no_tokens(tokens, answer):
    ending = {"gen_ai.usage.output_tokens": tokens, "gen_ai.response.finish_reasons": "stop"}
    assert run(chat("m1", "Rain?", calls("sky")), tool("t", "sky"), chat("m2", "Rain?", more=ending)).answer == answer


@pytest.mark.parametrize(
    ("user", "reply", "is_goodbye"),
    [
        ("OK, bye.", "Have a nice day!", True),
        ("ありがとうございました", "どういたしまして。", True),
        ("Thanks, and tomorrow?", "Sunny.", False),
        ("Yes please", "I have booked it.", False),
    ],
)
def test_a_closing_goodbye_is_not_the_answer(user, reply, is_goodbye):
    desk = agent("desk", more={"gen_ai.output.messages": [said("assistant", reply)]})
    trace = run(desk, chat("m1", "Rain?", "I cannot tell.", "desk"), chat("m2", user, reply, "desk"))
    assert trace.answer == ("I cannot tell." if is_goodbye else reply)


@pytest.mark.parametrize(
    "parts", [["My order is late.\n\nI move on Friday.\n\nCan you redirect it?"], ["One.", "Two."]]
)
def test_a_request_of_several_paragraphs_is_whole(parts):
    request = {"role": "user", "parts": [{"type": "text", "content": part} for part in parts]}
    assert run(chat("m", [request], "Yes.")).question == "\n".join(parts)


@pytest.mark.parametrize(("query", "found"), [("Can you redirect it?", [{"content": "Parcels go on."}]), ("late", [])])
def test_a_query_that_is_part_of_the_request_does_not_replace_it(query, found):
    request = "My order is late again.\n\nI move on Friday.\n\nCan you redirect it?"
    search = genai("r", "retrieval", {"retrieval.query.text": query, "retrieval.documents": found}, None)
    assert run(search, chat("m", request, "Yes.")).question == request


def test_a_goodbye_may_take_two_turns():
    said_in_turn = [("Rain?", "I cannot tell."), ("Thanks", "Anything else?"), ("No, bye", "Goodbye!")]
    assert run(*(chat(user, user, reply) for user, reply in said_in_turn)).answer == "I cannot tell."
