"""The condition under which a write that was trusted to miss a place really does.

The write's address is bounded over all its passes, by counts that were themselves found on trust.
That is not circular: up to the first write that hits the place the counts are right, so that write
would be within the bounds.
"""

from __future__ import annotations

from dataclasses import dataclass

from tripcount.arith.fold import both, either, eq, le, maximum, minimum
from tripcount.arith.simplify import simplify
from tripcount.arith.summation import greatest
from tripcount.arith.terms import TRUE, Cond, Term
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.loops import LoopCounter
from tripcount.counts.obstacles import quote
from tripcount.ir.model import Instruction, Value
from tripcount.memory.alias import Access
from tripcount.scev.symbols import Origin, Role

_SMALL = 1 << 24


@dataclass(frozen=True, slots=True)
class _Extent:
    """Addresses from `first` up to `past`, wherever `valid` holds."""

    first: Term
    past: Term
    valid: Cond = TRUE


class Trust:
    """All that a counter has taken on trust so far, as a condition to test before the nest."""

    def __init__(self, counter: LoopCounter, nest: NaturalLoop) -> None:
        self._counter, self._nest = counter, nest
        self._done: set[tuple[Instruction, Instruction]] = set()
        self._extents: dict[tuple[Instruction, Access], _Extent | None] = {}
        self._needs: list[Cond] = []
        self._hulls: dict[
            tuple[_Extent, Term], _Extent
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
        apart = [
            either(le(place.past, hull.first), le(hull.past, place.first), le(hull.past, hull.first))
            for (place, _), hull in self._hulls.items()
        ]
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
            self._hulls[buffer] = _Extent(minimum(hull.first, extent.first), maximum(hull.past, extent.past))
            self._needs += [extent.valid, place.valid]

    def _extent(self, user: Instruction, access: Access) -> _Extent | None:
        if (user, access) not in self._extents:
            extent = _extent(self._counter, user, access, self._nest)
            is_fixed = extent is not None and _is_fixed(self._counter, extent, self._nest)
            self._extents[user, access] = extent if is_fixed else None
        return self._extents[user, access]


def _is_fixed(counter: LoopCounter, extent: _Extent, nest: NaturalLoop) -> bool:
    return not any(counter.symbols.varying(node, nest) for node in (extent.first, extent.past, extent.valid))


def _extent(counter: LoopCounter, user: Instruction, access: Access, scope: NaturalLoop) -> _Extent | None:
    """What an instruction touches in one visit to `scope`, or before it."""
    evolution, block = counter.evolution, user.block
    if access.size is None or block is None or block in counter.flow.in_irreducible:
        return None
    size = (
        evolution.value_at(access.size, block).unsigned
        if isinstance(access.size, Value)
        else Term(access.size)
    )
    address = simplify(evolution.value_at(access.pointer, block).unsigned, evolution.facts(block))
    below, past, conditions = -address, address + size, []
    loop = counter.flow.loop_of.get(block)
    while loop is not None and scope.contains(loop):
        index = counter.symbols.index(loop)
        below, past = (_clamped(counter, end, loop) for end in (below, past))
        if index in below.variables | past.variables:
            passes = counter.passes(loop, block)
            if passes.term is None:
                return None
            ends = [
                greatest(end, index, passes.term, passes.facts.assume(passes.condition))
                for end in (below, past)
            ]
            if ends[0] is None or ends[1] is None:
                return None
            below, past = ends[0], ends[1]
            conditions.append(passes.condition)
        block, loop = loop.header, loop.parent
    return _Extent(-below, past, both(*conditions))


def _clamped(counter: LoopCounter, term: Term, loop: NaturalLoop) -> Term:
    """An upper bound, with each changing part that has a small range of its own at its greatest."""
    for atom, factor in term.parts:
        if atom.high - atom.low < _SMALL and counter.symbols.varying(atom, loop):
            term += (int(atom.high if factor > 0 else atom.low) - atom.term) * factor
    return term


def _by_flag(counter: LoopCounter, writer: Instruction, load: Instruction) -> Cond:
    """Where the addresses cannot be bounded, an input by which the caller vouches for it."""
    description = f"1 if {quote(writer)} never writes what {quote(load)} reads"
    flag = counter.symbols.declare((Role.APART, writer, load), Origin(Role.APART, "apart", description), 0, 1)
    return eq(flag.term, 1)
