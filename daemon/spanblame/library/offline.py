"""The one path from saved traces to verdicts. The commands, the library and the MCP server all take it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from spanblame.engine import Context, Engine
from spanblame.engine.assess import assess
from spanblame.engine.conversation.turns import assess_conversation
from spanblame.evidence import Flow
from spanblame.evidence.baseline.lessons import baseline_of
from spanblame.evidence.baseline.released import FILE_NAME
from spanblame.evidence.baseline.samples import Sample, sample_of
from spanblame.formats import Saved
from spanblame.llm import Model
from spanblame.scoring import Learner, learn
from spanblame.scoring.saved import SavedScores
from spanblame.settings import Settings
from spanblame.trace import UNNAMED, AgentTrace, Attribution, InputError, Score
from spanblame.trace.rules import Rulebook


def open_engine(
    settings: Settings,
    healthy: Sequence[Saved] = (),
    *,
    as_daemon: bool = False,
    llm: Callable[[str], str] | Model | None = None,
    rubric: str | None = None,
) -> Engine:
    """With `as_daemon`, it judges by what the daemon of these settings has learnt. `healthy` replaces its baseline."""
    engine = Engine(settings, llm=llm, rubric=rubric or None)
    if as_daemon:
        _adopt_learnt(engine, settings)
    if samples := samples_from(healthy, engine):
        engine.update(baseline=baseline_of(samples, settings.evidence.half_life))
    return engine


def samples_from(traces: Sequence[Saved], engine: Engine) -> list[Sample]:
    evidence = engine.context.settings.evidence
    return [sample_of(Flow(trace, evidence)) for trace in passing(traces, engine)]


def passing(traces: Sequence[Saved], engine: Engine) -> list[AgentTrace]:
    """As in the daemon, a run that fails is no example of health."""
    scored = zip(traces, scores_for(traces, engine), strict=True)
    return [saved.trace for saved, scores in scored if engine.assess(saved.trace, scores).outcome == "passed"]


def scores_for(traces: Iterable[Saved], engine: Engine, given: float | None = None) -> list[list[Score]]:
    """Each trace's scores: the given one, or else those saved with it, which the engine learns to read."""
    if given is not None:
        return [[Score(UNNAMED, given)] for _ in traces]
    context = engine.context
    scored = [(saved.trace.service, saved.scores(context.score_finder.scores_in)) for saved in traces]
    learn_scores(engine, scored)
    return [scores for _, scores in scored]


def learn_scores(engine: Engine, by_service: Sequence[tuple[str, list[Score]]]) -> None:
    engine.update(profiles={**learn(by_service, engine.context.settings.scoring), **engine.context.profiles})


def assess_all(context: Context, traces: Sequence[Saved], scores: Sequence[Sequence[Score]]) -> Iterator[Attribution]:
    """Each trace's verdict without a model, in order. The turns of a conversation are held against each other."""
    turns: defaultdict[tuple[str, str | None], list[int]] = defaultdict(list)
    for index, (trace, _) in enumerate(traces):
        turns[trace.service, trace.conversation_id].append(index)
    joined: dict[str, Attribution] = {}
    for (trace, _), own in zip(traces, scores, strict=True):
        if trace.conversation_id and trace.trace_id not in joined:
            others = turns[trace.service, trace.conversation_id]
            joined |= assess_conversation([traces[i].trace for i in others], [scores[i] for i in others], context)
        yield joined.pop(trace.trace_id) if trace.conversation_id else assess(trace, own, context)


def _adopt_learnt(engine: Engine, settings: Settings) -> None:
    folder = settings.data_folder
    if not folder.is_dir():
        raise InputError(f"there is no data folder {folder}; give the daemon's")
    engine.update(profiles=Learner(SavedScores.load(folder).tallies).profiles)
    # Slow to import.
    from spanblame.learning import Review
    from spanblame.ledger.ledger import FILE_NAME as LEDGER_FILE
    from spanblame.ledger.ledger import Ledger

    with Ledger.open_for_history(settings) as ledger:
        ledger.history.adopt(folder / FILE_NAME)
        engine.update(baseline=ledger.history.baseline(settings.evidence.half_life))
    if settings.ledger.url or (folder / LEDGER_FILE).exists():
        with Ledger.open(settings) as ledger:
            engine.update(
                rules=Rulebook(Review(ledger).rules("approved")), feedback=ledger.feedback.of_method("critic")
            )
