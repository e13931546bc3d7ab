"""A search of documents found nothing, or a filter dropped all that it found, and the answer needed it.

It applies to retrievers and to tools that search by free text. A query of records that finds nothing is healthy, and so
is a search whose emptiness is the answer: "is there a recall?", "no, there is none". It does not count when another
search found something. A total beside an empty list shows a filter. In a language with no lexicon, only a filter or a
search that was tried again in other words fails the run.
"""

from collections.abc import Iterator

from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.facts.outcomes import OK
from spanblame.evidence.facts.results import candidates_of, is_empty, query_of
from spanblame.evidence.facts.roles import purpose_cues, subject_of
from spanblame.evidence.report import MAX_FINDINGS, Report, brief, quote
from spanblame.language.lexicon import ENGLISH, technical_cues_in
from spanblame.trace import TraceNode

FIX_TYPE = "retrieval"


def find(flow: Flow) -> Iterator[Report]:
    if not flow.searches or flow.stopped_short or all(flow.reported(call) is OK for call in flow.calls):
        return
    if not (empty := list(filter(is_empty, flow.searches))):
        return
    hits = [search for search in flow.searches if not is_empty(search)]
    results = [call for call in flow.successes if not is_empty(call)]
    for search in empty[-MAX_FINDINGS:]:
        asked = f" for {brief(query)}" if (query := query_of(search)) else ""
        if candidates := candidates_of(search):
            fault, story = "filtered to nothing", f"found {candidates} documents{asked}, but a filter dropped all"
            advice = f"Lower the score threshold or loosen the filter after {search.name}."
        else:
            fault, story = "nothing found", f"found nothing{asked}"
            advice = f"Check that the index behind {search.name} holds this subject, and that no filter hides it."
        yield Report(
            search,
            variant=_variant(flow, search),
            fault=fault,
            reasoning=f"{search.name} {story}.{_contrast(flow, search)}",
            suggestion=advice,
            quotes=quote(search, search.input) + quote(search, search.output),
            suppressed=_why_not_needed(flow, search, hits, results),
        )


def _why_not_needed(flow: Flow, search: TraceNode, hits: list[TraceNode], results: list[TraceNode]) -> str | None:
    reply = flow.reply
    admits = reply.gives_up or reply.lacks_information or reply.guesses
    if hits and (not admits or any(flow.turn(hit) > flow.turn(search) and flow.rests_on(hit) for hit in hits)):
        return "another search found documents"
    if not (admits or (reply.says("absent") and reply.says("finds", "knowledge"))) and any(map(flow.rests_on, results)):
        return "the answer rests on other results"
    return "the request was small talk" if flow.request.is_small_talk and not admits else None


def _variant(flow: Flow, search: TraceNode) -> str:
    request, reply = flow.request, flow.reply
    keys = " ".join(map(str, search.output)) if isinstance(search.output, dict) else ""
    purpose = purpose_cues(search, flow.language) | technical_cues_in(keys, flow.language)
    # A search of hotels or of logs may well find none.
    of_knowledge = search.kind == "retrieve" or "knowledge" in purpose or bool(reply.says("knowledge"))
    asks_whether = request.says("asks_whether") and not request.says("asks_fact")
    if of_knowledge and (candidates_of(search) or not flow.answer):
        return "filtered" if candidates_of(search) else "unanswered"
    if reply.guesses:
        return "guessed"
    if reply.lacks_information and (of_knowledge or not asks_whether):
        return "admitted"
    # A model does not search again in other words when emptiness is the answer.
    tried_again = any(flow.turn(other) != flow.turn(search) and other.input != search.input for other in flow.searches)
    owns_up = reply.says("absent", "unable", *(["negation", "sorry"] if asks_whether or not of_knowledge else []))
    if owns_up is None and tried_again and of_knowledge:
        return "searched-again"
    if owns_up is False and not reply.asks and (of_knowledge or (request.asks and _could_be_of_anything(search))):
        return "guessed"
    if owns_up and _leaves_the_question_open(flow, of_knowledge, bool(asks_whether), tried_again):
        return "admitted"
    return "may-be-the-answer"


def _could_be_of_anything(search: TraceNode) -> bool:
    """Its name has no subject, such as logs or products, that "there are none" could be about."""
    return not (subject_of(search) and "searches" in technical_cues_in(search.name, ENGLISH))


def _leaves_the_question_open(flow: Flow, of_knowledge: bool, asks_whether: bool, tried_again: bool) -> bool:
    reply, asks_fact = flow.reply, flow.request.says("asks_fact")
    if asks_whether:
        # In a request of several parts, the "whether" may belong to another tool.
        return bool(reply.gives_up and reply.says("knowledge") and len(flow.successes) > len(flow.searches))
    if not of_knowledge:
        return bool(asks_fact and reply.gives_up)
    return bool(tried_again or asks_fact or reply.says("sorry", "unable", "finds", "knowledge"))


def _contrast(flow: Flow, search: TraceNode) -> str:
    usual = flow.baseline and flow.baseline.habit("search", flow.trace.service, search.name)
    if not usual:
        return ""
    return f" In {usual.cases:.0f} healthy searches it found {usual.mean('count'):.1f} documents on average."
