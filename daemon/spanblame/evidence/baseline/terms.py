"""The terms of a text in any script, and the hashes that stand for them, so that no text is kept."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from zlib import crc32

MAX_CHARACTERS = 2000
MAX_WORDS = 48
STEM = 5
# Thai, Lao, Myanmar, Khmer, kana, Han and hangul, where a character or two say as much as a word.
DENSE = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# `\w` leaves out the vowel signs of Hebrew, Arabic and the Indic scripts.
# Its compiling takes long, and so waits for a text that is not ASCII.
WORD = rf"([{DENSE}]+)|((?:[^\W_{DENSE}]+|[\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff])+)"
ASCII_WORD = re.compile(r"[a-z0-9]+")
NUMBER = re.compile(r"\d\d*")


def hashed(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def hashes(terms: Iterable[str]) -> Iterator[int]:
    return map(crc32, map(str.encode, terms))


def storable(name: str) -> str:
    """As any database and JSON can hold it."""
    return name[:200].replace("\0", " ").encode(errors="replace").decode()


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def stems(text: str) -> list[str]:
    """In order and once each: the starts of its words, or pairs of characters. The text must be folded."""
    if text.isascii():
        return list(dict.fromkeys([word[:STEM] for word in ASCII_WORD.findall(text, 0, MAX_CHARACTERS)]))
    found: list[str] = []
    for run, word in re.findall(WORD, text[:MAX_CHARACTERS]):
        found += [run[at : at + 2] for at in range(len(run) - 1 or 1)] if run else [word[:STEM]]
    return list(dict.fromkeys(found))


def features(request: str) -> tuple[int, ...]:
    """Its words, their starts and ends, and pairs of words. Common words stay, since they show how a thing is asked."""
    text = NUMBER.sub("0", folded(request[:MAX_CHARACTERS]))
    if text.isascii():
        words = ASCII_WORD.findall(text)
    else:
        words = [part for run, word in re.findall(WORD, text) for part in run or (word,)]
    if len(words) > MAX_WORDS:
        # A long message states its business first or last.
        words[MAX_WORDS // 2 : -MAX_WORDS // 2] = []
    found = {*words, *map(" ".join, zip(["", *words], [*words, ""], strict=True))}
    found.update([part for word in words if len(word) > 3 for part in (word[:4] + "-", "-" + word[-4:])])
    return tuple(sorted(hashes(found)))
