"""This module forwards stores to loads, by searching back through the writes that may reach a load.

A place is an address expression and a width. Its contents at a point are a stored value, a choice
where branches join, something carried round a loop that writes it, or a symbol for "this place, at
this point", which makes two loads with no write between them equal.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Protocol, cast

from tripcount.arith import fold
from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.rewrite import coefficients
from tripcount.arith.terms import ZERO, Element, Term, Var
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.ir.model import Argument, Global, Instruction, Integer, Type, TypeKind, Value
from tripcount.memory.addresses import is_plain
from tripcount.memory.alias import Aliasing, Overlap
from tripcount.memory.calls import Mode, Permission
from tripcount.scev import bits, openmp
from tripcount.scev.bits import Bits
from tripcount.scev.outputs import Outputs
from tripcount.scev.readers import Readers
from tripcount.scev.regions import OUTSIDE, Paths
from tripcount.scev.symbols import Carried, Hints, Origin, Role, Symbols

_DEEPEST_SEARCH = 5  # joins and copies, one behind another; it bounds Python's stack


class Registers(Protocol):
    """The part of `Values` that the search needs, since addresses and stored values are expressions."""

    paths: Paths
    symbols: Symbols
    hints: Hints

    def __call__(self, value: Value) -> Bits: ...
    def range_of(self, value: Value) -> tuple[int, int]: ...
    def carry(self, variable: Var, carried: Carried) -> Bits: ...
    def merge(
        self, start: str, edges: Sequence[Edge], incoming: Callable[[Edge], Bits | None]
    ) -> Bits | None: ...


class _HiddenError(Exception):
    pass


@dataclass(slots=True)
class _Place:
    load: Instruction
    address: Term
    size: int
    suspects: Sequence[Instruction]  # the writers that may have to be asked about, in program order
    found: dict[str, Bits] = field(default_factory=dict)  # the contents at the start of a block
    closed: Callable[[Value, str], Term] | None = None  # gives addresses, if `address` is in closed form
    is_volatile: bool = False  # and assumed to hold what was last stored all the same
    is_read: bool = True  # by the load, so that what the load promises of its result holds of it
    gives_up: bool = False  # the search raises `_HiddenError` where it would make a late symbol

    @property
    def space(self) -> Type:
        """This is the type of the pointer, which tells its address space."""
        return self.load.operands[0].type


class Contents:
    """Finds the value of each load.

    Within `nest`, if it is set, a write to another buffer is assumed to miss a loop-invariant place.

    `assumed` lists those pairs, for whoever makes the run-time checks. `overlapped` has the loads for
    which such an assumption would have made a difference.

    If it is `bold`, it also assumes that of a store which walks the place's own object, and that a volatile
    local holds what was last stored. `doubted` has the loads that would need this.
    """

    def __init__(self, values: Registers, aliasing: Aliasing, outputs: Outputs) -> None:
        self._values, self._aliasing, self._outputs = values, aliasing, outputs
        self._flow, self._symbols = aliasing.flow, values.symbols
        self.nest: NaturalLoop | None = None
        self.outside: Contents | None = None  # it has the loads that are not in the nest
        self.assumed: dict[tuple[Instruction, Instruction], None] = {}  # (writer, load), in order
        self.overlapped: dict[Instruction, None] = {}
        self.bold = False
        self.doubted: dict[Instruction, None] = {}
        self.readers = Readers(self._flow, self._symbols)
        self._on_return: dict[Hashable, Bits | None] = {}
        self._positions: dict[int, list[int]] = {}  # for each list of suspects, which `Aliasing` keeps alive
        self._seekers: dict[Var, list[Instruction]] = {}  # the loads that each symbol was made for

    def for_other_values(self, values: Registers) -> Contents:
        """Return a search for values of another kind, which makes the same assumptions."""
        other = Contents(values, self._aliasing, self._outputs)
        other.nest, other.assumed, other.overlapped = self.nest, self.assumed, self.overlapped
        other.bold, other.doubted, other.readers.names = self.bold, self.doubted, self.readers.names
        return other

    def is_in_nest(self, value: Value) -> bool:
        return self.nest is not None and isinstance(value, Instruction) and value.block in self.nest.blocks

    def changes_in(self, reader: Instruction, home: NaturalLoop) -> NaturalLoop | None:
        """Return the innermost loop, from `home` outward, in which the load or call `reader` may vary."""
        others: Sequence[Instruction] = ()
        if reader.opcode == "load":
            if not is_plain(reader):
                return home
        else:
            permission = self._permission(reader)
            if not permission.anywhere:
                return None
            if Mode.WRITE in permission.anywhere or (permission.inaccessible and not permission.other):
                return home  # state that is singled out as inaccessible may be the machine's, such as a clock
            if permission.beyond_arguments:
                others = self._writing_calls  # it may read memory that only other calls can get at
        place = self._place(reader, ZERO)
        loop: NaturalLoop | None = home
        while loop is not None and not any(self._writers_in(place, loop)):
            if any(call.block in loop.blocks for call in others):
                break
            loop = loop.parent
        return loop

    def seekers(self, variable: Var) -> Sequence[Instruction]:
        """Return the loads that the symbol of a place has been made for so far. More may come."""
        return self._seekers.get(variable) or (self.outside.seekers(variable) if self.outside else ())

    def is_unwritten(self, variable: Var, loop: NaturalLoop) -> bool:
        """Say whether the symbol of a place is what its address held on entry to `loop`, wherever that is."""
        loads = self.seekers(variable)
        return bool(loads) and not any(any(self.writers_in(each, loop)) for each in loads)

    def writers_in(self, load: Instruction, loop: NaturalLoop) -> Iterator[Instruction]:
        """Yield the instructions of `loop` that may overwrite what `load` reads, last first."""
        return self._writers_in(self._place(load, ZERO), loop)

    def _permission(self, call: Instruction) -> Permission:
        """Return what `call` may access, or everything if more than memory may affect its result."""
        calls = self._aliasing.calls
        is_opaque = calls.callee(call) is None or call.bundles or calls.has(call, "convergent")
        # A coroutine may wake up in another thread, where even `memory(none)` gives other answers.
        return Permission() if is_opaque or self._flow.function.is_coroutine else calls.permission(call)

    @cached_property
    def _writing_calls(self) -> list[Instruction]:
        calls = [instruction for instruction in self._flow.function.instructions if instruction.callee]
        return [
            call
            for call in calls
            if Mode.WRITE in self._permission(call).anywhere
            and not self._aliasing.writes_only_arguments(call)
        ]

    def load(self, load: Instruction) -> Bits | None:
        assert load.block is not None
        if load.type.bits % 8 or not (is_plain(load) or self._is_assumed_plain(load)):
            return None
        address = self._values(load.operands[0]).term
        if not is_plain(load):
            place = self._place(replace(load, flags=frozenset()), address)
            place.is_volatile = True
            return self._before(place, load.block, load, 0)
        if (constant := self._constant(load, address)) is not None:
            return constant
        place = self._place(load, address)
        everywhere = 0, len(self._flow.order)
        if (element := self._element(load)) is not None and not any(self._writers(place, *everywhere)):
            return element
        if self._flow.irreducible and any(self._writers(place, *everywhere)):
            return None
        result = self._before(place, load.block, load, 0)
        if not self.readers.admit([v for v in result.term.variables if self._symbols[v].is_named], load):
            return None
        for variable in result.term.variables:
            if (origin := self._symbols[variable]).address is not None:
                # A truncated value has the term of the whole one.
                is_whole = result.term.atom is variable and origin.width == load.type.bits
                self.readers.add(variable, load, is_equal=is_whole and origin.address is address)
        return result

    def _is_assumed_plain(self, load: Instruction) -> bool:
        """Say whether `load` is of a volatile local, whose address nobody has and which is taken as quiet."""
        if "atomic" in load.flags or not load.type.is_scalar or self._flow.irreducible:
            return False
        if load.block not in self._flow.loop_of or not self._aliasing.is_hidden_from(load, load.operands[0]):
            return False
        is_assumed = self.bold and self.is_in_nest(load)
        if is_assumed:
            self.assumed[load, load] = None
        else:
            self.doubted[load] = None
        return is_assumed

    def before(self, call: Instruction, load: Instruction, address: Term) -> Bits | None:
        """Return what a load that is not in the function would find at `address` just before the call."""
        assert call.block is not None
        if (constant := self._constant(load, address)) is not None:
            return constant
        place = self._place(load, address)
        if self._flow.irreducible and any(self._writers(place, 0, len(self._flow.order))):
            return None
        found = self._before(place, call.block, call, 0)
        return found if self.readers.admit(found.term.variables, call) else None

    def on_return(self, load: Instruction) -> Bits | None:
        """Return what a load that is not in the function would find on return, unless a write hides that."""
        if (kind := self._aliasing.kind_of(load)) not in self._on_return:
            place, flow = self._place(load, self._values(load.operands[0]).term), self._flow
            place.gives_up, blocks = True, flow.function.blocks
            ends = [(label, OUTSIDE) for label in flow.order if blocks[label].terminator.opcode == "ret"]
            try:
                found = self._values.merge(flow.entry, ends, lambda end: self._before(place, end[0], None, 0))
            except _HiddenError:
                found = None
            self._on_return[kind] = found
        return self._on_return[kind]

    def writes_before(self, variable: Var) -> list[tuple[Instruction, Instruction]] | None:
        """Return the (writer, load) pairs that must be apart for a place's symbol to be as it was on entry.

        Return None if it may have been overwritten even so.
        """
        loads = self.seekers(variable)
        found = {(w, load): verdict for load in loads for w, verdict in self.earlier_writes(load)}
        return list(found) if loads and Overlap.MAY not in found.values() else None

    def earlier_writes(
        self, load: Instruction, call: Instruction | None = None
    ) -> Iterator[tuple[Instruction, Overlap]]:
        """Yield `earlier_writers`, each with its overlap, up to the first that no check can rule out."""
        for writer in self.earlier_writers(load, call):
            yield writer, (verdict := self._aliasing.may_overwrite(writer, load))
            if verdict is Overlap.MAY:
                return

    def earlier_writers(self, load: Instruction, call: Instruction | None = None) -> Iterator[Instruction]:
        """Yield the writers that may clobber what `load` reads before it runs, or before `call` does."""
        flow, block, reader = self._flow, load.block or "", call or load
        loop, instructions = flow.loop_of.get(block), flow.function.blocks[block].instructions
        past = len(flow.order) if flow.irreducible else flow.position[block] + 1
        if loop is not None and not flow.irreducible:
            past = flow.position[loop.outermost.header] + len(loop.outermost.blocks)
        is_once = not flow.irreducible and loop is None and reader in instructions
        later = instructions[instructions.index(reader) :] if is_once else ()
        writers = self._writers(self._place(load, ZERO), 0, past)
        return (each for each in writers if each not in later and self._aliasing.may_precede(each, block))

    def last_write(
        self, load: Instruction, closed: Callable[[Value, str], Term], since: str
    ) -> tuple[str, Instruction | None]:
        """Return the point since which nothing has changed what a load of any type reads.

        That is a block with the writer in it, or with None for its start. The search goes no further
        back than the block `since`. `closed` gives the closed form of a pointer in a block.
        """
        assert load.block is not None
        place = self._place(load, closed(load.operands[0], load.block))
        place.size, place.closed = self._aliasing.module.layout.store_size(load.type) or 1 << 64, closed
        block, end = load.block, cast(Instruction | None, load)
        while (writer := self._last_writer(place, block, end)) is None and block != since:
            if (earlier := self._unchanged_since(place, block)) is None:
                break
            block, end = earlier, None
        return block, writer

    def _place(self, load: Instruction, address: Term) -> _Place:
        return _Place(load, address, load.type.bits // 8, self._aliasing.suspects(load))

    def _writers(self, place: _Place, first: int, past: int) -> Iterator[Instruction]:
        """Yield the writers that may clobber `place`, last first, from block position `first` to `past`."""
        if (positions := self._positions.get(id(place.suspects))) is None:
            positions = [self._flow.position[writer.block or ""] for writer in place.suspects]
            self._positions[id(place.suspects)] = positions
        low, high = bisect_left(positions, first), bisect_left(positions, past)
        for rank in range(high - 1, low - 1, -1):
            if self._aliasing.may_overwrite(place.suspects[rank], place.load):
                yield place.suspects[rank]

    def _writers_in(self, place: _Place, loop: NaturalLoop) -> Iterator[Instruction]:
        first = self._flow.position[loop.header]
        return self._writers(place, first, first + len(loop.blocks))

    def _constant(self, load: Instruction, address: Term) -> Bits | None:
        base = (address - address.constant).atom
        if isinstance(base, Var) and isinstance(variable := self._symbols[base].value, Global):
            if variable.type != load.operands[0].type:
                return None  # it is in another address space
            value = self._aliasing.constant_load(variable, address.constant, load.type)
            return None if value is None else bits.make(load.type.bits, value)
        return None

    def _element(self, load: Instruction) -> Bits | None:
        """Return `load` as an `Element`, if it reads an item of an array that the front end has named."""
        if not self._values.hints.arrays:
            return None
        roots = self._aliasing.roots(load.operands[0])
        root = next(iter(roots)) if len(roots) == 1 else None
        if not isinstance(root, Argument) or load.type.kind is not TypeKind.INTEGER:
            return None
        if (array := self._values.hints.arrays.get(root.name)) is None or array.width != load.type.bits:
            return None
        address = self._values(load.operands[0])
        offset = (address.as_unsigned or address.term) - self._values(root).term
        if isinstance(array.stride, int):
            index = fold.floor(offset, array.stride)
            if index * array.stride is not offset:
                return None
        else:
            (stride,) = [
                self._values(a).term.atom for a in self._flow.function.arguments if a.name == array.stride
            ]
            powers = coefficients(offset, stride) if stride else []
            if not 1 <= len(powers) <= 2 or powers[0] is not ZERO:
                return None
            index = powers[-1]
        item = Element(array.name, index, *bits.limits(array.width, array.signed))
        return bits.from_reading(array.width, item.term, array.signed)

    # The search

    def _before(self, place: _Place, block: str, end: Instruction | None, depth: int) -> Bits:
        """Return the contents of `place` just before `end`, or at the end of `block` if that is None."""
        while True:
            if (written := self._written_in(place, block, end, depth)) is not None:
                return written
            if block in place.found:
                return place.found[block]
            if (earlier := self._unchanged_since(place, block)) is None:
                found = place.found[block] = self._at_start(place, block, depth)
                return found
            block, end = earlier, None

    def _written_in(self, place: _Place, block: str, end: Instruction | None, depth: int) -> Bits | None:
        if (writer := self._last_writer(place, block, end)) is None:
            return None
        return self._stored(writer, place, depth) or self._symbol(place, block, writer)

    def _last_writer(self, place: _Place, block: str, end: Instruction | None) -> Instruction | None:
        position, instructions = self._flow.position[block], self._flow.function.blocks[block].instructions
        for writer in self._writers(place, position, position + 1):
            is_earlier = end is None or instructions.index(writer) < instructions.index(end)
            if is_earlier and not self._misses(writer, place):
                return writer
        return None

    def _unchanged_since(self, place: _Place, block: str) -> str | None:
        """Return an earlier block at whose end `place` held what it holds at the start of `block`."""
        flow = self._flow
        if block == flow.entry:
            return None
        if (loop := flow.loop_at.get(block)) is not None:
            inside = self._writers_in(place, loop)
            if self._symbols.varying(place.address, loop) or not all(self._misses(w, place) for w in inside):
                return None
        if len(edges := self._values.paths.entering(block)) == 1:
            return edges[0][0]
        above = flow.idom[block]
        between = self._writers(place, flow.position[above] + 1, flow.position[block])
        misses = self._misses if place.closed else self._keeps
        reaching = (each for each in between if self._aliasing.may_precede(each, block))
        return above if all(misses(each, place) for each in reaching) else None

    def _at_start(self, place: _Place, block: str, depth: int) -> Bits:
        loop = self._flow.loop_at.get(block)
        if block == self._flow.entry or depth >= _DEEPEST_SEARCH:
            return self._symbol(place, block, None)
        if loop is not None and self._symbols.varying(place.address, loop):
            return self._symbol(place, block, None)
        inside = self._writers_in(place, loop) if loop else ()
        obstacle = next((writer for writer in inside if not self._misses(writer, place)), None)
        if loop is None or obstacle is None:  # a header with several ways in is a join too
            edges = self._values.paths.entering(block)
            merged = self._values.merge(
                self._flow.idom[block], edges, lambda e: self._before(place, e[0], None, depth + 1)
            )
            return merged or self._symbol(place, block, None)
        if place.gives_up:
            return self._symbol(place, block, None)
        load, width = place.load, place.load.type.bits
        origin = Origin(Role.CARRIED, "", "", width, None, loop, block, obstacle, place.address, load)
        # What may overwrite it was decided for this kind of load, so another kind gets its own variable.
        identity = (
            Role.CARRIED,
            block,
            place.address,
            place.space,
            load.type,
            self._aliasing.annotations_of(load),
        )
        variable = self._symbols.declare(identity, origin, *_type_range(load))
        if self._values.range_of(load) != _type_range(load):  # the load may run in some iterations only
            place = replace(place, found={}, is_read=False)
        return self._values.carry(variable, Carried(loop, width, partial(self._incoming, place, loop)))

    def _incoming(self, place: _Place, loop: NaturalLoop, edge: Edge) -> Bits:
        """Return the contents of a place that `loop` carries, on an edge into its header."""
        found, end = self._before(place, edge[0], None, 0), self._flow.function.blocks[edge[0]].terminator
        fixed = [v for v in found.term.variables if not self._symbols.varies(v, loop)]
        return found if self.readers.admit(fixed, end) else self._symbol(place, edge[0], end)

    def _symbol(self, place: _Place, block: str, writer: Instruction | None) -> Bits:
        """Return a variable for the contents of `place` just after `writer`, or at the start of `block`."""
        load, home = place.load, self._flow.loop_of.get(block)
        known_at = self._known_at(place.address) if block == self._flow.entry and writer is None else block
        if place.gives_up and known_at is not None:
            raise _HiddenError
        name = openmp.bound_name(writer, place.address, self._values) if writer else ""
        tbaa = load.metadata.get("tbaa")
        origin = Origin(
            Role.MEMORY, name, "", load.type.bits, None, home, known_at, writer, place.address, load, tbaa
        )
        # The range is this load's promise, so a load that makes another gets its own variable.
        low, high = self._values.range_of(load) if place.is_read else _type_range(load)
        variable = self._symbols.declare(
            (writer or block, place.address, place.space, load.type, low, high), origin, low, high
        )
        self._seekers.setdefault(variable, []).append(load)
        if self._symbols[variable].tbaa is not tbaa:
            self._symbols.amend(variable, tbaa=None)
        return bits.from_variable(load.type.bits, variable)

    def _known_at(self, address: Term) -> str | None:
        """Return the block in which an address becomes known, or None if it is known on entry."""
        blocks = [self._symbols[variable].block for variable in address.variables]
        return max(filter(None, blocks), key=self._flow.position.__getitem__, default=None)

    # One write

    def _misses(self, writer: Instruction, place: _Place) -> bool:
        """Say whether `writer` misses `place`, by a constant distance or by a no-overlap assumption."""
        if place.closed is None and self._keeps(writer, place):
            return True
        if self._aliasing.may_overwrite(writer, place.load) is Overlap.IF_OVERLAPPING:
            return place.closed is None and self._is_assumed_apart(writer, place)
        accesses = self._aliasing.written(writer)
        if (
            accesses is None
            or self._aliasing.writes_unnamed(writer)
            or not self._is_in_same_space(writer, place)
        ):
            return False
        for access in accesses:
            if not isinstance(access.size, int):
                return False
            pointer, closed = access.pointer, place.closed
            address = closed(pointer, writer.block or "") if closed else self._values(pointer).term
            gap = (address - place.address).value
            if gap is None and closed is None and self._sweeps(writer, address):
                return self._is_assumed_apart(writer, place, boldly=True)
            if gap is None or -access.size < gap < place.size:
                return False
        return True

    def _keeps(self, writer: Instruction, place: _Place) -> bool:
        """Say whether `writer` is a call whose callee is seen to leave `place` as it is."""
        return not place.is_volatile and self._outputs.keeps(writer, place.load, place.address)

    def _sweeps(self, writer: Instruction, address: Term) -> bool:
        """Say whether `writer` is a store that a phi of its loop moves, so that addresses may tell it apart.

        That is worth a check even within one object: `for (i = 0; i < s->size; i++) s->bytes[i] = 0`.
        """
        loop = self._flow.loop_of.get(writer.block or "")
        if writer.opcode != "store" or loop is None or not is_plain(writer):
            return False
        if not budget().allows(len(loop.outermost.blocks), 3 * Breadth.MANY):
            return False  # solving a large nest again costs much, and seldom helps
        origins = [self._symbols[variable] for variable in self._symbols.varying(address, loop)]
        return any(origin.role is Role.CARRIED and origin.address is None for origin in origins)

    def _is_in_same_space(self, writer: Instruction, place: _Place) -> bool:
        """Say whether `writer` uses the address space of `place`. Addresses compare only within one."""
        return all(access.pointer.type == place.space for access in self._aliasing.written(writer) or ())

    def _is_assumed_apart(self, writer: Instruction, place: _Place, boldly: bool = False) -> bool:
        shared, loop = None, self._flow.loop_of.get(place.load.block or "")
        while loop is not None and not self._symbols.varying(place.address, loop):
            shared, loop = loop, loop.parent
        if shared is None or writer.block is None or self._is_same_place(writer, place):
            return False
        inside = writer.block in shared.blocks
        if self.nest is None or not self.nest.contains(shared) or (boldly and not self.bold):
            if inside:
                (self.doubted if boldly else self.overlapped)[place.load] = None
            return False
        if not inside and self._flow.in_cycle(writer.block):
            return False
        self.assumed[writer, place.load] = None
        return True

    def _is_same_place(self, writer: Instruction, place: _Place) -> bool:
        """Say whether `writer` has the address of `place`, as even a pointer with other roots can."""
        accesses = self._aliasing.written(writer) or ()
        return any(self._values(access.pointer).term is place.address for access in accesses)

    def _stored(self, writer: Instruction, place: _Place, depth: int) -> Bits | None:
        """Return the value that `writer` leaves in `place`, if it covers the place and that is known."""
        load = place.load
        if ("volatile" in writer.flags and not place.is_volatile) or not self._is_in_same_space(
            writer, place
        ):
            return None
        if writer.opcode == "store":
            value, pointer = writer.operands
            are_scalars = value.type.is_scalar and load.type.is_scalar
            fits = value.type == load.type or (are_scalars and value.type.bits == load.type.bits)
            return self._values(value) if fits and self._values(pointer).term is place.address else None
        if writer.opcode == "call" and not writer.callee_name.startswith("llvm."):
            return (
                None if place.is_volatile or depth >= _DEEPEST_SEARCH else self._left_by(writer, place, depth)
            )
        kind = writer.callee_name.split(".")[1:2] if writer.callee_name.startswith("llvm.mem") else []
        if kind not in (["memset"], ["memcpy"], ["memmove"]) or not is_plain(writer):
            return None
        if not isinstance(length := writer.operands[2], Integer):
            return None
        target, source = writer.operands[:2]
        offset = (place.address - self._values(target).term).value
        if offset is None or not 0 <= offset <= length.value - place.size:
            return None
        if kind == ["memset"]:
            if (
                not isinstance(source, Integer)
                or source.type.bits != 8
                or (source.value and not load.type.is_scalar)
            ):
                return None
            return bits.make(load.type.bits, int.from_bytes(bytes([source.value] * place.size)))
        if offset or depth >= _DEEPEST_SEARCH or writer.block is None:
            return None
        copy = replace(load, operands=(source,), block=writer.block, metadata={}, name=None, alignment=1)
        return self._before(self._place(copy, self._values(source).term), writer.block, writer, depth + 1)

    def _left_by(self, call: Instruction, place: _Place, depth: int) -> Bits | None:
        def before(load: Instruction, address: Term) -> Bits:
            # Even at its own address `place` will not do: its range and tag are about what the call leaves.
            return self._before(self._place(load, address), call.block or "", call, depth + 1)

        return self._outputs.left_by(call, place.load, place.address, before)


def _type_range(load: Instruction) -> tuple[int, int]:
    return bits.limits(load.type.bits, load.type.kind is not TypeKind.POINTER)
