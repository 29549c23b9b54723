"""A callee's counts as its caller sees them."""

import pytest

import tripcount

COUNT_TO_M = """
  br label %head
head:
  %i = phi i32 [0, %start], [%next, %head]
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %i, %m
  br i1 %more, label %head, label %done
done:
  ret void
"""
FREEZES = f"define void @g(i32 %n) {{\nstart:\n  %m = freeze i32 %n {COUNT_TO_M}}}"
FREEZES_A_LOAD = f"""
define void @g(ptr %p) {{
start:
  %n = load i32, ptr %p
  %m = freeze i32 %n {COUNT_TO_M}}}"""
PASSES_ON = """
define void @between(i32 %n) {
entry:
  br label %spin
spin:
  %again = call i1 @coin()
  br i1 %again, label %spin, label %out
out:
  call void @g(i32 %n)
  ret void
}
declare i1 @coin()"""


def callee_loop(text, **options):
    return tripcount.analyze(text, **options)["f"].callee_loops[-1]


def passing_a_sum(callees, flag, use):
    return callee_loop(f"""{callees}
        define void @f(i32 %x, ptr %p) {{
          %sum = add {flag} i32 %x, 1
          {use}
          ret void
        }}""").total_trips


WAYS_TO_A_FREEZE = pytest.mark.parametrize(
    ("callees", "use"),
    [
        (FREEZES, "call void @g(i32 %sum)"),
        (FREEZES + PASSES_ON, "call void @between(i32 %sum)"),
        (FREEZES_A_LOAD, "store i32 %sum, ptr %p\n call void @g(ptr %p)"),
    ],
    ids=["argument", "two calls", "memory"],
)


@WAYS_TO_A_FREEZE
def test_poison_that_a_callee_freezes_may_be_any_number(callees, use):
    assert "x" not in passing_a_sum(callees, "nsw", use).symbol_names


@WAYS_TO_A_FREEZE
def test_a_callee_may_freeze_what_is_never_poison(callees, use):
    count = passing_a_sum(callees, "", use.replace("store i32 %sum", "store i32 %x").replace("%sum", "%x"))
    assert [count.evaluate({"x": x}) for x in (-3, 5)] == [1, 6]


def test_a_noundef_argument_is_not_poison():
    assert passing_a_sum(FREEZES, "nsw", "call void @g(i32 noundef %sum)").evaluate({"x": 5}) == 7


@pytest.mark.parametrize(("stored", "least"), [(-7, 0), (4, 5)])
def test_the_range_of_a_load_holds_only_if_it_runs(stored, least):
    loop = callee_loop(f"""
        define void @g(ptr %p) {{
        entry:
          %wanted = call i1 @coin()
          br i1 %wanted, label %start, label %done
        start:
          %m = load i32, ptr %p, !range !0 {COUNT_TO_M}}}
        define void @f(ptr %p) {{
          store i32 {stored}, ptr %p
          call void @g(ptr %p)
          ret void
        }}
        declare i1 @coin() memory(inaccessiblemem: readwrite)
        !0 = !{{i32 0, i32 100}}""")
    assert least <= loop.total_trips.evaluate() <= 5


def test_a_divisor_may_be_zero_if_its_load_does_not_run():
    loop = callee_loop(f"""
        define void @g(ptr %p, i1 %wanted) {{
        entry:
          br i1 %wanted, label %start, label %done
        start:
          %d = load i32, ptr %p, !range !0
          %m = udiv i32 50, %d {COUNT_TO_M}}}
        define void @f(ptr %p, i1 %wanted) {{
          store i32 0, ptr %p
          call void @g(ptr %p, i1 %wanted)
          ret void
        }}
        !0 = !{{i32 1, i32 100}}""")
    assert loop.total_trips.evaluate({"wanted": 0}) == 0


