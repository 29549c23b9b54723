"""This module decides how to cut allocas into slices that can each be one variable.

An alloca is cut wherever a scalar access starts or ends. Cuts pass through copies from one alloca to
another, so that a copy moves whole slices, and slices that are copied to one another share one type.
Bytes that nothing ever looks at stay in memory if they are on their way from somewhere to somewhere,
and otherwise vanish.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Instruction, Type, TypeKind, integer_type
from tripcount.memory.addresses import Leaf, leaves
from tripcount.ssa.locals import Local, Use

MAX_SLICES = 128
_PREFERENCE = (TypeKind.POINTER, TypeKind.FLOAT, TypeKind.VECTOR, TypeKind.INTEGER)


@dataclass(eq=False, slots=True)
class Slice:
    start: int
    end: int
    type: Type | None = None  # None for bytes that are only copied
    kept: bool = False  # whether such bytes stay in memory
    # What is learnt while planning.
    types: list[Type] = field(default_factory=list)
    twins: list[Slice] = field(default_factory=list)
    filled: bool = False
    drained: bool = False


@dataclass(frozen=True, slots=True)
class Cut:
    """The slices of one alloca, in order."""

    slices: list[Slice]

    def between(self, start: int, end: int) -> list[Slice]:
        first = bisect_left(self.slices, start, key=lambda each: each.start)
        return self.slices[first : bisect_left(self.slices, end, first, key=lambda each: each.start)]


Sides = Mapping[Instruction, list[tuple[Local, Use]]]


def plan_slices(candidates: list[Local], layout: DataLayout) -> dict[Local, Cut]:
    """Cut `candidates` into slices, leaving out those that cannot be cut or would gain nothing."""
    points = {local: own for local in candidates if (own := _own_points(local, layout)) is not None}
    _spread(points)
    cuts = {local: Cut([Slice(*span) for span in pairwise(sorted(own))]) for local, own in points.items()}
    sides = copy_sides(list(cuts))
    for local, cut in cuts.items():
        for use in local.uses:
            _note(cuts, sides, cut, use, layout)
    _decide([each for cut in cuts.values() for each in cut.slices])
    return {
        local: cut for local, cut in cuts.items() if not cut.slices or not all(s.kept for s in cut.slices)
    }


def copy_sides(candidates: list[Local]) -> Sides:
    """Map each copy or fill to its sides among `candidates`."""
    sides: defaultdict[Instruction, list[tuple[Local, Use]]] = defaultdict(list)
    for local in candidates:
        for use in local.uses:
            if use.type is None:
                sides[use.instruction].append((local, use))
    return sides


def spans(use: Use, layout: DataLayout) -> Iterator[tuple[Leaf, int, int]]:
    """Yield the scalars of a load or a store, with where each starts and ends in the alloca."""
    for leaf in (leaves(use.type, layout, MAX_SLICES) or ()) if use.type else ():
        start = use.start + leaf.offset
        yield leaf, start, start + (layout.store_size(leaf.type) or 0)


def _own_points(local: Local, layout: DataLayout) -> set[int] | None:
    points = {0, local.size}
    for use in {(use.start, use.end, use.type): use for use in local.uses}.values():
        if use.type is None:
            points.update((use.start, use.end))
            continue
        parts = leaves(use.type, layout, MAX_SLICES)
        if parts is None or not all(_is_bits(leaf.type, layout) for leaf in parts):
            return None
        points.update(point for _, start, end in spans(use, layout) for point in (start, end))
    return points if len(points) <= MAX_SLICES else None


def _is_bits(type: Type, layout: DataLayout) -> bool:
    """Say whether a value converts to an integer and back with one cast."""
    if type.kind is TypeKind.VECTOR:
        element = type.elements[0]
        return element.kind is not TypeKind.POINTER and element.bits % 8 == 0
    return type.kind in _PREFERENCE and (type.bits % 8 == 0 or type.bits == 1 or not layout.big_endian)


def width(type: Type) -> int:
    return type.count * type.elements[0].bits if type.kind is TypeKind.VECTOR else type.bits


def _spread(points: dict[Local, set[int]]) -> None:
    links: defaultdict[Local, dict[tuple[int, int, Local, int], None]] = defaultdict(dict)
    for pair in copy_sides(list(points)).values():
        if len(pair) == 2:
            for (local, use), (other, far) in (pair, pair[::-1]):
                links[local][use.start, use.end, other, far.start - use.start] = None
    pending = [(local, point) for local in links for point in sorted(points[local])]
    while pending:
        local, point = pending.pop()
        for start, end, other, shift in links[local]:
            if start < point < end and other in points and point + shift not in points[other]:
                points[other].add(point + shift)
                pending.append((other, point + shift))
                if len(points[other]) > MAX_SLICES:
                    del points[other]


def _note(cuts: Mapping[Local, Cut], sides: Sides, cut: Cut, use: Use, layout: DataLayout) -> None:
    for leaf, start, end in spans(use, layout):
        covered = cut.between(start, end)
        for each in covered:
            bits = 8 * (each.end - each.start)
            each.types.append(
                leaf.type if len(covered) == 1 and width(leaf.type) == bits else integer_type(bits)
            )
    if use.type is not None:
        return
    own = cut.between(use.start, use.end)
    others = [(local, far) for local, far in sides[use.instruction] if far is not use]
    for local, far in others:
        for each, twin in zip(own, cuts[local].between(far.start, far.end), strict=True):
            each.twins.append(twin)
    for each in () if others else own:
        each.filled |= use.writes
        each.drained |= not use.writes


def _decide(slices: list[Slice]) -> None:
    seen: set[Slice] = set()
    for first in slices:
        if first in seen:
            continue
        group = [first]
        seen.add(first)
        for each in group:
            fresh = [twin for twin in dict.fromkeys(each.twins) if twin not in seen]
            seen.update(fresh)
            group += fresh
        types = (type for each in group for type in each.types)
        type = min(types, key=lambda type: _PREFERENCE.index(type.kind), default=None)
        kept = type is None and any(each.filled for each in group) and any(each.drained for each in group)
        for each in group:
            each.type, each.kept = type, kept
