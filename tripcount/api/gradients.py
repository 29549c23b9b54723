"""`tripcount.grad`, `value_and_grad` and `vjp`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tripcount.kernels.gradients.functions import Gradient, differentiated
from tripcount.kernels.gradients.pullback import Pullback


def grad(
    kernel: Any, argnums: int | Sequence[int] = 0, tape: Any = None, budget: int | None = None
) -> Callable[..., Any]:
    """Return a function that takes a Numba kernel's arguments, and gives the gradient of its result.

    An integer `argnums` gives one gradient, and a tuple gives a tuple. The function runs the kernel once, and
    may be called from compiled code. It allocates its tape before each call, unless `tape` is a `uint8` array
    that is large enough. `budget` is the most bytes for the tape and snapshots together: if the tape does not
    fit, a loop is checkpointed. What cannot be differentiated raises `InputError`.
    """
    return Gradient(kernel, argnums, False, tape, budget)


def value_and_grad(
    kernel: Any, argnums: int | Sequence[int] = 0, tape: Any = None, budget: int | None = None
) -> Callable[..., Any]:
    """Do as `grad`, but have the function give the kernel's result and then the gradient."""
    return Gradient(kernel, argnums, True, tape, budget)


def vjp(kernel: Any, *arguments: Any, argnums: int | Sequence[int] = 0) -> tuple[Any, Callable[[Any], Any]]:
    """Run a kernel that returns numbers, arrays or tuples of them. Return its result and its pullback.

    The pullback takes a cotangent of the result's shape, and gives the gradients as `grad` would. It may be
    called any number of times.
    """
    pullback = Pullback(*differentiated(kernel, argnums), arguments)
    return vars(pullback).pop("result"), pullback
