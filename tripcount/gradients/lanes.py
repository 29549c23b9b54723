"""The types of the floats in bytes that are copied, or that are held as integers.

To add to an adjoint one must know whether eight bytes are a double or two floats. Whatever is copied to or
from the same place is laid over each other as one class, and the accesses of floats show what is where.
Variable indices, and copies from one offset to another, make that pattern repeat with some period.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import gcd
from typing import NamedTuple

from tripcount.cache.plan import Plan
from tripcount.cache.roles import addresses_of
from tripcount.cache.rules import holds_floats, transfer_of
from tripcount.gradients.code import I8
from tripcount.gradients.objects import Objects
from tripcount.gradients.pieces import pieces_of, shifted, used_bits
from tripcount.gradients.places import IN_PLACE
from tripcount.gradients.refusal import refusal
from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Argument, Instruction, Integer, Metadata, Type, TypeKind, Value
from tripcount.ir.types import array_type, struct_type
from tripcount.memory.addresses import leaves
from tripcount.memory.positions import ANYWHERE, START, Position
from tripcount.memory.tags import tag_name
from tripcount.ops.blas import REALS
from tripcount.ops.values import lane_type

_LARGEST = 512  # the bytes of the largest record. Each of its floats costs a few instructions
_BLANK = 8  # the bytes of the record for a long copy in which no float shows


class _End(NamedTuple):
    """This is what a pointer points to, or an integer itself."""

    plan: Plan
    value: Value
    at: Position = START


@dataclass(slots=True)
class _Class:
    origins: dict[Hashable, int]  # where each member starts
    period: int
    floats: set[tuple[int, Type]]


def float_types(type: Type) -> Iterator[Type]:
    if type.kind is TypeKind.FLOAT:
        yield type
    for element in type.elements:
        yield from float_types(element)


def _floats(type: Type, layout: DataLayout) -> Iterator[tuple[Position, Type]]:
    """Yield the floats in a type, each with its offset."""
    if (found := leaves(type, layout, _LARGEST)) is None:
        yield from ((ANYWHERE, each) for each in float_types(type))
    for leaf in found or ():
        if (real := lane_type(leaf.type)).kind is TypeKind.FLOAT:
            for lane in range(max(leaf.type.count, 1)):
                yield Position(leaf.offset + lane * real.bits // 8, 0), real


def _copied_floats(copy: Instruction) -> Iterator[tuple[Position, Type]]:
    """Yield the floats that clang's `!tbaa.struct` lists, which are all but those in arrays and unions."""
    fields = copy.metadata.get("tbaa.struct", Metadata()).operands
    for offset, tag in zip(fields[::3], fields[2::3], strict=False):
        if isinstance(offset, Integer) and isinstance(tag, Metadata):
            yield from ((Position(offset.value, 0), each) for each in REALS if each.text == tag_name(tag))


