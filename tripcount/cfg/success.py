"""This module says which return values mean success."""

from __future__ import annotations

from tripcount.cfg.intervals import Intervals
from tripcount.ir.model import Function, TypeKind

# Numba's status for "returned a value" and for "returned None".
NUMBA_SUCCESS = (0, -2)


def is_numba_function(function: Function) -> bool:
    """Say whether a function has Numba's calling convention: `i32 f(ptr %retptr, ptr %excinfo, ...)`.

    The wrappers that Python and C call have other signatures.
    """
    leading = [(argument.name, argument.type.kind) for argument in function.arguments[:2]]
    expected = [("retptr", TypeKind.POINTER), ("excinfo", TypeKind.POINTER)]
    return function.return_type.text == "i32" and leading == expected


def success_values(function: Function, success: int | None) -> Intervals | None:
    """Return what `function` returns in a normal run, or None if any return will do."""
    if success is not None and function.return_type.is_scalar:
        return Intervals.points(function.return_type.bits, [success])
    return Intervals.points(32, NUMBA_SUCCESS) if is_numba_function(function) else None
