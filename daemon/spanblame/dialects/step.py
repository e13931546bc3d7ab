"""What the dialects say about one span, before the trace is put together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from spanblame.dialects.payloads.messages import Turn
from spanblame.dialects.span import Span
from spanblame.trace.run import Kind, Stop

# The sign of a span that has events or log records.
HAS_EVENTS = " +events "
# The kinds of step that make a trace an agent's.
WORK = frozenset(("reason", "tool", "retrieve", "agent"))
KIND = attrgetter("kind")


class Step(Struct, eq=False):
    """A dialect copies values here as it finds them: as JSON text or decoded, in any provider's envelope.

    | kind     | input                     | output         |
    | reason   | the messages or a request | the reply      |
    | tool     | the arguments             | the result     |
    | retrieve | the query                 | the documents  |
    | agent    | what it was asked         | what it said   |
    """

    span: Span
    # None until a dialect recognises the span.
    kind: Kind | None = None
    name: Any = None
    agent: Any = None
    input: Any = None
    output: Any = None
    error: str | None = None
    error_type: str | None = None
    stopped_by: Stop | None = None
    routes_to: str | None = None

    model: Any = None
    system: Any = None
    offered: Any = None
    prompt_id: Any = None
    finish_reason: Any = None
    max_tokens: Any = None
    input_tokens: Any = None
    output_tokens: Any = None
    reasoning_tokens: Any = None

    call_id: Any = None
    description: Any = None
    parameters: Any = None
    data_source: Any = None
    # How many documents there were before a filter.
    candidates: int | None = None

    # The framework's own bookkeeping, which is left out unless an error starts there.
    plumbing: bool = False
    # A judge's work, which is left out with all that is under it.
    judging: bool = False
    # A filter or reranker, whose output replaces that of the retrieval before it.
    filters: bool = False
    content_in_logs: bool = False
    # The rest of its run is in other traces.
    is_fragment: bool = False
    # It is a stage of a run whose own span is missing.
    is_inner: bool = False
    conversation_id: Any = None
    # For a step that has no span of its own, and borrows one.
    node_id: str | None = None

    parent: "Step | None" = None
    # The spans that were folded into it. The first is where a verdict goes.
    span_ids: Sequence[str] = ()
    # What was read from its input and output, once the dialects had done.
    request: str | UnsetType | None = UNSET
    response: str | UnsetType | None = UNSET
    replies: Sequence[Turn] = ()

    def fill(self, **values: Any) -> None:
        """Sets the fields that are still unknown."""
        for name in values:
            if (value := values[name]) is not None and getattr(self, name) is None:
                setattr(self, name, value)

    def take(self, attributes: dict[str, Any], fields_by_key: dict[str, str]) -> None:
        """Sets the fields that are still unknown, each from the first of its keys that has a value."""
        for key in filter(attributes.__contains__, fields_by_key):
            if getattr(self, name := fields_by_key[key]) is None:
                setattr(self, name, attributes[key])

    def lineage(self) -> list["Step"]:
        """It and the steps around it, outermost first."""
        steps = [step := self]
        while step.parent:
            steps.append(step := step.parent)
        return steps[::-1]

    def __repr__(self) -> str:
        return f"<Step {self.kind} {self.span.name!r}>"


@dataclass(frozen=True, slots=True, eq=False)
class Dialect:
    # Attribute keys, or their starts, that mark a trace as worth reading.
    markers: tuple[str, ...]
    read: Callable[[Step], None]
    # Tells what takes several spans to see. It is given all the steps, in order and with their parents.
    arrange: Callable[[list[Step]], None] | None = None
    # `read` is spared a span unless one of these is in its scope, name and keys, each with a space on either side.
    signs: tuple[str, ...] = (" ",)
