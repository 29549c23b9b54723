"""Translates a callee's numbers into the variables of its caller, at one call.

What the callee knows on entry, the caller knows just before the call: an argument is an operand, and memory
is whatever a load would find there. Any other variable of the callee is *imported*: it becomes a new
variable of the caller, which is known only once the call has run and changes from one call to the next.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from tripcount.arith.budget import Size
from tripcount.arith.context import budget
from tripcount.arith.estimate import Estimate
from tripcount.arith.facts import NOTHING
from tripcount.arith.fold import maximum, minimum
from tripcount.arith.rewrite import Substitution, substitute
from tripcount.arith.terms import FALSE, Term, TooLargeError, Var
from tripcount.counts.analysis import Analysis
from tripcount.ir.model import (
    Argument,
    Global,
    Instruction,
    Integer,
    TypeKind,
    Undefined,
    Value,
    integer_type,
)
from tripcount.scev import bits
from tripcount.scev.bits import Bits
from tripcount.scev.obstacles import TOO_LARGE
from tripcount.scev.symbols import Origin, Role, Symbols


@dataclass(frozen=True, eq=False, slots=True)
class Instantiation:
    rank: int  # of the call among those of its caller
    bindings: Mapping[Var, Term]

    def imported(self, variable: Var) -> Var:
        return Var(f"{self.rank}/{variable.name}", variable.low, variable.high)

    def __call__(self, estimate: Estimate) -> Estimate:
        """Return the callee's number as the caller would write it."""
        if estimate.term is None:
            return replace(estimate, causes=frozenset())
        known = {v: self.bindings.get(v) or self.imported(v).term for v in estimate.variables}
        substitution = Substitution(known)
        try:
            term, condition = substitution(estimate.term), substitution(estimate.condition)
        except TooLargeError:
            return Estimate.unknown(TOO_LARGE)
        if condition is FALSE:
            return Estimate.unknown("the call's arguments fail the condition that the count rests on")
        if not budget().fits(term, Size.COUNT) or not budget().fits(condition, Size.COUNT):
            return Estimate.unknown(TOO_LARGE)
        return Estimate(estimate.kind, term, condition, estimate.reason, NOTHING)


def exporter(variable: Var) -> tuple[int, Var] | None:
    """For an imported variable, return the rank of the call and the callee's variable."""
    rank, slash, name = variable.name.partition("/")
    return (int(rank), Var(name, variable.low, variable.high)) if slash else None


@dataclass(frozen=True, slots=True)
class _Actual:
    bits: Bits
    value: Value | None  # for a pointer, a value of the caller that alias analysis can be asked about


