"""Tapes whose size is a sum over memory on entry, or a bound in floats."""

import pytest

import tripcount
from tests.cache.helper import in_c, prove, reals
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


@pytest.mark.parametrize("row", ["rows[t]", "w"])
def test_a_vectorisers_test_of_addresses_leaves_a_size_on_entry(row):
    """The row is loaded anew in each step, or is a buffer that only the call itself makes."""
    start = "double **rows = (double **)y, *w = malloc(8 * n); rows[0] = rows[1] = w;"
    start += "__builtin_memcpy(w, x, 8 * n);"
    body = f"{start} for (t = 0; t < 2 + (n & 1); t++) for (i = 0; i < n; i++) x[i] *= {row}[i];"
    plan = in_c(body, "-O2 -fno-strict-aliasing", restrict="").cache_plan()
    assert all(entry.sized == "entry" for entry in plan.entries)
    assert 8 * 2 * 100 <= plan.bytes.evaluate({"n": 100}) <= 8 * 10 * 100


def test_a_byval_struct_is_inlined_though_no_instruction_names_its_type():
    text = """
    %struct.S = type { double, double, double }
    define double @g(ptr byval(%struct.S) %s) noinline {
      %v = load double, ptr %s
      %r = fmul double %v, %v
      ret double %r
    }
    define double @f(ptr %p) {
      %r = call double @g(ptr byval(%struct.S) %p)
      ret double %r
    }"""
    assert tripcount.analyze(text)["f"].cache_plan().bytes.kind == "exact"


def test_a_remainder_that_does_not_run_does_not_falsify_the_overlap_test():
    report = in_c("for (unsigned long k = 1; k < (unsigned long)n; k++) y[k] = sin(x[k]);", "-O2", "")
    size = report.cache_plan(no_overlap=True).bytes
    assert None not in [size.evaluate(report.bind(1 << 20, 1 << 30, n, None)) for n in range(20)]
    assert size.evaluate(report.bind(1 << 20, (1 << 20) + 80, 19, None)) is None


THEN_A_LOOP = """double f(double *restrict x, double *restrict y, long n, double a) {{
  long k = 0; {first}
  for (long i = 0; i < k; i++) x[i] *= x[i];
  return a; }}"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "first",
    [
        "while (k < n && y[k] > 0.6) k++;",
        "for (long i = 0; i < n; i++) k += y[i] > 0.9;",
        "for (long i = 0; i < n; i++) if (y[i] > 0.9) x[k++] = y[i];",
    ],
    ids=["search", "count", "filter"],
)
def test_what_an_earlier_loop_counted_is_bounded_on_entry(first, level):
    report = tripcount.analyze(compiled(THEN_A_LOOP.format(first=first), level))["f"]
    assert report.loops[1].total_iterations.evaluate({"n": 9}) == 9
    plan = prove(report, tight=False)
    assert plan.bytes.symbol_names == ("n",) and 8 * 9 <= plan.bytes.evaluate({"n": 9}) <= 16 * 9 + 16


def test_a_count_that_may_take_any_step_stays_late():
    source = THEN_A_LOOP.format(first="for (long i = 0; i < n; i++) k += (long)y[i];")
    report = tripcount.analyze(compiled(source, "-O2"))["f"]
    assert prove(report, tight=False).entries[0].sized == "later"
