"""Totals and tapes of functions that call themselves, held against the reference."""

from collections import Counter

import numpy as np
import pytest

import tripcount
from reference.reverse.forward import Run
from reference.reverse.inputs import ir_call
from reference.reverse.proof import Proof
from tests.cache.helper import prove
from tests.counts.helper import compiled
from tests.summaries.recursive import BOUNDED, EXACT, UNKNOWN

SIZES = [3, 1, 0, 2, 4]
SOLVED = EXACT | BOUNDED
at_two_levels = pytest.mark.parametrize("level", ["-O0", "-O2"])


def run(report, n):
    plan = report.cache_plan()
    return plan, ir_call(report, [1 + (k % 5 - 2) / 10**4 for k in range(24)], SIZES, n)


def trips_of_headers(report, n):
    plan, call = run(report, n)
    return Counter(Run(plan.plan, call).go().path)


@at_two_levels
@pytest.mark.parametrize("name", SOLVED)
def test_totals_cover_every_activation(name, level):
    report = tripcount.analyze(compiled(SOLVED[name], level))["f"]
    assert report.callee_loops and not report.unseen_calls
    for n in (1, 2, 3, 6, 7, 9):
        real, bindings = trips_of_headers(report, n), report.bind(None, np.array(SIZES), n)
        for loop in report.callee_loops:
            count, truth = loop.total_trips, real[loop.header]
            assert truth <= count.evaluate(bindings) <= (truth if name in EXACT else 12 * truth + 12)
            assert count.kind == "exact" or name in BOUNDED


@at_two_levels
@pytest.mark.parametrize("name", [*SOLVED, *UNKNOWN])
def test_the_tape_gives_the_gradient(name, level):
    report = tripcount.analyze(compiled((SOLVED | UNKNOWN)[name], level))["f"]
    for n in (1, 4, 7):
        plan, call = run(report, n)
        assert Proof(plan, call).holds()
    assert (plan.bytes.kind == "unknown") == (name in UNKNOWN)


@pytest.mark.parametrize("name", UNKNOWN)
def test_the_reason_names_the_recursion(name):
    (loop,) = tripcount.analyze(compiled(UNKNOWN[name], "-O0"))["f"].callee_loops
    assert loop.total_trips.kind == "unknown" and "g calls itself" in loop.total_trips.reason


def test_a_factorial_is_not_worked_out_beyond_any_real_depth():
    (loop,) = tripcount.analyze(compiled(BOUNDED["expands by minors"], "-O0"))["f"].callee_loops
    assert loop.total_trips.evaluate({"n": 20}) and loop.total_trips.evaluate({"n": 10**6}) is None


def test_a_visit_may_be_in_any_activation():
    (loop,) = tripcount.analyze(compiled(EXACT["counts down"], "-O1"))["f"].callee_loops
    assert loop.backedge_taken.symbol_names == ("g.n",)


def test_a_function_lists_its_deeper_activations_as_a_callee():
    report = tripcount.analyze(compiled(EXACT["counts down"], "-O1"))["g"]
    own, deeper = (loop.total_iterations.evaluate({"n": 10}) for loop in report.loops + report.callee_loops)
    assert (own, deeper) == (10, 45)


def test_functions_that_call_each_other_are_not_followed():
    source = """volatile int sink; void h(int);
    __attribute__((noinline)) void g(int n) { for (int i = 0; i < n; i++) sink = i;
      if (n) h(n - 1); sink = 0; }
    __attribute__((noinline)) void h(int n) { g(n); sink = 1; }
    void f(int n) { g(n); }"""
    report = tripcount.analyze(compiled(source, "-O1"))["f"]
    assert report.unseen_calls == [("g", "it is recursive, by way of another function")]


def test_buffers_that_swap_between_contexts_have_no_size():
    source = """__attribute__((noinline)) double g(double *x, double *y, int n) {
      x[0] *= x[0]; return n > 0 ? g(y, x, n - 1) * x[1] : 1; }
    double f(double *restrict x, double *restrict y, int n) { return g(x, y, n); }"""
    plan = tripcount.analyze(compiled(source, "-O1"))["f"].cache_plan(active=["x"])
    assert plan.bytes.kind != "unknown" or plan.unknown_calls


@pytest.mark.parametrize(("levels", "kind"), [(10, "bound"), (50, "unknown"), (1 << 40, "unknown")])
def test_a_generous_cap_on_the_depth_is_no_bound(levels, kind):
    source = f"""double g(double *x, long levels) {{ for (int i = 0; i < 3; i++) x[i] *= x[i];
      return levels > 0 && x[0] > 1 ? g(x, levels - 1) * g(x + 1, levels - 1) : 1; }}
    double f(double *x) {{ return g(x, {levels}); }}"""
    report = tripcount.analyze(compiled(source, "-O0"))["f"]
    assert report.callee_loops[0].total_trips.kind == report.cache_plan().bytes.kind == kind
    assert tripcount.load_report(report.to_json())["f"].callee_loops[0].total_trips.kind == kind


def test_a_depth_that_a_float_decides_makes_the_frames_grow():
    text = """define double @f(double %t) {
        %c = fcmp olt double %t, 1.0  br i1 %c, label %end, label %again
        again: %h = fmul double %t, 0.5  %u = call double @f(double %h)  %s = fmul double %u, %t
        ret double %s
        end: ret double %t }"""
    assert "must grow" in prove(tripcount.analyze(text)["f"], 9.3, tight=False).bytes.reason


def test_the_result_of_a_recursive_call_is_kept_though_it_is_pure():
    source = "double sin(double); double f(int n, double x) { return n <= 0 ? x : sin(x * f(n - 1, x)); }"
    plan = tripcount.analyze(compiled(source, "-O1"))["f"].cache_plan()
    assert 800 <= plan.bytes.evaluate({"n": 100}) <= 816
