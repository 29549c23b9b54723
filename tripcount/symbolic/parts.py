"""This module names the parts that long formulas repeat, so that each is written once."""

from __future__ import annotations

import itertools
import string
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import fields, replace
from typing import Any, TypeVar, cast

from tripcount.symbolic.formula import (
    AllOf,
    AnyOf,
    Compare,
    Formula,
    Label,
    Name,
    Number,
    Piece,
    Series,
    Test,
)
from tripcount.symbolic.text import write, write_test

W = TypeVar("W", bound=Formula | Test)

LONG = 90  # characters; a shorter formula is left as it is
_SHORTEST_PART = 18
_Key = tuple[str, frozenset[str]]  # a part, and the indices of the sums around it that it is a function of


class Parts:
    """The names are given in the order in which `shortened` first meets the parts."""

    def __init__(self, formulas: Iterable[Formula | Test], taken: Collection[str]) -> None:
        """`formulas` are the long ones of a page, and `taken` has the names of their symbols."""
        self._uses: Counter[_Key] = Counter()
        for formula in {text_of(each): each for each in formulas}.values():
            self._count(formula, frozenset())
        numbered = (f"{letter}{n or ''}" for n in itertools.count() for letter in string.ascii_uppercase)
        self._names = (name for name in numbered if name not in taken)
        self._short: dict[_Key, Formula] = {}
        self.definitions: list[tuple[str, str]] = []  # each after those that it uses

    def _count(self, node: Formula | Test, indices: frozenset[str]) -> None:
        """What is inside a repeated part is counted once, since that is written once."""
        if isinstance(node, Piece) and not isinstance(node, Number):
            self._uses[key := _key(node, indices)] += 1
            if self._uses[key] > 1:
                return
        for child in _children(node):
            self._count(child, indices | {node.index} if isinstance(node, Series) else indices)

    def shortened(self, formula: Formula | Test) -> str:
        return text_of(self._rebuilt(formula, frozenset()))

    def _rebuilt(self, node: W, indices: frozenset[str]) -> W:
        key = _key(node, indices)
        is_shared = self._uses[key] > 1
        if is_shared and key in self._short:
            return cast(W, self._short[key])
        inner = indices | {node.index} if isinstance(node, Series) else indices

        def again(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(again, value))
            return self._rebuilt(cast(Any, value), inner) if isinstance(value, _NODES) else value

        short: Any = replace(node, **{each.name: again(getattr(node, each.name)) for each in fields(node)})
        if is_shared:
            if len(write(short)) >= _SHORTEST_PART:
                parameters = f"({', '.join(sorted(key[1]))})" if key[1] else ""
                self.definitions.append((next(self._names) + parameters, write(short)))
                short = Name(Label(self.definitions[-1][0]))
            self._short[key] = short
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


def _key(node: Formula | Test, indices: frozenset[str]) -> _Key:
    return text_of(node), _mentioned(node, indices)


def _mentioned(node: Formula | Test, indices: frozenset[str]) -> frozenset[str]:
    if not indices:
        return indices
    if isinstance(node, Name):
        return indices & {node.text}
    return frozenset[str]().union(*(_mentioned(child, indices) for child in _children(node)))
