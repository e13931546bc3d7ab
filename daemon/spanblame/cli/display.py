"""Draws a trace as a tree, and a verdict around it."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from spanblame.cli.console import plain
from spanblame.cli.layout import Fields, Line
from spanblame.masking import Mask, mask_of
from spanblame.trace import AgentTrace, Attribution, Culprit, Finding, TraceNode, as_text
from spanblame.trace.report import printable, rows, score_of

OUTCOME_STYLES = {"failed": "bold red", "passed": "bold green", "unscored": "bold yellow"}
SEVERITY_STYLES = {"primary": "bold red", "contributing": "yellow", "minor": "dim"}
KIND_STYLES = {"reason": "magenta", "tool": "cyan", "retrieve": "blue", "agent": "green", "other": "dim"}
ROW_STYLES = {"Quote": "italic", "Fix": "green"} | {name.capitalize(): style for name, style in SEVERITY_STYLES.items()}
MAX_CULPRITS = 3
MAX_INDENT = 12
# A verdict on a longer trace shows only the steps this close to a culprit.
WHOLE_TREE_STEPS = 40
NEIGHBOURS = 4


def trace_view(trace: AgentTrace) -> RenderableType:
    heading = f"{trace.service}  {len(trace.nodes)} steps  {trace.tokens} tokens" + (
        "" if trace.whole else "  not whole"
    )
    lines: list[RenderableType] = [Text.assemble(plain(trace.trace_id or "trace", "bold"), "  ", plain(heading, "dim"))]
    for node, guide in _outline(trace):
        said = node.error or as_text(node.output)
        lines.append(
            Line([*_step(node, node.name, guide), ("  " + printable(said, 200), "red" if node.error else "dim")])
        )
    return Group(*lines, field_table(Question=trace.question, Answer=trace.answer), "")


def verdict_view(verdict: Attribution, *, explain: bool = False) -> RenderableType:
    mask = mask_of(verdict)
    outcome = Text(verdict.outcome.upper(), OUTCOME_STYLES[verdict.outcome])
    heading = (outcome, plain(verdict.service, "bold"), plain(verdict.trace_id, "dim"), Text(score_of(verdict)))
    parts: list[RenderableType] = [Text("  ").join(filter(None, heading))]
    if verdict.trace and verdict.culprits:
        parts.append(field_table(Question=verdict.trace.question and mask(verdict.trace.question)))
        parts += _marked_tree(verdict.trace, verdict.culprits, mask)
    if told := [(label, plain(text, ROW_STYLES.get(label, ""))) for label, text in rows(verdict, MAX_CULPRITS)]:
        parts.append(Fields(told))
    if explain:
        parts.append(_findings(verdict, mask))
    return Group(*parts, "") if len(parts) > 1 else parts[0]


def _outline(trace: AgentTrace) -> Iterator[tuple[TraceNode, str]]:
    """Each step, with the lines that lead to it."""
    lanes: list[str] = []
    for node, depth, is_last in trace.walk():
        lanes[depth:] = ["   " if is_last else "│  "]
        branch = "└─ " if is_last else "├─ "
        yield node, "".join(lanes[1 : min(depth, MAX_INDENT + 1)]) + branch if depth else ""


def _marked_tree(trace: AgentTrace, culprits: Sequence[Culprit], mask: Mask) -> Iterator[Line]:
    unmarked = {culprit.node_id: culprit for culprit in culprits}
    steps = [(node, guide, unmarked.pop(node.span_id, None)) for node, guide in _outline(trace)]
    marked = [index for index, (_, _, culprit) in enumerate(steps) if culprit]
    near = {index + offset for index in marked for offset in range(-NEIGHBOURS, NEIGHBOURS + 1)} | {0}
    for index, (node, guide, culprit) in enumerate(steps):
        if len(steps) <= WHOLE_TREE_STEPS or index in near:
            marks = [("  error", "red")] if node.error else []
            marks += [(f"  ◀ {culprit.severity}", SEVERITY_STYLES[culprit.severity])] if culprit else []
            yield Line([*_step(node, mask(node.name), guide), *marks])
        elif index - 1 in near:
            yield Line([("  ⋮", "dim")])


def _step(node: TraceNode, name: str, guide: str) -> Iterator[tuple[str, str]]:
    yield from (("  " + guide, "dim"), (printable(name, 60) + "  ", ""), (node.kind, KIND_STYLES[node.kind]))
    if node.started_at is not None and node.ended_at is not None:
        seconds = max(node.ended_at - node.started_at, 0)
        yield f" {seconds:.1f} s" if seconds >= 1 else f" {seconds * 1000:.0f} ms", "dim"


def _findings(verdict: Attribution, mask: Mask) -> Fields:
    names = {node.id: node.name for node in verdict.trace.nodes} if verdict.trace else {}

    def told(finding: Finding) -> str:
        dropped = f" Suppressed: {finding.suppressed}" if finding.suppressed else ""
        where = f"{finding.detector} at {names.get(finding.node_id, finding.node_id)}, strength {finding.strength:.2f}"
        return mask(f"{where}. {finding.reasoning}{dropped}")

    listed = [("Finding", plain(told(finding), "dim" if finding.suppressed else "")) for finding in verdict.findings]
    return Fields(listed) if listed else field_table(Findings="No detector saw anything.")


def field_table(**fields: str | None) -> Fields:
    return Fields([(label, plain(text, limit=300)) for label, text in fields.items() if text])
