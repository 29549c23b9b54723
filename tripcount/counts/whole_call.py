"""This module finds when a normal run reaches a block that is outside all loops."""

from __future__ import annotations

from functools import cached_property

from tripcount.arith.context import budget
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.fold import (
    either,
    floor,
    gt,
    maximum,
    select,
)
from tripcount.arith.rewrite import atoms, map_literals, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import (
    TRUE,
    Comparison,
    Cond,
    Floor,
    Term,
)
from tripcount.cfg.flow import Edge
from tripcount.scev import ScalarEvolution
from tripcount.scev.obstacles import quote, source_of, too_many_branches
from tripcount.scev.plain import with_floats_in_range, with_plain_arithmetic, without_long_wraps
from tripcount.scev.regions import OUTSIDE, Paths, Region


class WholeCall:
    def __init__(self, scev: ScalarEvolution, never_taken: frozenset[Edge]) -> None:
        """No normal run takes the edges of `never_taken`, although they lead to blocks that it may reach."""
        self._scev, self._evolution, self._never_taken = scev, scev.evolution, never_taken
        self._flow, self._symbols, self._guards = scev.flow, scev.symbols, scev.guards
        self._guarded: dict[str, tuple[Cond | None, Facts]] = {}

    @cached_property
    def _whole(self) -> Region:
        flow, doom = self._flow, self._scev.doom
        ends = [
            (block, OUTSIDE)
            for block in flow.order
            if block not in doom.blocks
            and all((block, after) in doom.edges for after in flow.successors[block])
        ]
        return Region(Paths(flow, self._never_taken, doom), flow.entry, ends, self._evolution.values.branch)

    def guarded(self, block: str, each: Estimate) -> Estimate:
        """Return `each` in the normal runs that reach `block`, and 0 in the others."""
        assert each.term is not None
        evolution, needed = self._evolution, each.term.variables
        reached, facts = self._guard(block)
        doubts = [] if reached is not None else [too_many_branches(block)]

        def weaken(literal: Comparison) -> Cond:
            """Drop a test that is not known on entry: an early bound is worth more than a late number."""
            late = [v for v in self._symbols.in_order(literal.variables - needed) if self._symbols[v].block]
            if late and not doubts:
                cause = source_of(evolution, late[0])
                where = quote(cause) if cause else self._symbols[late[0]].description
                doubts.append(f"whether {block} is reached depends on {where}")
            return TRUE if late else literal

        if reached is TRUE:
            return with_floats_in_range(each, evolution)
        guard = map_literals(reached or TRUE, weaken)
        condition = simplify(either(~guard, each.condition), facts)
        worth = _with_positive_divisors(each.term, each.facts)
        term = select(guard, maximum(worth, 0) if doubts else worth, 0)
        kind = Kind.BOUND if doubts else each.kind
        with budget().searching(budget().is_ample):
            term = simplify(term, facts.assume(condition))
        estimate = Estimate(
            kind,
            term,
            condition,
            each.reason or (doubts[0] if doubts else None),
            facts,
            each.causes,
        )
        return without_long_wraps(with_plain_arithmetic(estimate, evolution), self._symbols)

    def _guard(self, block: str) -> tuple[Cond | None, Facts]:
        """Return when a normal run reaches `block`, outside all loops, and what holds in every such run."""
        if block not in self._guarded:
            reached = self._whole.reaches(block) if block in self._whole else None
            facts = NOTHING if reached is TRUE else self._sure_facts(block)
            if reached is not None:
                reached = self._evolution.close(reached, self._flow.entry)
                with budget().searching(not any(self._symbols[v].block for v in reached.variables)):
                    reached = simplify(reached, facts)
            self._guarded[block] = reached, facts
        return self._guarded[block]

    def _sure_facts(self, block: str) -> Facts:
        """Return the facts at the nearest dominator of `block` that every normal run reaches."""
        flow = self._flow
        while block != flow.entry and (block in flow.loop_of or self._whole.reaches(block) is not TRUE):
            block = flow.idom[block]
        return self._guards.at(block)


def _with_positive_divisors(term: Term, facts: Facts) -> Term:
    """Rewrite each divisor d that `facts` prove positive as max(d, 1), since the facts will be lost."""
    for atom in reversed(atoms(term)):
        if isinstance(atom, Floor) and atom.divisor.low < 0 and facts.proves(gt(atom.divisor)):
            term = substitute(term, {atom: floor(atom.dividend, maximum(atom.divisor, 1))})
    return term
