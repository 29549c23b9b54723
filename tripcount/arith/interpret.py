"""This module evaluates a term or a condition at a point.

This is the one definition of what each atom means. The prover tests its candidate points with it, and
the code that `symbolic` compiles or emits is tested against it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tripcount.arith import floats
from tripcount.arith.terms import (
    And,
    Atom,
    BitAnd,
    Cond,
    Digits,
    Element,
    Eq,
    FloatOp,
    Floor,
    Ge,
    Max,
    Min,
    Mod,
    Or,
    Power,
    Product,
    Root,
    Select,
    Sum,
    Term,
    Unary,
    Var,
)

_LARGEST_EXPONENT = 200


class Point:
    """Values for variables, and for arrays by name."""

    __slots__ = ("_arrays", "_known", "_truths", "_values")

    def __init__(self, values: Mapping[Var, int], arrays: Mapping[str, Sequence[int]] | None = None) -> None:
        self._values, self._arrays = values, arrays or {}
        self._known: dict[Atom, int] = {}
        self._truths: dict[Cond, bool] = {}

    def value(self, term: Term) -> int:
        result, known = term.constant, self._known
        for atom, factor in term.parts:
            result += factor * (known[atom] if atom in known else self._atom(atom))
        return result

    def holds(self, condition: Any) -> bool:
        if (truth := self._truths.get(condition)) is not None:
            return truth
        kind = type(condition)
        if kind is And:
            truth = self.satisfies(condition.operands)
        elif kind is Or:
            truth = False
            for operand in condition.operands:
                if truth := self.holds(operand):
                    break
        else:
            value, known = condition.term.constant, self._known  # as `value`, which costs a call
            for atom, factor in condition.term.parts:
                value += factor * (known[atom] if atom in known else self._atom(atom))
            truth = value >= 0 if kind is Ge else (value == 0) is (kind is Eq)
        self._truths[condition] = truth
        return truth

    def satisfies(self, conditions: Iterable[Cond]) -> bool:
        for condition in conditions:  # noqa: SIM110 (`all` takes twice as long, in the prover's inner loop)
            if not self.holds(condition):
                return False
        return True

    def _atom(self, atom: Atom) -> int:
        if (value := self._known.get(atom)) is None:
            meaning = _OPERATIONS.get(type(atom))
            value = self._known[atom] = meaning(self, atom) if meaning else self._given(atom)
        return value

    def _given(self, atom: Atom) -> int:
        """Return the value of an atom that does not follow from its operands alone."""
        match atom:
            case Element(array, index):
                return int(self._arrays[array][self.value(index)])
            case Sum(body, index, count):
                points = (Point({**self._values, index: k}, self._arrays) for k in range(self.value(count)))
                return sum(point.value(body) for point in points)
        assert isinstance(atom, Var)
        return self._values[atom]

    def _unary(self, atom: Unary) -> int:
        return atom.apply(self.value(atom.operand), atom.base)


class Model(Point):
    """A candidate point of the prover's, which may give any atom a value outright, and makes up the rest."""

    __slots__ = ("is_true",)

    def __init__(self, known: dict[Atom, int]) -> None:
        self._known, self._truths = known, {}
        self.is_true = True  # no value has had to be made up, other than a variable's

    def of_inputs(self) -> Model:
        """Return a model with the same values for variables, in which every other atom is computed."""
        return Model({atom: value for atom, value in self._known.items() if type(atom) is Var})

    def is_consistent(self, atom: Atom) -> bool:
        """Say whether `atom` has the value that its operands give it. One that is no operation always has."""
        meaning = _OPERATIONS.get(type(atom))
        return meaning is None or meaning(self, atom) == self._known.get(atom)

    def _given(self, atom: Atom) -> int:
        if type(atom) is not Var:
            self.is_true = False
        return int(atom.low) if atom.low > 0 else int(atom.high) if atom.high < 0 else 0

    def _unary(self, atom: Unary) -> int:
        operand = self.value(atom.operand)
        if type(atom) is Power and operand > _LARGEST_EXPONENT:
            self.is_true, operand = False, _LARGEST_EXPONENT
        return atom.apply(operand, atom.base)


_OPERATIONS: Mapping[type, Callable[[Point, Any], int]] = {
    Product: lambda at, atom: math.prod(map(at._atom, atom.operands)),
    Floor: lambda at, atom: at.value(atom.dividend) // (at.value(atom.divisor) or 1),
    Mod: lambda at, atom: at.value(atom.dividend) % (at.value(atom.divisor) or 1),
    Max: lambda at, atom: max(map(at.value, atom.operands)),
    Min: lambda at, atom: min(map(at.value, atom.operands)),
    Select: lambda at, atom: at.value(atom.then if at.holds(atom.condition) else atom.otherwise),
    BitAnd: lambda at, atom: at.value(atom.left) & at.value(atom.right),
    FloatOp: lambda at, atom: floats.compute(atom.name, *map(at.value, atom.operands)),
    **dict.fromkeys((Power, Digits, Root), lambda at, atom: at._unary(atom)),
}
