"""This module bounds the addresses that an access covers in its loops, and tests two for overlap."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

from tripcount.arith.budget import Breadth
from tripcount.arith.estimate import USEFUL_LIMIT
from tripcount.arith.fold import both, either, ge, le, maximum, minimum
from tripcount.arith.rewrite import Substitution
from tripcount.arith.simplify import cases, simplify
from tripcount.arith.summation import greatest
from tripcount.arith.terms import TRUE, ZERO, Cond, Select, Term, Var
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Value
from tripcount.memory.alias import Access
from tripcount.scev import ScalarEvolution
from tripcount.scev.backedges import iterations_reaching
from tripcount.scev.bits import Bits
from tripcount.scev.symbols import Symbols


@dataclass(frozen=True, slots=True)
class Extent:
    """These are the bytes from `first` up to but not including `past`, wherever `condition` holds."""

    first: Term
    past: Term
    condition: Cond = TRUE

    @property
    def variables(self) -> frozenset[Var]:
        return self.first.variables | self.past.variables | self.condition.variables

    def hull(self, other: Extent) -> Extent:
        first, past = minimum(self.first, other.first), maximum(self.past, other.past)
        return Extent(first, past, both(self.condition, other.condition))


class Way(NamedTuple):
    """If `taken` holds, a pointer is `value`, which is counted from the pointers `bases`."""

    bases: frozenset[Var]
    taken: Cond
    value: Bits


class OverlapTest:
    """Collects the conditions under which reads miss writes. Writes to one buffer share one test."""

    def __init__(self) -> None:
        self._needs: list[Cond] = []
        self._hulls: dict[tuple[Extent, Term], Extent] = {}  # by a read, and a buffer that it must miss

    def require(self, condition: Cond) -> None:
        self._needs.append(condition)

    def separate(self, read: Extent, written: Extent) -> None:
        buffer = read, written.first - written.first.constant
        self._hulls[buffer] = self._hulls.get(buffer, written).hull(written)
        self._needs += [written.condition, read.condition]

    @property
    def conditions(self) -> list[Cond]:
        """Many reads of one buffer share a test too. A few do not, since a write may lie between them."""
        groups: dict[tuple[Term, Term], list[tuple[Extent, Extent]]] = {}
        for (read, buffer), hull in self._hulls.items():
            groups.setdefault((read.first - read.first.constant, buffer), []).append((read, hull))
        apart = []
        for pairs in groups.values():
            if len(pairs) > Breadth.FEW:
                reads, writes = zip(*pairs, strict=True)
                pairs = [(reduce(Extent.hull, reads), reduce(Extent.hull, writes))]
            apart += [
                either(le(read.past, hull.first), le(hull.past, read.first), le(hull.past, hull.first))
                for read, hull in pairs
            ]
        return list(dict.fromkeys([*self._needs, *apart]))


def reach(scev: ScalarEvolution, access: Access, block: str) -> Extent | None:
    """Return the bytes that one execution of an access covers, counted from its pointer."""
    if access.size is None or not access.pointer.type.is_scalar:
        return None
    size = access.size
    return Extent(ZERO, scev.value_at(size, block).unsigned if isinstance(size, Value) else Term(size))


def by_buffer(symbols: Symbols, pointer: Bits, taken: Cond = TRUE) -> Iterator[Way]:
    """Split a choice between buffers, whose hull would also cover whatever lies between them."""
    address = pointer.as_unsigned or pointer.term
    for choice, _ in address.parts:
        if isinstance(choice, Select) and len(_bases(symbols, choice.term)) > 1:
            for test, arm in cases(choice):
                chosen = pointer.map(Substitution({choice: arm}))
                yield from by_buffer(symbols, chosen, both(taken, test))
            return
    yield Way(_bases(symbols, address), taken, pointer)


def _bases(symbols: Symbols, address: Term) -> frozenset[Var]:
    found: set[Var] = set()
    for atom, _ in address.parts:
        if isinstance(atom, Select):
            found |= _bases(symbols, atom.then) | _bases(symbols, atom.otherwise)
        elif isinstance(atom, Var) and symbols[atom].is_pointer:
            found.add(atom)
    return frozenset(found)


def covered(
    scev: ScalarEvolution, pointer: Value, offsets: Extent, block: str, scope: NaturalLoop | None
) -> Extent | None:
    """Return the addresses at `offsets` from a pointer, over one visit to `scope` or the whole call."""
    if block in scev.flow.in_irreducible:
        return None
    value = scev.value_at(pointer, block)
    address = simplify(value.as_unsigned or value.term, scev.guards.at(block))
    once = Extent(address + offsets.first, address + offsets.past, offsets.condition)
    extent = swept(scev, once, block, scope)
    return extent if extent is None or value.as_unsigned is not None else unwrapped(extent, value.width)


def unwrapped(extent: Extent, width: int) -> Extent:
    """Require that addresses which are known only modulo 2**width do not wrap."""
    return replace(extent, condition=both(extent.condition, ge(extent.first), le(extent.past, 1 << width)))


def swept(
    scev: ScalarEvolution, once: Extent, block: str, scope: NaturalLoop | None = None, is_normal: bool = False
) -> Extent | None:
    """Return the hull of `once`, an extent in `block`, over one visit to `scope` or the whole call.

    If it `is_normal`, the hull need only hold in normal runs.
    """
    below, past, condition = -once.first, once.past, once.condition
    loop = scev.flow.loop_of.get(block)
    while loop is not None and (scope is None or scope.contains(loop)):
        index = scev.symbols.index(loop)
        below, past = (_clamped(scev, end, loop) for end in (below, past))
        if index in below.variables | past.variables:
            iterations = iterations_reaching(scev.bounds(loop), block)
            count = scev.backedge_taken_count(loop)
            if is_normal and iterations.condition is not TRUE and count.is_certain and count.term is not None:
                iterations = replace(count, term=count.term + 1)
            if iterations.term is None:
                return None
            facts = iterations.facts.assume(iterations.condition)
            low, high = (greatest(end, index, iterations.term, facts) for end in (below, past))
            if low is None or high is None:
                return None
            below, past, condition = low, high, both(condition, iterations.condition)
        block, loop = loop.header, loop.parent
    return Extent(-below, past, condition)


def _clamped(scev: ScalarEvolution, term: Term, loop: NaturalLoop) -> Term:
    """Bound `term` above, by putting each small-ranged atom that varies in `loop` at its limit."""
    for atom, factor in term.parts:
        if atom.high - atom.low < USEFUL_LIMIT and scev.symbols.varying(atom, loop):
            term += (int(atom.high if factor > 0 else atom.low) - atom.term) * factor
    return term
