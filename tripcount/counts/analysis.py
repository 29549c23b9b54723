"""Everything that can be asked about the loops of one function in SSA form."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from tripcount.arith.facts import NOTHING
from tripcount.arith.fold import both, floor, maximum
from tripcount.arith.rewrite import affine, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import Cond, Term, TooLargeError, Var, by_key
from tripcount.cfg.doom import Doom
from tripcount.cfg.flow import Edge, Flow, NaturalLoop
from tripcount.cfg.returns import Returns
from tripcount.counts.amount import Amount, Kind
from tripcount.counts.headroom import headroom
from tripcount.counts.loops import LoopCounter
from tripcount.counts.obstacles import quote
from tripcount.counts.overlap import Trust
from tripcount.counts.totals import Executions, Totals
from tripcount.ir.model import Instruction, Module, Value
from tripcount.memory.alias import Aliasing
from tripcount.memory.effects import Effects
from tripcount.scev import bits, openmp
from tripcount.scev.bits import Bits
from tripcount.scev.regions import Paths
from tripcount.scev.symbols import Hints, Role, Symbols
from tripcount.scev.values import Values

_Question = Callable[[LoopCounter], Amount]
_RANK = {Kind.UNKNOWN: 0, Kind.BOUND: 1, Kind.EXACT: 2}


class Analysis:
    """Counts for normal runs ignore doomed edges into shared blocks; counts for single edges may not."""

    def __init__(self, module: Module, flow: Flow, doom: Doom, effects: Effects, hints: Hints) -> None:
        self.module, self.flow, self.doom, self.hints = module, flow, doom, hints
        self.function = flow.function
        self.symbols = Symbols()
        self._effects = effects
        self._rejoining = frozenset(edge for edge in doom.edges if edge[1] not in doom.blocks)
        self._assumed: tuple[Cond, ...] = ()
        self._counters: dict[tuple[bool, NaturalLoop | None], LoopCounter] = {}
        self._totals: dict[LoopCounter, Totals] = {}
        self._trusts: dict[LoopCounter, Trust] = {}
        self._counted: dict[LoopCounter, int] = {}

    @cached_property
    def aliasing(self) -> Aliasing:
        return Aliasing(self.module, self.flow, self._effects)

    @cached_property
    def _landings(self) -> list[Instruction]:
        """Calls such as setjmp, which can return again and so run what follows them again."""
        calls = (i for label in self.flow.order for i in self.function.blocks[label].instructions if i.callee)
        return list(filter(Returns(self.module).returns_twice, calls))

    @property
    def _first_landing(self) -> int:
        block = self._landings[0].block or ""
        return 0 if self.flow.in_cycle(block) else self.flow.position[block]

    def assume(self, conditions: Sequence[Cond]) -> None:
        """Start again with these facts about the inputs. Variables keep their meanings."""
        self._assumed = tuple(conditions)
        self._counters.clear()

    def counter(self, normal: bool = True, trusted: NaturalLoop | None = None) -> LoopCounter:
        normal = normal and bool(self._rejoining)
        if (counter := self._counters.get((normal, trusted))) is None:
            paths = Paths(self.flow, self._rejoining if normal else frozenset())
            values = Values(self.module, paths, self.symbols, lambda: self.aliasing, self.hints, trusted)
            counter = self._counters[normal, trusted] = LoopCounter(values, self.doom, self._assumed)
        return counter

    def _ready(self, loop: NaturalLoop, normal: bool, trusted: NaturalLoop | None = None) -> LoopCounter:
        """Loops are counted in program order, so that a long chain of them needs no deep recursion."""
        counter, loops, position = self.counter(normal, trusted), self.flow.loops, self.flow.position
        done = self._counted.get(counter, 0)
        while done < len(loops) and position[loops[done].header] <= position[loop.header]:
            if trusted is None or trusted.contains(loops[done]):
                counter.exits(loops[done]).settle()
                counter.normal(loops[done])
            done += 1
        self._counted[counter] = done
        return counter

    def deciding(self, loop: NaturalLoop) -> LoopCounter:
        """The counter whose answer `backedges` gives."""
        return self._visit(loop)[0]

    def _visit(self, loop: NaturalLoop) -> tuple[LoopCounter, Amount]:
        with headroom:
            return self._best(loop, loop.header not in self.doom.blocks, lambda counter: counter.normal(loop))

    def _best(self, loop: NaturalLoop, normal: bool, ask: _Question) -> tuple[LoopCounter, Amount]:
        try:
            return self._answer(loop, normal, ask)
        except TooLargeError:
            return self.counter(normal), Amount.unknown("the formula is too large")

    def _answer(self, loop: NaturalLoop, normal: bool, ask: _Question) -> tuple[LoopCounter, Amount]:
        """Ask plainly; and if memory stood in the way, again on the condition that buffers are apart."""
        counter = self._ready(loop, normal)
        if self._landings and any(
            i.callee for b in loop.blocks for i in self.function.blocks[b].instructions
        ):
            return counter, Amount.unknown(_jumped_into(self._landings[0]))
        amount = ask(counter)
        nest = loop
        while nest.parent is not None:
            nest = nest.parent
        if amount.kind is not Kind.EXACT and any(map(nest.contains, counter.evolution.values.doubted)):
            trusting = self._ready(loop, normal, nest)
            if _RANK[(better := ask(trusting)).kind] > _RANK[amount.kind]:
                if trusting not in self._trusts:
                    self._trusts[trusting] = Trust(trusting, nest)
                apart = self._trusts[trusting].condition()
                # What else the trusting counter has learnt may rest on the condition too.
                counter, amount = (
                    trusting,
                    replace(better, condition=both(better.condition, apart), facts=NOTHING),
                )
        return counter, self._with_final_values(counter, amount, loop)

    # Questions

    def backedges(self, loop: NaturalLoop) -> Amount:
        """In one visit that a normal run makes. A doomed loop is counted over all its exits."""
        return self._visit(loop)[1]

    def backedges_by(self, loop: NaturalLoop, edges: tuple[Edge, ...]) -> Amount:
        """In any visit that ends by one of these edges."""
        with headroom:
            return self._best(loop, False, lambda counter: counter.leaving_by(loop, edges))[1]

    def executions(self, block: str, repeats: bool = True) -> Executions:
        """Of a block in one normal call. Without `repeats`, a header counts once for each visit."""

        def run(counter: LoopCounter) -> Executions:
            if counter not in self._totals:
                self._totals[counter] = Totals(counter)
            return self._totals[counter].executions(block, repeats)

        if (
            self._landings
            and block not in self.doom.blocks
            and self.flow.position[block] >= self._first_landing
        ):
            return Executions(Amount.unknown(_jumped_into(self._landings[0])))
        with headroom:
            if (loop := self.flow.loop_of.get(block)) is None:
                return run(self.counter())
            counter, amount = self._best(loop, True, lambda counter: run(counter).amount)
            found = run(counter)
            return found if amount is found.amount else replace(found, amount=amount)

    def value_at(self, value: Value, block: str) -> Bits:
        """An integer or pointer in a normal run, in closed form as far as there is one."""
        loop = self.flow.loop_of.get(block)
        with headroom:
            return (self._ready(loop, True) if loop else self.counter()).evolution.value_at(value, block)

    def body(self, loop: NaturalLoop) -> str:
        """The block at which a programmer would say that the body starts.

        That is the block after the test if the test comes first, and otherwise the header.
        """
        exits = self.counter().exits(loop)
        sources = [source for source, _ in exits.normal]
        tests = [source for source in sources if exits.is_passed_every_time(source)]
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

    def shared_range(self, loop: NaturalLoop) -> Amount | None:
        """For a loop over one thread's part of an OpenMP range, the iterations of all threads together."""
        amount = self.backedges(loop)
        writers = (
            [self.symbols[v].obstacle for v in sorted(amount.term.variables, key=by_key)]
            if amount.term
            else []
        )
        call = next((writer for writer in writers if writer and openmp.is_static_init(writer)), None)
        if call is None or call.block is None:
            return None
        evolution, step = self.counter().evolution, call.operands[openmp.INCREMENT]
        signed = not call.callee_name.endswith("u")
        with headroom:
            lower, upper = (
                evolution.close_bits(
                    evolution.values.contents.before(call, call.operands[place], step.type.bits), call.block
                )
                for place in (openmp.LOWER, openmp.UPPER)
            )
            stride = evolution.value_at(step, call.block).signed
            whole = maximum(floor(upper.read(signed) - lower.read(signed), stride) + 1, 0)
            return Amount(Kind.EXACT, simplify(whole, evolution.facts(call.block)))

    def _with_final_values(self, counter: LoopCounter, amount: Amount, loop: NaturalLoop) -> Amount:
        """Write the unknown count of an earlier loop in its counter's last value, which the IR has."""
        if amount.term is None:
            return amount
        known: dict[Var, Term] = {}
        for index in amount.term.variables | amount.condition.variables:
            origin = self.symbols[index]
            if origin.role is not Role.INDEX or origin.loop is None or origin.loop.contains(loop):
                continue
            if (count := self._by_counter(counter, origin.loop, index)) is not None:
                known[index] = count
        if not known:
            return amount
        return replace(
            amount, term=substitute(amount.term, known), condition=substitute(amount.condition, known)
        )

    def _by_counter(self, counter: LoopCounter, loop: NaturalLoop, index: Var) -> Term | None:
        """Only the counter that later code reads will do: any other may have overflowed into poison."""
        evolution, values = counter.evolution, counter.evolution.values
        own = [
            v
            for v in evolution.read_afterwards
            if self.symbols[v].loop is loop and self.symbols[v].address is None
        ]
        if len(own) != 1 or (closed := evolution.solution(own[0])) is None:
            return None
        last = bits.from_variable(values.carried[own[0]].width, own[0])
        for signed in (True, False):
            line = affine(closed.value.read(signed), index)
            if line is not None and line[1].value:
                return floor(last.read(signed) - line[0], line[1])
        return None


def _jumped_into(call: Instruction) -> str:
    return f"{quote(call)} can return more than once"
