"""Machine code for seeded random programs passes the dot-product test, on a tape between guard bytes."""

from collections import Counter

import pytest

import tripcount
from fuzz.c.compiler import CLANG
from fuzz.gradients import Native
from fuzz.targets import TARGETS
from reference.reverse.proof import Inconclusive
from tests.cache.programs import Program, arguments, call_tree
from tripcount.gradients import entries, tape


def checked_trials(seed, text, restrict):
    active = ["x", "a"] if seed % 4 == 3 else ["x", "y", "a"]
    try:
        native = Native(
            tripcount.analyze(text)["f"], active, 2 * (seed % 5 == 0), keep_everything=seed % 7 == 0
        )
    except tripcount.InputError as error:
        assert "y" not in active and "%y is read again, so that must be active too" in str(error)
        return 0
    checked = 0
    for trial in range(3):
        x, y, *rest = arguments(3 * seed + trial)
        try:
            is_shared = trial == 1 and not restrict and "y" in active
            assert native.fault(x, x if is_shared else y, *rest) is None, (seed, trial)
            checked += 1
        except Inconclusive:
            continue
    return checked


def checked_programs(seeds):
    return sum(checked_trials(seed, (made := Program(seed)).text, made.restrict) for seed in seeds)


@pytest.mark.parametrize("first", range(0, 40, 10))
def test_single_functions(first):
    assert checked_programs(range(first, first + 10)) >= 21


@pytest.mark.usefixtures("summaries")
def test_callees_that_are_planned_apart():
    trees = (call_tree(seed) for seed in range(5))
    assert sum(checked_trials(seed, text, top.restrict) for seed, (top, text) in enumerate(trees)) >= 9


@pytest.mark.usefixtures("summaries")
def test_every_entry_may_be_in_a_list_that_grows(monkeypatch):
    monkeypatch.setattr(entries.Entries, "_is_placed", lambda *_: False)
    top, text = call_tree(5)
    assert checked_programs(range(40, 50)) + checked_trials(5, text, top.restrict) >= 24


@pytest.mark.skipif(CLANG is None, reason="needs clang")
@pytest.mark.parametrize("target", ["c-gradients", "c-array-gradients"])
def test_c_functions(target):
    tally = Counter()
    assert not list(TARGETS[target].failures(range(6), tally))
    assert tally["gradient claims"] >= 9


def test_a_slot_that_is_misplaced_is_found(monkeypatch):
    real = tape.read
    monkeypatch.setattr(
        tape,
        "read",
        lambda code, field, start, index, **rest: real(
            code, field, start, code.op("lshr", index, 1) if field.type.text == "double" else index, **rest
        ),
    )
    with pytest.raises(AssertionError, match="the slope is"):
        checked_programs(range(10))
