"""Integer counters that are compared with a float."""

import ctypes
import math
import operator

import pytest

import tripcount

LOOP = """
define void @f({integer} %first, {real} %x) {{
entry:
  br label %loop
loop:
  %i = phi {integer} [ %first, %entry ], [ %next, %loop ]
  %next = add nsw {integer} %i, {step}
  %real = sitofp {integer} %i to {real}
  %stays = fcmp {predicate} {real} {operands}
  br i1 %stays, label %loop, label %done
done:
  ret void
}}"""
LIMITS = (0.0, -0.0, 1e-40, 0.5, 3.0, 3.25, -2.0, -2.75, 40.0, math.nan, math.inf, -math.inf)


def report_of(predicate, is_swapped=False, integer="i32", real="double"):
    step = 1 if (predicate[-2] == "l") != is_swapped else -1
    operands = "%x, %real" if is_swapped else "%real, %x"
    text = LOOP.format(integer=integer, real=real, step=step, predicate=predicate, operands=operands)
    return tripcount.analyze(text)["f"], step


def backedges(predicate, is_swapped, first, step, x, convert=float):
    """Run the loop. Return None if it goes on for long."""
    for k in range(100):
        sides = convert(first + k * step), x
        holds = getattr(operator, predicate[1:])(*(sides[::-1] if is_swapped else sides))
        if not (predicate[0] == "u" if math.isnan(x) else holds):
            return k
    return None


@pytest.mark.parametrize("is_swapped", [False, True])
@pytest.mark.parametrize("predicate", [kind + order for kind in "ou" for order in ("lt", "le", "gt", "ge")])
def test_a_narrow_counter_has_an_exact_count(predicate, is_swapped):
    report, step = report_of(predicate, is_swapped)
    count = report.loops[0].backedge_taken
    assert count.kind == "exact"
    for x in LIMITS:
        for first in (-5, 0, 3):
            if (truth := backedges(predicate, is_swapped, first, step, x)) is not None:
                assert count.evaluate(report.bind(first, x)) == truth, (first, x)


@pytest.mark.parametrize("predicate", ["olt", "ole", "ogt", "uge"])
def test_a_counter_that_is_rounded_is_bounded_where_rounding_is_harmless(predicate):
    report, step = report_of(predicate, real="float")
    count = report.loops[0].backedge_taken
    for x in (3.0, 7.5, 2.0**24 - 1, 2.0**24, 2.0**24 + 2, 2.0**28):
        first = int(x) - 20 * step
        truth = backedges(predicate, False, first, step, x, lambda i: ctypes.c_float(i).value)
        claim = count.evaluate(report.bind(first, x))
        assert claim == truth if x < 2**24 else claim is None or claim >= truth


def test_a_comparison_that_may_be_rearranged_is_not_followed():
    assert report_of("reassoc olt")[0].loops[0].backedge_taken.kind == "unknown"
