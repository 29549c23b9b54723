"""Which bytes of an object an access may touch, and what the front end says is in them.

Activity takes an object as a whole. Whether an integer is the bits of a float needs a closer look, since
one struct may hold both a counter and a sum.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import gcd

from tripcount.arith.budget import Breadth
from tripcount.cache.body import Body
from tripcount.cache.rules import holds_floats, holds_integers
from tripcount.cfg.success import is_numba_function
from tripcount.ir.model import Global, Instruction, Integer, Type, TypeKind, Value, integer_type
from tripcount.memory.addresses import Leaf, Offsets, accessed_type, is_opcode, leaves
from tripcount.memory.calls import holds_pointers
from tripcount.memory.positions import START, Position, indexed, trace
from tripcount.memory.tags import is_tagged_float, is_tagged_other_than_float, tag_name

_LINE = 64
_DECLARED = re.compile(r'%"?(struct|class)\.')


@dataclass(frozen=True, slots=True)
class Cell:
    """These are the `size` bytes at `offset + k * stride` from `root`, for any k. By default they are all."""

    root: Value
    is_float: bool = False
    is_declared: bool = False  # the source program has a variable of the access's type there
    is_written: bool = False
    is_pointer: bool = False
    offset: int = 0
    stride: int = 1
    size: int = 1


@dataclass(eq=False, slots=True)
class _Copies:
    """These objects are copied to one another, and a byte moves only by multiples of `shift`."""

    roots: list[Value]
    shift: int = 0


class Cells:
    """Every cell and copy is added before any question is asked."""

    def __init__(self, body: Body) -> None:
        self._body, self._regions, self._layout = body, body.regions, body.module.layout
        self._offsets = Offsets(self._layout)
        self._is_numba = is_numba_function(body.function)  # whose literal structs are its own types
        self._positions: dict[Value, Position] = {}
        self._copies: dict[Value, _Copies] = {}
        self._by_line: defaultdict[tuple[Value, int | None], dict[Cell, None]] = defaultdict(dict)
        self.by_root: defaultdict[Value, dict[Cell, None]] = defaultdict(dict)

    def add(self, cell: Cell) -> Cell:
        self.by_root[cell.root][cell] = None
        for line in _lines(cell) or [None]:
            self._by_line[cell.root, line][cell] = None
        return cell

    def add_access(self, access: Instruction, pointer: Value, type: Type, is_written: bool) -> list[Cell]:
        """Add the cells of a load or a store, and return those that it does not access as floats."""
        (offset, stride), tag, found = self._position(pointer), tag_name(access.metadata.get("tbaa")), []
        for leaf in leaves(type, self._layout, Breadth.SUBPROBLEMS) or [Leaf((), 0, type)]:
            size = None if access.callee is not None else self._layout.store_size(leaf.type)
            place = (0, 1, 1) if size is None else (offset + leaf.offset, stride, size)
            is_whole = self._is_numba and type.kind in (TypeKind.STRUCT, TypeKind.POINTER)
            is_typed = is_whole or _is_typed(pointer, leaf.type, self._is_numba)
            for root in self._regions.of(pointer):
                if (is_tagged := is_tagged_float(access)) or holds_floats(leaf.type):
                    self.add(Cell(root, True, is_tagged or is_typed, False, False, *place))
                if (is_pointer := holds_pointers(leaf.type)) or holds_integers(leaf.type):
                    is_declared = is_tagged_other_than_float(access) if tag else is_typed
                    cell = Cell(root, False, is_declared, is_written, is_pointer, *place)
                    found.append(self.add(cell))
        return found

    def add_copy(self, source: Value, target: Value) -> None:
        (start, step), (end, stride) = self._position(source), self._position(target)
        self.join([*self._regions.of(source), *self._regions.of(target)], gcd(step, stride, end - start))

    def join(self, roots: Iterable[Value], shift: int) -> None:
        known = dict.fromkeys(self._copies.setdefault(root, _Copies([root])) for root in roots)
        largest = max(known, key=lambda each: len(each.roots), default=_Copies([]))
        largest.shift = gcd(shift, *(each.shift for each in known))
        for root in [root for each in known if each is not largest for root in each.roots]:
            largest.roots.append(root)
            self._copies[root] = largest

    @property
    def copies(self) -> list[Sequence[Value]]:
        """List the groups of objects that are copied to one another."""
        return [each.roots for each in dict.fromkeys(self._copies.values())]

    def is_copied(self, root: Value) -> bool:
        return root in self._copies

    def meeting(self, cell: Cell) -> Iterator[Cell]:
        """Yield the cells that may hold the same bytes as one that is not a float's, or a copy of them."""
        copies = self._copies.get(cell.root) or _Copies([cell.root])
        for other in (other for root in copies.roots for other in self._around(cell, root, copies.shift)):
            is_beside = other.is_float and other.is_declared and cell.is_declared and other.root is cell.root
            if (copies.shift or not is_beside) and overlap(cell, other, copies.shift):
                yield other
        if cell.is_pointer:
            return
        for root in self._aliases.get(cell.root, ()):
            if root is not cell.root:
                is_twin = self._holder(root) == self._holder(cell.root)
                for other in self.by_root.get(root, ()):
                    if not other.is_float:
                        is_apart = other.is_pointer
                    elif is_twin:
                        is_apart = cell.is_declared and other.is_declared
                    else:
                        is_apart = cell.is_declared
                    if not is_apart:
                        yield other

    def is_untyped_copy(self, store: Instruction) -> bool:
        """Say whether a store of an integer is what an optimiser makes of a short `memcpy` or `memset`.

        It has no type-based alias metadata. Either its addresses step over floats, or they tell nothing
        and the front end has marked the function's other accesses. Any bytes may move in such a store.
        """
        value, address = store.operands[:2]
        if store.opcode != "store" or "tbaa" in store.metadata or _is_typed(address, value.type):
            return False
        sources = value.operands if isinstance(value, Instruction) and value.opcode == "load" else ()
        types = [type for each in (address, *sources) if (type := self._pointee(each)) is not None]
        return any(map(holds_floats, types)) if types else self._has_tags

    @cached_property
    def _has_tags(self) -> bool:
        return any("tbaa" in each.metadata for each in self._body.control.instructions)

    def _pointee(self, pointer: Value) -> Type | None:
        """Return the type that an address is computed or declared with, unless that is only bytes."""
        type = pointer.element if isinstance(pointer, Instruction) else None
        if isinstance(pointer, Global) and pointer.name in self._body.module.variables:
            type = self._body.module.variables[pointer.name].value_type
        while type is not None and type.kind is TypeKind.ARRAY:
            type = type.elements[0]
        return None if type == integer_type(8) else type

    def is_near_floats(self, cell: Cell) -> bool:
        return any(other.is_float for other in self.meeting(cell))

    def _around(self, cell: Cell, root: Value, shift: int) -> Iterable[Cell]:
        """Return an object's cells, without those at constant offsets far from that of `cell`."""
        if shift or not (lines := _lines(cell)):
            return self.by_root.get(root, ())
        return (other for line in (*lines, None) for other in self._by_line.get((root, line), ()))

    def _holder(self, root: Value) -> tuple[Value, int] | Value:
        """Return the address that a pointer was loaded from, or else the pointer. It may be loaded often."""
        if isinstance(root, Instruction) and root.opcode == "load":
            return self._offsets.of(root.operands[0])
        return root

    @cached_property
    def _aliases(self) -> dict[Value, list[Value]]:
        """Map each object to those that may be it, or a copy of it, under another name."""
        found: dict[Value, list[Value]] = {}
        for group in self._regions.aliases(list(dict.fromkeys((*self.by_root, *self._copies)))):
            if len(group) > 1:
                kin = dict.fromkeys(self._copies[root] for root in group if root in self._copies)
                members = list(dict.fromkeys((*group, *(root for each in kin for root in each.roots))))
                found |= {root: found[root] + members if root in found else members for root in members}
        return found

    def _position(self, pointer: Value) -> Position:
        base, offset = self._offsets.of(pointer)
        if base not in self._positions:
            self._positions[base] = trace(base, self._sources)
        start, stride = self._positions[base]
        return Position(start + offset, stride)

    def _sources(self, pointer: Value) -> list[tuple[Value, Position]] | None:
        base, offset = self._offsets.of(pointer)
        if base is not pointer:
            return [(base, Position(offset, 0))]
        if self._body.aliasing.roots(pointer) <= {pointer}:
            return []
        if isinstance(pointer, Instruction) and pointer.opcode in ("phi", "select"):
            return [(each, START) for each in pointer.operands[pointer.opcode == "select" :]]
        if isinstance(pointer, Instruction) and pointer.opcode == "getelementptr":
            return [(pointer.operands[0], indexed(pointer, self._layout))]
        if isinstance(pointer, Instruction) and pointer.callee_name == "NRT_MemInfo_data_fast":
            return []  # the MemInfo stands for its data, and nothing else of it is accessed
        return None


