"""Gradients of C's complex arithmetic."""

import ctypes
import ctypes.util
import platform

import llvmlite.binding as llvm
import numpy as np
import pytest

import tripcount
from fuzz.gradients import Native
from tests.cache.helper import in_c, lines, prove, reals
from tests.gradients.helper import gradient


@pytest.fixture(autouse=True)
def _helpers():
    llvm.load_library_permanently(ctypes.util.find_library("gcc_s") or pytest.skip("needs libgcc"))


def iterated(step, real="double"):
    return f"""{real} _Complex z = __builtin_complex(({real})a, ({real})y[0]);
        for (i = 0; i < n; i++) {{ z = {step}; x[i] = __real__ z; y[i] *= __imag__ z; }}"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("real", ["float", "double", "long double"])
def test_products_and_quotients(real, level):
    report = in_c(iterated(f"z * z / (({real})x[i] + z) + 1", real), level)
    made, x, y = Native(report, ["x", "y", "a"]), reals(8), reals(8, 1)
    if real == "float":
        twin = Native(in_c(iterated("z * z / (x[i] + z) + 1"), level), ["x", "y", "a"])
        assert np.allclose(gradient(made, x, y, 5, 0.8), gradient(twin, x, y, 5, 0.8), rtol=1e-3, atol=1e-5)
    else:
        assert made.fault(x, y, 5, 0.8) is None


def direct(name):
    """Clang calls the helper for a product only if that is NaN. This calls it always."""
    pair = "{double, double}"
    text = f"""declare {pair} @{name}(double, double, double, double)
        define void @f(ptr noalias %x, ptr noalias %y) {{
        %px = getelementptr double, ptr %x, i64 1; %py = getelementptr double, ptr %y, i64 1
        %a = load double, ptr %x; %b = load double, ptr %px
        %c = load double, ptr %y; %d = load double, ptr %py
        %r = call {pair} @{name}(double %a, double %b, double %c, double %d)
        %re = extractvalue {pair} %r, 0; %im = extractvalue {pair} %r, 1
        store double %re, ptr %x; store double %im, ptr %px; ret void }}"""
    return tripcount.analyze(lines(text))["f"]


@pytest.mark.parametrize("name", ["__muldc3", "__divdc3"])
def test_each_helper_in_machine_code_and_in_the_reference(name):
    for active in (["x", "y"], ["x"]):
        assert Native(direct(name), active).fault(reals(2), reals(2, 1)) is None
    prove(direct(name), reals(2), reals(2, 1))


def test_the_plan_of_a_loop_has_a_size_and_no_spare_entry():
    assert prove(in_c(iterated("z * z / (x[i] + z) + 1"))).bytes.evaluate({"n": 9}) > 0


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_divisor_whose_square_is_out_of_range(scale):
    found = gradient(Native(direct("__divdc3"), ["x"]), [scale, scale], [3 * scale, 4 * scale])
    assert np.allclose(found * scale, [-1 / 25, 7 / 25])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other machines pass an array")
@pytest.mark.parametrize("name", ["cabs", "cexp", "clog", "csqrt", "ctan", "ctanh"])
def test_functions(name):
    report = in_c(iterated(f"__builtin_{name}(z * 0.5 + x[i]) * 0.5"), "-O1")
    assert Native(report, ["x", "y", "a"]).fault(reals(8), reals(8, 1), 3, 0.8) is None


def test_the_angle_of_a_complex_number():
    text = """declare double @carg(double, double)
        define double @f(double %a, double %b) {
        %r = call double @carg(double %a, double %b); ret double %r }"""
    assert Native(tripcount.analyze(lines(text))["f"], ["a", "b"]).fault(-0.7, 1.2) is None
