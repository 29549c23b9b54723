"""Constant address arithmetic, and where the parts of a type lie."""

from __future__ import annotations

from dataclasses import dataclass

from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Instruction, Integer, Metadata, Type, TypeKind, Undefined, Value, integer_type

FIRST_PAGE = 4096  # no object has an address below this


@dataclass(frozen=True, slots=True)
class Leaf:
    """A part of a type that is not a struct or an array."""

    path: tuple[int, ...]
    offset: int
    type: Type


def is_aggregate(type: Type) -> bool:
    return type.kind is TypeKind.STRUCT or type.kind is TypeKind.ARRAY


def is_plain(access: Instruction) -> bool:
    """Say whether a load, a store or a memory intrinsic is neither volatile nor atomic."""
    if access.opcode == "call":
        volatile = access.operands[3]
        return isinstance(volatile, Integer) and not volatile.value and ".atomic" not in access.callee_name
    return "volatile" not in access.flags and "atomic" not in access.flags


def accessed_type(access: Instruction) -> Type:
    """Return the type that a load or a store moves."""
    return access.type if access.opcode == "load" else access.operands[0].type


def is_opcode(value: Value, *opcodes: str) -> bool:
    return isinstance(value, Instruction) and value.opcode in opcodes


def is_bare_number(address: Value) -> bool:
    """Say whether an address is null or a small constant, as that of an empty `Vec` is in Rust."""
    is_cast = isinstance(address, Instruction) and address.opcode == "inttoptr"
    number = address.operands[0] if isinstance(address, Instruction) and is_cast else address
    return isinstance(number, Integer) and number.value < FIRST_PAGE


def member(type: Type, index: int, layout: DataLayout) -> tuple[Type, int] | None:
    """Return the type and the offset of a field or an element."""
    if type.kind is TypeKind.STRUCT:
        if layout.store_size(type) is None:
            return None
        return type.elements[index], layout.field_offset(type, index)
    size = layout.alloc_size(type.elements[0])
    if size is None or (type.kind is TypeKind.VECTOR and size * 8 != type.elements[0].bits):
        return None
    return type.elements[0], index * size


def member_at(type: Type, path: tuple[int, ...], layout: DataLayout) -> tuple[Type, int] | None:
    offset = 0
    for index in path:
        found = member(type, index, layout)
        if found is None:
            return None
        type, offset = found[0], offset + found[1]
    return type, offset


def leaves(type: Type, layout: DataLayout, limit: int) -> list[Leaf] | None:
    """List the leaves of `type` by address, or None if there are over about `limit` or sizes vary."""
    if layout.store_size(type) is None:
        return None
    found, pending, budget = [], [Leaf((), 0, type)], 2 * limit
    while pending:
        part = pending.pop()
        if not is_aggregate(part.type):
            found.append(part)
            continue
        count = part.type.count if part.type.kind is TypeKind.ARRAY else len(part.type.elements)
        budget -= count
        if budget < 0:
            return None
        for index in reversed(range(count)):
            if inner := member(part.type, index, layout):
                pending.append(Leaf((*part.path, index), part.offset + inner[1], inner[0]))
    return found


def step(pointer: Value, layout: DataLayout) -> tuple[Value, int] | None:
    """Return the operand that `pointer` is a constant number of bytes from, and that number."""
    if not isinstance(pointer, Instruction) or pointer.type.kind is not TypeKind.POINTER:
        return None
    if pointer.opcode == "bitcast":
        return pointer.operands[0], 0
    if pointer.opcode != "getelementptr" or pointer.element is None:
        return None
    base, *indices = pointer.operands
    path = tuple(index.signed for index in indices if isinstance(index, Integer))
    if len(path) < len(indices):
        return None
    if not any(path):
        return base, 0
    stride, inner = layout.alloc_size(pointer.element), member_at(pointer.element, path[1:], layout)
    if stride is None or inner is None:
        return None
    return base, wrapped(path[0] * stride + inner[1], pointer.type, layout)


def offset_from(base: Value, offset: int | None) -> Value:
    """Make a pointer that is `offset` bytes from `base`, or for None any number, to ask questions about."""
    if offset == 0:
        return base
    word = integer_type(base.type.bits)
    index = Undefined(word) if offset is None else Integer(word, offset % (1 << word.bits))
    # It is in no block, as a constant expression is, so alias analysis looks through it.
    return Instruction(base.type, "getelementptr", (base, index), element=integer_type(8))


def load_like(model: Instruction, pointer: Value, tbaa: Metadata | None, block: str) -> Instruction:
    """Make a load from `pointer` to ask questions about. It has the type and the wording of `model`."""
    load = Instruction(model.type, "load", (pointer,), block=block, metadata={"tbaa": tbaa} if tbaa else {})
    load.text, load.location = model.text, model.location
    return load


def wrapped(offset: int, pointer: Type, layout: DataLayout) -> int:
    """Return the signed reading of an offset in the width of a pointer's index."""
    half = 1 << (layout.index_bits(pointer.address_space) - 1)
    return (offset + half) % (2 * half) - half


class Offsets:
    """Splits pointers into a base and a constant number of bytes, and remembers the answers."""

    def __init__(self, layout: DataLayout) -> None:
        self._layout = layout
        self._known: dict[Value, tuple[Value, int]] = {}

    def of(self, pointer: Value) -> tuple[Value, int]:
        chain = []
        while pointer not in self._known and (found := step(pointer, self._layout)):
            chain.append((pointer, found[1]))
            pointer = found[0]
        base, offset = self._known.get(pointer, (pointer, 0))
        for derived, distance in reversed(chain):
            offset = wrapped(offset + distance, derived.type, self._layout)
            self._known[derived] = base, offset
        return base, offset


def allocated_size(alloca: Instruction, layout: DataLayout) -> int | None:
    """Return the bytes of an alloca, if they are a constant."""
    size = layout.alloc_size(alloca.element) if alloca.element else None
    if size is None or not alloca.operands:
        return size
    count = alloca.operands[0]
    return size * count.value if isinstance(count, Integer) else None
