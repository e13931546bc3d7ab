"""What the daemon's worker processes run."""

from collections.abc import Iterable, Iterator

from spanblame.dialects.registry import dialects
from spanblame.engine.assess import assess
from spanblame.engine.context import Context
from spanblame.engine.conversation.results import Comparison
from spanblame.engine.evaluate import evaluate, result_of
from spanblame.engine.revise import State
from spanblame.trace import AgentTrace, Score, ToolDefinition, TraceNode
from spanblame_otlp.processor import ClosedTrace
from spanblame_otlp.records import Record

# A larger trace is unpacked anew for each pass, so that it is never in memory whole.
UNPACKED_BYTES = 8 * 2**20


def prepare(context: Context) -> None:
    """Diagnoses a small failed run, so that no real one waits for plug-ins, lexicons and patterns to load."""
    dialects()
    search = ToolDefinition("search", parameters={"type": "object", "properties": {"query": {"type": "string"}}})
    nodes = [
        TraceNode("get_customer", {"id": 7}, {"status": "gold", "email": "ada@example.com"}, kind="tool"),
        TraceNode("search", {"query": "order 7"}, kind="tool", error="ValueError: no such field", definition=search),
        TraceNode("reply", kind="reason", error="APIError: the server had an error"),
        TraceNode("reply", output="Sorry, I could not find the order of 3 May.", kind="reason"),
    ]
    run = AgentTrace(nodes, question="Where is my order?", answer=nodes[-1].output)
    result_of(assess(run, [Score("quality", 0)], context), (), context, State())


def work(job: ClosedTrace | Comparison, context: Context) -> object:
    if isinstance(job, Comparison):
        return job.run(context)
    return evaluate(records_of(job), (), context, State.decode(job.state), truncated=job.truncated)


def records_of(closed: ClosedTrace) -> Iterable[Record]:
    return list(closed.records()) if closed.size <= UNPACKED_BYTES else _Streamed(closed)


class _Streamed:
    def __init__(self, closed: ClosedTrace) -> None:
        self._closed = closed

    def __iter__(self) -> Iterator[Record]:
        return self._closed.records()
