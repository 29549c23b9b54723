"""Spreads files over the cores, and keeps their order."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import TypeVar

from tripcount.cli.progress import Board, Tracker
from tripcount.cli.sources import File
from tripcount.ir import llvm

T = TypeVar("T")
Work = Callable[[File, Tracker], T]

# Shared memory can be handed to a process only as it starts, so a worker keeps the board here.
_board: ContextVar[Board] = ContextVar("tripcount_board")


def spread(work: Work[T], files: Sequence[File], jobs: int | None) -> list[T]:
    workers = min(jobs or _cores(), len(files))
    if workers > 1:
        return _in_processes(work, files, workers)
    board = Board([file.name for file in files])
    with board.shown():
        return [_tracked(work, file, board.tracker(place)) for place, file in enumerate(files)]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _size(file: File) -> int:
    try:
        return os.path.getsize(file.name)
    except (OSError, ValueError):
        return 0


def _in_processes(work: Work[T], files: Sequence[File], workers: int) -> list[T]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # Forked workers start with the analysis imported. Elsewhere than on Linux, forking is not safe.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    board = Board([file.name for file in files], lambda size: context.RawArray("B", size))
    pool = ProcessPoolExecutor(workers, context, initializer=_start_worker, initargs=(board,))
    try:
        # The largest go first, so that none is left to run alone at the end.
        order = sorted(range(len(files)), key=lambda place: _size(files[place]), reverse=True)
        futures = {place: pool.submit(_in_worker, work, files[place], place) for place in order}
        with board.shown():
            return [futures[place].result() for place in range(len(files))]
    except BaseException:
        for child in multiprocessing.active_children():
            child.terminate()
        raise
    finally:
        pool.shutdown()


def _start_worker(board: Board) -> None:
    _board.set(board)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    llvm.prepare()


def _in_worker(work: Work[T], file: File, place: int) -> T:
    return _tracked(work, file, _board.get().tracker(place))


def _tracked(work: Work[T], file: File, tracker: Tracker) -> T:
    with tracker:
        return work(file, tracker)
