"""Each formula for a derivative agrees with finite differences of the function."""

import ctypes
import ctypes.util
import math
import operator
import random

import pytest
import scipy.special

from reference.formulas import formula_value
from tripcount.ops.libm import FUNCTIONS
from tripcount.ops.operation import Own
from tripcount.ops.table import OPCODES

LIBM = ctypes.CDLL(ctypes.util.find_library("m"))


def from_libm(name):
    function = getattr(LIBM, name)
    function.restype = ctypes.c_double
    function.argtypes = [
        ctypes.c_double if kind == "f" else ctypes.c_int for kind in FUNCTIONS[name].signature[:-2]
    ]
    return function


# The functions to which the table gives no value, and the opcodes.
INDEPENDENT = {
    **{
        name: from_libm(name)
        for name in ("j0", "j1", "jn", "y0", "y1", "yn", "nextafter", "lgamma", "tgamma")
    },
    "digamma": scipy.special.digamma,
    "sinpi": lambda a: math.sin(math.pi * a),
    "cospi": lambda a: math.cos(math.pi * a),
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": operator.truediv,
    "frem": math.fmod,
    "fneg": lambda a: -a,
}
ENTRIES = {**FUNCTIONS, **{name: OPCODES[name] for name in INDEPENDENT if name in OPCODES}}
FORMULAS = [
    (name, position)
    for name, operation in ENTRIES.items()
    for position, partial in operation.derivative.items()
    if partial.formula and name.isidentifier()
]


@pytest.mark.parametrize(("name", "position"), FORMULAS)
def test_formula_is_the_slope(name, position):
    operation, rng, checked = ENTRIES[name], random.Random(0), 0
    kinds = operation.signature[:-2] or "f" * len(operation.derivative)

    def function(values):
        if name in INDEPENDENT:
            return INDEPENDENT[name](*values)
        return formula_value(f"{name}({', '.join('abc'[: len(values)])})", values.__getitem__)

    for _ in range(60):
        point = [rng.uniform(-3, 3) if kind == "f" else rng.randint(-2, 3) for kind in kinds]
        below, above = ([x + h if n == position else x for n, x in enumerate(point)] for h in (-1e-6, 1e-6))
        if not math.isfinite(slope := (function(above) - function(below)) / 2e-6):
            continue
        known = {**dict(enumerate(point)), Own.RESULT: function(point)}
        known[Own.CHOICE] = operation.choice and formula_value(operation.choice, known.get)
        partial = operation.derivative[position]
        read = {what: known[what] for what in partial.reads}
        assert formula_value(partial.formula, read.__getitem__, INDEPENDENT) == pytest.approx(
            slope, 1e-4, 1e-7
        ), point
        checked += 1
    assert checked >= 10
