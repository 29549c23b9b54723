"""What becomes of each kind of loop, and the neighbours where an edit would change behaviour."""

import re

import pytest

import tripcount
from tests.rewrite.helper import actions, block, rewritten

DECLARATIONS = """
declare void @abort() noreturn
declare void @show(i64)
declare i64 @input() memory(inaccessiblemem: readwrite)
"""


def loop(
    step, test, *, body="", arguments="i8 noundef %n, i8 noundef %m", attributes="", start="0", flags=""
):
    """A loop of `%i` that is entered if n > 0. `body` may go to %fail or %early, and ends in the latch."""
    return f"""
define i8 @f({arguments}) {attributes} {{
entry:
  %enters = icmp sgt i8 %n, 0
  br i1 %enters, label %head, label %end

head:
  %i = phi i8 [ {start}, %entry ], [ %next, %latch ]
  %sum = phi i8 [ 0, %entry ], [ %total, %latch ]
  %total = add i8 %sum, %i
  {body or "br label %latch"}

latch:
  %next = {step}
  %more = {test}
  br i1 %more, label %head, label %end

fail:
  %shown = sext i8 %total to i64
  call void @show(i64 %shown)
  call void @abort()
  unreachable

early:
  ret i8 %sum

end:
  %result = phi i8 [ -1, %entry ], [ %total, %latch ]
  ret i8 %result
}}
{DECLARATIONS}"""


def at_random(target, chance=1):
    test = f"%x = call i64 @input()\n  %stop = icmp ult i64 %x, {chance}"
    return f"{test}\n  br i1 %stop, label %{target}, label %latch"


BELOW_N = "icmp slt i8 %next, %n"


@pytest.mark.parametrize("test", [BELOW_N, "icmp ne i8 %next, %n", "icmp ugt i8 %n, %i"])
def test_a_loop_that_enzyme_counts_is_left_as_it_is(test):
    text = loop("add i8 %i, 1", test, body=at_random("fail"))
    rewrite = tripcount.rewrite_for_enzyme(text)
    assert (rewrite.text, actions(rewrite), rewrite.flags) == (text, ["static"], ())


@pytest.mark.parametrize(
    ("step", "test", "is_static"),
    [
        (-2, "icmp ugt i8 %i, 1", True),
        (-3, "icmp ugt i8 %i, 1", False),
        (-3, "icmp sgt i8 %next, -126", True),
        (-3, "icmp sgt i8 %next, -127", False),
        (-3, "icmp sgt i8 %next, %m", False),
    ],
)
def test_enzyme_counts_a_fall_to_a_constant_only_if_no_step_can_wrap(step, test, is_static):
    text = loop(f"add i8 %i, {step}", test, start="%n", attributes="mustprogress")
    assert (actions(tripcount.rewrite_for_enzyme(text)) == ["static"]) == is_static


@pytest.mark.parametrize(
    ("step", "test", "start"),
    [
        ("add nsw i8 %i, 3", BELOW_N, "0"),
        ("add nsw i8 %i, -2", "icmp sge i8 %next, %m", "%n"),
        ("lshr i8 %i, 1", "icmp ne i8 %next, 0", "%n"),
        ("add nsw i8 %i, %m", BELOW_N, "0"),
    ],
)
def test_an_exact_count_becomes_the_only_test(step, test, start):
    rewrite = rewritten(loop(step, test, start=start, attributes="mustprogress"))
    assert actions(rewrite) == ["counted"] and not rewrite.flags
    assert "br i1 %tripcount.test, label %head, label %end" in rewrite.text
    assert "slow" not in rewrite.text


def test_a_loop_that_may_abort_needs_no_copy_if_its_test_is_proved_to_end_it():
    rewrite = rewritten(
        loop("add nsw i8 %i, 3", BELOW_N, body=at_random("fail")), ways=("returned", "aborted")
    )
    assert actions(rewrite) == ["counted"] and "slow" not in rewrite.text


@pytest.mark.parametrize("attributes", ["", "mustprogress"])
def test_a_count_is_not_trusted_of_a_visit_that_never_ends_normally(attributes):
    """With m = 0 the count is nonsense, and the run goes on until it aborts."""
    text = loop("add nsw i8 %i, %m", BELOW_N, body=at_random("fail"), attributes=attributes)
    rewrite = rewritten(text, ways=("returned", "aborted"))
    assert actions(rewrite) == ["counted"] and "tripcount.slow.head" in rewrite.text


def test_an_endless_run_stays_endless():
    rewrite = rewritten(loop("add i8 %i, 2", "icmp ne i8 %next, %m"), ways=("returned", "endless"))
    assert actions(rewrite) == ["counted"]


