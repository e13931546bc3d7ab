"""OpenClaw's event log, in which a step is one event, or a start and an end with the same id."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic import ConfigDict

from spanblame.dialects.payloads.values import first, text
from spanblame.formats.runs.witness import completed
from spanblame.formats.shapes import Count, Format, Milliseconds, Seconds, Shape, Word, Words, named
from spanblame.trace import AgentTrace, Kind, TraceNode

# The first kind with a word in the event's type. Other events, such as heartbeats, are no steps.
KINDS: dict[Kind, tuple[str, ...]] = {
    "tool": ("tool", "mcp.call", "mcp_call"),
    "retrieve": ("retriev",),
    "reason": ("llm", "reason", "plan", "respond"),
    "agent": ("agent", "task.", "cron.", "acp."),
}
STARTS = ("start", "begin", "request")
ENDS = ("end", "finish", "response", "complete", "completed")
KEPT = ("mcp_server", "tool_call_id", "error_code", "latency_ms")


class Event(Shape):
    model_config = ConfigDict(extra="allow")

    type: Word = named("type", "event", "event_type")
    phase: str | None = None
    trace_id: str = ""
    id: str = named("span_id", "id", default="")
    parent_id: str | None = named("parent_span_id", "parent_id")
    name: str | None = named("tool_name", "name", "tool", "agent_name", "task_type", "label")
    prompt_id: str | None = named("prompt_id", "prompt", "prompt_name")
    step: int | None = named("step", "step_index")
    input: Any = named("arguments", "input", "args", "prompt_input", "messages", "query", "payload", "trigger")
    output: Any = named("output", "result", "response", "completion", "documents", "return_value")
    tool_calls: list[dict[str, Any]] = []
    tokens: Count = named("tokens", "total_tokens", default=0)
    started_at: Seconds = named("started_at", "start_time", "timestamp_start")
    ended_at: Seconds = named("ended_at", "end_time", "timestamp_end")
    error: Words = named("error", "error_message")
    mcp_server: str | None = named("mcp_server", "server", "server_name")
    tool_call_id: str | None = named("tool_call_id", "tool_use_id", "call_id")
    error_code: Any = named("error_code", "code")
    latency_ms: Milliseconds | None = named("latency_ms", "duration_ms")

    @property
    def kind(self) -> Kind | None:
        return next((kind for kind, words in KINDS.items() if any(word in self.type for word in words)), None)

    @property
    def stage(self) -> str:
        return (self.phase or self.type.replace("_", ".").rpartition(".")[2]).lower()


def _matches(item: dict[str, Any]) -> bool:
    return isinstance(first(item, ("type", "event", "event_type")), str)


def _read(events: list[Event]) -> Iterator[AgentTrace]:
    runs = defaultdict(list)
    for event in events:
        if event.kind:
            runs[event.trace_id].append(event)
    if not runs:
        raise ValueError("no event's type names an agent, a model call, a tool or a retrieval")
    for trace_id, own in runs.items():
        yield completed(AgentTrace(_nodes(_paired(own)), trace_id=trace_id))


def _paired(events: list[Event]) -> list[Event]:
    """One event for each step, in the order in which they started."""
    steps: list[Event] = []
    started: dict[tuple[Kind | None, str | None], int] = {}
    for event in events:
        key = event.kind, event.id or event.tool_call_id
        if event.stage in ENDS and key in started:
            index = started.pop(key)
            steps[index] = steps[index].model_copy(update=event.model_dump(exclude_unset=True))
        else:
            if event.stage in STARTS:
                started[key] = len(steps)
            steps.append(event)
    for index in started.values():
        steps[index].error = steps[index].error or "unfinished: the log has no end event for this step"
    return steps


def _nodes(steps: list[Event]) -> list[TraceNode]:
    nodes: dict[str, TraceNode] = {}
    authors: dict[str | None, str] = {}
    running = None
    for step in steps:
        node = _node(step)
        node.id = step.id if step.id and step.id not in nodes else f"{step.id or 'n'}{'#' * bool(step.id)}{len(nodes)}"
        node.parent_id = step.parent_id or authors.get(step.tool_call_id) or (None if node.kind == "agent" else running)
        running = node.id if node.kind == "agent" and node.parent_id is None else running
        authors |= {call_id: node.id for call in step.tool_calls if (call_id := text(call.get("id")))}
        nodes[node.id] = node
    return list(nodes.values())


def _node(step: Event) -> TraceNode:
    fields = step.model_dump(include={"prompt_id", "step", "input", "tokens", "started_at", "ended_at"})
    calls = [
        {"tool_call_id": call.get("id"), "tool": call.get("name"), "arguments": call.get("arguments")}
        for call in step.tool_calls
    ]
    return TraceNode(
        step.name or step.prompt_id or step.type,
        output=calls if calls and step.output is None else step.output,
        kind=step.kind or "other",
        error=step.error or None,
        metadata=(step.model_extra or {}) | step.model_dump(include=set(KEPT), exclude_none=True),
        **fields,
    )


OPENCLAW = Format("OpenClaw events", _matches, Event.model_validate, _read)
