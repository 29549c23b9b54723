"""Holds a plan's gradient against finite differences."""

import random
from dataclasses import dataclass, field, replace

from reference.memory import Memory
from tests.cache.sweep import Reader, Sweep
from tests.cache.tape import Place, Run, record
from tripcount.ir.model import Type, TypeKind, integer_type
from tripcount.ops.values import UndefinedBehaviour

REALS = {8: Type(TypeKind.FLOAT, "double", 64), 4: Type(TypeKind.FLOAT, "float", 32)}


class Inconclusive(Exception):
    """The plan's condition is false here, or the function is not smooth."""


@dataclass
class Call:
    memory: Memory
    arguments: list = field(default_factory=list)
    inputs: dict = field(default_factory=dict)  # the type of the float at each address
    outputs: dict = field(default_factory=dict)
    addresses: dict = field(default_factory=dict)  # of globals
    arrays: dict = field(default_factory=dict)  # of integers, by the names that counts use

    def place(self, items, size=8, active=True):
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


def new_call(report):
    module = report.program.module
    call = Call(Memory(module.layout))
    for name, variable in module.variables.items():
        if variable.value_type.kind is TypeKind.FLOAT:
            call.addresses[name] = call.place([variable.initializer.value])
    return call


def ir_call(report, *arguments, inactive=()):
    """A list is a buffer of doubles or of 64-bit integers. One list given twice is one buffer."""
    call, placed = new_call(report), {}
    for formal, actual in zip(report.function.arguments, arguments, strict=True):
        if isinstance(actual, list) and id(actual) not in placed:
            placed[id(actual)] = call.place(actual, active=formal.name not in inactive)
        value = placed.get(id(actual), actual)
        call.arguments.append(value if isinstance(value, float) else value % (1 << formal.type.bits))
    return call


def kernel_call(report, *arguments):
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
                float(actual) if is_real else slot.read(arguments) % (1 << formal.type.bits)
            )
    return call


class Proof:
    """The function is made scalar by a random weight on each output."""

    def __init__(self, named, call):
        plan = named.plan
        self.plan, self.call, self._random = plan, call, random.Random(1)
        self.weights = {address: self._random.uniform(0.5, 1.5) for address in call.outputs}
        self.rehearsal = Run(plan, call).go()
        formals, activity = plan.procedure.function.arguments, named.options.active
        self.scalars = [
            each
            for each in formals
            if each.type.kind is TypeKind.FLOAT and (activity is None or each.name in activity)
        ]
        point = Place(self.rehearsal.top.symbol, call.arrays)
        conditions = [plan.bytes.condition, *(field.slots.condition for field in plan.fields)]
        conditions += [recipe.condition for recipe in plan.recipes.values()]
        if not all(map(point.holds, conditions)):
            raise Inconclusive("the condition is false")
        self.is_single = any(type.bits == 32 for type in call.inputs.values())
        self.directions = [self._direction() for _ in range(2)]

    def _direction(self):
        """A random direction in the inputs, and the slope along it by central differences."""
        direction = {key: self._random.uniform(-1, 1) for key in (*self.call.inputs, *self.scalars)}
        step = 1e-2 if self.is_single else 1e-6
        slope, finer = (
            (self._loss(direction, h) - self._loss(direction, -h)) / (2 * h) for h in (step, step / 3)
        )
        if not self._is_close(slope, finer, 0.2):
            raise Inconclusive("finite differences do not settle")
        return direction, slope

    def _is_close(self, a, b, share=1.0):
        return abs(a - b) <= share * (2e-3 if self.is_single else 1e-6) * (1 + abs(b))

    def _loss(self, direction, step):
        call = replace(self.call, memory=self.call.memory.copy(), arguments=list(self.call.arguments))
        for address, type in call.inputs.items():
            call.memory.put(type, address, call.memory.get(type, address) + step * direction[address])
        for argument in self.scalars:
            call.arguments[argument.position] += step * direction[argument]
        run = Run(self.plan, call).go()
        if run.path != self.rehearsal.path:
            raise Inconclusive("a branch is on its edge")
        final = sum(w * run.memory.get(call.outputs[a], a) for a, w in self.weights.items())
        return final + (run.result if isinstance(run.result, float) else 0.0)

    def holds(self, fill=0xA5, dropped=None):
        tape, memory = record(self.plan, self.call, self.rehearsal, fill, dropped)
        reader = Reader(self.plan, self.call, lambda each: self.call.arguments[each.position], memory, tape)
        shadow = dict(self.weights)
        gradient = Sweep(reader, shadow, 1.0).run() | shadow
        return all(
            self._is_close(sum((gradient.get(key) or 0.0) * part for key, part in direction.items()), slope)
            for direction, slope in self.directions
        )

    def needs(self, field):
        """Whether the gradient goes wrong when an entry is not written, whatever was in its place."""
        try:
            return not all(self.holds(fill, field) for fill in (0x00, 0xFF))
        except (UndefinedBehaviour, LookupError, ArithmeticError, ValueError):
            return True
