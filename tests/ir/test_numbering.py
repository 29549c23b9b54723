"""Users get their own names back."""

import pytest

from tests.ir.helper import named
from tripcount.ir.reader import read

GAPS = """
%7 = type { i32 }
declare i32 @value()
declare void @nothing(i32)

define void @first(i32 %0) {
  ret void
}

; define void @commented() {
  define i32 @f(%7, i32 %4, ptr %p) prefix { i32 } { i32 1 } {
  call i32 @value()                       ; the entry block is 5, and this is 6
  call void @nothing(i32 add (i32 ptrtoint (ptr @f to i32), i32 1))
  atomicrmw add ptr %p, i32 %6 monotonic  ; 7
  br label %20
20:
  %30 = phi i32 [ %7, %5 ], [ %41, %20 ]
  %41 = tail call i32 @value()
  %c = icmp eq i32 %41, %4
  br i1 %c, label %20, label %42
  ret i32 %30
}
"""


@pytest.mark.parametrize("one_line", [False, True])
def test_gaps_and_implicit_numbers(one_line):
    text = " ".join(line.partition(";")[0] for line in GAPS.splitlines()) + "\n" if one_line else GAPS
    function = read(text).functions["f"]
    assert list(function.blocks) == ["5", "20", "42"]
    values = named(function)
    assert list(values) == ["0", "4", "p", "6", None, "7", "30", "41", "c"]
    assert values["30"].labels == ("5", "20")
    assert values["30"].text == "%30 = phi i32 [ %7, %5 ], [ %41, %20 ]"
    assert function.blocks["20"].terminator.labels == ("20", "42")


def test_a_numbered_entry_label():
    assert list(read("define void @f() {\n9:\n  ret void\n}").functions["f"].blocks) == ["9"]


def test_a_quoted_number_is_not_the_number():
    text = """define i32 @f(i32 %0, i32 %"0", i32 %"1", i32 %"9") {
      %r = sub i32 %0, %"0"
      ret i32 %r
    }"""
    function = read(text).functions["f"]
    assert [argument.name for argument in function.arguments] == ["0", '"0"', "1", "9"]
    assert named(function)["r"].operands == function.arguments[:2]


def test_a_quoted_label_yields_only_to_another_label():
    text = 'define void @f(i32 %0) {\n  br label %"0"\n"0":\n  br label %"1"\n"1":\n  ret void\n}'
    assert list(read(text).functions["f"].blocks) == ["1", "0", '"1"']


def test_numbered_globals():
    module = read("""
        define ptr @2() { ret ptr @7 }
        @5 = alias i8, ptr @7
        @7 = global i8 1
        @"7" = global ptr @5
    """)
    assert module.defined == ("2",)
    assert list(module.variables) == ["7", '"7"']
    assert module.functions["2"].entry.terminator.operands[0].name == "7"
    assert module.variables['"7"'].initializer.name == "5"


def test_labels_survive_an_upgrade_that_adds_instructions():
    function = read("""
        declare <2 x i64> @llvm.x86.sse41.pmuldq(<4 x i32>, <4 x i32>)
        define i32 @f(<4 x i32> %0) {
          %2 = call <2 x i64> @llvm.x86.sse41.pmuldq(<4 x i32> %0, <4 x i32> %0)
          br label %3
        3:
          %4 = add i32 1, 2
          ret i32 %4
        }
    """).functions["f"]
    assert len(function.entry.instructions) > 2
    assert list(function.blocks) == ["1", "3"]
    assert function.blocks["3"].instructions[0].name == "4"
