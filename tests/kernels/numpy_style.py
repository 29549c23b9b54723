"""Kernels in the style of NumPy. The first comment in each says what a sensible plan keeps."""

from itertools import pairwise

import numpy as np

CASES = {}


def case(*calls, tape):
    def register(function):
        CASES[function.__name__] = function, calls, tape
        return function

    return register


def v(*shape, seed=0):
    return np.random.default_rng(seed).uniform(0.5, 1.5, shape)


def keeps(doubles, temporaries=0, least=0, slack=2):
    """Limits for a plan that keeps `doubles` floats, and an address and a length for each temporary array."""
    return least, int(slack * (8 * doubles + 16 * temporaries))


def sparse(rows, each):
    """A square CSR matrix whose rows have from 0 to `each` items."""
    rng = np.random.default_rng(3)
    lengths = rng.integers(0, each + 1, rows)
    lengths[1] = 0
    indices = np.concatenate([np.sort(rng.choice(rows, n, replace=False)) for n in lengths])
    return np.concatenate(([0], np.cumsum(lengths))), indices, v(indices.size)


def network(*sizes):
    count = sum((n + 1) * m for n, m in pairwise(sizes))
    return 0.3 * (v(count) - 1), np.array(sizes), v(sizes[0], seed=1)


@case(
    (v(60, 20), v(20, seed=1), v(60, seed=2)),
    (v(300, 45), v(45, seed=1), v(300, seed=2)),
    tape=lambda a, x, b: keeps(b.size, 2),
)
def least_squares(a, x, b):
    # the residual; the matrix and x are still there
    residual = a @ x - b
    return np.dot(residual, residual)


@case((v(80, 80), v(80, seed=1)), tape=lambda a, x: keeps(2 * x.size, 1, least=8 * (x.size - 1)))
def energy_then_reset(a, x):
    # a @ x, and x, which nothing else can bring back
    energy = np.dot(x, a @ x)
    x[:] = 0.0
    return energy


@case(
    (v(40, 40), v(40, seed=1), 6),
    (v(90, 90), v(90, seed=1), 25),
    (v(40, 40), v(40, seed=1), 0),
    tape=lambda a, x, steps: keeps((2 * x.size + 1) * (steps + 1), 2 * steps + 1),
)
def power_iteration(a, x, steps):
    # x, y and the norm for each step; never the matrix
    for _ in range(steps):
        y = a @ x
        x = y / np.linalg.norm(y)
    return np.dot(x, a @ x)


@case(
    (0.02 * v(12, 12), v(12, seed=1), 5),
    (0.01 * v(30, 30), v(30, seed=1), 14),
    tape=lambda rates, u, steps: keeps((rates.size + 2 * u.size) * steps, 5 * steps + 2),
)
def backward_euler(rates, u, steps):
    # the factors, the pivots and the solution of each solve
    system = np.eye(u.size) + rates
    for _ in range(steps):
        u = np.linalg.solve(system, u)
    return u.sum()


@case(
    (v(15, 3), v(15, seed=1)),
    (v(40, 6), v(40, seed=1)),
    tape=lambda loadings, y: keeps(2 * y.size**2 + 4 * y.size, 10),
)
def factor_model_likelihood(loadings, y):
    # the Cholesky factor, the factors of the solve, and a few vectors
    lower = np.linalg.cholesky(loadings @ loadings.T + np.eye(y.size))
    white = np.linalg.solve(lower, y)
    total = 0.5 * np.dot(white, white)
    for i in range(y.size):
        total += np.log(lower[i, i])
    return total


@case(
    (v(8, 6),),
    (v(30, 12),),
    tape=lambda design: keeps(
        len(design) * (2 * design.shape[1] ** 2 + design.shape[1]), 5 * len(design) + 1
    ),
)
def variance_after_each_measurement(design):
    # the factors, the pivots and the inverse for each row
    information, total = np.eye(design.shape[1]), 0.0
    for t in range(design.shape[0]):
        information += np.outer(design[t], design[t])
        total += np.linalg.inv(information)[0, 0]
    return total


@case(
    network(20, 40, 30, 1),
    network(64, 90, 50, 70, 10),
    tape=lambda weights, sizes, x: keeps(2 * sizes.sum(), 4 * sizes.size),
)
def dense_layers(weights, sizes, x):
    # what goes into each layer and what comes out; never the weights
    at = 0
    for layer in range(sizes.size - 1):
        n, m = sizes[layer], sizes[layer + 1]
        matrix = weights[at : at + m * n].reshape(m, n)
        bias = weights[at + m * n : at + m * n + m]
        x = np.tanh(matrix @ x + bias)
        at += m * n + m
    return x.sum()


