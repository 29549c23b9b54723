"""Ways of writing a kernel that each need a rule of their own."""

import cmath
import gc
import math
import sys
from functools import partial

import numba
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import tripcount
from tests.gradients.test_kernels import holds, v


def test_a_matrix_that_is_written_as_nested_lists():
    def kernel(t):
        turn = np.array([[np.cos(t), -np.sin(t), 0], [np.sin(t), np.cos(t), 0], [0, 0, 1]])
        return (turn @ np.asarray([[t], [t * t], [1.0]])).sum()

    holds(kernel, 0.3)


def test_a_list_that_is_changed_stays_a_list_and_the_refusal_says_so():
    def kernel(t):
        row = [t * j for j in range(3)]
        row[1] *= t
        return np.array([row, row]).sum()

    with pytest.raises(tripcount.InputError, match="makes a list"):
        tripcount.grad(kernel)(0.3)


@numba.njit
def power(x, depth):
    return x if depth == 0 else x * power(x, depth - 1)


def test_recursion_that_starts_from_a_literal():
    assert tripcount.grad(lambda x: power(x, 3))(2.0) == 32


@pytest.mark.parametrize("unit", [1, 1 + 2j])
def test_a_product_that_conjugates(unit):
    holds(lambda a, b: abs(np.vdot(a, b) + 1j), v(4) * unit, v(4, seed=1) * unit**2, argnums=(0, 1))


def test_a_distance_of_zero_has_the_derivative_zero():
    def kernel(x):
        total = 0.0
        for a in x:
            for b in x:
                total += math.hypot(a[0] - b[0], a[1] - b[1]) + abs(complex(a[0] - b[0], a[1] - b[1]))
        return total

    holds(kernel, v(3, 2))


@numba.njit
def checked(x):
    if x < 1:
        raise ValueError("too small")
    return x


def test_a_budget_for_a_loop_that_catches():
    def kernel(x):
        state = 1.0
        for item in x:
            try:
                state = np.sin(state * checked(item)) + 1
            except Exception:
                state *= item
        return state

    holds(kernel, v(100), budget=500)


def test_factorisations_do_not_run_in_the_interpreter():
    gradient = tripcount.grad(lambda a: np.linalg.det(a) + a.sum())
    with np.errstate(all="raise"):
        assert (gradient(np.eye(200) * 0.01) == 1).all()


@numba.njit
def cycle(u, f):
    u = u.copy()
    for i in range(1, u.size - 1):
        u[i] = 0.5 * (u[i - 1] + u[i + 1] + f[i] * u[i])
    if u.size > 3:
        rest = (f - u * u)[::2].copy()
        u[::2] += cycle(np.zeros(rest.size), rest)
    return u


