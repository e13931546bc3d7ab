"""What the history may learn from one run. A sample holds names, numbers and hashes, and none of the run's text."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from spanblame.evidence.baseline.cases import Case, Choice, Search
from spanblame.evidence.baseline.habits import Observation, fields_of, habit_key, log_seconds
from spanblame.evidence.baseline.snapshot import Subject
from spanblame.evidence.baseline.terms import hashed, storable
from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.facts.passages import in_other_language
from spanblame.evidence.facts.results import query_of
from spanblame.trace import TraceNode

NAMELESS_ROUTER = "router"
MAX_SAMPLED_CALLS = 50
MAX_SAMPLED_SEARCHES = 4


class Sample(Struct, frozen=True):
    service: str
    trace: int
    observations: tuple[Observation, ...]
    cases: tuple[tuple[Subject, Case], ...]


def sample_of(flow: Flow, failed: bool = False) -> Sample:
    """A failed run shows no habit, and its cases only count towards rates."""
    service, trace = flow.trace.service, hashed(flow.trace.trace_id)
    cases: list[tuple[Subject, Case]] = []
    for route in first_choices(flow) if flow.routes else ():
        if choice := choice_of(flow, route):
            cases.append((Subject.of(service, "router", router_of(route)), replace(choice, trace=trace)))
    for call in flow.searches[:MAX_SAMPLED_SEARCHES]:
        if search := search_of(flow, call, with_passage=True):
            cases.append((Subject.of(service, "retriever", call.name), replace(search, trace=trace)))
    return Sample(storable(service), trace, () if failed else tuple(_observations(flow)), tuple(cases))


def router_of(route: TraceNode) -> str:
    """A model call is named after its model and a handoff after its target, so neither name lasts."""
    return route.agent or (NAMELESS_ROUTER if route.kind in ("reason", "tool") else route.name)


def first_choices(flow: Flow) -> list[TraceNode]:
    """Each router's first. Its later ones follow from what has been done, and not from the request."""
    return list({router_of(route): route for route in reversed(flow.routes[:MAX_SAMPLED_CALLS])}.values())[::-1]


def choice_of(flow: Flow, route: TraceNode) -> Choice | None:
    if not flow.question.strip():
        return None
    # A follow-up belongs where the request before it went.
    earlier = [message.text for message in flow.history if message.role == "user" and message.text != flow.question]
    request = " ".join(filter(None, [*earlier[-1:], flow.question]))
    choice = Choice.of(request, str(route.routes_to), _release(flow, route))
    if not (model := flow.settings.sentence_model):
        return choice
    from spanblame.evidence.baseline.sentences import embedding

    return replace(choice, vector=embedding(model, request), encoder=hashed(model))


def search_of(flow: Flow, call: TraceNode, with_passage: bool = False) -> Search | None:
    query, documents = query_of(call) or flow.question, flow.documents(call)
    if not documents:
        return None
    search = Search.of(query, documents, _release(flow, call), with_passage)
    if in_other_language(flow, query, documents[0].text or ""):
        search = replace(search, held=())
    return search if search.terms and (search.held or search.scores) else None


def _release(flow: Flow, step: TraceNode) -> int:
    """What was deployed: the service's version, and the model and the prompt that decided on the step."""
    author = flow.author(step)
    return hashed(f"{flow.trace.service_version} {author.model_call and author.model_call.model} {author.prompt_id}")


def _observations(flow: Flow) -> Iterator[Observation]:
    for call in flow.successes[:MAX_SAMPLED_CALLS]:
        if (seconds := log_seconds(call)) is not None:
            yield Observation(habit_key("latency", call.name), {"time": seconds, "time²": seconds**2})
        if (documents := flow.documents(call)) is not None:
            yield Observation(habit_key("search", call.name), {"count": len(documents), "empty": not documents})
        elif call.output:
            yield Observation(habit_key("fields", call.name), dict.fromkeys(fields_of(call), 1))
