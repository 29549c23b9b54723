"""This module makes run-time overlap checks, for a nest that was solved assuming no overlap.

A write's address is bounded over all its iterations, by counts that themselves rest on the assumption.
That is not circular: up to the first write that hits the place the counts are right, so that write
would be within the bounds.
"""

from __future__ import annotations

from tripcount.arith.fold import both, eq
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import TRUE, Cond
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.extents import Extent, OverlapTest, covered, reach
from tripcount.ir.model import Instruction
from tripcount.memory.alias import Access
from tripcount.scev import ScalarEvolution
from tripcount.scev.obstacles import quote
from tripcount.scev.symbols import Origin, Role


class RuntimeChecks:
    """Turns the no-overlap assumptions of `scev` into a condition that can be tested before `nest`."""

    def __init__(self, scev: ScalarEvolution, nest: NaturalLoop) -> None:
        self.scev, self._nest = scev, nest
        self._done: set[tuple[Instruction, Instruction]] = set()
        self._extents: dict[tuple[Instruction, Access], Extent | None] = {}
        self._test = OverlapTest()
        self._condition = TRUE

    def condition(self) -> Cond:
        evolution = self.scev.evolution
        assumed = evolution.values.contents.assumed
        if len(self._done) == len(assumed):
            return self._condition
        # Bounding one write can make the evolution assume something of another.
        while fresh := [pair for pair in assumed if pair not in self._done]:
            self._done.update(fresh)
            for writer, load in fresh:
                self._add(writer, load)
        facts = evolution.guards.on_entry(self._nest)
        self._condition = both(*[simplify(part, facts) for part in self._test.conditions])
        return self._condition

    def _add(self, writer: Instruction, load: Instruction) -> None:
        accesses = self.scev.evolution.values.aliasing.written(writer)
        place = self._extent(load, Access(load.operands[0], load.type.bits // 8))
        extents = [extent for access in accesses or () if (extent := self._extent(writer, access))]
        # Addresses in different address spaces cannot be compared.
        is_comparable = all(access.pointer.type == load.operands[0].type for access in accesses or ())
        if place is None or accesses is None or len(extents) < len(accesses) or not is_comparable:
            self._test.require(_by_flag(self.scev, writer, load))
            return
        for extent in extents:
            self._test.separate(place, extent)

    def _extent(self, user: Instruction, access: Access) -> Extent | None:
        if (user, access) not in self._extents:
            self._extents[user, access] = self._covered(user, access)
        return self._extents[user, access]

    def _covered(self, user: Instruction, access: Access) -> Extent | None:
        """Return what an instruction touches in one visit to the nest, or before it."""
        scev, block = self.scev, user.block
        if block is None or block in scev.flow.in_irreducible or not (offsets := reach(scev, access, block)):
            return None
        extent = covered(scev, access.pointer, offsets, block, self._nest)
        return (
            None if extent and any(scev.symbols.varies(v, self._nest) for v in extent.variables) else extent
        )


def _by_flag(scev: ScalarEvolution, writer: Instruction, load: Instruction) -> Cond:
    """Return a test of an input by which the caller vouches for addresses that cannot be bounded."""
    description = f"1 if {quote(writer)} never writes what {quote(load)} reads"
    flag = scev.symbols.declare((Role.APART, writer, load), Origin(Role.APART, "apart", description), 0, 1)
    return eq(flag.term, 1)
