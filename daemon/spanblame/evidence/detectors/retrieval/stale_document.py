"""The answer rests on a document that is marked as archived, superseded or expired.

The mark is in the document's metadata, or in a label near its start. The answer must take more from that document than
from the current ones. It is healthy if it says that the document is outdated, or if the request asks about the past.
"""

import re
import time
from collections.abc import Iterator

from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.facts.passages import MAX_DOCUMENTS, taken_from
from spanblame.evidence.report import Report, brief, quote
from spanblame.evidence.text.figures import YEAR
from spanblame.language.lexicon import technical_cues_in
from spanblame.trace import Document, TraceNode

FIX_TYPE = "retrieval"
HEAD_LENGTH = 200
# What stands in brackets, before a colon or a dash at the start, or in capitals.
LABEL = re.compile(r"[(\[（【]([^)\]）】]{2,120})|^([^.:：。]{2,30})(?:[:：]| [–—-] )|\b([A-ZÀ-ÞА-Я]{5,})\b")
NOTICE = re.compile(r"\bthis (?:page|document|article|policy|version|guide) (?:is|was|has)\b[^.]*", re.IGNORECASE)
STATE_KEY = re.compile(r"stat|lifecycle|label|tag|valid|version|flag", re.IGNORECASE)
CURRENT_KEY = re.compile(r"(?:is_?)?(?:current|latest|active)", re.IGNORECASE)
END_KEY = re.compile(r"(?:valid|effective)_?(?:to|until|through)|expir", re.IGNORECASE)
PERIOD = re.compile(r"\b(?:valid|effective|in force)\b.*\b(?:to|until|through)\b", re.IGNORECASE)


def find(flow: Flow) -> Iterator[Report]:
    for search in flow.searches if flow.answer else ():
        documents = [document for document in (flow.documents(search) or [])[:MAX_DOCUMENTS] if document.text]
        marks = [_mark(flow, search, document) for document in documents]
        if not any(marks) or flow.reply.says("outdated") or flow.request.says("outdated"):
            continue
        taken = [taken_from(flow, flow.answer, str(document.text)) for document in documents]
        current = set().union(*(words for words, mark in zip(taken, marks, strict=True) if not mark))
        stale = [(words, mark, document) for words, mark, document in zip(taken, marks, documents, strict=True) if mark]
        words, mark, document = max(stale, key=lambda candidate: len(candidate[0] - current))
        own, others = words - current, current - words
        is_asked_for = set(YEAR.findall(flow.question)) & set(YEAR.findall(f"{document.text} {document.metadata}"))
        if (len(own) > max(1, len(others)) or (_has_number(own) and not _has_number(others))) and not is_asked_for:
            yield Report(
                search,
                variant="relied-on",
                fault="outdated document",
                reasoning=f"{search.name} returned {brief(document.text, 80)}, which is marked {brief(mark, 60)}, "
                "and the answer rests on it.",
                suggestion=f"Remove outdated documents from the index behind {search.name}, or filter them out.",
                quotes=quote(search, search.output, around=mark) or quote(search, search.output),
            )


def _mark(flow: Flow, search: TraceNode, document: Document) -> str:
    """The words that say that it is outdated, or nothing."""
    for key, value in document.metadata.items():
        if (value is False and CURRENT_KEY.fullmatch(key)) or (END_KEY.match(key) and _is_past(str(value), search)):
            return f"{key}: {value}"
        if value and _says_outdated(flow, f"{key} {value}" if STATE_KEY.search(key) else key):
            return f"{key}: {value}"
    head = f"{document.metadata.get('title', '')}\n{document.text}".strip()[:HEAD_LENGTH]
    labels = [*map("".join, LABEL.findall(head)), *NOTICE.findall(head)]
    marks = (text for text in labels if _says_outdated(flow, text) or (PERIOD.search(text) and _is_past(text, search)))
    return next(marks, "")


def _says_outdated(flow: Flow, text: str) -> bool:
    return "outdated" in technical_cues_in(text, flow.language)


def _is_past(text: str, search: TraceNode) -> bool:
    years = YEAR.findall(text)
    return bool(years and search.started_at) and int(max(years)) < time.gmtime(search.started_at).tm_year


def _has_number(words: set[str]) -> bool:
    return any(map(str.isdigit, words))
