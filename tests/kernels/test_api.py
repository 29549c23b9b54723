import runpy
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numba import njit
from numba.experimental import jitclass
from numba.extending import intrinsic

import tripcount
from tests.kernels.counting import floats, integers
from tripcount import InputError, analyze_kernel


def triangle(a):
    total = 0.0
    for i in range(a.shape[0]):
        for j in range(i + 1):
            total += a[i, j]
    return total


def repeat(n, times=2):
    total = 0
    for _ in range(n * times):
        total += 1
    return total


def add(x, y, z):
    for i in range(x.size):
        x[i] = y[i] + z[i]


def totals(report, *arguments, **keywords):
    return [loop.total_iterations.evaluate(report.bind(*arguments, **keywords)) for loop in report.loops]


def whys(kernel, *arguments):
    loop = analyze_kernel(kernel, *arguments).loops[0]
    return {edge.why for edge in loop.exits if edge.abnormal}


def line_of(function, offset):
    return getattr(function, "py_func", function).__code__.co_firstlineno + offset


# Ways to give the types


@pytest.mark.parametrize(
    "signature",
    ["float64[:, ::1]", "f8(f8[:, :])", (numba.float64[::1, :],), numba.float64(numba.float64[:, :])],
)
def test_a_signature_stands_for_arguments(signature):
    report = analyze_kernel(triangle, signature=signature)
    assert report.loops[1].total_iterations.text == "a.shape[0]*(a.shape[0] + 1)/2"
    assert not report.callee_loops


def test_a_compiled_kernel_needs_no_types_and_declared_types_hold():
    kernel = njit("int64(int8, int8)")(repeat)
    for report in (analyze_kernel(kernel), analyze_kernel(kernel, 3, 4)):
        assert report.lowered.argument_types == (numba.int8, numba.int8)
        assert totals(report, 100, 3) == [300]
        with pytest.raises(InputError, match="int8, not 300"):
            report.bind(300, 1)


@pytest.mark.parametrize(
    ("kernel", "arguments", "signature", "message"),
    [
        (triangle, (), None, "has not been compiled"),
        (triangle, (1, 2), None, "too many"),
        (triangle, (object(),), None, "Numba has no type"),
        (triangle, (floats(2, 2),), "f8[:, :]", "not both"),
        (triangle, (), "f8, f8", "2 types"),
        (np.sin, (1.0,), None, "not ufunc"),
        (lambda n: (yield n), (1,), None, "generator"),
    ],
)
def test_mistakes_are_input_errors(kernel, arguments, signature, message):
    with pytest.raises(InputError, match=message):
        analyze_kernel(kernel, *arguments, signature=signature)


def test_a_kernel_that_does_not_compile_gets_one_line_and_its_place():
    with pytest.raises(InputError, match=r"cannot compile the kernel for \(int64\)") as caught:
        analyze_kernel(triangle, 3)
    assert (caught.value.file, caught.value.line) == (__file__, line_of(triangle, 2))
    assert "\n" not in str(caught.value)


def test_object_mode_is_refused():
    def partly(n):
        with numba.objmode(m="int64"):
            m = n
        return m + 1

    for kernel in (partly, numba.jit(forceobj=True)(repeat)):
        with pytest.raises(InputError, match="needs object mode"):
            analyze_kernel(kernel, 1)


def test_an_intrinsic_that_makes_invalid_ir_does_not_end_the_process():
    @intrinsic
    def broken(context):
        def lower(context, builder, signature, arguments):
            builder.append_basic_block("unfinished")
            return context.get_constant(numba.int64, 0)

        return numba.int64(), lower

    with pytest.raises(InputError, match="cannot compile"):
        analyze_kernel(lambda: broken())


def test_a_kernel_may_ask_for_a_literal():
    report = analyze_kernel(lambda n: [i for i in range(numba.literally(n))], 3)  # noqa: C416
    assert totals(report, 3) == [3]
    with pytest.raises(InputError, match="analysed for n"):
        report.bind(4)


