"""Finds the secrets in a text. One pass says which recognisers could find any, and most texts need none."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import re2

from spanblame.masking.keyed import KEYED
from spanblame.masking.numbers import NUMBERS
from spanblame.masking.secret import PLACEHOLDER, Secret
from spanblame.masking.shapes import SHAPES

# Of two that find the same stretch, the earlier names it.
RECOGNISERS = (*SHAPES, *NUMBERS, *KEYED)
ESCAPED_CHARACTER = re.compile(r"\\u([0-9a-fA-F]{4})")
MAX_CACHED_LENGTH = 10_000


def secrets_in(text: str) -> Sequence[Secret]:
    """They may overlap. The text must be well formed."""
    return _remembered(text) if len(text) <= MAX_CACHED_LENGTH else _search(text)


def may_hold_secrets(text: str) -> bool:
    """It errs towards yes, and says so of a text that is not well formed."""
    try:
        return bool(_prefilter().Match(_unescaped(text).encode()))
    except UnicodeError:
        return True


def _search(text: str) -> Sequence[Secret]:
    text = _unescaped(text)
    if not (indexes := _prefilter().Match(text.encode())):
        return ()
    return [
        secret
        for index in sorted(indexes)
        for secret in RECOGNISERS[index].read(text, compiled(RECOGNISERS[index].pattern).finditer(text))
        if not PLACEHOLDER.match(text, secret.start)
    ]


# A run's texts are masked for its verdict, its stored copy and its summary, and names and prompts come in every run.
_remembered = lru_cache(512)(_search)


def well_formed(text: str) -> str:
    """RE2 and protobuf both refuse the unpaired surrogates that JSON can carry."""
    return text if text.isascii() else text.encode(errors="replace").decode()


@cache
def compiled(pattern: str) -> Any:
    return re2.compile(pattern)


def _unescaped(text: str) -> str:
    """JSON's escapes would hide where a word starts. Every character keeps its place."""
    if "\\" not in text:
        return text
    text = text.replace("\\n", "\n\n").replace("\\r", "\n\n").replace("\\t", "  ")
    return ESCAPED_CHARACTER.sub(lambda match: 6 * ("é" if 0xC0 <= int(match[1], 16) < 0x250 else " "), text)


@cache
def _prefilter() -> Any:
    options = re2.Options()
    options.never_capture = True
    patterns = re2.Set.SearchSet(options)
    for recogniser in RECOGNISERS:
        patterns.Add((recogniser.sign or recogniser.pattern).encode())
    patterns.Compile()
    return patterns
