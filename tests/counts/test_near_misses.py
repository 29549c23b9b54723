"""Loops that look countable in a way that they are not, and that the reference interpreter cannot run."""

import pytest

import tripcount


def analyze(limit, before="", inside="", arguments="", declarations=""):
    return tripcount.analyze(f"""
{declarations}
define void @f({arguments}) {{
entry:
  {before}
  br label %first
first:
  br label %loop
loop:
  %i = phi i32 [ 0, %first ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  {inside}
  %more = icmp slt i32 %i, {limit}
  br i1 %more, label %loop, label %done
done:
  ret void
}}""")["f"]


def test_undef_takes_the_other_arm_s_value_but_not_its_flag():
    before = """%ok = icmp slt i8 %x, 127
      br i1 %ok, label %some, label %join
    some:
      %y = add nsw i8 %x, 1
      br label %join
    join:
      %p = phi i8 [ undef, %entry ], [ %y, %some ]
      %positive = icmp sgt i8 %p, 0
      %both = and i1 %ok, %positive
      br i1 %both, label %done, label %go
    go:
      %n = select i1 %ok, i32 3, i32 9"""
    report = analyze("%n", before, arguments="i8 %x")
    assert [report.loops[0].backedge_taken.evaluate(report.bind(x)) for x in (-5, 127)] == [3, 9]


@pytest.mark.parametrize(("other", "kind"), [("inaccessiblemem: readwrite", "unknown"), ("none", "exact")])
def test_a_reading_call_sees_what_only_other_calls_can_write(other, kind):
    declarations = f"declare i32 @left() memory(read)\ndeclare void @other() memory({other})"
    report = analyze("%n", inside="%n = call i32 @left()\n call void @other()", declarations=declarations)
    assert report.loops[0].backedge_taken.kind == kind


def test_what_follows_setjmp_may_run_again():
    declarations = "declare i32 @mark() returns_twice"
    (loop,) = analyze("9", before="%again = call i32 @mark()", declarations=declarations).loops
    assert loop.backedge_taken.evaluate() == 9
    assert loop.total_trips.kind == "unknown"
    assert "more than once" in loop.total_trips.reason


def test_two_places_never_share_a_symbol():
    before = """%pa = getelementptr i32, ptr %p, i64 %a
      %pb = getelementptr i32, ptr %p, i64 %b
      %0 = load i32, ptr %pa
      %1 = load i32, ptr %pb
      %n = sub nsw i32 %1, %0"""
    report = analyze("%n", before, arguments="ptr %p, i64 %a, i64 %b")
    names = {found.ir_name: name for name, found in report.named_inputs.items()}
    assert report.loops[0].backedge_taken.evaluate({names["%0"]: 2, names["%1"]: 7}) == 5


@pytest.mark.parametrize(("flag", "frozen"), [("", "Max(0, x)"), ("nsw", "Max(0, n)")])
def test_freeze_is_seen_through_only_where_there_is_no_poison(flag, frozen):
    before = f"%y = add {flag} i32 %x, 5\n %z = sub i32 %y, 5\n %n = freeze i32 %z"
    assert str(analyze("%n", before, arguments="i32 %x").loops[0].backedge_taken) == frozen
