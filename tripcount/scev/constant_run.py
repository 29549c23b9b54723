"""This module evaluates floats and constant tables, which terms leave opaque, in a simulated loop."""

from __future__ import annotations

import math

from tripcount.arith.interpret import Point
from tripcount.arith.terms import Var
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Float, Global, Instruction, Value
from tripcount.ops.evaluate import Evaluator, evaluator
from tripcount.ops.table import OPCODES
from tripcount.ops.values import Concrete
from tripcount.scev.closed_forms import ClosedForms
from tripcount.scev.symbols import Role

_FOLLOWED = frozenset(("fadd", "fsub", "fmul", "fdiv", "fpext", "fptrunc", "fcmp"))
_LEAST_NORMAL = {"float": 2.0**-126, "double": 2.0**-1022}
_DEEPEST = 4


class ConstantRun:
    def __init__(self, forms: ClosedForms, loop: NaturalLoop) -> None:
        self._forms, self._loop = forms, loop
        values = forms.values
        entries, latches = values.paths.entering(loop.header), values.paths.repeating(loop.header)
        self._floats: dict[Value, float] = {}
        self._evaluators: dict[Instruction, Evaluator | None] = {}
        self._successors: dict[Value, Value] = {}
        if len(entries) == len(latches) == 1 and "strictfp" not in values.flow.function.attributes:
            for phi in values.flow.function.blocks[loop.header].phis:
                sources = dict(zip(phi.labels, phi.operands, strict=True))
                if (first := self._float(sources[entries[0][0]], None, 0)) is not None:
                    self._floats[phi], self._successors[phi] = first, sources[latches[0][0]]

    def advance(self, point: Point) -> None:
        following = {phi: self._float(self._successors[phi], point, 0) for phi in self._floats}
        self._floats = {phi: value for phi, value in following.items() if value is not None}

    def value(self, variable: Var, point: Point) -> int | None:
        origin = self._forms.values.symbols[variable]
        instruction = origin.value
        if not isinstance(instruction, Instruction) or origin.loop is not self._loop:
            return None
        if origin.role is Role.MEMORY:
            return self._table_entry(variable, instruction, point)
        truth = self._computed(instruction, point, 0) if instruction.opcode == "fcmp" else None
        return -truth if isinstance(truth, int) else None

    def _table_entry(self, variable: Var, load: Instruction, point: Point) -> int | None:
        values = self._forms.values
        assert load.block is not None
        address = self._forms.value_at(load.operands[0], load.block).term
        for atom, factor in address.parts:
            if (
                factor == 1
                and isinstance(atom, Var)
                and isinstance(table := values.symbols[atom].value, Global)
            ):
                offset = address - atom.term
                if variable in offset.variables:
                    return None
                found = values.aliasing.constant_load(table, point.value(offset), load.type)
                return found if found is None or found <= variable.high else found - (1 << load.type.bits)
        return None

    def _float(self, value: Value, point: Point | None, depth: int) -> float | None:
        """Return the value if it is a finite `float` or `double` that no machine would flush to zero."""
        if value.type.text not in _LEAST_NORMAL or depth > _DEEPEST:
            return None
        if value in self._floats and point is not None:
            return self._floats[value]
        result: Concrete = value.value if isinstance(value, Float) else None
        if (
            isinstance(value, Instruction)
            and self._forms.values.floats.is_as_written(value)
            and value.block in self._loop.blocks
        ):
            result = self._computed(value, point, depth + 1)
        if not isinstance(result, float) or 0 < abs(result) < _LEAST_NORMAL[value.type.text]:
            return None
        return result if math.isfinite(result) else None

    def _computed(self, instruction: Instruction, point: Point | None, depth: int) -> Concrete:
        if instruction.opcode not in _FOLLOWED:
            return None
        if instruction not in self._evaluators:
            layout = self._forms.values.module.layout
            self._evaluators[instruction] = evaluator(OPCODES[instruction.opcode], instruction, layout)
        operands = [self._float(operand, point, depth) for operand in instruction.operands]
        compute = self._evaluators[instruction]
        return None if compute is None or None in operands else compute(operands)
