"""A count must follow the types that Numba really gives to integers. Each kernel returns its iterations."""

import numba
import numpy as np
import pytest

import tripcount


def iterations(report, *arguments):
    last = [loop for loop in report.loops if loop.from_source][-1]
    return last.total_iterations.evaluate(report.bind(*arguments))


def difference(n, m):
    count = 0
    for _ in range(min(n - m, 50)):
        count += 1
    return count


@pytest.mark.parametrize("given", [{"signature": "int64, int64"}, {}])
def test_other_integer_types_are_refused_where_they_change_a_count(given):
    kernel = numba.njit(difference)
    report = tripcount.analyze_kernel(kernel, *(() if given else (3, 5)), **given)
    assert iterations(report, np.int32(9), np.int32(5)) == 4
    assert kernel(np.uint64(3), np.uint64(5)) == 50
    with pytest.raises(tripcount.InputError, match=r"would compile it for \(uint64, uint64\)"):
        report.bind(np.uint64(3), np.uint64(5))


def test_declared_types_convert_the_arguments():
    kernel, arguments = numba.njit("int64(int64, int64)")(difference), (np.uint32(3), np.uint32(5))
    assert iterations(tripcount.analyze_kernel(kernel), *arguments) == kernel(*arguments) == 0


def from_zero(n):
    count = 0
    for i in numba.prange(n):
        for _ in range(~i >> 61):
            count += 1
    return count


def from_a_start(n):
    count = 0
    for i in numba.prange(0, n):
        for _ in range(~i >> 61):
            count += 1
    return count


@pytest.mark.parametrize(
    ("function", "parallel", "truth"), [(from_zero, True, 35), (from_zero, False, 0), (from_a_start, True, 0)]
)
def test_the_index_of_a_parallel_range(function, parallel, truth):
    kernel = numba.njit(parallel=parallel)(function)
    assert iterations(tripcount.analyze_kernel(kernel, 5), 5) == kernel(5) == truth


def test_a_count_for_one_visit_is_compared_too():
    @numba.njit
    def kernel(x, n):
        count, i = 0, 0
        while x[i] > 0:
            for _ in range(np.int64(~n >> 60) + 2):
                count += 1
            i += 1
        return count

    x = np.array([1, 0])
    report = tripcount.analyze_kernel(kernel, x, 3)
    assert report.loops[1].backedge_taken.evaluate(report.bind(x, np.int32(3))) == kernel(x, np.int32(3)) == 1
    assert kernel(x, np.uint64(3)) == 17
    with pytest.raises(tripcount.InputError, match="would compile it"):
        report.bind(x, np.uint64(3))
