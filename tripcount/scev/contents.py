"""What a load gives: the search back through the writes that may have produced it.

A place is an address expression and a width. Its contents at a point are a stored value, a choice
where branches join, something carried round a loop that writes it, or a symbol for "this place, at
this point", which makes two loads with no write between them equal.
"""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from tripcount.arith import fold
from tripcount.arith.rewrite import coefficients
from tripcount.arith.terms import ZERO, Element, Term, Var
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Argument, Global, Instruction, Integer, TypeKind, Value, integer_type
from tripcount.memory.alias import Aliasing, Overlap
from tripcount.scev import bits, openmp
from tripcount.scev.bits import Bits
from tripcount.scev.symbols import Carried, Origin, Role

if TYPE_CHECKING:
    from tripcount.scev.values import Values

_MOST_WRITERS = 1500  # in a function with more, each load is a symbol of its own
_DEEPEST_SEARCH = 5  # joins and copies, one behind another


@dataclass(slots=True)
class _Place:
    load: Instruction
    address: Term
    size: int
    conflicts: dict[Instruction, Overlap]
    positions: list[int]  # of the blocks that hold the conflicts, in order
    found: dict[str, Bits] = field(default_factory=dict)  # the contents at the start of a block


class Contents:
    """Within the `trusted` nest, a write to another buffer is taken to miss a place that stays put.

    `assumed` lists those pairs, for whoever states the condition. `doubted` has the loops in which
    trust would have made a difference.
    """

    def __init__(self, values: Values, aliasing: Aliasing, trusted: NaturalLoop | None) -> None:
        self._values, self.aliasing, self._trusted = values, aliasing, trusted
        self._flow, self._symbols, self._layout = values.flow, values.symbols, values.module.layout
        writers = (writer for block in self._flow.order for writer in aliasing.writers.get(block, ()))
        self._writers = [writer for writer in writers if not aliasing.releases(writer)]
        self._conflicts: dict[Instruction, dict[Instruction, Overlap]] = {}
        self.assumed: dict[tuple[Instruction, Instruction], None] = {}  # (writer, load), in order
        self.loads: dict[Var, list[Instruction]] = {}  # those that give a place's symbol
        self._readers: dict[Var, list[Instruction]] = {}  # those whose result depends on it
        self.doubted: set[NaturalLoop] = set()

    def _conflicts_with(self, load: Instruction) -> dict[Instruction, Overlap]:
        if (found := self._conflicts.get(load)) is None:
            verdicts = ((writer, self.aliasing.may_overwrite(writer, load)) for writer in self._writers)
            found = self._conflicts[load] = {
                w: verdict for w, verdict in verdicts if verdict is not Overlap.NO
            }
        return found

    def _is_ordinary(self, load: Instruction) -> bool:
        return load.flags.isdisjoint(("volatile", "atomic")) and len(self._writers) <= _MOST_WRITERS

    def changes_in(self, reader: Instruction, home: NaturalLoop) -> NaturalLoop | None:
        """The innermost loop, from `home` outward, in which a load or call may answer differently."""
        if reader.opcode == "load":
            if not self._is_ordinary(reader):
                return home
            writers = list(self._conflicts_with(reader))
        else:
            effects = self._effects(reader)
            if "write" in effects or "inaccessible" in effects:
                return home
            writers = list(self._conflicts_with(reader)) if effects != "none" else []
            if effects.startswith("read"):  # that includes memory which only other calls can get at
                writers += self._writing_calls
        loop: NaturalLoop | None = home
        while loop is not None and not any(writer.block in loop.blocks for writer in writers):
            loop = loop.parent
        return loop

    def _effects(self, call: Instruction) -> str:
        """What its `memory(...)` attribute says, for a call whose result depends on nothing else."""
        callee = self._values.module.functions.get(call.callee_name)
        declared = {**(callee.attributes if callee else {}), **call.attributes}
        return (
            "readwrite" if callee is None or "convergent" in declared else declared.get("memory", "readwrite")
        )

    @cached_property
    def _writing_calls(self) -> list[Instruction]:
        calls = [instruction for instruction in self._flow.function.instructions if instruction.callee]
        return [
            call
            for call in calls
            if not call.callee_name.startswith("llvm.") and "write" in self._effects(call)
        ]

    def load(self, load: Instruction) -> Bits | None:
        assert load.block is not None
        if not self._is_ordinary(load) or load.type.bits % 8:
            return None
        address = self._values(load.operands[0]).term
        if (constant := self._constant(load, address)) is not None:
            return constant
        place = self._place(load, address)
        if not place.conflicts and (element := self._element(load)) is not None:
            return element
        if place.conflicts and self._flow.irreducible:
            return None
        result = self._before(place, load.block, load, 0)
        for variable in result.term.variables:
            if self._symbols[variable].address is not None:
                self._note(
                    variable,
                    load,
                    result.term.atom is variable and self._symbols[variable].address is address,
                )
        return result

    def _note(self, variable: Var, load: Instruction, is_equal: bool) -> None:
        """Find a load whose latest result is the variable wherever the variable is used."""
        self._readers.setdefault(variable, []).append(load)
        if is_equal:
            self.loads.setdefault(variable, []).append(load)
        origin = self._symbols[variable]
        # On trust, a load equals the symbol only if the condition holds.
        if origin.role is Role.MEMORY and self._trusted is None and variable in self.loads:
            first = min(self.loads[variable], key=lambda each: self._flow.position[each.block or ""])
            is_current = origin.block is None or all(
                self._flow.dominates(first.block or "", reader.block or "")
                for reader in self._readers[variable]
            )
            self._symbols.note_load(variable, first if is_current else None)

    def before(self, call: Instruction, pointer: Value, width: int) -> Bits:
        """The integer that is at `pointer` when `call` is about to run."""
        assert call.block is not None
        load = Instruction(integer_type(width), "load", (pointer,), block=call.block)
        return self._before(self._place(load, self._values(pointer).term), call.block, call, 0)

    def _place(self, load: Instruction, address: Term) -> _Place:
        conflicts = self._conflicts_with(load)
        positions = [self._flow.position[writer.block or ""] for writer in conflicts]
        return _Place(load, address, load.type.bits // 8, conflicts, positions)

    def _constant(self, load: Instruction, address: Term) -> Bits | None:
        base = (address - address.constant).atom
        if isinstance(base, Var) and isinstance(variable := self._symbols[base].value, Global):
            value = self.aliasing.constant_load(variable, address.constant, load.type)
            return None if value is None else bits.make(load.type.bits, value)
        return None

    def _element(self, load: Instruction) -> Bits | None:
        """An item of an array that the front end has named."""
        roots = self.aliasing.roots(load.operands[0])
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
        """The contents just before `end`, or at the end of the block."""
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
        if not self._between(place, self._flow.position[block], self._flow.position[block] + 1):
            return None
        instructions = self._flow.function.blocks[block].instructions
        for writer in reversed(instructions if end is None else instructions[: instructions.index(end)]):
            if writer in place.conflicts and not self._misses(writer, place):
                return self._stored(writer, place, depth) or self._symbol(place, block, writer)
        return None

    @staticmethod
    def _between(place: _Place, first: int, past: int) -> list[Instruction]:
        low, high = bisect_left(place.positions, first), bisect_left(place.positions, past)
        return list(place.conflicts)[low:high] if low < high else []

    def _unchanged_since(self, place: _Place, block: str) -> str | None:
        """An earlier block at whose end the contents were the same as at the start of this one."""
        flow = self._flow
        if block == flow.entry:
            return None
        if (loop := flow.loop_at.get(block)) is not None:
            inside = self._between(place, flow.position[block], flow.position[block] + len(loop.blocks))
            if self._symbols.varying(place.address, loop) or not all(self._misses(w, place) for w in inside):
                return None
        if len(edges := self._values.paths.entering(block)) == 1:
            return edges[0][0]
        above = flow.idom[block]
        between = self._between(place, flow.position[above] + 1, flow.position[block])
        return None if between else above

    def _at_start(self, place: _Place, block: str, depth: int) -> Bits:
        loop = self._flow.loop_at.get(block)
        if block == self._flow.entry or depth >= _DEEPEST_SEARCH:
            return self._symbol(place, block, None)
        if loop is None:
            edges = self._values.paths.entering(block)
            merged = self._values.merge(
                self._flow.idom[block], edges, lambda e: self._before(place, e[0], None, depth + 1)
            )
            return merged or self._symbol(place, block, None)
        if self._symbols.varying(place.address, loop):
            return self._symbol(place, block, None)
        load, width = place.load, place.load.type.bits
        obstacle = next(w for w in place.conflicts if w.block in loop.blocks and not self._misses(w, place))
        origin = Origin(Role.CARRIED, "", "", width, None, loop, block, obstacle, place.address)
        # What may overwrite it was decided for this kind of load, so another kind gets its own variable.
        identity = (Role.CARRIED, block, place.address, load.type, *place.conflicts)
        variable = self._symbols.declare(identity, origin, *_type_range(load))
        self._values.carried[variable] = Carried(
            loop, width, lambda edge: self._before(place, edge[0], None, 0)
        )
        return bits.from_variable(width, variable)

    def _symbol(self, place: _Place, block: str, writer: Instruction | None) -> Bits:
        """The contents just after `writer`, or at the start of the block."""
        load, home = place.load, self._flow.loop_of.get(block)
        known_at = None if block == self._flow.entry and writer is None else block
        name = openmp.bound_name(writer, place.address, self._values) if writer else ""
        origin = Origin(Role.MEMORY, name, "", load.type.bits, None, home, known_at, writer, place.address)
        # The range is this load's promise, so a load that makes another gets its own variable.
        low, high = self._values.range_of(load)
        variable = self._symbols.declare(
            (writer or block, place.address, load.type, low, high), origin, low, high
        )
        return bits.from_variable(load.type.bits, variable)

    # One write

    def _misses(self, writer: Instruction, place: _Place) -> bool:
        """Whether a write that might overlap is at a known distance, or is trusted to be elsewhere."""
        if place.conflicts[writer] is Overlap.IF_OVERLAPPING:
            return self._trusts(writer, place)
        accesses = self.aliasing.written(writer)
        if accesses is None:
            return False
        for access in accesses:
            if not isinstance(access.size, int):
                return False
            gap = (self._values(access.pointer).term - place.address).value
            if gap is None or -access.size < gap < place.size:
                return False
        return True

    def _trusts(self, writer: Instruction, place: _Place) -> bool:
        shared, loop = None, self._flow.loop_of.get(place.load.block or "")
        while loop is not None and not self._symbols.varying(place.address, loop):
            shared, loop = loop, loop.parent
        if shared is None or writer.block is None or self._is_same_place(writer, place):
            return False
        inside = writer.block in shared.blocks
        if self._trusted is None or not self._trusted.contains(shared):
            self.doubted.update([shared] * inside)
            return False
        if not inside and self._flow.in_cycle(writer.block):
            return False
        self.assumed[writer, place.load] = None
        return True

    def _is_same_place(self, writer: Instruction, place: _Place) -> bool:
        """Two pointers with different pedigrees can still be one expression."""
        accesses = self.aliasing.written(writer) or ()
        return any(self._values(access.pointer).term is place.address for access in accesses)

    def _stored(self, writer: Instruction, place: _Place, depth: int) -> Bits | None:
        """The value that a write which covers the place leaves there."""
        load = place.load
        if writer.opcode == "store":
            value, pointer = writer.operands
            fits = value.type.is_scalar and value.type.bits == load.type.bits
            return self._values(value) if fits and self._values(pointer).term is place.address else None
        kind = writer.callee_name.split(".")[1:2] if writer.callee_name.startswith("llvm.mem") else []
        if kind not in (["memset"], ["memcpy"], ["memmove"]) or not isinstance(
            length := writer.operands[2], Integer
        ):
            return None
        target, source = writer.operands[:2]
        offset = (place.address - self._values(target).term).value
        if offset is None or not 0 <= offset <= length.value - place.size:
            return None
        if kind == ["memset"]:
            if not isinstance(source, Integer) or source.type.bits != 8:
                return None
            return bits.make(load.type.bits, int.from_bytes(bytes([source.value] * place.size)))
        if offset or depth >= _DEEPEST_SEARCH or writer.block is None:
            return None
        copy = replace(load, operands=(source,), block=writer.block, metadata={}, name=None)
        return self._before(self._place(copy, self._values(source).term), writer.block, writer, depth + 1)


def _type_range(load: Instruction) -> tuple[int, int]:
    return bits.limits(load.type.bits, load.type.kind is TypeKind.INTEGER)
