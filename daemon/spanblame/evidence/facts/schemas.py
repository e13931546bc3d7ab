"""Checks arguments against a tool's declared JSON Schema, which comes from a trace and so may be hostile."""

import json
from collections.abc import Iterator
from contextvars import ContextVar
from functools import cache, lru_cache
from itertools import islice
from typing import Any

import re2

from spanblame.trace import TraceNode, as_text

MAX_REFERENCES = 200
"""References followed in a tool's schema: the check stops."""
MAX_VIOLATIONS = 3
# These can cost far more than the size of their input, and no tool's contract rests on them.
UNCHECKED = ("$dynamicRef", "uniqueItems", "unevaluatedItems", "unevaluatedProperties", "patternProperties")
QUIET = re2.Options()
QUIET.log_errors = False
_references_followed: ContextVar[int] = ContextVar("references_followed")


def violations(call: TraceNode) -> list[str]:
    """How the call's arguments break its schema. Nothing if they fit, or if either is unknown or unusable."""
    schema = call.definition and call.definition.parameters
    return breaches(schema, call.input) if schema and is_checkable(call) and not call.metadata.get("clipped") else []


def is_checkable(call: TraceNode) -> bool:
    return bool(call.definition and call.definition.parameters and isinstance(call.input, dict))


def breaches(schema: dict[str, Any], value: Any) -> list[str]:
    _references_followed.set(0)
    try:
        errors = islice(_validator(as_text(schema)).iter_errors(value), MAX_VIOLATIONS)
        return [": ".join([*map(str, error.absolute_path), error.message]) for error in errors]
    except Exception:  # A malformed schema can raise anything.
        return []


@lru_cache(maxsize=128)
def _validator(schema: str) -> Any:
    from referencing import Registry

    # An empty registry fetches nothing.
    return _validator_class()(json.loads(schema, object_hook=_disarmed), registry=Registry())


@cache
def _validator_class() -> Any:
    # It takes long to import, and only a call that went wrong needs it.
    from jsonschema import Draft202012Validator, ValidationError, validators

    def reference(*arguments: Any) -> Any:
        _references_followed.set(_references_followed.get() + 1)
        if _references_followed.get() > MAX_REFERENCES:
            raise RecursionError
        return Draft202012Validator.VALIDATORS["$ref"](*arguments)

    def pattern(_: Any, expression: str, value: Any, __: Any) -> Iterator[ValidationError]:
        if isinstance(value, str) and not re2.search(expression, value, QUIET):
            yield ValidationError(f"{value!r} does not match {expression!r}")

    return validators.extend(Draft202012Validator, {"$ref": reference, "pattern": pattern})  # type: ignore[no-untyped-call]


def _disarmed(part: dict[str, Any]) -> dict[str, Any]:
    # `$schema` would bring back a stock validator, with Python's backtracking regular expressions.
    dropped = ("$schema", *UNCHECKED, *(["additionalProperties"] if "patternProperties" in part else []))
    kept = {key: value for key, value in part.items() if key not in dropped}
    # Some providers spell types in capitals.
    return kept | {"type": kept["type"].lower()} if isinstance(kept.get("type"), str) else kept
