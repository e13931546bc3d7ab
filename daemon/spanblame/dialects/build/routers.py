"""Finds the model calls that pick a branch by answering with a label: a word, or a small JSON object."""

import re
from itertools import pairwise

from spanblame.dialects.payloads.values import decoded, slug
from spanblame.trace.run import TraceNode

LABEL = re.compile(r"[^\W\d_][\w/&-]{1,40}(?: [\w/&-]{1,20}){0,2}")
ROUTE_FIELD = re.compile(r"route|destination|^next|agent|intent|category|department|desk|team|queue|branch", re.I)
ROUTER_NAME = re.compile(r"\b(?:rout(?:e|er|ing)|triage|dispatch(?:er)?|intent)\b", re.I)
# What graders and guards answer. They decide whether a run goes on, and not where.
VERDICTS = frozenset(
    (
        *("yes", "no", "true", "false", "ok", "none", "pass", "fail", "safe", "unsafe", "allow", "block"),
        *("relevant", "irrelevant", "finish", "end", "done", "continue"),
    )
)
MAX_REPLY_LENGTH = 600
# Instructions say in their first lines who the model is to be.
OPENING_LENGTH = 200


def mark_routers(nodes: list[TraceNode]) -> None:
    """The label must be on the router's menu, and something must show that it steers the run."""
    named: dict[str, TraceNode] = {}
    for router, after in pairwise([node for node in nodes if node.kind != "other"]):
        call = router.model_call
        if not call or call.requested or router.routes_to or not 0 < len(router.output or "") <= MAX_REPLY_LENGTH:
            continue
        named = named or {node.id: node for node in nodes}
        # An agent that was called as a tool hands its label back to the caller.
        if _is_delegated(router, named):
            continue
        for field, label in _labels(router.output):
            menu = call.system or " ".join(message.text or "" for message in call.messages or ())
            if slug(label) in VERDICTS or not ((field and ROUTE_FIELD.search(field)) or _has_word(menu, label)):
                continue
            if after.agent != router.agent and _has_word(after.agent, label):
                router.routes_to = after.agent
            elif _is_taken_up(label, router, after, named) or _is_declared(router, field, menu, named):
                router.routes_to = label.casefold()
            if router.routes_to:
                break


def _labels(reply: str) -> list[tuple[str, str]]:
    """Each label in the reply with its field's name, the likeliest first."""
    choice = decoded(reply.strip().removeprefix("```json").strip("`\n"))
    fields = choice if isinstance(choice, dict) else {"": choice}
    values = ((field, value.strip(" .*'\"")) for field, value in fields.items() if isinstance(value, str))
    labels = [(field, value) for field, value in values if LABEL.fullmatch(value)]
    return sorted(labels, key=lambda pair: not ROUTE_FIELD.search(pair[0]))


def _is_delegated(router: TraceNode, named: dict[str, TraceNode]) -> bool:
    parent = named.get(router.parent_id or "")
    return any(node and node.kind == "tool" for node in (parent, parent and named.get(parent.parent_id or "")))


def _is_taken_up(label: str, router: TraceNode, after: TraceNode, named: dict[str, TraceNode]) -> bool:
    """The next step, or the branch that it is in, is named after the label, or is told to be it."""
    branch = named.get(after.parent_id or "") if after.parent_id != router.parent_id else None
    system = after.model_call.system if after.model_call and after.prompt_id != router.prompt_id else None
    names = (
        after.name,
        after.metadata.get("data_source"),
        branch.name if branch else None,
        (system or "")[:OPENING_LENGTH],
    )
    return any(_has_word(name, label) for name in names)


def _is_declared(router: TraceNode, field: str, menu: str, named: dict[str, TraceNode]) -> bool:
    parent = named.get(router.parent_id or "")
    names = f"{router.agent} {router.name} {parent and parent.name}".replace("_", " ")
    return bool(ROUTE_FIELD.search(field) or ROUTER_NAME.search(f"{names} {menu[:OPENING_LENGTH]}"))


def _has_word(text: str | None, label: str) -> bool:
    """Scripts that have no spaces, and names in camel case, have no edge between their words."""
    if not text:
        return False
    text, label = _spaced(text), _spaced(label)
    return f" {label} " in f" {text} " or (not label.isascii() and label in text)


def _spaced(text: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", text).casefold().strip()
