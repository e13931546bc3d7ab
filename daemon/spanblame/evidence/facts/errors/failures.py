"""Which steps failed, each at the place where its failure began."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from spanblame.evidence.facts.errors.soft_errors import in_context
from spanblame.evidence.facts.outcomes import Outcome
from spanblame.language.tool_errors import OUTAGES
from spanblame.trace import TraceNode, as_text

if TYPE_CHECKING:
    from spanblame.evidence.facts.flow import Flow

CALLS = ("tool", "retrieve")
WORK = (*CALLS, "reason")


def failures_in(flow: "Flow") -> dict[str, Outcome]:
    found: dict[str, Outcome] = {}
    for step_id, outcome in flow.records.items():
        if outcome.form == "result" or (step := flow.by_id[step_id]).stopped_by:
            continue
        if failure := in_context(flow, step, outcome) if step.kind in CALLS else outcome:
            found[step.id] = failure
    for step_id, failure in list(found.items()):
        step = flow.by_id[step_id]
        if step.kind == "other" and (parent := next(flow.ancestors(step), None)) and parent.kind in WORK:
            _absorb(flow, found, parent, found.pop(step.id))
        elif failure.kind == "cancelled" and flow.top and flow.reported(flow.top).fault == OUTAGES["timeout"]:
            # A deadline cancels the work that it covers.
            found[step.id] = replace(failure, kind="outage", fault=OUTAGES["timeout"])
    return _at_origin(flow, found) if found else found


def _absorb(flow: "Flow", found: dict[str, Outcome], step: TraceNode, inner: Outcome) -> None:
    """An HTTP span under a step is part of it, and may know the reason that the step hid."""
    own = found.get(step.id)
    if inner.kind != "outage":
        return
    if own and own.kind == "error":
        found[step.id] = replace(own, kind="outage", fault=inner.fault)
    elif not own and step.kind != "reason" and flow.reply.brings_bad_news and not flow.rests_on(step):
        found[step.id] = Outcome("outage", "notice", inner.fault, as_text(step.output))


def _at_origin(flow: "Flow", found: dict[str, Outcome]) -> dict[str, Outcome]:
    """An error also marks every span that it passes on its way up."""
    inherited: set[str] = set()
    for step in flow.steps:
        if step.stopped_by or (step.id in found and not _was_survived(flow, step)):
            # The application's own code takes the blame only from the code and agents around it.
            is_own_code = step.kind == "other" and not step.stopped_by
            inherited.update(above.id for above in flow.ancestors(step) if not is_own_code or above.kind not in WORK)
        elif step.documents:
            # What a tool passes on from its retriever is documents, whatever they are about.
            inherited.update(above.id for above in flow.ancestors(step) if not flow.reported(above).raised)
    return {step_id: failure for step_id, failure in found.items() if step_id not in inherited}


def _was_survived(flow: "Flow", step: TraceNode) -> bool:
    """A model went on to reply, so an error at the top of the run is a later one of its own."""
    if step.kind not in WORK or not flow.crashed or any(above.kind in CALLS for above in flow.ancestors(step)):
        return False
    last = flow.models[-1] if flow.models else step
    return flow.position(last) > flow.position(step) and bool(last.output) and last.error is None
