from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from spanblame.cli.console import Item, print_json, remark, results
from spanblame.cli.options import BaselineFiles, Concurrency, Config, Format, FormatOption, MethodOption, Model
from spanblame.settings import load_settings
from spanblame.trace import InputError


def eval_(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR", help="Each holds traces.* and labels.jsonl.")],
    format: FormatOption = Format.TEXT,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the results here.")] = None,
    against: Annotated[
        Path | None, typer.Option(metavar="OLD.json", help="List the verdicts that differ from this earlier result.")
    ] = None,
    blame_only: Annotated[
        bool, typer.Option("--blame-only", help="Score the failed runs 0, and leave the healthy ones out.")
    ] = False,
    calibrate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the level and precision of each variant here, as CSV.")
    ] = None,
    baseline: BaselineFiles = None,
    config: Config = None,
    model: Model = None,
    method: MethodOption = None,
    concurrency: Concurrency = None,
) -> None:
    from spanblame.cli.eval_tables import report_view
    from spanblame.cli.saved import Source, diagnose_files, engine_for, read_traces
    from spanblame.evaluation.calibration import as_csv, calibrated
    from spanblame.evaluation.cases import case_of, with_bare_steps
    from spanblame.evaluation.labels import read_folder
    from spanblame.evaluation.report import evaluate, read_report

    settings = load_settings(config, {"llm.model": model, "llm.concurrency": concurrency, "diagnosis.method": method})
    earlier = read_report(against) if against else None
    engine = engine_for(settings, read_traces(baseline))
    sets = [read_folder(folder, failed_only=blame_only) for folder in folders]
    labelled = sum(len(folder.labels) for folder in sets)
    if calibrate:
        rows = as_csv(calibrated(_counted((run for folder in sets for run in folder.runs()), labelled)))
        with results(calibrate) as console:
            console.file.write(rows)
        return
    cases = [{key: case_of(folder.name, label) for key, label in folder.labels.items()} for folder in sets]
    sources = [Source(folder.files, folder.labels) for folder in sets]
    with diagnose_files(engine, sources, 0 if blame_only else None, with_bare_steps) as coming:
        for number, verdict in _counted(coming, labelled):
            folder, key = sets[number], verdict.trace_id.lower()
            cases[number][key] = case_of(folder.name, folder.labels[key], verdict)
    report = evaluate([case for own in cases for case in own.values()], earlier)
    with results(output) as console:
        if format is Format.JSON:
            print_json(console, report.model_dump())
        else:
            console.print(*report_view(report), sep="\n")


def _counted(runs: Iterable[Item], labelled: int) -> Iterator[Item]:
    found = 0
    for run in runs:
        found += 1
        yield run
    if not found:
        raise InputError("no labelled run was found among the traces; check the labels' trace_id and failed")
    if found < labelled:
        remark(f"{labelled - found} labelled runs have no agent trace, and count as passed.")
