"""The model called a tool that it was never offered.

The name is compared with the tools on offer in that call; where those are hidden, the framework's own refusal counts.
It does not count when the model then did the work with a real tool, or when the answer did not need the call.
"""

from collections.abc import Iterator

from rapidfuzz import process

from spanblame.evidence.facts.flow import Flow, offered_to
from spanblame.evidence.report import Report, brief, quote

FIX_TYPE = "prompt"


def find(flow: Flow) -> Iterator[Report]:
    for call in flow.unoffered.values():
        author, failure = flow.author(call), flow.failures.get(call.id)
        nearest = process.extractOne(call.name, offered_to(author), score_cutoff=60)
        worked_around = any(flow.turn(other) >= flow.turn(call) for other in flow.successes[-1:] + flow.routes[-1:])
        yield Report(
            author,
            variant="never-offered",
            fault="unknown tool",
            reasoning=f"The model called {brief(call.name)}, a tool that it was not offered.",
            suggestion=f"Offer {call.name}, or say in the prompt what to do without it"
            + (f" (the nearest tool is {nearest[0]})." if nearest else "."),
            quotes=quote(call, call.input) + quote(call, failure and failure.text),
            call=call,
            suppressed="the model then used a real tool" if worked_around and not flow.ended_badly else None,
        )
