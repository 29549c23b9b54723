"""Original and rewritten end alike, on the fuzzer's programs and on every sample."""

from collections import Counter
from dataclasses import replace

import pytest

import tripcount
from fuzz.c.compiler import CLANG
from fuzz.rewrites import compare_runs
from fuzz.targets import TARGETS
from tests.cli.helper import SAMPLES
from tripcount.rewrite.planning import Planner


def test_random_functions():
    tally = Counter()
    assert not list(TARGETS["rewrite"].failures(range(80), tally))
    assert min(tally[f"runs {way}"] for way in ("returned", "aborted", "endless")) >= 100
    assert min(tally[f"loops {action}"] for action in ("counted", "bounded", "inlined")) >= 3


@pytest.mark.skipif(CLANG is None, reason="clang is not installed")
def test_random_c_programs():
    tally = Counter()
    assert not list(TARGETS["c-rewrite"].failures(range(2), tally))
    assert tally["loops counted"] >= 5


def test_the_fuzzer_sees_a_count_that_is_trusted_too_far(monkeypatch):
    plan = Planner.plan
    monkeypatch.setattr(Planner, "plan", lambda *given: replace(plan(*given), is_left_at_count=True))
    assert next(TARGETS["rewrite"].failures(range(100), Counter()))[1].kind == "behaviour"


def test_samples():
    tally = Counter()
    for path in sorted(SAMPLES.glob("*.ll")):
        rewrite = tripcount.rewrite_for_enzyme(path)
        assert tripcount.rewrite_for_enzyme(rewrite.text).text == rewrite.text
        for name in {
            each.function for each in rewrite.outcomes if each.action not in ("static", "unchanged")
        }:
            before = tally["runs"]
            failure = compare_runs(path.read_text(), rewrite.text, name, tally)
            assert failure is None, (path.name, name, failure.message)
            assert tally["runs"] > before, (path.name, name)
    assert tally["runs returned"] >= 100 and tally["runs aborted"]
