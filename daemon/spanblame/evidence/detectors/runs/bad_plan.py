"""A plan departs from the request, and the run carried it out.

A plan is a list of steps that a model wrote before other calls did the work. It is decisive when the plan does to one
id what the request asked for another, or miscopies an amount or date that a tool then used. Any other plan is a
suspect, since every later step followed it.
"""

import re
from collections.abc import Iterator
from itertools import product

from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.report import Report, brief, quote
from spanblame.evidence.text.figures import figures_in, ids_in, is_slip
from spanblame.evidence.text.words import shared, terms
from spanblame.language.lexicon import technical_cues_in
from spanblame.trace import ModelCall, TraceNode, as_text

FIX_TYPE = "prompt"
LIST_ITEM = re.compile(r"(?:^\W{0,3}|\s)\d\d?[.)、．）:]\D|^ ?[-*•・]", re.MULTILINE)
CLAUSE_END = re.compile(r"[;、。，；\n]|[.,!?] | (?:and|but|und|aber|y|pero|et|mais|e|ma|mas|en|maar|и|а|но) ")


def find(flow: Flow) -> Iterator[Report]:
    planner = _planner(flow) if len({(step.agent, step.prompt_id) for step in flow.models}) > 1 else None
    if not planner:
        return
    plan = _plan_of(planner)
    variant, story = _departure(flow, plan)
    yield Report(
        planner,
        variant=variant,
        fault="plan departs from the request",
        reasoning=f"Asked {brief(flow.question)}, the model planned {brief(plan)}. {story}",
        suggestion="Have the planner restate each id, amount and limit of the request, and check the plan against it.",
        quotes=quote(planner, planner.output),
    )


def _planner(flow: Flow) -> TraceNode | None:
    """The first model call that laid out steps for others, before any tool had acted."""
    plans = [(step, text) for step in flow.models[:4] if not step.routes_to and (text := _plan_of(step))]
    if not plans:
        return None
    deeds = (call for call in flow.calls if flow.role(call) == "action" and "plan" not in technical_cues_in(call.name))
    deed = next(deeds, None) or next(reversed(flow.calls), flow.writer)
    for step, text in plans:
        if not deed or flow.position(step) >= flow.position(deed):
            return None
        if (step.agent, step.prompt_id) == (deed.agent, flow.author(deed).prompt_id):
            continue
        call = step.model_call or ModelCall()
        # An agent with no tools that speaks before another does the work is planning, in whatever form.
        only_talks = len(text) > 20 and not call.offered and flow.calls and deed.agent != step.agent
        if only_talks or len(LIST_ITEM.findall(text)) > 1:
            return step
        named = f"{step.agent} {step.name} {text[:20]} {(call.system or '')[:200]}"
        if not call.requested and "plan" in technical_cues_in(named):
            return step
    return None


def _plan_of(step: TraceNode) -> str:
    """Its reply, or the arguments of a call that only carries structured output."""
    for call in () if step.output else Flow.requested_by(step):
        if "plan" in technical_cues_in(call.name):
            return as_text(call.arguments)[:4000]
    return as_text(step.output or None)[:4000]


def _departure(flow: Flow, plan: str) -> tuple[str, str]:
    request = flow.question[:1000]
    actions = [call for call in flow.successes[-20:] if flow.role(call) == "action"]
    acted_on = " ".join(as_text(call.input) for call in actions)
    parts = CLAUSE_END.split(request) if actions else []
    clauses = {key.text: clause.replace(key.text, "") for clause in parts for key in ids_in(clause)}
    for used in [key for key in clauses if key in acted_on and key in plan]:
        touched = " ".join(as_text(call.input) for call in flow.calls[-20:])
        verbs = terms(" ".join(call.name for call in actions))
        deed = terms(" ".join([*(line for line in plan.splitlines() if used in line), acted_on]))
        fits = {key: len(shared(deed, clause)) + len(shared(verbs, clause)) for key, clause in clauses.items()}
        if meant := next((key for key in clauses if key not in touched and fits[key] > fits[used]), None):
            return "swapped-id", f"That does to {used} what was asked for {meant}."
    asked = list(figures_in(request))
    planned = list(figures_in(plan)) if asked else []
    kept = {value for figure in planned for value in figure.values}
    dropped = [figure for figure in asked if kept.isdisjoint(figure.values)]
    done = {value for figure in figures_in(acted_on[:4000] if dropped else "") for value in figure.values}
    done -= {value for figure in asked for value in figure.values}
    for meant_figure, written in product(dropped, planned):
        if len(written.text) > 2 and is_slip(written, meant_figure) and not done.isdisjoint(written.values):
            return "miscopied", f"That has {written.text} where the request has {meant_figure.text}."
    if len(flow.models) > 12 or len(plan) > 1000:
        return "one-of-many", "Much happened after it, so it is only one of many suspects."
    return "followed", f"That leaves out {dropped[0].text}." if dropped else "Every later step followed it."
