"""What the table of operations means for a reverse pass: where derivatives go, and what they read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from tripcount.ir.model import Instruction, Opaque, Type, TypeKind
from tripcount.memory.calls import Calls
from tripcount.ops.operation import Own as Own
from tripcount.ops.operation import Read
from tripcount.ops.table import operation_of

Rule = Mapping[int, tuple[Read, ...]]  # for each operand that has a derivative, what that derivative reads


@dataclass(frozen=True, slots=True)
class Transfer:
    """This describes an operation on memory. Positions are those of operands."""

    source: int | None = None  # the address that is read
    target: int | None = None  # the address that is written
    value: int | None = None  # what is stored, or what a masked load passes through
    extent: tuple[int, ...] = ()  # lengths and masks


def function_name(call: Instruction) -> str | None:
    """Return the mathematical function that a call computes, whatever the precision or vector width."""
    if call.callee is None or rule_of(call) is None or (operation := operation_of(call)) is None:
        return None
    return operation.name.removeprefix("llvm.").removeprefix("experimental.constrained.")


def rule_of(instruction: Instruction) -> Rule | None:
    """Return None for memory operations, phis, inert calls and whatever has no known derivative."""
    operation = operation_of(instruction)
    if (
        operation is None
        or operation.derivative is None
        or not (operation.derivative or operation.repeatable)
    ):
        return None
    return {position: partial.reads for position, partial in operation.derivative.items()}


def transfer_of(instruction: Instruction) -> Transfer | None:
    """Describe an instruction that moves data, or that adds a float to memory, which is as linear."""
    operation = operation_of(instruction)
    if operation is None or (memory := operation.memory) is None:
        return None
    if not memory.moves and instruction.predicate not in ("fadd", "fsub", "xchg"):
        return None
    source, target = (positions[0] if positions else None for positions in (memory.reads, memory.writes))
    extent = tuple(position for position in (memory.length, memory.mask) if position is not None)
    return Transfer(source, target, memory.data, extent)


def is_inert(call: Instruction) -> bool:
    """Say whether a call is made for its effects, and passes no derivative on whatever it is handed."""
    operation = operation_of(call)
    return operation is not None and operation.derivative == {} and not operation.repeatable


def is_repeatable(call: Instruction, calls: Calls) -> bool:
    """Say whether a call has no effect, and gives the same result for the same arguments at any time."""
    if isinstance(call.callee, Opaque) or calls.has(call, "convergent"):
        return False
    if (operation := calls.operation(call)) is not None and operation.repeatable:
        return True
    callee = calls.callee(call)
    effects = (each.attributes.get("memory") for each in (call, callee) if each is not None)
    return not call.bundles and any(text in ("none", "errnomem: write") for text in effects)


def holds_floats(type: Type) -> bool:
    return type.kind is TypeKind.FLOAT or any(map(holds_floats, type.elements))


def may_carry_floats(type: Type) -> bool:
    """Compilers move floats about as integers of the same width."""
    if type.kind is TypeKind.INTEGER:
        return type.bits >= 16
    return type.kind is TypeKind.FLOAT or any(map(may_carry_floats, type.elements))
