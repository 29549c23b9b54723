"""With `budget=`, a loop is checkpointed. The gradient and the arguments are as without, in less memory."""

import copy
import re
import threading

import numba
import numpy as np
import pytest

import tripcount
from tests.gradients.test_kernels import allocated, v


def in_place(u, history, dt, steps):
    """The loop overwrites one argument, fills another, and may break. The end writes to the first too."""
    u[0] *= dt
    for t in range(steps):
        for i in range(1, u.size - t % 2):
            if u[i] > u[i - 1]:
                u[i] -= dt * u[i] * (u[i] - u[i - 1])
            else:
                u[i] = np.sin(u[i]) + dt
        history[t] = u[1] * u[2]
        if t > 35 and u[1] > 0:
            break
    u[2] *= u[3]
    return u[2] * history[5]


def with_temporaries(x, w, dt, steps):
    """The loop carries arrays that it allocates, and reads one that is freed after it."""
    bias, before = x * x, x.copy()
    for _ in range(steps):
        x, before = np.tanh(w @ x + dt * bias) - 0.5 * before, x
    return (x * before).sum()


def triangle(x, y, dt, steps):
    p = 1.0
    for t in range(steps):
        for i in range(t):
            p = np.cos(p * x[i] + dt * y[t])
    return p


CASES = {
    in_place: (v(30), np.zeros(60), 0.1, 60),
    with_temporaries: (v(9), v(9, 9, seed=1) - 1, 0.1, 40),
    triangle: (v(50), v(50, seed=1), 0.3, 50),
}


def least_budget(kernel, arguments):
    """A kernel's temporaries are measured only when its loop starts, so it may take two tries."""
    budget = 0
    for _ in range(3):
        try:
            tripcount.value_and_grad(kernel, (0, 1, 2), budget=budget)(*copy.deepcopy(arguments))
            return budget
        except tripcount.InputError as error:
            budget = int(re.search(r"needs at least (\d+)", str(error))[1])
    raise AssertionError(budget)


@pytest.mark.parametrize("kernel", CASES, ids=lambda kernel: kernel.__name__)
def test_every_budget_gives_the_same_gradient(kernel):
    after = copy.deepcopy(arguments := CASES[kernel])
    value, gradients = tripcount.value_and_grad(kernel, (0, 1, 2), budget=1 << 40)(*after)
    least, whole = (
        least_budget(kernel, arguments),
        next(iter(kernel._tripcount_gradients[0, 1, 2]._compiled.values())),
    )
    size = whole.plan.bytes.evaluate(whole.report.bind(*arguments))
    assert 0 < least < size / 4
    for budget in (least, least + 300, 2 * least, 4 * least, size - 1):
        given = copy.deepcopy(arguments)
        found = tripcount.value_and_grad(kernel, (0, 1, 2), budget=budget)(*given)
        assert found[0] == value
        assert all(np.allclose(*pair, rtol=1e-11, atol=0) for pair in zip(found[1], gradients, strict=True))
        assert all(np.array_equal(*pair) for pair in zip(given, after, strict=True))


def test_a_budget_that_is_too_small_is_refused_before_anything_is_written():
    given = copy.deepcopy(CASES[in_place])
    with pytest.raises(tripcount.InputError, match="the budget is 100 bytes"):
        tripcount.value_and_grad(in_place, (0, 1, 2), budget=100)(*given)
    assert np.array_equal(given[0], CASES[in_place][0])


def test_peak_memory_stays_inside_the_budget():
    @numba.njit(nogil=True)
    def waves(u, steps):
        for _ in range(steps):
            for i in range(u.size):
                u[i] = 1 - u[i] * u[i - 1]
        return u[0]

    u, budget, peaks = 0.1 * v(100_000), 8_000_000, []
    gradient = tripcount.grad(waves, budget=budget)
    gradient(u[:9].copy(), 2)
    before = allocated()
    (worker := threading.Thread(target=gradient, args=(u, 100))).start()  # whose whole tape is 80 MB or more
    while worker.is_alive():
        peaks.append(allocated() - before)
        worker.join(0.002)
    assert 0.8 * budget < max(peaks) - u.nbytes <= budget + 65_536  # which allows for Python's own


def test_a_loop_with_side_effects_is_refused_only_if_its_tape_does_not_fit():
    def noisy(x):
        total = 0.0
        for i in range(x.size):
            total += x[i] * np.random.random()
        return total

    gradient = tripcount.grad(noisy, budget=800)
    assert (gradient(np.ones(100)) < 1).all()
    with pytest.raises(tripcount.InputError, match="does not fit in the budget; cannot checkpoint"):
        gradient(np.ones(101))


def test_a_last_step_that_is_the_largest():
    def uneven(x, steps, big):
        t, j = x[0], 0
        while True:
            for _ in range(2 if j < steps else big):
                t = np.sin(t * x[1]) + x[0]
            if j >= steps:
                return t
            j += 1

    whole = tripcount.grad(uneven)(v(2), 3000, 200)
    assert np.allclose(tripcount.grad(uneven, budget=8000)(v(2), 3000, 200), whole)
