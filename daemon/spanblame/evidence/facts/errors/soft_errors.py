"""A second look at what a call reported, in the light of the answer.

An answer passes on what a working tool told it, and apologises for one that broke. That tells an outage from a product
that is unavailable, and a changed contract from a rule of the business, where the words alone are the same.
"""

import re
from typing import TYPE_CHECKING

from msgspec.structs import replace

from spanblame.evidence.facts.outcomes import Outcome
from spanblame.evidence.facts.results import arguments_of, is_empty, leaves, longest_list, texts
from spanblame.evidence.text.words import is_latin, is_prose, numbers, shared, terms
from spanblame.language import tool_errors
from spanblame.language.lexicon import technical_cues_in
from spanblame.language.tool_errors import BAD_REQUEST, OUTAGES, REFUSAL, WORD, has_code, names_in
from spanblame.trace import TraceNode, as_text

if TYPE_CHECKING:
    from spanblame.evidence.facts.flow import Flow

LIMIT = re.compile(r"(?<![A-Za-z\d_-])\d+")
PAGE = re.compile(r"\s*<(?:!doctype )?html", re.IGNORECASE)


def in_context(flow: "Flow", call: TraceNode, outcome: Outcome) -> Outcome | None:
    """The call's failure, or None if it only looked like one."""
    if outcome.form == "notice" and not _may_be_a_failure(flow, call, outcome):
        return None
    if not outcome.raised and _is_news(flow, call, outcome):
        return None
    if outcome.kind in ("error", "refused") and _faults_the_call(flow, call, outcome):
        outcome = replace(outcome, **BAD_REQUEST._asdict())
    elif outcome.kind == "error" and _hints_at_an_outage(flow, call, outcome):
        outcome = replace(outcome, **tool_errors.outage_in(outcome.remark)._asdict())
    if _is_denial(flow, outcome) or (outcome.kind == "bad_request" and _is_business_rule(flow, call, outcome)):
        return replace(outcome, **REFUSAL._asdict())
    return None if outcome.form == "notice" and outcome.kind == "error" else outcome


def _may_be_a_failure(flow: "Flow", call: TraceNode, notice: Outcome) -> bool:
    reply = flow.reply
    if call.routes_to:
        return False
    if not flow.answer:
        # With no answer to go by, only a retry shows that the model took it for one.
        could_be = notice.kind == "outage" and flow.was_retried(call)
    elif notice.kind == "refused":
        could_be = flow.role(call) == "action"
    elif notice.kind == "error":
        could_be = reply.brings_bad_news is not False and (flow.reader(call) is flow.writer or flow.was_retried(call))
        could_be = could_be and technical_cues_in(notice.remark).isdisjoint({"success", "pending"})
    else:
        is_unserved = reply.gives_up or (notice.beside == "nothing" and reply.brings_bad_news)
        could_be = is_unserved or None in leaves(call.output) or is_empty(call) or not flow.rests_on(call)
    if not could_be:
        return False
    # A ticket, an article or a delegate's reply may be about anything, so its wording proves nothing.
    is_entry = notice.kind != "bad_request" and longest_list(call.output) and not has_code(notice.remark)
    return not is_entry and (flow.role(call) != "documents" or is_empty(call) or bool(reply.gives_up))


def _is_news(flow: "Flow", call: TraceNode, outcome: Outcome) -> bool:
    """It tells of trouble with the thing that the user asked about, and the answer passes that on."""
    reply = flow.reply
    if outcome.kind == "refused" or not flow.answer or (reply.gives_up and reply.puts_off):
        return False
    is_used = bool(reply.says(*technical_cues_in(outcome.remark) & {*OUTAGES, "down"})) or flow.rests_on(call)
    if outcome.beside == "state":
        return is_used and not reply.gives_up if outcome.failed else is_used or not reply.gives_up
    if reply.gives_up:
        return False
    if flow.request.says("trouble") or "trouble" in technical_cues_in(call.name, flow.language):
        return is_used and not reply.puts_off
    if has_code(outcome.text):
        return False
    if outcome.form == "notice" and (numbers(outcome.remark) - numbers(flow.question)) & numbers(flow.answer):
        return True
    # A lift or the room service can be down too, but the "booking system" is the tool's own.
    asked = terms(flow.question)
    is_about_subject = outcome.form == "notice" or shared(asked, outcome.remark)
    is_own_software = (
        "machine" in technical_cues_in(outcome.remark) and not flow.request.says("machine") and reply.says("later")
    )
    is_passed_on = flow.passes_on(call, outcome.remark)
    return outcome.kind == "outage" and bool(is_about_subject) and not is_own_software and is_passed_on


