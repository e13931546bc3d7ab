"""A run as a graph of steps, and the facts about it that detectors share. Each is worked out once, when first asked."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from spanblame.evidence.facts.errors.failures import failures_in
from spanblame.evidence.facts.graph import Graph
from spanblame.evidence.facts.outcomes import EMPTY, OK, Outcome, outcome_of
from spanblame.evidence.facts.results import documents_of, is_empty, texts
from spanblame.evidence.facts.roles import CHANGING, Role, role_of, verb_cues
from spanblame.evidence.facts.schemas import violations
from spanblame.evidence.lazy import lazy
from spanblame.evidence.text.figures import squash
from spanblame.evidence.text.signals import Utterance
from spanblame.evidence.text.words import numbers, shared, terms
from spanblame.language.lexicon import technical_cues_in
from spanblame.settings.evidence import Evidence
from spanblame.trace import AgentTrace, Document, Message, TraceNode, as_text

if TYPE_CHECKING:
    from spanblame.evidence.baseline import Baseline

NO_SUCH_TOOL = re.compile(
    r"(?:unknown|no such|unavailable|invalid|unregistered) ?(?:tool|function)\b(?! (?:input|arg|param|call))|nosuchtool"
    r"|(?:tool|function)(?: \S{1,80})? (?:is |was )?(?:not found|does not exist|not registered)|not a valid tool",
    re.IGNORECASE,
)
# In model calls. The more a run has, the less likely it is that the last one went wrong.
MAX_SHORT_RUN = 6


class Flow(Graph):
    def __init__(self, trace: AgentTrace, settings: Evidence, baseline: "Baseline | None" = None) -> None:
        super().__init__(trace.nodes)
        self.trace, self.settings, self.baseline = trace, settings, baseline
        self.question, self.answer = as_text(trace.question), as_text(trace.answer).strip()
        self.request, self.reply = Utterance(self.question, self.answer), Utterance(self.answer, self.question)
        # Steps that pass control to an agent or a branch.
        self.routes: list[TraceNode] = []
        # Tool calls and retrievals that do work of their own.
        self.calls: list[TraceNode] = []
        # The step at which it hit its step limit, the outermost one that raised, and whether it waits for a person.
        self.limit: TraceNode | None = None
        self.top: TraceNode | None = None
        self.paused = False
        for step in self.steps:
            if step.routes_to:
                self.routes.append(step)
            elif step.kind in ("tool", "retrieve") and not self._only_repeats_its_author(step):
                self.calls.append(step)
            if step.stopped_by == "interrupt":
                self.paused = True
            elif step.stopped_by:
                self.limit = self.limit or step
            if step.error is not None and step.parent_id not in self.by_id and step.kind in ("agent", "other"):
                self.top = self.top or (None if step.metadata.get("inner") else step)
        # Some agents give their answer as a call's argument.
        is_delivery = self.answer and self.calls and self.answer in map(str.strip, texts(self.calls[-1].input))
        self.delivery = self.calls.pop() if is_delivery and self.calls[-1].error is None else None
        # The figures of each text that a model read, which is a source for every later step too.
        self.values_by_text: dict[str, frozenset[tuple[str, Any]]] = {}
        self._roles: dict[str, Role] = {}
        self._documents: dict[str, list[Document] | None] = {}
        self._support: dict[str, bool] = {}

    def _only_repeats_its_author(self, call: TraceNode) -> bool:
        return bool(call.output) and call.author_id in self.by_id and call.output == self.author(call).output

    def read(self, text: str) -> Utterance:
        return self.reply if text == self.answer else Utterance(text, f"{self.question} {self.answer}")

    @lazy
    def language(self) -> str | None:
        return self.request.language or self.reply.language

    # What each call was for, and how it ended.

    def role(self, call: TraceNode) -> Role:
        if call.id not in self._roles:
            self._roles[call.id] = role_of(call, self.language)
        return self._roles[call.id]

    def documents(self, call: TraceNode) -> list[Document] | None:
        """What a search passed on. None if that is hidden, or if the call is no search."""
        if call.id not in self._documents:
            self._documents[call.id] = documents_of(call) if self.role(call) == "documents" else None
        return self._documents[call.id]

    def changes(self, call: TraceNode) -> bool:
        """Its name or description says that it acts, where any tool that does not say that it reads may."""
        return bool(verb_cues(call, self.language) & CHANGING)

    def outcome(self, step: TraceNode) -> Outcome:
        if failure := self.failures.get(step.id):
            return failure
        # It may have inherited an error, or have returned data that only looked like one.
        reported = self.records[step.id]
        return reported if reported.form in ("result", "raised") else EMPTY if is_empty(step) else OK

    def reported(self, step: TraceNode) -> Outcome:
        return self.records[step.id]

    @lazy
    def records(self) -> dict[str, Outcome]:
        """How each step ended by its own record, before the run around it is weighed."""
        return {step.id: outcome_of(step) for step in self.steps}

    @lazy
    def failures(self) -> dict[str, Outcome]:
        return failures_in(self)

    def failed(self, steps: Iterable[TraceNode]) -> list[tuple[TraceNode, Outcome]]:
        failures = self.failures
        return [(step, failures[step.id]) for step in steps if step.id in failures] if failures else []

    @lazy
    def successes(self) -> list[TraceNode]:
        """The calls that ran and worked."""
        failures, records = self.failures, self.records
        unfailed = [call for call in self.calls if call.id not in failures and records[call.id].form != "raised"]
        return [call for call in unfailed if call.output is not None or call.id == call.span_id]

    def was_retried(self, call: TraceNode) -> bool:
        return len(self.calls_of(call.name)) > 1 and len(self._turns.get((call.name, str(call.input)), ())) > 1

    @lazy
    def _turns(self) -> dict[tuple[str, str], set[int]]:
        turns: dict[tuple[str, str], set[int]] = {}
        for call in self.calls:
            turns.setdefault((call.name, str(call.input)), set()).add(self.turn(call))
        return turns

    def worked(self, tool: str) -> list[TraceNode]:
        return [call for call in self.successes if call.name == tool]

    def calls_of(self, tool: str) -> list[TraceNode]:
        return self._calls_by_tool.get(tool, [])

    @lazy
    def _calls_by_tool(self) -> dict[str, list[TraceNode]]:
        calls: dict[str, list[TraceNode]] = {}
        for call in self.calls:
            calls.setdefault(call.name, []).append(call)
        return calls

    @lazy
    def searches(self) -> list[TraceNode]:
        """The retrievals of documents that ran, without the tools that only wrap one."""
        if not (found := [call for call in self.calls if self.role(call) == "documents"]):
            return found
        left_out = {above.id for call in self.calls if call.kind == "retrieve" for above in self.ancestors(call)}
        # "Nothing found" may come dressed as an error.
        left_out |= {call.id for call, failure in self.failed(found) if failure.raised or failure.kind != "refused"}
        return [call for call in found if call.id not in left_out]

    @lazy
    def unoffered(self) -> dict[str, TraceNode]:
        """The calls of tools that do not exist. One that worked was of a real tool, whatever the list says."""
        return {
            call.id: call
            for call in self.calls
            if (call.id in self.failures or call.id != call.span_id) and self._was_never_offered(call)
        }

    def _was_never_offered(self, call: TraceNode) -> bool:
        if offered := offered_to(self.author(call)):
            return call.name not in offered and squash(call.name) not in map(squash, offered)
        # A call that the framework refused to start has no span, so the error is on the step around it.
        failure = self.failures.get(call.id) or (call.output is None and self.failures.get(call.parent_id or ""))
        return bool(failure and NO_SUCH_TOOL.search(f"{call.error_type} {failure.text[:300]}"))

    @lazy
    def violations(self) -> dict[str, list[str]]:
        """How each call that failed, or gave the run nothing, breaks its tool's schema."""
        # Bad arguments can crash a server, but they cause no timeout or refused key.
        doubted = [call for call, why in self.failed(self.calls) if why.kind != "outage" or why.fault == "server error"]
        doubted += [call for call in self.calls if call.id not in self.failures and self._was_no_use(call)]
        return {call.id: found for call in doubted if call.id not in self.unoffered and (found := violations(call))}

    def _was_no_use(self, call: TraceNode) -> bool:
        if call.output:
            return self.reported(call).form == "notice" and self.reply.brings_bad_news is not False
        return self.ended_badly

    @lazy
    def sound_failures(self) -> list[tuple[TraceNode, Outcome]]:
        """The failed calls that were of real tools, and fit their schemas as far as can be seen."""
        failed = self.failed(self.calls)
        return [(call, why) for call, why in failed if call.id not in self.unoffered and call.id not in self.violations]

    # How the run ended.

    @lazy
    def cancelled(self) -> bool:
        """A person or a guardrail stopped it."""
        end = self.top or (self.steps[-1] if self.steps else None)
        return end is not None and end.error is not None and self.reported(end).kind == "cancelled"

    @property
    def crashed(self) -> bool:
        return self.top is not None and not (self.answer or self.paused or self.cancelled)

    @lazy
    def unfinished(self) -> bool:
        """It stopped at a limit, or its last model call still wanted a tool."""
        last = self.models[-1].model_call if self.models else None
        waiting = bool(last and (last.requested or last.finish_reason == "tool_call"))
        return (
            self.limit is not None or self.has_stock_reply or (waiting and not self.answer and not self.stopped_short)
        )

    @lazy
    def has_stock_reply(self) -> bool:
        """The model was still at work, and the application answered for it with words that no result gave."""
        if not (self.answer and self.models and self.calls) or self.paused or self.delivery:
            return False
        last = self.calls[-1]
        if self.position(last) < self.position(self.models[-1]) or self.writer or self.answer in as_text(last.output):
            return False
        if "out_of_steps" in technical_cues_in(self.answer):
            return True
        # In any language, a reply that follows several rounds of looking and has nothing of the last is none.
        is_a_look = self.role(last) != "action" or (len(self.calls_of(last.name)) > 1 and not self.changes(last))
        was_looking = is_a_look and ((len(self.models) > 2 and last.output is not None) or self.reply.says("sorry"))
        is_stock = was_looking or self.reply.gives_up
        return bool(is_stock) and last.id not in self.failures and not self.rests_on(last)

    @property
    def is_long(self) -> bool:
        return len(self.models) > MAX_SHORT_RUN

    @property
    def stopped_short(self) -> bool:
        """Its end has not arrived, or was not meant to come yet."""
        if self.paused or self.cancelled or self.trace.whole:
            return self.paused or self.cancelled
        is_waiting = any(call.id != call.span_id and call.output is None for call in self.calls[-1:])
        return not (self.crashed or (self.answer and not is_waiting))

    @property
    def ended_badly(self) -> bool:
        return self.crashed or self.unfinished or bool(self.reply.gives_up)

    # Where the answer came from.

    @lazy
    def writer(self) -> TraceNode | None:
        """The model call that first wrote the answer. None where a tool or the application wrote it."""
        if self.delivery or not self.models:
            return self.delivery and self.author(self.delivery)
        last = self.models[-1]
        if not self.answer or (last.output is None and last.error is None and not self.requested_by(last)):
            return last
        # A short answer may stand in an earlier reply by chance.
        for model in self.models:
            if as_text(model.output).rstrip().endswith(self.answer):
                return model
        # The application may have unwrapped or reformatted the reply.
        wrote = f"{as_text(last.output)} {as_text([call.arguments for call in self.requested_by(last)])}"
        is_result = bool(self.calls) and self.answer in as_text(self.calls[-1].output)
        return last if not is_result and 2 * len(shared(terms(self.answer), wrote)) >= len(terms(self.answer)) else None

    def rests_on(self, call: TraceNode) -> bool:
        """The answer has a number or a word that it can only have taken from this call's result."""
        if call.id not in self._support:
            result, sent = str(call.output or ""), str(call.input)
            words, figures = self._news
            found = shared(words, result) if not (numbers(result) & figures) - numbers(sent) else {""}
            self._support[call.id] = bool(found - shared(found - {""}, f"{call.name} {sent}"))
        return self._support[call.id]

    @lazy
    def _news(self) -> tuple[set[str], set[str]]:
        return terms(self.answer) - terms(self.question), numbers(self.answer) - numbers(self.question)

    def passes_on(self, call: TraceNode, remark: str) -> bool:
        """The answer tells the user what the call remarked."""
        return self.reply.retells(remark, f"{self.question} {call.name} {as_text(call.input)}")

    @lazy
    def history(self) -> list[Message]:
        """What was said and done in earlier turns, by their own traces and as the run's model calls were shown it."""
        return [*self.trace.earlier, *self._shown_history]

    @property
    def history_has_gaps(self) -> bool:
        """The agent has earlier turns in mind that neither its prompt nor their summaries show in full."""
        return any(message.text is None for message in self.trace.earlier[:1]) and not self._shown_history

    @lazy
    def _shown_history(self) -> list[Message]:
        for model in self.models:
            messages = (model.model_call and model.model_call.messages) or []
            if any(message.node_id for message in messages):
                break
            if any(message.role != "user" for message in messages):
                return messages
        return []


def offered_to(model: TraceNode) -> list[str]:
    return [tool.name for tool in (model.model_call and model.model_call.offered) or ()]
