"""Whether a figure follows from what a model had read: by copying, reformatting, rounding or simple arithmetic."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import lru_cache
from itertools import accumulate, combinations, permutations
from typing import Any

from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.facts.results import leaves, longest_list
from spanblame.evidence.lazy import lazy
from spanblame.evidence.text.arithmetic import (
    A_CENT,
    exact_results,
    is_precise,
    rounded_results,
    rounds_to,
    step_results,
)
from spanblame.evidence.text.figures import DIGITS, Figure, figures_in, in_digits, squash
from spanblame.language.lexicon import MAX_TEXT_LENGTH, common_words
from spanblame.trace import TraceNode, as_text

MAX_SOURCES_LENGTH = 300_000
"""Characters in which a figure's source is sought: no figure is questioned, since nearly any occurs somewhere."""
# Among more numbers than this, some sum fits any figure, so arithmetic can be neither shown nor ruled out.
MAX_OPERANDS = 60
FEW_OPERANDS = 12
MAX_WORD_LENGTH = 40
MAX_KEPT_LENGTH = 20_000
# Cents and per cent, thousands and myriads, binary sizes.
SCALES = (100, 1e3, 1e4, 1e6, 1e8, 1e9, 2**10, 2**20, 2**30)
PERIODS = (7, 12, 24, 60, 3600)
HALF_A_DAY = 720
IN_UTC = re.compile(r"\d(?:Z\b| UTC|\+00:00)")
CLOCK = re.compile(r"([01]\d|2[0-3]|\d(?=\.))\.?([0-5][05])")
YEAR = re.compile(r"\b(?:19|20)\d\d\b")
NAME = re.compile(r"\b[A-ZÀ-ÞА-Я]\w{3,}")
BARE_NUMBER = re.compile(r"[ \[(]\d[\d.]*+(?![\w:-])")
EPOCH = re.compile(r"\b1\d{9}(?:\d{3})?\b")


