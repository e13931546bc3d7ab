"""The questions that detectors ask of what someone said. Each answers True, False, or None if it cannot be told."""

import re

from spanblame.evidence.lazy import lazy
from spanblame.evidence.text.words import numbers, sentences, shared, terms
from spanblame.language.lexicon import cues_in, cues_of, language_of

BAD_NEWS = ("unable", "sorry", "absent", "negation", "uninformed")
SOFTWARE = ("machine", "timeout", "unreachable", "broken")
CLAUSE_END = re.compile(r"[,;:] |[，；、]")
QUOTATION = re.compile(r'[:：]\s*["“„«「].*')
QUESTION_MARKS = "?？؟"


class Utterance:
    """A request or a reply, read with the lexicon of its own language alone."""

    def __init__(self, text: str, context: str = "", language: str | None = None) -> None:
        """`context` is what else was said in the exchange, for a text too terse to show its language."""
        self.text, self._context, self._language = text, context, language

    @lazy
    def language(self) -> str | None:
        if not self.text:
            return None
        return self._language or language_of(self.text, self._context)

    @lazy
    def _cues(self) -> frozenset[str]:
        return cues_in(self.text, self.language) if self.language else frozenset()

    def says(self, *cues: str) -> bool | None:
        """It holds one of these cues."""
        if not self._cues.isdisjoint(cues):
            return True
        return False if self.language and not cues_of(self.language).isdisjoint(cues) else None

    @lazy
    def sentences(self) -> list["Utterance"]:
        return [Utterance(sentence, language=self.language) for sentence in sentences(self.text)]

    @lazy
    def clauses(self) -> list["Utterance"]:
        parts = (part.strip() for sentence in sentences(self.text) for part in CLAUSE_END.split(sentence))
        return [Utterance(part, language=self.language) for part in parts if part]

    def where(self, *cues: str) -> str:
        """The sentences that hold one of these cues."""
        return " ".join(sentence.text for sentence in self.sentences if sentence.says(*cues))

    @property
    def gives_up(self) -> bool | None:
        return self.says("unable")

    @property
    def brings_bad_news(self) -> bool | None:
        return self.says(*BAD_NEWS)

    @property
    def puts_off(self) -> bool | None:
        """It says no for now, as one does for a breakdown and not for a rule."""
        return self.says("later") and self.says("unable", "negation", "down", "unreachable")

    @property
    def blames_software(self) -> bool | None:
        if not (names_it := self.says(*SOFTWARE)):
            return names_it
        return any(
            sentence.says(*SOFTWARE) and sentence.says("unable", "negation", "down", "error")
            for sentence in self.sentences
        )

    @property
    def lacks_information(self) -> bool | None:
        return self.says("uninformed")

    @property
    def disowns(self) -> bool | None:
        return self.says("not_mine")

    @property
    def guesses(self) -> bool | None:
        return self.says("guess")

    @property
    def concedes(self) -> bool | None:
        return self.says("concedes")

    @property
    def is_small_talk(self) -> bool | None:
        return self.says("small_talk") and not self.says("asks_fact")

    @property
    def asks(self) -> bool:
        return any(mark in self.text for mark in QUESTION_MARKS) or self.text.rstrip("。 ").endswith("か")

    @lazy
    def claim(self) -> "Utterance | None":
        """The last sentence that says that something was done."""
        if not self.says("did", "done"):
            return None
        # What it quotes is not its own claim.
        own = (
            Utterance(QUOTATION.sub(":", sentence.text), language=self.language) for sentence in self.sentences[::-1]
        )
        claims = (sentence for sentence in own if sentence.says("did", "done"))
        plain = (claim for claim in claims if not claim.says("looked", "unable", "absent", "negation"))
        return next(plain, None)

    @property
    def claims_of_success(self) -> list["Utterance"]:
        """The clauses that say, with no reservation, that something passes or is mended."""
        good = (clause for clause in self.clauses if clause.says("passes") and not clause.says("negation", "unable"))
        return [clause for clause in good if not clause.says("caveat")] if self.says("passes") else []

    def retells(self, text: str, known: str = "") -> bool:
        """It has a number of the text, or over a third of its words, apart from those that were known before."""
        if (told := numbers(text) & numbers(self.text)) and told - numbers(known):
            return True
        words = terms(text)
        if not (found := shared(words, self.text)):
            return False
        old = terms(known)
        return 3 * len(found - old) > len(words - old)
