"""From the arguments of a call to their types, and to values for a report's symbols."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numba
from numba.core import types
from numba.core.typeconv import Conversion, rules

from tripcount.errors import InputError


def in_order(
    name: str, parameters: inspect.Signature, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[Any, ...]:
    """One value for each parameter, with defaults filled in and `*rest` as a tuple."""
    try:
        bound = parameters.bind(*arguments, **keywords)
    except TypeError as error:
        raise InputError(f"{name}({', '.join(parameters.parameters)}): {error}") from None
    bound.apply_defaults()
    return tuple(bound.arguments.values())


def type_of(name: str, value: Any) -> Any:
    try:
        return numba.typeof(value)
    except (ValueError, numba.NumbaError):
        raise InputError(f"{name} is a {type(value).__name__}, for which Numba has no type") from None


def types_of(parameters: inspect.Signature, values: Sequence[Any]) -> tuple[Any, ...]:
    found = []
    for parameter, value in zip(parameters.parameters.values(), values, strict=True):
        if parameter.kind is parameter.VAR_POSITIONAL:
            found.append(types.StarArgTuple([type_of(parameter.name, member) for member in value]))
        else:
            found.append(type_of(parameter.name, value))
    return tuple(found)


def check(name: str, wanted: Any, value: Any, converts: bool) -> None:
    """Refuses a value that would make Numba compile the kernel anew, or that `wanted` cannot hold."""
    if isinstance(wanted, types.BaseTuple):
        if not isinstance(value, tuple) or len(value) != len(wanted):
            raise InputError(f"{name} must be a tuple of {len(wanted)} items")
        for position, member in enumerate(wanted):
            check(f"{name}[{position}]", member, value[position], converts)
    elif not _fits(wanted, type_of(name, value), value, converts):
        shown = f"{value} of type " if isinstance(value, int) else ""
        raise InputError(
            f"the kernel was analysed for {name} of type {wanted}, not {shown}{type_of(name, value)}"
        )


def as_dispatched(wanted: Any, value: Any) -> Any:
    """Return `wanted`, with each integer in it of the type that Numba gives it in `value`."""
    if isinstance(wanted, types.BaseTuple):
        members = [as_dispatched(member, item) for member, item in zip(wanted, value, strict=True)]
        return wanted if members == list(wanted) else numba.typeof(value)
    plain = wanted.type if isinstance(wanted, types.Optional) and value is not None else wanted
    is_other = type(plain) is types.Integer and numba.typeof(value) != plain
    return numba.typeof(value) if is_other else wanted


def _fits(wanted: Any, actual: Any, value: Any, converts: bool) -> bool:
    if isinstance(wanted, types.Omitted | types.Literal):
        constant = wanted.value if isinstance(wanted, types.Omitted) else wanted.literal_value
        return type(value) is type(constant) and bool(value == constant)
    if isinstance(wanted, types.Array) and isinstance(actual, types.Array):
        laid_out = wanted.layout == "A" or value.flags[wanted.layout]
        return bool((wanted.dtype, wanted.ndim) == (actual.dtype, actual.ndim) and laid_out)
    if isinstance(wanted, types.Integer) and isinstance(actual, types.Integer):
        return bool(wanted.minval <= int(value) <= wanted.maxval)
    if isinstance(wanted, types.Optional):
        return value is None or _fits(wanted.type, actual, value, converts)
    if converts and isinstance(wanted, types.Float | types.Complex) and actual in types.number_domain:
        return isinstance(wanted, types.Complex) or not isinstance(actual, types.Complex)
    return bool(
        wanted == actual or rules.default_type_manager.check_compatible(actual, wanted) is Conversion.exact
    )
