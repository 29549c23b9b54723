"""What the user says of normal runs sizes a cache, and a run that contradicts it still behaves as it did."""

import pytest

import tripcount
from tests.cli.helper import run
from tests.rewrite.helper import actions, rewritten
from tests.rewrite.test_loops import BELOW_N, at_random, loop

UNEVEN = loop(
    "add nsw i8 %i, %stride",
    BELOW_N,
    body="""%x = call i64 @input()
  %odd = trunc i64 %x to i1
  %stride = select i1 %odd, i8 %m, i8 3
  br label %latch""",
)
RETRIED = loop("add nsw i8 %at, 1", BELOW_N, body=at_random("retry")).replace(
    "latch:\n", "retry:\n  br label %latch\n\nlatch:\n  %at = phi i8 [ %i, %head ], [ -1, %retry ]\n"
)
# A stride that is not positive is an error, which is reported only after the loop.
FLAGGED = """
define i8 @f(i8 noundef %n, i8 noundef %m) {
entry:
  %is_bad = icmp slt i8 %m, 1
  br i1 %is_bad, label %bad, label %start

bad:
  br label %start

start:
  %status = phi i8 [ 1, %bad ], [ 0, %entry ]
  br label %head

head:
  %i = phi i8 [ 0, %start ], [ %next, %head ]
  %x = call i64 @input()
  %odd = trunc i64 %x to i1
  %stride = select i1 %odd, i8 %m, i8 3
  %next = add nsw i8 %i, %stride
  %more = icmp slt i8 %next, %n
  br i1 %more, label %head, label %end

end:
  ret i8 %status
}

declare i64 @input() memory(inaccessiblemem: readwrite)
"""


@pytest.mark.parametrize(
    ("text", "options"),
    [(UNEVEN, {"assume": "m > 0"}), (RETRIED, {"ignore_exits": "retry"}), (FLAGGED, {"success": 0})],
    ids=["assume", "ignore_exits", "success"],
)
def test_an_option_gives_a_bound_where_there_is_none(text, options):
    assert actions(tripcount.rewrite_for_enzyme(text)) == ["unchanged"]
    assert actions(rewritten(text, **options)) == ["bounded"]


def test_an_assumption_does_not_remove_the_condition_of_an_exact_count():
    text = loop("add i8 %i, %m", "icmp ult i8 %next, %n", attributes="mustprogress")
    assert rewritten(text, assume="m == 1").text == rewritten(text).text


def test_the_command_takes_the_options_and_refuses_those_that_fit_nothing():
    result = run("rewrite", "-", "--for=enzyme", "--assume", "m > 0", "--success", "0", input=UNEVEN)
    assert "bounded" in result.stderr
    result = run("rewrite", "-", "--for=enzyme", "--ignore-exit", "nowhere", input=UNEVEN, status=2)
    assert "nowhere" in result.stderr
