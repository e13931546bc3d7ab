"""How a step ended, by its own record: it may have raised, or have returned an error under an OK status."""

import re
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from spanblame.evidence.facts.commands import has_run, in_workspace, is_command
from spanblame.evidence.facts.results import CONTAINERS, is_empty, leaves, texts, values_of
from spanblame.evidence.text.words import is_prose
from spanblame.language.lexicon import technical_cues_in
from spanblame.language.tool_errors import MAX_ERROR_LENGTH, REFUSAL, ErrorKind, has_code, read_error, without_stack
from spanblame.masking import start_of
from spanblame.trace import TraceNode, as_text

# `error` is a failure of no known kind, and `unknown` a result that is hidden.
Kind = ErrorKind | Literal["ok", "empty", "unknown"]
# How sure the record is. `raised` and `marked` have the form of an error. A `notice` is a remark with no record
# beside it, which only the answer can show to be one.
Form = Literal["raised", "marked", "notice", "result"]
Field = Literal["flag", "success", "status", "error", "state", "remark", "data", "filler"]

MAX_NOTICE_LENGTH = 400
MAX_BODY_KEYS = 10
# Keys that any error body may have. The others hold data.
ENVELOPE = re.compile(
    r"stat|[ck][oó]d|type|kind|title|detail|message|msg|content|reason|hint|retr|request|trace|time|path|url|tool"
    r"|version|level|severity|result|^rc$|^loc$|^body$"
)
# Only statuses that HTTP has, since vendors number their own codes in the same range.
HTTP_ERROR = re.compile(r"[A-Z_-]{0,5}(4[0-3]\d|451|499|5[0-2]\d)")
STATUS_KEY = re.compile(r"stat|[ck][oó]d|http|код|コード|코드|码")
STATE_KEYS = ("status", "state", "stato", "statut", "estado")
# Values that mean the same under any key.
PLAIN_VALUES: dict[str, Field] = {
    **dict.fromkeys(("ok", "OK", "success"), "success"),
    **dict.fromkeys(("", "none", "None", "null"), "filler"),
    **dict.fromkeys(("error", "ERROR"), "error"),
}
# What stands before a colon, or else the first word.
LABEL = re.compile(r"[^:：\n]{1,50}(?=[:：])|\W*\w{1,12}")
CONSTANT = re.compile(r"[A-Z]+(?:_[A-Z]+)+")
NO_ROWS = re.compile(
    r'(?:UPDATE|DELETE) 0$|0 rows? (?:affected|updated)|\{"\w*(?:[aA]ffected|rowcount|modified)\w*": 0\}'
)


class Outcome(Struct, frozen=True, gc=False):
    kind: Kind
    form: Form = "result"
    # A few words with no trace text.
    fault: str = ""
    # As it stands in the step's error or result, and the sentences in that.
    text: str = ""
    remark: str = ""
    # What stands beside a notice: a little data, or a status in words, as the record of a job or a flight has.
    beside: Literal["nothing", "data", "state"] = "nothing"

    @property
    def failed(self) -> bool:
        return self.form in ("raised", "marked")

    @property
    def raised(self) -> bool:
        return self.form == "raised"


OK, EMPTY, HIDDEN = Outcome("ok"), Outcome("empty"), Outcome("unknown")


def outcome_of(step: TraceNode) -> Outcome:
    is_call = step.kind in ("tool", "retrieve")
    if step.error is not None or step.error_type:
        return OK if is_call and has_run(step) else _raised(step, is_call)
    if not is_call or step.documents:
        return OK
    if step.output is None:
        return HIDDEN if step.documents is None else EMPTY
    is_text = isinstance(step.output, str)
    if (is_text or (isinstance(step.output, dict) and len(step.output) == 1)) and NO_ROWS.match(
        text := as_text(step.output)
    ):
        return Outcome(REFUSAL.kind, "marked", REFUSAL.fault, text, text)
    found = _read_text(step, step.output) if is_text else _read_body(step)
    # What a program prints or a file holds may be about anything.
    if found and (is_command(step) or in_workspace(step)) and (not found.failed or has_run(step)):
        return OK
    return found or (EMPTY if is_empty(step) else OK)


