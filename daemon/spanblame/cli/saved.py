"""Opens saved traces, and an engine for them, for the commands that work on files."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import tee
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from spanblame.cli.console import Item, progress, remark, waiting
from spanblame.engine import Engine
from spanblame.engine.model_stage import wants_model
from spanblame.formats import Saved, load_files, open_files, saved_of
from spanblame.library.offline import assess_all, learn_scores, open_engine
from spanblame.library.streaming import Keep, assess_stored, list_traces, read_lines
from spanblame.scoring.rubrics import read_rubric
from spanblame.scoring.usage import remedy
from spanblame.settings import Settings
from spanblame.trace import Attribution, Score, Spend
from spanblame.workers.parallel import Parallel, in_threads

# Verdicts in line for each call that the model may have in flight. Most need none.
AHEAD_OF_MODEL = 32


class Source(NamedTuple):
    """Files whose records are joined by trace id, and the traces that are wanted, if not all."""

    files: Sequence[str]
    only: Container[str] | None = None


def read_traces(files: Sequence[str] | None) -> list[Saved]:
    return list(stream_traces(files)) if files else []


def stream_traces(files: Sequence[str], *, shows_progress: bool = True) -> Iterator[Saved]:
    return or_remark(progress(load_files(files), "Reading", shown=shows_progress))


def scored_traces(engine: Engine, files: Sequence[str]) -> Iterator[tuple[Saved, list[Score]]]:
    """Each with its saved scores, once the engine has learnt from all of them."""
    with open_files(files) as store:
        listed = list_traces(store, engine.context, None, None)
        learn_scores(engine, [(trace.service, trace.scores) for trace in listed])
        runs = ((saved, trace.scores) for trace in listed if (saved := saved_of(store.get(trace.key))))
        yield from or_remark(progress(runs, "Reading", len(listed)))


def or_remark(traces: Iterable[Item]) -> Iterator[Item]:
    trace = None
    for trace in traces:
        yield trace
    if trace is None:
        remark("No agent trace found: no span is a model call, tool call, retrieval or agent.")


def engine_for(
    settings: Settings, baseline: Sequence[Saved] = (), rubric: Path | None = None, *, as_daemon: bool = False
) -> Engine:
    return open_engine(settings, baseline, as_daemon=as_daemon, rubric=read_rubric(rubric).text if rubric else None)


def diagnose_all(engine: Engine, traces: Sequence[Saved], scores: Sequence[Sequence[Score]]) -> list[Attribution]:
    _remark_on_scores(engine, zip((saved.trace.service for saved in traces), scores, strict=True))
    return list(progress(_consulted(engine, assess_all(engine.context, traces, scores)), "Diagnosing", len(traces)))


@contextmanager
def diagnose_files(
    engine: Engine, sources: Sequence[Source], score: float | None, keep: Keep, *, shows_progress: bool = True
) -> Iterator[Iterator[tuple[int, Attribution]]]:
    """Checks the files, and then gives their verdicts as they come, each with the number of its source."""
    with Parallel() as parallel, ExitStack() as stack:
        stores, lists = [], []
        with waiting("Reading"):
            for files, only in sources:
                stores.append(stack.enter_context(open_files(files, partial(read_lines, parallel, engine.context))))
                lists.append(list_traces(stores[-1], engine.context, only, score))
        scored = [(trace.service, trace.scores) for listed in lists for trace in listed]
        if score is None:
            learn_scores(engine, scored)
        _remark_on_scores(engine, scored)
        numbers, verdicts = tee(
            (number, verdict)
            for number, listed in enumerate(lists)
            for verdict in assess_stored(parallel, engine.context, stores[number], listed, keep)
        )
        consulted = zip(map(itemgetter(0), numbers), _consulted(engine, map(itemgetter(1), verdicts)), strict=True)
        yield progress(consulted, "Diagnosing", len(scored), shown=shows_progress)


def _consulted(engine: Engine, verdicts: Iterable[Attribution]) -> Iterator[Attribution]:
    """With a model, several traces are asked about at once, and what that cost is shown."""
    if not engine.model.is_set:
        yield from verdicts
        return
    spend, missed = Spend(), Counter[str]()
    for verdict in in_threads(
        engine.consult, _checked(engine, verdicts), engine.model.settings.concurrency, AHEAD_OF_MODEL
    ):
        spend += verdict.spend
        missed.update(verdict.unanswered.values())
        yield verdict
    cost = "cost unknown (see llm.price)" if spend.cost is None else f"${spend.cost:.4f}"
    remark(f"Model calls: {spend.calls}" + (f", {spend.tokens:,} tokens, {cost}." if spend.calls else "."))
    if missed:
        reasons = ", ".join(f"{count} {reason}" for reason, count in missed.most_common())
        remark(f"Evidence stands in for the questions that got no usable answer: {reasons}.")


def _checked(engine: Engine, verdicts: Iterable[Attribution]) -> Iterator[Attribution]:
    """Tries the model before the first verdict that needs it."""
    is_checked = False
    for verdict in verdicts:
        if (
            not is_checked
            and (is_checked := wants_model(verdict, engine.context))
            and (warning := engine.check_model())
        ):
            remark(warning)
        yield verdict


def _remark_on_scores(engine: Engine, by_service: Iterable[tuple[str, Sequence[Score]]]) -> None:
    """Names the setting that would read each score that went unused."""
    readings = (reading for service, scores in by_service for reading in engine.context.read_scores(scores, service))
    for advice in sorted({remedy(reading.score.name, reading.outcome) or "" for reading in readings} - {""}):
        remark(f"The score {advice}.")
