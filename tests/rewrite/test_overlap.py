"""An overlap check covers the writes of every run, even one that goes past an outer count and then aborts."""

import pytest

import tripcount
from tests.rewrite.helper import rewritten

# With an odd n, the outer loop misses its limit, and writes on until it has changed the inner one.
NEST = """
define i8 @g(i8 noundef %n, ptr noundef %p, ptr noundef %q) {
entry:
  br label %outer

outer:
  %i = phi i8 [ 0, %entry ], [ %i.next, %latch ]
  %cell = phi ptr [ %q, %entry ], [ %cell.next, %latch ]
  br label %inner

inner:
  %j = phi i8 [ 0, %outer ], [ %j.next, %inner ]
  %x = phi double [ 2.0, %outer ], [ %x.next, %inner ]
  %x.next = fmul double %x, %x
  store i8 3, ptr %cell
  %limit = load i8, ptr %p
  %j.next = add i8 %j, 1
  %more = icmp ne i8 %j.next, %limit
  br i1 %more, label %inner, label %check

check:
  %is_changed = icmp eq i8 %j, 2
  br i1 %is_changed, label %fail, label %latch

latch:
  %cell.next = getelementptr inbounds i8, ptr %cell, i64 1
  %i.next = add i8 %i, 2
  %again = icmp ne i8 %i.next, %n
  br i1 %again, label %outer, label %end

fail:
  call void @abort()
  unreachable

end:
  ret i8 %j
}

define i8 @f(i8 noundef %m) {
  %buffer = alloca [64 x i8]
  %p = getelementptr i8, ptr %buffer, i64 20
  store i8 1, ptr %p
  %small = and i8 %m, 7
  %n = add i8 %small, 1
  %result = call i8 @g(i8 %n, ptr %p, ptr %buffer)
  ret i8 %result
}

declare void @abort() noreturn
"""


@pytest.mark.parametrize(("n", "wanted"), [(4, 0), (40, 0), (42, None), (5, None)])
def test_the_condition_of_an_exit_is_false_where_an_outer_loop_may_not_end(n, wanted):
    report = tripcount.analyze(NEST)["g"]
    (edge,) = report.loop("inner").exits
    in_memory = {symbol: 1 for symbol, each in report.inputs.items() if not each.is_argument}
    assert edge.backedge_taken.kind == "exact"
    assert edge.backedge_taken.evaluate({**in_memory, **report.bind(n, 4116, 4096)}) == wanted


def test_a_limit_that_is_hoisted_behind_such_a_check_is_not_trusted_in_those_runs():
    assert "ptrtoint ptr %q" in rewritten(NEST, ways=("returned", "aborted")).text
