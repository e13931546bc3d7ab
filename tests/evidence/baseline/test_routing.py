import pickle
import random

import pytest
from msgspec.structs import replace

from spanblame.demo.questions import TOPICS
from spanblame.evidence.baseline.cases import Choice
from tests.support.history import Watch, choices, in_han

REFUNDS_TO_TIMETABLE = {"delays": "timetable", "cancelling": "timetable"}


def taught(count=900, **traffic):
    watch = Watch("router")
    watch.play(choices(count, **{"astray": 0.02} | traffic))
    return watch


@pytest.mark.parametrize("script", [str, in_han])
@pytest.mark.parametrize("release", [0, 1])
def test_misroutes_are_found_in_any_script_with_or_without_a_new_release(script, release):
    watch = taught(script=script)
    found, false = watch.play(choices(400, 1, astray=0.05, moved={"delays": "tickets"}, release=release, script=script))
    assert found > 0.9 and false < 0.01
    assert watch.track.trend.has_grown


def test_it_says_where_such_requests_usually_go():
    track = taught().track
    assert track.reference.model.usual_target(Choice.of("Could my dog come?", "refunds"), track.trend) == "on_board"


def test_two_desks_are_enough():
    watch = taught(topics=("pets", "food", "fares", "seats"), astray=0)
    found, false = watch.play(choices(200, 1, topics=("pets", "food", "fares", "seats"), moved={"pets": "tickets"}))
    assert found > 0.9 and false == 0


def test_with_too_little_history_it_is_silent():
    assert taught(300).play(choices(150, 1, moved=REFUNDS_TO_TIMETABLE)) == (0, 0)


def test_a_fault_that_lasts_is_never_learnt_and_learning_resumes_when_it_ends():
    watch = taught()
    watch.play(choices(100, 1, moved=REFUNDS_TO_TIMETABLE))
    reference = watch.track.reference
    watch.play(choices(2000, 2, moved=REFUNDS_TO_TIMETABLE))
    assert watch.track.reference is reference
    assert watch.play(choices(200, 3, moved=REFUNDS_TO_TIMETABLE))[0] > 0.95

    watch.play(choices(600, 4))
    assert watch.track.reference is not reference and not watch.track.trend.has_grown
    assert watch.play(choices(200, 5, moved=REFUNDS_TO_TIMETABLE))[0] > 0.95


def test_a_fault_too_rare_to_show_as_a_trend_is_not_learnt_either():
    topics = ("pets", *[name for name in TOPICS if name != "pets"] * 4)
    watch = taught()
    size = watch.track.reference.size
    watch.play(choices(2000, 1, topics=topics, moved={"pets": "tickets"}))
    assert watch.track.reference.size > 2 * size
    assert watch.play(choices(40, 2, topics=("pets",), moved={"pets": "tickets"}))[0] > 0.9


@pytest.mark.parametrize("moved", [{"pets": "tickets"}, REFUNDS_TO_TIMETABLE])
def test_an_accepted_change_is_the_new_normal_and_other_faults_are_still_found(moved):
    watch = taught(1500)
    watch.play(choices(150, 1, moved=moved, release=1))

    watch.track = watch.track.accepted()

    assert watch.play(choices(800, 2, moved=moved, release=1)) == (0, 0)
    other = [case for case, _ in choices(50, 3, topics=("parking",), moved={"parking": "timetable"}, release=1)]
    assert sum(map(watch.is_flagged, other)) > 45


@pytest.mark.parametrize("new", [("bicycles",), ("seats",), ("works",), ("delays", "cancelling")])
def test_a_new_topic_or_desk_that_is_rightly_served_is_no_trend(new):
    watch = taught(topics=[name for name in TOPICS if name not in new])
    assert watch.play(choices(600, 1, topics=(*TOPICS, *new), release=1))[1] < 0.02
    assert not watch.track.trend.has_grown


def test_a_surge_of_an_old_topic_is_no_trend():
    watch = taught()
    assert watch.play(choices(400, 1, topics=(*TOPICS, *["delays"] * 20))) == (0, 0)


def test_a_router_that_ignores_the_request_is_not_judged_even_on_its_rare_branch():
    chance = random.Random(1)
    lottery = [(replace(case, target="b" if chance.random() < 0.05 else "a"), False) for case, _ in choices(2000)]
    assert Watch("router").play(lottery)[1] < 0.003


def test_only_the_bad_release_of_a_canary_is_judged_strictly():
    watch = taught()
    mixed = choices(100, 1, astray=0.02) + choices(100, 2, moved=REFUNDS_TO_TIMETABLE, release=1)
    random.Random(0).shuffle(mixed)
    watch.play(mixed)
    assert watch.track.trend.share(0) == 0 < watch.track.trend.share(1)


def test_its_size_is_bounded_whatever_the_requests():
    chance = random.Random(0)
    noise = [Choice(terms=tuple(chance.sample(range(10**9), 100)), target=chance.choice("ab")) for _ in range(4500)]
    reference = Watch("router").track.seeded(noise).reference
    assert reference.size == 4000
    assert len(pickle.dumps(reference.model)) < 500_000
