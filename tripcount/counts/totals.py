"""How often a block runs in one call: its count in each pass, summed over the loops around it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tripcount.arith.facts import Facts
from tripcount.arith.fold import (
    both,
    conjuncts,
    disjuncts,
    either,
    eq,
    floor,
    ge,
    gt,
    indicator,
    le,
    lt,
    maximum,
    open_sum,
    select,
)
from tripcount.arith.rewrite import affine, atoms, map_literals, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.summation import bound_sum, sum_below
from tripcount.arith.terms import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Comparison,
    Cond,
    Floor,
    Ge,
    Power,
    Product,
    Sum,
    Term,
    TooLargeError,
    Var,
    total,
)
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.amount import USEFUL_LIMIT, Amount, Kind
from tripcount.counts.headroom import headroom
from tripcount.counts.loops import LoopCounter, without_overflow
from tripcount.counts.obstacles import blame, quote, source_of
from tripcount.scev.regions import OUTSIDE, Region

_LARGEST_TOTAL = 1500
_TOO_LARGE = Amount.unknown("the total's formula is too large")


@dataclass(frozen=True, slots=True)
class Level:
    """One loop's share: each of its passes is given `per_pass` slots, and a visit `amount` in all."""

    loop: NaturalLoop
    index: Var
    amount: Amount
    per_pass: Term | None  # None where passes share one allowance
    on_last_pass: bool = True  # whether the pass that leaves can get to the block


@dataclass(frozen=True)
class Executions:
    amount: Amount  # in one call, in normal runs
    levels: tuple[Level, ...] = ()  # innermost first, as far out as a number is known

    @cached_property
    def position(self) -> Term | None:
        """A number below `amount` that is different for each execution, in the enclosing loops' indices.

        Where `amount` is exact it is the number of earlier executions. None if it takes a running counter.
        """
        if self.amount.term is None:
            return None
        pieces = []
        for level in self.levels:
            if level.per_pass is None:
                return None
            facts = level.amount.facts.assume(level.amount.condition)
            try:
                with headroom:
                    pieces.append(sum_below(level.per_pass, level.index, level.index.term, facts))
            except TooLargeError:
                return None
        return total(pieces)


@dataclass(frozen=True, slots=True)
class _Guards:
    """When a pass that repeats, and when the last pass, may reach a block; and why, if that is not sure."""

    going: Cond
    leaving: Cond
    doubt: str | None


@dataclass(frozen=True, slots=True)
class _Passes:
    """Of the first `number` passes, those with `guard` reach a block; the next does if `last_guard`."""

    number: Term
    condition: Cond
    guard: Cond
    last_guard: Cond = FALSE
    facts: Sequence[Cond] = ()  # true on each of those passes


