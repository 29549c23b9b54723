"""Long formulas, overlap conditions and the names of inlined values, as people see them."""

import re

import numpy as np
import pytest
import sympy

import tripcount
from tests.counts.helper import compiled
from tripcount.symbolic import syntax
from tripcount.symbolic.parse import read_expression
from tripcount.symbolic.parts import Parts

PART = "floor((width*height + 7)/Max(1, 8*stride))"


def shortened(*texts, taken=()):
    formulas = [syntax.parse(text) for text in texts]
    parts = Parts(formulas, taken)
    return [parts.shortened(each) for each in formulas], parts.definitions


def test_a_repeated_part_is_written_once():
    texts, where = shortened(f"Max(0, {PART}) + Min(9, {PART})", f"Mod({PART}, 3)", taken={"A"})
    assert (texts, where) == (["Max(0, B) + Min(9, B)", "Mod(B, 3)"], [("B", PART)])


def test_a_part_that_has_the_index_of_its_sum_is_a_function_of_it():
    inner = PART.replace("width", "i")
    texts, where = shortened(f"Sum(Max(0, {inner}) + Min(9, {inner}), (i, 0, n))", f"Mod({inner}, 3)")
    assert texts == ["Sum(Max(0, A(i)) + Min(9, A(i)), (i, 0, n))", f"Mod({inner}, 3)"]
    assert where == [("A(i)", inner)]


def test_the_where_list_gives_back_the_formula():
    source = """volatile int sink; void f(int a, int b, int c, int d) { int n = a / b + c / d;
      for (int i = 0; i < n; i++) for (int j = 0; j < n + 3; j++) sink = j; }"""
    report = tripcount.analyze(compiled(source, "-O1"))["f"]
    page = " ".join(str(report).split())
    where = re.findall(r"\b([A-Z]) = (.*?)(?= [A-Z] = |$)", page.partition(" where ")[2])
    shown = re.findall(r"total trips (.*?) exit ", page)[-1]
    assert where and len(shown) < len(report.loops[1].total_trips.text) / 2
    for name, text in reversed(where):
        shown = re.sub(rf"\b{name}\b", f"({text})", shown)
    whole = read_expression(shown)
    assert whole.subs(report.bind(-7, 2, 50, 4)) == 9 * 12


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("for (int i = 0; i < *n; i++) x[i] = 0;", "n is apart from x"),
        ("for (unsigned i = 0; i < (unsigned)m; i += s) *x = i, x += 9;", "Mod(m, 2**32) + Mod(s, 2**32)"),
    ],
)
def test_an_overlap_test_is_said_in_words(body, said):
    source = f"void f(const int *n, int *x, int m, unsigned s) {{ {body} }}"
    assert f"provided {said}" in " ".join(str(tripcount.analyze(compiled(source, "-O1"))["f"]).split())


@pytest.mark.parametrize(
    ("source", "is_about_overflow"),
    [
        (
            """void f(unsigned first_item, unsigned last_item, unsigned stride_of_items) {
              for (unsigned i = first_item; i < last_item; i += stride_of_items)
                for (unsigned j = 0; j < first_item; j += stride_of_items) sink = j; }""",
            True,
        ),
        (
            """void f(const int *start, int rows) {
              for (int r = 0; r < rows; r++) for (unsigned k = 0; k < start[r]; k += 7) sink = k; }""",
            True,
        ),
        (
            """void f(double start_time, double end_time, double time_step) {
              for (double t = start_time; t < end_time; t += time_step / 4) sink = 0; }""",
            False,
        ),
    ],
)
def test_only_a_limit_of_an_integer_type_is_called_overflow(source, is_about_overflow):
    report = tripcount.analyze(compiled(f"volatile short sink; {source}", "-O1"))["f"]
    assert report.loops[-1].total_trips.condition_text != "True"
    assert ("no integer overflows" in " ".join(str(report).split())) == is_about_overflow


def test_a_guard_that_only_says_a_factor_is_positive_is_left_out():
    source = """volatile int sink; void f(const int *restrict size, int rows, int repeats) {
      for (int r = 0; r < rows; r++) for (int k = 0; k < (r < 3 ? 1 : repeats); k++)
        for (int i = 0; i < size[r]; i++) sink = i; }"""
    report = tripcount.analyze(compiled(source, "-O1"))["f"]
    count = report.loops[-1].total_trips
    assert count.text.startswith("Sum(") and count.text.count("Piecewise") == 1
    for rows, repeats, wanted in ((-1, 4, 0), (5, -2, 3), (5, 2, 3 + 2 * 9)):
        bindings = report.bind(np.array([1, -4, 2, 4, 5], np.int32), rows, repeats)
        assert count.evaluate(bindings) == count.expr.subs(bindings).doit() == wanted


INLINED = """__attribute__((noinline)) void step(double *x, long n) {
  for (long i = 0; i < n; i++) x[i] *= x[i]; }
void f(double *x, long n) { step(x, n); }"""


def test_an_inlined_value_has_its_callee_s_name_for_it():
    report = tripcount.analyze(compiled(INLINED, "-O1"))["f"]
    (entry,) = report.cache_plan().entries
    assert entry.name == "step:%0" and "step:for.body" in entry.needed
    assert '.i"' not in str(report.cache_plan())
    for name in ("step:%0", '%"0.i"'):
        assert len(report.cache_plan(keep=[name]).entries) == 1


def test_nested_guards_become_one_product():
    loops = "".join(f"for (long i{k} = 0; i{k} < n[{k}]; i{k}++) " for k in range(10))
    source = f"void f(const long *restrict n, volatile int *restrict x) {{ {loops} *x = 1; }}"
    count = tripcount.analyze(compiled(source, "-O1"))["f"].loops[-1].total_trips
    assert "Piecewise" not in count.text and count.text.count("Max") == 10


def test_a_small_total_gains_no_condition_that_would_cost_its_callers_their_bound():
    source = """
    static volatile int sink;
    __attribute__((noinline)) void step(unsigned a, unsigned b, unsigned c) {
        int x = a + b, y = a - 3 * c, z = 2 * b + c;
        if ((x > y ? x : y) < (z > 9 ? z - x : z + y)) for (int i = 0; i < 6; i++) sink = i;
    }
    unsigned next(void);
    void f(void) { for (int k = 0; k < 10; k++) step(next(), next(), next()); }"""
    module = tripcount.analyze(compiled(source, "-O0"))
    assert module["step"].loops[0].total_iterations.condition == sympy.true
    assert module["f"].callee_loops[0].total_iterations.evaluate({}) == 60


def test_a_long_size_comes_after_its_leading_terms():
    source = """void f(double *restrict x, long n, long m) { for (long t = 0; t < n; t++) { double p = 1;
      for (long i = 0; i < m; i++) p *= x[i];
      for (long i = 1; i < m; i++) x[i] *= p; } }"""
    plan = tripcount.analyze(compiled(source, "-O2"))["f"].cache_plan(["x"])
    found = re.search(r"tape bytes +about (.*)  for large m, n\n +in full ", str(plan))
    sizes = {"m": 10_000, "n": 20_000}
    assert float(sympy.sympify(found[1]).subs(sizes)) == pytest.approx(plan.bytes.evaluate(sizes), rel=0.001)
