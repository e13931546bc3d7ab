import pytest

from spanblame.evidence.text.signals import Utterance
from spanblame.language.lexicon import cues_in, language_of, plain, technical_cues_in


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Sorry, I can't find it.", "en"),
        ("The sign says 出口, and it is the way out of the station.", "en"),
        ("Das kann ich leider nicht.", "de"),
        ("Está no armazém e não foi enviado.", "pt"),
        ("Tu red funciona bien y no hay fallos.", "es"),
        ("Не удалось найти ваш заказ.", "ru"),
        ("Не вдалося знайти це замовлення.", "uk"),
        ("注文が見つかりません。", "ja"),
        ("没有找到订单。", "zh"),
        ("Tilausta ei valitettavasti löytynyt, se on poistettu.", None),
        ("Nem találtam a rendelést.", None),
        ("Η παραγγελία δεν βρέθηκε.", None),
        ("42", None),
    ],
)
def test_the_language_of_a_text(text, language):
    assert language_of(text) == language


def test_a_text_is_read_in_its_own_language_alone():
    assert Utterance("A encomenda está no armazém.").says("absent") is False
    assert Utterance("A port such as Oban is on the list.").says("searches") is False
    assert Utterance("There is no such order.").says("absent") is True


def test_unknown_is_not_no():
    assert Utterance("En valitettavasti pysty siihen.").gives_up is None
    assert Utterance("").gives_up is None
    assert Utterance("It is on its way.").gives_up is False


def test_a_terse_reply_takes_the_language_of_its_request():
    assert Utterance("Erledigt.", "Bitte sperren Sie meine Karte.").says("did") is True


@pytest.mark.parametrize("text", ["I can't do it.", "I cannot do it.", "I can’t do it.", "We couldn't do it."])
def test_a_contraction_is_read_in_full(text):
    assert Utterance(text).gives_up


@pytest.mark.parametrize(
    ("text", "language", "cue", "is_held"),
    [
        ("I really and truly can not.", "en", "unable", True),
        ("I know that you and your friends can not.", "en", "unable", False),
        ("I have cancelled it.", "en", "did", True),
        ("I have a bed.", "en", "did", False),
        ("It is temporarily shut.", "en", "later", True),
        ("It is contemporary.", "en", "later", False),
        ("Hello there.", "en", "small_talk", True),
        ("Say hello.", "en", "small_talk", False),
        ("情報が見つかりません", "ja", "uninformed", True),
        ("見つけた情報です", "ja", "uninformed", False),
    ],
)
def test_a_phrase_may_have_gaps_open_ends_and_a_start(text, language, cue, is_held):
    assert (cue in cues_in(text, language)) is is_held


def test_what_software_writes_is_read_in_english_and_its_own_language_or_else_in_all():
    assert {"error", "timeout"} <= technical_cues_in("Fehler: timeout")
    assert "error" not in technical_cues_in("The name of the street is Fehler, and it is in the north.")


def test_plain_words_whatever_parts_them():
    assert plain("getOrder(order_id)\t— «Ünï»\u2028ＡＢ \ud800") == " get order order id ünï ab "


def test_a_cue_also_shows_the_broader_ones():
    assert Utterance("The order was not found.").says("absent")
    assert Utterance("Sorry, it is late.").says("sorry")
    assert Utterance("Unfortunately it is late.").says("apology") is False
