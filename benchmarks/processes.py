"""Runs the programs that the benchmarks compare, and says what each run cost."""

from __future__ import annotations

import os
import platform
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

Command = Sequence[str | Path]
ANALYZE = [sys.executable, "-m", "tripcount", "analyze", "--json", "--jobs", "1"]


@dataclass(frozen=True, order=True, slots=True)
class Cost:
    seconds: float  # of CPU, in the process and its children
    peak: int  # bytes in the largest of those processes
    was_stopped: bool = False

    def __add__(self, other: Cost) -> Cost:
        """Return the cost of one run after the other."""
        return Cost(
            self.seconds + other.seconds, max(self.peak, other.peak), self.was_stopped or other.was_stopped
        )

    def __str__(self) -> str:
        return "stopped at " * self.was_stopped + f"{self.seconds:.2f} s, {self.peak / 1e6:,.0f} MB"


FREE = Cost(0, 0)


def tool(name: str) -> str:
    return shutil.which(name) or sys.exit(f"{name} is not installed")


def scalar_evolution(path: Path | str) -> Command:
    """Return the command with which LLVM prints its counts, and nothing else, to standard error."""
    options = "-disable-output", "-passes=print<scalar-evolution>", "-scalar-evolution-classify-expressions=0"
    return [tool("opt-22"), *options, path]


def run(
    command: Command,
    output: Path | None = None,
    errors: Path | None = None,
    statuses: Collection[int] = (0,),
    patience: int | None = None,
) -> Cost:
    """Run the command, and stop the benchmark if it ends with a status that is not listed.

    A command that takes more than `patience` CPU seconds is stopped, and its cost says so. What it writes
    goes to files, because a child's peak memory starts at its parent's, so this process must stay small.
    """
    limit = partial(resource.setrlimit, resource.RLIMIT_CPU, (patience, patience)) if patience else None
    with (
        open(output or os.devnull, "wb") as stdout,
        open(errors, "w+b") if errors else tempfile.TemporaryFile() as stderr,
    ):
        process = subprocess.Popen(command, stdout=stdout, stderr=stderr, preexec_fn=limit)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        was_stopped = limit is not None and process.returncode in (-signal.SIGKILL, -signal.SIGXCPU)
        if process.returncode not in statuses and not was_stopped:
            stderr.seek(0)
            said = stderr.read(2000).decode(errors="replace")
            sys.exit(f"status {process.returncode} from {' '.join(map(str, command[:9]))}\n{said}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, peak, was_stopped)


def machine() -> str:
    return f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
