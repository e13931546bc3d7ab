"""Says what a service's instrumentation lets the detectors see, and which setting would show more."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from opentelemetry.proto.trace.v1.trace_pb2 import ScopeSpans

from spanblame.engine import Engine
from spanblame.formats import Saved
from spanblame.scoring.learning import MAX_NAME_LENGTH, Learner
from spanblame.scoring.usage import Usage, usage_of
from spanblame.trace import AgentTrace, ModelCall, Score, TraceNode
from spanblame_otlp.records import Signal

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
WITH_LOGS = "and export logs here too"
# By the start of an instrumentation scope's name. The first match counts.
CONTENT_SWITCHES = {
    "openinference.instrumentation.openai_agents": "set OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA=true",
    "openinference.": "unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS, also in TraceConfig",
    "opentelemetry.instrumentation.openai_v2": f"set {CAPTURE}=true, {WITH_LOGS}",
    "opentelemetry.instrumentation.genai.": f"set {CAPTURE}=span_only",
    "opentelemetry.instrumentation.": "set TRACELOOP_TRACE_CONTENT=true",
    "gcp.vertex.agent": f"set {CAPTURE}=SPAN_ONLY and ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true",
    "pydantic-ai": "pass InstrumentationSettings(include_content=True)",
    "agent_framework": "set ENABLE_SENSITIVE_DATA=true",
    "strands.": "remove gen_ai_unredacted_attributes from OTEL_SEMCONV_STABILITY_OPT_IN",
    "com.anthropic.": (
        "set OTEL_LOG_USER_PROMPTS, OTEL_LOG_TOOL_DETAILS, OTEL_LOG_TOOL_CONTENT and OTEL_LOG_ASSISTANT_RESPONSES to 1"
    ),
    "gemini-cli": "set telemetry.traces to true in its settings",
    "haystack": "set HAYSTACK_CONTENT_TRACING_ENABLED=true",
    "ai": "set recordInputs and recordOutputs to true in the call's telemetry options",
    "gen_ai": "set recordInputs and recordOutputs to true in the call's telemetry options",
}


@dataclass(frozen=True)
class Check:
    """One thing that detectors need. `seen` answers for each place in a trace where it could be."""

    name: str
    needed_for: str
    seen: Callable[[AgentTrace], Iterable[bool]]
    # None where it is content, whose switch depends on the instrumentation.
    remedy: str | None = None


def _calls(trace: AgentTrace) -> list[ModelCall]:
    return [node.model_call for node in trace.nodes if node.model_call and not node.error]


def _steps(trace: AgentTrace, kind: str) -> list[TraceNode]:
    return [node for node in trace.nodes if node.kind == kind and not node.error and not node.routes_to]


CHECKS = (
    Check(
        "whole traces",
        "faults of omission, such as stopping early",
        lambda trace: [trace.whole],
        "send every span of a trace here, ahead of any sampling, and flush before the process ends",
    ),
    Check(
        "model calls",
        "prompt and routing faults",
        lambda trace: [any(node.kind == "reason" for node in trace.nodes)],
        "also instrument the model's client library",
    ),
    Check(
        "messages",
        "wrong routes, invented values and false claims",
        lambda trace: (call.messages is not None for call in _calls(trace)),
    ),
    Check(
        "tool results",
        "swallowed outages, contract drift and loops",
        lambda trace: (node.output is not None for node in _steps(trace, "tool")),
    ),
    Check(
        "documents",
        "empty and off-topic retrieval",
        lambda trace: (node.documents is not None for node in _steps(trace, "retrieve")),
    ),
    Check(
        "tool definitions",
        "arguments that break a schema, and tools that were never offered",
        lambda trace: (call.offered is not None for call in _calls(trace) if call.requested),
        "record gen_ai.tool.definitions on model calls; many instrumentations do so only with content on",
    ),
    Check(
        "finish reasons",
        "truncated and filtered output",
        lambda trace: (call.finish_reason is not None for call in _calls(trace)),
        "record gen_ai.response.finish_reasons on model calls",
    ),
    Check(
        "service version",
        "which deploy began an incident",
        lambda trace: [trace.service_version is not None],
        "set OTEL_RESOURCE_ATTRIBUTES=service.version=VERSION",
    ),
)


@dataclass(frozen=True)
class Visibility:
    name: str
    seen: int
    of: int
    needed_for: str
    remedy: str | None


@dataclass(frozen=True)
class ScoreCheck(Usage):
    """`missed` holds the traces that this score passes although they have a decisive fault."""

    missed: list[str]


@dataclass(frozen=True)
class Checkup:
    service: str
    traces: int
    scopes: list[str]
    visibility: list[Visibility]
    scores: list[ScoreCheck]


def check_up(runs: Iterable[tuple[Saved, Sequence[Score]]], engine: Engine) -> list[Checkup]:
    """One for each service. Each run comes with its supplied scores."""
    services: defaultdict[str, _Service] = defaultdict(lambda: _Service(engine))
    for saved, scores in runs:
        services[saved.trace.service].add(saved, scores)
    return [services[name].checkup(name) for name in sorted(services)]


class _Service:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._scoring, self._learner = engine, engine.context.settings.scoring, Learner()
        self._traces, self._scopes = 0, set[bytes]()
        self._seen = {check: Counter[bool]() for check in CHECKS}
        # By the score's name.
        self._outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._missed: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, saved: Saved, scores: Sequence[Score]) -> None:
        trace = saved.trace
        self._traces += 1
        self._scopes |= {record.origin.scope for record in saved.records if record.signal is Signal.TRACES}
        for check, seen in self._seen.items():
            seen.update(check.seen(trace))
        has_fault = bool(scores) and self._engine.assess(trace).outcome == "failed"
        for reading in self._engine.context.read_scores(scores, trace.service):
            self._learner.observe(trace.service, reading.score, self._scoring)
            name = reading.score.name[:MAX_NAME_LENGTH]
            self._outcomes[name][reading.outcome] += 1
            if has_fault and reading.outcome == "passed" and reading.clears:
                self._missed[name].append(trace.trace_id)

    def checkup(self, service: str) -> Checkup:
        scopes = sorted({ScopeSpans.FromString(scope).scope.name for scope in self._scopes} - {""})
        visibility, scores = [], []
        for check, seen in self._seen.items():
            remedy = (check.remedy or _content_switch(scopes)) if seen[False] else None
            visibility += [Visibility(check.name, seen[True], seen.total(), check.needed_for, remedy)] if seen else []
        for (_, name), tally in sorted(self._learner.tallies.items()):
            # The outcomes are those of `diagnose`, which learns from all of the files before it reads any score.
            usage = usage_of(name, replace(tally, outcomes=self._outcomes[name]), self._scoring)
            scores.append(ScoreCheck(**vars(usage), missed=self._missed[name]))
        return Checkup(service, self._traces, scopes, visibility, scores)


def _content_switch(scopes: Sequence[str]) -> str:
    for start, switch in CONTENT_SWITCHES.items():
        if any(scope == start or (scope.startswith(start) and "." in start) for scope in scopes):
            return switch
    return f"turn on content capture (often {CAPTURE}), {WITH_LOGS}"
