"""Sizes that cannot serve: those that would read beyond an array, and bounds too large to allocate."""

import math

import numba
import numpy as np
import pytest

import tripcount
from fuzz.c import compiler
from fuzz.gradients import Native
from tests.gradients.test_kernels import holds, v

FAR = 10**11
ROW = "for (long k = 0; k < s[r]; k++) t = sin(t * x[k]);"
HEAD = "f(double *restrict x, long *restrict s, long m)"


def in_c(body, result="double", level="-O0", **options):
    if compiler.CLANG is None:
        pytest.skip("needs clang")
    source = f"""double sin(double); void abort(void);
        {result} {HEAD} {{ double t = 1; long r = m; {body} x[0] *= t; return 0; }}"""
    report = tripcount.analyze(compiler.to_ir(source, f"{level} -fno-discard-value-names"), **options)["f"]
    return Native(report, ["x"])


@pytest.mark.parametrize(
    "body",
    [
        f"for (r = 0; r < m && s[r] >= 0; r++) {ROW}",
        f"for (r = 0; r < m; r++) {{ {ROW} if (t < 2) break; }}",
        f"if (r < 2) {ROW}",
        f"if (x[0] > 9 || r < 2) {ROW}",
    ],
)
def test_a_size_reads_nothing_that_the_function_leaves_unread(body):
    made = in_c(body)
    assert made.plan.bytes.kind != "unknown"
    for m in (1, FAR):
        assert made.fault(v(4), [2, 3, -1], m) is None


STRIDED = "for (unsigned long k = 0; k < s[r]; k += s[0]) t = sin(t * x[k]);"


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2"])
@pytest.mark.parametrize("row", [ROW, STRIDED], ids=["size", "condition"])
@pytest.mark.parametrize("guard", ["r >= 0 && r < 4", "s[j]"])
def test_nor_an_item_that_a_test_of_another_guards(guard, row, level):
    made = in_c(f"for (long j = 0; j < m; j++) {{ r = s[j + 3]; if ({guard}) {row} }}", level=level)
    assert made.fault(v(4), [2, 0, 0, 3, FAR, -FAR], 3) is None


def test_nor_does_the_condition_of_a_formula():
    made = in_c(f"if (r < 2) for (long j = 0; j < s[1]; j++) {STRIDED}", level="-O1")
    for m in (1, FAR):
        assert made.fault(v(4), [2, 3], m) is None


def test_tests_of_one_item_keep_the_block():
    made = in_c(f"for (r = 0; r < m; r++) if (s[r] > 1 && s[r] != 4) {ROW}")
    sizes = [made.call("_tape_bytes", [v(9), np.array([n]), 1], {}) for n in (2, 7)]
    assert sizes[1] - sizes[0] == 5 * 16


ROWS = f"for (r = 0; r < s[0]; r++) {ROW}"


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2"])
@pytest.mark.parametrize(
    "outer",
    ["for (long j = 0; j < m; j++)", "for (long j = m; j > 0; j -= 2) for (int i = 0; i < 3; i++)"],
)
def test_nor_the_items_of_a_loop_that_an_empty_outer_loop_skips(outer, level):
    made = in_c(f"{outer} {ROWS}", level=level)
    for m in (0, -3):
        assert made.fault(v(4), [FAR], m) is None
    assert made.fault(v(4), [3, 1, 2], 2) is None


@pytest.mark.parametrize("level", ["-O0", "-O1"])
@pytest.mark.parametrize(
    "body",
    [
        f"for (long b = 0; b < m; b++) for (long a = 0; a < b; a++) {ROWS}",
        f"for (long a = 0; a < m; a++) if (a % 3 == 2) {ROWS}",
        "for (r = 0; r < *s; r++) if (m - 1 && s[r] > 0) for (long k = 0; k < s[r] * (m - 1); k++) t *= *x;",
        f"for (r = 0; r < s[0]; r++) if (m > 1 && s[r] > 0 && s[r] < m) {ROW}",
        """for (long j = 1, p = 0; j < s[0]; j++) {
            for (long k = 0; k < p; k++) t = sin(t);
            p = m - 1 > 0 ? (s[j] < m - 1 ? s[j] : m - 1) : m - 1; }""",
        f"for (r = 0; r < s[0]; r++) for (long a = 1; a < m; a++) {ROW}",
        "for (r = 0; r < s[0]; r++) for (long k = 0; k < m - 1 && k < s[r]; k++) t = sin(t * x[k]);",
    ],
)
def test_nor_the_items_of_a_loop_that_each_outer_iteration_skips(body, level):
    items = np.array([5_000_000])  # far more than there are
    made = in_c(body, level=level)
    assert made.call("_tape_bytes", [v(4), items, 1], {}) >= 0
    assert made.fault(v(4), [3, 1, 2], 4) is None


