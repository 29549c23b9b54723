"""This module reads the intrinsics that control scalable and predicated vector loops."""

from __future__ import annotations

from collections.abc import Callable

from tripcount.arith.fold import lt
from tripcount.arith.terms import Term
from tripcount.ir.model import Instruction, Integer, Value
from tripcount.ops.table import operation_of
from tripcount.scev import bits
from tripcount.scev.bits import Bits

_BITS_PER_VSCALE = 64  # of a RISC-V vector register
_RISCV_EIGHTHS = {0: 8, 1: 16, 2: 32, 3: 64, 5: 1, 6: 2, 7: 4}  # of a register in a group, by LMUL's code
LENGTH_INTRINSICS = ("llvm.experimental.get.vector.length.", "llvm.riscv.vsetvli.")


def most_lanes(call: Instruction, vscale: Callable[[], Term]) -> Term | None:
    """Return the greatest length that `get.vector.length`, `vsetvli` or `vsetvlimax` can give."""
    settings = [operand.value for operand in call.operands[-2:] if isinstance(operand, Integer)]
    if len(settings) != 2:
        return None
    if not call.callee_name.startswith("llvm.riscv."):
        factor, is_scalable = settings
        return None if not factor else vscale() * factor if is_scalable else Term(factor)
    width, group = settings
    if width > 3 or group not in _RISCV_EIGHTHS:
        return None
    lanes = _BITS_PER_VSCALE * _RISCV_EIGHTHS[group] // 8 // (8 << width)
    return vscale() * lanes if lanes else None  # a machine need not support so small a group


def active_lane(extract: Instruction, value: Callable[[Value], Bits]) -> Bits | None:
    """Return the result of an `extractelement`, if it takes a fixed lane of `get.active.lane.mask`."""
    mask, lane = extract.operands
    operation = operation_of(mask) if isinstance(mask, Instruction) else None
    if operation is None or operation.name != "llvm.get.active.lane.mask" or not isinstance(lane, Integer):
        return None
    assert isinstance(mask, Instruction)
    base, limit = map(value, mask.operands)
    return bits.from_truth(lt(base.unsigned + lane.value, limit.unsigned))
