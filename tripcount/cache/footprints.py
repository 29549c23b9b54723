"""What accesses cover in a whole call, and the run-time check that those assumed to be apart are so."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

from tripcount.arith.budget import Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.fold import both, eq
from tripcount.arith.rewrite import Substitution
from tripcount.arith.terms import FALSE, ZERO, Cond, Term, Var
from tripcount.cache.body import Body
from tripcount.cache.coverage import Coverage
from tripcount.cache.forms import Forms
from tripcount.cache.interface import Interface, actuals, is_named
from tripcount.cache.swaps import swapped_buffers
from tripcount.counts.extents import Extent, OverlapTest, by_buffer, reach, swept
from tripcount.counts.operands import varying_size
from tripcount.ir.model import Argument, Global, Instruction, Value
from tripcount.memory.alias import Access, Overlap
from tripcount.scev.symbols import Origin, Role, Symbols
from tripcount.summaries.instantiation import Binder

_ByBuffer = dict[frozenset[Var], Extent]  # by the pointers that the addresses are counted from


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
        self._coverage = Coverage(body, forms)

    def within(self, base: Value, user: Instruction, access: Access, writing: bool) -> Extent | None:
        """Return what an access covers in the whole call, counted from `base`."""
        block = user.block or ""
        if block in self._body.flow.in_irreducible or not (once := self._offsets(user, access, writing)):
            return None
        start = self._forms.at(access.pointer, block) - self._forms.at(base, block)
        once = Extent(start + once.first, start + once.past, once.condition)
        extent = swept(self._body.analysis.scev, once, block, is_normal=True)
        return extent if extent and self._coverage.is_early(extent) else None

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

    def named_pairs(
        self, assumed: Sequence[NoAlias], objects: Sequence[tuple[Value, Value]]
    ) -> tuple[tuple[Value, Value], ...]:
        """Return the pairs of arguments and globals that `apart` is about."""
        pairs, regions = dict.fromkeys(objects), self._body.regions
        for each in assumed:
            for access in self._written(each) or ():
                pairs |= dict.fromkeys(product(regions.of(access.pointer), regions.of(each.read.pointer)))
        named = (pair for pair in pairs if all(map(is_named, pair)))
        return tuple(pair for pair in named if regions.overlap(*pair) is Overlap.IF_OVERLAPPING)

    def _written(self, assumed: NoAlias) -> Sequence[Access] | None:
        return (assumed.written,) if assumed.written else self._body.aliasing.written(assumed.writer)

    def _extents(self, assumed: Sequence[NoAlias]) -> list[tuple[Extent, Extent]] | None:
        """Return each read with each write that it must miss, or None unless all have bounds."""
        regions, found = self._body.regions, list[tuple[Extent, Extent]]()
        for each in assumed:
            writes = self._written(each)
            if writes is None or (read := self._addresses(each.reader, each.read, False)) is None:
                return None
            for access in writes:
                pairs = [(a, b) for a in regions.of(access.pointer) for b in regions.of(each.read.pointer)]
                if any(regions.overlap(*pair) is not Overlap.NO for pair in pairs):
                    written = self._addresses(each.writer, access, True)
                    if written is None or access.pointer.type != each.read.pointer.type:  # another space
                        return None
                    found += product(read.values(), written.values())
        return found

    def _disjoin(self, test: OverlapTest, objects: Sequence[tuple[Value, Value]]) -> bool:
        extents: dict[Value, list[_ByBuffer | None]] = {root: [] for pair in objects for root in pair}
        for user, access, writing in self._accesses() if objects else ():
            roots = self._body.regions.of(access.pointer)
            if wanted := [root for root in roots if root in extents and None not in extents[root]]:
                found = self._addresses(user, access, writing)
                for root in wanted:
                    extents[root].append(found and self._part_in(root, roots, found))
        hulls = {root: _hulls(each) for root, each in extents.items()}
        for a, b in objects:
            if extents[a] and extents[b]:
                if (first := hulls[a]) is None or (second := hulls[b]) is None or a.type != b.type:
                    return False
                for pair in product(first.values(), second.values()):
                    test.separate(*pair)
        return True

    def _part_in(self, root: Value, roots: Sequence[Value], extents: _ByBuffer) -> _ByBuffer:
        """Leave out the other arguments and globals that a pointer chooses from. They have their own turn."""
        symbols = self._body.analysis.symbols
        named = {each for each in roots if isinstance(each, Argument | Global)}
        others = named - {root} if root in named else set()
        return {
            key: each
            for key, each in extents.items()
            if not key or any(symbols[v].value not in others for v in key)
        }

    def _addresses(self, user: Instruction, access: Access, writing: bool) -> _ByBuffer | None:
        scev, block = self._body.analysis.scev, user.block or ""
        if (once := self._offsets(user, access, writing)) is None or block in scev.flow.in_irreducible:
            return None
        ways = by_buffer(scev.symbols, scev.value_at(access.pointer, block))
        found = [(way.bases, self._coverage.of(user, access.pointer, way, once)) for way in ways]
        return _hulls([None if extent is None else {bases: extent} for bases, extent in found])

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


def _hull(extents: Sequence[Extent | None]) -> Extent | None:
    known = list(dict.fromkeys(filter(None, extents)))
    if not known or None in extents or not budget().allows(len(known), Breadth.SUBPROBLEMS):
        return None
    hull = reduce(Extent.hull, known)
    return (
        hull if all(budget().fits(n, Size.VALUE) for n in (hull.first, hull.past, hull.condition)) else None
    )


def _hulls(accesses: Sequence[_ByBuffer | None]) -> _ByBuffer | None:
    known = [each for each in accesses if each is not None]
    keys = dict.fromkeys(bases for each in known for bases in each)
    found = {key: hull for key in keys if (hull := _hull([each[key] for each in known if key in each]))}
    return found if len(known) == len(accesses) and len(found) == len(keys) else None


def _apart_flag(symbols: Symbols, why: str) -> Var:
    """Return the input by which the user vouches for addresses that are not tested."""
    description = f"1 if the buffers that the function is handed do not overlap ({why})"
    origin = Origin(Role.APART, "apart", description)
    return symbols.declare(Role.APART, origin, 0, 1)
