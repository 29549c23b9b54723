"""This module limits an integer that is loaded from a new place each time, by all that can be there.

    for (l = 0; l < levels; l++) size[l] = n >> l;        every size[j] is at most n
    for (i = 0; i < m; i++) rows[i] = a[i].rows;          every rows[j] is at most the largest a[i].rows

The largest item of memory on entry has a long formula, so a variable stands in for it until `resolved`.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

from tripcount.arith.budget import PER_TOTAL, Breadth
from tripcount.arith.context import budget
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.fold import both, eq, le, lt, maximum, select
from tripcount.arith.rewrite import Substitution, substitute
from tripcount.arith.simplify import arms
from tripcount.arith.terms import INFINITY, ZERO, Atom, Cond, Term, Var
from tripcount.counts.analysis import Analysis
from tripcount.counts.runtime_checks import RuntimeChecks
from tripcount.ir.model import Instruction, TypeKind
from tripcount.scev.bits import Bits
from tripcount.scev.entry_memory import EntryMemory
from tripcount.scev.symbols import Origin, Role


class StoredLimits:
    def __init__(self, analysis: Analysis, at_most: Callable[[Term, str], Term | None]) -> None:
        """`at_most` bounds a term, in every run of a block, by what is known on entry."""
        self._analysis, self._scev, self._symbols = analysis, analysis.scev, analysis.symbols
        self._at_most, self._contents = at_most, analysis.scev.values.contents
        self._started: set[Var] = set()  # which cuts the cycles that are not just copies
        self._largest: dict[Var, Estimate] = {}  # by the variable that stands in for it

    def of(self, variable: Var, side: int) -> Term | None:
        """Return the upper (`side` 1) or lower limit of the symbol of a place, if it has one.

        It covers the terms that have been made so far. A later one may get the symbol from another load.
        """
        is_nested = variable in self._started or not budget().allows(len(self._started) + 1, Breadth.FEW)
        if is_nested or not self._is_loaded(variable.term):
            return None
        self._started.add(variable)
        try:
            most = self._most(variable, side)
        finally:
            self._started.remove(variable)
        return None if most is None else most * side

    def resolved(self, term: Term, condition: Cond) -> tuple[Term, Cond]:
        """Return a bound and its condition without the variables that stand in."""
        used = self._symbols.in_order((term.variables | condition.variables).intersection(self._largest))
        found: dict[Atom, Term] = {variable: self._largest[variable].term or ZERO for variable in used}
        conditions = [self._largest[variable].condition for variable in used]
        return Substitution(found)(term), both(Substitution(found)(condition), *conditions)

    def _is_loaded(self, term: Term) -> bool:
        origin = self._symbols[term.atom] if isinstance(term.atom, Var) else None
        if origin is None or origin.role is not Role.MEMORY or origin.block is None or origin.reader is None:
            return False
        return origin.reader.type.kind is TypeKind.INTEGER and not self._analysis.hints.hides_ir

    def _most(self, variable: Var, side: int) -> Term | None:
        """Bound `variable * side`, by following it back through the tables that it is copied between."""
        web, found, done = {variable: None}, [ZERO], set[tuple[Var, Instruction]]()
        # Looking at a store may find another load of a symbol that is in the web already.
        while fresh := [(v, load) for v in web for load in self._loads(v) if (v, load) not in done]:
            done.update(fresh)
            if not budget().allows(len(done), 2 * Breadth.MANY):
                return None
            for member, load in fresh:
                if (ways := self._ways(member, load, side)) is None:
                    return None
                web |= {way: None for way in ways if isinstance(way, Var)}
                found += [way for way in ways if isinstance(way, Term)]
        return maximum(*found) if all(map(self._loads, web)) else None

    def _loads(self, variable: Var) -> list[Instruction]:
        """Return the loads of a symbol, but for those that only read again what an earlier block has."""
        loads, dominates = self._contents.seekers(variable), self._scev.flow.dominates
        blocks = {load.block or "" for load in loads}
        return [e for e in loads if not any(b != e.block and dominates(b, e.block or "") for b in blocks)]

    def _ways(self, variable: Var, load: Instruction, side: int) -> list[Term | Var] | None:
        """Return the symbols that `load` may give a copy of, and bounds on all else that it may give."""
        if (stores := self._analysis.aliasing.stores_read_by(load)) is None:
            largest = self._largest_item(variable, load, side)  # there is none if it may have been written
            return None if largest is None else [largest]
        live = (store for store in stores if store.block not in self._scev.doom.blocks)
        ways = [way for store in live for way in self._of_store(store, side)]
        return None if None in ways else list(filter(None, ways))

    def _of_store(self, store: Instruction, side: int) -> list[Term | Var | None]:
        block = store.block or ""
        if (stored := self._scev.value_at(store.operands[0], block)).as_signed is None:
            return [self._unless_it_wraps(stored, block, side)]
        ways = list(islice(arms(stored.signed), Breadth.SEVERAL))
        if len(ways) == Breadth.SEVERAL or not any(map(self._is_loaded, ways)):
            ways = [stored.signed]
        return [
            way.atom
            if isinstance(way.atom, Var) and self._is_loaded(way)
            else self._at_most(way * side, block)
            for way in ways
        ]

    def _unless_it_wraps(self, stored: Bits, block: str, side: int) -> Term | None:
        """Bound `stored * side` by the true number where that fits, and elsewhere by the type."""
        above, below = (self._at_most(stored.term * each, block) for each in (1, -1))
        if above is None or below is None:
            return None
        half = 1 << stored.width - 1
        return select(both(lt(above, half), le(below, half)), above if side > 0 else below, half)

    def _largest_item(self, variable: Var, load: Instruction, side: int) -> Term | None:
        """Return a variable that is at least `variable * side` in each run of `load`, and at least 0."""
        identity = Role.OPAQUE, variable, load.block, side
        if (known := self._symbols.find(identity)) not in self._largest:
            if (total := self._sum_of_excesses(variable.term * side, load.block or "")) is None:
                return None
            known = self._symbols.declare(identity, Origin(Role.OPAQUE, "largest", ""), 0, INFINITY)
            self._largest[known] = total
        return known.term

    def _sum_of_excesses(self, value: Term, block: str) -> Estimate | None:
        """No item exceeds the first plus all that the others exceed it by. That is tight for equal ones."""
        scev, memory = self._scev, EntryMemory(self._scev.evolution)
        if (item := memory.estimate(Estimate(Kind.EXACT, value), block).term) is None:
            return None
        each, loop = maximum(item, 0), scev.flow.loop_of.get(block)
        if any(self._symbols[v].block and self._symbols[v].role is not Role.INDEX for v in item.variables):
            return None
        if loop is not None and scev.exit_limits(loop).runs_every_iteration(block):
            first = substitute(each, {(index := scev.index(loop)): ZERO})
            each = select(eq(index.term), first, maximum(item - first, 0))
        budget().grant(PER_TOTAL)
        total = self._analysis.total(block, Estimate(Kind.EXACT, each))
        condition = both(total.condition, RuntimeChecks(scev, memory.assumed, None).condition())
        if total.term is None or any(self._symbols[v].block for v in total.variables | condition.variables):
            return None
        return Estimate(Kind.BOUND, total.term, condition)
