"""This module finds what a callee that is not inlined leaves in a place that its caller reads.

    void init(struct grid *g, int n) { g->size = 2 * n; for (...) g->cells[i] = 0; }

The place must be a constant distance from a pointer that the call passes, or from a global. The callee's own
load forwarding then says what a load of it would find on return, and that is of use if it is a formula of
the callee's arguments and of its memory on entry. None of the callee's loops is solved for this.

That load is not in the callee, so the callee's `noalias` promises nothing about it. An argument counts as
`noalias` here only if the caller shows that it is the one way to its object, for that load too.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from tripcount.arith.budget import Breadth, Size
from tripcount.arith.context import budget, memoized
from tripcount.arith.rewrite import Substitution
from tripcount.arith.terms import Atom, Term, TooLargeError, Var
from tripcount.cfg.flow import Flow
from tripcount.cfg.returns import Returns
from tripcount.ir.model import Argument, Function, Global, Instruction, Value, integer_type
from tripcount.memory.addresses import load_like, offset_from
from tripcount.memory.alias import Aliasing
from tripcount.scev import bits
from tripcount.scev.bits import Bits
from tripcount.scev.recurrence import assignment
from tripcount.scev.symbols import Origin, Role, Symbols

_DEEPEST = 3  # calls within calls; it bounds Python's stack
_INPUTS = (Role.ARGUMENT, Role.ADDRESS, Role.MEMORY)

Before: TypeAlias = Callable[[Instruction, Term], Bits]  # what a load at an address finds before the call


class Body(Protocol):
    """This is the part of `Values` that is needed of a caller and of a callee."""

    aliasing: Aliasing
    symbols: Symbols
    nesting: int

    def __call__(self, value: Value) -> Bits: ...
    def of_callee(self, aliasing: Aliasing) -> Body: ...
    def on_return(self, load: Instruction) -> Bits | None: ...


@dataclass(frozen=True, eq=False, slots=True)
class _Output:
    callee: Body
    value: Bits  # in the callee's variables
    is_unchanged: bool


class Outputs:
    def __init__(self, caller: Body) -> None:
        self._caller, self._aliasing = caller, caller.aliasing
        self._known: dict[Hashable, _Output | None] = {}
        self._at_call: dict[_Output, Bits | None] = {}  # in the caller's variables

    def keeps(self, call: Instruction, load: Instruction, address: Term) -> bool:
        """Say whether `load` would find the same at `address` after `call` as before it."""
        output = self._output(call, load, address)
        return output is not None and output.is_unchanged

    def left_by(self, call: Instruction, load: Instruction, address: Term, before: Before) -> Bits | None:
        """Return what `load` would find at `address` just after `call`."""
        if not load.type.is_scalar or (output := self._output(call, load, address)) is None:
            return None
        if output not in self._at_call:
            self._at_call[output] = self._translated(call, output, before)
        return self._at_call[output]

    # In the callee

    def _output(self, call: Instruction, load: Instruction, address: Term) -> _Output | None:
        if call.opcode != "call" or self._caller.nesting >= _DEEPEST:
            return None
        key = call, address, load.type, self._aliasing.annotations_of(load)
        if key not in self._known:
            if not budget().allows(len(self._known), Breadth.CALLEE_QUERIES):
                budget().exhaustions += 1
                return None
            self._known[key] = self._find(call, load, address)
        return self._known[key]

    def _find(self, call: Instruction, load: Instruction, address: Term) -> _Output | None:
        aliasing = self._aliasing
        if (body := aliasing.body_of(call)) is None or aliasing.writes_unnamed(call):
            return None
        if aliasing.calls.returns_twice(call) or not self._passes_plainly(call, body):
            return None
        if (found := self._base(call, body, load, address)) is None:
            return None
        base, offset = found
        positions = aliasing.only_ways(call, [base] if isinstance(base, Global) else [])
        exclusive = frozenset(body.arguments[position] for position in positions)
        if (callee := self._callee(body, exclusive)) is None:
            return None
        tbaa = load.metadata.get("tbaa")
        probe = load_like(load, offset_from(base, offset), tbaa, callee.aliasing.flow.entry)
        if not probe.type.is_scalar:  # the tag says what may overwrite a float, so its bits will do
            probe.type = integer_type(load.type.bits)
        if (value := callee.on_return(probe)) is None:
            return None
        if not isinstance(value.term.atom, Var) or not _is_on_entry(old := callee.symbols[value.term.atom]):
            return _Output(callee, value, False)
        is_plain = (
            not old.is_frozen and _has_whole_range(value.term.atom, old) and old.width == load.type.bits
        )
        # Bytes that are put back under a new type may come from a store that `load`'s tag would skip.
        is_same = old.address is callee(probe.operands[0]).term and (tbaa is None or old.tbaa is tbaa)
        return _Output(callee, value, is_plain and is_same)

    def _passes_plainly(self, call: Instruction, body: Function) -> bool:
        return all(each.type == call.operands[each.position].type for each in body.arguments)

    def _is_copied(self, call: Instruction, parameter: Argument) -> bool:
        return "byval" in self._aliasing.calls.of_argument(call, parameter.position)

    def _base(
        self, call: Instruction, body: Function, load: Instruction, address: Term
    ) -> tuple[Value, int] | None:
        """Return the parameter that is nearest below `address`, or else its global, with the distance."""
        space, below = load.operands[0].type, []
        for parameter in body.arguments:
            if parameter.type == space and not self._is_copied(call, parameter):
                operand = call.operands[parameter.position]
                offset = (address - self._caller(operand).term).value
                if (
                    offset is not None
                    and offset >= 0
                    and self._aliasing.stands_for(operand, load.operands[0])
                ):
                    below.append((parameter, offset))
        if below:
            return min(below, key=lambda each: each[1])
        base = _base_of(address, self._caller.symbols)
        return (base, address.constant) if isinstance(base, Global) and base.type == space else None

    def _callee(self, body: Function, exclusive: frozenset[Value]) -> Body | None:
        callees, key = _callees(), (body, exclusive, self._caller.nesting)
        if key not in callees:
            callees[key] = None
            if not budget().allows(body.size, Breadth.LOOKED_INTO) or (flow := Flow(body)).irreducible:
                return None
            if not Returns(self._aliasing.module).calls_setjmp(body):
                callees[key] = self._caller.of_callee(self._aliasing.of_callee(flow, exclusive))
        return callees[key]

    # In the caller

    def _translated(self, call: Instruction, output: _Output, before: Before) -> Bits | None:
        symbols, value = output.callee.symbols, output.value
        terms = filter(None, (value.term, value.as_signed, value.as_unsigned))
        known: dict[Atom, Term] = {}
        for variable in symbols.in_order({variable for term in terms for variable in term.variables}):
            if (actual := self._actual(call, symbols, variable, before)) is None:
                return None
            known |= assignment(variable, actual)
        try:
            found = value.map(Substitution(known))
        except TooLargeError:
            return None
        # A loop has a count in the load's own symbol, but may have none in a long formula.
        return found if budget().fits(found.term, Size.CONDITION) else None

    def _actual(self, call: Instruction, symbols: Symbols, variable: Var, before: Before) -> Bits | None:
        """Return what a variable of the callee is at the call, if it is known by then and trusts nothing."""
        origin = symbols[variable]
        if origin.is_frozen or origin.is_float or origin.role not in _INPUTS:
            return None
        if isinstance(origin.value, Global):
            return self._caller(origin.value)
        is_certain = isinstance(origin.value, Argument) and "noundef" in origin.value.attributes
        if not is_certain and not _has_whole_range(variable, origin):
            return None
        if not _is_on_entry(origin):
            return None if (passed := self._passed(call, origin.value)) is None else self._caller(passed)
        assert origin.address is not None and origin.reader is not None and call.block is not None
        if (base := self._passed(call, _base_of(origin.address, symbols))) is None:
            return None
        if base.type != origin.reader.operands[0].type:
            return None  # it is in another address space
        offset = origin.address.constant
        load = load_like(origin.reader, offset_from(base, offset), origin.tbaa, call.block)
        return before(load, bits.make(base.type.bits, self._caller(base).term + offset).term)

    def _passed(self, call: Instruction, value: Value | None) -> Value | None:
        """Return the caller's value for an argument of the callee or a global."""
        if isinstance(value, Argument):
            return None if self._is_copied(call, value) else call.operands[value.position]
        return value if isinstance(value, Global) else None


@memoized
def _callees() -> dict[Hashable, Body | None]:
    """Return the callees that have been looked into for the function that is being analysed."""
    return {}


def _is_on_entry(origin: Origin) -> bool:
    return origin.role is Role.MEMORY and origin.block is None


def _has_whole_range(variable: Var, origin: Origin) -> bool:
    """A narrower range is a promise of a load or an argument, which holds only if that is used."""
    return (variable.low, variable.high) == bits.limits(origin.width, not origin.is_pointer)


def _base_of(address: Term, symbols: Symbols) -> Value | None:
    """Return the value that `address` is a constant distance from."""
    base = (address - address.constant).atom
    return symbols[base].value if isinstance(base, Var) else None
