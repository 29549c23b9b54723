"""Holds a plan's gradient against finite differences."""

from __future__ import annotations

import random
from dataclasses import replace
from typing import Any

from reference.reverse.forward import Run
from reference.reverse.inputs import Call
from reference.reverse.reader import Reader
from reference.reverse.recorder import record
from reference.reverse.sweep import Sweep
from reference.reverse.tape import Place
from tripcount.cache.plan import Field
from tripcount.ir.model import TypeKind, Value
from tripcount.ops.values import Concrete, UndefinedBehaviour
from tripcount.report.plan import NamedPlan

_Direction = dict[int | Value, float]  # by address or argument


class Inconclusive(Exception):
    """The plan's condition is false here, or the function is not smooth."""


class Proof:
    """The function is made scalar by a random weight on each output."""

    def __init__(self, named: NamedPlan, call: Call) -> None:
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
        point = Place(self.rehearsal.top.symbol, self.rehearsal.top.arrays)
        conditions = [plan.bytes.condition, *(field.slots.condition for field in plan.fields)]
        conditions += [recipe.condition for recipe in plan.recipes.values()]
        if not all(map(point.holds, conditions)):
            raise Inconclusive("the condition is false")
        self.is_single = any(type.bits == 32 for type in call.inputs.values())
        self.directions = [self._direction() for _ in range(2)]

    def _direction(self) -> tuple[_Direction, float]:
        """Return a random direction in the inputs, and the slope along it by central differences."""
        keys: list[int | Value] = [*self.call.inputs, *self.scalars]
        direction = {key: self._random.uniform(-1, 1) for key in keys}
        step = 1e-2 if self.is_single else 1e-6
        slope, finer = (
            (self._loss(direction, h) - self._loss(direction, -h)) / (2 * h) for h in (step, step / 3)
        )
        if not self._is_close(slope, finer, 0.2):
            raise Inconclusive("finite differences do not settle")
        return direction, slope

    def _is_close(self, a: float, b: float, share: float = 1.0) -> bool:
        return abs(a - b) <= share * (2e-3 if self.is_single else 1e-6) * (1 + abs(b))

    def _loss(self, direction: _Direction, step: float) -> float:
        call = replace(self.call, memory=self.call.memory.copy(), arguments=list(self.call.arguments))
        for address, type in call.inputs.items():
            call.memory.put(type, address, call.memory.get(type, address) + step * direction[address])
        for argument in self.scalars:
            call.arguments[argument.position] += step * direction[argument]
        run = Run(self.plan, call).go()
        if run.path != self.rehearsal.path:
            raise Inconclusive("a branch is on its edge")
        final: float = sum(w * run.memory.get(call.outputs[a], a) for a, w in self.weights.items())
        return final + (run.result if isinstance(run.result, float) else 0.0)

    def holds(self, fill: int = 0xA5, dropped: Field | None = None) -> bool:
        tape, memory = record(self.plan, self.call, self.rehearsal, fill, dropped)
        reader = Reader(self.plan, self.call, lambda each: self.call.arguments[each.position], memory, tape)
        shadow = dict(self.weights)
        gradient: dict[Any, Concrete] = Sweep(reader, shadow, 1.0).run()
        gradient |= shadow
        return all(
            self._is_close(sum((gradient.get(key) or 0.0) * part for key, part in direction.items()), slope)
            for direction, slope in self.directions
        )

    def needs(self, field: Field) -> bool:
        """Say whether the gradient goes wrong when an entry is not written, whatever was in its place."""
        try:
            return not all(self.holds(fill, field) for fill in (0x00, 0xFF))
        except (UndefinedBehaviour, LookupError, ArithmeticError, ValueError):
            return True
