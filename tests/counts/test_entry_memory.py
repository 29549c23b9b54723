"""Totals that are sums over memory as it is on entry."""

import json

import numpy as np
import pytest

import tripcount
from tests.counts.helper import LEVELS, compiled

ROWS = """
double f(int rows, const int *start, const double *x) {
  double product = 1;
  for (int r = 0; r < rows; r++)
    for (int k = start[r]; k < start[r + 1]; k++) product *= x[k];
  return product;
}"""
SPIN = """volatile int sink;
__attribute__((noinline)) void spin(int n) { for (int i = 0; i < n; i++) sink = i; }
"""
EACH = (
    SPIN
    + "__attribute__((noinline)) void each(const int *n, int m) { for (int j = 0; j < m; j++) spin(n[j]); }\n"
)


def innermost(source, level="-O1"):
    report = tripcount.analyze(compiled(source, level))["f"]
    return report, (report.loops + report.callee_loops)[-1].total_iterations


@pytest.mark.parametrize("level", LEVELS)
def test_compressed_rows_are_summed_from_the_arguments(level):
    report, count = innermost(ROWS, level)
    assert count.kind == "exact" and all(report.named_inputs[n].known_at_entry for n in count.symbol_names)
    start = np.array(
        [0, 2, 2, 9, 5, 6], np.int32
    )  # a row that runs backwards is empty, so it cannot telescope
    for rows, wanted in enumerate((0, 2, 2, 9, 9, 10)):
        bindings = report.bind(rows, start, None)
        assert count.evaluate(bindings) == count.expr.subs(bindings).doit() == wanted
    assert count.evaluate({"rows": 2, "start.i32": [3, 4, 9]}) == 6


def test_an_item_outside_the_buffer_is_an_error():
    report, count = innermost(ROWS)
    with pytest.raises(tripcount.InputError, match=r"start.i32\[3\], which is in none of the buffers"):
        count.evaluate(report.bind(3, np.zeros(3, np.int32), None))


@pytest.mark.parametrize("level", LEVELS)
def test_verify_reads_buffers_and_globals(level):
    source = """volatile int sink; int width[4] = {3, 0, 7, 2};
    void f(const short *height, int n) {
      for (int l = 0; l < n; l++) for (int j = 0; j < height[l] * width[l]; j++) sink = j; }"""
    report, _ = innermost(source, level)
    (run,) = report.verify(np.array([2, 5, 1, -4], np.int16), 4).runs
    (row,) = [r for r in run.rows if r.loop == report.loops[-1].header and r.quantity == "total_iterations"]
    assert (row.predicted, row.observed) == (13, 13)


def test_fields_of_structs_and_pointers_between_them():
    source = """volatile int sink;
    typedef struct { long pad; int n; } Part;
    typedef struct { int count; Part **parts; } Model;
    void f(Model *m) {
      for (int b = 0; b < m->count; b++) for (int i = 0; i < m->parts[b]->n; i++) sink = i; }"""
    report, count = innermost(source.replace("volatile int", "volatile float"))
    assert count.array_names == ("m.at8.ptr", "memory.i32")
    parts = [np.array([0, n], np.int64) for n in (4, -1, 7)]
    table = np.array([part.ctypes.data for part in parts], np.uint64)
    model = np.array([3, table.ctypes.data], np.uint64)
    assert count.evaluate(report.bind(model, memory=[table, *parts])) == 11


@pytest.mark.parametrize(
    "write",
    ["n[j + 1] = 3;", "n[0] = j;", "opaque();", "((volatile int *)n)[5] = 1;"],
)
def test_items_that_may_have_been_written_are_not_those_on_entry(write):
    for place in (f"{write} for (j = 0; j < m; j++) {{", f"for (j = 0; j < m; j++) {{ {write}"):
        source = SPIN + f"void opaque(void); void f(int *n, int m) {{ int j = 0; {place} spin(n[j]); }} }}"
        _, count = innermost(source, "-O0")
        assert not count.array_names


def test_a_write_afterwards_does_no_harm():
    source = SPIN + "void f(int *restrict n, int m) { for (int j = 0; j < m; j++) spin(n[j]); n[1] = 0; }"
    report, count = innermost(source)
    assert count.evaluate(report.bind(np.array([4, 5], np.int32), 2)) == 9


def test_a_buffer_that_may_overlap_is_a_condition():
    source = """void f(const int *n, int *out, int m) {
      for (int j = 0; j < m; j++) { int k = 0; for (int end = n[j]; k < end; k++); out[j] = k; } }"""
    report, count = innermost(source, "-O0")
    n, out = np.array([4, 5, 6], np.int32), np.zeros(3, np.int32)
    assert count.evaluate(report.bind(n, out, 2)) == 9
    assert count.evaluate(report.bind(n, n[1:], 2)) is None


@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_a_caller_binds_the_arrays_of_its_callee(level):
    report, count = innermost(EACH + "void f(const int *restrict a, int m) { each(a + 1, m); }", level)
    flags = {name: 1 for name in count.symbol_names if "apart" in name or name == "sink.address"}
    assert count.evaluate(report.bind(np.array([9, 1, 2, 3], np.int32), 3) | flags) == 6


@pytest.mark.parametrize(
    "body",
    ["a[m - 1] = 7; each(a, m);", "int own[4] = {m, m, 1, 2}; each(own, 4);", "each(make(), m);"],
)
def test_a_caller_that_has_written_the_array_has_no_total(body):
    source = EACH.replace("volatile int", "volatile float") + "int *make(void);"
    _, count = innermost(source + f"void f(int *a, int m) {{ {body} }}")
    assert count.kind == "unknown" and "the items that" in count.reason


