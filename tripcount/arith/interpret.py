"""The meaning of terms and conditions, written to be obvious. Faster evaluators are tested against it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from tripcount.arith.terms import (
    And,
    Atom,
    BitAnd,
    Cond,
    Element,
    Eq,
    Floor,
    Ge,
    Max,
    Min,
    Mod,
    Ne,
    Or,
    Product,
    Select,
    Sum,
    Term,
    Unary,
    Var,
)


class Point:
    """Values for variables, and for arrays by name."""

    def __init__(self, values: Mapping[Var, int], arrays: Mapping[str, Sequence[int]] | None = None) -> None:
        self._values = values
        self._arrays = arrays or {}
        self._known: dict[Atom, int] = {}

    def value(self, term: Term) -> int:
        result = term.constant
        for atom, factor in term.parts:
            if (known := self._known.get(atom)) is None:
                known = self._known[atom] = self._atom(atom)
            result += factor * known
        return result

    def holds(self, condition: Cond) -> bool:
        match condition:
            case Ge(term):
                return self.value(term) >= 0
            case Eq(term):
                return self.value(term) == 0
            case Ne(term):
                return self.value(term) != 0
            case And(operands):
                return all(map(self.holds, operands))
            case Or(operands):
                return any(map(self.holds, operands))
        raise TypeError(condition)

    def _atom(self, atom: Atom) -> int:
        match atom:
            case Var():
                return self._values[atom]
            case Product(operands):
                return math.prod(self.value(operand.term) for operand in operands)
            case Floor(dividend, divisor):
                return self.value(dividend) // (self.value(divisor) or 1)
            case Mod(dividend, divisor):
                return self.value(dividend) % (self.value(divisor) or 1)
            case Max(operands):
                return max(map(self.value, operands))
            case Min(operands):
                return min(map(self.value, operands))
            case Select(condition, then, otherwise):
                return self.value(then if self.holds(condition) else otherwise)
            case Unary(operand, base):
                return atom.apply(self.value(operand), base)
            case BitAnd(left, right):
                return self.value(left) & self.value(right)
            case Element(array, index):
                return int(self._arrays[array][self.value(index)])
            case Sum(body, index, count):
                points = (Point({**self._values, index: k}, self._arrays) for k in range(self.value(count)))
                return sum(point.value(body) for point in points)
        raise TypeError(atom)
