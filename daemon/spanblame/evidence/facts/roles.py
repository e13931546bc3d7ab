"""What a call is for. The shape of its arguments and result speaks first, and its name and description after."""

import re
from functools import lru_cache
from typing import Literal

from spanblame.evidence.facts.commands import in_workspace, is_command
from spanblame.evidence.facts.results import arguments_of, hits_in, is_empty, query_of, texts
from spanblame.evidence.text.words import is_prose, terms
from spanblame.language.lexicon import ENGLISH, cues_in, language_of, plain, technical_cues_in
from spanblame.trace import ToolDefinition, TraceNode

Role = Literal["documents", "records", "action", "command"]

CHANGING, READING = frozenset({"changes", "sends"}), frozenset({"reads", "searches"})
SQL = re.compile(
    r"\s*(?:(?:select|with|match)\b.*\b(?:from|return)\b|(?P<writes>insert into|update \S+ set|delete from))",
    re.IGNORECASE | re.DOTALL,
)
# PromQL, GraphQL, a filter, an address or a path.
NOT_FREE_TEXT = re.compile(r"[{}=|@\\*]|\w\(|://|\w_\w|^\S*/")
KEY_NAME = re.compile(r"(?:^|_)(?:name|id|title|slug|key)$")
MEMORY = re.compile(r"(?<! in) memor(?:y|ies) ")
# A name or a label has fewer words than a passage.
MIN_PASSAGE_LENGTH = 20


def role_of(call: TraceNode, language: str | None = None) -> Role:
    """`language` is the run's, which a tool's name may be in."""
    if call.kind == "retrieve" or call.documents is not None:
        # A user's memories start out empty, and are on any subject.
        return "records" if is_memory(call) else "documents"
    if is_command(call) or in_workspace(call):
        return "command"
    if statement := SQL.match(query := query_of(call)):
        return "action" if statement["writes"] else "records"
    verb = verb_cues(call, language)
    if verb.isdisjoint(CHANGING) and _searches_documents(call, query, language):
        return "documents"
    return "records" if verb & READING and not verb & CHANGING else "action"


def acts(tool: TraceNode | ToolDefinition, language: str | None = None) -> bool:
    """A tool is taken to change something, unless its name or the verb of its description says that it reads."""
    verb = verb_cues(tool, language)
    return bool(verb & CHANGING or not verb & READING)


def verb_cues(tool: TraceNode | ToolDefinition, language: str | None) -> frozenset[str]:
    return _verb_cues(tool.name, _description(tool), language)


@lru_cache(maxsize=1024)
def _verb_cues(name: str, description: str, language: str | None) -> frozenset[str]:
    """The verb in its name, which may follow a service's, or else the one that opens its description."""
    words = plain(name.rpartition("__")[2]).split()
    cues = technical_cues_in(" ".join(words), language)
    # In `refund_status` and `get_transfer`, the word for a deed is a noun.
    if "changes" in cues or cues & READING:
        return cues & (CHANGING if "changes" in cues else READING)
    after_a_service = cues_in(" ".join(words[1:]), ENGLISH) if len(words) > 2 else frozenset()
    if named := (cues | after_a_service) & CHANGING:
        return named
    # Scripts without spaces tend to put the verb last.
    return technical_cues_in(description.partition(" ")[0][-16:], language_of(description) or language)


def is_memory(call: TraceNode) -> bool:
    return "memor" in call.name.lower() and bool(MEMORY.search(plain(call.name)))


def purpose_of(tool: TraceNode | ToolDefinition) -> str:
    return f"{tool.name} {_description(tool)}"


def subject_of(tool: TraceNode | ToolDefinition) -> set[str]:
    """The terms of its name, apart from a verb of reading."""
    return terms(" ".join(word for word in plain(tool.name).split() if "reads" not in cues_in(word, ENGLISH)))


def purpose_cues(tool: TraceNode | ToolDefinition, language: str | None) -> frozenset[str]:
    return _purpose_cues(tool.name, _description(tool), language)


@lru_cache(maxsize=1024)
def _purpose_cues(name: str, description: str, language: str | None) -> frozenset[str]:
    named = technical_cues_in(name, language)
    return named | technical_cues_in(description, language_of(description) or language or ENGLISH)


def _description(tool: TraceNode | ToolDefinition) -> str:
    definition = tool.definition if isinstance(tool, TraceNode) else tool
    return (definition and definition.description) or ""


def _searches_documents(call: TraceNode, query: str, language: str | None) -> bool:
    """It looks for passages by free text, as against records by a key, a name or a formal query."""
    if not (is_prose(query) or query.isalpha()) or NOT_FREE_TEXT.search(query):
        return False
    purpose = purpose_cues(call, language)
    keys = " ".join(map(str, call.output)) if isinstance(call.output, dict) else ""
    if "knowledge" not in purpose and "records" in purpose | technical_cues_in(keys, ENGLISH):
        return False
    if is_memory(call) or not ({"knowledge", "searches"} <= purpose or _could_be_passages(call)):
        return False
    keys = " ".join(str(key) for key, value in arguments_of(call).items() if value == query)
    if KEY_NAME.search(keys):
        return False
    if "searches" in technical_cues_in(keys, language) or {"knowledge", "searches"} <= purpose:
        return True
    # A phrase has a word in lower case, where a name has none.
    is_phrase = is_prose(query) and (query[0].islower() or len(query.split()) > 2) and not query.istitle()
    return len(texts(call.input)) == 1 and ("knowledge" in purpose or (is_phrase and hits_in(call.output) is not None))


def _could_be_passages(call: TraceNode) -> bool:
    if call.output is None or is_empty(call):
        return True
    first = (hits_in(call.output) or [call.output])[0]
    return any(is_prose(text) and len(text.encode(errors="ignore")) >= MIN_PASSAGE_LENGTH for text in texts(first))
