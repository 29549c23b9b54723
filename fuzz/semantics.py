"""What LLVM's integer operations mean. Values are unsigned Python integers, and poison is None."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection

_RING: dict[str, Callable[[int, int], int]] = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}


class Undefined(Exception):
    """The run has undefined behaviour, so nothing is claimed about it."""


def signed(value: int, bits: int) -> int:
    return value - (1 << bits) if value >> bits - 1 else value


def limits(bits: int, is_signed: bool) -> tuple[int, int]:
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if is_signed else (0, (1 << bits) - 1)


def fits(value: int, bits: int, is_signed: bool) -> bool:
    low, high = limits(bits, is_signed)
    return low <= value <= high


def binary(opcode: str, flags: Collection[str], bits: int, a: int | None, b: int | None) -> int | None:
    if opcode[1:] in ("div", "rem"):
        return _divide(opcode, flags, bits, a, b)
    if a is None or b is None:
        return None
    if opcode in _RING:
        return _wrap(_RING[opcode](a, b), _RING[opcode](signed(a, bits), signed(b, bits)), flags, bits)
    if opcode in ("and", "or", "xor"):
        return None if "disjoint" in flags and a & b else {"and": a & b, "or": a | b, "xor": a ^ b}[opcode]
    if b >= bits or ("exact" in flags and a % (1 << b)):
        return None
    if opcode == "shl":
        return _wrap(a << b, signed(a, bits) << b, flags, bits)
    return ((a if opcode == "lshr" else signed(a, bits)) >> b) % (1 << bits)


def _wrap(unsigned: int, with_sign: int, flags: Collection[str], bits: int) -> int | None:
    if "nuw" in flags and not fits(unsigned, bits, False):
        return None
    if "nsw" in flags and not fits(with_sign, bits, True):
        return None
    return unsigned % (1 << bits)


def _divide(opcode: str, flags: Collection[str], bits: int, a: int | None, b: int | None) -> int | None:
    is_signed = opcode[0] == "s"
    if not b:
        raise Undefined
    if is_signed and signed(b, bits) == -1 and a in (None, 1 << bits - 1):
        raise Undefined
    if a is None:
        return None
    if is_signed:
        a, b = signed(a, bits), signed(b, bits)
    quotient = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)
    rest = a - quotient * b
    if "exact" in flags and rest:
        return None
    return (quotient if opcode.endswith("div") else rest) % (1 << bits)


def compare(predicate: str, flags: Collection[str], bits: int, a: int, b: int) -> int | None:
    if "samesign" in flags and (signed(a, bits) < 0) != (signed(b, bits) < 0):
        return None
    if predicate[0] == "s":
        a, b = signed(a, bits), signed(b, bits)
    return int(getattr(operator, predicate[-2:])(a, b))


def cast(opcode: str, flags: Collection[str], source: int, target: int, a: int) -> int | None:
    if "nneg" in flags and signed(a, source) < 0:
        return None
    if opcode == "trunc":
        return _wrap(a, signed(a, source), flags, target)
    return (signed(a, source) if opcode == "sext" else a) % (1 << target)


def intrinsic(name: str, bits: int, a: int, b: int = 0) -> int | tuple[int, int] | None:
    """`name` is without "llvm." and the type."""
    match name:
        case "abs":
            return None if b and a == 1 << bits - 1 else abs(signed(a, bits))
        case "ctpop":
            return bin(a).count("1")
        case "ctlz" | "cttz":
            digits = format(a, f"0{bits}b")
            rest = digits.lstrip("0") if name == "ctlz" else digits.rstrip("0")
            return None if b and not a else bits - len(rest)
    is_signed = name[0] == "s"
    if is_signed:
        a, b = signed(a, bits), signed(b, bits)
    if name[1:] in ("min", "max"):
        return (min(a, b) if name[1:] == "min" else max(a, b)) % (1 << bits)
    true = _RING[name[1:4]](a, b)
    if name.endswith("overflow"):
        return true % (1 << bits), int(not fits(true, bits, is_signed))
    low, high = limits(bits, is_signed)
    return min(max(true, low), high) % (1 << bits)
