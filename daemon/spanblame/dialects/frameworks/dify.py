"""Dify's workflows, where each node is a span. Alibaba's LoongSuite shares the key for a span's kind."""

from typing import Any

from spanblame.dialects.conventions.genai import INPUT_KEYS, OUTPUT_KEYS
from spanblame.dialects.payloads.values import count, first, mapping, sequence, text
from spanblame.dialects.step import Dialect, Step
from spanblame.trace.run import Kind

KIND_KEY = "gen_ai.span.kind"
KINDS: dict[str, Kind] = {"LLM": "reason", "TOOL": "tool", "RETRIEVER": "retrieve", "AGENT": "agent"}
NODE_KINDS: dict[str, Kind] = {"http-request": "tool", "agent": "agent"}


def read(step: Step) -> None:
    fields = step.span.attributes
    if KIND_KEY not in fields or step.kind is not None:
        return
    kind, node = str(fields[KIND_KEY]).upper(), str(fields.get("node.type"))
    given, returned = fields.get("input.value"), fields.get("output.value")
    step.kind = KINDS.get(kind) or NODE_KINDS.get(node, "other")
    step.plumbing |= kind == "EMBEDDING"
    if step.kind == "retrieve":
        # A search that found nothing has no list of documents, only the node's empty result.
        found = fields.get("retrieval.document") or mapping(returned).get("result")
        step.fill(input=fields.get("retrieval.query") or given, output=found)
    elif step.kind == "tool":
        step.fill(input=fields.get("gen_ai.tool.call.arguments") or given)
        _read_result(step, fields.get("gen_ai.tool.call.result") or returned)
    elif step.kind == "reason" and fields.keys().isdisjoint((*INPUT_KEYS, *OUTPUT_KEYS)):
        step.fill(output=mapping(returned).get("text", returned))
    elif step.kind == "agent":
        step.fill(input=given, output=mapping(returned).get("text", returned))
    elif node == "question-classifier":
        step.fill(input=given, routes_to=text(mapping(returned).get("class_name")))
    elif step.kind == "other":
        step.fill(input=given, output=returned)
        step.conversation_id = mapping(given).get("sys.conversation_id") if node == "start" else None


def _read_result(step: Step, result: Any) -> None:
    """A tool's node has an output of each type, and a request's node has the whole response."""
    outputs = mapping(result)
    if {"text", "json"} <= outputs.keys():
        items = [item for item in sequence(outputs["json"]) if item != {"data": []}]
        result = outputs["text"] or (items[0] if len(items) == 1 else items)
    elif {"status_code", "body"} <= outputs.keys():
        result = outputs["body"]
        if (status := count(outputs["status_code"]) or 0) >= 400:
            step.error, step.error_type = f"HTTP {status} {text(result) or ''}".strip(), str(status)
    step.fill(output=result)


def arrange(steps: list[Step]) -> None:
    """The span around the nodes has no content. The request is the first node's, and the answer the last one's."""
    for step in steps:
        node = step.span.attributes.get("node.type")
        if node not in ("start", "answer", "end") or not (workflow := step.parent):
            continue
        workflow.fill(kind="other")
        step.plumbing = True
        if node == "start":
            inputs = mapping(step.input)
            own = {key: value for key, value in inputs.items() if not key.startswith("sys.")}
            workflow.fill(input=inputs.get("sys.query") or own or None)
        else:
            workflow.output = first(mapping(step.output), ("answer", "text")) or step.output


DIALECT = Dialect((), read, arrange, signs=(KIND_KEY,))
