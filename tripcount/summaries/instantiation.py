"""Translates a callee's numbers into the variables of its caller, at one call.

What the callee knows on entry, the caller knows just before the call: an argument is an operand, and memory
is whatever a load would find there. Any other variable of the callee is *imported*: it becomes a new
variable of the caller, which is known only once the call has run and changes from one call to the next.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from tripcount.arith.budget import Size
from tripcount.arith.context import budget
from tripcount.arith.estimate import Estimate, Kind, for_small_inputs
from tripcount.arith.facts import NOTHING
from tripcount.arith.fold import both, conjuncts, maximum, minimum
from tripcount.arith.rewrite import Substitution, atoms, substitute
from tripcount.arith.summation import greatest
from tripcount.arith.terms import (
    FALSE,
    INFINITY,
    ONE,
    TRUE,
    ZERO,
    Cond,
    Power,
    Term,
    TooLargeError,
    Var,
    by_key,
)
from tripcount.counts.analysis import Analysis
from tripcount.counts.dead import unless_false
from tripcount.counts.runtime_checks import by_flag
from tripcount.ir.model import Argument, Global, Instruction, Value
from tripcount.memory.addresses import load_like, offset_from
from tripcount.memory.alias import Overlap
from tripcount.scev import bits
from tripcount.scev.bits import Bits
from tripcount.scev.entry_memory import EntryMemory, declare_provenance, item
from tripcount.scev.obstacles import TOO_LARGE, quote
from tripcount.scev.symbols import Origin, Role, Symbols
from tripcount.summaries.objects import Objects

_HIGH_EXPONENT = 32
_ASTRONOMICAL = {Kind.BOUND: 1 << 40, Kind.EXACT: 1 << 128}


@dataclass(frozen=True, eq=False, slots=True)
class Instantiation:
    rank: int  # of the call among those of its caller
    bindings: Mapping[Var, Term]
    objects: Objects  # of the caller
    # By provenance: the condition that the caller has not written those items, or why it may have.
    intact: Mapping[Var, Cond | str] = field(default_factory=dict)

    def imported(self, variable: Var) -> Var:
        return Var(f"{self.rank}/{variable.name}", variable.low, variable.high)

    def only(self, variables: frozenset[Var]) -> Instantiation:
        """Return the instantiation in which every other variable is imported."""
        return replace(self, bindings={v: term for v, term in self.bindings.items() if v in variables})

    def __call__(self, estimate: Estimate) -> Estimate:
        """Return the callee's number as the caller would write it."""
        if estimate.term is None:
            tests = [test for test in conjuncts(estimate.reached) if test.variables <= self.bindings.keys()]
            reached = substitute(both(*tests), self.bindings) if tests else TRUE
            return unless_false(
                replace(estimate, causes=frozenset()) if estimate.causes else estimate, reached
            )
        needs = [self.intact[v] for v in sorted(estimate.variables & self.intact.keys(), key=by_key)]
        if reason := next((need for need in needs if isinstance(need, str)), None):
            lost = [v for v in estimate.variables if isinstance(self.intact.get(v), str)]
            return self(_whatever_the_items(estimate, lost, reason))
        known = {v: self.bindings.get(v) or self.imported(v).term for v in estimate.variables}
        substitution = Substitution(known)
        try:
            term, condition = substitution(estimate.term), substitution(estimate.condition)
        except TooLargeError:
            return Estimate.unknown(TOO_LARGE)
        condition = self.objects.without_settled_tests(condition)
        if needs:
            condition = both(condition, *[need for need in needs if isinstance(need, Cond)])
        if condition is FALSE:
            return Estimate.unknown("the call's arguments fail the condition that the count rests on")
        if not budget().fits(term, Size.COUNT) or not budget().fits(condition, Size.COUNT):
            return Estimate.unknown(TOO_LARGE)
        if _is_astronomical(estimate, substitution):
            return Estimate.unknown("it grows exponentially, and is too large to use at this call")
        return Estimate(estimate.kind, term, condition, estimate.reason, NOTHING)


def _is_astronomical(estimate: Estimate, at_call: Substitution) -> bool:
    """Say whether a call makes an exponential number too large to allocate, or even to write down.

    Adaptive bisection with a cap of 50 levels is bounded by 2**50, and is better off with a tape that grows.
    """
    assert estimate.term is not None
    powers = (a for a in atoms(estimate.term) if isinstance(a, Power) and a.variables <= estimate.variables)
    if not any(at_call(power.operand).low >= _HIGH_EXPONENT for power in powers):
        return False
    return for_small_inputs(at_call(estimate.term)) >= _ASTRONOMICAL[estimate.kind]


