"""NumPy's operations, as they are lowered for the analysis, against NumPy itself and Numba's types."""

import cmath
import copy
import itertools

import numba
import numpy as np
import pytest
from numba.core.registry import cpu_target
from numpy.lib.stride_tricks import sliding_window_view

import tripcount
from tests.kernels.counting import floats, integers
from tests.kernels.native import RAISED, compiled
from tripcount.kernels.argument_types import lower_for


def complexes(*shape):
    return floats(*shape) + 1j * floats(*shape, 2)[..., 0]


def definite(n, make=floats):
    return make(n, n) @ make(n, n).T.conj() + np.eye(n)


def strided(*shape):
    return floats(*[2 * length + 1 for length in shape])[(slice(1, None, 2),) * len(shape)][::-1]


def copied(value):
    """A copy with the same strides."""
    if not isinstance(value, np.ndarray) or value.flags.forc:
        return copy.deepcopy(value)
    return strided(*value.shape)


def check(function, *calls):
    with compiled(lower_for(function, calls[0], None)) as run:
        for arguments in calls:
            ours, theirs = [[copied(each) for each in arguments] for _ in range(2)]
            try:
                with np.errstate(all="ignore"):
                    expected = function(*theirs)
            except (ValueError, ZeroDivisionError):
                assert run(*ours) is RAISED, arguments
                continue
            for found, wanted in [(run(*ours), expected), *zip(ours, theirs, strict=True)]:
                if wanted is not None:
                    assert found is not RAISED and np.shape(found) == np.shape(wanted), arguments
                    np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-12, err_msg=str(arguments))


ENDS = (-(2**63), -6, -5, -2, -1, 0, 1, 4, 5, 6, 2**63 - 1)
SHAPES = list(itertools.product((0, 1, 3), repeat=2))
X, A = floats(5), floats(4, 3)


def test_slices():
    check(lambda x, a, b: x[a:b], *itertools.product([X, floats(0)], ENDS, ENDS))
    check(lambda x, a, b, c: x[a:b:c], *itertools.product([X], ENDS, ENDS, (1, 2, -1, -3, 0, 2**63 - 1)))
    check(lambda a, i: a[None, i, ..., 1:], (floats(3, 2, 4), 1), (floats(3, 2, 4), -1))
    check(lambda a: np.flip(a[::-1, ::2].T), (A,), (floats(0, 3),))


def test_a_slice_at_a_running_offset():
    def sum_of_windows(x, sizes):
        at, total = 0, 0.0
        for i in range(sizes.size):
            x[at : at + sizes[i]] = 2 * x[at : at + sizes[i]]
            total += x[at : at + sizes[i]].sum()
            at += sizes[i]
        return total

    check(sum_of_windows, *[(X, np.array(sizes)) for sizes in itertools.product((-2, 0, 2, 4), repeat=3)])


def test_assignments_that_overlap():
    def shift(x, y):
        x[1:] = x[:-1]
        z = x + y
        z[::-1] = z
        view = z[:]
        view[1:] = z[:-1]
        x[1:3] += z[:2]
        x[:] = (2 * z)[::-1]
        return z

    check(shift, (X, floats(5)), (X, floats(1)), (X, floats(4)))


def test_assignments_broadcast_and_convert():
    def assign(a, b, n):
        a[1:, :] = b
        a[0] = n

    check(assign, *[(integers(9, 4, 3), 9 * floats(*shape), 2) for shape in SHAPES])


