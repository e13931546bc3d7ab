"""Whether the outcome needed a step that failed. No rule here looks at the order of calls that are independent."""

import re
import unicodedata

from spanblame.evidence.facts.commands import is_command
from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.facts.results import values_of
from spanblame.evidence.facts.roles import is_memory, purpose_cues, purpose_of, subject_of, verb_cues
from spanblame.evidence.text.figures import DIGITS
from spanblame.evidence.text.words import numbers, shared, terms
from spanblame.language.lexicon import MAX_TEXT_LENGTH, plain
from spanblame.trace import ModelCall, TraceNode, as_text

# Of a long run, the calls that the answer is most likely to rest on.
MAX_SUPPORTING_CALLS = 12
NOT_NEEDED = "the answer did not need it"


def why_harmless(flow: Flow, step: TraceNode) -> str | None:
    """Why this step's failure did not reach the outcome, or None if it did."""
    if flow.outcome(step).kind == "cancelled":
        return "it was stopped on purpose"
    if step.kind == "reason":
        return _why_model_is_harmless(flow, step)
    if reason := _retry(flow, step):
        return reason
    if flow.stopped_short:
        return "the run has not ended, so a later call may make up for it"
    if flow.role(step) == "command" and flow.answer and not _is_unread_file(flow, step):
        return _why_command_is_harmless(flow, step)
    if _is_side_call(flow, step) and not (flow.crashed and not flow.reader(step)):
        return NOT_NEEDED
    if not flow.answer:
        went_on = any(flow.turn(other) > flow.turn(step) and flow.reader(other) for other in flow.successes[-1:])
        return "the run went on with other tools" if went_on and not flow.ended_badly else None
    return None if missing_item(flow, step) else _why_answer_does_without(flow, step)


def need(flow: Flow, call: TraceNode) -> int:
    """How plainly the outcome names this failed call, to choose among several."""
    if flow.top and flow.top.error and call.error:
        return int(call.error in flow.top.error or flow.top.error in call.error)
    sent = " ".join(values_of(call.input))
    about = terms(f"{purpose_of(call)} {sent}") | numbers(sent)
    return len(shared(about, flow.question)) + len(shared(about, flow.reply.where("unable") or flow.answer))


def missing_item(flow: Flow, call: TraceNode) -> str | None:
    """The thing that this call was for, where its tool worked only for others and the answer has to cover it."""
    siblings = flow.worked(call.name)
    if not siblings or flow.role(call) == "documents" or is_command(call):
        return None
    own, others = values_of(call.input), set().union(*(values_of(other.input) for other in siblings))
    alongside = [other for other in flow.successes[-MAX_SUPPORTING_CALLS:] if flow.turn(other) >= flow.turn(call)]
    served = " ".join(as_text([other.input, other.output]) for other in siblings[-MAX_SUPPORTING_CALLS:] + alongside)
    # What follows a refusal is more often a correction than the next item.
    may_be_corrected = flow.outcome(call).kind != "outage" and flow.turn(siblings[-1]) > flow.turn(call)
    # A later call for something that the request does not name may be this item in another spelling.
    respelt = (sibling for sibling in siblings if flow.turn(sibling) > flow.turn(call))
    if may_be_corrected and any(
        not any(_names(flow.question, value) for value in values_of(sibling.input) - own) for sibling in respelt
    ):
        return None
    # An address is only one way to a thing, and a digit may stand in any result.
    for item in sorted(own - others):
        if ("://" in item and item not in flow.question) or (len(item) > 2 and item.casefold() in served.casefold()):
            continue
        is_asked = _names(flow.question, item)
        is_told = _names(flow.answer, item) or flow.reply.says("all", "unable") or flow.changes(call)
        is_of_a_batch = any(flow.turn(sibling) == flow.turn(call) for sibling in siblings)
        is_promised = flow.changes(call) and flow.reply.says("all")
        is_known = is_asked or is_of_a_batch or is_promised or flow.source_of(call, item)
        is_one_of_several = is_asked and any(_names(flow.question, other) for other in others - own)
        if is_one_of_several or (is_told and is_known and not may_be_corrected):
            return item
    return None


def _names(text: str, item: str) -> bool:
    if item.isdigit():
        return item in DIGITS.findall(text)
    text, item = _unaccented(text[:MAX_TEXT_LENGTH]), _unaccented(item)
    words = terms(item) if item.replace(" ", "").isalpha() else set()
    is_written = f" {item.lower()} " in plain(text) if len(item) < 3 else item.casefold() in text.casefold()
    return is_written or bool(words and shared(words, text) == words)


def _unaccented(text: str) -> str:
    return text if text.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))


def _retry(flow: Flow, call: TraceNode) -> str | None:
    later = [other for other in flow.worked(call.name) if flow.position(other) > flow.position(call)]
    if any(other.input == call.input for other in later):
        return "the same call succeeded later"
    if not any(flow.turn(other) > flow.turn(call) for other in later):
        return None
    kind = flow.outcome(call).kind
    is_corrected = kind == "bad_request" or call.id in flow.violations or is_command(call)
    is_open = missing_item(flow, call) or (kind == "outage" and _is_owned_up_to(flow))
    return None if is_open and not is_corrected else "a later call of the tool succeeded"