def test_an_exit_is_counted_in_runs_that_fail_too():
    loop = callee_loop(
        f"""
        define void @g(i32 %m) {{
        start: {COUNT_TO_M}}}
        define i32 @f(i1 %bad) {{
        entry:
          br i1 %bad, label %fail, label %join
        fail:
          br label %join
        join:
          %n = phi i32 [3, %entry], [9, %fail]
          %status = phi i32 [0, %entry], [1, %fail]
          call void @g(i32 %n)
          br label %spin
        spin:
          %again = call i1 @coin()
          br i1 %again, label %spin, label %out
        out:
          ret i32 %status
        }}
        declare i1 @coin()""",
        success=0,
    )
    assert loop.total_trips.evaluate({"bad": 0}) == 4
    assert [loop.exits[0].backedge_taken.evaluate({"bad": bad}) for bad in (0, -1)] == [3, 9]


THROWS = """
define void @g(i32 %m, i32 %limit) {
start:
  br label %head
head:
  %i = phi i32 [0, %start], [%next, %latch]
  %over = icmp eq i32 %i, %limit
  br i1 %over, label %throw, label %latch
latch:
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %i, %m
  br i1 %more, label %head, label %done
throw:
  call void @raise()
  unreachable
done:
  ret void
}
declare void @raise() noreturn
declare i32 @personality(...)
"""


@pytest.mark.parametrize("catches", [True, False])
def test_an_exit_that_throws_is_normal_if_the_caller_catches(catches):
    loop = callee_loop(f"""{THROWS}
        define void @f(i32 %n, i32 %limit) personality ptr @personality {{
          invoke void @g(i32 %n, i32 %limit) to label %out unwind label %pad
        pad:
          %thrown = landingpad {{ptr, i32}} catch ptr null
          {"br label %out" if catches else "resume {ptr, i32} %thrown"}
        out:
          ret void
        }}""")
    assert {each.target: each.abnormal for each in loop.exits} == {"throw": not catches, "done": False}
    assert loop.total_trips.evaluate({"n": 4, "limit": 9}) == (None if catches else 5)


@pytest.mark.parametrize("padding", range(4))
def test_a_callers_index_is_not_captured_by_a_sum_of_the_callee(padding):
    """Variables are numbered in each function, so for some padding the two indices have one number."""
    loop = callee_loop(f"""
        define void @g(i32 %n, i32 %unused, i32 %spare) {{
        entry:
          br label %outer
        outer:
          %k = phi i32 [1, %entry], [%k.next, %latch]
          %m = sdiv i32 %n, %k
          br label %head
        head:
          %i = phi i32 [0, %outer], [%next, %head]
          %next = add nsw i32 %i, 1
          %more = icmp slt i32 %i, %m
          br i1 %more, label %head, label %latch
        latch:
          %k.next = add nsw i32 %k, 1
          %again = icmp slt i32 %k, %n
          br i1 %again, label %outer, label %done
        done:
          ret void
        }}
        define void @f(i32 %n{"".join(f", i32 %pad{k}" for k in range(padding))}) {{
        entry:
          br label %loop
        loop:
          %j = phi i32 [1, %entry], [%j.next, %loop]
          call void @g(i32 %j, i32 0, i32 0)
          %j.next = add nsw i32 %j, 1
          %again = icmp slt i32 %j, %n
          br i1 %again, label %loop, label %done
        done:
          ret void
        }}""")
    expected = sum(j // k + 1 for j in range(1, 7) for k in range(1, j + 1))
    assert (loop.total_trips.kind, loop.total_trips.evaluate({"n": 6})) == ("exact", expected)


@pytest.mark.parametrize("is_sure", [True, False])
def test_a_total_is_not_in_a_load_that_may_not_run(is_sure):
    load = "%seen = load i32, ptr %p"
    report = tripcount.analyze(f"""{FREEZES_A_LOAD.replace("freeze i32 %n", "add i32 %n, 0")}
        declare void @fill(ptr)
        define void @f(ptr %p, i1 %c) {{
        entry:
          call void @fill(ptr %p)
          {load * is_sure}
          call void @g(ptr %p)
          br i1 %c, label %start, label %done
        start:
          {load * (not is_sure)}
          %m = add i32 %seen, 0 {COUNT_TO_M}}}""")["f"]
    (name,) = report.callee_loops[0].total_trips.symbol_names
    assert report.named_inputs[name].ir_name == ("%seen" if is_sure else None)
