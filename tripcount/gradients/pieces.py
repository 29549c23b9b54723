"""Describes the integer operations that only move runs of bits about.

Compilers pass a struct of two floats as one `i64`, and take it apart with shifts and masks. The adjoints go
back along the same ways, provided that no float is cut.
"""

from __future__ import annotations

from typing import NamedTuple

from tripcount.gradients.code import Code
from tripcount.ir.model import Instruction, Integer, TypeKind, Value

_DEEPEST = 8  # operations that are looked through for bits that are 0


class Piece(NamedTuple):
    """The bits of `operand` under `mask` are in the result, `shift` bits further left."""

    operand: Value
    mask: int
    shift: int = 0

    @property
    def moved(self) -> int:
        return shifted(self.mask, self.shift)

    def share(self, code: Code, adjoint: Value) -> Value:
        """Return the operand's part of the result's adjoint."""
        own = code.op("and", adjoint, self.moved)
        own = code.op("lshr", own, self.shift) if self.shift > 0 else own
        own = code.resize(own, self.operand.type)
        return code.op("shl", own, -self.shift) if self.shift < 0 else own


def shifted(mask: int, left: int) -> int:
    return mask << left if left >= 0 else mask >> -left


def edges(mask: int) -> list[int]:
    """Return the bits at which a run of ones starts or has ended."""
    changes = mask ^ mask << 1
    return [bit for bit in range(changes.bit_length()) if changes >> bit & 1]


def pieces_of(user: Value, depth: int = _DEEPEST) -> list[Piece] | None:
    """Return the pieces that make up a result, whose other bits are 0. Return None if it is not made so."""
    if not isinstance(user, Instruction) or user.type.kind is not TypeKind.INTEGER or not depth:
        return None
    width, kept = user.type.bits, (1 << user.type.bits) - 1
    moves: list[tuple[Value, int]]
    is_intrinsic = user.callee_name.startswith("llvm.")
    match user.callee_name.rpartition(".")[0] if is_intrinsic else user.opcode, user.operands:
        case (("trunc" | "zext" | "or"), operands):
            moves = [(each, 0) for each in operands]
        case "and", (operand, Integer(value=mask)):
            moves, kept = [(operand, 0)], mask
        case (("shl" | "lshr") as name, (operand, Integer(value=count))) if count < width:
            moves = [(operand, count if name == "shl" else -count)]
        case "mul", (operand, Integer(value=factor)):
            moves = [(operand, bit) for bit in range(width) if factor >> bit & 1]
        case (("llvm.fshl" | "llvm.fshr") as name, (high, low, Integer(value=count))) if 0 < count < width:
            count = count if name == "llvm.fshl" else width - count
            moves = [(high, count), (low, count - width)]
        case _:
            return None
    pieces, filled = [], 0
    for operand, shift in moves:
        piece = Piece(operand, used_bits(operand, depth - 1) & shifted(kept, -shift), shift)
        if shift % 8 or piece.moved & filled:
            return None
        pieces.append(piece)
        filled |= piece.moved
    return pieces


def used_bits(value: Value, depth: int = _DEEPEST) -> int:
    """Return a mask of the bits of an integer that may be set."""
    if isinstance(value, Integer):
        return value.value
    found = pieces_of(value, depth)
    return (1 << value.type.bits) - 1 if found is None else sum(piece.moved for piece in found)
