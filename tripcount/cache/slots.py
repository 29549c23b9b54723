"""How many slots an entry has in a whole call, and which of them each iteration takes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from tripcount.arith.budget import Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import ONE, ZERO, Node, Term, TooLargeError, Var
from tripcount.cache.body import Body
from tripcount.cache.control import Scope, Step, enclosing, first_block
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.early import EarlyTotals
from tripcount.counts.executions import Executions, Level
from tripcount.counts.varying import by_cases
from tripcount.scev.entry_memory import provenances
from tripcount.scev.obstacles import TOO_LARGE

ONCE = Estimate(Kind.EXACT, ONE)
_NO_MACHINE_HAS = 1 << 56  # slots


@dataclass(frozen=True, slots=True)
class Numbering:
    total: Estimate
    levels: tuple[Level, ...] = ()  # innermost first
    index: Term | None = None  # of the first slot that an iteration takes, if the reverse can work it out


class Slots:
    def __init__(self, body: Body) -> None:
        self._body, self._control = body, body.control

    def single(self, site: Step) -> Numbering:
        """Number one slot for each time that a step ends. With no index, there is one for each iteration."""
        if (scope := self._control.scope(site)) is None:
            return Numbering(ONCE, (), ZERO)
        found = self._in_loop(site, scope)
        if found.total.kind is Kind.BOUND and found.total.term and found.total.term.low >= _NO_MACHINE_HAS:
            reason = f"the bound on {scope.header} is more than any machine holds: {found.total.reason}"
            return Numbering(Estimate.unknown(reason), found.levels)
        return found

    def _in_loop(self, site: Step, scope: NaturalLoop) -> Numbering:
        tried = []
        for step in dict.fromkeys((site, scope.header)):
            runs = self._executions(step)
            is_indexed = self.is_indexed(runs.estimate, runs.position, scope)
            tried.append(Numbering(runs.estimate, runs.levels, runs.position if is_indexed else None))
            if is_indexed and self._is_early(runs.estimate):
                return tried[-1]  # a few spare slots are better than a size that comes late
        if (early := self._whichever_way(tried[-1].total)) is not None:
            return Numbering(early, tried[-1].levels)
        if indexed := [each for each in tried if each.index is not None]:
            return self._on_entry(indexed[0], scope.header)
        if tried[-1].total.term is not None:
            return self._on_entry(tried[-1], scope.header)
        bound = self._on_entry(Numbering(tried[-1].total), scope.header)
        return bound if bound.total.term else replace(tried[-1], levels=tried[0].levels)

    def _on_entry(self, late: Numbering, header: str) -> Numbering:
        """Prefer a bound that is known on entry to a late size, since the block is made before the call."""
        # No step of a loop ends more often than its header runs.
        return replace(late, total=self._early.instead_of(late.total, header))

    @cached_property
    def _early(self) -> EarlyTotals:
        return EarlyTotals(self._body.analysis)

    def _whichever_way(self, slots: Estimate) -> Estimate | None:
        """Bound a size that waits only for tests of addresses, such as a vectoriser's of a new buffer."""
        symbols = self._body.analysis.symbols
        late = [symbols[variable] for variable in slots.variables if symbols[variable].block]
        if slots.term is None or not late or not all(each.is_pointer for each in late):
            return None
        most = by_cases(slots.term, self._is_early, Breadth.FEW) if self._is_early(slots.condition) else None
        if most is None or not budget().fits(most := simplify(most, slots.facts), Size.COUNT):
            return None
        reason = slots.reason or "which loop runs depends on an address that is not known on entry"
        return replace(slots, kind=Kind.BOUND, term=most, reason=reason)

    def _is_early(self, slots: Estimate | Node) -> bool:
        return all(self._body.analysis.symbols[variable].block is None for variable in slots.variables)

    def several(self, site: Step, each: Estimate, what: str) -> Numbering:
        """Number `each` slots for each time that a step ends. They have an index, or else no total."""
        try:
            found = self._several(site, each)
        except TooLargeError:
            return Numbering(Estimate.unknown(TOO_LARGE))
        if found.total.term is None or self.is_indexed(found.total, found.index, self._control.scope(site)):
            return found
        return Numbering(Estimate.unknown(f"the iteration numbers do not say where {what} starts"))

    def indices(self, scope: Scope) -> set[Var]:
        return {self._body.analysis.symbols.index(loop) for loop in enclosing(scope)}

    def is_indexed(self, slots: Estimate, position: Term | None, scope: Scope) -> bool:
        """Say whether a position can be worked out in reverse: from indices, and what the size is made of."""
        if slots.term is None or position is None:
            return False
        symbols = self._body.analysis.symbols
        if provenances(position, symbols):
            return False
        others = position.variables - self.indices(scope) - slots.term.variables
        return all(symbols[variable].block is None for variable in others)

    def _several(self, site: Step, each: Estimate) -> Numbering:
        analysis, scope = self._body.analysis, self._control.scope(site)
        block, repeats = first_block(site), isinstance(site, str)
        if each.term is None:
            return Numbering(each)
        if scope is None:
            return Numbering(analysis.total(block, each, repeats), (), ZERO)
        varies = any(analysis.symbols.varies(variable, scope.outermost) for variable in each.variables)
        if varies or (not repeats and self._executions(site).estimate.is_certain):  # its guards say more
            shares = analysis.shares(block, each, repeats)
            return Numbering(shares.estimate, shares.levels, shares.position)
        runs = self._executions(site)
        index = None if runs.position is None else runs.position * each.term
        levels = tuple(_scaled(level, each.term) for level in runs.levels)
        return Numbering(analysis.total(block, each, repeats), levels, index)

    def _executions(self, step: Step) -> Executions:
        return self._body.analysis.executions(first_block(step), repeats=isinstance(step, str))


def _scaled(level: Level, size: Term) -> Level:
    visit = replace(level.estimate, term=level.estimate.term and level.estimate.term * size)
    return replace(
        level,
        estimate=visit,
        per_iteration=level.per_iteration and level.per_iteration * size,
        last=level.last * size,
    )
