import random

import pytest

from fuzz.terms import item, signed
from tripcount.arith import fold
from tripcount.arith.estimate import Estimate, Kind
from tripcount.errors import InputError, UnknownNameError
from tripcount.symbolic.count import Count
from tripcount.symbolic.parse import parse_binding, parse_condition, parse_term, read_expression


def lookup(name):
    return signed(name).term


n, m = lookup("n"), lookup("m")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n > 0", fold.gt(n)),
        ("0 < n <= 100 and n % 4 == 0", fold.both(fold.within(n, 1, 100), fold.eq(fold.mod(n, 4)))),
        ("n > 0 && m > 0 || n = m", fold.either(fold.both(fold.gt(n), fold.gt(m)), fold.eq(n, m))),
        ("n > 0 & m > 0", fold.both(fold.gt(n), fold.gt(m))),
        ("not n < 3 or !(m != 1)", fold.either(fold.ge(n, 3), fold.eq(m, 1))),
        ("(n & 3) == 0", fold.eq(fold.mod(n, 4))),
        ("abs(n) < 1 << 4 + 1", fold.lt(fold.maximum(n, -n), 32)),
        ("-n**2 <= -0x10 - m//2*3", fold.le(-(n * n), -16 - fold.floor(m, 2) * 3)),
        ("%3 % %n.addr > 0", fold.gt(fold.mod(lookup("%3"), lookup("%n.addr")))),
        ("n %2 == 0", fold.eq(fold.mod(n, 2))),
        (
            'a.shape[0] >= "odd name" + %"x y"',
            fold.ge(lookup("a.shape[0]"), lookup("odd name") + lookup('%"x y"')),
        ),
        ("i_for.cond.1 < notes", fold.lt(lookup("i_for.cond.1"), lookup("notes"))),
    ],
)
def test_conditions(text, expected):
    assert parse_condition(text, lookup) is expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a number or a name at column 1"),
        ("n", "expected a condition"),
        ("n > ", "expected a number or a name at column 5"),
        ("n > 0)", "unexpected '\\)'"),
        ("(n > 0", "expected '\\)'"),
        ("n > 1.5", "not a whole number"),
        ("n / 2 > 0", "may leave a fraction"),
        ("n // 0 > 0", "divides by zero"),
        ("n & 3 == 0", "needs parentheses"),
        ("(n > 0) + 1 > 0", "expected a number, not a condition"),
        ("Mod(n) > 0", "Mod takes 2 arguments"),
        ("mx(n, 0) > 0", "did you mean 'max'"),
        ("__import__('os').getcwd() > 0", "no function named '__import__'"),
        ("a[n] > 0", "items of 'a' cannot be used"),
        ("n ** m > 0", "base of a variable power"),
        ("n > 9**9**9", "exponent must be"),
        ("n > (2**9000)**9000", "bits"),
        ("n**100 > 0", "factors"),
        ("(a + b + c + d + e + f + g)**30 > 0", "terms"),
        pytest.param("(" * 500 + "n" + ")" * 500, "nested", id="deep"),
        pytest.param("-" * 5000 + "n", "nested", id="signs"),
        pytest.param("n" + "//m" * 5000, "nested", id="quotients"),
        pytest.param("abs(" * 40 + "n" + ")" * 40, "limit", id="doubling"),
        pytest.param("n > " + "9" * 5000, "digits", id="long"),
    ],
)
def test_bad_conditions(text, message):
    with pytest.raises(InputError, match=message):
        parse_condition(text, lookup)


def test_the_lookup_decides_what_is_a_name():
    def strict(name):
        raise UnknownNameError.among("symbol", name, ["size"])

    with pytest.raises(InputError, match="did you mean 'size'"):
        parse_term("sise + 1", strict)


def test_any_text_is_read_or_refused():
    rng = random.Random(0)
    words = [
        *"nm012()()[],+-*/%<&|~'\\\0é",
        "**",
        "//",
        "==",
        "not",
        "and",
        "Max(",
        "Sum(",
        "Piecewise((",
        "True",
    ]
    read = 0
    for _ in range(4000):
        try:
            parse_term(" ".join(rng.choices(words, k=rng.randint(1, 7))), lookup)
            read += 1
        except InputError:
            pass
    assert read > 50


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n=1000", ("n", 1000)),
        (" a.shape[0] = -2**10 ", ("a.shape[0]", -1024)),
        ("%3=0x10", ("%3", 16)),
        ("'a=b'=1_000", ("a=b", 1000)),
        ("n=010", ("n", 10)),
    ],
)
def test_bindings(text, expected):
    assert parse_binding(text) == expected


@pytest.mark.parametrize("text", ["n", "n=", "=3", "n=m", "n=1e999", "n=nan", "n=1/2", "n=1<2"])
def test_bad_bindings(text):
    with pytest.raises(InputError):
        parse_binding(text)


@pytest.mark.parametrize(
    "name",
    ["threadIdx.x", "v[1]", "in", "and", "True", "Max", "%3", "a b", "1x", "x-y", "'\"\\\n\0", "größe", ""],
)
def test_any_name_is_read_back(name):
    x = lookup(name)
    count = Count(Estimate(Kind.EXACT, fold.maximum(x, 0) * item(n, name + "s"), fold.lt(x, n)))
    assert read_expression(count.text) == count.expr
    assert read_expression(count.condition_text) == count.condition
    assert parse_condition(count.condition_text, lookup) is count.estimate.condition


def test_an_item_at_a_fixed_place_needs_the_array_to_be_named():
    count = Count(Estimate(Kind.EXACT, item(n * 0)))
    assert read_expression(count.text, count.array_names) == count.expr
    assert read_expression(count.text).is_Symbol


def test_a_binding_may_be_a_decimal():
    assert [parse_binding(text) for text in ("dt=0.1", "t=-1e-3")] == [("dt", 0.1), ("t", -0.001)]