class Totals:
    def __init__(self, counter: LoopCounter) -> None:
        self._counter, self._evolution = counter, counter.evolution
        self._flow, self._symbols = counter.flow, counter.symbols
        self._known: dict[tuple[str, NaturalLoop | None], Executions] = {}

    def executions(self, block: str, repeats: bool = True) -> Executions:
        """Without `repeats`, a loop's header counts once for each visit."""
        loop = self._flow.loop_of.get(block)
        if loop is not None and loop.header == block and not repeats:
            loop = loop.parent
        if (found := self._known.get((block, loop))) is None:
            try:
                found = self._executions(block, loop)
            except TooLargeError:
                found = Executions(_TOO_LARGE)
            self._known[block, loop] = found
        return found

    def _executions(self, block: str, loop: NaturalLoop | None) -> Executions:
        if block in self._counter.doom.blocks:
            return Executions(Amount(Kind.EXACT, ZERO))
        if block in self._flow.in_irreducible:
            return Executions(Amount.unknown(f"{block} is in an irreducible cycle"))
        amount = Amount(Kind.EXACT, ONE)
        levels: list[Level] = []
        while loop is not None:
            level = self._over(loop, block, amount, levels[-1] if levels else None)
            if level.amount.term is None:
                return Executions(level.amount, tuple(levels))
            if level.amount.term.size > _LARGEST_TOTAL:
                return Executions(_TOO_LARGE, tuple(levels))
            levels.append(level)
            amount, block, loop = level.amount, loop.header, loop.parent
        return Executions(self._in_function(block, amount), tuple(levels))

    # One loop

    def _over(self, loop: NaturalLoop, block: str, each: Amount, inner: Level | None) -> Level:
        """`block` is in `loop`, or heads a loop directly inside it, and is worth `each` every time."""
        index, count = self._symbols.index(loop), self._counter.normal(loop)
        if count.term is None:
            prefix = "" if inner is None else f"the enclosing loop {loop.header} has no count: "
            return Level(loop, index, Amount.unknown(f"{prefix}{count.reason}"), None)
        if not self._is_known(loop, each):
            if (shared := self._amortized(loop, block, each, inner)) is not None:
                return Level(loop, index, shared, None)
            each = self._at_most(loop, block, each)
        if each.term is None:
            return Level(loop, index, each, None)
        guards = self._guards(loop, block)
        passes = self._passes(loop, block, count, guards)
        reason = each.reason or count.reason or guards.doubt
        facts = self._fixed_facts(loop, count)
        given = facts.assume(passes.condition, ge(passes.number))
        # Past what really runs, a number that is right where it does run may be negative.
        worth = each.term if count.kind is Kind.EXACT and guards.doubt is None else maximum(each.term, 0)
        inside = given.assume(lt(index.term, passes.number), *passes.facts)
        per_pass = simplify(select(passes.guard, worth, 0), inside)
        term = (
            sum_below(per_pass, index, passes.number, given) if per_pass.parts else per_pass * passes.number
        )
        # Up to a mere bound, an open sum could have billions of terms that the loop never reaches.
        is_loose = count.kind is not Kind.EXACT and any(isinstance(atom, Sum) for atom in atoms(term))
        if (is_loose or _has_geometric_sum(term)) and (
            bound := bound_sum(per_pass, index, passes.number, given)
        ) is not None:
            term, reason = bound, reason or f"a sum over the shrinking counter of {loop.header} is bounded"
        term += substitute(select(passes.last_guard, worth, 0), {index: passes.number})
        needed = either(~either(guards.going, guards.leaving), each.condition)
        reached = passes.number + int(passes.last_guard is not FALSE)
        condition = both(passes.condition, self._on_every_pass(loop, needed, reached, given))
        kind = Kind.EXACT if reason is None else Kind.BOUND
        amount = Amount(kind, simplify(term, facts.assume(condition)), condition, reason, facts)
        return Level(loop, index, amount, per_pass, guards.leaving is not FALSE)

    def _passes(self, loop: NaturalLoop, block: str, count: Amount, guards: _Guards) -> _Passes:
        assert count.term is not None
        going, leaving = guards.going, guards.leaving
        if count.kind is not Kind.EXACT:
            reach = count if leaving is FALSE else self._counter.passes(loop, block)
            assert reach.term is not None
            return _Passes(reach.term, reach.condition, either(going, leaving))
        facts = self._unwrapped(loop)
        if going is leaving:
            return _Passes(count.term + 1, count.condition, going, FALSE, facts)
        if going is TRUE and leaving is not FALSE and (number := self._counter.passes_exactly(loop, block)):
            return _Passes(number, count.condition, TRUE, FALSE, facts)
        return _Passes(count.term, count.condition, going, leaving, facts)

    def _unwrapped(self, loop: NaturalLoop) -> list[Cond]:
        """What holds on each pass of a normal run, given the condition of the loop's exact count."""
        exits = self._counter.exits(loop)
        solution = exits.solution(exits.normal[0]) if len(exits.normal) == 1 else None
        return [*exits.normal_facts(), *([solution.faithful] if solution and solution.exact else [])]

    def _fixed_facts(self, loop: NaturalLoop, count: Amount) -> Facts:
        facts = self._evolution.entry_facts(loop).assume(*self._counter.outer_limits(loop.parent))
        return facts.assume(
            *[fact for fact in count.facts.conditions if not self._symbols.varying(fact, loop)]
        )

    def _is_known(self, loop: NaturalLoop, amount: Amount) -> bool:
        assert amount.term is not None
        index = self._symbols.index(loop)
        return all(
            v is index for node in (amount.term, amount.condition) for v in self._symbols.varying(node, loop)
        )

    def _guards(self, loop: NaturalLoop, block: str) -> _Guards:
        evolution, header, index = self._evolution, loop.header, self._symbols.index(loop)
        doubts: list[str] = []

        def weaken(literal: Comparison) -> Cond:
            unknown = [variable for variable in self._symbols.varying(literal, loop) if variable is not index]
            if unknown:
                doubts.append(blame(evolution, unknown[0], f"whether {block} is reached").reason)
            return TRUE if unknown else literal

        guards = []
        for finals in (evolution.paths.repeating(header), self._counter.exits(loop).normal):
            if all(self._flow.dominates(block, source) for source, _ in finals):
                guards.append(TRUE if finals else FALSE)
            elif (reached := evolution.values.region(header, finals).reaches(block)) is None:
                doubts.append(f"too many branches decide whether {block} is reached")
                guards.append(TRUE)
            else:
                facts = (
                    evolution.facts(header).assume(*evolution.progress(loop)) if reached.size > 1 else Facts()
                )
                guards.append(map_literals(simplify(evolution.close(reached, header), facts), weaken))
        return _Guards(guards[0], guards[1], doubts[0] if doubts else None)

    def _on_every_pass(self, loop: NaturalLoop, condition: Cond, passes: Term, facts: Facts) -> Cond:
        index = self._symbols.index(loop)
        found = []
        for part in conjuncts(simplify(condition, facts.assume(lt(index.term, passes)))):
            moving = [way for way in disjuncts(part) if index in way.variables]
            if not moving:
                found.append(part)
            elif len(moving) == 1 and isinstance(moving[0], Ge) and affine(moving[0].term, index):
                found += [substitute(part, {index: end}) for end in (ZERO, passes - 1)]
            else:
                found.append(eq(open_sum(indicator(~part), index, passes)))
        return simplify(either(le(passes), both(*found)), facts) if found else TRUE

    def _amortized(self, loop: NaturalLoop, block: str, each: Amount, inner: Level | None) -> Amount | None:
        """An inner loop that moves a cursor which nothing resets has one allowance for all its visits."""
        counter, evolution = self._counter, self._evolution
        if inner is None or inner.per_pass is not ONE or each.term is None or each.condition is not TRUE:
            return None
        visit, exits = counter.normal(inner.loop), counter.exits(loop)
        ran = evolution.values.region(loop.header, evolution.paths.repeating(loop.header)).reaches(block)
        visits = counter.passes(loop, block)
        if visit.term is None or visit.condition is not TRUE or ran is None or visits.term is None:
            return None
        allowance = maximum(visit.term, 0)
        spent = select(evolution.close(ran, loop.header), evolution.close(inner.index.term, loop.header), 0)
        state, repeats = exits.state(), exits.full_repeat_facts()
        if not state.determines(allowance):
            return None
        gained = (
            state.following(allowance) + spent - allowance
        )  # what a pass puts back, as pattern matching does
        if (refill := next((n for n in range(3) if repeats.proves(le(gained, n))), None)) is None:
            return None
        extra = visits.term if inner.on_last_pass else ZERO  # the last pass takes no back edge
        passes = counter.passes(loop, loop.header)
        assert passes.term is not None
        term = state.first(allowance) + extra + (passes.term - 1) * refill
        term = simplify(term, visits.facts.assume(visits.condition))
        reason = each.reason or f"the visits to {inner.loop.header} share one cursor"
        return Amount(Kind.BOUND, term, visits.condition, reason, visits.facts)

    def _at_most(self, loop: NaturalLoop, block: str, each: Amount) -> Amount:
        """A bound on a number that changes unpredictably from pass to pass."""
        assert each.term is not None
        exits, index = self._counter.exits(loop), self._symbols.index(loop)
        unknown = [v for node in (each.term, each.condition) for v in exits.varying(node) if v is not index]
        reason = blame(self._evolution, unknown[0], f"the count of {block}").reason
        if self._is_known(loop, replace(each, term=ZERO)):
            facts = each.facts.assume(*exits.progress(), each.condition)
            for guess in self._guesses(loop, each.term):
                if all(v is index for v in exits.varying(guess)) and facts.proves(le(each.term, guess)):
                    return replace(each, kind=Kind.BOUND, term=guess, reason=each.reason or reason)
        return Amount.unknown(reason)

    def _guesses(self, loop: NaturalLoop, term: Term) -> list[Term]:
        """The term at the first pass, at the limits that the loop's own tests set, and at its greatest."""
        exits = self._counter.exits(loop)
        guesses = [exits.state().first(term)]
        for variable in exits.varying(term):
            for fact in (*exits.progress(), *self._evolution.repeat_facts(loop).conditions):
                if not isinstance(fact, Ge) or abs(fact.term.constant) >= USEFUL_LIMIT:
                    continue
                if abs(factor := fact.term.coefficient(variable)) == 1:
                    guesses.append(substitute(term, {variable: variable.term - fact.term * factor}))
        return [*guesses[:6], *([Term(int(term.high))] if term.high < USEFUL_LIMIT else [])]

    # The whole call

    @cached_property
    def _whole(self) -> Region:
        flow, doom = self._flow, self._counter.doom
        ends = [
            (block, OUTSIDE)
            for block in flow.order
            if block not in doom.blocks
            and all((block, after) in doom.edges for after in flow.successors[block])
        ]
        return self._evolution.values.region(flow.entry, ends)

    def _in_function(self, block: str, each: Amount) -> Amount:
        assert each.term is not None
        evolution, needed = self._evolution, each.term.variables
        reached = self._whole.reaches(block) if block in self._whole else None
        doubts = [] if reached is not None else [f"too many branches decide whether {block} is reached"]

        def weaken(literal: Comparison) -> Cond:
            """A bound that is known on entry is worth more than a number that is known only later."""
            late = sorted(
                (v for v in literal.variables - needed if self._symbols[v].block is not None),
                key=lambda v: v.name,
            )
            if late:
                cause = source_of(evolution, late[0])
                where = quote(cause) if cause else self._symbols[late[0]].description
                doubts.append(f"whether {block} is reached depends on {where}")
            return TRUE if late else literal

        if reached is TRUE:
            return each
        facts = self._sure_facts(block)
        guard = TRUE if reached is None else simplify(evolution.close(reached, self._flow.entry), facts)
        guard = map_literals(guard, weaken)
        condition = simplify(either(~guard, each.condition), facts)
        worth = _with_positive_divisors(each.term, each.facts)
        term = select(guard, maximum(worth, 0) if doubts else worth, 0)
        kind = Kind.BOUND if doubts else each.kind
        amount = Amount(
            kind,
            simplify(term, facts.assume(condition)),
            condition,
            each.reason or (doubts[0] if doubts else None),
            facts,
        )
        return without_overflow(amount) if evolution.values.hints.plain_arithmetic else amount

    def _sure_facts(self, block: str) -> Facts:
        """What holds in every normal run, by the last block before this one that they all pass."""
        flow = self._flow
        while block != flow.entry and (block in flow.loop_of or self._whole.reaches(block) is not TRUE):
            block = flow.idom[block]
        return self._evolution.facts(block)


def _with_positive_divisors(term: Term, facts: Facts) -> Term:
    """Write down that a divisor is positive, before the facts that show it are left behind."""
    for atom in reversed(atoms(term)):
        if isinstance(atom, Floor) and atom.divisor.low < 0 and facts.proves(gt(atom.divisor)):
            term = substitute(term, {atom: floor(atom.dividend, maximum(atom.divisor, 1))})
    return term


def _has_geometric_sum(term: Term) -> bool:
    """Whether an open sum is of a halving term. Times something that grows, it has no bound worth having."""
    moving = [a for s in atoms(term) if isinstance(s, Sum) for a in atoms(s.body) if s.index in a.variables]
    return any(isinstance(atom, Power) for atom in moving) and not any(
        isinstance(atom, Product) for atom in moving
    )
