"""Memory as whole objects, so that many accesses to one buffer cost one question to the oracle."""

from __future__ import annotations

from collections.abc import Iterable

from tripcount.counts.analysis import Analysis
from tripcount.ir.model import VOID, Argument, Global, Instruction, Undefined, Value, integer_type
from tripcount.memory.alias import Overlap

_BYTE = integer_type(8)
_BUDGET = 200_000  # pairs of objects; after that, any two may be the same


class Regions:
    def __init__(self, analysis: Analysis) -> None:
        self.aliasing, self._entry = analysis.aliasing, analysis.flow.entry
        self._rank: dict[Value, int] = {each: n for n, each in enumerate(analysis.function.instructions)}
        self._verdicts: dict[tuple[Value, Value], Overlap] = {}

    def of(self, pointer: Value) -> list[Value]:
        """The objects that a pointer may point into, in an order that is the same in every run."""
        return self.ordered(self.aliasing.roots(pointer))

    def ordered(self, roots: Iterable[Value]) -> list[Value]:
        return sorted(roots, key=lambda root: (self._rank.get(root, -1), getattr(root, "name", None) or ""))

    def is_opaque(self, root: Value) -> bool:
        """Whether a root was loaded or computed, and so may be another name for an object."""
        return not isinstance(root, Argument | Global) and not self.aliasing.is_local(root)

    def overlap(self, written: Value, read: Value) -> Overlap:
        """The worst that a write anywhere in one object can do to a read anywhere in another."""
        if written is read:
            return Overlap.MAY
        is_local = self.aliasing.is_local
        if (is_local(written) or is_local(read)) and not (self.is_opaque(written) or self.is_opaque(read)):
            return Overlap.NO
        if (written, read) not in self._verdicts:
            if len(self._verdicts) >= _BUDGET:
                return Overlap.MAY
            store = Instruction(VOID, "store", (Undefined(_BYTE), _anywhere_in(written)), block=self._entry)
            load = Instruction(_BYTE, "load", (_anywhere_in(read),), block=self._entry)
            self._verdicts[written, read] = self.aliasing.may_overwrite(store, load)
        return self._verdicts[written, read]


def _anywhere_in(root: Value) -> Value:
    return Instruction(root.type, "getelementptr", (root, Undefined(integer_type(64))), element=_BYTE)


def describe(root: Value) -> str:
    name = getattr(root, "name", None)
    return "memory" if name is None else f"{'@' if isinstance(root, Global) else '%'}{name}"
