"""One agent run, as steps that mean the same whichever framework emitted them.

Throughout, None means unknown or hidden. An empty string or list means that the step really had nothing.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from spanblame.trace.serialise import VERSION, check_version, dump, load

Kind = Literal["reason", "tool", "retrieve", "agent", "other"]
Stop = Literal["step_limit", "interrupt"]
FinishReason = Literal["stop", "tool_call", "length", "content_filter", "error"]

# The keys that Witness reads too. All other fields are saved apart, under DETAILS_KEY.
TRACE_KEYS = ("trace_id", "question", "answer", "ideal", "metadata", "tokens")
NODE_KEYS = (
    *("name", "input", "output", "id", "parent_id", "kind", "prompt_id", "step"),
    *("optimize", "tokens", "started_at", "ended_at", "error", "metadata"),
)
DETAILS_KEY = "spanblame"
# Not msgspec, which would hide bytes from masking, and show the fields that a repr hides.
_as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


@dataclass(slots=True)
class RequestedCall:
    name: str
    arguments: Any = None
    id: str | None = None


@dataclass(slots=True)
class Message:
    """One message that a model read. The role is system, user, assistant or tool."""

    role: str
    text: str | None
    call_id: str | None = None
    # For a tool's message: the tool's name, and its step unless it ran before this trace.
    tool: str | None = None
    node_id: str | None = None
    # For an assistant's message: the calls that it asked for before this trace.
    calls: list[RequestedCall] = field(default_factory=list)


@dataclass(slots=True)
class ToolDefinition:
    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None


@dataclass(slots=True)
class Document:
    text: str | None
    id: str | None = None
    score: float | None = None
    # Its short, plain fields, such as a title, a date or a status.
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class ModelCall:
    """What only a model call has."""

    model: str | None = None
    system: str | None = None
    # Only the messages that no earlier call in the trace read or wrote, so that history is held once.
    messages: list[Message] | None = None
    offered: list[ToolDefinition] | None = None
    requested: list[RequestedCall] = field(default_factory=list)
    finish_reason: FinishReason | None = None
    max_tokens: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    # On a call that failed: the ids in its history of calls with no result, and of results with no call.
    orphaned_ids: list[str] = field(default_factory=list)


@dataclass(slots=True)
class TraceNode:
    """One step.

    | kind     | input            | output                                                   |
    | reason   | its new messages | the reply's text, without its reasoning                  |
    | tool     | arguments        | the result, decoded and out of the framework's envelope  |
    | retrieve | the query        | the documents, as the application shaped them            |
    """

    name: str
    input: Any = None
    output: Any = None
    id: str = ""
    parent_id: str | None = None
    kind: Kind = "other"
    prompt_id: str | None = None
    step: int | None = None
    optimize: bool = False
    tokens: int = 0
    started_at: float | None = None
    ended_at: float | None = None
    error: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    # The spans folded into this step; the first is where a verdict goes, and is usually `id`.
    # A requested call that got no span has an id of its own, and its author's span here.
    span_ids: tuple[str, ...] = ()
    # The agent that acted.
    agent: str | None = None
    error_type: str | None = None
    # Set on reason steps that were read from a model's span.
    model_call: ModelCall | None = None
    # For a tool, retrieval or handoff: the id of the model call that asked for it, and the tool's declaration.
    author_id: str | None = None
    definition: ToolDefinition | None = None
    # What a retrieval passed on, after any filter. `candidates` is how many there were before a filter.
    documents: list[Document] | None = None
    candidates: int | None = None
    # Set when the step passes control: to an agent (a handoff or delegation) or to a branch (a router).
    routes_to: str | None = None
    # The run ended at this step by design: `step_limit`, or `interrupt` to wait for a person.
    stopped_by: Stop | None = None

    @property
    def component(self) -> str:
        """The tool, retriever, agent or prompt that would have to change. Metrics and signatures name it."""
        return (self.kind == "reason" and (self.agent or self.prompt_id)) or self.name

    @property
    def span_id(self) -> str:
        return self.span_ids[0] if self.span_ids else self.id

    def to_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in NODE_KEYS}

    @classmethod
    def from_dict(cls, node: dict[str, Any], details: dict[str, Any] | None = None) -> Self:
        known = {key: node[key] for key in NODE_KEYS if node.get(key) is not None}
        details = details or _first_version_details(known.get("metadata", {}))
        return replace(load(cls, details | {"name": ""}), **known) if details else cls(**known)


@dataclass(slots=True)
class AgentTrace:
    """A run. Its nodes are in the order in which they happened, each parent before its children."""

    nodes: list[TraceNode] = field(default_factory=list)
    ideal: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    tokens: int = 0

    trace_id: str = ""
    question: str | None = None
    answer: str | None = None
    service: str = "unknown_service"
    service_version: str | None = None
    # Shared by the turns of one conversation within the service.
    conversation_id: str | None = None
    # What was said and done in its earlier traces. A message with no text stands for what is not known.
    earlier: list[Message] = field(default_factory=list, compare=False, repr=False)
    # The earliest span whose parent is absent.
    top_span_id: str = ""
    # It has a root, and every other parent arrived. A trace that is not whole is never failed for what it lacks.
    whole: bool = True
    # Its own spans, as against its log records, carry prompts, arguments or results.
    spans_carry_content: bool = True

    def __post_init__(self) -> None:
        for index, node in enumerate(self.nodes):
            node.id = node.id or f"n{index}"
        self.tokens = self.tokens or sum([node.tokens for node in self.nodes])
        self.top_span_id = self.top_span_id or (self.nodes[0].span_id if self.nodes else "")

    @property
    def is_content_hidden(self) -> bool:
        return all(node.input is None and node.output is None for node in self.nodes)

    def walk(self) -> Iterator[tuple[TraceNode, int, bool]]:
        """Each step, depth first, with its depth and whether it is the last child. It copes with any depth."""
        children: dict[str | None, list[TraceNode]] = {None: []}
        for node in self.nodes:
            children.get(node.parent_id, children[None]).append(node)
            children.setdefault(node.id, [])
        stack = [(node, 0, True) for node in reversed(children[None])]
        while stack:
            yield (step := stack.pop())
            stack += [(child, step[1] + 1, not i) for i, child in enumerate(reversed(children.pop(step[0].id, [])))]

    def to_dict(self) -> dict[str, Any]:
        """Witness JSON, with one more key that makes it lossless."""
        details = dump(self, without=(*TRACE_KEYS, "nodes"))
        details |= {"version": VERSION, "steps": {node.id: dump(node, without=NODE_KEYS) for node in self.nodes}}
        shown = {key: getattr(self, key) for key in TRACE_KEYS}
        return shown | {"nodes": [node.to_dict() for node in self.nodes], DETAILS_KEY: details}

    @classmethod
    def from_dict(cls, trace: dict[str, Any]) -> Self:
        details = trace.get(DETAILS_KEY) or {}
        check_version(details.get("version", 1), "this trace")
        nodes = [TraceNode.from_dict(node, details.get("steps", {}).get(node.get("id"))) for node in trace["nodes"]]
        known = {key: trace[key] for key in TRACE_KEYS if trace.get(key) is not None}
        return replace(load(cls, details) if details else cls(), nodes=nodes, **known)


def _first_version_details(metadata: dict[str, Any]) -> dict[str, Any]:
    """The first ledger, and the feedback exported from it, kept a few of a step's fields in its metadata."""
    details = metadata.get(DETAILS_KEY)
    if not isinstance(details, dict):
        return {}
    return details | ({"model_call": details} if "finish_reason" in details else {})


def as_text(value: Any) -> str:
    """A step's input or output as the text that quotes are cut from."""
    if value is None or isinstance(value, str):
        return value or ""
    try:
        return _as_json(value)
    except TypeError:
        # A key that JSON cannot hold.
        return repr(value)
