"""The adjoints of a function's values. Each is a variable of the value's own type."""

from __future__ import annotations

from collections.abc import Iterator

from tripcount.cache.plan import Plan
from tripcount.cfg.flow import Edge
from tripcount.gradients.code import Code, Variable, leaves, zero
from tripcount.gradients.formulas import SUM
from tripcount.gradients.program import Program
from tripcount.gradients.refusal import refusal
from tripcount.ir.model import Instruction, TypeKind, Value
from tripcount.ir.types import vector_type
from tripcount.ops.values import lane_type


class Adjoints:
    def __init__(self, code: Code, program: Program, plan: Plan) -> None:
        self._code, self._program, self._plan = code, program, plan
        self._control = program.objects.controls[plan]
        self._variables: dict[tuple[Value, bool], Variable] = {}

    def _variable(self, value: Value, has_arrived: bool = False) -> Variable:
        if (value, has_arrived) not in self._variables:
            name = f"{getattr(value, 'name', '')}.adjoint"
            self._variables[value, has_arrived] = self._code.variable(value.type, name)
        return self._variables[value, has_arrived]

    def take(self, value: Value) -> Value:
        """Return a value's adjoint, and clear it for the value of the iteration before."""
        adjoint = self._code.get(variable := self._variable(value))
        self._code.set(variable, zero(value.type))
        return adjoint

    def credit(self, value: Value, adjoint: Value, user: Instruction) -> None:
        if value in self._plan.active:
            variable = self._variable(value)
            self._code.set(variable, self.sum(self._code.get(variable), adjoint, value, user))

    def sum(self, a: Value, b: Value, value: Value, user: Instruction) -> Value:
        """Add two adjoints of `value`, or of a float or a vector in it."""
        code, kind = self._code, lane_type(a.type).kind
        if kind is TypeKind.POINTER or a.type.scalable:
            raise refusal(user, f"it has derivatives in a value of type {a.type}")
        if kind is not TypeKind.INTEGER:
            for path, _ in leaves(a.type, TypeKind.FLOAT):
                a = code.insert(
                    a, code.op("fadd", code.extract(a, *path), code.extract(b, *path), *SUM), *path
                )
            return a
        real = self._program.lanes.of(self._plan, value, user)
        count, rest = divmod(lane_type(a.type).bits * max(a.type.count, 1), real.bits)
        if not count:
            return a  # it is too narrow for a float, and is active only because it is next to some
        if rest:
            raise refusal(user, "it holds a part of a float")
        floats = real if count == 1 else vector_type(count, real)
        total = code.op("fadd", code.cast("bitcast", a, floats), code.cast("bitcast", b, floats), *SUM)
        return code.cast("bitcast", total, a.type)

    # Phis

    def arrive(self, phi: Instruction) -> None:
        """Set a phi's adjoint aside for the edge that led to it, since phis may feed each other."""
        self._code.set(self._variable(phi, has_arrived=True), self.take(phi))

    def crosses(self, edge: Edge) -> bool:
        return any(True for _ in self._along(edge))

    def cross(self, edge: Edge) -> None:
        for phi, value in self._along(edge):
            self.credit(value, self._code.get(self._variable(phi, has_arrived=True)), phi)

    def _along(self, edge: Edge) -> Iterator[tuple[Instruction, Value]]:
        for phi in self._plan.procedure.function.blocks[edge[1]].phis:
            if phi in self._plan.active and (value := self._control.incoming(phi)[edge]) in self._plan.active:
                yield phi, value
