"""The condition under which a write that was trusted to miss a place really does.

The write's address is bounded over all its passes, by counts that were themselves found on trust.
That is not circular: up to the first write that hits the place the counts are right, so that write
would be within the bounds.
"""

from __future__ import annotations

from dataclasses import replace

from tripcount.arith.fold import both, eq, ge, le, maximum, minimum
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import TRUE, Cond, Term
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.extents import Extent, swept
from tripcount.counts.loops import LoopCounter
from tripcount.counts.obstacles import quote
from tripcount.ir.model import Instruction, Value
from tripcount.memory.alias import Access
from tripcount.scev.symbols import Origin, Role


class Trust:
    """All that a counter has taken on trust so far, as a condition to test before the nest."""

    def __init__(self, counter: LoopCounter, nest: NaturalLoop) -> None:
        self._counter, self._nest = counter, nest
        self._done: set[tuple[Instruction, Instruction]] = set()
        self._extents: dict[tuple[Instruction, Access], Extent | None] = {}
        self._needs: list[Cond] = []
        self._hulls: dict[
            tuple[Extent, Term], Extent
        ] = {}  # by a place, and a buffer that it must be clear of
        self._condition = TRUE

    def condition(self) -> Cond:
        evolution = self._counter.evolution
        assumed = evolution.values.contents.assumed
        if len(self._done) == len(assumed):
            return self._condition
        while fresh := [pair for pair in assumed if pair not in self._done]:  # bounding one can trust another
            self._done.update(fresh)
            for writer, load in fresh:
                self._add(writer, load)
        apart = [place.misses(hull) for (place, _), hull in self._hulls.items()]
        facts = evolution.entry_facts(self._nest)
        self._condition = both(*[simplify(part, facts) for part in dict.fromkeys([*self._needs, *apart])])
        return self._condition

    def _add(self, writer: Instruction, load: Instruction) -> None:
        accesses = self._counter.evolution.values.contents.aliasing.written(writer)
        place = self._extent(load, Access(load.operands[0], load.type.bits // 8))
        extents = [extent for access in accesses or () if (extent := self._extent(writer, access))]
        if place is None or accesses is None or len(extents) < len(accesses):
            self._needs.append(_by_flag(self._counter, writer, load))
            return
        for extent in extents:
            buffer = place, extent.first - extent.first.constant
            hull = self._hulls.get(buffer, extent)
            self._hulls[buffer] = Extent(minimum(hull.first, extent.first), maximum(hull.past, extent.past))
            self._needs += [extent.condition, place.condition]

    def _extent(self, user: Instruction, access: Access) -> Extent | None:
        if (user, access) not in self._extents:
            self._extents[user, access] = self._covered(user, access)
        return self._extents[user, access]

    def _covered(self, user: Instruction, access: Access) -> Extent | None:
        """What an instruction touches in one visit to the nest, or before it."""
        counter, evolution, block = self._counter, self._counter.evolution, user.block
        if access.size is None or block is None or block in counter.flow.in_irreducible:
            return None
        size = (
            evolution.value_at(access.size, block).unsigned if isinstance(access.size, Value) else access.size
        )
        pointer = evolution.value_at(access.pointer, block)
        address = simplify(pointer.as_unsigned or pointer.term, evolution.facts(block))
        extent = swept(counter, Extent(address, address + size), block, self._nest)
        if extent is not None and pointer.as_unsigned is None:  # nothing says that it does not wrap
            fits = both(ge(extent.first), le(extent.past, 1 << pointer.width))
            extent = replace(extent, condition=both(extent.condition, fits))
        parts = (extent.first, extent.past, extent.condition) if extent else ()
        return None if any(counter.symbols.varying(part, self._nest) for part in parts) else extent


def _by_flag(counter: LoopCounter, writer: Instruction, load: Instruction) -> Cond:
    """Where the addresses cannot be bounded, an input by which the caller vouches for it."""
    description = f"1 if {quote(writer)} never writes what {quote(load)} reads"
    flag = counter.symbols.declare((Role.APART, writer, load), Origin(Role.APART, "apart", description), 0, 1)
    return eq(flag.term, 1)
