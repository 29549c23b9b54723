"""Chooses the types that a kernel is lowered for."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from tripcount.errors import InputError
from tripcount.kernels.binding import as_called, dispatch, types_of
from tripcount.kernels.internals import registry
from tripcount.kernels.lowered import Lowered, NeedsLiterals, lower
from tripcount.kernels.signatures import read_signature
from tripcount.kernels.ufuncs import Adapted, adapted

_DECORATORS = "njit, vectorize, guvectorize or stencil"


def lower_for(
    kernel: Any, examples: Sequence[Any], signature: Any, keywords: Mapping[str, Any] | None = None
) -> Lowered:
    """Lower the kernel for the signature, or for the examples, or else for what it was compiled for."""
    kernel = adapted(kernel)
    function = kernel.py_func if isinstance(kernel, registry.CPUDispatcher | Adapted) else kernel
    if not inspect.isfunction(function):
        raise InputError(f"a kernel is a function, or a result of {_DECORATORS}, not {type(kernel).__name__}")
    if signature is None:
        return _for_examples(kernel, function, examples, keywords or {})
    if examples or keywords:
        raise InputError("give example arguments or a signature, not both")
    arguments, returned = read_signature(signature)
    arguments = _completed(function, arguments)
    return lower(kernel, arguments, returned)


def _for_examples(
    kernel: Any, function: Any, examples: Sequence[Any], keywords: Mapping[str, Any]
) -> Lowered:
    name, parameters = function.__name__, inspect.signature(function)
    known = list(getattr(kernel, "overloads", {}).items())
    if not (examples or keywords) and len(known) == 1:
        return lower(kernel, known[0][0], None, known[0][1])
    if not (examples or keywords) and any(p.default is p.empty for p in parameters.parameters.values()):
        state = f"has {len(known)} signatures" if known else "has not been compiled"
        raise InputError(f"{name} {state}, so give example arguments or a signature")
    examples, keywords = as_called(kernel, examples, keywords)
    found, compiled = dispatch(kernel, examples, keywords)
    while True:
        try:
            return lower(kernel, found, None, compiled)
        except NeedsLiterals as error:
            before = found
            found, compiled = dispatch(kernel, examples, keywords, error.positions)
            if found == before:
                raise


def _completed(function: Any, given: tuple[Any, ...]) -> tuple[Any, ...]:
    """A parameter that the signature leaves out has the type of its default."""
    parameters = inspect.signature(function)
    rest = list(parameters.parameters.values())[len(given) :]
    if len(given) > len(parameters.parameters) or any(p.default is p.empty for p in rest):
        wanted = ", ".join(parameters.parameters)
        raise InputError(f"{function.__name__}({wanted}) does not take a signature of {len(given)} types")
    return given + types_of(parameters.replace(parameters=rest), [p.default for p in rest])