def test_facts_speak_of_the_users_names():
    report = analyze_kernel(repeat, 1, 1, assume=["0 <= n", "n < 100", "times == 1"])
    assert report.loops[0].total_iterations.text in ("n", "n*times")
    assert len(analyze_kernel(triangle, floats(1, 1), assume="a.shape[0] > 3").assumptions) == 1
    with pytest.raises(InputError, match="did you mean 'times'"):
        analyze_kernel(repeat, 1, 1, assume=["time > 0"])


# What is left alone


def test_nothing_of_the_users_is_compiled_cached_or_run(tmp_path):
    file = tmp_path / "cached.py"
    file.write_text(
        "import numba, numpy as np\n"
        "@numba.njit(cache=True)\n"
        "def size(x): return np.ones(x.size + 1).size\n"
        "@numba.njit(cache=True)\n"
        "def kernel(x):\n"
        "    for i in range(size(x)):\n"
        "        x[0] += 1\n"
    )
    scope, x = runpy.run_path(str(file)), np.zeros(2)
    settings = dict(vars(numba.config))
    assert totals(analyze_kernel(scope["kernel"], x), x)[-1] == 3
    assert scope["kernel"].signatures == scope["size"].signatures == []
    assert not x.any() and not list(tmp_path.rglob("*.nb?"))
    assert dict(vars(numba.config)) == settings
    njit(scope["kernel"].py_func.__globals__["size"].py_func)(x)  # Numba's own overloads still compile


def test_threads_may_analyse_and_compile_at_once():
    with ThreadPoolExecutor(3) as pool:
        reports = [pool.submit(analyze_kernel, triangle, floats(2, 2)) for _ in range(3)]
        compiled = pool.submit(njit(repeat), 4)
    assert [totals(report.result(), floats(4, 4)) for report in reports] == [[4, 10]] * 3
    assert compiled.result() == 8


def test_a_compiled_kernel_keeps_the_globals_that_it_was_compiled_with():
    scope = {"LIMIT": 3}
    exec("def kernel(n):\n    for _ in range(LIMIT):\n        n += 1\n    return n", scope)
    kernel = njit(scope["kernel"])
    kernel(0)
    scope["LIMIT"] = 9
    assert totals(analyze_kernel(kernel), 0) == [kernel(0)] == [3]
    assert totals(analyze_kernel(kernel.py_func, 0), 0) == [9]


@pytest.mark.parametrize("release", ["0.61.2", "0.69.0rc1"])
def test_another_release_of_numba_is_refused_in_one_line(release, monkeypatch):
    monkeypatch.setattr(numba, "__version__", release)
    with pytest.raises(
        InputError, match=rf"^kernels need Numba 0.66 to 0.68, and {release[:4]} is installed$"
    ):
        tripcount.analyze_kernel(repeat, 1)


# Exits


@njit
def positive(value):
    if value < 0:
        raise KeyError("negative", value)
    return value


def test_abnormal_exits_name_their_exceptions():
    def kernel(x, n):
        for i in range(n):
            if i == 7:
                raise AssertionError
            x[i] = np.empty(i).size / positive(x[i])

    expected = {"AssertionError", "KeyError", "MemoryError", "ValueError", "ZeroDivisionError"}
    found = {name for why in whys(kernel, floats(3), 3) for name in why.split()[1::2]}
    assert expected - {"ValueError"} <= found <= expected


def test_options_decide_which_exits_there_are():
    def kernel(x, y):
        for i in range(x.size):
            x[i] /= y[i]

    arguments = floats(2), floats(2)
    assert whys(kernel, *arguments) == {"raises ZeroDivisionError"}
    assert whys(njit(error_model="numpy")(kernel), *arguments) == set()
    assert whys(njit(error_model="numpy", boundscheck=True)(kernel), *arguments) == {"raises IndexError"}


def test_a_caught_exception_is_no_abnormal_exit():
    def kernel(x):
        for value in x:
            try:
                positive(value)
            except Exception:
                value = -1.0
            if value == -1.0:
                raise OverflowError

    found = " ".join(whys(kernel, floats(2)))
    assert "OverflowError" in found and "KeyError" not in found