def _raised(step: TraceNode, is_call: bool) -> Outcome:
    error, shown = step.error or "", start_of(as_text(step.output), MAX_ERROR_LENGTH) if is_call else ""
    # Some frameworks raise a bare marker, and keep the reason in the result.
    text = error if is_prose(error) else shown or error or step.error_type or ""
    own = without_stack(error)[: MAX_ERROR_LENGTH // 2]
    others = (part for part in (step.error_type, without_stack(shown)) if part and part not in own)
    kind, fault = read_error(" — ".join(filter(None, [own, *others])), _status(step.error_type))
    return Outcome(kind, "raised", fault, text, without_stack(text))


def _read_text(call: TraceNode, text: str) -> Outcome | None:
    if len(text) > MAX_ERROR_LENGTH and not text.startswith("Traceback"):
        return None
    opening = text[:80]
    label = LABEL.match(opening)
    cues = technical_cues_in(label[0]) if label else frozenset()
    is_marked = ("error" in cues and "absent" not in cues) or (is_prose(text) and has_code(opening))
    # Several lines are a log or a file, unless they are a gateway's error page.
    if is_marked and (text.count("\n") < 3 or text.lstrip().startswith("<")):
        return _failure(call, "marked", without_stack(text))
    return _failure(call, "notice", without_stack(text)) if is_marked or len(text) < MAX_NOTICE_LENGTH else None


def _read_body(call: TraceNode) -> Outcome | None:
    body = _unwrapped(_unwrapped(call.output))
    if not isinstance(body, dict) or len(body) > MAX_BODY_KEYS:
        return None
    fields: dict[Field, list[Any]] = {}
    for key, value in body.items():
        fields.setdefault(_field(str(key), value, call.name), []).append(value)
    if "success" in fields or fields.keys() <= {"data", "filler"}:
        return None
    marks = fields.keys() & {"flag", "error", "status"}
    # An item of a list with fields of its own is an entry about an error, and not the call's own.
    is_entry = isinstance(call.output, list) and fields.keys() - marks
    refusals = [state for state in fields.get("state", ()) if _is_refusal(state, call)]
    if not (marks or refusals or "remark" in fields) or is_entry:
        return None
    sent = values_of(call.input)
    data = [value for value in fields.get("data", ()) if str(value) not in sent]
    status = _status(fields["status"][0]) if "status" in fields else 0
    if "flag" in marks or (marks and not data):
        failure = _failure(call, "marked", body, status)
        return replace(failure, beside="state") if failure and refusals and "flag" not in marks else failure
    notice = _failure(call, "notice", body, status) if len(data) <= 1 + ("error" in marks) else None
    if refusals and (not notice or notice.kind == "error"):
        return Outcome(REFUSAL.kind, "notice", REFUSAL.fault, as_text(call.output), " ".join(texts(body)))
    is_state = "state" in fields and "data" in fields
    return notice and replace(notice, beside="state" if is_state else "data" if data else "nothing")


def _unwrapped(body: Any) -> Any:
    """An envelope may hold the body, alone or in a list."""
    if not isinstance(body, CONTAINERS) or len(body) != 1:
        return body
    key, inner = next(iter(body.items())) if isinstance(body, dict) else ("", body[0])
    return inner if isinstance(inner, dict) and "error" not in _key_cues(str(key)) else body


def _failure(call: TraceNode, form: Form, body: Any, status: int = 0) -> Outcome | None:
    strings = texts(body)
    words = list(filter(_is_worded, strings))
    if form == "notice" and not 0 < sum(map(len, words)) < MAX_ERROR_LENGTH:
        return None
    kind, fault = read_error(". ".join([*(strings if form == "marked" else words), *_field_keys(body)]), status)
    return Outcome(kind, form, fault, as_text(call.output), " ".join(words or strings))


def _is_worded(text: str) -> bool:
    return is_prose(text) or (text.isupper() and bool(CONSTANT.fullmatch(text)))


def _field_keys(body: Any) -> list[str]:
    """The keys that say what is at fault, as in `{"param": "x"}`."""
    if not isinstance(body, dict):
        return _field_keys(body[0]) if body and isinstance(body, list) else []
    own = [str(key) for key in body if "field" in _key_cues(str(key))]
    return own + [key for item in body.values() for key in _field_keys(item)]


def _field(key: str, value: Any, tool: str) -> Field:
    cues = _key_cues(key)
    if isinstance(value, bool):
        # `"booked": false` from `book_room`, but not `"is_open": false` from `is_open`.
        is_own_verb = key.endswith("ed") and tool.startswith(key[: max(3, len(key) - 3)])
        if is_own_verb or not cues.isdisjoint({"error", "success"}):
            return "flag" if value == ("error" in cues) else "success"
        return "filler"
    if isinstance(value, (int, float)):
        if "status" in cues and _status(value):
            return "status"
        return "filler" if not value or "envelope" in cues else "data"
    if not isinstance(value, str):
        if not any(values := leaves(value)):
            return "filler"
        strings = [leaf for leaf in values if isinstance(leaf, str)]
        is_remark = len(strings) <= MAX_BODY_KEYS // 2 and any(map(_is_worded, strings))
        return "error" if "error" in cues else "remark" if is_remark else "data"
    if value in PLAIN_VALUES:
        return PLAIN_VALUES[value]
    if "status" in cues and _status(value):
        return "status"
    if "error" in cues:
        return "error"
    if value.isalpha() and (key in STATE_KEYS or "error" in _key_cues(value[:20])):
        return "state"
    return "remark" if _is_worded(value) else "filler" if "envelope" in cues else "data"


@lru_cache(maxsize=2048)
def _key_cues(key: str) -> frozenset[str]:
    marks = {"status": STATUS_KEY, "envelope": ENVELOPE}
    return technical_cues_in(key) | {name for name, pattern in marks.items() if pattern.search(key.lower())}


def _is_refusal(state: str, call: TraceNode) -> bool:
    """A state such as "rejected", unless that is what the call was to bring about."""
    says_no = not _key_cues(state).isdisjoint({"refusal", "error"})
    return says_no and state[:4].lower() not in f"{call.name} {as_text(call.input)}".lower()


def _status(value: object) -> int:
    match = HTTP_ERROR.fullmatch(str(value)) if isinstance(value, (str, int)) else None
    return int(match[1]) if match else 0
