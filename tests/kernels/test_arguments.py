"""Whatever follows from the arguments is bound: computed numbers, objects, lists, and calls of ufuncs."""

import ctypes
import re

import numba
import numpy as np
import pytest
from numba.experimental import jitclass
from numba.typed import List

import tripcount
from tests.kernels.counting import floats, integers
from tripcount import InputError, analyze_kernel


def totals(report, *arguments, **keywords):
    bound = report.bind(*arguments, **keywords)
    counts = [loop.total_iterations for loop in report.loops if loop.from_source]
    names = set(map(str, bound))
    return [each.evaluate(bound) if names >= set(each.symbol_names) else None for each in counts]


def check(kernel, *calls):
    """The kernel returns the totals of its loops."""
    report = analyze_kernel(kernel, *calls[0])
    for arguments in calls:
        assert totals(report, *arguments) == list(kernel(*arguments))


# Computed symbols


def test_numbers_without_a_formula():
    def levels(n, radix, end, dt, x):
        a = b = c = d = 0
        for _ in range(int(np.log2(n))):
            a += 1
        for _ in range(radix ** (n % 5)):
            b += 1
        for _ in range(int(end / dt)):
            c += 1
        for _ in range(int(9 * np.sin(x[1])) if n > 8 else int(np.sqrt(n))):
            d += 1
        return a, b, c, d

    check(levels, (8, 3, 0.3, 0.1, floats(2)), (1000, 2, 1.0, 0.1, floats(3)), (1, 5, -1.0, 0.1, floats(2)))


def test_a_power_is_rounded_as_numba_rounds_it():
    def powers(h, k):
        a = b = 0
        for _ in range(int(h**3 / h**k) % 1000):
            a += 1
        for _ in range(int(np.ceil(np.float32(h) ** np.int32(k) * np.float32(1 / h) ** np.int32(k)))):
            b += 1
        return a, b

    check(numba.njit(powers), *[(h, k) for h in (0.1, 0.3, 1.1) for k in range(-2, 7)])


def test_a_function_is_rounded_as_the_c_library_rounds_it():
    def digits(n, base):
        a = b = 0
        for _ in range(int(np.log10(n) / np.log10(base))):
            a += 1
        for _ in range(int(np.sinh(np.arcsinh(n)))):
            b += 1
        return a, b

    # The functions of an int16 are those of single precision.
    check(numba.njit(digits), *[(np.int16(b**k), np.int16(b)) for b in (3, 5, 6, 7) for k in range(1, 6)])


def test_a_number_that_depends_on_the_optimiser_is_not_bound():
    def roots(k):
        for _ in range(int(8 ** (k / 3))):
            k += 1

    report = analyze_kernel(roots, 1)
    assert [totals(report, k) for k in (1, 2, 3)] == [[2], [None], [8]]


def test_a_power_that_numba_takes_in_floats_is_not_bound():
    def residue(n, k):
        for _ in range(n**k & 7):
            k += 1

    report = analyze_kernel(residue, 3, 1)
    assert [totals(report, *each) for each in ((3, 2**16), (3, 10**5), (-1, 10**5))] == [[1], [None], [1]]


def test_numbers_that_the_run_decides_are_not_bound():
    def overwritten(x, n):
        x[n] = 1.5
        for _ in range(int(9 * np.sin(x[0]))):
            x[1] *= 2

    def carried(x, n):
        t = 1.0
        for _ in range(n):
            t += x[0]
        for _ in range(int(np.sqrt(t))):
            x[1] *= 2

    def drawn(x, n):
        for _ in range(int(9 * np.random.random())):
            x[1] *= 2

    for kernel in (overwritten, carried, drawn):
        assert totals(analyze_kernel(kernel, np.ones(2), 0), np.ones(2), 1)[-1] is None


# Objects


@jitclass([("n", numba.int64), ("sizes", numba.int32[:]), ("u", numba.float64[::1])])
class Grid:
    def __init__(self, n, sizes, u):
        self.n, self.sizes, self.u = n, sizes, u


def grid(n, length=3):
    return Grid(n, integers(5, 2 * length).astype(np.int32)[::2], floats(length + 1))


def test_fields():
    def sweep(g):
        a = b = c = 0
        for _ in range(g.n):
            a += 1
            for i in range(g.u.size):
                g.u[i] *= 0.5
                b += 1
        for _ in range(g.sizes[1]):
            c += 1
        return a, b, c

    check(sweep, (grid(4),), (grid(0, 2),), (grid(7, 5),))


def test_a_field_that_is_assigned():
    def grow(g):
        g.n += 2
        a = 0
        for _ in range(g.n):
            a += 1
        return (a,)

    check(grow, (grid(4),), (grid(-9),))


def test_one_object_under_two_names():
    def grow(g, h):
        g.n += 2
        a = 0
        for _ in range(h.n):
            a += 1
        return a

    g = grid(4)
    assert totals(analyze_kernel(grow, g, grid(1)), g, g) in ([None], [6])


