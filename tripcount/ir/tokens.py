"""This module splits IR, as LLVM prints it, into tokens, and takes quotes off and puts them back.

Text from other writers has no fixed spacing, and is for `source_tokens`.
"""

from __future__ import annotations

import re
from collections.abc import Container, Sequence

# LLVM escapes every quote inside a string, so a string ends at the next one.
_TOKEN = re.compile(r'[^ ,()\[\]{}<>="]+(?:"[^"]*")?|[,()\[\]{}<>=]|"[^"]*"')
_ESCAPE = re.compile(rb"\\(\\|[0-9A-Fa-f]{2})")
_TO_ESCAPE = re.compile(rb"[^ !#-\[\]-~]")
_BARE_NAME = re.compile(r"[a-zA-Z._][-a-zA-Z0-9._]*")
_SPACE_TO_DROP = re.compile(r"(?<=[(\[<]) | (?=[,)\]>])|(?<=\w) (?=\()")

_BRACKETS = (("(", ")"), ("[", "]"), ("{", "}"), ("<", ">"))

NAME = r'(?:[-\w.$]+|"[^"]*")'
OPENING = frozenset("([{<")
CLOSING = frozenset(")]}>")
END = "\n"


def tokenize(line: str) -> list[str]:
    """Return the tokens of one line, followed by END."""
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
    """Join tokens into text, spaced as LLVM spaces them."""
    return _SPACE_TO_DROP.sub("", " ".join(tokens))


class Verbatim(str):
    """A name or string that carries its own `spelling`, because quoting it again would give another.

    That is so for bytes that are not UTF-8, which are shown as Latin-1, and for `@"7"`, which is not `@7`.
    """

    spelling: str

    @classmethod
    def of(cls, text: str, spelling: str) -> Verbatim:
        verbatim = cls(text)
        verbatim.spelling = spelling
        return verbatim


def string_bytes(quoted: str) -> bytes:
    """Return the bytes that a string literal stands for."""
    return _ESCAPE.sub(lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), quoted[1:-1].encode())


def unquote(text: str) -> str:
    """Return the content of a string literal, or a name without its quotes if it has any."""
    if text[0] != '"':
        return text
    if "\\" not in text:
        return text[1:-1]
    data = string_bytes(text)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return Verbatim.of(data.decode("latin-1"), text)


def quote(content: str | bytes) -> str:
    """Return the string literal for `content`."""
    if isinstance(content, Verbatim):
        return content.spelling
    data = content.encode() if isinstance(content, str) else content
    return '"' + _TO_ESCAPE.sub(lambda found: b"\\%02X" % found[0][0], data).decode() + '"'


def identifier(name: str) -> str:
    """Spell a name, without its sigil. A name that is all digits is quoted, and so is not a number."""
    return name if _BARE_NAME.fullmatch(name) else quote(name)


def is_number(name: str) -> bool:
    """Say whether `name` is the number of an unnamed value, as in `%7`."""
    is_digits = name.isascii() and name.isdigit() and len(name) < 11
    return is_digits and not isinstance(name, Verbatim) and str(int(name)) == name and int(name) < 1 << 32


def quoted_names(spellings: Sequence[str], taken: Container[str]) -> dict[str, str]:
    """Choose a name for each quoted spelling, distinct from the others and from those `taken`.

    `%"7"` is called 7, unless there is a `%7` too. Then its name keeps the quotes.
    """
    names: dict[str, str] = {}
    used: set[str] = set()
    for spelling in spellings:
        name = content = unquote(spelling)
        while name in taken or name in used:
            name = f'"{name}"'
        names[spelling] = Verbatim.of(name, spelling) if name != content or name.isdigit() else name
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
        """Step over the bracket that opens here, to its end, and return the tokens inside it."""
        start, depth = self.at, 0
        while True:
            token = self.take()
            depth += (token in OPENING) - (token in CLOSING)
            if depth == 0:
                return self.tokens[start + 1 : self.at - 1]

    def text_since(self, start: int) -> str:
        return spell(self.tokens[start : self.at])