def _whatever_the_items(estimate: Estimate, provenances: Sequence[Var], reason: str) -> Estimate:
    """Bound an estimate over all the values that the items with these provenances can have."""
    assert estimate.term is not None
    anything = Var("#any", 0, INFINITY)
    term = substitute(estimate.term, dict.fromkeys(provenances, anything.term))
    most = greatest(term, anything, ONE, NOTHING)
    if most is None or not estimate.condition.variables.isdisjoint(provenances):
        return Estimate.unknown(reason)
    return Estimate(Kind.BOUND, most, estimate.condition, estimate.reason or reason)


def exporter(variable: Var) -> tuple[int, Var] | None:
    """For an imported variable, return the rank of the call and the callee's variable."""
    rank, slash, name = variable.name.partition("/")
    return (int(rank), Var(name, variable.low, variable.high)) if slash else None


@dataclass(frozen=True, slots=True)
class _Actual:
    bits: Bits
    value: Value | None  # for a pointer, a value of the caller that alias analysis can be asked about


@dataclass(frozen=True, slots=True)
class _Items:
    """These are items of the callee's memory on entry. Under `condition`, the caller has not written them."""

    provenance: Var
    load: Instruction  # of any of them, just before the call
    condition: Cond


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
        self._arrays: dict[Var, _Items | str] = {}
        self._memory = EntryMemory(self._scev.evolution)

    def bind(self, variables: Iterable[Var]) -> Instantiation:
        bindings: dict[Var, Term] = {}
        intact: dict[Var, Cond | str] = {}
        for variable in variables:
            origin = self._symbols[variable]
            if origin.role is Role.REGISTER and origin.name == "vscale":
                bindings[variable] = self._values.vscale()  # the callee's range holds only if it is called
            elif origin.role is Role.REGISTER:
                identity = Role.REGISTER, origin.name
                bindings[variable] = self._analysis.symbols.declare(
                    identity, replace(origin, value=None), variable.low, variable.high
                ).term
            elif origin.role is Role.PROVENANCE:
                if isinstance(items := self._items(variable), str):
                    intact[variable] = items
                else:
                    bindings[variable], intact[variable] = items.provenance.term, items.condition
            elif origin.is_float:
                if (real := self._float(origin)) is not None:
                    bindings[variable] = self._scev.evolution.close(real, self._block)
            elif not _is_copy(origin) and (actual := self._actual(variable)) is not None:
                reading = self._scev.evolution.close(actual.bits.read(not origin.is_pointer), self._block)
                bindings[variable] = _within_range(reading, variable, origin)
        return Instantiation(self._rank, bindings, Objects(self._analysis.procedure), intact)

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

    def _items(self, provenance: Var) -> _Items | str:
        """Return the caller's view of the items with the callee's `provenance`, or why it has none."""
        if provenance not in self._arrays:
            self._arrays[provenance] = self._find_items(self._symbols[provenance])
        return self._arrays[provenance]

    def _find_items(self, origin: Origin) -> _Items | str:
        assert origin.base is not None and origin.reader is not None
        symbols, aliasing = self._analysis.symbols, self._analysis.aliasing
        subject = f"it depends on the items that {quote(origin.reader)} reads"
        not_found = f"{subject}, which are not in the caller's memory on entry"
        pointer, address = self._array_start(origin.base) or (None, ZERO)
        if pointer is None or any(map(aliasing.is_local, aliasing.roots(pointer))):
            return not_found
        load = self._load(origin, offset_from(pointer, None))
        writes = list(self._values.contents.earlier_writes(load, self._call))
        if writes and writes[-1][1] is Overlap.MAY:
            return f"{subject}, which {quote(writes[-1][0])} may overwrite"
        own = declare_provenance(symbols, address, load, origin.tbaa)
        if own is None or symbols[own].block is not None:
            return not_found
        symbols.amend(own, is_speculated=origin.is_speculated or symbols[own].is_speculated)
        assumed = [*self._memory.assumed, *[(writer, load) for writer, _ in writes]]
        return _Items(own, load, both(*[by_flag(self._scev, *pair) for pair in assumed]))

    def _array_start(self, base: Var) -> tuple[Value | None, Term] | None:
        """Return the caller's pointer for the `base` of a provenance, as a value and as an address."""
        if self._symbols[base].role is Role.PROVENANCE:
            if isinstance(holder := self._items(base), str):
                return None
            return holder.load, item(holder.load.type, holder.provenance.term)
        if (
            self._analysis.hints.hides_ir
            or _is_copy(self._symbols[base])
            or not (actual := self._actual(base))
        ):
            return None
        address = self._scev.evolution.close(actual.bits.term, self._block)
        return actual.value, self._memory.rewrite(address, self._block)

    def _float(self, origin: Origin) -> Term | None:
        floats = self._values.floats
        if isinstance(origin.value, Argument):
            return floats.term(self._call.operands[origin.value.position])
        place = self._place(origin) if origin.role is Role.MEMORY and origin.block is None else None
        found = place and floats.contents.before(self._call, *place)
        return found.term if found else None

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
        symbols, variables, place = self._analysis.symbols, actual.bits.term.variables, self._place(origin)
        places = [variable for variable in variables if symbols[variable].address is not None]
        if place is None or any(symbols[variable].block is not None for variable in places):
            return False
        writers = self._values.contents.earlier_writers(place[0], self._call)
        if not all(w.opcode == "store" and self._values.rule_out_poison(w.operands[0]) for w in writers):
            return False
        for variable in places:
            symbols.amend(variable, is_frozen=True)
        return True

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
        if (place := self._place(origin)) is None:
            return None
        found = self._values.contents.before(self._call, *place)
        return None if found is None else _Actual(found, self._stored_pointer(found) or place[0])

    def _place(self, origin: Origin) -> tuple[Instruction, Term] | None:
        """Return a load of the callee's place in memory, and its address as the caller would write it."""
        assert origin.address is not None and origin.reader is not None
        parts: dict[Var, Term] = {}
        for variable in self._symbols.in_order(origin.address.variables):
            if (actual := self._actual(variable)) is None:
                return None
            is_linear = origin.address.coefficient(variable) == 1 and origin.address.is_linear
            is_pointer = self._symbols[variable].is_pointer
            parts[variable] = (
                actual.bits.term if is_linear and is_pointer else actual.bits.read(not is_pointer)
            )
        if (pointer := self._pointer(origin.address)) is None:
            return None
        return self._load(origin, pointer), bits.make(
            pointer.type.bits, substitute(origin.address, parts)
        ).term

    def _load(self, origin: Origin, pointer: Value) -> Instruction:
        """Make a load like the callee's, from a pointer of the caller's, to ask alias analysis about."""
        assert origin.reader is not None
        return load_like(origin.reader, pointer, origin.tbaa, self._block)

    def _pointer(self, address: Term) -> Value | None:
        """Make a value that points where the callee's address does, as far as alias analysis can tell."""
        bases = [v for v in address.variables if self._symbols[v].is_pointer]
        if len(bases) != 1 or address.coefficient(bases[0]) != 1:
            return None
        actual = self._actuals[bases[0]]
        assert actual is not None and actual.value is not None
        return offset_from(actual.value, (address - bases[0].term).value)

    def _stored_pointer(self, found: Bits) -> Value | None:
        """If the caller itself stored the address of an argument's buffer, a global or a local, return it."""
        base = (found.term - found.term.constant).atom
        origin = self._analysis.symbols[base] if isinstance(base, Var) else None
        if origin is None or origin.value is None or origin.loop is not None or origin.address is not None:
            return None
        return offset_from(origin.value, found.term.constant) if origin.is_pointer else None


def _within_range(reading: Term, variable: Var, origin: Origin) -> Term:
    """Clamp an integer to the range that the callee's formulas rely on.

    A load's `!range` holds only if the load runs, and an argument's `range` only if it is used. Otherwise
    the formulas are right for every number in the range, but a bound could be negative outside it.
    """
    is_certain = isinstance(origin.value, Argument) and "noundef" in origin.value.attributes
    if is_certain or origin.is_pointer:
        return reading
    low, high = bits.limits(origin.width, signed=True)
    reading = maximum(reading, int(variable.low)) if variable.low > low else reading
    return minimum(reading, int(variable.high)) if variable.high < high else reading


def _is_copy(origin: Origin) -> bool:
    return isinstance(origin.value, Argument) and "byval" in origin.value.attributes
