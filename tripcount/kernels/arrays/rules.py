"""The record of a function that is lowered here in place of Numba's own code."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tripcount.kernels.internals import types

Lowering = Callable[[Any, Any, Any, Any], Any]  # of a context, a builder, a signature and values


@dataclass(frozen=True, slots=True)
class Rule:
    """`keys` are functions, and the names of an array's methods, which take the array first.

    `applies` takes the arguments' types, under the function's own parameters, and gives a false value to
    leave the call to Numba. If the rule `has_type` it gives the result's type, and Numba compiles nothing.
    """

    keys: tuple[Any, ...]
    applies: Callable[..., Any]
    lower: Lowering
    has_type: bool = False


def in_python(function: Callable[..., Any]) -> Lowering:
    """Numba compiles `function` once for all kernels, so it must not take on the fastmath of the first."""
    return lambda context, builder, signature, values: context.subtarget(fastmath=False).compile_internal(
        builder, function, signature, values
    )


def is_array(type_: Any) -> bool:
    """Say whether a type is an ordinary array of numbers, and no subclass or array of records."""
    return type(type_) is types.Array and is_number(type_.dtype)


def is_number(type_: Any) -> bool:
    return isinstance(type_, types.Number | types.Boolean)


def members_of(type_: Any) -> tuple[Any, ...]:
    """Return the types in a tuple, or else the one type."""
    return tuple(type_) if isinstance(type_, types.BaseTuple) else (type_,)


def is_absent(type_: Any) -> bool:
    return type_ is None or isinstance(type_, types.NoneType) or type_ == types.Omitted(None)
