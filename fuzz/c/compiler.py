"""Turns C into IR with whichever clang is installed."""

from __future__ import annotations

import shutil
import subprocess

CLANG = shutil.which("clang-22") or shutil.which("clang")
LEVELS = ("-O0", "-O1", "-O2", "-O1 -fno-inline")


def level_of(seed: int) -> str:
    """Seeds take the levels in turn, since a new program finds more than an old one at a new level."""
    return LEVELS[seed % len(LEVELS)]


def to_ir(source: str, level: str) -> str:
    assert CLANG is not None
    command = [CLANG, *level.split(), "-w", "-fno-math-errno", "-S", "-emit-llvm", "-x", "c", "-", "-o", "-"]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout
