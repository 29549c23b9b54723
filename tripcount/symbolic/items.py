"""The values that a count's arrays can be given."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tripcount.errors import InputError

Read = Callable[[int, int], int | None]  # the unsigned number of so many bytes at an address, if it is known


class _Substitutable:
    __slots__ = ()

    def _sympy_(self) -> Any:
        """sympy calls this for a value in `subs`, so it and the module that has `Table` are loaded."""
        return sys.modules["tripcount.symbolic.functions"].Table(self)


@dataclass(frozen=True, eq=False, slots=True)
class Items(_Substitutable):
    """An array in some memory. Item k starts `k * stride` bytes from `address`, where k may be negative."""

    name: str
    read: Read
    address: int
    stride: int
    bits: int
    is_signed: bool

    def __getitem__(self, index: int) -> int:
        if (number := self.get(index)) is None:
            raise InputError(f"the count reads {self.name}[{index}], which is in none of the buffers given")
        return number

    def get(self, index: int) -> int | None:
        number = self.read(self.address + index * self.stride, (self.bits + 7) // 8)
        if number is None:
            return None
        number %= 1 << self.bits
        return number - (1 << self.bits) if self.is_signed and number >> self.bits - 1 else number


@dataclass(frozen=True, eq=False, slots=True)
class Listed(_Substitutable):
    """An array whose items are those of a sequence, such as a NumPy array, which `subs` would not take."""

    items: Any

    def __getitem__(self, index: int) -> Any:
        return self.items[index]

    def __len__(self) -> int:
        return len(self.items)


def item_of(items: Any, index: int) -> Any:
    """Return `items[index]`. A negative index does not count from the end."""
    if index < 0 and not isinstance(items, Items | Mapping):
        raise IndexError
    return items[index]
