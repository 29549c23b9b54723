"""What a caller and a callee know of each other when the callee's tape is planned apart.

They speak in *ports*. A port is an argument (for a pointer, the object that it points into), a global,
or one of the four values below. The callee's `Interface` is the same for every call. The `CallContext`
says what one call adds, and calls with equal contexts share one plan.
"""

from __future__ import annotations

from dataclasses import dataclass

from tripcount.ir.model import Argument, Global, Instruction, Type, TypeKind, Undefined, Value, integer_type
from tripcount.memory.calls import holds_pointers
from tripcount.summaries.function import Variant

RESULT = Value(Type(TypeKind.OTHER, "the returned value"))
FOREIGN_READS = Value(Type(TypeKind.OTHER, "memory that code without a body can reach"))
FOREIGN_EFFECTS = Value(Type(TypeKind.OTHER, "whatever code without a body does"))
# Memory that is reached through loaded pointers, or that the callee allocates and lets out. It is also
# a pointer of unknown origin, so that alias analysis can say which of the caller's objects it may be.
INDIRECT = Instruction(Type(TypeKind.POINTER, "ptr", 64), "inttoptr", (Undefined(integer_type(64)),))

Ports = tuple[Value, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Interface:
    variant: Variant
    ports: Ports  # those that can be active
    flows: tuple[tuple[Ports, Ports], ...]  # a derivative can go from any of the first to any of the second
    floats: Ports  # those where floats are seen
    returns_float: bool  # whether its result is a float, or the bits of one
    handed_on: Ports  # the integer arguments that it hands to code with no derivative rule
    reads: Ports
    writes: Ports
    foreign: tuple[str, ...]  # the code without a body that it calls, and that may read anything


@dataclass(frozen=True, slots=True)
class CallContext:
    variant: Variant
    active: frozenset[Value]  # the ports that have adjoints
    floats: frozenset[Value]  # those of them where an integer may be the bits of a float
    intact: frozenset[Value]  # the memory that nothing overwrites or frees after the call
    apart: frozenset[tuple[Value, Value]]  # a written port and an intact one that do not overlap


def is_memory(port: Value) -> bool:
    return holds_pointers(port.type)


def actuals(call: Instruction, port: Value) -> list[Value]:
    """Return the caller's values that a port stands for. For a port in memory they are pointers."""
    if isinstance(port, Argument):
        return [call.operands[port.position]]
    if port is INDIRECT and holds_pointers(call.type):
        return [INDIRECT, call]
    return [call if port is RESULT else port]


def is_named(root: Value) -> bool:
    """Say whether an object is a port of its own."""
    return isinstance(root, Argument | Global) and is_memory(root)
