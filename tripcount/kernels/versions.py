"""The releases of Numba that kernels can be lowered with, and what the older ones need."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tripcount.errors import InputError

OLDEST, NEWEST = (0, 66), (0, 68)


def _release() -> tuple[int, ...]:
    import numba

    return tuple(map(int, re.findall(r"\d+", numba.__version__)[:2]))


def require_numba() -> None:
    """Call this before importing a module that reaches into Numba, which another release would break."""
    wanted = "kernels need Numba {}.{} to {}.{}".format(*OLDEST, *NEWEST)
    try:
        release = _release()
    except ImportError as error:
        raise InputError(f"{wanted}, and importing it failed: {str(error).partition(chr(10))[0]}") from None
    if not OLDEST <= release <= NEWEST:
        raise InputError(f"{wanted}, and {'.'.join(map(str, release))} is installed")


@contextmanager
def as_the_newest() -> Iterator[None]:
    """Make Numba lower as its newest release does. The caller holds the compiler lock."""
    from tripcount.kernels.internals import cgutils

    def pointer_add(builder: Any, ptr: Any, offset: Any, return_type: Any = None) -> Any:
        """Numba 0.66 goes through an integer, which hides the array that a strided access is to."""
        offset = cgutils.intp_t(offset) if isinstance(offset, int) else offset
        address = builder.gep(builder.bitcast(ptr, cgutils.voidptr_t), [offset])
        return builder.bitcast(address, return_type or ptr.type)

    own = cgutils.pointer_add
    cgutils.pointer_add = pointer_add if _release() < (0, 67) else own
    try:
        yield
    finally:
        cgutils.pointer_add = own
