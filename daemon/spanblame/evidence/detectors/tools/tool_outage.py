"""A tool or retriever could not reach its service, and the outcome needed it.

A timeout, a rate limit, an authentication failure, a refused connection or a 5xx status, whether it was raised or came
back as a result under an OK status. It does not count when a retry or another tool did the job, or when the call was
beside the real work. The same tool working for another item is no recovery. What a command prints is no outage, and nor
is a record about a failure, a 403 that gives the user a reason, or a product that is unavailable.
"""

from collections.abc import Iterator

from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.report import Report, brief, quote

FIX_TYPE = "infrastructure"
ADVICE = {
    "timeout": "Find out why the service behind {} is slow, then raise its timeout or retry with backoff.",
    "rate limit": "Raise the quota behind {}, or retry with backoff and cache its results.",
    "authentication failure": "Renew the credentials that {} uses, and check their permissions.",
    "server error": "Check the health of the service behind {}, and retry it with backoff.",
    "connection failure": "Check that the service behind {} is up, and that its address is right.",
}


def find(flow: Flow) -> Iterator[Report]:
    for call, failure in flow.failed(flow.calls + flow.routes):
        if failure.kind == "outage" and (call.kind == "tool" or not call.routes_to) and call.id not in flow.unoffered:
            hidden = "" if failure.raised else " Its span looks healthy, because the error came back as its result."
            yield Report(
                call,
                variant="raised" if failure.raised else "returned",
                fault=failure.fault,
                reasoning=f"{call.name} failed ({failure.fault}): {brief(failure.text)}.{hidden}",
                suggestion=ADVICE[failure.fault].format(call.name),
                quotes=quote(call, failure.text),
                call=call,
            )
