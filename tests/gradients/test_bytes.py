"""Floats that are moved as bytes get their gradient or a clear error, and never a wrong one."""

import subprocess
import sys

import numpy as np
import pytest

import tripcount
from fuzz.gradients import Native
from tests.cache.helper import in_c
from tests.gradients.helper import gradient

ALIGNED, PACKED = (np.dtype([("tag", "i4"), ("v", "f8")], align=each) for each in (True, False))


@pytest.mark.parametrize("type_", ["[16 x i8]", "[2 x i64]", "{i64, i64}", "{i64, double}", "<2 x i64>"])
def test_an_aggregate_of_integers_moves_adjoints(type_):
    text = f"""define void @f(ptr noalias %x, ptr noalias %y) {{
      %later = getelementptr double, ptr %x, i64 2
      %both = load {type_}, ptr %later, align 8
      store {type_} %both, ptr %x, align 8
      %first = load double, ptr %x
      %square = fmul double %first, %first
      store double %square, ptr %x
      store <2 x double> zeroinitializer, ptr %later, align 8
      ret void
    }}"""
    made = Native(tripcount.analyze(text)["f"], ["x"])
    assert gradient(made, [2.0, 3.0, 5.0, 7.0], [0.0]).tolist() == [0, 0, 10, 1]


def test_a_copy_that_starts_between_floats():
    body = """struct { int a, b; double v[2]; } p, q; p.b = 1;
        for (i = 0; i < n; i++) p.v[i] = x[i];
        __builtin_memcpy(&q.b, &p.b, 20);
        for (i = 0; i < n; i++) x[i] = q.v[i] * p.v[i];"""
    assert gradient(Native(in_c(body, "-O0"), ["x"]), [2.0, 3.0], [0.0], 2, 0.0).tolist() == [4, 6]


def with_records(dtype):
    def kernel(x):
        records = np.empty(3, dtype)
        for i in range(3):
            records[i].tag, records[i].v = i, x[i]
        records[0] = records[1]
        copy = records.copy()
        return copy[0].v * copy[1].v * copy[2].v

    return kernel


def by_bytes(x):
    y = np.empty(3)
    y.view(np.uint8)[:] = x.view(np.uint8)
    return y[0] * y[1] * y[2]


def test_records_are_assigned_and_copied():
    assert tripcount.grad(with_records(ALIGNED))(np.array([2.0, 3.0, 5.0])).tolist() == [0, 30, 9]


@pytest.mark.parametrize("kernel", [by_bytes, with_records(PACKED)])
def test_pieces_of_floats_are_refused(kernel):
    with pytest.raises(tripcount.InputError, match=r"in pieces|a part of a float"):
        tripcount.grad(kernel)(np.array([2.0, 3.0, 5.0]))


MIXED = np.dtype([("v", "f8", 2), ("w", "f4"), ("u", "f4")])
LEVELS = pytest.mark.parametrize("level", ["-O0", "-O2", "-O2 -fno-strict-aliasing"])


def mixed_adjoints(statements, level, seeds, n=0):
    """Differentiate statements on the structs `s`, whose items are all 3."""
    body = f"struct {{ double v[2]; float w, u; }} *s = (void *)x, r; {statements}"
    made, shadows = Native(in_c(body, level), ["x"]), np.array(seeds, MIXED)
    made.call("_grad", [np.full(len(seeds), 3, MIXED), np.zeros(1), n, 0.0], {0: shadows})
    return [[*each["v"], each["w"], each["u"]] for each in shadows]


@LEVELS
@pytest.mark.parametrize(
    "copy", ["s[0] = s[1]", "r = s[1]; s[0] = r", "__builtin_memmove(s, s + 1, n * sizeof r)"]
)
def test_a_copy_of_a_struct_with_two_kinds_of_float(copy, level):
    statements = f"{copy}; s[0].v[0] *= s[0].v[1] * s[0].w * s[0].u;"
    found = mixed_adjoints(statements, level, [((1, 2), 4, 8), ((3, 5), 7, 9)], n=1)
    assert found == [[0, 0, 0, 0], [30, 34, 38, 44]]


