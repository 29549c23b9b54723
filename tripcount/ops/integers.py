"""Integer opcodes and intrinsics. An `s` or a `u` in a name says how the operands are read."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tripcount.ir.model import Instruction, Integer, TypeKind
from tripcount.ops.operation import Operation, Site, partials, pure
from tripcount.ops.values import UndefinedBehaviour, fits, lane_type, limits, signed

Arithmetic = Callable[[int, int], int]
_RING: dict[str, Arithmetic] = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_SIGNS = (("s", True), ("u", False))


def _wrapped(at: Site, unsigned: int, with_sign: int) -> int | None:
    """Take the true result under both readings of the operands, and apply `nuw` and `nsw` to it."""
    flags, bits = at.instruction.flags, at.type.bits
    wraps = ("nuw" in flags and not fits(unsigned, bits, False)) or (
        "nsw" in flags and not fits(with_sign, bits, True)
    )
    return None if wraps else unsigned % (1 << bits)


def _ring(function: Arithmetic, at: Site, a: int, b: int) -> int | None:
    return _wrapped(at, function(a, b), function(signed(a, at.type.bits), signed(b, at.type.bits)))


def _read(at: Site, is_signed: bool, *values: int) -> list[int]:
    return [signed(value, at.widths[0]) if is_signed else value for value in values]


def _divide(is_signed: bool, wants_rest: bool, at: Site, a: int | None, b: int) -> int | None:
    bits = at.type.bits
    if is_signed and signed(b, bits) == -1 and a in (None, 1 << bits - 1):  # poison may be any dividend
        raise UndefinedBehaviour(at.instruction.text)
    if a is None:
        return None
    a, b = _read(at, is_signed, a, b)
    quotient = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)
    rest = a - quotient * b
    return None if rest and "exact" in at.instruction.flags else (quotient, rest)[wants_rest] % (1 << bits)


def _shift_left(at: Site, a: int, b: int) -> int | None:
    return None if b >= at.type.bits else _wrapped(at, a << b, signed(a, at.type.bits) << b)


def _shift_right(is_signed: bool, at: Site, a: int, b: int) -> int | None:
    if b >= at.type.bits or ("exact" in at.instruction.flags and a % (1 << b)):
        return None
    return (_read(at, is_signed, a)[0] >> b) % (1 << at.type.bits)


def _may_shift_too_far(shift: Instruction) -> bool:
    amount = shift.operands[1]
    return not isinstance(amount, Integer) or amount.value >= amount.type.bits


def _or(at: Site, a: int, b: int) -> int | None:
    return None if "disjoint" in at.instruction.flags and a & b else a | b


def _compare(at: Site, a: int, b: int) -> int | None:
    if (type := lane_type(at.instruction.operands[0].type)).kind is TypeKind.POINTER:
        bits = at.layout.index_bits(type.address_space)  # only the address is compared
        at, a, b = replace(at, widths=(bits, bits)), a % (1 << bits), b % (1 << bits)
    if "samesign" in at.instruction.flags and (a ^ b) >> at.widths[0] - 1:
        return None
    predicate = at.instruction.predicate
    return int(getattr(operator, predicate[-2:])(*_read(at, predicate[0] == "s", a, b)))


def _resize(at: Site, a: int) -> int | None:
    with_sign = signed(a, at.widths[0])
    return None if "nneg" in at.instruction.flags and with_sign < 0 else _wrapped(at, a, with_sign)


def _on_readings(function: Arithmetic, is_signed: bool, at: Site, a: int, b: int) -> int:
    return function(*_read(at, is_signed, a, b)) % (1 << at.type.bits)


def _checked(function: Arithmetic, is_signed: bool, at: Site, a: int, b: int) -> tuple[int, int]:
    true, bits = function(*_read(at, is_signed, a, b)), at.widths[0]
    return true % (1 << bits), int(not fits(true, bits, is_signed))


def _saturated(function: Arithmetic, is_signed: bool, at: Site, a: int, b: int) -> int:
    low, high = limits(at.type.bits, is_signed)
    return min(max(function(*_read(at, is_signed, a, b)), low), high) % (1 << at.type.bits)


def _absolute(at: Site, a: int, least_is_poison: int = 1) -> int | None:
    return None if least_is_poison and a == 1 << at.type.bits - 1 else abs(signed(a, at.type.bits))


def _zeros(strip: Callable[[str, str], str], at: Site, a: int, zero_is_poison: int) -> int | None:
    return None if zero_is_poison and not a else at.type.bits - len(strip(f"{a:0{at.type.bits}b}", "0"))


def _asks_for_poison(call: Instruction) -> bool:
    return not isinstance(flag := call.operands[1], Integer) or bool(flag.value)


def _funnel(is_left: bool, at: Site, high: int, low: int, amount: int) -> int:
    bits = at.type.bits
    return ((high << bits | low) >> (bits - amount % bits if is_left else amount % bits)) % (1 << bits)


# Compilers flip the sign of a float, and pack two floats together, by handling their bits as integers.
_MASKED, _SHIFTED, _KEPT = partials((0, 1), (0, 1)), partials((1,)), partials(())
_FUNNELLED = partials((2,), (2,))
_division = partial(
    pure, sees_poison=True, undefined_if_poison=(1,), undefined_if_zero=(1,), speculatable=False
)
_shift = partial(pure, creates_poison=_may_shift_too_far)

OPCODES = (
    *(pure(name, partial(_ring, function)) for name, function in _RING.items()),
    *(_division(f"{sign}div", partial(_divide, is_signed, False)) for sign, is_signed in _SIGNS),
    *(_division(f"{sign}rem", partial(_divide, is_signed, True)) for sign, is_signed in _SIGNS),
    _shift("shl", _shift_left, derivative=_SHIFTED),
    _shift("lshr", partial(_shift_right, False), derivative=_SHIFTED),
    _shift("ashr", partial(_shift_right, True), derivative=_SHIFTED),
    pure("and", lambda _, a, b: a & b, derivative=_MASKED),
    pure("or", _or, derivative=_MASKED),
    pure("xor", lambda _, a, b: a ^ b, derivative=_MASKED),
    pure("icmp", _compare, derivative={}),
    *(
        pure(name, _resize, derivative=_KEPT)
        for name in ("trunc", "zext", "ptrtoint", "ptrtoaddr", "inttoptr")
    ),
    pure("sext", lambda at, a: signed(a, at.widths[0]) % (1 << at.type.bits), derivative=_KEPT),
)


def _signed_and_unsigned(name: str, value: Callable[..., object], function: Arithmetic) -> list[Operation]:
    return [pure(f"llvm.{sign}{name}", partial(value, function, is_signed)) for sign, is_signed in _SIGNS]


INTRINSICS = (
    *_signed_and_unsigned("min", _on_readings, min),
    *_signed_and_unsigned("max", _on_readings, max),
    *_signed_and_unsigned("cmp", _on_readings, lambda a, b: (a > b) - (a < b)),
    *_signed_and_unsigned("add.sat", _saturated, operator.add),
    *_signed_and_unsigned("sub.sat", _saturated, operator.sub),
    *(
        each
        for name in _RING
        for each in _signed_and_unsigned(f"{name}.with.overflow", _checked, _RING[name])
    ),
    pure("llvm.abs", _absolute, creates_poison=_asks_for_poison),
    pure("llvm.ctlz", partial(_zeros, str.lstrip), creates_poison=_asks_for_poison),
    pure("llvm.cttz", partial(_zeros, str.rstrip), creates_poison=_asks_for_poison),
    pure("llvm.ctpop", lambda _, a: a.bit_count()),
    pure(
        "llvm.bswap",
        lambda at, a: int.from_bytes(a.to_bytes(at.type.bits // 8, "big"), "little"),
        derivative=_KEPT,
    ),
    pure("llvm.bitreverse", lambda at, a: int(f"{a:0{at.type.bits}b}"[::-1], 2), derivative=_KEPT),
    pure("llvm.fshl", partial(_funnel, True), propagates_poison=False, derivative=_FUNNELLED),
    pure("llvm.fshr", partial(_funnel, False), propagates_poison=False, derivative=_FUNNELLED),
)

LIBRARY = tuple(
    pure(name, _absolute, signature="i>i", propagates_poison=False, creates_poison=True, speculatable=False)
    for name in ("abs", "labs", "llabs")
)
