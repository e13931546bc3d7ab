from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from spanblame.cli.console import plain, print_json, remark, results
from spanblame.cli.options import Config, DataDir, Format, FormatOption
from spanblame.settings import Settings, load_settings
from spanblame.trace import InputError, Score

if TYPE_CHECKING:
    from spanblame.evaluation.checkup import Checkup, ScoreCheck
    from spanblame.evidence.baseline.snapshot import Subject
    from spanblame.formats import Saved
    from spanblame.ledger.history import Progress


def doctor(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="FILE", help="Saved traces. Without any, only the history is shown.")
    ] = None,
    format: FormatOption = Format.TEXT,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    from spanblame.cli.saved import scored_traces
    from spanblame.engine import Engine
    from spanblame.evaluation.checkup import check_up
    from spanblame.evidence import Flow
    from spanblame.evidence.baseline.samples import sample_of

    settings = load_settings(config, {"data_dir": data_dir})
    engine, subjects = Engine(settings), set["Subject"]()

    def runs() -> "Iterator[tuple[Saved, list[Score]]]":
        for saved, scores in scored_traces(engine, files) if files else ():
            yield saved, scores
            subjects.update(subject for subject, _ in sample_of(Flow(saved.trace, settings.evidence)).cases)

    checkups = check_up(runs(), engine)
    with results() as console:
        for checkup in checkups:
            if format is Format.JSON:
                print_json(console, asdict(checkup))
            else:
                console.print(_view(checkup))
        for progress in _histories(settings, subjects if files else None):
            if format is Format.TEXT:
                console.print(plain(progress_line(progress)))
            elif not files:
                print_json(console, asdict(progress))


def progress_line(progress: "Progress") -> str:
    runs, about = f"{progress.runs:,}", f"{progress.service}: {progress.name}"
    if progress.runs < progress.needed:
        return f"{about} has a history of {runs} runs, and needs {progress.needed}. `spanblame history seed` adds more."
    paused = " Faults have grown, so it has stopped learning." if progress.frozen else ""
    return f"{about} is judged by a history of {runs} runs.{paused}"


def _histories(settings: Settings, seen: "set[Subject] | None") -> list["Progress"]:
    """Those of the routers and retrievers in the traces, or all that the daemon has."""
    from spanblame.evidence.baseline.track import MODELS
    from spanblame.ledger import Ledger
    from spanblame.ledger.history import Progress

    known = {}
    # Saved traces can be checked where no daemon has run.
    optional = nullcontext() if seen is None else suppress(InputError)
    with optional, Ledger.open_for_history(settings, create=False) as ledger:
        known = {progress.subject: progress for progress in ledger.history.progress()}
    if seen is None:
        if not known:
            remark("The daemon has not seen a router or a retriever yet.")
        return list(known.values())
    return [
        known.get(subject) or Progress(*subject, 0, MODELS[subject.kind].MIN_CASES, False) for subject in sorted(seen)
    ]


def _view(checkup: "Checkup") -> RenderableType:
    table = Table.grid("", "", "", padding=(0, 0, 0, 2), pad_edge=True)
    gains = defaultdict(list)
    for check in checkup.visibility:
        table.add_row(_sign(not check.remedy), check.name, f"{check.seen} of {check.of}")
        gains[check.remedy].append(check.needed_for)
    advice = [f"To see {'; '.join(needs)}: {remedy}." for remedy, needs in gains.items() if remedy]
    for score in checkup.scores:
        own = list(_score_advice(score))
        passes = score.outcomes.get("passed", 0)
        judged = passes + score.outcomes.get("failed", 0)
        passed = f"{passes} of {judged} pass: " if judged else ""
        table.add_row(_sign(not own), plain(f"score {score.name}", limit=40), f"{passed}{score.read_as}")
        advice += own
    if not checkup.scores:
        advice.append("These traces carry no score, so without a model only runs with a visible fault can fail.")
    about = f"{checkup.traces} traces from {', '.join(checkup.scopes) or 'no named instrumentation'}"
    heading = Text.assemble(plain(checkup.service, "bold"), "  ", plain(about, "dim"))
    return Group(heading, table, *(Padding(plain(line), (1, 0, 0, 2), expand=False) for line in advice), "")


def _sign(is_good: bool) -> Text:
    return Text("✓", "green") if is_good else Text("!", "bold yellow")


def _score_advice(score: "ScoreCheck") -> Iterator[str]:
    if score.missed:
        yield (
            f"{score.name} passes {len(score.missed)} with a decisive fault, such as {score.missed[0]}. "
            "If it is a narrow check, set `clears: false` for it under scoring.names."
        )
    yield from (f"The score {advice}." for advice in score.advice)
