import itertools
import pickle
import random
import subprocess
import sys

import numpy
import pytest
import sympy

from fuzz.terms import Generator, item, signed
from tripcount.arith import fold
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.facts import NOTHING
from tripcount.arith.terms import INFINITY, TRUE, Term, Var
from tripcount.errors import InputError
from tripcount.symbolic.count import Count
from tripcount.symbolic.parse import parse_condition, parse_term, read_expression
from tripcount.symbolic.to_sympy import array, symbol

VARIABLES = [signed(name) for name in "nms"]
n, m, s = (var.term for var in VARIABLES)


def exact(term, condition=TRUE, facts=NOTHING):
    return Count(Estimate(Kind.EXACT, term, condition, facts=facts))


def lookup(name):
    return signed(name).term


def items(name, index):
    return item(index, name)


def random_count(seed):
    generator = Generator(random.Random(seed), VARIABLES)
    return generator, generator.term(3), generator.condition(2)


@pytest.mark.parametrize("batch", range(4))
def test_compiled_form_and_text_agree_with_the_interpreter(batch):
    for seed in range(batch * 150, batch * 150 + 150):
        generator, term, condition = random_count(seed)
        count, plain = exact(term, condition), exact(term)
        reread = parse_term(plain.text, lookup, items, ["a"])
        reread_there = parse_term(count.text, lookup, items, ["a"])
        reread_condition = parse_condition(count.condition_text, lookup, items, ["a"])
        for _ in range(8):
            point, bindings = generator.point()
            value, holds = point.value(term), point.holds(condition)
            assert count.evaluate(bindings) == (value if holds else None), seed
            assert point.value(reread) == value, (seed, plain.text)
            assert point.holds(reread_condition) == holds, (seed, count.condition_text)
            assert not holds or point.value(reread_there) == value, (seed, count.text)


def test_text_reads_back_with_the_symbols_of_the_sympy_form():
    for seed in range(60):
        count = exact(random_count(seed)[1])
        assert read_expression(count.text, ["a"]).free_symbols == count.expr.free_symbols


@pytest.mark.parametrize(
    "term",
    [
        fold.mod(m * fold.mod(n, s), s),
        fold.mod(m * fold.mod(n, 256), 255) + fold.mod(fold.mod(n, 7) * fold.mod(m, 7), 5),
        fold.mod(-n, 2 * n),
        fold.ceiling(fold.open_sum(Var("k", 0, INFINITY).term, Var("k", 0, INFINITY), s - 7), 3),
        fold.floor(n, s - 2) + fold.select(fold.gt(s + m, 9), fold.floor(n, s - 2), 0),
        fold.open_sum(item(Var("k", 0, INFINITY).term), Var("k", 0, INFINITY), s - 7),
    ],
)
def test_traps_in_sympy(term):
    values = {symbol("n"): 201, symbol("m"): 2, symbol("s"): 2, array("a"): sympy.Array([1, 2])}
    count = exact(term)
    for pairs in (list(values.items()), list(values.items())[::-1]):
        assert count.expr.subs(pairs).doit() == count.evaluate(values)


EVEN = [fold.maximum(2 * n, 2 * m), fold.minimum(n * s, m * s), (2 * n + s) * m, fold.maximum(s, 2 * n)]


@pytest.mark.parametrize("divide", [fold.floor, fold.ceiling, fold.mod])
@pytest.mark.parametrize("divisor", [Term(6), Term(10), s + 4], ids=["6", "10", "s + 4"])
@pytest.mark.parametrize("even", EVEN, ids=range(len(EVEN)))
def test_an_even_number_need_not_be_a_multiple_of_an_even_divisor(even, divisor, divide):
    count, values = exact(divide(even, divisor)), {symbol("n"): 4, symbol("m"): 7, symbol("s"): 2}
    for pairs in itertools.permutations(values.items()):
        assert count.expr.subs(pairs).doit() == count.evaluate(values)


def test_an_even_number_can_be_a_multiple_of_an_odd_divisor():
    x = fold.maximum(2 * n, 2 * m)
    condition = exact(n, fold.eq(fold.floor(x * x * x - x, 3), s)).condition
    values = {symbol("n"): 1, symbol("m"): 0, symbol("s"): 2}
    assert all(condition.subs(pairs) for pairs in itertools.permutations(values.items()))


def test_a_quotient_that_sympy_may_not_simplify_is_written_as_usual():
    count = exact(fold.ceiling(fold.maximum(2 * n, 2 * m), 6))
    assert str(count.expr) == "ceiling(Max(2*m, 2*n)/6)"
    assert r"\lceil" in count.latex
    assert sympy.lambdify([symbol("n"), symbol("m")], count.expr, "math")(4, 1) == 2


