"""A count that starts from a join which is too large for a formula, and that has passed a limit."""

import pytest

import tripcount
from tests.counts.helper import assert_never_wrong


def tangle(name, start):
    """Give `%name` a formula of some hundreds of nodes."""
    steps = [f"%{name}0 = add i8 {start}, 1"]
    for k in range(5):
        steps += [
            f"%{name}d{k} = udiv i8 %{name}{k}, {k + 3}",
            f"%{name}{k + 1} = add i8 %{name}d{k}, %{name}{k}",
        ]
    return "\n".join([*steps, f"%{name} = xor i8 %{name}5, {start}"])


def function(second_test):
    return f"""define void @f(i8 %a, i8 %b, i8 %last, i8 %width, i8 %stop) {{
entry:
  {tangle("x", "%a")}
  {tangle("z", "%b")}
  %short = icmp slt i8 %x, %last
  br i1 %short, label %other, label %join
other:
  %still = icmp {second_test} i8 %z, %last
  br i1 %still, label %done, label %join
join:
  %y = phi i8 [ %x, %entry ], [ %z, %other ]
  %past = sub nsw i8 %y, %last
  %row = sdiv i8 %past, %width
  %any = icmp slt i8 %row, %stop
  br i1 %any, label %loop, label %done
loop:
  %i = phi i8 [ %row, %join ], [ %next, %loop ]
  %next = add nsw i8 %i, 1
  %more = icmp slt i8 %next, %stop
  br i1 %more, label %loop, label %done
done:
  ret void
}}"""


@pytest.mark.parametrize(("second_test", "is_early"), [("slt", True), ("sgt", False), ("ult", False)])
def test_only_a_limit_on_every_way_gives_a_total_on_entry(second_test, is_early):
    assert_never_wrong(text := function(second_test))
    report = tripcount.analyze(text)["f"]
    assert ("y" not in report.loops[0].total_trips.symbol_names) is is_early


def test_a_join_that_is_the_step():
    text = function("slt").replace("add nsw i8 %i, 1", "add nsw i8 %i, %y").replace("[ %row,", "[ 0,")
    assert_never_wrong(text)
    assert tripcount.analyze(text)["f"].loops[0].total_trips.kind != "unknown"


def test_a_negative_divisor_fails_the_condition():
    report = tripcount.analyze(function("slt"))["f"]
    total = report.loops[0].total_trips
    assert [total.evaluate(report.bind(9, 9, -128, width, 20)) for width in (3, -3)] == [20, None]
