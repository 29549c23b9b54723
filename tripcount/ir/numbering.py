"""This module recovers the numbers that unnamed values have in the user's file.

LLVM accepts `%3` followed by `%7`, and prints them as `%3` and `%4`. A value or block with no name
at all takes the number after the last. Reading changes neither the order of functions nor that of
blocks and instructions, so the two texts are scanned alike and matched by position.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property

from tripcount.ir.opcodes import CALLS, OPCODES, TAIL_MARKERS, TERMINATORS
from tripcount.ir.source_tokens import (
    after_group,
    after_type,
    definition_starts,
    is_opcode_at,
    items,
    starts_body,
    tokenize,
)
from tripcount.ir.tokens import END

_VALUE_NUMBER = re.compile(r"%\d+(?=\s*=)")
_ANY_NUMBER = re.compile(r"%\d+")
_LABEL_NUMBER = re.compile(r":\d+")  # in reversed text, where the search has a first character to look for
_GLOBAL_VARIABLE = re.compile(r"(@\d+) = [\w ()]*?(?:global|constant) ")
_NO_RESULT = (TERMINATORS | {"store", "fence"}) - CALLS - {"catchswitch"}
_GLOBAL_KINDS = {"global": 0, "constant": 0, "alias": 1, "ifunc": 2, "define": 3, "declare": 3}


class UserNumbers:
    def __init__(self, written: str | None, definitions: int) -> None:
        """`written` is the user's text, or None for bitcode. It is valid and has `definitions` bodies."""
        self._written = written or ""
        self._definitions = definitions

    def of_function(self, position: int, printed: str) -> dict[str, str]:
        """Map each "%7" that LLVM renumbered to the user's number.

        `printed` is LLVM's text of a function, and `position` counts the function bodies before it.
        """
        if len(self._starts) != self._definitions + 1:
            return {}
        written = self._written[self._starts[position] : self._starts[position + 1]]
        if written.startswith(printed) or _numbers_seen(written) == _numbers_seen(printed):
            return {}
        ours, theirs = _Slots.of(printed), _Slots.of(written)
        if len(ours) != len(theirs):
            return {}
        names: dict[str, str] = {}
        for new, old in zip(ours, theirs, strict=True):
            # Upgrading an old intrinsic adds instructions, and then their block's numbers match nothing.
            matched = (
                [str(number) for number in old] if len(new) == len(old) else [f"upgraded#{n}" for n in new]
            )
            names |= {f"%{n}": name for n, name in zip(new, matched, strict=True) if name != str(n)}
        return names

    def of_globals(self, printed: list[str]) -> dict[str, str]:
        """Map each "@7" to the user's number. `printed` lists variables, aliases, ifuncs, then functions."""
        if not printed or not self._written or _GLOBAL_VARIABLE.findall(self._written) == printed:
            return {}
        tokens = tokenize(self._written)
        found: list[tuple[int, int]] = []
        kind = name = None
        at = 0
        while tokens[at] != END:
            if tokens[at] in _GLOBAL_KINDS:
                kind = _GLOBAL_KINDS[tokens[at]]
            elif tokens[at][0] == "@" and (kind is not None or tokens[at + 1] == "="):
                name = tokens[at][1:]
            if kind is not None and name is not None:
                found += [(kind, int(name))] if name.isdigit() else []
                kind = name = None
            at = after_group(tokens, at)
        if len(found) != len(printed):
            return {}
        return {spelling: str(number) for spelling, (_, number) in zip(printed, sorted(found), strict=True)}

    @cached_property
    def _starts(self) -> list[int]:
        return [*definition_starts(self._written, self._definitions), len(self._written)]


def _numbers_seen(text: str) -> tuple[list[str], ...]:
    """Collect enough of a function's numbers that two texts which agree on them are numbered alike."""
    text = text.partition("\n}")[0]  # the metadata that follows the last function is full of numbers
    header = text.partition("{\n")[0]
    return _ANY_NUMBER.findall(header), _VALUE_NUMBER.findall(text), _LABEL_NUMBER.findall(text[::-1])


@dataclass
class _Slots:
    """This lists a function's slot numbers in runs: the arguments, then each block's label and its values."""

    tokens: list[str]
    runs: list[list[int]] = field(default_factory=lambda: [[]])
    following: int = 0

    @classmethod
    def of(cls, text: str) -> list[list[int]]:
        slots = cls(tokenize(text))
        slots._body(slots._header())
        return slots.runs

    def _define(self, name: str | None) -> None:
        if name is None or name.isdigit():
            self.runs[-1].append(self.following if name is None else int(name))
            self.following = self.runs[-1][-1] + 1

    def _header(self) -> int:
        """Number the arguments, and find where the body starts."""
        tokens, at = self.tokens, 0
        while tokens[at][0] != "@":
            at = after_group(tokens, at)
        for argument in items(tokens, at + 1):
            last = tokens[argument[-1]]
            if last != "...":
                self._define(last[1:] if len(argument) > 1 and last[0] == "%" else None)
        while tokens[at] != END and not starts_body(tokens, at):
            at = after_group(tokens, at)
        return min(at + 1, len(tokens) - 1)

    def _body(self, at: int) -> None:
        tokens = self.tokens
        in_block = False
        while tokens[at] not in ("}", END):
            if tokens[at][-1] == ":":
                self._block(tokens[at][:-1])
                in_block = True
            elif is_opcode_at(tokens, at):
                if not in_block:
                    self._block(None)
                self._result(at)
                in_block = tokens[at] not in TERMINATORS
            at = after_group(tokens, at)

    def _block(self, label: str | None) -> None:
        self.runs.append([])
        self._define(label)
        self.runs.append([])

    def _result(self, at: int) -> None:
        tokens = self.tokens
        before = at - 1 - (tokens[at - 1] in TAIL_MARKERS)
        if tokens[before] == "=" and tokens[before - 1][0] == "%":
            self._define(tokens[before - 1][1:])
        elif tokens[at] not in _NO_RESULT and not (tokens[at] in CALLS and self._returns_void(at + 1)):
            self._define(None)

    def _returns_void(self, at: int) -> bool:
        tokens = self.tokens
        while (
            tokens[at] not in ("void", "}", END) and tokens[at][0] not in "@%" and tokens[at] not in OPCODES
        ):
            at = after_group(tokens, at)
        return tokens[at] == "void" and tokens[after_type(tokens, at) - 1] != "*"
