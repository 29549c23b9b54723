"""Floats that are moved as bytes get their gradient or a clear error, and never a wrong one."""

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


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_copy_of_a_struct_with_two_kinds_of_float_is_refused(level):
    body = "struct { float a, b; double c; } *s = (void *)x; s[0] = s[1]; s[0].c *= s[0].c;"
    with pytest.raises(tripcount.InputError, match="double and float"):
        Native(in_c(body, level), ["x"])


def test_the_scalars_of_a_copied_struct_do_not_tell_what_its_array_holds():
    body = "struct { double v[2]; float w, u; } *s = (void *)x; s[0] = s[1];"
    with pytest.raises(tripcount.InputError, match="plain bytes"):
        Native(in_c(body, "-O2"), ["x"])
