"""This module finds a loop's invariants, and the bounds on its count that hold however it is left."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice

from tripcount.arith.budget import PER_PROMISING_TASK, Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.estimate import USEFUL_LIMIT
from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.fold import both, conjuncts, either, eq, ge, le, lt, maximum
from tripcount.arith.rewrite import Substitution, map_literals, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import FALSE, TRUE, ZERO, Comparison, Cond, Var
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.ir.model import Instruction
from tripcount.scev.bounds.coins import coin_tosses
from tripcount.scev.bounds.no_wrap import rank_assuming_no_wrap
from tripcount.scev.bounds.objects import object_bounds
from tripcount.scev.bounds.orbits import orbit_bound
from tripcount.scev.bounds.ranking import MaxCount, rank
from tripcount.scev.bounds.rings import ring_bounds
from tripcount.scev.bounds.scaling import scaling_bounds
from tripcount.scev.bounds.state import State
from tripcount.scev.bounds.sweeps import sweep
from tripcount.scev.bounds.time_steps import time_step_bounds
from tripcount.scev.cursors.ranks import cursors_of
from tripcount.scev.exit_limits import ExitLimits
from tripcount.scev.recurrence import Recurrence


class LoopBounds:
    def __init__(
        self, exits: ExitLimits, inner: Mapping[NaturalLoop, LoopBounds], wanted: Sequence[Var] = ()
    ) -> None:
        """`inner` has the bounds of the loops directly inside, whose counts depend on `wanted`."""
        self.exits, self._inner, self._wanted = exits, inner, wanted
        self._evolution, self._guards, self._loop = exits.evolution, exits.evolution.guards, exits.loop
        checks = [e for e in exits.loop.exits if e in exits.doomed and exits.runs_every_iteration(e[0])]
        # The exits that are asked for a bound on the others. A latch is the likeliest to have one.
        hopeful = sorted(exits.normal, key=lambda e: (self._is_on_floats(e), e[0] not in exits.loop.latches))
        first = budget().first
        self._consulted = [*first(hopeful, Breadth.MANY), *first(checks, Breadth.SEVERAL)]
        self._by_edge: dict[Edge, MaxCount | None] = {}

    def _is_on_floats(self, edge: Edge) -> bool:
        tested = self._evolution.flow.function.blocks[edge[0]].terminator.operands[:1]
        return any(isinstance(value, Instruction) and value.opcode == "fcmp" for value in tested)

    # Bounds

    @cached_property
    def best(self) -> list[MaxCount]:
        """These are the bounds to take the minimum of. Those of normal exits come before those of checks."""
        own = self._of_exits(abnormal=False)
        if not any(bound.condition is TRUE for bound in own):
            own = [swept, *own] if (swept := self._swept()) else [*own, *self._ranked()]
        if sure := [bound for bound in own if bound.condition is TRUE]:
            return sure[:4]
        stepped = list(islice(time_step_bounds(self.exits, self._own_stays), 1))
        if stepped and stepped[0].condition is TRUE:
            return stepped
        checks = self._of_exits(abnormal=True)
        sure = [bound for bound in checks if bound.condition is TRUE][:2]
        # A check that fails at once, as for an empty array, bounds only the calls that nobody makes.
        checks = [bound for bound in checks if bound.term.high > 1]
        sure = sure or [*own, *checks][:1] or list(islice(object_bounds(self.exits), 2))
        sure = sure or stepped or self._ranked_assuming_no_wrap()[:1]
        return sure or self._of_special_steps() or self._of_cursors()

    def if_left_by(self, edges: Sequence[Edge]) -> list[MaxCount]:
        """Return `best`, or failing that a bound that holds only for a visit which ends by one of `edges`."""
        return self.best or list(filter(None, [orbit_bound(self.exits, edges)]))

    def of_exit(self, edge: Edge) -> MaxCount | None:
        """Return the bound that the exit `edge` sets on the count, whichever exit is taken."""
        if edge not in self._by_edge:
            self._by_edge[edge] = self._of_exit(edge)
        return self._by_edge[edge]

    def _of_exit(self, edge: Edge) -> MaxCount | None:
        limit, test = self.exits.limit(edge), self.exits.test(edge)
        if limit is None or test is None:
            return None
        predicate = limit.sufficient or substitute(limit.predicate, {self.exits.index: limit.first})
        condition = simplify(both(limit.exists, predicate), self._guards.on_entry(self._loop))
        if condition is FALSE or (condition is not TRUE and not limit.exact and limit.first is ZERO):
            return None  # such an inexact limit says only that the loop may stop at once
        witness = ~test if self.exits.runs_every_iteration(edge[0]) else FALSE
        return MaxCount(maximum(limit.first, 0), condition, witness, limit.method)

    def _of_exits(self, abnormal: bool) -> list[MaxCount]:
        edges = [edge for edge in self._consulted if (edge in self.exits.doomed) == abnormal]
        return [bound for edge in edges if (bound := self.of_exit(edge)) is not None]

    def _swept(self) -> MaxCount | None:
        if not self._moving_loops:
            return None
        with self._ranking():
            return sweep(self._as_written, self._stays, self._guards.on_entry(self._loop), self._inner_facts)

    def _can_be_ranked(self) -> bool:
        return any(self.exits.recurrence(v) for stay in self._stays for v in self.exits.varying(stay))

    def _ranked(self) -> list[MaxCount]:
        if not self._can_be_ranked() or not self.state.steps:
            return []
        with self._ranking():
            repeats = self.backedge_facts
            return rank(self.state.knowing(repeats, self._branched_on()), self._stays, repeats)

    def _ranked_assuming_no_wrap(self) -> list[MaxCount]:
        if not self._can_be_ranked() or not self.state.steps:
            return []
        entry = self._guards.on_entry(self._loop)
        with self._ranking():
            repeats = self.backedge_facts
            return rank_assuming_no_wrap(self.state, self._stays, entry, repeats, self._branched_on())

    def _of_special_steps(self) -> list[MaxCount]:
        if not self._can_be_ranked() or not self._steps:
            return []
        entry, stays = self._guards.on_entry(self._loop), self._stays
        with self._ranking():
            repeats = self._repeats
            state = State(
                self._steps, self.exits.index, self.exits.varying, repeats, self._branched_on(), False
            )
            found = chain(scaling_bounds(state, stays, entry, repeats), ring_bounds(state, stays, entry))
            return list(islice(found, 1))

    @property
    def shares_cursors(self) -> bool:
        """Say whether the loop's tests or steps depend on how far inner loops have gone."""
        symbols, stays = self._evolution.symbols, self._stays if self._inner else ()
        varying = (variable for stay in stays for variable in self.exits.varying(stay))
        is_tested = any(symbols[v].loop is not self._loop and symbols[v].address is None for v in varying)
        return is_tested or bool(self._moving_loops)

    def _of_cursors(self) -> list[MaxCount]:
        cursors = cursors_of(self._evolution, self._loop.outermost) if self.shares_cursors else None
        if cursors is None or (most := cursors.backedges(self._loop)) is None:
            return []
        return [MaxCount(most, cursors.condition, FALSE, "a gap that inner loops narrow")]

    def _ranking(self) -> AbstractContextManager[None]:
        """Return the budget for ranking. A small loop, like a search or a partition, repays long proofs."""
        size = sum(step.successor.term.size for step in self._steps)
        is_shallow = len(self._inner) <= 2 and not any(inner.children for inner in self._loop.children)
        is_small = is_shallow and size <= 2 * Size.BRIEF and len(self._stays) <= Breadth.FEW
        return budget().thoroughly(PER_PROMISING_TASK if is_small else 0)

    # From one iteration to the next

    @cached_property
    def _stays(self) -> list[Cond]:
        return list(map(self._tosses, self._own_stays)) if self._tosses else self._own_stays

    @cached_property
    def _steps(self) -> list[Recurrence]:
        if (tosses := self._tosses) is None:
            return self._own_steps
        return [replace(step, successor=step.successor.map(tosses)) for step in self._own_steps]

    @cached_property
    def _on_backedge(self) -> Facts:
        facts, entry = self._guards.on_backedge(self._loop), self._guards.on_entry(self._loop)
        return entry.assume(*map(self._tosses, facts.since(entry))) if self._tosses else facts

    @cached_property
    def _tosses(self) -> Substitution | None:
        """An inner loop's guard has to stay as it is, since totals are about it."""
        return None if self._loop.children else coin_tosses(self.exits, self._own_steps, self._own_stays)

    @cached_property
    def _own_stays(self) -> list[Cond]:
        """These are the negated exit tests, which all hold on a back edge."""
        return [~test for edge in self._consulted if (test := self.exits.test(edge)) is not None]

    @cached_property
    def _own_steps(self) -> list[Recurrence]:
        """These are of the variables without a closed form that exits or inner loops depend on."""
        exits, work = self.exits, budget()
        pending = [variable for stay in self._own_stays for variable in exits.varying(stay)]
        pending = list(dict.fromkeys([*pending, *self._wanted]))
        steps: list[Recurrence] = []
        for variable in pending:
            if (step := exits.recurrence(variable)) is None or not work.fits(
                step.successor.term, Size.CONDITION
            ):
                continue
            if not work.allows(len(steps) + 1, Breadth.SEVERAL):
                break
            steps.append(step)
            pending += [other for other in exits.varying(step.successor.term) if other not in pending]
        return steps

    @cached_property
    def state(self) -> State:
        return self._state(self._on_backedge if self._steps else NOTHING)

    @cached_property
    def _as_written(self) -> State:
        return self._state(self._on_backedge, simplifies=False)

    def _state(self, repeats: Facts, simplifies: bool = True) -> State:
        tested = self._guards.branched_on(self._loop.header) if self._steps else set()
        return State(self._steps, self.exits.index, self.exits.varying, repeats, tested, simplifies)

    @cached_property
    def _moving_loops(self) -> list[NaturalLoop]:
        """These inner loops have a part in the steps."""
        used = {self._evolution.symbols[variable].loop for variable in self._step_inputs}
        return [inner for inner in self._inner if inner in used]

    @cached_property
    def _step_inputs(self) -> list[Var]:
        steps = self._steps if self._inner else ()
        return list(dict.fromkeys(v for step in steps for v in self.exits.varying(step.successor.term)))

    def invariants_of(self, variables: Sequence[Var]) -> tuple[Cond, ...]:
        """Return the loop's invariants, with some about `variables`, which code after the loop reads."""
        followed = {step.variable for step in self._steps}
        others = [v for v in variables if v not in followed and self.exits.recurrence(v) is not None]
        if not others or not budget().allows(len(others), Breadth.FEW):
            return self.invariants
        return LoopBounds(self.exits, self._inner, [*self._wanted, *others]).invariants

    def _branched_on(self) -> set[object]:
        """Return the variables that are not poison before the last iteration, which suffices for a bound."""
        tested: set[object] = set(self._guards.branched_on(self._loop.header))
        for source, _ in self._consulted:
            onward = [
                block for block in self._evolution.flow.successors[source] if block in self._loop.blocks
            ]
            if self.exits.runs_every_iteration(source):
                tested |= self._guards.branched_on(source, onward[0] if len(onward) == 1 else None)
        return tested

    @cached_property
    def _repeats(self) -> Facts:
        return self._on_backedge.assume(*self._stays, *self._inner_facts)

    @cached_property
    def _inner_facts(self) -> list[Cond]:
        """These are the invariants of the inner loops that ran, as they hold on a back edge."""
        evolution, header = self._evolution, self._loop.header
        close, facts = evolution.forms.close, []
        for inner in self._moving_loops:
            ran = evolution.values.region(header, evolution.paths.repeating(header)).reaches(inner.header)
            if ran is not None:
                invariants = self._inner[inner].invariants_of(self._step_inputs)
                plain = [_without_type_limits(close(fact, header)) for fact in invariants]
                facts += [either(~close(ran, header), fact) for fact in plain]
        return facts

    @cached_property
    def backedge_facts(self) -> Facts:
        """These facts hold on a back edge, and include the loop's invariants."""
        return self._repeats.assume(*self.invariants)

    def proves_of_step(self, claim: Cond, given: Cond) -> bool:
        """Say whether `claim` holds on each back edge of a visit in which `given` holds.

        The loop's own tests are often long and beside the point, so the first try is without them.
        """
        with self._ranking():
            brief = self._guards.on_entry(self._loop).assume(*self.invariants, *self._inner_facts)
            return any(facts.assume(given).proves(claim) for facts in (brief, self.backedge_facts))

    @cached_property
    def index_invariants(self) -> tuple[Cond, ...]:
        """These hold of the index at the start of every iteration, because earlier ones did not exit."""
        index, k = self.exits.index, self.exits.index.term
        found = [either(~bound.condition, le(k, bound.term)) for bound in self._of_exits(abnormal=False)]
        own = self._guards.on_backedge(self._loop).since(self._guards.on_entry(self._loop))
        earlier = [fact for fact in reversed(own) if self.exits.varying(fact) in ([], [index])]
        found.append(
            either(eq(k), substitute(both(*budget().first(earlier, Breadth.SEVERAL)), {index: k - 1}))
        )
        return tuple(part for fact in found for part in conjuncts(fact))

    @cached_property
    def invariants(self) -> tuple[Cond, ...]:
        """These hold at the start of every iteration."""
        if not (state := self.state).steps:
            return self.index_invariants
        quantities = [*state.quantities(self._stays), *state.sizes(self._stays)]
        entry, repeats = self._guards.on_entry(self._loop), self._repeats.assume(*self.index_invariants)
        # A gap that each step leaves open is always open, unless it starts closed.
        gaps = self._as_written.tested_after_step(self._stays) if self._moving_loops else []
        found = [either(lt(self._as_written.first(gap)), ge(gap)) for gap in gaps]
        found += state.invariants(quantities, entry, repeats)
        return (*self.index_invariants, *[part for fact in found for part in conjuncts(fact)])


def _without_type_limits(fact: Cond) -> Cond:
    """Weaken `fact` by what it says of wraps and overflow in earlier iterations, which only slows proofs."""
    if isinstance(fact, Comparison):
        return fact
    return map_literals(fact, lambda literal: TRUE if abs(literal.term.constant) > USEFUL_LIMIT else literal)
