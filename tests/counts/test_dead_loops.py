"""A loop that never runs has a total of 0, although a visit to it would have no count."""

import pytest

import tripcount
from fuzz.c.compiler import CLANG, to_ir
from tests.counts.helper import LEVELS, compiled

STEP = """__attribute__((noinline)) void step(double *x, long n, int refine) {
  for (long i = 0; i < n; i++) x[i] *= x[i];
  for (int k = 0; k < refine / 2; k++) while (x[0] > 1e-9) x[0] *= x[0]; }
__attribute__((noinline)) void between(double *x, long n, int refine) {
  while (x[1] < 9) step(x, n, refine - 2), x[1] += 1; }
"""


def report(call, level):
    return tripcount.analyze(compiled(f"{STEP} void f(double *x, long n, int m) {{ {call}; }}", level))["f"]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("call", "is_dead"),
    [
        ("step(x, n, 1)", True),
        ("step(x, n, m & 1)", True),
        ("if (m < 2) step(x, n, m)", True),
        ("between(x, n, 3)", True),
        ("step(x, n, 2)", False),
        ("step(x, n, m & 3)", False),
        ("if (m < 3) step(x, n, m)", False),
        ("between(x, n, 4)", False),
    ],
)
def test_an_argument_turns_a_loop_off(call, is_dead, level):
    count = report(call, level).callee_loops[-1].total_iterations
    assert (count.kind, count.text) == (("exact", "0") if is_dead else ("unknown", None))


@pytest.mark.parametrize("level", LEVELS)
def test_it_costs_the_tape_nothing(level):
    assert report("step(x, n, m & 1)", level).cache_plan().bytes.evaluate({"n": 100, "m": 7}) == 800
    assert report("step(x, n, m & 3)", level).cache_plan().bytes.kind == "unknown"


def test_nothing_in_each_call_is_nothing_in_any_number_of_calls():
    loops = report("between(x, 0, m)", "-O1").callee_loops
    assert [loop.total_iterations.text for loop in loops if loop.header == "for.body"] == ["0"]


@pytest.mark.skipif(CLANG is None, reason="it needs clang")
def test_the_remainder_of_an_unrolled_loop_is_short_whichever_loop_ran_before_it():
    source = """double *row(int);
    void f(double *x, int n, double a) {
        for (int i = 1; i <= n; i++) {
            double *r = row(i);
            for (int j = 1; j <= n; j++) r[j] = x[(i - 1) * n + j - 1] * a;
        }
    }"""
    report = tripcount.analyze(to_ir(source, "-O2"), effort=0)["f"]
    totals = [loop.total_trips.evaluate(report.bind(0, 8, 1.0)) for loop in report.loops]
    assert len(totals) == 4 and max(totals) <= 64


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("between", "is_dead"), [("", True), ("o.refine = n;", False), ("touch(&o);", False)]
)
def test_a_flag_in_a_struct_turns_a_loop_off(between, is_dead, level):
    source = f"""struct options {{ int n, refine; }}; void touch(struct options *);
    __attribute__((noinline)) void polish(double *x, struct options *o) {{
      if (o->refine) while (x[0] > 1e-9) x[0] *= x[0]; }}
    void f(double *x, int n) {{ struct options o = {{n, 0}}; {between} polish(x, &o); }}"""
    (loop,) = tripcount.analyze(compiled(source, level))["f"].callee_loops
    assert loop.total_trips.text == ("0" if is_dead else None)
