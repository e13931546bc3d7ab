"""Reads a folder of labelled runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from pydantic import BaseModel, ValidationError, field_validator

from spanblame.formats import load_files
from spanblame.formats.documents import json_documents
from spanblame.settings.loading import explain
from spanblame.trace import AgentTrace, FixType, InputError
from spanblame_otlp.records import UndecodableError


class Label(BaseModel):
    """One line of `labels.jsonl`. Any of the listed spans and fix types is a right answer."""

    trace_id: str
    failed: bool | None
    culprit_span_ids: list[str] = []
    fix_types: list[FixType] = []
    agent_span_ids: list[str] = []
    scenario: str | None = None

    @field_validator("trace_id", "culprit_span_ids", "agent_span_ids")
    @classmethod
    def _in_lower_case(cls, ids: str | list[str]) -> str | list[str]:
        return ids.lower() if isinstance(ids, str) else [span_id.lower() for span_id in ids]


@dataclass(frozen=True)
class Folder:
    name: str
    files: list[str]
    # By trace id.
    labels: dict[str, Label]

    def runs(self) -> Iterator[tuple[AgentTrace, Label]]:
        traces = (saved.trace for saved in load_files(self.files))
        return ((trace, label) for trace in traces if (label := self.labels.get(trace.trace_id.lower())))


def read_folder(folder: Path, *, failed_only: bool = False) -> Folder:
    """It keeps the labels of the runs that are known to be failed or healthy."""
    labels = _read_labels(folder / "labels.jsonl")
    files = sorted(str(path) for pattern in ("traces.*", "logs.*") for path in folder.glob(pattern))
    if not files:
        raise InputError(f"{folder} has no traces; put them in traces.jsonl, beside labels.jsonl")
    kept = (True,) if failed_only else (True, False)
    return Folder(folder.resolve().name, files, {label.trace_id: label for label in labels if label.failed in kept})


def _read_labels(path: Path) -> list[Label]:
    labels: list[Label] = []
    try:
        for line, document in json_documents(BytesIO(path.read_bytes())):
            try:
                labels += map(Label.model_validate, document if isinstance(document, list) else [document])
            except ValidationError as error:
                raise UndecodableError(f"line {line}: {explain(error.errors()[0], Label)}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; give folders that hold labels.jsonl") from error
    except UndecodableError as error:
        raise InputError(f"{path}, {error}") from error
    return labels
