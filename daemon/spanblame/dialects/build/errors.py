"""Whether a span failed, and with what."""

import re

from opentelemetry.proto.logs.v1.logs_pb2 import SEVERITY_NUMBER_ERROR, SEVERITY_NUMBER_WARN

from spanblame.dialects.payloads.values import count, first, text
from spanblame.dialects.span import Event
from spanblame.dialects.step import Dialect, Step

TRACEBACK = "Traceback (most recent call last)"
# Frameworks raise these to pause for a person, to jump to another agent, or to close a stream that was read enough.
INTERRUPTS = (
    "GraphInterrupt",
    "NodeInterrupt",
    "ApprovalRequired",
    "CallDeferred",
    "InterruptException",
    "ToolInterrupt",
)
CONTROL_FLOW = ("ParentCommand", "GraphBubbleUp", "GeneratorExit", "WaitingForEvent")
LOOP = r"(?:turn|step|iteration|round|handoff|recursion|(?:llm|model|tool).?call)s?"
STEP_LIMIT = re.compile(
    rf"max(?:imum)?.?(?:number of )?{LOOP}|{LOOP}.?limit|limit o[fn] {LOOP}|within \d+ {LOOP}"
    r"|graphrecursion|usagelimitexceeded|workflowconvergence"
)


def read(step: Step) -> None:
    span = step.span
    kind = span.attributes.get("error.type")
    if span.status != "error" and not (kind or step.error or span.events):
        return _read_http_status(step) if step.kind is None else None
    raised = [event for event in span.events if _is_unhandled(step, event)]
    exception = min(reversed(raised), key=lambda event: event.is_log).attributes if raised else {}
    if not (span.status == "error" or kind or step.error or exception):
        return None
    # A dialect that knows the status code or the class says more than `error.type` does.
    step.error_type = step.error_type or text(kind) or text(exception.get("exception.type"))
    message = span.status_message or text(exception.get("exception.message")) or step.error or ""
    step.error = message.partition(TRACEBACK)[0].strip() or message or step.error_type or ""
    _read_stop(step, f"{step.error_type} {step.error[:120]}")
    if step.kind is None:
        _read_http_status(step)
    return None


def _is_unhandled(step: Step, event: Event) -> bool:
    """Whether the event is an exception that ended the step, as against one that the code caught."""
    span = step.span
    is_named = event.name.endswith("exception")
    if span.status == "ok" or (event.name.startswith("gen_ai.") and not is_named):
        return False
    if event.name != "exception" and "exception.type" not in event.attributes:
        return False
    if not event.is_log:
        return span.status == "error" or step.kind != "reason" or step.output is None
    # Instrumentation logs an exception that escapes as an event, such as `gen_ai.client.operation.exception`.
    is_event = is_named and not 0 < event.severity < SEVERITY_NUMBER_WARN
    is_severe = event.severity >= SEVERITY_NUMBER_ERROR
    if span.status == "error" or "error.type" in span.attributes:
        return is_event or is_severe or not (event.severity or span.status_message)
    # Applications log what they catch, at any level. That counts only where a call's result is plainly missing.
    lacks_result = step.kind in {"reason", "tool", "retrieve"} and step.input is not None
    return step.output is None and (is_event or (is_severe and lacks_result))


def _read_stop(step: Step, head: str) -> None:
    if any(name in head for name in INTERRUPTS):
        step.stopped_by, step.error, step.error_type = "interrupt", None, None
    elif any(name in head for name in CONTROL_FLOW) or (step.kind is None and "CancelledError" in head):
        step.error = step.error_type = None
    elif step.kind not in {"tool", "retrieve"} and STEP_LIMIT.search(head.lower()):
        step.stopped_by = "step_limit"


def _read_http_status(step: Step) -> None:
    status = count(first(step.span.attributes, ("http.response.status_code", "http.status_code")))
    if status and (status >= 500 or step.error == ""):
        step.error, step.error_type = step.error or str(status), step.error_type or str(status)


DIALECT = Dialect((), read)
