"""What the reverse pass reads: values, addresses, branch directions and trip counts."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from tripcount.arith.terms import Var
from tripcount.cache.activity import Activity
from tripcount.cache.control import Control, Scope, Step, common_scope, first_block
from tripcount.cache.rules import Own, rule_of
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Argument, Instruction, Value
from tripcount.ops.routines import NEW
from tripcount.scev.obstacles import quote


@dataclass(frozen=True, slots=True)
class Direction:
    """This is which of `Control.out_edges` a step took: a branch's direction, or a loop's exit."""

    step: Step


@dataclass(frozen=True, slots=True)
class Trips:
    """This is the number of back edges that a visit to a loop took."""

    loop: NaturalLoop


@dataclass(frozen=True, slots=True)
class Choice:
    """For each lane, this says whether a minimum or maximum gave its first operand, or a sign stayed."""

    call: Instruction


@dataclass(frozen=True, slots=True)
class Operand:
    """This is what a parameter that a routine takes by address holds, just before the call or just after.

    On the tape, the lines of `Binding.shape` are packed together, with a slot for each scalar.
    """

    call: Instruction
    name: str
    is_new: bool = False  # it is taken after the call

    @staticmethod
    def named(call: Instruction, word: str) -> Operand:
        """Return what a word in a routine's formula stands for."""
        return Operand(call, word.removeprefix(NEW), word.startswith(NEW))


@dataclass(frozen=True, slots=True)
class Shadow:
    """This is where the adjoints of a kept pointer's memory are, if the pointer itself is needed too."""

    pointer: Instruction


@dataclass(frozen=True, slots=True)
class Cursor:
    """This counts a loop's iterations in the whole call, for entries that take a running counter."""

    loop: NaturalLoop


@dataclass(frozen=True, slots=True)
class Size:
    """This is a symbol, other than an argument, that offsets or indices are written in."""

    variable: Var


@dataclass(frozen=True, slots=True)
class Start:
    """This is the offset of another entry, if that depends on memory which the forward pass may change."""

    content: object
    loop: NaturalLoop | None


@dataclass(frozen=True, slots=True)
class Frame:
    """This is the callee's own tape, once for each execution of a call that is not inlined."""

    call: Instruction


Datum = Instruction | Direction | Trips | Choice | Operand | Shadow


@dataclass(frozen=True, slots=True)
class Need:
    """A datum is needed once for each iteration of `scope`. If an inner loop makes it, the last is meant."""

    datum: Datum
    scope: Scope


@dataclass(frozen=True, slots=True)
class Demand:
    need: Need
    block: str  # whose reverse reads it
    why: str


def block_of(datum: Datum) -> str:
    match datum:
        case Direction(step) | Trips(step):
            return first_block(step)
        case Choice(call) | Operand(call):
            return call.block or ""
        case Shadow(pointer):
            return pointer.block or ""
    return datum.block or ""


def need_of(control: Control, datum: Datum, scope: Scope) -> Need:
    """Return a datum as it is seen from an iteration of `scope`."""
    match datum:
        case Direction(step) | Trips(step):
            home = control.scope(step)
        case _:
            home = control.scope(block_of(datum))
    return Need(datum, common_scope(scope, home))


def computed(*values: Value) -> list[Instruction]:
    """Leave out constants and arguments, which are always at hand."""
    return [value for value in values if isinstance(value, Instruction) and value.block is not None]


def find_demands(
    control: Control,
    activity: Activity,
    work: list[Instruction],
    passed: Mapping[Instruction, Collection[Argument]],
) -> tuple[list[Demand], list[Argument]]:
    """Return what the reverse of `work` reads. `passed` has the arguments that each callee reads."""
    demands, arguments = [], []
    for instruction in work:
        block = instruction.block or ""
        for datum, what in _reads(instruction, activity, passed.get(instruction)):
            if isinstance(datum, Argument):
                arguments.append(datum)
            elif isinstance(datum, Choice | Operand) or (
                isinstance(datum, Instruction) and datum.block is not None
            ):
                need = need_of(control, datum, control.scope(block))
                demands.append(Demand(need, block, f"the {what} of {quote(instruction)}"))
    return demands + list(_control_demands(control, activity, work)), arguments


def _reads(
    instruction: Instruction, activity: Activity, passed: Collection[Argument] | None
) -> Iterator[tuple[Value | Choice | Operand, str]]:
    operands = instruction.operands
    if passed is not None:
        yield from ((operands[n], "reverse") for n in sorted(each.position for each in passed))
    elif (routine := activity.routine(instruction)) is not None:
        positions, in_memory = routine.binding.positions, routine.binding.in_memory
        for word in routine.reads:
            operand = Operand.named(instruction, word)
            yield operand if operand.name in in_memory else operands[positions[word]], "derivative"
        for name in filter(in_memory.__contains__, (*routine.active, *routine.cleared)):
            yield operands[positions[name]], "address"
    elif (transfer := activity.transfer(instruction)) is not None:
        addresses = filter(None, (transfer.source, transfer.target))
        yield from ((value, "address") for value in filter(activity.is_active_memory, addresses))
        yield from ((value, "extent") for value in transfer.extent)
    elif (rule := rule_of(instruction)) is not None:
        for read in dict.fromkeys(
            r for n, reads in rule.items() if activity.is_active(operands[n]) for r in reads
        ):
            if read is Own.CHOICE:
                yield Choice(instruction), "derivative"
            else:
                yield instruction if read is Own.RESULT else operands[read], "derivative"
        yield from ((value, "address") for value in activity.written(instruction))


def _control_demands(control: Control, activity: Activity, working: list[Instruction]) -> Iterator[Demand]:
    """Yield what tells, for each step with work and each edge into an active phi, whether it ran."""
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
            why = f"the iterations of {loop.header} are reversed, for {quote(cause)}"
            yield Demand(Need(Trips(loop), loop.parent), loop.header, why)
            forks.setdefault(loop, f"the reverse of {loop.header} starts from the exit that was taken")
            pending.append((loop, cause))
    for fork, why in forks.items():
        if len(control.out_edges(fork)) > 1:
            yield Demand(Need(Direction(fork), control.scope(fork)), first_block(fork), why)
