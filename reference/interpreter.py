"""Runs IR functions. Values and effects come from the table of operations; this adds control and memory.

Poison is tracked, and undefined behaviour raises. Undef is read as one arbitrary value, and lifetime markers
do nothing: both are among the behaviours that LLVM allows. What the table does not describe well enough to
run raises `NotImplementedError`. A subclass may supply it in `call_declared`, and watch a run in `on_edge`.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from reference.blas import Problem
from reference.lanes import accessed_type, lane_addresses
from reference.memory import ARBITRARY, Memory
from tripcount.ir import model
from tripcount.ir.model import Attributes, Function, Instruction, Module, Type, TypeKind, Value
from tripcount.ops.evaluate import Evaluator, evaluator
from tripcount.ops.operation import NO_MEMORY, MemoryEffects, Operation, Return
from tripcount.ops.table import operation_of
from tripcount.ops.values import Concrete, UndefinedBehaviour, filled, unpack


class OutOfFuel(Exception):
    """The run has used up its allowance of instructions."""


class Aborted(Exception):
    """The program has ended in a call that does not return."""


class Unwinding(Exception):
    """The program has thrown an exception."""


@dataclass(slots=True)
class Frame:
    function: Function
    calls: tuple[Instruction, ...]  # that led here, outermost first
    values: dict[Value, Concrete] = field(default_factory=dict)
    allocas: list[int] = field(default_factory=list)


class Interpreter:
    def __init__(self, module: Module, memory: Memory, addresses: Mapping[str, int]) -> None:
        """`addresses` has the address of each global that the program uses."""
        self.module, self.memory, self.addresses = module, memory, addresses
        self.fuel = math.inf
        self._defined = frozenset(module.defined)
        self._evaluators: dict[Instruction, Evaluator | None] = {}

    def on_edge(self, frame: Frame, source: str | None, target: str | None) -> None:
        """Called between blocks, before the phis of `target`. None stands for the entry and for a return."""

    def call(self, frame: Frame, arguments: Sequence[Concrete]) -> Concrete:
        """Run the function of a new frame, and return its result. Afterwards its allocas are gone."""
        for formal, actual in zip(frame.function.arguments, arguments, strict=True):
            frame.values[formal] = _constrained(actual, formal.attributes, formal.type)
        try:
            return self._run(frame)
        finally:
            for address in frame.allocas:
                self.memory.free(address)

    def _run(self, frame: Frame) -> Concrete:
        values, source, block = frame.values, "", frame.function.entry
        while True:
            self.fuel -= len(block.instructions)
            if self.fuel < 0:
                raise OutOfFuel
            self.on_edge(frame, source or None, block.label)
            values |= {phi: self.value(phi.operands[phi.labels.index(source)], values) for phi in block.phis}
            for instruction in block.instructions[:-1]:
                if instruction.opcode != "phi":
                    operands = [self.value(operand, values) for operand in instruction.operands]
                    values[instruction] = self.execute(instruction, operands, frame)
            last = block.terminator
            operands = [self.value(operand, values) for operand in last.operands]
            if last.opcode == "ret":
                self.on_edge(frame, block.label, None)
                return operands[0] if operands else None
            target = (
                self._invoke(last, operands, frame) if last.opcode == "invoke" else successor(last, operands)
            )
            source, block = block.label, frame.function.blocks[target]

    def _invoke(self, invoke: Instruction, operands: list[Concrete], frame: Frame) -> str:
        try:
            frame.values[invoke] = self.execute(invoke, operands, frame)
        except Unwinding:
            return invoke.labels[1]
        return invoke.labels[0]

    def value(self, value: Value, values: Mapping[Value, Concrete]) -> Concrete:
        """Look a value up in `values`, or evaluate it if it is a constant."""
        if value in values:
            return values[value]
        match value:
            case model.Integer() | model.Float():
                return value.value
            case model.Global():
                return self.addresses[value.name]
            case model.Zero():
                return filled(value.type, lambda scalar: unpack(scalar, 0))
            case model.Undefined():
                return _arbitrary(value.type)
            case model.Bytes():
                return tuple(value.data)
            case model.Aggregate():
                return tuple(self.value(element, values) for element in value.elements)
            case model.Opaque() if value.type.text == "metadata":
                return None
            case Instruction(block=None):
                return self.compute(value, [self.value(operand, values) for operand in value.operands])
        raise KeyError(value)

    def compute(self, instruction: Instruction, operands: Sequence[Concrete]) -> Concrete:
        """Give the result of an instruction that depends only on its operands."""
        if (evaluate := self._evaluator(instruction)) is None:
            raise NotImplementedError(instruction.text)
        result = evaluate(operands)
        if "inbounds" in instruction.flags and isinstance(result, int) and any(operands[1:]):
            home = self.memory.object_at(operands[0], 0)
            return result if home is not None and home == self.memory.object_at(result, 0) else None
        return result

    def _evaluator(self, instruction: Instruction) -> Evaluator | None:
        if instruction not in self._evaluators:
            operation = operation_of(instruction, self._defined)
            found = evaluator(operation, instruction, self.module.layout) if operation else None
            self._evaluators[instruction] = found
        return self._evaluators[instruction]

    def execute(self, instruction: Instruction, operands: list[Concrete], frame: Frame) -> Concrete:
        """Run an instruction that is not a phi and does not branch, and return its result."""
        if instruction.callee is not None:
            return _constrained(
                self._call(instruction, operands, frame), instruction.attributes, instruction.type
            )
        match instruction.opcode:
            case "load":
                return self.memory.get(instruction.type, operands[0] or 0)
            case "store":
                return self.memory.put(instruction.operands[0].type, operands[1] or 0, operands[0])
            case "alloca" if instruction.element is not None:
                size = (self.module.layout.alloc_size(instruction.element) or 0) * math.prod(operands)
                frame.allocas.append(self.memory.allocate(size))
                return frame.allocas[-1]
            case "landingpad":
                return _arbitrary(instruction.type)
        return self.compute(instruction, operands)

    def _call(self, call: Instruction, operands: list[Concrete], frame: Frame) -> Concrete:
        if call.callee_name not in self._defined:
            return self.call_declared(call, operands)
        callee = Frame(self.module.functions[call.callee_name], (*frame.calls, call))
        for position, formal in enumerate(callee.function.arguments):
            if "byval" in formal.attributes:
                operands[position] = self.memory.allocate(self.copy_by_value(formal, operands[position]))
                callee.allocas.append(operands[position])
        return self.call(callee, operands)

    def copy_by_value(self, formal: model.Argument, address: int) -> list[int | None]:
        """Read what a `byval` argument points to. The model has only the name of its type."""
        raise NotImplementedError(f"the size of {formal.attributes['byval']}")

    def call_declared(self, call: Instruction, operands: list[Concrete]) -> Concrete:
        """Run a call of a function that has no body."""
        if self._evaluator(call) is not None:
            return self.compute(call, operands)
        operation = operation_of(call)
        if operation is not None and operation.returns is Return.NEVER and "longjmp" not in operation.name:
            raise Aborted
        if operation is None or (effects := operation.memory) is None:
            raise NotImplementedError(call.text)
        if effects.lanes:
            return self._by_lanes(call, operation, operands)
        if operation.binding is not None:
            return Problem.at(operation.binding, call, operands, self.memory).run(operands, self.memory)
        if operation.name == "calloc":
            return self.memory.allocate([0] * (operands[0] * operands[1]))
        if effects.length is not None and effects.stores_allocation:
            self.memory.put(
                call.operands[0].type, operands[0], self.memory.allocate(operands[effects.length])
            )
            return 0
        if effects.length is not None and effects.allocates and effects.moves:
            return self.memory.reallocate(operands[0], operands[effects.length])
        if effects.length is not None and (effects.moves or effects.allocates):
            return self._sized(effects, operands[effects.length], operands)
        if effects.releases:
            return None if operation.is_intrinsic else self.memory.free(operands[0])
        if effects != NO_MEMORY or call.type.kind is not TypeKind.VOID:
            raise NotImplementedError(call.text)
        return None

    def _by_lanes(self, call: Instruction, operation: Operation, operands: list[Concrete]) -> Concrete:
        assert operation.memory is not None
        addresses, lane = (
            lane_addresses(call, operation, operands.__getitem__),
            accessed_type(call).elements[0],
        )
        data = [None] * len(addresses) if operation.memory.data is None else operands[operation.memory.data]
        pairs = list(zip(addresses, data, strict=True))
        if operation.memory.reads:
            return tuple(
                item if address is None else self.memory.get(lane, address) for address, item in pairs
            )
        for address, item in pairs:
            if address is not None:
                self.memory.put(lane, address, item)
        return None

    def _sized(self, effects: MemoryEffects, length: int | None, operands: list[Concrete]) -> Concrete:
        """Allocate, copy or fill `length` bytes."""
        if length is None or (effects.moves and length and not self.memory.object_at(operands[0], length)):
            raise UndefinedBehaviour(f"{length} bytes are too many")
        if effects.allocates:
            return self.memory.allocate(length)
        if length:
            byte = operands[1] and operands[1] % 256
            self.memory.write(
                operands[0], self.memory.read(operands[1], length) if effects.reads else [byte] * length
            )
        return operands[0]


def successor(terminator: Instruction, operands: Sequence[Concrete]) -> str:
    """Return the label that a terminator other than `ret` and `invoke` goes to."""
    if terminator.opcode == "resume":
        raise Unwinding
    if terminator.opcode == "unreachable" or None in operands:
        raise UndefinedBehaviour(terminator.text)
    if terminator.opcode == "br":
        return terminator.labels[0 if all(operands) else 1]
    if terminator.opcode != "switch":
        raise NotImplementedError(terminator.text)
    tested, *cases = operands
    return terminator.labels[cases.index(tested) + 1 if tested in cases else 0]


def _arbitrary(type: Type) -> Concrete:
    return filled(type, lambda scalar: unpack(scalar, int.from_bytes(bytes([ARBITRARY]) * scalar.bits)))


def _constrained(value: Concrete, attributes: Attributes, type: Type) -> Concrete:
    """Apply the attributes `range` and `noundef` to a scalar."""
    if isinstance(value, int) and "range" in attributes:
        low, high = (int(word) for word in attributes["range"].replace(",", "").split()[1:])
        value = value if (value - low) % (1 << type.bits) < (high - low) % (1 << type.bits) else None
    if value is None and "noundef" in attributes:
        raise UndefinedBehaviour("a noundef value is poison")
    return value
