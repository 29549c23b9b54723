"""Tapes of kernels in the style of NumPy: they evaluate, are small, and are enough for the gradient."""

from functools import cache

import numpy as np
import pytest

import tripcount
from reference.reverse.inputs import kernel_call
from reference.reverse.proof import Proof
from tests.kernels.numpy_style import CASES, network, v

SCALARS = 128
SMALL = {
    "energy_then_reset": (v(3, 3), v(3, seed=1)),
    "power_iteration": (v(3, 3), v(3, seed=1), 2),
    "backward_euler": (v(3, 3), v(3, seed=1), 2),
    "factor_model_likelihood": (v(3, 2), v(3, seed=1)),
    "variance_after_each_measurement": (v(2, 2),),
    "dense_layers": network(2, 3, 1),
    "row_of_pendulums": (v(1), v(3, seed=1), 0.1, 3),
    "above_a_threshold": (v(6),),
    "determinants": (v(3, 3) + np.eye(3),),
}


@cache
def report_of(name):
    kernel, calls, _ = CASES[name]
    return tripcount.analyze_kernel(kernel, *calls[0])


@pytest.mark.parametrize("name", CASES)
def test_size_is_within_limits(name):
    report, (_, calls, limits) = report_of(name), CASES[name]
    for arguments in calls:
        least, most = limits(*arguments)
        assert least <= report.cache_plan().bytes.evaluate(report.bind(*arguments)) <= most + SCALARS


@pytest.mark.parametrize("name", SMALL)
def test_the_reference_sweep_gets_the_gradient(name):
    report = report_of(name)
    assert Proof(report.cache_plan(), kernel_call(report, *SMALL[name])).holds()
