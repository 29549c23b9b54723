"""Which values hold pointers, and which operands a pointer is made from."""

from __future__ import annotations

from tripcount.ir.model import Instruction, Type, TypeKind
from tripcount.memory.calls import Calls

MOVES = (
    *("phi", "freeze", "bitcast", "select", "extractvalue", "insertvalue"),
    *("extractelement", "insertelement", "shufflevector"),
)


def has_pointers(type: Type) -> bool:
    return type.kind is TypeKind.POINTER or any(map(has_pointers, type.elements))


def based_on(pointer: Instruction, calls: Calls) -> list[int] | None:
    """Return the positions of the operands that a pointer is made from, or None if it is a new one."""
    if pointer.opcode == "getelementptr":
        return [0]
    if pointer.opcode in MOVES:
        return [n for n, operand in enumerate(pointer.operands) if has_pointers(operand.type)]
    position = None if pointer.callee is None else calls.returned_argument(pointer)
    return None if position is None or (is_masked(pointer) and pointer.type.elements) else [position]


def is_allocation(pointer: Instruction, calls: Calls) -> bool:
    return pointer.opcode == "alloca" or (pointer.callee is not None and calls.allocates(pointer))


def is_masked(pointer: Instruction) -> bool:
    """Say whether a pointer is an aligned one. Its shadow is aligned otherwise, so it moves by as much."""
    return pointer.callee_name.startswith("llvm.ptrmask.")
