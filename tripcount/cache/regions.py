"""Memory as whole objects, so that many accesses to one buffer cost one alias query."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

from tripcount.arith.budget import Breadth, Quota
from tripcount.arith.context import budget
from tripcount.cache.interface import INDIRECT, is_memory, is_named
from tripcount.ir.model import VOID, Argument, Global, Instruction, Undefined, Value, integer_type
from tripcount.memory.addresses import is_opcode
from tripcount.memory.alias import Aliasing, Overlap
from tripcount.memory.constants import is_constant_global

_BYTE = integer_type(8)
_PASSED_BY_VALUE = frozenset({"byval", "inalloca", "preallocated", "dead_on_return", "swifterror"})


class Regions:
    def __init__(self, aliasing: Aliasing) -> None:
        self._aliasing, self._entry, function = aliasing, aliasing.flow.entry, aliasing.flow.function
        self._rank: dict[Value, int] = {
            each: n for n, each in enumerate((INDIRECT, *function.arguments, *function.instructions))
        }
        self._pointers = [each for each in function.arguments if is_memory(each)]
        self._roots: dict[Value, list[Value]] = {}
        self._accesses: dict[Value, tuple[Instruction, Instruction]] = {}
        self._verdicts: dict[tuple[Value, Value], Overlap] = {}
        self.queries = Quota(budget(), Breadth.ALIAS_QUERIES)

    def of(self, pointer: Value) -> list[Value]:
        """Return the objects that a pointer may point into, in an order that is the same in every run."""
        if pointer not in self._roots:
            self._roots[pointer] = self.ordered(self._aliasing.roots(pointer))
        return self._roots[pointer]

    def ordered(self, roots: Iterable[Value]) -> list[Value]:
        return sorted(roots, key=lambda root: (self._rank.get(root, -1), getattr(root, "name", None) or ""))

    def is_opaque(self, root: Value) -> bool:
        """Say whether a root was loaded or computed, and so may be another name for an object."""
        if isinstance(root, Global):
            return root.name in self._aliasing.module.aliases
        return not isinstance(root, Argument) and not self._aliasing.is_local(root)

    def aliases(self, roots: Sequence[Value]) -> list[list[Value]]:
        """Split roots into groups, so that two which may be names for one object are in one group."""
        groups = [[root] for root in roots]
        for root in filter(self.is_opaque, roots):
            joined, apart = [], []
            for group in groups:
                if root in group or any(self._may_be(root, other) for other in group):
                    joined += group
                else:
                    apart.append(group)
            groups = [joined, *apart]
        return groups

    def _may_be(self, root: Value, other: Value) -> bool:
        """The caller can keep its own buffers apart, but not a global from a pointer that a global holds."""
        overlap = self.overlap(root, other)
        if overlap is Overlap.IF_OVERLAPPING and isinstance(other, Global) and isinstance(root, Instruction):
            return root.opcode == "load" and any(
                isinstance(each, Global) for each in self.of(root.operands[0])
            )
        return overlap is Overlap.MAY

    def may_be_on_stack(self, root: Value) -> bool:
        """Say whether an object may end with the call: a local variable, or an argument that is a copy."""
        if not self.is_opaque(root):
            return _is_on_stack(root)
        return any(self.overlap(local, root) is Overlap.MAY for local in self._stack)

    @cached_property
    def _stack(self) -> list[Value]:
        return list(filter(_is_on_stack, self._rank))

    def overlap(self, written: Value, read: Value) -> Overlap:
        """Return the worst that a write anywhere in one object can do to a read anywhere in another."""
        if (verdict := self._verdicts.get((written, read))) is not None:
            return verdict
        if written is read:
            return Overlap.MAY
        is_local = self._aliasing.is_local
        if (is_local(written) or is_local(read)) and not (self.is_opaque(written) or self.is_opaque(read)):
            return Overlap.NO
        if not self.queries.take():
            return Overlap.MAY
        verdict = self._aliasing.may_overwrite(self._anywhere_in(written)[0], self._anywhere_in(read)[1])
        self._verdicts[written, read] = verdict
        return verdict

    def load_from(self, root: Value) -> Instruction:
        """Return a load that is not in the function, and that may read any byte of an object."""
        return self._anywhere_in(root)[1]

    def _anywhere_in(self, root: Value) -> tuple[Instruction, Instruction]:
        if root not in self._accesses:
            pointer = Instruction(
                root.type, "getelementptr", (root, Undefined(integer_type(64))), element=_BYTE
            )
            self._accesses[root] = (
                Instruction(VOID, "store", (Undefined(_BYTE), pointer), block=self._entry),
                Instruction(_BYTE, "load", (pointer,), block=self._entry),
            )
        return self._accesses[root]

    def port(self, root: Value) -> Value | None:
        """Return the port under which a caller knows an object, or None if no caller can see it change."""
        if is_named(root):
            return None if is_constant_global(self._aliasing.module, root) else root
        if not self._aliasing.is_local(root):
            return INDIRECT
        is_heap = isinstance(root, Instruction) and root.callee is not None
        return INDIRECT if is_heap and self.overlap(root, INDIRECT) else None

    def ports(self, pointer: Value) -> list[Value]:
        """Return every port that a pointer may point into. A loaded pointer may be one of the arguments."""
        found = []
        for root in self.of(pointer):
            found.append(self.port(root))
            if self.is_opaque(root):
                found += [each for each in self._pointers if self.overlap(root, each)]
                found += [each for each in self._pointers if self.overlap(each, root)]
        return list(dict.fromkeys(filter(None, found)))


def _is_on_stack(root: Value) -> bool:
    if isinstance(root, Argument):
        return not _PASSED_BY_VALUE.isdisjoint(root.attributes)
    return is_opcode(root, "alloca")


def describe(root: Value) -> str:
    name = getattr(root, "name", None)
    return "memory" if name is None else f"{'@' if isinstance(root, Global) else '%'}{name}"