def test_expressions_broadcast():
    check(lambda a, b: np.sin(a) * b - a**2 / 3, *[(floats(*s), floats(*t)) for s in SHAPES for t in SHAPES])
    check(lambda a, x: np.where(a > 1, x, 0) + np.maximum(a, x), (A.T, floats(4)), (A.T, floats(1)), (A.T, X))
    check(lambda a, b: (a // b) ** 2 % 3 + (a > b), (integers(9, 4) - 4, np.array([2, 0, -3, 1])))
    check(lambda z, w: np.power(z, w) + z**0.7 + z**2, (complexes(3), 0.5 - 1j), (complexes(3), 0j))


def test_operators_in_place():
    def update(a, x):
        a *= x
        np.add(a, a, a)
        a[:, 0] -= a[:, 1]

    check(update, (strided(2, 3), floats(3)), (strided(2, 3), floats(1)))


def test_reshaping():
    sizes = itertools.product((0, 6), (-1, 0, 2, 4), (-1, 0, 3))
    check(
        lambda x, n, m: x.reshape(n, m),
        *[(floats(size), n, m) for size, n, m in sizes if size or -1 not in (n, m)],
    )
    check(lambda a: np.outer(a.reshape(-1, 2)[:, 1], a.ravel()), (A,), (floats(3, 3),))


def test_ranges_and_masks():
    ends = list(itertools.product((-4, 0, 7), repeat=2))
    check(lambda a, b: np.concatenate((np.arange(a), np.arange(a, b), np.arange(b, a, -3))), *ends)
    check(lambda x, level: x[x > level], *[(strided(5), level) for level in (0.0, 1.0, 2.0)])
    check(lambda x: np.concatenate((np.where(x > 1)[0], (x < 1).nonzero()[0])), (X,), (floats(0),))


def test_rows_by_an_array_of_indices():
    check(lambda a, rows: a[rows], (A.T, np.array([[2, -1], [0, -3]])), (A.T, integers(3, 0, 2)))
    check(lambda x, rows: x[rows], (strided(5), np.array([4, 0, 4], np.uint8)))


def test_reductions():
    check(lambda a: a.sum(axis=-1) + np.sum(a, 0).sum() + a.T.sum(), (strided(2, 3, 4),))
    check(lambda a: (a > 1).sum(0), (A,), (floats(0, 2),))
    check(
        lambda x: x.max() - np.min(x),
        (X,),
        (floats(0),),
        (np.array([1, np.nan, 2]),),
        (np.array([np.nan, 2]),),
    )
    check(lambda a: np.max(a) + a.min(), (integers(200, 3, 2).astype(np.uint8) // 2,))
    check(lambda a: np.var(a) + a.mean(), (strided(2, 3),))


def test_iterators():
    def weighted(a, x):
        total = 0.0
        for value in a.flat:
            total = total / 2 + value
        for (i, j), value in np.ndenumerate(a.T):
            total = total / 2 + value * (i - j)
        for value, weight in np.nditer((a, x)):
            total += value.item() * weight.item()
        for i, j, k in np.ndindex(2, a.shape[1], 3):
            total = total / 2 + i + 3 * j - k
        return total

    check(weighted, (strided(2, 3), floats(3)))
    check(weighted, (A, floats(3)))


def test_iterating_in_fortran_order():
    def weighted(a, b, c, x):
        total = 0.0
        for p, q, r, s in np.nditer((a, b, c, x)):
            total += p.item() * q.item() * r.item() * s.item()
        return total

    check(weighted, (A.T, 2 * A.T, floats(3, 4), floats(4)))


def test_arrays_without_axes():
    def scaled(a, x):
        total = 0.0
        for item in np.nditer(a):
            total += item * 2 + np.sin(item) * x
        return total

    check(scaled, (A, np.array(1.5)))


def test_powers():
    check(lambda a, b: a**b, *itertools.product((3, -2, 0, 1, -1), (0, 1, 5, 39)))
    check(lambda a, b: a**b, *itertools.product((1.5, -2.0, 0.0), (3, 0, -2)))
    with compiled(lower_for(lambda a, b: a**b, (2, 3), None)) as run:
        assert [run(a, -3) for a in (2, 1, -1, 0)] == [0, 1, -1, RAISED]
        assert run(3, 50) == (3**50 + 2**63) % 2**64 - 2**63


def test_a_vectorized_function():
    halved = numba.vectorize(["float64(float64, float64)"])(lambda a, b: a / 2 + b)
    check(lambda a, n: halved(a, n) * halved(1.0, 2.0), (A, integers(5, 3)))


@pytest.mark.parametrize("make", [floats, complexes, lambda *shape: floats(*shape).astype(np.float32)])
def test_products(make):
    def products(a, b, x):
        return (a @ b + b.T @ a.T) @ x + x @ np.dot(a[:, ::-1], b) + a[::-1] @ (b @ x[::-1]) + np.dot(x, x)

    shapes = (3, 2, 2, 3), (3, 0, 0, 3), (0, 2, 2, 0), (3, 2, 4, 3), (1, 2, 2, 1)
    calls = [(make(n, k), make(rows, m), make(n)) for n, k, rows, m in shapes]
    check(products, *calls)


def test_a_product_into_an_array():
    check(lambda a, x, y: np.dot(a, x, y), (A, floats(3), floats(4)), (A, floats(3), X))


@pytest.mark.parametrize("make", [floats, complexes])
def test_square_matrices(make):
    def solved(a, b):
        x = np.linalg.solve(a, b) + np.linalg.solve(a.T, b[:, 0]).reshape(-1, 1) + np.linalg.inv(a[::-1]) @ b
        return x * np.linalg.det(a) + np.linalg.norm(b) + np.linalg.norm(b[:, 1], 2)

    check(
        solved, *[(make(n, m), make(rows, 2)) for n, m, rows in ((3, 3, 3), (0, 0, 0), (3, 2, 3), (3, 3, 2))]
    )
    check(lambda a: np.linalg.cholesky(a), (np.tril(definite(3, make)),), (-definite(2, make),))
    check(lambda a: np.linalg.inv(a), (make(2, 2),), (0 * make(2, 2),))


def test_the_logarithm_of_a_determinant():
    check(lambda a: np.linalg.slogdet(a), (floats(3, 3),), (floats(3, 3)[::-1].copy(),), (np.zeros((2, 2)),))


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (lambda a: np.sum(a), (np.ones(2, np.uint8),)),
        (lambda a: np.linalg.norm(a), (np.ones((2, 2), np.float32),)),
        (lambda a, x: x @ a, (A.T, floats(3))),
    ],
)
def test_results_have_numbas_types(function, arguments):
    kernel = numba.njit(function)
    theirs = cpu_target.typing_context.resolve_function_type(
        numba.typeof(kernel), tuple(map(numba.typeof, arguments)), {}
    )
    assert lower_for(function, arguments, None).return_type == theirs.return_type


def test_the_flags_of_an_empty_view_follow_its_true_strides():
    def kernel(a):
        total = 0.0
        for i in range(10 * a[:, :-2].flags.c_contiguous):
            total += i**0.5
        return total

    empty = np.zeros((0, 4))
    report = tripcount.analyze_kernel(kernel, empty)
    assert numba.njit(kernel)(empty) == 0
    assert report.loops[-1].total_iterations.evaluate(report.bind(empty)) == 0


def test_views_with_other_axes():
    cube, axes = floats(2, 3, 4), (-4, -3, -1, 0, 1, 2, 3)
    permutations = [(cube, i, j, k) for i, j, k in itertools.product(axes, repeat=3)]
    distinct = [call for call in permutations if len({n % 3 for n in call[1:]}) == 3 or call[1] == call[2]]
    check(lambda a, i, j, k: a.transpose(i, j, k), *distinct)
    check(lambda a, i, j: np.swapaxes(a, i, j), *itertools.product([strided(2, 3, 4)], axes, axes))
    check(lambda a, n, i: sliding_window_view(a, n, i), *itertools.product([cube], (-1, 0, 1, 3, 4), axes))
    check(lambda a, m, n: sliding_window_view(a, (m, n)), *itertools.product([A.T], (1, 3, 4), (0, 2, 4)))
    check(lambda a, n: sliding_window_view(a, (2, n), (0, -2)), *itertools.product([A], (1, 3, 4)))


def test_a_remainder_of_zero_has_the_sign_of_the_divisor():
    pairs = itertools.product((0.0, -0.0, 4.0, -4.0, 3.0, -3.0), (2.0, -2.0, 0.0))
    check(lambda a, b: np.copysign(1 + a % b, divmod(a, b)[1]) + np.copysign(4, a % b), *pairs)


def test_the_complex_tanh():
    parts = itertools.product((0.0, 1e-9, -0.4, 19.0, -21.0, 800.0, np.inf), (0.0, -1.0, np.pi / 2, 1e6))
    check(lambda z: cmath.tanh(z), *[(complex(*each),) for each in parts])
