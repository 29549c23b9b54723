"""The condition under which a write that was trusted to miss a place really does.

The write's address is bounded over all its passes, by counts that were themselves found on trust.
That is not circular: up to the first write that hits the place the counts are right, so that write
would be within the bounds.
"""

from __future__ import annotations

from tripcount.arith.fold import both, either, eq, ge, le
from tripcount.arith.simplify import simplify
from tripcount.arith.summation import greatest
from tripcount.arith.terms import Cond, Term
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.loops import LoopCounter
from tripcount.counts.obstacles import quote
from tripcount.ir.model import Instruction, Value
from tripcount.memory.alias import Access
from tripcount.scev.symbols import Origin, Role

_SMALL = 1 << 24


def buffers_apart(counter: LoopCounter, nest: NaturalLoop) -> Cond:
    """Everything that the counter has taken on trust so far, as a condition to test before the nest."""
    assumed = counter.evolution.values.contents.assumed
    conditions: dict[tuple[Instruction, Instruction], Cond] = {}
    while fresh := [pair for pair in assumed if pair not in conditions]:  # bounding one can trust another
        for writer, load in fresh:
            found = _by_addresses(counter, writer, load, assumed[writer, load])
            if found is None or counter.symbols.varying(found, nest):
                found = _by_flag(counter, writer, load)
            conditions[writer, load] = found
    return both(*conditions.values())


def _by_addresses(
    counter: LoopCounter, writer: Instruction, load: Instruction, scope: NaturalLoop
) -> Cond | None:
    evolution = counter.evolution
    accesses = evolution.values.contents.aliasing.written(writer)
    if accesses is None or load.block is None:
        return None
    place = evolution.value_at(load.operands[0], load.block).unsigned
    conditions = []
    for access in accesses:
        if (extent := _extent(counter, writer, access, scope)) is None:
            return None
        first, past, valid = extent
        conditions += [
            valid,
            either(le(place + load.type.bits // 8, first), ge(place, past), le(past, first)),
        ]
    return simplify(both(*conditions), evolution.entry_facts(scope))


def _extent(
    counter: LoopCounter, writer: Instruction, access: Access, scope: NaturalLoop
) -> tuple[Term, Term, Cond] | None:
    """The lowest address written in one visit to `scope`, one past the highest, and when that is so."""
    evolution, block = counter.evolution, writer.block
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
    return -below, past, both(*conditions)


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
