"""What the root of a pointer says of its object, whatever the function writes.

A root is *private* if every access to its object goes through a pointer that comes from it: an object that
this call makes, or a `noalias` argument. Any other root may have an *access path* from the inputs:

    s->rows[i]->data        starts at s, and loads at the offset of `rows`, at any, and at that of `data`
"""

from __future__ import annotations

from dataclasses import dataclass

from tripcount.cfg.flow import Flow
from tripcount.ir.model import Argument, Global, Instruction, Module, Value
from tripcount.memory.addresses import is_plain
from tripcount.memory.calls import Calls
from tripcount.memory.constants import is_constant_global
from tripcount.memory.objects import Objects

_INDIRECTIONS = 4


@dataclass(frozen=True, slots=True)
class AccessPath:
    """A pointer that is reached from `start` by `loads`, the last first. An offset of None is any."""

    start: Value
    offsets: tuple[int | None, ...] = ()
    loads: tuple[Instruction, ...] = ()

    def may_be(self, other: AccessPath) -> bool:
        if self.start is not other.start or len(self.offsets) != len(other.offsets):
            return False
        return all(a is None or b is None or a == b for a, b in zip(self.offsets, other.offsets, strict=True))


class Provenance:
    def __init__(
        self, module: Module, flow: Flow, objects: Objects, calls: Calls, exclusive: frozenset[Value] | None
    ) -> None:
        """If `exclusive` is given, those arguments and no others are taken to be `noalias`."""
        self._module, self._flow, self._exclusive = module, flow, exclusive
        self._objects, self._calls = objects, calls
        self._paths: dict[Value, AccessPath | None] = {}

    def is_local(self, root: Value) -> bool:
        """Say whether an object is made by this call of the function."""
        if isinstance(root, Instruction):
            return root.opcode == "alloca" or (root.callee is not None and self._calls.allocates(root))
        return isinstance(root, Argument) and "byval" in root.attributes

    def is_private(self, root: Value) -> bool:
        return self.is_local(root) or (isinstance(root, Argument) and self._is_restricted(root))

    def is_immutable(self, root: Value) -> bool:
        if isinstance(root, Argument):
            return self._is_restricted(root) and "readonly" in root.attributes
        return is_constant_global(self._module, root)

    def is_exposed(self, root: Value, to: Instruction) -> bool:
        """Say whether the instruction `to` can reach `root` without being handed a pointer into it."""
        if not self.is_private(root):
            return True
        return self._objects.escapes(root) if to.block is None else self._objects.has_escaped(root, to.block)

    def are_distinct(self, a: Value, b: Value) -> bool:
        """Say whether the kinds of two roots rule out that they point into one object that is written."""
        return a is not b and (self._excludes(a, b) or self._excludes(b, a))

    def path(self, root: Value) -> AccessPath | None:
        """Return how the pointer `root` is reached from the function's inputs, if it is."""
        if root not in self._paths:
            self._paths[root] = self._find_path(root)
        return self._paths[root]

    def _is_restricted(self, argument: Argument) -> bool:
        """`noalias` lasts until the function returns, which a coroutine does when it first suspends."""
        if self._exclusive is not None:
            return argument in self._exclusive
        return "noalias" in argument.attributes and not self._flow.function.is_coroutine

    def _excludes(self, root: Value, other: Value) -> bool:
        if is_constant_global(self._module, root):
            return True
        if not self.is_private(root):
            return self._is_variable(root) and self._is_variable(other)
        return (
            not isinstance(other, Instruction) or self.is_private(other) or not self.is_exposed(root, other)
        )

    def _is_variable(self, root: Value) -> bool:
        return isinstance(root, Global) and root.name in self._module.variables

    def _find_path(self, root: Value) -> AccessPath | None:
        offsets: list[int | None] = []
        loads: list[Instruction] = []
        while isinstance(root, Instruction):
            if root.opcode != "load" or not is_plain(root) or len(loads) == _INDIRECTIONS:
                return None
            holders = self._objects.roots(root.operands[0])
            if len(holders) != 1:
                return None
            base, offset = self._objects.offsets.of(root.operands[0])
            loads.append(root)
            (root,) = holders
            offsets.append(offset if base is root else None)
        is_input = isinstance(root, Argument) or self._is_variable(root)
        if not is_input or (not loads and self.is_private(root)):
            return None
        return AccessPath(root, tuple(offsets), tuple(loads))
