"""Plans are enough for seeded random programs, whatever the options."""

import pytest

import tripcount
from reference.reverse.inputs import ir_call
from reference.reverse.proof import Inconclusive, Proof
from tests.cache.programs import Program, arguments, call_tree

OPTIONS = ({"no_overlap": True}, {"keep_everything": True}, {"active": ["x"]})


def proved_trials(seed, program, report):
    """Return how many of three trials could be held against finite differences. Those must match."""
    checked = 0
    for trial, options in enumerate(({}, {}, OPTIONS[seed % 3])):
        x, y, *rest = arguments(3 * seed + trial)
        y = x if trial == 1 and not program.restrict else y
        call = ir_call(report, x, y, *rest, inactive=["y"] if "active" in options else [])
        try:
            assert Proof(report.cache_plan(**options), call).holds(), (seed, trial)
            checked += 1
        except Inconclusive:
            continue
    return checked


@pytest.mark.parametrize("first", range(0, 100, 10))
def test_gradients_match_finite_differences(first):
    checked = 0
    for seed in range(first, first + 10):
        program = Program(seed)
        checked += proved_trials(seed, program, tripcount.analyze(program.text)["f"])
    assert checked >= 27


@pytest.mark.usefixtures("summaries")
@pytest.mark.parametrize("first", range(0, 20, 5))
def test_gradients_from_the_summaries_of_callees_match_too(first):
    checked = calls = 0
    for seed in range(first, first + 5):
        program, text = call_tree(seed)
        report = tripcount.analyze(text)["f"]
        checked += proved_trials(seed, program, report)
        calls += len(report.cache_plan().plan.calls)
    assert checked >= 12
    assert calls


@pytest.mark.parametrize("seed", range(200, 215))
def test_forcing_values_either_way_leaves_a_plan_that_works(seed):
    report = tripcount.analyze(Program(seed).text)["f"]
    plan = report.cache_plan()
    keep = [each.name for each in plan.recomputed if each.name.startswith("%")][::3]
    recompute = [entry.name for entry in plan.entries if entry.kind == "value" and "cheapest" in entry.kept]
    forced = report.cache_plan(keep=keep, recompute=recompute)
    names = {entry.name for entry in forced.entries}
    assert names.issuperset(keep)
    assert names.isdisjoint(recompute)
    assert Proof(forced, ir_call(report, *arguments(seed))).holds()