def test_nor_what_only_a_normal_run_would_read():
    made = in_c(f"for (r = 0; r < m; r++) {{ if (s[r] < 0) return 1; {ROW} }}", "int", success=0)
    assert made.call("_grad", [v(4), np.array([2, 3, -1]), FAR], {0: np.zeros(4)}) == 1


@pytest.mark.parametrize(
    "body",
    [ROW, f"r = 1; if (m > 0) {ROW}", f"for (r = 0; r < m; r++) {{ if (s[r] > 9) abort(); {ROW} }}"],
)
def test_a_size_that_reads_what_the_function_does_keeps_its_block(body):
    made = in_c(body)
    sizes = [made.call("_tape_bytes", [v(9), np.array([n, n, n]), 1], {}) for n in (2, 7)]
    assert sizes[1] - sizes[0] == 5 * 16 and made.fault(v(4), [2, 3, 1], 1) is None


@pytest.mark.parametrize("cap", [30, 2**56, 2**62])
def test_a_bound_that_is_too_large_gives_way_to_a_tape_that_grows(cap):
    made = in_c("for (r = 0; r < m; r++) { t = sin(t * x[0]); if (r > 20 && t < 2) break; }")
    gradient, s = np.ones(1), np.zeros(1, int)
    made.call("_grad", [np.array([1.2]), s, cap], {0: gradient})
    ends = [np.array([1.2 + step]) for step in (1e-6, -1e-6)]
    for x in ends:
        made.call("", [x, s, cap], {})
    assert gradient == pytest.approx((ends[0] - ends[1]) / 2e-6)


def test_a_kernel_with_such_a_bound():
    def capped(x, cap):
        t = x[0]
        for i in range(cap):
            t = math.cos(t) * x[1]
            if i > 20 and t > -5:
                break
        return t

    for cap in (30, 2**56, 2**62):
        holds(capped, 0.5 * v(2), cap)
    gradient = tripcount.grad(capped)
    assert np.allclose(tripcount.vjp(capped, v(2), 2**56)[1](1.0), gradient(v(2), 30))
    with pytest.raises(tripcount.InputError, match="too large to allocate"):
        numba.njit(lambda x: gradient(x, 2**56))(v(2))


def test_a_kernel_that_tests_an_index_before_it_reads_a_count():
    def guarded(x, s, r):
        t = x[0]
        if r < s.size:
            for k in range(s[r]):
                t = math.sin(t * x[k])
            s[r] = 0
        return t

    for r in (1, FAR):
        holds(guarded, v(4), np.array([2, 3]), r)


def test_a_square_of_lengths_that_may_wrap():
    def kernel(x, m):
        matrix, state = np.full((2 * m, 2 * m), x[0]), np.ones(2 * m)
        for _ in range(3):
            state = np.sin(matrix @ state)
        return state.sum() + matrix.mean()

    holds(kernel, v(2), 3)


