"""Chooses the types that a kernel is lowered for."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from numba.core import registry
from numba.core.compiler_lock import global_compiler_lock
from numba.core.types import maybe_literal  # type: ignore[attr-defined]

from tripcount.errors import InputError
from tripcount.kernels.binding import in_order, types_of
from tripcount.kernels.lowered import Lowered, NeedsLiterals, lower
from tripcount.kernels.signatures import read_signature


def lower_for(kernel: Any, examples: Sequence[Any], signature: Any) -> Lowered:
    """Lower the kernel for the signature, or for the examples, or else for what it was compiled for."""
    function = kernel.py_func if isinstance(kernel, registry.CPUDispatcher) else kernel
    if not inspect.isfunction(function):
        raise InputError(f"a kernel is a function or a result of numba.njit, not {type(kernel).__name__}")
    if signature is None:
        lowered = _for_examples(kernel, function, examples)
    elif examples:
        raise InputError("give example arguments or a signature, not both")
    else:
        arguments, returned = read_signature(signature)
        lowered = lower(kernel, _completed(function, arguments), returned)
    return lowered if lowered.converts else replace(lowered, kernel=kernel)


def _for_examples(kernel: Any, function: Any, examples: Sequence[Any]) -> Lowered:
    found = list(_inferred(kernel, function, examples))
    while True:
        try:
            return lower(kernel, found)
        except NeedsLiterals as error:
            values = in_order(function.__name__, inspect.signature(function), examples, {})
            before = list(found)
            for position in error.positions:
                found[position] = maybe_literal(values[position]) or found[position]
            if found == before:
                raise


def _inferred(kernel: Any, function: Any, examples: Sequence[Any]) -> tuple[Any, ...]:
    name, parameters = function.__name__, inspect.signature(function)
    compiled = getattr(kernel, "signatures", [])
    if not examples and len(compiled) == 1:
        return tuple(compiled[0])
    if not examples and any(p.default is p.empty for p in parameters.parameters.values()):
        state = f"has {len(compiled)} signatures" if compiled else "has not been compiled"
        raise InputError(f"{name} {state}, so give example arguments or a signature")
    found = types_of(parameters, in_order(name, parameters, examples, {}))
    if getattr(kernel, "_can_compile", True):
        return found
    with global_compiler_lock:
        chosen = kernel.typingctx.resolve_overload(function, kernel.nopython_signatures, found, {})
    if chosen is None:
        raise InputError(f"{name} has no signature that takes ({', '.join(map(str, found))})")
    return tuple(chosen.args)


def _completed(function: Any, given: tuple[Any, ...]) -> tuple[Any, ...]:
    """A parameter that the signature leaves out has the type of its default."""
    parameters = inspect.signature(function)
    rest = list(parameters.parameters.values())[len(given) :]
    if len(given) > len(parameters.parameters) or any(p.default is p.empty for p in rest):
        wanted = ", ".join(parameters.parameters)
        raise InputError(f"{function.__name__}({wanted}) does not take a signature of {len(given)} types")
    return given + types_of(parameters.replace(parameters=rest), [p.default for p in rest])
