"""This module has LLVM parse, verify, upgrade and print a module, in a child process that may safely crash.

LLVM aborts, overflows its stack or prints warnings on many kinds of bad input, text as well as
bitcode, and no check beforehand finds them all. One child serves every read, so its start is paid
once, and most of that is loading LLVM, which this process then never has to do.

The handle of that child is the only state of this package that outlives a call. Each request gets a new
LLVM context, so no read can affect another, and threads take turns.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from enum import Enum

from tripcount.ir import worker

_KEPT_STDERR = 1 << 16  # bytes
_RETIRE_AFTER = 8 << 20  # bytes in one reply; the child's memory then goes back to the system


class Outcome(Enum):
    READY = "ready"
    PRINTED = "printed"
    UNPARSED = "unparsed"
    UNVERIFIED = "unverified"
    DIED = "died"


@dataclass(frozen=True, slots=True)
class Reply:
    outcome: Outcome
    text: str  # the module, or the diagnostic
    stderr: str = ""


class _Child:
    """One running `worker`. Its diagnostics and replies share a pipe, and a random mark tells them apart."""

    def __init__(self) -> None:
        self._has_greeted = False
        self._mark = os.urandom(8).hex()
        self._process = subprocess.Popen(
            [sys.executable, "-S", "-P", worker.__file__, self._mark, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C at a prompt is not meant for it
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def ask(self, kind: str, data: bytes) -> Reply:
        if not self._has_greeted:
            if (greeting := self._receive()).outcome is not Outcome.READY:
                raise RuntimeError(f"cannot load llvmlite in {sys.executable}:\n{greeting.stderr}")
            self._has_greeted = True
        with contextlib.suppress(OSError):  # if it has died, its output is still to be read
            self._requests.write(f"{kind} {len(data)}\n".encode())
            self._requests.write(data)
            self._requests.flush()
        return self._receive()

    def _receive(self) -> Reply:
        stderr = b""
        while (line := self._replies.readline(_KEPT_STDERR)) and not line.startswith(self._mark.encode()):
            if len(stderr) < _KEPT_STDERR:
                stderr += line
        said = stderr.decode(errors="replace").strip()
        if line:
            _, outcome, size = line.decode().split()
            if len(text := self._replies.read(int(size))) == int(size):
                return Reply(Outcome(outcome), text.decode(), said)
        return Reply(Outcome.DIED, "", said)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._requests.close()
        self._replies.close()


class _Service:
    """This lends the child to one thread at a time, and starts a new one when it has died."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: _Child | None = None
        self._inherited: list[_Child] = []

    def start(self) -> _Child:
        if self._child is None or not self._child.is_running:
            self.stop()
            self._child = _Child()
        return self._child

    def prepare(self) -> None:
        with self._lock:
            self.start()

    def ask(self, kind: str, data: bytes) -> Reply:
        with self._lock:
            try:
                reply = self.start().ask(kind, data)
            except BaseException:  # an interrupted exchange would leave its reply for the next request
                self.stop()
                raise
            if reply.outcome is Outcome.DIED or len(reply.text) > _RETIRE_AFTER:
                self.stop()
            return reply

    def stop(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.stop()

    def disown(self) -> None:
        """Let go of the child after a fork. It is the parent's, so its pipes must not even be flushed."""
        # Polling a process that is not ours marks it as gone, so that nothing warns about it at exit.
        if self._child is not None and not self._child.is_running:
            self._inherited.append(self._child)
        self._lock, self._child = threading.Lock(), None


_SERVICE = _Service()
atexit.register(_SERVICE.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_SERVICE.disown)


def prepare() -> None:
    """Start loading LLVM without waiting for it, so that the first read finds it ready."""
    _SERVICE.prepare()


def print_text(text: bytes, is_incomplete: bool = False) -> Reply:
    """If the text `is_incomplete`, it may use globals, functions and metadata that it does not declare."""
    return _SERVICE.ask("incomplete" if is_incomplete else "text", text)


def print_bitcode(bitcode: bytes) -> Reply:
    return _SERVICE.ask("bitcode", bitcode)
