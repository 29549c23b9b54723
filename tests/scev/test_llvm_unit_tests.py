"""Every unit test of LLVM's scalar evolution that applies to a read-only analyzer has a namesake here."""

import re
from pathlib import Path

import pytest

NAMES = """
SimplifiedPHI CommutativeExprOperandOrder CompareSCEVComplexity SCEVAddExpr SCEVNormalization
SCEVZeroExtendExpr SCEVExitLimitForgetLoop SCEVExitLimitForgetValue SCEVAddRecFromPHIwithLargeConstants
SCEVAddRecFromPHIwithLargeConstantAccum SCEVFoldSumOfTruncs SCEVComputeExpressionSize SCEVLoopDecIntrinsic
SCEVComputeConstantDifference SCEVrewriteUnknowns SCEVAddNUW ProveUMinULT SCEVgetRanges
SCEVgetExitLimitForGuardedLoop ImpliedViaAddRecStart UnsignedIsImpliedViaOperations
ProveImplicationViaNarrowing ImpliedCond MatchURem SCEVUDivFloorCeiling CheckGetPowerOfTwo ApplyLoopGuards
ApplyLoopGuardsZextAddConst ComplexityComparatorIsStrictWeakOrdering ComplexityComparatorIsStrictWeakOrdering2
ComplexityComparatorIsStrictWeakOrdering3 SimplifyICmpOperands
"""


@pytest.mark.parametrize("name", NAMES.split())
def test_there_is_a_namesake(name):
    sources = [path.read_text(encoding="utf-8") for path in Path(__file__).parent.glob("test_llvm_*.py")]
    assert any(re.search(rf"^def test_{name}[(_]", source, re.MULTILINE) for source in sources)
