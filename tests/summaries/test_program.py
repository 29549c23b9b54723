"""What answers may not depend on, and what they may cost."""

import gc
import random
import re
import sys
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import tripcount
from fuzz.generate import generate
from fuzz.lower import lower
from fuzz.values import Feature
from tripcount.summaries import program

SEEDS = (0, 1, 2, 3, 5, 6)


def counting(name, body="", limit="%n"):
    """Return a function that runs `body` once, and then counts up to a limit."""
    return f"""
        define void @{name}(i64 %n) {{
        entry:
          {body}
          br label %head
        head:
          %i = phi i64 [0, %entry], [%next, %head]
          %next = add nsw i64 %i, 1
          %more = icmp slt i64 %next, {limit}
          br i1 %more, label %head, label %done
        done:
          ret void
        }}"""


def questions(module):
    """List every count of a module, each as a function that asks for it and for nothing else."""

    def own(name):
        return lambda: [str(count) for count in module[name].counts()]

    def of_callees(name):
        return lambda: [str(count) for loop in module[name].callee_loops for count in loop.counts]

    def tape(name):
        return lambda: [str(module[name].cache_plan().bytes)]

    def explained(name):
        return lambda: [str(loop.explain()) for loop in module[name].loops]

    return [ask(name) for name in module for ask in (own, of_callees, tape, explained)]


def with_calls(seed):
    return lower(generate(seed, Feature.CALLS))


@pytest.mark.parametrize("seed", SEEDS)
def test_counts_and_names_do_not_depend_on_the_order_of_questions(seed):
    expected = [ask() for ask in questions(tripcount.analyze(with_calls(seed)))]
    numbers = range(len(expected))
    for order in (numbers[::-1], random.Random(seed).sample(numbers, len(numbers))):
        asks = questions(tripcount.analyze(with_calls(seed)))
        assert {number: asks[number]() for number in order} == dict(enumerate(expected))


@pytest.fixture
def frequent_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.usefixtures("frequent_switches")
@pytest.mark.parametrize("seed", SEEDS[:3])
def test_threads_that_share_a_report_get_the_same_answers(seed):
    expected = [ask() for ask in questions(tripcount.analyze(with_calls(seed)))]
    asks = [ask for ask in questions(tripcount.analyze(with_calls(seed))) for _ in range(3)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda ask: ask(), asks)) == [each for each in expected for _ in range(3)]


def renamed(text, rng):
    """Give every value and block a new name, in a random alphabetical order."""
    names = sorted({*re.findall(r"%([\w.]+)", text), *re.findall(r"(?m)^([\w.]+):", text)})
    new = dict(zip(names, (f"r{k}" for k in rng.sample(range(10**6), len(names))), strict=True))
    return re.sub(r"(?m)(?<=%)[\w.]+|^[\w.]+(?=:)", lambda found: new[found[0]], text)


def estimates(text):
    """Terms are in numbered variables, so they can be compared whatever the symbols are called."""
    report = tripcount.analyze(text)["f"]
    counts = [count for loop in (*report.loops, *report.callee_loops) for count in loop.counts]
    return [(count.kind, count.estimate.term, count.estimate.condition) for count in counts]


@pytest.mark.parametrize("feature", list(Feature))
def test_counts_do_not_depend_on_the_names_of_values(feature):
    for seed in SEEDS[:3]:
        text = lower(generate(seed, feature))
        assert estimates(renamed(text, random.Random(seed))) == estimates(text), seed


BISECTION = """
define void @f(i32 %n) {
entry:
  br label %head
head:
  %low = phi i32 [0, %entry], [%low.next, %body]
  %high = phi i32 [%n, %entry], [%high.next, %body]
  %more = icmp slt i32 %low, %high
  br i1 %more, label %body, label %done
body:
  %span = sub nsw i32 %high, %low
  %half = sdiv i32 %span, 2
  %middle = add nsw i32 %low, %half
  %above = add nsw i32 %middle, 1
  %left = call i1 @coin()
  %low.next = select i1 %left, i32 %low, i32 %above
  %high.next = select i1 %left, i32 %middle, i32 %high
  br label %head
done:
  ret void
}
declare i1 @coin()"""


