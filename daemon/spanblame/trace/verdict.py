"""What was concluded about a run: its scores, findings and culprits."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, Self, get_args

from spanblame.trace.report import render
from spanblame.trace.run import AgentTrace, TraceNode

FixType = Literal["prompt", "tool_schema", "retrieval", "routing", "infrastructure", "unknown"]
Severity = Literal["primary", "contributing", "minor"]
Outcome = Literal["passed", "failed", "unscored"]
Pick = Literal["random", "ranked"]
ScoredBy = Literal["evaluation", "evidence", "llm", "unscored"]

FIX_TYPES: tuple[FixType, ...] = get_args(FixType)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
# In a trace's metadata: its own scores, each with the fields of a Score.
SCORES_KEY = "spanblame.scores"
# The name of a score that was given none.
UNNAMED = "score"
# The fault of a trace that its score failed, and that could not be read.
UNREAD = "unread trace"


# Scores and quotes are never changed. They are not frozen, since that makes them slow to build and to pickle.
@dataclass(slots=True, unsafe_hash=True)
class Score:
    """A score as the user's own evaluator gave it, on its own scale."""

    name: str
    value: float | None = None
    label: str | None = None
    explanation: str | None = None
    # The trace that it judges, which need not be the one that carried it.
    trace_id: str = ""
    span_id: str = ""
    # The model's response that it judges, where its trace is not known.
    response_id: str = ""
    # The evaluator's own pass flag.
    passed: bool | None = None
    # Set if it judges a whole conversation, with that conversation's service where it is known.
    conversation_id: str = ""
    service: str = ""


@dataclass(slots=True, unsafe_hash=True)
class Quote:
    node_id: str
    quote: str


@dataclass(slots=True, kw_only=True)
class Finding:
    """One detector's report on one step."""

    detector: str
    # Which of a built-in detector's cases it is, such as "filtered".
    variant: str = ""
    node_id: str
    fix_type: FixType
    # From 0 to 1: how often a finding like this is the cause of a failure.
    strength: float
    # The kind of fault in a few words with no trace text, such as "timeout". Part of the signature.
    fault: str
    reasoning: str
    suggestion: str
    evidence: list[Quote] = field(default_factory=list)
    # Why it does not count, such as "a later call succeeded".
    suppressed: str | None = None
    # The tool, retriever, agent or prompt that it is about.
    component: str = ""


