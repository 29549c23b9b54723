"""Buffers that must be apart are watched where no test on entry covers them."""

import subprocess
import sys

import numpy as np
import pytest

import tripcount
from fuzz.c import compiler
from fuzz.gradients import Native

pytestmark = pytest.mark.skipif(compiler.CLANG is None, reason="needs clang")
N = 6
DECLARATIONS = """double spare[9]; void *memcpy(void *, const void *, unsigned long);
void cblas_dcopy(int, const double *, int, double *, int);
double cblas_ddot(int, double *, int, double *, int);"""
BODIES = {
    "inactive output": "for (long i = 0; i < n; i++) { y[i] = 2 * x[i]; s += x[i] * x[i]; }",
    "gather": "for (long i = 0; i < n; i++) { x[i] *= x[i]; s += x[i] * y[(long)(x[i] / 2)]; }",
    "no size": "for (long i = 0; s < 3; i++) { x[n - 1] *= x[i % n]; s += 1 + x[n - 1] * y[i % n]; }",
    "choice": "for (long i = 0; i < n; i++) { (x[i] > 0.6 ? y : spare)[i] = 2 * x[i]; s += x[i] * x[i]; }",
    "swap": """double *p = spare, *q = y, *t;
        for (long k = 0; k < n / 2; k++, t = p, p = q, q = t)
            for (long i = 0; i < n; i++) s += p[i] = x[i] * x[i];""",
    "copy": "s = x[0] * x[n - 1]; memcpy(y, x, 8 * n); s *= x[1];",
    "routine": "cblas_dcopy(n, x, -1, y, 1); s = cblas_ddot(n, x, 1, x, 1);",
}


def made_of(name, level):
    source = f"double f(double *x, double *y, long n) {{ double s = 0; {BODIES[name]} return s; }}"
    report = tripcount.analyze(compiler.to_ir(DECLARATIONS + source, f"{level} -fno-discard-value-names"))[
        "f"
    ]
    return Native(report, ["x"])


def gradient(made, x, y):
    shadows = {0: np.zeros(N)}
    made.call("_grad", [x, y, N], shadows)
    return shadows[0]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("name", BODIES)
def test_buffers_may_lie_side_by_side(name, level):
    made, numbers = made_of(name, level), np.linspace(0.5, 0.9, N)
    expected = gradient(made, numbers.copy(), numbers.copy())
    halves = [np.split(np.tile(numbers, 2), 2)[::order] for order in (1, -1)]
    assert expected.any() and all((gradient(made, *each) == expected).all() for each in halves)


@pytest.mark.parametrize("name", BODIES)
def test_buffers_that_share_one_item_end_the_process(name):
    script = f"""from tests.gradients.test_watching import *
both = np.ones(2 * N)
gradient(made_of({name!r}, "-O2"), both, both[N - 1 :])"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.returncode < 0 and "failed: buffers that must be apart overlap: %x and %y" in ended.stderr
