"""Limits and counters that live in memory."""

import pytest

import tripcount
from tests.counts.helper import LEVELS, assert_never_wrong, compiled


def loop(body, arguments="ptr %p, ptr %q", declarations=""):
    """Counts up to the i8 at `p`, which it reads on every pass."""
    return f"""
{declarations}
define void @f({arguments}) {{
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %body ]
  %limit = load i8, ptr %p
  %more = icmp slt i8 %i, %limit
  br i1 %more, label %body, label %done
body:
  %item = getelementptr inbounds i8, ptr %q, i8 %i
  {body}
  %next = add nsw i8 %i, 1
  br label %loop
done:
  ret void
}}
"""


def count(text):
    assert_never_wrong(text)
    return tripcount.analyze(text)["f"].loops[0].backedge_taken


@pytest.mark.parametrize(
    "text",
    [
        loop(""),
        loop("store i8 0, ptr %item", "ptr noalias %p, ptr %q"),
        loop("%field = getelementptr i8, ptr %p, i64 1\n store i8 0, ptr %field"),
    ],
    ids=["no write", "noalias", "another field"],
)
def test_a_limit_that_nothing_writes_is_an_input(text):
    assert str(count(text)) == "Max(0, p[0])"
    assert tripcount.analyze(text)["f"].named_inputs["p[0]"].ir_name == "%limit"


def test_a_possible_overlap_is_a_condition_on_addresses():
    found = count(loop("store i8 0, ptr %item"))
    assert found.kind == "exact"
    assert [found.evaluate({"p[0]": 5, "p": p, "q": 100}) for p in (99, 100, 104, 105)] == [5, None, None, 5]


def test_a_write_to_the_limit_itself_is_followed():
    found = count(loop("%less = add nsw i8 %limit, -1\n store i8 %less, ptr %p"))
    assert [found.evaluate({"p[0]": n}) for n in (0, 1, 2, 9)] == [0, 1, 1, 5]


def test_a_wider_write_over_the_limit_leaves_it_unknown():
    assert count(loop("%wide = zext i8 %i to i16\n store i16 %wide, ptr %p")).kind != "exact"


@pytest.mark.parametrize(("effects", "kind"), [("", "bound"), ("memory(read)", "exact")])
def test_a_call_hides_the_limit_unless_it_cannot_write(effects, kind):
    text = loop("call void @g()", declarations=f"declare void @g() {effects}")
    assert tripcount.analyze(text)["f"].loops[0].backedge_taken.kind == kind


def test_a_volatile_limit_is_never_an_input():
    text = loop("").replace("load i8", "load volatile i8")
    assert tripcount.analyze(text)["f"].loops[0].backedge_taken.kind != "exact"


TABLE = """
@table = {linkage} [6 x i8] c"\\03\\01\\04\\01\\00\\09"
define void @f() {{
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %item = getelementptr inbounds i8, ptr @table, i64 %i
  %value = load i8, ptr %item
  %next = add nuw i64 %i, 1
  %more = icmp ne i8 %value, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}}
"""


@pytest.mark.parametrize(
    ("linkage", "start"), [("constant", "4"), ("global", "at most 6"), ("weak global", "unknown")]
)
def test_a_scan_of_a_global_is_run_or_bounded_by_its_size(linkage, start):
    report = tripcount.analyze(TABLE.format(linkage=linkage))["f"]
    assert str(report.loops[0].backedge_taken).startswith(start)


@pytest.mark.parametrize(
    ("array", "bound"),
    [
        ("alloca [6 x i8]", 6),
        ("alloca i16, i32 %n", 10),
        ("call ptr @make()", None),
        ("select i1 %either, ptr %small, ptr %p", None),
    ],
)
def test_a_scan_of_a_local_array_is_bounded_by_its_size(array, bound):
    start = f"%small = alloca [2 x i8]\n %table = {array}\n call void @fill(ptr %table)\n br label %loop"
    text = TABLE.format(linkage="global").replace("ptr @table", "ptr %table")
    text = text.replace("br label %loop", start, 1).replace("@f()", "@f(i32 %n, i1 %either, ptr %p)")
    report = tripcount.analyze(f"{text}\ndeclare ptr @make()\ndeclare void @fill(ptr)")["f"]
    count = report.loops[0].backedge_taken
    assert (None if count.kind == "unknown" else count.evaluate({"n": 5})) == bound


def test_a_store_that_walks_the_limits_own_object_is_a_condition():
    text = loop(
        "%byte = getelementptr inbounds i8, ptr %p, i8 %i\n %at = getelementptr i8, ptr %byte, i64 -6"
    )
    found = count(text.replace("%next = add", "store i8 100, ptr %at\n %next = add"))
    assert found.kind == "exact"
    assert [found.evaluate({"p[0]": size, "p": 100}) for size in (5, 6, 7)] == [5, 6, None]


def test_a_store_that_is_sure_to_hit_the_limit_gives_no_exact_count():
    found = count(loop("%at = getelementptr inbounds i8, ptr %p, i8 %i\n store i8 9, ptr %at"))
    assert found.kind != "exact" or found.evaluate({"p[0]": 5, "p": 100}) is None


VOLATILE = "void keep(volatile int *);\nvoid f(void) {{ volatile int i; {} for (i = 2; i < 9; i++) {}; }}"


@pytest.mark.parametrize("level", LEVELS)
def test_a_volatile_local_counts_if_the_caller_vouches_for_it(level):
    total = tripcount.analyze(compiled(VOLATILE.format("", ""), level))["f"].loops[0].total_iterations
    assert [total.evaluate({"quiet": flag}) for flag in (0, 1)] == [None, 7]


@pytest.mark.parametrize(("before", "body"), [("keep(&i);", ""), ("", "keep(&i)")])
def test_a_volatile_local_whose_address_is_known_has_no_count(before, body):
    report = tripcount.analyze(compiled(VOLATILE.format(before, body), "-O1"))["f"]
    assert report.loops[0].backedge_taken.kind == "unknown"


def test_a_walk_of_the_limits_own_object_that_has_no_bound_is_not_left_to_the_caller():
    source = """int get(void) __attribute__((pure));
    void f(char *s) { for (long i = 0, j = 8; i < s[0]; i++) s[j += get()] = 1; }"""
    assert "apart" not in tripcount.analyze(compiled(source, "-O1"))["f"].loops[0].backedge_taken.symbol_names
