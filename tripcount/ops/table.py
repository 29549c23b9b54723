"""Finds the entry for an instruction. Nothing may be assumed about an instruction that has none."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from types import MappingProxyType

from tripcount.ir.model import Instruction, TypeKind
from tripcount.ops import (
    aggregates,
    allocators,
    blas,
    complexes,
    control,
    floats,
    integers,
    julia,
    kernels,
    libm,
    memory,
    predicated,
    runtime,
    streams,
    vector_lengths,
)
from tripcount.ops.operation import Operation
from tripcount.ops.values import lane_type


def _by_name(*groups: Iterable[Operation]) -> dict[str, Operation]:
    return {operation.name: operation for group in groups for operation in group}


_TOPICS = (integers, floats, aggregates, memory, control, vector_lengths)
# The three opcodes that call have no entry, because a call is described by its callee's.
OPCODES: Mapping[str, Operation] = MappingProxyType(_by_name(*(topic.OPCODES for topic in _TOPICS)))
INTRINSICS: Mapping[str, Operation] = MappingProxyType(
    _by_name(libm.INTRINSICS, predicated.INTRINSICS, *(topic.INTRINSICS for topic in _TOPICS))
)
LIBRARY: Mapping[str, Operation] = MappingProxyType(
    libm.LIBRARY
    | complexes.LIBRARY
    | _by_name(
        integers.LIBRARY, julia.LIBRARY, kernels.LIBRARY, runtime.LIBRARY, allocators.LIBRARY, streams.LIBRARY
    )
)


def _constrained(operation: Operation) -> Operation:
    """A constrained intrinsic has the usual derivative, but it uses the floating-point environment."""
    name = f"llvm.experimental.constrained.{operation.name.removeprefix('llvm.')}"
    return Operation(name, repeatable=True, derivative=operation.derivative, choice=operation.choice)


_CONSTRAINED = _by_name(
    map(_constrained, (*floats.OPCODES, replace(OPCODES["fcmp"], name="fcmps"), *libm.INTRINSICS))
)
_OVERLOADED = re.compile(r"(.+?)(?:\.(?:(?:nx)?v\d+)?(?:b?f|i|p|ppcf)\d+)*")
# The names under which SVML, ROCm, CUDA, Numba, NumPy and glibc offer libm. A suffix needs its own prefix.
_DECORATED = re.compile(
    r"__svml_(\w+?)(?:2|4|8|16|32)(?:_ha)?|__ocml_(\w+?)_f(?:16|32|64)"
    r"|(?:__nv_(?:fast_)?|numba_|npy_)(\w+)|__(\w+?)(?:_finite)?"
)
_VECTOR_ABI = re.compile(r"_ZGV[a-zA-Z][NM](?:\d+|x)[vulRLUsan\d]+_(\w+)")  # before any function's name
_LETTERS = {TypeKind.INTEGER: "i", TypeKind.FLOAT: "f", TypeKind.POINTER: "p", TypeKind.VOID: "v"}


def operation_of(instruction: Instruction, defined: Container[str] = ()) -> Operation | None:
    """Return the entry for an instruction's opcode or, if it is a call, for its callee.

    `defined` has the functions whose bodies are in the module. A program may define its own `sin` or
    `free`, which then has no entry, but Numba's runtime and `std::` are the same wherever they are.
    """
    if instruction.callee is None:
        return OPCODES.get(instruction.opcode)
    name = instruction.callee_name
    if name.startswith("llvm.") and (match := _OVERLOADED.fullmatch(name)):
        return INTRINSICS.get(match[1]) or _CONSTRAINED.get(match[1])
    found = library_function(name) or julia.method(instruction)
    if found is None or (name in defined and not is_reserved(name)):
        return None
    return found if fits_signature(found, instruction) else None


@lru_cache(maxsize=4096)
def library_function(name: str) -> Operation | None:
    """Return the entry that goes by a name, whatever the types of the call."""
    if rust := re.fullmatch(allocators.RUST_SYMBOL, name):
        name = rust[1]
    return LIBRARY.get(name) or _variant(name) or blas.find(name) or _family(name)


def is_reserved(name: str) -> bool:
    """Say whether a function is the library's even if its body is in the module."""
    return name.startswith(("NRT_", "_ZSt", "_ZNS")) and library_function(name) is not None


def fits_signature(operation: Operation, call: Instruction) -> bool:
    if operation.is_complex and not complexes.has_complex_types(call):
        return False
    *operands, result = (_LETTERS.get(lane_type(v.type).kind, "?") for v in (*call.operands, call))
    return re.fullmatch(operation.signature, f"{''.join(operands)}>{result}") is not None


def _variant(name: str) -> Operation | None:
    if vectorised := _VECTOR_ABI.fullmatch(name):
        name = vectorised[1]
    decorated = _DECORATED.fullmatch(name)
    stem = decorated[decorated.lastindex or 0] if decorated else name
    known = libm.VARIANTS if decorated else libm.C_NAMES
    stems = (stem, stem.removesuffix("f"), stem.removesuffix("l"))
    return next((libm.VARIANTS[each] for each in stems if each in known), None)


def _family(name: str) -> Operation | None:
    families = (*runtime.FAMILIES, *streams.FAMILIES)
    return next((family for family in families if re.fullmatch(family.name, name)), None)
