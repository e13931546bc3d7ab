"""The dialects that are built in, and those that other packages add."""

import logging
from functools import cache
from importlib.metadata import entry_points
from itertools import compress, repeat
from typing import get_args

from stringzilla import contains

from spanblame.dialects.build import errors
from spanblame.dialects.conventions import (
    agentcore,
    genai,
    langfuse,
    langsmith,
    mcp,
    mlflow,
    openinference,
    openlit,
    openllmetry,
    vercel,
)
from spanblame.dialects.frameworks import (
    adk,
    crewai,
    dify,
    genkit,
    haystack,
    langgraph,
    llamaindex,
    microsoft,
    openai_agents,
    pydantic_ai,
    smolagents,
    spring_ai,
    strands,
)
from spanblame.dialects.frameworks.coding import claude_code, gemini_cli
from spanblame.dialects.frameworks.voice import livekit, pipecat
from spanblame.dialects.payloads.values import cached
from spanblame.dialects.span import Span
from spanblame.dialects.step import HAS_EVENTS, Dialect, Step
from spanblame.trace.run import Kind
from spanblame_otlp.records import Record

ENTRY_POINT_GROUP = "spanblame.dialects"
# The first to know a field sets it. Many borrow GenAI keys, so GenAI comes after those with a kind of their own.
CONVENTIONS = (openinference, vercel, mcp, langsmith, langfuse, mlflow, dify, openlit, genai, agentcore, openllmetry)
# These have a vocabulary of their own, which says what a span is and whether it failed.
EMITTERS = (claude_code, gemini_cli, genkit, haystack, livekit, pipecat)
# These correct what their convention said, errors included.
QUIRKS = (adk, crewai, langgraph, llamaindex, microsoft, openai_agents, pydantic_ai, smolagents, spring_ai, strands)
BUILT_IN: tuple[Dialect, ...] = tuple(module.DIALECT for module in (*CONVENTIONS, *EMITTERS, errors, *QUIRKS))

log = logging.getLogger(__name__)


def is_agent_record(record: Record) -> bool:
    """Whether a dialect may recognise the record. It looks only at bytes, and errs towards yes."""
    return record.holds_any(agent_markers())


def dialects_for(span: Span) -> tuple[Dialect, ...]:
    return _dialects_with((span.scope, span.name, *span.attributes, HAS_EVENTS if span.events else ""))


@cached
def _dialects_with(shape: tuple[str, ...]) -> tuple[Dialect, ...]:
    owners, signs = _signs()
    words = " ".join(["", *shape]).encode(errors="replace")
    return tuple(dict.fromkeys(compress(owners, map(contains, repeat(words), signs))))


@cache
def _signs() -> tuple[list[Dialect], list[bytes]]:
    owners = [dialect for dialect in dialects() for _ in dialect.signs]
    return owners, [sign.encode() for dialect in dialects() for sign in dialect.signs]


@cache
def dialects() -> tuple[Dialect, ...]:
    added = []
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            added.append(_isolated(entry.name, entry.load()))
        except Exception as error:
            log.warning("The dialect %s did not load (%s), and is left out.", entry.name, error)
    return (*added, *BUILT_IN)


@cache
def agent_markers() -> tuple[bytes, ...]:
    markers = (marker.encode() for dialect in dialects() for marker in dialect.markers)
    return tuple(sorted(markers, key=lambda marker: marker != b"gen_ai."))


def _isolated(name: str, dialect: object) -> Dialect:
    if not isinstance(dialect, Dialect) or not all(isinstance(marker, str) for marker in dialect.markers):
        raise TypeError("it is not a spanblame.dialects.Dialect with text markers")
    has_failed = False

    def read(step: Step) -> None:
        nonlocal has_failed
        try:
            dialect.read(step)
            if step.kind not in (None, *get_args(Kind)):
                step.kind = None
                raise ValueError
        except Exception as error:
            # The message may hold trace text, which stays out of the log.
            if not has_failed:
                log.warning("The dialect %s raised %s. It is skipped wherever it does.", name, type(error).__name__)
            has_failed = True

    return Dialect(dialect.markers, read)
