"""This module bounds each loop by a difference of cursors that falls, in terms that precede the nest."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import gcd

from tripcount.arith.budget import PER_PROMISING_TASK, Size
from tripcount.arith.context import budget, memoized
from tripcount.arith.estimate import for_small_inputs
from tripcount.arith.fold import digits, floor, le, maximum
from tripcount.arith.terms import ONE, Term, TooLargeError
from tripcount.cfg.flow import NaturalLoop
from tripcount.scev.cursors.invariants import Invariants
from tripcount.scev.cursors.skeleton import NotLinearError, Skeleton
from tripcount.scev.evolution import Evolution


@dataclass(frozen=True, slots=True)
class _Rank:
    """`quantity` starts at `most` or less. Each back edge lowers it by `fall`, and leaves it 0 or more.

    With no `fall`, each finds it at 2 or more, and halves it.
    """

    quantity: Term
    most: Term
    fall: int | None

    @property
    def backedges(self) -> Term:
        return maximum(digits(self.most, 2) - 1 if self.fall is None else floor(self.most, self.fall), 0)


class Cursors:
    """Its bounds hold in any run, wherever `condition` does."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._skeleton, nest = skeleton, skeleton.nest
        self._invariants, self.condition = Invariants(skeleton), skeleton.condition
        self._sizes = sorted(skeleton.differences(skeleton.flow.idom[nest.header]), key=for_small_inputs)
        self._ranks = {loop: self._rank(loop) for loop in self._invariants.differences}
        self._shared = {loop: self._is_paid_by_parent(loop) for loop in self._ranks}

    def backedges(self, loop: NaturalLoop) -> Term | None:
        """Bound the back edges of one visit."""
        return None if (rank := self._ranks[loop]) is None else rank.backedges

    def trips(self, loop: NaturalLoop | None) -> Term | None:
        """Bound the runs of a loop's header in one visit to the nest."""
        if loop is None:
            return ONE
        if (rank := self._ranks[loop]) is None:
            return None
        outer, each = loop.parent, rank.backedges + 1
        if (
            outer is not None
            and rank.fall
            and self._shared[loop]
            and (payer := self._ranks[outer]) is not None
        ):
            # The outer loop's last iteration takes no back edge, and so pays for nothing.
            outer, each = outer.parent, maximum(floor(payer.most, rank.fall), 0) + each
        return None if (visits := self.trips(outer)) is None else visits * each

    def _on_backedges(self, loop: NaturalLoop, next_value: Term, at_most: Term) -> bool:
        """Say whether each back edge leaves `next_value` at most what `at_most` was before it."""
        return all(
            way.facts.proves(le(way.new(next_value), at_most)) for way in self._invariants.repeats[loop]
        )

    def _rank(self, loop: NaturalLoop) -> _Rank | None:
        holds = partial(self._on_backedges, loop)
        falling = [gap for gap in self._invariants.differences[loop] if holds(gap + 1, gap)]
        for gap in falling:
            if holds(Term(2), gap) and holds(gap * 2, gap) and (most := self._most(loop, gap)) is not None:
                return _Rank(gap, most, None)
        for gap in falling:
            least = next((n for n in (2, 1, 0, -1) if holds(-gap, Term(-n))), None)
            if least is None or (most := self._most(loop, gap)) is None:
                continue
            item = gcd(*(gap.coefficient(each) for each in self._skeleton.homes)) or 1
            fall = next((n for n in (2 * item, item) if holds(gap + n, gap)), 1)
            return _Rank(gap - least, most - least, fall)
        return None

    def _most(self, loop: NaturalLoop, gap: Term) -> Term | None:
        """Return what a difference is at most when its loop starts."""
        ways = self._invariants.entries[loop]
        starts = [way.new(gap) for way in ways]
        if starts and all(each.variables.isdisjoint(self._skeleton.homes) for each in starts):
            return maximum(*starts)
        limits = (size + slack for size in self._sizes for slack in (0, 1))
        return next((n for n in limits if all(way.facts.proves(le(way.new(gap), n)) for way in ways)), None)

    def _is_paid_by_parent(self, loop: NaturalLoop) -> bool:
        """Say whether the outer loop's rank falls by as much as each visit to this loop takes."""
        own, outer = self._ranks[loop], self._ranks[loop.parent] if loop.parent else None
        starts = {way.new(own.quantity) for way in self._invariants.entries[loop]} if own else set()
        if not (own and own.fall and outer and outer.fall and loop.parent and len(starts) == 1):
            return False
        used = starts.pop() - own.quantity + own.fall
        return self._on_backedges(loop.parent, outer.quantity, outer.quantity - used)


@memoized
def cursors_of(evolution: Evolution, nest: NaturalLoop) -> Cursors | None:
    """Solve an outermost loop, if it is small and its cursors move linearly."""
    if not budget().allows(len(nest.blocks), Size.BRIEF) or nest.blocks & evolution.flow.in_irreducible:
        return None
    try:
        with budget().aside(PER_PROMISING_TASK):
            found = Cursors(skeleton := Skeleton(evolution, nest))
            for ordered in skeleton.orders() if found.backedges(nest) is None else ():
                with suppress(NotLinearError):
                    if (other := Cursors(Skeleton(evolution, nest, ordered))).backedges(nest) is not None:
                        return other
            return found
    except (NotLinearError, TooLargeError):
        return None
