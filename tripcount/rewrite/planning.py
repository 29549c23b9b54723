"""This module chooses what to do with each loop of a function. It edits nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from tripcount.arith import fold
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.rewrite import atoms, substitute
from tripcount.arith.summation.bounds import greatest
from tripcount.arith.terms import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Atom,
    Digits,
    Extreme,
    Floor,
    Product,
    Root,
    Select,
    Term,
    TooLargeError,
    Var,
    total,
)
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.counts.analysis import Analysis
from tripcount.memory.alias import Aliasing
from tripcount.rewrite import enzyme
from tripcount.rewrite.execution import Execution
from tripcount.rewrite.hoisting import Hoisting
from tripcount.rewrite.outcomes import Action
from tripcount.rewrite.quantities import Placer, Quantity, loops_around
from tripcount.scev import ScalarEvolution
from tripcount.summaries.function import Variant
from tripcount.summaries.names import Namer
from tripcount.summaries.program import Program
from tripcount.symbolic.count import Count

# Enzyme does not check its mallocs, so a bound is used only if the nest then has at most this many slots.
MOST_SLOTS = 1 << 26
_FIRST_PASSES = 4096  # in place of a larger bound, which is mostly a limit that is never meant to be reached
_INNER_LOOPS = 8  # that are allowed for in those slots, at each level
_LARGEST_LOOP = 3000  # instructions, if it has to be copied
_WIDEST = 80  # characters of a formula in an outcome


@dataclass(frozen=True, slots=True)
class Plan:
    loop: NaturalLoop
    action: Action
    detail: str = ""
    count: Quantity | None = None  # of back edges: exact if the action is COUNTED, and a guess if BOUNDED
    smaller: Quantity | None = None  # the guess for where the condition of `count` is false
    is_left_at_count: bool = False  # no run that gets to the last test of an exact count stays in the loop
    has_one_test: bool = False
    is_plain: bool = False  # Enzyme counts it rightly as it is


class _Solution:
    """The analysis of one variant of a function. It is made only if some loop needs it."""

    def __init__(self, program: Program, variant: Variant, hoisting: Hoisting) -> None:
        self._program, self._variant, self._hoisting = program, variant, hoisting

    @cached_property
    def analysis(self) -> Analysis:
        program, variant = self._program, self._variant
        return Analysis(program.start(variant).procedure, program.effects, variant.assumed)

    @cached_property
    def placer(self) -> Placer:
        return Placer(self.analysis, self._hoisting)

    @cached_property
    def _namer(self) -> Namer:
        return Namer(self.analysis.procedure, self._program.start(self._variant))

    def text(self, count: Estimate) -> str:
        """Spell `count` for a table. A long formula, or a long condition, is cut short."""
        parts = str(Count(count, self._namer.name)).split(" if ", 1)
        return " if ".join(each if len(each) <= _WIDEST else f"{each[:_WIDEST]}..." for each in parts)


class Planner:
    """Use it inside one `Context`."""

    def __init__(self, aliasing: Aliasing, program: Program, expected: Variant, *, is_callee: bool) -> None:
        """`aliasing` is of the user's own function. `expected` is that function in the runs that they expect.

        Only bounds rest on `expected`, since a false one cannot change what the rewritten function does.
        """
        self._aliasing, self._flow, self._is_callee = aliasing, aliasing.flow, is_callee
        self.hoisting = Hoisting(aliasing)
        self._returning = self._flow.leading_to_return
        # An error return is a return to Enzyme, so no value counts as failure.
        plain = Variant(expected.name, None)
        self._sure = _Solution(program, plain, self.hoisting)
        self._expected = self._sure if expected == plain else _Solution(program, expected, self.hoisting)

    def plan(self, loop: NaturalLoop) -> Plan:
        if loop.header not in self._returning:
            return Plan(loop, Action.UNCHANGED, "no run that enters it returns")
        exits = self._exits(loop)
        limits = enzyme.plain_limits(self._flow, loop, exits)
        seen = None if limits is None else enzyme.outermost_with(self._flow, loop, limits)
        if seen is loop.outermost:
            return Plan(loop, Action.STATIC)
        if loop.header not in self._sure.analysis.flow.loop_at:
            return Plan(loop, Action.UNCHANGED, "it never repeats")
        plan = self._exact(loop, exits)
        if seen is not None and (plan.count is None or plan.count.level.depth >= seen.depth):
            plan = Plan(loop, Action.STATIC, _with_passes("", seen, "may allocate"))
        level = seen if plan.count is None else plan.count.level
        if level is loop.outermost or (
            level and not enzyme.may_cache(self._aliasing, loop, is_callee=self._is_callee)
        ):
            return plan
        if sum(len(self._flow.function.blocks[label].instructions) for label in loop.blocks) > _LARGEST_LOOP:
            return plan if level else replace(plan, detail="it is too large to copy")
        try:
            bounded = self._bounded(loop)
        except TooLargeError:
            bounded = Plan(loop, Action.UNCHANGED, "its bound is too large a formula")
        if level is None or (bounded.count is not None and bounded.count.level.depth < level.depth):
            return replace(bounded, is_plain=seen is not None)
        return plan

    # Exact counts

    def _exact(self, loop: NaturalLoop, exits: Sequence[Edge]) -> Plan:
        """Use the count of the edges that can lead to a `ret`, which also holds if the run then aborts."""
        if not (images := self._images(loop)):
            return Plan(loop, Action.UNCHANGED)
        needed_by = [*loop.latches, *(source for source, _ in exits)]
        must_leave, has_one_test = self._must_leave(loop), enzyme.has_one_test(self._flow, loop, exits)
        for level in reversed(list(loops_around(loop))):
            for scev, count in self._exact_counts(loop, images, with_checks=level.parent is None):
                assert count.term is not None
                # A count is nonsense if the loop is not entered or not left, yet Enzyme allocates for it.
                term = count.term if level is loop and must_leave else fold.maximum(count.term, 0)
                if placed := self._sure.placer.at(level, term, count.condition, needed_by, scev):
                    if self._may_be_skipped(loop, level):
                        placed = self._capped(loop, placed)
                    is_left = must_leave or self._is_proved_to_leave(loop, images, count)
                    detail = _with_passes(self._sure.text(count), level)
                    return Plan(loop, Action.COUNTED, detail, placed, None, is_left, has_one_test)
        return Plan(loop, Action.UNCHANGED)

    def _may_be_skipped(self, loop: NaturalLoop, level: NaturalLoop) -> bool:
        """Say whether a test may keep `level` out of `loop` although the counts on the way are positive."""
        scev = self._sure.analysis.on_every_path
        evolution = scev.evolution
        for inner in list(loops_around(scev.flow.loop_at[loop.header]))[: loop.depth - level.depth]:
            assert inner.parent is not None
            header, count = inner.parent.header, scev.backedge_taken_count(inner).term
            reached = evolution.values.region(header, evolution.paths.repeating(header)).reaches(inner.header)
            if reached is None or count is None:
                return True
            if not scev.facts_at(header).assume(~evolution.close(reached, header)).proves(fold.le(count)):
                return True
        return False

    def _exact_counts(
        self, loop: NaturalLoop, images: Sequence[Edge], *, with_checks: bool
    ) -> Iterator[tuple[ScalarEvolution, Estimate]]:
        """Yield the count as it is, and then as it is if the nest's writes miss what it reads."""
        analysis, scev = self._sure.analysis, self._sure.analysis.on_every_path
        prepared = analysis.flow.loop_at[loop.header]
        if scev.exit_count(prepared, images).kind is Kind.EXACT:
            yield scev, analysis.backedges_by(prepared, images)
        nest = prepared.outermost
        if not with_checks or not any(load.block in nest.blocks for load in scev.values.contents.overlapped):
            return
        # The checks cover the writes of every run, so an outer loop need not be sure to end.
        checks = analysis.runtime_checks(scev, nest)
        count = checks.scev.exit_count(prepared, images)
        condition = fold.both(count.condition, checks.condition()) if count.kind is Kind.EXACT else FALSE
        if condition is not FALSE:
            yield checks.scev, Estimate(Kind.EXACT, count.term, condition)

    def _exits(self, loop: NaturalLoop) -> list[Edge]:
        return [edge for edge in loop.exits if edge[1] in self._returning]

    def _images(self, loop: NaturalLoop) -> list[Edge]:
        """Return `_exits` in the prepared function, or none if inlining has changed which edges those are."""
        flow, prepared = self._sure.analysis.flow, self._sure.analysis.flow.loop_at.get(loop.header)
        returning, blocks = flow.leading_to_return, flow.function.blocks
        images = [edge for edge in prepared.exits if edge[1] in returning] if prepared else []
        is_same = {(blocks[source].origin or source, target) for source, target in images} == set(
            self._exits(loop)
        )
        return images if is_same else []

    def _must_leave(self, loop: NaturalLoop) -> bool:
        """Say whether every visit to `loop` ends by an edge that can lead to a `ret`."""
        return len(self._exits(loop)) == len(loop.exits) and Execution(self._aliasing).passes(loop.blocks)

    def _is_proved_to_leave(self, loop: NaturalLoop, images: Sequence[Edge], count: Estimate) -> bool:
        """A count is known only of visits that end. This says whether no visit goes on past it."""
        scev, prepared = self._sure.analysis.on_every_path, self._sure.analysis.flow.loop_at[loop.header]
        assert count.term is not None
        if not enzyme.has_one_test(self._flow, loop, self._exits(loop)):
            facts = scev.guards.on_backedge(prepared)
        elif len(images) == 1 and scev.exit_limits(prepared).runs_every_iteration(source := images[0][0]):
            (stay,) = (target for target in scev.flow.successors[source] if target != images[0][1])
            facts = scev.guards.on_edge((source, stay))
        else:
            return False
        index, facts = scev.index(prepared).term, facts.assume(count.condition)
        return facts.proves(fold.lt(index, count.term)) or facts.proves(
            fold.ne(index, fold.maximum(count.term, 0))
        )

    # Bounds. The rewritten loop is right whatever these are, so they need not be true.

    def _bounded(self, loop: NaturalLoop) -> Plan:
        analysis = self._expected.analysis
        count = analysis.backedges(analysis.flow.loop_at[loop.header])
        if count.term is None:
            return Plan(loop, Action.UNCHANGED, f"it has no bound: {count.reason}")
        for level in reversed(list(loops_around(loop))):
            if (placed := self._greatest(loop, level)) is not None:
                text = self._expected.text(Estimate(Kind.BOUND, placed.term, placed.condition))
                first = replace(placed, term=fold.minimum(placed.term, _FIRST_PASSES - 1))
                tries = (self._capped(loop, placed), self._capped(loop, first))
                return Plan(loop, Action.BOUNDED, _with_passes(text, level), *tries)
        reason = f"its count cannot be computed before it starts: {self._expected.text(count)}"
        return Plan(loop, Action.UNCHANGED, reason)

    def _greatest(self, loop: NaturalLoop, level: NaturalLoop) -> Quantity | None:
        """Return the most back edges that any visit to `loop` takes in one visit to `level`."""
        analysis = self._expected.analysis
        if (prepared := analysis.flow.loop_at.get(loop.header)) is None:
            return None
        scev, count = analysis.deciding(prepared)
        term = count.term
        for outer in list(loops_around(prepared))[1 : loop.depth - level.depth + 1]:
            if term is not None and (index := scev.index(outer)) in term.variables:
                around = analysis.backedges(outer)
                if around.term is None or not _is_near_its_greatest(term, index):
                    return None
                facts = around.facts.assume(around.condition, count.condition)
                term = greatest(term, index, around.term + 1, facts) or _at_either_end(
                    term, index, around.term
                )
        if term is None:
            return None
        place = partial(self._expected.placer.at, level, term, needed_by=(), scev=scev)
        return place(condition=count.condition) or place(condition=TRUE)

    def _capped(self, loop: NaturalLoop, count: Quantity) -> Quantity:
        """Add the condition that the caches which Enzyme allocates for the bound are of a sane size."""
        sources = dict(count.sources)

        def passes(each: NaturalLoop) -> Term | None:
            found = count if each is loop else self._greatest(each, count.level)
            if found is None or found.overlap > count.overlap:
                return None
            sources.update(found.sources)
            return fold.maximum(found.term + 1, 1)

        def inside(each: NaturalLoop) -> Term:
            known = ((passes(inner), inner) for inner in each.children[:_INNER_LOOPS])
            sizes = [size * inside(inner) for size, inner in known if size is not None]
            return total(sizes) if sizes else ONE

        slots = inside(loop)
        for each in list(loops_around(loop))[: loop.depth - count.level.depth + 1]:
            slots *= passes(each) or ONE
        condition = fold.both(count.condition, fold.ge(count.term), fold.le(slots, MOST_SLOTS))
        return replace(count, condition=condition, sources=sources)


def _is_near_its_greatest(term: Term, index: Var) -> bool:
    """Say whether the mean of `term` over `index` is a fair share of its greatest value, as in a triangle."""

    def is_tame(atom: Atom) -> bool:
        if isinstance(atom, Floor):
            return index not in atom.divisor.variables
        return isinstance(atom, Var | Extreme | Select | Product | Digits | Root)

    return all(is_tame(atom) for atom in atoms(term) if index in atom.variables)


def _at_either_end(term: Term, index: Var, last: Term) -> Term:
    """Return the greatest value of `term` for `index` up to `last`, if it only rises or only falls."""
    return fold.maximum(substitute(term, {index: ZERO}), substitute(term, {index: last}))


def _with_passes(detail: str, level: NaturalLoop, verb: str = "allocates") -> str:
    if level.parent is None:
        return detail
    return "; ".join(filter(None, (detail, f"Enzyme {verb} in each pass of {level.parent.header}")))
