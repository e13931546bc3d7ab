"""Joins what models asked for, what tools did and what models were then told."""

import re
from typing import Any

from msgspec import Struct

from spanblame.dialects.payloads.messages import Turn, turns
from spanblame.dialects.payloads.tools import unwrapped
from spanblame.dialects.payloads.values import slug
from spanblame.dialects.step import KIND, Step
from spanblame.trace.run import RequestedCall, ToolDefinition, TraceNode, as_text

# How frameworks word a call that they refused or that raised, where they mark it in no other way.
FRAMEWORK_ERROR = re.compile(
    r"Error: (?:Function failed|Argument parsing failed|(?:The r|R)equested (?:function|tool)|\S+ is not a valid tool)"
    r"|(?:Error:\s)?(?:Error (?:executing|invoking) (?:tool|task)|Unknown tool|[Tt]ool (?:\S+ )?not found)"
    r"|An error occurred while (?:running|parsing|invoking) (?:the )?(?:tool|function)"
    r"|The tool call with name \S+ is not part|AI_\w+Error"
)
# Bounds the search for a request with equal arguments, which keeps a trace of many open calls linear.
MAX_REQUESTS_SEARCHED = 32


class Request(Struct, eq=False, gc=False):
    call: RequestedCall
    author: TraceNode
    # Among its author's calls.
    index: int
    definition: ToolDefinition | None
    node: TraceNode | None = None
    has_span: bool = False
    answered: bool = False

    def step(self) -> TraceNode:
        """Until a span turns up, the call is a step of its own."""
        if self.node is None:
            author, node = self.author, TraceNode(self.call.name)
            node.id, node.kind, node.span_ids = f"{author.id}:{self.index}", "tool", (author.span_id,)
            node.parent_id, node.started_at, node.ended_at = author.parent_id, author.ended_at, author.ended_at
            self.node = node
            _join(self, node)
        return self.node


class ToolCalls:
    """Is shown the model calls and tool spans of one trace, in order."""

    def __init__(self) -> None:
        self._requests: list[Request] = []
        self._by_id: dict[str | None, Request] = {}
        self._by_name: dict[str, list[Request]] = {}
        self._spans_by_id: dict[str | None, TraceNode] = {}
        self._last_call: dict[str | None, TraceNode] = {}

    def asked(self, author: TraceNode) -> None:
        assert author.model_call
        self._last_call[author.agent] = author
        if not author.model_call.requested:
            return
        offered = {tool.name: tool for tool in author.model_call.offered or ()}
        for index, call in enumerate(author.model_call.requested):
            request = Request(call, author, index, offered.get(call.name))
            self._requests.append(request)
            self._by_name.setdefault(slug(call.name), []).append(request)
            if call.id:
                self._by_id[call.id] = request

    def ran(self, node: TraceNode, call_id: str | None) -> None:
        if call_id:
            self._spans_by_id[call_id] = node
        if request := self._by_id.get(call_id) or self._request_for(node):
            request.node, request.has_span = node, True
            _join(request, node)
        elif (author := self._last_call.get(node.agent)) and author.model_call and not author.model_call.requested:
            # The reply is hidden, or asks for the tool in its text.
            hidden = author.output is None and author.model_call.finish_reason in ("tool_call", "stop", None)
            if hidden or node.name in (author.output or ""):
                node.author_id = author.id
                offered = (tool for tool in author.model_call.offered or () if tool.name == node.name)
                node.definition = next(offered, node.definition)

    def told(self, result: Turn, reader: TraceNode) -> str | None:
        """Returns the id of the step whose result this is."""
        request = self._by_id.get(result.call_id) or self._unanswered(result, reader)
        node = request.step() if request else self._spans_by_id.get(result.call_id)
        if request:
            request.answered = True
        if node and result.text is not None and node.output is None:
            set_result(node, result.result)
        return node.id if node else None

    def without_spans(self) -> dict[str, list[TraceNode]]:
        """The calls that got no span, by their author's id."""
        found: dict[str, list[TraceNode]] = {}
        for request in self._requests:
            if not request.has_span:
                found.setdefault(request.author.id, []).append(request.step())
        return found

    def _request_for(self, node: TraceNode) -> Request | None:
        names = (node.name, f"transfer_to_{node.routes_to}") if node.routes_to else (node.name,)
        recent = [request for name in names for request in self._by_name.get(slug(name), [])[-MAX_REQUESTS_SEARCHED:]]
        waiting = [request for request in recent if not request.has_span and not request.answered]
        if len(waiting) == 1:
            return waiting[0]
        # Among calls to one tool: the latest author's, with the same arguments, in the order asked.
        waiting.sort(key=lambda request: (request.call.arguments != node.input, -(request.author.step or 0)))
        retried = [request for request in recent[-1:] if not request.answered]
        return next(iter(waiting or retried), None)

    def _unanswered(self, result: Turn, reader: TraceNode) -> Request | None:
        if result.call_id and self._by_id:
            return None
        recent = self._by_name.get(slug(result.name), []) if result.name else self._requests
        waiting = [request for request in recent[-MAX_REQUESTS_SEARCHED:] if not request.answered]
        waiting = [request for request in waiting if request.author.agent == reader.agent]
        return next((request for request in waiting if request.author is waiting[-1].author), None)


def recognise_plain_spans(steps: list[Step]) -> None:
    """Where only the model's client is instrumented, a span named after a requested tool is that tool."""
    if "tool" in map(KIND, steps):
        return
    requested: set[str] = set()
    for step in steps:
        if step.kind == "reason":
            requested = {call.name for turn in turns(step.output, "assistant") or () for call in turn.calls}
        elif requested and step.kind in {None, "other"} and not step.plumbing:
            names = requested.intersection((step.span.name, *re.split(r"[ .:/]", step.span.name)))
            if names:
                step.kind, step.name = "tool", min(names)


def set_result(node: TraceNode, result: Any) -> None:
    node.output, failed = unwrapped(result)
    failed |= isinstance(node.output, str) and FRAMEWORK_ERROR.match(node.output) is not None
    # An error that has no message of its own is explained by what the model was told.
    unexplained = node.error is not None and node.error in ("", node.error_type) and node.output is not None
    if unexplained or (failed and node.error is None):
        node.error = as_text(node.output)


def _join(request: Request, node: TraceNode) -> None:
    node.name = request.call.name or node.name
    node.author_id, node.agent = request.author.id, request.author.agent or node.agent
    # A span may show the arguments with defaults added, with a context mixed in, or without their names.
    # But if the request's are no object and the span's are, the record of the request was cut short.
    if isinstance(request.call.arguments, dict) or (request.call.arguments and not isinstance(node.input, dict)):
        node.input = request.call.arguments
    if request.definition and (request.definition.parameters or not node.definition):
        node.definition = request.definition
