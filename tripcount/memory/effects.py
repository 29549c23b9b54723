"""This module finds the memory that each instruction may read and write."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from tripcount.cfg.calls import CallGraph
from tripcount.cfg.dominators import search
from tripcount.cfg.flow import Flow
from tripcount.cfg.returns import runs_as_written
from tripcount.ir.model import Argument, Function, Global, Instruction, Integer, Module, Value
from tripcount.memory.addresses import allocated_size
from tripcount.memory.calls import Calls, Mode, holds_pointers
from tripcount.memory.constants import is_constant_global
from tripcount.memory.objects import Objects
from tripcount.ops.operation import MemoryEffects as Known

_ORDERED = frozenset({"acquire", "release", "acq_rel", "seq_cst"})
_HANDLERS = ("catchpad", "cleanuppad", "catchret", "cleanupret")
# The opcodes that have any effect on memory.
TOUCHING = frozenset(
    ("load", "store", "atomicrmw", "cmpxchg", "fence", "va_arg", "call", "invoke", "callbr", *_HANDLERS)
)
_GLOBALS = 64  # that a summary lists
_ROUNDS = 8  # in which the summary of a recursive function must settle


@dataclass(frozen=True, slots=True)
class Access:
    pointer: Value
    size: int | Value | None  # bytes from the pointer up, or None for any extent in either direction


@dataclass(frozen=True, slots=True)
class Footprint:
    accesses: tuple[Access, ...] = ()
    escaped: bool = False  # and anything whose address has got out
    errno: bool = False
    library_state: bool = False  # the standard streams, and what they lead to

    def __bool__(self) -> bool:
        return bool(self.accesses) or self.escaped or self.errno or self.library_state


@dataclass(frozen=True, slots=True)
class Effect:
    reads: Footprint = Footprint()
    writes: Footprint = Footprint()
    releases: bool = False  # it writes nothing, but the memory is gone afterwards
    synchronizes: bool = False  # other threads' writes may become visible
    returns_twice: bool = False  # so whatever the code after it writes may have been written


@dataclass(frozen=True, slots=True)
class _Summary:
    """A callee's effect, in terms of its own arguments and of globals."""

    effect: Effect
    kept: frozenset[int]


_Summaries = Callable[[str], _Summary | None]
_NOTHING = Effect()
_ESCAPED = Footprint(escaped=True)


