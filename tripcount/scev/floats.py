"""This module writes `float` and `double` values as terms, for the few counts that depend on them.

The terms are those of `arith.floats`. They are made on demand, and have a search through memory of their own,
so a function whose counts need no floats pays nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

from tripcount.arith import floats
from tripcount.arith.budget import Size
from tripcount.arith.context import budget
from tripcount.arith.floats import Op
from tripcount.arith.fold import choose, le, lt
from tripcount.arith.terms import Term, Var
from tripcount.cfg.flow import Edge
from tripcount.ir.attribute_names import LOOSE_MODES, float_modes
from tripcount.ir.model import Float, Instruction, Type, TypeKind, Value
from tripcount.memory.addresses import is_opcode
from tripcount.memory.alias import Aliasing
from tripcount.scev import bits
from tripcount.scev.bits import Bits
from tripcount.scev.contents import Contents, Registers
from tripcount.scev.symbols import Carried, Origin, Role

PRECISIONS = {"float": 24, "double": 53}  # binary digits
# The other fast-math flags let the compiler change a result.
_HARMLESS_FLAGS = frozenset(("nnan", "ninf", "nsz", "nneg", "tail", "notail"))
_OPERATIONS = {
    "fadd": Op.ADD,
    "fsub": Op.SUBTRACT,
    "fmul": Op.MULTIPLY,
    "fdiv": Op.DIVIDE,
    "fneg": Op.NEGATE,
    "fabs": Op.ABS,
    "sqrt": Op.SQRT,
    "floor": Op.FLOOR,
    "ceil": Op.CEIL,
}
ORDERS = ("lt", "le", "gt", "ge")  # of an `fcmp`, after its `o` or `u`
_DEEPEST = 6


class Integers(Registers, Protocol):
    """This is the part of `Values` that floats need."""

    aliasing: Aliasing
    contents: Contents

    def variable(self, value: Value) -> Var: ...


class Floats:
    def __init__(self, values: Integers, outside: Floats | None) -> None:
        """`outside` has the values that are not in the nest of `values.contents`."""
        self._values, self._outside, self._flow = values, outside, values.paths.flow
        self.paths, self.symbols, self.hints = values.paths, values.symbols, values.hints
        self.range_of = values.range_of
        self.contents = values.contents.for_other_values(self)
        self.carried: dict[Var, Carried] = {}
        self._known: dict[Value, Term | None] = {}
        self._depth = 0
        attributes = self._flow.function.attributes
        modes = float_modes(attributes)
        is_dynamic = any("dynamic" in mode for name, mode in attributes.items() if "denormal" in name)
        self.is_ieee = "strictfp" not in attributes and not is_dynamic and not modes
        self._is_unsafe = not modes.isdisjoint(LOOSE_MODES)

    def is_as_written(self, instruction: Instruction, *allowed: str) -> bool:
        """Say whether the compiler may not change a result, except as the `allowed` flags let it."""
        if self._is_unsafe or "fpmath" in instruction.metadata:
            return False
        if instruction.opcode == "fdiv" and "nsz" in instruction.flags:
            return False  # a quotient by zero may be either infinity
        return instruction.flags.difference(allowed) <= _HARMLESS_FLAGS

    def term(self, value: Value) -> Term | None:
        """Return a `float` or a `double` as a term, or None for any other type."""
        if value.type.text not in PRECISIONS:
            return None
        if self._outside is not None and not self.contents.is_in_nest(value):
            return self._outside.term(value)
        if value not in self._known:
            self._known[value] = None  # a symbol is always true, should it depend on itself
            self._depth += 1
            try:
                found = self._compute(value) if self._depth <= _DEEPEST else None
            finally:
                self._depth -= 1
                del self._known[value]
            self._known[value] = found if found is not None and budget().fits(found, Size.BRIEF) else None
        return rounded(self._known[value] or self._values.variable(value).term, value.type)

    def truncated(self, conversion: Instruction) -> Bits | None:
        """Return the result of `fptosi` or `fptoui`, if it is known on entry. Out of range it is poison."""
        is_signed, width = conversion.opcode == "fptosi", conversion.type.bits
        if width + (not is_signed) > 64 or not self._may_be_early(conversion.operands[0]):
            return None
        if (real := self._early(conversion.operands[0])) is None:
            return None
        if self.hints.plain_arithmetic:  # whose users rely on no poison, so the range becomes a condition
            return bits.make(width, floats.apply(Op.TRUNC, real)) if is_signed and width >= 32 else None
        return bits.from_reading(width, floats.apply(Op.TRUNC, real), is_signed)

    def compared(self, test: Instruction) -> Bits | None:
        """Return the result of an `fcmp` of a converted integer, if the other float is known on entry.

            for (int i = 0; i < x; i++)        i < x just when i < ceil(x), unless x is a NaN

        A wide integer is rounded when it is converted, but never past a float that is below 2**precision.
        """
        converted = [is_opcode(operand, "sitofp", "uitofp") for operand in test.operands]
        order, type = test.predicate[1:], test.operands[0].type.text
        if order not in ORDERS or type not in PRECISIONS:
            return None
        if not self.is_ieee or not self.is_as_written(test) or test.block not in self._flow.loop_of:
            return None
        conversion, other = test.operands if converted[0] else test.operands[::-1]
        assert isinstance(conversion, Instruction)
        if not self._may_be_early(other) or (limit := self._early(other)) is None:
            return None
        number = self._values(conversion.operands[0]).read(conversion.opcode == "sitofp")
        # An unordered test is the negation of the opposite ordered one, which is false of a NaN.
        is_negated = test.predicate[0] == "u"
        is_below = ((order[0] == "l") == converted[0]) != is_negated
        is_strict = (order[1] == "t") != is_negated
        low, high = (floats.apply(Op.NEGATE, limit), -number) if is_below else (limit, number)
        whole = floats.apply(Op.TRUNC, floats.apply(Op.FLOOR if is_strict else Op.CEIL, low))
        holds = le(whole + int(is_strict), high)
        holds = ~holds if is_negated else holds
        if conversion.operands[0].type.bits > PRECISIONS[type]:
            is_small = lt(floats.apply(Op.TRUNC, floats.apply(Op.ABS, limit)), 1 << PRECISIONS[type])
            holds = choose(is_small, holds, bits.from_variable(1, self._values.variable(test)).truth)
        return bits.from_truth(holds)

    def first_and_next(self, variable: Var) -> tuple[Term, Term] | None:
        """Return what a carried float is on entry to its loop, and on the back edges."""
        carried = self.carried[variable]
        header = carried.loop.header
        ways = self.paths.entering(header), self.paths.repeating(header)
        first, following = (self.merge(header, edges, carried.incoming) for edges in ways)
        return None if first is None or following is None else (first.term, following.term)

    def is_join(self, phi: Instruction) -> bool:
        """Say whether a phi only chooses between values of the same iteration."""
        return phi.block not in self._flow.loop_at and phi.block not in self._flow.in_irreducible

    def _early(self, value: Value) -> Term | None:
        real = self.term(value)
        return None if real is None or any(self.symbols[v].block for v in real.variables) else real

    def _may_be_early(self, value: Value) -> bool:
        """Most conversions are of data in a loop. Say cheaply whether this one may not be."""
        block = value.block if isinstance(value, Instruction) else None
        return (
            block not in self._flow.loop_of
            or "optnone" in self._flow.function.attributes
            or self.hints.hides_ir
        )

    def _compute(self, value: Value) -> Term | None:
        if isinstance(value, Float):
            return floats.constant(value.value)
        if not isinstance(value, Instruction) or value.block is None:
            return None
        if value.opcode == "load":
            return found.term if (found := self.contents.load(value)) else None
        if value.opcode == "phi":
            return self._phi(value)
        if not self.is_ieee or not self.is_as_written(value):
            return None
        if value.opcode in ("sitofp", "uitofp"):
            return self._converted(value)
        name = self.operation(value)
        if name not in _OPERATIONS and name not in ("fpext", "fptrunc"):
            return None
        operands = list(filter(None, map(self.term, value.operands)))
        if len(operands) < len(value.operands):
            return None
        return floats.apply(_OPERATIONS[name], *operands) if name in _OPERATIONS else operands[0]

    def operation(self, instruction: Instruction) -> str:
        """Return an opcode, or the plain name of the intrinsic or library function that is called."""
        if instruction.opcode != "call":
            return instruction.opcode
        calls = self._values.aliasing.calls
        known = calls.operation(instruction) if calls.known(instruction) is not None else None
        return known.name.removeprefix("llvm.") if known else ""

    def _converted(self, conversion: Instruction) -> Term | None:
        (source,) = conversion.operands
        if conversion.type.text == "float" and source.type.bits > PRECISIONS["double"]:
            return None  # rounding twice could differ
        return floats.apply(Op.FLOAT, self._values(source).read(conversion.opcode == "sitofp"))

    def _phi(self, phi: Instruction) -> Term | None:
        assert phi.block is not None
        sources = dict(zip(phi.labels, phi.operands, strict=True))
        if (loop := self._flow.loop_at.get(phi.block)) is None:
            edges = self.paths.entering(phi.block)
            is_tangled = phi.block in self._flow.in_irreducible
            merged = None if is_tangled else self.merge(phi.block, edges, lambda e: self(sources[e[0]]))
            return merged.term if merged else None
        description = f"the latest value of %{phi.name}"
        origin = Origin(Role.CARRIED, phi.name or "", description, phi.type.bits, phi, loop, phi.block)
        variable = self.symbols.declare(phi, origin, *self.range_of(phi))
        return self.carry(variable, Carried(loop, phi.type.bits, lambda e: self(sources[e[0]]))).term

    # What the search through memory needs

    def __call__(self, value: Value) -> Bits:
        real = self.term(value) if value.type.kind is TypeKind.FLOAT else None
        return self._values(value) if real is None else Bits(64, real)

    def carry(self, variable: Var, carried: Carried) -> Bits:
        """Record a float that a loop carries. It gets no closed form, since its bits follow no rule."""
        self.carried[variable] = carried
        return Bits(64, variable.term)

    def merge(
        self, start: str, edges: Sequence[Edge], incoming: Callable[[Edge], Bits | None]
    ) -> Bits | None:
        """Return the float that all the edges agree on. A choice between floats is not a term."""
        found = {each and each.term: each for each in map(incoming, edges)}
        return next(iter(found.values())) if len(found) == 1 else None


def rounded(term: Term, type: Type) -> Term:
    return floats.apply(Op.SINGLE, term) if type.text == "float" else term
