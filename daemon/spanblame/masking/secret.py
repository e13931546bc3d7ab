"""What every way of finding a secret shares."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

PLACEHOLDER = re.compile(r"\[\w+ \d+\]")


class Secret(NamedTuple):
    """A stretch of text to hide. Its kind names its placeholder."""

    start: int
    end: int
    kind: str


class Recogniser(NamedTuple):
    """An RE2 pattern, and what picks the secrets out of a text given the pattern's matches in it."""

    pattern: str
    read: Callable[[str, Iterator[Any]], Iterator[Secret]]
    # What a text must match for `read` to find anything, if that says more than the pattern does.
    sign: str | None = None
