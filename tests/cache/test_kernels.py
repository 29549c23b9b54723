"""Plans for Numba kernels: small enough, large enough, and with nothing to spare."""

from functools import cache

import numba
import numpy as np
import pytest

import tripcount
from reference.reverse.inputs import kernel_call
from reference.reverse.proof import Proof
from tests.cache.kernels import CASES, v

SCALARS = 128


@cache
def report_of(name):
    kernel, calls, _ = CASES[name]
    return tripcount.analyze_kernel(kernel, *calls[0])


def small(argument):
    if isinstance(argument, np.ndarray):
        return np.ascontiguousarray(argument[(slice(11),) * argument.ndim])
    return 5 if isinstance(argument, int) else argument


@pytest.mark.parametrize("name", CASES)
def test_size_is_within_limits(name):
    report, (_, calls, limits) = report_of(name), CASES[name]
    for arguments in calls:
        least, most = limits(*arguments)
        assert least <= report.cache_plan().bytes.evaluate(report.bind(*arguments)) <= most + SCALARS


@pytest.mark.parametrize("everything", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_gradient_is_right_and_needs_every_entry(name, everything):
    report = report_of(name)
    plan = report.cache_plan(keep_everything=everything)
    proof = Proof(plan, kernel_call(report, *map(small, CASES[name][1][0])))
    assert proof.holds()
    assert all(map(proof.needs, plan.plan.fields))


def test_triangle_is_packed():
    report = report_of("triangular_product")
    (entry,) = report.cache_plan().entries
    outer, inner = (loop.index for loop in report.loops)
    slots = [entry.index.evaluate({outer: i, inner: j}) for i in range(6) for j in range(i + 1)]
    assert slots == list(range(21))
    assert (entry.name, entry.type) == ("p", "double")
    assert entry.location.line == report.loops[1].location.line + 1


def test_parameters_name_what_is_active():
    report = report_of("swapped_buffers")
    assert report.cache_plan(active=["u"]).entries[0].name == "u[]|w[]"
    assert report.cache_plan(active=[]).bytes.evaluate({}) == 0
    assert report.overlap_assumption in report.cache_plan().assumptions
    with pytest.raises(tripcount.InputError, match="integer"):
        report.cache_plan(active=["steps"])


def test_a_snapshot_holds_both_swapped_buffers():
    report = report_of("swapped_buffers")
    found = report.cache_plan().checkpointing(200_000, report.bind(v(1000), v(1000), 500))
    assert 16_000 <= found.snapshot_bytes <= 16_200
    assert (found.steps, found.snapshots, found.step_bytes) == (500, 12, 8000)


def test_random_numbers_are_not_drawn_again_to_meet_a_budget():
    report = report_of("random_weights")
    with pytest.raises(tripcount.InputError, match="side effects"):
        report.cache_plan().checkpointing(100, report.bind(v(500)))


def test_a_temporary_array_is_gone_by_the_time_of_the_reverse_pass():
    @numba.njit
    def kernel(x):
        squares = x * x
        x[0] = 0.0
        total = 0.0
        for i in range(x.size):
            total += np.sin(squares[i])
        return total

    report = tripcount.analyze_kernel(kernel, v(9))
    plan = report.cache_plan()
    assert any("free" in entry.kept for entry in plan.entries)
    assert Proof(plan, kernel_call(report, v(9))).holds()


def test_sparse_rows_are_packed_by_their_own_lengths():
    @numba.njit
    def kernel(starts, values):
        p = 1.0
        for row in range(starts.size - 1):
            for j in range(starts[row], starts[row + 1]):
                p *= values[j]
        return p

    arguments = np.array([0, 3, 3, 4, 9]), v(9)
    report = tripcount.analyze_kernel(kernel, *arguments)
    plan = report.cache_plan()
    assert plan.bytes.evaluate(report.bind(*arguments)) == 72
    assert Proof(plan, kernel_call(report, *arguments)).holds()


def test_array_expressions_keep_values_but_no_addresses():
    @numba.njit
    def kernel(u, steps):
        for _ in range(steps):
            u = u + 0.1 * np.sin(u)
        return u.sum()

    report = tripcount.analyze_kernel(kernel, v(5), 3)
    plan, large = report.cache_plan(), report.bind(v(1000), 100)
    assert 800_000 <= plan.bytes.evaluate(large) <= 803_000
    assert 8000 <= plan.checkpointing(100_000, large).snapshot_bytes <= 8100
    for size in (1, 5):
        assert Proof(plan, kernel_call(report, v(size), 3)).holds()