def _faults_the_call(flow: "Flow", call: TraceNode, outcome: Outcome) -> bool:
    """It is about a query's tables or the arguments' names, or complains for a reason that the user is not given."""
    remark, sent = outcome.remark, arguments_of(call)
    names_sent = not sent.keys().isdisjoint(WORD.findall(remark))
    is_bad_status = tool_errors.status_in(outcome.text) in tool_errors.BAD_REQUEST_STATUSES
    if outcome.failed and (tool_errors.BAD_QUERY.search(remark) or (names_sent and is_bad_status)):
        return True
    cues = technical_cues_in(remark)
    if outcome.kind == "refused" or "absent" in cues:
        return False
    # A Latin word amid another script is a name from the code.
    if names_sent and ("complaint" in cues or not is_latin(remark)):
        return True
    # A code such as `invalid_coupon` stands alone. A field's name stands in a sentence.
    names_a_field = is_prose(remark) and names_in(remark, {call.name, *texts(sent)})
    is_unexplained = "complaint" in cues and outcome.failed and flow.reply.gives_up and not flow.reply.says("because")
    return not outcome.raised and bool(names_a_field or is_unexplained)


def _hints_at_an_outage(flow: "Flow", call: TraceNode, outcome: Outcome) -> bool:
    cues, reply = technical_cues_in(outcome.remark), flow.reply
    is_a_look = flow.role(call) != "action"
    is_told = flow.passes_on(call, outcome.remark) or ("down" in cues and reply.says("down"))
    # What is down is a thing of the business if the user is told so, and asked about it or for a deed.
    is_business = is_told and (not is_a_look or shared(terms(flow.question), outcome.remark))
    is_down = outcome.failed and "down" in cues and not is_business
    if outcome.raised or "absent" in cues or longest_list(call.output):
        return outcome.raised and is_down
    if PAGE.match(outcome.remark) and "http" not in as_text(call.input):
        return bool(reply.brings_bad_news)
    # A rule of the business forbids deeds. It seldom forbids a look, and never just for now.
    is_passing = reply.puts_off and not is_told and (is_a_look or "later" in cues or flow.was_retried(call))
    return bool(reply.gives_up and (reply.blames_software or is_passing or is_down))


def _is_business_rule(flow: "Flow", call: TraceNode, outcome: Outcome) -> bool:
    """Backends report limits and typing mistakes as validation errors too. Those are explained to the user."""
    remark, reply, sent = outcome.remark, flow.reply, arguments_of(call)
    if reply.says("field", "machine"):
        return False
    cues = technical_cues_in(remark)
    is_a_change = "renamed" in cues or ("retired" in cues and ("field" in cues or names_in(remark)))
    faults_the_form = {"field", "complaint"} <= cues and not LIMIT.search(remark)
    if is_a_change or faults_the_form:
        return False
    told = set(LIMIT.findall(remark)).intersection(LIMIT.findall(flow.answer))
    gives_the_limit = bool(told and told.difference(LIMIT.findall(f"{flow.question} {as_text(sent)}")))
    asks_back = reply.asks and not names_in(remark, {*sent, *texts(sent)})
    return gives_the_limit or asks_back or flow.passes_on(call, tool_errors.FIELD_NAME.sub("", remark))


def _is_denial(flow: "Flow", outcome: Outcome) -> bool:
    """A 403 or an "access denied" whose reason is about the user and not a key, and which the answer passes on."""
    if outcome.fault != OUTAGES["auth"] or "401" in outcome.text or flow.reply.puts_off or flow.reply.blames_software:
        return False
    reason = outcome.remark.rpartition(": ")[2].replace("403", "")
    is_technical = technical_cues_in(reason) & {"machine", "auth"}
    return not is_technical and len(terms(reason)) > 1 and flow.reply.retells(reason, flow.question)
