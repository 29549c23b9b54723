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
_GLOBAL = "a global array"


@dataclass(frozen=True, slots=True)
class Apart:
    """The kernel writes to `written`, and what it finds in `other` is taken not to change by that."""

    written: Leaf
    other: Leaf

    def check(self, arguments: Sequence[Any]) -> None:
        _check(self.written, arguments, self.other.name, self.other.pick(arguments))


def check_globals(written: Iterable[Leaf], arguments: Sequence[Any], arrays: Iterable[Any]) -> None:
    """Refuse a written argument that overlaps one of the global `arrays` that the kernel reads in place."""
    for leaf, array in itertools.product(written, arrays):
        _check(leaf, arguments, _GLOBAL, array)


def _check(written: Leaf, arguments: Sequence[Any], name: str, other: Any) -> None:
    try:
        shared = np.shares_memory(written.pick(arguments), other, max_work=_WORK)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        shared = True
    if shared:
        raise InputError(
            f"{written.name} and {name} overlap, and the kernel writes to "
            f"{written.name}; the report holds only for arrays that are apart"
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
        if accesses is None or not all(root in probes or aliasing.is_local(root) for root in roots):
            found.update(a for a in arrays if aliasing.may_overwrite(writer, probes[a]) is not Overlap.NO)
    return found


def describe(pairs: Iterable[Apart], apart_from_globals: Iterable[Leaf]) -> str | None:
    others: dict[str, list[str]] = {}
    for pair in pairs:
        others.setdefault(pair.written.name, []).append(pair.other.name)
    for leaf in apart_from_globals:
        others.setdefault(leaf.name, []).append(_GLOBAL)
    return "; ".join(f"{name} does not overlap {' or '.join(rest)}" for name, rest in others.items()) or None
