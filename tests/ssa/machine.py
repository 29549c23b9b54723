"""A slow and obvious interpreter for the IR that `programs` writes, before and after preparation."""

import operator
import struct

from tripcount.ir.model import Aggregate, Float, Global, Instruction, Integer, TypeKind, Undefined, Zero

GARBAGE = 0xA5
_BINARY = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "and": operator.and_, "or": operator.or_,
    "xor": operator.xor, "shl": operator.lshift, "lshr": operator.rshift, "urem": operator.mod,
}  # fmt: skip


class Thrown(Exception):
    pass


class Aborted(Exception):
    pass


class Machine:
    """Every scalar is held as its bits, and an aggregate as a tuple.

    `edges`, `reads` and `writes` record the outermost call; a callee's accesses count as the call's.
    """

    def __init__(self, module):
        self.module, self.layout = module, module.layout
        self.order = "big" if self.layout.big_endian else "little"
        self.memory = bytearray(16)
        self.globals = {}
        self.kept = None
        self.edges, self.reads, self.writes = set(), {}, {}
        self._current = None
        for name, variable in module.variables.items():
            self.globals[name] = self.allocate(self.layout.alloc_size(variable.value_type))
            self.store(variable.value_type, self.globals[name], self.value(variable.initializer, {}))

    def allocate(self, size):
        self.memory += bytes([GARBAGE]) * size
        return len(self.memory) - size

    def read(self, address, size):
        self.reads.setdefault(self._current, set()).update(range(address, address + size))
        return bytes(self.memory[address : address + size])

    def write(self, address, data):
        self.writes.setdefault(self._current, set()).update(range(address, address + len(data)))
        self.memory[address : address + len(data)] = data

    def _members(self, type):
        if type.kind is TypeKind.STRUCT:
            return [(field, self.layout.field_offset(type, n)) for n, field in enumerate(type.elements)]
        return [(type.elements[0], n * self.layout.alloc_size(type.elements[0])) for n in range(type.count)]

    def load(self, type, address):
        if type.elements:
            return tuple(self.load(member, address + offset) for member, offset in self._members(type))
        return int.from_bytes(self.read(address, self.layout.store_size(type)), self.order) % (1 << type.bits)

    def store(self, type, address, value):
        if not type.elements:
            self.write(address, value.to_bytes(self.layout.store_size(type), self.order))
            return
        for (member, offset), part in zip(self._members(type), value, strict=True):
            self.store(member, address + offset, part)

    def _filled(self, type, bits):
        if type.elements:
            return tuple(self._filled(member, bits) for member, _ in self._members(type))
        return bits % (1 << type.bits)

    def value(self, value, frame):
        match value:
            case Integer():
                return value.value
            case Float():
                return int.from_bytes(
                    struct.pack(">d" if value.type.bits == 64 else ">f", value.value), "big"
                )
            case Zero() | Undefined():
                return self._filled(value.type, 0 if isinstance(value, Zero) else 0x5B5B5B5B5B5B5B5B)
            case Aggregate():
                return tuple(self.value(element, frame) for element in value.elements)
            case Global():
                return self.globals[value.name]
            case Instruction(block=None):
                return self._execute(value, frame)
        return frame[value]

    def run(self, function, arguments, outermost=True):
        frame = dict(zip(function.arguments, arguments, strict=True))
        block = function.entry
        while True:
            for instruction in block.instructions:
                if instruction.opcode == "phi":
                    continue
                if outermost:
                    self._current = instruction
                if instruction.opcode == "ret":
                    return self.value(instruction.operands[0], frame) if instruction.operands else None
                if instruction.labels:
                    break
                frame[instruction] = self._execute(instruction, frame)
            source, block = block.label, function.blocks[self._target(block.terminator, frame)]
            if outermost:
                self.edges.add((source, block.label))
            frame |= {phi: self.value(phi.operands[phi.labels.index(source)], frame) for phi in block.phis}

    def _target(self, terminator, frame):
        values = [self.value(operand, frame) for operand in terminator.operands]
        if terminator.opcode == "br":
            return terminator.labels[1 if values == [0] else 0]
        if terminator.opcode == "switch":
            return terminator.labels[values.index(values[0], 1) if values[0] in values[1:] else 0]
        try:
            frame[terminator] = self._call(terminator, values)
        except Thrown:
            return terminator.labels[1]
        return terminator.labels[0]

    def _execute(self, instruction, frame):
        type, operands = instruction.type, instruction.operands
        values = [self.value(operand, frame) for operand in operands]
        match instruction.opcode:
            case opcode if opcode in _BINARY:
                return _BINARY[opcode](*values) % (1 << type.bits)
            case "zext" | "trunc" | "bitcast" | "ptrtoint" | "inttoptr":
                return values[0] % (1 << type.bits)
            case "sext":
                return Integer(operands[0].type, values[0]).signed % (1 << type.bits)
            case "icmp":
                if instruction.predicate[0] == "s":
                    values = [Integer(operands[0].type, value).signed for value in values]
                return int(getattr(operator, instruction.predicate[-2:])(*values))
            case "select":
                return values[1] if values[0] else values[2]
            case "alloca":
                return self.allocate(self.layout.alloc_size(instruction.element) * (values or [1])[0])
            case "load":
                return self.load(type, values[0])
            case "store":
                return self.store(operands[0].type, values[1], values[0])
            case "getelementptr":
                return self._address(instruction.element, *values)
            case "extractvalue":
                for index in instruction.indices:
                    values[0] = values[0][index]
                return values[0]
            case "insertvalue":
                return _inserted(values[0], instruction.indices, values[1])
            case "call":
                return self._call(instruction, values)
            case "landingpad":
                return (0, 0)
            case "resume":
                raise Thrown
        raise AssertionError(instruction)

    def _address(self, type, base, first, *rest):
        address = base + first * self.layout.alloc_size(type)
        for index in rest:
            type, offset = self._members(type)[index]
            address += offset
        return address % 2**64

    def _call(self, call, values):
        name = call.callee_name
        if name in self.module.defined:
            callee = self.module.functions[name]
            for argument in callee.arguments:
                if "byval" in argument.attributes:
                    data, values[argument.position] = (
                        self.read(values[argument.position], 32),
                        self.allocate(32),
                    )
                    self.write(values[argument.position], data)
            return self.run(callee, values, outermost=False)
        match name.split(".")[:2]:
            case ["llvm", "memcpy" | "memmove"]:
                self.write(values[0], self.read(values[1], values[2]))
            case ["llvm", "memset"]:
                self.write(values[0], bytes([values[1]]) * values[2])
            case ["malloc"]:
                return self.allocate(values[0])
            case ["keep"]:
                self.kept = values[0]
            case ["kept"]:
                return self.kept
            case ["poke"]:
                self.write(self.kept + 3, b"\x11" * 8)
            case ["abort"]:
                raise Aborted
            case ["throw"]:
                raise Thrown
            case other:
                assert other == ["llvm", "lifetime"], name
        return None


def _inserted(whole, path, part):
    if not path:
        return part
    return (*whole[: path[0]], _inserted(whole[path[0]], path[1:], part), *whole[path[0] + 1 :])
