"""Floating-point literals."""

from __future__ import annotations

import math
import struct
from fractions import Fraction


def printed_value(token: str) -> float | None:
    """The value of a literal as LLVM prints it, or None if a double cannot hold it."""
    if not token.startswith("0x"):
        return float(token)
    digits = token[3:]
    match token[2]:
        case "H":
            return _unpack(">e", digits)
        case "R":
            return _unpack(">f", digits + "0000")
        case "K":
            return _wide(int(digits[:4], 16), int(digits[4:], 16) & ((1 << 63) - 1), 63)
        case "L":  # the low half comes first
            return _wide(int(digits[16:20], 16), int(digits[20:] + digits[:16], 16), 112)
        case "M":  # the sum of two doubles
            return _unpack(">d", digits[:16]) if _unpack(">d", digits[16:]) == 0 else None
    return _unpack(">d", token[2:].zfill(16))


def _unpack(format: str, digits: str) -> float:
    return float(struct.unpack(format, bytes.fromhex(digits))[0])


def _wide(head: int, fraction: int, fraction_bits: int) -> float | None:
    """A number with a sign and a 15-bit exponent in `head`."""
    sign, exponent = -1.0 if head >> 15 else 1.0, head & 0x7FFF
    if exponent == 0x7FFF:
        return math.nan if fraction else sign * math.inf
    if exponent == 0:
        return None if fraction else sign * 0.0
    exact = (1 + Fraction(fraction, 1 << fraction_bits)) * Fraction(2) ** (exponent - 16383)
    return sign * float(exact) if exact < 2**1023 and float(exact) == exact else None
