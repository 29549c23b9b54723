"""Tapes whose size is a sum over memory on entry, or a bound in floats."""

import pytest

import tripcount
from tests.cache.helper import prove, reals
from tests.counts.helper import LEVELS, compiled

ROWS = """
void f(double *restrict x, double *restrict y, long *restrict start, long rows) {
  for (long r = 0; r < rows; r++)
    for (long k = start[r]; k < start[r + 1]; k++) x[k] *= x[k], y[k] *= y[k] * x[k];
  for (long r = 0; r < rows; r++) start[r] = 0;
}"""


@pytest.mark.parametrize("level", LEVELS)
def test_the_reverse_pass_does_not_need_the_sizes_that_were_overwritten(level):
    report = tripcount.analyze(compiled(ROWS, level))["f"]
    plan = prove(report, reals(9), reals(9, 1), [0, 2, 2, 7, 9], 4, tight=False)
    assert all(entry.sized_when == "on entry" for entry in plan.entries)
    assert any(entry.name.startswith("start(") for entry in plan.entries)
    assert 2 * 8 * 900 <= plan.bytes.evaluate({"rows": 1, "start.i64": [0, 900]}) <= 3 * 8 * 901 + 128


@pytest.mark.parametrize("level", LEVELS)
def test_time_steps_fit_their_bound(level):
    source = """void f(double *restrict x, double *restrict y, double end, double dt) {
      for (double t = 0; t < end; t += dt) x[0] *= x[0], y[0] *= y[0] * x[0]; }"""
    report = tripcount.analyze(compiled(source, level))["f"]
    plan = prove(report, [1.01], [0.99], 0.55, 0.1, tight=False, active=["x", "y"])
    assert plan.bytes.kind == "bound" and set(plan.inputs) == {"end", "dt"}
