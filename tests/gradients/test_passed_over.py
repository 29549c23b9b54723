"""A NaN that a run works out and does not use has no part in the gradient."""

import math

import pytest

from fuzz.gradients import Native
from tests.cache.helper import in_c
from tests.gradients.helper import gradient

LOOPS = {
    "the first that is a number": "i = 0; do a = x[i] * y[i], i++; while (a != a);",
    "only the last": "for (i = 0; i < n; i++) a = x[i] * y[i];",
    "fmax": "for (i = 0; i < n; i++) a = __builtin_fmax(a, x[i] * y[i]);",
}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
def test_a_loop_passes_over_a_product(loop, level):
    made = Native(in_c(f"{loop} x[0] = a;", level), ["x"])
    assert gradient(made, [1.0, 2.0], [math.nan, 3.0], 2, 0.0).tolist() == [0, 4]
