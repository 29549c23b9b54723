"""Where each kept datum, and each callee's frame, goes in the one block.

First come the entries that can be sized on entry, by falling alignment, so there is no padding between
them; then those that can be sized later, in program order. An entry that must grow has no place here.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tripcount.arith.budget import Breadth
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.facts import NOTHING
from tripcount.arith.fold import both, ceiling, open_sum, select
from tripcount.arith.terms import TRUE, ZERO, Cond, Select, Sum, Term, TooLargeError, Var, by_key
from tripcount.cache.body import Body
from tripcount.cache.control import Step, first_block
from tripcount.cache.costs import WORD, Costs
from tripcount.cache.footprints import NoAlias
from tripcount.cache.forms import GIVEN
from tripcount.cache.needs import Cursor, Frame, Need, Size, Start
from tripcount.cache.plan import Field, Plan, PlannedCall, Sized
from tripcount.cache.rows import Row
from tripcount.cache.sharing import share_slots
from tripcount.cache.slots import ONCE, Numbering, Slots
from tripcount.counts.executions import Level
from tripcount.ir.demangle import demangle
from tripcount.ir.model import Instruction, Type, integer_type
from tripcount.scev.entry_memory import provenances
from tripcount.scev.obstacles import TOO_LARGE, quote
from tripcount.summaries.instantiation import Binder
from tripcount.summaries.recursion import Recursion
from tripcount.summaries.tree import call_label

_BYTE = integer_type(8)


@dataclass(frozen=True, slots=True)
class Run:
    """This is a run of slots, which is set aside each time that a step ends."""

    step: Step
    length: Estimate


@dataclass(frozen=True, slots=True)
class Kept:
    need: Need
    block: str  # the last at which it can be written
    needed: str
    reason: str  # why it is not recomputed
    run: Run | Row | None = None  # where it goes, unless it takes one slot each time that it is written
    assumed: tuple[NoAlias, ...] = ()


class Layout:
    def __init__(self, body: Body, costs: Costs, by_steps: bool) -> None:
        self._body, self._control, self._costs, self._position = body, body.control, costs, body.flow.position
        self._slots, self._by_steps = Slots(body), by_steps
        self.calls: dict[Instruction, PlannedCall] = {}

    def arrange(
        self,
        kept: Sequence[Kept],
        callees: Mapping[Instruction, Plan],
        recursive: Sequence[Instruction],
        needs: Cond,
    ) -> tuple[list[Field], Estimate]:
        """Return the fields in the order of their offsets, and the size of the block.

        The `recursive` calls have the plan that is being made, whose recipes hold only if `needs` does.
        """
        fields = self._fields(kept)
        fields += self._cursors(fields)
        for call, callee in callees.items():
            self.calls[call] = PlannedCall(callee)
            if call not in recursive and (
                callee.bytes.term is not ZERO or callee.bytes.condition is not TRUE
            ):
                fields.append(
                    self._frame(call, partial(self._size_of, call, callee), callee.alignment, callee.weight)
                )
        placed = sorted((field for field in fields if field.sized is not Sized.GROWS), key=self._order)
        placed = _grouped(placed)
        growing = [field for field in fields if field.sized is Sized.GROWS]
        if recursive and (fields or needs is not TRUE):
            frames = self._recursive_frames(placed, growing, recursive, needs)
            placed += [frame for frame in frames if frame.sized is not Sized.GROWS]
            growing += [frame for frame in frames if frame.sized is Sized.GROWS]
        placed, end = place([*self._sizes(placed), *placed])
        return placed + growing, growing[0].slots if growing else end

    def _order(self, field: Field) -> tuple[int, int, int]:
        """A frame's size may be known only once its call has run, so late frames keep the calls' order."""
        if field.known_in is None or field.site is None:
            return -1, -field.alignment, field.scope is not None or isinstance(field.content, Frame)
        rank = self._control.rank
        within = rank[field.content.call] if isinstance(field.content, Frame) else len(rank)
        return self._position[first_block(field.site)], within, -field.alignment

    def _fields(self, kept: Sequence[Kept]) -> list[Field]:
        found = {each.need: self._field(each) for each in kept}
        single = {
            each.need: found[each.need]
            for each in kept
            if each.run is None and not found[each.need][0].type.scalable
        }
        fields = {need: field for need, (field, _) in found.items()}
        fields |= zip(single, share_slots(self._control, single, self._by_steps), strict=True)
        owners: dict[Row, Need] = {}
        for each in kept:
            if isinstance(each.run, Row) and (owner := owners.setdefault(each.run, each.need)) != each.need:
                fields[each.need] = replace(fields[each.need], shares=owner)
        return [replace(each, weight=0) if each.shares else each for each in fields.values()]

    def _field(self, kept: Kept) -> tuple[Field, Sequence[Level]]:
        datum, scope, costs = kept.need.datum, kept.need.scope, self._costs
        site, type = self._control.step(kept.block, scope), costs.type_of(datum)
        run, slot, weight = kept.run, type, costs(kept.need)
        if isinstance(run, Row):
            assert isinstance(datum, Instruction) and run.numbering.index is not None
            found = replace(run.numbering, index=run.numbering.index + run.places[datum])
            slot, weight = run.slot, run.weight
        elif costs.bits(type) is None:
            found = Numbering(Estimate.unknown(f"the size of {type} is not a constant"))
        elif run is not None:
            found = self._slots.several(run.step, run.length, f"each copy that {kept.block} makes")
            weight = costs(Need(datum, self._control.scope(run.step)))
        elif type.scalable:
            lanes = Estimate(Kind.EXACT, self._body.analysis.scev.values.vscale() * type.count)
            found = self._slots.several(site, lanes, f"each vector that {kept.block} keeps")
        else:
            found = self._slots.single(site)
        bits, alignment = costs.bits(slot) or 0, costs.alignment(slot)
        field = Field(
            datum,
            scope,
            site,
            type,
            bits,
            alignment,
            found.total,
            found.index,
            kept.needed,
            kept.reason,
            weight,
        )
        is_rewritten = isinstance(run, Row) or (run is not None and run.step != site)
        return replace(self._numbered(field, found), is_rewritten=is_rewritten), found.levels

    def _numbered(self, field: Field, found: Numbering) -> Field:
        portion = found.levels[-1] if found.levels else None
        return replace(field, known_in=self._known_in(found.total), portion=portion)

    def _known_in(self, estimate: Estimate) -> str | None:
        blocks = filter(None, (self._body.analysis.symbols[v].block for v in estimate.variables))
        return max(blocks, key=self._position.__getitem__, default=None)

    # Calls

    def _recursive_frames(
        self, placed: list[Field], growing: list[Field], calls: Sequence[Instruction], needs: Cond
    ) -> list[Field]:
        """Return frames that go after all else, and that each hold the whole block of a deeper activation."""
        recursion, sizes = Recursion(self._body.analysis, calls), list(self._sizes(placed))
        weight = sum(field.weight for field in (*placed, *growing))

        def frames(size: Estimate, unit: int) -> list[Field]:
            return [self._frame(call, lambda: size, unit, weight) for call in calls]

        for _ in range(Breadth.FEW):  # the frames may be written in symbols that need entries of their own
            unit = max((field.alignment for field in (*sizes, *placed, *growing)), default=1)
            own = Estimate.unknown(growing[0].slots.reason or "") if growing else place([*sizes, *placed])[1]
            units = own.term and _units(own.term, unit)
            below = recursion.below(replace(own, term=units, condition=both(own.condition, needs)))
            found = frames(replace(below, term=below.term and below.term * unit), unit)
            if unsized := [frame for frame in found if frame.sized is Sized.GROWS]:
                return frames(Estimate.unknown(unsized[0].slots.reason or ""), unit)
            earlier, sizes = sizes, list(self._sizes([*placed, *found]))
            if len(sizes) == len(earlier):
                return found
        return frames(Estimate.unknown(TOO_LARGE), unit)

    def _frame(self, call: Instruction, size: Callable[[], Estimate], alignment: int, weight: int) -> Field:
        block = call.block or ""
        scope, name = self._control.scope(block), demangle(call.callee_name)
        try:
            each = size()
        except TooLargeError:
            each = Estimate.unknown(TOO_LARGE)
        if each.term is not None and scope is not None:
            each = replace(each, term=_units(each.term, alignment) * alignment)
        found = self._slots.several(block, each, f"the frame of each execution of {quote(call)}")
        needed, reason = f"the reverse of {quote(call)}", f"it is the tape of {name}, which is planned apart"
        weight *= self._costs.frequency(scope)
        field = Field(
            Frame(call), scope, block, _BYTE, 8, alignment, found.total, found.index, needed, reason, weight
        )
        return self._numbered(field, found)

    def _size_of(self, call: Instruction, callee: Plan) -> Estimate:
        """Return the size of the callee's block at one execution of a call, in the caller's variables."""
        if callee.bytes.term is None:
            return Estimate.unknown(callee.bytes.reason or "")
        analysis, symbols = self._body.analysis, callee.procedure.symbols
        variables = symbols.in_order(callee.bytes.variables)
        binder = Binder(analysis, call, symbols, len(self.calls))
        instantiation = binder.bind(variables)
        binder.declare_imports(instantiation, variables)
        imports = {instantiation.imported(v): v for v in variables if v not in instantiation.bindings}
        for own, theirs in imports.items():
            inner = callee.names.inputs[theirs]
            description = f"{inner.description}, in the call of {demangle(call.callee_name)}"
            analysis.symbols.amend(own, name=f"{call_label(call)}.{inner.name}", description=description)
        self.calls[call] = PlannedCall(callee, imports)
        return instantiation(callee.bytes)

    # Entries that the layout itself needs

    def _cursors(self, fields: list[Field]) -> list[Field]:
        loops = [f.scope for f in fields if f.scope and f.index is None and f.sized is not Sized.GROWS]
        return [
            _scalar(Cursor(loop), WORD, f"entries in {loop.header} are indexed by a running counter")
            for loop in dict.fromkeys(loops)
        ]

    def _sizes(self, placed: list[Field]) -> Iterator[Field]:
        """Yield entries for the symbols of offsets and indices, which the reverse pass cannot read again."""
        variables: set[Var] = set()
        is_lost = False  # the offsets so far are sums over memory on entry
        last = next((field for field in reversed(placed) if field.shares is None), None)
        has_start = False  # an entry that shares slots comes straight after the one that has them
        for field in placed:
            if has_start := is_lost if field.shares is None else has_start:
                yield _scalar(
                    Start(field.content, field.scope), WORD, "it was worked out from memory on entry"
                )
            if field.index is not None and field.index.variables:
                variables |= field.index.variables - self._slots.indices(field.scope)
            if field is not last and field.shares is None and field.slots.term is not None and not is_lost:
                is_lost = bool(provenances(field.slots.term, self._body.analysis.symbols))
                variables |= set() if is_lost else field.slots.term.variables
        for variable in sorted(variables, key=by_key):
            if (origin := self._body.analysis.symbols[variable]).role not in GIVEN:
                type = integer_type(64 * max(-(-origin.width // 64), 1))
                yield _scalar(Size(variable), type, "offsets and indices are written in it")


def _units(size: Term, unit: int) -> Term:
    """Divide and round up. What is a multiple in each of its cases or summands needs no rounding."""
    whole, rest = ZERO, Term(size.constant)
    for atom, factor in size.parts:
        if (quotient := _exact_quotient(atom.term * factor, unit)) is None:
            rest += atom.term * factor
        else:
            whole += quotient
    return whole + ceiling(rest, unit)


def _exact_quotient(term: Term, divisor: int) -> Term | None:
    if term.constant % divisor:
        return None
    found = Term(term.constant // divisor)
    for atom, factor in term.parts:
        share, part = divisor // math.gcd(factor, divisor), None
        if share == 1:
            part = atom.term
        elif isinstance(atom, Select):
            then, otherwise = (_exact_quotient(arm, share) for arm in (atom.then, atom.otherwise))
            part = then and otherwise and select(atom.condition, then, otherwise)
        elif isinstance(atom, Sum) and (body := _exact_quotient(atom.body, share)) is not None:
            part = open_sum(body, atom.index, atom.count)
        if part is None:
            return None
        found += part * (factor * share // divisor)
    return found


def _scalar(content: Cursor | Size | Start, type: Type, needed: str) -> Field:
    return Field(
        content, None, None, type, type.bits, 8, ONCE, ZERO, needed, "it is part of the layout", type.bits
    )


def _grouped(fields: list[Field]) -> list[Field]:
    """Put each entry that shares slots straight after the one that has them."""
    groups: dict[object, list[Field]] = {(f.content, f.scope): [f] for f in fields if f.shares is None}
    for field in fields:
        if field.shares is not None:
            groups[field.shares.datum, field.shares.scope].append(field)
    return [field for group in groups.values() for field in group]


def place(fields: list[Field]) -> tuple[list[Field], Estimate]:
    placed, end = list[Field](), Estimate(Kind.EXACT, ZERO, facts=NOTHING)
    for field in fields:
        if field.shares is not None:
            placed.append(replace(field, offset=placed[-1].offset))
            continue
        size = field.bytes
        assert end.term is not None and size.term is not None
        start = _units(end.term, field.alignment) * field.alignment
        placed.append(replace(field, offset=replace(end, term=start, kind=Kind.EXACT, reason=None)))
        end = Estimate(
            Kind.BOUND if Kind.BOUND in (end.kind, size.kind) else Kind.EXACT,
            start + size.term,
            end.condition if size.condition is TRUE else both(end.condition, size.condition),
            end.reason or size.reason,
            end.facts.assume(*size.facts.conditions),
        )
    return placed, end
