"""Where each kept datum goes in the one block.

First come the entries that can be sized on entry, by falling alignment, so there is no padding between
them; then those that can be sized later, in program order. An entry that must grow has no place here.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.facts import NOTHING
from tripcount.arith.fold import both, ceiling
from tripcount.arith.terms import ONE, TRUE, ZERO, Term, Var, by_key
from tripcount.cache.control import Control, Scope, Step, enclosing, first_block
from tripcount.cache.costs import WORD, Costs
from tripcount.cache.forms import GIVEN
from tripcount.cache.needs import Cursor, Datum, Need, Size
from tripcount.counts.analysis import Analysis
from tripcount.counts.totals import Executions, Level
from tripcount.ir.model import Type, integer_type

_ONCE = Estimate(Kind.EXACT, ONE)
_UNPLACED = Estimate.unknown("an entry that grows is stored apart from the block")


class Sized(StrEnum):
    ENTRY = "entry"
    LATER = "later"
    GROWS = "grows"


@dataclass(frozen=True, slots=True)
class Kept:
    need: Need
    block: str  # the last at which it can be written
    needed: str
    reason: str  # why it is not recomputed


@dataclass(frozen=True, slots=True)
class Field:
    """One entry. Slot `index` is `bits` wide, and starts `index * bits` bits after the byte `offset`."""

    content: Datum | Cursor | Size
    scope: Scope  # it has at most one slot for each pass of this loop
    site: Step | None  # it is written at the end of this block, or on leaving this loop
    type: Type
    bits: int
    alignment: int
    slots: Estimate
    index: Term | None  # None: the number of earlier passes of `scope` in the whole call
    needed: str
    reason: str
    weight: int
    known_in: str | None = None  # the block in which the size becomes known, if not on entry
    offset: Estimate = _UNPLACED
    portion: Level | None = None  # of an entry that grows: the outermost loop whose visits can be sized

    @property
    def bytes(self) -> Estimate:
        if self.slots.term is None:
            return self.slots
        return replace(self.slots, term=ceiling(self.slots.term * self.bits, 8))

    @property
    def sized(self) -> Sized:
        if self.slots.term is None:
            return Sized.GROWS
        return Sized.ENTRY if self.known_in is None else Sized.LATER


class Layout:
    def __init__(self, analysis: Analysis, control: Control, costs: Costs) -> None:
        self._analysis, self._control, self._costs = analysis, control, costs
        self._symbols, self._position = analysis.symbols, analysis.flow.position

    def arrange(self, kept: Sequence[Kept]) -> tuple[list[Field], Estimate]:
        """The fields in the order of their offsets, and the size of the block."""
        fields = [self._field(each) for each in kept]
        fields += self._cursors(fields)
        placed = sorted((field for field in fields if field.sized is not Sized.GROWS), key=self._order)
        placed, end = _place([*self._sizes(placed), *placed])
        growing = [field for field in fields if field.sized is Sized.GROWS]
        return placed + growing, growing[0].slots if growing else end

    def _order(self, field: Field) -> tuple[int, int, bool]:
        if field.known_in is not None and field.site is not None:
            return self._position[first_block(field.site)], -field.alignment, False
        return -1, -field.alignment, field.scope is not None

    def _field(self, kept: Kept) -> Field:
        datum, scope, costs = kept.need.datum, kept.need.scope, self._costs
        site, type = self._control.step(kept.block, scope), costs.type_of(datum)
        slots, index = self._slots(site, scope)
        if (bits := costs.bits(type)) is None:
            slots, index = Estimate.unknown(f"the size of {type} is not a constant"), None
        alignment, weight = costs.alignment(type), costs(kept.need)
        field = Field(
            datum, scope, site, type, bits or 0, alignment, slots, index, kept.needed, kept.reason, weight
        )
        portion = self._portion(site) if slots.term is None and bits else None
        return replace(field, known_in=self._known_in(slots), portion=portion)

    def _portion(self, site: Step) -> Level | None:
        levels = self._runs(site).levels
        return levels[-1] if levels else None

    def _runs(self, site: Step) -> Executions:
        return self._analysis.executions(first_block(site), repeats=isinstance(site, str))

    def _slots(self, site: Step, scope: Scope) -> tuple[Estimate, Term | None]:
        if scope is None:
            return _ONCE, ZERO
        for step in dict.fromkeys((site, scope.header)):
            runs = self._runs(step)
            if self._is_indexed(runs, scope):
                return runs.estimate, runs.position
        return runs.estimate, None

    def _is_indexed(self, runs: Executions, scope: Scope) -> bool:
        """Whether the position can be worked out in reverse: from indices, and what the size is made of."""
        if runs.estimate.term is None or runs.position is None:
            return False
        indices = {self._symbols.index(loop) for loop in enclosing(scope)}
        others = runs.position.variables - indices - runs.estimate.term.variables
        return all(self._symbols[variable].block is None for variable in others)

    def _known_in(self, estimate: Estimate) -> str | None:
        variables = (
            frozenset() if estimate.term is None else estimate.term.variables | estimate.condition.variables
        )
        blocks = [block for variable in variables if (block := self._symbols[variable].block) is not None]
        return max(blocks, key=self._position.__getitem__, default=None)

    def _cursors(self, fields: list[Field]) -> list[Field]:
        loops = [f.scope for f in fields if f.scope and f.index is None and f.sized is not Sized.GROWS]
        return [
            _scalar(Cursor(loop), WORD, f"entries in {loop.header} are indexed by a running counter")
            for loop in dict.fromkeys(loops)
        ]

    def _sizes(self, placed: list[Field]) -> Iterator[Field]:
        """The reverse pass must find the entries again, though what sized them may have changed."""
        variables: set[Var] = set()
        for field in placed:
            indices = {self._symbols.index(loop) for loop in enclosing(field.scope)}
            variables |= field.index.variables - indices if field.index is not None else set()
            if field is not placed[-1] and field.slots.term is not None:
                variables |= field.slots.term.variables
        for variable in sorted(variables, key=by_key):
            if (origin := self._symbols[variable]).role not in GIVEN:
                type = integer_type(64 * max(-(-origin.width // 64), 1))
                yield _scalar(Size(variable), type, "offsets and indices are written in it")


def _scalar(content: Cursor | Size, type: Type, needed: str) -> Field:
    return Field(
        content, None, None, type, type.bits, 8, _ONCE, ZERO, needed, "it is part of the layout", type.bits
    )


def _place(fields: list[Field]) -> tuple[list[Field], Estimate]:
    placed, end = [], Estimate(Kind.EXACT, ZERO, facts=NOTHING)
    for field in fields:
        size = field.bytes
        assert end.term is not None and size.term is not None
        start = ceiling(end.term, field.alignment) * field.alignment
        placed.append(replace(field, offset=replace(end, term=start, kind=Kind.EXACT, reason=None)))
        end = Estimate(
            Kind.BOUND if Kind.BOUND in (end.kind, size.kind) else Kind.EXACT,
            start + size.term,
            end.condition if size.condition is TRUE else both(end.condition, size.condition),
            end.reason or size.reason,
            end.facts.assume(*size.facts.conditions),
        )
    return placed, end
