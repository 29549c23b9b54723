"""Sizes that flow through NumPy's functions, and iterators over several axes."""

import numpy as np

from tests.kernels.counting import floats, sample


@sample((3, 4, floats(2, 3, 2)), (0, 4, floats(1, 5, 2)), (1, 1, floats(1, 2, 1)))
def odometers(n, m, a):
    total = 0.0
    for i, j in np.ndindex(n, m):  # exact
        total += i * j
    for index in np.ndindex(a.shape):  # exact
        total += a[index]
    for _, value in np.ndenumerate(a[:, ::2]):  # exact
        total += value
    for value in np.nditer(a[:, 1:]):  # exact
        total += value.item()
    return total


@sample((floats(3, 4), floats(4)), (floats(2, 1), floats(5)), (floats(0, 3), floats(1)))
def broadcast(a, x):
    total, b = 0.0, 2.0 * a + x
    for i in range(b.shape[0]):  # exact
        for j in range(b.shape[1]):  # exact
            total += b[i, j]
    return total


@sample((floats(12), 3), (floats(4), 4), (floats(0), 2))
def reshaped(x, columns):
    total, a = 0.0, x.reshape(-1, columns)
    for row in a.T:  # exact
        for value in row:  # exact
            total += value
    for value in a.ravel():  # exact
        total += value
    return total


@sample((floats(5), floats(3, 2), 4), (floats(0), floats(1, 0), 0))
def made(x, a, n):
    total = 0.0
    for value in np.arange(n):  # exact
        total += value
    for value in np.linspace(0.0, 1.0, n):  # exact
        total += value
    for value in np.concatenate((x, x[1:-1])):  # exact
        total += value
    for value in np.full(n, 2.0):  # exact
        total += value
    for value in np.cumsum(x):  # exact
        total += value
    for row in a.copy().astype(np.float32):  # exact
        total += row.size
    return total


@sample((floats(5),), (floats(1),))
def decided_by_data(x):
    total, repeats = 0.0, int(10 * np.sin(x[0]))
    for _ in range(repeats):  # exact
        total += 1.0
    return total
