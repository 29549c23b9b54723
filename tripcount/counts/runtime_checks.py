"""This module makes run-time overlap checks, for counts that assume that some writes miss some loads.

A write's address is bounded over all its iterations, by counts that may themselves rest on the assumption.
That is not circular: up to the first write that hits the place the counts are right, so that write
would be within the bounds.
"""

from __future__ import annotations

from collections.abc import Collection

from tripcount.arith.facts import NOTHING
from tripcount.arith.fold import both, eq
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import FALSE, TRUE, Cond
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.extents import Extent, OverlapTest, covered, reach
from tripcount.ir.model import Instruction
from tripcount.memory.alias import Access, Overlap
from tripcount.scev import ScalarEvolution
from tripcount.scev.obstacles import quote
from tripcount.scev.symbols import Origin, Role


class RuntimeChecks:
    """Turns the (writer, load) pairs of `assumed`, which may grow, into a condition that they are apart.

    The condition is about one visit to `nest`, and can be tested before it. With no nest it is about the
    whole call, and can be tested on entry.
    """

    def __init__(
        self,
        scev: ScalarEvolution,
        assumed: Collection[tuple[Instruction, Instruction]],
        nest: NaturalLoop | None,
    ) -> None:
        self.scev, self._assumed, self._nest = scev, assumed, nest
        self._done: set[tuple[Instruction, Instruction]] = set()
        self._extents: dict[tuple[Instruction, Access], Extent | None] = {}
        self._test = OverlapTest()
        self._condition = TRUE

    def condition(self) -> Cond:
        assumed = self._assumed
        if len(self._done) == len(assumed):
            return self._condition
        # Bounding one write can make the evolution assume something of another.
        while fresh := [pair for pair in assumed if pair not in self._done]:
            self._done.update(fresh)
            for writer, load in fresh:
                self._add(writer, load)
        facts = self.scev.guards.on_entry(self._nest) if self._nest else NOTHING
        self._condition = both(*[simplify(part, facts) for part in self._test.conditions])
        return self._condition

    def _add(self, writer: Instruction, load: Instruction) -> None:
        if writer is load:
            self._test.require(_is_quiet(self.scev, load))
            return
        aliasing = self.scev.evolution.values.aliasing
        accesses = aliasing.written(writer)
        place = self._extent(load, Access(load.operands[0], load.type.bits // 8))
        extents = [extent for access in accesses or () if (extent := self._extent(writer, access))]
        # Addresses in different address spaces cannot be compared.
        is_comparable = all(access.pointer.type == load.operands[0].type for access in accesses or ())
        if place is None or accesses is None or len(extents) < len(accesses) or not is_comparable:
            # A caller can vouch that two buffers are apart, but not for two parts of what may be one.
            is_distinct = aliasing.may_overwrite(writer, load) is not Overlap.MAY
            self._test.require(by_flag(self.scev, writer, load) if is_distinct else FALSE)
            return
        for extent in extents:
            self._test.separate(place, extent)

    def _extent(self, user: Instruction, access: Access) -> Extent | None:
        if (user, access) not in self._extents:
            self._extents[user, access] = self._covered(user, access)
        return self._extents[user, access]

    def _covered(self, user: Instruction, access: Access) -> Extent | None:
        """Return what an instruction touches in one visit to the nest or before it, or in the call."""
        scev, block, nest = self.scev, user.block, self._nest
        if block is None or block in scev.flow.in_irreducible or not scev.has_solved(block):
            return None
        offsets = reach(scev, access, block)
        if (extent := offsets and covered(scev, access.pointer, offsets, block, nest)) is None:
            return None
        symbols = scev.symbols
        is_late = any(symbols.varies(v, nest) if nest else symbols[v].block for v in extent.variables)
        return None if is_late else extent


def by_flag(scev: ScalarEvolution, writer: Instruction, load: Instruction) -> Cond:
    """Return a test of an input by which the caller vouches for addresses that cannot be bounded."""
    description = f"1 if {quote(writer)} never writes what {quote(load)} reads"
    flag = scev.symbols.declare((Role.APART, writer, load), Origin(Role.APART, "apart", description), 0, 1)
    return eq(flag.term, 1)


def _is_quiet(scev: ScalarEvolution, load: Instruction) -> Cond:
    """Return a test of an input by which the caller vouches that a volatile local is like any other."""
    local = load.operands[0]
    assert isinstance(local, Instruction)
    description = f"1 if the volatile %{local.name} always holds what the function last stored in it"
    flag = scev.symbols.declare((Role.APART, local), Origin(Role.APART, "quiet", description), 0, 1)
    return eq(flag.term, 1)
