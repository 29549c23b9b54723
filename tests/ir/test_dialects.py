"""IR from older and newer versions of LLVM."""

import random
import struct

import pytest

from tests.ir.helper import named, sample
from tripcount.errors import InputError
from tripcount.ir.floats import literal_for
from tripcount.ir.reader import read


def test_current_syntax_has_no_notes():
    assert read(sample("everything.ll") + "; i8* zext (\n").notes == ()


def test_llvm_13():
    module = read(sample("old.ll"))
    topics = ["typed pointers", "inrange", "asm goto", "elementtype", "constant expressions"]
    assert all(topic in note for topic, note in zip(topics, module.notes, strict=True))
    function = module.functions["old"]
    assert list(function.blocks) == ["0", "3", "4", "6"]
    assert function.blocks["3"].terminator.labels == ("4", "6")
    total = named(function)["5"].operands[0]
    assert (total.opcode, total.block, total.operands[1].value) == ("add", "0", 1)
    quotient = total.operands[0]
    assert (quotient.opcode, quotient.operands[0].opcode, quotient.operands[1].value) == (
        "udiv",
        "ptrtoint",
        5,
    )
    lane = named(function)["2"].operands[1]
    assert (lane.opcode, lane.operands[1].opcode, lane.operands[2].value) == ("insertelement", "zext", 1)


def test_new_names_avoid_the_users():
    text = """@g = global i8 0
        define i64 @f(i64 %const.expr.0) {
        entry: ; a comment
          %x = add i64 %const.expr.0, and (i64 ptrtoint (ptr @g to i64), i64 7)
          ret i64 %x
        }"""
    function = read(text).functions["f"]
    left, right = named(function)["x"].operands
    assert (left, right.opcode, list(function.blocks)) == (function.arguments[0], "and", ["entry"])


ADDRESS = "i64 ptrtoint (ptr @g to i64)"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (f"\n@h = global i64 shl ({ADDRESS}, i64 1)", 3, r"'shl \(...\)'.*outside a function"),
        (f"define i64 @f() {{\n  ret i64 sdiv (i64 1, {ADDRESS})\n}}", 3, "'sdiv .*trap"),
        (f"define i64 @f() {{\n  ret i64 sdiv ({ADDRESS}, i64 -1)\n}}", 3, "'sdiv .*trap"),
        (f"define {{i64}} @f() {{\n\n  ret {{i64}} {{i64 or ({ADDRESS}, i64 1)}}\n}}", 4, "'or .*struct"),
        (f"define i64 @f() {{\n  %x = add i64 1, or ({ADDRESS}, i64 1)\n  ret i64 %y\n}}", 4, "'%y'"),
        ("@x = global float 0.1\ndeclare void @f(b8)", 3, "b8"),
        ("@x = global float 1.0e39", 2, "floating point"),
    ],
)
def test_what_cannot_be_rewritten_is_refused_at_its_line(text, line, cause):
    with pytest.raises(InputError, match=cause) as error:
        read("@g = global i8 0\n" + text)
    assert error.value.line == line


@pytest.mark.parametrize(
    ("type", "new", "ours"),
    [
        ("float", "1.100000e+00", "0x3FF19999A0000000"),
        ("float", "f0x3F8CCCCD", "0x3FF19999A0000000"),
        ("float", "+inf", "0x7FF0000000000000"),
        ("float", "-qnan", "0xFFF8000000000000"),
        ("float", "+snan(0x1)", "0x7FF0000020000000"),
        ("float", "1.401300e-45", "0x36A0000000000000"),
        (
            "float",
            "1.00000005960464477539062500001",
            "0x3FF0000020000000",
        ),  # a tie, if rounded to double first
        ("double", "-inf", "0xFFF0000000000000"),
        ("double", "+nan(0x5)", "0x7FF8000000000005"),
        ("double", "f0x3FB999999999999A", "1.000000e-01"),
        ("double", "-0x1.8p+1", "-3.000000e+00"),
        ("half", "1.000000e-01", "0xH2E66"),
        ("bfloat", "f0x3FC0", "0xR3FC0"),
        ("x86_fp80", "3.0", "0xK4000C000000000000000"),
        ("x86_fp80", "f0x4000C000000000000001", "0xK4000C000000000000001"),
        ("fp128", "f0x40008000000000000000000000000001", "0xL00000000000000014000800000000000"),
    ],
)
def test_newer_float_literals(type, new, ours):
    module = read(f'@g = global {type} {new}, section "float 0.1"')
    assert f'global {type} {ours}, section "float 0.1"' in module.text
    assert "floating-point" in module.notes[0]


def test_decimals_round_to_the_float_that_they_were_printed_from():
    rng = random.Random(0)
    for _ in range(2000):
        (number,) = struct.unpack(">f", rng.randrange(0x7F800000).to_bytes(4))
        if literal := literal_for("float", f"{number:.8e}"):
            assert literal == "0x" + struct.pack(">d", number).hex().upper()


def test_target_memory():
    module = read("declare void @f() memory(readwrite, target_mem: none)")
    assert module.functions["f"].attributes["memory"] == "readwrite, target_mem0: none, target_mem1: none"
    assert "target_mem" in module.notes[0]


def test_mmx():
    assert read("declare x86_mmx @x86_mmx()").functions["x86_mmx"].return_type.text == "<1 x i64>"