@case(
    (*sparse(30, 12), v(30, seed=1)),
    (*sparse(120, 25), v(120, seed=1)),
    tape=lambda indptr, indices, data, x: keeps(data.size + x.size, x.size),
)
def sparse_rows_by_dot(indptr, indices, data, x):
    # the items of x that each row gathers, and the row's sum
    total = 0.0
    for row in range(indptr.size - 1):
        lo, hi = indptr[row], indptr[row + 1]
        total += np.tanh(np.dot(data[lo:hi], x[indices[lo:hi]]))
    return total


@case(
    (v(50), v(50, seed=1), 0.05, 10),
    (v(120), v(1, seed=1), 0.02, 30),
    (v(1), v(70, seed=1), 0.02, 8),
    tape=lambda angle, speed, dt, steps: keeps(2 * max(angle.size, speed.size) * steps, 2 * steps),
)
def row_of_pendulums(angle, speed, dt, steps):
    # the angles and the speeds of each step; either may start as one item
    for _ in range(steps):
        speed = speed - dt * np.sin(angle)
        angle = angle + dt * speed
    return angle.sum()


@case((v(300), v(300, seed=1), 0.3), tape=lambda model, seen, knee: keeps(2.25 * model.size, 5))
def huber_loss(model, seen, knee):
    # the miss once for each arm, its sign, and which arm was chosen
    miss = model - seen
    return np.where(np.abs(miss) < knee, 0.5 * miss * miss, knee * (np.abs(miss) - 0.5 * knee)).sum()


@case((v(12), 30), (v(64), 200), tape=lambda history, steps: keeps(2 * steps, steps))
def delay_line(history, steps):
    # the newest and the oldest value of each step; where the buffer lies does not matter
    line = np.empty(history.size)
    line[:] = history
    for _ in range(steps):
        newest, oldest = line[0], line[-1]
        line[1:] = line[:-1]
        line[0] = newest + 0.02 * newest * (1 - oldest)
    return line.sum()


@case((v(200), 0.7, 0.8), tape=lambda frequencies, tau, alpha: keeps(2 * frequencies.size))
def cole_cole_loss(frequencies, tau, alpha):
    # each power, unless it is worked out again
    total = 0.0
    for omega in frequencies:
        total -= (1 / (1 + (1j * omega * tau) ** alpha)).imag
    return total


@case((v(40, 50),), (v(90, 120),), tape=lambda field: keeps(2 * len(field)))
def roughness_of_the_interior(field):
    # an address for each row at most: never one for each item
    total = 0.0
    for value in field[1:-1, 1:-1].flat:
        total += value * value
    return total / np.var(field)


@case((v(400),), tape=lambda x: keeps(x.size // 2, 1))
def rosenbrock(x):
    # nothing is needed, since x is still there; one value for each item is allowed
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


@case((v(100), 5), (v(300), 20), tape=lambda u, steps: keeps(u.size * steps, 2 * steps, slack=1.5))
def cubic_reaction(u, steps):
    # u once for each step, however often the expression names it
    for _ in range(steps):
        u += 0.05 * (u - u * u * u)


@case((1.3, 4), (0.9, 10), (1.3, 0), tape=lambda width, levels: keeps(3 * levels))
def trapezoid_by_halving(width, levels):
    # the spacing, the estimate and the new sum for each level
    h, estimate = width, 0.5 * width * (1 + np.cos(width))
    for level in range(levels):
        fresh = 0.0
        for i in range(2**level):
            fresh += np.cos((i + 0.5) * h)
        estimate = 0.5 * (estimate + h * fresh)
        h /= 2
    return estimate


@case((v(6, 6) + np.eye(6),), tape=lambda a: keeps(0, 2))
def determinants(a):
    # nothing, since the matrix is still there
    return np.linalg.det(a) + np.linalg.slogdet(a.T)[1]


@case((v(40),), (v(0),), tape=lambda x: keeps(5 * x.size, 4))
def above_a_threshold(x):
    # at worst every item is chosen: its place, its value and its sine
    y = np.sin(x[x > 0.5])
    return np.sum(y * y * y) + np.sin(x[np.where(x < 0.5)[0]]).sum()
