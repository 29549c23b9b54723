"""Which array arguments the analysis takes to be apart."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tripcount.errors import InputError
from tripcount.ir.model import Argument, Instruction, Value, integer_type
from tripcount.kernels.parameters import Leaf, Part, Slot
from tripcount.memory.alias import Aliasing, Overlap

_WORK = 1_000_000  # candidate solutions that NumPy may try before arrays count as overlapping


@dataclass(frozen=True, slots=True)
class Apart:
    """The kernel writes to `written`, and what it finds in `other` is taken not to change by that."""

    written: Leaf
    other: Leaf

    def check(self, arguments: Sequence[Any]) -> None:
        arrays = self.written.pick(arguments), self.other.pick(arguments)
        try:
            shared = np.shares_memory(*arrays, max_work=_WORK)  # type: ignore[arg-type]
        except np.exceptions.TooHardError:
            shared = True
        if shared:
            raise InputError(
                f"{self.written.name} and {self.other.name} overlap, and the kernel writes to "
                f"{self.written.name}; the report holds only for arrays that are apart"
            )


def written_arrays(aliasing: Aliasing, slots: Sequence[Slot]) -> list[Leaf]:
    """The array arguments that the kernel may write to."""
    pairs = zip(slots, aliasing.flow.function.arguments[2:], strict=True)
    arrays = {a: slot.leaf for slot, a in pairs if slot.part is Part.DATA and slot.leaf.type.mutable}
    written = _written(aliasing, list(arrays)) if arrays else set()
    return [leaf for argument, leaf in arrays.items() if argument in written]


def find_apart(leaves: Sequence[Leaf], written: Collection[Leaf]) -> list[Apart]:
    pairs = itertools.combinations((leaf for leaf in leaves if leaf.is_array), 2)
    return [Apart(a, b) if a in written else Apart(b, a) for a, b in pairs if a in written or b in written]


def _written(aliasing: Aliasing, arrays: Sequence[Argument]) -> set[Value]:
    found = set[Value]()
    probes = {a: Instruction(integer_type(8), "load", (a,), block=aliasing.flow.entry) for a in arrays}
    for writer in itertools.chain.from_iterable(aliasing.writers.values()):
        if aliasing.releases(writer):
            continue
        accesses = aliasing.written(writer)
        roots = {root for access in accesses or () for root in aliasing.roots(access.pointer)}
        found |= roots.intersection(arrays)
        if accesses is None or not all(isinstance(r, Argument) or aliasing.is_local(r) for r in roots):
            found.update(a for a in arrays if aliasing.may_overwrite(writer, probes[a]) is not Overlap.NO)
    return found


def describe(pairs: Iterable[Apart]) -> str | None:
    others: dict[str, list[str]] = {}
    for pair in pairs:
        others.setdefault(pair.written.name, []).append(pair.other.name)
    return "; ".join(f"{name} does not overlap {' or '.join(rest)}" for name, rest in others.items()) or None
