"""Callees with memory on the stack, which a gradient inlines."""

import subprocess

import pytest

import tripcount
from fuzz.c import compiler
from fuzz.gradients import Native
from tests.cache.helper import reals

pytestmark = pytest.mark.skipif(compiler.CLANG is None, reason="needs clang")

CALLEES = {
    "local": "int t[256];",
    "dynamic": "int *t = __builtin_alloca(128 * n);",
    "mixed": "int *t = __builtin_alloca(128 * n); { int own[n]; own[k % n] = k; t[20] = own[k % n]; }",
    "copied": "int *t = row.items;",
}


def program(callee, feature=""):
    row, passed = ("struct Row row", "*row") if callee == "copied" else ("int row", "0")
    source = f"""struct Row {{ int items[256]; }};
    {feature} __attribute__((noinline)) double g({row}, double y, long k, long n) {{
      {CALLEES[callee]}
      for (int i = 0; i < (k & 7) + 2; i++) t[i] = i * k % 5;
      return y * y * t[k & 7];
    }}
    double f(double *x, long n, struct Row *row) {{
      double s = 0;
      for (long k = 0; k < n * n; k++) s += g({passed}, x[k & 7], k, n);
      return s / (n * n);
    }}"""
    return tripcount.analyze(compiler.to_ir(source, "-O2 -fno-discard-value-names"))["f"]


@pytest.mark.parametrize("callee", CALLEES)
def test_many_calls_do_not_use_up_the_stack(callee):
    assert Native(program(callee), ["x"]).fault(reals(8), 200, [3] * 128) is None


def test_a_callee_for_another_processor_keeps_its_own_passes():
    if "x86_64" not in subprocess.check_output([compiler.CLANG, "-dumpmachine"], text=True):
        pytest.skip("needs x86")
    assert not program("local").cache_plan(["x"]).callees
    assert program("local", '__attribute__((target("avx2")))').cache_plan(["x"]).callees


def test_callees_with_large_frames_are_not_all_inlined():
    source = """__attribute__((noinline)) double g(double y, long n) {
          double w[100000]; w[n] = y; return w[n] * y; }
        double f(double y, long n) { return g(g(g(y, n), n), n); }"""
    assert tripcount.analyze(compiler.to_ir(source, "-O0"))["f"].cache_plan().callees
