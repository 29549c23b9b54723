"""This module reads attribute lists. Equal lists in one module share one read-only mapping."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import MappingProxyType

from tripcount.ir.attribute_names import (
    RETURN_KEYWORDS,
    RETURN_PREFIX,
    Attributes,
    is_calling_convention,
    needs_quotes,
)
from tripcount.ir.tokens import END, Cursor, spell, unquote

NO_ATTRIBUTES: Attributes = MappingProxyType({})


class AttributeTable:
    def __init__(self, groups: Mapping[str, str]) -> None:
        """`groups` maps a group's name, such as "#0", to the text between its braces."""
        self._groups = groups
        self._lists: dict[tuple[str, ...], Attributes] = {(): NO_ATTRIBUTES}
        self._merged: dict[tuple[tuple[str, ...], str], Attributes] = {}

    def read(self, cursor: Cursor, ends: Callable[[str], bool]) -> Attributes:
        """Read a parameter's attributes, from the cursor up to the first token for which `ends` is true."""
        return self._list(self.skip(cursor, ends))

    @staticmethod
    def skip(cursor: Cursor, ends: Callable[[str], bool]) -> tuple[str, ...]:
        """Step over attributes, and return their tokens."""
        tokens, start = cursor.tokens, cursor.at
        while not ends(tokens[cursor.at]):
            word = cursor.take()
            if tokens[cursor.at] == "(":
                cursor.group()
            elif tokens[cursor.at] == "=":
                cursor.at += 2
            elif word == "align":
                cursor.at += 1
        return tuple(tokens[start : cursor.at])

    def merged(self, leading: tuple[str, ...], group: str) -> Attributes:
        """Return the attributes of a function or a call.

        `leading` is the tokens before its return type, and `group` is the name of its attribute group, or "".
        """
        known = self._merged.get((leading, group))
        if known is None:
            found = {_name_on_result(name): value for name, value in self._list(leading).items()}
            known = self._merged[leading, group] = MappingProxyType(found | dict(self.group(group)))
        return known

    def group(self, name: str) -> Attributes:
        return self._list((self._groups.get(name, ""),))

    def _list(self, tokens: tuple[str, ...]) -> Attributes:
        known = self._lists.get(tokens)
        if known is None:
            known = self._lists[tokens] = _parse(" ".join(tokens))
        return known


def _name_on_result(name: str) -> str:
    return name if name in RETURN_KEYWORDS or is_calling_convention(name) else RETURN_PREFIX + name


def _parse(text: str) -> Attributes:
    found: dict[str, str] = {}
    cursor = Cursor(text)
    while (word := cursor.take()) != END:
        name = word if needs_quotes(unquote(word)) else unquote(word)
        if cursor.peek() == "(":
            found[name] = spell(cursor.group())
        elif cursor.accept("=") or word == "align":
            found[name] = unquote(cursor.take())
        else:
            found[name] = ""
    return MappingProxyType(found)
