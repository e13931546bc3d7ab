"""Folds the spans that describe one piece of work into one step."""

from collections import defaultdict, deque
from itertools import pairwise

from spanblame.dialects.build.tree import without
from spanblame.dialects.payloads.tools import documents
from spanblame.dialects.payloads.values import decoded, slug
from spanblame.dialects.step import WORK, Step

SHARED_FIELDS = (
    *("input", "output", "agent", "stopped_by", "routes_to", "model", "system", "offered", "prompt_id"),
    *("finish_reason", "max_tokens", "input_tokens", "output_tokens", "call_id", "description", "parameters"),
    *("data_source", "candidates", "reasoning_tokens"),
)


def folded(steps: list[Step]) -> list[Step]:
    for step in steps:
        step.span_ids = (step.span.id,)
    steps = without(steps, _fold_nested(steps))
    _lift_out_of_model_calls(steps)
    steps = without(steps, _fold_doubled(steps))
    return without(steps, _fold_filters(steps))


def _fold_nested(steps: list[Step]) -> set[Step]:
    # The nearest piece of work at or above each step, and the work of its own kind directly inside each.
    owners: dict[Step | None, Step | None] = {None: None}
    inside: defaultdict[Step, list[Step]] = defaultdict(list)
    for step in steps:
        owner = owners[step.parent]
        owners[step] = step if step.kind in WORK else owner
        if owner and owner.kind == step.kind:
            inside[owner].append(step)
    dropped = set()
    for outer in [step for step in reversed(steps) if step in inside]:
        alike = [step for step in inside[outer] if step.kind == outer.kind]
        if len(alike) == 1 and _are_one(outer, alike[0]):
            _absorb(outer, alike[0])
            dropped.add(alike[0])
        elif alike and outer.kind == "reason":
            outer.kind, outer.input, outer.output = "other", None, None
    return dropped


def _are_one(outer: Step, inner: Step) -> bool:
    if outer.kind == "agent":
        return bool((outer.agent or outer.name or outer.span.name) == (inner.agent or inner.name or inner.span.name))
    if outer.kind == "tool":
        # A client may prefix a tool's name with that of its server.
        names = slug(str(outer.name or outer.span.name)), slug(str(inner.name or inner.span.name))
        if outer.call_id and inner.call_id:
            return bool(outer.call_id == inner.call_id)
        return names[0].endswith(names[1])
    return True


def _absorb(outer: Step, inner: Step) -> None:
    if outer.kind == "retrieve":
        outer.candidates = inner.candidates or _count(inner)
    if outer.kind == "reason":
        # The inner span saw what went over the wire, so its record wins and it takes the verdict.
        for name in SHARED_FIELDS:
            if (value := getattr(inner, name)) is not None:
                setattr(outer, name, value)
        outer.name = inner.name or inner.span.name
        outer.content_in_logs |= inner.content_in_logs
    else:
        outer.fill(**{name: getattr(inner, name) for name in SHARED_FIELDS})
    if inner.error is not None and (outer.kind != "agent" or outer.error is not None):
        outer.error, outer.error_type = inner.error or outer.error or "", inner.error_type or outer.error_type
    # Appending to the longer list keeps a deep chain linear.
    if outer.kind == "reason":
        _growing_ids(inner).extend(outer.span_ids)
    else:
        _growing_ids(inner).extendleft(reversed(outer.span_ids))
    outer.span_ids = inner.span_ids


def _growing_ids(step: Step) -> deque[str]:
    """A deque is slow to make, and most steps keep their one span."""
    if not isinstance(step.span_ids, deque):
        step.span_ids = deque(step.span_ids)
    return step.span_ids


def _lift_out_of_model_calls(steps: list[Step]) -> None:
    """Some frameworks run tools inside the span of the call that asked for them, which then inherits their errors."""
    for step in steps:
        if (call := step.parent) and call.kind == "reason" and step.kind in {"tool", "retrieve", "agent"}:
            step.parent = call.parent
            if step.error is not None:
                call.error = call.error_type = None


def _fold_doubled(steps: list[Step]) -> set[Step]:
    """Two instrumentations that know nothing of each other record one model call side by side."""
    dropped = set()
    for outer, inner in pairwise([step for step in steps if step.kind == "reason"]):
        if outer.span.scope == inner.span.scope or inner.span.ended_at > outer.span.ended_at or outer in dropped:
            continue
        if inner.input_tokens in (outer.input_tokens, None) or outer.input_tokens is None:
            _absorb(outer, inner)
            dropped.add(inner)
    return dropped


def _fold_filters(steps: list[Step]) -> set[Step]:
    dropped, retrieval = set(), None
    for step in steps:
        if step.kind in {"retrieve", "tool"}:
            retrieval = step if step.kind == "retrieve" else None
        elif step.filters and retrieval and step.error is None and _count(step) is not None:
            retrieval.candidates = retrieval.candidates or _count(retrieval)
            if _count(step) != _count(retrieval):
                retrieval.output = step.output
            _growing_ids(retrieval).extend(step.span_ids)
            dropped.add(step)
    return dropped


def _count(step: Step) -> int | None:
    found = documents(decoded(step.output))
    return None if found is None else len(found)
