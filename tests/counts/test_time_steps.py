"""Bounds for loops whose counter is a float."""

import ctypes
import math
import random

import pytest

import tripcount
from tests.counts.helper import LEVELS, compiled

STEPPER = "volatile int sink;\nvoid f({0} t, {0} end, {0} dt) {{ for (; {1}; {2}) sink = 1; }}"


def count_of(source, level="-O1"):
    report = tripcount.analyze(compiled(source, level))["f"]
    return report, (report.loops + report.callee_loops)[-1].total_iterations


def single(x):
    return ctypes.c_float(x).value


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("type", ["float", "double"])
def test_the_bound_allows_for_rounding(type, level):
    """Large first values make every step round the same way, which is the worst case."""
    report, count = count_of(STEPPER.format(type, "t <= end", "t += dt"), level)
    rounded, digits = (single, 24) if type == "float" else (float, 53)
    rng, checked, short = random.Random(1), 0, 0
    for _ in range(300):
        first = rounded(rng.choice((0, 1, -1)) * rng.uniform(1, 2))
        dt = rounded(
            rng.choice((rng.uniform(1e-3, 1), 2.0**-digits * rng.uniform(1, 2) * 2 ** rng.randrange(22)))
        )
        end = rounded(first + dt * rng.randrange(-3, 900))
        if (bound := count.evaluate(report.bind(first, end, dt))) is not None:
            t, steps = first, 0
            while t <= end:
                t, steps = rounded(t + dt), steps + 1
            assert steps <= bound <= 1.13 * steps + 3
            checked, short = checked + 1, short + (steps > (end - first) / dt + 1)
    assert checked > 150 and short > 5


@pytest.mark.parametrize(
    "values",
    [(0, 1, 0), (0, 1, -0.1), (0, 1, math.nan), (0, math.inf, 1), (math.nan, 1, 1), (1e17, 1e17 + 64, 1)],
)
def test_the_condition_is_false_where_the_counter_may_stall(values):
    report, count = count_of(STEPPER.format("double", "t < end", "t += dt"))
    assert count.evaluate(report.bind(*values)) is None
    if not any(map(math.isnan, values)):
        assert not count.condition.subs(report.bind(*values))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("test", "step", "values"),
    [
        ("t > end", "t -= dt", (3, 0.5, 0.1)),
        ("t >= end", "t += dt", (3, 0.5, -0.1)),
        ("!(t >= end - 0.05)", "t += 0.5 * dt", (0, 3, 0.1)),
        ("end - t > 1e-9", "t = dt + t", (0, 3, 0.1)),
        ("t + dt <= end && sink", "t += dt", (0, 3, 0.1)),
        ("t + 0.5 * dt < end", "t += dt", (0, 3, 0.1)),
        ("t < 2.5", "t += 1 / dt", (0, 3, 16)),
    ],
)
def test_other_ways_to_write_it_agree_with_a_native_run(test, step, values, level):
    source = STEPPER.format("double", test, step).replace("int sink;", "int sink = 1;")
    report, count = count_of(source, level)
    bindings = report.bind(*values)
    assert 24 <= count.evaluate(bindings) == count.expr.subs(bindings) <= 64
    (run,) = report.verify(*values).runs
    assert {row.verdict for row in run.rows} == {"within"}


@pytest.mark.parametrize(
    "source",
    [
        STEPPER.format("double", "t < end", "t += dt, dt *= 0.5"),
        STEPPER.format("double", "t < end", "t += dt, end += 0.09"),
        STEPPER.format("double", "t != end", "t += dt"),
        STEPPER.format("double", "t < end", "t = dt - t"),
        STEPPER.format("double", "t < end", "t += sink ? dt : 0"),
        STEPPER.format("double", "t < end || sink", "t += dt"),
        STEPPER.format("long double", "t < end", "t += dt"),
        "#pragma clang fp reassociate(on)\n" + STEPPER.format("double", "t < end", "t += dt"),
    ],
)
def test_other_counters_have_no_bound(source):
    assert count_of(source)[1].kind == "unknown"


