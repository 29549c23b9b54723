"""`grad`, `value_and_grad` and `vjp` on Numba kernels."""

import copy
import ctypes
import math

import numba
import numpy as np
import pytest
import scipy.optimize

import tripcount


def v(*shape, seed=0):
    return np.random.default_rng(seed).uniform(0.5, 1.5, shape)


def holds(kernel, *arguments, argnums=(0,), **options):
    """Hold a gradient against finite differences of the plain Python function."""
    function, given, after = (
        getattr(kernel, "py_func", kernel),
        copy.deepcopy(arguments),
        copy.deepcopy(arguments),
    )
    value, gradients = tripcount.value_and_grad(kernel, argnums, **options)(*given)
    assert value == pytest.approx(function(*after))
    assert all(np.allclose(*pair) for pair in zip(given, after, strict=True))
    for position, gradient in zip(argnums, gradients, strict=True):
        unit = 1 + 0.5j if np.iscomplexobj(gradient) else 1
        direction = unit * np.random.default_rng(position).normal(size=np.shape(arguments[position]))
        ends = []
        for step in (1e-6, -1e-6):
            moved = list(copy.deepcopy(arguments))
            moved[position] = moved[position] + step * direction
            ends.append(function(*moved))
        assert np.shape(gradient) == np.shape(direction)
        assert np.vdot(gradient, direction).real == pytest.approx(
            (ends[0] - ends[1]) / 2e-6, rel=1e-5, abs=1e-7
        )


@numba.njit(boundscheck=True)
def squares(x, y, scale=2.0):
    total = 0.0
    for i in range(x.size):
        x[i] = scale * x[i] * x[i] * y[i]
        total += x[i]
    return total


def test_argnums_and_keywords_are_as_in_jax():
    x, y = v(5), v(5, seed=1)
    gradient = tripcount.grad(squares)
    assert np.allclose(gradient(x.copy(), y, scale=3.0), 6 * x * y)
    by_scale, by_x = tripcount.grad(squares, (-1, 0))(x.copy(), y, 3.0)
    assert by_scale == pytest.approx(np.sum(x * x * y)) and np.allclose(by_x, 6 * x * y)


def test_a_tape_of_exactly_the_planned_size_is_used_and_a_smaller_one_is_refused():
    x, y = v(50), v(50, seed=1)
    report = tripcount.analyze_kernel(squares, x, y, 3.0)
    size = report.cache_plan(active=["x"]).bytes.evaluate(report.bind(x, y, 3.0))
    memory = np.full(size + 128, 0xA5, np.uint8)
    assert np.allclose(tripcount.grad(squares, tape=memory[64:-64])(x.copy(), y, 3.0), 6 * x * y)
    assert (memory[:64] == 0xA5).all() and (memory[-64:] == 0xA5).all()
    assert memory[64:-64].view(float).tolist() == x.tolist()
    for tape, message in [
        (memory[: size - 1], f"has {size - 1} bytes, and this call needs {size}"),
        (memory[1:], "not aligned to 8 bytes"),
        (x.view(np.uint8), "overlaps an argument"),
        (x, "uint8, not float64"),
    ]:
        with pytest.raises(tripcount.InputError, match=message):
            tripcount.grad(squares, tape=tape)(x, y, 3.0)
    assert x.tolist() == v(50).tolist()


def test_a_kernel_that_raises_raises_the_same():
    with pytest.raises(IndexError):
        tripcount.grad(squares)(x := v(5), np.ones(3), 3.0)
    assert np.allclose(x, np.r_[3 * v(5)[:3] ** 2, v(5)[3:]])


def test_views_may_interleave_but_not_overlap():
    a, gradient = v(6, 4), tripcount.grad(squares)
    assert np.allclose(gradient(a[::-1, 0], a[:, 1], 3.0), 6 * v(6, 4)[::-1, 0] * a[:, 1])
    with pytest.raises(tripcount.InputError, match="x and y may overlap"):
        gradient(a[1:, 0], a[:-1, 0], 3.0)
    with pytest.raises(tripcount.InputError, match="x may have one item at several indices"):
        gradient(np.lib.stride_tricks.as_strided(v(1), (6,), (0,)), a[:, 1], 3.0)


