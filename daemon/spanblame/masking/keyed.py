"""Values that are known by their key: in JSON, reprs, XML, URLs, headers, env and YAML lines, commands and prose."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from spanblame.masking.secret import PLACEHOLDER, Recogniser, Secret


class Keys(NamedTuple):
    kind: str
    # How a key ends, where `_` stands for any joint between two words, or none.
    names: str
    # What an unquoted value is like: one `word`, a `phrase`, the rest of the `line`, or a `number`.
    form: str


KEYS = (
    Keys(
        "secret",
        "pass(?:words?|wd|_phrase|code)?|pwd|pw|secrets?|connection_string|security_answer|(?:seed|recovery)_phrase|mnemonic"
        "|passwort|kennwort|contraseña|contrasena|senha|mot_de_passe|wachtwoord|lösenord|hasło|şifre|пароль"
        "|密码|密碼|パスワード|비밀번호",
        "phrase",
    ),
    Keys(
        "secret",
        "(?:api|access|secret|private|account|signing|encryption|master|license|subscription|client|app|auth|shared"
        "|ssh|service|admin|functions)_keys?|token|jwt|auth|credentials?"
        "|j?sessionid|phpsessid|t?otp|pin|cv[vc]2?"
        "|(?:security|verification|recovery|backup|mfa|2fa|one_time|access)_codes?",
        "word",
    ),
    Keys("token", "authorization|cookies?", "line"),
    Keys("address", "(?:home|street|postal|mailing|billing|shipping|delivery)_address|street", "line"),
    Keys("phone", "(?:tele|cell)?phone|mobile|tel\\.?|fax|msisdn|whatsapp|telefon[eo]?|teléfono|téléphone", "number"),
    Keys("phone", "(?:call|text|reach) me|телефон|电话|電話(?:番号)?|전화번호", "number"),
    Keys("card", "card|cc", "number"),
    Keys("iban", "iban|bank_account|(?:account|routing)_(?:number|no)|sort_code", "number"),
    Keys(
        "id",
        "ssn|social_(?:security|insurance)|national_(?:id|insurance)|nino|passport|tax_id|licen[cs]e_number|driver'?s?_licen[cs]e|nhs"
        "|bsn|pesel|cpf|dni|aadhaar|personnummer|steuer_id|mrn|medical_record|dob|date_of_birth|birth_(?:date|day)",
        "number",
    ),
)
SUFFIX = r"(?:_(?:number|num|no|code|hash|value|confirm(?:ation)?|base|b64))?\d?"
QUOTE = r"""\\*["']"""
# What stands between a key and its value. The second is a pair such as {"name": "PASSWORD", "value": "x"}.
ASSIGNS = (
    rf"(?:{QUOTE}\]?|\*\*)? *(?:=>|:=|[:=：]|%3D)(?:\*\* )? *|(?:{QUOTE},)?\s+(?:{QUOTE})?value(?:{QUOTE})?[:=] *|>"
)
SAYS = rf"(?: (?:for|of) [\w ]{{1,30}}?)? (?:is|was|to|at|on|ist|es|est|é):? +| +#?|[は是为] *|{QUOTE}, *"
# These are keys even at the end of a longer word.
UNMISTAKABLE = re.compile(r"passw|secret|token|api.?key", re.IGNORECASE)
MIN_DIGITS = {"card": 12, "phone": 5, "iban": 5, "id": 3}

OPENING = re.compile(r"""(?:SecretStr\(|[bru])?(\\*)(["'`])|[“‘«]""")
BRACKETS = re.compile(r"[\[\]{}”]")
# A quote, a bracket or a mark ends a bare value only where no more of the value can follow it.
END = r"""$|\n|”|</|\\*["'`](?![^\s,.:;)\]}])|[&;,] ?[\w.-]+="""
WORD_END = re.compile(rf"""{END}|\s|[,;.)\]}}]+(?=$|[\s"'\\”])|[、。，]""")
ENDS = {
    "word": WORD_END,
    "phrase": re.compile(rf"{END}|[,;.](?:$|\s)| [\w.-]+[:=]| [-#(]"),
    "line": re.compile(r"""$|\n|”|</|(?<!=)\\*["'`](?![^\s,.:)\]}])"""),
}
NUMBER = re.compile(r"[A-Za-z]{0,4}[+(]{0,2}\d(?:[ ()./-]{0,2}\d|[A-Za-z-])*")
YAML_BLOCK = re.compile(r"[|>][-+]?\n+( +)(.*(?:\n+\1.*)*)")
SCHEME = re.compile(r"(?:bearer|basic|token|digest|api-?key|bot|negotiate) +", re.IGNORECASE)
# Nothing, a value that its sender hid, or the schema of one.
NO_VALUE = re.compile(
    r"""(?:null|none|true|false|\*+|\W?redacted\W?|\[\]|\{\}|…)(?![^\s,.;&)\]}"'\\”<])"""
    r"""|\{\s*\\*["'](?:type|title|description|anyOf)\\*["']""",
    re.IGNORECASE,
)
# How a message about a key goes on, as in "password: field required".
REMARK = re.compile(
    r"(?:(?-i:[a-z]{2,}(?:ed|ing))|expired|required|missing|an?|the|is|was|has|not?|must|should|cannot|can|too|field|input|value|invalid|incorrect"
    r"|wrong|empty|unknown|valid|correct|weak|still|now|error|str|string|int|please|your|this|that|ok)(?![^\s,.;:!?\"'”])",
    re.IGNORECASE,
)
LOOKS_RANDOM = re.compile(r"(?<![a-z]-)\d|[a-z][A-Z]|\w[!@#$%^&*+]")
# Most mentions of a key, such as "my card was declined", have nothing after them that `_mentioned` could take.
ODD_WORD = rf"""(?:{SAYS})\S*(?:[\p{{Nd}}!@#$%^&*+"'`“‘«]|(?-i:[a-z][A-Z]))"""
MENTIONS = {
    "word": ODD_WORD,
    "phrase": rf"{ODD_WORD}|(?: (?:for|of) [\w ]{{1,30}}?)? ist?:? ",
    "number": rf"(?:{SAYS})[a-z]{{0,4}}[+(]{{0,2}}\p{{Nd}}",
    "line": ASSIGNS,
}


def _read(keys: Keys, text: str, matches: Iterator[Any]) -> Iterator[Secret]:
    position = 0
    for match in matches:
        key, start = match.start(), match.end()
        if key < position or not _starts_word(text, key) or PLACEHOLDER.match(text, max(key - 1, 0)):
            continue
        lead = text[max(key - 40, 0) : key]
        is_flag = re.search(r"(?<!\S)--[\w-]*$", lead) and not text.startswith("-", start)
        if match.group(1) == ">" and not re.search(r"<[\w:-]*$", lead):
            continue
        if match.group(1) or is_flag:
            starts_line = re.search(r"\n[ \t-]*(?:export )?[\w.]*$", lead if key > 40 else f"\n{lead}")
            place = _assigned(text, start, keys.form, bool(starts_line and not is_flag))
        else:
            place = _mentioned(text, start, keys.form, is_stated=match.group().rstrip(": ").endswith((" is", " ist")))
        if place and place[0] < place[1]:
            position = place[1]
            if sum(map(str.isdigit, text[place[0] : position])) >= MIN_DIGITS.get(keys.kind, 0):
                yield Secret(*place, keys.kind)


def _starts_word(text: str, place: int) -> bool:
    before = text[place - 1 : place]
    is_joined = before.isascii() and before.isalpha() and text[place].isascii()
    return not is_joined or (before.islower() and text[place].isupper()) or bool(UNMISTAKABLE.match(text, place))


def _assigned(text: str, start: int, form: str, starts_line: bool) -> tuple[int, int] | None:
    """The value after `key:` or `key=`, whatever it holds."""
    opening = OPENING.match(text, start)
    start = opening.end() if opening else start
    if scheme := SCHEME.match(text, start):
        start, form, starts_line = scheme.end(), "line" if "igest" in scheme[0] else "word", False
    if opening:
        end = _closing(text, opening)
        return None if NO_VALUE.fullmatch(text, start, end) else (start, end)
    if NO_VALUE.match(text, start):
        return None
    if text.startswith(("[", "{"), start):
        return start, _balanced(text, start)
    if block := YAML_BLOCK.match(text, start):
        return block.span(2)
    if form == "number":
        return number.span() if (number := NUMBER.match(text, start)) else None
    end = _first(WORD_END, text, start)
    if text[start - 1] != "=" and (end - start < 3 or REMARK.match(text, start)):
        return None
    goes_on = form == "line" or starts_line or text[start:end].isalpha()
    return start, max(end, _first(ENDS[form], text, start)) if goes_on else end


def _mentioned(text: str, start: int, form: str, is_stated: bool) -> tuple[int, int] | None:
    """The value in a sentence such as "my password is …", if it looks like one."""
    if form == "line":
        return None
    if form == "number":
        return number.span() if (number := NUMBER.match(text, start)) and len(number[0]) > 5 else None
    if opening := OPENING.match(text, start):
        start, end = opening.end(), _closing(text, opening)
    else:
        end = _first(WORD_END, text[start : start + 200], 0) + start
    value = text[start:end]
    if len(value) < 3 or NO_VALUE.match(text, start) or REMARK.match(text, start):
        return None
    is_password = form == "phrase" and (
        (opening and "," not in text[opening.start() - 2 : start]) or (is_stated and len(value) > 7)
    )
    is_code = re.search(r"(?i)(?:pin|otp|cv[vc]2?|code)\b\D{1,6}$", text[max(start - 12, 0) : start])
    return (start, end) if is_password or (LOOKS_RANDOM.search(value) and (len(value) > 5 or is_code)) else None


def _closing(text: str, opening: re.Match[str]) -> int:
    """Where a quoted value ends. One that was clipped ends with the quotation that holds it, or with the text."""
    if not opening[2]:
        return _first(re.compile(r"[”’»\n]|$"), text, opening.end())
    depth = len(opening[1])
    for mark in re.compile(rf"(?<!\\)(\\*){opening[2]}|…?”").finditer(text, opening.end()):
        # Each level of escaping doubles the backslashes, and adds one before a quote.
        if mark[1] is None or len(mark[1]) < depth:
            return mark.start()
        if len(mark[1]) % (2 * depth + 2) == depth:
            return mark.end() - depth - 1
    return len(text)


def _balanced(text: str, start: int) -> int:
    depth = 0
    for bracket in BRACKETS.finditer(text, start):
        if bracket[0] == "”":
            return bracket.start()
        depth += 1 if bracket[0] in "[{" else -1
        if not depth:
            return bracket.end()
    return len(text)


def _first(pattern: re.Pattern[str], text: str, start: int) -> int:
    return match.start() if (match := pattern.search(text, start)) else len(text)


def _recogniser(keys: Keys) -> Recogniser:
    name = f"(?:{keys.names}){SUFFIX}".replace("_", "[_. -]?")
    sign = rf"(?i)--\S*\n?{name}|{name}(?:{ASSIGNS}|{MENTIONS[keys.form]})"
    return Recogniser(rf"(?i){name}(?:({ASSIGNS})|{SAYS})", partial(_read, keys), sign)


KEYED = tuple(map(_recogniser, KEYS))
