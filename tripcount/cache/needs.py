"""What the reverse pass reads: values, addresses, branch directions and trip counts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from tripcount.arith.terms import Var
from tripcount.cache.activity import Activity
from tripcount.cache.control import Control, Scope, Step, common_scope, first_block
from tripcount.cache.rules import Own, rule_of
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Instruction, Value
from tripcount.scev.obstacles import quote


@dataclass(frozen=True, slots=True)
class Way:
    """Which of `Control.ways` a step took: a branch's direction, or a loop's exit."""

    step: Step


@dataclass(frozen=True, slots=True)
class Trips:
    """The back edges that a visit to a loop took."""

    loop: NaturalLoop


@dataclass(frozen=True, slots=True)
class Choice:
    """For each lane, whether a minimum or maximum gave its first operand, or a sign stayed as it was."""

    call: Instruction


@dataclass(frozen=True, slots=True)
class Cursor:
    """A loop's passes in the whole call, for entries that are indexed by a running counter."""

    loop: NaturalLoop


@dataclass(frozen=True, slots=True)
class Size:
    """A symbol, other than an argument, that offsets or indices are written in."""

    variable: Var


Datum = Instruction | Way | Trips | Choice


@dataclass(frozen=True, slots=True)
class Need:
    """A datum, once for each pass of `scope`. Of a datum from a loop inside that, only the last."""

    datum: Datum
    scope: Scope


@dataclass(frozen=True, slots=True)
class Demand:
    need: Need
    block: str  # whose reverse reads it
    why: str


def block_of(datum: Datum) -> str:
    match datum:
        case Way(step) | Trips(step):
            return first_block(step)
        case Choice(call):
            return call.block or ""
    return datum.block or ""


def need_of(control: Control, datum: Datum, scope: Scope) -> Need:
    """A datum as it is seen from a pass of `scope`."""
    match datum:
        case Way(step) | Trips(step):
            home = control.scope(step)
        case _:
            home = control.scope(block_of(datum))
    return Need(datum, common_scope(scope, home))


def computed(*values: Value) -> list[Instruction]:
    """Without constants and arguments, which are always at hand."""
    return [value for value in values if isinstance(value, Instruction) and value.block is not None]


def find_demands(control: Control, activity: Activity) -> list[Demand]:
    demands: list[Demand] = []
    working = list(filter(activity.has_work, control.instructions))
    for instruction in working:
        block = instruction.block or ""
        for datum, why in _reads(instruction, activity):
            demands.append(Demand(need_of(control, datum, control.scope(block)), block, why))
    return demands + list(_control_demands(control, activity, working))


def _reads(instruction: Instruction, activity: Activity) -> Iterator[tuple[Datum, str]]:
    operands, quoted = instruction.operands, quote(instruction)
    if (transfer := activity.transfer(instruction)) is not None:
        addresses = [operands[n] for n in (transfer.source, transfer.target) if n is not None]
        for value in computed(*filter(activity.is_active_memory, addresses)):
            yield value, f"the address of {quoted}"
        for value in computed(*[operands[n] for n in transfer.extent]):
            yield value, f"the extent of {quoted}"
    elif (rule := rule_of(instruction)) is not None:
        why = f"the derivative of {quoted}"
        for read in dict.fromkeys(
            r for n, reads in rule.items() if activity.is_active(operands[n]) for r in reads
        ):
            if read is Own.CHOICE:
                yield Choice(instruction), why
            else:
                yield from ((v, why) for v in computed(instruction if read is Own.RESULT else operands[read]))
        for access in activity.written(instruction):
            yield from ((value, f"the address of {quoted}") for value in computed(access))


def _control_demands(control: Control, activity: Activity, working: list[Instruction]) -> Iterator[Demand]:
    """Whatever it takes to know, for each step with work and each edge into an active phi, whether it ran."""
    pending: list[tuple[Step, Instruction]] = []
    forks: dict[Step, str] = {}
    for instruction in working:
        pending.append((instruction.block or "", instruction))
        for edge, value in control.incoming(instruction).items() if instruction.opcode == "phi" else ():
            if activity.is_active(value):
                pending.append((control.source(edge), instruction))
                forks.setdefault(control.source(edge), f"it decides what {quote(instruction)} is")
    pending.reverse()
    seen: set[Step] = set()
    entered: set[NaturalLoop] = set()
    while pending:
        step, cause = pending.pop()
        if step in seen:
            continue
        seen.add(step)
        for fork in control.controllers.get(step, ()):
            forks.setdefault(fork, f"it decides whether {quote(cause)} runs")
            pending.append((fork, cause))
        if (loop := control.scope(step)) is not None and loop not in entered:
            entered.add(loop)
            why = f"the passes of {loop.header} are reversed, for {quote(cause)}"
            yield Demand(Need(Trips(loop), loop.parent), loop.header, why)
            forks.setdefault(loop, f"the reverse of {loop.header} starts from the exit that was taken")
            pending.append((loop, cause))
    for fork, why in forks.items():
        if len(control.ways(fork)) > 1:
            yield Demand(Need(Way(fork), control.scope(fork)), first_block(fork), why)
