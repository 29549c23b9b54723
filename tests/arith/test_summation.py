import itertools
import random

import pytest

from fuzz.terms import Generator, item, signed
from tripcount.arith import fold
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.facts import NOTHING
from tripcount.arith.interpret import Point
from tripcount.arith.rewrite import atoms
from tripcount.arith.summation import bound_sum, greatest, sum_below, sum_polynomial
from tripcount.arith.terms import INFINITY, Sum, Term, Var
from tripcount.symbolic.count import Count
from tripcount.symbolic.parse import parse_condition, parse_term

VARIABLES = {name: signed(name) for name in "nmT"} | {name: Var(name, 0, INFINITY) for name in "ijk"}
N, M, T, K = (VARIABLES[name] for name in "nmTk")
ARRAYS = {"a": [random.Random(place).randint(-5, 20) for place in range(400)]}


def term(text):
    return parse_term(text, lambda name: VARIABLES[name].term, lambda name, index: item(index, name))


def known(text):
    return NOTHING.assume(parse_condition(text, lambda name: VARIABLES[name].term))


def shown(result, facts):
    return Count(Estimate(Kind.EXACT, result, facts=facts)).text


def is_closed(result):
    return not any(isinstance(atom, Sum) for atom in atoms(result))


def points(facts, *terms):
    used = [var for var in (N, M, T) if any(var in t.variables for t in terms)]
    values = (-3, -1, 0, 1, 2, 3, 5, 8, 9, 17) if len(used) < 3 else (-2, 0, 1, 2, 3, 9)
    for chosen in itertools.product(values, repeat=len(used)):
        bindings = {N: 1, M: 1, T: 1} | dict(zip(used, chosen, strict=True))
        if all(map(Point(bindings, ARRAYS).holds, facts.conditions)):
            yield bindings


def nest_sum(nest, facts):
    """Sum "body; i<count; j<count", whose outermost loop comes first, and check it by brute force."""
    body, *loops = nest.split("; ")
    result = slow = term(body)
    ranges = [(VARIABLES[loop[0]], term(loop[2:])) for loop in loops]
    while ranges:
        index, count = ranges.pop()
        outer = facts.assume(*(fold.lt(var.term, limit) for var, limit in ranges))
        result, slow = sum_below(result, index, count, outer), Sum(slow, index, count).term
    for bindings in points(facts, slow):
        assert Point(bindings, ARRAYS).value(result) == Point(bindings, ARRAYS).value(slow), bindings
    return result


@pytest.mark.parametrize(
    ("nest", "given", "expected"),
    [
        ("max(0, m) + 1; i<n", "True", "Max(0, n)*(Max(0, m) + 1)"),
        ("i + 1; i<n", "n >= 0", "n*(n + 1)/2"),
        ("1; i<n; j<i; k<j", "n >= 0", "n*(n - 1)*(n - 2)/6"),
        ("1; i<n; j<n - i - 1; k<n - i - 1", "n >= 0", "n*(n - 1)*(2*n - 1)/6"),
        ("min(8, n - 8*k); k<ceiling(n/8)", "True", "Max(0, n)"),
        ("max(0, min(n, 8*k + 8) - 8*k); k<max(0, ceiling(n/8))", "True", "Max(0, n)"),
        ("min(T, n - T*k); k<(n - 1)//T + 1", "T > 0", "Max(0, n)"),
        ("max(0, min(n, T*k + T) - T*k); k<max(0, (n + T - 1)//T)", "T > 0", "Max(0, n)"),
        ("min(8, n - 8*i)*min(8, m - 8*j); i<ceiling(n/8); j<ceiling(m/8)", "True", "Max(0, m)*Max(0, n)"),
        ("a[k + 1] - a[k] + 1; k<n", "n >= 0", "a[n] + n - a[0]"),
        ("2**k; k<n", "n >= 0", "2**n - 1"),
        ("Piecewise((m, k % 3 == 0), (0, True)); k<n", "n >= 0", "m*ceiling(n/3)"),
        ("Piecewise((1, k % T == 0), (0, True)); k<n", "n >= 0 and T > 0", "ceiling(n/T)"),
        ("Piecewise((1, i != j), (0, True)); i<n; j<n", "n >= 0", "n*(n - 1)"),
        ("m*a[k] + 1; k<n", "n >= 0", "m*Sum(a[i], (i, 0, n - 1)) + n"),
    ],
)
def test_short_answers(nest, given, expected):
    assert shown(nest_sum(nest, known(given)), known(given)) == expected


