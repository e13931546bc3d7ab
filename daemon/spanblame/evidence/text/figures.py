"""The ids, dates, times and numbers in a text, as values that do not depend on how they were written."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct
from rapidfuzz.distance import OSA, Levenshtein

from spanblame.language.lexicon import months, number_words, plain

FIGURE = re.compile(
    r"""
    (?=[\dA-Za-z])(?:
      (?P<iso>(?:\d{4}[-/.]\d\d?[-/.]\d\d?|20\d\d(?:0[1-9]|1[0-2])[0-3]\d)(?!\d)T?)
    | (?P<id>(?<![A-Za-z\d])(?:[A-Za-z]++(?:[-_][A-Za-z]++){0,4}[-_]?|\d++(?!h\d)[A-Za-z]++)
        \d[A-Za-z\d]*+(?:[-_][A-Z\d]++)*)
    | (?P<short>\d\d?[./-]\d\d?[./-](?:\d{4}|\d\d)(?!\d)|\d\d?/\d\d?(?!\d)|\d\d?[月월]\ ?\d\d?[日일号])
    | (?P<time>\d\d?(?:[:h]\d\d(?::\d\d(?:\.\d+)?)?(?!\d)|[時时点시]\ ?\d\d?[分분]))
    | (?P<number>\d{1,3}(?:[\ '’]\d{3})+(?!\d)(?:[.,]\d+)?|\d{1,9}[万만]\d{1,4}[千천]?|\d+(?:[.,]\d+)*)
    )""",
    re.VERBOSE,
)
# A pattern that opens with one character of a class is searched for several times as fast as one with a repeat.
DIGITS = re.compile(r"\d\d*")
YEAR = re.compile(r"(?:19|20)\d\d(?<!\d....)(?!\d)")
NEXT_WORD = re.compile(r"[ -]?(%|[\u3040-\u9fff]|[^\W\d_]{1,4})")
MONTH_AFTER = re.compile(r"(?:\.|º|st|nd|rd|th|er)?(?: ?[-–] ?\d\d?\.?)?[ -]?(?:de |of )?([^\s\d.,;:)-]+)")
DAY_IN_CODE = re.compile(r"(\d\d?)([A-Za-z]{3})(?:\d\d){1,2}")
MONTH_BEFORE = re.compile(r"(?<![^\s\d.(*])([^\s\d.(*]++)\.? (?:the )?$")
LIST_MARK = re.compile(r"\n\W{0,4}\d\d?[.)] ")
# A Han numeral below a hundred, or any word. A lone "one" is mostly an article.
SPELT = re.compile(r"(?P<han>[二三四五六七八九]?十[一二三四五六七八九]?|[二两三四五六七八九])|\b[a-zà-ÿß]{3,12}\b")
# Longer runs of digits name something; they do not measure it.
LONGEST_NUMBER = 8


class Figure(Struct, frozen=True, gc=False):
    kind: Literal["id", "date", "time", "number", "weekday"]
    text: str
    # Each way to read it: `1,250` is 1250 or 1.25, and `3/4` is a day in March or in April.
    # An id is its letters and digits, a date is (month, day), and a time is minutes on a twelve-hour clock.
    values: tuple[Any, ...]
    # The start of the word after a number.
    unit: str = ""


def figures_in(text: str) -> Iterator[Figure]:
    if not text.isascii():
        # Arabic has a decimal point and a thousands separator of its own.
        text = unicodedata.normalize("NFKC", text).replace("٫", ".").replace("٬", ",")
    text, at = LIST_MARK.sub("\n", "\n" + text), 1
    # Each figure has a digit, and skipping to the next one is many times quicker than trying every word.
    while digit := DIGITS.search(text, at):
        if not (match := FIGURE.search(text, text.rfind(" ", at, digit.start()) + 1 or at)):
            return
        written, form, at = match[0], match.lastgroup, match.end()
        if form == "number" and (len(written) <= LONGEST_NUMBER or not written.isdecimal()):
            yield _number(written, text, at)
        elif form in ("id", "number"):
            coded = written[0].isdigit() and DAY_IN_CODE.fullmatch(written)
            if coded and (month := months().get(coded[2].lower())):
                yield Figure("date", written, ((month, int(coded[1])),))
            else:
                yield Figure("id", written, (squash(written),))
        elif len(parts := [int(part[:9]) for part in DIGITS.findall(written)]) > 1 and form == "time":
            yield Figure("time", written, (parts[0] % 12 * 60 + parts[1],))
        elif form == "iso":
            yield Figure("date", written.rstrip("T"), (tuple(parts[1:]) or divmod(parts[0] % 10_000, 100),))
        elif days := _days(parts[0], parts[1]):
            yield Figure("date", written, days)


def in_digits(text: str) -> str:
    """The text with the numbers that it spells out written as digits."""
    if text.isascii() and number_words().keys().isdisjoint(plain(text).split()):
        return text
    return SPELT.sub(lambda word: _han(word[0]) if word["han"] else number_words().get(word[0], word[0]), text)


def ids_in(text: str | None) -> list[Figure]:
    return [figure for figure in figures_in(text or "") if figure.kind == "id"]


def keys_in(text: str) -> list[str]:
    """What a tool could look a thing up by: ids, and runs of digits too long for an everyday amount."""
    return [key.text for key in figures_in(text) if key.kind == "id" or (len(key.text) > 4 and key.text.isdecimal())]


def squash(text: str) -> str:
    return (text if text.isalnum() else "".join(filter(str.isalnum, text))).lower()


def shape(identifier: str) -> str:
    """What ids of one kind have in common: their length, and whether they start with a letter."""
    return f"{identifier[0].isdigit()}{len(identifier)}"


def are_alike(one: Figure, other: Figure) -> bool:
    """One could stand in the other's place."""
    if one.kind != other.kind:
        return False
    if one.kind == "id":
        return shape(one.values[0]) == shape(other.values[0])
    return one.kind != "number" or one.unit == other.unit != ""


def is_slip(one: Figure, other: Figure) -> bool:
    """One digit of a date or amount differs, or two are swapped. The next day or week may have been meant."""
    if one.kind != other.kind or one.kind not in ("date", "number"):
        return False
    mine, theirs = one.values[0], other.values[0]
    if one.kind == "date":
        mine, theirs = (100 * month + day for month, day in (mine, theirs))
        if (mine - theirs) % 7 == 0 and abs(mine - theirs) < 31:
            return False
    is_tenfold = 10 in (mine / (theirs or 1), theirs / (mine or 1))
    return abs(mine - theirs) > 1 and (is_tenfold or OSA.distance(f"{mine:06.1f}", f"{theirs:06.1f}") == 1)


def is_near(one: Figure, other: Figure) -> bool:
    """Two numbers are within a factor of three, or one is the other with its point moved."""
    scale = 100 if one.unit == "%" and other.values[0] < 1 else 1
    is_close = any(mine / 3 <= theirs * scale <= mine * 3 for mine in one.values for theirs in other.values)
    return is_close or _digits(other).startswith(_digits(one))


def is_garbled(one: Figure, other: Figure) -> bool:
    """It has the other's digits in another order, or all but one of them. Few digits do that by chance."""
    mine, theirs = _digits(one), _digits(other)
    is_reordered = len(mine) > 2 and {*mine} == {*theirs} and len(mine) == len(theirs)
    return is_reordered or (len(mine) > 3 and Levenshtein.distance(mine, theirs) == 1)


def remoteness(one: Figure, other: Figure) -> tuple[float, ...]:
    """Sorts figures by how well one could have been meant for them."""
    if one.kind == other.kind and one.kind in ("date", "time"):
        mine, theirs = (31 * v[0] + v[1] if one.kind == "date" else v for v in (one.values[0], other.values[0]))
        return (abs(mine - theirs),)
    is_far = one.kind == other.kind == "number" and not is_near(one, other)
    return not is_garbled(one, other), is_far, Levenshtein.distance(one.text, other.text)


def _digits(figure: Figure) -> str:
    return "".join(DIGITS.findall(figure.text)).strip("0")


def _number(written: str, text: str, end: int) -> Figure:
    if len(written) <= 2 and 0 < int(written) <= 31:
        if (name := MONTH_AFTER.match(text, end)) and (month := months().get(name[1].lower())):
            return Figure("date", written + name[0], ((month, int(written)),))
        name = MONTH_BEFORE.search(text, end - 20, end - len(written))
        if name and (month := months().get(name[1].lower())):
            return Figure("date", f"{name[1]} {written}", ((month, int(written)),))
    unit = NEXT_WORD.match(text, end)
    return Figure("number", written, _readings(written[:40]), unit[1].lower() if unit else "")


def _han(numeral: str) -> str:
    *tens, units = (str(int(unicodedata.numeric(digit or "〇"))) for digit in numeral.replace("两", "二").split("十"))
    return "".join(digit.replace("0", "1") for digit in tens) + units


def _readings(written: str) -> tuple[float, ...]:
    if written.isdecimal():
        return (float(written),)
    parts = DIGITS.findall(written)
    if "万" in written or "만" in written:
        return (float(parts[0]) * 10_000 + float(parts[-1]) * (1 if written[-1].isdigit() else 1000),)
    whole, decimal = float("".join(parts)), float(f"{''.join(parts[:-1]) or 0}.{parts[-1]}")
    if "." not in written and "," not in written:
        return (whole,)
    return (whole, decimal) if len(parts[-1]) == 3 and int(parts[0]) else (decimal,)


def _days(first: int, second: int) -> tuple[tuple[int, int], ...]:
    return tuple((month, day) for month, day in ((first, second), (second, first)) if 0 < month <= 12 and 0 < day <= 31)
