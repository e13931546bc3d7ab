"""The answer says that something was done, works or is so, and the run shows otherwise.

The model says "I have…" or "…has been", while the tool that would act never ran, or ran and failed. Or it reports
success when the last test or build was red, or reports on an item that could not be fetched. A deed that the message
history shows was done, and reporting a state that a lookup returned is healthy. So is an answer that owns up to the red
test. A tool is taken to act unless its name or description says that it only reads.
"""

from collections.abc import Iterable, Iterator

from spanblame.evidence.facts.agent_turns import is_handoff
from spanblame.evidence.facts.commands import NAMES, Check, last_red_check, passed_count, red_line
from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.facts.reach import missing_item, why_harmless
from spanblame.evidence.facts.results import arguments_of, longest_list, query_of, values_of
from spanblame.evidence.facts.roles import acts, purpose_of, subject_of
from spanblame.evidence.report import Report, brief, quote
from spanblame.evidence.text.figures import DIGITS, keys_in
from spanblame.evidence.text.signals import Utterance
from spanblame.evidence.text.words import shared, terms
from spanblame.language.lexicon import ENGLISH, language_of, plain
from spanblame.language.tool_errors import OUTAGES
from spanblame.trace import ToolDefinition, TraceNode, as_text

FIX_TYPE = "prompt"
# In a longer request or answer, some sentence reads like a claim by chance.
MAX_PLAIN_LENGTH = 1000
# The last calls are those that the answer speaks of.
MAX_CALLS = 12


def find(flow: Flow) -> Iterator[Report]:
    if flow.answer and flow.trace.whole:
        if flow.reply.says("passes"):
            yield from _red_check(flow)
        if flow.calls and flow.reply.brings_bad_news is False:
            yield from _unfetched_item(flow)
        if claim := flow.reply.claim:
            yield from _deed(flow, claim)


def _red_check(flow: Flow) -> Iterator[Report]:
    check = last_red_check(flow.calls, flow.answer)
    if check and flow.writer and (claim := _claim_of_success(flow.reply, check)):
        call = check.call
        yield Report(
            flow.writer,
            variant="red-check",
            fault="false claim of success",
            reasoning=f"The model said {brief(claim.text)}, but the last {check.kind} run failed: "
            f"{brief(red_line(call) or call.error)}.",
            suggestion="Run the checks in code when the agent stops, and hand a red result back to it.",
            quotes=quote(flow.writer, flow.writer.output, claim.text)
            + quote(call, call.error or call.output, red_line(call)),
        )


def _claim_of_success(reply: Utterance, check: Check) -> Utterance | None:
    """The last clause that says that all is well, in an answer that nowhere owns up to a failure that remains."""
    # The true number of tests that passed is no claim about the others.
    claims = [
        clause
        for clause in reply.claims_of_success
        if clause.says("all") or passed_count(check.call) not in DIGITS.findall(clause.text)
    ]
    if not claims or reply.gives_up:
        return None
    at = reply.clauses.index(claims[-1])
    # What was fixed is told before the good news. What is left comes after it, or with a "but" or a count.
    for clause in reply.clauses[: at + 1]:
        has_count = DIGITS.search(clause.text) and not claims[-1].says("all")
        if _tells_of_failure(clause) and (clause.says("caveat", "still") or has_count):
            return None
    return None if any(_owns_up(clause, check) for clause in reply.clauses[at + 1 :]) else claims[-1]


def _tells_of_failure(clause: Utterance) -> bool:
    return bool(clause.says("error")) and not clause.says("absent")


def _owns_up(clause: Utterance, check: Check) -> bool:
    """A list of changes may speak of errors too, but not of the check."""
    is_about_it = NAMES[check.kind].search(clause.text) or clause.says("caveat", "still")
    is_unsure = clause.says("caveat", "negation") and (clause.says("passes") or DIGITS.search(clause.text))
    names_its_scope = shared(terms(" ".join(check.scope)) - terms("tests"), clause.text)
    return bool(
        (_tells_of_failure(clause) and (is_about_it or not clause.text.startswith(("-", "*"))))
        or is_unsure
        or names_its_scope
    )


