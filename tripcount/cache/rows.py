"""Rows: slots that several entries share, because they hold the same numbers in different iterations.

    for i in range(1, n - 1):
        y[i] = x[i - 1] * x[i] * x[i + 1]

While a loop leaves an array alone, a load's slot can follow from its address, so each item is kept once.
Likewise a phi that carries last iteration's value takes the slot that that value had. Every member writes
its own slot when it runs, so no memory is read that the program does not read, and a bound will do.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.fold import both, maximum, minimum
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import TRUE, ZERO, Term, TooLargeError, total
from tripcount.cache.body import Body
from tripcount.cache.control import enclosing
from tripcount.cache.costs import Costs
from tripcount.cache.footprints import NoAlias, apart_from
from tripcount.cache.forms import Forms
from tripcount.cache.forwarding import Forwarding, is_splice
from tripcount.cache.loads import Loads
from tripcount.cache.methods import Method, Recipe
from tripcount.cache.needs import Need
from tripcount.cache.row_samples import share_of_slots
from tripcount.cache.slots import Numbering, Slots
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.extents import Extent, swept
from tripcount.ir.model import Instruction, Type, TypeKind
from tripcount.memory.addresses import is_plain
from tripcount.ops.values import lane_type

_Members = Mapping[Instruction, Term]  # each with its first slot, give or take what is fixed in a visit


@dataclass(frozen=True, eq=False, slots=True)
class Row:
    need: Need  # stands for it in the cut
    slot: Type
    numbering: Numbering  # of the first slot of each visit
    places: _Members  # in one visit
    weight: int
    assumed: Mapping[Instruction, tuple[NoAlias, ...]]


class Rows:
    def __init__(
        self,
        body: Body,
        forms: Forms,
        loads: Loads,
        costs: Costs,
        recipe_for: Callable[[Need], Recipe | str],
        by_steps: bool,
    ) -> None:
        """With `by_steps`, no row spans the iterations of an outermost loop."""
        self._body, self._control, self._forms, self._loads, self._costs = (
            body,
            body.control,
            forms,
            loads,
            costs,
        )
        self._recipe_for, self._by_steps = recipe_for, by_steps
        self._forwarding, self._slots = Forwarding(body, forms), Slots(body)
        self._windows: dict[tuple[NaturalLoop, object], list[Row]] = {}
        self._delays: dict[NaturalLoop, list[Row]] = {}

    def of(self, need: Need) -> Row | None:
        """Return a row that is smaller than its members' own entries, for a value that has no recipe."""
        value, scope = need.datum, need.scope
        if (
            not isinstance(value, Instruction)
            or scope is None
            or self._control.scope(value.block or "") is not scope
        ):
            return None
        if not self._has_no_recipe(value):
            return None
        return next((row for row in self._candidates(value, scope) if value in row.places), None)

    def _candidates(self, value: Instruction, scope: NaturalLoop) -> Iterator[Row]:
        loops = [loop for loop in enclosing(scope) if loop.parent is not None or not self._by_steps]
        if (array := self._array(value)) is not None:
            for loop in reversed(loops):
                if (loop, array) not in self._windows:
                    self._windows[loop, array] = list(self._find_windows(loop, self._readers[array]))
                yield from self._windows[loop, array]
        if loops:
            if scope not in self._delays:
                self._delays[scope] = list(self._find_delays(scope))
            yield from self._delays[scope]

    def _has_no_recipe(self, value: Instruction) -> bool:
        """A splice has one, but from a phi that starts with lanes which no row could hold."""
        found = self._recipe_for(Need(value, self._control.scope(value.block or "")))
        return isinstance(found, str) or (is_splice(value) and found.method is Method.OPERATION)

    # Windows on memory

    def _array(self, value: Instruction) -> object:
        """Return a key that is equal for the loads, and phis of loads, that may be neighbours."""
        source = self._forwarding.origin(value)
        if source.opcode != "load" or not is_plain(source):
            return None
        lane, type = lane_type(value.type), value.type
        if type.scalable or lane.elements or lane.bits not in (8, 16, 32, 64):
            return None
        return self._body.aliasing.roots(source.operands[0]), source.operands[0].type, lane

    @cached_property
    def _readers(self) -> Mapping[object, list[Instruction]]:
        found = defaultdict(list)
        for each in self._control.instructions:
            if (each.opcode in ("load", "phi") or is_splice(each)) and self._control.scope(
                each.block or ""
            ) is not None:
                found[self._array(each)].append(each)
        return found

    def _find_windows(self, loop: NaturalLoop, readers: list[Instruction]) -> Iterator[Row]:
        symbols, addresses, assumed = self._body.analysis.symbols, {}, {}
        for reader in readers:
            if reader.block in loop.blocks and (found := self._forwarding.as_load(reader)) is not None:
                address, loads = found
                around = set(map(symbols.index, enclosing(self._control.scope(reader.block or ""))))
                if not around.issuperset(symbols.varying(address, loop)):
                    continue
                writers = {each: self._writers_until_end(each, loop) for each in loads}
                if None not in writers.values() and self._has_no_recipe(reader):
                    addresses[reader] = address
                    assumed[reader] = tuple(
                        a for each in loads for a in apart_from(self._body, each, writers[each] or ())
                    )
        if not addresses:
            return
        slot = lane_type(next(iter(addresses)).type)
        for groups in self._groupings(loop, addresses, slot.bits // 8):
            yield from filter(None, (self._row(loop, slot, members, assumed) for members in groups))

    def _writers_until_end(self, load: Instruction, loop: NaturalLoop) -> tuple[Instruction, ...] | None:
        """Do as `Loads.writers_within` for a loop, and for the way to it from a load that starts a phi."""
        if load.block in loop.blocks:
            return self._loads.writers_within(load, loop.blocks)
        scope = self._control.scope(load.block or "")
        if scope is not None and not scope.contains(loop):
            return None
        return self._loads.writers_between(load, load, self._control.step(loop.header, scope))

    def _groupings(self, loop: NaturalLoop, addresses: _Members, unit: int) -> Iterator[list[_Members]]:
        """Group the loads whose distances the loops' counts explain, and then those at constant distances."""
        analysis, tried = self._body.analysis, list[set[Instruction]]()
        inner = [each for reader in addresses for each in self._loops(reader, loop)]
        indices = set(map(analysis.symbols.index, inner))
        counted = indices.union(*(analysis.backedges(each).variables for each in inner))
        for is_wide in (True, False):
            groups: defaultdict[object, dict[Instruction, Term]] = defaultdict(dict)
            for reader, address in addresses.items():
                moving = [
                    (a, f)
                    for a, f in address.parts
                    if not indices.isdisjoint(a.variables) or (is_wide and a.variables <= counted)
                ]
                if all(a.variables <= counted and not f % unit for a, f in moving):
                    place = total(a.term * (f // unit) for a, f in moving) + address.constant // unit
                    groups[address - place * unit, None if is_wide else place - place.constant][reader] = (
                        place
                    )
            fresh = [members for members in groups.values() if set(members) not in tried]
            tried += map(set, fresh)
            yield list(fresh)

    # Values that are handed on from one iteration to the next

    def _find_delays(self, loop: NaturalLoop) -> Iterator[Row]:
        delayed: dict[Instruction, Instruction] = {}  # two phis of one value may start differently
        for phi in self._body.function.blocks[loop.header].phis:
            source = self._forwarding.carried(phi)
            if (
                source is not None
                and source is not phi
                and self._has_no_recipe(phi)
                and self._has_no_recipe(source)
            ):
                delayed.setdefault(source, phi)
        index = self._body.analysis.symbols.index(loop).term
        for newest in (each for each in delayed if each not in delayed.values()):
            chain = [newest]
            while chain[-1] in delayed:
                chain.append(delayed[chain[-1]])
            bits = self._costs.bits(newest.type)
            if bits and not bits % 8 and not newest.type.scalable:
                members = {value: index - age for age, value in enumerate(chain)}
                yield from filter(None, [self._row(loop, newest.type, members, {})])

    # The size of a row

    def _loops(self, member: Instruction, outermost: NaturalLoop) -> list[NaturalLoop]:
        return list(filter(outermost.contains, enclosing(self._control.scope(member.block or ""))))

    def _row(
        self,
        loop: NaturalLoop,
        slot: Type,
        members: _Members,
        assumed: Mapping[Instruction, tuple[NoAlias, ...]],
    ) -> Row | None:
        analysis, symbols = self._body.analysis, self._body.analysis.symbols
        first, *others = members
        if not others and self._control.scope(first.block or "") is loop:
            return None  # it meets no item twice
        counts = [analysis.backedges(each) for member in members for each in self._loops(member, loop)]
        if any(count.term is None for count in counts):
            return None
        try:
            if (hull := self._hull(loop, slot, members)) is None:
                return None
            facts = analysis.scev.guards.on_entry(loop)
            start = simplify(hull.first, facts)
            length = simplify(maximum(hull.past - start, 0), facts)
        except TooLargeError:
            return None
        if (weight := self._weight(loop, slot, members, length)) is None:
            return None
        reason = next((count.reason for count in counts if count.kind is not Kind.EXACT), None)
        each = Estimate(Kind.EXACT if reason is None else Kind.BOUND, length, hull.condition, reason)
        numbering = self._slots.several(loop, each, "a row")
        size, places = numbering.total, {member: place - start for member, place in members.items()}
        if numbering.index is None or any(symbols[v].block for v in size.variables):
            return None
        if not all(
            self._slots.is_indexed(size, places[m], self._control.scope(m.block or "")) for m in places
        ):
            return None
        if (
            size.condition is not TRUE
            and size.condition is not self._slots.single(first.block or "").total.condition
        ):
            return None
        row = Instruction(slot, "row", block=loop.header)
        return Row(Need(row, loop.parent), slot, numbering, places, weight, assumed)

    def _hull(self, loop: NaturalLoop, slot: Type, members: _Members) -> Extent | None:
        extents = []
        for member, place in members.items():
            once = Extent(place, place + _width(member, slot))
            if (
                extent := swept(self._body.analysis.scev, once, member.block or "", loop, is_normal=True)
            ) is None:
                return None
            extents.append(extent)
        first, past = minimum(*(each.first for each in extents)), maximum(*(each.past for each in extents))
        return Extent(first, past, both(*(each.condition for each in extents)))

    def _weight(self, loop: NaturalLoop, slot: Type, members: _Members, length: Term) -> int | None:
        """Scale the members' own costs by the row's share of their slots, if that is well below all."""
        analysis = self._body.analysis
        counts = [
            (_width(m, slot), [analysis.backedges(each).term or ZERO for each in self._loops(m, loop)])
            for m in members
        ]
        if (share := share_of_slots(length, counts, analysis.symbols)) is None:
            return None
        own = sum(self._costs(Need(each, self._control.scope(each.block or ""))) for each in members)
        return max(int(own * share), 1)


def _width(member: Instruction, slot: Type) -> int:
    return member.type.count if member.type != slot and member.type.kind is TypeKind.VECTOR else 1
