"""Complex functions whose formulas in Numba have the right values, but not everywhere the right derivatives.

Its `tanh`, and so its `tan`, uses `tan(y)`, whose pole ruins the derivative at y = pi/2. Its `sqrt` of a
negative number takes the value from the side of the cut that the sign of a zero picks, and the derivative
always from above.
"""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import cmath
import math
from typing import Any

import numpy as np

from tripcount.kernels.arrays.rules import Lowering, Rule, in_python
from tripcount.kernels.internals import npyfuncs, types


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


def _arccosh(z: complex) -> complex:
    """This is Numba's own formula, which calls its own square root."""
    return complex(np.log(z + cmath.sqrt(z + 1) * cmath.sqrt(z - 1)))


def _sqrt(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The real part is z.imag / (2 * root.imag), which on the cut has no `abs` of a zero."""
    found = npyfuncs.np_complex_sqrt_impl(context.subtarget(fastmath=False), builder, signature, values)
    z, root = (context.make_complex(builder, signature.return_type, each) for each in (*values, found))
    is_left, is_real = (builder.fcmp_ordered(op, x, x.type(0.0)) for op, x in (("<", z.real), ("==", z.imag)))
    on_cut = builder.fdiv(z.imag, builder.fadd(root.imag, root.imag))
    root.real = builder.select(builder.and_(is_left, is_real), on_cut, root.real)
    return root._getvalue()


def _is_complex(z: Any) -> bool:
    return isinstance(z, types.Complex)


RULES = (
    Rule((cmath.tanh,), _is_complex, in_python(_without_poles)),
    Rule((cmath.sqrt,), _is_complex, _sqrt),
)
# These take the place of the inner loops of ufuncs.
LOOPS: dict[Any, Lowering] = {
    npyfuncs.np_complex_sqrt_impl: _sqrt,
    npyfuncs.np_complex_acosh_impl: in_python(_arccosh),
}
