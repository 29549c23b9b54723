"""A parallel loop is lowered serially, with the values that it has in Numba's own threads."""

import numba
import numpy as np
import pytest
from numba import njit, prange

import tripcount

pytestmark = pytest.mark.filterwarnings("ignore::numba.NumbaPerformanceWarning")


def nested(out, n, m):
    for i in prange(out.size):
        for k in prange(n):
            for _ in range(1 if i - k >= 0 else 3):
                out[i] += 1


def nested_indices(out, n, m):
    for i in prange(out.size):
        for k in numba.pndindex((n, n)):
            for _ in range(m if -k[0] > 0 else 1):
                out[i] += 1


def divided(out, n, m):
    for i in prange(out.size):
        for _ in range(5 - n // m):
            out[i] += 1


def between(out, n, m):
    for i in prange(n, m):
        for _ in range(3 if i - m < 0 else 1):
            out[i] += 1


def negated(out, n, m):
    for i in prange(out.size):
        for _ in range(m if -i > 0 else 1):
            out[i] += 1


def stated_and_real(kernel, *numbers):
    out = np.zeros(10)
    report = tripcount.analyze_kernel(kernel, out, *numbers)
    count = [loop for loop in report.loops if loop.from_source][-1].total_iterations
    stated = count.evaluate(report.bind(out, *numbers))
    kernel(out, *numbers)
    return stated, out.sum()


@pytest.mark.parametrize(
    ("function", "numbers", "count"),
    [
        (nested, (10, 0), 190),
        (nested_indices, (2, 5), 40),
        (divided, (3, 0), 50),
        (between, (np.uint64(1), np.uint64(9)), 24),
    ],
)
def test_a_count_in_a_parallel_loop(function, numbers, count):
    assert stated_and_real(njit(parallel=True)(function), *numbers) == (count, count)


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize(("option", "count"), [("prange", 10), ("fusion", 46)])
def test_a_dict_of_options_is_read_and_left_alone(option, count, is_compiled):
    kernel = njit(parallel={option: False})(negated)
    if is_compiled:
        kernel(np.zeros(1), 0, 0)
    assert stated_and_real(kernel, 0, 5) == (count, count)


def comprehension(x, m):
    weights = np.array([(2.0 if -i > 0 else 1.0) + 6 // m for i in range(x.size)])
    return (weights * x).sum()


def test_a_comprehension_is_a_parallel_loop():
    kernel, x = njit(parallel=True)(comprehension), np.ones(3)
    value, gradient = tripcount.value_and_grad(kernel)(x, 0)
    assert value == kernel(x, 0) == 5 and gradient.tolist() == [1, 2, 2]


def test_a_division_after_the_loop_still_raises():
    def kernel(x, m):
        for i in prange(x.size):
            x[i] *= 2
        return x[0] * (1 // m)

    with pytest.raises(ZeroDivisionError):
        tripcount.grad(njit(parallel=True)(kernel))(np.ones(3), 0)


def after_a_comprehension(out, n, m):
    items = np.array([-i for i in range(n)])
    for _ in range(m if items[1] < 0 else 1):
        out[0] += 1


def after_a_reduction(out, n, m):
    total = np.uint64(1)
    for i in prange(n):
        total += i
    for _ in range(m if -total < 0 else 1):
        out[0] += 1


@pytest.mark.parametrize("function", [after_a_comprehension, after_a_reduction])
def test_the_unsigned_index_does_not_change_types_after_the_loop(function):
    stated, real = stated_and_real(njit(parallel=True)(function), 3, 100)
    assert real == 100 and stated in (None, 100)


def test_declared_types_do_not_reach_a_parallel_body():
    @njit(parallel=True, locals={"k": numba.uint8})
    def kernel(out, n):
        for i in prange(out.size):
            k = n
            for _ in range(k):
                out[i] += 1

    assert stated_and_real(kernel, 258) == (2580, 2580)