@dataclass(slots=True, kw_only=True)
class Culprit:
    """A step to blame. `node_id` is its span's id. `reasoning`, `suggestion` and `evidence` may hold trace text."""

    node_id: str
    node_name: str
    severity: Severity
    confidence: float
    fix_type: FixType
    reasoning: str
    prompt_id: str | None = None
    detector: str | None = None
    methods: list[str] = field(default_factory=list)
    suggestion: str = ""
    evidence: list[Quote] = field(default_factory=list)
    # The tool, retriever, agent or prompt at fault, and the kind of fault. Neither holds trace text.
    component: str = ""
    fault: str = ""
    # Node ids from this step to the answer, along which the fault travelled.
    path: list[str] = field(default_factory=list)
    # Set if the step is in an earlier turn's trace.
    trace_id: str | None = None

    def step_in(self, trace: AgentTrace) -> TraceNode | None:
        # A call that got no span shares its author's.
        sharing = (node for node in trace.nodes if node.span_id == self.node_id)
        return min(sharing, key=lambda node: node.name != self.node_name, default=None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Violation:
    """A step that broke a policy's `check`. `node_id` is its span's id. Only `detail` may hold trace text."""

    policy: str
    check: str
    node_id: str
    node_name: str
    component: str
    message: str
    detail: str
    fails: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class PromptBlame:
    """The culprits that share a prompt, with their highest severity and mean confidence."""

    prompt_id: str
    severity: Severity
    confidence: float
    spans: list[Culprit]
    reasoning: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Spend:
    """What our own model calls used. `cost` is in dollars, and None where no call had a price."""

    calls: int = 0
    tokens: int = 0
    cost: float | None = None

    def __add__(self, other: "Spend") -> "Spend":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Spend(self.calls + other.calls, self.tokens + other.tokens, sum(costs) if costs else None)


@dataclass(slots=True, kw_only=True)
class Verdict:
    """What is shown of the verdict on one run. Culprits are best first, and there are some exactly when it failed."""

    trace_id: str
    service: str
    outcome: Outcome = "unscored"
    score: float | None = None
    scored_by: ScoredBy = "unscored"
    method: str = "auto"
    summary: str = ""
    signature: str | None = None
    culprits: list[Culprit] = field(default_factory=list)
    # A run that passed can have some too.
    violations: list[Violation] = field(default_factory=list)
    spend: Spend = Spend()
    # The ids of the trace and the span of another turn that showed the fault.
    revealed_by: tuple[str, str] | None = None


@dataclass(slots=True, kw_only=True)
class Attribution(Verdict):
    """A verdict, and all that it rests on."""

    # Discharged ones too.
    findings: list[Finding] = field(default_factory=list)
    # A finding is strong enough to settle the cause, so that no model can overrule it.
    decisive: bool = False
    # The supplied scores that failed it.
    complaints: list[Score] = field(default_factory=list)
    # What the judge, a panel and each method returned before the merge, by name. It is there to be shown.
    reports: dict[str, dict[str, Any]] = field(default_factory=dict)
    # For a trace that the model judge could be asked about: how likely it is to have failed, and why it was picked.
    risk: float | None = None
    pick: Pick | None = None
    # A model was asked for the culprit, and answered.
    model_answered: bool = False
    # Why the judge or a method got no usable answer, by its name.
    unanswered: dict[str, str] = field(default_factory=dict)
    # The model calls that a panel was spared, by the id of the rule that spared them.
    spared_calls: dict[str, int] = field(default_factory=dict)
    # A hash of what was known of the failure before diagnosis, and the id of the rule that answered for it, if any.
    shape: str | None = None
    rule: str | None = None
    # None when the run's own score passed it, so that it was never read.
    trace: AgentTrace | None = field(default=None, repr=False, compare=False)
    # What masked the culprits' text. Text that is added later goes through it, so that placeholders keep their meaning.
    mask: Callable[[str], str] | None = field(default=None, repr=False, compare=False)

    @property
    def raw(self) -> dict[str, Any]:
        return self.reports | ({"unanswered": self.unanswered} if self.unanswered else {})

    def drop_trace(self) -> Self:
        self.trace, self.findings, self.mask = None, [], None
        return self

    def top_culprit(self) -> Culprit | None:
        return self.culprits[0] if self.culprits else None

    @property
    def blames_elsewhere(self) -> bool:
        """Its culprit is in another turn's trace, so that no method which reads this one can test it."""
        return any(culprit.trace_id for culprit in self.culprits)

    def primary_culprits(self) -> list[Culprit]:
        return [culprit for culprit in self.culprits if culprit.severity == "primary"]

    def by_prompt(self) -> list[PromptBlame]:
        """The blame on each prompt id, worst first."""
        groups: dict[str, list[Culprit]] = {}
        for culprit in self.culprits:
            if culprit.prompt_id:
                groups.setdefault(culprit.prompt_id, []).append(culprit)
        rows = (
            PromptBlame(
                prompt_id=prompt_id,
                severity=min((blamed.severity for blamed in group), key=SEVERITIES.index),
                confidence=sum(blamed.confidence for blamed in group) / len(group),
                spans=group,
                reasoning="\n".join(f"[{blamed.node_name}] {blamed.reasoning}" for blamed in group),
            )
            for prompt_id, group in groups.items()
        )
        return sorted(rows, key=lambda row: (SEVERITIES.index(row.severity), -row.confidence))

    def render(self) -> str:
        return render(self)

    def to_dict(self) -> dict[str, Any]:
        shown = {part.name: getattr(self, part.name) for part in fields(Verdict)}
        return asdict(Verdict(**shown)) | {"raw": self.raw}

    def to_json(self, *, indent: int | None = None) -> str:
        return json.dumps(self.to_dict(), indent=indent, allow_nan=False)
