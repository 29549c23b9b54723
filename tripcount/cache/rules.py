"""What the table of operations means for a reverse pass: where derivatives go, and what they read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from tripcount.ir.model import Instruction, Integer, Opaque, Type, TypeKind, Value, integer_type
from tripcount.memory.calls import Calls, has_effective_bundle
from tripcount.ops.memory import COPY
from tripcount.ops.operation import Own as Own
from tripcount.ops.operation import Read
from tripcount.ops.routines import Binding
from tripcount.ops.table import operation_of

Rule = Mapping[int, tuple[Read, ...]]  # for each operand that has a derivative, what that derivative reads

# These are `memory(none)`, but their results depend on the frame, or on what the optimiser sees around them.
_TIED_TO_PLACE = (
    *("llvm.frameaddress", "llvm.returnaddress", "llvm.addressofreturnaddress", "llvm.sponentry"),
    *("llvm.localaddress", "llvm.objectsize", "llvm.eh.", "llvm.coro.", "llvm.experimental.gc."),
)


@dataclass(frozen=True, slots=True)
class Transfer:
    """This describes an operation on memory."""

    source: Value | None = None  # the address that is read
    target: Value | None = None  # the address that is written, which for `realloc` is its result
    value: Value | None = None  # what is stored, or what a masked load passes through
    extent: tuple[Value, ...] = ()  # lengths and masks


@dataclass(frozen=True, slots=True)
class RoutineCall:
    """This is the reverse work of a call to a routine of linear algebra. Names are those of parameters."""

    binding: Binding
    active: tuple[str, ...]  # the inputs whose adjoints are added to
    cleared: tuple[str, ...]  # the outputs in memory that have adjoints

    @property
    def reads(self) -> list[str]:
        """The reverse reads these parameters, and the addresses of those that have adjoints."""
        floats = (each for name in self.active for each in self.binding.routine.reads(name))
        return [*self.binding.integers, *dict.fromkeys(floats)]


def function_name(call: Instruction) -> str | None:
    """Return the mathematical function that a call computes, whatever the precision or vector width."""
    if call.callee is None or rule_of(call) is None or (operation := operation_of(call)) is None:
        return None
    return operation.name.removeprefix("llvm.").removeprefix("experimental.constrained.")


def rule_of(instruction: Instruction) -> Rule | None:
    """Return None for memory operations, phis, inert calls and whatever has no known derivative."""
    if _is_replication(instruction):
        return {0: ()}
    if is_null_offset(instruction):
        return {1: ()}
    operation = operation_of(instruction)
    if (
        operation is None
        or operation.derivative is None
        or not (operation.derivative or operation.repeatable)
    ):
        return None
    return {
        position: (*partial.reads, *operation.lanes) for position, partial in operation.derivative.items()
    }


def _is_replication(product: Instruction) -> bool:
    """Say whether a product lays copies of a narrow value side by side, as `x << 32 | x` does."""
    match product.opcode, product.operands:
        case "mul", (Instruction(opcode="zext", operands=(narrow,)), Integer(value=factor)):
            return not any(factor & factor << distance for distance in range(1, narrow.type.bits))
    return False


def is_null_offset(address: Instruction) -> bool:
    """Say whether a getelementptr only makes a pointer of an integer, by adding it to null."""
    if address.opcode != "getelementptr" or len(address.operands) != 2:
        return False
    return isinstance(address.operands[0], Integer) and address.element == integer_type(8)


def transfer_of(instruction: Instruction) -> Transfer | None:
    """Describe an instruction that moves data, or that adds a float to memory, which is as linear."""
    operation = operation_of(instruction)
    if operation is None or (memory := operation.memory) is None:
        return None
    if not memory.moves and instruction.predicate not in ("fadd", "fsub", "xchg"):
        return None
    operands = instruction.operands
    if memory.allocates:
        return Transfer(operands[0], instruction, None, operands[1:])
    source, target = (operands[each[0]] if each else None for each in (memory.reads, memory.writes))
    extent = tuple(operands[n] for n in (memory.length, *memory.lanes) if n is not None)
    return Transfer(source, target, None if memory.data is None else operands[memory.data], extent)


def is_copy(call: Instruction) -> bool:
    """Say whether a call copies bytes, with the operands of `memmove`."""
    effects = operation.memory if (operation := operation_of(call)) else None
    places = effects and (effects.reads, effects.writes, effects.length)
    return places == (COPY.reads, COPY.writes, COPY.length)


def is_repeatable(call: Instruction, calls: Calls) -> bool:
    """Say whether a call has no effect, and gives the same result for the same arguments at any time."""
    if isinstance(call.callee, Opaque) or calls.has(call, "convergent") or has_effective_bundle(call):
        return False
    if call.callee_name.startswith(_TIED_TO_PLACE):
        return False
    if (operation := calls.operation(call)) is not None and operation.repeatable:
        return True
    if calls.copies_an_argument(call):
        return False
    callee = calls.callee(call)
    effects = (each.attributes.get("memory") for each in (call, callee) if each is not None)
    return not call.bundles and any(text in ("none", "errnomem: write") for text in effects)


def holds_floats(type: Type) -> bool:
    return type.kind is TypeKind.FLOAT or any(map(holds_floats, type.elements))


def holds_integers(type: Type) -> bool:
    return type.kind is TypeKind.INTEGER or any(map(holds_integers, type.elements))


def may_carry_floats(type: Type) -> bool:
    """Say whether a type is wide enough to hold a whole float."""
    if type.kind is TypeKind.INTEGER:
        return type.bits >= 16
    return type.kind is TypeKind.FLOAT or any(map(may_carry_floats, type.elements))
