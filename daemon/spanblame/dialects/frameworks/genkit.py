"""Genkit, where everything is an action with a subtype, an input and an output."""

from spanblame.dialects.payloads.values import first, mapping, text
from spanblame.dialects.step import Dialect, Step
from spanblame.trace.run import Kind

KINDS: dict[str, Kind] = {
    **dict.fromkeys(("flow", "agent"), "agent"),
    **dict.fromkeys(("tool", "tool.v2"), "tool"),
    "model": "reason",
    "retriever": "retrieve",
}


def read(step: Step) -> None:
    fields = step.span.attributes
    if (kind := text(first(fields, ("genkit:metadata:subtype", "genkit:type")))) is None:
        return
    step.kind = step.kind or KINDS.get(kind, "other")
    step.judging |= kind == "evaluator"
    step.filters |= kind == "reranker"
    # `generate` and prompts wrap the model calls, and repeat them. A flow's steps are the application's own.
    step.plumbing |= step.kind == "other" and kind not in ("flowStep", "reranker")
    if fields.get("genkit:state") == "error":
        step.fill(error=text(fields.get("genkit:error")) or "")
    if "genkit:metadata:interrupt" in fields:
        step.stopped_by = "interrupt"
    if not step.plumbing:
        step.fill(name=fields.get("genkit:name"), input=fields.get("genkit:input"), output=fields.get("genkit:output"))
    if step.kind == "reason":
        request, response = mapping(step.input), mapping(step.output)
        usage = mapping(response.get("usage"))
        step.input, step.output = request.get("messages", step.input), response or step.output
        step.fill(
            model=step.name or step.span.name,
            offered=request.get("tools"),
            max_tokens=mapping(request.get("config")).get("maxOutputTokens"),
            finish_reason=response.get("finishReason"),
            input_tokens=usage.get("inputTokens"),
            output_tokens=usage.get("outputTokens"),
            reasoning_tokens=usage.get("thoughtsTokens"),
        )


DIALECT = Dialect(("genkit:",), read, signs=(" genkit:",))
