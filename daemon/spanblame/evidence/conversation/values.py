"""A text as the set of its values: its figures, however they were written, and its words' stems."""

import re
from functools import lru_cache

from spanblame.evidence.text.figures import Figure, are_alike, figures_in, in_digits, keys_in, squash
from spanblame.evidence.text.words import shared, terms
from spanblame.language.lexicon import common_words
from spanblame.language.weekdays import weekdays_in
from spanblame.masking import PLACEHOLDER

ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w.-]{1,64}\w")
# A unit, a size or a country may be too short for a term.
CODE = re.compile(r"(?<![A-Za-z'’])[A-Za-z]{2}(?![A-Za-z\d])")
LETTER = re.compile(r"(?<![A-Za-zÀ-ž\d'’])(?:[B-HJ-Z]|(?<=\w[\w ])A)(?![A-Za-zÀ-ž\d'’-])")
Values = frozenset[str]


@lru_cache(maxsize=4096)
def figures(text: str) -> tuple[Figure, ...]:
    days = (Figure("weekday", name, (f"day {number}",)) for name, number in weekdays_in(text))
    return (*figures_in(in_digits(_placeholders_as_ids(text))), *days)


def keys(text: str) -> list[str]:
    """The letters and digits of whatever a thing could be looked up by."""
    return [squash(key) for key in (*keys_in(_placeholders_as_ids(text)), *ADDRESS.findall(text))]


def _placeholders_as_ids(text: str) -> str:
    """A masked value keeps its number throughout a conversation."""
    return PLACEHOLDER.sub(lambda found: found[0].replace(" ", ""), text)


def values_of(figure: Figure) -> Values:
    """They start with a sign that no term has."""
    return frozenset(f"#{value}" for value in figure.values)


@lru_cache(maxsize=4096)
def values(text: str) -> Values:
    words = terms(PLACEHOLDER.sub("", text)) | {code.lower() for code in CODE.findall(text)} - common_words()
    words |= set(LETTER.findall(text))
    return frozenset(words).union(*map(values_of, figures(text)))


def are_rivals(one: Figure, other: Figure) -> bool:
    """One could stand in the other's place. An amount of money often has no unit after it."""
    units = {"" if figure.unit in common_words() else figure.unit for figure in (one, other)}
    return are_alike(one, other) or (one.kind == other.kind == "number" and units == {""})


def only_figures(found: Values) -> Values:
    return frozenset(value for value in found if value[0] == "#")


def words_in(text: str) -> Values:
    return values(text) - only_figures(values(text))


def beyond(found: Values, text: str) -> Values:
    """Those that the text lacks."""
    return found - among(found, text)


def among(wanted: Values, text: str) -> Values:
    """Those that the text holds, also in another form of the word."""
    if not (wanted and text):
        return frozenset()
    words = {value for value in wanted if value[0] != "#" and (len(value) > 2 or not value.isascii())}
    return wanted & values(text) | shared(words, text)


def share(wanted: Values, text: str) -> float:
    return len(among(wanted, text)) / len(wanted) if wanted else 0
