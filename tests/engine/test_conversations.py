import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from spanblame.dialects import read
from spanblame.engine import Engine
from spanblame.engine.conversation.review import Review
from spanblame.engine.conversation.turns import assess_conversation
from spanblame.settings import Settings
from spanblame.trace import Score
from tests.support.talks import CORRECTED, summaries, talk

LINES = (Path(__file__).parents[1] / "fixtures" / "conversations" / "scripts.jsonl").read_text("utf-8").splitlines()
SCRIPTS = [json.loads(line) for line in LINES]


def assess(turns, complaint=None, **settings):
    """The verdicts in order, and the turn and step that each failure blames."""
    runs, engine = talk(*turns), Engine(Settings.model_validate(settings))
    scores = [[] for _ in runs[1:]] + [[] if complaint is None else [Score("thumbs", 0, explanation=complaint)]]
    verdicts = list(assess_conversation([read(run.records()) for run in runs], scores, engine.context).values())
    places = {span_id: place for run in runs for span_id, place in run.places.items()}
    return verdicts, [places[verdict.culprits[0].node_id] for verdict in verdicts if verdict.culprits]


def failures(turns):
    return list(Review(turns, Engine(Settings()).context).failures({turn.trace_id for turn in turns}))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script["name"])
def test_the_guilty_step_is_found_and_a_healthy_conversation_is_left_alone(script):
    accepted = {(culprit["turn"], culprit["step"]) for culprit in script["culprits"]}
    _, blamed = assess(script["turns"], script.get("complaint"))
    assert set(blamed) <= accepted
    assert bool(blamed) == bool(accepted)


def test_a_bare_score_on_a_goodbye_is_about_the_last_answer():
    fare = ("What is the fare?", ("fare", {}, {"adult": 14}), "It is £14.")
    assert assess([fare, ("Thanks", "Goodbye.")], "")[1] == [(1, "reply")]
    assert assess([fare, ("Book it", "I cannot book tickets.")], "")[1] == [(2, "reply")]


def test_a_complaint_about_the_subject_stays_with_its_turn():
    turns = [("I want a refund", "For which ticket?"), ("Why is that needed?", "No ticket, no refund.")]
    assert assess(turns, "rude about my refund")[1] == [(2, "reply")]


def test_a_correction_is_found_after_many_other_calls():
    looks = [("timetable", {"port": f"Pier {number}"}, {"boats": number}) for number in range(15)]
    turns = [*[("What sails?", *looks, "Many boats do.")] * 6, *CORRECTED[1:3]]
    assert assess(turns)[1] == [(7, "call")]


def test_the_detector_can_be_turned_off():
    assert assess(CORRECTED)[1] == [(2, "call")]
    assert assess(CORRECTED, evidence={"detectors": {"wrong-turn": {"enabled": False}}})[1] == []


def test_the_judge_sees_the_earlier_turns():
    runs = talk(*CORRECTED[:2], history=False)
    engine, traces = Engine(Settings()), [read(run.records()) for run in runs]
    assess_conversation(traces, [[], []], engine.context)
    assert "Where would you like to sail?" in str(engine.prompts(traces[1]))


def test_turns_that_run_at_once_are_not_one_persons():
    turns = summaries(*CORRECTED, history=False)
    assert len(failures(turns)) == 1
    assert failures([replace(turn, ended_at=turn.started_at + 300) for turn in turns]) == []
    assert failures([replace(turn, started_at=5, ended_at=5.5) for turn in turns[1:3]]) == []


def test_a_turn_is_not_held_against_one_that_it_did_not_follow():
    first, second, third = summaries(CORRECTED[1], ("Is there a café on board?", "Yes, on deck two."), CORRECTED[2])
    assert failures([first, third]) == []
    assert len(failures([first, second, third])) == 1


def test_a_secret_is_masked_by_its_key_and_keeps_its_number_between_turns():
    call = ("sign_in", {"user": {"password": "plum-Orchard"}, "to": "bo@example.com"}, "ok")
    first, second = summaries(("Mail al@example.com", call, "Done."), ("And bo@example.com", "Done."))
    assert "Orchard" not in repr(first)
    assert first.exchanges[0].calls[0].input["to"] == second.exchanges[0].request.removeprefix("And ")
