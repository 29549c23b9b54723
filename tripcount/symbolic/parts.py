"""This module names the parts that long formulas repeat, so that each is written once."""

from __future__ import annotations

import itertools
import string
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import fields, replace
from typing import Any, TypeVar, cast

from tripcount.symbolic.formula import AllOf, AnyOf, Compare, Formula, Name, Number, Piece, Series, Test
from tripcount.symbolic.text import write, write_test

W = TypeVar("W", bound=Formula | Test)

LONG = 90  # characters; a shorter formula is left as it is
_SHORTEST_PART = 18


class Parts:
    """The names are given in the order in which `shortened` first meets the parts."""

    def __init__(self, formulas: Iterable[Formula | Test], taken: Collection[str]) -> None:
        """`formulas` are the long ones of a page, and `taken` has the names of their symbols."""
        self._uses: Counter[str] = Counter()
        for formula in {text_of(each): each for each in formulas}.values():
            self._count(formula, frozenset())
        numbered = (f"{letter}{n or ''}" for n in itertools.count() for letter in string.ascii_uppercase)
        self._names = (name for name in numbered if name not in taken)
        self._short: dict[str, Formula] = {}
        self.definitions: list[tuple[str, str]] = []  # each after those that it uses

    def _count(self, node: Formula | Test, indices: frozenset[str]) -> None:
        """What is inside a repeated part is counted once, since that is written once."""
        if isinstance(node, Piece) and not isinstance(node, Number) and not _mentions(node, indices):
            self._uses[text_of(node)] += 1
            if self._uses[text_of(node)] > 1:
                return
        for child in _children(node):
            self._count(child, indices | {node.index} if isinstance(node, Series) else indices)

    def shortened(self, formula: Formula | Test) -> str:
        return text_of(self._rebuilt(formula, frozenset()))

    def _rebuilt(self, node: W, indices: frozenset[str]) -> W:
        text = text_of(node)
        is_shared = self._uses[text] > 1 and not _mentions(node, indices)
        if is_shared and text in self._short:
            return cast(W, self._short[text])
        inner = indices | {node.index} if isinstance(node, Series) else indices

        def again(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(again, value))
            return self._rebuilt(cast(Any, value), inner) if isinstance(value, _NODES) else value

        short: Any = replace(node, **{each.name: again(getattr(node, each.name)) for each in fields(node)})
        if is_shared:
            if len(write(short)) >= _SHORTEST_PART:
                self.definitions.append((next(self._names), write(short)))
                short = Name(self.definitions[-1][0])
            self._short[text] = short
        return cast(W, short)


_NODES = (Piece, Compare, AllOf, AnyOf)


def text_of(node: Formula | Test) -> str:
    return write_test(node) if isinstance(node, Compare | AllOf | AnyOf) else write(node)


def _children(node: Formula | Test) -> Iterator[Any]:
    pending = [getattr(node, each.name) for each in fields(node)]
    for value in pending:
        if isinstance(value, tuple):
            pending += value
        elif isinstance(value, _NODES):
            yield value


def _mentions(node: Formula | Test, indices: frozenset[str]) -> bool:
    """Say whether a part has the index of a sum around it, and so means nothing outside that sum."""
    if not indices:
        return False
    return (
        node.text in indices
        if isinstance(node, Name)
        else any(_mentions(c, indices) for c in _children(node))
    )
