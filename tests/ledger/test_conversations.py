import dataclasses
import zlib

from msgspec.structs import replace

from spanblame.ledger.conversations import MAX_TURNS, Conversations
from spanblame.trace.turn import PackedTurn, TurnSummary, conversation_key, unpack
from tests.support.talks import CORRECTED, packed, summaries
from tests.support.verdicts import failed


def turn(number, service="desk", name="chat"):
    about = {"key": conversation_key(service, name), "conversation_id": name, "top_span_id": "a", "exchanges": []}
    return TurnSummary(trace_id=f"{number:032x}", started_at=number, ended_at=number, **about)


def test_a_batch_of_turns_is_stored_as_if_one_by_one(ledger):
    store, long = Conversations(ledger.database), [turn(number) for number in range(MAX_TURNS + 5)]
    guilty = replace(turn(1000, "shop"), outcome="failed", culprit=failed().culprits[0])
    events, counts = store.add(packed([*long, turn(1000, "shop"), guilty, turn(1000, "shop")]))
    assert counts == {long[0].key: MAX_TURNS + 5, guilty.key: 1}
    assert sorted(events) == [("began", "desk"), ("began", "shop"), ("failed", "shop")]
    assert store.add(packed([guilty, turn(1000, "shop"), long[-1]])) == ([], counts)
    assert (store.get("chat", "desk").turn_count, len(store.get("chat", "desk").turns)) == (MAX_TURNS + 5, MAX_TURNS)
    known = dict.fromkeys([long[-1].trace_id, guilty.trace_id])
    assert store.latest([long[0].key, guilty.key], 2, known)[0] == [guilty, long[-2]]
    assert store.latest([guilty.key], 2, {guilty.trace_id: guilty.trace_id}) == ([], {guilty.trace_id})


def blaming(turn, **culprit):
    return PackedTurn.of(replace(turn, outcome="failed", culprit=dataclasses.replace(failed().culprits[0], **culprit)))


def test_turns_come_back_in_order_and_each_once(ledger):
    turns = summaries(*CORRECTED)
    assert ledger.conversations.add(packed(turns[::-1]))[0] == [("began", "harbour")]
    assert ledger.conversations.add(packed(turns))[0] == []
    found = ledger.conversations.get("chat-1")
    assert (found.turn_count, [turn.trace_id for turn in found.turns]) == (4, [turn.trace_id for turn in turns])
    assert ledger.conversations.latest([turns[0].key], 1)[0] == turns[-1:]
    assert ledger.conversations.get("chat-1", "another") is None


def test_a_deflated_turn_opens_under_the_same_key():
    call = '{"name": "sell", "input": {"port": "Oban"}, "id": "b", "metadata": {"outcome": "ok", "role": "action"}}'
    body = f"""{{"trace_id": "a", "key": ["support-desk", "b18e0dca5c741c05"], "started_at": 1.5, "ended_at": 2,
        "conversation_id": "63ef0c96-ee1d-4d72-8b1e-63a86c045fba", "top_span_id": "b",
        "exchanges": [{{"steps": [{call}]}}]}}"""
    found = unpack(zlib.compress(body.encode()))
    assert found.key == conversation_key("support-desk", found.conversation_id)
    assert found.exchanges[0].calls[0].input == {"port": "Oban"}


def test_a_fault_is_claimed_once(ledger):
    turns = summaries(*CORRECTED)
    ledger.conversations.add([*packed(turns[:3]), blaming(turns[3], trace_id=turns[0].trace_id)])
    assert ledger.conversations.claim(blaming(turns[0]), "here") is None
    assert [ledger.conversations.claim(blaming(turns[1]), who) for who in ("here", "there", "here")] == [[], None, []]


def test_turns_expire_and_go_with_their_service(ledger):
    for remove in (lambda: ledger.delete.trim(0, 2**30), lambda: ledger.delete.trim(3600, 10)):
        ledger.conversations.add(packed(summaries(*CORRECTED)))
        remove()
        assert ledger.conversations.key_of("chat-1") is None
    ledger.conversations.add(packed(summaries(*CORRECTED) + summaries(*CORRECTED, service="other")))
    ledger.delete.service("harbour")
    assert ledger.conversations.get("chat-1").service == "other"
