"""Decides whether conditions can hold together, within a budget of steps.

Every atom is an unknown of a linear system. The search finds a point of the system, looks for
something that the point violates (a disjunction, an atom's axiom, a far-away bound), adds that or
splits on it, and goes round again. Most questions are settled before most axioms are looked at.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from tripcount.arith import linear
from tripcount.arith.axioms import axioms, between_products
from tripcount.arith.fold import gt, lt
from tripcount.arith.interpret import Point
from tripcount.arith.linear import Contradiction, Row
from tripcount.arith.terms import (
    And,
    Atom,
    Comparison,
    Cond,
    Element,
    Eq,
    Ge,
    Ne,
    Or,
    Power,
    Product,
    Sum,
    Var,
    by_key,
)

_MOST_SYSTEMS = 90  # linear systems solved for one question
_MOST_PAIRED_PRODUCTS = 6
_LARGEST_EXPONENT = 200
_FAR = 1 << 30  # a row with a number this large rarely matters, so it waits until it is violated


class Guess(Point):
    """A point that gives values to some atoms outright, and computes or chooses the others."""

    def __init__(self, known: dict[Atom, int]) -> None:
        super().__init__({})
        self._known = known
        self.is_true = True  # no atom that was computed has had to be made up

    def _atom(self, atom: Atom) -> int:
        if isinstance(atom, Var | Element | Sum):
            self.is_true &= isinstance(atom, Var)
            return int(min(max(0, atom.low), atom.high))
        if isinstance(atom, Power) and self.value(atom.operand) > _LARGEST_EXPONENT:
            self.is_true = False
            return atom.apply(_LARGEST_EXPONENT, atom.base)
        return super()._atom(atom)

    def refutes(self, condition: Cond) -> bool:
        """Whether the condition is certainly false here. Asking leaves the point as it was."""
        trial = Guess(self._known.copy())
        return not trial.holds(condition) and trial.is_true

    def of_inputs(self) -> Guess:
        """The same variables, with everything else computed from them."""
        return Guess({atom: value for atom, value in self._known.items() if isinstance(atom, Var)})


@lru_cache(maxsize=1 << 14)
def _is_near(condition: Cond) -> bool:
    """Whether the condition is a plain row that is worth having from the start."""
    if not isinstance(condition, Ge | Eq):
        return False
    term = condition.term
    return abs(term.constant) < _FAR and all(abs(factor) < _FAR for _, factor in term.parts)


@dataclass(slots=True)
class _State:
    """What one branch of the search has taken on."""

    zero: list[Row] = field(default_factory=list)
    not_negative: list[Row] = field(default_factory=list)
    waiting: list[tuple[Cond, int]] = field(default_factory=list)
    columns: dict[Atom, int] = field(default_factory=dict)

    def copy(self) -> _State:
        return _State(self.zero.copy(), self.not_negative.copy(), self.waiting.copy(), self.columns.copy())

    def offer(self, condition: Cond, blame: int) -> None:
        if isinstance(condition, And):
            for operand in condition.operands:
                self.offer(operand, blame)
        elif _is_near(condition):
            self.take(condition, blame)
        else:
            self.waiting.append((condition, blame))

    def take(self, condition: Cond, blame: int) -> None:
        if isinstance(condition, Ge | Eq):
            parts = {self._column(atom): factor for atom, factor in condition.term.parts}
            rows = self.zero if isinstance(condition, Eq) else self.not_negative
            rows.append((parts, condition.term.constant, blame))
        elif isinstance(condition, And):
            for operand in condition.operands:
                self.take(operand, blame)
        else:
            self.waiting.append((condition, blame))

    def _column(self, atom: Atom) -> int:
        if (column := self.columns.get(atom)) is not None:
            return column
        column = self.columns[atom] = len(self.columns)
        if -_FAR < atom.low < _FAR:
            self.not_negative.append(({column: 1}, -int(atom.low), 0))
        if -_FAR < atom.high < _FAR:
            self.not_negative.append(({column: -1}, int(atom.high), 0))
        if not isinstance(atom, Var):
            for axiom in axioms(atom):
                self.offer(axiom, 0)
        if isinstance(atom, Product):
            others = [other for other in self.columns if isinstance(other, Product) and other is not atom]
            for other in others[:_MOST_PAIRED_PRODUCTS]:
                self.waiting += [(axiom, 0) for axiom in between_products(other, atom)]
        return column

    def enforce_ranges(self, values: dict[Atom, int]) -> bool:
        """Add the far bounds that the point is outside. Say whether there were any."""
        before = len(self.not_negative)
        for atom, value in values.items():
            if value < atom.low:
                self.not_negative.append(({self.columns[atom]: 1}, -int(atom.low), 0))
            elif value > atom.high:
                self.not_negative.append(({self.columns[atom]: -1}, int(atom.high), 0))
        return len(self.not_negative) > before


class _Search:
    def __init__(self) -> None:
        self._systems = _MOST_SYSTEMS

    def run(self, state: _State, level: int) -> Guess | Contradiction | None:
        while self._systems:
            self._systems -= 1
            point = linear.solve(state.zero, state.not_negative)
            if not isinstance(point, dict):
                return point
            values = {atom: point.get(column, 0) for atom, column in state.columns.items()}
            changed = state.enforce_ranges(values)
            guess = Guess(values)
            waiting, state.waiting = state.waiting, []
            choice = None
            for entry in waiting:
                if guess.holds(entry[0]):
                    state.waiting.append(entry)
                elif isinstance(entry[0], Ge | Eq):
                    state.take(*entry)
                    changed = True
                else:
                    state.waiting.append(entry)
                    choice = choice or entry
            if changed:
                continue
            if choice is None:
                return guess
            state.waiting.remove(choice)
            return self._split(state, *choice, level)
        return None

    def _split(self, state: _State, condition: Cond, blame: int, level: int) -> Guess | Contradiction | None:
        decision = 1 << level
        for case in _cases(condition):
            branch = state.copy()
            branch.take(case, decision)
            result = self.run(branch, level + 1)
            if not isinstance(result, Contradiction) or not result.blame & decision:
                return result  # a point, no verdict, or a contradiction that the other cases share
            blame |= result.blame & ~decision
        return Contradiction(blame)


def _cases(condition: Cond) -> Sequence[Cond]:
    if isinstance(condition, Ne):
        return gt(condition.term), lt(condition.term)
    assert isinstance(condition, Or)
    return sorted(condition.operands, key=lambda case: not isinstance(case, Comparison))


def search(goal: Cond, given: Iterable[Cond] = ()) -> Guess | Contradiction | None:
    """A point where all the conditions seem to hold, a contradiction, or None if the budget ran out."""
    state = _State()
    state.take(goal, 0)
    for condition in given:
        state.offer(condition, 0)
    return _Search().run(state, 0)


def find_point(conditions: Sequence[Cond]) -> dict[Var, int] | None:
    """Values under which all the conditions truly hold, if some are found."""
    found = search(And(tuple(conditions)))
    if not isinstance(found, Guess):
        return None
    guess = found.of_inputs()
    variables = sorted(frozenset[Var]().union(*[c.variables for c in conditions]), key=by_key)
    point = {variable: guess.value(variable.term) for variable in variables}
    return point if all(map(guess.holds, conditions)) and guess.is_true else None
