"""A request went to an agent or branch that could not serve it.

With a history, a choice fails when the router has sent requests like it elsewhere, so clearly that a misroute is more
likely than not. With none, the run must show harm: the target says that the request is not its business, cannot help
with a subject that its instructions and tools never mention, or leaves its tools aside and talks of another choice's
subject. Words that the request shares with a description only make a suspect. A specialist that looks the matter up and
rightly says no is healthy, and so is one whose service was down.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from spanblame.evidence.baseline.samples import choice_of, first_choices, router_of
from spanblame.evidence.facts.agent_turns import AgentTurn, choices, last_turn, scope
from spanblame.evidence.facts.flow import Flow, offered_to
from spanblame.evidence.report import Report, brief, quote
from spanblame.evidence.text.figures import keys_in, squash
from spanblame.evidence.text.words import shared, terms
from spanblame.trace import Quote, TraceNode, as_text

FIX_TYPE = "routing"
# It is the job of such a branch to say that it cannot help.
CATCH_ALL = re.compile(r"human|escalat|fallback|default|\bother|unknown|refus|reject|scope|off.?topic", re.IGNORECASE)


class Match(NamedTuple):
    """How the words of the request and the reply fit the target and the router's other choices."""

    # The request's terms that are nowhere in the target's description, instructions or tools, and whether that is all.
    foreign: set[str]
    is_unrelated: bool
    # One of them is in the target's name, or in how the router was told of it.
    is_own: bool
    # The choice whose description fits the request better, and its terms in the request and in the reply.
    better: str | None
    asked: set[str]
    answered: set[str]


def find(flow: Flow) -> Iterator[Report]:
    if not flow.routes:
        return
    firsts = first_choices(flow) if flow.baseline else ()
    unusual = [(route, usual) for route in firsts if (usual := _usual_target(flow, route))]
    for route, usual in unusual:
        story = f"{brief(flow.question)} went to {route.routes_to}, but such requests usually go to {usual}."
        has_arrived = any(later.routes_to == usual for later in flow.routes)
        yield _report(route, "unlike-history", story, usual, [], has_arrived)
    turn = last_turn(flow)
    if turn and _is_open_to_doubt(flow, turn):
        match = _match(flow, turn)
        outcome = "handed it back" if turn.handed_back else f"said {brief(turn.reply)}"
        story = f"The request went to {turn.target}, which {outcome}."
        story += f" The description of {match.better} fits it better." if match.better else ""
        last_work = flow.position(flow.successes[-1]) if flow.successes else -1
        taken_over = last_work > flow.position([turn.route, *turn.calls][-1]) and not flow.ended_badly
        quotes = quote(turn.speaker, turn.reply)
        yield _report(turn.route, _variant(flow, turn, match), story, match.better, quotes, taken_over)


def _report(route: TraceNode, variant: str, story: str, right: str | None, quotes: list[Quote], mended: bool) -> Report:
    return Report(
        route,
        variant=variant,
        fault="wrong route",
        reasoning=story,
        suggestion=f"Tell the router what {route.routes_to} does not handle, with this request as an example"
        + (f" for {right}." if right else "."),
        quotes=quote(route, route.input or route.output) + quotes,
        suppressed="another agent then did the work" if mended else None,
        component=route.agent or route.name,
    )


def _usual_target(flow: Flow, route: TraceNode) -> str | None:
    history = flow.baseline and flow.baseline.router(flow.trace.service, router_of(route))
    if not history or not (choice := choice_of(flow, route)):
        return None
    model, trend = history
    return model.usual_target(choice, trend)


def _is_open_to_doubt(flow: Flow, turn: AgentTurn) -> bool:
    # A request that kept coming back is ping-pong.
    bounced = len(flow.routes) - len({route.routes_to for route in flow.routes}) > 1
    if bounced or not (turn.handed_back or turn.speaker is not turn.route):
        return False
    if any(failure.kind != "refused" for _, failure in flow.failed(turn.calls[-1:] + turn.models[-1:])):
        return False
    return not _served_key(flow, turn) or bool(
        flow.read(turn.reply).says("negation", "unable", "uninformed", "not_mine")
    )


def _served_key(flow: Flow, turn: AgentTurn) -> bool:
    """One of its tools took an id from the request, and had something to say about it."""
    served = [call for call in turn.calls[:8] if flow.outcome(call).kind == "ok"]
    keys = keys_in(flow.question[:2000]) if served else []
    passed = squash(" ".join([as_text(call.input)[:2000] for call in served])) if keys else ""
    return any(squash(key) in passed for key in keys)


def _match(flow: Flow, turn: AgentTurn) -> Match:
    own, others = choices(flow, turn.route)
    covered, asked = f"{own} {scope(flow, turn, others)}", terms(flow.question)
    foreign = asked - shared(asked, covered)
    is_own = bool(shared(asked, f"{turn.target} {own}"))
    fits = {name: shared(foreign, description) for name, description in others.items()}
    rivals = (name for name in fits if len(fits[name]) > len(shared(asked, own)))
    if not (better := max(rivals, key=lambda name: len(fits[name]), default=None)):
        return Match(foreign, foreign == asked, is_own, None, set(), set())
    answered = shared(terms(turn.reply), others[better])
    return Match(foreign, foreign == asked, is_own, better, fits[better], answered - shared(answered, covered))


def _variant(flow: Flow, turn: AgentTurn, match: Match) -> str:
    reply = flow.read(turn.reply)
    if CATCH_ALL.search(turn.target) and not match.better:
        return "doubtful"
    fails = flow.reply.gives_up or reply.gives_up or reply.lacks_information
    disowns = reply.disowns or (turn.handed_back and flow.reply.gives_up)
    lacks = shared(match.foreign, reply.where("unable", "uninformed", "not_mine", "negation"))
    has_reason = reply.says("because") or any(flow.role(call) == "action" for call in turn.calls)
    is_idle = not turn.calls and (match.is_unrelated or (fails and not has_reason))
    # Within its own subject, "I can't help with that" is a refusal, unless it also says what its business is.
    is_refusal = match.is_own and not any(clause.disowns and not clause.gives_up for clause in reply.clauses)
    if disowns and (match.better or (not is_refusal and (lacks or is_idle))):
        return "disowned"
    if not (has_reason or reply.asks or turn.handed_back):
        is_foreign = match.better or (not (turn.calls or match.is_own) and (lacks or match.is_unrelated))
        if (fails and is_foreign) or (match.better and match.is_unrelated and reply.brings_bad_news):
            return "could-not-help"
        left_tools = offered_to(turn.speaker) and not any(map(flow.rests_on, turn.calls))
        if left_tools and match.is_unrelated and match.answered and len(match.asked | match.answered) > 1:
            return "strayed"
    if match.better and turn.calls and len(flow.routes) == 1 and not match.is_own:
        if keys_in(flow.question[:2000]) and not _served_key(flow, turn):
            return "unknown-id"
        if match.is_unrelated and len(match.asked) > 1 and not shared(match.foreign, turn.reply):
            return "strayed"
    # Where the target passed over its own results, its reply is the better suspect.
    is_faithful = not turn.calls or any(map(flow.rests_on, turn.calls))
    return "misfit" if match.better or fails or (match.is_unrelated and is_faithful) else "doubtful"
