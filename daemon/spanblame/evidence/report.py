"""What a detector says about one step."""

from dataclasses import KW_ONLY, dataclass, field

from spanblame.language.tool_errors import without_stack
from spanblame.masking import end_of, start_of
from spanblame.trace import FixType, Quote, TraceNode, as_text

MAX_FINDINGS = 50
"""Findings of one detector in a trace: only the last are kept, as they are nearest to the outcome."""
MAX_QUOTE_LENGTH = 240
"""Characters in a quote: it is cut."""


@dataclass(slots=True)
class Report:
    step: TraceNode
    # Above 0.5 it fails the run. A plug-in gives its own; a built-in detector names a variant, and the table gives it.
    strength: float = 0
    # A few words with no trace text, by default the variant's. They are part of the incident's signature.
    fault: str = ""
    _: KW_ONLY
    variant: str = ""
    # What went wrong, as a sentence. Blame adds how the run ended.
    reasoning: str
    suggestion: str
    quotes: list[Quote] = field(default_factory=list)
    # The step that failed, where the finding counts only if the outcome needed that step.
    call: TraceNode | None = None
    # Why it does not count, where the detector knows a reason of its own.
    suppressed: str | None = None
    # The tool or agent that needs the change, if that is not the step's own.
    component: str | None = None
    # Where the detector's own does not fit this report.
    fix_type: FixType | None = None
    # It only shows that something went wrong, so any decisive cause comes before it.
    symptom: bool = False


def quote(step: TraceNode, value: object, around: str = "") -> list[Quote]:
    """The start of a value that is in the step's input, output or error, or the part that holds `around`."""
    text = as_text(value).strip()
    if (at := text.find(around)) > MAX_QUOTE_LENGTH // 2 and len(text) > MAX_QUOTE_LENGTH:
        text = end_of(text, len(text) - at + MAX_QUOTE_LENGTH // 4)
    text = start_of(text, MAX_QUOTE_LENGTH)
    return [Quote(step.span_id, text)] if text and around[: MAX_QUOTE_LENGTH // 2] in text else []


def brief(value: object, length: int = 120) -> str:
    """A value on one line, short enough for a sentence."""
    text = " ".join(start_of(without_stack(as_text(value)), 4 * length).split())
    return f"“{text}”" if len(text) <= length else f"“{start_of(text, length)}…”"
