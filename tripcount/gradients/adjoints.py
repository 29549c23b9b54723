"""The adjoints of a function's values. Each is a variable of the value's own type."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tripcount.cache.plan import Plan
from tripcount.cache.rules import holds_floats
from tripcount.cfg.flow import Edge
from tripcount.gradients.code import Code, Variable, zero
from tripcount.gradients.context import Failure
from tripcount.gradients.formulas import SUM
from tripcount.gradients.program import Program
from tripcount.gradients.refusal import refusal
from tripcount.ir.model import Instruction, Type, TypeKind, Value, integer_type
from tripcount.ir.types import vector_type
from tripcount.ops.values import lane_type, members


def parts(type: Type) -> Iterator[tuple[tuple[int, ...], Type]]:
    """Yield the numbers, vectors and arrays of integers in a type, each with the indices that lead to it."""
    is_bytes = type.kind is TypeKind.ARRAY and type.count and type.elements[0].kind is TypeKind.INTEGER
    if is_bytes or lane_type(type).kind in (TypeKind.FLOAT, TypeKind.INTEGER):
        yield (), type
    elif type.kind in (TypeKind.STRUCT, TypeKind.ARRAY):
        for n, member in enumerate(members(type)):
            yield from (((n, *path), part) for path, part in parts(member))


def bits(code: Code, part: Value) -> Value:
    """Return one of the `parts` as a single integer."""
    item = part.type.elements[0] if part.type.elements else part.type
    return _as(code, part, integer_type(item.bits * max(part.type.count, 1)))


def _as(code: Code, value: Value, type: Type) -> Value:
    if TypeKind.ARRAY not in (value.type.kind, type.kind):
        return code.cast("bitcast", value, type)
    place = code.variable(value.type if type.kind is TypeKind.ARRAY else type, "bytes").address
    code.store(value, place)
    return code.load(type, place)


class Adjoints:
    def __init__(
        self, code: Code, program: Program, plan: Plan, stop_if: Callable[[Value, Failure], None]
    ) -> None:
        self._code, self._program, self._plan, self.stop_if = code, program, plan, stop_if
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
        """Add two adjoints of `value`, or of one of its `parts`."""
        code = self._code
        if lane_type(a.type).kind is TypeKind.POINTER or a.type.scalable:
            raise refusal(user, f"it has derivatives in a value of type {a.type}")
        for path, type in parts(a.type):
            first, second = code.extract(a, *path), code.extract(b, *path)
            if holds_floats(type):
                total = code.op("fadd", first, second, *SUM)
            else:
                total = _as(code, self._sum_bits(bits(code, first), bits(code, second), value, user), type)
            a = code.insert(a, total, *path)
        return a

    def _sum_bits(self, a: Value, b: Value, value: Value, user: Instruction) -> Value:
        code = self._code
        if holds_floats(value.type):  # nothing tells what the integers beside a struct's floats hold
            self.stop_if(code.all_of((code.compare("ne", a, 0), code.compare("ne", b, 0))), Failure.PIECE)
            return code.op("or", a, b)
        real = self._program.lanes.of(self._plan, value, user)
        count, rest = divmod(a.type.bits, real.bits)
        if not count:  # mostly a counter that is active only because it is next to floats
            self.stop_if(code.compare("ne", b, 0), Failure.PIECE)
            return a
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