def _lines(cell: Cell) -> range:
    """Return the stretches of `_LINE` bytes that a small cell at a constant offset touches, or else none."""
    if cell.stride or cell.size > _LINE:
        return range(0)
    return range(cell.offset // _LINE, (cell.offset + cell.size - 1) // _LINE + 1)


def overlap(a: Cell, b: Cell, shift: int = 0) -> bool:
    gap, period = b.offset - a.offset, gcd(a.stride, b.stride, shift)
    return gap % period < a.size or -gap % period < b.size if period else -b.size < gap < a.size


def reads_floats(load: Instruction) -> bool:
    """Say whether a load's tag or its address shows that the source has floats there."""
    return is_tagged_float(load) or _is_typed(load.operands[0], load.type)


def struct_of(access: Instruction) -> object | None:
    """Return the type of the struct that the source loads or stores a member of, unless it is a union."""
    tag = access.metadata.get("tbaa")
    if tag is not None and len(tag.operands) > 1:
        is_member = tag.operands[0] is not tag.operands[1] and tag_name(tag) != "omnipotent char"
        return tag.operands[0] if is_member else None
    address = access.operands[-1]
    if not isinstance(address, Instruction) or len(address.operands) < 3:
        return None
    return address.element if _is_typed(address, accessed_type(access)) else None


def _is_typed(pointer: Value, accessed: Type, trusts_literals: bool = False) -> bool:
    """Say whether an address is that of an element of an array, or a field of a struct, of this type.

    The literal structs by which calling conventions take a struct apart say nothing, and nor do unions.
    """
    if not is_opcode(pointer, "getelementptr"):
        return False
    assert isinstance(pointer, Instruction) and pointer.element is not None
    type, is_member = pointer.element, False
    for index in pointer.operands[2:]:
        if type.kind is not TypeKind.STRUCT:
            type = type.elements[0]
        elif isinstance(index, Integer) and (trusts_literals or _DECLARED.match(type.text)):
            type, is_member = type.elements[index.value], True
        else:
            return False
    return type == accessed and (is_member or type.kind is TypeKind.FLOAT)
