"""The objectives in JAX, with `scan` for each loop that carries a state and arrays for the rest.

JAX cannot reverse a `while` loop with no bound, so the one whose step size depends on its state is missing.
"""

import jax
import jax.numpy as jnp
from jax.lax import scan

jax.config.update("jax_enable_x64", True)


def repeat(step, state, steps):
    return scan(lambda state, _: (step(state), None), state, length=steps)[0]


def burgers_with_swapped_buffers(u0, dt, steps):
    def step(u):
        return u.at[1:-1].add(-dt * u[1:-1] * (u[1:-1] - u[:-2]))

    return (repeat(step, u0, steps) ** 2).sum()


def bodies_by_leapfrog(x, velocity, mass, steps):
    def step(state):
        x, velocity = state
        gap = x[:, None] - x[None]
        pull = 0.01 * gap / ((gap**2).sum(-1, keepdims=True) + 0.1) ** 1.5
        velocity -= (mass[None, :, None] * pull).sum(1)
        return x + 0.01 * velocity, velocity

    return (repeat(step, (x, velocity), steps)[0][:, 0] * mass).sum()


def runge_kutta_allocates_each_step(y, rho, steps):
    def lorenz(y):
        return jnp.array([10 * (y[1] - y[0]), y[0] * (rho - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2]])

    def step(y, h=0.01):
        a = lorenz(y)
        b = lorenz(y + h / 2 * a)
        c = lorenz(y + h / 2 * b)
        return y + h / 6 * (a + 2 * b + 2 * c + lorenz(y + h * c))

    y = repeat(step, y, steps)
    return y[0] * y[2]


def log_determinant_by_cholesky(a):
    places = jnp.arange(len(a))

    def column(a, j):
        s = a[:, j] - a @ jnp.where(places < j, a[j], 0)
        root = jnp.sqrt(s[j])
        return a.at[:, j].set(jnp.where(places >= j, s / root, a[:, j])), 2 * jnp.log(root)

    return scan(column, a, places)[1].sum()


def mixture_likelihood(points, means, weights):
    scores = jnp.log(weights) - 0.5 * ((points[:, None] - means) ** 2).sum(-1)
    return jax.nn.logsumexp(scores, 1).sum()


def tridiagonal_solve(below, middle, above, right):
    def eliminate(last, row):
        factor = row[0] / last[0]
        return (row[1] - factor * row[2], row[3] - factor * last[1]), last

    last, (middles, rights) = scan(
        eliminate, (middle[0], right[0]), (below[1:], middle[1:], above[:-1], right[1:])
    )
    rows = rights, above[:-1], middles
    return scan(lambda x, row: ((row[0] - row[1] * x) / row[2], None), last[1] / last[0], rows, reverse=True)[
        0
    ]


def recurrent_net_with_matmul(w, inputs):
    state = scan(lambda state, row: (jnp.tanh(w @ state + row), None), jnp.zeros(len(w)), inputs)[0]
    return state @ state


def time_warping_distance(a, b):
    def cell(left, given):
        return (cost := given[0] + jnp.minimum(left, given[1])), cost

    def row(last, item):
        costs = scan(cell, 1e9, (abs(item - b), jnp.minimum(last[:-1], last[1:])))[1]
        return jnp.concatenate([jnp.array([1e9]), costs]), None

    return scan(row, jnp.full(b.size + 1, 1e9).at[0].set(0), a)[0][-1]


def rows_in_parallel(x, w):
    return jnp.log(
        scan(lambda p, pair: (p * (1 + pair[0] * pair[1]), None), jnp.ones(len(x)), (x.T, w))[0]
    ).sum()


def interpolates_a_strided_view(where, knots, heights):
    k = jnp.clip(jnp.searchsorted(knots, 5 * where), 1, knots.size - 1)
    share = (5 * where - knots[k - 1]) / (knots[k] - knots[k - 1])
    return ((heights[k - 1] + share * (heights[k] - heights[k - 1])) ** 2).sum()


def spectrum_through_complex_numbers(signal, frequency):
    terms = signal * jnp.exp(-1j * frequency * jnp.arange(signal.size))
    return abs(scan(lambda total, term: (total * 0.9 + term, None), 0j, terms)[0])
