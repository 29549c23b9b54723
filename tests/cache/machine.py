"""A slow and obvious interpreter, with floats and vectors. Integers are unsigned; aggregates are tuples."""

import math
import operator
import random
import struct

from tripcount.ir.model import Aggregate, Float, Global, Instruction, Integer, TypeKind, Undefined, Zero

FORMATS = {32: "<f", 64: "<d"}
GAP = 64


class Fault(Exception):
    """An access to memory that is not there."""


def signed(value, bits):
    return value - (1 << bits) if value >> (bits - 1) else value


def members(layout, type):
    if type.kind is TypeKind.STRUCT:
        return [(field, layout.field_offset(type, n)) for n, field in enumerate(type.elements)]
    return [(type.elements[0], n * layout.alloc_size(type.elements[0])) for n in range(type.count)]


def to_bits(type, value):
    if type.elements:
        parts = type.elements if type.kind is TypeKind.STRUCT else type.elements * type.count
        total = 0
        for part, item in reversed(list(zip(parts, value, strict=True))):
            total = total << width(part) | to_bits(part, item)
        return total
    if type.kind is TypeKind.FLOAT:
        return int.from_bytes(struct.pack(FORMATS[type.bits], value), "little")
    return value


def from_bits(type, bits):
    if type.elements:
        items = []
        for part in type.elements if type.kind is TypeKind.STRUCT else type.elements * type.count:
            items.append(from_bits(part, bits))
            bits >>= width(part)
        return tuple(items)
    bits %= 1 << type.bits
    if type.kind is TypeKind.FLOAT:
        return struct.unpack(FORMATS[type.bits], bits.to_bytes(type.bits // 8, "little"))[0]
    return bits


def width(type):
    return sum(map(width, type.elements)) * max(type.count, 1) if type.elements else type.bits


class Memory:
    def __init__(self, layout):
        self.layout, self.data, self.valid = layout, bytearray(GAP), bytearray(GAP)
        self.sizes = {}

    def copy(self):
        twin = Memory(self.layout)
        twin.data, twin.valid, twin.sizes = self.data[:], self.valid[:], dict(self.sizes)
        return twin

    def allocate(self, size):
        address, padding = len(self.data), GAP + -size % GAP
        self.data += bytes(size + padding)
        self.valid += b"\1" * size + bytes(padding)
        self.sizes[address] = size
        return address

    def free(self, address):
        self.valid[address : address + self.sizes[address]] = bytes(self.sizes[address])

    def read(self, address, size):
        if self.valid[address : address + size] != b"\1" * size:
            raise Fault(address)
        return bytes(self.data[address : address + size])

    def write(self, address, data):
        self.read(address, len(data))
        self.data[address : address + len(data)] = data

    def load(self, type, address):
        if type.elements:
            return tuple(self.load(part, address + at) for part, at in members(self.layout, type))
        return from_bits(type, int.from_bytes(self.read(address, self.layout.store_size(type)), "little"))

    def store(self, type, address, value):
        if not type.elements:
            self.write(address, to_bits(type, value).to_bytes(self.layout.store_size(type), "little"))
            return
        for (part, at), item in zip(members(self.layout, type), value, strict=True):
            self.store(part, address + at, item)


def _quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


UNSIGNED = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "and": operator.and_, "or": operator.or_,
    "xor": operator.xor, "shl": lambda a, b: a << b % 128, "lshr": operator.rshift, "urem": operator.mod,
    "udiv": operator.floordiv, "umax": max, "umin": min, "usub": lambda a, b: max(a - b, 0),
    **dict.fromkeys(("zext", "trunc", "ptrtoint", "inttoptr", "uitofp", "freeze"), operator.pos),
}  # fmt: skip
SIGNED = {
    "sdiv": _quotient, "srem": lambda a, b: a - b * _quotient(a, b), "ashr": operator.rshift, "smax": max,
    "smin": min, "abs": lambda a, _: abs(a), "sext": operator.pos, "sitofp": operator.pos,
}  # fmt: skip
REAL = {
    "fadd": operator.add, "fsub": operator.sub, "fmul": operator.mul, "fdiv": operator.truediv,
    "fneg": operator.neg, "fpext": float, "fptrunc": float, "fptosi": int, "fptoui": int, "frem": math.fmod,
    "fma": lambda a, b, c: a * b + c, "fmuladd": lambda a, b, c: a * b + c, "maxnum": max, "minnum": min,
    "fmax": max, "fmin": min,
    **{name: getattr(math, name) for name in ["sin", "cos", "exp", "log", "sqrt", "tanh", "atan", "fabs"]},
    **{name: getattr(math, name) for name in ["copysign", "floor", "pow", "atan2", "hypot", "erf"]},
}  # fmt: skip


def operation_name(instruction):
    if instruction.callee is None:
        return instruction.opcode
    name = instruction.callee_name.removeprefix("llvm.")
    return "reduce." + name.split(".")[2] if name.startswith("vector.reduce.") else name.split(".")[0]


def constant(value, addresses, layout):
    match value:
        case Integer() | Float():
            return value.value
        case Undefined() if value.type.kind is TypeKind.FLOAT:
            return 1.0
        case Undefined() if value.type.kind is TypeKind.VECTOR:
            return (constant(Undefined(value.type.elements[0]), addresses, layout),) * value.type.count
        case Zero() | Undefined():
            return from_bits(value.type, 0)
        case Aggregate():
            return tuple(constant(each, addresses, layout) for each in value.elements)
        case Global():
            return addresses.get(value.name, 1)
        case Instruction():
            return compute(value, [constant(each, addresses, layout) for each in value.operands], layout)
    raise TypeError(value)


def compute(instruction, values, layout):
    """An operation that has no effect and reads no memory."""
    name, type, operands = operation_name(instruction), instruction.type, instruction.operands
    match name:
        case "bitcast":
            return from_bits(type, to_bits(operands[0].type, values[0]))
        case "extractvalue" | "extractelement":
            for index in instruction.indices or values[1:]:
                values[0] = values[0][index]
            return values[0]
        case "insertvalue" | "insertelement":
            (index,) = instruction.indices or values[2:]
            return (*values[0][:index], values[1], *values[0][index + 1 :])
        case "shufflevector":
            return tuple((values[0] + values[1])[lane] for lane in values[2])
        case "smul":
            bits = operands[0].type.bits
            product = signed(values[0], bits) * signed(values[1], bits)
            return product % (1 << bits), int(signed(product % (1 << bits), bits) != product)
        case "reduce.fadd":
            return values[0] + sum(values[1])
        case "reduce.fmul":
            return values[0] * math.prod(values[1])
    if type.kind is not TypeKind.VECTOR:
        return _scalar(instruction, name, type, [each.type for each in operands], values, layout)
    types = [each.type.elements[0] if each.type.elements else each.type for each in operands]
    return tuple(
        _scalar(instruction, name, type.elements[0], types, lane, layout)
        for lane in lanes(values, type.count)
    )


def lanes(values, count):
    return [[value[n] if isinstance(value, tuple) else value for value in values] for n in range(count)]


def _scalar(instruction, name, type, types, values, layout):
    if name == "select":
        return values[1] if values[0] else values[2]
    if name in SIGNED or name == "getelementptr" or instruction.predicate.startswith("s"):
        values = [signed(value, each.bits) for value, each in zip(values, types, strict=True)]
    if name in ("icmp", "fcmp"):
        if instruction.predicate in ("ord", "uno"):
            return int(any(map(math.isnan, values)) == (instruction.predicate == "uno"))
        return int(getattr(operator, instruction.predicate[-2:])(*values))
    if name == "getelementptr":
        element, result = instruction.element, values[0] + values[1] * layout.alloc_size(instruction.element)
        for index in values[2:]:
            if element.kind is TypeKind.STRUCT:
                element, result = element.elements[index], result + layout.field_offset(element, index)
            else:
                element, result = element.elements[0], result + index * layout.alloc_size(element.elements[0])
    else:
        result = (UNSIGNED.get(name) or SIGNED.get(name) or REAL[name])(*values)
    return (
        from_bits(type, to_bits(type, result)) if type.kind is TypeKind.FLOAT else result % (1 << type.bits)
    )


class Machine:
    """Runs one function that calls nothing with a body. Afterwards its stack is gone."""

    def __init__(self, function, memory, addresses):
        self.function, self.memory, self.addresses = function, memory, addresses
        self.frame, self.path = {}, []
        self._stack, self._references, self._random, self._state = [], {}, random.Random(0), None

    def value(self, value):
        return (
            self.frame[value] if value in self.frame else constant(value, self.addresses, self.memory.layout)
        )

    def run(self, arguments, on_edge=lambda source, target: None):
        """`on_edge` is called at the end of each block, with None as the target of a return."""
        self.frame = dict(zip(self.function.arguments, arguments, strict=True))
        block = self.function.entry
        while True:
            self.path.append(block.label)
            for each in block.instructions[:-1]:
                if each.opcode != "phi":
                    self.frame[each] = self._execute(each, [self.value(o) for o in each.operands])
            values = [self.value(operand) for operand in block.terminator.operands]
            if block.terminator.opcode == "ret":
                on_edge(block.label, None)
                for address in self._stack:
                    self.memory.free(address)
                return values[0] if values else None
            source, block = block.label, self.function.blocks[target_of(block.terminator, values[:1])]
            on_edge(source, block.label)
            self.frame |= {phi: self.value(phi.operands[phi.labels.index(source)]) for phi in block.phis}

    def _execute(self, instruction, values):
        memory, name = self.memory, operation_name(instruction)
        match name:
            case "load":
                return memory.load(instruction.type, values[0])
            case "store":
                return memory.store(instruction.operands[0].type, values[1], values[0])
            case "alloca":
                size = memory.layout.alloc_size(instruction.element) * (values or [1])[0]
                self._stack.append(memory.allocate(size))
                return self._stack[-1]
            case "memcpy" | "memmove":
                return memory.write(values[0], memory.read(values[1], values[2]))
            case "memset":
                return memory.write(values[0], bytes([values[1]]) * values[2])
            case "malloc":
                return memory.allocate(values[0])
            case "free":
                return memory.free(values[0])
            case "drand48":
                return self._random.random()
            case "lifetime" | "assume" | "experimental":
                return None
        if name.startswith(("NRT_", "numba_")):
            return self._runtime(name, values)
        return compute(instruction, values, memory.layout)

    def _runtime(self, name, values):
        """Numba's: an allocation is its own header, and the generator's state is an index and 624 words."""
        match name:
            case "NRT_MemInfo_alloc_aligned" | "NRT_Allocate":
                address = self.memory.allocate(values[0])
                self._references[address] = 1
                return address
            case "NRT_Free":
                return self.memory.free(values[0])
            case "NRT_MemInfo_data_fast":
                return values[0]
            case "NRT_incref" | "NRT_decref":
                if values[0] in self._references:
                    self._references[values[0]] += 1 if name == "NRT_incref" else -1
                    if not self._references[values[0]]:
                        self.memory.free(values[0])
                return None
            case "numba_get_np_random_state":
                if self._state is None:
                    self._state = self.memory.allocate(4096)
                    self.memory.write(self._state, (624).to_bytes(4, "little"))
                return self._state
            case "numba_rnd_shuffle":
                return self.memory.write(self._state + 4, self._random.randbytes(4 * 624))
        raise NotImplementedError(name)


def target_of(terminator, tested):
    if terminator.opcode == "br":
        return terminator.labels[1 if tested == [0] else 0]
    cases = [case.value for case in terminator.operands[1:]]
    return terminator.labels[cases.index(tested[0]) + 1 if tested[0] in cases else 0]


def choice_of(call, values):
    """What a plan means by the choice of a minimum, a maximum, `fabs` or `copysign`."""
    if call.type.elements:
        return tuple(_choice(call, lane) for lane in lanes(values, call.type.count))
    return _choice(call, values)


def _choice(call, values):
    return int(REAL[operation_name(call)](*values) == values[0])