class Lanes:
    def __init__(self, objects: Objects, declared: Mapping[Argument, Type]) -> None:
        """`declared` has the types of the items of arrays, where a front end knows them."""
        self._objects, self._top = objects, next(iter(objects.controls))
        self._layout = self._top.procedure.module.layout
        self._joined: defaultdict[Hashable, list[tuple[_End, Hashable, _End]]] = defaultdict(list)
        self._seen: defaultdict[Hashable, list[tuple[_End, Type]]] = defaultdict(list)
        self._classes: dict[Hashable, _Class] = {}
        for argument, type in declared.items():
            self._see(self._top, argument, [(ANYWHERE, type)])
        for plan, control in objects.controls.items():
            for instruction in control.instructions:
                self._visit(plan, instruction)

    def of(self, plan: Plan, value: Value, size: int | None, user: Instruction) -> Type:
        """Say what is in the first `size` bytes that an integer holds, or that a pointer points to.

        The answer is a float if they are all of that type. Otherwise it is a packed struct, which repeats if
        it is short of `size`. Its arrays of bytes are where the function shows no float.
        """
        period, floats = self._pattern(_End(plan, value))
        types = {type for _, type in floats}
        repeated = period if types else _BLANK
        length = size if size is not None and size <= _LARGEST else repeated
        used = used_bits(value) if pieces_of(value) is not None else -1
        record = self._record(floats, period, length, used) if 0 < length <= _LARGEST else None
        if len(types) == 1 and (record is None or set(record.elements) == types):
            return types.pop()
        if record is None:
            found = " and ".join(sorted(map(str, types)))
            raise refusal(user, f"it moves floats as plain bytes, and they may be of {found}")
        return record

    def is_cut(self, plan: Plan, value: Value, bits: Iterable[int], user: Instruction) -> bool:
        """Say whether any of these bits of an integer is inside a float or a byte, and not at its start."""
        size = self._layout.store_size(value.type) or 0
        found = self.of(plan, value, size, user)
        if found.kind is TypeKind.FLOAT:
            return any(bit % found.bits for bit in bits)
        floats = [(8 * at.offset, type.bits) for at, type in _floats(found, self._layout)]
        return any(bit % 8 or any(0 < bit - start < width for start, width in floats) for bit in bits)

    def is_moved(self, plan: Plan, pointer: Value) -> bool:
        """Say whether what a pointer points to is copied anywhere as bytes, or as integers."""
        return any(self._joined.get(node) for node in self._nodes(plan, pointer))

    def types_in(self, plan: Plan, value: Value) -> set[Type]:
        """Return the types of the floats that may overlap a value."""
        period, floats = self._pattern(_End(plan, value))
        size = self._size(value.type)
        return {type for offset, type in floats if self._starts(offset, type, period, size)}

    def _starts(self, offset: int, type: Type, period: int, length: int) -> list[int]:
        """Return the places of a float, and of its repeats, that overlap the first `length` bytes."""
        size = self._size(type)
        starts = range((offset + size) % period - size, length, period) if period else [offset]
        return [start for start in starts if -size < start < length]

    def _record(self, floats: Iterable[tuple[int, Type]], period: int, length: int, used: int) -> Type | None:
        """Lay out the floats in `length` bytes, or return None if two of them overlap or one is cut.

        Outside the mask `used`, a shifted integer has zeros in place of what was next to it.
        """
        placed = {
            (start, type)
            for at, type in floats
            for start in self._starts(at, type, period, length)
            if used & shifted((1 << type.bits) - 1, 8 * start)
        }
        fields, filled = [], 0
        for start, type in sorted(placed, key=lambda each: each[0]):
            if not filled <= start <= length - self._size(type):
                return None
            fields += [array_type(start - filled, I8), type]
            filled = start + self._size(type)
        fields.append(array_type(length - filled, I8))
        return struct_type([each for each in fields if each.count or holds_floats(each)], packed=True)

    def _size(self, type: Type) -> int:
        return self._layout.alloc_size(type) or 1

    # Classes

    def _pattern(self, end: _End) -> tuple[int, set[tuple[int, Type]]]:
        """Return the period of the floats around an end, and their offsets from it."""
        offset, period = self._position(end)
        floats: set[tuple[int, Type]] = set()
        for node in self._nodes(end.plan, end.value):
            found = self._classes.get(node) or self._class(node)
            period = gcd(period, found.period)
            floats.update((at - found.origins[node] - offset, type) for at, type in found.floats)
        return period, floats

    def _class(self, first: Hashable) -> _Class:
        found, pending = _Class({first: 0}, 0, set()), [first]
        while pending:
            node = pending.pop()
            self._classes[node], origin = found, found.origins[node]
            for end, type in self._seen[node]:
                offset, stride = self._position(end)
                found.floats.add((origin + offset, type))
                found.period = gcd(found.period, stride)
            for own, other, end in self._joined[node]:
                here, there = self._position(own), self._position(end)
                start = origin + here.offset - there.offset
                if other not in found.origins:
                    found.origins[other] = start
                    pending.append(other)
                found.period = gcd(found.period, here.stride, there.stride, start - found.origins[other])
        return found

    def _nodes(self, plan: Plan, value: Value) -> list[Hashable]:
        if value.type.kind is TypeKind.POINTER:
            return list(self._objects.of(plan, value))
        return [(plan, value)]

    def _position(self, end: _End) -> Position:
        type = end.value.type
        # The parts of an aggregate are summed one by one, and their offsets are not known then.
        is_whole = type.kind is not TypeKind.STRUCT and not any(each.elements for each in type.elements)
        own = START if is_whole else ANYWHERE
        is_pointer = type.kind is TypeKind.POINTER
        offset, stride = self._objects.places.of(end.plan, end.value) if is_pointer else own
        return Position(offset + end.at.offset, gcd(stride, end.at.stride))

    # What the instructions show

    def _is_typed(self, plan: Plan, value: Value) -> bool:
        """Say whether a value's own type is taken to tell what it holds."""
        return holds_floats(value.type)

    def _see(self, plan: Plan, value: Value, floats: Iterable[tuple[Position, Type]]) -> None:
        for at, type in floats:
            for node in self._nodes(plan, value):
                self._seen[node].append((_End(plan, value, at), type))

    def _join(self, *ends: _End) -> None:
        """Note that these hold the same bytes. A typed value only shows their type."""
        bare = [each for each in ends if not self._is_typed(each.plan, each.value)]
        typed = [each.value.type for each in ends if each not in bare]
        floats = [found for type in typed for found in _floats(type, self._layout)]
        members = [(node, each) for each in bare for node in self._nodes(each.plan, each.value)]
        for each in bare:
            self._see(each.plan, each.value, ((at if each.at == START else ANYWHERE, t) for at, t in floats))
        for node, end in members:
            self._joined[node].append((end, *members[0]))
            self._joined[members[0][0]].append((members[0][1], node, end))

    def _visit(self, plan: Plan, user: Instruction) -> None:
        operands = user.operands
        if user.opcode in ("load", "store"):
            value = user if user.opcode == "load" else operands[0]
            if self._is_typed(plan, value):
                self._see(plan, operands[-1], _floats(value.type, self._layout))
            elif value in plan.active:
                self._join(_End(plan, value), _End(plan, operands[-1]))
        elif user in plan.routines:
            for each in addresses_of(plan, user):
                self._see(plan, each, [(ANYWHERE, plan.routines[user].binding.real)])
        elif user.opcode == "getelementptr" and user.element and user.type.kind is TypeKind.POINTER:
            self._see_indexed(plan, user, user.element)
        elif user in plan.calls:
            callee = plan.calls[user].plan
            for formal, actual in zip(callee.procedure.function.arguments, operands, strict=True):
                if actual in plan.active:
                    self._join(_End(plan, actual), _End(callee, formal))
            for _, each in self._objects.links.sources(plan, user) if user in plan.active else ():
                self._join(_End(plan, user), _End(callee, each))
        elif user in plan.work and (pieces := pieces_of(user)) is not None:
            for piece in (each for each in pieces if each.operand in plan.active):
                self._join(_End(plan, piece.operand), _End(plan, user, Position(piece.shift // 8, 0)))
        elif user in plan.work and user.opcode != "ret":
            self._visit_operation(plan, user)

    def _see_indexed(self, plan: Plan, address: Instruction, element: Type) -> None:
        if holds_floats(element):  # with its first index alone, it gives the start of a whole element
            item = Instruction(address.type, address.opcode, address.operands[:2], element=element)
            self._see(plan, item, _floats(element, self._layout))

    def _visit_operation(self, plan: Plan, user: Instruction) -> None:
        """Join all that an operation has derivatives in. Unless it is a plain move, the offsets are lost."""
        pointers = [each for each in user.operands if each in plan.shadowed] if user.callee else []
        values = [each for each in (user, *user.operands) if each in plan.active]
        for each in pointers:
            self._see(plan, each, _copied_floats(user))
        is_copy = (transfer := transfer_of(user)) is not None and bool(transfer.source and transfer.target)
        if is_copy or values:  # a fill says nothing of types
            at = START if is_copy or user.opcode in IN_PLACE else ANYWHERE
            self._join(*(_End(plan, each, at) for each in (*values, *pointers)))
