"""`Gradient`, which is called as its kernel is, from Python or from other compiled code."""

from __future__ import annotations

import inspect
import numbers
import operator
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numba
import numpy as np

from tripcount.errors import InputError
from tripcount.kernels.binding import in_order, types_of
from tripcount.kernels.gradients.calling import NO_TAPE, NoBlock
from tripcount.kernels.gradients.dispatch import Differentiated
from tripcount.kernels.internals import registry

_SINGLES = frozenset((np.float32, np.complex64))
_KEPT = "_tripcount_gradients"  # the attribute of a kernel that keeps them for as long as it lives


def differentiated(kernel: Any, argnums: Any) -> tuple[Differentiated, tuple[int, ...] | int]:
    """Check a request. Return what is compiled for it, and `argnums` without negative numbers."""
    function = kernel.py_func if isinstance(kernel, registry.CPUDispatcher) else kernel
    if not inspect.isfunction(function):
        raise InputError(f"a kernel is a function or a result of numba.njit, not {type(kernel).__name__}")
    count = len(inspect.signature(function).parameters)
    try:
        is_several = isinstance(argnums, tuple | list | range)
        given = [operator.index(each) for each in (argnums if is_several else [argnums])]
    except TypeError:
        raise InputError(f"argnums must be an integer or a tuple of integers, not {argnums!r}") from None
    if not given or not all(-count <= each < count for each in given):
        raise InputError(f"argnums is {argnums!r}, and {function.__name__} has {count} parameters")
    chosen = tuple(each % count for each in given)
    if len(set(chosen)) < len(chosen):
        raise InputError(f"argnums names an argument twice: {argnums!r}")
    kept, positions = vars(kernel).setdefault(_KEPT, {}), tuple(sorted(chosen))
    made = kept.get(positions)
    if made is None or made.kernel is not kernel or made.is_outdated:  # `functools.wraps` copies attributes
        kept[positions] = Differentiated(kernel, positions)
    return kept[positions], chosen if is_several else chosen[0]


def narrowed(gradients: Any, argnums: tuple[int, ...] | int, arguments: Sequence[Any]) -> Any:
    """Give the gradient of a NumPy scalar of single precision its type. Numba makes it a Python number."""
    if isinstance(argnums, tuple):
        return tuple(narrowed(each, n, arguments) for each, n in zip(gradients, argnums, strict=True))
    is_single = argnums < len(arguments) and type(arguments[argnums]) in _SINGLES
    return type(arguments[argnums])(gradients) if is_single and np.isscalar(gradients) else gradients


class Gradient:
    def __init__(self, kernel: Any, argnums: Any, with_value: bool, tape: Any, budget: Any) -> None:
        self._made, argnums = differentiated(kernel, argnums)
        self._request = with_value, argnums, budget is not None
        self._run = self._made.gradient(*self._request)
        self._may_grow = tape is None and budget is None
        self._argnums, self._with_value = argnums, with_value
        self._tape = tape  # which must outlive every call
        self._leading = *((0, NO_TAPE) if tape is None else _place_of(tape)), _bytes_of(budget)
        self.__name__ = self._run.__name__
        self.__signature__ = self._made.parameters

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            result = self._run(*self._leading, *arguments, **keywords)
        except NoBlock as refusal:
            if not self._may_grow:
                raise
            run = self._made.instead(refusal).gradient(self._with_value, self._argnums, False)
            result = run(*self._leading, *arguments, **keywords)
        except (TypeError, numba.TypingError):  # Numba's message would count the leading arguments too
            parameters = self._made.parameters
            types_of(parameters, in_order(self._made.function.__name__, parameters, arguments, keywords))
            raise
        if _SINGLES.isdisjoint(map(type, arguments)):
            return result
        if self._with_value:
            return result[0], narrowed(result[1], self._argnums, arguments)
        return narrowed(result, self._argnums, arguments)

    @cached_property
    def _numba_type_(self) -> Any:
        """Numba asks for this when compiled code names the gradient."""
        leading = ", ".join(map(str, self._leading))
        names = {"_run": self._made.primitive(*self._request), "_owner": self}
        dispatcher = self._made.wrapper("", f"_run({leading}, {{}})", names)
        vars(self)["_dispatcher"] = dispatcher  # a type holds it only weakly
        return numba.typeof(dispatcher)

    def __repr__(self) -> str:
        return f"<gradient of {self._made.function.__qualname__}>"


def _bytes_of(budget: Any) -> int:
    if budget is not None and (not isinstance(budget, numbers.Integral) or int(budget) < 0):
        raise InputError(f"a budget is a whole number of bytes, not {budget!r}")
    return min(int(budget or 0), 1 << 62)


def _place_of(tape: Any) -> tuple[int, int]:
    if not isinstance(tape, np.ndarray) or tape.dtype != np.uint8:
        raise InputError(
            f"a tape is a NumPy array of uint8, not {getattr(tape, 'dtype', type(tape).__name__)}"
        )
    if not tape.flags.c_contiguous or not tape.flags.writeable:
        raise InputError("a tape must be contiguous and writable")
    return tape.ctypes.data, tape.size
