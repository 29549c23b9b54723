"""This module folds constants and casts, just enough to reveal addresses and settle inlined branches."""

from __future__ import annotations

from tripcount.ir.model import Instruction, Integer, Type, TypeKind, Undefined, Value
from tripcount.memory.addresses import Offsets, is_opcode, is_plain
from tripcount.memory.constants import constant_at, zero_of
from tripcount.ops.evaluate import evaluator
from tripcount.ops.table import OPCODES
from tripcount.ops.values import UndefinedBehaviour
from tripcount.ssa.draft import Draft

_PUNS = ("ptrtoint", "inttoptr", "bitcast")
_NEUTRAL = ("add", "sub", "getelementptr")  # those that a second operand of 0 leaves as they are
_PIECES = 20  # how far a truncation looks into a value that was put together from pieces


def fold(draft: Draft) -> bool:
    """Fold each instruction once, in order, and return whether anything changed."""
    offsets = Offsets(draft.layout)
    for instruction in draft.instructions():
        if instruction.opcode == "phi":
            continue
        draft.resolve_operands(instruction)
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
        case (Integer(), Integer()) if type.kind is TypeKind.INTEGER:
            return _constant(draft, instruction)
        case (pointer, Integer(value=0)) if opcode == "icmp" and instruction.predicate in ("eq", "ne"):
            base, offset = offsets.of(pointer)
            if is_opcode(base, "alloca") and not offset and not base.type.address_space:
                return Integer(type, int(instruction.predicate == "ne"))
        case (source, Integer(value=0)) if opcode in _NEUTRAL and instruction not in draft.originals:
            return source if source.type == type else None
        case (Integer(),) if opcode in ("zext", "sext"):
            return _constant(draft, instruction)
        case (source,) if opcode == "trunc" and type.is_scalar:
            return _piece(source, 0, type, _PIECES)
        case (source,) if opcode in _PUNS and instruction not in draft.originals:
            return _unpunned(source, type)
    return None


def _constant(draft: Draft, instruction: Instruction) -> Integer | None:
    """Evaluate an opcode on integers. One that gives poison or has undefined behaviour stays as it is."""
    operation = OPCODES.get(instruction.opcode)
    if operation is None or (evaluate := evaluator(operation, instruction, draft.layout)) is None:
        return None
    try:
        number = evaluate([each.value for each in instruction.operands if isinstance(each, Integer)])
    except UndefinedBehaviour:
        return None
    return None if number is None else Integer(instruction.type, number)


def _unpunned(source: Value, type: Type) -> Value | None:
    """Fold a cast of `source` to `type` if it undoes another cast, or if `source` is undef or zero."""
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
    """Find an existing value that equals `trunc (lshr value, low) to type`, through `depth` instructions."""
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
