"""This module writes IR values as expressions, within a single iteration.

A loop-carried value is a variable here, which `closed_forms` later replaces. A phi that joins branches is a
select on the branch conditions.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, MutableMapping, Sequence
from functools import cached_property

from tripcount.arith import fold
from tripcount.arith.budget import Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.terms import TRUE, Cond, Term, TooLargeError, Var
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.ir.model import (
    Argument,
    Function,
    Global,
    Instruction,
    Integer,
    Module,
    TypeKind,
    Undefined,
    Value,
)
from tripcount.memory.addresses import is_opcode
from tripcount.memory.alias import Aliasing
from tripcount.scev import bits, ranges, vectors
from tripcount.scev.bits import Bits
from tripcount.scev.broadcasts import Broadcasts
from tripcount.scev.cofactors import by_commonest_choice, difference
from tripcount.scev.contents import Contents
from tripcount.scev.derived import derived_phi
from tripcount.scev.floats import Floats
from tripcount.scev.operations import Operations
from tripcount.scev.outputs import Outputs
from tripcount.scev.poison import may_be_poison
from tripcount.scev.regions import Paths, Region
from tripcount.scev.solvers.strip_mining import Grant
from tripcount.scev.symbols import NO_HINTS, Carried, Hints, Origin, Role, Symbols

_DEEPEST = 12  # values in progress before the deepest is put first; it bounds Python's stack
_IMPURE = frozenset(
    ("phi", "alloca", "freeze", "atomicrmw", "cmpxchg", "va_arg", "landingpad", "invoke", "callbr")
)


class _TooDeepError(Exception):
    def __init__(self, value: Value) -> None:
        self.value = value


class Values:
    def __init__(
        self,
        aliasing: Aliasing,
        paths: Paths,
        symbols: Symbols,
        hints: Hints,
        nesting: int = 0,
    ) -> None:
        """`nesting` is how many calls below the analysed function this one is, as `Outputs` reads it."""
        self.module, self.flow, self.aliasing = aliasing.module, paths.flow, aliasing
        self.paths, self.symbols, self.hints, self.nesting = paths, symbols, hints, nesting
        self.carried: MutableMapping[Var, Carried] = {}
        self.contents = Contents(self, aliasing, Outputs(self))
        self.oversized: set[Value] = set()  # symbols only because their expressions were too large
        self.grants: dict[Instruction, Grant] = {}  # by the call that asks for a vector length
        self._outside: Values | None = None
        self._operations = Operations(self.module.layout, self, self.vscale)
        self._broadcasts = Broadcasts(self.flow, self, lambda loop: symbols.index(loop).term)
        self._known: dict[Value, Bits] = {}
        self._branches: dict[Edge, Cond] = {}
        self._regions: dict[tuple[str, tuple[Edge, ...]], Region] = {}
        self._starts: dict[Var, Bits] = {}
        self._successors: dict[Var, Bits | None] = {}
        self._started: set[Value] = set()
        self._depth = 0

    def assuming_no_overlap(self, nest: NaturalLoop, boldly: bool) -> Values:
        """Return a copy that assumes distinct buffers do not overlap within `nest`: see `Contents`."""
        other = Values(self.aliasing, self.paths, self.symbols, self.hints)
        other._outside, other.contents.nest, other.carried = self, nest, ChainMap({}, self.carried)
        other.contents.outside, other.contents.bold = self.contents, boldly
        other.contents.readers.names = False  # a load equals a symbol only if the run-time checks hold
        return other

    def of_callee(self, aliasing: Aliasing) -> Values:
        return Values(aliasing, Paths(aliasing.flow, frozenset()), Symbols(), NO_HINTS, self.nesting + 1)

    def on_return(self, load: Instruction) -> Bits | None:
        return self.contents.on_return(load)

    def release(self) -> None:
        """Drop all that is known. Its helpers refer back to it, so only a search for cycles would free it."""
        vars(self).clear()

    @cached_property
    def floats(self) -> Floats:
        return Floats(self, self._outside.floats if self._outside else None)

    def __call__(self, value: Value) -> Bits:
        """Return the expression for an integer or pointer value."""
        if (known := self._known.get(value)) is not None:
            return known
        if self._outside is not None and not self.contents.is_in_nest(value):
            return self._outside(value)
        if value in self._started:  # memory made it depend on itself; a symbol is always true
            return self.opaque(value)
        if self._depth >= _DEEPEST:
            raise _TooDeepError(value)
        if self._depth:
            return self._attempt(value)
        pending = [value]
        while pending:
            try:
                self._attempt(pending[-1])
                pending.pop()
            except _TooDeepError as deep:
                self._started.add(pending[-1])
                pending.append(deep.value)
        return self._known[value]

    def _attempt(self, value: Value) -> Bits:
        self._started.add(value)
        self._depth += 1
        try:
            result = self._compute(value)
            if result is not None and result.term.size > Size.CONDITION:
                result = by_commonest_choice(result)
        except TooLargeError:
            result = None
        finally:
            self._depth -= 1
            self._started.discard(value)
        readings = (result.term, result.as_signed, result.as_unsigned) if result else ()
        if not all(budget().fits(term, Size.VALUE) for term in readings if term):
            self.oversized.add(value)
            result = None
        result = result or self.opaque(value)
        self._known[value] = result
        return result

    def _compute(self, value: Value) -> Bits | None:
        if isinstance(value, Integer):
            return bits.make(value.type.bits, value.value)
        if not isinstance(value, Instruction):
            return None
        match value.opcode:
            case "phi":
                return self._phi(value)
            case "select" if joined := self._broadcasts.join(value):
                return joined
            case "load":
                return self.contents.load(value)
            case "sub" | "icmp" if (gap := self._within_one_object(value)) is not None:
                return gap
            case "fptosi" | "fptoui":
                return self.floats.truncated(value)
            case "fcmp" if any(is_opcode(operand, "sitofp", "uitofp") for operand in value.operands):
                return self.floats.compared(value)
            case "freeze":
                return self(value.operands[0]) if self.rule_out_poison(value.operands[0]) else None
            case "call" if found := ranges.register(value.callee_name):
                origin = Origin(Role.REGISTER, found[0], f"the GPU's {found[0]}", value.type.bits, value)
                variable = self.symbols.declare((Role.REGISTER, found[0]), origin, *found[1])
                return bits.from_variable(value.type.bits, variable)
            case "call" if value.callee_name.startswith(vectors.LENGTH_INTRINSICS):
                if (lanes := vectors.most_lanes(value, self.vscale)) is not None:
                    self.grants[value] = Grant(
                        self.opaque(value).unsigned, self(value.operands[0]).unsigned, lanes
                    )
        return self._operations.apply(value)

    def _within_one_object(self, user: Instruction) -> Bits | None:
        """Return `end - begin` or `end == begin` for two pointers into one object, which cannot wrap."""
        is_difference = user.opcode == "sub"
        if not is_difference and user.predicate not in ("eq", "ne"):
            return None
        ends = tuple(map(_as_pointer, user.operands)) if is_difference else user.operands
        if any(end.type.kind is not TypeKind.POINTER for end in ends):
            return None
        if not self.aliasing.share_object(*ends):
            return None
        a, b = (self(each).unsigned for each in ends)
        gap = difference(a, b) or a - b
        if any(self.symbols[v].is_pointer and self.symbols[v].block for v in gap.variables):
            return None
        if is_difference:
            return bits.from_reading(user.type.bits, gap, signed=True)
        return bits.from_truth(fold.eq(gap) if user.predicate == "eq" else fold.ne(gap))

    def rule_out_poison(self, value: Value) -> bool:
        """Say whether a value is free of poison if the inputs are, and mark those inputs for callers."""
        trusted: list[Value] = []
        if may_be_poison(value, self._is_input, trusted):
            return False
        for variable in (v for each in trusted if each.type.is_scalar for v in self(each).term.variables):
            self.symbols.amend(variable, is_frozen=True)
        return True

    def _is_input(self, load: Instruction) -> bool:
        """Say whether a load gives what was in memory on entry, and promises nothing about it."""
        if not load.type.is_scalar or not {"range", "nonnull", "align"}.isdisjoint(load.metadata):
            return False
        # What was stored may be poison, and have an input's term.
        if any(self.contents.earlier_writers(load)):
            return False
        variable = self(load).term.atom
        return (
            isinstance(variable, Var)
            and self.symbols[variable].block is None
            and self.symbols[variable].role is Role.MEMORY
        )

    def vscale(self) -> Term:
        origin = Origin(Role.REGISTER, "vscale", "the multiple of the least vector length")
        return self.symbols.declare(
            (Role.REGISTER, "vscale"), origin, *ranges.vscale_range(self.flow.function)
        ).term

    @property
    def powers_of_two(self) -> tuple[Var, ...]:
        """These variables are known to be powers of two, as `vscale_range` says that vscale is."""
        vscale = self.symbols.find((Role.REGISTER, "vscale"))
        return (vscale,) if vscale and "vscale_range" in self.flow.function.attributes else ()

    # Symbols

    def range_of(self, value: Value) -> tuple[int, int]:
        return _range_of(value, self.module, self.flow.function, self.hints)

    def variable(self, value: Value) -> Var:
        """Return an opaque variable that equals `value`."""
        if (variable := self.symbols.find(value)) is not None:
            return variable
        scope = self._scope(value) if isinstance(value, Instruction) else None
        return declare_value(self.symbols, value, self.module, self.flow.function, self.hints, scope)

    def opaque(self, value: Value) -> Bits:
        return bits.from_variable(value.type.bits, self.variable(value))

    def _scope(self, instruction: Instruction) -> NaturalLoop | None:
        """Return the innermost loop in which `instruction` varies. A pure one varies with its operands."""
        if (around := self.flow.loop_of.get(instruction.block or "")) is None:
            return None
        scopes: list[NaturalLoop | None] = []
        readers: list[tuple[Instruction, NaturalLoop]] = []  # asking about memory is costly, so they wait
        sources = [instruction]
        for current in sources:
            home = self.flow.loop_of.get(current.block or "")
            while home is not None and not home.contains(around):
                home = home.parent
            if home is None:
                continue
            is_impure = current.opcode in _IMPURE or current.opcode.endswith("pad")
            if not budget().allows(len(sources), Size.BRIEF) or (is_impure and home is around):
                return around
            if is_impure:
                scopes.append(home)
                continue
            if current.opcode in ("load", "call"):
                readers.append((current, home))
            sources += [o for o in current.operands if isinstance(o, Instruction) and o not in sources]
        scopes += [self.contents.changes_in(reader, home) for reader, home in readers]
        return max(filter(None, scopes), key=lambda loop: loop.depth, default=None)

    # Control flow

    def branch(self, edge: Edge) -> Cond:
        """Say whether control that is at the end of the edge's source takes `edge`."""
        if (known := self._branches.get(edge)) is None:
            known = self._branches[edge] = self._branch(*edge)
        return known

    def _branch(self, source: str, target: str) -> Cond:
        terminator, successors = self.flow.function.blocks[source].terminator, self.flow.successors[source]
        if len(successors) == 1:
            return TRUE
        if terminator.opcode == "br":
            truth = self(terminator.operands[0]).truth
            return truth if target == terminator.labels[0] else ~truth
        if terminator.opcode == "switch" and budget().allows(len(terminator.operands), 2 * Breadth.MANY):
            tested, default = self(terminator.operands[0]), target == terminator.labels[0]
            cases = zip(terminator.operands[1:], terminator.labels[1:], strict=True)
            hits = [
                bits.compare("eq", tested, self(case))
                for case, label in cases
                if (label == target) != default
            ]
            return ~fold.either(*hits) if default else fold.either(*hits)
        description = f"which way `{terminator.text or terminator.opcode}` goes"
        origin = Origin(
            Role.CHOICE, source, description, 0, None, self.flow.loop_of.get(source), source, terminator
        )
        choice = self.symbols.declare((Role.CHOICE, source), origin, 0, len(successors) - 1)
        return fold.eq(choice.term, successors.index(target))

    def region(self, start: str, finals: Sequence[Edge]) -> Region:
        identity = start, tuple(finals)
        if (region := self._regions.get(identity)) is None:
            region = self._regions[identity] = Region(self.paths, start, finals, self.branch)
        return region

    def merge(
        self, start: str, edges: Sequence[Edge], incoming: Callable[[Edge], Bits | None]
    ) -> Bits | None:
        """Return the value that `incoming` gives for whichever of `edges` is taken after `start`."""
        groups: dict[Bits, list[Edge]] = {}
        for edge in edges:
            if (value := incoming(edge)) is not None:
                groups.setdefault(value, []).append(edge)
        if not groups or not budget().allows(2 * len(groups), Breadth.MANY):
            return None
        *earlier, (result, remaining) = groups.items()
        for value, own in reversed(earlier):
            remaining = own + remaining
            taken = TRUE if value.term is result.term else self.region(start, remaining).takes_any(own)
            if taken is None:
                return None
            result = bits.select(taken, value, result)
            if not budget().fits(result.term, Size.VALUE):
                return None
        return result

    def _phi(self, phi: Instruction) -> Bits | None:
        assert phi.block is not None
        sources = dict(zip(phi.labels, phi.operands, strict=True))

        def incoming(edge: Edge) -> Bits | None:
            return None if isinstance(sources[edge[0]], Undefined) else self(sources[edge[0]])

        if (loop := self.flow.loop_at.get(phi.block)) is not None:
            if (derived := derived_phi(phi, loop, self.flow.function, self)) is not None:
                return derived
            if (settling := self._broadcasts.settling(phi, loop)) is not None:
                return settling
            description = f"the latest value of %{phi.name}"
            origin = Origin(Role.CARRIED, phi.name or "", description, phi.type.bits, phi, loop, phi.block)
            variable = self.symbols.declare(phi, origin, *self.range_of(phi))
            return self.carry(variable, Carried(loop, phi.type.bits, incoming))
        edges = self.paths.entering(phi.block)
        if phi.block in self.flow.in_irreducible and len(edges) > 1:
            return None
        merged = self.merge(self.flow.idom[phi.block], edges, incoming)
        has_undef = any(isinstance(sources[source], Undefined) for source, _ in edges)
        return merged.without_promises() if merged and has_undef else merged  # undef may not become poison

    def carry(self, variable: Var, carried: Carried) -> Bits:
        """Record what a loop carries in a variable, and give the variable's bits."""
        self.carried[variable] = carried
        return bits.from_variable(carried.width, variable)

    def start(self, variable: Var) -> Bits:
        """Return the value of the carried `variable` in the first iteration."""
        if variable not in self._starts:
            self._starts[variable] = self._start(variable)
        return self._starts[variable]

    def _start(self, variable: Var) -> Bits:
        carried = self.carried[variable]
        header = carried.loop.header
        if merged := self.merge(self.flow.idom[header], self.paths.entering(header), carried.incoming):
            return merged
        name = self.symbols[variable].name or "loaded"
        origin = Origin(
            Role.OPAQUE,
            f"{name}.first",
            f"{name} on entry to {header}",
            carried.width,
            None,
            carried.loop.parent,
            header,
        )
        return bits.from_variable(
            carried.width, self.symbols.declare((variable, 0), origin, variable.low, variable.high)
        )

    def successor(self, variable: Var) -> Bits | None:
        """Return the value of the carried `variable` in the next iteration."""
        if variable not in self._successors:
            self._successors[variable] = self._successor(variable)
        return self._successors[variable]

    def _successor(self, variable: Var) -> Bits | None:
        carried = self.carried[variable]
        header = carried.loop.header
        edges = self.paths.repeating(header)
        if any(carried.incoming(edge) is None for edge in edges):
            return None
        return self.merge(header, edges, carried.incoming)


