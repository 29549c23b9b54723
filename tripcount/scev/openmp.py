"""OpenMP's static schedule: the runtime is handed a whole range, and writes back this thread's part."""

from __future__ import annotations

from collections.abc import Callable

from tripcount.arith.terms import Term
from tripcount.ir.model import Instruction, Value
from tripcount.scev.bits import Bits

LOWER, UPPER, STRIDE, INCREMENT = 4, 5, 6, 7  # argument positions; the first three are pointers
_NAMES = {LOWER: "omp.lower", UPPER: "omp.upper", STRIDE: "omp.stride"}


def is_static_init(call: Instruction) -> bool:
    return call.callee_name.startswith("__kmpc_for_static_init_") and len(call.operands) == 9


def bound_name(writer: Instruction, address: Term, value: Callable[[Value], Bits]) -> str:
    """The name of what the runtime wrote at `address`, or ""."""
    if is_static_init(writer):
        for position, name in _NAMES.items():
            if value(writer.operands[position]).term is address:
                return name
    return ""
