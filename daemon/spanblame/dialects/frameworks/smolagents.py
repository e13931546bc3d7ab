"""smolagents, through OpenInference."""

from collections import Counter

from spanblame.dialects.payloads.values import indexed
from spanblame.dialects.step import Dialect, Step

SCOPE = ".smolagents"


def read(step: Step) -> None:
    if not step.span.scope.endswith(SCOPE):
        return
    if step.kind == "agent":
        step.fill(agent=step.span.name.removesuffix(".run"))
    elif step.kind == "other":
        step.plumbing, step.input = True, None


def arrange(steps: list[Step]) -> None:
    own = [step for step in steps if step.span.scope.endswith(SCOPE)]
    _offer_managed_agents(own)
    _note_step_limits(own)


def _offer_managed_agents(steps: list[Step]) -> None:
    """Managed agents are called as tools, but are missing from the tools that a model call lists."""
    for step in steps:
        agent = step.parent and step.parent.parent
        if agent and isinstance(step.offered, list):
            step.offered = step.offered + indexed(agent.span.attributes, "smolagents.managed_agents.")


def _note_step_limits(steps: list[Step]) -> None:
    """An agent that has used up its steps raises nothing. It asks its model for a last answer, outside any step."""
    turns: Counter[Step] = Counter()
    for step in steps:
        if not (agent := step.parent):
            continue
        if step.kind == "other":
            turns[agent] += 1
        elif step.kind == "reason" and turns[agent] == agent.span.attributes.get("smolagents.max_steps"):
            agent.stopped_by = "step_limit"


DIALECT = Dialect((), read, arrange, signs=(SCOPE,))
