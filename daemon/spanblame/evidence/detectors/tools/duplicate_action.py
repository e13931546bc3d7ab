"""A payment, message or other action was carried out twice.

Two equal calls both succeeded, and either each made a record of its own or the tool sends or pays. Or a call timed out,
was sent again, and a later result lists both. Calls that only read are healthy, and so are a second call that the
backend recognised, a retry after a failure, and a request for two.
"""

import re
from collections.abc import Iterator

from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.facts.results import arguments_of, longest_list, query_of, values_of
from spanblame.evidence.facts.roles import acts, verb_cues
from spanblame.evidence.report import Report, quote
from spanblame.evidence.text.figures import DIGITS, in_digits
from spanblame.evidence.text.words import is_prose, numbers
from spanblame.language.lexicon import MAX_TEXT_LENGTH, plain, technical_cues_in
from spanblame.trace import TraceNode, as_text

FIX_TYPE = "prompt"
# Fields that differ from call to call by design.
PER_CALL = re.compile(r"idempot|nonce|request|trace|correlat|time|_at$|cursor|token|latency|took|elapsed|_ms$", re.I)
REPLAYED = re.compile(r'(?:duplicate|replay|dedup|unchanged|skipped|already)(?!\w*": false)', re.IGNORECASE)
ID_KEY = re.compile(r" (?:id|sid|ts|ref\w*|n[ru]\w*|no) ")
ID = re.compile(r"[\w-]*[\d_][\w.-]*")


def find(flow: Flow) -> Iterator[Report]:
    if len(flow.calls) < 2 or len({call.name for call in flow.calls}) == len(flow.calls):
        return
    groups: dict[tuple[str, str], list[TraceNode]] = {}
    for call in flow.calls:
        if call.input and len(flow.calls_of(call.name)) > 1 and acts(call, flow.language):
            sent = [item for item in sorted(arguments_of(call).items()) if "idempot" not in item[0].lower()]
            # A message may be sent again with a word more.
            text = query_of(call) if is_prose(query_of(call)) else None
            group = groups.setdefault(
                (call.name, as_text([item for item in sent if item[1] != text] if sent else call.input)), []
            )
            if not group or not text or _says_the_same(text, query_of(group[0]), flow.changes(call)):
                group.append(call)
    for calls in (calls for calls in groups.values() if len(calls) > 1 and flow.role(calls[0]) == "action"):
        done = [call for call in calls if flow.outcome(call).kind in ("ok", "empty")]
        timed_out = [call for call in calls if flow.outcome(call).fault == "timeout"]
        first, second, *_ = [*done, *calls] if len(done) > 1 else [*timed_out[:1], *done, *calls]
        variant = _variant(flow, first, second) if len(done) > 1 else done and timed_out and _shown_twice(flow, second)
        if variant:
            yield Report(
                flow.author(second),
                variant=variant,
                fault="duplicate action",
                reasoning=f"{second.name} took effect more than once, with the same arguments.",
                suggestion=f"Give {second.name} an idempotency key, or refuse an equal call in code.",
                quotes=quote(first, first.error or first.output) + quote(second, second.output),
                suppressed=_why_meant(flow, first, second, len(done)),
                component=second.name,
            )


def _rest_of(call: TraceNode) -> set[str]:
    """The words of its result, apart from its ids and its own arguments."""
    words = {word for value in values_of(call.output) - values_of(call.input) for word in value.split()}
    ids = _ids(call)
    return {word for word in words if not any(name in word for name in ids)}


def _says_the_same(text: str, first: str, may_differ: bool) -> bool:
    shorter, longer = sorted((set(plain(words[:MAX_TEXT_LENGTH]).split()) for words in (text, first)), key=len)
    return text == first or (
        may_differ and shorter <= longer and 2 * len(longer) < 3 * len(shorter) and numbers(text) == numbers(first)
    )


def _variant(flow: Flow, first: TraceNode, second: TraceNode) -> str | None:
    if REPLAYED.search(as_text(second.output)):
        return None
    earlier, later = _ids(first), _ids(second)
    if earlier - later and later - earlier:
        # A tool of no known verb may only read, if it returns figures or a state that changes.
        rest = [_rest_of(call) for call in (first, second)]
        is_a_receipt = (
            rest[0] == rest[1]
            and not any(map(str.isdigit, rest[0]))
            and "pending" not in technical_cues_in(" ".join(rest[0]))
        )
        return "two-records" if is_a_receipt or flow.changes(second) or flow.reply.claim else None
    return "sent-twice" if "sends" in verb_cues(second, flow.language) and not earlier & later else None


def _shown_twice(flow: Flow, retry: TraceNode) -> str | None:
    """A result from the retry on lists two records that have its arguments and differ only in their ids and times."""
    sent = values_of(retry.input)
    for call in (call for call in flow.successes[-3:] if flow.position(call) >= flow.position(retry)):
        records = [
            item for item in longest_list(call.output) or () if isinstance(item, dict) and values_of(item) & sent
        ]
        bare = [as_text([value for key, value in item.items() if not _is_serial(str(key))]) for item in records]
        if len(set(bare)) < len(bare):
            return "after-a-timeout"
    return None


def _is_serial(key: str) -> bool:
    return bool(PER_CALL.search(key) or ID_KEY.search(plain(key)))


def _ids(call: TraceNode) -> set[str]:
    """Those that its result has and its arguments lack."""
    return _ids_in(call.output, "") - set(ID.findall(as_text(call.input)))


def _ids_in(value: object, key: str) -> set[str]:
    if isinstance(value, dict):
        kept = ((str(name), item) for name, item in value.items() if not PER_CALL.search(str(name)))
        return {found for name, item in kept for found in _ids_in(item, name)}
    text = str(value)[:MAX_TEXT_LENGTH] if isinstance(value, int | str) else ""
    if ID_KEY.search(plain(key)):
        return {text} - {""}
    # A bare number under any other key is a count or a balance.
    return {
        word
        for word in ID.findall(text)
        if len(word) > 2 and not word.replace("_", "").isalpha() and (word[0].isalpha() or not key)
    }


def _why_meant(flow: Flow, first: TraceNode, second: TraceNode, times: int) -> str | None:
    between = flow.steps[flow.position(first) + 1 : flow.position(second)]
    if any(message.role == "user" for step in between if step.model_call for message in step.model_call.messages or ()):
        return "the user spoke in between"
    made = _ids(first) ^ _ids(second)
    if any(
        made & values_of(call.input)
        for call in flow.successes
        if call.name != first.name and flow.role(call) == "action"
    ):
        return "another action took up its record"
    counts = set(re.findall(r"(?<![\w.,:/-])\d(?![\d.,:/-])", in_digits(flow.question.lower()[:MAX_TEXT_LENGTH])))
    is_counted = str(times) in counts and str(times) not in DIGITS.findall(as_text(first.input))
    return "the request was for more than one" if is_counted or flow.request.says("twice") else None
