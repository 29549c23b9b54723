"""Standard output, standard error and the exit status."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from pathlib import Path
from typing import TextIO

from tripcount.errors import InputError
from tripcount.views.page import Page, encodable, printable


class Status(IntEnum):
    """Where several apply, the highest is the one to end with."""

    DONE = 0
    FOUND = 1
    BAD_INPUT = 2
    INTERNAL_ERROR = 3
    INTERRUPTED = 130
    CLOSED_PIPE = 141


class OutputError(Exception):
    """Standard output is closed or full."""

    def __init__(self, cause: str, status: Status = Status.BAD_INPUT) -> None:
        super().__init__(f"standard output cannot be written: {cause}")
        self.status = status


@contextmanager
def standard_output() -> Iterator[TextIO]:
    """Turn a failure to write within the block into an `OutputError`."""
    if sys.stdout is None:
        raise OutputError("it is closed")
    try:
        yield sys.stdout
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again on its way out
        status = Status.CLOSED_PIPE if isinstance(error, BrokenPipeError) else Status.BAD_INPUT
        raise OutputError((error.strerror or "failed").lower(), status) from None


def flush() -> None:
    if sys.stdout is not None:
        with standard_output() as output:
            output.flush()


def show(page: Page) -> None:
    """Wrapped and in colour on a terminal, and plain with one line to a fact anywhere else."""
    if (sys.stdout is not None and sys.stdout.isatty()) or os.environ.get("FORCE_COLOR"):
        from rich.console import Console

        plain = bool(os.environ.get("NO_COLOR"))
        console = Console(color_system=None if plain else "auto")
        with console.capture() as captured:
            console.print(page, crop=False)
        with standard_output() as output:
            output.write(captured.get())
    elif page.lines:
        write(str(page))


def write(text: str) -> None:
    with standard_output() as output:
        output.write(encodable(text, output.encoding or "utf-8") + "\n")


def write_to(path: Path | None, content: bytes) -> None:
    """To standard output if there is no path."""
    if path is None or str(path) == "-":
        with standard_output() as output:
            output.flush()
            output.buffer.write(content)
        return
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot be written: {(error.strerror or 'failed').lower()}", str(path)) from None


def complain(message: str) -> None:
    """Write to standard error, after all that has been written to standard output."""
    try:
        flush()
    finally:
        text = "\n".join(map(printable, message.split("\n")))
        with suppress(OSError, AttributeError):  # standard error is full or closed, so nobody can be told
            sys.stderr.write(encodable(f"tripcount: {text}\n", sys.stderr.encoding or "utf-8"))


def internal_error(error: BaseException) -> str:
    """One line that says enough for a bug report. TRIPCOUNT_TRACEBACK=1 prints the rest."""
    if os.environ.get("TRIPCOUNT_TRACEBACK"):
        traceback.print_exception(error)
    frames = traceback.extract_tb(error.__traceback__)
    where = f" at {'/'.join(Path(frames[-1].filename).parts[-2:])}:{frames[-1].lineno}" if frames else ""
    detail = f": {str(error)[:200]}" if str(error) else ""
    return f"internal error ({type(error).__name__}{where}{detail}); this is a bug in tripcount"
