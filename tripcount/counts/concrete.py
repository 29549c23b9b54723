"""What terms leave opaque but a loop on constants can still compute: floats and constant tables."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable

from tripcount.arith.interpret import Point
from tripcount.arith.terms import Var
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Float, Global, Instruction, Value
from tripcount.scev.evolution import Evolution
from tripcount.scev.symbols import Role

_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": operator.truediv,
}
_ORDERS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_HARMLESS = frozenset(("nnan", "ninf", "nsz"))  # other fast-math flags let the compiler change the result
_LEAST_NORMAL = {"float": 2.0**-126, "double": 2.0**-1022}
_DEEPEST = 12


class ConcreteRun:
    def __init__(self, evolution: Evolution, loop: NaturalLoop) -> None:
        self._evolution, self._loop = evolution, loop
        entries, latches = evolution.paths.entering(loop.header), evolution.paths.repeating(loop.header)
        self._floats: dict[Value, float] = {}
        self._successors: dict[Value, Value] = {}
        if len(entries) == len(latches) == 1 and "strictfp" not in evolution.flow.function.attributes:
            for phi in evolution.flow.function.blocks[loop.header].phis:
                sources = dict(zip(phi.labels, phi.operands, strict=True))
                if (first := self._float(sources[entries[0][0]], None, 0)) is not None:
                    self._floats[phi], self._successors[phi] = first, sources[latches[0][0]]

    def advance(self, point: Point) -> None:
        following = {phi: self._float(self._successors[phi], point, 0) for phi in self._floats}
        self._floats = {phi: value for phi, value in following.items() if value is not None}

    def value(self, variable: Var, point: Point) -> int | None:
        origin = self._evolution.symbols[variable]
        instruction = origin.value
        if not isinstance(instruction, Instruction) or origin.loop is not self._loop:
            return None
        if origin.role is Role.MEMORY:
            return self._table_entry(variable, instruction, point)
        if instruction.opcode != "fcmp" or instruction.predicate[1:] not in _ORDERS:
            return None
        a, b = (self._float(operand, point, 0) for operand in instruction.operands)
        return None if a is None or b is None else -int(_ORDERS[instruction.predicate[1:]](a, b))

    def _table_entry(self, variable: Var, load: Instruction, point: Point) -> int | None:
        evolution = self._evolution
        assert load.block is not None
        address = evolution.value_at(load.operands[0], load.block).term
        for atom, factor in address.parts:
            if (
                factor == 1
                and isinstance(atom, Var)
                and isinstance(table := evolution.symbols[atom].value, Global)
            ):
                offset = address - atom.term
                if variable in offset.variables:
                    return None
                found = evolution.values.contents.aliasing.constant_load(
                    table, point.value(offset), load.type
                )
                return found if found is None or found <= variable.high else found - (1 << load.type.bits)
        return None

    def _float(self, value: Value, point: Point | None, depth: int) -> float | None:
        """A finite `float` or `double`, or None."""
        if value.type.text not in ("float", "double") or depth > _DEEPEST:
            return None
        if isinstance(value, Float):
            return value.value if math.isfinite(value.value) else None
        if value in self._floats and point is not None:
            return self._floats[value]
        if (
            not isinstance(value, Instruction)
            or not value.flags <= _HARMLESS
            or value.block not in self._loop.blocks
        ):
            return None
        if value.opcode not in _ARITHMETIC and value.opcode not in ("fpext", "fptrunc"):
            return None
        operands = [self._float(operand, point, depth + 3) for operand in value.operands]
        numbers = [operand for operand in operands if operand is not None]
        if len(numbers) < len(operands):
            return None
        try:
            result = _ARITHMETIC[value.opcode](*numbers) if len(numbers) == 2 else numbers[0]
            if value.type.text == "float":  # a double holds enough digits for rounding twice to be harmless
                (result,) = struct.unpack("f", struct.pack("f", result))
        except (OverflowError, ZeroDivisionError):
            return None
        is_tiny = 0 < abs(result) < _LEAST_NORMAL[value.type.text]  # a machine may flush it to zero
        return result if math.isfinite(result) and not is_tiny else None
