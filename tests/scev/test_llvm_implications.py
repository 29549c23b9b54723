"""What LLVM's unit tests ask about proving comparisons, each beside a neighbour that must not be proved."""

import pytest

from tests.scev.helper import straight
from tripcount.arith import fold
from tripcount.arith.facts import NOTHING
from tripcount.arith.terms import Term
from tripcount.scev import bits

INTRINSICS = """
declare void @llvm.assume(i1)
declare i32 @llvm.umin.i32(i32, i32)
declare i32 @llvm.vscale.i32()
"""
UNPROVED = pytest.mark.xfail(
    reason="the prover does not carry a == b through remainders into products", strict=True
)


def guarded(arguments, before, inside=""):
    """The block `inside` is reached only if %guard is true."""
    blocks = f"{before}\nbr i1 %guard, label %inside, label %exit\ninside:\n{inside}\nbr label %exit\nexit:"
    return straight(arguments, blocks, INTRINSICS)


@pytest.mark.parametrize(("flags", "above"), [("nuw", True), ("nsw", False), ("", False)])
def test_SCEVAddNUW(flags, above):
    f = straight("i32 %x", f"%y = add {flags} i32 %x, 1")
    assert f.proves("entry", "ugt", "y", "x") == above


@pytest.mark.parametrize("operand", ["a", "b"])
@pytest.mark.parametrize(
    ("flags", "constant", "below"), [("nuw", 3, True), ("", 3, False), ("nuw", 0, False)]
)
def test_ProveUMinULT(operand, flags, constant, below):
    f = straight(
        "i32 %a, i32 %b",
        f"%least = call i32 @llvm.umin.i32(i32 %a, i32 %b)\n%more = add {flags} i32 %{operand}, {constant}",
        INTRINSICS,
    )
    assert f.proves("entry", "ult", "least", "more") == below


@pytest.mark.parametrize("flags", ["", "nsw"])
def test_ImpliedViaAddRecStart(flags):
    f = straight(
        "i32 %start",
        f"""br label %loop
        loop:
          %i = phi i32 [%start, %entry], [%next, %passed]
          %nonzero = icmp ne i32 %i, 0
          br i1 %nonzero, label %passed, label %exit
        passed:
          %next = add {flags} i32 %i, -1
          %loop.again = call i1 @again()
          br i1 %loop.again, label %loop, label %exit
        exit:""",
    )
    assert f.proves("passed", "ne", "start", 0)
    assert not f.proves("loop", "ne", "start", 0)


def test_UnsignedIsImpliedViaOperations():
    f = guarded(
        "ptr %p",
        """%x = load i32, ptr %p, !range !{i32 0, i32 2000000000}
        %less = add i32 %x, -1
        %guard = icmp ne i32 %x, 0""",
    )
    assert f.proves("inside", "ult", "less", "x")
    assert f.proves("inside", "ugt", "x", "less")
    assert not f.proves("entry", "ult", "less", "x")


def test_ProveImplicationViaNarrowing():
    f = straight(
        "i32 range(i32 0, 1000000) %n",
        """%start = zext i32 %n to i64
        br label %loop
        loop:
          %wide = phi i64 [%start, %entry], [%wide.next, %passed]
          %narrow = phi i32 [%n, %entry], [%narrow.next, %passed]
          %positive = icmp sgt i64 %wide, 0
          br i1 %positive, label %passed, label %exit
        passed:
          %wide.next = add nsw i64 %wide, -1
          %narrow.next = add i32 %narrow, -1
          %loop.again = call i1 @again()
          br i1 %loop.again, label %loop, label %exit
        exit:""",
    )
    assert f.proves("passed", "sgt", "narrow", 0)
    assert f.proves("passed", "ult", "narrow.next", "n")
    assert not f.proves("loop", "sgt", "narrow", 0)


def test_ImpliedCond():
    f = straight(
        "i32 %start",
        """br label %loop
        loop:
          %i = phi i32 [%start, %entry], [%next, %loop]
          %next = add nsw i32 %i, 1
          %minus = sub nsw i32 0, %i
          %loop.again = call i1 @again()
          br i1 %loop.again, label %loop, label %exit
        exit:""",
    )
    zero = bits.make(32, 0)
    positive, negated = bits.compare("sgt", f["i"], zero), bits.compare("slt", f["minus"], zero)
    assert NOTHING.assume(positive).proves(negated)
    assert NOTHING.assume(negated).proves(positive)
    assert not NOTHING.assume(bits.compare("sge", f["i"], zero)).proves(negated)


def test_ApplyLoopGuards():
    f = straight(
        "i32 %n",
        """%positive = icmp sgt i32 %n, 0
        call void @llvm.assume(i1 %positive)
        %rest = urem i32 %n, 4
        %multiple = icmp eq i32 %rest, 0
        call void @llvm.assume(i1 %multiple)
        br label %loop
        loop:
          %i = phi i32 [0, %entry], [%next, %loop]
          %next = add i32 %i, 4
          %more = icmp ne i32 %next, %n
          br i1 %more, label %loop, label %exit
        exit:""",
        INTRINSICS,
    )
    n = f["n"].signed
    assert f.proves("loop", "uge", "n", 4)
    assert not f.proves("loop", "uge", "n", 5)
    assert f.backedges().is_certain
    assert f.backedges().term is fold.floor(n, 4) - 1


def test_ApplyLoopGuardsZextAddConst():
    f = guarded(
        "i32 %n", "%less = add i32 %n, -1\n%wide = zext i32 %less to i64\n%guard = icmp uge i32 %n, 1"
    )
    split = f["n"].unsigned - 1
    assert f.plain(f["wide"].signed, "inside") is split
    assert f.plain(f["wide"].signed, "entry") is fold.mod(f["n"].term + Term(-1), 2**32)


@pytest.mark.parametrize(
    ("operation", "shared", "predicate", "cancels"),
    [
        ("add", "%any", "eq", True),
        ("add", "%any", "slt", False),
        ("add", "%any", "ult", False),
        ("add nsw", "%any", "slt", True),
        ("add nsw", "%any", "ult", False),
        ("add nuw", "%any", "ule", True),
        ("add nuw", "%any", "sle", False),
        ("mul nsw", "%vscale", "slt", True),
        ("mul nsw", "%vscale", "ne", True),
        ("mul nuw", "%vscale", "ult", True),
        pytest.param("mul nuw", "%vscale", "eq", True, marks=UNPROVED),
        ("mul nuw", "%vscale", "slt", False),
        ("mul", "%vscale", "eq", False),
        ("mul", "%vscale", "ult", False),
        ("mul nsw", "%any", "slt", False),
        ("mul nuw", "%any", "ult", False),
        ("mul nsw", "3", "sge", True),
        ("mul nsw", "-3", "sge", False),
        ("mul nsw", "-3", "eq", True),
    ],
)
def test_SimplifyICmpOperands(operation, shared, predicate, cancels):
    f = straight(
        "i32 %a, i32 %b, i32 %any",
        f"""%scale = call i32 @llvm.vscale.i32()
        %vscale = call i32 @llvm.umin.i32(i32 %scale, i32 16)
        %left = {operation} i32 %a, {shared}
        %right = {operation} i32 %b, {shared}
        %whole = icmp {predicate} i32 %left, %right
        %bare = icmp {predicate} i32 %a, %b""",
        INTRINSICS,
    )
    whole, bare = f["whole"].truth, f["bare"].truth
    assert (NOTHING.assume(whole).proves(bare) and NOTHING.assume(bare).proves(whole)) == cancels
