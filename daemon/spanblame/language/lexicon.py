"""Which language a text is in, and which cues of that language's lexicon it holds."""

import re
import string
import tomllib
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

Matcher = Callable[[str], frozenset[str]]

MAX_TEXT_LENGTH = 4000
"""Characters of a text whose wording is read: the rest is not."""
# A text shows its language early.
SAMPLE_LENGTH = 400
# At least one word in this many is a common one, in any prose of a known language.
WORDS_PER_COMMON_WORD = 7
ENGLISH, OTHER = "en", "other"
WORD_LISTS = ("spaced", "months", "numbers", "common")
# What a cue also shows. A user who concedes a mistake takes their words back.
BROADER = {
    "apology": ("sorry",),
    "concedes": ("retracts",),
    "documents": ("knowledge", "sources"),
    "error": ("trouble",),
    "retired": ("outdated",),
    "searches": ("reads",),
    "unfound": ("absent", "refusal"),
}
CONTRACTIONS = {
    "can t ": "can not ",
    "cannot ": "can not ",
    "n t ": " not ",
    " ve ": " have ",
    " ll ": " will ",
    "u re ": "u are ",
}
OPEN_END = re.compile(r"^ \*|(?<! )\* $")
# Normalising turns `…` into three dots.
WILDCARD = re.compile(r"\*|\.\.\. ")
WIDE_SEPARATOR = re.compile(r"[\x85¡«»¿،؟।\u1680\u2010-\u2029\u3001-\u3004\u3008-\u3011・]")
SEPARATORS = re.sub(rb"[\s\x1c-/:-@\[-`{-~]", b" ", bytes(range(256)))
CASES = bytes.maketrans(string.ascii_letters.encode(), b"a" * 26 + b"A" * 26)
CAMEL_HUMP = re.compile(rb"[A-Z](?<=[a-z].)")
# Kana comes before Han, since Japanese has both.
SCRIPTS = {
    "ja": re.compile("[\u3040-\u30ff]"),
    "ko": re.compile("[\uac00-\ud7af]"),
    "zh": re.compile("[\u3400-\u9fff]"),
    # Letters that Persian and Urdu write in another way.
    "ar": re.compile("[ةيك]"),
    "hi": re.compile("[\u0900-\u097f]"),
}


# A language and cues. A phrase with wildcards inside also has its next longest fixed part, and its whole.
Phrase = tuple[str, tuple[str, ...], str, str]


def plain(text: str) -> str:
    """Lower-case words between single spaces, with names such as `getOrder` and `get_order` taken apart."""
    if not text.isascii():
        text = WIDE_SEPARATOR.sub(" ", unicodedata.normalize("NFKC", text))
    # Translating bytes is many times quicker than a regex.
    encoded = f" {text} ".encode(errors="replace").translate(SEPARATORS)
    if encoded.translate(CASES).find(b"aA") > 0:
        encoded = CAMEL_HUMP.sub(lambda hump: b" " + hump[0], encoded)
    text = encoded.decode().lower()
    while "  " in text:
        text = text.replace("  ", " ")
    return text


@lru_cache(maxsize=512)
def _likeliest(sample: str) -> tuple[str, ...]:
    """The languages that fit it best, English first. There are several where it has only words that they share."""
    words, by_word = plain(sample).split(), _languages_by_common_word()
    votes: dict[str, int] = {}
    for word in (common := [word for word in words if word in by_word and word.isalpha()]):
        for language in by_word[word]:
            votes[language] = votes.get(language, 0) + 1
    most = max(votes.values()) if votes else 0
    # A text may quote a word in another script.
    if not sample.isascii():
        for script, letter in SCRIPTS.items():
            if len(letter.findall(sample)) > most:
                return ("zh", "ja") if script == "zh" else (script,)
    # A short word may be one of any language.
    if most < 2 and (OTHER in votes or not any(len(word) > 2 or not word.isascii() for word in common)):
        return ()
    if (limit := most * WORDS_PER_COMMON_WORD) < len(words) and limit < sum(map(str.isalpha, words)):
        return ()
    best = [name for name in votes if votes[name] == most and name != OTHER]
    return tuple(sorted(best, key=ENGLISH.__ne__) if len(best) > 1 else best)


def language_of(text: str, context: str = "") -> str | None:
    """None for a language that has no lexicon. `context` is what else was said, for a text too terse to tell."""
    sample = text[:SAMPLE_LENGTH]
    if own := _likeliest(sample):
        return own[0]
    language = next(iter(_likeliest(f"{sample} {context}"[:SAMPLE_LENGTH])), None) if context else None
    # A whole sentence with none of a language's common words is in another.
    words = [word for word in plain(sample).split() if word.isalpha()] if language else []
    by_word = _languages_by_common_word()
    could_be = len(words) < WORDS_PER_COMMON_WORD or any(language in by_word.get(word, ()) for word in words)
    return language if could_be else None


