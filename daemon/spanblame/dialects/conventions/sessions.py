"""The id that the turns of one conversation share, under each emitter's key."""

from collections.abc import Iterable

from spanblame.dialects.columns import parse_span
from spanblame.dialects.payloads.values import decoded, text
from spanblame.dialects.step import Step
from spanblame_otlp.records import Record, Signal

# Where applications pass metadata of their own. `langsmith.trace.session_id` is no such key: it names a project.
METADATA_PREFIXES = (
    *("traceloop.association.properties", "langsmith.metadata", "ai.telemetry.metadata"),
    *("langfuse.trace.metadata", "langfuse.observation.metadata"),
)
METADATA_NAMES = ("conversation", "thread", "session", "chat")
# The narrowest come first, since a session may hold several conversations.
KEYS = (
    *("gen_ai.conversation.id", "conversation.id", "spring.ai.chat.client.conversation.id"),
    *("session.id", "gen_ai.session.id", "langfuse.session.id", "anthropic.session.id", "gcp.vertex.agent.session_id"),
    "genkit:sessionId",
    *(f"{prefix}.{name}{end}" for name in METADATA_NAMES for prefix in METADATA_PREFIXES for end in ("_id", "Id")),
)
RANKS = {key: rank for rank, key in enumerate(KEYS)}
MARKERS = (
    b"conversation.id",
    b"session.id",
    *(f"{name}{end}".encode() for name in METADATA_NAMES for end in ("_id", "Id")),
)
PLACEHOLDERS = ("", "default", "unknown", "none", "null", "undefined")
MAX_ID_LENGTH = 256
"""Characters of a conversation id: it is ignored."""


def conversation_id(steps: Iterable[Step]) -> str | None:
    """The first span that has one decides, since a sub-agent may have a conversation of its own."""
    for step in steps:
        fields = step.span.attributes
        if step.conversation_id is None and RANKS.keys().isdisjoint(fields.keys()):
            continue
        keys = sorted(filter(RANKS.__contains__, fields), key=RANKS.__getitem__)
        for value in (*map(fields.get, keys), step.conversation_id):
            if found := _as_id(value):
                return found
    return None


def conversation_id_of(record: Record) -> str | None:
    """The id in a span's own attributes, before its trace is read. It is empty if only a dialect could find one."""
    if record.signal is not Signal.TRACES or not record.holds_any(MARKERS):
        return None
    fields = parse_span(record.payload, RANKS.__contains__)[1]
    return next(filter(None, (_as_id(fields[key]) for key in sorted(fields, key=RANKS.__getitem__))), "")


def _as_id(value: object) -> str | None:
    found = text(decoded(value))
    return found if found and found.lower() not in PLACEHOLDERS and len(found) <= MAX_ID_LENGTH else None
