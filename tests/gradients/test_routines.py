"""The compiled reverse of each kind of BLAS routine, against finite differences of SciPy's routine."""

import random
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
import pytest
from numba.extending import get_cython_function_address

import tripcount
from fuzz.gradients import Native
from reference.reverse.proof import Inconclusive
from tests.cache.helper import reals
from tests.ops.test_blas import draw
from tripcount.ops import blas

NAMES = """ddot dnrm2 dzasum drot dswap zscal zaxpy dgemv zgemv dgbmv zgerc dsymv zhbmv zhpr2 dspr dtpsv
    ztbmv dgemm zgemm zhemm dsyr2k zherk dtrmm ztrsm""".split()  # noqa: SIM905
ROOT = Path(__file__).parents[2]
SIDE = 9  # which is enough for the reverse to call gemm


def native_or_skip(text, active):
    try:
        return Native(tripcount.analyze(text)["f"], active)
    except Inconclusive as why:
        pytest.skip(str(why))


def caller(name, binding):
    """Return a function that calls a routine, and then overwrites an item of each array."""
    parameters = ", ".join(f"ptr noalias %{each}" for each in binding.positions)
    result = "void" if binding.written else "double"
    call = f"call {result} @{name}_({parameters.replace(' noalias', '')})"
    ending = "".join(f"store double 1.0, ptr %{each}\n" for each in list(binding.routine.arrays)[::2])
    return f"""
        declare {result} @{name}_({", ".join(["ptr"] * len(binding.positions))})
        define {result} @f({parameters}) {{
          {call if binding.written else f"%result = {call}"}
          {ending}
          ret {result} {"" if binding.written else "%result"}
        }}"""


@pytest.mark.parametrize("name", NAMES)
def test_the_reverse_of_a_routine(name):
    for each in (name, f"{name[0]}gemm"):
        llvm.add_symbol(f"{each}_", get_cython_function_address("scipy.linalg.cython_blas", each))
    binding, rng = blas.find(f"{name}_").binding, random.Random(name)
    routine = binding.routine
    native = Native(tripcount.analyze(caller(name, binding))["f"], [*routine.arrays, *routine.scalars])
    for trial in range(12):
        integers, floats = draw(name, binding, rng)
        if trial % 3 == 2 and routine.name in ("gemm", "hemm", "syr2k", "trmm"):
            integers |= {each: SIDE for each in integers if each in "mnk" or each.startswith("ld")}
        if "her" in name and integers.get("k") == 0:
            continue  # libraries differ in whether the diagonal is then made real
        given = {each: np.array([number], np.int32) for each, number in integers.items()}
        given |= {each: np.resize(items, 2 * SIDE * SIDE) for each, items in floats.items()}
        assert native.fault(*(given[each] for each in binding.positions)) is None, integers


def test_an_increment_of_zero_sums_into_one_item():
    text = """
        declare void @cblas_daxpy(i32, double, ptr, i32, ptr, i32)
        define void @f(ptr noalias %x, ptr noalias %y, i32 %step, double %a) {
          call void @cblas_daxpy(i32 3, double %a, ptr %x, i32 1, ptr %y, i32 %step)
          ret void
        }"""
    native = native_or_skip(text, ["x", "y", "a"])
    for step in (0, 1, -1):
        assert native.fault([0.5, 1.5, 2.5], [1.0, 2.0, 3.0], step, 0.8) is None


@pytest.mark.parametrize("step", [0, 1])
def test_no_other_routine_may_write_with_it(step):
    text = f"""
        declare void @cblas_dcopy(i32, ptr, i32, ptr, i32)
        define void @f(ptr noalias %x, ptr noalias %y) {{
          call void @cblas_dcopy(i32 3, ptr %x, i32 1, ptr %y, i32 {step})
          ret void
        }}"""
    native_or_skip(text, ["x", "y"])
    script = (
        "import sys, tripcount; from fuzz.gradients import Native;"
        "sys.exit(Native(tripcount.analyze(sys.argv[1])['f'], ['x', 'y']).fault([1.0] * 3, [2.0] * 3))"
    )
    run = subprocess.run([sys.executable, "-c", script, text], capture_output=True, text=True, cwd=ROOT)
    assert (run.returncode != 0) == ("increment is 0" in run.stdout + run.stderr) == (step == 0)


@pytest.mark.parametrize("trans", [111, 114])
def test_a_matrix_may_be_conjugated_and_not_transposed(trans):
    text = f"""
        declare void @cblas_zgemv(i32, i32, i32, i32, ptr, ptr, i32, ptr, i32, ptr, ptr, i32)
        define void @f(ptr noalias %s, ptr noalias %a, ptr noalias %x, ptr noalias %y) {{
          call void @cblas_zgemv(
            i32 101, i32 {trans}, i32 2, i32 3, ptr %s, ptr %a, i32 3, ptr %x, i32 1, ptr %s, ptr %y, i32 1)
          store double 1.0, ptr %x
          ret void
        }}"""
    arrays = (reals(count, count) for count in (2, 12, 6, 4))
    assert native_or_skip(text, ["s", "a", "x", "y"]).fault(*arrays) is None
