"""How a culprit is looked for: by evidence, a model or replays."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveInt

from spanblame.settings.base import Duration, Section, written

Method = Literal["auto", "evidence", "critic", "decomposition", "ablation", "all"]


class Diagnosis(Section):
    method: Method = "auto"
    """`auto` asks a model only where one is set and the evidence is not decisive."""
    timeout: Duration = written("10s")
    """The most time for reading one trace and weighing its evidence. After it, the spans go out unchanged."""
    workers: PositiveInt | None = None
    """The most processes that diagnose, from the next start. By default two, or three given as many cores."""


class Ablation(Section):
    runner: Path | None = None
    """A Python file that exports `runner` and `judge`. Replays have side effects; with none, nothing is replayed."""
    services: list[str] = []
    """The services whose traces the runner can replay. By default, all."""
    traces_per_hour: PositiveInt = 6
    """The most failed traces to replay in any hour. Others keep their first verdict."""
    steps: PositiveInt = 3
    """The most steps to replace in one trace, likeliest first."""
    timeout: Duration = written("5m")
    """The most time for one trace's replays, after which their process is ended."""
