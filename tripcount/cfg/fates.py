"""This module describes, for people, what becomes of a run that takes a doomed edge."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from tripcount.cfg.flow import Edge, Flow
from tripcount.ir.demangle import demangle
from tripcount.ir.model import Block, Instruction, Integer, TypeKind, Value

_UNWINDS = "unwinds"


@dataclass(frozen=True, slots=True)
class Fate:
    why: str
    cause: Instruction | None = None

    @staticmethod
    def calling(call: Instruction) -> Fate:
        if call.callee_name == "llvm.assume":
            return Fate("unreachable", call)
        return Fate(f"calls {demangle(call.callee_name) or 'a function that does not return'}", call)

    @staticmethod
    def returning(value: Value | None, cause: Instruction) -> Fate:
        if not isinstance(value, Integer):
            return Fate("returns an error", cause)
        if value.type.kind is TypeKind.POINTER:
            return Fate("returns null", cause)
        return Fate(
            f"returns {value.signed if value.type.bits > 1 else str(bool(value.value)).lower()}", cause
        )

    @staticmethod
    def ending(block: Block) -> Fate:
        """Return the fate of a block that has no successor and does not return."""
        if block.terminator.opcode != "unreachable":
            return Fate(_UNWINDS, block.terminator)
        for last in block.instructions[-2:-1]:
            if last.opcode == "call" and not last.callee_name.startswith("llvm."):
                return Fate.calling(last)
        return Fate("unreachable", block.terminator)


@dataclass(frozen=True, slots=True)
class Conflict:
    """An edge brings a value that later terminators do not accept."""

    blamed: tuple[Instruction, ...]
    phi: Instruction | None = None
    constant: Integer | None = None


_NEVER_ENDS = Fate("never ends")


class Fates:
    """Each doomed edge takes the fate of the nearest place where runs fail."""

    def __init__(
        self,
        flow: Flow,
        doomed: frozenset[Edge],
        dead_ends: Mapping[str, Fate],
        barred: Mapping[Edge, Fate],
        conflicts: Mapping[Edge, Conflict],
    ) -> None:
        self._flow = flow
        self._doomed = doomed
        self._dead_ends = dead_ends
        self._barred = barred
        self._conflicts = conflicts

    def of(self, edge: Edge) -> Fate:
        return self._fates.get(edge, _NEVER_ENDS)

    @cached_property
    def _fates(self) -> Mapping[Edge, Fate]:
        flow = self._flow
        fates = dict(self._barred)
        for edge in flow.edges:
            terminator = flow.function.blocks[edge[0]].terminator
            if edge in self._doomed and terminator.opcode == "invoke" and edge[1] == terminator.labels[1]:
                fates[edge] = Fate(_UNWINDS, terminator)
            elif edge[1] in self._dead_ends:
                fates.setdefault(edge, self._dead_ends[edge[1]])
        self._spread_back(fates, [edge for edge, fate in fates.items() if fate.why != _UNWINDS])
        self._spread_back(fates, list(fates))
        # A conflict borrows the fate of a later branch, which may itself be a conflict.
        for edge in reversed(flow.edges):
            if edge in self._conflicts and edge not in fates:
                fates[edge] = self._explain(self._conflicts[edge], fates)
                self._spread_back(fates, [edge])
        self._spread_on(fates)
        return fates

    def _spread_back(self, fates: dict[Edge, Fate], edges: list[Edge]) -> None:
        """Give the fate of each of `edges` to the edges that lead to it and have none."""
        pending = deque(edges)
        done = set()
        while pending:
            edge = pending.popleft()
            label = edge[0]
            if label in done or label not in self._without_way_out:
                continue
            done.add(label)
            for source in self._flow.predecessors[label]:
                if (source, label) not in fates and (source, label) not in self._conflicts:
                    fates[source, label] = fates[edge]
                    pending.append((source, label))

    @cached_property
    def _without_way_out(self) -> frozenset[str]:
        successors = self._flow.successors
        return frozenset(a for a in successors if all((a, b) in self._doomed for b in successors[a]))

    def _spread_on(self, fates: dict[Edge, Fate]) -> None:
        """Spread `fates` forward, to the edges that are doomed only by what comes before them."""
        for label in self._flow.order:
            incoming = [(source, label) for source in self._flow.predecessors[label]]
            fate = self._dead_ends.get(label)
            if fate is None and all(edge in self._doomed for edge in incoming):
                fate = next((fates[edge] for edge in incoming if edge in fates), None)
            if fate is not None:
                for target in self._flow.successors[label]:
                    fates.setdefault((label, target), fate)

    def _explain(self, conflict: Conflict, fates: Mapping[Edge, Fate]) -> Fate:
        for terminator in conflict.blamed:
            if terminator.opcode == "ret":
                is_returned = conflict.constant is not None and _forwards(
                    terminator.operands[0], conflict.phi
                )
                return Fate.returning(conflict.constant if is_returned else None, conflict.phi or terminator)
            for target in terminator.labels:
                if fate := fates.get((terminator.block or "", target)):
                    is_call = fate.cause is not None and fate.cause.opcode in ("call", "invoke")
                    return fate if is_call else Fate(fate.why, conflict.phi or fate.cause)
        return _NEVER_ENDS


def _forwards(returned: Value, phi: Instruction | None, budget: int = 64) -> bool:
    """Say whether `returned` is `phi`, passed on unchanged by phis and selects."""
    pending, seen = [returned], {returned}
    while pending and len(seen) < budget:
        value = pending.pop()
        if value is phi:
            return True
        if isinstance(value, Instruction) and value.opcode in ("phi", "select", "sext"):
            arms = value.operands[1:] if value.opcode == "select" else value.operands
            fresh = [arm for arm in arms[: 4 * budget] if isinstance(arm, Instruction) and arm not in seen]
            seen.update(fresh)
            pending.extend(fresh)
    return False