def test_where_a_condition_is_false_a_copy_that_enzyme_cannot_count_takes_over():
    rewrite = rewritten(loop("add i8 %i, %m", "icmp ult i8 %next, %n", attributes="mustprogress"))
    assert actions(rewrite) == ["counted"] and " if " in rewrite.outcomes[0].detail
    assert "freeze i1 %tripcount.slow.more" in block(rewrite.text, "tripcount.slow.latch")


@pytest.mark.parametrize(
    "leaves",
    [
        "%stop = icmp sge i8 %i, %m\n  br i1 %stop, label %early, label %latch",
        "switch i8 %i, label %latch [\n    i8 9, label %early\n    i8 5, label %early\n  ]",
    ],
)
def test_with_several_exits_the_last_iteration_is_peeled(leaves):
    rewrite = rewritten(loop("add nsw i8 %i, 1", BELOW_N, body=leaves, attributes="mustprogress"))
    assert actions(rewrite) == ["counted"] and not rewrite.flags and "slow" not in rewrite.text
    assert block(rewrite.text, "latch").endswith("br label %head")
    assert "%early" not in block(rewrite.text, "tripcount.body.head")


def test_a_bound_is_the_only_exit_that_enzyme_can_count_and_asks_for_the_flag():
    rewrite = rewritten(loop("add nsw i8 %i, 1", BELOW_N, body=at_random("early")))
    assert actions(rewrite) == ["bounded"] and rewrite.outcomes[0].detail == "at most n - 1"
    assert rewrite.flags == ("-enzyme-max-cache",)
    assert re.match("; .*-enzyme-max-cache", rewrite.text)
    assert "freeze i1 %more" in block(rewrite.text, "latch")
    assert tripcount.rewrite_for_enzyme(rewrite.text).flags == rewrite.flags


def test_a_bound_that_is_too_small_changes_nothing(monkeypatch):
    monkeypatch.setattr("tripcount.rewrite.planning.MOST_SLOTS", 4)
    monkeypatch.setattr("tripcount.rewrite.planning._FIRST_PASSES", 2)
    assert actions(rewritten(loop("add nsw i8 %i, 1", BELOW_N, body=at_random("early")))) == ["bounded"]


@pytest.mark.parametrize("attribute", ["convergent", "noduplicate"])
def test_a_loop_with_a_barrier_is_edited_only_if_that_needs_no_copy(attribute):
    barrier = f"call void @show(i64 0) {attribute}\n  "
    text = loop("add nsw i8 %i, 1", BELOW_N, body=barrier + at_random("early"))
    (outcome,) = tripcount.rewrite_for_enzyme(text).outcomes
    assert outcome.action == "unchanged" and attribute in outcome.detail
    rewrite = rewritten(loop("add nsw i8 %i, 3", BELOW_N, body=barrier + "br label %latch"))
    assert actions(rewrite) == ["counted"] and rewrite.text.count(attribute) == 1


@pytest.mark.parametrize("name", ["tripcount.addr", "tripcount.05"])
def test_a_variable_called_tripcount_is_no_sign_of_an_earlier_rewrite(name):
    text = loop("add nsw i8 %i, 3", BELOW_N).replace("%sum", f"%{name}")
    assert actions(rewritten(text)) == ["counted"]


def test_a_loop_without_a_bound_says_why():
    text = loop("add i8 %i, 1", "icmp ne i64 %x, 0", body="%x = call i64 @input()\n  br label %latch")
    rewrite = tripcount.rewrite_for_enzyme(text)
    assert rewrite.text == text and actions(rewrite) == ["unchanged"]
    assert "it has no bound" in rewrite.outcomes[0].detail


def test_an_input_that_may_be_poison_is_frozen():
    """The limit's code divides by m, which the original may never look at."""
    arguments = "i8 noundef %n, i8 range(i8 0, 6) %m"
    text = loop("add nsw i8 %i, %m", BELOW_N, body=at_random("fail", 7), arguments=arguments)
    assert "freeze i8 %m" in rewritten(text, ways=("returned", "aborted")).text


def test_a_count_that_sees_through_a_freeze_is_not_used_if_the_input_may_be_poison():
    def text(attribute):
        whole = loop(
            "add nsw i8 %i, 2", "icmp slt i8 %next, %k", arguments=f"i8 noundef %n, i8 {attribute} %m"
        )
        return whole.replace("entry:", "entry:\n  %k = freeze i8 %m")

    assert actions(rewritten(text("noundef"))) == ["counted"]
    assert actions(rewritten(text(""))) == ["unchanged"]


