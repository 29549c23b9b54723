import pytest

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.facts import NOTHING
from tripcount.arith.terms import INFINITY, ONE, Element, Var
from tripcount.symbolic.count import Count
from tripcount.symbolic.parse import parse_condition, parse_term


def shown(text, given="True", salt=""):
    """`salt` changes the variables' keys and nothing else."""

    def lookup(name):
        return Var(name + salt, -INFINITY, INFINITY).term

    def items(name, index):
        return Element(name, index, -INFINITY, INFINITY).term

    facts = NOTHING.assume(parse_condition(given, lookup))
    if text.startswith("if "):
        estimate = Estimate(Kind.EXACT, ONE, parse_condition(text[3:], lookup), facts=facts)
        return "if " + Count(estimate, lambda var: var.name.removesuffix(salt)).condition_text
    estimate = Estimate(Kind.EXACT, parse_term(text, lookup, items), facts=facts)
    return Count(estimate, lambda var: var.name.removesuffix(salt)).text


AS_WRITTEN = """
n - 1
m - n
1 - n
-n - 1
Max(0, n)
Max(0, n) + 1
Max(0, n - 1)
Max(0, m - n)
Min(m, n) - 1
ceiling(n/4)
ceiling(n/4) - 1
floor(n/4)
floor(n/4) + 1
floor((n - 1)/2)|ceiling(n/2) - 1
ceiling((m - n)/3)
Max(0, ceiling(n/8)) + Max(0, n)
Mod(n, 4)
Mod(n, 2**64)
Mod(n + 2**31, 2**32) - 2**31
n + 2**32 - 1
n*(n + 1)/2
n*(n - 1)/2
n*(n + 3)/2
n*(n + 1)*(n + 2)/6
n*(n + 1)*(2*n + 1)/6
n*(n + 1)/2 + 1
n*(n + 1)/2 + m
m*n*(n + 1)/2
(m - n)*(m - n + 1)/2
a.shape[0]*(a.shape[0] + 1)/2
steps*(m - 2)*(n - 2)
steps*(n - 2)**2
8*m*n
8*m*n + 16
(m - 2)*(n - 2) + 1
n*(m + 1)
k*(m - n)
m*ceiling(n/4)
Max(0, n)*(Max(0, m) + 1)
Max(0, m - 2)*Max(0, n - 2)
Max(0, n)*(Max(0, n) + 1)/2
Piecewise((n + 1, flag > 0), (0, True))
Piecewise((m + n, Eq(k, 1)), (2*n, Eq(k, 2)), (0, True))
ptr[n] - ptr[0]
Sum(a[i]*b[i], (i, 0, Max(0, n) - 1))
2**Max(0, n)
if n > 0
if n >= 0
if n < 0
if n < 2**31
if n + s <= 256
if n + s <= 2**64
if m < n
if m <= n + 1
if Eq(Mod(n, 4), 0)
if Ne(m, n)
if (m > 0) & (n > 0)
max(1, n) - 1|Max(0, n - 1)
max(m, n) - m|Max(0, n - m)
n - min(m, n)|Max(0, n - m)
(max(1, n) - 1)*m|m*Max(0, n - 1)
(n + 3)//4|ceiling(n/4)
max(0, -((-n)//8))|Max(0, ceiling(n/8))
max(0, n)*(2*n - max(0, n) + 3)/2|Max(0, n)*(Max(0, n) + 3)/2
n*Max(0, n)
min(0, k - n + 1) + n - max(0, m)|Min(n, k + 1) - Max(0, m)
n - 4*(n//4)|Mod(n, 4)
(n*n - n)//2 + n|n*(n + 1)/2
(n*n + 1)//2|ceiling(n**2/2)
Piecewise((n - 1, k > 0), (-1, True)) + 1|Piecewise((n, k > 0), (0, True))
"""


@pytest.mark.parametrize("line", AS_WRITTEN.strip().splitlines())
def test_reads_as_a_person_would_write_it(line):
    source, _, expected = line.partition("|")
    assert {shown(source, salt=salt) for salt in ("", "!", "?", "#")} == {expected or source}


@pytest.mark.parametrize(
    ("source", "given", "expected"),
    [
        ("(n - 1)//s + 1", "s > 0", "ceiling(n/s)"),
        ("(n + s - 1)//s", "s > 0", "ceiling(n/s)"),
        ("(n - 1)//s + 1", "s < 0", "floor((n - 1)/s) + 1"),
        ("(n - 1)//s + 1", "s >= 0", "ceiling(n/Max(1, s))"),
        ("n - s*(n//s)", "s > 0", "Mod(n, s)"),
        ("n//s", "True", "floor(n/Piecewise((1, Eq(s, 0)), (s, True)))"),
        ("Piecewise((n//s, s > 0), (0, True))", "True", "Piecewise((floor(n/Max(1, s)), s > 0), (0, True))"),
        ("2**n - 1", "n >= 0", "2**n - 1"),
    ],
)
def test_facts_decide_guards_and_ceilings(source, given, expected):
    assert shown(source, given) == expected


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("Ne(n, 0) & (n >= 2)", "n >= 2"),
        ("Eq(n, 1) | (n >= 2)", "n > 0"),
        ("Ne(n, 5) & (n <= 5)", "n <= 4"),
        ("Ne(n, 3) & (n >= 2)", "Ne(n, 3) & (n >= 2)"),
    ],
)
def test_two_tests_of_one_number_are_joined(test, expected):
    assert expected in shown(f"Piecewise((a, {test}), (0, True))")
