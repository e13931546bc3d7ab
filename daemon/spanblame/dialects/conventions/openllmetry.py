"""OpenLLMetry: Traceloop's entities, and messages under indexed keys such as `gen_ai.prompt.0.content`."""

from typing import Any

from spanblame.dialects.payloads.tools import arguments
from spanblame.dialects.payloads.values import first, indexed, mapping
from spanblame.dialects.step import Dialect, Step
from spanblame.trace.run import Kind

KINDS: dict[str, Kind] = {"tool": "tool", "agent": "agent", "workflow": "other", "task": "other"}
REQUEST_KINDS: dict[str, Kind] = {"chat": "reason", "completion": "reason"}
# Graph state is large and is repeated on every task, so its envelope is opened only where the content is wanted.
MAX_TASK_VALUE_LENGTH = 400


def read(step: Step) -> None:
    fields = step.span.attributes
    if "llm.request.type" in fields:
        step.fill(kind=REQUEST_KINDS.get(str(fields["llm.request.type"]), "other"))
    if "gen_ai.prompt.0.role" in fields or "gen_ai.prompt.0.content" in fields:
        step.fill(kind="reason", input=indexed(fields, "gen_ai.prompt."))
    if step.kind == "reason":
        step.fill(
            output=indexed(fields, "gen_ai.completion.") or None if step.output is None else None,
            offered=indexed(fields, "llm.request.functions.") if "llm.request.functions.0.name" in fields else None,
            finish_reason=first(fields, ("llm.response.finish_reason", "llm.response.stop_reason")),
            prompt_id=fields.get("traceloop.prompt.key"),
        )
    elif "traceloop.span.kind" in fields:
        _read_entity(step, fields)


def _read_entity(step: Step, fields: dict[str, Any]) -> None:
    kind = str(fields["traceloop.span.kind"])
    step.fill(kind=KINDS.get(kind, "other"), call_id=fields.get("traceloop.association.properties.lc_tool_call_id"))
    if step.kind != "tool" or "gen_ai.tool.name" not in fields:
        step.name = fields.get("traceloop.entity.name") or step.name
    given = first(fields, ("traceloop.entity.input", "gen_ai.task.input")) or step.input
    returned = first(fields, ("traceloop.entity.output", "gen_ai.task.output")) or step.output
    if step.kind != "other" or kind == "workflow":
        step.input, step.output = _arguments(given), _returned(returned)
    elif isinstance(returned, str) and len(returned) <= MAX_TASK_VALUE_LENGTH:
        step.output = _returned(returned)


def _arguments(value: Any) -> Any:
    envelope = mapping(value)
    if "kwargs" in envelope and "args" not in envelope:
        return first(envelope, ("inputs", "query", "input_str"))
    return arguments(value)


def _returned(value: Any) -> Any:
    envelope = mapping(value)
    return (
        first(envelope, ("outputs", "output"))
        if envelope.keys() in ({"outputs", "kwargs"}, {"output", "kwargs"})
        else value
    )


DIALECT = Dialect(
    ("traceloop.", "llm.request.type"), read, signs=(" traceloop.", " llm.re", " gen_ai.prompt.", " gen_ai.completion.")
)
