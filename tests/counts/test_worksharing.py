"""The iterations of all threads are given only for a loop that runs once for each of a thread's items."""

from pathlib import Path

import pytest

import tripcount


@pytest.fixture(scope="module")
def module():
    return tripcount.analyze(Path(__file__).with_name("worksharing.ll"))


def shared(report):
    counts = [loop.shared_iterations for loop in report.loops]
    return [count and count.evaluate({"n": 100}) for count in counts]


@pytest.mark.parametrize(
    ("name", "iterations"), [("plain", [100]), ("stepped", [34]), ("nested", [100, None])]
)
def test_the_loop_that_is_shared_out(module, name, iterations):
    assert shared(module[name]) == iterations


@pytest.mark.parametrize("name", ["chunked", "vectorised"])
def test_loops_that_run_only_part_of_a_thread_s_items(module, name):
    assert shared(module[name]) == [None, None]


def test_an_empty_range_has_no_iterations(module):
    assert module["plain"].loops[0].shared_iterations.evaluate({"n": -5}) == 0
