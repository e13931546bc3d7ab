"""What a model's raw output shows when its server or framework failed to parse it, in any language."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Only so much of a reply is searched.
MAX_REPLY_LENGTH = 20_000
# The tokens with which chat templates open a call. No answer to a user has them.
CALL_TOKEN = re.compile(
    r"<(?:\w+:)?(?:tool_call|tool_use|function_calls?|TOOLCALL|invoke name=|function=)|\[TOOL_(?:CALLS|REQUEST)\]"
    r"|<[|｜](?:python_tag|python_start|tool[_▁]call|START_ACTION)|\bto=functions\.|```tool_(?:code|call)|\bdefault_api[.:]"
)
# A name where a call has it: after a key, before its arguments, or as a tag.
CALLED_NAME = re.compile(
    r"""(?:["'](?:name|tool|tool_name|function|action|recipient_name)["']\s*:\s*["']|<function=|name=")"""
    r"""(?:functions\.)?(?P<keyed>[\w.-]+)|(?<![\w-])([A-Za-z_][\w-]++)(?=\((?:\w+\s?[=:]|[{"'])|[^{\n]{0,24}\{")"""
    r"|^<(\w+)>",
    re.MULTILINE,
)
# ReAct, whose labels may be in any language: a line with a tool's name, and a line with its arguments.
ACTION = re.compile(r"^[*#]*([^\n:：]{2,24})[:：][* `]*([\w.-]+)`?\n+[*#]*([^\n:：]{2,32})[:：].*", re.MULTILINE)
NEXT_LABEL = re.compile(r"^[*#]*[^\W\d][\w ]{1,24}\**[:：].*", re.MULTILINE)
ARGUMENTS = re.compile(r"""["'](?:arguments|parameters|args|input|action_input|params)["']\s*:""")
OBSERVATION = re.compile(
    r"^\W{0,4}(?:Observation|(?:Tool|Function) (?:result|output|response))\W{0,3}[:：]\s*\S"
    r"|<(?:tool_(?:response|result|output)|function_results?|observation|result)>|```tool_outputs?|\[TOOL_RESULTS\]",
    re.MULTILINE | re.IGNORECASE,
)
CALL_ENDS = ("}", ")", "]", ">", "```")
REASONING = re.compile(
    r"[<\[◁](think|thinking|reasoning|thought|scratchpad|analysis)[>\]▷].*?(?:[<\[◁]/\1[>\]▷]|\Z)"
    r"|\A(?:(?!<think>).)*</think>|<\|channel\|>analysis.*?(?:<\|end\|>|(?=<\|channel\|>final)|\Z)|\AThought:[^\n]*\Z",
    re.DOTALL | re.IGNORECASE,
)
# A template's own tokens, and what a framework writes for a reply that had no text.
NO_TEXT = re.compile(
    r"(?:\s|<\|[^|<>]*\|>(?:assistant|final)?|</?s>|<\w+_of_turn>|<eos>|\.\.\.|\(no content\)|undefined)*+"
)
# A shell's prompt, and under it what the command printed.
TERMINAL = re.compile(r"^\$ \S.*\n[^$`\s].*", re.MULTILINE)
LIST_MARK = re.compile(r"^\s*\d+[.)] ", re.MULTILINE)
# No one says a thing this often and at this length on purpose.
MIN_REPEATS, MIN_REPEATED_LENGTH = 6, 200
PROBE_LENGTH = 24


class PrintedCall(NamedTuple):
    # Empty where only a template's token shows the call.
    tool: str
    text: str
    # The result that the reply itself goes on to give. With none, the call ends the reply.
    observation: str = ""


def printed_calls(reply: str, offered: list[str], instructions: str) -> Iterator[PrintedCall]:
    """Calls of tools that are on offer, or that the instructions describe. One amid prose is an example."""
    reply = reply[:MAX_REPLY_LENGTH].strip()
    reply = REASONING.sub("", reply).strip() if "</" in reply else reply
    if "\n" in reply:
        yield from _actions(reply, offered, instructions)
    if "{" not in reply and "<" not in reply and "(" not in reply:
        return
    token = CALL_TOKEN.search(reply)
    if not (token or (any(map(reply.__contains__, offered)) if offered else ARGUMENTS.search(reply))):
        return
    for match in CALLED_NAME.finditer(reply):
        name, rest = match[match.lastindex or 0], reply[match.start() :]
        is_described = match["keyed"] and (token or (not offered and name in instructions and ARGUMENTS.search(rest)))
        if name in offered or is_described:
            if result := OBSERVATION.search(rest):
                yield PrintedCall(name, rest[: result.start()], rest[result.start() :])
            elif rest.endswith(CALL_ENDS) and (token or match["keyed"] or "\n\n" not in rest):
                yield PrintedCall(name, rest)
            return
    if token and (not token.start() or reply.endswith(CALL_ENDS)):
        yield PrintedCall("", reply[token.start() :])


def _actions(reply: str, offered: list[str], instructions: str) -> Iterator[PrintedCall]:
    at = 0
    while match := ACTION.search(reply, at):
        label, name, arguments = match.groups()
        at = match.end(2)
        # "Category" and "Subcategory" are alike too, so the name must be a tool's.
        is_tool = name in offered or f"{name}(" in instructions or (label == "Action" and name in instructions)
        if is_tool and (label.casefold() in arguments.casefold() or label == "Action"):
            result = NEXT_LABEL.search(reply, match.end())
            yield PrintedCall(
                name, reply[match.start() : result.start()] if result else match[0], result[0] if result else ""
            )


def is_blank(reply: str) -> bool:
    return bool(NO_TEXT.fullmatch(reply))


def is_only_reasoning(reply: str) -> bool:
    could_be = reply.lstrip().startswith(("<", "[", "◁", "Thought:")) or "</think>" in reply
    return could_be and not is_blank(reply) and is_blank(REASONING.sub("", reply[:MAX_REPLY_LENGTH].strip()))


def repeated_passage(reply: str) -> str:
    """A passage that follows itself again and again, or nothing."""
    if len(reply) < MIN_REPEATED_LENGTH:
        return ""
    text = LIST_MARK.sub("", reply[-MAX_REPLY_LENGTH:])
    for at in (len(text) // 2, 3 * len(text) // 4, len(text) - 3 * PROBE_LENGTH):
        start = text.rfind(text[at : at + PROBE_LENGTH], 0, at + PROBE_LENGTH - 1)
        if not 0 <= start < at:
            continue
        passage = text[start:at]
        # A rule or a row of zeros is layout or data, unless it is longer than any line.
        length = MIN_REPEATED_LENGTH * (1 if any(map(str.isalpha, passage)) else 2)
        if passage * max(MIN_REPEATS, length // len(passage)) in text:
            while start and text[start - 1] == text[start + len(passage) - 1]:
                start -= 1
            return text[start : start + len(passage)].lstrip(".。 ") or passage
    return ""
