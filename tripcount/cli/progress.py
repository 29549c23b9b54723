"""One line on a terminal that says how far a long run has come.

    0:07  3/10 files  image.ll: 12/218 functions, stbi__parse_png_file

Whichever process works on a file notes its place on a `Board`, which never waits. A thread of the first
process reads the board and draws, so the clock moves even while one function takes long.
"""

from __future__ import annotations

import contextlib
import os
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from tripcount.ir.demangle import demangle
from tripcount.views.page import printable

_DELAY = 0.5  # seconds. A shorter run shows nothing.
_PERIOD = 0.1  # seconds between drawings
_USUAL_WIDTH = 80
_ROW = struct.Struct("BII200p")  # a file's stage, functions done, functions in all, and current function


class _Stage(IntEnum):
    WAITING = 0
    READING = 1
    WORKING = 2
    DONE = 3


@dataclass(frozen=True, slots=True)
class Tracker:
    """Notes how far the work on one file has come. With no memory, nobody is watching."""

    memory: Any
    offset: int

    def __enter__(self) -> Tracker:
        self._note(_Stage.READING)
        return self

    def __exit__(self, *_: object) -> None:
        self._note(_Stage.DONE)

    def each(self, functions: Sequence[str]) -> Iterator[str]:
        """Yield the names of the file's functions, and note each as the current one."""
        for done, name in enumerate(functions):
            self._note(_Stage.WORKING, done, len(functions), name)
            yield name

    def _note(self, stage: _Stage, done: int = 0, total: int = 0, function: str = "") -> None:
        if self.memory is not None:
            row = _ROW.pack(stage, done, total, _ascii(demangle(function)).encode())
            memoryview(self.memory).cast("B")[self.offset : self.offset + _ROW.size] = row


class Board:
    """A row for each file, in zeroed memory from `allocate`, if standard error is a terminal."""

    def __init__(self, files: Sequence[str], allocate: Callable[[int], Any] = bytearray) -> None:
        self._files = files
        is_watched = sys.stderr is not None and sys.stderr.isatty()
        self._memory = allocate(len(files) * _ROW.size) if is_watched else None

    def tracker(self, place: int) -> Tracker:
        return Tracker(self._memory, place * _ROW.size)

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        """Draw the line while the block runs, and leave none of it behind."""
        if self._memory is None:
            yield
            return
        ended = threading.Event()
        thread = threading.Thread(target=self._draw, args=(sys.stderr.fileno(), ended), daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def _draw(self, terminal: int, ended: threading.Event) -> None:
        # It bypasses sys.stderr, whose lock a fork in the other thread could copy while it is held.
        start, drawn = time.monotonic(), ""
        with contextlib.suppress(OSError):  # the terminal may be gone before the work is done
            while not ended.wait(_PERIOD if drawn else _DELAY):
                room = (os.get_terminal_size(terminal).columns or _USUAL_WIDTH) - 1
                line = self._line(int(time.monotonic() - start))
                if line[:room] != drawn:
                    os.write(terminal, f"\r{line.ljust(len(drawn))[:room]}".encode())
                    drawn = line[:room]
            if drawn:
                os.write(terminal, f"\r{' ' * len(drawn)}\r".encode())

    def _line(self, seconds: int) -> str:
        """Of the files that are under way, the line names the first."""
        rows = list(_ROW.iter_unpack(bytes(self._memory or b"")))
        parts = [f"{seconds // 60}:{seconds % 60:02}"]
        if len(rows) > 1:
            parts.append(f"{sum(row[0] == _Stage.DONE for row in rows)}/{len(rows)} files")
        for file, (stage, done, total, function) in zip(self._files, rows, strict=True):
            if stage in (_Stage.READING, _Stage.WORKING):
                doing = f"{done}/{total} functions, {function.decode()}" if total else "reading"
                parts.append(f"{_ascii(os.path.basename(file))}: {doing}")
                break
        return "  ".join(parts)


def _ascii(name: str) -> str:
    """Escape a name, so that each character takes one column and none controls the terminal."""
    return printable(name).encode("ascii", "backslashreplace").decode()
