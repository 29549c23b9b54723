"""The function whose tape is being planned, with the analyses that every stage shares."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property

from tripcount.cache.control import Control
from tripcount.cache.interface import INDIRECT, Interface, actuals, is_memory
from tripcount.cache.regions import Regions
from tripcount.cache.rules import rule_of, transfer_of
from tripcount.counts.analysis import Analysis
from tripcount.ir.model import Instruction, TypeKind
from tripcount.memory.alias import Access, Aliasing
from tripcount.memory.calls import has_effective_bundle
from tripcount.memory.effects import Effects
from tripcount.ops.allocators import REPLACEABLE
from tripcount.ops.table import operation_of
from tripcount.summaries.names import Names

_STRUCTURAL = ("phi", "getelementptr")


class Body:
    """Make and use it inside one `Context`. Loops are solved only if a number is asked for."""

    def __init__(
        self,
        arguments: Names,
        effects: Effects,
        callees: Mapping[Instruction, Interface | str],
        analyse: Callable[[], Analysis],
    ) -> None:
        """`callees` has, for each call of a defined function, its interface or why it is not followed."""
        self.arguments, procedure = arguments, arguments.procedure
        self.procedure, self.module, self.function = procedure, procedure.module, procedure.function
        self.flow, self.calls, self._analyse = procedure.flow, effects.calls, analyse
        self.aliasing = Aliasing(self.module, self.flow, effects)
        self.control = Control(self.flow, procedure.doom)
        self.regions = Regions(self.aliasing)
        live = [(call, found) for call, found in callees.items() if call in self.control.rank]
        self.followed = {call: found for call, found in live if isinstance(found, Interface)}
        self.refused = {call: found for call, found in live if isinstance(found, str)}

    def accesses(self, user: Instruction, writing: bool) -> list[Access]:
        """Return what an instruction reads or writes. A followed call accesses the ports of its callee.

        Code without a body may write anywhere. What it reads is left out, since it is never run again.
        """
        if (callee := self.followed.get(user)) is not None:
            ports = callee.writes if writing else callee.reads
            return [Access(pointer, None) for port in ports for pointer in actuals(user, port)]
        if not writing:
            return list(self.aliasing.read(user) or ())
        if (written := self.aliasing.written(user)) is None:
            return [Access(pointer, None) for pointer in (INDIRECT, *filter(is_memory, user.operands))]
        return list(written)

    def may_free(self, writer: Instruction) -> bool:
        """Say whether an instruction may give the caller's memory back. Numba's callers keep theirs alive."""
        if (callee := self.followed.get(writer)) is not None:
            return callee.frees
        if writer.callee is None or self.calls.is_numba_runtime(writer):
            return False
        may_do_more = writer.callee_name in REPLACEABLE or has_effective_bundle(writer)  # than its entry says
        if not self.aliasing.releases(writer) and not may_do_more:
            operation = self.calls.operation(writer)
            is_known = self.calls.known(writer) or (
                operation is not None and operation.derivative is not None
            )
            if is_known or writer.callee_name.startswith("llvm.") or self.calls.has(writer, "nofree"):
                return False
        roots = (root for access in self.accesses(writer, True) for root in self.regions.of(access.pointer))
        return not all(map(self.aliasing.is_local, roots))

    def has_no_rule(self, user: Instruction) -> bool:
        """Say whether nothing is known of how a derivative would pass through an instruction."""
        if user.callee is None and (user.type.kind is TypeKind.VOID or user.opcode in _STRUCTURAL):
            return False
        operation = operation_of(user) if user.callee is None else self.calls.operation(user)
        if user.callee is not None and operation is None:
            return user not in self.followed
        if self.calls.binding(user) is not None:
            return False
        is_inert = operation is not None and operation.derivative == {}
        return not is_inert and rule_of(user) is None and transfer_of(user) is None

    @property
    def is_analysed(self) -> bool:
        return "analysis" in vars(self)

    @cached_property
    def analysis(self) -> Analysis:
        return self._analyse()
