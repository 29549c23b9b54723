"""This module shrinks expressions that make one choice many times, by Shannon expansion on that choice.

The ends and the length of the slice `x[::step]` each choose by the sign of `step`, and each uses the others.
Both ends of a vector that is swapped with another choose by the iteration's parity, and its size does not.
Both ends of a vector that may be empty choose between null and a new block, whose address is not in its size.
"""

from __future__ import annotations

from collections import Counter
from typing import Any, cast

from tripcount.arith.budget import Breadth
from tripcount.arith.fold import choose, eq, mod, select
from tripcount.arith.rewrite import (
    N,
    Substitution,
    atoms,
    literals,
    map_literals,
    rebuild_condition,
)
from tripcount.arith.terms import FALSE, TRUE, Comparison, Cond, Eq, Ge, Mod, Node, Select, Term, by_key
from tripcount.scev import bits
from tripcount.scev.bits import Bits


def _commonest_test(node: Node, least: int) -> Cond | None:
    """Return the linear comparison that most selects in `node` make, if at least `least` of them do."""
    tests = Counter(
        min(literal, ~literal, key=by_key)
        for atom in atoms(node)
        if isinstance(atom, Select)
        for literal in literals(atom.condition)
        if literal.term.is_linear
    )
    return next((test for test, uses in tests.most_common(1) if uses >= least), None)


def _outcomes(test: Cond) -> list[Substitution]:
    return [Substitution({}, {test: outcome}) for outcome in (TRUE, FALSE)]


def by_commonest_choice(value: Bits) -> Bits:
    """Return `value` as one select on the test that most of its selects make, if that halves its size."""
    if (test := _commonest_test(value.term, Breadth.FEW)) is None:
        return value
    expanded = bits.select(test, *map(value.map, _outcomes(test)))
    return expanded if 2 * expanded.term.size <= value.term.size else value


def difference(a: Term, b: Term) -> Term | None:
    """Return `a - b` as one select, if both make the same choice and a variable then cancels."""
    x, y = a.atom, b.atom
    if not isinstance(x, Select) or not isinstance(y, Select) or x.condition is not y.condition:
        return None
    found = select(x.condition, x.then - y.then, x.otherwise - y.otherwise)
    return found if found.variables < x.variables | y.variables else None


def by_phase(node: N, phase: Mod) -> N:
    """Bring the choices on `phase`, an index modulo a period, to the top of each term and comparison."""
    phases = [Substitution({phase: Term(place)}) for place in range(phase.divisor.constant)]

    def term(whole: Term) -> Term:
        *earlier, value = [_cancelled_term(at(whole)) for at in phases]
        for place in reversed(range(len(earlier))):
            value = select(eq(phase.term, place), earlier[place], value)
        return value

    def comparison(literal: Cond) -> Cond:
        first, *others = dict.fromkeys(_cancelled_test(at(literal)) for at in phases)
        return rebuild_condition(literal, term, lambda test: test) if others else first

    result: Any = term(node) if isinstance(node, Term) else map_literals(node, comparison)
    return cast(N, result)


def _cancelled_term(term: Term) -> Term:
    """Expand `term` on a choice that it repeats, if a variable then cancels, as in `end - begin`."""
    if (test := _commonest_test(term, 2)) is None:
        return term
    plain = select(test, *[outcome(term) for outcome in _outcomes(test)])
    return plain if plain.variables < term.variables else term


def _cancelled_test(condition: Cond) -> Cond:
    """Do as `_cancelled_term`, for a condition such as `end == begin`."""
    cases = (
        [condition]
        if (test := _commonest_test(condition, 2)) is None
        else [o(condition) for o in _outcomes(test)]
    )
    cases = [map_literals(case, _as_congruence) for case in cases]
    plain = choose(test or TRUE, cases[0], cases[-1])
    return plain if plain.variables < condition.variables else condition


def _as_congruence(literal: Comparison) -> Cond:
    """Rewrite `a mod m == b` as `(a - b) mod m == 0`, where b is within the range of a remainder too."""
    term = literal.term
    moduli = [atom.divisor.value for atom, _ in term.parts if isinstance(atom, Mod)]
    m = next((m for m in moduli if m and -m < term.low and term.high < m), None)
    if m is None or isinstance(literal, Ge):
        return literal
    is_zero = min(eq(mod(term, m)), eq(mod(-term, m)), key=by_key)  # one spelling of the two
    return is_zero if isinstance(literal, Eq) else ~is_zero
