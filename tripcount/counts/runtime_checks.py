"""Run-time checks that buffers are apart, for a nest that was solved on that assumption.

A write's address is bounded over all its iterations, by counts that themselves rest on the assumption.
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
from tripcount.ir.model import Instruction, Value
from tripcount.memory.alias import Access
from tripcount.scev import ScalarEvolution
from tripcount.scev.obstacles import quote
from tripcount.scev.symbols import Origin, Role


class RuntimeChecks:
    """All that the scalar evolution of a nest has assumed so far, as a condition to test before the nest."""

    def __init__(self, scev: ScalarEvolution, nest: NaturalLoop) -> None:
        self.scev, self._nest = scev, nest
        self._done: set[tuple[Instruction, Instruction]] = set()
        self._extents: dict[tuple[Instruction, Access], Extent | None] = {}
        self._needs: list[Cond] = []
        # By a place, and a buffer that it must be clear of.
        self._hulls: dict[tuple[Extent, Term], Extent] = {}
        self._condition = TRUE

    def condition(self) -> Cond:
        evolution = self.scev.evolution
        assumed = evolution.values.contents.assumed
        if len(self._done) == len(assumed):
            return self._condition
        while fresh := [
            pair for pair in assumed if pair not in self._done
        ]:  # bounding one can assume another
            self._done.update(fresh)
            for writer, load in fresh:
                self._add(writer, load)
        apart = [place.misses(hull) for (place, _), hull in self._hulls.items()]
        facts = evolution.guards.on_entry(self._nest)
        self._condition = both(*[simplify(part, facts) for part in dict.fromkeys([*self._needs, *apart])])
        return self._condition

    def _add(self, writer: Instruction, load: Instruction) -> None:
        accesses = self.scev.evolution.values.aliasing.written(writer)
        place = self._extent(load, Access(load.operands[0], load.type.bits // 8))
        extents = [extent for access in accesses or () if (extent := self._extent(writer, access))]
        if place is None or accesses is None or len(extents) < len(accesses):
            self._needs.append(_by_flag(self.scev, writer, load))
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
        scev, evolution, block = self.scev, self.scev.evolution, user.block
        if access.size is None or block is None or block in scev.flow.in_irreducible:
            return None
        size = (
            evolution.value_at(access.size, block).unsigned if isinstance(access.size, Value) else access.size
        )
        pointer = evolution.value_at(access.pointer, block)
        address = simplify(pointer.as_unsigned or pointer.term, evolution.guards.at(block))
        extent = swept(scev, Extent(address, address + size), block, self._nest)
        if extent is not None and pointer.as_unsigned is None:  # nothing says that it does not wrap
            fits = both(ge(extent.first), le(extent.past, 1 << pointer.width))
            extent = replace(extent, condition=both(extent.condition, fits))
        parts = (extent.first, extent.past, extent.condition) if extent else ()
        return None if any(scev.symbols.varying(part, self._nest) for part in parts) else extent


def _by_flag(scev: ScalarEvolution, writer: Instruction, load: Instruction) -> Cond:
    """Where the addresses cannot be bounded, an input by which the caller vouches for it."""
    description = f"1 if {quote(writer)} never writes what {quote(load)} reads"
    flag = scev.symbols.declare((Role.APART, writer, load), Origin(Role.APART, "apart", description), 0, 1)
    return eq(flag.term, 1)
