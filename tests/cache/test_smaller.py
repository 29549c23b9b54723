"""Rows, scratch that is made again, rows that stay intact and shared slots, and where each would be wrong."""

import pytest

import tripcount
from tests.cache.helper import in_c, prove, reals
from tests.counts.helper import compiled

N = 6
LEVELS = ["-O0", "-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops"]
UP, INNER, STEPS = "for (i = 0; i < n; i++)", "for (j = 0; j < n; j++)", "for (t = 0; t < 3; t++)"
MIDDLE = "for (i = 1; i < n - 1; i++)"
SPOIL = "__builtin_memset(x, 0, 8 * n);"


def doubles(body, level=LEVELS[1], restrict="restrict", **options):
    """Prove the plan, and return its size in doubles."""
    report = in_c(body, level, restrict)
    plan = prove(report, reals(2 * N * N), reals(2 * N * N, 1), N, 0.8, tight=False, **options)
    return plan.bytes.evaluate({"apart": 1} | report.bind(1 << 20, 1 << 30, N, None)) / 8


@pytest.mark.parametrize("level", LEVELS)
class TestRows:
    STENCIL = "y[i] = x[i - 1] * x[i] * x[i + 1];"

    def test_neighbours_share_one(self, level):
        assert (
            doubles(f"{STEPS} {{ {MIDDLE} {self.STENCIL} {MIDDLE} x[i] = sin(y[i]); }}", level) <= 3 * 2 * N
        )
        assert doubles(f"{MIDDLE} {self.STENCIL} {SPOIL}", level) == N

    def test_not_while_the_loop_writes_the_array(self, level):
        assert doubles(f"{MIDDLE} x[i] = x[i - 1] * x[i] * x[i + 1];", level) > N - 2
        assert doubles(f"{MIDDLE} {{ {self.STENCIL} x[i + 1] += a; x[i] -= a; }} {SPOIL}", level) > N

    def test_buffers_that_may_overlap_need_the_callers_word(self, level):
        body = f"{MIDDLE} {self.STENCIL} {SPOIL}"
        assert doubles(body, level, restrict="") == 3 * (N - 2)
        assert doubles(body, level, restrict="", no_overlap=True) == N
        report = in_c(body, level, restrict="")
        assert report.cache_plan(no_overlap=True).bytes.evaluate(report.bind(800, 808, N, None)) is None

    def test_a_grid_is_one_row(self, level):
        product = (
            "x[i * n + j - 1] * x[i * n + j] * x[i * n + j + 1] * x[(i - 1) * n + j] * x[(i + 1) * n + j]"
        )
        assert (
            doubles(f"{MIDDLE} for (j = 1; j < n - 1; j++) y[i * n + j] = {product}; {SPOIL}", level) <= N * N
        )

    def test_a_vector_that_each_row_reads_is_kept_once(self, level):
        assert doubles(f"{UP} {INNER} y[i * n + j] = sin(x[j] * i); {SPOIL}", level) == N

    def test_buffers_that_are_swapped_in_each_step(self, level):
        body = f"{STEPS} {{ {MIDDLE} {self.STENCIL} double *s = x; x = y; y = s; }}".replace("3", "n / 2")
        assert doubles(body, level) == doubles(body, level, restrict="", no_overlap=True) == 3 * N
        assert doubles(body, level, restrict="") == 3 * 3 * (N - 2)
        assert doubles(body.replace("y = s;", ""), level) > 3 * N

    def test_sparse_loads_have_no_row(self, level):
        assert doubles(f"{UP} y[i] = x[9 * i] * x[9 * i + 1]; {SPOIL}", level) == 2 * N

    def test_a_value_and_its_predecessor_share_one(self, level):
        body = f"double p = a, q = 1; {UP} {{ double r = sin(p * q); q = p; p = r; }} y[0] = p;"
        assert doubles(body, level) <= N + 2


def test_vector_loads_share_a_row_of_lanes():
    body = f"{MIDDLE} {TestRows.STENCIL} {SPOIL}"
    report = in_c(body, "-O2 -fno-unroll-loops")
    plan = prove(report, reals(20), reals(20, 1), 13, 0.8, tight=False)
    assert plan.bytes.evaluate({"n": 1002}) <= 8 * 1002 + 64
    intact = in_c(f"{MIDDLE} {TestRows.STENCIL}", "-O2")
    assert prove(intact, reals(20), reals(20, 1), 13, 0.8, tight=False).bytes.evaluate({"n": 1002}) <= 8


