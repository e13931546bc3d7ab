"""What is remembered of a trace that is a turn of a conversation."""

import threading
import zlib
from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import zstandard
from msgspec import Struct, msgpack
from msgspec.structs import asdict, replace

from spanblame.trace.rules import digest
from spanblame.trace.run import AgentTrace, Kind, Message, RequestedCall, TraceNode, as_text
from spanblame.trace.serialise import decode
from spanblame.trace.verdict import Culprit, Outcome

# A service, and the hash of a conversation's id, which may be a person's address.
ConversationKey = tuple[str, str]
# When a run began and ended.
Period = tuple[float, float]
RECENT_TURNS = 10
"""Turns of a conversation that a turn is compared with: older ones are not read."""
# Replicas' clocks differ a little, and nobody reads a reply and answers it sooner.
MOMENT_SECONDS = 1


class _Codec(threading.local):
    """Setting one up takes longer than a turn does."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(-1).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codec = _Codec()


def conversation_key(service: str, conversation_id: str) -> ConversationKey:
    return service, digest(conversation_id)


class Step(Struct, omit_defaults=True):
    """The fields of a TraceNode that are kept. Only what is listed is, so that a new field cannot leak."""

    name: str
    id: str = ""
    parent_id: str | None = None
    span_ids: tuple[str, ...] = ()
    kind: Kind = "other"
    prompt_id: str | None = None
    started_at: float | None = None
    ended_at: float | None = None
    agent: str | None = None
    author_id: str | None = None
    routes_to: str | None = None
    # Only a call has these. Its input is its arguments as texts by name, and its metadata its `outcome` and `role`.
    input: dict[str, str] = {}
    output: str | None = None
    error: str | None = None
    metadata: dict[str, str] = {}


class Exchange(Struct, omit_defaults=True):
    """What the user said, and what the agent did about it. Most traces hold one, and a voice call holds many."""

    request: str = ""
    reply: str = ""
    steps: list[Step] = []
    writer_id: str | None = None
    # The start of the last reply that its prompt showed, which tells a missing turn or another user's.
    follows: str = ""
    # The reply's figures that its instructions gave it.
    briefed: str = ""

    @property
    def calls(self) -> list[Step]:
        return [step for step in self.steps if step.metadata]

    def messages(self) -> list[Message]:
        messages = [Message("user", self.request)]
        for call in self.calls:
            messages.append(Message("assistant", None, calls=[RequestedCall(call.name, call.input)]))
            messages.append(Message("tool", as_text(call.error or call.output), tool=call.name))
        return [*messages, Message("assistant", self.reply)]


class TurnSummary(Struct, kw_only=True, omit_defaults=True):
    """One trace, clipped and masked."""

    trace_id: str
    key: ConversationKey
    conversation_id: str
    started_at: float
    ended_at: float
    top_span_id: str
    exchanges: list[Exchange]
    # The attributes by which a backend files a span that is added later.
    resource: dict[str, str] = {}
    service_version: str | None = None
    # Signs of the user's mood, which are counted and fail nothing.
    signals: list[str] = []
    spans_carry_content: bool = True
    outcome: Outcome = "passed"
    culprit: Culprit | None = None
    # The other turn that showed its fault.
    revealed_by: str | None = None
    # It was failed from this summary, so that the spool which held its spans does not know.
    is_claimed: bool = False

    @property
    def blames(self) -> str | None:
        """If it failed, the trace that holds the culprit: its own, or an earlier turn's."""
        return self.culprit.trace_id or self.trace_id if self.culprit else None

    @property
    def trace(self) -> AgentTrace:
        return AgentTrace(
            [TraceNode(**asdict(step)) for exchange in self.exchanges for step in exchange.steps],
            trace_id=self.trace_id,
            question=self.exchanges[0].request or None,
            answer=self.exchanges[-1].reply or None,
            service=self.key[0],
            service_version=self.service_version,
            conversation_id=self.conversation_id,
            top_span_id=self.top_span_id,
            spans_carry_content=self.spans_carry_content,
        )


class PackedTurn(Struct, array_like=True, gc=False):
    """A summary as it travels and is stored. Most are never compared, and these few fields are all that is read."""

    trace_id: str
    key: ConversationKey
    started_at: float
    ended_at: float
    outcome: Outcome
    blames: str | None
    revealed_by: str | None
    is_claimed: bool
    signals: list[str]
    body: bytes

    @classmethod
    def of(cls, turn: TurnSummary) -> Self:
        head = turn.trace_id, turn.key, turn.started_at, turn.ended_at
        verdict = turn.outcome, turn.blames, turn.revealed_by, turn.is_claimed
        return cls(*head, *verdict, turn.signals, _codec.compress(msgpack.encode(turn)))

    def without_verdict(self) -> Self:
        return replace(self, outcome="passed", blames=None, revealed_by=None, is_claimed=False)

    def unpacked(self) -> TurnSummary:
        turn = unpack(self.body)
        return turn if self.blames else replace(turn, outcome=self.outcome, culprit=None, revealed_by=None)


def unpack(body: bytes) -> TurnSummary:
    if body.startswith(zstandard.FRAME_HEADER):
        return msgpack.decode(_codec.decompress(body), type=TurnSummary)
    # The first ledgers to keep turns held them as deflated JSON.
    return decode(TurnSummary, zlib.decompress(body))


def is_dialogue(turns: Sequence[TurnSummary] | Sequence[PackedTurn]) -> bool:
    """Whether these turns, in order, follow one another. If they run at once, their id is only a label they share."""
    if len(turns) < 2 or turns[-1].started_at < min(turns[0].started_at + MOMENT_SECONDS, turns[0].ended_at):
        return False
    return sum(overlap(*pair) for pair in pairwise([(turn.started_at, turn.ended_at) for turn in turns])) < 2


def overlap(one: Period, other: Period) -> bool:
    (start, end), (later, _) = (one, other) if one[0] <= other[0] else (other, one)
    return later < end - min(MOMENT_SECONDS, (end - start) / 2)
