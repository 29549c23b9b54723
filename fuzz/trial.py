"""One program's turn: run it, analyse it, and compare."""

from __future__ import annotations

import operator
import random
import signal
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import tripcount
from fuzz.claims import Claims, Failure
from fuzz.inputs import Inputs, draw
from fuzz.machine import Machine, Run
from fuzz.tree import Options
from reference.interpreter import OutOfFuel
from tripcount.ir.model import Function
from tripcount.ir.reader import read
from tripcount.ops.values import UndefinedBehaviour, signed

SUBJECT = "f"
_RELATIONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le, "!=": operator.ne}
_FUEL = 5000  # instructions in one run
_FIRST_LOOK = 8  # runs, after which a program that has not looped is given up


@dataclass(frozen=True, slots=True)
class Settings:
    runs: int = 40
    patience: float = 0  # seconds of processor time that a program may take; 0 for any
    sympy: bool = False
    must_loop: bool = True


class _TooSlow(BaseException):
    pass


def examine(text: str, options: Options, settings: Settings, tally: Counter[str]) -> Failure | None:
    """The first thing that is wrong with the analysis of `@f`. The same text gets the same verdict."""
    machine = Machine(read(text))
    blocks = machine.module.functions[SUBJECT].blocks
    ignored = tuple(label for label in options.ignore_exits if label in blocks)
    if not (runs := _runs(machine, options, settings)):
        return None
    tally["programs"] += 1
    tally["runs"] += len(runs)

    def check() -> Failure | None:
        report = tripcount.analyze(text, options.success, ignored, options.assume)[SUBJECT]
        if {loop.header for loop in report.loops} != set(machine.loops[SUBJECT]):
            return Failure("loops", f"the headers are {sorted(machine.loops[SUBJECT])}")
        claims = Claims(report, options, tally, settings.sympy)
        for inputs, run in runs:
            for failure in claims.check(inputs, run):
                return Failure(failure.kind, f"{failure.message}\nwith {inputs.description}")
        return None

    return guarded(check, settings.patience)


def guarded(check: Callable[[], Failure | None], patience: float) -> Failure | None:
    """Run a check. It also fails if it raises, or takes more than `patience` seconds where that is not 0."""
    try:
        with _limit(patience):
            return check()
    except _TooSlow as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if "tripcount" in f.filename]
        route = " > ".join(dict.fromkeys(f"{Path(f.filename).stem}.{f.name}" for f in frames))
        return Failure("slow", f"still at work after {patience:g} s, in {route}")
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        kind = f"crash: {type(error).__name__} in {Path(frame.filename).stem}.{frame.name}"
        return Failure(kind, "".join(traceback.format_exception(error, limit=-5)[1:]).rstrip())


def _runs(machine: Machine, options: Options, settings: Settings) -> list[tuple[Inputs, Run]]:
    rng, endless = random.Random(0), 0
    runs: list[tuple[Inputs, Run]] = []
    for attempt in range(settings.runs):
        if attempt == _FIRST_LOOK and settings.must_loop and not any(_loops(run) for _, run in runs):
            return []
        inputs = draw(machine.module, machine.module.functions[SUBJECT], rng)
        if not all(_holds(fact, machine.module.functions[SUBJECT], inputs) for fact in options.assume):
            continue
        fuel = _FUEL if endless < 4 else _FUEL // 6
        with suppress(UndefinedBehaviour):
            try:
                runs.append(
                    (inputs, machine.run(SUBJECT, inputs.arguments, inputs.memory, inputs.globals, fuel))
                )
            except OutOfFuel:
                endless += 1
    return runs


def _holds(fact: str, function: Function, inputs: Inputs) -> bool:
    values = {a.name: signed(inputs.arguments[a.position], a.type.bits) for a in function.arguments}
    left, relation, right = fact.split()
    ranged = {argument.name for argument in function.arguments if "range" in argument.attributes}
    if not ranged.isdisjoint((left, right)):  # it may be poison, of which no fact holds
        return False
    return bool(_RELATIONS[relation](values[left], values[right] if right in values else int(right)))


def _loops(run: Run) -> bool:
    return max(run.repeats.values()) >= 2


@contextmanager
def _limit(seconds: float) -> Iterator[None]:
    def interrupt(*_: object) -> None:
        raise _TooSlow

    if not seconds:
        yield
        return
    previous = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
