"""The cheap tier of reasoning uses intervals and short chains of inequalities.

To show `t >= 0`, first bound each atom of `t` by the facts that speak of it alone. If that is not
enough, cancel an atom against an inequality that bounds it, and try again on what is left:

    goal  n - i >= 0        facts  j - i - 1 >= 0,  n - j >= 0
    (n - i) - (j - i - 1) = n - j + 1,    (n - j + 1) - (n - j) = 1

This is the search of the ABCD algorithm for bounds checks, on sums rather than on differences. It
settles ordinary affine loops, takes microseconds to fail, and needs no allowance from the budget.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from tripcount.arith.axioms import axioms
from tripcount.arith.context import pure
from tripcount.arith.terms import (
    Atom,
    Comparison,
    Eq,
    Extreme,
    Floor,
    Ge,
    Limit,
    Max,
    Min,
    Ne,
    Select,
    Term,
    Var,
)

_LONGEST_CHAIN = 3
_FAR = 1 << 20  # the atom that can fall furthest below this must be cancelled, so it alone is tried
_MOST_SUMS = 20  # that one question looks at

_WITH_ROWS = frozenset((Max, Min, Floor))  # the atoms whose axioms have plain inequalities

_Sum = dict[Atom, int]


class Intervals:
    """Reasons from some facts.

    `comparisons` gives those in which an atom is a part, newest first, each with the atom's coefficient.
    """

    def __init__(self, comparisons: Callable[[Atom], Sequence[tuple[Comparison, int]]]) -> None:
        self._comparisons = comparisons
        self._ranges: dict[Atom, tuple[Limit, Limit]] = {}
        self._rows: dict[Atom, list[tuple[int, Term]]] = {}
        self._shown: dict[Comparison, bool] = {}
        self._steps = 0

    def range(self, node: Term | Atom) -> tuple[Limit, Limit]:
        """Return the least and the greatest value that `node` can have where the facts hold."""
        if isinstance(node, Atom):
            return self._ranges.get(node) or self._fill(node)
        low: Limit = node.constant
        high: Limit = node.constant
        for atom, factor in node.parts:
            least, most = self._ranges.get(atom) or self._fill(atom)
            low += factor * (least if factor > 0 else most)
            high += factor * (most if factor > 0 else least)
        return low, high

    def _fill(self, atom: Atom) -> tuple[Limit, Limit]:
        low, high = atom.low, atom.high
        if type(atom) is not Var:
            least, most = atom.range_given(self.range)
            low, high = max(low, least), min(high, most)
        rows = self._rows[atom] = []
        excluded = set()
        for fact, factor in self._comparisons(atom):
            term = fact.term
            if len(term.parts) > 1 or abs(factor) > 1:
                if type(fact) is not Ne:
                    rows.append((factor, term))
                if type(fact) is Eq:
                    rows.append((-factor, -term))
            elif type(fact) is Ne:
                excluded.add(-term.constant * factor)
            else:
                if factor > 0 or type(fact) is Eq:
                    low = max(low, -term.constant * factor)
                if factor < 0 or type(fact) is Eq:
                    high = min(high, -term.constant * factor)
        while low in excluded:
            low += 1
        while high in excluded:
            high -= 1
        found = self._ranges[atom] = low, high
        return found

    def shows(self, goal: Comparison) -> bool:
        if (shown := self._shown.get(goal)) is None:
            term, at_least = goal.term, self._not_negative
            try:
                if type(goal) is Ge:
                    shown = at_least(term)
                elif type(goal) is Eq:
                    shown = at_least(term) and at_least(term, -1)
                else:
                    shown = at_least(term, 1, 1) or at_least(term, -1, 1)
            except OverflowError:  # an enormous coefficient met an infinite bound
                shown = False
            self._shown[goal] = shown
        return shown

    def _not_negative(self, term: Term, sign: int = 1, less: int = 0) -> bool:
        """Say whether `sign*term - less >= 0` is evident."""
        self._steps = _MOST_SUMS
        parts = dict(term.parts) if sign > 0 else {atom: -factor for atom, factor in term.parts}
        return self._holds(parts, term.constant * sign - less, _LONGEST_CHAIN)

    def _holds(self, parts: _Sum, constant: int, links: int) -> bool:
        least: Limit = constant
        worst: Limit = -_FAR
        culprits: Iterable[Atom] = parts
        for atom, factor in parts.items():
            low, high = self._ranges.get(atom) or self._fill(atom)
            share = factor * (high if factor < 0 else low)
            least += share
            if share < worst:
                worst, culprits = share, (atom,)
        if least >= 0:
            return True
        self._steps -= 1
        if not links or self._steps <= 0:
            return False
        for atom in culprits:
            factor = parts[atom]
            rows = self._rows[atom]
            for scale, row in rows + _own_rows(atom) if type(atom) in _WITH_ROWS else rows:
                if (scale > 0) == (factor > 0):
                    rest = _combined(parts, abs(scale), row, -abs(factor))
                    # Of whole numbers, scale*t >= 1 - scale is enough.
                    offset = (constant + 1) * abs(scale) - 1 - row.constant * abs(factor)
                    if self._holds(rest, offset, links - 1):
                        return True
                    if self._steps <= 0:
                        return False
            if isinstance(atom, Select) or (isinstance(atom, Extreme) and atom.sign * factor < 0):
                others = parts.copy()
                del others[atom]
                arms = atom.operands if isinstance(atom, Extreme) else (atom.then, atom.otherwise)
                for arm in arms:
                    rest = _combined(others, 1, arm, factor)
                    if not self._holds(rest, constant + arm.constant * factor, links - 1):
                        break
                else:
                    return True
        return False


@pure
def _own_rows(atom: Atom) -> list[tuple[int, Term]]:
    """Return terms that contain `atom` and are never negative, each after the atom's coefficient in it."""
    if isinstance(atom, Floor) and atom.divisor.parts:
        return []
    terms = [axiom.term for axiom in axioms(atom) if type(axiom) is Ge]
    return [(factor, term) for term in terms if (factor := term.coefficient(atom))]


def _combined(parts: _Sum, scale: int, term: Term, factor: int) -> _Sum:
    """Return the parts of `scale*parts + factor*term`."""
    result = parts.copy() if scale == 1 else {atom: each * scale for atom, each in parts.items()}
    for atom, each in term.parts:
        if merged := result.get(atom, 0) + each * factor:
            result[atom] = merged
        else:
            del result[atom]
    return result
