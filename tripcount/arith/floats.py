"""This module brings floats into terms, with the rounding of IEEE 754 doubles.

A float is the integer that has the bits of a double, so it needs no new kind of term. It is only ever an
operand of a `FloatOp`, and is a constant, a variable or another `FloatOp`. Only `Trunc` and `Sign` give
integers that mean what they say. The prover knows nothing about any of them but their ranges.

A 32-bit operation is the 64-bit one and then `Single`. For `+`, `-`, `*`, `/` and `Sqrt`, rounding twice
gives the same result as rounding once, because a double has more than twice as many digits.
"""

from __future__ import annotations

import ctypes
import math
import operator
import struct
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Any

from tripcount.arith.terms import FloatOp, Term

_LIMIT = 1 << 63


class Op(StrEnum):
    """Each value is what the operation is called in a formula."""

    ADD = "+"
    SUBTRACT = "-"
    MULTIPLY = "*"
    DIVIDE = "/"
    NEGATE = "Neg"
    ABS = "Abs"
    SQRT = "Sqrt"
    FLOOR = "Floor"
    CEIL = "Ceil"
    SINGLE = "Single"  # rounds to a 32-bit float
    FLOAT = "Float"  # of an integer
    TRUNC = "Trunc"  # the nearest 64-bit integer toward zero, or the greatest one for a NaN
    SIGN = "Sign"  # the integer -1, 0 or 1, and 0 for a NaN


INTEGER_VALUED = (Op.TRUNC, Op.SIGN)


def to_bits(value: float) -> int:
    return int(struct.unpack("q", struct.pack("d", value))[0])


def from_bits(bits: int) -> float:
    return float(struct.unpack("d", struct.pack("Q", bits % (2 * _LIMIT)))[0])


def constant(value: float) -> Term:
    return Term(to_bits(value))


def _to_whole(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(rounding(x), x) if math.isfinite(x) else x


MEANINGS: Mapping[str, Callable[..., Any]] = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.DIVIDE: lambda x, y: x / y if y else x * math.copysign(math.inf, y),
    Op.NEGATE: operator.neg,
    Op.ABS: abs,
    Op.SQRT: lambda x: math.sqrt(x) if x >= 0 else math.nan,
    Op.FLOOR: _to_whole(math.floor),
    Op.CEIL: _to_whole(math.ceil),
    Op.SINGLE: lambda x: ctypes.c_float(x).value,
    Op.FLOAT: lambda n: float(n) if abs(n) < 2**1024 - 2**970 else math.inf if n > 0 else -math.inf,
    Op.TRUNC: lambda x: int(max(x, -_LIMIT)) if x < _LIMIT else _LIMIT - 1,
    Op.SIGN: lambda x: (x > 0) - (x < 0),
}


def compute(name: str, *operands: int) -> int:
    """Return the value of a `FloatOp` whose operands have these values."""
    result = MEANINGS[name](*(operands if name == Op.FLOAT else map(from_bits, operands)))
    return int(result) if name in INTEGER_VALUED else to_bits(result)


def apply(name: str, *operands: Term) -> Term:
    """Return the term for an operation, without the steps that change nothing."""
    if not any(operand.parts for operand in operands):
        return Term(compute(name, *[operand.constant for operand in operands]))
    first, inner = operands[0], operands[0].atom
    if isinstance(inner, FloatOp) and inner.name == name and name in (Op.SINGLE, Op.ABS, Op.NEGATE):
        return inner.operands[0] if name == Op.NEGATE else first
    if (name, operands[-1]) in _IDENTITIES:
        return first
    last = operands[-1].atom
    if name == Op.ADD and first is constant(0.0) and isinstance(last, FloatOp) and last.name == Op.ABS:
        return last.term
    return FloatOp(str(name), operands).term


_IDENTITIES = ((Op.SUBTRACT, constant(0.0)), (Op.MULTIPLY, constant(1.0)), (Op.DIVIDE, constant(1.0)))
