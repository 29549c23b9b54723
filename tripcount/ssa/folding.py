"""Just enough folding to reveal addresses and to settle the branches of inlined code."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping

from tripcount.ir.model import Instruction, Integer, Type, TypeKind, Undefined, Value
from tripcount.memory.addresses import Offsets, is_opcode, is_plain
from tripcount.memory.constants import constant_at, zero_of
from tripcount.ssa.draft import Draft

_ARITHMETIC: Mapping[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}
_ORDERS: Mapping[str, Callable[[int, int], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
_PUNS = ("ptrtoint", "inttoptr", "bitcast")
_PIECES = 20  # how far a truncation looks into a value that was put together from pieces


def fold(draft: Draft) -> bool:
    offsets = Offsets(draft.layout)
    for instruction in draft.instructions():
        if instruction.opcode == "phi":
            continue
        instruction.operands = tuple(map(draft.resolve, instruction.operands))
        if (value := _folded(draft, offsets, instruction)) is not None:
            draft.replace(instruction, value)
    return draft.commit()


def _folded(draft: Draft, offsets: Offsets, instruction: Instruction) -> Value | None:
    type, opcode = instruction.type, instruction.opcode
    match instruction.operands:
        case (address,) if opcode == "load":
            return constant_at(draft.module, *offsets.of(address), type) if is_plain(instruction) else None
        case (Integer(value=condition), if_true, if_false) if opcode == "select":
            return if_true if condition else if_false
        case (Integer() as left, Integer() as right):
            number = (
                _compared(instruction.predicate, left, right)
                if opcode == "icmp"
                else _computed(opcode, left, right)
            )
            return None if number is None else Integer(type, number % (1 << type.bits))
        case (pointer, Integer(value=0)) if opcode == "icmp" and instruction.predicate in ("eq", "ne"):
            base, offset = offsets.of(pointer)
            if is_opcode(base, "alloca") and not offset and not base.type.address_space:
                return Integer(type, int(instruction.predicate == "ne"))
        case (Integer() as source,) if opcode in ("zext", "sext"):
            return Integer(type, (source.signed if opcode == "sext" else source.value) % (1 << type.bits))
        case (source,) if opcode == "trunc" and type.is_scalar:
            return _piece(source, 0, type, _PIECES)
        case (source,) if opcode in _PUNS and instruction not in draft.originals:
            return _unpunned(source, type)
    return None


def _compared(predicate: str, left: Integer, right: Integer) -> int:
    pair = (left.signed, right.signed) if predicate[0] == "s" else (left.value, right.value)
    return int(_ORDERS[predicate[-2:]](*pair))


def _computed(opcode: str, left: Integer, right: Integer) -> int | None:
    match opcode:
        case "udiv" | "urem" if right.value:
            return left.value // right.value if opcode == "udiv" else left.value % right.value
        case "shl" if right.value < left.type.bits:
            return left.value << right.value
        case "lshr" | "ashr" if right.value < left.type.bits:
            return (left.value if opcode == "lshr" else left.signed) >> right.value
    return _ARITHMETIC[opcode](left.value, right.value) if opcode in _ARITHMETIC else None


def _unpunned(source: Value, type: Type) -> Value | None:
    """A cast that undoes a cast, or that has nothing to convert."""
    if isinstance(source, Undefined):
        return Undefined(type)
    if isinstance(source, Integer) and not source.value and type.kind is not TypeKind.OTHER:
        return zero_of(type)
    if isinstance(source, Instruction) and source.opcode in _PUNS:
        inner = source.operands[0]
        if inner.type == type and (source.opcode == "bitcast" or source.type.bits == type.bits):
            return inner
    return None


def _piece(value: Value, low: int, type: Type, depth: int) -> Value | None:
    """An existing value that equals the bits of `value` from `low` up, as many as `type` has."""
    high = low + type.bits
    if isinstance(value, Integer):
        return Integer(type, (value.value >> low) % (1 << type.bits))
    if not low and value.type == type:
        return value
    if not isinstance(value, Instruction) or not depth:
        return None
    match value.opcode, value.operands:
        case "zext", (source,) if low >= source.type.bits:
            return Integer(type, 0)
        case "zext", (source,) if high <= source.type.bits:
            return _piece(source, low, type, depth - 1)
        case "shl", (source, Integer(value=shift)) if high <= shift < value.type.bits:
            return Integer(type, 0)
        case "shl", (source, Integer(value=shift)) if shift <= low:
            return _piece(source, low - shift, type, depth - 1)
        case "lshr", (source, Integer(value=shift)) if high + shift <= value.type.bits:
            return _piece(source, low + shift, type, depth - 1)
        case "or", (left, right):
            pieces = _piece(left, low, type, depth - 1), _piece(right, low, type, min(depth - 1, 2))
            for zero, other in (pieces, pieces[::-1]):
                if isinstance(zero, Integer) and not zero.value:
                    return other
    return None
