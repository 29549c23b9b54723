"""Settings of the interpreter that suit the analysis. A command may make them, and a library may not."""

from __future__ import annotations

import atexit
import gc
import sys
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_NEW_OBJECTS = 1_500_000  # between searches for cycles; some 200 MB
_FRAME_WORDS = 1 << 17


def tune() -> None:
    # The model of the IR is many small objects that live to the end; looking for cycles in it is wasted.
    gc.set_threshold(_NEW_OBJECTS, 20, 100)
    atexit.register(gc.freeze)  # or else Python would search it all once more on its way out
    sys.set_int_max_str_digits(0)  # a count such as 2**n is written out in JSON


def with_room_for_frames(work: Callable[[], T]) -> T:
    """Call `work`, with a megabyte of Python's stack allocated for all that it calls.

    CPython keeps frames in chunks of 16 KB. It maps a chunk whenever a call does not fit, and unmaps it when
    that call returns, so a recursive analysis makes system calls all the time. A frame that is too large for
    any usual chunk gets one of twice its size, and the frames below it have the other half.
    """

    def large_frame() -> T:
        return work()

    large_frame.__code__ = large_frame.__code__.replace(co_stacksize=_FRAME_WORDS)
    return large_frame()
