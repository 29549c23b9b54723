"""Array expressions and parallel loops have NumPy's error model, whatever the kernel's own is."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tripcount.kernels.internals import callconv, targetconfig


@contextmanager
def numpy_errors(context: Any) -> Iterator[Any]:
    """Give a context in which a division by zero does not raise. What the block compiles inherits that."""
    flags = targetconfig.ConfigStack().top().copy()
    flags.error_model = "numpy"
    with targetconfig.ConfigStack().enter(flags):
        yield context.subtarget(error_model=callconv.create_error_model("numpy", context))
