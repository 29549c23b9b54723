import numba
import numpy as np
import pytest

import tripcount
from tripcount.verify import Ending, Quantity, Verdict


def totals(run):
    return [(r.predicted, r.observed) for r in run.rows if r.quantity is Quantity.TOTAL_ITERATIONS]


@pytest.fixture(scope="module")
def triangle():
    @numba.njit(boundscheck=True)
    def kernel(a, x):
        for i in range(a.shape[0]):
            for j in range(i + 1):
                a[i, j] = x[j]

    return tripcount.analyze_kernel(kernel, np.zeros((3, 3)), np.ones(6)[::2])


def test_a_kernel_runs_on_copies(triangle):
    a = np.zeros((5, 5))
    verification = triangle.verify(a, np.ones(10)[::-2])
    assert verification.ok and totals(verification.runs[0]) == [(5, 5), (15, 15)]
    assert not a.any()


def test_an_exception_is_an_abnormal_run(triangle):
    verification = triangle.verify(np.zeros((5, 5)), np.ones(6)[::2])
    [run] = verification.runs
    assert (run.ending, run.detail, verification.ok) == (Ending.ERROR, "raises an exception", True)
    exits = {row.verdict for row in run.rows if row.quantity is Quantity.EXIT}
    assert Verdict.AGREES in exits and exits <= {Verdict.AGREES, Verdict.WITHIN}


def test_arguments_are_generated_from_symbols(triangle):
    [run] = triangle.verify(at={"a.shape[0]": 4, "x.size": 9}).runs
    assert run.arguments == (("a", "<float64[4, 9]>"), ("x", "<float64[9]>"))
    assert totals(run) == [(4, 4), (10, 10)]
    with pytest.raises(tripcount.InputError, match="did you mean"):
        triangle.verify(at={"a.shap[0]": 4})


def test_allocation_tuples_and_items_of_arrays():
    def kernel(starts, scale):
        out = np.zeros(starts.size - 1)
        for row in range(out.size):
            for k in range(starts[row], starts[row + 1]):
                out[row] += scale[0] * k + scale[1]
        return out

    arguments = np.array([0, 2, 2, 7]), (1.5, 2)
    report = tripcount.analyze_kernel(kernel, *arguments)
    assert totals(report.verify(*arguments).runs[0])[-2:] == [(3, 3), (7, 7)]
    generated = report.verify()
    assert generated.ok and generated.checked > 50


def test_a_kernel_that_holds_an_address_in_this_process_is_refused():
    table = np.zeros(200_000)

    def kernel(n):
        return table[n]

    with pytest.raises(tripcount.InputError, match="cannot run"):
        tripcount.analyze_kernel(kernel, 3).verify(3)
