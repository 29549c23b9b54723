"""The reverse pass. It follows the plan for how to get each value, and the table for each derivative.

A value that a derivative needs and the plan does not provide is a KeyError.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import eq

from reference.formulas import complex_formula_value, formula_value
from reference.lanes import lane_addresses
from reference.reverse.reader import Path, Reader
from reference.reverse.routines import reverse_routine
from tripcount.cache.control import Scope
from tripcount.cache.needs import Choice, Need, Trips
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.ir.model import Instruction, Type, Value
from tripcount.ops.operation import Operation, Own, Read
from tripcount.ops.predicated import is_on
from tripcount.ops.table import operation_of
from tripcount.ops.values import Concrete

_Read = Callable[[Read], Concrete]


def _add(a: Concrete, b: Concrete) -> Concrete:
    if a is None or b is None:
        return b if a is None else a
    return tuple(map(_add, a, b)) if isinstance(a, tuple) else a + b


def _lane(count: int, index: int, adjoint: Concrete) -> Concrete:
    return tuple(adjoint if lane == index else None for lane in range(count))


def _only(lanes: Sequence[bool], adjoint: Concrete) -> Concrete:
    return tuple(item if is_kept else None for is_kept, item in zip(lanes, adjoint, strict=True))


class Sweep:
    """`shadow` maps the address of each float to its adjoint. None is an adjoint of zero."""

    def __init__(self, reader: Reader, shadow: dict[int, Concrete], seed: Concrete) -> None:
        self.reader, self.shadow, self.seed = reader, shadow, seed
        self.plan, self.control, self.blocks = reader.plan, reader.control, reader.function.blocks
        self.adjoints: dict[Value, Concrete] = {}

    def run(self) -> dict[Value, Concrete]:
        start = self.control.step(self.control.flow.entry, None)
        path = self.reader.path(
            None, start, lambda step: step is not None and not self.control.out_edges(step)
        )
        self._steps(path, None)
        return self.adjoints

    def _steps(self, path: Path, leaving: Edge | None) -> None:
        for step, edge in reversed(path):
            if edge is not None:
                self._edge(edge)
            if isinstance(step, str):
                for instruction in reversed(self.blocks[step].instructions):
                    self._instruction(instruction, self.control.scope(step))
            elif step is not None and self._has_work(step):
                self._loop(step, edge or leaving)

    def _has_work(self, loop: NaturalLoop) -> bool:
        return any(each in self.plan.work for b in loop.blocks for each in self.blocks[b].instructions)

    def _loop(self, loop: NaturalLoop, leaving: Edge | None) -> None:
        assert leaving is not None
        trips = self.reader.get(Need(Trips(loop), loop.parent))
        last = self.control.step(leaving[0], loop)
        for index in range(trips, -1, -1):
            self.reader.enter(loop, index)
            goal = last if index == trips else None
            self._steps(self.reader.path(loop, loop.header, partial(eq, goal)), leaving)

    def _edge(self, edge: Edge) -> None:
        phis = [phi for phi in self.blocks[edge[1]].phis if phi in self.plan.active]
        for phi, adjoint in [(phi, self.adjoints.pop(phi, None)) for phi in phis]:
            self._credit(self.control.incoming(phi)[edge], adjoint)

    def _credit(self, value: Value, adjoint: Concrete) -> None:
        if value in self.plan.active:
            self.adjoints[value] = _add(self.adjoints.get(value), adjoint)

    def _instruction(self, instruction: Instruction, scope: Scope) -> None:
        operands = instruction.operands
        if instruction.opcode == "phi" or instruction not in self.plan.work:
            return
        if instruction.opcode == "ret":
            self._credit(operands[0], self.seed)
            return
        if instruction in self.plan.routines:
            seed = self.adjoints.pop(instruction, None)
            for operand, part in reverse_routine(self.reader, instruction, scope, self.shadow, seed):
                self._credit(operand, part)
            return
        if instruction in self.plan.calls:
            reader = self.reader.callee(instruction, scope)
            adjoints = Sweep(reader, self.shadow, self.adjoints.pop(instruction, None)).run()
            for formal, actual in zip(reader.function.arguments, operands, strict=True):
                self._credit(actual, adjoints.get(formal))
            return

        def read(what: Read) -> Concrete:
            if what is Own.CHOICE:
                return self.reader.get(Need(Choice(instruction), scope))
            return self.reader.value(instruction if what is Own.RESULT else operands[what], scope)

        operation = operation_of(instruction)
        assert operation is not None
        rule, name = operation.derivative or {}, operation.name.removeprefix("llvm.")
        if name in ("store", "memcpy", "memmove", "memset", "realloc"):
            self._write(name, operands, read)
            return
        adjoint = self.adjoints.pop(instruction, None)
        if operation.memory is not None and operation.memory.lanes:
            self._by_lanes(instruction, operation, adjoint, read)
            return
        if operation.lanes and adjoint is not None:
            on = [
                is_on(n, *map(read, operation.lanes)) for n in range(operands[operation.lanes[0]].type.count)
            ]
            if name in ("vp.select", "vp.merge"):
                self._credit(operands[2], _only([not each for each in on], adjoint))
            elif name == "vp.reduce.fadd":
                self._credit(operands[0], adjoint)
                adjoint = (adjoint,) * len(on)
            adjoint = _only(on, adjoint)
        if name in ("vp.select", "vp.merge", "vp.reduce.fadd"):
            self._credit(operands[1], adjoint)
        elif name == "load":
            self._scatter(instruction.type, read(0), adjoint)
        elif operation.is_complex:
            for position, each in rule.items():
                if operands[position] in self.plan.active and each.complex_formula and any(adjoint or ()):
                    slope = complex_formula_value(each.complex_formula, {r: read(r) for r in each.reads})
                    share = complex(*(part or 0 for part in adjoint)) * slope.conjugate()
                    self._credit(operands[position], share.imag if position % 2 else share.real)
        elif rule and all(each.formula for each in rule.values()):
            for position, each in rule.items():
                if operands[position] in self.plan.active and each.formula:
                    values = {what: read(what) for what in each.reads}
                    self._credit(operands[position], _scaled(adjoint, each.formula, values))
        elif adjoint is not None:
            self._rearrange(name, instruction, adjoint, read)

    def _write(self, name: str, operands: Sequence[Value], read: _Read) -> None:
        if name == "store":
            self._credit(operands[0], self._gather(operands[0].type, read(1)))
            return
        target, source, length = (
            (read(Own.RESULT), 0, read(1)) if name == "realloc" else (read(0), 1, read(2))
        )
        moved = [(at, self.shadow.pop(target + at)) for at in range(length) if target + at in self.shadow]
        if name != "memset" and operands[source] in self.plan.shadowed:
            for at, adjoint in moved:
                self.shadow[read(source) + at] = _add(self.shadow.get(read(source) + at), adjoint)

    def _by_lanes(self, access: Instruction, operation: Operation, adjoint: Concrete, read: _Read) -> None:
        """Reverse a masked load, whose other lanes pass an operand through, or a masked store."""
        effects = operation.memory
        assert effects is not None
        is_shadowed = access.operands[(*effects.reads, *effects.writes)[0]] in self.plan.shadowed
        addresses = lane_addresses(
            access, operation, lambda n: read(n) if is_shadowed or n in effects.lanes else 0
        )
        if effects.writes:  # of two lanes with one address, the later one is stored
            taken = [None if each is None else self.shadow.pop(each, None) for each in reversed(addresses)]
            adjoint = tuple(reversed(taken))
        elif adjoint is not None:
            for address, item in zip(addresses, adjoint, strict=True):
                if address is not None and is_shadowed:
                    self.shadow[address] = _add(self.shadow.get(address), item)
            adjoint = _only([each is None for each in addresses], adjoint)
        if effects.data is not None:
            self._credit(access.operands[effects.data], adjoint)

    def _gather(self, type: Type, address: int) -> Concrete:
        if type.elements:
            return tuple(self._gather(part, address + at) for part, at in self.reader.memory.offsets(type))
        if self.reader.memory.object_at(address, 1) is None:
            raise LookupError(address)
        return self.shadow.pop(address, None)

    def _scatter(self, type: Type, address: int, adjoint: Concrete) -> None:
        if not type.elements:
            self.shadow[address] = _add(self.shadow.get(address), adjoint)
        elif adjoint is not None:
            for (part, at), item in zip(self.reader.memory.offsets(type), adjoint, strict=True):
                self._scatter(part, address + at, item)

    def _rearrange(self, name: str, instruction: Instruction, adjoint: Concrete, read: _Read) -> None:
        first, last = instruction.operands[0], instruction.operands[-1]
        count = first.type.count or len(first.type.elements)
        match name:
            case "bitcast" | "bswap" | "inttoptr" | "ptrtoint":
                self._credit(first, adjoint)
            case "extractelement" | "extractvalue":
                self._credit(first, _lane(count, (instruction.indices or [read(1)])[0], adjoint))
            case "insertelement" | "insertvalue":
                (index,) = instruction.indices or [read(2)]
                self._credit(first, (*adjoint[:index], None, *adjoint[index + 1 :]))
                self._credit(instruction.operands[1], adjoint[index])
            case "shufflevector":
                for lane, item in zip(read(2), adjoint, strict=True):
                    self._credit(instruction.operands[lane // count], _lane(count, lane % count, item))
            case "vector.reduce.fadd":
                self._credit(first, adjoint)
                self._credit(last, (adjoint,) * last.type.count)
            case "vector.reduce.fmul":
                factors = (read(0), *read(1))
                shares = [adjoint * math.prod(factors[:n] + factors[n + 1 :]) for n in range(len(factors))]
                self._credit(first, shares[0])
                self._credit(last, tuple(shares[1:]))
            case _:
                raise NotImplementedError(name)


def _scaled(adjoint: Concrete, formula: str, values: Mapping[Read, Concrete]) -> Concrete:
    def in_lane(n: int) -> dict[Read, Concrete]:
        return {what: value[n] if isinstance(value, tuple) else value for what, value in values.items()}

    if isinstance(adjoint, tuple):
        return tuple(_scaled(item, formula, in_lane(n)) for n, item in enumerate(adjoint))
    return None if adjoint is None else adjoint * formula_value(formula, values.__getitem__)
