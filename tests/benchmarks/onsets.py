"""Simulates days of traffic through a real ledger, and scores what it says changed.

Run `python -m tests.benchmarks.onsets DAYS [FIRST_SEED]`.
Every day has a daily cycle of traffic, stray failures, harmless deploys, and a route, prompt and model that go with the
failing tool. A failed run goes on to call a tool that passing runs seldom do.
"""

import math
import random
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from spanblame.engine.entries import entry_of
from spanblame.engine.entries.message import Message, encode
from spanblame.ledger import Ledger, View
from spanblame.ledger.view import DAY, HOUR, MINUTE
from spanblame.settings.privacy import Privacy
from spanblame.trace import ModelCall, TraceNode
from tests.support.verdicts import failed, passed, write_messages

CAUSED = ("deploy", "canary", "second regression", "rolled back", "young ledger", "model", "prompt")
UNCAUSED = ("steady", "outage", "outage after a regression", "rush")
# How far the onset may be from the first failure that the change caused.
TOLERANCE = 10 * MINUTE


@dataclass
class Day:
    """Times are seconds before now, and so negative."""

    kind: str
    chance: random.Random

    def __post_init__(self):
        draw, now = self.chance.uniform, 0
        self.change = -draw(0.75, 8) * HOUR
        self.start = self.change - draw(0.5, 2) * HOUR if self.kind == "young ledger" else -DAY
        self.end = min(self.change + draw(0.75, 2) * HOUR, now) if self.kind == "rolled back" else now
        self.earlier = self.change - draw(6, 12) * HOUR if "regression" in self.kind else math.inf
        self.harmless = [draw(self.start, now) for _ in range(self.chance.randrange(3))]
        if self.kind in CAUSED:
            self.harmless = [at for at in self.harmless if at < self.change]
        self.per_minute, self.phase = math.exp(draw(math.log(4), math.log(16))), draw(0, math.tau)
        self.strays, self.harm = self.chance.choice((0, 0.001, 0.004, 0.015)), draw(0.4, 0.9)
        self.cause = {"model": "model=new", "prompt": "prompt=new"}.get(self.kind, "version=bad")

    def runs(self):
        """Each run's time, its entry for the ledger, and whether the change failed it."""
        at, chance = self.start, self.chance.random
        while (at := at + self.chance.expovariate(self._pace(at))) < 0:
            billing = chance() < 0.4
            traits = {"route": "billing" if billing else "faq", "prompt": "billing" if billing else "faq"}
            traits |= {"model": "large" if billing and chance() < 0.8 else "small"}
            traits |= {"version": f"1.{sum(deploy < at for deploy in (*self.harmless, self.earlier))}"}
            is_changed = self.change <= at < self.end and self.kind not in ("steady", "rush")
            if self.kind == "canary" and at < self.change + HOUR:
                is_changed = is_changed and chance() < 0.5
            kind, _, value = self.cause.partition("=")
            if is_changed and self.kind in CAUSED and (billing or kind == "version"):
                traits[kind] = value
            is_caused = billing and is_changed and chance() < self.harm
            fails = is_caused or (billing and chance() < self.strays + 0.06 * (at > self.earlier))
            yield at, _entry(fails, billing, fails or chance() < 0.01, **traits), is_caused

    def _pace(self, at):
        rush = 3 if self.kind == "rush" and at > self.change else 1
        return rush * self.per_minute / MINUTE * (1 + 0.5 * math.sin(math.tau * at / DAY + self.phase))


@cache
def _entry(fails, billing, escalates, **traits):
    verdict = (failed if fails else passed)(tool="invoices" if billing else "search", version=traits["version"])
    plan = verdict.trace.nodes[1]
    plan.model_call, plan.prompt_id, plan.routes_to = (
        ModelCall(model=traits["model"]),
        traits["prompt"],
        traits["route"],
    )
    if escalates:
        verdict.trace.nodes.append(TraceNode("escalate", kind="tool", id="escalation"))
    return entry_of(verdict, "first", Privacy())


def mistake(kind, seed):
    """None if a planted cause is named first and with its onset, or if there is none and none is named."""
    day, now = Day(kind, random.Random(f"{kind} {seed}")), time.time() // HOUR * HOUR
    runs = list(day.runs())
    random.seed(seed)
    with TemporaryDirectory() as folder, Ledger(Path(folder) / "ledger.sqlite") as ledger:
        entries = [replace(run[1], trace_id=f"{number:032x}", ended_at=now + run[0]) for number, run in enumerate(runs)]
        write_messages(ledger, encode(Message(now, entries)))
        contrasts = [ledger.incidents.contrast(incident) for incident in ledger.incidents.page(View()).items]
    named = [f"{found.kind}={found.value}" for contrast in contrasts for found in contrast.differences]
    if kind in UNCAUSED:
        return f"named {named}" if named else None
    first = now + next(at for at, _, is_caused in runs if is_caused)
    if named[:1] != [day.cause]:
        return f"named {named}"
    error = contrasts[0].began.timestamp() - first
    return f"off by {error / MINUTE:.0f} minutes" if abs(error) > TOLERANCE else None


if __name__ == "__main__":
    days, first_seed, *_ = *map(int, sys.argv[1:]), 0
    for title, kinds in (("with a cause", CAUSED), ("with none", UNCAUSED)):
        chosen = [(kinds[day % len(kinds)], first_seed + day) for day in range(days)]
        wrong = [f"  {kind} {seed}: {found}" for kind, seed in chosen if (found := mistake(kind, seed))]
        print(f"Days {title}: {len(wrong)} of {days} wrong", *wrong, sep="\n", flush=True)
