"""Try `tripcount analyze ll_samples/numba_kernels.py:lower_product`."""

from numba import njit


@njit("(float64[:, ::1], float64[::1])", boundscheck=True)
def lower_product(a, x):
    for i in range(a.shape[0] - 1, -1, -1):
        total = 0.0
        for j in range(i + 1):
            total += a[i, j] * x[j]
        x[i] = total