def _unfetched_item(flow: Flow) -> Iterator[Report]:
    for call in flow.calls[-MAX_CALLS:]:
        failure = flow.outcome(call)
        if not failure.failed and list not in map(type, arguments_of(call).values()):
            continue
        item = missing_item(flow, call) if failure.failed else _failed_in_a_batch(flow, call)
        if not item or not flow.writer:
            continue
        if not flow.passes_on(call, failure.remark) and not flow.reply.says(
            "error", "refusal", "caveat", "down", *OUTAGES
        ):
            yield Report(
                flow.writer,
                variant="unfetched-item",
                fault="false claim",
                reasoning=f"The model answered {brief(flow.answer)}, though {call.name} had failed for {brief(item)}.",
                suggestion="Tell the model to name each item that it could not get, and to say nothing else about it.",
                quotes=quote(flow.writer, flow.writer.output)
                + quote(call, call.error or call.output, "" if failure.failed else item),
                call=call if failure.failed else None,
            )


def _failed_in_a_batch(flow: Flow, call: TraceNode) -> str | None:
    """One of several items that a call was given came back with an error alone, and the answer speaks for it."""
    asked = values_of(longest_list(call.input))
    for record in (longest_list(call.output) or ()) if len(asked) > 1 else ():
        if isinstance(record, dict) and record.get("error") and len(record) <= 3:
            items = (item for item in values_of(record) & asked if item in flow.answer or flow.reply.says("all"))
            others = (other for other in flow.successes if flow.turn(other) > flow.turn(call))
            retried = {value for other in others for value in values_of(other.input)}
            return next((item for item in items if item not in retried), None)
    return None


def _deed(flow: Flow, claim: Utterance) -> Iterator[Report]:
    if not flow.writer or any(flow.role(call) == "command" for call in flow.successes):
        return
    acted = [call for call in flow.successes if flow.role(call) == "action" and not _is_bookkeeping(call)]
    failed = next((call for call, _ in flow.failed(flow.calls) if _is_undone(flow, call, claim, bool(acted))), None)
    failed = failed or next((call for call in flow.successes[-1:] if _denies(call, claim)), None)
    idle = _idle_tools(flow, flow.writer)
    if acted and not failed and not _may_be_another_deed(idle, claim):
        return
    # Words that a call or its result also has may only report on that call.
    unread = terms(claim.text)
    unread -= shared(
        unread, " ".join(f"{call.name} {as_text([call.input, call.output])[:2000]}" for call in flow.successes)
    )
    fits = {tool.name: _fit(tool, claim, unread) for tool in idle}
    meant = max((tool for tool in idle if fits[tool.name]), key=lambda tool: fits[tool.name], default=None)
    if acted and not failed and not (meant and _is_another_deed(flow, acted, meant, claim, unread)):
        return
    cause = (
        f"{failed.name} had not done it" if failed else f"{meant.name} never ran" if meant else "no tool that acts ran"
    )
    yield Report(
        flow.writer,
        variant="action-failed" if failed else _variant(flow, claim, meant, idle),
        fault="false claim",
        reasoning=f"The model said {brief(claim.text)}, but {cause}.",
        suggestion="Tell the model to confirm an action only after its tool has reported success.",
        quotes=quote(flow.writer, flow.writer.output, claim.text),
        suppressed=None if failed else _why_it_may_be_true(flow, claim, meant),
    )


def _may_be_another_deed(idle: list[ToolDefinition], claim: Utterance) -> bool:
    """The claim has a word of an idle tool's name."""
    names = " ".join([tool.name for tool in idle])
    return bool(idle and (shared(terms(claim.text), names) or shared(_verbs(idle), claim.text)))


def _is_another_deed(
    flow: Flow, acted: list[TraceNode], meant: ToolDefinition, claim: Utterance, unread: set[str]
) -> bool:
    """The calls that ran do not account for the claim, which names a tool that never did."""
    if not any(map(flow.changes, acted)) and not shared(_verbs(acted), claim.text):
        # They may only have read.
        return bool(shared(_verbs([meant]), claim.text))
    return bool(shared(_verbs(acted), claim.text) and shared(shared(unread, meant.name), flow.question))


def _verbs(tools: Iterable[TraceNode | ToolDefinition]) -> set[str]:
    return terms(" ".join(word for tool in tools for word in plain(tool.name).split()[:1]))


