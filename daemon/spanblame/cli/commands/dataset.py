import hashlib
import re
from pathlib import Path
from typing import Annotated

import typer

from spanblame.cli.console import plain, print_json, remark, results
from spanblame.cli.options import Config, Files, GivenScore, Model, RubricFile, Threshold
from spanblame.settings import load_settings
from spanblame.trace import InputError


def dataset(
    files: Files,
    output: Annotated[Path, typer.Option(metavar="DIR", help="Write the files here.")] = Path("datasets"),
    score: GivenScore = None,
    threshold: Threshold = None,
    config: Config = None,
    model: Model = None,
    rubric: RubricFile = None,
) -> None:
    from spanblame.cli.saved import Source, diagnose_files, engine_for, or_remark
    from spanblame.evaluation.datasets import datasets
    from spanblame.library.streaming import whole_if_failed

    settings = load_settings(config, {"scoring.threshold": threshold, "llm.model": model})
    with diagnose_files(engine_for(settings, rubric=rubric), [Source(files)], score, whole_if_failed) as coming:
        found = datasets(verdict for _, verdict in or_remark(coming))
    if not found:
        remark("No failure was blamed on a prompt, so nothing was written.")
        return
    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {output}: {error.strerror}") from error
    with results() as listing:
        for prompt_id, blamed in found.items():
            if not blamed.rows:
                remark(f"{prompt_id} is blamed, but its inputs are not in the traces; see `spanblame doctor`.")
                continue
            stem = output / _file_name(prompt_id)
            with results(stem.with_suffix(".jsonl")) as file:
                for row in blamed.rows:
                    print_json(file, row)
            if blamed.prompt:
                with results(stem.with_suffix(".md")) as file:
                    print(blamed.prompt, file=file.file)
            text = f"prompt in {stem}.md" if blamed.prompt else "the prompt's text is not in the traces"
            listing.print(plain(f"{stem}.jsonl: failing inputs: {len(blamed.rows)}; {text}"), soft_wrap=True)


def _file_name(prompt_id: str) -> str:
    """A prompt id is trace text. One that had to be changed gets a hash, which keeps it apart from others."""
    safe = re.sub(r"[^\w-]+", "_", prompt_id)[:50]
    return safe if safe == prompt_id else f"{safe}-{hashlib.sha256(prompt_id.encode(errors='replace')).hexdigest()[:6]}"
