"""A tool's result never reached the model, or was replaced on the way.

The tool's span holds data, and the message that the model was then shown is missing, blank or something else. It counts
when nothing that the model wrote afterwards has any of the data. A result that was shortened, summarised, reformatted
or put in a file for the model to read is healthy.
"""

import re
from collections.abc import Iterator

from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.facts.results import leaves, values_of
from spanblame.evidence.report import Report, brief, quote
from spanblame.evidence.text.words import numbers, shared, terms
from spanblame.language.lexicon import MAX_TEXT_LENGTH
from spanblame.language.tool_errors import has_code
from spanblame.trace import TraceNode, as_text

FIX_TYPE = "tool_schema"
# The last calls are those that shaped the outcome.
MAX_CALLS = 8
# What is left when a value is not serialised.
PLACEHOLDER = re.compile(
    r"\W*(?:null|None|undefined|nil|object Object.*|(?:coroutine|generator|[\w.]+) object.{0,120})?\W*"
)
ESCAPE = re.compile(r"\\u([0-9a-f]{4})")


def find(flow: Flow) -> Iterator[Report]:
    for call in flow.successes[-MAX_CALLS:]:
        reader = flow.reader(call)
        if not (call.output and call.author_id and reader and reader.model_call) or reader.agent != call.agent:
            continue
        messages = reader.model_call.messages
        if messages is None or reader.metadata.get("clipped") or reader.metadata.get("unseen"):
            continue
        own = next((message for message in messages if message.node_id == call.id), None)
        if own and (own.text is None or _is_all_in(call, own.text)):
            continue
        # The model call that read it may be one of those that are missing.
        if not (own or flow.trace.whole):
            continue
        shown = own.text if own else None
        others = [reader.model_call.system, *(message.text for message in messages if not message.node_id)]
        if flow.outcome(call).kind == "ok" and _is_lost(flow, call, shown, " ".join(filter(None, others))):
            story = f"was shown {brief(shown)} in its place" if shown and shown.strip() else "was never shown it"
            yield Report(
                call,
                variant=_variant(flow, call, shown),
                fault="lost result",
                reasoning=f"{call.name} returned {brief(call.output)}, but the model {story}.",
                suggestion=f"Check the code that makes a message of the result of {call.name}, or trims the history.",
                quotes=quote(call, call.output),
                suppressed="the model had the result all the same" if _was_used(flow, call) else None,
            )


def _is_all_in(call: TraceNode, shown: str) -> bool:
    """A quick look, which is enough for nearly every call."""
    for leaf in leaves(call.output)[:MAX_CALLS]:
        if type(leaf) in (str, int, float) and str(leaf) not in shown:
            return False
    return bool(shown)


def _data_of(flow: Flow, call: TraceNode) -> set[str]:
    """The words and numbers that only its result has."""
    result = " ".join(str(leaf) for leaf in leaves(call.output) if leaf and leaf is not True)[:MAX_TEXT_LENGTH]
    known = f"{flow.question} {' '.join(values_of(call.input))}"
    return (terms(result) - terms(known)) | (numbers(result) - numbers(known))


def _holds(text: str, data: set[str]) -> set[str]:
    text = ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    return shared(data, text) | (data & numbers(text))


def _is_lost(flow: Flow, call: TraceNode, shown: str | None, beside: str) -> bool:
    read = f"{shown or ''} {beside}"
    if not (data := _data_of(flow, call)):
        return shown is not None and bool(PLACEHOLDER.fullmatch(shown)) and any(leaves(call.output))
    # A word or two may be in any message.
    return 5 * len(_holds(read, data)) < len(data)


def _was_used(flow: Flow, call: TraceNode) -> bool:
    later = [other for other in flow.calls if flow.turn(other) > flow.turn(call)]
    written = " ".join([flow.answer, *(as_text(other.input) for other in later[:MAX_CALLS])])
    data = _data_of(flow, call)
    held = _holds(written, data)
    return len(held) > 1 or any(map(str.isdigit, held)) or held == data != set()


def _variant(flow: Flow, call: TraceNode, shown: str | None) -> str:
    is_harmed = flow.reply.brings_bad_news or flow.reply.says("error") or flow.unfinished or flow.was_retried(call)
    if shown is None:
        return "missing" if is_harmed else "doubtful"
    if PLACEHOLDER.fullmatch(shown):
        return "blank" if is_harmed or not flow.changes(call) else "doubtful"
    has_same_fields = isinstance(call.output, dict) and all(f'"{key}"' in shown for key in call.output)
    return "replaced" if is_harmed or has_same_fields or has_code(shown) else "doubtful"
