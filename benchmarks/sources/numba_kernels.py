"""Kernels for the corpus, each with the signature that it is compiled for."""

import math


def smooth(u, steps):
    for _ in range(steps):
        for i in range(1, len(u) - 1):
            u[i] = (u[i - 1] + u[i] + u[i + 1]) / 3


def forward_substitute(a, x):
    for i in range(a.shape[0]):
        for j in range(i):
            x[i] -= a[i, j] * x[j]
        x[i] /= a[i, i]


def sparse_product(out, indptr, indices, data, x):
    for row in range(len(indptr) - 1):
        for k in range(indptr[row], indptr[row + 1]):
            out[row] += data[k] * x[indices[k]]


def pair_energy(at):
    energy = 0.0
    for i in range(len(at)):
        for j in range(i + 1, len(at)):
            energy += math.exp(-abs(at[i] - at[j]))
    return energy


def square_root(x, most):
    guess, step = x, 0
    while step < most and abs(guess * guess - x) > 1e-12:
        guess = (guess + x / guess) / 2
        step += 1
    return guess


SIGNATURES = {
    smooth: "(float64[::1], int64)",
    forward_substitute: "(float64[:, ::1], float64[::1])",
    sparse_product: "(float64[::1], int64[::1], int64[::1], float64[::1], float64[::1])",
    pair_energy: "(float64[::1],)",
    square_root: "(float64, int64)",
}
