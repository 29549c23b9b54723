"""The addresses that an access covers over the iterations of the loops around it."""

from __future__ import annotations

from dataclasses import dataclass

from tripcount.arith.estimate import USEFUL_LIMIT
from tripcount.arith.fold import both, either, le
from tripcount.arith.summation import greatest
from tripcount.arith.terms import TRUE, Cond, Term
from tripcount.cfg.flow import NaturalLoop
from tripcount.scev import ScalarEvolution
from tripcount.scev.backedges import iterations_reaching


@dataclass(frozen=True, slots=True)
class Extent:
    """Bytes from `first` up to but not including `past`, wherever `condition` holds."""

    first: Term
    past: Term
    condition: Cond = TRUE

    def misses(self, other: Extent) -> Cond:
        return either(le(self.past, other.first), le(other.past, self.first), le(other.past, other.first))


def swept(scev: ScalarEvolution, once: Extent, block: str, scope: NaturalLoop | None = None) -> Extent | None:
    """All that an access in `block` covers in one visit to `scope`, or in the whole call."""
    below, past, condition = -once.first, once.past, once.condition
    loop = scev.flow.loop_of.get(block)
    while loop is not None and (scope is None or scope.contains(loop)):
        index = scev.symbols.index(loop)
        below, past = (_clamped(scev, end, loop) for end in (below, past))
        if index in below.variables | past.variables:
            iterations = iterations_reaching(scev.bounds(loop), block)
            if iterations.term is None:
                return None
            facts = iterations.facts.assume(iterations.condition)
            low, high = (greatest(end, index, iterations.term, facts) for end in (below, past))
            if low is None or high is None:
                return None
            below, past, condition = low, high, both(condition, iterations.condition)
        block, loop = loop.header, loop.parent
    return Extent(-below, past, condition)


def _clamped(scev: ScalarEvolution, term: Term, loop: NaturalLoop) -> Term:
    """An upper bound, with each changing part that has a small range of its own at its greatest."""
    for atom, factor in term.parts:
        if atom.high - atom.low < USEFUL_LIMIT and scev.symbols.varying(atom, loop):
            term += (int(atom.high if factor > 0 else atom.low) - atom.term) * factor
    return term
