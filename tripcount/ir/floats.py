"""This module converts between floating-point values and the ways in which LLVM spells them."""

from __future__ import annotations

import math
import re
import struct
from fractions import Fraction

# These are the numbers of exponent and fraction bits, not counting a stored leading one.
_FORMATS = {
    "half": (5, 10),
    "bfloat": (8, 7),
    "float": (8, 23),
    "double": (11, 52),
    "x86_fp80": (15, 63),
    "fp128": (15, 112),
}
_DECIMAL = re.compile(r"[-+]?[0-9]{1,400}\.[0-9]{0,400}(?:[eE][-+]?[0-9]{1,4})?")
_HEX = "[0-9A-Fa-f]"
LITERAL = (
    rf"{_DECIMAL.pattern}|f0x{_HEX}{{1,32}}|[-+]?0x{_HEX}{{1,32}}\.{_HEX}{{0,32}}[pP][-+]?[0-9]{{1,5}}"
    rf"|[-+](?:inf|qnan|s?nan\(0x{_HEX}{{1,32}}\))"
)


def printed_value(token: str) -> float | None:
    """Return the value of a literal as LLVM prints it, or None if a double cannot hold it."""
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


def needs_literal(token: str, value: float) -> bool:
    """Say whether the literal `token` has other bits than `literal_of` might give for its `value`."""
    return token.startswith(("0xK", "0xM")) or math.isnan(value)


def literal_of(type: str, value: float) -> str:
    """Spell `value` as a constant of the type called `type`, rounding it to the nearest if need be."""
    decimal = repr(float(value))
    if _DECIMAL.fullmatch(decimal) and (type == "double" or (type == "float" and _is_exact_float(decimal))):
        return decimal
    if type in ("double", "ppc_fp128"):
        digits = struct.pack(">d", value).hex().upper()
        return f"0x{digits}" if type == "double" else f"0xM{digits}{0:016X}"
    sign = "-" if math.copysign(1, value) < 0 else "+"
    token = f"{sign}qnan" if math.isnan(value) else f"{sign}inf" if math.isinf(value) else float(value).hex()
    # The only finite values without a spelling are those that round to infinity.
    literal = literal_for(type, token) or literal_for(type, f"{sign}inf")
    assert literal is not None
    return literal


def _unpack(format: str, digits: str) -> float:
    return float(struct.unpack(format, bytes.fromhex(digits))[0])


def _wide(head: int, fraction: int, fraction_bits: int) -> float | None:
    """Decode an x86_fp80 or fp128, whose sign and 15-bit exponent are in `head`."""
    sign, exponent = -1.0 if head >> 15 else 1.0, head & 0x7FFF
    if exponent == 0x7FFF:
        return math.nan if fraction else sign * math.inf
    if exponent == 0:
        return None if fraction else sign * 0.0
    exact = (1 + Fraction(fraction, 1 << fraction_bits)) * Fraction(2) ** (exponent - 16383)
    return sign * float(exact) if exact < 2**1023 and float(exact) == exact else None


def literal_for(type: str, token: str) -> str | None:
    """Respell a newer LLVM's literal for LLVM 22. Return None if it needs no change or has no such spelling.

    Newer versions round a decimal to its type, name infinities and NaNs, and give raw bits as `f0x...`.
    """
    if type == "ppc_fp128" or (bits := _bits(_FORMATS[type], token)) is None:
        return None
    match type:
        case "float":
            return None if _is_exact_float(token) else f"0x{_widened(bits):016X}"
        case "double":
            return None if _DECIMAL.fullmatch(token) else f"0x{bits:016X}"
        case "half" | "bfloat":
            return f"0x{'H' if type == 'half' else 'R'}{bits:04X}"
        case "x86_fp80":  # which stores its leading one
            head = bits >> 63
            return f"0xK{head:04X}{bits % (1 << 63) | bool(head & 0x7FFF) << 63:016X}"
    return f"0xL{bits % (1 << 64):016X}{bits >> 64:016X}"


def _is_exact_float(token: str) -> bool:
    if not _DECIMAL.fullmatch(token) or abs(number := float(token)) > 3.4e38:
        return False
    return bool(struct.unpack("f", struct.pack("f", number))[0] == number)


def _widened(bits: int) -> int:
    """Convert a float's bits to a double's. The processor's conversion would quiet a signalling NaN."""
    if bits >> 23 & 0xFF == 0xFF:
        return bits >> 31 << 63 | 0x7FF << 52 | bits % (1 << 23) << 29
    return int.from_bytes(struct.pack(">d", _unpack(">f", f"{bits:08X}")))


def _bits(format: tuple[int, int], token: str) -> int | None:
    """Return the sign, exponent and fraction of a literal as one integer, or None if they do not fit."""
    exponent_bits, fraction_bits = format
    width = 1 + exponent_bits + fraction_bits
    if token.startswith("f0x"):
        raw = int(token[3:], 16)
        raw = raw >> 64 << 63 | raw % (1 << 63) if width == 79 else raw
        return None if raw >> width else raw
    sign = token.startswith("-") << (width - 1)
    infinity, quiet = ((1 << exponent_bits) - 1) << fraction_bits, 1 << (fraction_bits - 1)
    name, _, payload = token.lstrip("+-").rstrip(")").partition("(")
    if name == "inf":
        return sign | infinity
    if name.endswith("nan"):
        fraction = int(payload or "0", 16)
        if fraction >= quiet or (name == "snan" and not fraction):
            return None
        return sign | infinity | fraction | (0 if name == "snan" else quiet)
    rounded = _rounded(_magnitude(name), exponent_bits, fraction_bits)
    return sign | rounded if rounded < infinity else None


def _magnitude(token: str) -> Fraction:
    if not token.startswith("0x"):
        return Fraction(token)
    digits, _, exponent = token[2:].lower().partition("p")
    whole, _, part = digits.partition(".")
    return int(whole + part, 16) * Fraction(2) ** (int(exponent) - 4 * len(part))


def _rounded(number: Fraction, exponent_bits: int, fraction_bits: int) -> int:
    """Round once, to nearest and ties to even. A carry out of the fraction lands in the exponent."""
    if not number:
        return 0
    lowest = 2 - (1 << (exponent_bits - 1))
    exponent = number.numerator.bit_length() - number.denominator.bit_length()
    exponent = max(exponent - (number < Fraction(2) ** exponent), lowest)
    return ((exponent - lowest) << fraction_bits) + round(number / Fraction(2) ** (exponent - fraction_bits))