def test_it_is_compiled_once_and_callable_from_compiled_code():
    gradient = tripcount.grad(squares)

    @numba.njit
    def twice(x, y):
        return gradient(x, y)[0] + gradient(x, y, 1.0)[0]

    assert twice(np.array([3.0]), np.array([1.0])) == 12 + 36
    compiled = dict(gradient._made._compiled)
    tripcount.value_and_grad(squares)(v(3), v(3), 1.0)
    assert gradient._made._compiled == compiled


def test_it_serves_scipy_as_jac():
    def rosenbrock(x):
        total = 0.0
        for i in range(x.size - 1):
            total += 100 * (x[i + 1] - x[i] ** 2) ** 2 + (1 - x[i]) ** 2
        return total

    found = scipy.optimize.minimize(rosenbrock, np.zeros(4), jac=tripcount.grad(rosenbrock))
    assert np.allclose(found.x, 1, atol=1e-5)


def test_each_gradient_has_the_type_of_its_argument():
    def mixed(pair, z):
        return abs(z * pair[0][0, 1] * pair[1]) ** 2

    (by_array, by_real), by_z = tripcount.grad(mixed, (0, 1))(
        (np.full((2, 2), 2, "f4", order="F"), 0.5), 3 + 4j
    )
    assert by_array.dtype == np.float32 and by_array.flags.f_contiguous
    assert (by_array.tolist(), by_real, by_z) == (
        [[0, 25], [0, 0]],
        pytest.approx(100),
        pytest.approx(6 + 8j),
    )


def stepping(u, rates, steps):
    for _ in range(steps):
        u = u + 0.1 * np.tanh(rates @ u)
    return np.linalg.solve(rates + 3 * np.eye(u.size), u)[0]


def test_temporaries_and_linear_algebra_by_an_input_that_is_not_the_first_buffer():
    holds(stepping, v(4), v(4, 4, seed=1), 5, argnums=(1,))


def test_a_workspace_that_is_not_named_gets_a_shadow():
    def through(x, work):
        for i in range(x.size):
            work[i] = math.lgamma(x[i]) * work[i - 1]
        return work[-1] * work[0]

    holds(through, v(4), v(4, seed=1))


def test_a_tape_that_grows():
    def until(y, end):
        t = 0.0
        while t < end:
            t += 0.01 / (1 + y * y)
            y += 0.01 * math.cos(y + t)
        return y

    holds(until, 0.3, 5.03, argnums=(0, 1))


class MallocInfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "arena a b c mapped d e used f g".split()]  # noqa: SIM905


def allocated():
    if not hasattr(library := ctypes.CDLL(None), "mallinfo2"):
        pytest.skip("needs glibc")
    library.mallinfo2.restype = MallocInfo
    return (info := library.mallinfo2()).used + info.mapped


def test_nothing_leaks_even_where_the_kernel_itself_would():
    def checked(x):
        y = x * x
        if y[0] > 4:
            raise ValueError("too large:", int(y[0]))
        return y[0] * y[1]

    gradient, x = tripcount.grad(checked), np.full(100_000, 3.0)
    assert gradient(x / 3)[0] == 2
    before = allocated()
    for _ in range(20):
        gradient(x / 3)
        with pytest.raises(ValueError, match="too large:', 9"):
            gradient(x)
    assert allocated() - before < x.nbytes