class Sources:
    """All that had come into the run by one step: requests, instructions and results."""

    def __init__(self, flow: Flow, step: TraceNode, calls: list[TraceNode] | None = None) -> None:
        """`calls` limits whose results are facts and operands."""
        self._flow, self._step = flow, step
        self._only = calls

    @lazy
    def _calls(self) -> list[TraceNode]:
        flow = self._flow
        return self._only or [call for call in flow.successes if flow.position(call) < flow.position(self._step)]

    @lazy
    def _texts(self) -> dict[str, None]:
        return dict.fromkeys([text for text, _ in _read_by(self._flow, self._step)])

    @lazy
    def text(self) -> str:
        return "\n".join(self._texts)

    @lazy
    def _are_complete(self) -> bool:
        """No step is missing, hidden or clipped, so what is not in the trace was not in the run."""
        flow = self._flow
        hidden = any(call.output is None and call.documents is None for call in flow.successes)
        clipped = any(step.metadata.get("clipped") or step.metadata.get("unseen") for step in flow.steps)
        clipped |= flow.history_has_gaps
        return flow.trace.whole and not hidden and not clipped and len(self.text) <= MAX_SOURCES_LENGTH

    @lazy
    def are_many(self) -> bool:
        """A rough count spares most long runs the reading of every figure."""
        counts = accumulate(
            len(BARE_NUMBER.findall(str(call.output))) for call in self._calls if self._flow.role(call) != "documents"
        )
        return any(count > MAX_OPERANDS for count in counts) or len(self._operands) > MAX_OPERANDS

    def about(self, sentence: str) -> "Sources":
        """Of many results, the few that speak of the thing that a sentence names, unless it sums them up."""
        names = {word.casefold() for word in NAME.findall(sentence)} - common_words()
        if len(self._calls) <= FEW_OPERANDS or self._flow.read(sentence).says("works_out", "all") is not False:
            return self
        results = [as_text(call.output)[:MAX_TEXT_LENGTH].casefold() for call in self._calls]
        rare = [name for name in names if 0 < sum(name in result for result in results) <= len(results) // 4]
        calls = [
            call for call, result in zip(self._calls, results, strict=True) if any(name in result for name in rare)
        ]
        return Sources(self._flow, self._step, calls) if calls else self

    def returned(self, figure: Figure) -> bool:
        return self.hold(figure) and any(figure.values == fact.values for _, fact in self.facts)

    def hold(self, figure: Figure) -> bool:
        """It is there, however it was written, or it cannot be ruled out."""
        if _is_written(figure, _read_by(self._flow, self._step)) or not self._are_complete:
            return True
        # Among so many numbers, some calculation would give it.
        if figure.kind != "id" and len(self._calls) <= FEW_OPERANDS and self.are_many:
            return True
        if any((figure.kind, value) in self._values for value in figure.values):
            return True
        if figure.kind == "id":
            # `HTTP-503` and `top-10` join a word to a number that may have been read alone.
            word, _, number = figure.text.rpartition("-")
            return figure.values[0] in squash(self.text) or (word.isalpha() and _stands_alone(number, self.text))
        if figure.kind == "number":
            return not self._parts.isdisjoint(figure.values)
        return any(re.search(rf"\b{digits}\b", self.text) for digits in _run_together(figure))

    def imply(self, figure: Figure, *, in_same_unit: bool = False) -> bool:
        """It could have been worked out. A figure in the unit of its source was not converted from another."""
        if figure.kind == "id":
            return False
        if self.are_many:
            return True
        if figure.kind != "number":
            return bool(EPOCH.search(self.text)) or not set(figure.values).isdisjoint(
                self._later_days() if figure.kind == "date" else self._later_times()
            )
        if (time := _as_time(figure)) is not None and time in self._later_times():
            return True
        factors = (100,) if figure.unit == "%" else SCALES if in_same_unit else SCALES + PERIODS
        scalable = [number for number, unit in self._operands if not (in_same_unit and unit)]
        converted = [number * factor**power for number in scalable for factor in factors for power in (-1, 1)]
        converted += [number for number, _ in self._operands]
        # Weeks may be told in days, whatever else is.
        converted += [
            number * size for number, unit in self._operands if unit not in ("", figure.unit) for size in PERIODS
        ]
        if figure.unit == "%" and len(self._operands) <= FEW_OPERANDS:
            converted += [100 * part / total for (part, _), (total, _) in permutations(self._operands, 2) if total]
            converted += [100 * number / (number + other or 1) for number, other in permutations(self._stated, 2)]
        if rounds_to(figure, converted):
            return True
        # A round number matches some sum by chance, so its operands must be in its own unit or in none.
        unit = figure.unit if figure.values[0] < 100 and figure.values[0].is_integer() else None
        # A sum of cents is told in whole units.
        values = [*figure.values, *(100 * value for value in figure.values if not value.is_integer())]
        is_simple = any(abs(result - value) <= A_CENT for result in self._results(unit) for value in values)
        return is_simple or self._give(figure, in_same_unit)

    def _give(self, figure: Figure, in_same_unit: bool) -> bool:
        """A longer calculation on the results' numbers gives it."""
        if not is_precise(figure) or len(self._stated) > FEW_OPERANDS:
            return False
        # A round figure in the unit of its source is a multiple of it too often by chance.
        if in_same_unit and figure.values[0] % 10 == 0:
            return False
        is_exact = any(
            abs(result - value) <= A_CENT for result in exact_results(self._stated) for value in figure.values
        )
        return is_exact or rounds_to(figure, rounded_results(self._stated))

    @lazy
    def _stated(self) -> list[float]:
        return [figure.values[-1] for _, figure in self.facts if figure.kind == "number"][: FEW_OPERANDS + 1]

    def lead_to(self, figure: Figure, shown: Sequence[Figure]) -> bool:
        """The answer shows its working: this is one step on from the numbers that it gave on the way."""
        steps = [value for other in shown if other.kind == "number" for value in other.values]
        if figure.kind == "date":
            # The days may be working days.
            lengths = {
                int(number * stretch) + rest
                for number in steps
                if 2 < number < 99
                for stretch in (1, 1.4)
                for rest in (0, 1, 2)
            }
            ends = (day + timedelta(length) for day in self._days() for length in lengths)
            return any((day.month, day.day) in figure.values for day in ends)
        if figure.kind != "number" or not steps:
            return False
        results = [sum(steps[start:end]) for start, end in combinations(range(len(steps) + 1), 2)]
        if is_precise(figure):
            if rounds_to(
                figure, (number * factor**power for number in steps for factor in SCALES[:2] for power in (-1, 1))
            ):
                return True
            results += step_results(steps, [number for number, _ in self._operands[:MAX_OPERANDS]])
        return any(abs(result - value) <= A_CENT for result in results for value in figure.values)

    @lazy
    def facts(self) -> list[tuple[TraceNode, Figure]]:
        """The figures that results state. A search's ranks and scores are not among them."""
        found = []
        for call in self._calls:
            documents = self._flow.documents(call)
            parts = [document.text for document in documents] if documents else leaves(call.output)
            found += [(call, figure) for figure in figures_in(in_digits("\n".join(map(str, parts))))]
        return found

    @lazy
    def _values(self) -> set[tuple[str, Any]]:
        known = self._flow.values_by_text
        for text in self._texts.keys() - known.keys():
            known[text] = (_values_in if len(text) <= MAX_KEPT_LENGTH else _values_in.__wrapped__)(text)
        return set().union(*map(known.__getitem__, self._texts))

    @lazy
    def _operands(self) -> list[tuple[float, str]]:
        told = figures_in(
            "\n".join(dict.fromkeys(text for text, is_told in _read_by(self._flow, self._step) if is_told))
        )
        figures = [*(figure for _, figure in self.facts), *dict.fromkeys(told)]
        numbers = [(value, figure.unit) for figure in figures if figure.kind == "number" for value in figure.values]
        # What is long enough for an id may yet be a count of bytes.
        return numbers + [
            (float(fact.text), "") for _, fact in self.facts if fact.kind == "id" and fact.text.isdecimal()
        ]

    def _all(self, kind: str) -> list[Any]:
        return sorted(value for found, value in self._values if found == kind)

    @lazy
    def _parts(self) -> set[float]:
        """Numbers that are another kind of figure in the source: `the 19th`, `19.03.`, `2 pm`, `ending in 4821`."""
        parts = {float(run) for run in DIGITS.findall(self.text) if 2 < len(run) < 12}
        for month, day in self._all("date"):
            parts |= {day, float(f"{day}.{month}"), float(f"{day}.{month:02}")}
        for hour, minute in (divmod(time, 60) for time in self._all("time")):
            parts |= {hour, hour + 12, float(f"{hour}.{minute:02}"), float(f"{hour + 12}.{minute:02}")}
        return parts | {float(key[-4:]) for key in self._all("id") if key[-4:].isdecimal()}

    def _results(self, unit: str | None) -> Iterator[float]:
        alike = [number for number, own in self._operands if unit is None or own in (unit, "")]
        for number, other in combinations(alike, 2):
            yield from (number + other, abs(number - other))
        for (number, own), (other, others) in permutations(self._operands, 2):
            if unit is None or (own in (unit, "") and others != unit):
                yield from (number * other, number / (other or 1))
                share = other / 100 if other >= 1 else other
                yield from (number * share, number * (1 + share), number * (1 - share)) if others in ("%", "") else ()
        if unit is None and len(alike) <= FEW_OPERANDS:
            for number, other, third in permutations(alike, 3):
                # A balance, or a price times a count with a fee or discount.
                yield number + other - third
                yield from (number * other + third, number * other - third) if other in range(2, 32) else ()
        yield from (
            part
            for minutes, own in self._operands
            if 60 < minutes < 1440 and minutes % 1 == 0 and own in ("", "min", "minu", "分") and unit
            for part in divmod(minutes, 60)
        )
        yield from (100 - number for number in alike if unit == "%")
        yield from self._durations_and_remainders()
        # A column of a table is every number, or every second or third one, over some stretch.
        for start, end in combinations(range(len(alike) + 1), 2):
            yield from (sum(alike[start:end:step]) for step in (1, 2, 3, 4))
        yield from (abs((day - other).days) for day, other in combinations(self._days(), 2))
        for early, late in permutations(self._all("time")[:MAX_OPERANDS], 2):
            yield from ((late - early) % HALF_A_DAY, *divmod((late - early) % HALF_A_DAY, 60))

    def _durations_and_remainders(self) -> Iterator[float]:
        """Seconds as hours and minutes, the years between dates, and what is left once a list is taken off."""
        counts = {
            len(longest_list(call.output) or ())
            for call in self._flow.successes
            if self._flow.role(call) != "documents"
        }
        for number in self._stated:
            yield from divmod(number // 60, 60) if 3600 < number < 86400 and number % 60 == 0 else ()
            yield from (number - count for count in counts)
        for early, late in combinations(sorted(set(map(int, YEAR.findall(self.text)))), 2):
            yield from (late - early, late - early - 1)

    def _days(self) -> list[date]:
        days = self._all("date")[:MAX_OPERANDS]
        return [date(2001, month, 1) + timedelta(day - 1) for month, day in days if 0 < month <= 12]

    def _later_days(self) -> set[tuple[int, int]]:
        """Deadlines: a date, moved by a period that the sources name. A small bare number is more likely a count."""
        periods = [
            number for number, unit in self._operands if number < 400 and (unit or number > 5) and number % 1 == 0
        ]
        # The period may be in weeks, hours or months, and midnight or a time in UTC may be told as another day.
        lengths = {*periods, *(7 * weeks for weeks in periods if weeks < 9)}
        lengths |= {hours / 24 for hours in periods if hours % 24 == 0}
        lengths |= {1} if IN_UTC.search(self.text) or "T00:00" in self.text else set()
        moved = (day + timedelta(sign * days) for day in self._days() for days in lengths for sign in (1, -1))
        by_months = {
            (int(day.month + period - 1) % 12 + 1, day.day) for day in self._days() for period in periods if period < 25
        }
        return {(day.month, day.day) for day in moved} | by_months

    def _later_times(self) -> set[float]:
        shifts = [number * unit for number, _ in self._operands for unit in (1, -1, 60, -60)]
        # A time in UTC may be told in any zone.
        shifts += range(0, HALF_A_DAY, 60) if IN_UTC.search(self.text) else ()
        times = self._all("time") + [time for _, fact in self.facts if (time := _as_time(fact)) is not None]
        return {(time + shift) % HALF_A_DAY for time in times[:MAX_OPERANDS] for shift in shifts}


def _read_by(flow: Flow, last: TraceNode) -> Iterator[tuple[str, bool]]:
    """The texts that had come into the run by this step, the latest first, and whether each was told or a result."""
    yield flow.question, True
    for step in reversed(flow.steps[: flow.position(last) + 1]):
        if call := step.model_call:
            for message in call.messages or ():
                if message.text:
                    yield message.text, message.role != "tool"
            yield call.system or "", True
            yield " ".join([tool.description or "" for tool in call.offered or ()]), True
        elif step.kind == "reason":
            yield as_text(step.input), False
        elif step.kind in ("tool", "retrieve") and not step.routes_to:
            passages = [document.text or "" for document in step.documents or ()]
            yield " ".join([str(step.output), step.error or "", *passages]), False
    yield from ((message.text, False) for message in flow.trace.earlier if message.text)


# Instructions are the same in every run.
@lru_cache(maxsize=64)
def _values_in(text: str) -> frozenset[tuple[str, Any]]:
    return frozenset([(figure.kind, value) for figure in figures_in(text) for value in figure.values])


def _is_written(figure: Figure, texts: Iterable[tuple[str, bool]]) -> bool:
    """A quick look, which spares most runs the reading of every figure in their sources."""
    digits = DIGITS.findall(figure.text)[0]
    for text, _ in texts:
        if (at := text.find(digits)) < 0:
            continue
        if _stands_alone(figure.text, text):
            return True
        other = next(figures_in(text[text.rfind(" ", 0, at) + 1 : at + MAX_WORD_LENGTH]), None)
        if other and other.kind == figure.kind and not set(other.values).isdisjoint(figure.values):
            return True
    return False


def _as_time(figure: Figure) -> int | None:
    """A number such as `4.30` or `1400`, read as a time of day."""
    clock = CLOCK.fullmatch(figure.text)
    return int(clock[1]) % 12 * 60 + int(clock[2]) if clock else None


def _stands_alone(written: str, text: str) -> bool:
    start = text.find(written)
    end = start + len(written)
    return (
        start >= 0
        and text[max(0, start - 1) : start] in " \"'\n$€£("
        and not text[end : end + 2].lstrip(".,:-")[:1].isdigit()
    )


def _run_together(figure: Figure) -> list[str]:
    """Patterns for a time or date that is written with no marks: `0755`, `21042026`."""
    if figure.kind == "time":
        hour, minute = divmod(figure.values[0], 60)
        return [rf"(?:{hour:02}|{hour + 12}){minute:02}(?:\d\d)?"]
    return [rf"(?:{day:02}{month:02}(?:20)?\d\d|(?:20)?\d\d{month:02}{day:02}\d*)" for month, day in figure.values]
