"""Opcodes and intrinsics that compute addresses or access memory."""

from __future__ import annotations

from tripcount.ir.model import TypeKind
from tripcount.ops.operation import NO_MEMORY, MemoryEffects, Operation, Site, each, first_operand, pure
from tripcount.ops.values import fits, signed

COPY = MemoryEffects(reads=(1,), writes=(0,), length=2, moves=True)
FILL = MemoryEffects(writes=(0,), length=2, moves=True, data=1)
RELEASE = MemoryEffects(writes=(0,), releases=True)
SAME_OBJECT = MemoryEffects(returns=0)


def _address(at: Site, base: int, *indices: int) -> int | None:
    """Whether an `inbounds` address stays inside its object is left to whoever knows the objects."""
    element, flags, bits = (
        at.instruction.element,
        at.instruction.flags,
        at.layout.index_bits(at.type.address_space),
    )
    assert element is not None
    steps = []  # each index, read as signed and as unsigned, with its stride
    for place, (index, width) in enumerate(zip(indices, at.widths[1:], strict=True)):
        if place and element.kind is TypeKind.STRUCT:
            steps.append((1, 1, at.layout.field_offset(element, index)))
            element = element.elements[index]
            continue
        is_lane = place and element.kind is TypeKind.VECTOR
        element = element.elements[0] if place else element
        if (stride := (at.layout.store_size if is_lane else at.layout.alloc_size)(element)) is None:
            raise NotImplementedError(f"the size of {element} is not a constant")
        extended = signed(index, width)
        steps.append((extended, index if width >= bits else extended % (1 << bits), stride))
    start, offset, unsigned_offset = base % (1 << bits), 0, 0
    for with_sign, unsigned, stride in steps:
        offset, unsigned_offset = offset + with_sign * stride, unsigned_offset + unsigned * stride
        if "nuw" in flags and (unsigned | start + unsigned_offset) >> bits:
            return None
        if ("inbounds" in flags or "nusw" in flags) and not (
            all(fits(number, bits, True) for number in (with_sign, with_sign * stride, offset))
            and fits(start + offset, bits, False)
        ):
            return None
    return base - start + (start + offset) % (1 << bits)


def _access(name: str, effects: MemoryEffects) -> Operation:
    return Operation(name, memory=effects, undefined_if_poison=effects.reads or effects.writes)


OPCODES = (
    pure("getelementptr", _address),
    pure("addrspacecast", None, creates_poison=True),
    Operation("alloca", memory=MemoryEffects(allocates=True), derivative={}),
    _access("load", MemoryEffects(reads=(0,), moves=True)),
    _access("store", MemoryEffects(writes=(1,), moves=True, data=0)),
    _access("atomicrmw", MemoryEffects(reads=(0,), writes=(0,), data=1)),
    _access("cmpxchg", MemoryEffects(reads=(0,), writes=(0,), data=2)),
    *each("fence va_arg"),
)

INTRINSICS = (
    *each("llvm.memcpy llvm.memcpy.inline llvm.memmove", memory=COPY),
    *each("llvm.memcpy.element.unordered.atomic llvm.memmove.element.unordered.atomic", memory=COPY),
    *each("llvm.memset llvm.memset.inline llvm.memset.element.unordered.atomic", memory=FILL),
    *each(
        "llvm.masked.load llvm.masked.gather llvm.masked.expandload",
        memory=MemoryEffects(reads=(0,), lanes=(1,), moves=True, data=2),
    ),
    *each(
        "llvm.masked.store llvm.masked.scatter llvm.masked.compressstore",
        memory=MemoryEffects(writes=(1,), lanes=(2,), moves=True, data=0),
    ),
    *each("llvm.lifetime.start llvm.lifetime.end", memory=RELEASE, derivative={}),
    *each("llvm.ptrmask llvm.threadlocal.address", memory=SAME_OBJECT),
    *each("llvm.launder.invariant.group llvm.strip.invariant.group", memory=SAME_OBJECT, value=first_operand),
    *each("llvm.stacksave llvm.stackrestore llvm.prefetch llvm.objectsize", memory=NO_MEMORY, derivative={}),
    *each("llvm.stackguard llvm.stackprotector", derivative={}),
    *each("llvm.invariant.start llvm.invariant.end", memory=NO_MEMORY, derivative={}),
)
