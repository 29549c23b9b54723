"""A kernel's parameters, taken apart into the scalars that the analysed function receives."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from numba.core import types

from tripcount.scev.symbols import Array, Hints

# No machine has the memory for a longer axis. The limit shows that sums of lengths do not overflow.
LONGEST_AXIS = 1 << 48


class Part(Enum):
    VALUE = "value"  # a number or a Boolean
    REAL = "real"
    IMAGINARY = "imag"
    DATA = "data"  # the address of an array's first item
    SHAPE = "shape"
    STRIDE = "strides"
    OPAQUE = "opaque"  # a piece of Numba's own form of a list, a string, a record or the like


@dataclass(frozen=True, slots=True)
class Leaf:
    """An argument, or a member of one that is a tuple, that is not itself a tuple."""

    name: str  # as the user would write it: "x", "t[0]", "point.y"
    type: Any  # Numba's
    path: tuple[int, ...]  # the argument's position, then a position in each tuple

    def pick(self, arguments: Sequence[Any]) -> Any:
        value: Any = arguments
        for position in self.path:
            value = value[position]
        return value

    @property
    def is_array(self) -> bool:
        return type(self.type) is types.Array


@dataclass(frozen=True, slots=True)
class Slot:
    """An argument of the analysed function. They follow `%retptr` and `%excinfo` in order."""

    name: str  # both in the IR and as a symbol: "n", "a.shape[0]", "a.data"
    leaf: Leaf
    part: Part
    axis: int = 0

    def read(self, arguments: Sequence[Any]) -> int | float | None:
        """Its value in a call with these arguments, or None for an opaque one."""
        value = self.leaf.pick(arguments)
        match self.part:
            case Part.VALUE:
                return float(value) if isinstance(self.leaf.type, types.Float) else int(value)
            case Part.REAL | Part.IMAGINARY:
                return float(getattr(value, self.part.value))
            case Part.DATA:
                return int(value.__array_interface__["data"][0])
            case Part.SHAPE | Part.STRIDE:
                return int(getattr(value, self.part.value)[self.axis])
        return None


def leaves(signature: inspect.Signature, argument_types: Sequence[Any]) -> Iterator[Leaf]:
    for position, (name, type_) in enumerate(zip(signature.parameters, argument_types, strict=True)):
        # The engine knows Numba's calling convention by these two names.
        yield from _leaves(Leaf(name + "_" * (name in ("retptr", "excinfo")), type_, (position,)))


def _leaves(leaf: Leaf) -> Iterator[Leaf]:
    if not isinstance(leaf.type, types.BaseTuple):
        yield leaf
        return
    fields = getattr(leaf.type, "fields", None)
    for position, member in enumerate(leaf.type):
        name = f"{leaf.name}.{fields[position]}" if fields else f"{leaf.name}[{position}]"
        yield from _leaves(replace(leaf, name=name, type=member, path=(*leaf.path, position)))


def items_name(leaf: Leaf) -> str | None:
    """What to index, with the item's place in memory order, to get an item of an array of integers."""
    if not leaf.is_array or not isinstance(leaf.type.dtype, types.Integer):
        return None
    if leaf.type.ndim == 1:
        return leaf.name
    return {"C": f"{leaf.name}.flat", "F": f"{leaf.name}.T.flat"}.get(leaf.type.layout)


def items_of(leaf: Leaf, array: Any) -> Any:
    """What `items_name` stands for."""
    return array if array.ndim == 1 else array.reshape(-1, order=leaf.type.layout)


def hints(slots: Sequence[Slot]) -> Hints:
    ranges = {slot.name: limits for slot in slots if (limits := _range(slot))}
    arrays = {}
    for slot in slots:
        if slot.part is Part.DATA and (name := items_name(slot.leaf)):
            item = slot.leaf.type.dtype
            stride = f"{slot.leaf.name}.strides[0]" if slot.leaf.type.layout == "A" else item.bitwidth // 8
            arrays[slot.name] = Array(name, stride, item.bitwidth, item.signed)
    return Hints(
        {slot.name: slot.name for slot in slots}, ranges, arrays, plain_arithmetic=True, hides_ir=True
    )


def _range(slot: Slot) -> tuple[int, int] | None:
    type_ = slot.leaf.type
    if slot.part is Part.SHAPE:
        return 0, LONGEST_AXIS
    if slot.part is Part.VALUE and isinstance(type_, types.Boolean):
        return 0, 1
    if slot.part is Part.VALUE and isinstance(type_, types.Integer) and not type_.signed:
        return 0, min(type_.maxval, types.int64.maxval)
    return None
