"""Concrete values of IR types, and their bits.

An integer or a pointer is its unsigned reading, a float is a Python float, and poison is None. A vector,
an array or a struct is always a tuple, so that each of its elements can be poison by itself.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from tripcount.ir.model import Type, TypeKind

Concrete = Any

# The float types that have concrete values: their code in `struct`, and the bits of their fraction.
FLOAT_FORMATS = {"half": ("<e", 10), "float": ("<f", 23), "double": ("<d", 52)}


class UndefinedBehaviour(Exception):
    """The run has undefined behaviour, so nothing is claimed about it."""


def signed(value: int, bits: int) -> int:
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half


def limits(bits: int, is_signed: bool) -> tuple[int, int]:
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if is_signed else (0, (1 << bits) - 1)


def fits(number: int, bits: int, is_signed: bool) -> bool:
    return not (number + (is_signed << bits - 1)) >> bits


def lane_type(type: Type) -> Type:
    return type.elements[0] if type.kind is TypeKind.VECTOR else type


def members(type: Type) -> tuple[Type, ...]:
    return type.elements if type.kind is TypeKind.STRUCT else type.elements * type.count


def filled(type: Type, scalar: Callable[[Type], Concrete]) -> Concrete:
    """Build a value of `type` by calling `scalar` for each integer, pointer and float in it, in order."""
    return tuple(filled(member, scalar) for member in members(type)) if type.elements else scalar(type)


def nearest(number: float | Fraction, type: Type) -> float:
    """Round an exact number once to a float of `type`, with ties to even."""
    if not number or (isinstance(number, float) and (type.bits == 64 or not math.isfinite(number))):
        return float(number)
    size, fraction_bits = abs(Fraction(number)), FLOAT_FORMATS[type.text][1]
    bias = (1 << type.bits - fraction_bits - 2) - 1
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    unit = Fraction(2) ** (max(exponent - (size < Fraction(2) ** exponent), 1 - bias) - fraction_bits)
    size = round(size / unit) * unit
    return (math.inf if size >= 2 << bias else float(size)) * (1 if number > 0 else -1)


def pack(type: Type, value: Concrete, big_endian: bool = False) -> tuple[int, int]:
    """Return the bits of a value, with its elements side by side, and a mask of those that are poison."""
    if value is None:
        return 0, (1 << type.bits) - 1
    if not type.elements:
        return (_float_bits(type, value) if type.kind is TypeKind.FLOAT else value), 0
    bits = poison = 0
    for member, item in list(zip(members(type), value, strict=True))[:: 1 if big_endian else -1]:
        part, mask = pack(member, item, big_endian)
        bits, poison = bits << _width(member) | part, poison << _width(member) | mask
    return bits, poison


def unpack(type: Type, bits: int, poison: int = 0, big_endian: bool = False) -> Concrete:
    """Undo `pack`, ignoring bits beyond the type. An element is poison if any of its bits is."""
    if not type.elements:
        bits, poison = bits % (1 << type.bits), poison % (1 << type.bits)
        return None if poison else _float_from(type, bits) if type.kind is TypeKind.FLOAT else bits
    items, order = [], -1 if big_endian else 1
    for member in members(type)[::order]:
        items.append(unpack(member, bits, poison, big_endian))
        bits, poison = bits >> _width(member), poison >> _width(member)
    return tuple(items[::order])


def _width(type: Type) -> int:
    return sum(map(_width, members(type))) if type.elements else type.bits


# The payload of a NaN is moved by hand, because the processor's conversion makes a signalling NaN quiet.


def _float_bits(type: Type, value: float) -> int:
    code, fraction_bits = FLOAT_FORMATS[type.text]
    if not math.isnan(value):
        return int.from_bytes(struct.pack(code, value), "little")
    payload = int.from_bytes(struct.pack("<d", value), "little") % (1 << 52) >> 52 - fraction_bits
    return _float_bits(type, math.copysign(math.inf, value)) | (payload or 1 << fraction_bits - 1)


def _float_from(type: Type, bits: int) -> float:
    code, fraction_bits = FLOAT_FORMATS[type.text]
    value: float = struct.unpack(code, bits.to_bytes(type.bits // 8, "little"))[0]
    if math.isnan(value):
        wide = bits >> type.bits - 1 << 63 | 0x7FF << 52 | bits % (1 << fraction_bits) << 52 - fraction_bits
        value = struct.unpack("<d", wide.to_bytes(8, "little"))[0]
    return value