class Effects:
    def __init__(
        self, module: Module, graph: CallGraph | None = None, body_of: Callable[[str], Function] | None = None
    ) -> None:
        """`body_of` may give a callee in a form that is easier to see through."""
        self.calls = Calls(module)
        self._module, self._graph = module, graph or CallGraph(module)
        self._body_of = body_of or module.functions.__getitem__
        self._summaries: dict[str, _Summary | None] = {}

    def objects(self, flow: Flow, known: _Summaries | None = None) -> Objects:
        return Objects(
            self._module, flow, self.calls, lambda call, position: self._keeps(call, position, known)
        )

    def of(self, instruction: Instruction, known: _Summaries | None = None) -> Effect:
        """Return the effect of `instruction`. `known` limits which non-recursive callees are looked into."""
        operands, size = instruction.operands, self._module.layout.store_size
        match instruction.opcode:
            case "load":
                effect = Effect(reads=Footprint((Access(operands[0], size(instruction.type)),)))
            case "store":
                effect = Effect(writes=Footprint((Access(operands[1], size(operands[0].type)),)))
            case "atomicrmw" | "cmpxchg":
                both = Footprint((Access(operands[0], size(operands[1].type)),))
                effect = Effect(both, both)
            case "fence":
                effect = _NOTHING
            case "va_arg":
                cursor = (Access(operands[0], None),)
                return Effect(Footprint(cursor, escaped=True), Footprint(cursor))
            case "call" | "invoke" | "callbr":
                return self._of_call(instruction, known)
            case opcode:
                return Effect(_ESCAPED, _ESCAPED) if opcode in _HANDLERS else _NOTHING
        if _ORDERED.isdisjoint(instruction.flags):
            return effect
        return Effect(effect.reads, replace(effect.writes, escaped=True), synchronizes=True)

    def _keeps(self, call: Instruction, position: int, summaries: _Summaries | None) -> bool:
        if known := self.calls.known(call):
            if known.format is not None and position > known.format:
                return self.calls.streams.may_print_pointer(call.operands[known.format])
            # A masked access may also move a vector of pointers.
            return bool(known.lanes) and position not in known.reads + known.writes
        if not self.calls.may_keep(call, position):
            return False
        summary = self._summary(call, summaries)
        return summary is None or position in summary.kept

    def _of_call(self, call: Instruction, summaries: _Summaries | None) -> Effect:
        if self.calls.returns_twice(call):
            return Effect(_ESCAPED, _ESCAPED, returns_twice=True)
        if known := self.calls.known(call):
            return self._of_known(call, known)
        declared = Effect(self._declared(call, Mode.READ), self._declared(call, Mode.WRITE))
        if not declared.reads and not declared.writes:
            return _NOTHING
        summary = self._summary(call, summaries)
        if summary is None:
            return replace(
                declared, synchronizes=declared.writes.escaped and self.calls.has(call, "convergent")
            )
        inferred = summary.effect
        return Effect(
            _narrower(declared.reads, _at_call(inferred.reads, call)),
            _narrower(declared.writes, _at_call(inferred.writes, call)),
            synchronizes=inferred.synchronizes,
        )

    def _of_known(self, call: Instruction, known: Known) -> Effect:
        def accesses(positions: tuple[int, ...]) -> tuple[Access, ...]:
            return tuple(Access(call.operands[each], self._extent(call, known)) for each in positions)

        if call.callee_name == "NRT_decref" and isinstance(call.operands[0], Argument | Integer):
            return _NOTHING  # the caller keeps a reference of its own
        errno = known.sets_errno and Mode.WRITE in self.calls.permission(call).errno
        reads, writes = accesses(known.reads), accesses(known.writes)
        if known.library_state or known.format is not None:
            handed = {n: Access(v, None) for n, v in enumerate(call.operands) if holds_pointers(v.type)}
            reads = tuple(access for n, access in handed.items() if n not in known.writes)
            if known.format is not None and self.calls.streams.may_store_count(call.operands[known.format]):
                writes += tuple(access for n, access in handed.items() if n > known.format)
        return Effect(
            Footprint(reads, escaped=known.library_state or known.takes_list),
            Footprint(writes, errno=errno, library_state=known.library_state),
            known.releases,
        )

    def _extent(self, call: Instruction, known: Known) -> int | Value | None:
        layout, name = self._module.layout, call.callee_name
        if known.stores_allocation:
            return layout.store_size(call.operands[0].type)
        if known.length is not None and not known.allocates:
            length = call.operands[known.length]
            return length.value if isinstance(length, Integer) else length
        if name.startswith(("llvm.masked.store.", "llvm.masked.load.")):
            return layout.store_size(call.operands[0].type if known.writes else call.type)
        local = call.operands[0]
        if name.startswith("llvm.lifetime.") and isinstance(local, Instruction) and local.opcode == "alloca":
            return allocated_size(local, layout)
        return None

    def _declared(self, call: Instruction, mode: Mode) -> Footprint:
        permission = self.calls.permission(call)
        accesses = []
        for position, operand in enumerate(call.operands):
            if holds_pointers(operand.type):
                is_copied = "byval" in self.calls.of_argument(call, position)
                allowed = (
                    Mode.READ
                    if is_copied
                    else permission.arguments & self.calls.argument_mode(call, position)
                )
                if mode in allowed:
                    accesses.append(Access(operand, None))
        return Footprint(tuple(accesses), mode in permission.other, mode in permission.errno)

    def body_of(self, call: Instruction) -> Function | None:
        """Return the body that `call` is sure to run, with its allocas promoted."""
        callee = self.calls.callee(call)
        return None if callee is None or self._summary(call, None) is None else self._body_of(callee.name)

    def unseen_writer(self, call: Instruction) -> str | None:
        """Name a function without a body, if that is why `call` may write whatever has escaped."""
        pending, seen = [call], set[str]()
        for each in pending:
            if (callee := self.calls.callee(each)) is None or callee.name in seen:
                continue
            seen.add(callee.name)
            if self.of(each).writes.escaped:
                if not callee.blocks:
                    return callee.name
                pending += [inner for inner in callee.instructions if inner.callee]
        return None

    def globals_of(self, call: Instruction) -> tuple[frozenset[Value], bool] | None:
        """Return the globals that the callee's body uses, and whether it may use all that has escaped too."""
        if (summary := self._summary(call, None)) is None:
            return None
        reads, writes = summary.effect.reads, summary.effect.writes
        pointers = (access.pointer for access in (*reads.accesses, *writes.accesses))
        return frozenset(p for p in pointers if isinstance(p, Global)), reads.escaped or writes.escaped

    def _summary(self, call: Instruction, summaries: _Summaries | None) -> _Summary | None:
        callee = self.calls.callee(call)
        if callee is None or not callee.blocks or len(callee.arguments) != len(call.operands) or call.bundles:
            return None
        return (summaries or self._solved)(callee.name)

    def _solved(self, root: str) -> _Summary | None:
        """Return the summary of `root`. Callees come first, and each function is summarised once."""
        if root not in self._summaries:
            graph, done = self._graph, self._summaries

            def waiting(name: str) -> list[str]:
                return (
                    [each for each in graph.callees(name) if each not in done] if self._is_open(name) else []
                )

            for name in search(root, waiting).last:
                done[name] = self._settled(name) if self._is_open(name) else None
        return self._summaries[root]

    def _is_open(self, name: str) -> bool:
        callee = self._module.functions[name]
        if not runs_as_written(callee) or callee.variadic:
            return False
        return not self._graph.is_mutually_recursive(name)

    def _settled(self, name: str) -> _Summary | None:
        """The calls that a function makes of itself are first taken to do nothing, and then what it does."""
        guess = _Summary(_NOTHING, frozenset())
        for _ in range(_ROUNDS):
            found = self._summarize(name, guess)
            if name not in self._graph.callees(name):
                return found
            reads, writes = (_without_extents(each) for each in (found.effect.reads, found.effect.writes))
            earlier, guess = guess, replace(found, effect=replace(found.effect, reads=reads, writes=writes))
            if guess == earlier:
                return guess
        return None

    def _summarize(self, name: str, own: _Summary) -> _Summary:
        function = self._body_of(name)
        known = {c: own if c == name else self._summaries[c] for c in self._graph.callees(name)}.get
        flow = Flow(function)
        objects = self.objects(flow, known)
        instructions = (each for label in flow.order for each in function.blocks[label].instructions)
        effects = [self.of(each, known) for each in instructions if each.opcode in TOUCHING]
        kept = [each for each in function.arguments if objects.escapes(each)]
        copied = tuple(Access(each, None) for each in function.arguments if "byval" in each.attributes)
        reads = self._seen_by_caller(objects, [effect.reads for effect in effects], kept)
        effect = Effect(
            replace(reads, accesses=reads.accesses + copied),
            self._seen_by_caller(objects, [effect.writes for effect in effects], kept),
            synchronizes=any(effect.synchronizes for effect in effects),
        )
        return _Summary(effect, frozenset(each.position for each in kept))

    def _seen_by_caller(
        self, objects: Objects, footprints: list[Footprint], kept: list[Argument]
    ) -> Footprint:
        extents = self._extents(
            objects, [access for footprint in footprints for access in footprint.accesses]
        )
        variables = sorted((root for root in extents if isinstance(root, Global)), key=lambda root: root.name)
        escaped = any(footprint.escaped for footprint in footprints) or len(variables) > _GLOBALS
        if escaped := escaped or not all(isinstance(root, Argument | Global) for root in extents):
            # An argument may get out only while the callee runs, which its caller does not count.
            extents |= dict.fromkeys(kept)
        arguments = sorted(
            (root for root in extents if isinstance(root, Argument)), key=lambda root: root.position
        )
        accesses = tuple(Access(root, extents[root]) for root in (*arguments, *variables[:_GLOBALS]))
        errno = any(footprint.errno for footprint in footprints)
        return Footprint(accesses, escaped, errno, any(footprint.library_state for footprint in footprints))

    def _extents(self, objects: Objects, accesses: list[Access]) -> dict[Value, int | None]:
        """Map each root to the number of bytes from it that `accesses` reach."""
        extents: dict[Value, int | None] = {}
        for access in accesses:
            base, offset = objects.offsets.of(access.pointer)
            end = offset + access.size if offset >= 0 and isinstance(access.size, int) else None
            for root in self._shared(objects.roots(access.pointer)):
                known = extents.get(root, 0)
                extents[root] = None if known is None or end is None or root is not base else max(known, end)
        return extents

    def _shared(self, roots: frozenset[Value]) -> Iterator[Value]:
        """Yield the roots that a caller can see change. A callee's own allocas end with it."""
        for root in roots:
            is_own = isinstance(root, Instruction) and root.opcode == "alloca"
            is_copy = isinstance(root, Argument) and "byval" in root.attributes
            if not (is_own or is_copy or is_constant_global(self._module, root)):
                yield root


def _without_extents(footprint: Footprint) -> Footprint:
    return replace(footprint, accesses=tuple(Access(each.pointer, None) for each in footprint.accesses))


def _at_call(footprint: Footprint, call: Instruction) -> Footprint:
    accesses = (
        Access(call.operands[each.pointer.position], each.size)
        if isinstance(each.pointer, Argument)
        else each
        for each in footprint.accesses
    )
    return replace(footprint, accesses=tuple(accesses))


def _narrower(declared: Footprint, inferred: Footprint) -> Footprint:
    """Choose between two valid footprints. The `inferred` one has extents, which attributes lack."""
    return declared if not declared or (inferred.escaped and not declared.escaped) else inferred
