"""This module writes a term without the guards that only say that a factor is positive, or a sum not empty.

    n > 0 ? b + n*q : b            is  b + max(0, n)*q
    n > 0 ? sum(i < n, x) : 0      is  sum(i < n, x)

The result is for reading. The analysis prefers guards, from which the prover learns more.
"""

from __future__ import annotations

from tripcount.arith import fold
from tripcount.arith.budget import Size
from tripcount.arith.context import Context, pure
from tripcount.arith.facts import NOTHING
from tripcount.arith.rewrite import atoms, substitute
from tripcount.arith.simplify import divide
from tripcount.arith.terms import ZERO, Atom, Cond, Ge, Power, Select, Sum, Term


def without_guards(term: Term) -> Term:
    """Rewrite the choices at the top of the term, also where they are factors."""
    choices = {f for atom, _ in term.parts for f in atom.factors if isinstance(f, Select)}
    plain: dict[Atom, Term] = {choice: found for choice in choices if (found := _plain(choice)) is not None}
    return substitute(term, plain) if plain else term


@pure
def _plain(choice: Select) -> Term | None:
    """The smaller arm is the one that is written out, so that nested choices do not double the term."""
    guard, value, default = choice.condition, choice.then, choice.otherwise
    if (value.size, bool(value.parts)) < (default.size, bool(default.parts)):
        guard, value, default = ~guard, default, value
    kept, extra = [], without_guards(value - default)
    for test in fold.conjuncts(guard):
        if (free := _vanishing(extra, test)) is None:
            kept.append(test)
        else:
            extra = free
    is_plainer = len(kept) < len(fold.conjuncts(guard))
    return default + fold.select(fold.both(*kept), extra, 0) if is_plainer else None


def _vanishing(term: Term, test: Cond) -> Term | None:
    """Return a term that equals `term` where the test holds, and is 0 elsewhere."""
    if not term.parts:
        return None
    if isinstance(test, Ge) and test.term.parts:
        for factor in (test.term + 1, test.term):
            if (quotient := _quotient(term, factor)) is not None:
                return fold.maximum(factor, 0) * quotient
    if term.constant or term.size > Size.CONDITION or not test.variables <= term.variables:
        return None
    for shared in term.parts[0][0].factors:
        if not all(shared in atom.factors for atom, _ in term.parts):
            continue
        if isinstance(shared, Sum):
            if _follows(~test, fold.le(shared.count)):
                return term
        elif test.variables <= shared.variables and (quotient := _quotient(term, shared.term)) is not None:
            signs = (~test, fold.le(shared.term)), (test, fold.ge(shared.term))
            if all(_follows(*each) for each in signs):
                return fold.maximum(shared.term, 0) * quotient
    return None


@pure
def _follows(test: Cond, claim: Cond) -> bool:
    """It has a budget of its own, so that the answer depends on nothing else."""
    with Context():
        return NOTHING.assume(test).proves(claim, briefly=True)


def _quotient(term: Term, factor: Term) -> Term | None:
    """Without its guard, a power could be too large to work out."""
    if not factor.variables <= term.variables:
        return None
    quotient, rest = divide(term, factor)
    return quotient if rest is ZERO and not any(isinstance(atom, Power) for atom in atoms(quotient)) else None
