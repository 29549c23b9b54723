"""Adjoints follow whole floats through the shifts and masks that pack them into integers."""

import numpy as np
import pytest

import tripcount
from fuzz.gradients import Native
from tripcount.gradients.pieces import pieces_of


def packed(code):
    """Differentiate `code`, which makes %new of %old. Both hold two floats, and those of %new are squared."""
    text = f"""define void @f(ptr noalias %x) {{
      %old = load i64, ptr %x, align 8
      %first = load float, ptr %x
      {code}
      %pair = bitcast i64 %new to <2 x float>
      %squares = fmul <2 x float> %pair, %pair
      store <2 x float> %squares, ptr %x, align 8
      ret void
    }}"""
    shadow = np.array([1, 10], np.float32)
    Native(tripcount.analyze(text)["f"], ["x"]).call("_grad", [np.array([2, 3], np.float32)], {0: shadow})
    return shadow.tolist()


LOW = "%half = trunc i64 %old to i32 %low = zext i32 %half to i64"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("%new = lshr i64 %old, 32", [0, 6]),
        ("%new = shl i64 %old, 32", [40, 0]),
        ("%new = and i64 %old, -4294967296", [0, 60]),
        (f"{LOW} %new = mul i64 %low, 4294967297", [44, 0]),
        (f"{LOW} %new = or i64 %low, u0x3F80000000000000", [4, 0]),
        ("%new = call i64 @llvm.fshl.i64(i64 %old, i64 %old, i64 32)", [40, 6]),
        ("%new = call i64 @llvm.fshr.i64(i64 %old, i64 %old, i64 32)", [40, 6]),
        (f"{LOW} %up = shl i64 %low, 32 %down = lshr i64 %old, 32 %new = or i64 %up, %down", [40, 6]),
    ],
)
def test_whole_floats_are_followed(code, expected):
    assert packed(code) == expected


@pytest.mark.parametrize(
    "code",
    [
        "%new = and i64 %old, 9223372036854775807",
        "%new = and i64 %old, -65536",
        "%new = lshr i64 %old, 16",
        "%new = lshr i64 %old, 1",
        "%new = or i64 %old, 2147483648",
        "%new = xor i64 %old, 2147483648",
        "%down = lshr i64 %old, 32 %new = or i64 %old, %down",
        "%new = ashr i64 %old, 32",
    ],
)
def test_a_float_that_is_cut_or_changed_is_refused(code):
    with pytest.raises(tripcount.InputError, match="bits of a float"):
        packed(code)


def test_half_of_a_double_is_refused():
    text = """define double @f(double %x) {
      %bits = bitcast double %x to i64
      %high = and i64 %bits, -4294967296
      %rounded = bitcast i64 %high to double
      ret double %rounded
    }"""
    with pytest.raises(tripcount.InputError, match="bits of a float"):
        Native(tripcount.analyze(text)["f"], ["x"])


def test_a_float_that_is_moved_off_its_alignment_is_refused():
    text = """define void @f(ptr noalias %x, i64 %n) {
      %place = getelementptr float, ptr %x, i64 %n
      %bits = load i32, ptr %place
      %wide = zext i32 %bits to i64
      %word = shl i64 %wide, 16
      store i64 %word, ptr %x, align 8
      %next = getelementptr i64, ptr %x, i64 1
      store i64 %word, ptr %next, align 8
      %last = getelementptr float, ptr %x, i64 7
      %item = load float, ptr %last
      %square = fmul float %item, %item
      store float %square, ptr %place
      ret void
    }"""
    with pytest.raises(tripcount.InputError, match="bits of a float"):
        Native(tripcount.analyze(text)["f"], ["x"])


def test_a_function_that_is_named_like_an_opcode_is_no_shift():
    text = """declare i64 @shl.1(i64, i64)
    define i64 @f(i64 %x) { %y = call i64 @shl.1(i64 %x, i64 32)
      ret i64 %y }"""
    assert pieces_of(tripcount.analyze(text)["f"].function.entry.instructions[0]) is None
