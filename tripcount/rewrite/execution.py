"""This module says where control is sure to go on, in every run without undefined behaviour."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise, takewhile

from tripcount.cfg.dominators import search
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Instruction, Integer, Metadata, Value
from tripcount.memory.addresses import is_plain
from tripcount.memory.alias import Aliasing
from tripcount.memory.calls import Mode

Guard = tuple[Value, bool]  # a branch's condition, and its outcome


class Execution:
    def __init__(self, aliasing: Aliasing) -> None:
        self._flow, self._function, self._calls = aliasing.flow, aliasing.flow.function, aliasing.calls

    def _is_quiet(self, instruction: Instruction) -> bool:
        """Say whether control passes `instruction`, and nothing outside the thread can tell."""
        calls = self._calls
        if instruction.callee is None:
            is_access = instruction.opcode in ("load", "store")
            return (
                is_plain(instruction)
                if is_access
                else instruction.opcode not in ("fence", "cmpxchg", "atomicrmw")
            )
        operation, known = calls.operation(instruction), calls.known(instruction)
        if operation is not None and operation.repeatable:
            return True
        if not calls.has(instruction, "willreturn") or not calls.has(instruction, "nounwind"):
            return False
        if known is not None and known.moves and instruction.callee_name.startswith("llvm.mem"):
            is_volatile = instruction.operands[-1]
            return isinstance(is_volatile, Integer) and not is_volatile.value
        if known is not None:
            return instruction.callee_name != "llvm.sideeffect"
        return (
            calls.has(instruction, "nosync") and Mode.WRITE not in calls.permission(instruction).inaccessible
        )

    def _must_progress(self, loop: NaturalLoop) -> bool:
        if not {"mustprogress", "willreturn"}.isdisjoint(self._function.attributes):
            return True
        nodes = [self._function.blocks[latch].terminator.metadata.get("llvm.loop") for latch in loop.latches]
        return all(
            node is not None
            and any(
                isinstance(each, Metadata) and each.operands == ("llvm.loop.mustprogress",)
                for each in node.operands
            )
            for node in nodes
        )

    def passes(self, blocks: Iterable[str]) -> bool:
        """Say whether control that stays among `blocks` neither stops nor loops forever."""
        flow = self._flow
        return all(
            label not in flow.in_irreducible
            and (label not in flow.loop_at or self._must_progress(flow.loop_at[label]))
            and all(map(self._is_quiet, self._function.blocks[label].instructions))
            for label in blocks
        )

    def guards(self, instruction: Instruction, loop: NaturalLoop) -> list[Guard] | None:
        """Return conditions that, if they do not change in `loop`, decide whether `instruction` runs in it.

        If they all hold, it runs in the first iteration, and otherwise never. None means that there are none.
        """
        flow, home = self._flow, instruction.block or ""
        before = takewhile(lambda each: each is not instruction, self._function.blocks[home].instructions)
        if not all(map(self._is_quiet, before)):
            return None
        chain = [home]
        while chain[-1] != loop.header:
            chain.append(flow.idom[chain[-1]])
        found: list[Guard] = []
        for goal, start in pairwise(chain):
            if self._leads_to(start, goal, loop):
                continue
            branch = self._function.blocks[start].terminator
            sources = [source for source in flow.predecessors[goal] if not flow.dominates(goal, source)]
            if branch.opcode != "br" or sources != [start] or len(set(branch.labels)) != 2:
                return None
            if not all(map(self._is_quiet, self._function.blocks[start].instructions)):
                return None
            found.append((branch.operands[0], branch.labels[0] == goal))
        return found[::-1]

    def _leads_to(self, start: str, goal: str, loop: NaturalLoop) -> bool:
        """Say whether control gets from `start` to `goal` within one iteration of `loop`."""
        flow = self._flow

        def onward(label: str) -> Iterable[str]:
            return flow.successors[label] if label != goal and label in loop.blocks else ()

        between = [label for label in search(start, onward).first if label != goal]
        if any(label not in loop.blocks or loop.header in flow.successors[label] for label in between):
            return False
        # A header is no obstacle where its loop has no back edge on the way.
        repeats = any(flow.dominates(b, a) for a in between for b in flow.successors[a])
        if repeats:
            return self.passes(between)
        blocks = self._function.blocks
        return all(
            b not in flow.in_irreducible and all(map(self._is_quiet, blocks[b].instructions)) for b in between
        )
