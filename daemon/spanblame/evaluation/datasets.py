"""Gathers, for each blamed prompt, the inputs on which it failed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from spanblame.dialects.payloads.messages import turns
from spanblame.masking import mask_of
from spanblame.trace import AgentTrace, Attribution, Culprit, TraceNode, as_text


@dataclass
class Dataset:
    # None if no trace recorded it.
    prompt: str | None = None
    rows: list[dict[str, Any]] = field(default_factory=list)


def datasets(verdicts: Iterable[Attribution]) -> dict[str, Dataset]:
    """By prompt id, or by the step's name where it has none. An input that failed twice is listed once."""
    found: dict[str, Dataset] = {}
    seen = set()
    for verdict in verdicts:
        mask = mask_of(verdict)
        for trace, node, culprit in _prompt_faults(verdict):
            prompt_id = node.prompt_id or culprit.node_name
            dataset = found.setdefault(prompt_id, Dataset())
            dataset.prompt = dataset.prompt or mask(_instructions(node)) or None
            messages = [{"role": role, "content": mask(text)} for role, text in _conversation(trace, node) if text]
            if messages and (key := (prompt_id, as_text(messages))) not in seen:
                seen.add(key)
                about = {"prompt_id": prompt_id, "trace_id": trace.trace_id, "node_id": culprit.node_id}
                about |= {"reasoning": culprit.reasoning, "output": mask(as_text(node.output))}
                dataset.rows.append(
                    {"messages": messages, "ideal": trace.ideal and mask(trace.ideal), "metadata": about}
                )
    return found


def _prompt_faults(verdict: Attribution) -> Iterator[tuple[AgentTrace, TraceNode, Culprit]]:
    if trace := verdict.trace:
        calls = {node.span_id: node for node in trace.nodes if node.kind == "reason" or node.prompt_id}
        for culprit in verdict.culprits:
            if culprit.fix_type == "prompt" and culprit.severity != "minor" and culprit.node_id in calls:
                yield trace, calls[culprit.node_id], culprit


def _instructions(node: TraceNode) -> str:
    if node.model_call and node.model_call.system:
        return node.model_call.system
    return "\n".join(turn.text or "" for turn in turns(node.input, "user") or () if turn.role == "system")


def _conversation(trace: AgentTrace, node: TraceNode) -> list[tuple[str, str | None]]:
    """A rebuilt model call holds only the messages that were new to it, so the earlier calls fill in the rest."""
    if not (node.model_call and node.model_call.messages):
        said = turns(node.input, "user") if isinstance(node.input, list) else None
        listed = [_plain(turn.role, turn.text) for turn in said or () if turn.role != "system"]
        return listed or [("user", as_text(node.input) or trace.question)]
    history: list[tuple[str, str | None]] = []
    for call in trace.nodes:
        if call.model_call and (call.agent, call.prompt_id) == (node.agent, node.prompt_id):
            history += [_plain(message.role, message.text) for message in call.model_call.messages or ()]
            if call is node:
                break
            asked = [f"Called {tool.name} with {as_text(tool.arguments)}" for tool in call.model_call.requested]
            history.append(("assistant", "\n".join(filter(None, [as_text(call.output), *asked]))))
    has_question = any(trace.question in (text or "") for _, text in history) if trace.question else True
    return history if has_question else [("user", trace.question), *history]


def _plain(role: str, text: str | None) -> tuple[str, str | None]:
    """Providers refuse a tool's message that comes without the call's own envelope."""
    return ("user", text and f"Tool result: {text}") if role == "tool" else (role, text)
