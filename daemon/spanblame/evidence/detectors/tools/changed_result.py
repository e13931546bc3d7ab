"""A tool's result has another shape than in healthy runs.

A field that nearly every earlier result had is gone, or the result is of another type. It is decisive only when the run
then gave up or failed, so a change that does no harm passes, and is learnt. That needs a baseline. Without one, a last
result whose fields are mostly null is a suspect.
"""

from collections.abc import Iterator

from spanblame.evidence.baseline.habits import fields_of
from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.report import Report, quote
from spanblame.trace import TraceNode

FIX_TYPE = "tool_schema"
ALWAYS = 0.98


def find(flow: Flow) -> Iterator[Report]:
    if flow.successes and (report := _hollow(flow.successes[-1])):
        yield report
    if not flow.baseline:
        return
    for call in flow.successes:
        usual = flow.baseline.habit("fields", flow.trace.service, call.name)
        if not usual or not call.output or call.metadata.get("clipped"):
            continue
        fields = fields_of(call)
        always = [name for name, total in usual.sums.items() if total > ALWAYS * usual.cases]
        if not (gone := [name for name in always if name not in fields]):
            continue
        commonest, new = max(gone, key=usual.mean), [name for name in fields if name not in usual.sums]
        # A result with far fewer fields is more likely a "not found" than a new format.
        reshaped = new and len(fields) >= len(always)
        is_harmed = flow.ended_badly or flow.reply.lacks_information
        share = f"{usual.sums[commonest]:.0f} of {usual.cases:.0f}"
        verb = "had" if commonest.startswith("`") else "were"
        yield Report(
            call,
            variant="smaller" if not reshaped else "harmful" if is_harmed else "reshaped",
            fault="changed result",
            reasoning=f"{share} earlier results of {call.name} {verb} {commonest}, "
            + (f"and this one has {', '.join(new[:3])} instead." if new else "unlike this one."),
            suggestion=f"Map the new result of {call.name} to its old shape, or update the prompt that reads it.",
            quotes=quote(call, call.output),
        )


def _hollow(call: TraceNode) -> Report | None:
    """A wrapper that reads fields by their old names fills its result with nulls."""
    values = [*call.output.values()] if isinstance(call.output, dict) else []
    if (nulls := values.count(None)) < 2 or 2 * nulls <= len(values):
        return None
    return Report(
        call,
        variant="hollow-result",
        reasoning=f"{nulls} of the {len(values)} fields in the result of {call.name} are null.",
        suggestion=f"Check that {call.name} still reads the fields that its backend sends.",
        quotes=quote(call, call.output),
    )
