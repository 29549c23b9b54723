"""Styled lines of text, which print plainly with `str` and wrapped and in colour through rich.

Names come from the IR, so nothing here is ever read as markup, and control characters are spelled out.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions
    from rich.text import Text

_LEAST_WIDTH = 20
_TOPIC_WIDTH = 13
_ASCII = str.maketrans({"├": "|", "└": "`", "│": "|", "─": "-", "→": "->", "…": "..."})


class Style(StrEnum):
    PLAIN = ""
    TITLE = "bold"
    LABEL = "bold cyan"
    FAINT = "dim"
    EXACT = "green"
    BOUND = "yellow"
    UNKNOWN = "magenta"
    VALUE = "bold"
    FAULT = "red"


Span: TypeAlias = tuple[str, Style]


def printable(text: str) -> str:
    """`text` with control characters, direction marks and stray bytes written as escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else _escape(c) for c in text)


def _escape(character: str) -> str:
    if "\udc80" <= character <= "\udcff":  # a byte that is not UTF-8
        return f"\\x{ord(character) & 0xFF:02x}"
    return character.encode("unicode_escape").decode()


def encodable(text: str, encoding: str) -> str:
    """`text` as a terminal with this encoding can show it."""
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        return text.translate(_ASCII).encode(encoding, "backslashreplace").decode(encoding)
    return text


@dataclass(frozen=True, slots=True)
class Line:
    """`spans` after `lead`. If they are too long for the terminal, they go on after `hang`."""

    spans: tuple[Span, ...]
    lead: str = ""
    hang: str = ""

    def __str__(self) -> str:
        return (self.lead + printable("".join(text for text, _ in self.spans))).rstrip()


@dataclass(slots=True)
class Page:
    lines: list[Line] = field(default_factory=list)

    def add(self, *spans: Span | str, lead: str = "", hang: str | None = None) -> None:
        styled = tuple((span, Style.PLAIN) if isinstance(span, str) else span for span in spans)
        self.lines.append(Line(styled, lead, " " * len(lead) if hang is None else hang))

    def row(self, guide: str, topic: str, *spans: Span | str) -> None:
        """A fact after its topic."""
        padded = f"{topic} ".ljust(_TOPIC_WIDTH)
        self.add((padded, Style.FAINT), *spans, lead=guide, hang=guide + " " * len(padded))

    def table(self, rows: Sequence[Sequence[Span]], lead: str = "") -> None:
        """Columns as wide as their widest cells. Only the last one may wrap."""
        widths = [max(len(printable(text)) for text, _ in column) for column in zip(*rows, strict=True)]
        hang = lead + " " * sum(width + 2 for width in widths[:-1])
        for *cells, last in rows:
            padded = [(printable(t).ljust(w + 2), s) for (t, s), w in zip(cells, widths, strict=False)]
            self.lines.append(Line((*padded, last), lead, hang))

    @classmethod
    def join(cls, pages: Iterable[Page]) -> Page:
        """With a blank line between each two."""
        whole = cls()
        for page in pages:
            if whole.lines and page.lines:
                whole.add()
            whole.lines += page.lines
        return whole

    def __str__(self) -> str:
        return "\n".join(map(str, self.lines))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        for line in self.lines:
            yield from _wrapped(line, console, options)


def _wrapped(line: Line, console: Console, options: ConsoleOptions) -> Iterator[Text]:
    from rich.text import Text

    def shown(text: str, style: Style) -> tuple[str, str]:
        return encodable(printable(text), options.encoding), style.value

    whole = Text.assemble(shown(line.lead, Style.FAINT), *(shown(*span) for span in line.spans))
    if whole.cell_len <= options.max_width:
        yield whole
        return
    hang = line.hang if len(line.hang) + _LEAST_WIDTH <= options.max_width else line.lead
    start, rest = whole[: len(hang)], whole[len(hang) :]
    for piece in rest.wrap(console, max(options.max_width - len(hang), _LEAST_WIDTH), overflow="fold"):
        piece.rstrip()
        yield start + piece
        start = Text.assemble(shown(hang, Style.FAINT))
