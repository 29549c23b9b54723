"""This module writes a term without the guards that only say that a factor is positive, or a sum not empty.

    n > 0 ? b + n*q : b            is  b + max(0, n)*q
    n > 0 ? sum(i < n, x) : 0      is  sum(i < n, x)

The result is for reading. The analysis prefers guards, from which the prover learns more.
"""

from __future__ import annotations

from collections.abc import Iterator

from tripcount.arith import fold
from tripcount.arith.facts import NOTHING
from tripcount.arith.rewrite import atoms, substitute
from tripcount.arith.simplify import divide
from tripcount.arith.terms import ZERO, Atom, Cond, Ge, Power, Select, Sum, Term


def without_guards(term: Term) -> Term:
    """Rewrite the choices at the top of the term, also where they are factors."""
    choices = {f for atom, _ in term.parts for f in atom.factors if isinstance(f, Select)}
    plain: dict[Atom, Term] = {choice: found for choice in choices if (found := _plain(choice)) is not None}
    return substitute(term, plain) if plain else term


def _plain(choice: Select) -> Term | None:
    ways = (
        (choice.condition, choice.then, choice.otherwise),
        (~choice.condition, choice.otherwise, choice.then),
    )
    for guard, value, default in ways:
        kept, extra = [], without_guards(value - default)
        for test in fold.conjuncts(guard):
            if (free := _vanishing(extra, test)) is None:
                kept.append(test)
            else:
                extra = free
        if len(kept) < len(fold.conjuncts(guard)):
            return default + fold.select(fold.both(*kept), extra, 0)
    return None


def _vanishing(term: Term, test: Cond) -> Term | None:
    """Return a term that equals `term` where the test holds, and is 0 elsewhere."""
    yes, no = NOTHING.assume(test), NOTHING.assume(~test)
    sums = [atom for atom in atoms(term) if isinstance(atom, Sum) and atom.variables <= term.variables]
    empty: dict[Atom, Term] = {each: ZERO for each in sums if no.proves(fold.le(each.count), briefly=True)}
    if empty and all(any(f in empty for f in atom.factors) for atom, _ in term.parts) and not term.constant:
        return term
    for factor in _factors(term, test):
        quotient, rest = divide(term, factor)
        if rest is not ZERO or any(isinstance(atom, Power) for atom in atoms(quotient)):
            continue
        if yes.proves(fold.ge(factor), briefly=True) and no.proves(fold.le(factor), briefly=True):
            return fold.maximum(factor, 0) * quotient
    return None


def _factors(term: Term, test: Cond) -> Iterator[Term]:
    if isinstance(test, Ge) and test.term.parts:
        yield from (test.term + 1, test.term)
    if term.parts and not term.constant:
        yield from (f.term for f in term.parts[0][0].factors if all(f in a.factors for a, _ in term.parts))