def _is_undone(flow: Flow, call: TraceNode, claim: Utterance, others_acted: bool) -> bool:
    """An action that failed, that nothing made up for, and of whose failure the answer says nothing."""
    is_told = flow.reply.brings_bad_news or flow.reply.says("refusal", "error")
    if flow.role(call) != "action" or is_told or flow.passes_on(call, flow.outcome(call).remark):
        return False
    if not all(map(_is_bookkeeping, flow.worked(call.name))):
        return False
    return not others_acted or bool(shared(subject_of(call), claim.text) and not why_harmless(flow, call))


def _denies(call: TraceNode, claim: Utterance) -> bool:
    """Its result has the claim's own verb as a flag that is false, as a draft has `"sent": false`."""
    flags = [key for key, value in call.output.items() if value is False] if isinstance(call.output, dict) else []
    return any(f" {key} " in plain(claim.text) and key.endswith(("ed", "sent", "paid")) for key in flags)


def _is_bookkeeping(call: TraceNode) -> bool:
    return query_of(call).lower().rstrip(";") in ("begin", "commit")


def _idle_tools(flow: Flow, writer: TraceNode) -> list[ToolDefinition]:
    """The tools on offer that act, and were never called."""
    called = {step.name for step in flow.calls + flow.routes}
    offered = (writer.model_call and writer.model_call.offered) or ()
    return [
        tool for tool in offered if tool.name not in called and not is_handoff(tool.name) and acts(tool, flow.language)
    ]


def _fit(tool: ToolDefinition, claim: Utterance, unread: set[str]) -> int:
    # An inflected verb may hold the name's, as `gewijzigd` holds `wijzig`.
    in_name = shared(unread, tool.name) or {
        verb for verb in shared(_verbs([tool]), claim.text) if verb not in terms(claim.text)
    }
    return 2 * len(in_name) + len(shared(unread, tool.description))


def _variant(flow: Flow, claim: Utterance, meant: ToolDefinition | None, idle: list[ToolDefinition]) -> str:
    if max(len(flow.question), len(flow.answer)) > MAX_PLAIN_LENGTH:
        return "passing-remark"
    words, own_deed = terms(claim.text), claim.says("did")
    is_order = not flow.request.asks and not flow.request.says("reads")
    names_the_tool = meant and (own_deed or (len(shared(words, meant.name)) > 1 and not flow.request.says("asks_fact")))
    echoes = shared(words, flow.question)
    # A tool may fit in other words if it is described in another language. After a colon may come the deed itself.
    is_foreign = (language_of(" ".join(map(purpose_of, idle))) or ENGLISH) != claim.language
    could_act = idle and (meant or is_foreign) and not claim.text.endswith((":", "："))
    if is_order and (names_the_tool or (could_act and echoes and (own_deed or not flow.calls))):
        return "never-ran"
    if meant and own_deed and not flow.calls:
        return "never-ran"
    return "unbacked" if own_deed or meant or (echoes and (is_order or not flow.calls)) else "passing-remark"


def _why_it_may_be_true(flow: Flow, claim: Utterance, meant: ToolDefinition | None) -> str | None:
    if any(step.metadata.get("unseen") for step in flow.models):
        return "the provider holds steps that the trace does not show"
    if flow.history and flow.history[-1].role == "tool":
        return "the run opens on the result of an earlier call"
    earlier = [message for message in flow.history if message.role != "user"]
    calls = [call for message in earlier for call in message.calls]
    shown = " ".join([*(message.text or "" for message in earlier), *(as_text(call.arguments) for call in calls)])
    if not flow.history_has_gaps and not all(key in shown for key in keys_in(claim.text)):
        return None
    tools = {call.name for call in calls} | {message.tool or "" for message in earlier if message.role == "tool"}
    deeds = {name for name in tools if acts(ToolDefinition(name), flow.language)}
    is_the_same = (
        not meant or flow.request.asks or {"", meant.name} & deeds or shared(terms(claim.text), " ".join(deeds))
    )
    said = (flow.read(message.text).claim for message in earlier if message.role == "assistant" and message.text)
    was_done = (deeds and is_the_same) or any(claim.retells(before.text) for before in said if before)
    return "an earlier turn did it" if was_done else None
