"""The two shapes that every trace is drawn with. Rich's own text and tables take longer than the diagnosis."""

from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

LABEL_WIDTH = 14


@dataclass
class Line:
    """Pieces of text with their styles, cut short at the terminal's edge."""

    pieces: list[tuple[str, str]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        line = [Segment(text, Style.parse(style)) for text, style in self.pieces]
        if Segment.get_line_length(line) > options.max_width:
            line = Segment.adjust_line_length(line, options.max_width - 1)
            line.append(Segment("…", line[-1].style))
        return [*line, Segment.line()]


@dataclass
class Fields:
    """Labels, each with a text that wraps beside it."""

    rows: list[tuple[str, Text]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for label, text in self.rows:
            style, margin = console.get_style(text.style), f"  {label} ".ljust(LABEL_WIDTH)
            for line in text.wrap(console, max(options.max_width - len(margin), 1), overflow="fold"):
                yield from (Segment(margin, Style.parse("dim")), Segment(line.plain, style), Segment.line())
                margin = " " * len(margin)
