"""What an error's message says, read once for the daemon and the SDK: codes and types first, then its wording."""

import re
from collections.abc import Container
from functools import cache, lru_cache
from http import HTTPStatus
from typing import Literal, NamedTuple

from spanblame.language.lexicon import Matcher, matcher, plain, technical_cues_in

ErrorKind = Literal["outage", "bad_request", "refused", "cancelled", "error"]

MAX_ERROR_LENGTH = 1500
"""Characters of an error that are read: the rest is not."""
# Each cue of an outage, and the fault that it names.
OUTAGES = {
    "timeout": "timeout",
    "rate_limit": "rate limit",
    "auth": "authentication failure",
    "unreachable": "connection failure",
    "broken": "server error",
}
OUTAGE_STATUSES = {401: "auth", 403: "auth", 407: "auth", 408: "timeout", 429: "rate_limit", 504: "timeout"}
BAD_REQUEST_STATUSES = {400, 405, 406, 410, 415, 422}
REFUSAL_STATUSES = {402, 404, 409, 412, 423}
REASONS = "|".join(sorted({status.phrase.split()[0] for status in HTTPStatus if status >= 400} | {"Client", "Server"}))
# A number is a status when it opens the message, follows a word such as HTTP, or comes before its reason.
STATUS = re.compile(
    r"(?:^(?=\d{3}\b)|(?:http|status|code|error|returned|responded(?: with)?)[\w/.]{0,5}?\W{1,4})([45]\d\d)(?![.,]?\d)"
    rf"|\b([45]\d\d)\W{{1,3}}(?:{REASONS}|error)",
    re.IGNORECASE,
)
# The most characters that a match has before its number.
STATUS_LEAD = 23
COULD_BE_A_STATUS = re.compile(r"[45]\d\d")
EXCEPTION = re.compile(
    r"\b[A-Z]\w{0,60}(?:Error|Exception|Timeout)(?![A-Za-z])|\bE(?:CONN[A-Z]+|TIMEDOUT|NOTFOUND)\b|\[Errno |\bSQLSTATE"
    r"|\b(?:DEADLINE_EXCEEDED|RESOURCE_EXHAUSTED|UNAUTHENTICATED)\b|<(?:[\w-]{1,12}:)?Fault\b|\bORA-\d{5}"
)
PERSON = "(?:user|client|caller|customer|human|operator|reviewer)"
# Libraries word these in English, or by a number, whatever the language of the service. RE2 tries them all in one pass.
CODES = {
    "timeout": r"ETIMEDOUT",
    "unreachable": r"\[(?:Errno (?:-[23]|10[0-4]|11[0-3])|WinError 1\d{4})\]|\bE(?:CONN|NOTFOUND|AI_AGAIN|HOSTUNREACH)"
    r"|SSL\w*Error|Connect\w*(?:Error|Exception)",
    "broken": r">(?:[\w-]+:)?(?:Server|Receiver)\b[\w.]*</|(?:^|Code\.|code\W+)UNAVAILABLE|UnavailableE",
    "rejection": r"(?i)validation|ZodError|Invalid\w*(?:Argument|Input|Param)|-32602|KeyError|JSONDecodeError|bad param"
    r"|(?:keyword|positional|keyword-only) argument|argument parsing|isoformat|match format|invalid literal"
    r"|could not convert|NumberFormat|DateTimeParse|cannot (?:unmarshal|deserialize)|invalid input syntax"
    r"|Undefined ?Column|(?:no such|unknown) column|column \S+ does not exist|Cannot read propert"
    r"|indices must be|is not subscriptable|object has no attribute",
    # A person or a guardrail stopped it on purpose.
    "stopped": r"Cancell?(?:ed\b|edE|ationE)|(?:User|\b)AbortError|KeyboardInterrupt|Client(?:Disconnect|Abort)"
    r"|Code\.CANCELLED|(?i:\b499 client|tripwire|guardrail|context cancell?ed"
    r"|(?:operation|request|run|stream) (?:was )?(?:abort|cancel)"
    rf"|\b{PERSON} (?:has )?(?:cancel|abort|interrupt|reject|den[iy]|declin|disconnect|doesn.t want|hung up)"
    rf"|(?:cancell?ed|aborted|interrupted|rejected|denied|declined|stopped) by (?:the )?{PERSON})",
}
BAD_QUERY = re.compile(
    r"(?:relation|table|view) \S{1,80} (?:does not exist|doesn.t exist|not found)|no such table"
    r"|invalid (?:identifier|object)|(?:syntax|parser?|binder|catalog|programming|compilation) ?(?:error|exception)"
    r"|unrecognized name",
    re.IGNORECASE,
)
URL = re.compile(r"https?://[^\s<>]+")
WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# In quotes, though not as a key of the error's own body; or in snake_case or camelCase.
FIELD_NAME = re.compile(
    r"""['"`„“«「‘] ?([A-Za-z_]\w*) ?['"`“”»」’](?!:)|\b([a-z]+(?:_[a-z\d]+)+|[a-z]+(?:[A-Z][a-z]*)+)\b(?![("'/])""",
    re.ASCII,
)
# A code such as `invalid_coupon` stands alone, where a field's name stands in a sentence.
SOLE_CODE = re.compile(r"(?:^|(?<=\. ))\w+(?=\. |$)")
CONSTRAINT = re.compile(r"requir|missing|without|must|should|cannot", re.IGNORECASE)


