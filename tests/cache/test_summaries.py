"""What a call tree costs, and what a plan does not depend on."""

import gc
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from types import FunctionType, ModuleType

import pytest

import tripcount
from reference.reverse.inputs import ir_call
from reference.reverse.proof import Proof
from tests.cache.helper import looping
from tests.cache.programs import call_tree
from tests.cache.test_calls import LIBRARY, program
from tripcount.arith.context import Context
from tripcount.cache import tapes
from tripcount.cache.body import Body
from tripcount.counts.analysis import Analysis
from tripcount.memory.alias import Aliasing
from tripcount.scev import ScalarEvolution
from tripcount.summaries.program import Program

OPTIONS = ({}, {"no_overlap": True}, {"active": ["x"]})
QUESTIONS = [(name, number) for name in "fgh" for number in range(len(OPTIONS))]
SINE = looping(
    "void @sine(ptr %p, i64 %n)",
    "%at = &%p; %v = load double, ptr %at;"
    "%w = call double @llvm.sin.f64(double %v); store double %w, ptr %at",
)


def doubling(depth, **options):
    """Return the top of a tree in which each function calls the next twice, down to a loop."""
    names = ["sine", *(f"g{level}" for level in range(depth))]
    levels = [
        f"define void @{name}(ptr %p, i64 %n) {{\n"
        + f"call void @{callee}(ptr %p, i64 %n)\n" * 2
        + "ret void\n}"
        for callee, name in pairwise(names)
    ]
    return tripcount.analyze("\n".join([SINE, *levels]), **options)[names[-1]]


def test_a_call_tree_has_a_few_plans_for_each_function():
    plan = doubling(40).cache_plan()
    assert plan.bytes.kind == "exact"
    assert plan.bytes.evaluate({"n": 3}) == 8 * 3 * 2**40
    assert len(plan.callees) <= 2 * 40


def test_frames_within_frames_give_the_right_gradient():
    report = doubling(6)
    assert report.cache_plan().callees
    assert Proof(report.cache_plan(), ir_call(report, [0.7, 1.2], 2)).holds()


def test_a_small_tree_is_inlined_and_so_is_a_larger_one_with_more_effort():
    assert not doubling(2).cache_plan().callees
    assert not doubling(6, effort=4).cache_plan().callees


@pytest.mark.usefixtures("summaries")
def test_json_lists_each_callees_plan_once():
    stored = json.loads(doubling(12).cache_plan().to_json())
    assert len(stored["callees"]) <= 2 * 12
    for plan in (stored, *stored["callees"]):
        calls = [entry for entry in plan["entries"] if entry["kind"] == "call"]
        assert bool(calls) == (plan["name"] != "sine")
        assert all(entry["name"] == f"call({stored['callees'][entry['callee']]['name']})" for entry in calls)


@pytest.mark.usefixtures("summaries")
def test_a_budget_checkpoints_a_loop_whose_callee_is_not_inlined():
    head = "void @f(ptr noalias %x, i64 %n)"
    plan = tripcount.analyze(looping(head, "call void @square(ptr %x, i64 10)") + LIBRARY)["f"].cache_plan()
    found = plan.checkpointing(800, {"n": 1000})
    assert plan.callees
    assert (found.tape_bytes, found.steps, found.step_bytes, found.snapshot_bytes) == (
        80_000,
        1000,
        80,
        80 + 8,
    )
    assert found.peak_bytes <= 800


@pytest.mark.usefixtures("summaries")
@pytest.mark.parametrize("stage", ["__init__", "plan"])
def test_a_failure_in_a_callee_costs_only_the_tapes_that_need_it(monkeypatch, stage):
    original = getattr(tapes.Planner, stage)

    def failing(planner, first, *rest):
        if (first if stage == "__init__" else planner.body).function.name == "square":
            raise ZeroDivisionError
        return original(planner, first, *rest)

    monkeypatch.setattr(tapes.Planner, stage, failing)
    report = program(
        "call void @square(ptr %y, i64 %n); %r = call double @norm(ptr %x, i64 %n); ret double %r"
    )
    assert "internal ZeroDivisionError" in report.cache_plan().bytes.reason
    assert report.cache_plan(active=["x"]).bytes.text == "0"


@pytest.mark.usefixtures("summaries")
def test_a_plan_holds_no_analysis():
    plan = tripcount.analyze(call_tree(15)[1])["f"].cache_plan().plan
    seen, pending = {id(plan)}, [plan]
    for each in pending:
        assert not isinstance(each, Analysis | ScalarEvolution | Aliasing | Body | Context | Program)
        if not isinstance(each, type | ModuleType):
            held = (each.__closure__ or ()) if isinstance(each, FunctionType) else gc.get_referents(each)
            fresh = {id(other): other for other in held if id(other) not in seen}
            seen |= fresh.keys()
            pending += fresh.values()
    assert all(id(call.plan) in seen for call in plan.calls.values()) and plan.calls


def answer(module, question):
    name, number = question
    return module[name].cache_plan(**OPTIONS[number]).to_json()


@pytest.mark.usefixtures("summaries")
@pytest.mark.parametrize("seed", [10, 15])
def test_plans_do_not_depend_on_the_order_of_questions_or_on_threads(seed):
    first, second, shared = (tripcount.analyze(call_tree(seed)[1]) for _ in range(3))
    expected = [answer(first, question) for question in QUESTIONS]
    assert all(
        loop.total_trips for report in second.values() for loop in (*report.loops, *report.callee_loops)
    )
    assert [answer(second, question) for question in reversed(QUESTIONS)] == expected[::-1]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(4) as pool:
            twice = [question for question in QUESTIONS for _ in range(2)]
            found = list(pool.map(lambda question: answer(shared, question), twice))
    finally:
        sys.setswitchinterval(interval)
    assert found[::2] == found[1::2] == expected


def shape(plan):
    """Return all that a plan lays out, in its own numbered variables."""
    fields = [(str(f.type), f.slots.kind, f.slots.term, f.offset.term, f.index) for f in plan.fields]
    methods = [recipe.method for recipe in plan.recipes.values()]
    return (
        plan.bytes.term,
        plan.bytes.condition,
        fields,
        methods,
        [shape(c.plan) for c in plan.calls.values()],
    )


@pytest.mark.usefixtures("summaries")
@pytest.mark.parametrize("seed", range(10, 16))
def test_plans_do_not_depend_on_how_values_and_blocks_are_named(seed):
    text = call_tree(seed)[1]
    names = r"\b(v|s|head|body|latch|after|then|else|join|case|on|ok)(\d+)\b"
    renamed = re.sub(names, lambda found: f"z{9999 - int(found[2])}{found[1][::-1]}", text)
    first, second = (
        tripcount.analyze(each)["f"].cache_plan(no_overlap=True).plan for each in (text, renamed)
    )
    assert renamed != text
    assert shape(first) == shape(second)
