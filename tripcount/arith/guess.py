"""Candidate points, for the prover to test conditions on. This is its innermost loop."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from tripcount.arith.terms import (
    And,
    Atom,
    BitAnd,
    Cond,
    Digits,
    Eq,
    Floor,
    Ge,
    Max,
    Min,
    Mod,
    Ne,
    Power,
    Product,
    Root,
    Select,
    Term,
    Var,
)

_LARGEST_EXPONENT = 200


class Guess:
    """A point that gives values to some atoms outright, and computes or chooses the others."""

    __slots__ = ("_known", "_truths", "is_true")

    def __init__(self, known: dict[Atom, int]) -> None:
        self._known = known
        self._truths: dict[Cond, bool] = {}
        self.is_true = True  # no atom's value has had to be made up, other than a variable's

    def __len__(self) -> int:
        return len(self._known) + len(self._truths)

    def of_inputs(self) -> Guess:
        """The same variables, with everything else computed from them."""
        return Guess({atom: value for atom, value in self._known.items() if type(atom) is Var})

    def value(self, term: Term) -> int:
        result, known = term.constant, self._known
        for atom, factor in term.parts:
            result += factor * (known[atom] if atom in known else self._fill(atom))
        return result

    def holds(self, condition: Any) -> bool:
        kind = type(condition)
        if kind is Ge:
            return self.value(condition.term) >= 0
        if kind is Eq:
            return self.value(condition.term) == 0
        if kind is Ne:
            return self.value(condition.term) != 0
        if (truth := self._truths.get(condition)) is None:
            truth = self._truths[condition] = (all if kind is And else any)(
                map(self.holds, condition.operands)
            )
        return truth

    def is_consistent(self, atom: Atom) -> bool:
        """Whether an atom has the value that its operands give it. One with no meaning here always has."""
        meaning = _MEANINGS.get(type(atom))
        return meaning is None or meaning(self, atom) == self._known.get(atom)

    def _fill(self, atom: Atom) -> int:
        if (meaning := _MEANINGS.get(type(atom))) is not None:
            value = meaning(self, atom)
        else:
            self.is_true &= type(atom) is Var
            value = int(min(max(0, atom.low), atom.high))
        self._known[atom] = value
        return value

    def _product(self, atom: Product) -> int:
        return math.prod([self._known[f] if f in self._known else self._fill(f) for f in atom.operands])

    def _power(self, atom: Power) -> int:
        exponent = self.value(atom.operand)
        self.is_true &= exponent <= _LARGEST_EXPONENT
        return atom.apply(min(exponent, _LARGEST_EXPONENT), atom.base)


_MEANINGS: dict[type, Callable[[Guess, Any], int]] = {
    Product: Guess._product,
    Floor: lambda at, atom: at.value(atom.dividend) // (at.value(atom.divisor) or 1),
    Mod: lambda at, atom: at.value(atom.dividend) % (at.value(atom.divisor) or 1),
    Max: lambda at, atom: max(map(at.value, atom.operands)),
    Min: lambda at, atom: min(map(at.value, atom.operands)),
    Select: lambda at, atom: at.value(atom.then if at.holds(atom.condition) else atom.otherwise),
    Power: Guess._power,
    Digits: lambda at, atom: atom.apply(at.value(atom.operand), atom.base),
    Root: lambda at, atom: atom.apply(at.value(atom.operand), atom.base),
    BitAnd: lambda at, atom: at.value(atom.left) & at.value(atom.right),
}
