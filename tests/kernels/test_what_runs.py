"""A report must be about the code that Numba runs. Each kernel returns the iterations of its last loop."""

import runpy
import sys
from types import ModuleType

import numba
import numpy as np
import pytest
from numba import njit, prange

from tripcount import InputError, analyze_kernel


def last(report):
    return [loop for loop in report.loops if loop.from_source][-1].total_iterations


def claim(kernel, *arguments):
    """The exact number that is stated for a call, or None."""
    report = analyze_kernel(kernel, *arguments)
    bindings = report.bind(*arguments)
    try:
        return last(report).evaluate(bindings) if last(report).kind == "exact" else None
    except InputError:
        return None


@njit
def run(times):
    count = 0
    for _ in range(times):
        count += 1
    return count


def counting(limit):
    limit = njit(limit)
    return njit(lambda a, b: run(limit(a, b)))


# Integers


@pytest.mark.parametrize(
    ("limit", "arguments"),
    [
        (lambda seed, _: (seed * 6364136223846793005 + 1442695040888963407) % 10, (5, 0)),
        (lambda seed, _: np.multiply(seed, 6364136223846793005) % 10, (7, 0)),
        (lambda a, b: a * b % 10, (7, 8)),
        (lambda a, b: a >> b, (30, 2)),
        (lambda a, b: a << b, (3, 4)),
    ],
)
def test_integers_wrap_and_shift_as_they_do_in_a_run(limit, arguments):
    kernel = counting(limit)
    assert claim(kernel, *arguments) == kernel(*arguments)


@pytest.mark.parametrize(
    ("limit", "arguments"),
    [
        (lambda a, b: a * b % 10, (3**30, 3**20)),
        (lambda a, b: (a + b) % 10, (2**62, 2**62)),
        (lambda a, b: a >> b, (30, 64)),
        (lambda a, b: a >> b, (30, -1)),
        (lambda a, _: a >> 64, (30, 0)),
        (lambda a, _: int(a) % 10, (1e30, 0)),
        (lambda a, _: np.int32(a) % 10, (1e10, 0)),
        (lambda a, _: 3 if a + 1 > a else 5, (2**63 - 1, 0)),
    ],
)
def test_no_number_rests_on_an_overflow_or_an_oversized_shift(limit, arguments):
    assert claim(counting(limit), *arguments) is None


# Overloads


def test_another_layout_is_refused_where_it_changes_a_count():
    def kernel(a):
        a.ravel()[0] = 5
        return run(a[0, 0])

    report = analyze_kernel(njit(kernel), signature="int64[:, :]")
    with pytest.raises(InputError, match="would compile it for"):
        report.bind(np.ones((2, 2), int))


def test_the_declared_signature_that_numba_picks_is_the_one_that_counts():
    kernel = njit(["int64(int64, int64)", "int64(uint64, uint64)"])(
        lambda n, m: run(min(np.int64((n - m) >> 60), 50))
    )
    arguments = np.uint64(3), np.uint64(5)
    assert claim(kernel, *arguments) == kernel(*arguments) == 15
    with pytest.raises(InputError, match="would compile it for"):
        analyze_kernel(kernel, 3, 5).bind(*arguments)


def test_identity_compares_the_true_strides():
    kernel, column = njit(lambda a, b: run(1 if a is b else 5)), np.zeros((3, 1))
    twin = column.reshape(3)[:, None]
    assert claim(kernel, column, twin) in (None, kernel(column, twin))


@pytest.mark.parametrize(("start", "step"), [(7, 1), (-9, -1)])
def test_an_empty_slice_has_its_true_address(start, step):
    kernel = njit(lambda a, n, m: run(100 - np.int64(a[n::m].ctypes.data - a.ctypes.data)))
    assert claim(kernel, np.zeros(3), start, step) == kernel(np.zeros(3), start, step)


LARGE = np.zeros(200_000, int)


def test_a_written_argument_must_not_be_a_global_array():
    def kernel(a):
        before = LARGE[0]
        a[0] += 3
        return run(LARGE[0] - before)

    report = analyze_kernel(kernel, LARGE)
    assert report.assumptions == ("a does not overlap a global array",)
    assert report.bind(LARGE.copy())
    with pytest.raises(InputError, match="a and a global array overlap"):
        report.bind(LARGE[:5])


# Code that was compiled earlier


def define(source):
    settings = ModuleType("settings")
    settings.N = 3
    scope = {"numba": numba, "njit": njit, "run": run, "N": 3, "ON": True, "settings": settings}
    scope["TABLE"] = np.array([3])
    exec(source, scope)
    return scope


def change(scope):
    scope["N"] = scope["settings"].N = scope["TABLE"][0] = 9
    scope["ON"] = False


@pytest.mark.parametrize(
    "source",
    [
        "@njit\ndef kernel(n, m=1): return run(N * m)",
        "@njit(parallel=True)\ndef kernel(n):\n c = 0\n"
        " for i in numba.prange(n):\n  for j in range(N if ON else 5): c += 1\n return c",
        "@njit('i8(i8)')\ndef down(n): return down(n - 1) if n else 0\n"
        "@njit\ndef kernel(n):\n down(n)\n return run(N)",
    ],
    ids=["omitted", "parallel", "recursive"],
)
def test_earlier_globals_are_recovered(source):
    scope = define(source)
    scope["kernel"](1)
    change(scope)
    assert claim(scope["kernel"], 1) == scope["kernel"](1) == 3


