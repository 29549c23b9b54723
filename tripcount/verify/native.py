"""Compiles and runs instrumented IR, away from the calling process.

    caller --fork--> compiler --fork, for each call--> runner

Forking gives every call a fresh copy of the buffers and globals at the addresses that the caller knows.
The counters are in shared memory, so they survive whatever happens to a runner.
"""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import mmap
import os
import select
import signal
import struct
import tempfile
import traceback
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any, NoReturn

from tripcount.errors import InputError
from tripcount.verify import probes
from tripcount.verify.buffers import address_of
from tripcount.verify.instrument import ENTRY, UNDEFINED
from tripcount.verify.results import Ending

_COMPILE_SECONDS = 300
_OUTPUT_KEPT = 2000
_NOTE_BYTES = 4096
_LIBRARIES = ("libm.so.6", "libstdc++.so.6", "libc++.1.dylib")
_STOPPERS = frozenset({"abort", "exit", "_exit", "_Exit", "quick_exit", "__cxa_throw", "__cxa_rethrow"})


@dataclass(frozen=True)
class Program:
    text: str
    counters: int  # words
    never_return: Collection[str]  # declared functions
    variables: Mapping[str, int]  # the sizes of the declared ones
    runtime: Callable[[str], str] | None = None  # run in the child; given `text`, it gives IR to link in


@dataclass(frozen=True)
class Trace:
    ending: Ending  # NORMAL for any return
    detail: str  # for UNDEFINED, the instruction's number; for ABORTED and UNLINKED, the callee
    words: Sequence[int]
    output: str


class _Record:
    """What a runner leaves behind."""

    def __init__(self, counters: int) -> None:
        self.state = mmap.mmap(-1, 8 * (2 * counters + probes.LOG_WORDS))
        struct.pack_into("=2Q", self.state, 8 * probes.LOG_END, counters, counters + probes.LOG_WORDS)
        self.output = tempfile.TemporaryFile()  # noqa: SIM115
        self._note = mmap.mmap(-1, _NOTE_BYTES)

    @property
    def has_ended(self) -> bool:
        return self._note[0] != 0

    def end(self, ending: Ending, detail: str) -> None:
        note = f"{ending}\n{detail}".encode(errors="replace")[:_NOTE_BYTES]
        self._note[: len(note)] = note

    def trace(self) -> Trace:
        ending, _, detail = self._note[:].rstrip(b"\0").decode(errors="replace").partition("\n")
        words = memoryview(self.state).cast("Q")
        return Trace(Ending(ending), detail, words[: words[probes.LOG_END]].tolist(), _tail(self.output))


def execute(program: Program, calls: Sequence[bytes], timeout: float) -> list[Trace]:
    """Each call is its packed arguments, and may take `timeout` seconds."""
    import llvmlite.binding  # noqa: F401  (once here, rather than in every child)

    if not hasattr(os, "fork"):
        raise InputError("running the code needs a system with fork, such as Linux or macOS")
    with contextlib.ExitStack() as stack:
        records = [_Record(program.counters) for _ in calls]
        for record in records:
            stack.enter_context(record.output)
        remarks = stack.enter_context(tempfile.TemporaryFile())
        seconds = _COMPILE_SECONDS + timeout * len(calls)
        status = _in_child(lambda: _serve(program, calls, records, timeout), remarks, seconds, leader=True)
        if not all(record.has_ended for record in records):
            cause = _tail(remarks).strip() or ("it took too long" if status is None else _describe(status))
            raise InputError(f"LLVM cannot compile this module for this machine: {cause}")
        return [record.trace() for record in records]


def _in_child(work: Callable[[], None], output: IO[bytes], seconds: float, leader: bool) -> int | None:
    """The child's wait status, or None if its time ran out. A `leader` takes its descendants with it."""
    ctypes.CDLL(None).fflush(None)  # or the child would write what is pending a second time
    alive, held = os.pipe()
    with warnings.catch_warnings():
        # Python warns of forking with threads. If a lock is caught that way, the time limit ends it.
        warnings.simplefilter("ignore")
        child = os.fork()
    if child == 0:
        _be_child(work, output, leader)
    os.close(held)
    try:
        watcher = select.poll()
        watcher.register(alive, select.POLLIN)
        finished = bool(watcher.poll(min(seconds * 1000, (1 << 31) - 1)))
    finally:
        os.close(alive)
        if leader:
            with contextlib.suppress(OSError):  # it may not have made its group yet
                os.killpg(child, signal.SIGKILL)
        os.kill(child, signal.SIGKILL)  # which leaves the status of one that is already exiting as it is
        status = os.waitpid(child, 0)[1]
    return status if finished else None