@LEVELS
def test_a_copy_that_ends_inside_a_struct(level):
    statements = "__builtin_memcpy(s, s + 2, n); s[0].v[0] *= s[1].v[0] * s[0].v[1] * s[0].w * s[0].u;"
    seeds = [((0, 2), 4, 8), ((3, 5), 7, 9), ((1, 1), 1, 1), ((1, 1), 1, 1)]
    assert mixed_adjoints(statements, level, seeds, n=32) == [
        [0] * 4,
        [0, 5, 7, 9],
        [1, 3, 5, 9],
        [4, 1, 1, 1],
    ]


@LEVELS
@pytest.mark.parametrize("use", ["", "s[0].w *= 1.5f;"])
def test_an_adjoint_moves_through_bytes_of_no_known_type(use, level):
    found = mixed_adjoints(f"s[0] = s[1]; {use}", level, [((0.1, 0.3), 0, 8), ((0, 0), 0, 0)])
    assert found == [[0, 0, 0, 0], [0.1, 0.3, 0, 8]]


def test_two_adjoints_are_not_added_in_bytes_of_no_known_type():
    """The array once passed for floats, like the fields after it."""
    in_c("")  # this skips the test if there is no clang
    script = """from tests.gradients.test_bytes import mixed_adjoints
mixed_adjoints("s[0] = s[1]; s[0].w *= s[0].w;", "-O2", [((1, 2), 0, 0), ((3, 5), 0, 0)])"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.returncode < 0 and "two adjoints meet in bytes that are only copied" in ended.stderr


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_copy_of_a_union_of_two_kinds_of_float_is_refused(level):
    body = "union { float a[4]; double c[2]; } *s = (void *)x; s[0] = s[1]; s[n].c[0] *= s[n + 1].a[1];"
    with pytest.raises(tripcount.InputError, match="double and float"):
        Native(in_c(body, level), ["x"])


def test_a_fill_does_not_hide_the_offsets():
    statements = "s[0] = s[1]; __builtin_memset(s + 2, 0, sizeof r); s[0].w *= s[0].w;"
    found = mixed_adjoints(statements, "-O2", [((0.1, 0.3), 1, 0), ((0, 0), 0, 0), ((1, 1), 1, 1)])
    assert found == [[0] * 4, [0.1, 0.3, 6, 0], [0] * 4]


def two_as_one(x, reuses):
    z = np.empty_like(x)
    z.view(np.float64)[0] = x.view(np.float64)[0]
    return z[0] * (x[0] if reuses else z[1])


def test_a_double_that_carries_two_floats_is_moved_but_not_added_to():
    x, gradient = np.array([2, 3], np.float32), tripcount.grad(two_as_one)
    assert gradient(x, False).tolist() == [3, 2]
    with pytest.raises(tripcount.InputError, match="two adjoints meet"):
        gradient(x, True)


def test_a_repeated_lane_that_carries_two_floats_is_refused():
    text = """define void @f(ptr noalias %x, ptr noalias %y) {
      %one = load <1 x double>, ptr %x
      %two = shufflevector <1 x double> %one, <1 x double> poison, <2 x i32> zeroinitializer
      %four = bitcast <2 x double> %two to <4 x float>
      %square = fmul <4 x float> %four, %four
      store <4 x float> %square, ptr %x, align 8
      ret void
    }"""
    with pytest.raises(tripcount.InputError, match="repeats a lane"):
        Native(tripcount.analyze(text)["f"], ["x"])


def test_a_copy_that_is_split_claims_no_more_alignment_than_it_had():
    """A vector that is loaded from an address that is no multiple of 16 once ended the process."""
    text = """define void @f(ptr noalias %x, ptr noalias %y) {
      %local = alloca [3 x double], align 16
      %odd = getelementptr double, ptr %x, i64 1
      call void @llvm.memcpy.p0.p0.i64(ptr align 16 %local, ptr align 8 %odd, i64 24, i1 false)
      %pair = load <2 x double>, ptr %local, align 16
      %squares = fmul <2 x double> %pair, %pair
      store <2 x double> %squares, ptr %local, align 16
      call void @llvm.memcpy.p0.p0.i64(ptr align 8 %odd, ptr align 16 %local, i64 24, i1 false)
      ret void
    }"""
    made = Native(tripcount.analyze(text)["f"], ["x"])
    assert gradient(made, [1.0, 2.0, 3.0, 4.0], [0.0]).tolist() == [1, 4, 6, 1]
