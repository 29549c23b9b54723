"""Lengths that are joined as NumPy broadcasts them, through trees, branches and loops."""

import random

import pytest

import tripcount
from tests.counts.helper import assert_never_wrong

DECLARATIONS = "declare i8 @llvm.smin.i8(i8, i8)\ndeclare i8 @llvm.smax.i8(i8, i8)\n"


def join(name, a, b):
    return f"""
  %{name}.min = call i8 @llvm.smin.i8(i8 {a}, i8 {b})
  %{name}.max = call i8 @llvm.smax.i8(i8 {a}, i8 {b})
  %{name}.any = icmp sgt i8 %{name}.min, 0
  %{name} = select i1 %{name}.any, i8 %{name}.max, i8 0"""


def counting(name, limit, before):
    return f"""
  br label %{name}
{name}:
  %{name}.i = phi i8 [ 0, %{before} ], [ %{name}.next, %{name} ]
  %{name}.next = add nsw i8 %{name}.i, 1
  %{name}.more = icmp slt i8 %{name}.next, {limit}
  br i1 %{name}.more, label %{name}, label %{name}.end
{name}.end:"""


def stepping(body, x, y, counted, mask=3):
    """A loop that carries `%x` and `%y`, with an inner loop and a later one that count to lengths."""
    rest = join("last", "%either", "%y") + counting("inner", counted, "merge")
    return f"""{DECLARATIONS}
define void @f(i8 %a0, i8 %b0, i8 %c0, i8 %n0, i1 %flag) {{
entry:
  %a = and i8 %a0, {mask}
  %b = and i8 %b0, 3
  %c = and i8 %c0, 3
  %n = and i8 %n0, 7
  br label %outer
outer:
  %k = phi i8 [ 0, %entry ], [ %k.next, %inner.end ]
  %x = phi i8 [ %a, %entry ], [ {x}, %inner.end ]
  %y = phi i8 [ %b, %entry ], [ {y}, %inner.end ]
  %goes = icmp slt i8 %k, %n
  br i1 %goes, label %body, label %after
body:{body}
  br i1 %flag, label %arm, label %merge
arm:
  br label %merge
merge:
  %either = phi i8 [ %p, %arm ], [ %x, %body ]{rest}
  %k.next = add nsw i8 %k, 1
  br label %outer
after:{counting("later", "%x", "after")}
  ret void
}}"""


def inner_total(text):
    return tripcount.analyze(text)["f"].loop("inner").total_trips


def test_a_length_that_is_joined_with_the_same_others_is_invariant():
    total = inner_total(stepping(join("p", "%x", "%y") + join("q", "%y", "%p"), "%p", "%q", "%q"))
    assert total.kind == "exact" and total.evaluate({"a0": 1, "b0": 3, "n0": 5}) == 15


def test_a_length_that_settles_in_the_second_iteration():
    total = inner_total(stepping(join("p", "%x", "%y") + join("q", "%y", "%c"), "%p", "%q", "%p"))
    assert total.kind == "exact" and total.evaluate({"a0": 1, "b0": 1, "c0": 3, "n0": 5}) == 13


def test_a_leaf_that_changes_is_not_taken_to_be_fixed():
    text = stepping("\n  %q = sub i8 3, %k" + join("p", "%x", "%q"), "%p", "%y", "%p")
    assert_never_wrong(text)


@pytest.mark.parametrize("seed", range(16))
def test_random_joins_are_never_wrong(seed):
    rng, values, body = random.Random(seed), ["%x", "%y", "%x", "%y", "%a", "%c", "1"], ""
    for name in "pqr":
        body += join(name, rng.choice(values[:4] + values[7:]), rng.choice(values))
        values.append(f"%{name}")
    x, y, counted = (rng.choice(["%x", "%y", "%p", "%q", "%r", "%either", "%last"]) for _ in range(3))
    assert_never_wrong(stepping(body, x, y, counted, mask=rng.choice((3, 3, -125))), runs=40)
