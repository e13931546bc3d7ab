"""Turns steps into the nodes of an AgentTrace."""

from collections.abc import Callable
from typing import Any

from spanblame.dialects.build.model_calls import ModelCalls, finish_reason
from spanblame.dialects.build.question import request_of, response_of
from spanblame.dialects.build.routes import mark_routes
from spanblame.dialects.build.tool_calls import ToolCalls, set_result
from spanblame.dialects.payloads.conversation import answered, asked
from spanblame.dialects.payloads.tools import arguments, documents, schema, unwrapped
from spanblame.dialects.payloads.values import decoded, salvaged, text
from spanblame.dialects.step import Step
from spanblame.trace.run import ToolDefinition, TraceNode

# Chains pass the whole state along. Beyond this length a value is taken for that, and is left out.
MAX_CHAIN_VALUE_LENGTH = 2000


def nodes_of(steps: list[Step]) -> list[TraceNode]:
    models, tools = ModelCalls(), ToolCalls()
    nodes = []
    agents: dict[Step | None, Step | None] = {None: None}
    for index, step in enumerate(steps):
        agent = agents[step.parent]
        agents[step] = step if step.kind == "agent" else None if step.kind == "tool" else agent
        nodes.append(node := _node(step))
        node.step = index
        if step.kind == "reason":
            if agent and step.offered is None:
                step.offered = agent.offered
            for result, message in models.read(step, node):
                message.node_id = tools.told(result, node)
            tools.asked(node)
        elif step.kind == "tool":
            _read_tool(step, node)
            tools.ran(node, text(step.call_id))
        elif step.kind == "retrieve":
            _read_retrieval(step, node)
        elif step.kind == "agent":
            node.input, node.output = request_of(step), response_of(step)
        else:
            node.input, node.output = _brief(step.input, asked), _brief(step.output, answered)
    if without_spans := tools.without_spans():
        nodes = [each for node in nodes for each in (node, *without_spans.get(node.id, ()))]
        for index, node in enumerate(nodes):
            node.step = index
    mark_routes(nodes)
    _credit_final_answers(nodes)
    _mark_silent_limits(steps, nodes)
    return nodes


def _node(step: Step) -> TraceNode:
    """Its fields are set one by one, which takes half the time of keywords."""
    span, parent, agent = step.span, step.parent, text(step.agent)
    node = TraceNode(text(step.name) or span.name)
    if step.kind == "agent":
        node.name = agent = agent or node.name
    elif parent and not agent:
        agent = text((parent.kind == "tool" and parent.routes_to) or parent.agent)
    node.agent = step.agent = agent
    node.id, node.span_ids = step.node_id or step.span_ids[0], tuple(step.span_ids)
    node.parent_id, node.kind = parent.span_ids[0] if parent else None, step.kind or "other"
    node.started_at, node.ended_at = span.started_at or None, span.ended_at or None
    node.error, node.error_type = step.error, step.error_type
    node.routes_to, node.stopped_by = text(step.routes_to), step.stopped_by
    if step.is_inner:
        node.metadata["inner"] = True
    return node


def _read_tool(step: Step, node: TraceNode) -> None:
    node.input = arguments(step.input)
    set_result(node, step.output)
    if salvaged(node.output) is not None:
        node.metadata["clipped"] = True
    if step.description or step.parameters:
        node.definition = ToolDefinition(node.name, text(step.description), schema(step.parameters))


def _read_retrieval(step: Step, node: TraceNode) -> None:
    node.input = request_of(step) or decoded(step.input)
    node.output = unwrapped(step.output)[0]
    node.documents = documents(node.output)
    if node.documents is not None and (step.candidates or 0) > len(node.documents):
        node.candidates = step.candidates
    if source := text(step.data_source):
        node.metadata["data_source"] = source


def _brief(value: Any, said: Callable[[Any], str | None]) -> Any:
    if isinstance(value, str) and (len(value) > MAX_CHAIN_VALUE_LENGTH or '"messages"' in value):
        return None
    value = decoded(value)
    if isinstance(value, dict) and "messages" in value:
        return None
    are_messages = isinstance(value, list) and value and isinstance(value[0], dict) and "role" in value[0]
    return said(value) if are_messages else value


def _credit_final_answers(nodes: list[TraceNode]) -> None:
    """Some agents reply by calling a tool that only returns its argument. That is what the model call said."""
    echoes = [node for node in nodes if isinstance(node.input, dict) and [*node.input.values()] == [node.output]]
    if not echoes:
        return
    replies = {node.output for node in nodes if node.kind == "agent" and node.output}
    said = {node.author_id: node.output for node in echoes if isinstance(node.output, str) and node.output in replies}
    for node in nodes:
        node.output = node.output or said.get(node.id, node.output)


def _mark_silent_limits(steps: list[Step], nodes: list[TraceNode]) -> None:
    """An agent that ends on a tool call, which ran and passed control to nobody, was stopped by its step limit."""
    unfinished = {s.span_ids[0] for s in steps if s.kind == "agent" and finish_reason(s.finish_reason) == "tool_call"}
    if not unfinished:
        return
    last_tools = {node.agent: node for node in nodes if node.kind == "tool"}
    for node in nodes:
        tool = last_tools.get(node.agent)
        ran = tool is not None and tool.id == tool.span_id and tool.error is None and not tool.routes_to
        if node.id in unfinished and ran and not node.output:
            node.stopped_by = node.stopped_by or "step_limit"
