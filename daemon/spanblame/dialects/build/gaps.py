"""What a trace's own spans show of steps that never arrived, as when another replica got them.

Spans leave an agent children first. So the earlier part of a trace that was cut in two lacks its root, and the later
part has the root and lacks nothing that the tree would show.
"""

from collections.abc import Sequence

from spanblame.dialects.span import Span
from spanblame.dialects.step import WORK, Step
from spanblame.trace import TraceNode


def has_every_parent(spans: Sequence[Span]) -> bool:
    ids = {span.id for span in spans}
    is_root = [span.parent_id is None or span.remote_parent for span in spans if span.parent_id not in ids]
    return bool(is_root) and all(is_root)


def has_gaps(steps: list[Step], nodes: list[TraceNode]) -> bool:
    """Whether the steps show that the run did more than is here."""
    models = [node for node in nodes if node.model_call]
    # A lone model call is a trace of its own, and has no steps to lose.
    if not models or models[0].parent_id is None:
        return False
    if _lost_its_prompt(models[0]) and any(s.content_in_logs and s.span_ids[0] == models[0].id for s in steps):
        return True
    # A tool that ran under a call's id before any model could have asked for it.
    start = models[0].started_at or 0
    for step in steps:
        if step.kind == "tool" and step.call_id and 0 < step.span.ended_at < start:
            return True
    for model in models:
        if _reads_unknown_calls(model, is_first=model is models[0]):
            return True
        # A reply that was not recorded may have asked for anything.
        if model.output is None and model.error is None:
            break
    return False


def inner_tops(steps: list[Step]) -> list[Step]:
    """The stages of a run whose own span is missing. What one gives back or raises is not how the run ended."""
    orphans = [
        step
        for step in steps
        if step.parent is None and step.kind not in WORK and step.span.parent_id
        if not (step.span.remote_parent or step.span.is_server)
    ]
    around_agents = {above for step in steps if step.kind == "agent" for above in step.lineage()} if orphans else ()
    return [step for step in orphans if step not in around_agents]


def _reads_unknown_calls(node: TraceNode, *, is_first: bool) -> bool:
    """Since the user last spoke, a tool was called that no model call here asked for."""
    for message in reversed((node.model_call and node.model_call.messages) or []):
        if message.role == "user":
            break
        # After a reply, a result with no id may be the framework's complaint about that reply.
        if not message.node_id and (message.calls or message.call_id or (is_first and message.role == "tool")):
            return True
    return False


def _lost_its_prompt(node: TraceNode) -> bool:
    """Each message is a log record, and only the last of them came."""
    messages = (node.model_call and node.model_call.messages) or []
    return bool(node.output) and not any(message.role == "user" for message in messages)
