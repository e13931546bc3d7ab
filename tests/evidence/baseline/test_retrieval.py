import pytest
from msgspec.structs import replace

from spanblame.demo.questions import TOPICS
from tests.support.history import Watch, in_han, searches

GONE = ("pets", "parking")
RETRIEVERS = {
    "plain": {},
    "no spaces": {"script": in_han},
    "large scores": {"scale": lambda score: 40 * score + 3},
    "distances": {"scale": lambda score: 1 / (1 + score)},
    "one distance": {"scale": lambda score: -score, "hits": 1},
    "constant scores": {"scale": lambda score: 0.0328},
    "no scores": {"scale": lambda score: None},
}


def taught(**traffic):
    watch = Watch("retriever")
    assert watch.play(searches(800, **traffic))[1] <= 0.01
    return watch


@pytest.mark.parametrize("retriever", RETRIEVERS.values(), ids=RETRIEVERS)
def test_vanished_topics_are_found_whatever_the_scores_and_the_script(retriever):
    found, false = taught(**retriever).play(searches(400, 1, gone=GONE, **retriever))
    assert found > 0.85 and false < 0.06


def test_scores_alone_do_where_the_passages_are_hidden():
    def hidden(labelled):
        return [(replace(search, held=(), passage=()), is_faulty) for search, is_faulty in labelled]

    watch = Watch("retriever")
    watch.play(hidden(searches(800)))
    assert watch.play(hidden(searches(400, 1, gone=GONE, release=1)))[0] > 0.5


@pytest.mark.parametrize(
    "change",
    [{}, {"topics": (*TOPICS, *["works"] * 6)}, {"scale": lambda score: score / 3}],
    ids=["nothing", "a surge", "another scale"],
)
def test_a_harmless_change_fails_no_runs(change):
    assert taught().play(searches(500, 1, release=1, **change))[1] < 0.01


def test_a_new_topic_that_is_in_the_index_fails_no_runs():
    watch = taught(topics=[name for name in TOPICS if name not in GONE], gone=GONE)
    assert watch.play(searches(500, 1, release=1))[1] < 0.01


def test_an_index_that_is_wholly_wrong_is_found():
    asked = [name for name in TOPICS if name not in GONE]
    assert taught().play(searches(300, 1, topics=asked, gone=asked))[0] > 0.85


def test_an_accepted_change_is_the_new_normal():
    watch = taught()
    watch.play(searches(200, 1, gone=GONE))
    watch.track = watch.track.accepted()
    assert watch.play(searches(800, 2, gone=GONE))[0] < 0.05
    assert watch.track.reference.model and not watch.track.trend.has_grown
