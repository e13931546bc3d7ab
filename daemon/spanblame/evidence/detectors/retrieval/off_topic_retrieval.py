"""A search returned documents that do not hold the answer.

With a history, a result fails when it is so much weaker than this retriever's usual ones, in its scores and in the
words that it shares with the query, that a fault is more likely than not. With none, it fails when the reply says that
its sources lack the answer, or when the documents share almost no words with the query and their scores are poor too.
Small talk, a request that is turned down as out of scope, an answer to part of the request, and documents in another
language are healthy.
"""

from collections.abc import Iterator

from spanblame.evidence.baseline.samples import search_of
from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.facts.passages import (
    admitted_gap,
    in_other_language,
    needs_no_documents,
    passages_of,
    taken_from,
)
from spanblame.evidence.facts.reach import why_harmless
from spanblame.evidence.facts.results import query_of
from spanblame.evidence.report import Report, brief, quote
from spanblame.evidence.text.words import coverage, numbers, terms
from spanblame.trace import Document, TraceNode

FIX_TYPE = "retrieval"
UNRELATED, RELATED = 0.2, 0.65
# Rank fusion gives scores near zero, which say nothing.
FUSED_SCORE, LOW_SCORE, HIGH_SCORE, SURE_SCORE = 0.05, 0.4, 0.55, 0.8
TIED = 0.03


def find(flow: Flow) -> Iterator[Report]:
    if not flow.searches:
        return
    found = [(search, documents) for search in flow.searches if (documents := flow.documents(search))]
    passages = [passage for _, documents in found for passage in passages_of(documents)]
    gap = admitted_gap(flow, passages) if passages else None
    if gap and _lacked_a_result(flow):
        gap = None
    judged = [(search, documents, _judge(flow, search, documents, gap)) for search, documents in found]
    if not any(verdict for *_, verdict in judged) or needs_no_documents(flow):
        return
    is_served = any(not verdict or verdict[0] == "partial-match" for *_, verdict in judged)
    for search, documents, verdict in judged:
        if verdict:
            variant, why = verdict
            yield Report(
                search,
                variant=variant,
                fault="off-topic documents",
                reasoning=f"Asked for {brief(query_of(search) or flow.question)}, {search.name} returned "
                f"{brief(documents[0].text or documents[0].id, 80)}: {why}.",
                suggestion=f"Check that the index behind {search.name} covers this subject, and set a score threshold.",
                quotes=quote(search, search.input) + quote(search, search.output),
                suppressed="another search was on topic" if is_served and variant != "partial-match" else None,
            )


def _lacked_a_result(flow: Flow) -> bool:
    """A call that broke and was never made good explains a reply that lacks the answer."""
    broken = (call for call, failure in flow.failed(flow.calls) if failure.kind in ("outage", "bad_request"))
    return not all(why_harmless(flow, call) for call in broken)


def _judge(flow: Flow, search: TraceNode, documents: list[Document], gap: str | None) -> tuple[str, str] | None:
    """The variant and the reason, or None if the documents are on topic."""
    if gap:
        return "admitted", "the reply says that its sources lack the answer"
    history = flow.baseline and flow.baseline.retriever(flow.trace.service, search.name)
    if history and (case := search_of(flow, search)):
        model, trend = history
        if model.is_weak(case, trend):
            rank = max(model.rank(case, trend.allowances) or 0, 0.01)
            growth = "such results have grown" if trend.share(case.release) else "it lacks a word that used to be found"
            return "unusually-weak", f"that is among the weakest {rank:.0%} of its past results, and {growth}"
    query, passages = query_of(search) or flow.question, passages_of(documents)
    wanted = terms(query) or terms(flow.question)
    match = 0.0
    for passage in passages:
        if (match := max(match, coverage(wanted, passage))) >= RELATED:
            return None
    if not passages or not wanted or in_other_language(flow, query, passages[0]):
        return None
    is_unrelated = match <= UNRELATED and all(coverage(terms(flow.question), text) <= UNRELATED for text in passages)
    # A history knows better what this retriever's scores mean.
    scores = [] if history else _similarities(documents)
    best = max(scores, default=None)
    is_low = best is not None and best < LOW_SCORE
    is_tied = len(scores) > 1 and scores[0] < SURE_SCORE and scores[0] - scores[1] < TIED and _are_unlike(passages)
    # One wording may miss a passage's words by chance. The user's and the model's seldom both do.
    both_miss = query != flow.question and len(wanted) > 2 and not match and (best or 0) < HIGH_SCORE
    is_unsure = bool(flow.reply.gives_up or flow.reply.guesses) and not flow.rests_on(search)
    signs = (
        is_unrelated
        + is_low
        + is_unsure
        + (is_low and match <= RELATED / 2)
        + (is_unrelated and (is_tied or both_miss))
    )
    variant = "unrelated" if signs > 1 and _were_needed(flow, passages) else "weak-match" if signs else "partial-match"
    return variant, f"no document has more than {match:.0%} of the query's words"


def _were_needed(flow: Flow, passages: list[str]) -> bool:
    """The reply falters, tells what was asked or is made from the passages. Small talk exclaims or asks back."""
    if not flow.answer or numbers(flow.answer) or flow.reply.says("unable", "guess"):
        return True
    if flow.reply.asks or flow.answer.endswith(("!", "！")):
        return False
    is_asked = flow.request.asks or flow.request.says("asks_fact")
    return bool(is_asked or len(taken_from(flow, flow.answer, " ".join(passages))) > 1)


def _similarities(documents: list[Document]) -> list[float]:
    """The scores, if they look like similarities from 0 to 1. Numbers that rise are distances, of an unknown scale."""
    scores = [document.score for document in documents if document.score is not None]
    return scores if scores and scores[0] >= scores[-1] and FUSED_SCORE < max(scores) <= 1 else []


def _are_unlike(passages: list[str]) -> bool:
    return len(passages) > 1 and coverage(terms(passages[1]), passages[0]) < UNRELATED / 2
