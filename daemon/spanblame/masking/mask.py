"""Replaces secrets with placeholders that keep their meaning throughout a trace."""

import re
from collections.abc import Callable, Container, Iterator, Sequence

from spanblame.masking.search import compiled, may_hold_secrets, secrets_in, well_formed
from spanblame.masking.secret import PLACEHOLDER, Secret
from spanblame.trace import AgentTrace, Attribution, as_text

WORD = re.compile(r"[A-Za-z\d]{5,}")
MAX_SEARCHED_OF_TEXT = 30_000
"""Characters of a text searched for secrets that recur without their key: later ones need their key or shape."""
MAX_SEARCHED_OF_RUN = 1_000_000
"""Characters of one run that are searched in that way: later ones need their key or shape."""
MAX_PHRASES = 100
NUMBER_KINDS = ("card", "iban", "id", "phone")


class Mask:
    """Replaces each secret with a numbered placeholder, such as `[email 2]`.

    One Mask gives the same value the same number every time, so data flow stays visible. Make one for each trace.
    Given the trace, it also hides its secrets where they are repeated with no key, and where a word of one is quoted.
    """

    def __init__(self, patterns: Sequence[str] = (), trace: AgentTrace | None = None) -> None:
        self._patterns, self._run = patterns, _Run(trace)
        self._placeholders: dict[str, str] = {}
        # What each placeholder stands for, as it was first written. It must never leave the process.
        self.hidden: dict[str, str] = {}

    def __call__(self, text: str) -> str:
        if text in (run := self._run).clean:
            return text
        if trace := run.unsearched:
            run.search(trace, self._secrets_in, is_plain=not self._patterns)
            run.unsearched = None
        if text.isascii() and not (self._patterns or run.has_secrets or secrets_in(text)):
            return text
        text = well_formed(text)
        found = [(*secret, text[secret.start : secret.end]) for secret in self._secrets_in(text)]
        found += run.repeats_in(text) if run.has_secrets else ()
        if not found:
            return text
        pieces, position = [], 0
        for start, end, kind, value in sorted(found, key=lambda hit: (hit[0], -hit[1])):
            if start >= position:
                pieces += [text[position:start], self._placeholder(kind, value)]
            position = max(position, end)
        return "".join([*pieces, text[position:]])

    def renewed(self) -> "Mask":
        """One that numbers afresh, and need not search the trace again."""
        mask = Mask(self._patterns)
        mask._run = self._run
        return mask

    def restore(self, text: str) -> str:
        """Puts the values back into a text that was written from masked ones."""
        return PLACEHOLDER.sub(lambda match: self.hidden.get(match[0], match[0]), text)

    def _placeholder(self, kind: str, value: str) -> str:
        identity = re.sub(r"\W", "", value) if kind in NUMBER_KINDS else value.lower() if kind == "email" else value
        placeholder = self._placeholders.setdefault(identity, f"[{kind} {len(self._placeholders) + 1}]")
        self.hidden.setdefault(placeholder, value)
        return placeholder

    def _secrets_in(self, text: str) -> Sequence[Secret]:
        if not self._patterns:
            return secrets_in(text)
        matches = (match for pattern in self._patterns for match in compiled(pattern).finditer(text))
        return [*secrets_in(text), *(Secret(match.start(), match.end(), "masked") for match in matches)]


class _Run:
    """A trace's secrets: those of their words that hold a digit, and the whole of any that only its key gives away."""

    def __init__(self, trace: AgentTrace | None) -> None:
        self.unsearched, self.has_secrets = trace, False
        # Its texts, if none of them needs masking.
        self.clean: Container[str] = ()
        self._words: dict[str, tuple[str, str]] = {}
        self._phrases: list[tuple[str, str]] = []

    def search(self, trace: AgentTrace, find: Callable[[str], Sequence[Secret]], *, is_plain: bool) -> None:
        """`is_plain` says that `find` knows only the built-in kinds, of which one look at all texts shows any."""
        texts, names = _texts_of(trace), {name for node in trace.nodes for name in (node.name, node.agent) if name}
        shown = [*texts, *names, *[node.prompt_id for node in trace.nodes if node.prompt_id]]
        if is_plain and not may_hold_secrets("\n".join(shown)):
            self.clean = set(shown)
            return
        kinds: dict[str, str] = {}
        for text in map(well_formed, texts):
            for start, end, kind in find(text):
                kinds.setdefault(text[start:end], kind)
        self._words = {
            word: (kind, value)
            for value, kind in reversed(kinds.items())
            for word in WORD.findall(value)
            if not word.isalpha()
        }
        # A step's name is part of an incident's signature, so a password that equals it must not change it.
        phrases = [pair for pair in kinds.items() if 5 <= len(pair[0]) <= 200 and pair[0] not in names]
        self._phrases = [(phrase, kind) for phrase, kind in phrases if kind != "email"][:MAX_PHRASES]
        self.has_secrets = bool(kinds)

    def repeats_in(self, text: str) -> Iterator[tuple[int, int, str, str]]:
        for word in WORD.finditer(text) if self._words else ():
            if word[0] in self._words:
                yield *word.span(), *self._words[word[0]]
        for phrase, kind in self._phrases:
            if phrase in text:
                for match in re.finditer(rf"(?<![A-Za-z\d]){re.escape(phrase)}(?![A-Za-z\d])", text):
                    yield *match.span(), kind, phrase


def _texts_of(trace: AgentTrace) -> dict[str, None]:
    steps = [value for node in trace.nodes for value in (node.input, node.output, node.error) if value]
    instructions = [node.model_call.system for node in trace.nodes if node.model_call]
    texts: dict[str, None] = {}
    room = MAX_SEARCHED_OF_RUN
    for value in (trace.question, *steps, *instructions):
        if (text := as_text(value)[:MAX_SEARCHED_OF_TEXT]) not in texts:
            texts[text] = None
            if (room := room - len(text)) <= 0:
                break
    return texts


def mask_of(verdict: Attribution, patterns: Sequence[str] = ()) -> Mask:
    """For text that is shown beside a verdict, so that a placeholder means the same in both."""
    return verdict.mask if isinstance(verdict.mask, Mask) else Mask(patterns, verdict.trace)