def test_a_pullback_may_be_called_again_after_the_arguments_change():
    def both(x, a):
        x[0] *= a
        return 3, (x * x)[::-1], x[1] * a

    x = np.array([1.0, 2.0, 3.0])
    (whole, squared, real), pullback = tripcount.vjp(both, x, 2.0, argnums=(0, 1))
    assert (whole, squared.tolist(), real, x.tolist()) == (3, [9, 4, 4], 4, [2, 2, 3])
    x[:] = 0
    for cotangent, expected in (
        ((0, np.array([1, 0, 1.0]), 0), ([8, 0, 6], 4)),
        ((0, np.zeros(3), 1.0), ([0, 2, 0], 2)),
    ):
        by_x, by_a = pullback(cotangent)
        assert (by_x.tolist(), by_a) == expected
    with pytest.raises(tripcount.InputError, match=r"of shape \(2,\)"):
        pullback((0, np.ones(2), 1.0))


def test_what_has_no_rule_names_its_line():
    cube = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(lambda x: x**3)

    def foreign(x):
        return x * cube(x)

    with pytest.raises(tripcount.InputError, match="no derivative rule") as caught:
        tripcount.grad(foreign)(2.0)
    assert (caught.value.file, caught.value.line) == (__file__, foreign.__code__.co_firstlineno + 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tripcount.grad(len), "a kernel is a function"),
        (lambda: tripcount.grad(squares, 3), "has 3 parameters"),
        (lambda: tripcount.grad(squares, (0, -3)), "twice"),
        (lambda: tripcount.grad(squares)(v(2)), "missing a required argument: 'y'"),
        (lambda: tripcount.grad(squares)(v(2), object()), "y is a object"),
        (lambda: tripcount.grad(squares, "x"), "must be an integer"),
        (lambda: tripcount.grad(lambda n: 0.5 * n)(3), "by n, whose type is int64"),
        (lambda: tripcount.grad(lambda x: (x, x))(3.0), "use tripcount.vjp"),
    ],
)
def test_bad_requests(call, message):
    with pytest.raises(tripcount.InputError, match=message):
        call()


def test_an_inactive_array_leaves_no_adjoint_in_a_block_that_an_active_one_had():
    def powers(x, steps):
        first = (x * x).sum()
        y = np.ones(x.size)
        for _ in range(steps):
            y = y * x
        return first + y.sum()

    holds(powers, v(3), 2)


def test_star_arguments_and_scalars_of_single_precision():
    by_a, by_rest = tripcount.grad(lambda a, *rest: a * rest[0] * rest[1], (0, 1))(np.float32(2), 3.0, 4.0)
    assert (by_a, type(by_a), by_rest) == (12, np.float32, (8, 6))


@pytest.mark.parametrize("function", [np.logaddexp, np.logaddexp2])
def test_a_sum_of_exponentials_at_a_tie(function):
    def tied(x, y):
        return function(x, y).sum() + function(0.0, x[0]) + np.sum(function(x, 1.0) * y)

    holds(tied, np.array([0.0, 1.0, -1.0]), np.array([0.0, 2.0, -1.0]), argnums=(0, 1))


@pytest.mark.parametrize(
    ("z", "w", "argnums"), [(1.5 + 0.5j, 2, (0, 1)), (1.5 + 0.5j, 0, (0, 1)), (0j, 1, (0,))]
)
def test_the_special_cases_of_a_complex_power(z, w, argnums):
    holds(lambda z, w: (z**w).real, z, complex(w), argnums=argnums)


FACTOR = 2.0


def test_a_kernel_that_has_been_recompiled(monkeypatch):
    kernel = numba.njit(lambda x: FACTOR * x * x)
    assert (kernel(1.0), tripcount.grad(kernel)(1.0)) == (2, 4)
    monkeypatch.setitem(globals(), "FACTOR", 5.0)
    assert tripcount.grad(kernel)(1.0) == 4
    kernel.recompile()
    assert tripcount.grad(kernel)(1.0) == 10


def test_a_kernel_that_is_first_compiled_after_its_gradient():
    weights = np.ones(2)
    kernel = numba.njit(lambda x: (weights * x).sum())
    assert tripcount.grad(kernel)(v(2)).tolist() == [1, 1]
    kernel(v(2))
    weights[:] = 7
    kernel.recompile()
    assert tripcount.grad(kernel)(v(2)).tolist() == [7, 7]


