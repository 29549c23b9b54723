"""What accesses cover in a whole call, and the run-time check that those assumed to be apart are so."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from tripcount.arith.budget import PER_PROOF, Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.fold import both, conjuncts, either, eq, ge, le, select
from tripcount.arith.rewrite import Substitution
from tripcount.arith.terms import FALSE, TRUE, ZERO, Cond, Term, Var
from tripcount.cache.body import Body
from tripcount.cache.forms import Forms
from tripcount.cache.interface import Interface, actuals, is_named
from tripcount.cache.swaps import swapped_buffers
from tripcount.counts.extents import Extent, OverlapTest, covered, reach, swept
from tripcount.counts.operands import varying_size
from tripcount.ir.model import Instruction, Value
from tripcount.memory.alias import Access, Overlap
from tripcount.scev.symbols import Origin, Role, Symbols
from tripcount.summaries.instantiation import Binder


@dataclass(frozen=True, slots=True)
class NoAlias:
    """This assumes that `read` misses all that the writer writes, or just `written` if that is given."""

    reader: Instruction
    read: Access
    writer: Instruction
    written: Access | None = None


def apart_from(body: Body, load: Instruction, writers: Sequence[Instruction]) -> list[NoAlias]:
    found = []
    for writer in writers:
        if (swap := swapped_buffers(body, writer, load)) is None:
            found += [NoAlias(load, read, writer) for read in body.aliasing.read(load) or ()]
        else:  # each access covers both buffers in the course of the call
            found.append(NoAlias(load, Access(swap.objects[1], None), writer, Access(swap.objects[0], None)))
    return found


@dataclass(frozen=True, slots=True)
class Footprint:
    """For a port, and whether it is written, `offsets` has the bytes touched, or None for no bound."""

    symbols: Symbols
    offsets: Mapping[tuple[Value, bool], Extent | None]


class Footprints:
    def __init__(self, body: Body, forms: Forms, of_callee: Callable[[Interface], Footprint]) -> None:
        self._body, self._forms, self._of_callee = body, forms, of_callee

    def within(self, base: Value, user: Instruction, access: Access, writing: bool) -> Extent | None:
        """Return what an access covers in the whole call, counted from `base`."""
        block = user.block or ""
        if block in self._body.flow.in_irreducible or not (once := self._offsets(user, access, writing)):
            return None
        start = self._forms.at(access.pointer, block) - self._forms.at(base, block)
        once = Extent(start + once.first, start + once.past, once.condition)
        return self._if_known_on_entry(swept(self._body.analysis.scev, once, block, is_normal=True))

    def summary(self) -> Footprint:
        """Return the function's own footprint, for its callers."""
        regions = self._body.regions
        found: dict[tuple[Value, bool], list[Extent | None]] = {}
        for user, access, writing in self._accesses():
            for port in filter(is_named, regions.ports(access.pointer)):
                is_direct = regions.of(access.pointer) == [port]
                extent = self.within(port, user, access, writing) if is_direct else None
                found.setdefault((port, writing), []).append(extent)
        return Footprint(self._body.analysis.symbols, {key: _hull(each) for key, each in found.items()})

    def apart(self, assumed: Sequence[NoAlias], objects: Sequence[tuple[Value, Value]]) -> Cond:
        """Return the condition that the assumptions hold, and that each pair of `objects` is disjoint.

        It is a test of addresses, or else the user's word.
        """
        test, writers = OverlapTest(), Counter((each.reader, each.read) for each in assumed)
        is_complete = budget().allows(max(writers.values(), default=0), Breadth.SEVERAL)
        is_brief = is_complete and budget().allows(len(assumed) + len(objects), Size.BRIEF)
        pairs = self._extents(assumed) if is_brief else None
        for read, written in _with_neighbours_joined(pairs or ()):
            test.separate(read, written)
        if pairs is not None and self._disjoin(test, objects) and both(*test.conditions) is not FALSE:
            return both(*test.conditions)
        why = "their addresses have no bound" if is_brief else "they are too many to test in the work budget"
        return eq(_apart_flag(self._body.analysis.symbols, why).term, 1)

    def _extents(self, assumed: Sequence[NoAlias]) -> list[tuple[Extent, Extent]] | None:
        """Return each read with each write that it must miss, or None unless all have bounds."""
        regions, found = self._body.regions, []
        for each in assumed:
            writes = (each.written,) if each.written else self._body.aliasing.written(each.writer)
            if writes is None or (read := self._addresses(each.reader, each.read, False)) is None:
                return None
            for access in writes:
                pairs = [(a, b) for a in regions.of(access.pointer) for b in regions.of(each.read.pointer)]
                if any(regions.overlap(*pair) is not Overlap.NO for pair in pairs):
                    written = self._addresses(each.writer, access, True)
                    if written is None or access.pointer.type != each.read.pointer.type:  # another space
                        return None
                    found.append((read, written))
        return found

    def _disjoin(self, test: OverlapTest, objects: Sequence[tuple[Value, Value]]) -> bool:
        extents: dict[Value, list[Extent | None]] = {root: [] for pair in objects for root in pair}
        for user, access, writing in self._accesses() if objects else ():
            for root in self._body.regions.of(access.pointer):
                if root in extents and None not in extents[root]:
                    extents[root].append(self._addresses(user, access, writing))
        hulls = {root: _hull(each) for root, each in extents.items()}
        for a, b in objects:
            if extents[a] and extents[b]:
                if (first := hulls[a]) is None or (second := hulls[b]) is None or a.type != b.type:
                    return False
                test.separate(first, second)
        return True

    def _addresses(self, user: Instruction, access: Access, writing: bool) -> Extent | None:
        if (once := self._offsets(user, access, writing)) is None:
            return None
        scev, block = self._body.analysis.scev, user.block or ""
        extent = covered(scev, access.pointer, once, block, is_normal=True)
        if extent is not None and any(_is_remote(end) for end in (extent.first, extent.past)):
            extent = self._modular(access.pointer, once, block) or extent
        extent = self._if_known_on_entry(extent)
        return extent and self._where_it_runs(extent, block)

    def _modular(self, pointer: Value, once: Extent, block: str) -> Extent | None:
        """Sweep an address modulo 2**width, where a signed index that may wrap would be put at its limits."""
        scev, address = self._body.analysis.scev, self._forms.at(pointer, block)
        once = Extent(address + once.first, address + once.past, once.condition)
        if (found := swept(scev, once, block, is_normal=True)) is None:
            return None
        fits = both(ge(found.first), le(found.past, 1 << pointer.type.bits))
        return replace(found, condition=both(found.condition, fits))

    def _where_it_runs(self, extent: Extent, block: str) -> Extent:
        """Excuse a condition in calls that never get to a block, such as a remainder with nothing left."""
        if extent.condition is TRUE:
            return extent
        analysis = self._body.analysis
        runs, facts = analysis.executions(block).estimate, analysis.scev.guards.at(block)
        with budget().aside(4 * PER_PROOF):
            left = both(*(part for part in conjuncts(extent.condition) if not facts.proves(part)))
        if runs.term is None or any(analysis.symbols[v].block for v in runs.variables):
            return replace(extent, condition=left)
        is_idle = both(runs.condition, le(runs.term))
        return Extent(extent.first, select(is_idle, extent.first, extent.past), either(is_idle, left))

    def _if_known_on_entry(self, extent: Extent | None) -> Extent | None:
        symbols = self._body.analysis.symbols
        return extent if extent and all(symbols[v].block is None for v in extent.variables) else None

    def _accesses(self) -> Iterator[tuple[Instruction, Access, bool]]:
        for user in self._body.control.instructions:
            for writing in (False, True):
                yield from ((user, access, writing) for access in self._body.accesses(user, writing))

    def _offsets(self, user: Instruction, access: Access, writing: bool) -> Extent | None:
        """Return what one execution covers, counted from the access's pointer."""
        analysis = self._body.analysis
        if (callee := self._body.followed.get(user)) is None:
            if (
                access.size is None
                and (size := varying_size(analysis.scev, user, access.pointer)) is not None
            ):
                return Extent(ZERO, size)
            return reach(analysis.scev, access, user.block or "")
        inner, ports = self._of_callee(callee), callee.writes if writing else callee.reads
        extent = _hull([inner.offsets.get((p, writing)) for p in ports if access.pointer in actuals(user, p)])
        if extent is None or not access.pointer.type.is_scalar:
            return None
        bindings = (
            Binder(analysis, user, inner.symbols, 0).bind(inner.symbols.in_order(extent.variables)).bindings
        )
        if not extent.variables <= bindings.keys():
            return None
        actual = Substitution(dict(bindings.items()))
        return Extent(actual(extent.first), actual(extent.past), actual(extent.condition))


