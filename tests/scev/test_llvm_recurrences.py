"""What LLVM's unit tests ask of recurrences and counts. A recurrence is a polynomial in its loop's index."""

import itertools

import pytest

from tests.scev.helper import looping, straight
from tripcount.arith import fold
from tripcount.arith.interpret import Point
from tripcount.arith.rewrite import substitute
from tripcount.arith.terms import Term


def nest():
    """Three loops with a counter each, and a fourth variable that sums the innermost one."""
    return straight(
        "i64 %a, i64 %b",
        """br label %outer
        outer:
          %i = phi i64 [%a, %entry], [%i.next, %outer.end]
          %i.next = add i64 %i, 2
          br label %middle
        middle:
          %j = phi i64 [%i, %outer], [%j.next, %middle.end]
          %j.next = add i64 %j, %b
          br label %inner
        inner:
          %m = phi i64 [%j, %middle], [%m.next, %inner]
          %sum = phi i64 [0, %middle], [%sum.next, %inner]
          %m.next = add i64 %m, 4
          %sum.next = add i64 %sum, %m
          %inner.again = call i1 @again()
          br i1 %inner.again, label %inner, label %middle.end
        middle.end:
          %middle.again = call i1 @again()
          br i1 %middle.again, label %middle, label %outer.end
        outer.end:
          %outer.again = call i1 @again()
          br i1 %outer.again, label %outer, label %exit
        exit:""",
    )


def test_SCEVNormalization():
    f = nest()
    indices = [f.index(header) for header in ("outer", "middle", "inner")]

    def shifted(term, chosen, by):
        return substitute(term, {index: index.term + by for index in chosen})

    for name, index in zip(("i", "j", "m", "sum"), (*indices, indices[2]), strict=True):
        assert shifted(f[name].term, [index], 1) is f[f"{name}.next"].term
        assert shifted(f[f"{name}.next"].term, [index], -1) is f[name].term
    for size, name in itertools.product(range(4), ("i", "j", "m", "sum")):
        for chosen, by in itertools.product(itertools.combinations(indices, size), (1, -1)):
            assert shifted(shifted(f[name].term, chosen, by), chosen, -by) is f[name].term


def test_SCEVZeroExtendExpr():
    lines = ["%sum0 = add i32 0, 0", "br label %loop0"]
    for n in range(20):
        lines.append(
            f"""loop{n}:
              %i{n} = phi i32 [{100 + n}, %{f"loop{n - 1}" if n else "entry"}], [%next{n}, %loop{n}]
              %next{n} = add i32 %i{n}, -1
              %sum{n + 1} = add i32 %sum{n}, %i{n}
              %more{n} = icmp sgt i32 %i{n}, %limit
              br i1 %more{n}, label %loop{n}, label %loop{n + 1}"""
        )
    f = straight("i32 %limit", "\n".join([*lines, "loop20:\n%wide = zext i32 %sum20 to i64"]))
    wide = f["wide"].unsigned
    assert wide.size < 1000
    for limit in (-5, 0, 107, 500):
        expected = sum(min(100 + n, limit) for n in range(20)) % 2**32
        assert Point({f["limit"].term.atom: limit}).value(wide) == expected


def counting(start, limit, arguments="", before=""):
    return looping(
        arguments,
        f"""%i = phi i64 [{start}, %entry], [%next, %loop]
        %next = add nsw i64 %i, 1
        %shifted = add i64 %i, 5
        %more = icmp slt i64 %next, {limit}""",
        before,
    )


@pytest.mark.parametrize(("limit", "backedges", "last"), [(1000, 999, 1004), (2000, 1999, 2004)])
def test_SCEVExitLimitForgetLoop(limit, backedges, last):
    f = counting(0, limit)
    assert f.backedges().is_certain
    assert f.backedges().term.value == backedges
    assert f["shifted", "exit"].signed.value == last


def test_SCEVExitLimitForgetValue():
    f = counting(0, "%n", "ptr %p", "%n = load i64, ptr %p")
    assert f.backedges().is_certain
    assert f.backedges().term is fold.maximum(f["n"].signed - 1, 0)


def sign_extending(start, step):
    return looping(
        "i64 %start",
        f"""%x = phi i64 [{start}, %entry], [%next, %loop]
        %high = shl i64 %x, 32
        %narrowed = ashr exact i64 %high, 32
        %next = add i64 %narrowed, {step}""",
    )


def assert_stays_opaque(f):
    """It is no recurrence of the wide type, and the step that is left for the solvers is the true one."""
    variable = f["x"].term.atom
    assert f.scev.symbols.varies(variable, f.flow.loop_at["loop"])
    assert variable is not f.index()
    step = f.scev.exit_limits(f.flow.loop_at["loop"]).recurrence(variable)
    assert Point({variable: 2**32 + 2**31}).value(step.successor.signed) == 2**40 + 1 - 2**31


