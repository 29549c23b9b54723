"""Plain limits for the addresses that the pieces of an unrolled or vectorised loop cover.

The remainder of `for (i = 0; i < n; i++) x[i]` starts at `x + 32*floor(n/4)`. Where it does not run, such a
formula points beyond the buffer, into the next one. All the pieces are between `x` and `x + 8*n`, which is
both shorter and safe. So a limit is guessed by leaving out the rounding, and is then proved.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeGuard

from tripcount.arith.budget import PER_PROOF, Breadth
from tripcount.arith.context import budget, memoized
from tripcount.arith.facts import Facts
from tripcount.arith.fold import conjuncts, either, ge, le, minimum
from tripcount.arith.rewrite import Substitution, atoms, substitute
from tripcount.arith.simplify import cases
from tripcount.arith.terms import (
    TRUE,
    ZERO,
    Atom,
    Cond,
    Division,
    Extreme,
    Floor,
    Mod,
    Node,
    Select,
    Term,
    total,
)
from tripcount.counts.extents import Extent, Way

MOST_UNROLLED = 128  # the items in one pass of a loop
_SMALL = 1 << 20  # bytes: more than any unrolled body covers, and less than a long loop does
_Known = tuple[Cond, ...]


def enveloped(whole: Extent, once: Extent, way: Way, item: int, known: Facts) -> Extent:
    """Return an extent with less rounding than `whole`, which like it covers each access `once`.

    The buffer has items of `item` bytes, and `known` holds at the access.
    """
    if len(way.bases) != 1:
        return whole
    base, facts = next(iter(way.bases)).term, _given(known.conditions, way.taken)
    first = _limit(-whole.first, -once.first, item, facts, -base)
    return replace(whole, first=-first, past=_limit(whole.past, once.past, item, facts, base, is_far=True))


@memoized
def _given(facts: _Known, test: Cond) -> _Known:
    """Add a test to some facts, and settle the choices in them that it makes."""
    settle = _settling(test)
    return (*conjuncts(test), *(part for fact in facts for part in conjuncts(settle(fact))))


def _settling(test: Cond) -> Substitution:
    return Substitution({}, dict.fromkeys(conjuncts(test), TRUE))


def _limit(end: Term, each: Term, item: int, facts: _Known, base: Term, is_far: bool = False) -> Term:
    """Return a plainer upper limit than `end` for `each`, or else `end`."""
    if not is_rounded(end):
        return end
    for slope in dict.fromkeys(_slopes(end - base, item, is_far)):
        is_plain = not is_rounded(slope) and not any(isinstance(atom, Select) for atom in atoms(slope))
        if not is_plain or any(factor % item for _, factor in slope.parts):
            continue
        # The accesses of one unrolled body differ by small constants, and share a proof.
        excess = each - base - slope
        shift = (excess.constant + _SMALL) % (2 * _SMALL) - _SMALL
        if (most := _most(excess - shift, slope, item, facts)) is not None:
            limit = base + slope + shift + most
            # A limit before the buffer's start may only show that a guard is not known.
            return minimum(end, limit) if slope is ZERO and shift + most > 0 else limit
    return end


def _slopes(offset: Term, item: int, is_far: bool) -> list[Term]:
    """Guess how an end moves with the inputs, the tightest guess first.

    No constant will do for the far end, since a short buffer may end before it. The sweep of a triangular
    nest overshoots, and so the last guesses are the plainest.
    """
    rough = [_roughly(offset, 1, is_longer) for is_longer in (is_far, not is_far)]
    if is_far:
        lengths = [atom.term * item for atom, factor in rough[0].parts if factor > item]
        return [each for each in (*rough, *lengths[:1]) if each is not ZERO]
    unrolled = {atom: ZERO for atom in atoms(offset) if isinstance(atom, Floor) and _is_rounding(atom)}
    return [_roughly(substitute(offset, unrolled), 1, False), *rough, ZERO]


def is_rounded(node: Node) -> bool:
    return any(map(_is_rounding, atoms(node)))


def is_wrap(atom: Atom) -> TypeGuard[Mod]:
    return isinstance(atom, Mod) and (atom.divisor.value or 0) > _SMALL


def _is_rounding(atom: Atom) -> bool:
    return isinstance(atom, Division) and 1 < (atom.divisor.value or 0) <= MOST_UNROLLED


def _roughly(term: Term, scale: int, is_longer: bool) -> Term:
    """Return `scale * term` without constants and rounding, taking each choice's longer or shorter arm."""
    return total(_rough_atom(atom, factor * scale, is_longer) for atom, factor in term.parts)


def _rough_atom(atom: Atom, scale: int, is_longer: bool) -> Term:
    if isinstance(atom, Select | Extreme):
        arms = (
            [atom.then, atom.otherwise] if isinstance(atom, Select) else [e for e in atom.operands if e.parts]
        )
        return _roughly((max if is_longer else min)(arms, key=lambda arm: arm.size), scale, is_longer)
    if isinstance(atom, Division) and _is_rounding(atom):
        if not isinstance(atom, Floor):
            return ZERO
        if scale % atom.divisor.constant == 0:
            return _roughly(atom.dividend, scale // atom.divisor.constant, is_longer)
    if is_wrap(atom):
        return _roughly(atom.dividend, scale, is_longer)
    return atom.term * scale


@memoized
def _most(excess: Term, slope: Term, item: int, facts: _Known) -> int | None:
    """Return the least multiple of `item` that is shown to bound `excess`, if one near 0 does.

    A `slope` that is too steep gives a true limit too, but one that long loops stay far below.
    """
    problems = list(_by_cases(excess, facts))
    is_long = either(ge(slope, _SMALL), le(slope, -_SMALL)) if slope.parts else TRUE

    def is_bound(limit: int, given: Cond = TRUE) -> bool:
        with budget().aside(4 * PER_PROOF):
            return all(known.assume(given).proves(le(each, limit)) for each, known in problems)

    limits = range(-MOST_UNROLLED * item, (MOST_UNROLLED + 1) * item, item)
    if not is_bound(limits[-1]) or is_bound(limits[0], is_long):
        return None
    return limits[bisect_left(limits, True, hi=len(limits) - 1, key=is_bound)]


def _by_cases(term: Term, facts: _Known, splits: int = Breadth.FEW) -> Iterator[tuple[Term, Facts]]:
    """Split on whether a vector loop ran. Its tests of addresses would use up a search, and tell nothing."""
    nodes = (term, *(fact for fact in facts if not fact.variables <= term.variables))
    choices = (
        a for node in nodes for a in atoms(node) if isinstance(a, Select) and a.variables <= node.variables
    )
    choice = next(choices, None)
    if choice is None or not splits:
        yield term, Facts(fact for fact in facts if fact.variables <= term.variables)
        return
    for test, arm in cases(choice):
        chosen = Substitution({choice: arm})
        known = _given(tuple(map(chosen, facts)), test)
        yield from _by_cases(_settling(test)(chosen(term)), known, splits - 1)