class ErrorReading(NamedTuple):
    kind: ErrorKind
    # A few words with no text of the message. They are part of an incident's signature.
    fault: str


BAD_REQUEST, REFUSAL = ErrorReading("bad_request", "rejected request"), ErrorReading("refused", "refusal")


def read_error(message: str, status: int = 0) -> ErrorReading:
    """`status` is the HTTP status, where the caller knows it apart from the message."""
    return _read_error(message[:MAX_ERROR_LENGTH], status)


# An error comes again on each span above it, and in each run while an outage lasts.
@lru_cache(maxsize=256)
def _read_error(message: str, status: int) -> ErrorReading:
    message = URL.sub("", message).strip()
    status = status or status_in(message)
    if status in OUTAGE_STATUSES or status >= 500:
        return _outage(OUTAGE_STATUSES.get(status, "broken"))
    cues = technical_cues_in(message) | _codes()(message)
    outage = next(filter(cues.__contains__, OUTAGES), "")
    if "stopped" in cues and outage != "timeout":
        return ErrorReading("cancelled", "cancelled")
    if cues & {"rejection", "retired"} or ("field" in cues and cues & {"complaint", "renamed"}):
        return BAD_REQUEST
    if outage not in ("", "broken"):
        return _outage(outage)
    if outage or {"down", "machine"} <= cues:
        return outage_in(message)
    if "refusal" in cues or status in REFUSAL_STATUSES:
        return REFUSAL
    if status in BAD_REQUEST_STATUSES or (cues & {"complaint", "renamed"} and names_in(SOLE_CODE.sub("", message))):
        return BAD_REQUEST
    return ErrorReading("error", "error")


def outage_in(message: str) -> ErrorReading:
    """Names an outage that a message tells of in everyday words."""
    words = plain(message)
    return _outage("rate_limit" if " quota " in words else "unreachable" if " connection " in words else "broken")


def status_in(message: str) -> int:
    number = COULD_BE_A_STATUS.search(message)
    match = number and STATUS.search(message, number.start() - STATUS_LEAD)
    return int(match[1] or match[2]) if match else 0


def has_code(message: str) -> bool:
    """It holds an exception's name or an HTTP error status, which read the same in every language."""
    return bool(status_in(message) or EXCEPTION.search(message))


def names_in(message: str, known: Container[str] = ()) -> list[str]:
    """The words that are written as code, in order."""
    names = (quoted or bare for quoted, bare in FIELD_NAME.findall(message[:MAX_ERROR_LENGTH]))
    return list(dict.fromkeys(name for name in names if name not in known))


def replaces(new: str, old: str, message: str) -> bool:
    """The message gives one name in place of another. That a field requires another is no renaming."""
    # In any language, two names with one stem are an old and a new one, unless a constraint links them.
    is_akin = _stem(new) == _stem(old) and not CONSTRAINT.search(message)
    return is_akin or respelled(new) == respelled(old) or "renamed" in technical_cues_in(message)


def respelled(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def without_stack(error: str) -> str:
    """A Python error without its stack trace, whose file names and source lines could mean anything."""
    message, mark, stack = error.partition("Traceback (most recent call last)")
    return message[:MAX_ERROR_LENGTH] + " " + stack.strip().rpartition("\n")[2] if mark else error


@cache
def _codes() -> Matcher:
    return matcher(CODES)


def _stem(name: str) -> str:
    return re.split(r"_|(?=[A-Z])", name)[0] or name


def _outage(cue: str) -> ErrorReading:
    return ErrorReading("outage", OUTAGES[cue])