def test_SCEVAddRecFromPHIwithLargeConstants():
    assert_stays_opaque(sign_extending(2**50, 2**40 + 1))


def test_SCEVAddRecFromPHIwithLargeConstantAccum():
    assert_stays_opaque(sign_extending("%start", 2**40 + 1))


def test_SCEVLoopDecIntrinsic():
    f = looping(
        "i32 %n",
        """%left = phi i32 [%n, %entry], [%next, %loop]
        %next = call i32 @llvm.loop.decrement.reg.i32(i32 %left, i32 1)
        %more = icmp ne i32 %next, 0""",
        declarations="declare i32 @llvm.loop.decrement.reg.i32(i32, i32)",
    )
    assert f.add_recurrence(f["left"].term) == [f["n"].term, Term(-1)]
    assert f.backedges().term is fold.mod(f["n"].term - 1, 2**32)


@pytest.mark.parametrize(
    ("left", "right", "gap"),
    [
        ("a", "a", 0),
        ("a3", "a", 3),
        ("a", "a3", -3),
        ("ab3", "ba", 3),
        ("ab3", "a3", None),
        ("a", "b", None),
        ("i.next", "i", 2),
        ("twin", "i", 3),
        ("twin", "i.next", 1),
        ("i", "a", None),
        ("fast", "i", None),
        ("j.twin", "j", 3),
        ("j", "j.twin", -3),
        ("j", "i", None),
        ("twin5", "i5", 15),
        ("a3.5", "a5", 15),
        ("i5", "i", None),
        ("a3.b", "a.b", None),
    ],
)
def test_SCEVComputeConstantDifference(left, right, gap):
    f = straight(
        "i32 %a, i32 %b",
        """%a3 = add i32 %a, 3
        %ab3 = add i32 %a3, %b
        %ba = add i32 %b, %a
        %a5 = mul i32 %a, 5
        %a3.5 = mul i32 %a3, 5
        %a.b = mul i32 %a, %b
        %a3.b = mul i32 %a3, %b
        br label %outer
        outer:
          %i = phi i32 [%a, %entry], [%i.next, %latch]
          %twin = phi i32 [%a3, %entry], [%twin.next, %latch]
          %fast = phi i32 [%a, %entry], [%fast.next, %latch]
          %i.next = add i32 %i, 2
          %twin.next = add i32 %twin, 2
          %fast.next = add i32 %fast, 4
          %i5 = mul i32 %i, 5
          %twin5 = mul i32 %twin, 5
          br label %inner
        inner:
          %j = phi i32 [%i, %outer], [%j.next, %inner]
          %j.twin = phi i32 [%twin, %outer], [%j.twin.next, %inner]
          %j.next = add i32 %j, %b
          %j.twin.next = add i32 %j.twin, %b
          %inner.again = call i1 @again()
          br i1 %inner.again, label %inner, label %latch
        latch:
          %outer.again = call i1 @again()
          br i1 %outer.again, label %outer, label %exit
        exit:""",
    )
    assert (f[left].term - f[right].term).value == gap


def test_SCEVrewriteUnknowns():
    f = nest()
    rewritten = substitute(f["i"].term, {f["a"].term.atom: f["b"].term * 3 + 1})
    assert f.add_recurrence(f["i"].term, "outer") == [f["a"].term, Term(2)]
    assert f.add_recurrence(rewritten, "outer") == [f["b"].term * 3 + 1, Term(2)]


def test_SCEVgetRanges():
    f = looping(
        "i32 %n",
        """%i = phi i32 [0, %entry], [%next, %loop]
        %next = add i32 %i, 1
        %sum = add i32 %i, %capped
        %more = icmp ne i32 %next, 16""",
        "%capped = call i32 @llvm.umin.i32(i32 %n, i32 17)",
        declarations="declare i32 @llvm.umin.i32(i32, i32)",
    )
    for name, past in (("i", 16), ("sum", 33)):
        assert f.proves("loop", "ult", name, past)
        assert f.proves("loop", "sge", name, 0)
        assert not f.proves("loop", "ult", name, past - 1)
        assert not f.proves("loop", "ugt", name, 0)


def test_SCEVgetExitLimitForGuardedLoop():
    f = straight(
        "i32 %start",
        """%small = icmp ult i32 %start, 16
        br i1 %small, label %loop, label %exit
        loop:
          %i = phi i32 [%start, %entry], [%next, %loop]
          %next = add i32 %i, 1
          %more = icmp ne i32 %next, 16
          br i1 %more, label %loop, label %exit
        exit:""",
    )
    count = f.backedges()
    assert count.is_certain
    assert [Point({f["start"].term.atom: start}).value(count.term) for start in (0, 4, 15)] == [15, 11, 0]
    assert count.facts.proves(fold.le(count.term, 15))
    assert not count.facts.proves(fold.le(count.term, 14))
