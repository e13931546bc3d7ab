"""Finds where control passes: handoffs, delegations and routers. They are known by what happens next."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from spanblame.dialects.build.routers import mark_routers
from spanblame.dialects.payloads.values import decoded, first, mapping, slug, text
from spanblame.trace.run import TraceNode

HANDOFF = re.compile(r"(?:transfer|hand_?(?:off|over)|delegate|route)(?:_?(?:back|task))?(?:_?to_?(.+))?", re.I)
# The arguments under which frameworks' own handoff tools take their target.
TARGET_KEYS = ("agent_name", "agentName", "to_agent", "target_agent", "coworker", "subagent_type", "member_id")
POINTERS = (":", ">", "→")
MAX_CHOICE_LENGTH = 2000
MAX_NAME_LENGTH = 80
AGENT, AUTHOR, TARGET = map(attrgetter, ("agent", "author_id", "routes_to"))


@dataclass(slots=True)
class _Ahead:
    """What comes after a node."""

    agent: str | None = None
    # The first agent after that one.
    other_agent: str | None = None
    prompt_id: str | None = None


def mark_routes(nodes: list[TraceNode]) -> None:
    _mark_delegations(nodes)
    agents = {_bare(agent): agent for agent in dict.fromkeys(map(AGENT, nodes)) if agent}
    prompts: dict[str | None, str | None] = {node.id: node.prompt_id for node in nodes}
    authors = set(map(AUTHOR, nodes))
    ahead = _Ahead()
    for node in reversed(nodes):
        if node.kind == "tool" and node.routes_to is None and node.error is None:
            node.routes_to = _handoff(node, agents, ahead, prompts.get(node.author_id))
        elif node.kind == "reason":
            if ahead.agent not in (None, node.agent) and node.id not in authors and _names(node.output, ahead.agent):
                node.routes_to = ahead.agent
            ahead.prompt_id = node.prompt_id
        if node.kind in {"reason", "agent"} and node.agent not in (None, ahead.agent):
            ahead.agent, ahead.other_agent = node.agent, ahead.agent
    if any(map(TARGET, nodes)):
        _mark_last_handoff(nodes)
    mark_routers(nodes)
    if any(map(TARGET, nodes)):
        _follow_routes(nodes, name_agents=not agents)
        _nest_delegates(nodes)


def _mark_last_handoff(nodes: list[TraceNode]) -> None:
    """Nobody takes over when the run is stopped, but the same tool has shown by then where it leads."""
    last = next((node for node in reversed(nodes) if node.kind in {"tool", "reason"}), None)
    if last and last.kind == "tool" and last.routes_to is None and last.error is None:
        targets = (node.routes_to for node in nodes if node.name == last.name and node.routes_to)
        last.routes_to = next((target for target in targets if _is_meant(last, target)), None)


def _follow_routes(nodes: list[TraceNode], name_agents: bool) -> None:
    """A decision counts once, though code or a later reply repeats it before the target acts."""
    pending = acting = None
    for node in nodes:
        node.agent = node.agent or acting
        if node.agent == pending:
            pending = None
        if node.routes_to and node.routes_to == pending and node.kind != "tool":
            node.routes_to = None
        pending = node.routes_to or pending
        # Where no span names an agent, handoffs do.
        if name_agents and node.routes_to and node.kind == "tool":
            acting = node.routes_to


def _nest_delegates(nodes: list[TraceNode]) -> None:
    """An agent that runs while the call to it is still open works for that call, wherever its span hangs."""
    calls: dict[str | None, TraceNode] = {}
    # The nearest such call above each node.
    above: dict[str | None, str | None] = {}
    for node in nodes:
        above[node.id] = above.get(node.parent_id)
        if node.kind == "tool" and node.routes_to:
            calls[node.routes_to], above[node.id] = node, node.id
        call = calls.pop(node.agent, None) if node.kind == "agent" else None
        if call and above[node.id] != call.id and node.ended_at and call.ended_at and node.ended_at <= call.ended_at:
            node.parent_id = call.id


def _mark_delegations(nodes: list[TraceNode]) -> None:
    """An agent that runs inside a tool call is that call's target."""
    callers: dict[str | None, TraceNode | None] = {}
    for node in nodes:
        caller = callers.get(node.parent_id)
        if caller and node.kind in {"agent", "reason"} and node.agent and node.agent != caller.agent:
            caller.routes_to = caller.routes_to or node.agent
        callers[node.id] = node if node.kind == "tool" else None if node.kind == "agent" else caller


def _handoff(node: TraceNode, agents: dict[str, str], ahead: _Ahead, prompt_id: str | None) -> str | None:
    taking_over = ahead.agent if ahead.agent != node.agent else None
    named = HANDOFF.fullmatch(node.name)
    if not named:
        return taking_over if taking_over and _is_meant(node, taking_over) else None
    if target := text(first(mapping(node.input), TARGET_KEYS)):
        # The argument may be an id, where the span has a name.
        return agents.get(_bare(target)) or taking_over or target
    if named[1] and _bare(named[1]) in agents:
        return agents[_bare(named[1])]
    if taking_over:
        return taking_over
    if ahead.other_agent and (node.input is None or _names(node.input, ahead.other_agent)):
        return ahead.other_agent
    # After a bank's `transfer_to_savings` the same agent goes on, under the same instructions.
    new_prompt = not agents and prompt_id and ahead.prompt_id not in (None, prompt_id)
    run_ended = ahead.agent is None and len(agents) > 1
    return named[1] if (new_prompt or run_ended) and named[1] != "agent" else None


def _is_meant(call: TraceNode, agent: str) -> bool:
    return _names(call.input, agent) or _bare(call.name).endswith(_bare(agent))


def _names(choice: Any, agent: str | None) -> bool:
    """Whether a reply or arguments are the agent's name, end by pointing to it, or have it as a field."""
    if isinstance(choice, str) and len(choice) <= MAX_CHOICE_LENGTH:
        choice = decoded(choice.strip().removeprefix("```json").strip("`\n"))
    if isinstance(choice, str) and len(words := choice.rsplit(maxsplit=3)) > 1:
        choice = [choice, words[-1]] if len(words) <= 3 or words[-2].endswith(POINTERS) else choice
    short = (value for field in _values(choice) for value in _values(field) if isinstance(value, str))
    return agent is not None and any(len(value) <= MAX_NAME_LENGTH and _bare(value) == _bare(agent) for value in short)


def _values(value: Any) -> Iterable[Any]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]


def _bare(name: str) -> str:
    return slug(name).removesuffix("agent") or name