def test_a_count_may_use_a_value_from_one_arm_of_a_branch():
    text = loop("add nsw i8 %i, 2", "icmp slt i8 %next, %limit", attributes="mustprogress").replace(
        "entry:",
        """start:
  %asks = icmp sgt i8 %m, 4
  br i1 %asks, label %ask, label %entry
ask:
  %wide = call i64 @input()
  %asked = trunc i64 %wide to i8
  br label %entry
entry:
  %limit = phi i8 [ %asked, %ask ], [ %n, %start ]""",
    )
    assert actions(rewritten(text)) == ["counted"]


# Nests


def nest(before="", limit="%limit", inner="", arguments="ptr noundef %p", after=""):
    """for (i < n) { before; for (j < limit) { inner; x = x*x } after }"""
    return f"""
define i64 @f(i8 noundef %n, {arguments}) mustprogress {{
entry:
  br label %outer

outer:
  %i = phi i8 [ 0, %entry ], [ %i.next, %outer.latch ]
  %x = phi double [ 1.0, %entry ], [ %x.out, %outer.latch ]
  %sum = phi i64 [ 0, %entry ], [ %sum.out, %outer.latch ]
  {before}
  br label %guard

guard:
  {"%limit = load i8, ptr %p" if "%limit =" not in before else ""}
  %enters = icmp sgt i8 {limit}, 0
  br i1 %enters, label %inner, label %outer.latch

inner:
  %j = phi i8 [ 0, %guard ], [ %j.next, %inner ]
  %y = phi double [ %x, %guard ], [ %y.next, %inner ]
  %part = phi i64 [ %sum, %guard ], [ %part.next, %inner ]
  {inner}
  %y.next = fmul double %y, %y
  %part.next = add i64 %part, 1
  %j.next = add nsw i8 %j, 1
  %more = icmp slt i8 %j.next, {limit}
  br i1 %more, label %inner, label %outer.latch

outer.latch:
  %x.out = phi double [ %x, %guard ], [ %y.next, %inner ]
  %sum.out = phi i64 [ %sum, %guard ], [ %part.next, %inner ]
  {after}
  %i.next = add nsw i8 %i, 1
  %again = icmp slt i8 %i.next, %n
  br i1 %again, label %outer, label %end

fail:
  call void @abort()
  unreachable

end:
  ret i64 %sum.out
}}
{DECLARATIONS}"""


def test_an_invariant_load_of_an_inner_limit_is_hoisted():
    rewrite = rewritten(nest())
    assert actions(rewrite) == ["static", "counted"]
    assert "load i8, ptr %p" in block(rewrite.text, "entry")


def test_a_load_that_the_nest_overwrites_is_not_hoisted():
    rewrite = rewritten(nest(after="store i8 %i, ptr %p"))
    assert "load" not in block(rewrite.text, "entry")


def test_a_load_that_a_write_may_overlap_is_hoisted_behind_a_test():
    rewrite = rewritten(nest(arguments="ptr noundef %p, ptr noundef %q", after="store i8 3, ptr %q"))
    assert actions(rewrite) == ["static", "counted"]
    assert "ptrtoint ptr %q" in block(rewrite.text, "entry") and "tripcount.slow.inner" in rewrite.text


CHECKED = """%far = getelementptr i8, ptr %p, i64 %k
  %is_bad = icmp ugt i64 {}, 8
  br i1 %is_bad, label %fail, label %checked

checked:
  %limit = load i8, ptr %far"""


def test_a_load_behind_an_invariant_check_is_hoisted_behind_that_check():
    text = nest(CHECKED.format("%k"), arguments="ptr noundef %p, i64 noundef %k")
    rewrite = rewritten(text, ways=("returned", "aborted"))
    assert actions(rewrite) == ["static", "counted"]
    assert "load i8" in block(rewrite.text, "tripcount.guarded")


def test_a_load_behind_a_check_of_data_is_not_hoisted():
    before = "%datum = call i64 @input()\n  %mixed = or i64 %datum, %k\n  " + CHECKED.format("%mixed")
    rewrite = rewritten(nest(before, arguments="ptr noundef %p, i64 noundef %k"), ways=("aborted",))
    assert "tripcount.hoisted" not in rewrite.text


def test_a_dereferenceable_load_is_hoisted_past_anything_but_without_its_promises():
    before = "%datum = call i64 @input()\n  %limit = load i8, ptr %p, align 1, !noundef !{}"
    assert "hoisted" not in rewritten(nest(before)).text
    rewrite = rewritten(nest(before, arguments="ptr noundef dereferenceable(1) %p"))
    assert "%tripcount.hoisted.limit = load i8, ptr %p, align 1\n" in rewrite.text


def test_a_triangle_gets_the_cache_of_its_longest_row():
    rewrite = rewritten(nest(limit="%i"))
    assert actions(rewrite) == ["static", "bounded"] and "each pass" not in rewrite.outcomes[1].detail