def test_small_items_still_give_that_caller_a_bound():
    source = EACH.replace("const int *n", "const unsigned char *restrict n")
    _, count = innermost(source + "void f(unsigned char *a, int m) { a[0] = 7; each(a, m); }")
    assert (count.kind, count.evaluate({"m": 3})) == ("bound", 3 * 255)


def test_a_stored_report_keeps_its_arrays():
    report, _ = innermost(ROWS)
    stored = tripcount.load_report(report.to_json())["f"]
    assert stored.named_inputs["start.i32"].is_array
    assert stored.loops[-1].total_iterations.evaluate({"rows": 2, "start.i32": [3, 4, 9]}) == 6
    assert json.loads(report.to_json())["format_version"] == 1


def test_a_value_from_an_earlier_iteration_is_not_named_after_a_later_load():
    source = """volatile int sink;
    int f(int n, int first) {
      for (int j = 0; j < n; j++) { for (int i = first; i < 9; i++) sink = i; first = first * first % 7; }
      return first; }"""
    report = tripcount.analyze(compiled(source, "-O0"))["f"]
    assert report.verify(4, 3).ok
    last_load = [each for each in report.function.instructions if each.opcode == "load"][-1]
    assert f"%{last_load.name}" not in [found.ir_name for found in report.named_inputs.values()]


def test_an_item_at_an_inner_loop_s_last_index_that_the_next_iteration_uses():
    source = """void f(int n, unsigned m, unsigned s, const int *restrict a, const int *restrict b) {
      for (int r = 0, last = 0; r < n; r++) {
        unsigned j;
        for (j = 0; j < m; j += s) for (int k = 0; k < a[j] + last; k++);
        last = b[j];
      }
    }"""
    total = tripcount.analyze(compiled(source, "-O0"))["f"].loops[-1].total_iterations
    arrays = {"a.i32": [0] * 5, "b.i32": [0, 0, 0, 0, 7]}
    assert total.evaluate({"n": 3, "m": 4, "s": 1, **arrays}) in (None, 56)


def test_a_global_whose_name_is_that_of_all_memory():
    source = (
        "int memory[4]; void f(int n) { for (int r = 0; r < n; r++) for (int k = 0; k < memory[r]; k++); }"
    )
    total = tripcount.analyze(compiled(source, "-O0"))["f"].loops[-1].total_iterations
    assert total.evaluate({"n": 4, "memory.address.i32": [5, 6, 7, 8]}) == 26


@pytest.mark.parametrize("plan_first", [False, True])
def test_a_plan_and_a_callee_s_loop_never_share_a_name_for_two_values(plan_first):
    source = """union Size { int narrow; long wide; }; volatile int sink;
    __attribute__((noinline)) void tally(union Size *s) {
        for (long i = 0, n = s->wide; i < n; i++) sink = 0;
    }
    __attribute__((noinline)) void work(double *x, int n) { for (int i = 0; i < n; i++) *x *= *x; }
    void f(double *restrict x, union Size *restrict s) { int n = s->narrow; tally(s); work(x, n); }"""
    report = tripcount.analyze(compiled(source, "-O1"))["f"]
    questions = [lambda: report.callee_loops[0].total_trips, lambda: report.cache_plan(["x"]).bytes]
    counts = [ask() for ask in (questions[::-1] if plan_first else questions)]
    assert sorted(report.named_inputs[name].bits for each in counts for name in each.symbol_names) == [32, 64]


@pytest.mark.parametrize("plan_first", [False, True])
def test_locals_of_one_name_in_a_caller_and_a_callee_are_two_symbols(plan_first):
    source = """int get(void); long big(void); volatile int sink;
    __attribute__((noinline)) void tally(long n) { for (long i = 0; i < n; i++) sink = 0; }
    __attribute__((noinline)) void work(double *x) { int n = get(); for (int i = 0; i < n; i++) *x *= *x; }
    void f(double *restrict x) { long n = big(); tally(n); work(x); }"""
    report = tripcount.analyze(compiled(source, "-O1 -g"))["f"]
    questions = [lambda: report.callee_loops[0].total_trips, lambda: report.cache_plan(["x"]).bytes]
    counts = [ask() for ask in (questions[::-1] if plan_first else questions)]
    assert sorted(report.named_inputs[name].bits for each in counts for name in each.symbol_names) == [32, 64]


def test_two_plans_name_their_values_alike_in_either_order():
    source = """int get(void);
    __attribute__((noinline)) void one(double *x) { int n = get(); for (int i = 0; i < n; i++) *x *= *x; }
    __attribute__((noinline)) void two(double *y) { int n = get(); for (int i = 0; i < n; i++) *y *= *y; }
    void f(double *restrict x, double *restrict y) { one(x); two(y); }"""
    text, found = compiled(source, "-O1 -g"), []
    for order in ("xy", "yx"):
        report = tripcount.analyze(text)["f"]
        found.append({active: report.cache_plan([active]).bytes.symbol_names for active in order})
    assert found[0] == found[1]
    assert found[0]["x"] and set(found[0]["x"]).isdisjoint(found[0]["y"])


def test_a_limit_that_an_equality_hands_to_the_next_row():
    source = """volatile float sink;
    void f(int n, const int *start) {
      for (int i = 0; i < n; i++) for (int k = start[i]; k != start[i + 1]; k++) sink = k; }"""
    report = tripcount.analyze(compiled(source, "-O2"))["f"]
    count = report.loops[-1].total_trips
    assert count.evaluate(report.bind(3, np.array([2, 5, 5, 9], np.int32))) == 7
