"""This module bounds a number that changes unpredictably from one iteration to the next."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.estimate import USEFUL_LIMIT, Estimate, Kind
from tripcount.arith.fold import (
    le,
    maximum,
    minimum,
)
from tripcount.arith.rewrite import atoms, substitute
from tripcount.arith.terms import (
    ZERO,
    Cond,
    Ge,
    Max,
    Min,
    Node,
    Select,
    Sum,
    Term,
)
from tripcount.cfg.flow import NaturalLoop
from tripcount.scev import ScalarEvolution
from tripcount.scev.obstacles import blame


def is_known(scev: ScalarEvolution, loop: NaturalLoop, estimate: Estimate) -> bool:
    """Say whether the index is all that varies in `estimate` while `loop` runs."""
    assert estimate.term is not None
    index = scev.symbols.index(loop)
    return all(
        v is index for node in (estimate.term, estimate.condition) for v in scev.symbols.varying(node, loop)
    )


def at_most(scev: ScalarEvolution, loop: NaturalLoop, block: str, each: Estimate) -> Estimate:
    """Bound `each`, which changes unpredictably in `loop`, by a term in which only the index varies."""
    assert each.term is not None
    exits, index = scev.exit_limits(loop), scev.symbols.index(loop)
    unknown = [v for node in (each.term, each.condition) for v in exits.varying(node) if v is not index]
    reason = blame(scev.evolution, unknown[0], f"the count of {block}").reason
    if is_known(scev, loop, replace(each, term=ZERO)):
        facts = each.facts.assume(*_invariants(scev, loop, each.term), each.condition)
        for guess in _guesses(scev, loop, each.term):
            if all(v is index for v in exits.varying(guess)) and facts.proves(le(each.term, guess)):
                return replace(each, kind=Kind.BOUND, term=guess, reason=each.reason or reason)
        if (largest := by_cases(each.term, lambda node: not set(exits.varying(node)) - {index})) is not None:
            return replace(each, kind=Kind.BOUND, term=largest, reason=each.reason or reason)
    return Estimate.unknown(reason, each.causes)


def by_cases(term: Term, is_fixed: Callable[[Node], bool], splits: int = 2) -> Term | None:
    """Bound `term` where all that varies is which way a few choices go, such as a vectoriser's checks."""
    if is_fixed(term):
        return term
    choice = next(
        (a for a in reversed(atoms(term)) if isinstance(a, Select) and not is_fixed(a.condition)), None
    )
    if choice is None or not splits or any(isinstance(atom, Sum) for atom in atoms(term)):
        return None
    arms = [
        by_cases(substitute(term, {choice: arm}), is_fixed, splits - 1)
        for arm in (choice.then, choice.otherwise)
    ]
    first, second = arms
    return None if first is None or second is None else maximum(first, second)


def _invariants(scev: ScalarEvolution, loop: NaturalLoop, term: Term) -> Sequence[Cond]:
    """Return invariants for bounding `term`. Those on carried variables are costly, so come on need."""
    bounds = scev.bounds(loop)
    is_carried = any(map(bounds.exits.recurrence, bounds.exits.varying(term)))
    return bounds.invariants if is_carried else bounds.index_invariants


def _guesses(scev: ScalarEvolution, loop: NaturalLoop, term: Term) -> list[Term]:
    """Guess bounds on `term`: from its minima, its first value, the loop's limits, and its range."""
    bounds, repeats = scev.bounds(loop), scev.guards.on_backedge(loop)
    exits, guesses = bounds.exits, [bounds.state.first(term)]
    ceiling = _by_shape(term, lambda node: all(v is exits.index for v in exits.varying(node)))
    if ceiling is not None and (ceiling.parts or ceiling.constant < USEFUL_LIMIT):
        guesses.insert(0, ceiling)
    for variable in exits.varying(term):
        for fact in (*_invariants(scev, loop, term), *repeats.mentioning(variable)):
            if not isinstance(fact, Ge) or abs(fact.term.constant) >= USEFUL_LIMIT:
                continue
            if abs(factor := fact.term.coefficient(variable)) == 1:
                guesses.append(substitute(term, {variable: variable.term - fact.term * factor}))
    return [
        *budget().first(guesses, Breadth.SEVERAL),
        *([Term(int(term.high))] if term.high < USEFUL_LIMIT else []),
    ]


def _by_shape(term: Term, is_fixed: Callable[[Node], bool]) -> Term | None:
    """Bound `term`, by dropping what is not fixed from its minima and taking each choice's larger arm."""
    bound = Term(term.constant)
    for atom, factor in term.parts:
        if is_fixed(atom):
            bound += atom.term * factor
            continue
        if factor < 0 or not isinstance(atom, Select | Max | Min):
            return None
        operands = (atom.then, atom.otherwise) if isinstance(atom, Select) else atom.operands
        known = [each for operand in operands if (each := _by_shape(operand, is_fixed)) is not None]
        if not known or (len(known) < len(operands) and not isinstance(atom, Min)):
            return None
        bound += (minimum if isinstance(atom, Min) else maximum)(*known) * factor
    return bound
