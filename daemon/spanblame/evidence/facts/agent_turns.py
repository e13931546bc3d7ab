"""After a handoff: who took over, what they could do, what they did and said, and who else was on offer."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.facts.results import longest_list, texts
from spanblame.evidence.text.figures import squash
from spanblame.evidence.text.words import sentences
from spanblame.trace import ModelCall, TraceNode, as_text

# A router's prompt lists its choices as `name: description`, or as a name with its description on the next line.
STACKED = re.compile(r": (\S{2,40})\n[^\n:]{2,30}: ([^\n]{5,300})")
LISTED = re.compile(r"""(?:^[-* ]*|['"])([\w -]{2,40})['"]?[:：] ?['"]?([^\n'"]{5,300})""", re.MULTILINE)
ENTRY = re.compile(r"""(?<![\w-])([\w-]{2,40}+)([*`]*(?: ?[:：(（=]| [-–—] |["'][ >]))""")
HANDOFF = re.compile(r"transfer_?to|hand_?off|delegate|ask_", re.IGNORECASE)
ENTRY_END = re.compile(r"\n\n|[)）。]|</")


class AgentTurn(Struct, frozen=True):
    route: TraceNode
    target: str
    models: list[TraceNode]
    calls: list[TraceNode]
    # The target's last words.
    speaker: TraceNode
    reply: str
    # It passed the request back to an agent that had already had it.
    handed_back: bool


def last_turn(flow: Flow) -> AgentTurn | None:
    """The work of the last agent or branch to be newly chosen."""
    had_it: set[str | None] = set()
    route = None
    for step in flow.routes:
        had_it.add(step.agent)
        route = route if step.routes_to in had_it else step
    if route is None:
        return None
    back = next((step for step in flow.routes if flow.position(step) > flow.position(route)), None)
    steps = flow.steps[flow.position(route) + 1 : flow.position(back) + 1 if back else None]
    own = [step for step in steps if step.agent == route.routes_to]
    own = own if any(step.kind == "reason" for step in own) else steps
    models = [step for step in own if step.kind == "reason"]
    speaker = next((step for step in reversed(models) if step.output), route)
    ids = {step.id for step in own}
    calls = [call for call in flow.calls if call.id in ids]
    return AgentTurn(route, str(route.routes_to), models, calls, speaker, as_text(speaker.output), back is not None)


def instructions(flow: Flow, turn: AgentTurn) -> str:
    """The start of the target's instructions, less what the router was told too. Later parts may describe others."""
    call = turn.models[0].model_call if turn.models else None
    router = flow.author(turn.route).model_call
    opening = sentences(" ".join(((call and call.system) or "").split("\n\n")[:2]))
    return " ".join(sentence for sentence in opening if sentence.strip() not in ((router and router.system) or ""))


def scope(flow: Flow, turn: AgentTurn, others: Iterable[str]) -> str:
    """The target's name, role and tools, leaving out its ways to pass a request on to the others."""
    call = turn.models[0].model_call if turn.models else None
    exits = tuple(map(squash, others))
    offered = (call and call.offered) or ()
    tools = (tool for tool in offered if not is_handoff(tool.name) and not squash(tool.name).endswith(exits))
    return " ".join(
        [turn.target, instructions(flow, turn), *(f"{tool.name} {tool.description or ''}" for tool in tools)]
    )


def choices(flow: Flow, route: TraceNode) -> tuple[str, dict[str, str]]:
    """How the router was told of its choice, and of each of the others."""
    target, own = squash(str(route.routes_to)).removesuffix("agent"), ""
    for menu in _menus(flow, route, target):
        if chosen := next((name for name in menu if target in squash(name)), None):
            own = menu.pop(chosen)
            if menu:
                return own, {name: f"{name} {description}" for name, description in menu.items()}
    return own, {}


def _menus(flow: Flow, route: TraceNode, target: str) -> Iterator[dict[str, str]]:
    """What could be the list of choices, the surest first. Where each agent is a tool, that is the tools."""
    call = flow.author(route).model_call or ModelCall()
    tools = {tool.name: tool.description or "" for tool in call.offered or ()}
    told = [tools.get(route.name), call.system, *(message.text for message in (call.messages or [])[:2])]
    if are_tools := route.kind == "tool" and target in squash(route.name):
        yield tools
    given = [texts(entry) for entry in longest_list(route.input) or () if isinstance(entry, dict)]
    yield {min(entry, key=len): " ".join(entry) for entry in given if entry}
    prompt = "\n".join(filter(None, told))[:8000].replace(flow.question, "")
    yield dict(reversed(STACKED.findall(prompt) or LISTED.findall(prompt)))
    yield _alike(prompt, target)
    if not are_tools:
        yield tools


def _alike(prompt: str, target: str) -> dict[str, str]:
    """A list in any layout: whatever marks follow the target's name in it also follow the names of the others."""
    marks = (mark for name, mark in ENTRY.findall(prompt) if squash(name).removesuffix("agent") == target)
    if not (mark := next(marks, None)):
        return {}
    parts = re.split(rf"(?<![\w-])([\w-]{{2,40}}){re.escape(mark)}", prompt)
    return {name: ENTRY_END.split(text[:300])[0] for name, text in zip(parts[1::2], parts[2::2], strict=True)}


def is_handoff(name: str) -> bool:
    return bool(HANDOFF.match(name))
