"""The test of overlap passes buffers that only touch, and fails those that share one item."""

from itertools import permutations

import pytest

import tripcount
from fuzz.c import compiler

pytestmark = pytest.mark.skipif(compiler.CLANG is None, reason="needs clang")

# Each of these covers the first n items of u, k and v.
LOOPS = {
    "forwards": "for (i = 0; i < n; i++) v[i] = k[i] * u[i];",
    "backwards": "for (i = n - 1; i >= 0; i--) v[i] = v[i] * k[i] + u[i];",
    "from both ends": "for (i = 0; i < n; i++) v[i] += k[i] * u[i] * u[n - 1 - i];",
    "a triangle": "for (t = 0; t < n; t++) for (i = 0; i <= t; i++) v[n - 1 - i] += k[i] * u[t - i];",
    "swapped": """for (t = 0; t < n; t++) {
        for (i = 0; i < n; i++) v[i] = k[i] * u[i] * u[n - 1 - i];
        double *old = u; u = v; v = old;
    }""",
}


def size(loop, type, level):
    source = f"void f(double *u, double *k, double *v, {type} n) {{ {type} i, t; {loop} }}"
    report = tripcount.analyze(compiler.to_ir(source, f"{level} -fno-discard-value-names"))["f"]
    return report.cache_plan(active=["u", "v"]).bytes


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2"])
@pytest.mark.parametrize("type", ["int", "long"])
@pytest.mark.parametrize("name", LOOPS)
def test_buffers_side_by_side(name, type, level):
    found = size(LOOPS[name], type, level)

    def is_sized(n, *items):
        addresses = {name: 4096 + 8 * item for name, item in zip("ukv", items, strict=True)}
        return found.evaluate({**addresses, "n": n}) is not None

    for n in range(4, 20):
        assert all(is_sized(n, *order) for order in permutations((0, n, 2 * n)))
        assert not any(is_sized(n, 100, k, 200) for k in (101 - n, 99 + n, 201 - n, 199 + n))


def test_a_vectorised_loop_has_the_test_of_the_plain_one():
    plain, vectorised = (size(LOOPS["forwards"], "long", level) for level in ("-O0", "-O2"))
    assert vectorised.condition == plain.condition


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2"])
def test_a_choice_between_an_active_and_an_inactive_buffer(level):
    found = size("double *w = n & 1 ? k : u; for (i = 0; i < n; i++) v[i] = w[i] * u[i];", "long", level)
    assert all(found.evaluate({"u": 1000, "k": 2000, "v": 3000, "n": n}) is not None for n in (18, 19))
    assert all(found.evaluate({"u": 1000, "k": k, "v": 3000, "n": 19}) is None for k in (1000, 3000))
