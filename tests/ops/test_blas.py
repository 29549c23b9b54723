"""The BLAS's formulas against SciPy's compiled routines, and their adjoints against their values."""

import ctypes
import random

import numpy as np
import pytest

from reference.blas import Problem, evaluate
from reference.memory import Memory
from tests.ops.test_table import call_of
from tripcount.ir.layout import DataLayout
from tripcount.ir.model import VOID, Instruction, Undefined, integer_type
from tripcount.ops import blas, kernels
from tripcount.ops.routines import NEW, RESULT
from tripcount.ops.table import operation_of

DOUBLES = sorted(name for name, (_, real, _) in blas.VARIANTS.items() if real.bits == 64)
LINALG = {
    each.name: each.binding for each in kernels.LIBRARY if each.binding and each.binding.real.bits == 64
}
ITEMS = 120


def draw(name, binding, rng):
    """Return the integers and the floats of a valid call."""
    turns = "NC" if name.startswith("zher") else "NT" if name.startswith("zsyr") else "NTC"
    flags = {"uplo": "UL", "diag": "UN", "side": "LR"}
    integers = {}
    for each in binding.integers:
        if each in flags or each.startswith("trans"):
            integers[each] = ord(rng.choice(flags.get(each, turns)))
        elif each.startswith("inc"):
            integers[each] = rng.choice((1, 2) if name.endswith("nrm2") else (1, 2, -1, -2))
        else:
            integers[each] = 7 if each.startswith("ld") else rng.choice((0, 1, 2, 2, 3, 3, 3))
    floats = (*binding.routine.arrays, *binding.routine.scalars)
    return integers, {each: np.array([rng.uniform(-1, 1) + 2 for _ in range(ITEMS)]) for each in floats}


def problem_of(binding, integers):
    call = Instruction(VOID, "call", (Undefined(integer_type(32)),) * len(binding.positions))
    return Problem(binding, call, integers.__getitem__), call


def by_formulas(binding, integers, floats):
    memory, (problem, _) = Memory(DataLayout()), problem_of(binding, integers)
    at = {name: memory.allocate(items.tobytes()) for name, items in floats.items()}
    at[RESULT] = memory.allocate(bytes(16))
    result = problem.run([at.get(name) for name in binding.positions], memory)
    result = np.frombuffer(bytes(memory.read(at[RESULT], 16))) if RESULT in binding.positions else result
    return result, {name: np.frombuffer(bytes(memory.read(at[name], 8 * ITEMS))) for name in floats}


def compiled(name, binding, integers, floats):
    capsule = pytest.importorskip("scipy.linalg.cython_blas").__pyx_capi__.get(name)
    if capsule is None:
        return None
    api, pair = ctypes.pythonapi, [("re", ctypes.c_double), ("im", ctypes.c_double)]
    title = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))(capsule)
    find = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", api)
    )
    kinds = {b"void": None, b"int": ctypes.c_int}
    is_pair = RESULT in binding.complex and "dot" in name
    real = type("Pair", (ctypes.Structure,), {"_fields_": pair}) if is_pair else ctypes.c_double
    function = ctypes.CFUNCTYPE(kinds.get(title.split()[0], real))(find(capsule, title))
    arrays = {n: np.array([v], np.int32) for n, v in integers.items()} | {
        n: v.copy() for n, v in floats.items()
    }
    result = function(*(ctypes.c_void_p(arrays[each].ctypes.data) for each in binding.positions))
    return (result.re, result.im) if is_pair else result, {each: arrays[each] for each in floats}


@pytest.mark.parametrize("name", DOUBLES)
def test_values_are_those_of_a_compiled_blas(name):
    binding, rng = blas.find(f"{name}_").binding, random.Random(name)
    for _ in range(12):
        integers, floats = draw(name, binding, rng)
        if (truth := compiled(name, binding, integers, floats)) is None:
            pytest.skip("it is an extension")
        if "her" in name and integers.get("k") == 0:
            continue  # libraries differ in whether the diagonal is then made real
        result, arrays = by_formulas(binding, integers, floats)
        assert result == pytest.approx(truth[0]), integers
        assert all(np.allclose(arrays[each], truth[1][each]) for each in floats), integers


@pytest.mark.parametrize("name", [*(name for name in DOUBLES if "amax" not in name), *LINALG])
def test_adjoints_are_those_of_the_values(name):
    binding, rng = LINALG.get(name) or blas.find(f"{name}_").binding, random.Random(name)
    routine = binding.routine
    for _ in range(6):
        integers, floats = draw(name, binding, rng)
        if name in LINALG:
            floats["a"][:: 16 if binding.complex else 8] += 12  # on the diagonal, to make it definite
        if (problem := problem_of(binding, integers)[0]).is_empty:
            continue

        def seen(each, items, problem=problem):
            return problem.matrix(each, [items[offset // 8] for offset in problem.offsets(each)])

        def paired(each, matrix, items, problem=problem):
            offsets = problem.offsets(each)
            return sum(v * items[offsets[rank] // 8] for rank, v in problem.stored(each, matrix).items())

        def outputs(step, integers=integers, floats=floats):
            moved = {each: items + step * np.sin(7 * items) for each, items in floats.items()}
            result, arrays = by_formulas(binding, integers, moved)
            return arrays | {RESULT: np.resize(0 if result is None else result, ITEMS)}

        seeds = {each: np.cos(np.arange(ITEMS) + len(each) + ord(each[0])) for each in routine.values}
        names = {each: seen(each, items) for each, items in floats.items()}
        names |= {f"d{each}": seen(each, seed) for each, seed in seeds.items()}
        names |= {NEW + each: seen(each, outputs(0)[each]) for each in routine.outputs}
        after, before = outputs(1e-6), outputs(-1e-6)
        slope = sum(paired(n, names[f"d{n}"], (after[n] - before[n]) / 2e-6) for n in seeds)
        claimed = sum(
            paired(each, evaluate(formula, names), np.sin(7 * floats[each]))
            for each, formula in routine.adjoints.items()
        )
        assert claimed == pytest.approx(slope, rel=1e-5, abs=1e-6), integers


@pytest.mark.parametrize(
    ("declaration", "name"),
    [
        ("double @cblas_ddot(i32, ptr, i32, ptr, i32)", "ddot"),
        ("void @cblas_zdotc_sub(i32, ptr, i32, ptr, i32, ptr)", "zdotc"),
        ("void @scipy_cblas_sscal64_(i64, float, ptr, i64)", "sscal"),
        ("void @dtrmv_(ptr, ptr, ptr, ptr, ptr, ptr, ptr, ptr, i64, i64, i64)", "dtrmv"),
        ("i32 @idamax_(ptr, ptr, ptr)", "idamax"),
        ("double @ddot_(i32, ptr, i32, ptr, i32)", None),
        ("double @ddot(ptr, ptr, ptr, ptr, ptr)", None),
        ("void @cblas_dscal_sub(i32, double, ptr, i32, ptr)", None),
        ("void @dgemm_(ptr, ptr, ptr)", None),
    ],
)
def test_names_and_conventions(declaration, name):
    operation = operation_of(call_of(declaration))
    assert (operation and operation.name) == name
