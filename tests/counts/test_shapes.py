"""The loops of shapes.c, as clang leaves them unoptimised and as it rotates and rewrites them."""

from functools import cache
from pathlib import Path

import pytest

import tripcount
from tests.counts.helper import as_subject, assert_never_wrong

HERE = Path(__file__).parent

# Function, arguments, and the innermost loop's iterations in all: exactly, or at most.
EXACT = [
    ("doubling", (1000,), 10),
    ("signed_digits", (-12345,), 5),
    ("shifted_out", (24,), 29),
    ("halve_upward", (1025,), 11),
    ("triangular", (56,), 11),
    ("trial_division", (99,), 9),
    ("cube", (1001,), 11),
    ("float_steps", (), 11),
    ("ring", (14, 3), 5),
    ("wrap_below_zero", (7,), 7),
    ("saturating", (253,), 51),
    ("done_flag", (-4,), 1),
    ("raster", (6, 7), 42),
    ("tiles", (100, 32), 100),
    ("even_rows", (7, 5), 20),
    ("off_diagonal", (5,), 60),
    ("sieve", (30,), 28),
]
BOUNDED = [
    ("partition", (3, 10), 7),
    ("inclusive_search", (1000,), 11),
    ("unsigned_search", (1000,), 10),
    ("heap_descent", (1000,), 9),
    ("signed_euclid", (5, -1000), 21),
    ("any_base", (1000, 7), 10),
    ("fenwick", (1000,), 11),
    ("uneven_unsigned", (1000,), 500),
    ("summed_midpoint", (1000,), 11),
    ("pointer_merge", (4096, 4136, 8192, 8272), 30),
    ("insertion", (10,), 45),
    ("runs", (1000,), 2000),
    ("cursor_with_break", (10, 1000), 1010),
]


@cache
def module(level):
    return tripcount.analyze(HERE / f"shapes_{level}.ll")


@pytest.fixture(params=["O0", "O1"])
def level(request):
    return request.param


@pytest.mark.parametrize(("name", "arguments", "iterations"), EXACT)
def test_exact(level, name, arguments, iterations):
    report = module(level)[name]
    count = report.loops[-1].total_iterations
    assert count.kind == "exact"
    assert count.evaluate(report.bind(*arguments)) == iterations


@pytest.mark.parametrize(("name", "arguments", "most"), BOUNDED)
def test_bounded(level, name, arguments, most):
    report = module(level)[name]
    count = report.loops[-1].total_iterations
    assert count.kind == "bound"
    assert count.reason
    assert count.evaluate(report.bind(*arguments)) <= most


@pytest.mark.parametrize("name", [name for name, *_ in EXACT + BOUNDED if name != "float_steps"])
def test_never_wrong(level, name):
    assert_never_wrong(as_subject((HERE / f"shapes_{level}.ll").read_text(), name), runs=40)