@numba.njit
def transform(x):
    if x.size == 1:
        return x
    turns = np.exp(-2j * np.pi * np.arange(x.size // 2) / x.size)
    even, odd = transform(x[::2].copy()), transform(x[1::2].copy()) * turns
    return np.concatenate((even + odd, even - odd))


def test_recursion_that_returns_arrays():
    holds(lambda u, f: (cycle(u, f) ** 2).sum(), v(17), v(17, seed=1), argnums=(0, 1))
    holds(lambda x: np.abs(transform(x)).sum(), v(8) * (1 + 1j))


@numba.njit
def squared(x, times):
    return x if times == 0 else squared(x * x, times - 1)


def test_recursion_that_hands_back_its_argument():
    holds(lambda x, times: squared(x, times).sum(), v(3), 2)


def test_a_column_of_zeros_has_a_norm_with_the_derivative_zero():
    gradient = tripcount.grad(lambda w: np.linalg.norm(w[:, 0]) + np.linalg.norm(w[:, 1]))
    np.testing.assert_allclose(gradient(np.array([[3.0, 0], [4, 0]])), [[0.6, 0], [0.8, 0]])


def test_a_contiguous_vector_whose_norm_is_subnormal():
    assert tripcount.grad(lambda x: np.linalg.norm(x))(np.array([3e-310, -4e-310])) == pytest.approx(
        [0.6, -0.8]
    )


def test_a_distance_that_is_subnormal():
    gradient = tripcount.grad(lambda x: math.hypot(x[0], x[1]))
    np.testing.assert_allclose(gradient(np.array([3e-310, 4e-310])), [0.6, 0.8])


@pytest.mark.parametrize("differentiate", [tripcount.grad, lambda f: partial(tripcount.vjp, f)])
def test_a_call_that_raises_keeps_no_reference_to_its_arguments(differentiate):
    @numba.njit
    def kernel(x):
        if x[0] < 0:
            raise ValueError("negative")
        return x[0] * x[1]

    call, x = differentiate(kernel), np.array([-1.0, 2.0])

    def references_after_a_call():
        with pytest.raises(ValueError, match="negative"):
            call(x)
        gc.collect()
        return sys.getrefcount(x)

    assert references_after_a_call() == references_after_a_call()


def test_a_caller_that_catches_keeps_no_reference_to_the_arguments():
    @numba.njit
    def kernel(x):
        if x[0] < 0:
            raise ValueError("negative")
        return x[0] * x[1]

    gradient, x = tripcount.grad(kernel), np.array([-1.0, 2.0])

    @numba.njit
    def fails(x):
        try:
            gradient(x)
        except Exception:
            return True
        return False

    def references_after_a_call():
        assert fails(x)
        gc.collect()
        return sys.getrefcount(x)

    assert references_after_a_call() == references_after_a_call()


@pytest.mark.parametrize("order", [0.0, 1.0, 2.0, 2.5, -1.0, np.inf, -np.inf])
def test_a_norm_whose_order_is_an_argument(order):
    holds(norm_of_order, v(4) - 1, order)


@pytest.mark.parametrize("order", [1.0, 2.0, 3.0])
def test_a_norm_by_its_order(order):
    x, step = np.array([0.5, 0.0, -2.0]), 1e-6
    above, below = (np.linalg.norm(x, order + each) for each in (step, -step))
    assert tripcount.grad(norm_of_order, 1)(x, order) == pytest.approx((above - below) / (2 * step))
    assert np.isfinite(tripcount.grad(norm_of_order)(np.zeros(3), order)).all()


def norm_of_order(x, order):
    return np.linalg.norm(x, order)


@numba.njit
def cycle_with_residual(u, f):
    u = u * f
    residual = np.abs(f - u).sum()
    if u.size > 2:
        correction, more = cycle_with_residual(u[::2].copy(), f[::2].copy())
        u[::2] += correction
        residual += more
    return u, residual


def test_recursion_that_returns_an_array_and_a_float():
    def kernel(u, f):
        solution, residual = cycle_with_residual(u, f)
        return solution.sum() * residual

    holds(kernel, v(9), v(9) + 1)


def test_whole_powers_by_a_loops_index():
    def kernel(x, n):
        total = 0.0
        for k in range(n):
            total += x[0] ** k + x[1] ** k + x[2] ** -k
        return total

    holds(kernel, np.array([0.0, -1.5, 0.7]), 4)


@pytest.mark.parametrize(
    "kernel",
    [
        lambda x: np.sin(np.pi * (x % 2.0)).sum(),
        lambda x: math.sin(math.pi * (x[0] % -2.0)) + math.sin(math.pi * divmod(x[1], 2.0)[1]),
    ],
)
def test_a_remainder_keeps_its_derivative_where_it_is_zero(kernel):
    holds(kernel, np.array([0.0, -4.0, 2.0, 0.5]))


def test_three_rows_of_one_array_that_take_turns():
    def kernel(start, steps):
        rows = np.zeros((3, start.size))
        rows[:2] = start
        old, now, new = rows[0], rows[1], rows[2]
        for _ in range(steps):
            new[1:] = np.sin(now[1:]) - old[1:]
            old, now, new = now, new, old
        return now.sum()

    holds(kernel, v(6), 5)


@pytest.mark.parametrize(
    "kernel",
    [
        lambda a: np.sin(a.transpose(2, 0, 1).copy()).sum(),
        lambda a: np.sin(np.swapaxes(a, 0, -1).copy()).sum(),
        lambda a: np.sin(sliding_window_view(a[0, 1], 3).copy()).sum() + np.abs(a.copy()).sum(),
    ],
)
def test_a_view_with_other_axes_has_a_size_on_entry(kernel):
    report = tripcount.analyze_kernel(kernel, a := v(2, 3, 4))
    holds(kernel, a, tape=np.zeros(report.cache_plan().bytes.evaluate(report.bind(a)), np.uint8))


def test_the_refusal_of_a_second_derivative_says_so():
    slope = tripcount.grad(lambda x: x**3)
    with pytest.raises(tripcount.InputError, match="no higher orders"):
        tripcount.grad(lambda x: slope(x) * x)(2.0)


@pytest.mark.parametrize(
    ("kernel", "at"),
    [
        (lambda a, b: cmath.cos(cmath.sqrt(-complex(a, b))).imag, (4.0, 0.0)),
        (lambda a, b: np.cos(np.sqrt(-np.full(2, complex(a, b))))[0].imag, (4.0, 0.0)),
        (lambda a, b: (np.cosh(3 * np.arccosh(complex(a, b))) * (1 - 0.7j)).real, (0.3, -0.0)),
        (lambda a, b: (cmath.cos(3 * cmath.acos(complex(a, b))) * (1 - 0.7j)).real, (2.0, 0.0)),
        (lambda a, b: (cmath.tanh(complex(a, b)) * (1 - 0.7j)).real, (0.5, math.pi / 2)),
        (lambda a, b: (cmath.tanh(complex(a, b)) * (1 - 0.7j)).real + a, (-800.0, math.pi / 2)),
        (lambda a, b: (np.tan(complex(a, b)) * (1 - 0.7j)).real, (-math.pi / 2, 0.3)),
    ],
)
def test_a_complex_function_that_is_smooth_where_its_formula_is_not(kernel, at):
    holds(kernel, *at, argnums=(0, 1))


@pytest.mark.parametrize("x", [0.0, -0.0])
def test_softplus_is_smooth_at_either_zero(x):
    holds(lambda x: max(x, 0.0) + math.log1p(math.exp(-abs(x))), x)


@pytest.mark.parametrize("cap", [10**12, 1 << 60])
def test_a_constant_cap_that_is_too_large_to_allocate(cap):
    def kernel(x):
        before = x
        for _ in range(cap):
            if x >= 9:
                break
            x, before = x + 0.1 * x * before, x
        return x

    holds(kernel, 1.1)


def test_a_cap_that_no_machine_holds_needs_no_fallback():
    def kernel(x):
        for _ in range(sys.maxsize):
            if x >= 9:
                break
            x += 0.1 * x * x
        return x

    gradient = tripcount.grad(kernel)
    assert numba.njit(lambda x: gradient(x))(1.1) == gradient(1.1) == pytest.approx(50.7547)


def test_one_kernels_fastmath_does_not_reach_another():
    for fastmath in (True, False):
        kernel = numba.njit(fastmath=fastmath)(lambda a, b: np.arccosh(complex(a, b)).real)
        value, _ = tripcount.value_and_grad(kernel)(-2.0, -0.0)
    assert value == pytest.approx(kernel(-2.0, -0.0))
