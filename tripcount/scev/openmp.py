"""In OpenMP's static schedule, the runtime is handed a whole range and writes back this thread's part."""

from __future__ import annotations

from collections.abc import Callable

from tripcount.arith.terms import Term
from tripcount.ir.model import Instruction, Integer, Value
from tripcount.scev.bits import Bits

_SCHEDULE, LOWER, UPPER, STRIDE, INCREMENT = 2, 4, 5, 6, 7  # argument positions; the bounds are by pointer
_NAMES = {LOWER: "omp.lower", UPPER: "omp.upper", STRIDE: "omp.stride"}
BOUND_NAMES = _NAMES[LOWER], _NAMES[UPPER]
_UNCHUNKED = 34  # the runtime's `kmp_sch_static`
_MODIFIERS = 3 << 29  # monotonic and nonmonotonic


def is_static_init(call: Instruction) -> bool:
    return call.callee_name.startswith("__kmpc_for_static_init_") and len(call.operands) == 9


def is_static_fini(call: Instruction) -> bool:
    return call.callee_name == "__kmpc_for_static_fini"


def is_unchunked(call: Instruction) -> bool:
    """Say whether each thread of the team gets one part of a range that has a step of 1."""
    schedule, step = call.operands[_SCHEDULE], call.operands[INCREMENT]
    if not isinstance(schedule, Integer) or not isinstance(step, Integer):
        return False
    return schedule.value & ~_MODIFIERS == _UNCHUNKED and step.value == 1


def bound_name(writer: Instruction, address: Term, value: Callable[[Value], Bits]) -> str:
    """Return the name of what the runtime wrote at `address`, or ""."""
    if is_static_init(writer):
        for position, name in _NAMES.items():
            if value(writer.operands[position]).term is address:
                return name
    return ""