def _as_pointer(address: Value) -> Value:
    """Return the pointer that an integer is the whole address of, or else the integer."""
    if not isinstance(address, Instruction) or address.opcode != "ptrtoint":
        return address
    (source,) = address.operands
    return source if source.type.bits == address.type.bits else address


def declare_value(
    symbols: Symbols,
    value: Value,
    module: Module,
    function: Function,
    hints: Hints,
    scope: NaturalLoop | None = None,
) -> Var:
    """Return a variable that equals `value`. `scope` is the innermost loop in which that changes."""
    return symbols.declare(value, _origin(value, scope), *_range_of(value, module, function, hints))


def _range_of(value: Value, module: Module, function: Function, hints: Hints) -> tuple[int, int]:
    """Return the range of `value`, as an address if it is a pointer and otherwise as a signed integer."""
    if value.type.kind is TypeKind.POINTER:
        return int(ranges.is_nonnull(value, module, function)), (1 << value.type.bits) - 1
    if isinstance(value, Argument) and value.name in hints.ranges:
        return hints.ranges[value.name]
    intervals = ranges.declared_intervals(value, module)
    return min(low for low, _ in intervals), max(high for _, high in intervals)


def _origin(value: Value, scope: NaturalLoop | None) -> Origin:
    width = value.type.bits
    if isinstance(value, Argument):
        return Origin(
            Role.ARGUMENT, value.name, f"argument {value.position + 1} ({value.type})", width, value
        )
    if isinstance(value, Global):
        return Origin(Role.ADDRESS, f"{value.name}.address", f"the address of @{value.name}", width, value)
    if not isinstance(value, Instruction) or value.block is None:
        name = "undef" if isinstance(value, Undefined) else "constant"
        return Origin(Role.OPAQUE, name, "a constant whose value the IR does not give", width, value)
    description = f"the result of `{value.text or value.opcode}`"
    return Origin(Role.OPAQUE, value.name or "", description, width, value, scope, value.block)