def test_no_effort_still_counts_an_ordinary_loop_and_its_calls():
    report = tripcount.analyze(counting("g") + counting("f", "call void @g(i64 %n)"), effort=0)["f"]
    totals = [loop.total_trips for loop in (*report.loops, *report.callee_loops)]
    assert [(total.kind, total.evaluate({"n": 7})) for total in totals] == [("exact", 7)] * 2


def test_a_spent_budget_is_named_and_more_effort_gives_the_count():
    starved, fed = (tripcount.analyze(BISECTION, effort=e)["f"].loops[0].backedge_taken for e in (0, 1))
    assert "budget" in starved.reason
    assert "budget" not in fed.reason
    assert fed.evaluate({"n": 1000}) == 10


@pytest.mark.parametrize("step", ["summarize", "call_tree", "find_doom"])
def test_a_failure_in_one_function_costs_no_other_its_answer(monkeypatch, step):
    real = getattr(program, step)
    name_in = {
        "summarize": lambda analysis: analysis.function.name,
        "call_tree": lambda variant: variant.name,
        "find_doom": lambda flow: flow.function.name,
    }[step]

    def failing(first, *rest):
        if name_in(first) == "broken":
            raise AssertionError
        return real(first, *rest)

    monkeypatch.setattr(program, step, failing)
    calls = "call void @broken(i64 %n)\n call void @sound(i64 %n)"
    module = tripcount.analyze(counting("broken") + counting("sound") + counting("f", calls))
    with pytest.raises(AssertionError):
        _ = module["broken"].callee_loops
    report = module["f"]
    assert [loop.callees for loop in report.callee_loops] == [("sound",)]
    assert [loop.total_trips.evaluate({"n": 7}) for loop in (*report.loops, *report.callee_loops)] == [7, 7]
    assert report.unseen_calls == [("broken", "its analysis failed with an internal AssertionError")]


def test_a_dropped_report_gives_its_memory_back():
    def analyse(seeds):
        for seed in seeds:
            module = tripcount.analyze(with_calls(seed))
            for ask in questions(module):
                ask()
        return weakref.ref(module.program)

    def live():
        gc.collect()
        kinds = (type(each) for each in gc.get_objects())
        return Counter(kind for kind in kinds if str(kind.__module__).startswith("tripcount."))

    analyse(SEEDS[:3])  # which makes the constants of the modules that are imported on demand
    before = live()
    last = analyse(SEEDS[3:])
    assert (live() - before).total() < 20
    assert last() is None


@pytest.mark.parametrize("calls", [1, 2])
def test_a_deep_call_tree_costs_what_its_functions_cost(monkeypatch, calls):
    """With two calls in each function, there are 2**30 chains of calls."""
    solved, real = Counter(), program.Analysis

    def counted(procedure, *rest):
        solved[procedure.function.name] += 1
        return real(procedure, *rest)

    monkeypatch.setattr(program, "Analysis", counted)
    callers = [counting(f"f{k}", f"call void @f{k + 1}(i64 %n)\n" * calls) for k in range(30)]
    report = tripcount.analyze("".join(callers) + counting("f30"))["f0"]
    assert {loop.total_trips.evaluate({"n": 7}) for loop in report.callee_loops} == {7}
    assert solved == {f"f{k}": 1 for k in range(31)}
    assert len(report.callee_loops) == 30 if calls == 1 else "budget" in report.unseen_calls[0][1]


@pytest.mark.parametrize(
    ("callee", "unseen"),
    [
        ("%p", [("an unknown function", "it was called through a pointer")]),
        ("@other", [("other", "it is an alias or an ifunc")]),
        ("@declared", []),
        ("@defined", []),
        ('asm "", ""', []),
    ],
)
def test_a_call_that_names_no_function_is_unseen(callee, unseen):
    module = tripcount.analyze(f"""
        @other = alias void (), ptr @defined
        declare void @declared()
        define void @defined() {{ ret void }}
        define void @g(ptr %p) {{ call void {callee}()  ret void }}
        define void @f(ptr %p) {{ call void @g(ptr %p)  call void @g(ptr %p)  ret void }}""")
    assert [module[name].unseen_calls for name in "fg"] == [unseen, unseen]
