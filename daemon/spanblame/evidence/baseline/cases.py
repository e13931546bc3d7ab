"""What the history keeps of one routing decision or one retrieval. The fields are a stored format."""

from collections.abc import Sequence
from typing import Self

from msgspec import Struct

from spanblame.evidence.baseline.terms import features, folded, hashes, stems, storable
from spanblame.trace import Document

MAX_QUERY_TERMS = 40
MAX_DOCUMENTS = 10
MAX_DOCUMENT_TERMS = 128
MAX_DOCUMENT_CHARACTERS = 8000
MAX_SCORE = 1e9


class Case(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    # Hashes: of the trace's id, of what was deployed, and of the words of the request or the query.
    trace: int = 0
    release: int = 0
    terms: tuple[int, ...]
    # The case of a failed run counts towards rates, and teaches nothing.
    failed: bool = False


class Choice(Case, frozen=True, kw_only=True):
    target: str
    # The request's embedding in URL-safe base64 and a hash of the model's name, where a sentence model is set.
    vector: str = ""
    encoder: int = 0

    @classmethod
    def of(cls, request: str, target: str, release: int = 0) -> Self:
        return cls(release=release, terms=features(request), target=storable(target))


class Search(Case, frozen=True, kw_only=True):
    # For each term, a bit for each document that holds it. Empty where the documents' words are hidden or foreign.
    held: tuple[int, ...]
    # Those of the first document and the last.
    scores: tuple[float, float] | None = None
    # The terms of the first document, which show how common a term is in the index.
    passage: tuple[int, ...] = ()

    @classmethod
    def of(cls, query: str, documents: Sequence[Document], release: int = 0, with_passage: bool = False) -> Self:
        documents = documents[:MAX_DOCUMENTS]
        texts = [folded((document.text or "")[:MAX_DOCUMENT_CHARACTERS]) for document in documents]
        wanted = stems(folded(query))[:MAX_QUERY_TERMS]
        by_hash = sorted(zip(hashes(wanted), wanted, strict=True))
        ranked = [(1 << rank, text) for rank, text in enumerate(texts) if text]
        scores = [d.score for d in documents if d.score is not None and abs(d.score) < MAX_SCORE]
        return cls(
            release=release,
            terms=tuple([term for term, _ in by_hash]),
            held=tuple([sum([bit for bit, text in ranked if stem in text]) for _, stem in by_hash]) if ranked else (),
            scores=(scores[0], scores[-1]) if scores else None,
            passage=tuple(sorted(hashes(stems(texts[0])[:MAX_DOCUMENT_TERMS]))) if with_passage else (),
        )
