"""Gets text onto a terminal. Trace text is untrusted: it is never markup, and never moves the cursor."""

import json
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

from rich.console import Console, Group
from rich.progress import track
from rich.segment import Segment, Segments
from rich.text import Text

from spanblame.trace import InputError
from spanblame.trace.report import printable

Item = TypeVar("Item")
# What we draw, for an encoding that lacks it.
ASCII_ART = str.maketrans("├└│─◀⋮…\ufffd", "|`|-<:~?")


def plain(text: str, style: str = "", limit: int = 4000) -> Text:
    return Text(printable(text, limit), style=style)


class _Trimmed(Console):
    """Leaves out the blanks with which tables pad their lines, since they get in the way of copying and resizing."""

    def print(self, *views: Any, soft_wrap: bool | None = None, **options: Any) -> None:
        room = self.options.update(no_wrap=True, overflow="ignore") if soft_wrap else self.options
        kept = []
        for line in Segment.split_lines(self.render(Group(*views), room)):
            while line and not line[-1].text.strip():
                line.pop()
            kept += [*line[:-1], *(last._replace(text=last.text.rstrip()) for last in line[-1:]), Segment.line()]
        if room.ascii_only:
            kept = [segment._replace(text=segment.text.translate(ASCII_ART)) for segment in kept]
        super().print(Segments(kept), soft_wrap=True, **options)


@contextmanager
def results(output: Path | None = None) -> Iterator[Console]:
    """Where a command's results go: the file, or else standard output."""
    if output is None:
        yield _Trimmed(markup=False, highlight=False, emoji=False)
        return
    try:
        with output.open("w", encoding="utf-8") as file:
            yield _Trimmed(file=file, markup=False, highlight=False, emoji=False, width=120)
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from error


def print_json(console: Console, value: Any) -> None:
    line = json.dumps(value, default=str)
    # Traces can hold NaN, which JSON cannot.
    if "NaN" in line or "Infinity" in line:
        line = json.dumps(json.loads(line, parse_constant=lambda _: None))
    print(line, file=console.file)


def remark(text: str) -> None:
    Console(stderr=True, soft_wrap=True).print(plain(text, "dim"))


def progress(items: Iterable[Item], doing: str, total: int | None = None, *, shown: bool = True) -> Iterator[Item]:
    console = Console(stderr=True)
    hidden = not (shown and console.is_terminal)
    yield from items if hidden else track(items, doing, total, console=console, transient=True)


def waiting(doing: str) -> AbstractContextManager[object]:
    console = Console(stderr=True)
    return console.status(doing) if console.is_terminal else nullcontext()
