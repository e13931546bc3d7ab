"""Attribute values as Python values. Any of them may be absent, hidden, cut short or of the wrong type."""

import ast
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from pydantic_core import from_json

# What instrumentations write in place of content that they were told not to capture.
HIDDEN = frozenset(("__REDACTED__", "[REDACTED]", "<redacted>", "<REDACTED>", "<elided>", "<not specified>"))
JSON_STARTS = frozenset('{["')
PYTHON_REPR = ("{'", "['", "[{'", "[('")
MAX_REPR_LENGTH = 100_000
"""Characters of a value that is written as Python: it stays text."""
MAX_KEY_DEPTH = 12
MAX_CACHED_LENGTH = 32_000
CACHE_BYTES = 2**22
# What an entry is taken to hold beside its key.
ENTRY_BYTES = 2**11
_SEPARATORS = re.compile(r"[\W_]+")

Key = TypeVar("Key", bound=str | bytes | tuple[str, ...])
Parsed = TypeVar("Parsed")


def attributes(key_values: Sequence[KeyValue]) -> dict[str, Any]:
    # Asking for the usual kinds of value outright is much quicker than asking which kind a value is.
    # So is a loop over a slice, since protobuf ends any other with an exception.
    return {pair.key: (value := pair.value).string_value or value.int_value or plain(value) for pair in key_values[:]}


def plain(value: AnyValue) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [item.string_value or plain(item) for item in value.array_value.values[:]]
    if kind == "kvlist_value":
        return attributes(value.kvlist_value.values)
    if kind == "bytes_value":
        return value.bytes_value.decode(errors="replace")
    return getattr(value, kind) if kind else None


class _Cache(dict[Key, Parsed]):
    """A hit runs no Python. It starts afresh when it is full."""

    def __init__(self, parse: Callable[[Key], Parsed]) -> None:
        self._parse, self._size = parse, 0

    def __missing__(self, key: Key) -> Parsed:
        parsed = self._parse(key)
        length = sum(map(len, key)) if isinstance(key, tuple) else len(key)
        if length <= MAX_CACHED_LENGTH:
            if self._size > CACHE_BYTES:
                self.clear()
                self._size = 0
            self[key] = parsed
            self._size += length + ENTRY_BYTES
        return parsed


def cached(parse: Callable[[Key], Parsed]) -> Callable[[Key], Parsed]:
    """Caches what repeats from trace to trace, such as prompts and tool lists. Large keys would pin too much memory."""
    return _Cache(parse).__getitem__


def text(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, str):
        return None if value in HIDDEN else value
    return str(value) if type(value) in (int, float) else None


def number(value: Any) -> float | None:
    try:
        found = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return found if math.isfinite(found) else None


def count(value: Any) -> int | None:
    if value is None or (type(value) is int and 0 <= value < 2**53):
        return value
    found = number(value)
    return int(found) if found is not None and found >= 0 else None


@cached
def slug(name: str) -> str:
    """A name without case or separators, since a model and a span often spell one name differently."""
    return _SEPARATORS.sub("", name).casefold()


def first(fields: dict[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if key in fields and (value := fields[key]) is not None:
            return value
    return None


def decoded(value: Any) -> Any:
    """What a string holds as JSON or as a Python repr. Anything else comes back as it is."""
    if not isinstance(value, str):
        return value
    if value.lstrip()[:1] not in JSON_STARTS or value == "[REDACTED]":
        return None if value in HIDDEN else value
    try:
        if value.startswith(PYTHON_REPR) and len(value) <= MAX_REPR_LENGTH:
            return from_json(json.dumps(ast.literal_eval(value)), allow_inf_nan=False)
        return from_json(value, allow_inf_nan=False)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        pass
    return value


def mapping(value: Any) -> dict[str, Any]:
    found = decoded(value) if isinstance(value, str) else value
    return found if isinstance(found, dict) else {}


def sequence(value: Any) -> list[Any]:
    found = decoded(value) if isinstance(value, str) else value
    return found if isinstance(found, list) else []


def salvaged(value: Any) -> Any:
    """The readable start of JSON that a length limit cut short. None if the value is anything else."""
    if not isinstance(value, str) or not value.startswith(('{"', "[{", '["')):
        return None
    try:
        from_json(value)
    except ValueError as error:
        if str(error).startswith("EOF"):
            try:
                return from_json(value, allow_partial="trailing-strings", allow_inf_nan=False)
            except ValueError:
                return None
    return None


def indexed(fields: dict[str, Any], prefix: str) -> list[Any]:
    """The list that was flattened into keys such as `prefix0.message.role`."""
    listed: list[Any] = filled(_outline((prefix, *fields)), fields)
    return listed


def filled(outline: Any, fields: dict[str, Any]) -> Any:
    found = outline.copy()
    for place in outline if type(outline) is dict else range(len(outline)):
        item = outline[place]
        found[place] = fields[item] if type(item) is str else filled(item, fields)
    return found


@cached
def _outline(prefix_and_keys: tuple[str, ...]) -> list[Any]:
    return outline(prefix_and_keys[1:], prefix_and_keys[0])


def outline(keys: Iterable[str], prefix: str) -> list[Any]:
    """A flattened list's shape, with each key in the place of its value. Calls have the same keys over and over."""
    tree: dict[str, Any] = {}
    for key in [key for key in keys if key.startswith(prefix)]:
        path = key.removeprefix(prefix).split(".", MAX_KEY_DEPTH)
        branch, leaf = tree, path.pop()
        for name in path:
            if not isinstance(twig := branch.get(name), dict):
                twig = branch[name] = {}
            branch = twig
        branch.setdefault(leaf, key)
    return _listed(tree)


def _listed(branch: dict[str, Any]) -> list[Any]:
    return [_nested(branch[key]) for key in sorted(sorted(filter(str.isdecimal, branch)), key=len)]


def _nested(branch: Any) -> Any:
    if not isinstance(branch, dict):
        return branch
    if "0" in branch:
        return _listed(branch)
    for key, twig in branch.items():
        if isinstance(twig, dict):
            branch[key] = _nested(twig)
    return branch
