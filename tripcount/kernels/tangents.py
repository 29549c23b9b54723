"""The complex `tanh`, and so `tan`. Numba's uses `tan(y)`, whose pole ruins the derivative at y = pi/2."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import cmath
import math
from typing import Any

from tripcount.kernels.arrays.rules import Rule
from tripcount.kernels.internals import types


def _without_poles(z: complex) -> complex:
    """It is (sinh x cosh x + i sin y cos y) / (sinh(x)**2 + cos(y)**2), divided through by cosh(x)**2."""
    x, y = z.real, z.imag
    if math.isinf(x):
        return complex(math.copysign(1.0, x), 0.0 if math.isinf(y) else math.copysign(0.0, math.sin(2.0 * y)))
    tanh = math.tanh(x)
    sech = 1.0 / math.cosh(x) if abs(x) < 20.0 else 2.0 * math.exp(-abs(x))  # cosh may overflow
    sine, cosine = math.sin(y) * sech, math.cos(y) * sech
    below = tanh * tanh + cosine * cosine
    return complex(tanh / below, sine * cosine / below)


def _tanh(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return context.compile_internal(builder, _without_poles, signature, values)


RULES = (Rule((cmath.tanh,), lambda z: isinstance(z, types.Complex), _tanh),)
