"""Makes a kernel of a result of `numba.vectorize`, `numba.guvectorize` or `numba.stencil`."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import ast
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numba
import numpy as np

from tripcount.errors import InputError
from tripcount.kernels.internals import DUFunc, GUFunc, StencilFunc, as_dtype, parse_signature, types


class Adapted:
    """`py_func` is lowered with `options`, and does what a call of the user's object does."""

    def __init__(self, py_func: Any, options: Mapping[str, Any] | None = None) -> None:
        self.py_func, self.options = py_func, options or {}

    def arguments(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Sequence[Any], Mapping[str, Any]]:
        """Return what `py_func` is given in a call of the object."""
        return arguments, keywords

    def declared(self, values: Sequence[Any]) -> tuple[tuple[Any, ...], Any] | None:
        """Return the types that it is compiled for and that overload, unless the values decide them."""
        return None


class _Elementwise(Adapted):
    """A kernel that calls the ufunc, so that its loops are counted over all the items of a batch."""

    def __init__(self, ufunc: Any) -> None:
        super().__init__(_caller(ufunc._dispatcher.py_func, ufunc))
        self._ufunc = ufunc

    def arguments(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Sequence[Any], Mapping[str, Any]]:
        if keywords or len(arguments) != self._ufunc.nin:
            raise InputError(f"give {self.py_func.__name__} its {self._ufunc.nin} inputs, by position")
        kinds = _loop_types(self._ufunc, arguments) or [None] * len(arguments)
        return [_as_array(each, kind)[()] for each, kind in zip(arguments, kinds, strict=False)], {}


class _Core(Adapted):
    """The function inside a generalised ufunc, for arguments that call it once."""

    def __init__(self, ufunc: Any) -> None:
        inner = ufunc._dispatcher
        super().__init__(inner.py_func, inner.targetoptions | {"error_model": "numpy"})
        self._ufunc = ufunc
        self._inputs, self._outputs = parse_signature(ufunc.gufunc_builder.signature)

    def arguments(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Sequence[Any], Mapping[str, Any]]:
        name, axes, out = self.py_func.__name__, self._inputs + self._outputs, keywords.get("out", ())
        given = [*arguments, *(out if isinstance(out, tuple) else [] if out is None else [out])]
        if keywords.keys() - {"out"} or len(given) not in (len(self._inputs), len(axes)):
            raise InputError(
                f"give {name} its {len(self._inputs)} inputs by position, and all its outputs or none"
            )
        lengths: dict[str, int] = {}
        for value, own in zip(given, axes, strict=False):
            if np.ndim(value) != len(own):
                raise InputError(
                    f"{name} is counted for one call of its core {self._ufunc.signature}, not a batch"
                )
            if any(lengths.setdefault(axis, n) != n for axis, n in zip(own, np.shape(value), strict=True)):
                raise InputError(f"the shapes do not fit {name}'s layout, {self._ufunc.signature}")
        kinds = _loop_types(self._ufunc, given[: len(self._inputs)])
        if kinds is None and (len(given) < len(axes) or not self._ufunc.is_dynamic):
            raise InputError(f"{name} has no signature that takes these arguments")
        values = [_as_array(each, kinds and kinds[n]) for n, each in enumerate(given)]
        values += [
            np.empty([lengths[a] for a in axes[n]], kinds[n]) for n in range(len(given), len(axes)) if kinds
        ]
        pairs = zip(values, self.declared(values)[0], strict=True)
        return [np.atleast_1d(each) if isinstance(t, types.Array) else each[()] for each, t in pairs], {}

    def declared(self, values: Sequence[Any]) -> tuple[tuple[Any, ...], Any]:
        kinds = [np.asarray(each).dtype for each in values]
        for signature, compiled in self._ufunc._dispatcher.overloads.items():
            if [as_dtype(getattr(each, "dtype", each)) for each in signature.args] == kinds:
                return signature.args, compiled
        return self._ufunc._get_function_type(*map(numba.typeof, values)).args, None


def _as_array(value: Any, kind: Any) -> Any:
    try:
        return np.asarray(value, kind)
    except OverflowError:
        raise InputError(f"{value} is out of the range of {kind}, which the ufunc takes") from None


def _loop_types(ufunc: Any, inputs: Sequence[Any]) -> tuple[Any, ...] | None:
    """Return the types of the loop that NumPy picks, in which a Python number counts for less."""
    if ufunc.ufunc is None or not ufunc.ufunc.types:
        return None
    given = [type(each) if type(each) in (int, float, complex) else np.asarray(each).dtype for each in inputs]
    try:
        return tuple(ufunc.ufunc.resolve_dtypes((*given, *[None] * ufunc.nout)))
    except TypeError:
        return None


def _caller(function: Any, callee: Any) -> Any:
    """Make a function that passes its arguments to `callee`, with the name and the place of `function`."""
    names, code = ", ".join(inspect.signature(function).parameters), function.__code__
    tree = ast.increment_lineno(
        ast.parse(f"def call({names}): return _callee({names})"), code.co_firstlineno - 1
    )
    scope = {"_callee": callee, "__name__": function.__module__}
    exec(compile(tree, code.co_filename, "exec"), scope)
    made = scope["call"]
    made.__name__, made.__qualname__ = function.__name__, f"{function.__qualname__}.call"
    return made


def adapted(kernel: Any) -> Any:
    """Return what stands for one of those objects, or anything else as it is."""
    if isinstance(kernel, StencilFunc):
        return Adapted(_caller(kernel.kernel_ir.func_id.func, kernel))
    if isinstance(kernel, DUFunc | GUFunc):
        return _Elementwise(kernel) if isinstance(kernel, DUFunc) else _Core(kernel)
    return kernel
