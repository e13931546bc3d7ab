"""Measures the precision of each variant of a finding on labelled runs, for the table that evidence reads."""

from collections import Counter
from collections.abc import Iterable, Sequence

from spanblame.evaluation.labels import Label
from spanblame.evidence import examine
from spanblame.evidence.variants import DECISIVE, Level, Variant, table
from spanblame.settings.evidence import Evidence
from spanblame.trace import AgentTrace

# What a variant is assumed to reach before it has been seen, and how many runs that assumption is worth.
PRIORS: dict[Level, float] = {"fails": 0.8, "suspect": 0.4, "hint": 0.1}
PRIOR_RUNS = 4


def calibrated(runs: Iterable[tuple[AgentTrace, Label]]) -> list[Variant]:
    """The table with its counts and precision measured anew. A variant that is more often wrong fails no run."""
    right: Counter[str] = Counter()
    stood: Counter[str] = Counter()
    for trace, label in runs:
        for name, is_right in _tested(trace, label).items():
            stood[name] += 1
            right[name] += is_right
    rows = []
    for name, row in sorted(table().items()):
        precision = round((right[name] + PRIOR_RUNS * PRIORS[row.claimed]) / (stood[name] + PRIOR_RUNS), 2)
        level = "suspect" if row.claimed == "fails" and precision <= DECISIVE else row.claimed
        rows.append(Variant(name, row.claimed, level, right[name], stood[name], precision))
    return rows


def as_csv(rows: Sequence[Variant]) -> str:
    return "".join(",".join(map(str, row)) + "\n" for row in (Variant._fields, *rows))


def _tested(trace: AgentTrace, label: Label) -> dict[str, bool]:
    """The variants that this run puts to the test, and whether each named a labelled span and fix type."""
    marks: dict[str, bool] = {}
    examination = examine(trace, Evidence())
    examination.add_suspects()
    for finding in examination.findings:
        if finding.variant and not finding.suppressed:
            name, span_id = f"{finding.detector}/{finding.variant}", examination.flow.by_id[finding.node_id].span_id
            marks[name] = marks.get(name) or (span_id in label.culprit_span_ids and finding.fix_type in label.fix_types)
    decisive = {name: is_right for name, is_right in marks.items() if table()[name].claimed == "fails"}
    if any(decisive.values()):
        # The others tell of what followed from the cause.
        return {name: True for name, is_right in decisive.items() if is_right}
    # A suspect is only ever blamed in a run that has failed.
    return marks if label.failed and not decisive else decisive