def _be_child(work: Callable[[], None], output: IO[bytes], leader: bool) -> NoReturn:
    import resource

    try:
        if leader:
            os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        work()
    except BaseException as error:
        os.write(2, "".join(traceback.format_exception_only(error)).encode(errors="replace"))
    finally:
        os._exit(0)


def _serve(program: Program, calls: Sequence[bytes], records: Sequence[_Record], timeout: float) -> None:
    executable = _Executable(program)
    for arguments, record in zip(calls, records, strict=True):
        status = _in_child(executable.runner(arguments, record), record.output, timeout, leader=False)
        if record.has_ended:
            continue
        if status is None:
            record.end(Ending.TIMED_OUT, f"still running after {timeout:g} s")
        else:
            record.end(Ending.ABORTED if _is_deliberate(status) else Ending.CRASHED, _describe(status))


def _is_deliberate(status: int) -> bool:
    return not os.WIFSIGNALED(status) or os.WTERMSIG(status) in (signal.SIGABRT, signal.SIGTRAP)


def _describe(status: int) -> str:
    if os.WIFSIGNALED(status):
        return (signal.strsignal(os.WTERMSIG(status)) or f"signal {os.WTERMSIG(status)}").lower()
    return f"exits with status {os.WEXITSTATUS(status)}"


def _tail(file: IO[bytes]) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - _OUTPUT_KEPT, 0))
    return file.read().decode(errors="replace")


class _Executable:
    """Made only in the compiling child, since it changes LLVM's table of symbols."""

    def __init__(self, program: Program) -> None:
        import llvmlite.binding as llvm

        self._llvm, self._kept = llvm, list[Any]()
        self._record: _Record | None = None
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        llvm.initialize_native_asmparser()
        for library in _LIBRARIES:
            with contextlib.suppress(OSError):
                ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
        context = llvm.create_context()
        module = llvm.parse_assembly(program.text, context)
        if program.runtime is not None:
            module.link_in(llvm.parse_assembly(program.runtime(program.text), context))
        # Without optimisation, the loops that run are the ones that were analysed.
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), opt=0, jit=True
        )
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        self._link(module, program)
        self._engine = llvm.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)
        self._entry = signature(self._engine.get_function_address(ENTRY))

    def _link(self, module: Any, program: Program) -> None:
        for name in [each.name for each in module.functions if each.is_declaration]:
            if name == UNDEFINED:
                self._stub(name, lambda number: self._stop(Ending.UNDEFINED, str(number)))
            elif name.startswith("llvm."):
                continue
            elif name in _STOPPERS or name in program.never_return:
                self._stub(name, self._stopper(Ending.ABORTED, f"@{name}"))
            elif not self._resolve(name):
                self._stub(name, self._stopper(Ending.UNLINKED, f"@{name}"))
        for name in [each.name for each in module.global_variables if each.is_declaration]:
            if not self._resolve(name):
                self._kept.append(
                    mmap.mmap(-1, program.variables.get(name, 0) + mmap.PAGESIZE, mmap.MAP_PRIVATE)
                )
                self._llvm.add_symbol(name, address_of(self._kept[-1]))

    def _resolve(self, name: str) -> bool:
        if not (address := self._llvm.address_of_symbol(name)):
            with contextlib.suppress(AttributeError, ValueError):
                address = ctypes.cast(ctypes.CDLL(None)[name], ctypes.c_void_p).value
        if address:
            self._llvm.add_symbol(name, address)
        return bool(address)

    def _stub(self, name: str, action: Callable[[int], None]) -> None:
        self._kept.append(ctypes.CFUNCTYPE(None, ctypes.c_int64)(action))
        self._llvm.add_symbol(name.removeprefix("\1"), ctypes.cast(self._kept[-1], ctypes.c_void_p).value)

    def _stopper(self, ending: Ending, detail: str) -> Callable[[int], None]:
        return lambda _: self._stop(ending, detail)

    def _stop(self, ending: Ending, detail: str) -> NoReturn:
        assert self._record is not None
        self._record.end(ending, detail)
        ctypes.CDLL(None).fflush(None)
        os._exit(0)

    def runner(self, arguments: bytes, record: _Record) -> Callable[[], None]:
        def run() -> None:
            self._record = record
            self._engine.run_static_constructors()
            self._entry(address_of(record.state), arguments)
            self._stop(Ending.NORMAL, "")

        return run
