"""What `vjp` does to be safe from later changes must not change the kernel's meaning."""

import numpy as np

import tripcount


def test_a_kernel_sees_the_strides_of_its_arguments():
    def kernel(x):
        y = np.ascontiguousarray(x)
        y[0] *= y[1]
        return x[0] * y[0]

    x = np.array([9.0, 3.0, 9.0, 2.0])[::-2]
    result, pullback = tripcount.vjp(kernel, x)
    assert result == 12 and x.tolist() == [2, 3] and pullback(1.0).tolist() == [12, 4]


def test_a_record_may_be_changed_before_the_pullback():
    def kernel(x, p):
        total = 0.0
        for i in range(x.size):
            total += x[i] * p.c[i]
        return total

    records = np.array([([2, 3],)], np.dtype([("c", "f8", 2)], align=True))
    pullback = tripcount.vjp(kernel, np.ones(2), records[0])[1]
    records["c"] = 7
    assert pullback(1.0).tolist() == [2, 3]


def test_so_may_a_global_array_that_is_read_in_place():
    weights = np.array([2.0, 9.0, 3.0])[::2]

    def kernel(x):
        total = 0.0
        for i in range(x.size):
            total += x[i] * weights[i]
        return total

    pullback = tripcount.vjp(kernel, np.ones(2))[1]
    weights[:] = 7
    assert pullback(1.0).tolist() == [2, 3]
