"""Reads attribute lists, and keeps one mapping for each."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from tripcount.ir.model import Attributes
from tripcount.ir.tokens import END, Cursor, spell, unquote

NO_ATTRIBUTES: Attributes = {}

# The string attribute "noreturn" means nothing to LLVM, so it must not pass for the keyword.
_KEYWORDS = frozenset(
    """align alignstack allocalign allockind allocptr allocsize alwaysinline builtin byref byval captures cold
    convergent dead_on_return dead_on_unwind dereferenceable dereferenceable_or_null elementtype immarg
    inalloca initializes memory mustprogress naked noalias nobuiltin nocallback nocapture noduplicate
    nofpclass nofree noinline nonnull norecurse noreturn nosync noundef nounwind null_pointer_is_valid optnone
    preallocated presplitcoroutine range readnone readonly returned returns_twice signext speculatable sret
    strictfp vscale_range willreturn writable writeonly zeroext""".split()  # noqa: SIM905
)


class AttributeTable:
    def __init__(self, groups: Mapping[str, str]) -> None:
        """`groups` maps "#0" to the text between its braces."""
        self._groups = groups
        self._known: dict[tuple[str, ...], Attributes] = {(): NO_ATTRIBUTES}

    def read(self, cursor: Cursor, ends: Callable[[str], bool]) -> Attributes:
        """The attributes from the cursor up to the token that `ends` them."""
        return self.of(self.skip(cursor, ends))

    @staticmethod
    def skip(cursor: Cursor, ends: Callable[[str], bool]) -> tuple[str, ...]:
        """Step over attributes, and give their tokens."""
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

    def of(self, tokens: tuple[str, ...]) -> Attributes:
        known = self._known.get(tokens)
        if known is None:
            known = self._known[tokens] = self._parse(" ".join(tokens))
        return known

    def _parse(self, text: str) -> Attributes:
        found: dict[str, str] = {}
        cursor = Cursor(text)
        while (word := cursor.take()) != END:
            if word[0] == "#":
                found |= self.of((self._groups.get(word, ""),))
                continue
            name = word if unquote(word) in _KEYWORDS else unquote(word)
            if cursor.peek() == "(":
                found[name] = spell(cursor.group())
            elif cursor.accept("=") or word == "align":
                found[name] = unquote(cursor.take())
            else:
                found[name] = ""
        return found
