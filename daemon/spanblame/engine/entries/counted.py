"""What one run adds to the ledger's counts of traffic, trust and the map. `ledger/traffic/counts.py` lists them."""

from collections.abc import Callable

from spanblame.engine.revise import State
from spanblame.evidence.examination import MUTED
from spanblame.trace import AgentTrace, Attribution, Culprit, TraceNode

MAX_COUNTED = 500
"""Counts of agents, tools, models and calls that one run adds to: the rest are left out of trust and the map."""
SAMPLED = "sampled "
CALLS = {"tool": "tool", "retrieve": "retriever"}
TOOL_FIXES = ("infrastructure", "tool_schema", "retrieval")

# A count's name, its key, and the amount to add.
Count = tuple[str, str, int]
Label = Callable[[str], str]


def first_counts(verdict: Attribution, label: Label) -> list[Count]:
    found: list[Count] = [("traces", verdict.scored_by, 1)]
    trace, prefix = verdict.trace, ""
    if verdict.outcome == "passed" and verdict.scored_by == "evaluation":
        found.append(("sampling", "read" if trace else "unread", 1))
        prefix = SAMPLED
    if trace is None:
        return found
    if not trace.whole:
        found.append(("unseen", "not_whole", 1))
    if trace.is_content_hidden:
        found.append(("unseen", "no_content", 1))
    keys = sorted(_keys(verdict, trace, verdict.top_culprit(), label), reverse=True)[:MAX_COUNTED]
    return found + [(prefix + name, key, 1) for name, key in keys] + blame_counts(verdict, label)


def late_counts(verdict: Attribution, previous: State, label: Label) -> list[Count]:
    """What a later verdict adds to the first."""
    trace = verdict.trace or AgentTrace()
    added = _keys(verdict, trace, verdict.top_culprit(), label) - _keys(verdict, trace, None, label)
    # Only a score changes how a trace was scored. If it was not read, it is not known how it was counted.
    moves = int(verdict.scored_by == "evaluation" and bool(verdict.trace))
    moved: list[Count] = [("traces", previous.scored_by, -moves), ("traces", verdict.scored_by, moves)]
    return moved + [(name, key, 1) for name, key in sorted(added)] + blame_counts(verdict, label)


def blame_counts(verdict: Attribution, label: Label) -> list[Count]:
    culprit = verdict.top_culprit()
    if not (culprit and verdict.trace and (step := culprit.step_in(verdict.trace))):
        return []
    # A model answers for its outages, and its agent for what it was told to do.
    is_own = not step.model_call or culprit.fix_type == "infrastructure"
    node = (is_own and not step.routes_to and _callee(step, label)) or _caller(step, verdict.service, label)
    return [("blamed", f"{node}\n{verdict.signature}", 1)]


def _keys(verdict: Attribution, trace: AgentTrace, culprit: Culprit | None, label: Label) -> set[tuple[str, str]]:
    keys = _map(trace, label)
    if verdict.outcome == "unscored":
        return keys
    faults, worked = _outages(verdict, trace)
    if culprit and (component := _at_fault(trace, culprit)):
        faults.setdefault(component, culprit.fault or culprit.fix_type)
    took_part = {("agent", node.agent) for node in trace.nodes if node.agent} | worked | faults.keys()
    keys |= {("runs", f"{kind}\n{label(name)}") for kind, name in took_part}
    return keys | {("faults", f"{kind}\n{label(name)}\n{label(fault)}") for (kind, name), fault in faults.items()}


def _outages(verdict: Attribution, trace: AgentTrace) -> tuple[dict[tuple[str, str], str], set[tuple[str, str]]]:
    """The tools that were down, whether or not the run got by without them, and those that worked."""
    found = [finding for finding in verdict.findings if finding.detector == "tool-outage"]
    outages = {finding.node_id: finding.fault for finding in found if finding.suppressed != MUTED}
    calls = [node for node in trace.nodes if node.kind in CALLS]
    worked = {("tool", call.name) for call in calls if call.error is None and call.id not in outages}
    down = {("tool", call.name): outages[call.id] for call in calls if call.id in outages}
    return {tool: fault for tool, fault in down.items() if tool not in worked}, worked


def _at_fault(trace: AgentTrace, culprit: Culprit) -> tuple[str, str] | None:
    step = culprit.step_in(trace)
    if step is None or culprit.fix_type == "unknown":
        return None
    # A tool is not at fault for the arguments that it was given.
    if step.kind in CALLS and culprit.fix_type in TOOL_FIXES and culprit.detector != "bad-arguments":
        return "tool", step.name
    return ("agent", step.agent) if step.agent else None


def _map(trace: AgentTrace, label: Label) -> set[tuple[str, str]]:
    agents = {node.id: node.agent for node in trace.nodes}
    routed = {node.routes_to for node in trace.nodes}
    keys: set[tuple[str, str]] = set()
    for node in trace.nodes:
        if callee := _callee(node, label):
            caller = _caller(node, trace.service, label)
        # An agent that runs inside another was delegated to, though no step may say so.
        elif node.agent and node.agent not in routed and (outer := agents.get(node.parent_id or "")):
            caller, callee = f"agent:{label(outer)}", f"agent:{label(node.agent)}"
        if callee and callee != caller:
            keys |= {("nodes", caller), ("nodes", callee), ("edges", f"{caller}\n{callee}")}
    return keys


def _caller(step: TraceNode, service: str, label: Label) -> str:
    return f"agent:{label(step.agent)}" if step.agent else f"service:{label(service)}"


def _callee(step: TraceNode, label: Label) -> str | None:
    if step.routes_to:
        return f"agent:{label(step.routes_to)}"
    if step.model_call:
        return f"model:{label(step.model_call.model or 'unknown')}"
    return f"{CALLS[step.kind]}:{label(step.name)}" if step.kind in CALLS else None