def test_checkpointing_has_slots_for_each_step():
    plan = in_c(
        f"double p = a, q = 1; {UP} {{ double r = sin(p * q); q = p; p = r; }} y[0] = p;"
    ).cache_plan()
    assert [entry.shares is None for entry in plan.entries] == [True, False]
    found = plan.checkpointing(256, {"n": 1000})
    assert (found.feasible, found.step_bytes) == (True, 16)


def test_a_load_that_the_optimiser_carries_is_loaded_again():
    assert doubles(f"{MIDDLE} {TestRows.STENCIL}") == 0
    assert doubles(f"double p = y[0]; {UP} {{ y[i] = p * x[i + 1]; p = x[i + 1]; }}") > 0


def test_so_is_a_value_that_it_forwards_from_a_store():
    body = "for (i = 1; i < n; i++) x[i] = sin(x[i - 1]);"
    assert doubles(body) == 0
    assert doubles(f"{body} x[2] = a;") == N - 1


@pytest.mark.parametrize("level", LEVELS)
class TestScratch:
    @staticmethod
    def scratch(making, using, level):
        start = "double *w = malloc(8 * n * n + 8), *v = malloc(8 * n), s = 0;"
        return doubles(f"{start} {STEPS} {{ {making} {using} }} free(v); free(w); y[0] = s;", level)

    @pytest.mark.parametrize("item", ["w[i]", "w[n - 1 - i]"])
    def test_it_is_made_again(self, level, item):
        assert self.scratch(f"{UP} w[i] = x[t + i] - x[i + 7];", f"{UP} s += sin({item});", level) == 1

    def test_from_other_scratch(self, level):
        making = f"{UP} w[i] = x[t + i] * a; {UP} v[i] = w[i] + x[i];"
        assert self.scratch(making, f"{UP} s += sin(v[i]);", level) == 2

    def test_beside_another_part_of_the_buffer(self, level):
        making = f"{UP} w[i] = x[i + t] - a, w[n + i] = x[i + t] + a;"
        assert self.scratch(making, f"{UP} s += w[i] * w[n + i];", level) == 1
        assert self.scratch(making.replace("n + i", "i / 2"), f"{UP} s += sin(w[i]);", level) > N

    def test_of_two_dimensions(self, level):
        making = f"{UP} {INNER} w[i * n + j] = x[i + t] - x[j];"
        assert self.scratch(making, f"{UP} {INNER} s += sin(w[j * n + i]);", level) == 1

    def test_a_copy_is_read_at_its_source(self, level):
        assert self.scratch("__builtin_memcpy(w, x + t, 8 * n);", f"{UP} s += sin(w[i]);", level) == 1

    @pytest.mark.parametrize(
        "making",
        [
            f"{UP} w[i] = x[i] + t; w[2] = a;",
            f"w[0] = a; {MIDDLE} w[i] = x[i] + t; w[n - 1] = a;",
            "w[n - 1] = a; for (i = 0; i < n - 1; i++) w[i] = x[i] + t;",
            f"if (!t) {UP} w[i] = x[i] + t;",
            f"if (!t) __builtin_memcpy(w, x, 8 * n); {UP} if (x[i + t] > 1) w[i] = x[i] + t;",
            f"{UP} {{ w[i] = x[i] + s; s += 0.1 * x[i]; }}",
            f"{UP} w[i] = x[i] + t; x[1] += a;",
            f"{UP} {INNER} w[i + j] = x[i] - x[j + t];",
            "__builtin_memcpy(w, x, 8 * n); x[t] += a;",
            "w[n - 1] = a; __builtin_memcpy(w, x + t, 8 * n - 8);",
        ],
    )
    def test_not_if_anything_else_may_be_there(self, level, making):
        assert self.scratch(making, f"{UP} s += sin(w[i]);", level) > N


@pytest.mark.parametrize("level", LEVELS)
class TestIntactRows:
    NEST = f"for (i = 1; i < n; i++) {INNER}"

    def test_earlier_rows_are_loaded_again(self, level):
        assert doubles(f"{self.NEST} x[i * n + j] = x[(i - 1) * n + j] * x[i * n - 1 - j];", level) == 0

    @pytest.mark.parametrize("read", ["i * n + n - 1 - j", "(i + 1) * n + j", "(i - 1) * n + j + 2"])
    def test_not_what_is_still_to_be_written(self, level, read):
        step = "n - 1" if "+ 2" in read else "n"
        assert doubles(f"{self.NEST} x[i * ({step}) + j] = sin(x[{read}]);", level) > 0

    def test_not_if_the_nest_is_run_again(self, level):
        assert (
            doubles(f"{STEPS} {{ x[0] += a; {self.NEST} x[i * n + j] = sin(x[(i - 1) * n + j]); }}", level)
            > 0
        )

    def test_a_later_loop_may_write_the_other_half(self, level):
        assert doubles(f"{UP} y[i] = sin(x[i]); {UP} x[n + i] = a;", level) == 0
        assert doubles(f"{UP} y[i] = sin(x[i]); {UP} x[n + i - 1] = a;", level) == N