def test_a_field_that_overlaps_an_argument_is_refused():
    def reset(g, sizes):
        sizes[1] = 9
        for _ in range(g.sizes[1]):
            g.u[0] *= 2

    g = grid(4)
    with pytest.raises(InputError, match="overlap"):
        analyze_kernel(reset, g, grid(1).sizes).bind(g, g.sizes)


def test_typed_lists():
    def doubled(values):
        a = 0
        for i in range(len(values)):
            values[i] *= 2
            a += 1
        return (a,)

    def extended(values, others):
        values.append(1.0)
        total = 0.0
        for each in others:
            total += each
        return total

    check(doubled, (List([1.0, 2.0]),), (List([1.0] * 9),))
    values = List([1.0, 2.0])
    assert totals(analyze_kernel(extended, values, values), values, values) in ([None], [3])


def test_a_typed_list_is_laid_out_as_its_accessors_say():
    values = List([1.5, 2.5, 3.5])
    header = ctypes.c_void_p.from_address(values._opaque.data).value
    assert ctypes.c_int64.from_address(header).value == 3
    assert ctypes.POINTER(ctypes.c_double).from_address(header + 48)[1] == 2.5


# Ufuncs, stencils and keywords


def test_a_vectorized_function_is_counted_over_its_batch():
    @numba.vectorize(["float64(float64, int64)"])
    def geometric(ratio, terms):
        total = 0.0
        for _ in range(terms):
            total = total * ratio + 1
        return total

    assert totals(analyze_kernel(geometric, 0.5, 7), 1, np.int32(9)) == [9]
    assert totals(analyze_kernel(geometric, floats(5), 7), floats(3), 4) == [12]


def test_a_generalised_ufunc_is_counted_for_one_call_of_its_core():
    @numba.guvectorize(["void(float64[:], int64, float64[:])"], "(n),()->()")
    def moment(x, order, out):
        out[0] = 0.0
        for i in range(x.size * order):
            out[0] += x[i // order]

    report = analyze_kernel(moment, floats(4), 2)
    assert totals(report, integers(9, 5), 3) == totals(report, floats(5), 3, out=np.empty(())) == [15]
    with pytest.raises(InputError, match="not a batch"):
        report.bind(floats(2, 5), 3)
    with pytest.raises(InputError, match="out of the range of int64"):
        report.bind(floats(5), 2**70, out=None)


def test_a_stencil():
    report = analyze_kernel(numba.stencil(lambda a: a[-1, 0] * a[0, 2]), floats(9, 13))
    assert 20 * 31 in [loop.total_iterations.evaluate(report.bind(floats(21, 33))) for loop in report.loops]


def test_example_arguments_may_be_keywords():
    def smooth(x, kernel=2, steps=10):
        for _ in range(steps * kernel):
            x *= 0.5

    report = analyze_kernel(smooth, steps=3, kernel=5, x=floats(2))
    assert totals(report, floats(2), steps=4) == [8]


# What is printed


def test_a_report_speaks_of_the_source_and_of_its_example():
    def roots(x, following, site):
        for i in range(x.size):
            for j in range(i):
                x[i] *= x[j]
        while abs(x[0] * x[0] - 2) > 1e-9:
            x[0] = 0.5 * (x[0] + 2 / x[0])
        while site >= 0:
            site = following[site]

    report = analyze_kernel(roots, floats(43), np.array([2, -1, 1]), 0)
    assert re.search(r"\b903\b", str(report))
    assert not re.search(r"%[A-Za-z.$]|\b(phi|fcmp|icmp)\b|\bB\d", f"{report}{report.cache_plan()}")


def test_no_bound_holds_only_for_an_empty_array():
    def free_slot(table, slot):
        while table[slot] != 0:
            slot = (slot + 1) % table.size
        return slot

    assert analyze_kernel(free_slot, integers(5, 5), 2).loops[0].total_iterations.kind == "unknown"


def test_a_loop_over_zipped_slices_is_printed():
    def longest(indptr, data):
        most = 0.0
        for low, high in zip(indptr[:-1], indptr[1:]):  # noqa: B905, RUF007
            if high > low:
                most = max(most, data[low:high].sum())
        return most

    assert "longest" in str(analyze_kernel(longest, np.array([0, 2, 2, 5]), floats(5)))


def test_a_local_with_the_name_of_a_float_parameter():
    def decay(y, t, dt):
        t = round(t / dt)
        for _ in range(t):
            y = np.sin(y)
        return y

    report = tripcount.analyze_kernel(decay, 1.0, 2.0, 0.01)
    assert report.loops[0].total_iterations.evaluate(report.bind(1.0, 2.0, 0.01)) == 200


def test_bind_reads_no_array_that_a_record_argument_may_overwrite():
    def count(record, sizes):
        record.size = 9
        total = 0
        for _ in range(sizes[0]):
            total += 1
        return total

    table = np.full(3, 2, [("size", "i8"), ("weight", "f8")])
    report = tripcount.analyze_kernel(count, table[0], table["size"])
    with pytest.raises(tripcount.InputError, match="no value is given"):
        report.loops[0].total_iterations.evaluate(report.bind(table[0], table["size"]))
