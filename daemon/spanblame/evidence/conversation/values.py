"""A text as the set of its values: its figures, however they were written, and its words' stems."""

import re
from functools import lru_cache

from spanblame.evidence.text.figures import Figure, are_alike, figures_in, in_digits, keys_in, squash
from spanblame.evidence.text.words import shared, terms
from spanblame.language.lexicon import common_words
from spanblame.language.weekdays import weekdays_in
from spanblame.masking import PLACEHOLDER

ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w.-]{1,64}\w")
# A unit, a size or a country may be too short for a term. Starting with a class makes a search quick.
CODE = re.compile(r"[A-Za-z](?<![A-Za-z'’].)[A-Za-z](?![A-Za-z\d])")
LETTER = re.compile(r"[A-HJ-Z](?<![A-Za-zÀ-ž\d'’].)(?:(?<!A)|(?<=\w[\w ]A))(?![A-Za-zÀ-ž\d'’-])")
# Enough for the texts of the turns that are compared.
CACHED_TEXTS = 1024
Values = frozenset[str]


@lru_cache(CACHED_TEXTS)
def figures(text: str) -> tuple[Figure, ...]:
    days = [Figure("weekday", name, (f"day {number}",)) for name, number in weekdays_in(text)]
    return (*figures_in(in_digits(_placeholders_as_ids(text))), *days)


def keys(text: str) -> list[str]:
    """The letters and digits of whatever a thing could be looked up by."""
    return [squash(key) for key in (*keys_in(_placeholders_as_ids(text)), *ADDRESS.findall(text))]


def _placeholders_as_ids(text: str) -> str:
    """A masked value keeps its number throughout a conversation."""
    return PLACEHOLDER.sub(lambda found: found[0].replace(" ", ""), text)


def values_of(*found: Figure) -> Values:
    """They start with a sign that no term has."""
    return frozenset([f"#{value}" for figure in found for value in figure.values])


def values(text: str) -> Values:
    return words_in(text) | figure_values(text)


@lru_cache(CACHED_TEXTS)
def figure_values(text: str) -> Values:
    return values_of(*figures(text))


@lru_cache(CACHED_TEXTS)
def words_in(text: str) -> Values:
    codes = set(map(str.lower, CODE.findall(text))) - common_words()
    return frozenset(terms(PLACEHOLDER.sub("", text))).union(codes, LETTER.findall(text))


def are_rivals(one: Figure, other: Figure) -> bool:
    """One could stand in the other's place. An amount of money often has no unit after it."""
    units = {"" if figure.unit in common_words() else figure.unit for figure in (one, other)}
    return are_alike(one, other) or (one.kind == other.kind == "number" and units == {""})


def only_figures(found: Values) -> Values:
    return frozenset([value for value in found if value[0] == "#"])


def beyond(found: Values, *texts: str) -> Values:
    """Those that the texts lack."""
    return found - among(found, *texts)


def among(wanted: Values, *texts: str) -> Values:
    """Those that any of the texts holds, also in another form of the word."""
    if not wanted:
        return wanted
    sought = only_figures(wanted)
    words = wanted - sought
    long = {word for word in words if len(word) > 2 or not word.isascii()}
    found = shared(long, "\n".join(texts)) if long else set()
    # A search finds any longer word, and spares taking the texts apart.
    short = {word for word in words if len(word) <= 3} - found
    for part, read in ((sought, figure_values), (short, words_in)):
        for text in texts:
            if part <= found:
                break
            found |= read(text) & part
    return frozenset(found)


def share(wanted: Values, *texts: str) -> float:
    return len(among(wanted, *texts)) / len(wanted) if wanted else 0
