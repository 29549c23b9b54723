"""This module finds what a load may give from a table: an object that the function makes and fills itself.

    int *length = malloc(...);  for (...) length[i] = n >> i;  ...  length[j]

The order of the stores is not looked at. Before them a table has zeros, or what no run may branch on.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import product, starmap

from tripcount.arith.budget import Breadth
from tripcount.ir.model import Instruction, Integer, Value
from tripcount.memory.addresses import is_opcode, is_plain
from tripcount.memory.annotations import Annotations
from tripcount.memory.calls import Calls
from tripcount.memory.objects import Objects


class Tables:
    def __init__(
        self,
        objects: Objects,
        calls: Calls,
        annotations: Annotations,
        writers: Callable[[Instruction], Iterable[Instruction]],
        are_distinct: Callable[[Value, Value], bool],
    ) -> None:
        """`writers` gives what may write before a load, without asking what loaded pointers can be."""
        self._objects, self._calls, self._writers, self._are_distinct = objects, calls, writers, are_distinct
        self._annotations = annotations

    def stores(self, load: Instruction, writers: Iterable[Instruction]) -> list[Instruction] | None:
        """Return stores such that `load` gives 0 or what one of them stored. Only `writers` may hit it."""
        if not self._reads_table(load):
            return None
        stores = [each for each in writers if not self._clears(each, load)]
        return stores if all(_is_whole(each, load) for each in stores) else None

    def origins(self, root: Value) -> list[Value] | None:
        """Return the roots that `root` may be a copy of, by way of tables, or None if that is not known.

        A store through a loaded pointer is first taken to miss the tables, and then shown to.
        That is not circular. Take the first store that hits one: until then the tables held only what was put
        there as pointers, so its own pointer has one of the origins, and those were shown to be no table.
        """
        stored: dict[Value, list[Value]] = {}  # for each load from a table, the roots of what it may give
        doubts: list[tuple[Value, Value]] = []  # a root that is written, and a table that it must not be
        pending, roots = [root], self._objects.roots
        for load in pending:
            if not isinstance(load, Instruction) or not self._reads_table(load):
                continue
            stored[load], written = [], set[Value]()
            for writer in (each for each in self._writers(load) if not self._clears(each, load)):
                if _is_whole(writer, load):
                    stored[load] += roots(writer.operands[0])
                elif writer.opcode == "store" and is_plain(writer):
                    written |= roots(writer.operands[1])
                else:
                    return None
            doubts += product(written, roots(load.operands[0]))
            pending += written.union(stored[load]).difference(pending)
            if len(pending) > 2 * Breadth.MANY:
                return None
        pairs = ((end, table) for each, table in doubts for end in _ends(each, stored))
        return _ends(root, stored) if all(starmap(self._are_distinct, pairs)) else None

    def _reads_table(self, load: Instruction) -> bool:
        if load.opcode != "load" or not is_plain(load) or not load.type.is_scalar:
            return False
        if self._annotations.is_immutable(load):
            return False  # it is said to have no writers, which must not be taken to mean that it is 0
        roots = self._objects.roots(load.operands[0])
        return load.type.bits in (8, 16, 32, 64) and all(map(self._starts_blank, roots))

    def _starts_blank(self, root: Value) -> bool:
        """Say whether `root` is a new object that has no contents. Numba lets a kernel read `np.empty`."""
        if not isinstance(root, Instruction) or root.callee is None:
            return is_opcode(root, "alloca")
        known = self._calls.known(root)
        return bool(known and known.allocates and not known.reads) and not self._calls.is_numba_runtime(root)

    def _clears(self, writer: Instruction, load: Instruction) -> bool:
        """Say whether `writer` sets whole items of the table to 0."""
        if not writer.callee_name.startswith("llvm.memset.p") or not is_plain(writer):
            return False
        (target, byte, length), objects, pointer = writer.operands[:3], self._objects, load.operands[0]
        if not isinstance(byte, Integer) or byte.value or not objects.roots(target) <= objects.roots(pointer):
            return False
        numbers = (*objects.position(target), *objects.position(pointer), _factor(length))
        return all(8 * number % load.type.bits == 0 for number in numbers)


def _ends(root: Value, stored: Mapping[Value, list[Value]]) -> list[Value]:
    """Return the roots that are not loaded from tables, and that `root` may be a copy of."""
    found = [root]
    for each in found:
        found += [source for source in dict.fromkeys(stored.get(each, ())) if source not in found]
    return [each for each in found if each not in stored]


def _is_whole(writer: Instruction, load: Instruction) -> bool:
    """Say whether `writer` is a store that sets either all that `load` reads or none of it."""
    is_alike = writer.opcode == "store" and is_plain(writer) and writer.operands[0].type == load.type
    return is_alike and 8 * min(writer.alignment, load.alignment) >= load.type.bits


def _factor(length: Value, depth: int = 4) -> int:
    """Return a number that has no more factors of 2 than `length` has."""
    if not isinstance(length, Instruction) or not depth:
        return length.value if isinstance(length, Integer) else 1
    match length.opcode, length.operands:
        case "shl", (source, Integer(value=shift)) if shift < length.type.bits:
            return _factor(source, depth - 1) << shift
        case "mul", (left, right):
            return _factor(left, depth - 1) * _factor(right, depth - 1)
        case "zext" | "sext", (source,):
            return _factor(source, depth - 1)
    return 1
