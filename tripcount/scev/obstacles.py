"""This module explains why a loop has no exact count: the instruction in the way, and what would help."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.terms import Var
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.ir.demangle import demangle
from tripcount.ir.model import Instruction, TypeKind
from tripcount.scev.evolution import Evolution
from tripcount.scev.exit_limits import ExitLimits
from tripcount.scev.symbols import Origin, Role

_CAP = "an iteration cap in the loop's test would give a bound"
_MORE_EFFORT = "a higher effort may help"
_FOR_BUDGET = "for the work budget"
OVER_BUDGET = "the work budget was spent, so a higher effort may find more"
TOO_LARGE = f"the formula is too large {_FOR_BUDGET}"
_LONGEST_QUOTE = 70


@dataclass(frozen=True, slots=True)
class Obstacle:
    reason: str
    instruction: Instruction | None = None
    advice: str = _CAP
    edge: Edge | None = None  # the exit that it stands in the way of

    @property
    def with_advice(self) -> str:
        return f"{self.reason} ({self.advice})"


def quote(instruction: Instruction) -> str:
    """Return the text and location of `instruction`, short enough for a sentence."""
    text = (instruction.text or instruction.opcode).split(", !")[0].split(", align")[0].strip()
    if len(text) > _LONGEST_QUOTE:
        text = text[: _LONGEST_QUOTE - 3] + "..."
    if instruction.location:
        return f"`{text}` at {instruction.location}"
    return f"`{text}`" if instruction.block is None else f"`{text}` in {instruction.block}"


def too_many_branches(place: str) -> str:
    return f"too many branches {_FOR_BUDGET} decide whether {place} is reached"


def find_obstacle(exits: ExitLimits, edges: Sequence[Edge]) -> Obstacle:
    """Explain why there is no exact count for leaving by one of `edges`."""
    tried = budget().first(edges, Breadth.MANY)
    for edge in tried:
        if (limit := exits.limit(edge)) is None or not limit.exact:
            found = _at_exit(exits, edge)
            return Obstacle(found.reason, found.instruction, found.advice, edge)
    if not edges:
        return Obstacle("the loop has no exit", advice="give the loop an exit")
    if len(tried) < len(edges):
        return Obstacle(f"the loop has too many exits {_FOR_BUDGET}", advice=_MORE_EFFORT)
    return Obstacle("the counter wraps round before it can meet its limit")


def _at_exit(exits: ExitLimits, edge: Edge) -> Obstacle:
    evolution, flow = exits.evolution, exits.evolution.flow
    terminator = flow.function.blocks[edge[0]].terminator
    if (test := exits.test(edge)) is None:
        if flow.loop_of[edge[0]] is not exits.loop:
            return Obstacle(
                f"the exit is taken from inside an inner loop, by {quote(terminator)}", terminator
            )
        if not flow.in_irreducible.isdisjoint(exits.loop.blocks):
            return Obstacle(f"an irreducible cycle lies on the way to {quote(terminator)}", terminator)
        return Obstacle(too_many_branches(quote(terminator)), terminator, _MORE_EFFORT)
    variables = [variable for variable in exits.varying(test) if variable is not exits.index]
    if not variables:
        advice = "an `--assume` that keeps the counter from wrapping, or fixes a stride's sign, may help"
        return Obstacle(f"no solver fits the test of {quote(terminator)}", terminator, advice)
    variables = evolution.symbols.in_order(variables)
    variable = min(variables, key=lambda v: evolution.symbols[v].role is Role.CARRIED)
    return blame(evolution, variable, "the exit test")


def source_of(evolution: Evolution, variable: Var) -> Instruction | None:
    """Return the instruction that a variable comes from."""
    origin = evolution.symbols[variable]
    if origin.address is not None and (loads := evolution.values.contents.readers.loads.get(variable)):
        return loads[0]
    return origin.value if isinstance(origin.value, Instruction) else origin.obstacle


def blame(evolution: Evolution, variable: Var, subject: str) -> Obstacle:
    """Say that `subject` depends on a variable that changes unpredictably."""
    origin = evolution.symbols[variable]
    instruction = source_of(evolution, variable)
    if origin.role is Role.INDEX and origin.loop is not None:
        return Obstacle(f"{subject} depends on how long the inner loop {origin.loop.header} runs")
    if origin.address is not None and origin.reader is not None and origin.reader.text:
        instruction = origin.reader if instruction in (None, origin.obstacle) else instruction
    if instruction is None:
        return Obstacle(
            f"{subject} depends on {origin.description or 'a value that changes in every iteration'}"
        )
    if origin.address is not None:
        return _in_memory(evolution, origin, instruction, subject)
    if instruction in evolution.values.oversized:
        reason = f"{subject} depends on {quote(instruction)}, whose expression is too large {_FOR_BUDGET}"
        return Obstacle(reason, instruction, _MORE_EFFORT)
    if origin.role is Role.CHOICE:
        return Obstacle(
            f"{subject} is whether {quote(instruction)} returns or unwinds"
            if instruction.opcode == "invoke"
            else f"{subject} depends on where {quote(instruction)} jumps",
            instruction,
        )
    if origin.role is Role.CARRIED:
        return Obstacle(
            f"{subject} depends on {quote(instruction)}, whose steps have no closed form", instruction
        )
    if instruction.opcode in ("call", "invoke"):
        advice = _unseen(evolution, instruction) or "make the call once before the loop, or declare it pure"
        advice += f"; {_CAP}"
        return Obstacle(
            f"{subject} depends on a call that may answer differently each time: {quote(instruction)}",
            instruction,
            advice,
        )
    if "volatile" in instruction.flags and instruction.opcode == "load":
        reason = f"{subject} depends on {quote(instruction)}, which may read a new value each time"
        return Obstacle(reason, instruction, "copy the value to a local before the loop")
    if any(operand.type.kind is TypeKind.FLOAT for operand in instruction.operands):
        if origin.loop is not None and (hidden := _hidden_float(evolution, instruction, origin.loop)):
            return _overwritten(evolution, f"{subject} depends on {quote(hidden[0])}", hidden[1])
        return Obstacle(f"{subject} depends on floating-point data: {quote(instruction)}", instruction)
    return Obstacle(
        f"{subject} depends on {quote(instruction)}, which changes in every iteration", instruction
    )


def _in_memory(evolution: Evolution, origin: Origin, load: Instruction, subject: str) -> Obstacle:
    assert origin.address is not None and origin.loop is not None
    if origin.obstacle is None or evolution.symbols.varying(origin.address, origin.loop):
        return Obstacle(
            f"{subject} depends on data: {quote(load)} reads a new place in every iteration", load
        )
    if origin.role is Role.CARRIED and _updates(evolution, origin):
        return Obstacle(f"{subject} depends on {quote(load)}, whose steps have no closed form", load)
    read = "memory" if load is origin.obstacle else quote(load)
    return _overwritten(evolution, f"{subject} depends on {read}", origin.obstacle)


def _updates(evolution: Evolution, origin: Origin) -> bool:
    """Say whether all that may write the place in its loop are stores to that very place."""
    assert origin.reader is not None and origin.loop is not None
    values = evolution.values
    writers = values.contents.writers_in(origin.reader, origin.loop)
    return all(each.opcode == "store" and values(each.operands[1]).term is origin.address for each in writers)


def _overwritten(evolution: Evolution, clause: str, writer: Instruction) -> Obstacle:
    otherwise = _unseen(evolution, writer) or "mark the pointers `restrict`"
    advice = f"copy the value to a local before the loop, or {otherwise}"
    return Obstacle(f"{clause}, which {quote(writer)} may overwrite", writer, advice)


def _unseen(evolution: Evolution, writer: Instruction) -> str | None:
    values = evolution.values
    if values.aliasing.calls.writes_foreign_stream(writer):
        return "print to a standard stream, since another may run the program's own code"
    name = values.aliasing.unseen_writer(writer) if writer.callee and not values.hints.hides_ir else None
    return name and f"link in the body of `{demangle(name)}`"


def _hidden_float(
    evolution: Evolution, test: Instruction, loop: NaturalLoop
) -> tuple[Instruction, Instruction] | None:
    """Return the load of a float counter or limit that `test` is about, with a call that may overwrite it."""
    values, operands = evolution.values, [each for each in test.operands if isinstance(each, Instruction)]
    steps = [each for each in operands if each.opcode in ("fadd", "fsub")]
    operands += [each for step in steps for each in step.operands if isinstance(each, Instruction)]
    for load in (each for each in operands if each.opcode == "load" and each.block in loop.blocks):
        call = next((each for each in values.contents.writers_in(load, loop) if each.callee), None)
        if call is not None and not evolution.symbols.varying(values(load.operands[0]).term, loop):
            return load, call
    return None