def test_a_triangle_with_nothing_to_keep_is_left_as_it_is():
    text = nest(limit="%i").replace("fmul double %y, %y", "fadd double %y, 1.0")
    assert tripcount.rewrite_for_enzyme(text).text == text


def test_rows_that_double_are_not_all_given_the_longest():
    text = nest("%limit = shl nsw i8 1, %i")
    assert "bounded" not in actions(rewritten(text))


def test_an_inner_count_may_use_the_outer_iteration_number():
    text = nest(limit="%i").replace("fmul", "fadd").replace("%j, 1", "%j, 3")
    rewrite = rewritten(text)
    assert actions(rewrite) == ["static", "counted"] and "each pass of outer" in rewrite.outcomes[1].detail


def test_an_exit_from_an_inner_loop_is_not_the_last_word_on_the_outer_one():
    """Peeling the inner loop moves its exit into the outer one, where the run may pass it and abort."""
    leaves = """br label %inner

inner:
  %j = phi i8 [ 0, %head ], [ %j.next, %inner.latch ]
  %is_last = icmp sge i8 %i, %n
  br i1 %is_last, label %early, label %inner.latch

inner.latch:
  %j.next = add nsw i8 %j, 1
  %again = icmp slt i8 %j.next, %m
  br i1 %again, label %inner, label %after

after:
  """ + at_random("fail")
    text = loop("add nsw i8 %i, 1", "icmp eq i8 0, 0", body=leaves, attributes="mustprogress")
    text = text.replace("br i1 %more, label %head, label %end", "br label %head").replace(
        ", [ %total, %latch ]\n  ret", "\n  ret"
    )
    rewrite = rewritten(text, ways=("returned", "aborted"))
    assert actions(rewrite) == ["counted", "counted"] and "tripcount.last.head" in rewrite.text


# Paths that abort

FATAL = "define internal void @die() {\n  call void @abort()\n  unreachable\n}\n"


def test_a_call_that_cannot_return_is_followed_by_unreachable():
    text = loop("add i8 %i, 1", BELOW_N, body=at_random("early")) + FATAL
    rewrite = rewritten(text.replace("  ret i8 %sum", "  call void @die()\n  br label %end").replace(
        "[ -1, %entry ]", "[ -1, %entry ], [ 0, %early ]"), ways=("returned", "aborted"))  # fmt: skip
    assert actions(rewrite) == ["aborts", "static"]
    assert block(rewrite.text, "early") == "  call void @die()\n  unreachable"


def test_a_loop_on_the_way_to_an_abort_moves_to_a_function_of_its_own():
    talks = """fail:
  br label %talk

talk:
  %k = phi i8 [ %i, %fail ], [ %0, %talk ]
  %0 = add i8 %k, -1
  %wide = sext i8 %k to i64
  call void @show(i64 %wide)
  %1 = icmp sgt i8 %k, 0
  br i1 %1, label %talk, label %2

2:"""
    text = loop("add i8 %i, 1", BELOW_N, body=at_random("fail", 2)).replace("fail:", talks)
    rewrite = rewritten(text, ways=("returned", "aborted"))
    assert actions(rewrite) == ["aborts", "static"]
    assert "call void @f.tripcount.abort(i8 %i, i8 %total)\n  unreachable" in rewrite.text


def test_a_loop_on_the_way_to_a_return_stays():
    waits = """early:
  %again = call i64 @input()
  %done = icmp eq i64 %again, 0
  br i1 %done, label %out, label %early
out:"""
    rewrite = rewritten(loop("add i8 %i, 1", BELOW_N, body=at_random("early")).replace("early:", waits))
    assert actions(rewrite) == ["bounded", "unchanged"]


@pytest.mark.parametrize(("test", "is_capped"), [("%x", True), ("1", False)])
def test_a_count_is_capped_if_a_test_of_data_may_skip_its_loop(test, is_capped):
    text = f"""define void @f(i64 noundef %n, i64 noundef %m) mustprogress {{
entry:
  br label %outer
outer:
  %a = phi i64 [ 0, %entry ], [ %b, %latch ]
  %x = call i64 @input()
  %skips = icmp eq i64 {test}, 0
  br i1 %skips, label %latch, label %inner
inner:
  %i = phi i64 [ 0, %outer ], [ %next, %inner ]
  %next = add nsw i64 %i, 3
  %more = icmp slt i64 %next, %m
  br i1 %more, label %inner, label %latch
latch:
  %b = add nsw i64 %a, 1
  %again = icmp slt i64 %b, %n
  br i1 %again, label %outer, label %end
end:
  ret void
}}
{DECLARATIONS}"""
    rewrite = tripcount.rewrite_for_enzyme(text)
    assert actions(rewrite) == ["static", "counted"] and ("tripcount.slow.inner" in rewrite.text) == is_capped
