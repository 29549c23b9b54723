"""A kernel's parameters, taken apart into the scalars that the analysed function receives."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import inspect
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial
from typing import Any

from tripcount.kernels.internals import types
from tripcount.kernels.objects import Field, reachable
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
    """An argument, or a member of one that is a tuple or an object, that is not itself a tuple."""

    name: str  # as the user would write it: "x", "t[0]", "point.y"
    type: Any  # Numba's
    path: tuple[Any, ...]  # the argument's position, then a position in each tuple or the name of a field
    opened: tuple[str, ...] = ()  # of an instance of a jitclass, the fields that have leaves of their own

    def pick(self, arguments: Sequence[Any]) -> Any:
        value: Any = arguments
        for position in self.path:
            value = getattr(value, position) if isinstance(position, str) else value[position]
        return value

    @property
    def is_field(self) -> bool:
        return any(isinstance(step, str) for step in self.path)

    @property
    def hides_arrays(self) -> bool:
        """Say whether it may lead to an array that is no leaf, and that `bind` therefore cannot see."""
        own = getattr(self.type, "struct", None) if self.opened else None
        hidden = [each for name, each in own.items() if name not in self.opened] if own else [self.type]
        met = (each for type_ in hidden for each in reachable(type_))
        return not self.is_array and any(each is None or isinstance(each, types.Array) for each in met)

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

    @property
    def is_list(self) -> bool:
        """Say whether it points to the header of a typed list, which starts with the length."""
        return isinstance(self.leaf.type, types.ListType) and self.axis == 1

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


def leaves(
    signature: inspect.Signature, argument_types: Sequence[Any], fields: Container[Field]
) -> Iterator[Leaf]:
    """An instance of a jitclass is a leaf, and is followed by those of its `fields`."""
    for position, (name, type_) in enumerate(zip(signature.parameters, argument_types, strict=True)):
        # The engine knows Numba's calling convention by these two names.
        yield from _leaves(Leaf(name + "_" * (name in ("retptr", "excinfo")), type_, (position,)), fields)


def _leaves(leaf: Leaf, fields: Container[Field]) -> Iterator[Leaf]:
    members: list[tuple[str, Any, Any]]
    if isinstance(leaf.type, types.BaseTuple):
        names = getattr(leaf.type, "fields", None)
        members = [(f".{names[n]}" if names else f"[{n}]", each, n) for n, each in enumerate(leaf.type)]
    else:
        own = leaf.type.struct.items() if isinstance(leaf.type, types.ClassInstanceType) else ()
        members = [(f".{name}", each, name) for name, each in own if (leaf.type, name) in fields]
        yield replace(leaf, opened=tuple(name for _, _, name in members))
    for suffix, type_, step in members:
        yield from _leaves(Leaf(leaf.name + suffix, type_, (*leaf.path, step)), fields)


def items_name(leaf: Leaf) -> str | None:
    """What to index, with the item's place in memory order, to get an item of an array of integers."""
    if not leaf.is_array or not isinstance(leaf.type.dtype, types.Integer):
        return None
    return _flat_name(leaf)


def _flat_name(leaf: Leaf) -> str | None:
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
    names, place = {slot.name: slot.name for slot in slots}, partial(_place, {s.name: s for s in slots})
    return Hints(names, ranges, arrays, place, plain_arithmetic=True, hides_ir=True)


def _place(slots: dict[str, Slot], argument: str, offset: int, width: int) -> str | None:
    """Name memory on entry, if it is a typed list's length or a whole item of an array."""
    if (slot := slots.get(argument)) is None:
        return None
    leaf, (index, rest) = slot.leaf, divmod(8 * offset, width)
    if slot.is_list:
        return None if offset else f"{leaf.name}.length"
    item = leaf.type.dtype if slot.part is Part.DATA else None
    is_same = isinstance(item, types.Float | types.Integer) and getattr(item, "signed", True)
    if not is_same or item.bitwidth != width or rest or (index and leaf.type.layout == "A"):  # type: ignore[union-attr]
        return None
    return f"{_flat_name(leaf) or leaf.name + '.flat'}[{index}]"


def _range(slot: Slot) -> tuple[int, int] | None:
    type_ = slot.leaf.type
    if slot.part is Part.SHAPE:
        return 0, LONGEST_AXIS
    if slot.part is Part.VALUE and isinstance(type_, types.Boolean):
        return 0, 1
    if slot.part is Part.VALUE and isinstance(type_, types.Integer) and not type_.signed:
        return 0, min(type_.maxval, types.int64.maxval)
    return None