def _with_neighbours_joined(pairs: Sequence[tuple[Extent, Extent]]) -> list[tuple[Extent, Extent]]:
    """Reads that differ only by constants, as those of an unrolled loop do, need one test between them."""

    def kind(read: Extent) -> tuple[Term, Term]:
        return read.first - read.first.constant, read.past - read.past.constant

    hulls: dict[tuple[Term, Term], Extent] = {}
    for read, _ in pairs:
        hulls[kind(read)] = hulls.get(kind(read), read).hull(read)
    return [(hulls[kind(read)], written) for read, written in pairs]


def _is_remote(address: Term) -> bool:
    return abs(address.constant) >= 1 << 62


def _hull(extents: Sequence[Extent | None]) -> Extent | None:
    known = list(dict.fromkeys(filter(None, extents)))
    if not known or None in extents or not budget().allows(len(known), Breadth.SUBPROBLEMS):
        return None
    hull = reduce(Extent.hull, known)
    return (
        hull if all(budget().fits(n, Size.VALUE) for n in (hull.first, hull.past, hull.condition)) else None
    )


def _apart_flag(symbols: Symbols, why: str) -> Var:
    """Return the input by which the user vouches for addresses that are not tested."""
    description = f"1 if the buffers that the function is handed do not overlap ({why})"
    origin = Origin(Role.APART, "apart", description)
    return symbols.declare(Role.APART, origin, 0, 1)
