"""The kept pointers that take a second entry, because their own values and their shadows are both needed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from tripcount.cache.body import Body
from tripcount.cache.interface import INDIRECT
from tripcount.cache.layout import Kept
from tripcount.cache.needs import Need, Shadow
from tripcount.cache.plan import Plan, PlannedCall
from tripcount.cache.roles import Roles
from tripcount.cache.rows import Row
from tripcount.ir.model import Argument, Global, Instruction, TypeKind, Value

_REASON = "the pointer's own value is needed too, and does not say where its shadow is"


class Pairs:
    def __init__(self, body: Body, plan: Plan, callees: Mapping[Instruction, Plan], is_top: bool) -> None:
        """`plan` has its work and its recipes so far."""
        self._body, self._plan, self._callees, self._is_top = body, plan, callees, is_top

    @cached_property
    def roles(self) -> Roles:
        plan = replace(self._plan, calls={call: PlannedCall(each) for call, each in self._callees.items()})
        callees = {each: (each.shadows, each.primals) for each in self._callees.values()}
        body = self._body
        symbols = body.analysis.symbols if body.is_analysed else plan.procedure.symbols
        return Roles(plan, body.control, body.calls, symbols, self._objects, callees)

    def seconds(self, kept: Sequence[Kept]) -> Iterator[Kept]:
        """The members of a row write the same slots, so those hold either the pointers or the shadows."""
        groups: defaultdict[object, dict[Instruction, Kept]] = defaultdict(dict)
        for each in kept:
            if isinstance(pointer := each.need.datum, Instruction) and pointer.type.kind is TypeKind.POINTER:
                groups[each.run if isinstance(each.run, Row) else each.need][pointer] = each
        for group in groups.values():
            if self._is_anchored(group) or not any(e.need in self.roles.primals for e in group.values()):
                continue
            for pointer, each in group.items():
                if each.need in self.roles.shadows:
                    yield Kept(Need(Shadow(pointer), each.need.scope), each.block, each.needed, _REASON)

    def _is_anchored(self, pointers: Collection[Value]) -> bool:
        """Say whether pointers are as far from their shadows as an argument or a global is from its own.

        A slot can say which buffer that is, but not for several pointers.
        """
        roots = {root for pointer in pointers for root in self._body.regions.of(pointer)}
        is_named = self._is_top and all(isinstance(root, Argument | Global) for root in roots)
        return is_named and 1 in (len(pointers), len(roots))

    def _objects(self, pointer: Value) -> list[Value]:
        """Two pointers that were loaded may be the same."""
        regions = self._body.regions
        return [INDIRECT if regions.is_opaque(root) else root for root in regions.of(pointer)]