def test_floats_in_a_struct_and_through_a_call():
    source = """volatile int sink; struct clock { double now, end; float dt; };
    __attribute__((noinline)) void run(struct clock *c) { while (c->now < c->end) c->now += c->dt, sink = 1; }
    void f(double end, int n) { run(&(struct clock){0, 2 * end, 1.0f / n}); }"""
    for level in ("-O0", "-O2"):
        report, count = count_of(source, level)
        assert 200 <= count.evaluate(report.bind(1.0, 100)) <= 203


def test_a_float_that_is_converted_gives_an_exact_count():
    source = """volatile int sink;
    void f(double end, double dt) { for (int i = (int)(end / dt); i > 0; i--) sink = i; }"""
    report, count = count_of(source)
    assert (count.kind, count.text) == ("exact", "Max(0, Trunc(end/dt))")
    assert [count.evaluate(report.bind(end, 0.1)) for end in (0.3, 0.4, -1)] == [2, 4, 0]


def test_a_stored_report_reads_its_floats_back():
    report, count = count_of(STEPPER.format("float", "t < end - 1e-3", "t += dt / 3"))
    stored = tripcount.load_report(report.to_json())["f"]
    assert stored.named_inputs["dt"].is_float
    values = {"t": 0.1, "end": 7.3, "dt": 0.01}
    again = stored.loops[0].total_iterations
    assert again.evaluate(values) == again.expr.subs(report.bind(*values.values())) == count.evaluate(values)


def test_a_fact_about_a_float_is_refused():
    text = compiled(STEPPER.format("double", "t < end", "t += dt"), "-O1")
    with pytest.raises(tripcount.InputError, match="facts about floats"):
        tripcount.analyze(text, assume="dt > 0")["f"]


def test_a_double_that_is_rounded_to_a_float_stalls_as_a_float_does():
    report, count = count_of(STEPPER.format("double", "t < end", "t = (float)(t + dt)"))
    assert count.evaluate(report.bind(0, 1, 0.1)) >= 10
    assert count.evaluate(report.bind(1, 1 + 1e-6, 1e-8)) is None
    assert count.evaluate(report.bind(-1e300, 0, 1e299)) is None  # the first step gives minus infinity


@pytest.mark.parametrize(
    "source",
    [
        "void f(int n) { for (int i = 0; i < n; i++) for (double t = 0; t < i; t += 0.5) sink = 1; }",
        """__attribute__((noinline)) void g(float end) { for (float t = 0; t < end; t += 0.5f) sink = 1; }
        void f(int n) { for (int i = 0; i < n; i++) g(i); }""",
    ],
)
def test_a_limit_may_be_the_counter_of_an_outer_loop(source):
    report, count = count_of(f"volatile int sink; {source}")
    bindings = report.bind(10)
    assert 90 <= count.evaluate(bindings) == count.expr.subs(bindings).doit() <= 115


SIMULATION = """struct s {{ double t, end, dt; int n; double *u; }};
void f(struct s *s) {{ while (s->t < s->end) {{
    for (int i = 0; i < s->n; i++) {{ s->u[i] += s->dt; {} }}
    s->t += s->dt; }} }}"""


@pytest.mark.parametrize(
    ("extra", "is_bounded"), [("", True), ("s->end += s->u[i];", False), ("s->t -= s->u[i];", False)]
)
def test_fields_that_the_optimiser_carries_in_phis(extra, is_bounded):
    report = tripcount.analyze(compiled(SIMULATION.format(extra), "-O2"))["f"]
    count = report.loops[0].total_iterations
    assert (count.kind == "bound") == is_bounded
    assert not is_bounded or "Trunc((s.at8 - s[0])/s.at16)" in count.text


def test_a_margin_that_is_negative_or_not_a_number_fails_the_condition():
    source = """volatile int sink;
    void f(double end, double by) { for (double t = 0; !(t + by >= end); t++) sink = 1; }"""
    report, count = count_of(source)
    found = [count.evaluate(report.bind(10.0, by)) for by in (0.5, -100.0, math.nan)]
    assert 10 <= found[0] <= 13 and found[1:] == [None, None]
