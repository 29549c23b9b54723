"""What may be concluded from "the loop was left by this edge", and what may not."""

import pytest

import tripcount
from tests.counts.helper import assert_never_wrong

CHECKED = """
declare void @abort() noreturn
define i32 @f(i8 %n, i8 %size) {{
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %latch ]
  %more = icmp slt i8 %i, %n
  br i1 %more, label %check, label %done
check:
  %fits = icmp slt i8 %i, %size
  br i1 %fits, label %latch, label %fail
latch:
  %next = add nsw i8 %i, 1
  br label %loop
fail:
  {failure}
done:
  ret i32 0
}}
"""


def simple(test, update, before=""):
    return f"""
declare void @llvm.assume(i1)
define void @f(i8 %n, i8 %s) {{
entry:
  {before}
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %body ]
  %more = icmp {test} i8 %i, %n
  br i1 %more, label %body, label %done
body:
  %next = {update}
  br label %loop
done:
  ret void
}}
"""


def count(text, **options):
    assert_never_wrong(text, runs=60)
    return tripcount.analyze(text, **options)["f"].loops[0].backedge_taken


@pytest.mark.parametrize("failure", ["call void @abort()\n unreachable", "unreachable", "br label %fail"])
def test_a_doomed_exit_keeps_its_count_and_does_not_block_the_loop_s(failure):
    loop = tripcount.analyze(CHECKED.format(failure=failure))["f"].loop("loop")
    assert str(loop.backedge_taken) == "Max(0, n)"
    assert [(edge.target, edge.abnormal, str(edge.backedge_taken)) for edge in loop.exits] == [
        ("done", False, "Max(0, n)"),
        ("fail", True, "Max(0, size)"),
    ]


def test_an_error_return_is_normal_until_success_is_given():
    text = CHECKED.format(failure="ret i32 -1")
    assert str(count(text)) == "Max(0, Min(n, size))"
    assert str(count(text, success=0)) == "Max(0, n)"
    assert str(count(text, ignore_exits=["fail"])) == "Max(0, n)"


def test_a_doomed_loop_is_counted_and_totals_nothing():
    loop = tripcount.analyze(CHECKED.format(failure="ret i32 -1"), success=7)["f"].loops[0]
    assert loop.doomed
    assert str(loop.backedge_taken) == "Max(0, Min(n, size))"
    assert loop.total_trips.evaluate() == loop.total_iterations.evaluate() == 0


def test_leaving_shows_that_a_stride_is_positive():
    assert count(simple("slt", "add nsw i8 %i, %s")).condition_text == "True"


@pytest.mark.parametrize(
    ("stride", "unconditional"), [(1, True), (4, True), (64, True), (7, False), (100, False)]
)
def test_leaving_rules_out_a_lap_only_for_a_power_of_two(stride, unconditional):
    found = count(simple("ult", f"add i8 %i, {stride}"))
    assert found.kind == "exact"
    assert (found.condition_text == "True") == unconditional


def test_a_count_whose_condition_fails_gives_no_number():
    found = count(simple("ult", "add i8 %i, 100"))
    assert found.evaluate({"n": 200 - 256}) == 2
    assert found.evaluate({"n": 250 - 256}) is None


def test_an_assumption_removes_the_condition():
    guard = "%small = icmp ult i8 %n, 100\n call void @llvm.assume(i1 %small)"
    assert count(simple("ult", "add i8 %i, 100", guard)).condition_text == "True"
    assert count(simple("ult", "add i8 %i, 100"), assume=["0 <= n < 100"]).condition_text == "True"


def test_not_equal_may_pass_through_zero():
    assert count(simple("ne", "add i8 %i, -3")).evaluate({"n": 1}) == 85


@pytest.mark.parametrize("test", ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"])
@pytest.mark.parametrize("update", ["add i8 %i, 1", "add i8 %i, -1", "add nsw i8 %i, 2", "sub nsw i8 %i, %s"])
def test_every_predicate_up_and_down(test, update):
    assert count(simple(test, update)).kind == "exact"


def test_an_irreducible_cycle_is_reported_and_not_counted():
    report = tripcount.analyze("""
define void @f(i1 %c, i8 %n) {
entry:
  br i1 %c, label %a, label %b
a:
  %i = phi i8 [ 0, %entry ], [ %k, %b ]
  %more = icmp slt i8 %i, %n
  br i1 %more, label %b, label %done
b:
  %j = phi i8 [ 0, %entry ], [ %i, %a ]
  %k = add i8 %j, 1
  br label %a
done:
  ret void
}""")["f"]
    assert report.loops == []
    assert [cycle.entries for cycle in report.irreducible] == [("a", "b")]


def test_a_loop_that_cannot_be_left_is_not_entered_by_a_normal_run():
    text = """define void @f(i8 %n) {
    entry:
      %some = icmp ne i8 %n, 0
      br i1 %some, label %loop, label %done
    loop:
      %i = phi i8 [ 0, %entry ], [ %next, %loop ]
      %next = add i8 %i, 2
      %more = icmp ne i8 %next, 7
      br i1 %more, label %loop, label %done
    done:
      ret void
    }"""
    (loop,) = tripcount.analyze(text)["f"].loops
    assert (loop.backedge_taken.kind, loop.backedge_taken.evaluate()) == ("exact", 0)
    assert loop.backedge_taken.reason.startswith("the exit test is never true")
    assert loop.exits[0].backedge_taken.kind == "unknown"
    assert (loop.total_trips.kind, loop.total_trips.evaluate()) == ("exact", 0)
    assert_never_wrong(text)
