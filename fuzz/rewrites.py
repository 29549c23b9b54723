"""Holds `tripcount rewrite` to its promise: each run without undefined behaviour ends as it did."""

from __future__ import annotations

import random
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tripcount
from fuzz.c.compiler import CLANG
from fuzz.claims import Failure
from fuzz.inputs import Inputs, draw
from fuzz.machine import Machine
from reference.interpreter import Aborted, Frame, OutOfFuel, Unwinding
from reference.memory import Byte, Memory
from tripcount.ir.model import Instruction, TypeKind
from tripcount.ir.reader import read
from tripcount.ops.table import operation_of
from tripcount.ops.values import Concrete, UndefinedBehaviour

_WAYS = {Aborted: "aborted", Unwinding: "thrown", OutOfFuel: "endless", UndefinedBehaviour: "undefined"}
_RUNS = 30
_FUEL = 4000  # instructions in a run of the original
_ADDED_FREEZE = re.compile(r"tripcount\.(\w+\.)*(frozen|guard|hidden)(\.\d+)*")


@dataclass(frozen=True, slots=True)
class Ending:
    """All that can be seen of a run. None stands for poison."""

    way: str
    result: Concrete
    calls: list[tuple[str, tuple[Concrete, ...]]]
    memory: list[tuple[int, Byte]]

    def allows(self, other: Ending) -> bool:
        """Say whether `other` is the same but for poison. Of an endless run, only the first calls count."""
        if self.way == other.way == "endless":
            return all(map(_refines, self.calls, other.calls))
        seen = (self.result, self.calls, self.memory), (other.result, other.calls, other.memory)
        return self.way == other.way and _refines(*seen)


def _refines(original: object, rewritten: object) -> bool:
    if isinstance(original, list | tuple) and isinstance(rewritten, list | tuple):
        return len(original) == len(rewritten) and all(map(_refines, original, rewritten))
    return original is None or original == rewritten or repr(original) == repr(rewritten)  # NaN is itself


class _Watched(Memory):
    """A copy of some memory, which notes the last byte written to each address of its first objects."""

    def __init__(self, start: Memory) -> None:
        vars(self).update(vars(start.copy()))
        self._start = start
        self.written: dict[int, Byte] = {}

    def write(self, address: int | None, content: Sequence[Byte]) -> None:
        super().write(address, content)
        if address is not None and self._start.object_at(address, len(content)):
            self.written.update(enumerate(content, address))


class _Watcher(Machine):
    """It records the calls of functions that have no body. One whose name has "throw" in it throws."""

    def ending(self, name: str, inputs: Inputs, fuel: int) -> Ending:
        self.memory = memory = _Watched(inputs.memory)
        self.addresses, self.fuel = inputs.globals, fuel
        self._random, self._noise = random.Random(repr(inputs.arguments)), random.Random(fuel)
        self._calls: list[tuple[str, tuple[Concrete, ...]]] = []
        function, way, result = self.module.functions[name], "returned", None
        try:
            result = self.call(Frame(function, ()), inputs.arguments)
        except tuple(_WAYS) as error:
            way = next(word for kind, word in _WAYS.items() if isinstance(error, kind))
        if way == "endless" and "mustprogress" in function.attributes and not self._calls:
            way = "undefined"
        return Ending(way, result, self._calls, sorted(memory.written.items()))

    def on_edge(self, frame: Frame, source: str | None, target: str | None) -> None:
        pass

    def compute(self, instruction: Instruction, operands: Sequence[Concrete]) -> Concrete:
        """The user's freezes draw the same numbers in both runs, and those of the rewrite draw others."""
        if _ADDED_FREEZE.fullmatch(instruction.name or "") and operands[0] is None:
            return self._noise.choice((0, 1, 3, self._noise.getrandbits(64))) % (1 << instruction.type.bits)
        return super().compute(instruction, operands)

    def call_declared(self, call: Instruction, operands: list[Concrete]) -> Concrete:
        name, operation = call.callee_name, operation_of(call)
        if name.startswith("llvm.") or (operation is not None and operation.value is not None):
            return super(Machine, self).call_declared(call, operands)
        # The address of a local depends on how many there were before it.
        kinds = (each.type.kind for each in call.operands)
        numbers = [value for value, kind in zip(operands, kinds, strict=True) if kind is not TypeKind.POINTER]
        self._calls.append((name, tuple(numbers)))
        if "throw" in name and (not name.startswith("may") or self._random.random() < 0.15):
            raise Unwinding
        if "noreturn" in (*call.attributes, *self.module.functions[name].attributes):
            raise Aborted
        return super().call_declared(call, operands)


