"""LangGraph, through any instrumentation that passes on its `langgraph_node` metadata."""

import re
from collections import defaultdict
from typing import Any

from spanblame.dialects.payloads.values import decoded, first, mapping, text
from spanblame.dialects.step import Dialect, Step

METADATA_PREFIXES = ("traceloop.association.properties", "langsmith.metadata", "langfuse.observation.metadata")
METADATA = {
    name: (tuple(f"{prefix}.{name}" for prefix in METADATA_PREFIXES), re.compile(rf'"{name}": ?("(?:[^"\\]|\\.)*")'))
    for name in ("langgraph_node", "lc_agent_name")
}
# The nodes of the prebuilt agent loops, which are parts of one agent.
LOOP_NODES = ("agent", "model", "call_model", "tools", "model_request")
MAX_DESTINATION_LENGTH = 100


def read(step: Step) -> None:
    span = step.span
    if span.scope.endswith(".langchain") and span.attributes.get("openinference.span.kind") == "AGENT":
        # OpenInference calls anything an agent that has the word in its name, even a tool.
        output = str(step.output)[:200]
        is_tool = "tool.name" in span.attributes or '"type": "tool"' in output[:20] or '"goto"' in output
        step.kind = "tool" if is_tool else "agent" if _metadata(step, "langgraph_node") is None else "other"

    if span.attributes.get("gen_ai.operation.name") == "goto":
        step.plumbing = True
    elif step.kind == "tool" and step.output is not None and "goto" in str(step.output):
        step.routes_to = text(mapping(step.output).get("goto"))
        step.output = None if step.routes_to else step.output


def arrange(steps: list[Step]) -> None:
    inside = {step: node for step in steps if (node := _metadata(step, "langgraph_node"))}
    if not inside:
        return
    for graph in {step.parent for step in inside}:
        if graph and graph.kind == "other" and _metadata(graph, "lc_agent_name") == _name(graph):
            graph.kind, graph.agent = "agent", _name(graph)
    holds_model, holds_tool = _holders(steps, "reason"), _holders(steps, "tool")
    nodes = {step for step, node in inside.items() if _name(step) == node and step.kind in ("other", "agent")}
    thinking = _agents_among([step for step in steps if step in nodes and step in holds_model], steps)
    for step, node in inside.items():
        if step in nodes and node in thinking:
            step.kind, step.agent = "agent", node
            step.input = step.output = None
        elif step.kind in ("other", "agent") and step.agent is None:
            # A conditional edge is a child of its node, and returns where to go.
            is_edge = step.parent in nodes and step.parent not in holds_tool and step not in holds_model
            if is_edge and step not in nodes and (destination := _destination(step.output)) in thinking:
                step.routes_to, step.input = destination, None
            else:
                # A node that calls no model or tool is the application's own code, unless it is middleware.
                is_own = step in nodes and step not in holds_tool and node not in LOOP_NODES and "." not in node
                step.plumbing = not is_own
    for step in steps:
        # OpenLLMetry adds an empty span beside each subgraph.
        if step.kind == "agent" and step.parent in nodes and step not in holds_model and step not in holds_tool:
            step.plumbing = True


def _agents_among(thinkers: list[Step], steps: list[Step]) -> set[str]:
    """The names of the nodes that are agents. The only one to call a model in another's subgraph is that one's loop."""
    candidates = {step for step in thinkers if _name(step) not in LOOP_NODES}
    around: dict[Step | None, Step | None] = {None: None}
    inner: defaultdict[Step | None, set[str]] = defaultdict(set)
    for step in steps:
        around[step] = step if step in candidates else None if step.kind == "tool" else around[step.parent]
        if step in candidates:
            inner[around[step.parent]].add(_name(step))
    return {name for outer, names in inner.items() if outer is None or len(names) > 1 for name in names}


def _metadata(step: Step, name: str) -> str | None:
    keys, pattern = METADATA[name]
    fields = step.span.attributes
    if isinstance(metadata := fields.get("metadata"), str) and (match := pattern.search(metadata)):
        return text(decoded(match[1]))
    return None if fields.keys().isdisjoint(keys) else text(decoded(first(fields, keys)))


def _name(step: Step) -> str:
    return text(step.name) or step.span.name


def _holders(steps: list[Step], kind: str) -> set[Step | None]:
    holders: set[Step | None] = set()
    for step in reversed(steps):
        if step.kind == kind or step in holders:
            holders.add(step.parent)
    return holders


def _destination(output: Any) -> str | None:
    return text(decoded(output)) if isinstance(output, str) and len(output) <= MAX_DESTINATION_LENGTH else None


DIALECT = Dialect((), read, arrange, signs=("langchain", "langgraph", " metadata ", " goto ", "lc_agent_name"))
