"""What a caller and a callee know of each other when the callee's tape is planned apart.

They speak in *ports*. A port is an argument (for a pointer, the object that it points into), a global,
or one of the four values below. The callee's `Interface` is the same for every call. The `CallContext`
says what one call adds, and calls with equal contexts share one plan.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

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


class Evidence(IntEnum):
    """This is what is known of the floats at a port. They are in order, so that `max` gives the most."""

    NONE = 0
    COPIED = 1  # the memory is copied as bytes, which may be anything
    FLOATS = 2  # the memory holds floats, though not where integers are declared
    UNDECLARED = 3  # it holds floats, perhaps where integers are declared
    BITS = 4  # any integer there may be the bits of a float


@dataclass(frozen=True, slots=True)
class Moves:
    """This is what a function would do with a float's bits, if it were handed some as integers."""

    flows: tuple[tuple[Value, Ports], ...]  # they can go from the first to any of the second
    untyped: frozenset[Value]  # the memory in which it accesses integers that are not declared as such
    copies: tuple[Ports, ...]  # the groups of ports that it copies to one another


@dataclass(frozen=True, eq=False, slots=True)
class Interface:
    variant: Variant
    ports: Ports  # those that can be active
    flows: tuple[tuple[Ports, Ports], ...]  # a derivative can go from any of the first to any of the second
    floats: Mapping[Value, Evidence]  # what it shows of its ports
    moves: Moves
    reads: Ports
    writes: Ports
    frees: bool  # whether it may free memory that it did not allocate
    foreign: tuple[str, ...]  # the code without a body that it calls, and that may read anything


@dataclass(frozen=True, slots=True)
class CallContext:
    variant: Variant
    active: frozenset[Value]  # the ports that have adjoints
    floats: frozenset[tuple[Value, Evidence]]  # what the caller knows of those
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
