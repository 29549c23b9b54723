"""Numba kernels, with the least and the most bytes that their plans may ask for."""

import numba
import numpy as np

CASES = {}


def case(*calls, tape, **options):
    def register(function):
        CASES[function.__name__] = numba.njit(**options)(function), calls, tape
        return function

    return register


def v(*shape):
    return np.random.default_rng(0).uniform(0.5, 1.5, shape)


def doubles(count, spare=0):
    return 8 * (count - spare), 8 * count


@case((v(500), v(500)), tape=lambda x, y: (0, 0))
def dot(x, y):  # both factors can be loaded again
    total = 0.0
    for i in range(x.size):
        total += x[i] * y[i]
    return total


@case((v(500),), tape=lambda x: (0, 0))
def sum_of_sines(x):  # pure calls can be made again
    total = 0.0
    for i in range(x.size):
        total += np.sin(x[i]) * np.exp(x[i])
    return total


@case((v(500),), (v(900),), tape=lambda x: doubles(x.size))
def square_in_place(x):  # the input is overwritten
    for i in range(x.size):
        x[i] = x[i] * x[i]


@case((v(500),), tape=lambda x: doubles(x.size))
def one_cut_serves_three(x):  # keep the load, not the three values made from it
    for i in range(x.size):
        x[i] = np.sin(x[i]) * np.cos(x[i]) * np.exp(x[i])


@case((v(500).astype(np.float32),), tape=lambda x: (4 * x.size, 4 * x.size))
def cut_by_bytes(x):  # keep the float, not the double made from it
    for i in range(x.size):
        x[i] = np.sin(np.float64(x[i]))


@case((v(500),), tape=lambda x: doubles(x.size, spare=1), boundscheck=True)
def product(x):  # a loop-carried value; the bounds check must not make the tape dynamic
    p = 1.0
    for i in range(x.size):
        p *= x[i]
    return p


@case((v(40, 40),), tape=lambda a: doubles(40 * 41 // 2, spare=1))
def triangular_product(a):  # packed: no n * n, no table of row pointers
    p = 1.0
    for i in range(a.shape[0]):
        for j in range(i + 1):
            p *= a[i, j]
    return p


@case((v(50), v(50), 30), tape=lambda u, w, steps: (0, 0))
def linear_stencil(u, w, steps):  # constants are never stored
    for _ in range(steps):
        for i in range(1, u.size - 1):
            w[i] = 0.5 * (u[i - 1] + u[i + 1])
        for i in range(1, u.size - 1):
            u[i] = w[i]


@case((v(50), v(50), 30), tape=lambda u, w, steps: (8 * u.size * (steps - 2), (8 * u.size + 64) * steps))
def swapped_buffers(u, w, steps):  # what this step reads, the next step overwrites
    n = u.size
    for _ in range(steps):
        for i in range(n):
            w[i] = np.sin(u[i])
        u, w = w, u


@case((v(4000),), tape=lambda x: (x.size // 8, x.size // 8 + 8))
def branch_bits(x):  # one bit for each iteration gives the direction
    for i in range(x.size):
        if x[i] > 1.0:
            x[i] = 2.0 * x[i]
        else:
            x[i] = 3.0 * x[i]


@case((v(500),), tape=lambda x: doubles(x.size))
def random_weights(x):  # a call with side effects is never made again
    total = 0.0
    for i in range(x.size):
        total += x[i] * np.random.random()
    return total


@case((2.0, 400), tape=lambda a, most: (8 * most - 8, 8 * most))
def capped_iteration(a, most):  # sized by the cap, however early it converges
    x = a
    for _ in range(most):
        fresh = np.cos(x)
        if abs(fresh - x) < 1e-300:
            break
        x = fresh
    return x
