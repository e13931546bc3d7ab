"""What a tool's result holds, whatever its keys are called."""

import re
from typing import Any

from spanblame.evidence.text.words import is_prose
from spanblame.language.lexicon import MAX_TEXT_LENGTH, technical_cues_in
from spanblame.trace import Document, TraceNode, as_text

MAX_DEPTH = 6
CONTAINERS = (dict, list)
# To look a type up is quicker than to find that it is no container.
SCALARS = frozenset({str, int, float, bool})
# A longer text is a passage, whatever it says.
MAX_EMPTY_NOTICE_LENGTH = 120
MAX_LABEL_LENGTH = 80
# Totals, timings and the query may stand beside no hits.
MAX_EMPTY_FIELDS = 16
SCORE_NAME = re.compile(r"score|relevan|similar", re.IGNORECASE)
COUNT_NAME = re.compile(r"total|gesamt|candidat|filtered|dropped|hidden", re.IGNORECASE)
TALLY_NAME = re.compile(rf"{COUNT_NAME.pattern}|count|found|hit|match|result|more|took|_ms$", re.IGNORECASE)
ASIDE_NAME = re.compile(r"warn|error|filter|tags|terms|keywords", re.IGNORECASE)
WRITTEN_SCORE = re.compile(r"(?:core|elevan\w{0,4}|imilar\w{0,4})\W{1,4}(0\.\d+)")
COUNT_OF_NONE = re.compile(r"""^\W*0 |\w=["']0["']""")


def leaves(value: Any, depth: int = MAX_DEPTH) -> list[Any]:
    """Its strings, numbers and booleans."""
    if not isinstance(value, CONTAINERS):
        return [value]
    found: list[Any] = []
    for item in (value.values() if isinstance(value, dict) else value) if depth else ():
        if type(item) in SCALARS or not isinstance(item, CONTAINERS):
            found.append(item)
        else:
            found += leaves(item, depth - 1)
    return found


def texts(value: Any) -> list[str]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, str)]


def values_of(value: Any) -> set[str]:
    """The strings and whole numbers in it, which could name something."""
    return {str(leaf) for leaf in leaves(value) if type(leaf) in (str, int)} - {""}


def arguments_of(call: TraceNode) -> dict[str, Any]:
    return call.input if isinstance(call.input, dict) else {}


def query_of(step: TraceNode) -> str:
    """Its longest argument in text."""
    query = ""
    for leaf in leaves(step.input):
        if isinstance(leaf, str) and len(leaf) > len(query):
            query = leaf
    return query


def candidates_of(search: TraceNode) -> int:
    """How many documents it found before its filters, where the span or a total in the result says so."""
    return search.candidates or _total(search.output)


def is_empty(call: TraceNode) -> bool:
    """It looked, and found nothing."""
    result = call.output
    if call.documents is not None or result is None:
        return call.documents == []
    values = leaves(result)
    if len(values) > MAX_EMPTY_FIELDS:
        return False
    if (hits := hits_in(result)) is not None:
        return not hits
    strings = [value for value in values if isinstance(value, str)]
    query = query_of(call) if strings and strings[0] is not result else None
    if not (text := " ".join([string for string in strings if string != query]).strip()):
        return not any(value for value in values if not isinstance(value, str)) and not _answers(result)
    is_notice = len(text) <= MAX_EMPTY_NOTICE_LENGTH and is_prose(text)
    return is_notice and (bool(COUNT_OF_NONE.search(text)) or {"absent", "finds"} <= technical_cues_in(text))


def _answers(result: Any) -> bool:
    """A false or a zero is an answer, unless it tells how the search itself went."""
    fields = result.items() if isinstance(result, dict) else [("", result)]
    return any(isinstance(value, int | float) and not TALLY_NAME.search(str(key)) for key, value in fields)


def documents_of(search: TraceNode) -> list[Document] | None:
    """What a search passed on. None if that is hidden."""
    if search.documents is not None or search.output is None:
        return search.documents
    if is_empty(search):
        return []
    if not (hits := hits_in(search.output)):
        text = " ".join(filter(query_of(search).__ne__, texts(search.output)))
        return [Document(text, score=_written_score(text))]
    scored = zip(hits, _scores(hits), strict=True)
    return [Document(" ".join(texts(hit)), score=score, metadata=_labels(hit)) for hit, score in scored]


def longest_list(value: Any, depth: int = 3) -> list[Any] | None:
    if isinstance(value, list):
        return value[0] if len(value) == 1 and isinstance(value[0], list) else value
    if not isinstance(value, dict) or not depth:
        return None
    longest = None
    for item in value.values():
        if type(item) not in SCALARS and (found := longest_list(item, depth - 1)) is not None:
            longest = found if longest is None or len(found) > len(longest) else longest
    return longest


def hits_in(result: Any) -> list[Any] | None:
    """The list that holds what was found, as against one of ids, tags or warnings."""
    if not isinstance(result, dict):
        return longest_list(result)
    known = []
    for key, value in result.items():
        if type(value) not in SCALARS and (found := longest_list(value, 2)) is not None:
            known += [] if ASIDE_NAME.search(str(key)) else [found]
    if len(known) < 2:
        return known[0] if known else None
    rich = [found for found in known if found and (isinstance(found[0], dict) or any(map(is_prose, texts(found[0]))))]
    return max(rich or known, key=len)


def _labels(hit: Any) -> dict[str, Any]:
    """Its short fields, also from an object within it."""
    nested = [hit, *(value for value in hit.values() if isinstance(value, dict))] if isinstance(hit, dict) else []
    fields = ((str(key), value) for part in nested for key, value in part.items())
    return {key: value for key, value in fields if isinstance(value, str | int) and len(str(value)) < MAX_LABEL_LENGTH}


def _written_score(hit: Any) -> float | None:
    match = WRITTEN_SCORE.search(as_text(hit)[:MAX_TEXT_LENGTH])
    return float(match[1]) if match else None


def _total(value: Any, depth: int = 2) -> int:
    if not isinstance(value, dict) or not depth:
        return 0
    counts = [leaf for key in value if COUNT_NAME.search(str(key)) for leaf in leaves(value[key]) if type(leaf) is int]
    return max([0, *counts, *(_total(item, depth - 1) for item in value.values())])


def _scores(hits: list[Any]) -> list[float | None]:
    """The number that is named like a score, or else the only fraction. A distance is turned into a score."""
    first = hits[0] if isinstance(hits[0], dict) else {}
    fractions = [key for key, value in first.items() if isinstance(value, float) and 0 <= value <= 1]
    named = [key for key in fractions if SCORE_NAME.search(str(key))]
    if not named and len(fractions) != 1:
        return [_written_score(hits[0])] + [None] * (len(hits) - 1)
    key = (named or fractions)[0]
    scores = [hit[key] if isinstance(hit, dict) and isinstance(hit.get(key), float) else None for hit in hits]
    known = [score for score in scores if score is not None]
    # The best hit comes first, so numbers that rise are distances, whatever they are called.
    if not named and ("dist" in str(key).lower() or (known[0] < known[-1] and known == sorted(known))):
        return [None if score is None else 1 - score for score in scores]
    return scores