@pytest.mark.parametrize("decorator", ["njit(inline='always')", "numba.extending.register_jitable"])
def test_a_changed_global_that_cannot_be_put_back_is_refused(decorator):
    scope = define(f"@{decorator}\ndef limit(): return N\n@njit\ndef kernel(n): return run(limit())")
    assert scope["kernel"](1) == claim(scope["kernel"], 1) == 3
    change(scope)
    with pytest.raises(InputError, match="N has been assigned since"):
        analyze_kernel(scope["kernel"], 1)


def test_an_analysis_does_not_freeze_a_global():
    scope = define(
        "@numba.extending.register_jitable\ndef limit(): return N\ndef kernel(n): return run(limit())"
    )
    assert claim(scope["kernel"], 1) == 3
    change(scope)
    assert claim(scope["kernel"], 1) == 9


@pytest.mark.parametrize("limit", ["TABLE[0]", "settings.N"])
def test_what_numba_keeps_no_record_of_is_known_only_until_it_is_compiled_in(limit):
    scope = define(f"@njit\ndef kernel(n): return run({limit})")
    assert claim(scope["kernel"], 1) == scope["kernel"](1) == 3
    change(scope)
    assert claim(scope["kernel"], 1) is None


def test_a_kernel_that_is_compiled_after_its_analysis_is_checked():
    scope = define("@njit\ndef kernel(n, m=1): return run(N * m)")
    report = analyze_kernel(scope["kernel"], 1)
    assert scope["kernel"](1) == last(report).evaluate(report.bind(1)) == 3
    change(scope)
    assert scope["kernel"](1, 1) == 9
    with pytest.raises(InputError, match="other globals"):
        report.bind(1, 1)


def test_a_callee_that_was_recompiled_alone_is_refused():
    scope = define("@njit\ndef limit(): return N\n@njit\ndef kernel(n): return run(limit())")
    scope["kernel"](1)
    change(scope)
    scope["limit"].recompile()
    with pytest.raises(InputError, match="limit has been recompiled"):
        analyze_kernel(scope["kernel"], 1)


def test_code_from_the_disk_cache_keeps_its_globals(tmp_path, monkeypatch):
    file = tmp_path / "stored.py"
    file.write_text(
        "import numba\n@numba.njit(cache=True)\ndef kernel():\n c = 0\n for _ in range(N): c += 1\n return c"
    )
    monkeypatch.setitem(sys.modules, "stored", ModuleType("stored"))
    first, second = (runpy.run_path(str(file), {"N": n}, "stored")["kernel"] for n in (3, 9))
    assert first() == second() == claim(second) == 3


def test_a_callee_keeps_the_error_model_that_it_inherited():
    divide = njit(lambda a, b: a // b)
    njit(error_model="numpy")(lambda a, b: divide(a, b))(1, 1)
    kernel = njit(lambda a, b: run(divide(a, b) + 3 + 4 * (b != 0)))
    assert claim(kernel, 5, 0) == kernel(5, 0) == 3


# Parallel loops


def read_while_it_grows(n):
    seen, count = 0, 0
    for _ in prange(n):
        seen += 1  # noqa: SIM113
        for _ in range(seen):
            count += 1
    return count


def left_by_the_last_thread(n):
    latest = 0
    for i in prange(0, n):
        latest = i
    return run(latest)


def reduced(n):
    count = 0
    for _ in prange(n):
        count += 2
    return run(count)


@pytest.mark.parametrize(
    ("function", "serial", "parallel"),
    [(read_while_it_grows, 36, None), (left_by_the_last_thread, 7, None), (reduced, 16, 16)],
)
def test_a_variable_that_a_parallel_loop_assigns_is_private(function, serial, parallel):
    assert claim(njit(function), 8) == serial
    assert claim(njit(parallel=True)(function), 8) == parallel


def test_sympy_takes_the_bindings_of_an_integer_array():
    def kernel(sizes, table):
        for i in range(sizes.size):
            run(sizes[i] + table[0, 1])

    arguments = np.array([2, 0, 5], np.int32), np.array([[0, 1]], np.int32)
    report = analyze_kernel(kernel, *arguments)
    count, bindings = last(report), report.bind(*arguments)
    assert count.expr.subs(bindings).doit() == count.evaluate(bindings) == 10


@njit
def branches_on_a_conversion_in_a_loop(x):
    count = 0
    for _ in range(3):
        if int(x) < 0:
            for _ in range(3):
                count += 1
    return count


@njit
def converts_to_32_bits(x):
    count = 0
    for _ in range(np.int32(x) & 7):
        count += 1
    return count


@pytest.mark.parametrize(
    ("kernel", "outside"), [(branches_on_a_conversion_in_a_loop, 1e30), (converts_to_32_bits, 3e9 + 5)]
)
def test_a_float_must_fit_the_integer_that_it_is_converted_to(kernel, outside):
    report = analyze_kernel(kernel, 0.0)
    said = [last(report).evaluate(report.bind(x)) for x in (-2.5, outside, np.nan)]
    assert said == [kernel(-2.5), None, None]
