"""The compiled reverse of each kind of BLAS routine, against finite differences of SciPy's routine."""

import random

import llvmlite.binding as llvm
import numpy as np
import pytest
from numba.extending import get_cython_function_address

import tripcount
from fuzz.gradients import Native
from tests.ops.test_blas import draw
from tripcount.ops import blas

NAMES = """ddot dnrm2 dzasum drot dswap zscal zaxpy dgemv zgemv dgbmv zgerc dsymv zhbmv zhpr2 dspr dtpsv
    ztbmv dgemm zgemm zhemm dsyr2k zherk dtrmm ztrsm""".split()  # noqa: SIM905
SIDE = 9  # which is enough for the reverse to call gemm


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
