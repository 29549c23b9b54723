"""The interpreter settings that the engine needs while it works. They are put back afterwards."""

from __future__ import annotations

import gc
import sys
import threading

_FRAMES = 6000  # what the budgets allow the engine's recursion at worst, whatever the size of the input


class _Headroom:
    """Deeper recursion, and no cycle collection, which would walk millions of live objects for nothing."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit, self._collecting = 0, False

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._limit, self._collecting = sys.getrecursionlimit(), gc.isenabled()
                sys.setrecursionlimit(self._limit + _FRAMES)
                gc.disable()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                sys.setrecursionlimit(self._limit)
                if self._collecting:
                    gc.enable()


headroom = _Headroom()
