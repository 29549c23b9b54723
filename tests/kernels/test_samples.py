from functools import cache

import numba
import numpy as np
import pytest

import tripcount
from tests.kernels import arrays, science, statements
from tests.kernels.counting import counted, faults, samples
from tests.kernels.native import compiled
from tripcount.kernels.runtime import obstacle

SAMPLES = [kernel for module in (statements, arrays, science) for kernel in samples(module)]


@cache
def report_on(kernel):
    return tripcount.analyze_kernel(kernel, *kernel.calls[0])


@pytest.mark.parametrize("kernel", SAMPLES, ids=lambda kernel: kernel.__name__)
def test_totals_are_those_of_the_interpreter(kernel):
    assert list(faults(kernel, report_on(kernel))) == []


@pytest.mark.parametrize(
    ("kernel", "formula"),
    [
        (science.back_substitution, "b.shape[0]*(b.shape[0] - 1)/2"),
        (science.edit_distance, "s.shape[0]*t.shape[0]"),
        (statements.limit_in_a_written_array, "Max(0, state[1])"),
        (arrays.decided_by_data, "Max(0, repeats)"),
    ],
)
def test_formulas_use_the_users_names(kernel, formula):
    assert report_on(kernel).loops[-1].total_iterations.text == formula


@pytest.mark.parametrize(
    "kernel",
    [arrays.odometers, arrays.broadcast, arrays.reshaped, statements.layouts, statements.catches],
    ids=lambda kernel: kernel.__name__,
)
def test_the_analysed_ir_computes_what_the_kernel_does(kernel):
    report, plain = report_on(kernel), counted(kernel.py_func.__code__.co_filename)[kernel.__name__]
    assert obstacle(report.lowered) is None
    with compiled(report.lowered) as run:
        for arguments in kernel.calls:
            assert run(*arguments) == pytest.approx(plain(*arguments))


LARGE = np.zeros(200_000)


def test_ir_that_is_tied_to_this_process_says_so():
    assert "address" in obstacle(tripcount.analyze_kernel(lambda i: LARGE[i], 1).lowered)
    assert obstacle(tripcount.analyze_kernel(lambda i: print("i", i), 1).lowered) is None
    assert "items" in obstacle(tripcount.analyze_kernel(numba.njit(lambda items: items[0]), [1]).lowered)
