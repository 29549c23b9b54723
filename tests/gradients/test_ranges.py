"""Array functions keep the range and the order of operations that Numba's own code has."""

import numpy as np
import pytest

import tripcount


@pytest.mark.parametrize("diagonal", [0.1, 10])
def test_a_determinant_of_singles_has_the_range_of_a_double(diagonal):
    def kernel(a):
        return np.log(np.linalg.det(a))

    value, gradient = tripcount.value_and_grad(kernel)(np.eye(50, dtype=np.float32) * np.float32(diagonal))
    assert value == pytest.approx(50 * np.log(diagonal))
    assert np.allclose(gradient, np.eye(50) / diagonal)


@pytest.mark.parametrize("scale", [1e19, 1e-24])
def test_a_norm_of_singles_whose_squares_are_out_of_range(scale):
    def kernel(a):
        return np.linalg.norm(a[:, 0])

    gradient = tripcount.grad(kernel)(np.array([[3 * scale, 0], [4 * scale, 0]], np.float32))
    assert gradient[:, 0] == pytest.approx([0.6, 0.8])


@pytest.mark.parametrize("scale", [1e300, 1e160, 1, 1e-160, 1e-300])
@pytest.mark.parametrize("unit", [1, 1j])
def test_a_norm_of_doubles_whose_squares_are_out_of_range(scale, unit):
    def kernel(a):
        return np.linalg.norm(a[:, 0])

    value, gradient = tripcount.value_and_grad(kernel)(np.array([[3, 0], [4 * unit, 0]]) * float(scale))
    assert value / scale == pytest.approx(5) and gradient[:, 0] == pytest.approx([0.6, 0.8 * unit])


@pytest.mark.parametrize("scale", [1e150, 1e141, 1e-141, 1e-150])
def test_a_norm_whose_adjoint_is_as_far_from_1_as_it_is(scale):
    gradient = tripcount.grad(lambda a: np.linalg.norm(a[:, 0]) ** 2)(np.array([[3, 0], [4, 0]]) * scale)
    assert gradient[:, 0] / scale == pytest.approx([6, 8])


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_an_angle_of_numbers_whose_squares_are_out_of_range(scale):
    gradient = tripcount.grad(lambda a: np.arctan2(a[0], a[1]))(np.array([3, 4]) * scale)
    assert gradient * scale == pytest.approx([0.16, -0.12])


def test_a_long_inner_product_of_singles():
    def kernel(a):
        return np.log(a @ a)

    assert tripcount.grad(kernel)(np.full(10**6, 0.1, np.float32))[0] == pytest.approx(2e-5, rel=1e-4)


def test_a_product_into_an_array_that_an_operand_is_a_view_of():
    def kernel(y, a):
        np.dot(a, y[::-1], y)
        return y.sum()

    value, gradient = tripcount.value_and_grad(kernel)(
        np.array([1.0, 2.0]), np.array([[1.0, 2.0], [3.0, 4.0]])
    )
    assert (value, gradient.tolist()) == (14, [6, 4])


def test_a_power_of_reals_is_real_in_a_complex_array():
    def kernel(a):
        z = np.zeros(2, np.complex128)
        np.power(a, 2.5, z)
        return np.nansum(z.real + z.imag)

    value, gradient = tripcount.value_and_grad(kernel)(np.array([-4.0, 4.0]))
    assert (value, gradient.tolist()) == (32, [0, 20])


def test_a_long_product_of_singles_with_strides():
    def kernel(a):
        return (a.T @ a[:, 0])[0]

    value, _ = tripcount.value_and_grad(kernel)(np.full((10**6, 2), 0.1, np.float32))
    assert value == pytest.approx(10_000, rel=1e-4)


def test_a_complex_power_is_computed_in_the_type_of_its_operands():
    def kernel(z):
        narrow = np.empty(1, np.complex64)
        np.power(z, 0.5, narrow)
        return narrow[0].real

    assert tripcount.value_and_grad(kernel)(np.array([1e60 + 0j]))[0] == pytest.approx(1e30)


def test_an_exponent_that_no_single_holds():
    def kernel(a, n):
        return a[0] ** n

    assert tripcount.value_and_grad(kernel)(np.array([-1], np.float32), 2**24 + 1)[0] == -1
