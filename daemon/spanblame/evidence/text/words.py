"""What a text is about, by its letters alone."""

import re
from functools import lru_cache
from operator import add

from spanblame.language.lexicon import MAX_TEXT_LENGTH, common_words, plain

STEM = 5
MAX_SEARCHED_LENGTH = 20_000
# Han, katakana, hangul and Thai. Hiragana mostly spells grammar, so it only parts the words.
UNSPACED = "\u0e00-\u0e7f\u30a1-\u30ff\u3400-\u9fff\uac00-\ud7af"
# These take long to compile, so that waits for a text that needs them.
PAIR, WORD = f"(?=([{UNSPACED}]{{2}}))", rf"[^ \d\u3040-\u309f{UNSPACED}]{{3,}}"
SPACED_WORD = re.compile(r"[^ \d]{3,}")
SENTENCE_END = re.compile(r"([.!?。！？\n])(?:(?<![.!?])|(?<!\b\d\.)(?<!\b\d\d\.)\s+)")
NUMBER = re.compile(r"\d\d+")


def terms(text: str | None) -> set[str]:
    """The stems of its words, or pairs of characters where the script has no spaces."""
    return set(_terms(text[:MAX_TEXT_LENGTH])) if text else set()


# Many detectors ask about the request, the answer and the names of tools.
@lru_cache(maxsize=64)
def _terms(text: str) -> frozenset[str]:
    text, common = plain(text), common_words()
    if text.isascii() or max(text) < UNSPACED[0]:
        words, pairs = SPACED_WORD.findall(text), []
    else:
        words, pairs = re.findall(WORD, text), re.findall(PAIR, text)
    return frozenset(pairs + [word[: STEM if len(word) > STEM else STEM - 1] for word in words if word not in common])


def shared(wanted: set[str], text: str | None) -> set[str]:
    """Those of the terms that occur in the text, also inside a compound word."""
    if not (wanted and text):
        return set()
    words = plain(text[:MAX_SEARCHED_LENGTH])
    return {term for term in wanted if (f" {term}" if len(term) == 3 else term) in words}


def coverage(wanted: set[str], text: str | None) -> float:
    return len(shared(wanted, text)) / len(wanted) if wanted else 0


def numbers(text: str) -> set[str]:
    """Its runs of digits. A lone digit is in nearly any text."""
    return set(NUMBER.findall(text[:MAX_SEARCHED_LENGTH]))


def is_prose(text: str) -> bool:
    return " " in text.strip() or (not text.isascii() and len(text) > 1 and max(text) >= "\u0e00")


def is_latin(text: str) -> bool:
    return text.isascii() or max(filter(str.isalpha, text[:200]), default="a") < "\u0250"


def sentences(text: str | None) -> list[str]:
    parts = SENTENCE_END.split((text or "")[:MAX_TEXT_LENGTH])
    return list(filter(None, map(str.strip, map(add, parts[::2], [*parts[1::2], ""]))))