CLOSED = [
    ("max(0, m - i) + 1; i<n", "True"),
    ("max(0, min(i + m + 1, n) - max(i - m, 0)) + 1; i<n", "True"),
    ("max(0, min(i + m + 1, n) - max(i - m, 0)); i<n", "m >= 0 and n >= 0"),
    ("max(0, min(i + 3, n) - max(i - 2, 0)); i<n", "True"),
    ("max(0, min(n - max(0, i - m), i + m + 1 - max(0, i - m))); i<n", "True"),
    ("ceiling(i/3) + 1; i<n", "True"),
    ("max(0, ceiling((m - i)/4)); i<n", "True"),
    ("ceiling(i/T); i<n", "T > 0"),
    ("i % 5 + (3*i + m)//7; i<n", "True"),
    ("1; i<n; j<m - i; k<T - j", "True"),
    ("1; i<n; j<i; k<ceiling(j/2)", "True"),
    ("1; i<n; j<i//2; k<j//3", "n >= 0"),
    ("1; i<ceiling(n/4); j<min(4, n - 4*i); k<4*i + j", "True"),
    ("min(8, n - 8*k) + 1; k<ceiling(n/8)", "True"),
    ("min(T, n - T*k) + 1; k<(n - 1)//T + 1", "T > 0"),
    ("max(0, n - T*k); k<m", "True"),
    ("Piecewise((k, k > m and T > 0), (1, True)); k<n", "True"),
    ("Piecewise((k, k < 2 or k == m), (0, True)); k<n", "True"),
    ("Piecewise((m, 2*k == T), (0, True)); k<n", "True"),
    ("Piecewise((k, k % 2 == 0 and k % 3 != 0), (0, True)); k<n", "n >= 0"),
    ("Piecewise((1, (i + j) % 2 == 0), (0, True)); i<n; j<m", "n >= 0 and m >= 0"),
    ("k*3**k + 2**(2*k + 1); k<n", "True"),
    ("2**(m - k); k<n", "True"),
    ("a[k + 2] - a[k]; k<n", "True"),
    ("abs(i - j); i<n; j<n", "n >= 0"),
]


@pytest.mark.parametrize(("nest", "given"), CLOSED)
def test_closed_forms(nest, given):
    assert is_closed(nest_sum(nest, known(given)))


@pytest.mark.parametrize("nest", ["max(0, a[k + 1] - a[k]); k<n", "n//2**k; k<m", "2*a[k + 1] - a[k]; k<n"])
def test_the_rest_stays_an_exact_sum(nest):
    assert not is_closed(nest_sum(nest, NOTHING))


def test_a_prefix_sum_may_end_at_its_own_index():
    for body in map(term, ("k + 1", "max(0, 3 - k)", "a[k]*k + k//2", "min(a[k], k)")):
        prefix = sum_below(body, K, K.term, NOTHING)
        values = [Point({K: k}, ARRAYS).value(body) for k in range(8)]
        assert [Point({K: k}, ARRAYS).value(prefix) for k in range(8)] == [sum(values[:k]) for k in range(8)]


def test_polynomials_can_be_summed_again_and_again():
    result = Term(1)
    for _ in range(12):
        result = sum_polynomial(result, K)
    assert Point({K: 30}).value(result) == 86493225  # 30 choose 12
    assert sum_polynomial(term("k//2"), K) is None


def check_random(seed):
    rng = random.Random(seed)
    body = Generator(rng, [N, M, K, K, K]).term(rng.choice((2, 2, 3)))
    count = fold.minimum(Generator(rng, [N, M]).term(rng.choice((0, 0, 1))), 30 if seed % 2 else N.term)
    facts = known(rng.choice(("True", "m > 0", "n >= m", "n > 0 and m >= 0")))
    exact, bound, top = (function(body, K, count, facts) for function in (sum_below, bound_sum, greatest))
    assert all(K not in found.variables for found in (exact, bound, top) if found)
    everywhere = list(points(facts, N.term, M.term))
    for bindings in rng.sample(everywhere, 20):
        point = Point(bindings, ARRAYS)
        values = [Point(bindings | {K: k}, ARRAYS).value(body) for k in range(point.value(count))]
        assert point.value(exact) == sum(values), (seed, bindings)
        assert bound is None or point.value(bound) >= sum(values), (seed, bindings)
        assert top is None or all(point.value(top) >= value for value in values), (seed, bindings)
    return is_closed(exact)


@pytest.mark.parametrize("batch", range(3))
def test_random_bodies_against_brute_force(batch):
    assert sum(map(check_random, range(batch * 50, batch * 50 + 50))) > 20


@pytest.mark.parametrize(
    ("body", "count", "given", "expected"),
    [
        ("n//2**k", "m", "n >= 0", "2*n"),
        ("n//2**(k + 1)", "m", "n >= 0", "n"),
        ("(n//2**k)//2", "m", "n >= 0", "n"),
        ("max(0, n//2**k) + 1", "Digits(n, 2)", "True", "Digits(n, 2) + 2*Max(0, n)"),
        ("max(0, n//2**k - 1)", "Digits(n, 2)", "n >= 0", "2*n - Digits(n, 2)"),
        ("max(0, 3*(n//2**k) + 2)", "m", "m >= 0", "6*Max(0, n) + 2*m"),
        ("max(0, m)*max(0, n//3**k)", "T", "n >= 0 and m >= 0", "m*floor(3*n/2)"),
        ("min(a[k], m) + k", "n", "n >= 0", "n*(2*m + n - 1)/2"),
    ],
)
def test_bounds(body, count, given, expected):
    facts, slow = known(given), Sum(term(body), K, term(count)).term
    bound = bound_sum(term(body), K, term(count), facts)
    assert all(Point(at, ARRAYS).value(bound - slow) >= 0 for at in points(facts, slow))
    assert shown(bound, facts) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("k + 1", "n"),
        ("m - k", "m"),
        ("k*k", "(n - 1)**2"),
        ("n//2**k", "n"),
        ("min(a[k], m)", "m"),
        ("a[k]", None),
    ],
)
def test_greatest(body, expected):
    top = greatest(term(body), K, N.term, NOTHING)
    assert (top and shown(top, NOTHING)) == expected
