"""What LLVM's unit tests ask of expressions, under its names for them, in our terms."""

import itertools
import math
import random

import pytest

from tests.scev.helper import looping, straight
from tripcount.arith import fold
from tripcount.arith.rewrite import atoms
from tripcount.arith.terms import ZERO, Mod, Term, total
from tripcount.scev import bits


def test_SimplifiedPHI():
    f = straight(
        "i1 %c",
        """br i1 %c, label %side, label %join
        side: br label %join
        join:
          %x = phi i32 [0, %entry], [poison, %side]
          %y = phi i32 [1, %entry], [0, %side]""",
    )
    assert [f["x"].term, f["x"].term, f["x"].unsigned] == [ZERO] * 3
    assert f["y"].term.value is None


def test_CommutativeExprOperandOrder():
    orders = list(itertools.permutations(("%a", "%b", "%loaded")))
    products = [f"%h{n} = mul i32 {p}, {q}\n%p{n} = mul i32 %h{n}, {r}" for n, (p, q, r) in enumerate(orders)]
    f = straight("i32 %a, i32 %b, ptr %p", "\n".join(["%loaded = load i32, ptr %p", *products]))
    assert {f[f"p{n}"].term for n in range(6)} == {f["a"].term * f["b"].term * f["loaded"].term}
    f = looping(
        "ptr %base",
        "%p = phi ptr [%base, %entry], [%q, %loop]\n%q = getelementptr i32, ptr %p, i64 1",
    )
    assert [f.add_recurrence(f["p"].term) for _ in range(2)] == [[f["base"].term, Term(4)]] * 2


def test_CompareSCEVComplexity():
    lines = [f"%v0.{n} = phi i32 [{n + 1}, %entry], [%v20.{n}, %loop]" for n in range(8)]
    for turn, n in itertools.product(range(20), range(8)):
        lines.append(f"%s{turn}.{n} = mul i32 %v{turn}.{n}, %v{turn}.{n}")
        lines.append(f"%v{turn + 1}.{n} = add i32 %s{turn}.{n}, %v{turn}.{(n + 3) % 8}")
    f = looping("", "\n".join(lines))
    assert f["v1.0"].term is f["v0.0"].term * f["v0.0"].term + f["v0.3"].term
    assert all(0 < f[f"v20.{n}"].term.size <= 1000 for n in range(8))


