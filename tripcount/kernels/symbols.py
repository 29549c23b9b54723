"""The values of a report's symbols in one call of the kernel."""

from __future__ import annotations

import ctypes
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from tripcount.cfg.doom import Doom
from tripcount.ir.model import Argument, TypeKind, Value
from tripcount.kernels.computed import Computed, follows_from_arguments
from tripcount.kernels.lowered import Lowered
from tripcount.kernels.parameters import Leaf, Part, Slot, items_name, items_of
from tripcount.memory.alias import Aliasing
from tripcount.ops.values import Concrete, signed
from tripcount.report.binding import from_memory, reader
from tripcount.summaries.inputs import Input
from tripcount.summaries.names import ir_name
from tripcount.symbolic.items import Listed


def values_of(
    inputs: Mapping[str, Input],
    lowered: Lowered,
    arguments: Sequence[Any],
    written: Collection[Leaf],
    aliasing: Aliasing,
    doom: Doom,
) -> dict[str, Any]:
    """Return the integer slots, the arrays of integers, and those of `inputs` that follow from the call."""
    slots = {slot.name: value for slot in lowered.slots if (value := slot.read(arguments)) is not None}
    found: dict[str, Any] = {name: v for name, v in slots.items() if isinstance(v, int) or name in inputs}
    for leaf in lowered.leaves:
        if name := items_name(leaf):
            found[name] = Listed(items_of(leaf, leaf.pick(arguments)))
    lists = [slot.leaf for slot in lowered.slots if slot.is_list]
    found |= {f"{leaf.name}.length": len(leaf.pick(arguments)) for leaf in lists}
    if not (missing := [each for name, each in inputs.items() if name not in found and not each.is_array]):
        return found
    read = reader(_bytes_of(leaf.pick(arguments)) for leaf in lowered.leaves if leaf.is_array)
    function = aliasing.flow.function
    formals = dict(zip(lowered.slots, function.arguments[2:], strict=True))
    given: dict[Value, Concrete] = {
        formal: _as_held(slots[slot.name], formal) for slot, formal in formals.items() if slot.name in slots
    }
    intact = _intact(formals, written)
    plain, optimised = (Computed(aliasing, doom, given, intact, read, each) for each in (False, True))
    named = {ir_name(each): each for each in function.instructions}
    for each in missing:
        number: Any = from_memory(each, slots, read)
        if number is None and each.ir_name is not None and each.ir_name in named:
            step = named[each.ir_name]
            number = plain(step) if plain(step) == optimised(step) else None
            number = signed(number, each.bits) if isinstance(number, int) and not each.is_pointer else number
        found |= {} if number is None else {each.name: number}
    return found


def is_supplied(value: Value, lowered: Lowered, written: Collection[Leaf], aliasing: Aliasing) -> bool:
    """Say whether `values_of` can be expected to give a number for a value that the kernel computes."""
    formals = dict(zip(lowered.slots, aliasing.flow.function.arguments[2:], strict=True))
    return follows_from_arguments(value, aliasing, _intact(formals, written))


def _intact(formals: Mapping[Slot, Argument], written: Collection[Leaf]) -> list[Argument]:
    return [formal for slot, formal in formals.items() if slot.part is Part.DATA and slot.leaf not in written]


def _as_held(number: int | float, formal: Value) -> Concrete:
    if formal.type.kind is not TypeKind.FLOAT:
        return number % (1 << formal.type.bits)
    return ctypes.c_float(number).value if formal.type.bits == 32 else number


def _bytes_of(array: Any) -> Any:
    """Return all the bytes from an array's first item in memory to its last."""
    first, past = np.lib.array_utils.byte_bounds(array)
    size = past - first if array.size else 0
    return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(first)) if size else np.empty(0)
