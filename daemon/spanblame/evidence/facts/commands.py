"""Calls that run a program. What it prints and how it exits is its own news, and never the state of a service."""

import re
from functools import lru_cache
from typing import NamedTuple

from spanblame.evidence.facts.results import arguments_of, texts
from spanblame.language.lexicon import MAX_TEXT_LENGTH, plain
from spanblame.trace import TraceNode, as_text

COMMAND_KEYS = frozenset({"command", "cmd", "commands", "script", "argv", "command_line"})
WORKSPACE_KEYS = frozenset({"pattern", "glob", "regex", "file_path", "filePath", "filename"})
FILE_NAME = re.compile(r"\.\w{1,5}$")
RUNNER_NAME = re.compile(
    r"(?<![a-z])(?:bash|sh|shell|terminal|powershell|repl|python|interpreter|(?:run|exec\w*)_?(?:code|cell|command))"
    r"(?![a-z])|^exec(?:ute)?$"
)
# A negative code is the sandbox's own, for a program that never ran.
EXIT_CODE = re.compile(r"(?:exit(?:ed)?[ _]?(?:with )?(?:code|status)?|return_?code)[^\w-]{1,4}(\d{1,3})\b", re.I)
# The shell found no such program, so nothing was checked.
NOT_INSTALLED = 127
CHECKS = {
    "test": re.compile(
        r"\b(?:\w*tests?(?:_\w+)?|r?spec|phpunit|pest|jest|mocha|[tn]ox|bats|prove"
        r"|verify|\w+_checks?|(?:make|gradlew?) check)\b"
    ),
    "build": re.compile(
        r"\b(?:\w*build|compile|c?make|tsc|gcc|clang|javac|mvnw?|gradlew?|ninja|cargo check|validate|typecheck)\b"
    ),
    "lint": re.compile(r"\b(?:\w*lint|ruff|flake8|mypy|pyright|clippy|vet|rubocop)\b"),
}
# How an answer names each, in most languages.
NAMES = {
    "test": re.compile(r"test|spec|suite|prueba|тест|テスト|测试|테스트", re.IGNORECASE),
    "build": re.compile(r"build|[ck]ompil|type|сбор|ビルド|构建|编译|빌드", re.IGNORECASE),
    "lint": re.compile(r"lint|type|checks", re.IGNORECASE),
}
# Programs that only look at, move or install files, whatever those are called.
LOOKS = re.compile(
    r"\s*(?:sudo )?(?:grep|rg|ls|cat|git|find|rm|cp|mv|sed|head|tail|echo|mkdir|touch|cd|diff|wc|which"
    r"|test|\w+ install)\b"
)
# A tool that reads or writes a test, as against one that runs it.
HANDLES_A_CHECK = re.compile(r" (?:read|write|edit|create|list|find|search|add|delete|get|book) ")
# A summary shows a red run where the tool or a pipe has hidden the exit code.
RED_SUMMARY = re.compile(
    r"""(?i:(?<![\w.])[1-9]\d* (?:tests? )?(?:failed|failing|failures?|errors?)\b|(?:build|compilation) fail"""
    r"""|\b(?:fail(?:ed|ures)?|errors)["']?[:= ] ?[1-9]\d*(?![\w:]|\.\d)|"(?:status|result|conclusion)": "fail"""
    r"""|"(?:succe\w+|passed|ok)": false)|(?m:(?:^|: ")(?:--- )?FAIL(?:ED)?\b|^not ok \d)|\berror(?:\[E| TS| CS)\d"""
    r"|npm ERR!|make: \*\*\*|Failed to compile"
)
HERE_DOCUMENT = re.compile(r"<<-? ?\W?(\w+).*?(?:\n\1\b|\Z)", re.DOTALL)
SCOPE = re.compile(
    r"(?:-[ktpR]|-run|--filter|--tests|--grep|-Dtest)[ =](?!no:)\S+|\S+(?:::\S+|\.[a-z]{1,4}\b(?![/\w]))|\w+/[\w/]+"
)
# The last calls are those that the answer speaks of.
MAX_CALLS = 40


class Check(NamedTuple):
    """A run of tests, a build or a linter."""

    call: TraceNode
    kind: str
    # The files and filters that it was limited to.
    scope: frozenset[str]
    is_red: bool


