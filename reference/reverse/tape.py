"""A tape of exactly the planned size, which refuses an access outside it and any change to a slot."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tripcount.arith.floats import to_bits
from tripcount.arith.interpret import Point
from tripcount.arith.terms import Cond, Node, Term, Var
from tripcount.cache.plan import Field, Sized
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Type, TypeKind
from tripcount.ops.values import Concrete, UndefinedBehaviour, pack, signed, unpack


class Tape:
    """It has the block of one call, which may lie in its caller's, and a list for each entry that grows."""

    def __init__(self, block: memoryview, written: memoryview) -> None:
        self.block, self.written = block, written  # `written` has a flag for each bit of `block`
        self.growing: defaultdict[object, dict[int, Concrete]] = defaultdict(dict)
        self.lengths: dict[NaturalLoop, int] = {}  # the iterations of each loop whose entries grow

    @staticmethod
    def of(size: int, fill: int) -> Tape:
        return Tape(memoryview(bytearray([fill]) * size), memoryview(bytearray(8 * size)))

    def frame(self, field: Field, index: int, point: Place, size: int | None = None) -> Tape:
        start = point.value(field.offset.term) + index
        if index < 0 or start < 0 or start + (size or 0) > len(self.block):
            raise UndefinedBehaviour(f"the frame at {index} is outside the tape")
        end = len(self.block) if size is None else start + size
        return Tape(self.block[start:end], self.written[8 * start : 8 * end])

    def span(self, field: Field, index: int, point: Place) -> tuple[int, slice]:
        first = 8 * point.value(field.offset.term) + index * field.bits
        if index < 0 or first < 0 or first + width_of(field) > 8 * len(self.block):
            raise UndefinedBehaviour(f"slot {index} is outside the tape")
        return first, slice(first // 8, -(-(first + width_of(field)) // 8))

    def claim(self, field: Field, index: int, point: Place, value: Concrete) -> None:
        (first, span), width = self.span(field, index, point), width_of(field)
        flags = int("".join(map(str, self.written[first : first + width]))[::-1], 2)
        if flags:
            assert field.is_rewritten, "a slot is written twice"
            old = int.from_bytes(self.block[span], "little") >> first % 8
            bits, poison = pack(field.type, value)
            assert not (old ^ bits) & flags & ~poison, "a slot is written again with other bits"
        self.written[first : first + width] = b"\1" * width

    def read(self, field: Field, index: int, point: Place) -> Concrete:
        if field.sized is Sized.GROWS:
            return self.growing[field.content, field.scope][index]
        first, span = self.span(field, index, point)
        return unpack(field.type, int.from_bytes(self.block[span], "little") >> first % 8)

    def write(self, field: Field, index: int, point: Place, value: Concrete) -> None:
        if field.sized is Sized.GROWS:
            self.growing[field.content, field.scope][index] = value
            return
        first, span = self.span(field, index, point)
        mask, old = (1 << width_of(field)) - 1 << first % 8, int.from_bytes(self.block[span], "little")
        new = old & ~mask | pack(field.type, value)[0] << first % 8 & mask
        self.block[span] = new.to_bytes(span.stop - span.start, "little")


def width_of(field: Field) -> int:
    """Return the bits of one value, which for a vector may be those of several slots."""
    type = field.type
    return max(field.bits, type.count * type.elements[0].bits if type.kind is TypeKind.VECTOR else 0)


class Place:
    """Evaluates terms, asking a function for each variable."""

    def __init__(self, find: Callable[[Var], int], arrays: Mapping[str, Sequence[int]]) -> None:
        self.find, self.arrays = find, arrays

    def _point(self, node: Node) -> Point:
        return Point({variable: self.find(variable) for variable in node.variables}, self.arrays)

    def value(self, term: Term | None) -> int:
        assert term is not None
        return self._point(term).value(term)

    def holds(self, condition: Cond) -> bool:
        return self._point(condition).holds(condition)


def as_symbol(type: Type, value: Any) -> int:
    if type.kind is TypeKind.FLOAT:
        return to_bits(value)
    return signed(value, type.bits) if type.kind is TypeKind.INTEGER else int(value)