# Loops


def test_generated_loops_are_at_the_line_that_caused_them():
    def kernel(a):
        b = np.sin(a) + 1.0
        return np.sqrt(b.sum()) ** 2

    report = analyze_kernel(kernel, floats(2, 3))
    assert not any(loop.from_source for loop in report.loops)
    assert [loop.location.line for loop in report.loops] == [line_of(kernel, i) for i in (1, 1, 2, 2)]
    assert totals(report, floats(4, 5))[:2] == [4, 20]


def test_a_callees_loop_is_at_its_own_line_once_for_each_call():
    inner = njit(repeat)

    def kernel(n):
        first = inner(n)
        return first + inner(n, 5)

    report = analyze_kernel(kernel, 1)
    assert [loop.location.line for loop in report.loops] == [line_of(repeat, 2)] * 2
    assert [loop.location.inlined_at.line for loop in report.loops] == [line_of(kernel, i) for i in (1, 2)]
    assert [loop.callees for loop in report.loops] == [("repeat",)] * 2
    assert totals(report, 3) == [6, 15]


def test_a_callees_declared_types_convert_its_arguments():
    narrow = njit("int64(uint8, uint8)")(repeat)
    assert totals(analyze_kernel(lambda n: narrow(n, 1), 1), 259) == [3]


def test_stencils_ufuncs_and_jitclasses_can_be_called():
    @jitclass([("n", numba.int64)])
    class Counter:
        def __init__(self):
            self.n = 0

        def advance(self, steps):
            for _ in range(steps):
                self.n += 1

    smooth, double = numba.stencil(lambda a: a[-1] + a[1]), numba.vectorize(lambda value: 2 * value)

    def kernel(x):
        Counter().advance(double(smooth(x)).size + 1)

    report = analyze_kernel(kernel, floats(3))
    assert totals(report, floats(9))[-3:] == [7, 9, 10]
    assert not report.unseen_calls


# Binding


def test_bind_takes_defaults_and_keywords():
    report = analyze_kernel(repeat, 1)
    assert (totals(report, 4), totals(report, 4, times=3), totals(report, times=1, n=5)) == ([8], [12], [5])


@pytest.mark.parametrize(
    "arguments", [(), (1.0,), (floats(4),), (integers(3, 2, 2),), (floats(3, 3).T,), (floats(2, 2), 1)]
)
def test_bind_refuses_arguments_that_the_report_is_not_about(arguments):
    with pytest.raises(InputError):
        analyze_kernel(triangle, floats(2, 2)).bind(*arguments)


def test_bind_refuses_overlap_only_with_a_written_array():
    x, y = floats(8), floats(8)
    report = analyze_kernel(add, signature="f8[:], f8[:], f8[:]")
    assert report.assumptions == ("x does not overlap y or z",)
    assert totals(report, x, y, y) == [8]
    assert totals(report, x[::2], x[1::2], y) == [4]
    with pytest.raises(InputError, match="x and z overlap"):
        report.bind(x[:4], y, x[3:])


def test_an_array_in_a_list_is_not_taken_to_be_apart():
    def kernel(sizes, others):
        others[0][0] = 9
        for _ in range(sizes[0]):
            pass

    sizes = np.array([2])
    assert "sizes" not in analyze_kernel(kernel, sizes, [sizes]).loops[0].total_iterations.symbol_names
    assert totals(analyze_kernel(kernel, sizes, (sizes.copy(),)), sizes, (sizes.copy(),)) == [2]


def test_arguments_are_found_by_the_users_names():
    report = analyze_kernel(lambda x, pair: x[0] + pair[0], floats(1), (1.0, floats(1)))
    assert report.ir_arguments(["x", "pair"]) == ["x.data", "pair[0]", "pair[1].data"]
    with pytest.raises(InputError, match="did you mean 'pair'"):
        report.ir_arguments(["pairs"])