def test_half_of_a_triangular_number_of_rows():
    def kernel(x, m):
        items = np.full((m * (m + 1) // 2, 3), x[0]).ravel()
        half = items.size // 2
        items[:half] *= items[half : 2 * half]
        return (items * items).mean()

    holds(kernel, v(2), 4)


def test_ranges_with_steps_that_are_no_powers_of_two():
    def kernel(x, low, high):
        grid = np.arange(low, high, 2) * x[0]
        table = grid[:, None] * grid[None, :]
        for _ in range(high, low, -3):
            table = np.sin(table) + np.eye(grid.size) * x[1]
        return np.trace(table @ table)

    holds(kernel, v(2), -3, 7)


def test_a_wide_size_with_a_sum_in_one_of_its_cases():
    body = """long a = m - 2;
        for (long i = 0; i < a * a * a; i++)
            for (long j = 0; j < a * a - i - a; j++) t = sin(t + x[j & 3]);"""
    assert in_c(body, level="-O2").fault(v(4), [0], 6) is None


@pytest.mark.parametrize(
    ("loop", "may_run_on"),
    [
        ("for (r = 0; r < m; r++)", False),
        ("for (r = m; r > 0; r -= 3)", False),
        ("for (unsigned long k = 0; k != m; k += 2)", True),
        ("for (r = 0; r < m; r += s[0])", True),
        ("for (unsigned long k = 3; k != 1; k = k * k % m)", True),
    ],
)
def test_writes_are_checked_where_a_run_that_never_ends_would_outrun_the_tape(loop, may_run_on):
    made = in_c(f"{loop} t = sin(t * x[0]);")
    assert made.plan.bytes.kind != "unknown" and made.plan.plan.may_run_on == may_run_on


def test_a_row_is_not_sized_by_an_address_that_has_lost_a_multiple_of_its_width():
    def kernel(x, n, m):
        side = (n + 4) // 5
        matrix = np.full((2, side * (side + 1) // 2 + 1), x[0])
        factors = np.cumprod(np.linspace(x[0], x[1], 2 // m + 2)[::-2])
        return (np.outer(factors, matrix[0]) ** 2).mean()

    arguments = v(2), 3, 2
    report = tripcount.analyze_kernel(kernel, *arguments)
    assert report.cache_plan().bytes.evaluate(report.bind(*arguments)) < 1000
    holds(kernel, *arguments)


def test_a_test_that_is_settled_needs_no_part_that_overflows():
    def kernel(x, n, m):
        p, q = n + 1, (abs(n - m) + 2) // 2 + 1
        matrix = np.full((p, q), x[0])
        for i in range(p - 1, 0, -1):
            for j in range(i * q // p, q):
                matrix[i, j] = np.sin(matrix[i, j] * matrix[i - 1, j]) + 0.5
        return np.exp(-(np.repeat(matrix, 2).reshape(p, q * 2)[:, :q].copy() ** 2)).mean()

    holds(kernel, v(2), 3, 2)


def between_two_ends(x, i, end, step):
    product = 1.0
    while 0 <= i < x.size:
        product, i = product * x[i], i + step
    return product


def to_an_end_by_the_sign(x, i, end, step):
    product = 1.0
    while i < end if step > 0 else i > end:
        product, i = product * x[i], i + step
    return product


def onto_an_end(x, i, end, step):
    product = 1.0
    while i != end:
        product, i = product * x[i], i + step
    return product


@pytest.mark.parametrize("function", [between_two_ends, to_an_end_by_the_sign, onto_an_end])
def test_a_stride_of_either_sign_meets_the_condition(function):
    kernel = numba.njit(function)
    for ends in ((0, 4, 1), (4, 0, -1), (0, 4, 2), (4, 1, -3)):
        holds(kernel, v(5), *ends)


def test_a_counter_beside_floats_in_records_that_the_kernel_makes():
    record = np.dtype([("count", "i8"), ("total", "f8")])

    @numba.njit
    def mean(x):
        groups = np.zeros(2, record)
        for i in range(x.size):
            groups[i % 2].count += 1
            groups[i % 2].total += x[i]
        return groups[0].total / groups[0].count

    assert tripcount.grad(mean)(np.ones(4)).tolist() == [0.5, 0, 0.5, 0]


@numba.njit
def skipping(x, step, skipped):
    """Its count has the condition that the counter lands on `skipped`, or stops short of it."""
    product, i = 1.0, 0
    while i < x.size and 2 * i != skipped:
        product, i = np.sin(product * x[i]), i + step
    return product


def test_a_call_that_fails_the_condition_takes_a_tape_that_needs_none():
    kernel, arguments = skipping, (v(9), 2, 3)
    report = tripcount.analyze_kernel(kernel, *arguments)
    size = report.cache_plan().bytes
    assert size.kind == "exact" and size.evaluate(report.bind(*arguments)) is None
    holds(kernel, *arguments)
    assert tripcount.vjp(kernel, *arguments)[1](1.0) == pytest.approx(tripcount.grad(kernel)(*arguments))
    with pytest.raises(tripcount.InputError, match="fail the condition"):
        tripcount.grad(kernel, tape=np.zeros(999, np.uint8))(*arguments)


def test_a_kernel_is_not_run_again_when_a_gradient_that_it_calls_has_no_block():
    gradient = tripcount.grad(numba.njit(skipping.py_func))  # a new one, which has yet to be compiled

    @numba.njit
    def outer(x, y, calls):
        calls[0] += 1
        return (x * gradient(y, 2, 2 + calls[0])).sum()

    for call in (tripcount.grad(outer), lambda *arguments: tripcount.vjp(outer, *arguments)):
        with pytest.raises(tripcount.InputError, match="fail the condition"):
            call(np.ones(5), np.ones(5), calls := np.zeros(1, int))
        assert calls[0] == 1


def test_a_callees_condition_is_tested_on_entry_even_if_the_whole_tape_grows():
    if compiler.CLANG is None:
        pytest.skip("needs clang")
    source = """double sin(double);
    static void h(double *x, int a, unsigned char n, unsigned char s, int d) {
      for (int r = 0; r < a; r++) for (unsigned char i = 0; i < n; i += s) x[i] += 2 * x[r];
      if (d) { h(x, a, n, s, d - 1); x[0] += x[1]; }
    }
    void f(double *restrict x, long *restrict k, int a, int n, int s) {
      for (int r = 0; r < 3 && k[r] >= 0; r++) for (long j = 0; j < k[r]; j++) x[j] = sin(x[j]);
      h(x, a, n, s, 1);
    }"""
    made = Native(tripcount.analyze(compiler.to_ir(source, "-O0 -fno-discard-value-names"))["f"], ["x"])
    assert made.call("_tape_bytes", (np.ones(256), np.array([1, 2, -1]), 2, 250, 100), {}) == -1
