"""C's complex arithmetic: the compiler's helpers for products and quotients, and some of `complex.h`.

Each complex operand is two operands of the call, its real part first. The result is a struct of the two
parts, or on x86-64 a vector if they are of single precision. A call in any other convention has no entry.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

from tripcount.ir.model import Instruction, TypeKind
from tripcount.ops import floats, libm
from tripcount.ops.floats import quotient
from tripcount.ops.operation import MemoryEffects, Operation, Own, Partial, Read, Site, partials
from tripcount.ops.values import lane_type, nearest

Pair = tuple[float, float]


def parts_of(read: Read) -> tuple[Read, ...]:
    """Return what a call has for something that a complex formula names."""
    return (read,) if isinstance(read, Own) else (2 * read, 2 * read + 1)


def has_complex_types(call: Instruction) -> bool:
    type = call.type
    parts = type.elements if type.kind is TypeKind.STRUCT else type.elements * type.count
    if len(parts) != 2 or type.scalable or parts[0].kind is not TypeKind.FLOAT:
        return False
    return all(each == parts[0] for each in (parts[1], *(operand.type for operand in call.operands)))


def _directions(a: float, b: float) -> Pair:
    """In C a number with an infinite part is infinite even if the other is NaN. Scale it down to 1."""
    is_infinite = math.isinf(a) or math.isinf(b)
    x, y = (math.copysign(math.isinf(p), p) if is_infinite or math.isnan(p) else p for p in (a, b))
    return x, y


def _times(a: float, b: float, c: float, d: float) -> Pair:
    return a * c - b * d, a * d + b * c


def _product(a: float, b: float, c: float, d: float) -> Pair:
    x, y = _times(a, b, c, d)
    if math.isnan(x) and math.isnan(y) and any(map(math.isinf, (a, b, c, d, a * c, b * d, a * d, b * c))):
        x, y = (math.inf * each for each in _times(*_directions(a, b), *_directions(c, d)))
    return x, y


def _quotient(a: float, b: float, c: float, d: float) -> Pair:
    if not (c or d):
        return quotient(a, c), quotient(b, c)
    result = complex(a, b) / complex(c, d)
    x, y = result.real, result.imag
    if math.isnan(x) and math.isnan(y):
        if (math.isinf(a) or math.isinf(b)) and math.isfinite(c) and math.isfinite(d):
            x, y = (math.inf * each for each in _times(*_directions(a, b), c, -d))
        elif (math.isinf(c) or math.isinf(d)) and math.isfinite(a) and math.isfinite(b):
            x, y = (0.0 * each for each in _times(a, b, *_directions(c, -d)))
    return x, y


def _extension(name: str, real: Operation, function: Callable[..., Pair] | None = None) -> Operation:
    """A holomorphic function has the formulas of the real one that it extends."""

    def value(at: Site, *operands: float) -> tuple[float, ...]:
        assert function is not None
        return tuple(
            nearest(part, lane_type(at.instruction.operands[0].type)) for part in function(*operands)
        )

    assert real.derivative is not None
    derivative = {
        position: Partial(tuple(part for read in each.reads for part in parts_of(read)), None, each.formula)
        for operand, each in real.derivative.items()
        for position in (2 * operand, 2 * operand + 1)
    }
    return Operation(
        name,
        "f" * len(derivative) + ">.",
        value=value if function else None,
        creates_poison=False,
        repeatable=True,
        memory=MemoryEffects(sets_errno=True),
        derivative=derivative,
        is_complex=True,
    )


_REAL = {each.name: each for each in floats.OPCODES}
_ALL = (
    *(_extension(f"__mul{mode}c3", _REAL["fmul"], _product) for mode in "sd"),
    *(_extension(f"__div{mode}c3", _REAL["fdiv"], _quotient) for mode in "sd"),
    # The 80 bits of x86, and 128 bits, have no concrete values.
    *(_extension(f"__{name}{mode}c3", _REAL[f"f{name}"]) for name in ("mul", "div") for mode in "xt"),
    # The formulas of these call no other function.
    *(_extension(f"c{name}", libm.FUNCTIONS[name]) for name in ("exp", "log", "sqrt", "tan", "tanh")),
)
_ANGLE = replace(
    libm.LIBRARY["atan2"],
    name="carg",
    value=None,
    derivative=partials(*(f"{top} / hypot(a, b) / hypot(a, b)" for top in ("-b", "a"))),
)
LIBRARY = {each.name: each for each in (*_ALL, _ANGLE)} | {"cabs": libm.LIBRARY["hypot"]}
