"""The summary of a turn that other turns are held against: clipped, masked and, if need be, without its words."""

import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from msgspec.structs import replace
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans

from spanblame.engine.finalize import culprit_without_text
from spanblame.evidence.conversation.exchanges import MAX_TEXT_LENGTH, exchanges_of
from spanblame.evidence.facts.flow import Flow
from spanblame.masking import PLACEHOLDER, Mask
from spanblame.settings.privacy import Privacy
from spanblame.trace import Attribution, Message
from spanblame.trace.turn import RECENT_TURNS, Exchange, PackedTurn, TurnSummary, conversation_key
from spanblame_otlp.records import Record, Signal

MAX_STEPS = 40
"""Steps of a turn that other turns are compared with: only the last are kept."""
FILING_KEY = re.compile(r"service\.(name|namespace|version)|deployment\.environment(\.name)?|.*project[._](name|id)")
SIGNALS = ("wants_person", "angry")
# So few that a placeholder's number gives nothing away, and enough to tell one conversation's values apart.
PLACEHOLDER_NUMBERS = 90


def summary_of(flow: Flow, run_mask: Mask) -> TurnSummary | None:
    """None for a trace that is no turn of a conversation."""
    trace = flow.trace
    if not (trace.conversation_id and trace.nodes):
        return None
    exchanges, hidden = exchanges_of(flow, RECENT_TURNS), _Masked(run_mask.renewed(), trace.conversation_id)
    signals, mask = _signals(flow, exchanges), hidden.__getitem__
    for exchange in exchanges:
        del exchange.steps[:-MAX_STEPS]
        _rewrite(exchange, mask, mask)
    started_at = min([step.started_at for step in trace.nodes if step.started_at] or [0])
    return TurnSummary(
        trace_id=trace.trace_id,
        key=conversation_key(trace.service, trace.conversation_id),
        conversation_id=mask(trace.conversation_id),
        started_at=started_at,
        ended_at=max([step.ended_at for step in trace.nodes if step.ended_at] or [started_at]),
        top_span_id=trace.top_span_id,
        exchanges=exchanges,
        service_version=trace.service_version and mask(trace.service_version),
        signals=signals,
        spans_carry_content=trace.spans_carry_content,
    )


def _signals(flow: Flow, exchanges: Sequence[Exchange]) -> list[str]:
    said = [flow.request if part.request == flow.question else flow.read(part.request) for part in exchanges]
    said = [request for request in said if request.says(*SIGNALS)]
    return [cue for cue in SIGNALS if any(request.says(cue) for request in said)] if said else []


def _resource_of(records: Iterable[Record]) -> dict[str, str]:
    """That of the root, or else of the first span."""
    first = None
    for record in records:
        if record.signal is Signal.TRACES:
            if not record.parent_id:
                return _filed_by(record.origin.resource)
            first = first or record
    return _filed_by(first.origin.resource) if first else {}


@lru_cache(maxsize=64)
def _filed_by(resource: bytes) -> dict[str, str]:
    """The others may hold a command line or a host's secrets."""
    pairs = ResourceSpans.FromString(resource).resource.attributes
    return {pair.key: pair.value.string_value[:200] for pair in pairs if FILING_KEY.fullmatch(pair.key)}


def packed(turn: TurnSummary, verdict: Attribution, records: Iterable[Record]) -> PackedTurn:
    return PackedTurn.of(with_verdict(replace(turn, resource=_resource_of(records)), verdict))


def with_verdict(turn: TurnSummary, verdict: Attribution) -> TurnSummary:
    revealed_by = verdict.revealed_by[0] if verdict.revealed_by else None
    return replace(turn, outcome=verdict.outcome, culprit=verdict.top_culprit(), revealed_by=revealed_by)


def storable(whole: PackedTurn, privacy: Privacy) -> PackedTurn:
    if privacy.quotes != "never":
        return whole
    turn = whole.unpacked()
    for exchange in turn.exchanges:
        _rewrite(exchange, lambda _: "", str)
    turn.culprit = turn.culprit and culprit_without_text(turn.culprit)
    return PackedTurn.of(turn)


def messages_of(turns: Sequence[TurnSummary]) -> list[Message]:
    """A message with no text stands for whatever was clipped, masked or not kept."""
    exchanges = [exchange for turn in turns for exchange in turn.exchanges]
    messages = [message for exchange in exchanges for message in exchange.messages()]
    texts = [message.text for message in messages if message.text is not None]
    is_partial = any(not text or len(text) > MAX_TEXT_LENGTH - 100 or PLACEHOLDER.search(text) for text in texts)
    return [Message("user", None), *messages] if is_partial or len(turns) >= RECENT_TURNS else messages


class _Masked(dict[str, str]):
    """Each text's masked form, since steps repeat their names. A value has one placeholder in all of a conversation."""

    def __init__(self, mask: Mask, conversation_id: str) -> None:
        self._mask, self._conversation_id = mask, conversation_id

    def __missing__(self, text: str) -> str:
        masked = text and self._mask(text)
        self[text] = masked = PLACEHOLDER.sub(self._renumbered, masked) if self._mask.hidden else masked
        return masked

    def _renumbered(self, placeholder: re.Match[str]) -> str:
        if (value := self._mask.hidden.get(placeholder[0])) is None:
            return placeholder[0]
        plain = "".join(filter(str.isalnum, value)).lower()
        number = zlib.crc32(f"{self._conversation_id} {plain}".encode(errors="replace")) % PLACEHOLDER_NUMBERS
        return f"{placeholder[0].split()[0]} {10 + number}]"


def _rewrite(exchange: Exchange, text: Callable[[str], str], name: Callable[[str], str]) -> None:
    for step in exchange.steps:
        step.name, step.agent = name(step.name), step.agent and name(step.agent)
        step.prompt_id = step.prompt_id and name(step.prompt_id)
        step.routes_to = step.routes_to and name(step.routes_to)
        if step.metadata:
            # Only its name may show that a value is secret.
            pairs = [(text(key), text(f"{key}: {value}")) for key, value in step.input.items()]
            step.input = {key: pair.removeprefix(f"{key}: ") for key, pair in pairs}
            step.output, step.error = step.output and text(step.output), step.error and text(step.error)
    exchange.request, exchange.reply = text(exchange.request), text(exchange.reply)
    exchange.follows, exchange.briefed = text(exchange.follows), text(exchange.briefed)
