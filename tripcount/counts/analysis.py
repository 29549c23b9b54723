"""This module answers every question about one function's loops with the best count that it can find."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.facts import NOTHING
from tripcount.arith.fold import both, floor
from tripcount.arith.rewrite import affine, substitute
from tripcount.arith.terms import FALSE, Cond, Term, Var
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.cfg.returns import Returns
from tripcount.counts.executions import Executions, counted_in
from tripcount.counts.procedure import Procedure
from tripcount.counts.runtime_checks import RuntimeChecks
from tripcount.counts.totals import Totals
from tripcount.counts.worksharing import shared_iterations
from tripcount.ir.model import Instruction, Value
from tripcount.memory.alias import Aliasing
from tripcount.memory.effects import Effects
from tripcount.scev import ScalarEvolution, bits
from tripcount.scev.bits import Bits
from tripcount.scev.obstacles import quote
from tripcount.scev.symbols import Role

_Question = Callable[[ScalarEvolution], Estimate]
_RANK = {Kind.UNKNOWN: 0, Kind.BOUND: 1, Kind.EXACT: 2}


class Analysis:
    """The counts and totals of one function. Make it and use it inside one `Context`.

    Its answers depend on the order of the questions only through the budget, so a caller that needs the same
    answers every time asks in a fixed order.

    Counts for normal runs may ignore a doomed edge that rejoins normal code. Counts for single exits may not,
    because they also hold in runs that abort. Each kind then has its own `ScalarEvolution`.
    """

    def __init__(
        self,
        procedure: Procedure,
        effects: Effects,
        assumed: Sequence[Cond] = (),
    ) -> None:
        self.procedure = procedure = procedure.copy()
        self.module, self.flow, self.doom = procedure.module, procedure.flow, procedure.doom
        self.function, self.symbols, self.hints = procedure.function, procedure.symbols, procedure.hints
        self.aliasing = Aliasing(self.module, self.flow, effects)
        self._assumed = assumed
        self._rejoining = frozenset(edge for edge in self.doom.edges if edge[1] not in self.doom.blocks)
        self._totals: dict[ScalarEvolution, Totals] = {}
        self._checks: dict[tuple[ScalarEvolution, NaturalLoop, bool], RuntimeChecks] = {}
        self._made: list[ScalarEvolution] = []
        self.scev = self._solved(self._rejoining if self._rejoins_before_a_loop() else frozenset())

    def _solved(self, never_taken: frozenset[Edge]) -> ScalarEvolution:
        self._made.append(
            ScalarEvolution.of(self.aliasing, self.doom, self.symbols, self.hints, self._assumed, never_taken)
        )
        return self._made[-1]

    def release(self) -> None:
        """Give the memory back at once. Estimates stay good, but no question may follow."""
        for scev in self._made:
            scev.values.release()

    def _rejoins_before_a_loop(self) -> bool:
        flow = self.flow
        if not self._rejoining or not flow.loops:
            return False
        last = max(flow.position[loop.header] + len(loop.blocks) for loop in flow.loops)
        return bool(flow.irreducible) or any(flow.position[target] < last for _, target in self._rejoining)

    @cached_property
    def on_every_path(self) -> ScalarEvolution:
        """Return the scalar evolution that holds in runs which fail, too."""
        return self._solved(frozenset()) if self.scev.evolution.paths.removed else self.scev

    @cached_property
    def _landings(self) -> list[Instruction]:
        """These are the calls such as setjmp, which can return twice and so repeat what follows them."""
        calls = (i for label in self.flow.order for i in self.function.blocks[label].instructions if i.callee)
        return list(filter(Returns(self.module).returns_twice, calls))

    def _can_be_run_again(self, block: str) -> bool:
        if not self._landings or block in self.doom.blocks:
            return False
        first = self._landings[0].block or ""
        return self.flow.in_cycle(first) or self.flow.position[block] >= self.flow.position[first]

    @property
    def _jumped_into(self) -> Estimate:
        return Estimate.unknown(f"{quote(self._landings[0])} can return more than once")

    # Questions

    def backedges(self, loop: NaturalLoop) -> Estimate:
        """Return the backedge-taken count of `loop` in a normal run, or over all exits if it is doomed."""
        return self.deciding(loop)[1]

    def deciding(self, loop: NaturalLoop) -> tuple[ScalarEvolution, Estimate]:
        """Return the result of `backedges`, after the scalar evolution that produced it."""
        scev = self.on_every_path if loop.header in self.doom.blocks else self.scev
        return self._best(scev, loop, lambda scev: scev.backedge_taken_count(loop))

    def is_sure_to_end(self, loop: NaturalLoop) -> bool:
        """A count is of the visits that end. This says whether all do, given the count's condition."""
        scev, count = self.deciding(loop)
        facts = scev.guards.on_entry(loop).assume(count.condition)
        return any(facts.proves(bound.condition) for bound in scev.bounds(loop).best)

    def backedges_by(self, loop: NaturalLoop, edges: Sequence[Edge]) -> Estimate:
        """Return the backedge-taken count of any visit to `loop` that ends by one of `edges`."""
        return self._best(self.on_every_path, loop, lambda scev: scev.exit_count(loop, edges))[1]

    def executions(self, block: str, repeats: bool = True) -> Executions:
        """Count the runs of `block` in a normal call. Without `repeats`, a header counts once a visit."""
        if self._can_be_run_again(block):
            return Executions(self._jumped_into)
        if (loop := self.flow.loop_of.get(block)) is None or block in self.doom.blocks:
            return self._totals_of(self.scev).executions(block, repeats)
        scev, best = self._best(
            self.scev, loop, lambda s: self._totals_of(s).executions(block, repeats).estimate
        )
        found = self._totals_of(scev).executions(block, repeats)
        return found if best is found.estimate else replace(found, estimate=best)

    def total(self, block: str, each: Estimate, repeats: bool = True) -> Estimate:
        """Return the sum of `each` over the executions of `block` in one normal call."""
        runs, loop = self.executions(block, repeats).estimate, counted_in(self.flow, block, repeats)
        if runs.term is None or loop is None or not self._changes_around(each, loop):
            return self._totals_of(self.scev).product(block, runs, each)
        return self._with_final_values(self.scev, self.shares(block, each, repeats).estimate, loop)

    def shares(self, block: str, each: Estimate, repeats: bool = True) -> Executions:
        """Return the sum of `total` with its levels, whose `position` sums the earlier executions."""
        return self._totals_of(self.scev).summed(block, each, repeats)

    def _changes_around(self, each: Estimate, loop: NaturalLoop) -> bool:
        return any(self.symbols.varies(variable, loop.outermost) for variable in each.variables)

    def value_at(self, value: Value, block: str) -> Bits:
        """Return `value` as `block` sees it in a normal run, in closed form as far as it has one."""
        return self.scev.value_at(value, block)

    def body(self, loop: NaturalLoop) -> str:
        """Return the block at which a programmer would say that the body of `loop` starts.

        That is the block after the test if the test comes first, and otherwise the header.
        """
        if loop.header in self.hints.bodies:
            marked = [label for label in self.hints.bodies[loop.header] if label in loop.blocks]
            return marked[0] if len(marked) == 1 else loop.header
        exits = self.scev.exit_limits(loop)
        sources = [source for source, _ in exits.normal]
        tests = [source for source in sources if exits.runs_every_iteration(source)]
        if not tests or not set(sources).isdisjoint(loop.latches):
            return loop.header
        test = min(tests, key=self.flow.position.__getitem__)
        onward = [block for block in self.flow.successors[test] if block in loop.blocks]
        before = self.flow.order[self.flow.position[loop.header] : self.flow.position[test] + 1]
        works = any(self.flow.loop_of[block] is not loop or self._stores(block) for block in before)
        return onward[0] if len(onward) == 1 and not works else loop.header

    def _stores(self, label: str) -> bool:
        block = self.function.blocks[label]
        stores = [i for i in block.instructions if i.opcode == "store" and not block.calls]
        return any(
            not all(map(self.aliasing.is_local, self.aliasing.roots(store.operands[1]))) for store in stores
        )

    def team_iterations(self, loop: NaturalLoop) -> Estimate | None:
        """Return the iterations of all threads in one call, if `loop` is an OpenMP worksharing loop."""
        count = self.backedges(loop)
        found = None if self._landings else shared_iterations(self.scev, loop, count, self.body(loop))
        return None if found is None else self.total(*found)

    # The best answer

    def _totals_of(self, scev: ScalarEvolution) -> Totals:
        if scev not in self._totals:
            self._totals[scev] = Totals(scev, self._rejoining)
        return self._totals[scev]

    def _best(
        self, scev: ScalarEvolution, loop: NaturalLoop, ask: _Question
    ) -> tuple[ScalarEvolution, Estimate]:
        """Call `ask`. If aliasing makes the answer inexact, try again under run-time overlap checks."""
        blocks = self.function.blocks
        if self._landings and any(i.callee for b in loop.blocks for i in blocks[b].instructions):
            return scev, self._jumped_into
        estimate, nest = ask(scev), loop.outermost
        contents, plain = scev.values.contents, scev
        for boldly, loads in ((False, contents.overlapped), (True, contents.doubted)):
            if scev is not plain or estimate.kind is Kind.EXACT or not self._is_hidden(estimate, loads, nest):
                continue
            checks = self.runtime_checks(scev, nest, boldly)
            if _RANK[(better := ask(checks.scev)).kind] > _RANK[estimate.kind]:
                # What else was learnt there may rest on the checks too, so the facts are left behind.
                condition = both(better.condition, checks.condition())
                if condition is not FALSE:
                    scev, estimate = checks.scev, replace(better, condition=condition, facts=NOTHING)
        return scev, self._with_final_values(scev, estimate, loop)

    def runtime_checks(self, scev: ScalarEvolution, nest: NaturalLoop, boldly: bool = False) -> RuntimeChecks:
        """Return `nest` solved again for buffers that are apart, with the condition that says they are."""
        if (key := (scev, nest, boldly)) not in self._checks:
            self._made.append(apart := scev.assuming_no_overlap(nest, boldly))
            self._checks[key] = RuntimeChecks(apart, apart.values.contents.assumed, nest)
        return self._checks[key]

    def _is_hidden(self, estimate: Estimate, loads: Collection[Instruction], nest: NaturalLoop) -> bool:
        """Say whether `estimate` is inexact because of one of the `loads` that is in `nest`."""
        causes = {self.symbols[v].reader or self.symbols[v].value for v in estimate.causes}
        if any(self._is_float_test(variable) for variable in estimate.causes):
            causes.update(load for load in loads if not load.type.is_scalar)
        return any(load in causes and load.block in nest.blocks for load in loads)

    def _is_float_test(self, variable: Var) -> bool:
        value = self.symbols[variable].value
        return isinstance(value, Instruction) and value.opcode == "fcmp"

    def _with_final_values(self, scev: ScalarEvolution, estimate: Estimate, loop: NaturalLoop) -> Estimate:
        """Express each earlier loop's unknown count in `estimate` by the exit value of its counter."""
        known: dict[Var, Term] = {}
        for index in self.symbols.in_order(estimate.variables):
            origin = self.symbols[index]
            if origin.role is not Role.INDEX or origin.loop is None or origin.loop.contains(loop):
                continue
            if (count := self._by_counter(scev, origin.loop, index)) is not None:
                known[index] = count
        if not known or estimate.term is None:
            return estimate
        return replace(
            estimate, term=substitute(estimate.term, known), condition=substitute(estimate.condition, known)
        )

    def _by_counter(self, scev: ScalarEvolution, loop: NaturalLoop, index: Var) -> Term | None:
        """Solve for `index`, the count of `loop`, from the exit value of an affine counter.

        Only a counter that later code reads will do, since any other may have overflowed into poison.
        """
        forms = scev.evolution.forms
        own = [v for v in forms.read_afterwards(loop) if self.symbols[v].address is None]
        if len(own) != 1 or (form := forms.form(own[0])) is None:
            return None
        last = bits.from_variable(form.value.width, own[0])
        for signed in (True, False):
            line = affine(form.value.read(signed), index)
            if line is not None and line[1].value:
                return floor(last.read(signed) - line[0], line[1])
        return None
