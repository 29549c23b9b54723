"""An `Estimate` is a number that the analysis has found, before it is given names and shown."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeGuard

from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.fold import both, within
from tripcount.arith.rewrite import atoms, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import TRUE, Atom, Cond, Limit, Mod, Term, Var

# A larger limit on a value only tells the width of its type, and makes a bound that nobody could allocate.
USEFUL_LIMIT = 1 << 24
_SMALL_INPUT = 4


class Kind(StrEnum):
    EXACT = "exact"
    BOUND = "bound"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Estimate:
    """A count that equals `term`, or for a bound is at most `term`, wherever `condition` holds.

    `term` is None if the count is unknown.
    """

    kind: Kind
    term: Term | None
    condition: Cond = TRUE
    reason: str | None = None  # for anything short of exact
    facts: Facts = NOTHING  # true in every run that the number speaks of
    causes: frozenset[Var] = frozenset()  # the unpredictable variables that keep it from being exact
    reached: Cond = TRUE  # of an unknown total: where this is false, the total is 0

    @staticmethod
    def unknown(reason: str, causes: frozenset[Var] = frozenset()) -> Estimate:
        return Estimate(Kind.UNKNOWN, None, reason=reason, causes=causes)

    @property
    def is_certain(self) -> bool:
        """Say whether the estimate is exact and has no condition."""
        return self.kind is Kind.EXACT and self.condition is TRUE

    @property
    def variables(self) -> frozenset[Var]:
        """These are the variables of the term and of its condition."""
        return frozenset() if self.term is None else self.term.variables | self.condition.variables


def for_small_inputs(term: Term) -> Limit:
    """Return the most that `term` is when all its variables are small, which tells how useful it is."""
    small = {v: Term(int(max(v.low, min(v.high, _SMALL_INPUT)))) for v in term.variables}
    return substitute(term, small).high


def without_overflow(estimate: Estimate, is_wanted: Callable[[Mod], bool] = lambda _: True) -> Estimate:
    """Remove the wraps of wide signed arithmetic from `estimate`, on the condition that none happens."""
    term, condition = estimate.term, estimate.condition
    assert term is not None

    def is_removed(atom: Atom) -> TypeGuard[Mod]:
        """A wrap that has the index of a sum around it cannot be tested outside that sum."""
        is_free = atom.variables <= estimate.variables
        return isinstance(atom, Mod) and is_free and _is_signed_wrap(atom) and is_wanted(atom)

    while wrap := next(filter(is_removed, atoms(term)), None):
        wraps = 0 if wrap.dividend.constant > 0 else 1
        free = wrap.dividend + wrap.divisor * wraps
        plain: dict[Atom, Term] = {wrap: free}
        term, condition = substitute(term, plain), both(condition, within(free, 0, wrap.divisor - 1))
    if term is estimate.term:
        return estimate
    condition = simplify(condition, estimate.facts)
    return replace(estimate, term=simplify(term, estimate.facts.assume(condition)), condition=condition)


def _is_signed_wrap(atom: Mod) -> bool:
    if atom.divisor.parts or atom.divisor.constant < 1 << 30:
        return False
    if any(1 << 32 < abs(factor) < atom.divisor.constant for _, factor in atom.dividend.parts):
        return False  # a multiplier of a hash or a random number generator, which is meant to wrap
    return abs(atom.dividend.constant) > atom.divisor.constant // 4
