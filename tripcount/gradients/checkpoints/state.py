"""Which memory must be put back before a step of the loop is run again."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum

from tripcount.cache.plan import Plan
from tripcount.cache.pointers import has_pointers
from tripcount.cache.state import side_effects
from tripcount.cfg.flow import NaturalLoop
from tripcount.errors import InputError
from tripcount.gradients.objects import Object, Objects
from tripcount.gradients.refusal import at_line_of
from tripcount.ir.model import Argument, Instruction, Integer
from tripcount.scev.obstacles import quote


class Era(Enum):
    """Arrays of different eras never share a block of the pool."""

    STEADY = "steady"  # made before the loop, which finds them the same whenever it runs
    CHANGING = "changing"  # those that are live are part of each snapshot
    AFTER = "after"


class LoopState:
    def __init__(self, plan: Plan, loop: NaturalLoop, objects: Objects) -> None:
        self.plan, self.loop, self._objects = plan, loop, objects
        self._position = plan.procedure.flow.position
        instructions = objects.controls[plan].instructions
        inside = [each for each in instructions if each.block in loop.blocks]
        for culprit, why in side_effects(objects.calls, inside):
            raise obstacle(culprit, why)
        for call in plan.calls:
            raise obstacle(call, f"{quote(call)} is not inlined")
        read, written = self._accessed(inside, False), self._accessed(inside, True)
        later = self._accessed(filter(self._is_after, instructions), True)
        self._changing = {each: writer for each, writer in (later | written).items() if each in read}
        for each, writer in (self._changing | written).items():
            if not isinstance(each, Argument | Instruction):
                raise obstacle(writer, f"{quote(writer)} writes memory that is neither an argument nor local")
        # Each argument comes with an instruction that writes to it.
        self.in_snapshots = {a: w for a, w in written.items() if isinstance(a, Argument) and a in read}
        # What follows the loop must be undone while it runs again, and then be put back.
        self.set_aside = {a: w for a, w in later.items() if isinstance(a, Argument) and a in read | written}
        self.writes_arguments = any(isinstance(each, Argument) for each in written)
        self.variables = [each for each in instructions if each.opcode == "alloca"]
        for each in self.variables:
            if each.block != plan.procedure.flow.entry or not all(
                isinstance(n, Integer) for n in each.operands
            ):
                raise obstacle(each, f"{quote(each)} has no fixed place")

    def era(self, allocation: Instruction) -> Era:
        if self._is_after(allocation):
            return Era.AFTER
        return (
            Era.CHANGING
            if allocation.block in self.loop.blocks or allocation in self._changing
            else Era.STEADY
        )

    def _is_after(self, instruction: Instruction) -> bool:
        return self._position[instruction.block or ""] >= self._position[self.loop.header] + len(
            self.loop.blocks
        )

    def _accessed(self, instructions: Iterable[Instruction], writing: bool) -> dict[Object, Instruction]:
        found: dict[Object, Instruction] = {}
        for each in instructions:
            pointers = list(each.operands) if each.callee or each.opcode in ("atomicrmw", "cmpxchg") else []
            if each.opcode == ("store" if writing else "load"):
                pointers = [each.operands[-1]]
            elif each.callee is not None and (effects := self._objects.calls.known(each)) is not None:
                positions = () if effects.releases else effects.writes if writing else effects.reads
                pointers = [each.operands[n] for n in positions]
            for pointer in (each for each in pointers if has_pointers(each.type)):
                found |= dict.fromkeys(self._objects.of(self.plan, pointer), each)
        return found


def obstacle(instruction: Instruction, why: str) -> InputError:
    return at_line_of(instruction, f"cannot checkpoint: {why}")
