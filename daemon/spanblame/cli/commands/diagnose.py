import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from spanblame.cli.console import print_json, remark, results
from spanblame.cli.display import verdict_view
from spanblame.cli.options import (
    BaselineFiles,
    Concurrency,
    Config,
    Files,
    Format,
    FormatOption,
    GivenScore,
    MethodOption,
    Model,
    RubricFile,
    Threshold,
)
from spanblame.masking import mask_of
from spanblame.settings import load_settings
from spanblame.trace import Attribution, InputError


def diagnose(
    files: Files,
    format: FormatOption = Format.TEXT,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the results here.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show every finding, and why some do not count.")] = False,
    score: GivenScore = None,
    threshold: Threshold = None,
    baseline: BaselineFiles = None,
    data_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Judge by the rules and baseline of the daemon with this folder.")
    ] = None,
    config: Config = None,
    model: Model = None,
    method: MethodOption = None,
    rubric: RubricFile = None,
    concurrency: Concurrency = None,
    show_prompt: Annotated[
        bool, typer.Option("--show-prompt", help="Print what a model would be sent, and send nothing.")
    ] = False,
    runner: Annotated[
        Path | None, typer.Option(metavar="FILE.py", help="Test causes by replays, with this file's runner and judge.")
    ] = None,
    ablation_budget: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most steps of a trace to replace.", show_default="all")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with replays that were interrupted.")] = False,
    fail_under: Annotated[float | None, typer.Option(metavar="X", help="Exit 1 if the mean score is lower.")] = None,
    max_rate: Annotated[
        list[str] | None, typer.Option(metavar="FIX_TYPE=SHARE", help="Exit 1 if a larger share fails so. Repeatable.")
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a JUnit report.")] = None,
) -> None:
    from spanblame.cli.gates import Gates, recurring_causes, write_junit
    from spanblame.cli.prompts import show_prompts
    from spanblame.cli.runner import Runner
    from spanblame.cli.saved import Source, diagnose_files, engine_for, or_remark, read_traces
    from spanblame.library.offline import passing, scores_for
    from spanblame.library.streaming import whole, whole_if_failed

    if str(rubric) == "-" and "-" in files:
        raise InputError("standard input can hold the rubric or the traces, not both; save one to a file")
    if not runner and (resume or ablation_budget or method == "ablation"):
        raise InputError("replays need --runner FILE.py, a file that defines runner and judge")
    gates = Gates(fail_under, max_rate or ())
    flags = {"scoring.threshold": threshold, "diagnosis.method": method, "data_dir": data_dir}
    settings = load_settings(config, flags | {"llm.model": model, "llm.concurrency": concurrency})
    if not (settings.llm.model or show_prompt) and (rubric or method in ("critic", "decomposition")):
        remark(f"{'--rubric' if rubric else f'--method {method}'} has no effect without --model.")
    healthy = read_traces(baseline)
    engine = engine_for(settings, healthy, rubric, as_daemon=data_dir is not None)
    traces = read_traces(files) if show_prompt or runner else []
    scores = scores_for(traces, engine, score)
    if show_prompt:
        with results(output) as console:
            show_prompts(console, engine, traces, scores, format)
        return
    source: AbstractContextManager[Iterable[tuple[int, Attribution]]]
    if runner:
        replays = Runner(runner, ablation_budget, passing(healthy, engine))
        source = nullcontext(enumerate(replays.diagnose(engine, traces, scores, resume=resume)))
    else:
        # Results that go to the terminal show the progress themselves.
        shows_progress = bool(output) or not sys.stdout.isatty()
        keep = whole if explain else whole_if_failed if format is Format.TEXT else Attribution.drop_trace
        source = diagnose_files(engine, [Source(files)], score, keep, shows_progress=shows_progress)
    verdicts = []
    with source as coming, results(output) as console:
        for _, verdict in coming if runner else or_remark(coming):
            if format is Format.JSON:
                print_json(console, verdict.to_dict() | (_findings(verdict) if explain else {}))
            else:
                console.print(verdict_view(verdict, explain=explain))
            verdicts.append(verdict.drop_trace())
        if format is Format.TEXT and (causes := recurring_causes(verdicts)):
            console.print(causes)
    if junit:
        write_junit(junit, verdicts)
    if len(verdicts) > 1:
        remark(f"{sum(verdict.outcome == 'failed' for verdict in verdicts)} of {len(verdicts)} traces failed.")
    gates.enforce(verdicts)


def _findings(verdict: Attribution) -> dict[str, Any]:
    from spanblame.engine.entries.body import masked_finding

    return {"findings": [asdict(masked_finding(finding, mask_of(verdict))) for finding in verdict.findings]}
