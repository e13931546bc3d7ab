"""Claude Code and the Claude Agent SDK. Content is spread over spans, span events and log records, if it is on."""

import re
from bisect import bisect_right
from collections import defaultdict
from operator import attrgetter
from typing import Any

from spanblame.dialects.payloads.values import first, text
from spanblame.dialects.step import Dialect, Step
from spanblame.trace.run import Kind

PREFIX = "claude_code."
KINDS: dict[str, Kind] = {"interaction": "agent", "llm_request": "reason", "tool": "tool", "tool.execution": "tool"}
# The agent's own loop. Its other model calls name a session, suggest a prompt or compact the history.
LOOP_SOURCES = ("sdk", "repl_main_thread", "main", "agent")
ARGUMENT_NAMES = {"full_command": "command", "file_path": "file_path", "skill_name": "skill"}
# Detailed tracing heads each piece of content with a line such as `[TOOL RESULT: toolu_1]`.
HEADING = re.compile(r"(?:\A|\n\n?(?:---\n\n)?)\[(?:TOOL INPUT|TOOL RESULT|USER|USER PROMPT)(?:: ([^\]\n]+))?\]\n")
START = attrgetter("span.started_at")


def read(step: Step) -> None:
    if not step.span.name.startswith(PREFIX):
        return
    fields = step.span.attributes
    step.kind = KINDS.get(step.span.name.removeprefix(PREFIX), "other")
    if step.kind == "agent":
        step.agent = "claude_code"
        step.fill(input=text(fields.get("user_prompt")))
    elif step.kind == "reason":
        _read_model_call(step, fields)
    elif step.kind == "tool":
        _read_tool(step, fields)
    step.plumbing = step.kind == "other"
    if fields.get("success") in (False, "false") and step.kind != "other":
        step.error, step.error_type = (
            text(fields.get("error")) or "",
            text(first(fields, ("status_code", "error_class"))),
        )


def _read_model_call(step: Step, fields: dict[str, Any]) -> None:
    source = str(first(fields, ("query_source", "query_source_safe")) or "sdk")
    if not source.startswith(LOOP_SOURCES) and "agent_id" not in fields:
        step.kind = "other"
        return
    # Tools are loaded on demand, so the list is never whole.
    step.offered = None
    step.fill(
        output=_reply(fields.get("response.model_output")),
        model=fields.get("model"),
        finish_reason=fields.get("stop_reason"),
        input_tokens=fields.get("input_tokens"),
        output_tokens=fields.get("output_tokens"),
    )


def _read_tool(step: Step, fields: dict[str, Any]) -> None:
    step.name = first(fields, ("gen_ai.tool.name", "tool_name"))
    shown = next((event.attributes for event in step.span.events if event.name == "tool.output"), {})
    named = {name: fields[key] for key, name in ARGUMENT_NAMES.items() if key in fields}
    step.fill(
        call_id=first(fields, ("gen_ai.tool.call.id", "tool_use_id")),
        input=_unheaded(fields.get("tool_input")) or named or None,
        output=first(shown, ("output", "content", "diff")) if shown else _unheaded(fields.get("new_context")),
        routes_to=text(fields.get("subagent_type")),
    )


def arrange(steps: list[Step]) -> None:
    tools: dict[str, Step] = {}
    calls: defaultdict[Step | None, list[Step]] = defaultdict(list)
    for step in steps:
        if step.span.name == "claude_code.tool":
            tools[str(step.call_id)] = step
        elif step.kind == "reason":
            calls[step.parent].append(step)
            _read_results(step, tools)
        elif step.parent and step.span.name == "claude_code.tool.execution":
            step.name = step.parent.name
        elif step.parent and step.span.attributes.get("decision") == "reject":
            step.parent.fill(output="The user or a permission rule declined this call.")
    for step in steps:
        _read_logs(step, tools, calls[step])
        if step.parent and step.error is not None and step.span.name == "claude_code.tool.execution":
            step.error = text(step.parent.output) or step.error


def _read_results(call: Step, tools: dict[str, Step]) -> None:
    """The output of a command that failed is only in what the next model call was shown."""
    _, *pieces = HEADING.split(text(call.span.attributes.get("new_context")) or "")
    for call_id, result in zip(pieces[::2], pieces[1::2], strict=True):
        if call_id and call_id in tools:
            tools[call_id].fill(output=result)


def _read_logs(holder: Step, tools: dict[str, Step], calls: list[Step]) -> None:
    """Log records belong to the span around the work that they describe."""
    for log in holder.span.events:
        name = log.name.removeprefix(PREFIX)
        if name == "tool_result" and (tool := tools.get(str(log.attributes.get("tool_use_id")))):
            tool.content_in_logs = tool.input is None and tool.output is None
            tool.input = log.attributes.get("tool_input") or tool.input
        elif name == "assistant_response" and (index := bisect_right(calls, log.time, key=START)):
            call = calls[index - 1]
            call.content_in_logs |= call.output is None
            call.output = _reply(log.attributes.get("response")) or call.output


def _reply(said: Any) -> dict[str, Any] | None:
    return {"role": "assistant", "content": said} if text(said) else None


def _unheaded(content: Any) -> str | None:
    return HEADING.sub("", text(content) or "", count=1) or None


DIALECT = Dialect((PREFIX,), read, arrange, signs=(PREFIX,))