def _is_unread_file(flow: Flow, call: TraceNode) -> bool:
    """One of the files that the request names could not be read, though the service had others."""
    return (
        flow.outcome(call).kind == "outage"
        and bool(item := missing_item(flow, call))
        and _names(flow.question, item or "")
    )


def _why_command_is_harmless(flow: Flow, call: TraceNode) -> str | None:
    """Commands and edits fail all the time, and there are many ways round one. Only the last ones can end a run."""
    if any(flow.turn(other) >= flow.turn(call) for other in flow.successes[-1:]):
        return "the run went on with other tools"
    # A server that the agent started, or a watcher, times out by design.
    is_routine = flow.outcome(call).fault == "timeout" and not flow.reply.gives_up
    return NOT_NEEDED if flow.successes and (flow.reply.claims_of_success or is_routine) else None


def _why_answer_does_without(flow: Flow, call: TraceNode) -> str | None:
    """The failed call was needed unless other results carry the answer, and it was no part of what was asked."""
    if not (support := _support(flow, call)):
        return None
    asked = shared(subject_of(call), flow.question)
    if any(_stands_in(flow, other, call, asked) for other in support):
        return "another tool did the work"
    unserved = asked - shared(asked, " ".join(f"{other.name} {other.input}" for other in support))
    if flow.reply.gives_up:
        return None if unserved or flow.changes(call) or _is_owned_up_to(flow) else NOT_NEEDED
    if flow.changes(call):
        return None if unserved or (asked and not any(map(flow.changes, support))) else NOT_NEEDED
    unserved -= shared(unserved, " ".join(f"{purpose_of(other)} {str(other.output)[:1000]}" for other in support))
    turned_elsewhere = any(flow.turn(other) > flow.turn(call) and flow.rests_on(other) for other in support)
    return None if shared(unserved, flow.answer) and not turned_elsewhere else NOT_NEEDED


def _support(flow: Flow, failed: TraceNode) -> list[TraceNode]:
    """The calls that could carry the answer in place of the failed one."""
    sources = {source.id for value in values_of(failed.input) if (source := flow.source_of(failed, value))}
    has_figures = numbers(flow.answer) - numbers(flow.question)

    def could_carry(call: TraceNode) -> bool:
        if call is failed:
            return False
        if flow.rests_on(call):
            return True
        if flow.reply.says("unable", "sorry", "uninformed") or call.id in sources or _is_side_call(flow, call):
            return False
        # An answer may give a result in other words, but its figures must be worked out from something.
        return not has_figures or flow.changes(call) or (call.name != failed.name and _has_numbers(call))

    return list(filter(could_carry, flow.successes[-MAX_SUPPORTING_CALLS:]))


def _has_numbers(call: TraceNode) -> bool:
    return any(map(str.isdigit, as_text(call.output)[:MAX_TEXT_LENGTH]))


def _is_owned_up_to(flow: Flow) -> bool:
    """The answer says that it could not do a part of the request, or says nothing else."""
    admission = flow.reply.where("unable")
    is_all = all(sentence.says("unable", "sorry", "later") for sentence in flow.reply.sentences)
    return bool(admission) and (is_all or bool(shared(terms(flow.question), admission)))


def _stands_in(flow: Flow, other: TraceNode, call: TraceNode, asked: set[str]) -> bool:
    """Another tool for the same job: a spare, another source on its subject, or another channel for its deed."""
    if other.name == call.name:
        return False
    if not flow.changes(call):
        is_next_try = (
            flow.turn(other) > flow.turn(call) and shared(asked, f"{other.name} {other.input}") == asked != set()
        )
        return ("spare" in purpose_cues(other, flow.language) or is_next_try) and flow.rests_on(other)
    same_verb = "sends" in verb_cues(call, flow.language) & verb_cues(other, flow.language)
    same_deed = flow.role(other) == "action" and (same_verb or values_of(other.input) >= values_of(call.input))
    return same_deed and flow.turn(other) > flow.turn(call) and not _is_side_call(flow, other)


def _is_side_call(flow: Flow, call: TraceNode) -> bool:
    """It is for analytics, advertising or memory, and the request does not ask for that."""
    if not (is_memory(call) or "side" in purpose_cues(call, flow.language)):
        return False
    served = " ".join(other.name for other in flow.calls[-MAX_SUPPORTING_CALLS:] if other.name != call.name)
    asked = shared(subject_of(call), flow.question)
    return not asked - shared(asked, served)


def _why_model_is_harmless(flow: Flow, model: TraceNode) -> str | None:
    later = [other for other in flow.models if flow.position(other) > flow.position(model) and other.error is None]
    for other in later:
        is_whole = (other.model_call or ModelCall()).finish_reason in (None, "stop", "tool_call")
        is_retry = model.error is not None or (other.prompt_id == model.prompt_id and not flow.ended_badly)
        if is_whole and is_retry and other.agent == model.agent:
            return "a later model call succeeded"
    if flow.cancelled:
        return "the run was stopped on purpose"
    if not flow.answer or not flow.writer or flow.writer is model or flow.reply.gives_up:
        return None
    # What is left is a title, a summary or a check beside the real work, unless the answer's writer was shown it.
    is_delegate = any(above.routes_to for above in flow.ancestors(model))
    return None if is_delegate or any(flow.was_shown(other, model) for other in later) else NOT_NEEDED
