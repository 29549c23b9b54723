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
from tripcount.memory.addresses import is_aggregate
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
    if not is_aggregate(value.type) and not is_aggregate(type):
        return code.cast("bitcast", value, type)
    place = code.variable(value.type if is_aggregate(value.type) else type, "bytes").address
    code.store(value, place, alignment=1)
    return code.load(type, place, alignment=1)


def merge(code: Code, a: Value, b: Value, is_typed: bool = True) -> tuple[Value, Value]:
    """Add two adjoints of a type that shows its floats, and say whether they clash in one of its integers.

    Nothing tells what those hold, so an adjoint there can be moved but not added to. Unless the adjoints
    are `is_typed`, that goes for their floats too.
    """
    clashes = []
    for path, type in parts(a.type):
        first, second = code.extract(a, *path), code.extract(b, *path)
        if is_typed and holds_floats(type):
            total = code.op("fadd", first, second, *SUM)
        else:
            first, second = bits(code, first), bits(code, second)
            clashes.append(code.all_of(code.compare("ne", each, 0) for each in (first, second)))
            total = _as(code, code.op("or", first, second), type)
        a = code.insert(a, total, *path)
    return a, code.any_of(clashes)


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
        if holds_floats(a.type) or holds_floats(value.type):
            return self._merged(a, b, not self._program.is_disguised(self._plan, value))
        for path, type in parts(a.type):
            first, second = (bits(code, code.extract(each, *path)) for each in (a, b))
            a = code.insert(a, _as(code, self._sum_bits(first, second, value, user), type), *path)
        return a

    def _merged(self, a: Value, b: Value, is_typed: bool = True) -> Value:
        total, clashes = merge(self._code, a, b, is_typed)
        self.stop_if(clashes, Failure.UNTYPED)
        return total

    def _sum_bits(self, a: Value, b: Value, value: Value, user: Instruction) -> Value:
        code = self._code
        type = self._program.lanes.of(self._plan, value, code.layout.store_size(a.type), user)
        if type.kind is TypeKind.FLOAT:
            count, rest = divmod(a.type.bits, type.bits)
            if not count:  # mostly a counter that is active only because it is next to floats
                self.stop_if(code.compare("ne", b, 0), Failure.PIECE)
                return a
            if rest:
                raise refusal(user, "it holds a part of a float, as a packed record does; align its fields")
            type = type if count == 1 else vector_type(count, type)
        elif code.layout.store_size(type) != code.layout.store_size(a.type):
            raise refusal(user, "it is too wide, for bytes that are not all floats of one type")
        return _as(code, self._merged(_as(code, a, type), _as(code, b, type)), a.type)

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
