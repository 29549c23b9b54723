"""From the solutions of exit tests to the number of back edges in one visit to a loop."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from itertools import islice

from tripcount.arith.facts import Facts
from tripcount.arith.fold import both, either, eq, le, maximum, minimum, within
from tripcount.arith.rewrite import atoms, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import FALSE, TRUE, ZERO, Atom, Cond, Mod, Select, Term, Var
from tripcount.cfg.doom import Doom
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.counts.amount import Amount, Kind
from tripcount.counts.exits import Exits
from tripcount.counts.objects import object_ceilings
from tripcount.counts.obstacles import Obstacle, find_obstacle
from tripcount.counts.problem import Solution
from tripcount.counts.ranking import Ceiling
from tripcount.counts.solvers.logic import earliest
from tripcount.scev.evolution import Evolution
from tripcount.scev.values import Values

_MOST_COMBINED = 16  # exits in one count
_LONGEST_SEARCH = 200
_LARGEST_COUNT = 1200
_LARGEST_TIDIED = 60
_PENDING = Amount.unknown("the analysis ran out of budget, on a formula too large or a nest too tangled")


class LoopCounter:
    def __init__(self, values: Values, doom: Doom, assumed: Iterable[Cond]) -> None:
        self.evolution = Evolution(values, self, assumed)
        self.flow, self.symbols, self.doom = values.flow, values.symbols, doom
        self._exits: dict[NaturalLoop, Exits] = {}

    def exits(self, loop: NaturalLoop) -> Exits:
        if (found := self._exits.get(loop)) is None:
            doomed = frozenset() if loop.header in self.doom.blocks else self.doom.edges
            found = self._exits[loop] = Exits(self.evolution, loop, doomed)
        return found

    # For evolution

    def progress(self, loop: NaturalLoop) -> tuple[Cond, ...]:
        return self.exits(loop).progress()

    def final_index(self, loop: NaturalLoop, block: str) -> Term | None:
        amount = self.leaving_by(loop, self._exits_toward(loop, block))
        return amount.term if amount.is_certain else None

    def _exits_toward(self, loop: NaturalLoop, block: str) -> tuple[Edge, ...]:
        """The exits that a run may have taken to get to the block.

        An enclosing header stands for anywhere in its pass, and the entry for anywhere in a normal run.
        A condition that asks *whether* a block is reached has to be closed at one of those.
        """
        if block == self.flow.entry:
            return self.exits(loop).normal
        paths, position = self.evolution.paths, self.flow.position
        possible = paths.possible(loop.exits)
        if len(possible) <= 1 or self.flow.irreducible:
            return tuple(possible)
        outer = self.flow.loop_at.get(block)
        if outer is not None and outer.contains(loop):
            normal = self.exits(outer).normal
            return tuple(edge for edge in possible if edge[1] in outer.blocks or edge in normal)
        seen, pending = {block}, [block]
        while pending and len(seen) < _LONGEST_SEARCH:
            for source, _ in paths.entering(pending.pop()):
                if (
                    source not in seen
                    and source not in loop.blocks
                    and position[source] > position[loop.header]
                ):
                    seen.add(source)
                    pending.append(source)
        return tuple(possible if pending else [edge for edge in possible if edge[1] in seen] or possible)

    # Counts

    def normal(self, loop: NaturalLoop) -> Amount:
        """Back edges in a visit that a normal run makes."""
        return self.evolution.memo.get(("normal", loop), lambda: self._normal(loop), _PENDING)

    def _normal(self, loop: NaturalLoop) -> Amount:
        amount = self.leaving_by(loop, self.exits(loop).normal)
        if amount.term is None or _is_plain(amount.term):
            return amount
        if loop.parent is not None and loop.header not in self.doom.blocks:
            facts = amount.facts.assume(*self.outer_limits(loop.parent))
            amount = replace(amount, term=simplify(amount.term, facts.assume(amount.condition)), facts=facts)
        return without_overflow(amount) if self.evolution.values.hints.plain_arithmetic else amount

    def outer_limits(self, loop: NaturalLoop | None) -> list[Cond]:
        """A normal run leaves each enclosing loop by a normal exit, so no index is past its count."""
        limits, depth = [], 0
        while loop is not None and depth < 4:
            if (outer := self.normal(loop)).term is not None:
                limits.append(either(~outer.condition, le(self.symbols.index(loop).term, outer.term)))
            limits += self.exits(loop).normal_facts()
            loop, depth = loop.parent, depth + 1
        return limits

    def leaving_by(self, loop: NaturalLoop, edges: tuple[Edge, ...]) -> Amount:
        """Back edges in a visit that ends by one of the edges."""
        return self.evolution.memo.get(
            ("count", loop, edges), lambda: self._leaving_by(loop, edges), _PENDING
        )

    def solution(
        self, loop: NaturalLoop, edges: Sequence[Edge], late: Container[Edge] = ()
    ) -> Solution | None:
        """For leaving by any of the edges. Each `late` one counts as if it were taken a pass later."""
        exits = self.exits(loop)
        if len(edges) == 1 and not late:
            return exits.solution(edges[0])
        found = [exits.solution(edge) if place < _MOST_COMBINED else None for place, edge in enumerate(edges)]
        # An exit that is never reached may have any `first`. Then the loop was left on pass 0.
        shifted = [
            s and replace(s, first=maximum(s.first, 0) + int(e in late))
            for s, e in zip(found, edges, strict=True)
        ]
        return earliest(shifted, self.evolution.entry_facts(loop))

    def passes_exactly(self, loop: NaturalLoop, block: str) -> Term | None:
        """How many passes of an exactly counted visit get to a block that lies between exits."""
        exits, dominates = self.exits(loop), self.flow.dominates
        if not all(exits.is_passed_every_time(source) for source, _ in exits.normal):
            return None
        if not all(dominates(block, latch) for latch in loop.latches):
            return None
        solution = self.solution(
            loop, exits.normal, [edge for edge in exits.normal if dominates(block, edge[0])]
        )
        if solution is None or not solution.exact:
            return None
        return simplify(
            solution.first,
            self.evolution.entry_facts(loop).assume(solution.exists, self.normal(loop).condition),
        )

    def _leaving_by(self, loop: NaturalLoop, edges: tuple[Edge, ...]) -> Amount:
        if not edges:
            return Amount.unknown("the loop has no exit")
        solution = self.solution(loop, edges)
        if solution is not None and solution.exact:
            if solution.exists is FALSE and solution.forever is TRUE:
                return Amount.unknown("the exit test is never true")
            amount = self._exact(loop, edges, solution)
            if (
                amount.condition is not FALSE
                and amount.term is not None
                and amount.term.size <= _LARGEST_COUNT
            ):
                return amount
        reason = self.obstacle(loop, edges).reason
        ceilings = self.best_ceilings(loop)
        if not ceilings:
            return Amount.unknown(reason)
        facts = self._leaving_facts(loop, edges)
        condition = simplify(both(*[ceiling.condition for ceiling in ceilings]), facts)
        term = simplify(minimum(*[ceiling.term for ceiling in ceilings]), facts.assume(condition))
        if term.value == 0 and condition is TRUE:
            return Amount(Kind.EXACT, term)
        return Amount(Kind.BOUND, term, condition, reason, facts)

    def obstacle(self, loop: NaturalLoop, edges: Sequence[Edge]) -> Obstacle:
        return find_obstacle(
            self.evolution, self.exits(loop), edges[:_MOST_COMBINED], len(edges) > _MOST_COMBINED
        )

    def best_ceilings(self, loop: NaturalLoop) -> list[Ceiling]:
        """The bounds worth taking the least of. The loop's own come before those that checks give."""
        exits = self.exits(loop)
        own = [*exits.ceilings(abnormal=False), *exits.ranked()]
        if sure := [ceiling for ceiling in own if ceiling.condition is TRUE]:
            return sure[:4]
        checks = exits.ceilings(abnormal=True)
        sure = [ceiling for ceiling in checks if ceiling.condition is TRUE][:2]
        sure = sure or [*own, *checks][:1] or list(islice(object_ceilings(self.evolution, exits), 2))
        return sure or exits.ranked_if_moderate()[:1]

    def _leaving_facts(self, loop: NaturalLoop, edges: tuple[Edge, ...]) -> Facts:
        if len(edges) == 1 and self.flow.loop_of[edges[0][0]] is loop:
            return self.evolution.edge_facts(edges[0])
        return self.evolution.entry_facts(loop)

    def _exact(self, loop: NaturalLoop, edges: tuple[Edge, ...], solution: Solution) -> Amount:
        exits, first = self.exits(loop), solution.first
        facts = self._leaving_facts(loop, edges)
        condition = self._condition(exits.index, solution, facts)
        if not _is_plain(first):
            known = facts.assume(condition, solution.exists)
            first = simplify(first, Facts(tuple(f for f in known.conditions if not exits.varying(f))))
            # On the last pass the index is the count, so all that this pass has seen is about the count.
            last = known.assume(eq(exits.index.term, first))
            if first.size < _LARGEST_TIDIED and any(isinstance(atom, Mod | Select) for atom in atoms(first)):
                first = simplify(first, last.assume(*exits.progress(), *self._first_pass(exits, edges)))
        return Amount(Kind.EXACT, first, condition, None, facts.assume(either(~condition, solution.exists)))

    def _first_pass(self, exits: Exits, edges: tuple[Edge, ...]) -> list[Cond]:
        """The checks before the one exit were passed on pass 0 too."""
        if len(edges) > 1 or not exits.is_passed_every_time(edges[0][0]):
            return []
        facts = self.evolution.facts(edges[0][0]).conditions
        return [
            substitute(fact, {exits.index: ZERO}) for fact in facts if exits.varying(fact) == [exits.index]
        ]

    @staticmethod
    def _condition(index: Var, solution: Solution, facts: Facts) -> Cond:
        """The loop was left, so a model that is faithful for ever does come true."""
        if solution.faithful is TRUE:
            return TRUE
        comes_true = either(solution.exists, solution.forever)
        precise = both(
            comes_true, either(~solution.exists, substitute(solution.faithful, {index: solution.first}))
        )
        if solution.enough is not None and not facts.proves(precise):
            return simplify(both(comes_true, solution.enough), facts)
        return simplify(precise, facts)

    def passes(self, loop: NaturalLoop, block: str) -> Amount:
        """A bound on the passes of one visit that get as far as the block, however the visit ends."""
        if not (ceilings := self.best_ceilings(loop)):
            return Amount.unknown(self.obstacle(loop, self.exits(loop).normal).reason)
        inner = self.flow.loop_at.get(block)
        facts = (
            self.evolution.entry_facts(inner) if inner and inner is not loop else self.evolution.facts(block)
        )
        terms = [c.term + int(c.witness is FALSE or not facts.proves(c.witness)) for c in ceilings]
        entry = self.evolution.entry_facts(loop)
        condition = both(*[ceiling.condition for ceiling in ceilings])
        return Amount(Kind.BOUND, simplify(minimum(*terms), entry.assume(condition)), condition, None, entry)


def _is_plain(term: Term) -> bool:
    return all(isinstance(atom, Var) for atom, _ in term.parts)


def without_overflow(amount: Amount) -> Amount:
    """Trade the wraps of wide signed arithmetic for the condition that there are none."""
    term, condition = amount.term, amount.condition
    assert term is not None
    while wrap := next((atom for atom in atoms(term) if _is_signed_wrap(atom)), None):
        assert isinstance(wrap, Mod)
        laps = 0 if wrap.dividend.constant > 0 else 1
        free = wrap.dividend + wrap.divisor * laps
        plain: dict[Atom, Term] = {wrap: free}
        term, condition = substitute(term, plain), both(condition, within(free, 0, wrap.divisor - 1))
    if term is amount.term:
        return amount
    condition = simplify(condition, amount.facts)
    return replace(amount, term=simplify(term, amount.facts.assume(condition)), condition=condition)


def _is_signed_wrap(atom: Atom) -> bool:
    if not isinstance(atom, Mod) or atom.divisor.parts or atom.divisor.constant < 1 << 30:
        return False
    return abs(atom.dividend.constant) > atom.divisor.constant // 4
