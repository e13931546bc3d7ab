import pickle
import zlib

from hypothesis import given, settings
from hypothesis import strategies as st

from spanblame.evidence.baseline.cases import Choice, Search
from spanblame.evidence.baseline.terms import stems
from spanblame.evidence.baseline.track import pack, unpack
from spanblame.trace import Document
from tests.support.history import Watch, choices, searches

ROUTER = Watch("router").track.seeded([case for case, _ in choices(500)])
RETRIEVER = Watch("retriever").track.seeded([case for case, _ in searches(300)])
DOCUMENTS = st.lists(st.builds(Document, st.none() | st.text(), score=st.none() | st.floats()), min_size=1, max_size=12)


def test_words_are_found_in_any_script():
    assert stems("refunds für züge") == ["refun", "für", "züge"]
    assert stems("退款多久到") == ["退款", "款多", "多久", "久到"]
    assert stems("किराया वापसी") == ["किराय", "वापसी"]


def test_a_case_holds_no_text():
    cases = Choice.of("Zanzibar", "trips"), Search.of("Zanzibar", [Document("Zanzibar")], with_passage=True)
    assert b"anzi" not in pickle.dumps(cases)


def test_cases_that_were_stored_with_a_vector_still_open():
    stored = zlib.compress(b'[{"terms":[1],"target":"a","vector":"-__-AQ==","encoder":3}]', 1)
    assert unpack("router", stored) == [Choice(terms=(1,), target="a", vector="-__-AQ==", encoder=3)]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text(st.characters()), DOCUMENTS)
def test_any_text_can_be_stored_and_judged(text, documents):
    choice, search = Choice.of(text, text or "tickets"), Search.of(text, documents, with_passage=True)
    assert unpack("router", pack([choice])) == [choice]
    assert unpack("retriever", pack([search])) == [search]
    assert ROUTER.reference.model.usual_target(choice, ROUTER.trend) != choice.target
    assert RETRIEVER.reference.model.is_weak(search, RETRIEVER.trend) in (True, False)
