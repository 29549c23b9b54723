"""Where a pointer may be within its objects, as an offset and a stride."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import gcd
from typing import NamedTuple, TypeVar

from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Instruction, Integer, TypeKind
from tripcount.memory.addresses import member

N = TypeVar("N")


class Position(NamedTuple):
    """This is `offset + k * stride` bytes, for any k."""

    offset: int
    stride: int

    def misses(self, size: int, other: Position, other_size: int) -> bool:
        """Say whether `size` bytes from here never meet `other_size` bytes from `other`."""
        stride, gap = gcd(self.stride, other.stride), other.offset - self.offset
        return size <= gap % stride <= stride - other_size if stride else not -other_size < gap < size


START, ANYWHERE = Position(0, 0), Position(0, 1)


def trace(start: N, sources: Callable[[N], Sequence[tuple[N, Position]] | None]) -> Position:
    """Walk back to the objects. Where two ways to one pointer differ in length, that is a stride too.

    `sources` gives the pointers that one is made from, each with what is added to it. It gives none for the
    start of an object, and None if it cannot tell.
    """
    seen: dict[N, int] = {}
    stride, ends, pending = 0, [], [(start, 0)]
    while pending:
        pointer, distance = pending.pop()
        if pointer in seen:
            stride = gcd(stride, distance - seen[pointer])
            continue
        seen[pointer] = distance
        if (found := sources(pointer)) is None:
            return ANYWHERE
        if not found:
            ends.append(distance)
        for source, step in found:
            stride = gcd(stride, step.stride)
            pending.append((source, distance + step.offset))
    return Position(ends[0], gcd(stride, *(end - ends[0] for end in ends))) if ends else ANYWHERE


def indexed(address: Instruction, layout: DataLayout) -> Position:
    """Return the offset that the constant indices of a getelementptr add, and the others' stride."""
    type, offset, stride = address.element, 0, 0
    for place, index in enumerate(address.operands[1:]):
        assert type is not None
        number = index.signed if isinstance(index, Integer) else 1
        size = layout.alloc_size(type)
        if size is None or (place and type.kind is TypeKind.STRUCT and not isinstance(index, Integer)):
            return ANYWHERE
        if (found := member(type, number, layout) if place else (type, number * size)) is None:
            return ANYWHERE
        type, step = found
        if isinstance(index, Integer):
            offset += step
        else:
            stride = gcd(stride, step)
    return Position(offset, stride)