def test_interpolation_at_and_between_its_knots():
    def line(x, knots):
        return np.interp(x, knots, 2 * knots).sum() + np.interp(x[1], knots, np.arange(4.0) * 3)

    holds(line, np.array([1.0, 1.5, 2.0, -3.0, 9.0]), np.arange(4.0), argnums=(0, 1))


@pytest.mark.parametrize("heights", [[1, 2, 4], [np.inf, np.inf, 0], [1, np.inf, 2], [np.nan, 1, 2]])
def test_interpolation_has_numba_s_values(heights):
    kernel = numba.njit(lambda x, y: np.interp(x, np.array([0.0, 1.0, 3.0]), y))
    for x in (-1.0, 0.0, 0.5, 1.0, 2.0, 3.0, 4.0, np.nan):
        arguments = x, np.array(heights, float)
        np.testing.assert_equal(tripcount.value_and_grad(kernel)(*arguments)[0], kernel(*arguments))


def test_polynomials_that_lose_their_zero_coefficients_are_refused():
    with pytest.raises(tripcount.InputError, match="trailing zero"):
        tripcount.grad(lambda c: np.polynomial.polynomial.polyint(c).sum())(np.zeros(3))


def test_items_that_a_mask_passes_over_may_be_anything():
    def masked(x, w):
        return np.where(x > 0, x * np.log(x), 0.0).sum() + np.nansum((x - w) ** 2)

    gradient = tripcount.grad(masked)(np.array([-1.0, 2.0]), np.array([np.nan, 1.0]))
    assert gradient == pytest.approx([0, 3 + math.log(2)])


def test_items_that_are_overwritten_or_never_read_may_be_anything():
    def kernel(x, w):
        squares, total = (x - w) ** 2, 0.0
        squares[np.isnan(w)] = 0
        for i in range(2):
            row = 0.0
            for _ in range(2):
                row += x[i] * w[i]
            total += 0.0 if np.isnan(row) else row
        return squares.sum() + (x * w)[1] + total

    assert tripcount.grad(kernel)(np.array([1.0, 2.0]), np.array([np.nan, 1.0])).tolist() == [0, 5]


def test_a_norm_that_is_passed_over_may_be_anything():
    def kernel(x, points):
        total = 0.0
        for point in points:
            distance = np.linalg.norm(x - point)
            total += 0.0 if np.isnan(distance) else distance
        return total

    gradient = tripcount.grad(kernel)(np.array([3.0, 4.0]), np.array([[np.nan, 1.0], [0.0, 0.0]]))
    assert gradient == pytest.approx([0.6, 0.8])


@pytest.mark.parametrize(
    ("kernel", "wanted"),
    [
        (lambda x, k: x[: k + 1].prod(), [6, 3, 2, 0, 0]),
        (lambda x, k: x[: 2 * k].mean(), [0.25, 0.25, 0.25, 0.25, 0]),
        (lambda x, k: np.repeat(x, k + 1)[: 3 * k].prod(), [24, 12, 0, 0, 0]),
    ],
)
def test_a_slice_whose_end_could_wrap_has_a_size_in_64_bits(kernel, wanted):
    assert tripcount.grad(kernel)(np.arange(1.0, 6.0), 2).tolist() == wanted


def test_a_remainder_has_the_slope_of_its_own_quotient():
    assert tripcount.grad(lambda x: x[0] % x[1])(np.array([1.0, 0.1])).tolist() == [1, -9]


def test_a_factorisation_that_fails_and_is_tried_again():
    def kernel(a):
        jitter, total = 0.0, 0.0
        for _ in range(5):
            try:
                total = np.log(np.diag(np.linalg.cholesky(a + a.T + jitter * np.eye(2)))).sum()
                break
            except Exception:
                jitter += 1.5
        return total

    holds(kernel, np.array([[1.0, 2.0], [2.0, 1.0]]))
