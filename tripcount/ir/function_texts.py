"""This module finds each function in LLVM's text, and the user's names for its values and blocks.

It parses no instructions, so a `blockaddress` can name a block of a function that has not been read.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tripcount.ir.numbering import UserNumbers
from tripcount.ir.source_tokens import after_group, items, tokenize
from tripcount.ir.tokens import NAME, quoted_names

LABEL = re.compile(rf"({NAME}):")
_DEFINED = re.compile(rf"^(?:  %({NAME}) = |({NAME}):)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class FunctionText:
    """One function's text. The keys of both mappings are spellings in that text, with their "%"."""

    header: str
    body: str  # without the closing brace; "" for a declaration
    renumbered: Mapping[str, str]  # the user's number for each one that LLVM has changed
    names: Mapping[str, str]  # those, and the name for each quoted spelling

    def name(self, spelling: str) -> str:
        return self.names.get(spelling) or spelling[1:]


class FunctionTexts:
    def __init__(
        self, text: str, starts: Mapping[str, int], defined: Sequence[str], numbers: UserNumbers
    ) -> None:
        """`starts` has each function's offset in `text`, and `defined` those with bodies, in order."""
        self._text = text
        self._starts = starts
        self._positions = {name: position for position, name in enumerate(defined)}
        self._numbers = numbers
        self._with_addresses: dict[str, FunctionText] = {}

    def of(self, function: str) -> FunctionText:
        start = self._starts[function]
        if function not in self._positions:
            return FunctionText(self._text[start : self._text.index("\n", start)], "", {}, {})
        text = self._text[start : self._text.index("\n}\n", start)]
        header, _, body = text.partition("\n")
        renumbered = self._numbers.of_function(self._positions[function], text)
        quoted = _quoted_locals(header, body, renumbered) if '%"' in text or '\n"' in text else {}
        return FunctionText(header, body, renumbered, renumbered | quoted)

    def label(self, function: str, spelling: str) -> str:
        """Return the name of the block of `function` that is spelled `spelling`."""
        if function not in self._with_addresses:
            self._with_addresses[function] = self.of(function)
        return self._with_addresses[function].name(spelling)


def _quoted_locals(header: str, body: str, renumbered: Mapping[str, str]) -> dict[str, str]:
    """Choose names for the quoted values and labels. In the model, a value and a label may share a name."""
    tokens, at = tokenize(header), 0
    while tokens[at][0] != "@":
        at = after_group(tokens, at)
    arguments = [tokens[each[-1]][1:] for each in items(tokens, at + 1) if tokens[each[-1]][0] == "%"]
    defined = _DEFINED.findall(body)
    values = arguments + [value for value, _ in defined if value]
    labels = [label for _, label in defined if label]
    if not LABEL.match(body):
        labels.append(str(sum(map(str.isdigit, arguments))))
    names: dict[str, str] = {}
    for spellings in (values, labels):
        taken = {renumbered.get(f"%{spelling}", spelling) for spelling in spellings if spelling[0] != '"'}
        names |= quoted_names([spelling for spelling in spellings if spelling[0] == '"'], taken)
    return {f"%{spelling}": name for spelling, name in names.items()}
