"""A handoff left out what the request was about.

The target saw only the task that another agent wrote for it. That task is empty, lacks an id that the user gave and no
call used, or has hardly a word of the request. The target then asked for it, gave up, left its tools alone, or worked
without the id.
"""

from collections.abc import Iterator

from spanblame.evidence.facts.agent_turns import AgentTurn, last_turn
from spanblame.evidence.facts.flow import Flow, offered_to
from spanblame.evidence.facts.results import query_of, texts
from spanblame.evidence.report import Report, brief, quote
from spanblame.evidence.text.figures import keys_in, squash
from spanblame.evidence.text.words import is_prose, shared, terms
from spanblame.trace import as_text

FIX_TYPE = "routing"


def find(flow: Flow) -> Iterator[Report]:
    turn = last_turn(flow) if flow.routes else None
    if not turn or not turn.reply or not turn.models or not _sees_only_its_task(flow, turn):
        return
    call = turn.models[0].model_call
    shown = (message.text or "" for message in (call and call.messages) or ())
    task = " ".join([*texts(turn.route.input), *shown])[:20_000]
    given = keys_in(flow.question[:2000])
    keys = [key for key in given if key not in task and squash(key) not in squash(task)]
    tools = flow.calls + [route for route in flow.routes if route.kind == "tool"]
    used = squash(" ".join(as_text(other.input)[:2000] for other in tools[:50])) if keys else ""
    lost = next((key for key in keys if squash(key) not in used), None)
    is_empty = not any(map(str.strip, texts(turn.route.input)))
    # Where the request was shared out among agents, each task has only a part of its words.
    asked = terms(flow.question)
    is_vague = len(flow.routes) == 1 and keys == given and 3 * len(shared(asked, task)) < len(asked)
    if not (lost or is_empty or is_vague):
        return
    missing = lost or "the request"
    yield Report(
        turn.route,
        variant=_variant(flow, turn, bool(lost or is_empty), is_vague),
        fault="dropped request",
        reasoning=f"The task for {turn.target} left out {missing}, and it said {brief(turn.reply)}.",
        suggestion=f"Pass the user's own words to {turn.target} along with the task.",
        quotes=quote(turn.route, turn.route.input) + quote(turn.speaker, turn.reply),
        component=turn.route.agent or turn.route.name,
    )


def _sees_only_its_task(flow: Flow, turn: AgentTurn) -> bool:
    """It runs inside the call, or starts from the call's words. One that takes over sees the conversation too."""
    if turn.route.kind != "tool" or not texts(turn.route.input):
        return False
    task = query_of(turn.route)
    between = flow.steps[flow.position(turn.route) : flow.position(turn.models[0])]
    starts_from_it = is_prose(task) and any(step.kind == "agent" and task in as_text(step.input) for step in between)
    return starts_from_it or any(above is turn.route for above in flow.ancestors(turn.models[0]))


def _variant(flow: Flow, turn: AgentTurn, is_lost: bool, is_vague: bool) -> str:
    reply = flow.read(turn.reply)
    if reply.disowns:
        return "partial-task"
    if turn.calls or not flow.trace.whole:
        return "worked-without-it" if is_lost and is_vague else "partial-task"
    if reply.asks or reply.says("asks_for"):
        return "asked-for-it"
    return "worked-without-it" if is_lost and (reply.gives_up or offered_to(turn.speaker)) else "partial-task"