def test_SCEVAddExpr_long_chain():
    links = [f"%m{n} = mul i64 %v{n}, 3\n%v{n + 1} = add i64 %m{n}, %step" for n in range(1000)]
    f = straight("i64 %v0, i64 %step", "\n".join(links))
    expected = f["v0"].term * 3**1000 + f["step"].term * ((3**1000 - 1) // 2)
    assert f["v1000"].term is fold.residue(expected, 1 << 64)


@pytest.mark.parametrize("inner", ["", "nsw", "nuw", "nsw nuw"])
@pytest.mark.parametrize("outer", ["", "nsw", "nuw", "nsw nuw"])
def test_SCEVAddExpr_flags(inner, outer):
    f = straight("i32 %a, i32 %b, i32 %c", f"%ab = add {inner} i32 %a, %b\n%abc = add {outer} i32 %ab, %c")
    assert f["abc"].term is total(f[name].term for name in "abc")
    for flag, signed in (("nsw", True), ("nuw", False)):
        is_true_sum = f["abc"].read(signed) is total(f[name].read(signed) for name in "abc")
        assert is_true_sum == (flag in inner and flag in outer)


def test_SCEVFoldSumOfTruncs():
    f = straight(
        "i64 %x",
        """%minus = sub i64 0, %x
        %a = trunc i64 %x to i32
        %b = trunc i64 %minus to i32
        %p = sub i32 0, %a
        %q = sub i32 0, %b
        %sum = add i32 %p, %q
        %gap = sub i32 %p, %q""",
    )
    assert f["sum"].term is ZERO
    assert f["gap"].term is f["x"].term * -2


def test_SCEVComputeExpressionSize():
    f = straight(
        "i32 range(i32 0, 99) %a, i32 range(i32 1, 9) %b", "%s = add i32 %a, 1\n%q = udiv i32 %s, %b"
    )
    assert [f[name].term.size for name in "absq"] == [1, 1, 3, 5]


def test_MatchURem():
    f = straight(
        "i32 %x, i32 %d",
        """%by_five = urem i32 %x, 5
        %by_eight = urem i32 %x, 8
        %masked = and i32 %x, 7
        %by_any = urem i32 %x, %d
        %wide = zext i32 %by_any to i64
        %quotient = udiv i32 %x, 5
        %whole = mul i32 %quotient, 5
        %lowered = sub i32 %x, %whole""",
    )
    x, d = f["x"].unsigned, f["d"].unsigned
    assert f["by_five"].unsigned.atom is Mod(x, Term(5))
    assert f["by_eight"].unsigned is f["masked"].unsigned is Mod(f["x"].term, Term(8)).term
    assert f["by_any"].unsigned.atom is f["wide"].signed.atom is Mod(x, d)
    assert f.proves("entry", "eq", "lowered", "by_five")
    assert not f.proves("entry", "eq", "lowered", "by_eight")


def test_SCEVUDivFloorCeiling():
    words = [bits.make(8, value) for value in range(256)]
    for a, b in itertools.product(range(256), range(1, 256)):
        assert bits.divide("udiv", words[a], words[b]).unsigned.value == a // b
        assert fold.ceiling(words[a].unsigned, words[b].unsigned).value == math.ceil(a / b)


def test_CheckGetPowerOfTwo():
    for exponent in range(64):
        assert fold.power(2, Term(exponent)).value == 1 << exponent
        assert bits.shift("shl", bits.make(64, 1), bits.make(64, exponent)).unsigned.value == 1 << exponent


def assert_totally_ordered(terms):
    """Different nodes have different keys, so a sum comes out the same in whatever order it is made."""
    assert len(set(terms)) == len(terms)
    nodes = {*terms, *[atom for term in terms for atom in atoms(term)]}
    assert len({node.key for node in nodes}) == len(nodes)
    rng = random.Random(0)
    orders = [rng.sample(terms, len(terms)) for _ in range(10)]
    assert len({sum(order, ZERO) for order in orders}) == 1
    assert len({fold.maximum(*order) for order in orders}) == 1


def test_ComplexityComparatorIsStrictWeakOrdering():
    links = [
        f"%{side}s{n} = add i32 %{side}{n}, {c}\n%{side}{n + 1} = xor i32 %{side}s{n}, %mask"
        for n in range(3)
        for side, c in (("a", -1), ("b", -2))
    ]
    f = straight("i32 %a0, i32 %b0, i32 %mask", "\n".join(links))
    assert_totally_ordered([f[f"{side}{n}"].term for side in ("a", "b", "as", "bs") for n in range(3)])


def test_ComplexityComparatorIsStrictWeakOrdering2():
    lines = [f"%at{p} = ptrtoint ptr %{p} to i64\n%minus{p} = sub i64 0, %at{p}" for p in "pqr"]
    f = straight("ptr %p, ptr %q, ptr %r", "\n".join(lines))
    terms = [f[kind + p].term for kind in ("at", "minus") for p in "pqr"]
    assert_totally_ordered(terms)
    assert total(terms) is ZERO


def test_ComplexityComparatorIsStrictWeakOrdering3():
    linkages = "private", "internal", "weak", "linkonce_odr", "common", "dso_local"
    f = straight(
        "",
        "\n".join(f"%{name} = ptrtoint ptr @{name} to i64" for name in linkages),
        "\n".join(f"@{name} = {name} global i32 0" for name in linkages),
    )
    assert_totally_ordered([f[name].term for name in linkages])
