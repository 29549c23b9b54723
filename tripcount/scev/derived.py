"""This module finds a header phi that is always the sum or difference of two others.

    gap = high - low;  while (gap > 1) { ...; gap = high - low; }

Such a phi needs no variable of its own, and without one the loop's tests are about the other two.
"""

from __future__ import annotations

from collections.abc import Callable

from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Function, Instruction, Undefined, Value
from tripcount.scev import bits
from tripcount.scev.bits import Bits


def derived_phi(
    phi: Instruction, loop: NaturalLoop, function: Function, value: Callable[[Value], Bits]
) -> Bits | None:
    """Return `phi` in terms of the other phis of its header, if it is derived from two of them."""
    if len(loop.entries) != 1 or len(loop.latches) != 1:
        return None

    def incoming(each: Instruction, block: str) -> Value:
        return each.operands[each.labels.index(block)]

    (entry,), (latch,) = loop.entries, loop.latches
    step = incoming(phi, latch)
    if (
        not isinstance(step, Instruction)
        or step.opcode not in ("add", "sub")
        or step.block not in loop.blocks
    ):
        return None
    if not all(
        isinstance(operand, Instruction) and operand.block in loop.blocks for operand in step.operands
    ):
        return None
    carriers = {incoming(other, latch): other for other in function.blocks[loop.header].phis}
    if not all(operand in carriers for operand in step.operands):
        return None
    a, b = (carriers[operand] for operand in step.operands)
    starts = [incoming(each, entry) for each in (phi, a, b)]
    if any(isinstance(start, Undefined) for start in starts):
        return None
    own, first = value(starts[0]), bits.ring(step.opcode, value(starts[1]), value(starts[2]), step.flags)
    if own.term is not first.term:
        return None
    # A flag of the step holds of the phi only if the first value has the same reading.
    kept = {
        flag for flag, signed in (("nsw", True), ("nuw", False)) if own.read(signed) is first.read(signed)
    }
    return bits.ring(step.opcode, value(a), value(b), step.flags & kept)
