"""Finds a run's question and its answer."""

import re
from itertools import chain

from msgspec import UNSET

from spanblame.dialects.payloads.conversation import answered, asked
from spanblame.dialects.payloads.messages import joined, turns
from spanblame.dialects.payloads.tools import documents, unwrapped
from spanblame.dialects.step import WORK, Step

FAREWELL = re.compile(
    r"\b(?:(?:good)?bye|thanks?|cheers|that.s (?:all|it)|see you|danke|dank|tschüss|wieder(?:sehen|hören)|merci|revoir"
    r"|gracias|adi[oó]s|hasta luego|obrigad[oa]|tchau|grazie|ciao|arrivederci|bedankt|doei|tack|hej då|dzięk\w+|děkuj\w"
    r"|do widzenia|teşekkür\w*|terima kasih|cảm ơn|спасибо|до свидания|дякую)\b"
    r"|شكر|مع السلامة|धन्यवाद|ありがとう|さようなら|谢谢|謝謝|再见|再見|감사|고마워|안녕히",
    re.IGNORECASE,
)
# A question or a figure shows that the turn was more than a goodbye.
SUBSTANCE = re.compile(r"[?？؟\d]")
PASSAGE_START_LENGTH = 30
MAX_FAREWELL_WORDS = 8
MAX_FAREWELL_REPLY_LENGTH = 160


def request_of(step: Step) -> str | None:
    if step.request is UNSET:
        step.request = asked(step.input)
    return step.request


def response_of(step: Step) -> str | None:
    if step.response is UNSET:
        step.response = answered(step.output)
    return step.response


def question(steps: list[Step]) -> str | None:
    """What the outermost span around the first piece of work was given, or else what the first model call was."""
    work = [step for step in steps if step.kind in WORK]
    start = next((step for step in work if step.kind != "agent"), work[0])
    for step in start.lineage():
        if step.kind in {"agent", "other"} and (said := request_of(step)):
            return said
    if (first_agent := next((step for step in work if step.kind == "agent"), None)) and request_of(first_agent):
        return request_of(first_agent)
    calls = [step for step in work if step.kind == "reason"]
    # A call with no agent or instructions may be a selector, whose prompt wraps the request in other words.
    # And a voice agent speaks first, before anything was asked.
    prompts = map(request_of, chain(filter(_is_instructed, calls), calls[:1]))
    prompt = next(filter(None, prompts), None)
    # A pipeline looks the request up, and then wraps it in what it found.
    query = request_of(start) if start.kind == "retrieve" else None
    return query if query and (not prompt or _wraps(prompt, query, start)) else prompt


def _wraps(prompt: str, query: str, retrieval: Step) -> bool:
    """Whether the prompt is a template around the query, as against a long request of which the query is a part."""
    found = [document.text for document in documents(unwrapped(retrieval.output)[0]) or () if document.text]
    if found and query in prompt:
        return any(passage.strip()[:PASSAGE_START_LENGTH] in prompt for passage in found)
    # With nothing found to go by, a template is known by its giving the query the end of a line.
    _, holds, after = prompt.rpartition(query)
    return bool(holds) and not any(map(str.isalnum, after.partition("\n")[0].partition("<")[0]))


def answer(steps: list[Step]) -> str | None:
    """What the outermost span around the last piece of work gave back, or else the last reply."""
    delegated: set[Step | None] = set()
    work = []
    for step in steps:
        if step.parent and (step.parent.kind in ("tool", "retrieve") or step.parent in delegated):
            delegated.add(step)
        elif step.kind in WORK:
            work.append(step)
    calls, last = [step for step in work if step.kind != "agent"], work[-1]
    # A span around a goodbye gives back the goodbye.
    around_closing: set[Step] = set()
    while _ends_in_goodbye(calls[-2:]):
        around_closing.update(calls.pop().lineage())
        last = calls[-1]
    for step in last.lineage():
        if step.kind in {"agent", "other"} and step not in around_closing and (said := response_of(step)):
            return said
        if step.error is not None and step.parent is None:
            return None
    if last.kind != "reason" or (last.error is not None and not last.output):
        return None
    replies = last.replies
    if not replies or replies[-1].calls or replies[-1].hidden:
        return None
    return joined(replies) or ""


def _ends_in_goodbye(calls: list[Step]) -> bool:
    """Whether the second of two model calls is a turn of its own, which only answers the user's goodbye."""
    if len(calls) < 2 or not (calls[0].kind == calls[1].kind == "reason" and calls[0].error is calls[1].error is None):
        return False
    reply = joined(calls[1].replies)
    if not reply or len(reply) > MAX_FAREWELL_REPLY_LENGTH or re.search(r"\d", reply):
        return False
    said = request_of(calls[1]) or ""
    is_farewell = len(said.split()) <= MAX_FAREWELL_WORDS and FAREWELL.search(said) and not SUBSTANCE.search(said)
    return bool(is_farewell) and said != request_of(calls[0])


def _is_instructed(call: Step) -> bool:
    return bool(call.agent or call.system or any(turn.role == "system" for turn in turns(call.input, "user") or ()))