def compare_runs(original: str, rewritten: str, name: str, tally: Counter[str]) -> Failure | None:
    """Interpret the function `name` of both modules on the same random inputs."""
    before, after, rng = _Watcher(read(original)), _Watcher(read(rewritten)), random.Random(0)
    endless = 0
    for _ in range(_RUNS):
        inputs = draw(before.module, before.module.functions[name], rng)
        fuel = _FUEL if endless < 2 else _FUEL // 8
        if (wanted := before.ending(name, inputs, fuel)).way == "undefined":
            continue
        found = after.ending(name, inputs, fuel if wanted.way == "endless" else 8 * fuel)
        if wanted.way == "endless" and found.way != "endless":  # the original may only be slower
            wanted = before.ending(name, inputs, 16 * fuel)
        endless += wanted.way == "endless"
        tally.update(("runs", f"runs {wanted.way}"))
        if wanted.way != "undefined" and not wanted.allows(found):
            what = f"{wanted.way} with {wanted.result} has become {found.way} with {found.result}"
            return Failure("behaviour", f"{what}\nwith {inputs.description}")
    return None


def _rewritten(text: str, tally: Counter[str]) -> str | Failure:
    rewrite = tripcount.rewrite_for_enzyme(text)
    tally.update(f"loops {outcome.action}" for outcome in rewrite.outcomes)
    if rewrite.text != text and tripcount.rewrite_for_enzyme(rewrite.text).text != rewrite.text:
        return Failure("twice", "a second rewrite changes the module again")
    return rewrite.text


def check_function(text: str, tally: Counter[str]) -> Failure | None:
    """Rewrite a module, and compare runs of its `@f` in the reference interpreter."""
    if isinstance(rewritten := _rewritten(text, tally), Failure):
        return rewritten
    return None if rewritten == text else compare_runs(text, rewritten, "f", tally)


def check_program(text: str, tally: Counter[str]) -> Failure | None:
    """Rewrite a whole program, and compare a native run's status and all that it stores to `sink`."""
    if isinstance(rewritten := _rewritten(text, tally), Failure):
        return rewritten
    tally["runs"] += 1
    wanted, found = _native(text), _native(rewritten)
    return None if wanted == found else Failure("behaviour", f"it ended with {wanted}, and now with {found}")


_SINK = re.compile(r"store volatile i32 (\S+), ptr @sink\b.*")
_HARNESS = """#include <stdio.h>
static unsigned long hash, stores;
void observe(int value) { hash = (hash ^ (unsigned)value) * 1099511628211u, stores++; }
__attribute__((destructor)) static void report(void) { printf("%lu stores, hash %lx", stores, hash); }
"""


def _native(text: str) -> tuple[int, str]:
    assert CLANG is not None
    with tempfile.TemporaryDirectory() as folder:
        observed = _SINK.sub(r"call void @observe(i32 \1)", text) + "declare void @observe(i32)\n"
        Path(folder, "program.ll").write_text(observed)
        Path(folder, "harness.c").write_text(_HARNESS)
        subprocess.run([CLANG, "-w", "program.ll", "harness.c", "-lm"], cwd=folder, check=True)
        run = subprocess.run(["./a.out"], cwd=folder, capture_output=True, text=True, timeout=60, check=False)
    return run.returncode, run.stdout
