"""This module says what a call may do to memory, from the table of operations and from attributes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Flag
from functools import cached_property, reduce
from operator import and_, or_

from tripcount.cfg.returns import has_attribute, is_builtin, returns_twice
from tripcount.ir.model import (
    Attributes,
    Function,
    Global,
    Instruction,
    Module,
    Type,
    TypeKind,
    Value,
    integer_type,
)
from tripcount.memory.streams import Streams
from tripcount.ops.allocators import REPLACEABLE
from tripcount.ops.blas import with_wide_integers
from tripcount.ops.libm import SIGN_OF_GAMMA
from tripcount.ops.operation import MemoryEffects, Operation
from tripcount.ops.routines import Binding
from tripcount.ops.runtime import SEEDED, STATE_SETTERS
from tripcount.ops.streams import WIDEN
from tripcount.ops.table import LIBRARY, fits_signature, operation_of
from tripcount.ops.values import lane_type

# Any other operand bundle may read and write all memory. Julia's only keeps objects alive.
INERT_BUNDLES = frozenset({"funclet", "kcfi", "ptrauth", "convergencectrl", "jl_roots"})


class Mode(Flag):
    NONE = 0
    READ = 1
    WRITE = 2
    READWRITE = 3


@dataclass(frozen=True, slots=True)
class Permission:
    """This is how a `memory` attribute lets a call access each kind of memory."""

    arguments: Mode = Mode.READWRITE
    errno: Mode = Mode.READWRITE
    other: Mode = Mode.READWRITE
    inaccessible: Mode = Mode.READWRITE  # what only code outside the module can get at

    def __and__(self, limit: Permission) -> Permission:
        return Permission(
            self.arguments & limit.arguments,
            self.errno & limit.errno,
            self.other & limit.other,
            self.inaccessible & limit.inaccessible,
        )

    @property
    def beyond_arguments(self) -> Mode:
        return self.errno | self.other | self.inaccessible

    @property
    def anywhere(self) -> Mode:
        return self.arguments | self.beyond_arguments


def holds_pointers(type: Type) -> bool:
    """Say whether a value is a pointer or a vector of them."""
    return lane_type(type).kind is TypeKind.POINTER


def has_effective_bundle(call: Instruction) -> bool:
    """Say whether a call has an operand bundle that may do something of its own."""
    return call.callee_name != "llvm.assume" and any(tag not in INERT_BUNDLES for tag, _ in call.bundles)


class Calls:
    def __init__(self, module: Module) -> None:
        self._module, self.streams = module, Streams(module)
        self._operations: dict[Instruction, Operation | None] = {}

    @cached_property
    def _defined(self) -> frozenset[str]:
        return frozenset(self._module.defined)

    def is_defined(self, name: str) -> bool:
        return name in self._defined

    def callee(self, call: Instruction) -> Function | None:
        return self._module.functions.get(call.callee_name)

    def operation(self, call: Instruction) -> Operation | None:
        """Return the table's entry for the callee, unless the program has its own function of that name."""
        if call not in self._operations:
            self._operations[call] = self._operation(call)
        return self._operations[call]

    def _operation(self, call: Instruction) -> Operation | None:
        operation = operation_of(call, self._defined)
        if operation is not None and not is_builtin(self._module, call):
            return replace(operation, memory=None) if operation.name in REPLACEABLE else None
        if isinstance(call.callee, Instruction) and self.streams.is_standard(call.callee):
            operation = WIDEN if fits_signature(WIDEN, call) else None
        if operation is None or (effects := operation.memory) is None:
            return operation
        if operation.binding is not None and self._has_wide_integers(call, operation.binding):
            return with_wide_integers(operation)
        if operation.name == "lgamma" and SIGN_OF_GAMMA in self._module.variables:
            return replace(operation, memory=None, repeatable=False)
        if operation.name in SEEDED and any(name in self._module.functions for name in STATE_SETTERS):
            return replace(operation, memory=None)
        if effects.takes_list and self.streams.may_store_count(call.operands[effects.format or 0]):
            return replace(operation, memory=None)
        is_output = effects.prints or effects.format is not None
        if is_output and not self.streams.is_plain_output(call, effects):
            # A stream buffer in C++ is any code at all, which may have a derivative.
            return replace(operation, memory=None) if operation.name in LIBRARY else None
        return operation

    def writes_foreign_stream(self, call: Instruction) -> bool:
        """Say whether a call would be known to the table, if its stream were one of the library's own."""
        operation = operation_of(call, self._defined) if call.callee is not None else None
        effects = operation.memory if operation else None
        return effects is not None and effects.stream is not None and self.known(call) is None

    def _has_wide_integers(self, call: Instruction, binding: Binding) -> bool:
        """Say whether the variables that hold a routine's sizes have 64 bits, though its name says 32."""
        sizes = (name for name in binding.integers if binding.in_memory.get(name) == integer_type(32))
        types = {self._variable_type(call.operands[binding.positions[name]]) for name in sizes}
        return integer_type(64) in types and integer_type(32) not in types

    def _variable_type(self, pointer: Value) -> Type | None:
        if isinstance(pointer, Global) and pointer.name in self._module.variables:
            return self._module.variables[pointer.name].value_type
        return pointer.element if isinstance(pointer, Instruction) and pointer.opcode == "alloca" else None

    def known(self, call: Instruction) -> MemoryEffects | None:
        """Return what the table says that a call does to memory, or None if only its attributes can tell."""
        operation = self.operation(call)
        if operation is None or has_effective_bundle(call):
            return None
        if operation.repeatable and any(holds_pointers(each.type) for each in call.operands):
            return None  # it rearranges a vector of pointers, which therefore live on in its result
        return operation.memory

    def binding(self, call: Instruction) -> Binding | None:
        """Return the routine of linear algebra that an instruction calls, if it calls one."""
        operation = self.operation(call) if call.callee is not None and self.known(call) else None
        return operation.binding if operation else None

    def is_numba_runtime(self, call: Instruction) -> bool:
        return call.callee_name.startswith("NRT_") and self.operation(call) is not None

    def has(self, call: Instruction, attribute: str) -> bool:
        return has_attribute(self._module, call, attribute)

    def returns_twice(self, call: Instruction) -> bool:
        return returns_twice(self._module, call, operation_of(call, self._defined))

    def stores_allocation(self, call: Instruction) -> bool:
        """Say whether it is a call that leaves a new object's address at its first argument."""
        return call.callee is not None and (known := self.known(call)) is not None and known.stores_allocation

    def allocates(self, call: Instruction) -> bool:
        """Say whether the result is an object that nothing else points to yet."""
        known = self.known(call)
        return (known is not None and known.allocates) or self.has(call, "noalias")

    def returned_argument(self, call: Instruction) -> int | None:
        known = self.known(call)
        if known is not None:
            return known.returns
        return next((n for n in range(len(call.operands)) if "returned" in self.of_argument(call, n)), None)

    def permission(self, call: Instruction) -> Permission:
        if has_effective_bundle(call):
            return Permission()
        allowed = reduce(and_, [_permission(each.get("memory")) for each in self._attributes(call)])
        if Mode.READ not in allowed.arguments and self.copies_an_argument(call):
            return replace(allowed, arguments=allowed.arguments | Mode.READ)
        return allowed

    def copies_an_argument(self, call: Instruction) -> bool:
        """Say whether a call passes memory by value. It then reads that memory, whatever its callee does."""
        return any("byval" in self.of_argument(call, n) for n in range(len(call.operands)))

    def of_argument(self, call: Instruction, position: int) -> Attributes:
        callee = self.callee(call)
        declared = (
            callee.arguments[position].attributes if callee and position < len(callee.arguments) else {}
        )
        given = call.argument_attributes[position] if position < len(call.argument_attributes) else {}
        return {**declared, **given}

    def argument_mode(self, call: Instruction, position: int) -> Mode:
        attributes = self.of_argument(call, position)
        if "readnone" in attributes:
            return Mode.NONE
        if "readonly" in attributes:
            return Mode.READ
        return Mode.WRITE if "writeonly" in attributes else Mode.READWRITE

    def may_keep(self, call: Instruction, position: int) -> bool:
        """Say whether the attributes let the callee keep a pointer that it could be accessed through."""
        attributes = self.of_argument(call, position)
        if "byval" in attributes or "nocapture" in attributes:
            return False
        return "provenance" in attributes.get("captures", "provenance")

    def _attributes(self, call: Instruction) -> list[Attributes]:
        callee = self.callee(call)
        return [call.attributes, callee.attributes] if callee else [call.attributes]


def _permission(text: str | None) -> Permission:
    """Parse the text inside an attribute such as `memory(read, argmem: readwrite)`."""
    if text is None:
        return Permission()
    modes = {}
    for entry in text.split(","):
        place, _, mode = entry.rpartition(":")
        modes[place.strip()] = Mode.__members__.get(mode.strip().upper(), Mode.READWRITE)
    other = modes.get("", Mode.NONE)
    # Any place that has no field, such as a target's own memory, is as far out of the module's reach.
    unseen = [mode for place, mode in modes.items() if place not in ("", "argmem", "errnomem")]
    inaccessible = reduce(or_, unseen, modes.get("inaccessiblemem", other))
    return Permission(modes.get("argmem", other), modes.get("errnomem", other), other, inaccessible)