def test_expr_equals_what_a_user_builds():
    x, y = symbol("n"), symbol("m")
    assert exact(fold.maximum(n, 0)).expr == sympy.Max(0, x)
    assert exact(fold.ceiling(n, 4)).expr == sympy.ceiling(x / 4)
    assert exact(fold.ceiling(fold.maximum(n - m, 0), 6)).expr == sympy.ceiling(sympy.Max(0, x - y) / 6)
    assert exact(fold.floor(n * n + n, 2)).expr == x * (x + 1) / 2
    assert exact(fold.mod(n, 4)).expr == sympy.Mod(x, 4)
    assert exact(item(m)).expr == array("a")[y]
    assert exact(n).condition is sympy.true
    assert exact(n, fold.gt(n)).condition == (x > 0)


def test_keys_and_values_of_every_kind():
    count = exact(n * n * n + item(m))
    data = numpy.array([5, 7], dtype=numpy.int32)
    big = numpy.int32(2**31 - 1)
    expected = (2**31 - 1) ** 3 + 7
    assert count.evaluate({"n": big, "m": True, "a": data, "extra": 1.5}) == expected
    assert count.evaluate({symbol("n"): big, symbol("m"): sympy.Integer(1), array("a"): [5, 7]}) == expected
    assert count.evaluate({sympy.Symbol("n"): big, "m": numpy.True_, "a[1]": 7}) == expected
    assert count.symbol_names == ("a", "m", "n")


@pytest.mark.parametrize(
    ("bindings", "message"),
    [
        ({"a": [1]}, "no value is given for 'n'"),
        ({"n": 0}, "no value is given for 'a'"),
        ({"n": 1, "a[0]": 1}, r"no value is given for 'a\[1\]'"),
        ({"n": 1.0, "a": [1]}, "n must be an integer, not 1.0"),
        ({"n": 2**31, "a": [1]}, "n is a signed 32-bit integer"),
        ({"n": 1, "a": [1]}, r"reads a\[1\], but a has 1 items"),
        ({"n": -1, "a": [1]}, r"reads a\[-1\]"),
        ({"n": 0, "a": [0.5]}, r"a\[0\] must be an integer"),
        ({"n": 0, "a": 3}, "a must be an array"),
    ],
)
def test_bad_bindings(bindings, message):
    with pytest.raises(InputError, match=message):
        exact(item(n)).evaluate(bindings)


def test_no_number_outside_the_known_range_of_an_input():
    count = exact(fold.maximum(Var("size", 0, 100).term, 0))
    assert (count.evaluate({"size": 3}), count.evaluate({"size": -3})) == (3, None)


def test_arms_and_tests_wait_until_they_are_needed():
    last = item(n - 1)
    assert exact(fold.select(fold.gt(n), last, 0)).evaluate({"n": 0, "a": []}) == 0
    assert exact(last, fold.both(fold.gt(n), fold.gt(last))).evaluate({"n": 0, "a": []}) is None
    assert exact(fold.select(fold.lt(n, 9), fold.power(2, n), 1)).evaluate({"n": 2**31 - 1}) == 1


def test_unknown():
    count = Count(Estimate.unknown("the limit is loaded"))
    assert (count.kind, count.expr, count.text, count.evaluate({})) == ("unknown", None, None, None)
    assert (str(count), count.condition, count.symbol_names) == (
        "unknown (the limit is loaded)",
        sympy.true,
        (),
    )


def test_display():
    count = Count(Estimate(Kind.BOUND, fold.digits(n, 2) + fold.root(m), fold.gt(n), "why"))
    assert str(count) == "at most Digits(n, 2) + Root(m, 2) if n > 0"
    assert repr(exact(n)) == "<Count exactly n>"
    assert r"\operatorname{digits}_{2}\left(n\right)" in count._repr_latex_()
    assert r"\sqrt{m}" in count._repr_latex_()
    assert (
        Count(exact(n).estimate, lambda _: "a_b$<i>").latex == r"\mathtt{a\_b\$\unicode{x3c}i\unicode{x3e}}"
    )


def test_pickling():
    for seed in range(20):
        _, term, condition = random_count(seed)
        count = Count(
            exact(term, condition, NOTHING.assume(fold.gt(s))).estimate, lambda var: var.name.upper()
        )
        copy = pickle.loads(pickle.dumps(count))
        assert (copy.estimate.term, str(copy)) == (term, str(count))


def test_text_and_numbers_do_not_import_sympy():
    script = (
        "import sys; from tripcount.symbolic.count import *; from tripcount.symbolic.parse import *\n"
        "count = Count(Estimate(Kind.EXACT, parse_term('max(n, 0)', lambda name: Var(name, -9, 9).term)))\n"
        "print(count, count.evaluate({'n': 3}), 'sympy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "Max(0, n) 3 False\n"


def test_a_symbol_that_sympy_folds_away_needs_no_value():
    n, m = Var("n", -9, 9).term, Var("m", -9, 9).term
    hidden = Count(Estimate(Kind.EXACT, n + fold.floor(Term(0), m)))
    (only,) = hidden.expr.free_symbols
    assert hidden.evaluate({only: 4}) == 4
    with pytest.raises(InputError, match="'n'"):
        hidden.evaluate({})