def cues_in(text: str, language: str) -> frozenset[str]:
    return _cues_in(text[:MAX_TEXT_LENGTH], (language,))


def technical_cues_in(text: str, language: str | None = None) -> frozenset[str]:
    """For what software writes, which mixes English with one other language, and is often too terse to show which."""
    return _cues_in(text[:MAX_TEXT_LENGTH], (ENGLISH, language) if language else ())


def matcher(patterns: dict[str, str]) -> Matcher:
    """A function that gives the names of the patterns that a text holds, in one pass."""
    # The SDK needs it only once a tool has raised.
    import re2

    names, automaton = list(patterns), re2.Set.SearchSet()
    for pattern in patterns.values():
        automaton.Add(pattern)
    automaton.Compile()
    return lambda text: frozenset(map(names.__getitem__, automaton.Match(text.encode(errors="ignore")) or ()))


@cache
def cues_of(language: str) -> frozenset[str]:
    """Those that its lexicon has phrases for."""
    return frozenset(name for cue in _lexicons()[language].keys() - WORD_LISTS for name in (cue, *BROADER.get(cue, ())))


@cache
def months() -> dict[str, int]:
    """The number of each month, by its name and its usual abbreviations."""
    names = (enumerate(lexicon.get("months", "").split(), 1) for lexicon in _lexicons().values())
    short = {name[:size]: number for year in names for number, name in year for size in (3, 4, None)}
    # One language's abbreviation may be an everyday word in another.
    return {name: number for name, number in short.items() if name not in common_words()}


@cache
def number_words() -> dict[str, str]:
    """The digits for each number that prose tends to spell out."""
    values = [*range(2, 20), *range(20, 100, 10)]
    lists = (lexicon["numbers"].split() for lexicon in _lexicons().values() if "numbers" in lexicon)
    return {word: str(value) for words in lists for word, value in zip(words, values, strict=True)}


@cache
def common_words() -> frozenset[str]:
    return frozenset(_languages_by_common_word())


@cache
def _lexicons() -> dict[str, dict[str, Any]]:
    paths = sorted((files(__package__) / "lexicons").iterdir(), key=lambda path: path.name)
    return {path.name.removesuffix(".toml"): tomllib.loads(path.read_text("utf-8")) for path in paths}


@cache
def _languages_by_common_word() -> dict[str, list[str]]:
    languages: dict[str, list[str]] = {}
    for language, lexicon in _lexicons().items():
        for word in lexicon.get("common", "").split():
            languages.setdefault(word, []).append(language)
    return languages


@lru_cache(maxsize=2048)
def _cues_in(text: str, languages: tuple[str, ...]) -> frozenset[str]:
    """With no languages, it is read in the likeliest ones, or else in all."""
    words = "^" + plain(text)
    for short, full in CONTRACTIONS.items():
        if short in words:
            words = words.replace(short, full)
    automaton, phrases = _phrases()
    found: set[str] = set()
    for index in sorted({match[0] for match in automaton.find_matches_as_indexes(words.encode(), True)}):
        language, cues, part, whole = phrases[index]
        if found.issuperset(cues) or part not in words:
            continue
        # English comes first, and most texts have no cue beyond its own, so their language need not be known.
        if not languages and language != ENGLISH:
            languages = (ENGLISH, *(_likeliest(text[:SAMPLE_LENGTH]) or _lexicons()))
        if (language in languages or not languages) and (not whole or _wildcards(whole)(words)):
            found.update(cues)
    return frozenset(found)


@cache
def _phrases() -> tuple[Any, list[Phrase]]:
    """An automaton that finds the longest fixed part of each phrase. One regex for all is far slower to warm up."""
    from ahocorasick_rs import BytesAhoCorasick

    anchors, phrases = [], []
    for language, lexicon in sorted(_lexicons().items(), key=lambda item: item[0] != ENGLISH):
        edge = " " if lexicon.get("spaced", True) else ""
        for cue in lexicon.keys() - WORD_LISTS:
            cues = (cue, *BROADER.get(cue, ()))
            for written in unicodedata.normalize("NFKC", lexicon[cue]).split(","):
                words = " ".join(written.split())
                words = (f"^ {words[1:]}" if words[0] == "^" else edge + words) + edge
                words = OPEN_END.sub("", words)
                *others, longest = sorted(WILDCARD.split(words), key=len)
                anchors.append(longest.encode())
                phrases.append((language, cues, others[-1], words) if others else (language, cues, "", ""))
    return BytesAhoCorasick(anchors), phrases


@cache
def _wildcards(phrase: str) -> Matcher:
    return matcher({phrase: phrase.replace("^", r"\^").replace("*", "[^ ]*").replace("... ", "(?:[^ ]+ ){0,4}")})
