"""The one way between our dataclasses and JSON data. It follows their fields, so a new field needs only a default."""

from dataclasses import MISSING, fields
from functools import cache
from typing import Any, TypeVar

import msgspec

from spanblame.trace.errors import InputError

# Raise it when an older release would misread what this one writes. A new field needs no new version.
VERSION = 2
SCALARS = frozenset((str, int, float, bool))
Data = TypeVar("Data")


def dump(data: Any, *, without: tuple[str, ...] = ()) -> dict[str, Any]:
    """Leaves out the fields that have their default, and those that are not part of the data's identity."""
    found = {}
    for name, default, is_any in _fields(type(data), without):  # type: ignore[arg-type]
        if (value := getattr(data, name)) != default:
            found[name] = value if is_any or type(value) in SCALARS else _plain(value)
    return found


def load(kind: type[Data], dumped: Any) -> Data:
    """Checks every type, and raises ValueError. A key that is no field is ignored."""
    return msgspec.convert(dumped, kind, strict=False)


def encode(data: Any) -> bytes:
    """JSON with every field. Raises ValueError for an unpaired surrogate."""
    return msgspec.json.encode(data)


def decode(kind: type[Data], encoded: bytes) -> Data:
    """As `load`, from JSON."""
    return msgspec.json.decode(encoded, type=kind)


def check_version(version: int, what: str) -> None:
    if version > VERSION:
        raise InputError(f"{what} was written by a newer spanblame; upgrade to read it")


def _plain(value: Any) -> Any:
    if type(value) in (list, tuple):
        return [item if type(item) in SCALARS else _plain(item) for item in value]
    return dump(value) if hasattr(type(value), "__dataclass_fields__") else value


@cache
def _fields(kind: type, without: tuple[str, ...]) -> list[tuple[str, Any, bool]]:
    return [
        (field.name, field.default if field.default_factory is MISSING else field.default_factory(), field.type is Any)
        for field in fields(kind)
        if field.compare and field.name not in without
    ]
