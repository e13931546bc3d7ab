"""Haystack's own tracing: pipelines of components, and agents."""

from typing import Any

from spanblame.dialects.payloads.values import first, mapping, sequence, text
from spanblame.dialects.step import Dialect, Step

PREFIX = "haystack."


def read(step: Step) -> None:
    fields, name = step.span.attributes, step.span.name
    if step.kind is not None or not (name.startswith(PREFIX) or "haystack.component.type" in fields):
        return
    step.kind = "other"
    if "haystack.component.type" in fields:
        _read_component(step, fields)
    elif name == "haystack.agent.run":
        step.kind = "agent"
        step.input, step.output = fields.get("haystack.agent.input"), fields.get("haystack.agent.output")
        if mapping(step.output).get("exit_reason") == "max_agent_steps":
            step.stopped_by = "step_limit"
    elif name == "haystack.agent.step.llm":
        _read_model_call(step, fields.get(f"{name}.input"), fields.get(f"{name}.output"))
    elif name == "haystack.agent.step.tool":
        step.kind, step.name = "tool", fields.get("haystack.tool.name")
        step.input, step.output = fields.get(f"{name}.input"), fields.get(f"{name}.output")
        step.description = fields.get("haystack.tool.description")
        if failed := fields.get("haystack.tool.error"):
            step.error = text(mapping(step.output).get("error")) or text(failed) or ""
    elif name.endswith("pipeline.run"):
        step.input = _merged(fields.get("haystack.pipeline.input_data"))
        step.output = _answer(_merged(fields.get("haystack.pipeline.output_data")))
    else:
        step.plumbing = True


def _read_component(step: Step, fields: dict[str, Any]) -> None:
    """A component's class is named after its job."""
    kind, step.name = str(fields["haystack.component.type"]), fields.get("haystack.component.name")
    given, returned = fields.get("haystack.component.input"), fields.get("haystack.component.output")
    if kind.endswith("Generator"):
        _read_model_call(step, given, returned)
    elif kind.endswith(("Retriever", "WebSearch")):
        step.kind, step.input, step.output = "retrieve", first(mapping(given), ("query", "queries")), returned
    elif kind.endswith(("Ranker", "Sampler")):
        step.filters, step.output = True, returned
    elif kind.endswith("TextRouter"):
        step.routes_to = next(iter(mapping(returned)), None)
    else:
        step.judging |= kind.endswith("Evaluator")
        step.plumbing = True


def _read_model_call(step: Step, given: Any, returned: Any) -> None:
    request, response = mapping(given), mapping(returned)
    replies = sequence(response.get("replies"))[:1]
    # A chat generator has these on each reply, and a plain one beside them.
    meta = mapping(next(iter(sequence(response.get("meta"))), None) or mapping(next(iter(replies), None)).get("meta"))
    usage = mapping(meta.get("usage"))
    step.kind, step.input, step.output = "reason", first(request, ("messages", "prompt")), replies or None
    step.fill(
        system=request.get("system_prompt"),
        offered=request.get("tools"),
        model=meta.get("model"),
        finish_reason=meta.get("finish_reason"),
        input_tokens=first(usage, ("prompt_tokens", "input_tokens")),
        output_tokens=first(usage, ("completion_tokens", "output_tokens")),
    )


def _merged(by_component: Any) -> dict[str, Any] | None:
    return {key: value for own in mapping(by_component).values() for key, value in mapping(own).items()} or None


def _answer(outputs: dict[str, Any] | None) -> Any:
    return next((mapping(answer).get("data") for answer in sequence((outputs or {}).get("answers"))), None)


def arrange(steps: list[Step]) -> None:
    """An agent has no name but that of the component or tool that runs it."""
    for step in steps:
        if step.span.name == "haystack.agent.run":
            step.fill(agent=(step.parent.name if step.parent else None) or "agent")


DIALECT = Dialect(("haystack.agent.", "haystack.component."), read, arrange, signs=(" haystack.",))
