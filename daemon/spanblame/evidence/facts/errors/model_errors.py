"""What can be wrong with a model's request or reply that is no outage."""

import re
from functools import cache
from typing import Literal

from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.facts.outcomes import Outcome
from spanblame.language.lexicon import Matcher, matcher
from spanblame.trace import TraceNode

RequestFault = Literal["too-long", "filtered", "orphaned-call", "unparsed"]

# Providers and frameworks word these in English.
REQUEST_FAULTS: dict[RequestFault, str] = {
    "orphaned-call": (
        r"(?s)(?:tool[_ ]?(?:calls?|use|results?|messages?|output)|role .{0,3}tool|function[_ ]?(?:call|response))"
        r".{0,160}(?:followed by|without|corresponding|prece+ding|immediately after|no matching|equal to|not found in)"
        r"|no tool (?:output|call|result) found|missing.{0,20}tool[_ ]?(?:result|response|output)|expected toolResult"
        r"|number of (?:function|toolResult)|INVALID_CHAT_HISTORY|unprocessed tool calls|unexpected role .{0,3}tool"
        r"|tool results? (?:is |are )?missing"
    ),
    "too-long": (
        r"context.{0,20}(?:length|window)|(?:prompt|input) is too long|too many (?:input )?tokens|input token count"
    ),
    "filtered": r"content.{0,12}(?:filter|policy)",
    "unparsed": (
        r"retries.{0,30}(?:output|result|validation)|(?:output|result|validation).{0,20}retries|InstructorRetry"
        r"|OutputPars|NoObjectGenerated|Structured.?Output|structured (?:output|response)|AdapterParse|ConverterError"
        r"|(?:not|to) parse (?:\w+ ){0,2}(?:output|response|completion)|not match.{0,12}schema"
        r"|Invalid JSON when parsing|json_validate_failed|tool_use_failed|ModelBehaviorError: Invalid JSON"
    ),
}
PARSE_ERROR = re.compile(r"JSONDecode|Json\w{0,12}Exception|ValidationError|ZodError|not valid JSON|in JSON at")


def request_fault(flow: Flow, step: TraceNode, failure: Outcome) -> RequestFault | None:
    """What an error says was wrong with what the model was sent, or with what it sent back."""
    if failure.fault in ("rate limit", "timeout"):
        return None
    if step.model_call and step.model_call.orphaned_ids and failure.kind == "bad_request":
        return "orphaned-call"
    if step.kind != "reason" and PARSE_ERROR.search(failure.text[:1000]) and _ends_on_a_reply(flow):
        return "unparsed"
    found = _faults()(failure.text[:1000])
    return next(fault for fault in REQUEST_FAULTS if fault in found) if found else None


@cache
def _faults() -> Matcher:
    return matcher({fault: f"(?i){pattern}" for fault, pattern in REQUEST_FAULTS.items()})


def _ends_on_a_reply(flow: Flow) -> bool:
    """The last piece of work was a model's reply, so that is what the application was parsing."""
    last = flow.models[-1] if flow.models else None
    return bool(
        last and last.error is None and not any(flow.position(call) > flow.position(last) for call in flow.calls[-1:])
    )
