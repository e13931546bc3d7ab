"""Arranges steps as a tree, and leaves out those that are no part of the run. Nothing here recurses."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import filterfalse
from operator import attrgetter

from spanblame.dialects.payloads.values import cached
from spanblame.dialects.step import WORK, Step

JUDGE_NAME = re.compile("judge|eval|grader|scorer", re.IGNORECASE)
EVALUATION_NAME = "gen_ai.evaluation.name"
RESULT_EVENT = "gen_ai.evaluation.result"
TIMES = attrgetter("span.started_at", "span.ended_at")
OUR_SPANS = ("spanblame diagnosis", "spanblame policy")


def linked(steps: list[Step]) -> list[Step]:
    """Gives each step its parent, and returns them in the order in which they happened, parents first."""
    by_id = {step.span.id: step for step in steps}
    steps = sorted(by_id.values(), key=TIMES)
    tops: list[Step] = []
    # The latest first.
    children: defaultdict[str | None, list[Step]] = defaultdict(list)
    for step in reversed(steps):
        (children[step.span.parent_id] if step.span.parent_id in by_id else tops).append(step)
    starts: dict[Step, float] = {}
    # A parent cycle has no top, and is cut at its earliest span.
    for top in filterfalse(starts.__contains__, tops[::-1] + steps):
        waiting = [top]
        while waiting:
            step = waiting.pop()
            start = step.span.started_at
            # Clocks differ between services, so a child is never taken to start before its parent.
            starts[step] = starts[step.parent] if step.parent and starts[step.parent] > start else start
            for child in children.pop(step.span.id, ()):
                if child not in starts:
                    child.parent = step
                    waiting.append(child)
    return sorted(starts, key=starts.__getitem__)


def without_judges(steps: list[Step]) -> list[Step]:
    first_end = None
    for step in steps:
        span, parent, is_named = step.span, step.parent, _has_judges_name(step.span.name)
        if is_named:
            if first_end is None:
                first_end = min((work.span.ended_at for work in steps if work.kind in WORK), default=0)
            step.judging |= _is_evaluator(step, first_end)
        if parent and (parent.judging or span.started_at >= parent.span.ended_at):
            # What starts after its parent has ended is an evaluation of it, if it looks like one.
            step.judging |= parent.judging or is_named or "pydantic_ai.root_conversation_id" in span.attributes
    return [step for step in steps if not step.judging]


def _is_evaluator(step: Step, first_end: float) -> bool:
    """It is named as one, and gives a score. A test's span around the whole run may be too, but that starts first."""
    span = step.span
    if EVALUATION_NAME in span.attributes and span.name.startswith("evaluator "):
        return True
    gives_score = EVALUATION_NAME in span.attributes or any(event.name == RESULT_EVENT for event in span.events)
    return gives_score and span.started_at >= first_end and step.kind in {None, "other"}


@cached
def _has_judges_name(name: str) -> bool:
    return JUDGE_NAME.search(name) is not None


def without_plumbing(steps: list[Step]) -> list[Step]:
    """Plumbing stays where an error starts. A span that no dialect knows also stays where it holds a step."""
    holding: set[Step | None] = set()
    above_error: set[Step | None] = set()
    dropped = set()
    for step in reversed(steps):
        holds, follows_error = step in holding, step in above_error
        is_idle = step.plumbing or (step.kind is None and not holds)
        if is_dropped := is_idle and (step.error is None or follows_error) and step is not steps[0]:
            dropped.add(step)
        if holds or not is_dropped:
            holding.add(step.parent)
        if step.error is not None or follows_error:
            above_error.add(step.parent)
    return without(steps, dropped)


def without(steps: list[Step], dropped: Collection[Step]) -> list[Step]:
    """The children of a dropped step move up to its parent."""
    if not dropped:
        return steps
    for step in steps:
        if step.parent in dropped and step.parent is not None:
            step.parent = step.parent.parent
    return [step for step in steps if step not in dropped]
