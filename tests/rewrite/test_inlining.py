"""Callees with loops are inlined into loops, unless that would change a result or a derivative."""

import pytest

import tripcount
from tests.rewrite.helper import actions, block, rewritten

CALLEE = """
define internal i8 @g(ptr %p, i8 %m) {
  %slot = alloca i8
  store i8 %m, ptr %slot
  br label %1

1:
  %2 = phi i8 [ 0, %0 ], [ %3, %1 ]
  %3 = add nsw i8 %2, 2
  tail call void @may_throw(ptr %p)
  %4 = icmp slt i8 %3, %m
  br i1 %4, label %1, label %5

5:
  %6 = icmp sgt i8 %m, 9
  br i1 %6, label %7, label %8

7:
  ret i8 -1

8:
  %9 = load i8, ptr %slot
  ret i8 %9
}

declare void @may_throw(ptr)
declare void @show(i8)
declare i32 @personality(...)
"""
CALLER = """
define i8 @f(ptr %p, i8 noundef %n, i8 noundef %m) personality ptr @personality {
entry:
  br label %head

head:
  %i = phi i8 [ 0, %entry ], [ %next, %latch ]
  %first = call i8 @g(ptr nonnull align 1 %p, i8 3)
  %result = call i8 @g(ptr %p, i8 %m)
  br label %latch

latch:
  %both = add i8 %first, %result
  call void @show(i8 %both)
  %next = add nsw i8 %i, 1
  %more = icmp slt i8 %next, %n
  br i1 %more, label %head, label %end

end:
  ret i8 %both
}
"""
INVOKES = CALLER.replace(
    "call i8 @g(ptr %p, i8 %m)\n  br label %latch",
    """invoke i8 @g(ptr %p, i8 %m)
          to label %latch unwind label %pad

pad:
  %where = phi i8 [ %i, %head ]
  %thrown = landingpad { ptr, i32 }
          cleanup
  call void @show(i8 %where)
  resume { ptr, i32 } %thrown""",
)


@pytest.mark.parametrize("caller", [CALLER, INVOKES], ids=["call", "invoke"])
def test_each_call_becomes_a_copy_whose_loop_is_then_counted(caller):
    rewrite = rewritten(caller + CALLEE, ways=("returned", "thrown"))
    assert actions(rewrite) == ["inlined", "inlined", "static", "counted", "counted"]
    own = rewrite.text.partition("define internal")[0]
    assert "@g(" not in own and "tail" not in own
    assert block(own, "entry").count("alloca") == 2
    assert CALLEE in rewrite.text


def test_a_call_outside_loops_stays_and_its_callee_is_rewritten():
    text = "define i8 @f(ptr %p, i8 %m) {\n  %r = call i8 @g(ptr %p, i8 %m)\n  ret i8 %r\n}\n" + CALLEE
    assert [(each.function, each.action) for each in rewritten(text).outcomes] == [("g", "counted")]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("define internal i8 @g", "define weak i8 @g", "the linker may replace it"),
        ("@g(ptr %p, i8 %m) {", '@g(ptr %p, i8 %m) "enzyme_inactive" {', "Enzyme has its own rule"),
        ("declare void @show", "@__enzyme_inactivefn = global ptr @g\ndeclare void @show", "its own rule"),
        ("@g(ptr %p, i8 %m) {", '@g(ptr %p, i8 %m) "target-features"="+avx" {', "other options"),
        ("%slot = alloca i8", "%slot = alloca i8, i8 %m", "its own frame"),
        ("noundef %m) personality", "noundef %m) mustprogress personality", "may loop forever"),
        ("  ret i8 -1", "  %r = call i8 @g(ptr %p, i8 0)\n  ret i8 %r", "recursive"),
        ("br label %head\n\nhead:\n  %i = phi i8 [ 0, %entry ], [ %next, %latch ]\n",
         "br label %head\n\nhead:\n  %i = phi i8 [ 0, %entry ], [ %next, %latch ], [ 7, %skip ]\n"
         "  %skips = icmp eq i8 %i, 6\n  br i1 %skips, label %skip, label %calls\n"
         "skip:\n  br label %head\ncalls:\n",
         "not every iteration"),
    ],
)  # fmt: skip
def test_calls_that_must_stay(old, new, reason):
    assert old in CALLER + CALLEE
    outcomes = tripcount.rewrite_for_enzyme((CALLER + CALLEE).replace(old, new), "f").outcomes
    assert sum(reason in each.detail for each in outcomes) == 2
    assert "inlined" not in [each.action for each in outcomes]
