"""Spreads files over the cores, and keeps their order."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from tripcount.cli.sources import File
from tripcount.ir import llvm

T = TypeVar("T")


def spread(work: Callable[[File], T], files: Sequence[File], jobs: int | None) -> list[T]:
    workers = min(jobs or _cores(), len(files))
    if workers > 1:
        return _in_processes(work, files, workers)
    results = []
    with _progress(len(files)) as advance:
        for file in files:
            results.append(work(file))
            advance()
    return results


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _size(file: File) -> int:
    try:
        return os.path.getsize(file.name)
    except (OSError, ValueError):
        return 0


def _in_processes(work: Callable[[File], T], files: Sequence[File], workers: int) -> list[T]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor, as_completed

    # Forked workers start with the analysis imported. Elsewhere than on Linux, forking is not safe.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(workers, context, initializer=_start_worker)
    try:
        # The largest go first, so that none is left to run alone at the end.
        futures = {file: pool.submit(work, file) for file in sorted(files, key=_size, reverse=True)}
        with _progress(len(files)) as advance:
            for _ in as_completed(futures.values()):
                advance()
        return [futures[file].result() for file in files]
    except BaseException:
        for child in multiprocessing.active_children():
            child.terminate()
        raise
    finally:
        pool.shutdown()


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    llvm.prepare()


@contextlib.contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    if total < 2 or not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True, color_system=None if os.environ.get("NO_COLOR") else "auto")
    columns = (BarColumn(), MofNCompleteColumn(), "files", TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)
