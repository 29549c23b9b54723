"""The terms of a plan as instructions, at some point in a forward or a reverse pass."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tripcount.arith.rewrite import N, substitute
from tripcount.arith.terms import Cond, Node, Sum, Term, Var, by_key
from tripcount.cache.plan import Plan
from tripcount.gradients.code import NULL, Code, Variable, constant
from tripcount.gradients.wide import WideExpander
from tripcount.ir.model import Argument, Instruction, TypeKind, Value, integer_type
from tripcount.memory.addresses import FIRST_PAGE
from tripcount.scev.entry_memory import MEMORIES
from tripcount.scev.symbols import Role
from tripcount.symbolic.emit.expander import Array, Expander
from tripcount.symbolic.emit.machine import I64, Checked, Machine

Find = Callable[[Var], Value]
_MOST_ITERATIONS = 1 << 48  # no run is longer, and with this bound few steps can overflow


@dataclass(frozen=True, slots=True)
class _Strided(Array):
    stride: Value = NULL

    def load(self, machine: Machine, index: Value) -> Value:
        offset = machine.binary("mul", index, self.stride)
        address = machine.add(
            self.pointer.type, "getelementptr", self.pointer, offset, element=integer_type(8)
        )
        return machine.build.add(integer_type(self.bits), "load", address, alignment=1)


class _Stepping(WideExpander):
    """It finds a sum from its last value, so that numbering the passes of a loop is not quadratic."""

    def __init__(self, code: Code, operands: Mapping[Var, Value], arrays: Mapping[str, Array]) -> None:
        super().__init__(code, operands, arrays, "term")
        self._code = code

    def _sum(self, atom: Sum) -> Checked:
        if self._indices:
            return super()._sum(atom)
        code, count = self._code, self.signed(atom.count)
        goal = code.external("llvm.smax.i64", I64, count.value, constant(0))
        at, total, fault = code.variable(I64, "at"), code.variable(I64, "sum"), code.variable(integer_type(1))
        changes = []
        for variable in sorted(atom.body.variables - {atom.index}, key=by_key):
            now = self._operands[variable]
            now = (
                code.cast("bitcast", now, integer_type(now.type.bits))
                if now.type.kind is TypeKind.FLOAT
                else now
            )
            last = code.variable(now.type, "last")
            changes.append(code.compare("ne", code.get(last), now))
            code.set(last, now)
        with code.when(code.any_of(changes)):
            for each in (at, total, fault):
                code.set(each, 0)
        with code.while_(lambda: code.compare("ne", code.get(at), goal)):
            self._step(atom, code.compare("slt", code.get(at), goal), at, total, fault)
        return Checked(code.get(total)).unless(*count.faults, code.get(fault))

    def _step(self, atom: Sum, is_up: Value, at: Variable, total: Variable, fault: Variable) -> None:
        code, before = self._code, self._code.get(at)
        after = code.increase(at, code.select(is_up, constant(1), constant(-1)))
        inner = WideExpander(
            code, {**self._operands, atom.index: code.select(is_up, before, after)}, self._arrays
        )
        item = inner.signed(atom.body)
        self.machine.declarations.update(inner.machine.declarations)
        code.increase(total, code.select(is_up, item.value, code.op("sub", constant(0), item.value)))
        code.set(fault, code.any_of((code.get(fault), *item.faults)))


class Terms:
    def __init__(
        self, code: Code, plan: Plan, arguments: Sequence[Value], shapes: Mapping[str, Sequence[str]]
    ) -> None:
        """`arguments` stand for those of the plan's function. `shapes` names the lengths of each array."""
        self._code, self._symbols, self._arguments = code, plan.procedure.symbols, arguments
        self._expanders: list[Expander] = []
        self._arrays = {name: Array(NULL, bits, None, True) for name, (bits, _) in MEMORIES.items()}
        named = {each.name: arguments[each.position] for each in plan.procedure.function.arguments}
        for name, array in plan.procedure.hints.arrays.items():
            if name in shapes:
                length = constant(1)
                for axis in shapes[name]:
                    length = code.op("mul", length, named[axis])
                stride = named[array.stride] if isinstance(array.stride, str) else constant(array.stride)
                self._arrays[array.name] = _Strided(named[name], array.width, length, stride=stride)

    def given(self, variable: Var) -> Value | None:
        """Return the value of a symbol that never changes, such as an argument."""
        origin = self._symbols[variable]
        if origin.role in (Role.APART, Role.PROVENANCE):
            return constant(origin.role is Role.APART)
        if isinstance(value := origin.value, Argument):
            return self._arguments[value.position]
        return None if isinstance(value, Instruction) and value.block is not None else value

    def on_entry(self, variable: Var) -> Value:
        """Return the value of a symbol that `is_known_on_entry`. Nothing may have been written yet."""
        if (value := self.given(variable)) is not None:
            return value
        code, origin = self._code, self._symbols[variable]
        assert origin.address is not None and origin.reader is not None
        address, type = self.wrapped(origin.address, self.on_entry).value, origin.reader.type
        # The function itself may not read this place, as when it is handed no items and a null pointer.
        is_mapped = code.compare("uge", address, FIRST_PAGE)
        return code.provided(
            is_mapped, lambda: code.load(type, code.cast("inttoptr", address, NULL.type), alignment=1)
        )

    def expander(self, nodes: Sequence[Node], find: Find) -> Expander:
        """Return an expander for some nodes, which checks every step."""
        variables = sorted({each for node in nodes for each in node.variables}, key=by_key)
        self._expanders.append(
            WideExpander(self._code, {v: find(v) for v in variables}, self._arrays, "term")
        )
        return self._expanders[-1]

    def wrapped(self, term: Term, find: Find) -> Checked:
        expander, narrow = self._in_a_run(term, find)
        return expander.wrapped(narrow)

    def test(self, condition: Cond, find: Find) -> Checked:
        expander, narrow = self._in_a_run(condition, find)
        return expander.test(narrow)

    def _in_a_run(self, node: N, find: Find) -> tuple[Expander, N]:
        operands, bounded = {}, {}
        for variable in sorted(node.variables, key=by_key):
            own = variable
            if variable in self._symbols and self._symbols[variable].role is Role.INDEX:
                own = Var(f"{variable.name}'", 0, _MOST_ITERATIONS)
                bounded[variable] = own.term
            operands[own] = find(variable)
        self._expanders.append(_Stepping(self._code, operands, self._arrays))
        return self._expanders[-1], substitute(node, bounded) if bounded else node

    def finish(self) -> None:
        """Declare the intrinsics that the terms have called."""
        for expander in self._expanders:
            for each in expander.machine.declarations.values():
                self._code.output.declare(each.name, each.return_type, (a.type for a in each.arguments))


def is_known_on_entry(plan: Plan, variable: Var) -> bool:
    origin = plan.procedure.symbols[variable]
    if origin.block is not None or origin.role is Role.REGISTER or origin.width > 64:
        return False
    if origin.role is Role.MEMORY:
        assert origin.address is not None
        return all(is_known_on_entry(plan, each) for each in origin.address.variables)
    return origin.role in (Role.APART, Role.PROVENANCE) or origin.value is not None
