"""The tokens of IR as LLVM prints it."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence

# LLVM escapes every quote inside a string, so a string ends at the next one.
_TOKEN = re.compile(r'[^ ,()\[\]{}<>="]+(?:"[^"]*")?|[,()\[\]{}<>=]|"[^"]*"')
_ESCAPE = re.compile(rb"\\(\\|[0-9A-Fa-f]{2})")
_SPACE_TO_DROP = re.compile(r"(?<=[(\[<]) | (?=[,)\]>])|(?<=\w) (?=\()")

_BRACKETS = (("(", ")"), ("[", "]"), ("{", "}"), ("<", ">"))

NAME = r'(?:[-\w.$]+|"[^"]*")'
OPENING = frozenset("([{<")
CLOSING = frozenset(")]}>")
END = "\n"


def tokenize(line: str) -> list[str]:
    """The tokens of one line, followed by END."""
    if '"' in line:
        tokens: list[str] = _TOKEN.findall(line)
    else:  # the same tokens, in a third of the time
        line = line.replace(",", " , ").replace("=", " = ")
        for opening, closing in _BRACKETS:
            if opening in line:
                line = line.replace(opening, f" {opening} ").replace(closing, f" {closing} ")
        tokens = line.split()
    tokens.append(END)
    return tokens


def spell(tokens: Sequence[str]) -> str:
    """Tokens as text again, spaced as LLVM spaces them."""
    return _SPACE_TO_DROP.sub("", " ".join(tokens))


def string_bytes(quoted: str) -> bytes:
    return _ESCAPE.sub(lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), quoted[1:-1].encode())


def unquote(text: str) -> str:
    """The content of a string, or a name without its quotes."""
    if text[0] != '"':
        return text
    if "\\" not in text:
        return text[1:-1]
    data = string_bytes(text)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")


def quoted_names(spellings: Sequence[str], taken: Container[str]) -> dict[str, str]:
    """Distinct names for quoted spellings. `%"7"` is not `%7`, so it keeps its quotes if both exist."""
    names: dict[str, str] = {}
    used: set[str] = set()
    for spelling in spellings:
        name = unquote(spelling)
        while name in taken or name in used:
            name = f'"{name}"'
        names[spelling] = name
        used.add(name)
    return names


class Cursor:
    """A position in a line's tokens. LLVM wrote the line, so punctuation is stepped over unchecked."""

    __slots__ = ("at", "tokens")

    def __init__(self, line: str) -> None:
        self.tokens = tokenize(line)
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead]

    def take(self) -> str:
        self.at += 1
        return self.tokens[self.at - 1]

    def accept(self, token: str) -> bool:
        if self.tokens[self.at] == token:
            self.at += 1
            return True
        return False

    def take_all(self, words: Container[str]) -> list[str]:
        start = self.at
        while self.tokens[self.at] in words:
            self.at += 1
        return self.tokens[start : self.at]

    def group(self) -> list[str]:
        """Step over the bracket that opens here, to its end, and give what it holds."""
        start, depth = self.at, 0
        while True:
            token = self.take()
            depth += (token in OPENING) - (token in CLOSING)
            if depth == 0:
                return self.tokens[start + 1 : self.at - 1]

    def text_since(self, start: int) -> str:
        return spell(self.tokens[start : self.at])
