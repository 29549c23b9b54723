"""Each way of writing a loop in Python."""

import collections

import numba
import numpy as np
from numba import literal_unroll

from tests.kernels.counting import floats, integers, sample

Grid = collections.namedtuple("Grid", "rows step")


@sample((7,), (0,), (-3,), (1,))
def while_with_continue(n):
    i = total = 0
    while i < n:  # exact
        i += 1
        if i % 3 == 0:
            continue
        total += i
    return total


@sample((7, 3), (2, 9), (0, 0), (-1, 4))
def while_and_or(n, m):
    i = j = 0
    while i < n and i < m:  # exact
        i += 1
    while j < n or j < m:  # exact
        j += 1
    else:
        i += 1
    return i + j


@sample((7,), (0,), (1,))
def while_chained(n):
    i = 1
    while 0 < i < n:  # exact
        i += 2
    return i


@sample((7,), (0,), (1,))
def while_true(n):
    i = 0
    while True:  # exact
        i += 1
        if i >= n:
            break
    return i


@sample((6, 3), (0, 2), (1, 0))
def while_true_round_while(n, m):
    i = j = 0
    while True:  # exact
        while j < m:  # exact
            j += 1
        i, j = i + 1, 0
        if i > n:
            return i


@sample((4, 3), (0, 2), (3, 0))
def while_straight_in_while(n, m):
    i = j = 0
    while i < n:  # exact
        while j < m:  # exact
            j += 1
            if j == 2:
                continue
        i, j = i + 1, 0
    return i


@sample((7,), (0,))
def while_that_only_continues(n):
    i = 0
    while i < n:  # exact
        i += 1
        continue
    return i


# fmt: off
@sample((7, 9), (0, 1))
def odd_layouts(n, m):
    i = j = 0
    while i < n: i += 1  # exact  # noqa: E701
    while (  # exact
        j < n
        and j < m
    ):
        j += 1
    for _ in (  # exact
        range(n)
    ):
        j += 1
    return i + j
# fmt: on


@sample((9, 4), (3, 8), (0, 0))
def break_counts_the_last_start(n, m):
    for i in range(n):  # exact
        if i == m:
            break
    else:
        return -1
    return i


@sample((0, 10, 3), (10, 0, -3), (5, 5, 1), (3, -8, 2), (-7, 9, 4), (2, 9, -1), (9, 0, -3))
def ranges(start, stop, step):
    total = 0
    for i in range(start, stop, step):  # exact
        total += i
    for i in range(start, stop, -2):  # exact
        total += i
    return total


@sample((np.uint8(200), np.int32(5), np.uint64(3), True), (np.uint8(0), np.int32(-5), np.uint64(0), False))
def other_integers(small, signed, wide, flag):
    total = 0
    for _ in range(small):  # exact
        total += 1
    for _ in range(signed):  # exact
        total += 1
    for _ in range(wide):  # exact
        if flag:
            for _ in range(3):  # exact
                total += 1
    return total


@sample(((3, 4), Grid(5, 0.5), (floats(2), 1)), ((0, -1), Grid(0, 0.5), (floats(0), 1)))
def tuples(t, grid, pair):
    total = 0.0
    for _ in range(t[0]):  # exact
        for _ in range(t[1] + grid.rows):  # exact
            total += grid.step
    for value in pair[0]:  # exact
        total += value
    for member in t:  # exact
        total += member
    return total


@sample((floats(3, 4).T, floats(12)[::2]), (floats(2, 5).T, floats(9)[::-3]))
def layouts(a, x):
    total = 0.0
    for row in a:  # exact
        for i, value in enumerate(row[1:]):  # exact
            total += i * value
    for value, other in zip(x[::-1], a[0]):  # exact  # noqa: B905
        total += value * other
    for value in a.flat:  # exact
        total += value
    for i in range(a.size):  # exact
        total += i
    return total


@sample((integers(5, 6), integers(5, 12)[::2], integers(5, 2, 3), floats(3)))
def limits_in_arrays(sizes, spaced, table, out):
    for _ in range(sizes[1]):  # exact
        for _ in range(sizes[-1]):  # exact
            out[0] += 1
    for i in range(spaced.size):  # exact
        for _ in range(spaced[i]):  # exact
            out[1] += 1
    for _ in range(table[1, 2]):  # exact
        out[2] += 1


@sample((np.array([4, 2]),), (np.array([0, 7]),))
def limit_in_a_written_array(state):
    for _ in range(state[0]):  # exact
        state[0] += 1
    for _ in range(state[1]):  # exact
        state[1] = 0


@sample((5,), (0,))
def comprehensions(n):
    squares = np.array([i * i for i in range(n)])  # exact
    odd = [i for i in range(n) if i % 2]  # exact
    return squares.size + len(odd)


@numba.njit(inline="always")
def count_up(n):
    i = 0
    while i < n:  # exact x2
        i += 1
        if i == 2:
            continue
    return i


@numba.njit("int64(int8)")
def narrowed(n):
    return n


@sample((5,), (0,))
def inlined_by_numba(n):
    def inner(m):
        j = 0
        while j < m:  # exact
            j += 1
        return j

    return count_up(n) + count_up(2 * n) + inner(n + 1)


@numba.njit
def checked(value):
    if value > 1.0:
        raise KeyError("too large")
    return value


@sample((floats(9),), (floats(0),))
def catches(x):
    total = 0.0
    for i in range(x.size):  # exact
        try:
            total += checked(x[i])
        except Exception:
            total -= 1.0
    return total


@sample((floats(9),), (floats(0),))
def catches_outside(x):
    total = 0.0
    try:
        for i in range(x.size):  # bound
            total += checked(x[i])
    except Exception:
        total = -1.0
    return total


@sample((3,), (0,))
def recursive(n):
    total = 0
    for _ in range(n):  # unknown
        total += recursive(n - 1)
    return total


@numba.njit
def evens(n):
    for i in range(n):  # absent
        yield 2 * i


@sample((4,), (0,))
def over_a_generator(n):
    total = 0
    for value in evens(n):  # unknown
        total += value
    return total


@sample((4,), (3, 2), (2, -1))
def defaults(n, repeats=3):
    total = 0
    for _ in range(repeats):  # exact
        for _ in range(n):  # exact
            total += 1
    return total


@sample(((1, 2.0), 3))
def unrolled(mixed, n):
    total = 0.0
    for value in literal_unroll(mixed):  # exact
        for _ in range(n):  # exact x2
            total += value
    return total