class Binder:
    """Finds what the variables of a callee's `symbols` are at one call. Use it in the caller's context."""

    def __init__(
        self, analysis: Analysis, call: Instruction, symbols: Symbols, rank: int, in_any_run: bool = False
    ) -> None:
        """What it finds holds in the caller's normal runs, or with `in_any_run` in those that fail too."""
        assert call.block is not None
        self._analysis, self._call, self._block, self._symbols = analysis, call, call.block, symbols
        self._scev = analysis.on_every_path if in_any_run else analysis.scev
        self._rank, self._values = rank, self._scev.values
        self._actuals: dict[Var, _Actual | None] = {}

    def bind(self, variables: Iterable[Var]) -> Instantiation:
        bindings = {}
        for variable in variables:
            origin = self._symbols[variable]
            is_copy = isinstance(origin.value, Argument) and "byval" in origin.value.attributes
            if origin.role is Role.REGISTER:
                identity = Role.REGISTER, origin.name
                bindings[variable] = self._analysis.symbols.declare(
                    identity, replace(origin, value=None), variable.low, variable.high
                ).term
            elif not is_copy and (actual := self._actual(variable)) is not None:
                reading = self._scev.evolution.close(actual.bits.read(not _is_pointer(origin)), self._block)
                bindings[variable] = _within_range(reading, variable, origin)
        return Instantiation(self._rank, bindings)

    def declare_imports(self, instantiation: Instantiation, variables: Iterable[Var]) -> None:
        """Tell the caller's analysis of the variables that stand for those of these which are not bound."""
        loop = self._analysis.flow.loop_of.get(self._block)
        for variable in variables:
            if variable not in instantiation.bindings:
                inner = self._symbols[variable]
                description = f"a value that {self._call.callee_name} works out or reads as it runs"
                late = Origin(Role.OPAQUE, "", description, inner.width, None, loop, self._block)
                origin = inner if inner.role is Role.APART else late
                self._analysis.symbols.adopt(instantiation.imported(variable), origin)

    def _actual(self, variable: Var) -> _Actual | None:
        if variable not in self._actuals:
            origin = self._symbols[variable]
            found = self._find(origin)
            is_safe = found is None or not origin.is_frozen or self._rule_out_poison(found, origin)
            self._actuals[variable] = found if is_safe else None
        return self._actuals[variable]

    def _rule_out_poison(self, actual: _Actual, origin: Origin) -> bool:
        """A callee that freezes poison gets an arbitrary number, and not the one that the caller reads."""
        if isinstance(origin.value, Argument):
            position = origin.value.position
            is_promised = any("noundef" in each for each in self._call.argument_attributes[position:][:1])
            return is_promised or self._values.rule_out_poison(self._call.operands[position])
        if not isinstance(variable := actual.bits.term.atom, Var):
            return not actual.bits.term.parts
        own = self._analysis.symbols[variable]
        if own.role is Role.MEMORY and own.block is None:
            self._analysis.symbols.amend(variable, is_frozen=True)
            return True
        return own.value is not None and self._values.rule_out_poison(own.value)

    def _find(self, origin: Origin) -> _Actual | None:
        if origin.block is not None:
            return None
        if origin.role is Role.MEMORY:
            return self._in_memory(origin)
        value = (
            self._call.operands[origin.value.position] if isinstance(origin.value, Argument) else origin.value
        )
        is_shared = isinstance(origin.value, Argument | Global)
        return _Actual(self._values(value), value) if is_shared and value is not None else None

    def _in_memory(self, origin: Origin) -> _Actual | None:
        assert origin.address is not None and origin.reader is not None
        parts: dict[Var, Term] = {}
        for variable in self._symbols.in_order(origin.address.variables):
            if (actual := self._actual(variable)) is None:
                return None
            is_linear = origin.address.coefficient(variable) == 1 and origin.address.is_linear
            is_pointer = _is_pointer(self._symbols[variable])
            parts[variable] = (
                actual.bits.term if is_linear and is_pointer else actual.bits.read(not is_pointer)
            )
        if (pointer := self._pointer(origin.address)) is None:
            return None
        metadata = {"tbaa": origin.tbaa} if origin.tbaa else {}
        load = Instruction(origin.reader.type, "load", (pointer,), block=self._block, metadata=metadata)
        load.text, load.location = origin.reader.text, origin.reader.location
        address = bits.make(pointer.type.bits, substitute(origin.address, parts)).term
        if (found := self._values.contents.before(self._call, load, address)) is None:
            return None
        return _Actual(found, self._stored_pointer(found) or load)

    def _pointer(self, address: Term) -> Value | None:
        """Make a value that points where the callee's address does, as far as alias analysis can tell."""
        bases = [v for v in address.variables if _is_pointer(self._symbols[v])]
        if len(bases) != 1 or address.coefficient(bases[0]) != 1:
            return None
        actual = self._actuals[bases[0]]
        assert actual is not None and actual.value is not None
        return self._offset(actual.value, address - bases[0].term)

    def _offset(self, base: Value, offset: Term) -> Value:
        if offset.value == 0:
            return base
        word = integer_type(base.type.bits)
        index = Undefined(word) if offset.value is None else Integer(word, offset.value % (1 << word.bits))
        # It is in no block, as a constant expression is, so alias analysis looks through it.
        return Instruction(base.type, "getelementptr", (base, index), element=integer_type(8))

    def _stored_pointer(self, found: Bits) -> Value | None:
        """If the caller itself stored the address of an argument's buffer, a global or a local, return it."""
        base = (found.term - found.term.constant).atom
        origin = self._analysis.symbols[base] if isinstance(base, Var) else None
        if origin is None or origin.value is None or origin.loop is not None or origin.address is not None:
            return None
        return self._offset(origin.value, Term(found.term.constant)) if _is_pointer(origin) else None


def _within_range(reading: Term, variable: Var, origin: Origin) -> Term:
    """Clamp an integer to the range that the callee's formulas rely on.

    A load's `!range` holds only if the load runs, and an argument's `range` only if it is used. Otherwise
    the formulas are right for every number in the range, but a bound could be negative outside it.
    """
    is_certain = isinstance(origin.value, Argument) and "noundef" in origin.value.attributes
    if is_certain or _is_pointer(origin):
        return reading
    low, high = bits.limits(origin.width, signed=True)
    reading = maximum(reading, int(variable.low)) if variable.low > low else reading
    return minimum(reading, int(variable.high)) if variable.high < high else reading


def _is_pointer(origin: Origin) -> bool:
    source = origin.reader or origin.value
    return source is not None and source.type.kind is TypeKind.POINTER