def is_command(call: TraceNode) -> bool:
    return not COMMAND_KEYS.isdisjoint(arguments_of(call)) or _is_runner(call.name)


def in_workspace(call: TraceNode) -> bool:
    """It reads, edits or searches files."""
    sent = arguments_of(call)
    path = sent.get("path") or sent.get("file")
    return not WORKSPACE_KEYS.isdisjoint(sent) or bool(path and FILE_NAME.search(str(path)))


def has_run(call: TraceNode) -> bool:
    """A program ran to its end, however it ended."""
    is_program = is_command(call) or _named_check(call.name)
    return bool(is_program and red_line(call))


def exit_code(call: TraceNode) -> int | None:
    match = EXIT_CODE.search(_printed_by(call))
    return int(match[1]) if match else None


def red_line(call: TraceNode) -> str:
    """The words that say how it ended: a summary of failures, or else its exit code."""
    match = RED_SUMMARY.search(_printed_by(call)) or EXIT_CODE.search(_printed_by(call))
    return match[0] if match else ""


def passed_count(call: TraceNode) -> str:
    match = re.search(r"(\d+) pass", _printed_by(call))
    return match[1] if match else ""


def last_red_check(calls: list[TraceNode], answer: str) -> Check | None:
    """A check that failed, that the answer could be speaking of, and that no later one has shown to be mended."""
    green: list[Check] = []
    checks = list(filter(None, map(_check_of, reversed(calls[-MAX_CALLS:]))))
    if not checks or any("git bisect" in str(call.input) for call in calls[-MAX_CALLS:]):
        return None
    # Good news is about the tests, or else about the build, unless it names another check.
    default = "test" if any(check.kind == "test" for check in checks) else "build"
    for check in checks:
        if check.kind != default and check.is_red and not NAMES[check.kind].search(answer):
            continue
        if not check.is_red:
            green.append(check)
        elif not any(_covers(later, check) for later in green):
            return check
    return None


def _covers(green: Check, red: Check) -> bool:
    """It ran at least as much, or it ran just what had failed."""
    if green.kind != red.kind:
        return (green.kind, red.kind) == ("test", "build")
    if not RED_SUMMARY.search(_printed_by(red.call)):
        # It may only have been called wrongly.
        return True
    failed = f"{_printed_by(red.call)} {' '.join(red.scope)}"
    return green.scope <= red.scope or any(re.split(r"[ =/:]", part.rstrip("/"))[-1] in failed for part in green.scope)


def _check_of(call: TraceNode) -> Check | None:
    if not (is_command(call) or _named_check(call.name)) or (call.output is None and call.error is None):
        return None
    sent = [value for key, value in arguments_of(call).items() if key in COMMAND_KEYS] or call.input
    line = HERE_DOCUMENT.sub("", " ".join(texts(sent))[:MAX_TEXT_LENGTH])
    runs = " ".join(part for part in re.split(r"&&|\|\|?|;|\n", line) if not LOOKS.match(part))
    kind = _named_check(call.name) or _kind_of(runs)
    # A check with the change stashed away is meant to fail.
    if not kind or "git stash" in line or (code := exit_code(call)) == NOT_INSTALLED:
        return None
    is_masked = code is None or re.search(r"[|;\n]", line)
    is_red = bool(code or call.error is not None or (is_masked and RED_SUMMARY.search(_printed_by(call))))
    return Check(call, kind, frozenset(SCOPE.findall(runs)), is_red)


@lru_cache(maxsize=1024)
def _is_runner(tool: str) -> bool:
    return bool(RUNNER_NAME.search(tool.lower()))


@lru_cache(maxsize=1024)
def _named_check(tool: str) -> str | None:
    return None if HANDLES_A_CHECK.search(plain(tool)) else _kind_of(plain(tool))


def _kind_of(command: str) -> str | None:
    return next((kind for kind, pattern in CHECKS.items() if pattern.search(command)), None)


def _printed_by(call: TraceNode) -> str:
    """Both ends of what it printed, where the exit code and the summary stand."""
    text, half = f"{as_text(call.output)}\n{call.error or ''}", MAX_TEXT_LENGTH // 2
    return (text if len(text) <= MAX_TEXT_LENGTH else f"{text[:half]}\n{text[-half:]}").replace("\\n", "\n")
