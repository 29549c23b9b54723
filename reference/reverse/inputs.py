"""The arguments and the memory of one call, with the floats that are its inputs and outputs."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from reference.memory import Memory
from tripcount.api.kernels import KernelReport
from tripcount.ir.model import Float, Type, TypeKind, integer_type
from tripcount.ops.values import Concrete
from tripcount.report.function import AnalysedFunction

REALS = {8: Type(TypeKind.FLOAT, "double", 64), 4: Type(TypeKind.FLOAT, "float", 32)}


@dataclass
class Call:
    memory: Memory
    arguments: list[Concrete] = field(default_factory=list)
    inputs: dict[int, Type] = field(default_factory=dict)  # the type of the float at each address
    outputs: dict[int, Type] = field(default_factory=dict)
    addresses: dict[str, int] = field(default_factory=dict)  # of globals
    arrays: dict[str, list[int]] = field(default_factory=dict)  # of integers, by the names that counts use

    def place(self, items: Sequence[float], size: int = 8, active: bool = True) -> int:
        address = self.memory.allocate(size * len(items))
        for n, item in enumerate(items):
            is_real = isinstance(item, float)
            type = REALS[size] if is_real else integer_type(8 * size)
            self.memory.put(type, address + size * n, item if is_real else item % (1 << 8 * size))
            if is_real:
                self.outputs[address + size * n] = type
                if active:
                    self.inputs[address + size * n] = type
        return address


def new_call(report: AnalysedFunction) -> Call:
    module = report.program.module
    call = Call(Memory(module.layout))
    for name, variable in module.variables.items():
        if isinstance(variable.initializer, Float):
            call.addresses[name] = call.place([variable.initializer.value])
    return call


def ir_call(report: AnalysedFunction, *arguments: Any, inactive: Collection[str] = ()) -> Call:
    """A list is a buffer of doubles or of 64-bit integers. One list given twice is one buffer."""
    call, placed = new_call(report), dict[int, int]()
    for formal, actual in zip(report.function.arguments, arguments, strict=True):
        if isinstance(actual, list) and id(actual) not in placed:
            placed[id(actual)] = call.place(actual, active=formal.name not in inactive)
        value = placed.get(id(actual), actual)
        call.arguments.append(value if isinstance(value, float) else value % (1 << formal.type.bits))
    return call


def kernel_call(report: KernelReport, *arguments: Any) -> Call:
    call, formals = new_call(report), report.function.arguments
    call.arguments = [call.place([0.0], active=False), call.place([0])]
    for slot, formal in zip(report.lowered.slots, formals[2:], strict=True):
        actual = slot.leaf.pick(arguments)
        if formal.type.kind is TypeKind.POINTER:
            call.arguments.append(call.place(actual.ravel().tolist(), actual.itemsize))
            call.arrays[slot.leaf.name] = actual.ravel().tolist()
        else:
            is_real = formal.type.kind is TypeKind.FLOAT
            call.arguments.append(
                float(actual) if is_real else (slot.read(arguments) or 0) % (1 << formal.type.bits)
            )
    return call