@pytest.mark.parametrize("level", LEVELS)
class TestBranches:
    TEST = "x[n + i] > 1"

    def test_arms_share_their_slots(self, level):
        body = f"{UP} if ({self.TEST}) x[i] = sin(x[i]); else y[i] = cos(y[i]);"
        assert N <= doubles(body, level) < N + 1

    def test_so_do_loops_in_arms(self, level):
        body = f"{STEPS} if (y[n + t] > 1) {UP} x[i] = sin(x[i]); else {UP} y[i] = cos(y[i]);"
        assert 3 * N <= doubles(body, level) < 3 * N + 1

    def test_branches_in_a_row_do_not(self, level):
        body = f"{UP} {{ if ({self.TEST}) x[i] = sin(x[i]); if (y[n + i] > 1) y[i] = cos(y[i]); }}"
        assert doubles(body, level) >= 2 * N


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_an_index_that_may_wrap_gives_no_row_as_long_as_its_type(level):
    source = """double f(double *p, unsigned long a, unsigned long b) {
      double s = 0;
      for (unsigned long i = 0; i < b - a; i++) s += p[(int)i] * p[(long)(int)i + 1] * p[(long)(int)i + 2];
      for (long i = 0; i < 9; i++) p[i] = 0;
      return s;
    }"""
    plan = tripcount.analyze(compiled(source, level))["f"].cache_plan(["p"])
    assert plan.bytes.evaluate({"a": 1, "b": 6}) == 3 * 5 * 8


@pytest.mark.parametrize(
    "items", ["p[i] * p[i + 100000] * p[i + 200000]", "p[(short)i] * p[(short)i + 1] * p[9]"]
)
def test_a_count_that_wraps_for_some_inputs_does_not_excuse_a_long_row(items):
    source = f"""double f(double *p, unsigned long a, unsigned long b) {{
      double s = 0;
      for (unsigned long i = 0; i < b - a; i++) s += {items};
      for (long i = 0; i < 10; i++) p[i] = 0;
      return s;
    }}"""
    plan = tripcount.analyze(compiled(source, "-O1"))["f"].cache_plan(["p"])
    assert plan.bytes.evaluate({"a": 1, "b": 6}) <= 3 * 5 * 8


def test_a_row_of_constant_length_may_be_long():
    source = """double f(double *p) { double s = 0;
      for (long i = 0; i < 2000000000; i++) s += p[i] * p[i + 1] * p[i + 2];
      return p[0] = s; }"""
    assert tripcount.analyze(compiled(source, "-O1"))["f"].cache_plan(["p"]).bytes.evaluate() < 8.1 * 2e9


@pytest.mark.parametrize(
    ("loops", "item", "values", "slots"),
    [
        ("i < a * b * c * d; i++)", "p[i] * p[i + 1] * p[i + 2]", (3, 4, 5, 6), 362),
        (
            "i < (b - a) - (d - c) + 1; i++) for (size_t j = 0; j < d - c; j++)",
            "p[i + j] * p[i + j]",
            (0, 90, 0, 9),
            90,
        ),
    ],
)
def test_a_row_is_found_whichever_inputs_must_be_the_larger(loops, item, values, slots):
    source = f"""typedef unsigned long size_t;
    double f(double *p, size_t a, size_t b, size_t c, size_t d) {{ double s = 0;
      for (size_t i = 0; {loops} s += {item};
      for (long i = 0; i < 999; i++) p[i] = 0;
      return s; }}"""
    plan = tripcount.analyze(compiled(source, "-O1"))["f"].cache_plan(["p"])
    assert plan.bytes.evaluate(dict(zip("abcd", values, strict=True))) <= 8 * slots + 16


def test_a_row_is_not_weighed_at_an_astronomical_power():
    source = """typedef unsigned long U; double f(double *p, U n, U b, U c) { double s = 0;
      for (U i = 0; i < n >> (b - c); i++) s += p[i] * p[i + 1] * p[i + 2];
      return p[0] = s; }"""
    plan = tripcount.analyze(compiled(source, "-O1"))["f"].cache_plan(["p"])
    assert plan.bytes.evaluate({"n": 40, "b": 5, "c": 3}) <= 8 * 30
