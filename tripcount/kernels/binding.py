"""From the arguments of a call to their types, and to values for a report's symbols."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import inspect
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numba

from tripcount.errors import InputError
from tripcount.kernels.internals import Conversion, global_compiler_lock, rules, types
from tripcount.kernels.ufuncs import Adapted


def as_called(
    kernel: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[Sequence[Any], Mapping[str, Any]]:
    """Return what the kernel's function is given in a call, which a ufunc converts first."""
    return kernel.arguments(arguments, keywords) if isinstance(kernel, Adapted) else (arguments, keywords)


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


def is_literal(type_: Any) -> bool:
    return isinstance(type_, types.Literal)


def dispatch(
    kernel: Any, arguments: Sequence[Any], keywords: Mapping[str, Any], literals: Collection[int] = ()
) -> tuple[tuple[Any, ...], Any]:
    """Return the types of the overload that Numba runs for a call, and that overload if it is compiled.

    A dispatcher that may still compile wants an exact match. One with declared types takes the nearest.
    An omitted argument is given the type of its default, so that one report serves any value of it.
    The arguments at the positions `literals` are those that the kernel is compiled for each value of.
    """
    function = getattr(kernel, "py_func", kernel)
    name, parameters = function.__name__, inspect.signature(function)
    values = in_order(name, parameters, arguments, keywords)
    if isinstance(kernel, Adapted) and (own := kernel.declared(values)):
        return own
    found = list(types_of(parameters, values))
    for position in literals:
        found[position] = types.maybe_literal(values[position]) or found[position]
    given = parameters.bind(*arguments, **keywords).arguments
    actual = tuple(
        type_ if each.name in given or each.default is each.empty else types.Omitted(each.default)
        for type_, each in zip(found, parameters.parameters.values(), strict=True)
    )
    overloads = getattr(kernel, "overloads", {})
    if getattr(kernel, "_can_compile", True):
        return tuple(found), overloads.get(actual)
    with global_compiler_lock:
        choices = (
            kernel.typingctx.resolve_overload(function, kernel.nopython_signatures, each, {})
            for each in (actual, found)
        )
        chosen = next(filter(None, choices), None)
    if chosen is None:
        raise InputError(f"{name} has no signature that takes ({', '.join(map(str, found))})")
    return tuple(chosen.args), overloads[tuple(chosen.args)]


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
