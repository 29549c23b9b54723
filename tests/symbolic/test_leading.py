"""The leading terms of a formula, against its values."""

import random

import pytest

from fuzz.terms import Generator, signed
from tripcount.arith import fold
from tripcount.arith.interpret import Point
from tripcount.symbolic.leading import leading

VARIABLES = [signed(name, 64) for name in ("m", "n", "flag")]
m, n, flag = (each.term for each in VARIABLES)
UNROLLED = 4 * fold.floor(m, 4) + fold.select(fold.gt(m), fold.mod(m, 4), 0)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (fold.maximum(n, 0) * UNROLLED + 16, m * n),
        (8 * fold.mod(n - 1, 2**64) + fold.minimum(n, 100), 8 * n + 92),
        (fold.select(fold.lt(n, 2**30), n * n, 0), n * n),
        (m * n + fold.select(fold.eq(flag), n, 0), m * n),
        (m * n + fold.maximum(m, n), m * n),
    ],
)
def test_leading_terms(term, expected):
    assert leading(term).polynomial.term is expected


@pytest.mark.parametrize(
    "term",
    [
        n * n - m,
        fold.maximum(m, n),
        fold.select(fold.eq(flag), n, 2 * n),
        fold.mod(-n, 2**64),
        n + 2**32,
        n * n + fold.select(fold.lt(m, n), 2**32, 0) * n,
        fold.minimum(n, 10**6),
        m * fold.select(fold.gt(n * m * m, 10**9), 1, n),
        fold.minimum(n * n, 2**30),
        flag * (m - n + flag),
        n * fold.mod(m, 4),
    ],
)
def test_no_leading_terms(term):
    assert leading(term) is None


def test_a_difference_is_one_input():
    found = leading(fold.mod(fold.floor(fold.mod(n - m + 2**63, 2**64), 8) - 2**60, 2**64) * 16)
    ((gap, meaning),) = found.differences.items()
    assert (found.polynomial.term, meaning) == (2 * gap.term, n - m)


def test_no_leading_terms_where_large_inputs_fail_the_condition():
    assert leading(n * n, fold.le(n, 34)) is None
    assert leading(n * n, fold.le(n, 2**31)).inputs == {VARIABLES[1]}


def test_leading_terms_of_random_terms_are_near_their_values():
    checked = 0
    for seed in range(1500):
        rng = random.Random(seed)
        term = Generator(rng, VARIABLES, [16, 100], arrays=False).term(3)
        if (found := leading(term)) is not None:
            values = {v: rng.randint(10**9, 10**11) if v in found.inputs else 1 for v in VARIABLES}
            if found.differences:
                continue
            assert Point(values, {}).value(term) / found.polynomial.at(values) == pytest.approx(1, rel=0.01)
            checked += 1
    assert checked > 200
