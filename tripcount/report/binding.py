"""This module finds the values of symbols from the arguments of a call, and from the memory they point to."""

from __future__ import annotations

import numbers
import operator
import struct
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from tripcount.errors import InputError
from tripcount.summaries.inputs import Input
from tripcount.symbolic.items import Items, Read


def as_bits(name: str, actual: Any, width: int, signed: bool) -> int:
    """Either reading of a value is accepted, since callers think of some arguments as unsigned."""
    try:
        value = actual.ctypes.data if not signed and hasattr(actual, "ctypes") else operator.index(actual)
    except TypeError:
        raise InputError(f"{name} must be an integer, not {type(actual).__name__}") from None
    if not -(1 << width - 1) <= value < 1 << width:
        raise InputError(f"{name} = {value} does not fit in {width} bits")
    value %= 1 << width
    return int(value - (1 << width) if signed and value >> width - 1 else value)


def as_float(name: str, actual: Any) -> float:
    if not isinstance(actual, numbers.Real):
        raise InputError(f"{name} must be a number, not {type(actual).__name__}")
    return float(actual)


def reader(buffers: Iterable[Any]) -> Read:
    """Return a function that reads by address, but only within these NumPy arrays, which it keeps alive."""
    spans = []
    for buffer in buffers:
        if not hasattr(buffer, "ctypes") or not hasattr(buffer, "flags"):
            raise InputError(f"memory is given as NumPy arrays, not as {type(buffer).__name__}")
        if buffer.flags.forc and buffer.size and not buffer.dtype.hasobject:
            spans.append((buffer.ctypes.data, buffer.reshape(-1, order="A").view("u1")))

    def read(address: int, size: int) -> int | None:
        for start, data in spans:
            if start <= address <= start + len(data) - size:
                return int.from_bytes(data[address - start :][:size].tobytes(), sys.byteorder)
        return None

    return read


def from_memory(found: Input, known: Mapping[str, Any], read: Read) -> int | float | Items | None:
    """Return what an input that is in memory on entry stands for. `known` has pointers by name."""
    if found.is_all_of_memory:
        return Items(found.name, read, 0, 1, found.bits, not found.is_pointer)
    if found.place is None:
        return None
    holder, offset = found.place
    if (start := known.get(holder.name)) is None:
        start = from_memory(holder, known, read)
    if not isinstance(start, int):
        return None
    is_signed = not found.is_pointer and not found.is_float
    items = Items(found.name, read, start + offset, found.bits // 8, found.bits, is_signed)
    if found.is_array:
        return items
    number = items.get(0)
    return number if number is None or not found.is_float else float_of(number, found.bits)


def float_of(bits: int, width: int) -> float:
    return float(struct.unpack("<d" if width == 64 else "<f", bits.to_bytes(width // 8, "little"))[0])


def key_of(found: Input) -> Any:
    """Return what stands for an input in a sympy expression."""
    from tripcount.symbolic.to_sympy import array, symbol

    return array(found.name) if found.is_array else symbol(found.name, found.is_float)


def memory_bindings(inputs: Iterable[Input], known: Mapping[str, Any], read: Read) -> dict[Any, Any]:
    """Bind each input that `read` can reach from the pointers that are `known` by name."""
    values = ((found, from_memory(found, known, read)) for found in inputs)
    return {key_of(found): value for found, value in values if value is not None}
