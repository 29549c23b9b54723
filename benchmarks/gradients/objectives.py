"""Objectives as scientists write them, each with arguments for which a call takes about a millisecond."""

import math

import numba
import numpy as np

CASES = {}


def case(arguments, **options):
    def register(function):
        CASES[function.__name__] = numba.njit(**options)(function), arguments
        return function

    return register


def v(*shape, seed=0):
    return np.random.default_rng(seed).uniform(0.5, 1.5, shape)


@case(
    lambda: (
        v(2000),
        0.05,
        500,
    )
)
def burgers_with_swapped_buffers(u0, dt, steps):
    now, following = u0.copy(), u0.copy()
    for _ in range(steps):
        for i in range(1, now.size - 1):
            following[i] = now[i] - dt * now[i] * (now[i] - now[i - 1])
        now, following = following, now
    return (now * now).sum()


@case(
    lambda: (
        3 * v(40, 3),
        v(40, 3, seed=1),
        v(40, seed=2),
        20,
    )
)
def bodies_by_leapfrog(x, velocity, mass, steps):
    for _ in range(steps):
        for i in range(mass.size):
            for j in range(i):
                gap = x[i] - x[j]
                pull = 0.01 * gap / (np.sum(gap**2) + 0.1) ** 1.5
                velocity[i] -= mass[j] * pull
                velocity[j] += mass[i] * pull
        x += 0.01 * velocity
    return np.sum(x[:, 0] * mass)


@numba.njit
def lorenz(y, rho):
    return np.array([10 * (y[1] - y[0]), y[0] * (rho - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2]])


@case(
    lambda: (
        v(3),
        0.5,
        10_000,
    )
)
def runge_kutta_allocates_each_step(y, rho, steps):
    h = 0.01
    for _ in range(steps):
        a = lorenz(y, rho)
        b = lorenz(y + h / 2 * a, rho)
        c = lorenz(y + h / 2 * b, rho)
        y = y + h / 6 * (a + 2 * b + 2 * c + lorenz(y + h * c, rho))
    return y[0] * y[2]


@case(lambda: (v(150, 150) + 300 * np.eye(150),))
def log_determinant_by_cholesky(a):
    total = 0.0
    for j in range(a.shape[0]):
        for i in range(j, a.shape[0]):
            s = a[i, j]
            for k in range(j):
                s -= a[i, k] * a[j, k]
            a[i, j] = math.sqrt(s) if i == j else s / a[j, j]
        total += 2 * math.log(a[j, j])
    return total


@case(
    lambda: (
        v(2000, 8),
        v(10, 8, seed=1),
        v(10, seed=2),
    )
)
def mixture_likelihood(points, means, weights):
    total, scores = 0.0, np.empty(weights.size)
    for point in points:
        for k in range(weights.size):
            scores[k] = np.log(weights[k]) - 0.5 * ((point - means[k]) ** 2).sum()
        top = scores.max()
        total += top + np.log(np.exp(scores - top).sum())
    return total


@case(
    lambda: (
        v(100_000),
        v(100_000, seed=1) + 4,
        v(100_000, seed=2),
        v(100_000, seed=3),
    ),
    boundscheck=True,
)
def tridiagonal_solve(below, middle, above, right):
    n = middle.size
    if n < 2:
        raise ValueError("too small")
    for i in range(1, n):
        factor = below[i] / middle[i - 1]
        middle[i] -= factor * above[i - 1]
        right[i] -= factor * right[i - 1]
    x = right[-1] / middle[-1]
    for i in range(n - 2, -1, -1):
        x = (right[i] - above[i] * x) / middle[i]
    return x


@case(
    lambda: (
        (v(64, 64) - 1) / 4,
        v(1000, 64, seed=1),
    )
)
def recurrent_net_with_matmul(w, inputs):
    state = np.zeros(w.shape[0])
    for t in range(inputs.shape[0]):
        state = np.tanh(w @ state + inputs[t])
    return np.dot(state, state)


@case(
    lambda: (
        0.3,
        60.03,
    )
)
def step_size_depends_on_the_state(y, end):  # no bound exists, so this tape has to grow
    t = 0.0
    while t < end:
        dt = 0.1 / (1 + y * y)
        y += dt * math.cos(y + t)
        t += dt
    return y


@case(
    lambda: (
        v(500),
        v(500, seed=1),
    )
)
def time_warping_distance(a, b):
    cost = np.full((a.size + 1, b.size + 1), 1e9)
    cost[0, 0] = 0.0
    for i in range(a.size):
        for j in range(b.size):
            cost[i + 1, j + 1] = abs(a[i] - b[j]) + min(cost[i, j], cost[i + 1, j], cost[i, j + 1])
    return cost[-1, -1]


@case(
    lambda: (
        v(20_000, 16),
        v(16, seed=1),
    ),
    parallel=True,
)
def rows_in_parallel(x, w):
    total = 0.0
    for i in numba.prange(x.shape[0]):
        p = 1.0
        for j in range(w.size):
            p *= 1 + x[i, j] * w[j]
        total += math.log(p)
    return total


@case(
    lambda: (
        v(100_000, 2)[::2, 1],
        np.cumsum(v(12)),
        v(12, seed=1),
    ),
    fastmath=True,
)
def interpolates_a_strided_view(where, knots, heights):
    total = 0.0
    for x in where:
        k = min(max(np.searchsorted(knots, 5 * x), 1), knots.size - 1)
        share = (5 * x - knots[k - 1]) / (knots[k] - knots[k - 1])
        total += (heights[k - 1] + share * (heights[k] - heights[k - 1])) ** 2
    return total


@case(
    lambda: (
        v(100_000),
        0.4,
    )
)
def spectrum_through_complex_numbers(signal, frequency):
    total = 0j
    for k in range(signal.size):
        total = total * 0.9 + signal[k] * np.exp(-1j * frequency * k)
    return abs(total)
