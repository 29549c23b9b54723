import random

import pytest

from fuzz.terms import Generator, item, signed
from tripcount.arith import fold
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.facts import NOTHING
from tripcount.arith.simplify import simplify
from tripcount.symbolic.compare import Verdict, compare
from tripcount.symbolic.count import Count
from tripcount.symbolic.parse import parse_condition, parse_term


def counts(*texts):
    """Each is "term", "term if condition" or "term given facts", and has variables of its own."""
    for place, text in enumerate(texts):

        def lookup(name, place=place):
            return signed(f"{place}{name}").term

        text, _, given = text.partition(" given ")
        text, _, condition = text.partition(" if ")
        term = parse_term(text, lookup, lambda name, index: item(index, name))
        facts = NOTHING.assume(parse_condition(given or "True", lookup))
        estimate = Estimate(Kind.EXACT, term, parse_condition(condition or "True", lookup), facts=facts)
        yield Count(estimate, lambda var: var.name[1:])


@pytest.mark.parametrize(
    "texts",
    [
        ("max(0, n)", "max(0, n)"),
        ("max(0, n)", "max(1, n + 1) - 1"),
        ("max(0, n)", "n given n > 0"),
        ("n given n > m and m > 0", "max(n, 1)"),
        ("n*(n + 1)/2", "n*(n - 1)/2 + n"),
        ("max(0, n)*max(0, m)", "Piecewise((n*m, n > 0 and m > 0), (0, True))"),
        ("max(0, n)*(max(0, n) + 1)/2", "Piecewise((n*(n + 1)/2, n > 0), (0, True))"),
        ("ceiling(n/2) + n//2", "n"),
        ("n if n > 0 and n < 9", "abs(n) if abs(n - 4) <= 4 and n != 0"),
        ("Sum(a[i]*i, (i, 0, n - 1))", "Sum(a[j]*j, (j, 0, max(0, n) - 1))"),
    ],
)
def test_same(texts):
    assert compare(*counts(*texts)).verdict is Verdict.SAME


@pytest.mark.parametrize(
    "texts",
    [
        ("3", "4"),
        ("n", "m"),
        ("max(0, n)", "n"),
        ("n*(n + 1)/2", "n*n"),
        ("n", "n if n < 1000000"),
        ("n", "Piecewise((0, n == 3*m + 12345 and m > 777), (n, True))"),
        ("n*m", "n*m % 2**32 given n > 0 and m > 0"),
        ("n given n > 500", "n + n//2 given n % 7 == 0"),
        ("Sum(a[i], (i, 0, n - 1))", "Sum(a[i + 1], (i, 0, n - 1))"),
    ],
)
def test_different(texts):
    a, b = counts(*texts)
    found = compare(a, b)
    assert found.verdict is Verdict.DIFFERENT
    assert found.values == (a.evaluate(found.witness), b.evaluate(found.witness))
    assert found.values[0] != found.values[1]
    for side in (a, b):
        inside = Estimate(Kind.EXACT, side.estimate.term, fold.both(*side.estimate.facts.conditions))
        assert Count(inside, side.name_of).evaluate(found.witness) is not None


@pytest.mark.parametrize(
    "texts",
    [
        ("n given n > 0", "-n given n < 0"),
        ("Sum(a[i], (i, 0, n - 1))", "Sum(a[n - 1 - i], (i, 0, n - 1))"),
    ],
)
def test_undecided(texts):
    assert compare(*counts(*texts)).verdict is Verdict.UNDECIDED


def test_kinds():
    (exact,), unknown = counts("n"), Count(Estimate.unknown("why"))
    assert compare(exact, Count(Estimate(Kind.BOUND, exact.estimate.term))).verdict is Verdict.DIFFERENT
    assert compare(exact, unknown).reason == "the kind changes from exact to unknown"
    assert compare(unknown, unknown).verdict is Verdict.UNDECIDED


def test_random_terms_are_never_misjudged():
    variables = [signed(name) for name in "nm"]
    verdicts = set()
    for seed in range(60):
        generator = Generator(random.Random(seed), variables)
        term = generator.term(3)
        other = simplify(term, NOTHING.assume(generator.condition(0)))
        found = compare(Count(Estimate(Kind.EXACT, term)), Count(Estimate(Kind.EXACT, other)))
        verdicts.add(found.verdict)
        if found.verdict is not Verdict.DIFFERENT:
            assert all(generator.point()[0].value(term - other) == 0 for _ in range(30)), seed
    assert {Verdict.SAME, Verdict.DIFFERENT} <= verdicts
