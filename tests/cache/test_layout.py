"""Offsets, indices, when sizes are known, and budgets."""

import pytest

import tripcount
from tests.cache.helper import loop, prove, reals, size
from tripcount import InputError

SQUARE = "%r = fmul double %v, %v; store double %r, ptr %px"


def nest(outer_test, inner_start, inner_test, before="", between=""):
    """A product over `x[j]` in two loops. `%c` is where the inner one last ended."""
    return tripcount.analyze(f"""
        define double @f(ptr noalias %x, ptr noalias %sizes, i64 %n, i64 %m) {{
        entry:
          {before}
          br label %outer
        outer:
          %i = phi i64 [0, %entry], [%i.next, %latch]
          %c = phi i64 [0, %entry], [%j, %latch]
          %p = phi double [1.0, %entry], [%q, %latch]
          %go = {outer_test}
          br i1 %go, label %start, label %done
        start:
          {between}
          br label %inner
        inner:
          %j = phi i64 [{inner_start}, %start], [%j.next, %body]
          %q = phi double [%p, %start], [%r, %body]
          {inner_test}
          br i1 %more, label %body, label %latch
        body:
          %px = getelementptr inbounds double, ptr %x, i64 %j
          %v = load double, ptr %px
          %r = fmul double %q, %v
          %j.next = add nsw i64 %j, 1
          br label %inner
        latch:
          %i.next = add nsw i64 %i, 1
          br label %outer
        done:
          ret double %p
        }}""")["f"]


COUNTED = "icmp slt i64 %i, %n"


def test_entries_are_aligned_and_adjacent():
    report = loop(
        "%f = load float, ptr %py; %g = fmul float %f, %f; %h = call float @llvm.fabs.f32(float %g);"
        "store float %h, ptr %py; %w = fsub double %v, 1.0; %b = call double @llvm.fabs.f64(double %w);"
        "%k = call double @drand48(); %r = fmul double %b, %k; store double %r, ptr %px",
        rest="declare double @drand48()",
    )
    plan, at = report.cache_plan(), {"n": 9}
    found = [(each.bits, each.offset.evaluate(at), each.bytes.evaluate(at)) for each in plan.entries]
    assert found == [(64, 0, 72), (32, 72, 36), (1, 108, 2)]
    assert (plan.bytes.evaluate(at), plan.alignment, list(plan.inputs)) == (110, 8, ["n"])
    assert size(report, n=-3) == 0


def test_a_loop_with_only_a_bound_keeps_its_count_and_exit():
    report = loop(f"{SQUARE}; %c = fcmp ogt double %v, 1.4; br i1 %c, label %done, label %on; on:")
    plan = prove(report, [0.5, 0.7, 1.1, 1.45, 0.6], [0.0] * 5, 5, 0.0)
    assert [entry.kind for entry in plan.entries] == ["value", "trips", "exit"]
    assert (plan.bytes.kind, size(report)) == ("bound", 649)


def test_a_shared_cursor_takes_a_running_counter():
    test = """%room = icmp slt i64 %j, %m
        %ps = getelementptr inbounds i64, ptr %sizes, i64 %j
        %row = load i64, ptr %ps
        %mine = icmp eq i64 %row, %i
        %more = and i1 %room, %mine"""
    plan = prove(nest(COUNTED, "%c", test), reals(8), [0, 0, 1, 3, 3, 3, 4, 9], 5, 7)
    assert plan.entries[0].index is None
    assert "cursor" in [entry.kind for entry in plan.entries]
    assert plan.bytes.evaluate({"n": 1000, "m": 1000}) < 40_000


def test_a_size_from_memory_is_stored_for_the_reverse_pass():
    before = "%w = load i64, ptr %sizes\n store i64 0, ptr %sizes"
    plan = prove(nest(COUNTED, "0", "%more = icmp slt i64 %j, %w", before), reals(4), [3], 4, 0)
    assert "size" in [entry.kind for entry in plan.entries]
    assert plan.entries[0].sized == "entry"


def test_a_size_that_is_computed_is_known_later():
    before = "%first = load double, ptr %x\n %s = call double @llvm.exp.f64(double %first)\n"
    before += "%w = fptosi double %s to i64"
    plan = prove(nest(COUNTED, "0", "%more = icmp slt i64 %j, %w", before), [1.2, 0.5, 0.9], [0], 4, 0)
    assert (plan.entries[0].sized, plan.entries[0].sized_when) == ("later", "in entry, once w is known")
    assert not plan.inputs["w"].known_at_entry


def test_an_entry_that_must_grow_says_why_and_by_how_much():
    plan = prove(nest("fcmp olt double %p, 20.0", "0", "%more = icmp slt i64 %j, %m"), [1.2, 1.5], [0], 0, 2)
    entry = plan.entries[0]
    assert (entry.sized, entry.offset.kind, plan.bytes.kind) == ("grows", "unknown", "unknown")
    assert "by Max(0, m) slots on each entry to inner" in entry.sized_when
    assert "floating-point" in plan.bytes.reason
    with pytest.raises(InputError, match="no count"):
        plan.checkpointing(1000, {"m": 2})


def test_a_scalable_vector_has_a_slot_for_each_lane():
    wide = "<vscale x 2 x double>"
    plan = loop(f"%u = load {wide}, ptr %px; %r = fmul {wide} %u, %u; store {wide} %r, ptr %px").cache_plan()
    (entry,) = plan.entries
    assert (entry.bits, entry.alignment) == (64, 8)
    for vscale in (1, 4):
        assert plan.bytes.evaluate({"n": 10, "vscale": vscale}) == 160 * vscale
        assert entry.index.evaluate({"k1": 3, "vscale": vscale}) == 6 * vscale


class TestBudget:
    @pytest.fixture
    def plan(self):
        return nest(COUNTED, "0", "%more = icmp slt i64 %j, %m").cache_plan()

    def test_a_tape_that_fits_needs_no_schedule(self, plan):
        found = plan.checkpointing(8000, {"n": 100, "m": 10})
        assert (found.fits, found.recomputation, found.peak_bytes, list(found.schedule())) == (
            True,
            1,
            8000,
            [],
        )

    def test_snapshots_fill_the_room_beside_one_step(self, plan):
        found = plan.checkpointing(80 + 3 * 8 + 7, {"n": 100, "m": 10})
        assert (found.fits, found.feasible, found.loop, found.steps) == (False, True, "outer", 100)
        assert (found.step_bytes, found.snapshot_bytes, found.snapshots) == (80, 8, 3)
        assert found.state == ("%p",)
        assert found.forward_steps == 100 + 7 * 100 - 210
        assert sum(action.kind == "reverse" for action in found.schedule()) == 100

    def test_the_least_budget_is_the_least_that_works(self, plan):
        at = {"n": 100, "m": 10}
        least = plan.checkpointing(0, at).least_budget
        assert [plan.checkpointing(least + more, at).feasible for more in (-1, 0)] == [False, True]
        assert plan.checkpointing(least, at).peak_bytes == least

    def test_a_step_is_sized_by_the_largest(self):
        plan = nest(COUNTED, "0", "%more = icmp sle i64 %j, %i").cache_plan()
        assert plan.checkpointing(2000, {"n": 100}).step_bytes == 800

    def test_snapshots_of_an_overwritten_array_save_nothing(self):
        found = loop(SQUARE).cache_plan().checkpointing(100, {"n": 1000})
        assert (found.feasible, found.loop, found.least_budget) == (False, None, 8000)

    def test_the_size_of_a_snapshot_can_be_given(self):
        assert loop(SQUARE).cache_plan().checkpointing(100, {"n": 1000}, snapshot_bytes=10).snapshots == 9

    @pytest.mark.parametrize("budget", [-1, 2.5, "2GiB"])
    def test_bad_budgets(self, plan, budget):
        with pytest.raises(InputError, match="budget"):
            plan.checkpointing(budget, {"n": 100, "m": 10})
