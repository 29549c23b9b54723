"""Loads that repeat an earlier access. The search back through writes is that of `scev.contents`."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from functools import cached_property

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.terms import Term
from tripcount.cache.body import Body
from tripcount.cache.forms import Forms
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Instruction, Type, Value
from tripcount.memory.addresses import is_plain

_Group = tuple[Type, frozenset[Value] | None]  # what is accessed, and in which objects if they are known


class Forwarding:
    def __init__(self, body: Body, forms: Forms) -> None:
        self._body, self._control, self._forms = body, body.control, forms
        self._by_address: dict[_Group, defaultdict[Term, list[Instruction]]] = {}

    def equal(self, load: Instruction) -> Value | None:
        """Return an earlier load, or a stored value, that this load always gives again."""
        if load.opcode != "load" or not is_plain(load) or not (candidates := self._candidates(load)):
            return None
        contents, rank = self._body.analysis.scev.values.contents, self._control.rank
        block, writer = contents.last_write(load, self._forms.at, candidates[-1].block or "")
        latest = candidates[-1]
        if rank[latest] < rank[writer or self._body.function.blocks[block].instructions[0]]:
            return None
        return latest if latest.opcode == "load" else latest.operands[0]

    def is_invariant(self, load: Instruction, loop: NaturalLoop) -> bool:
        """Say whether a load gives one value throughout a visit to a loop."""
        analysis = self._body.analysis
        if load.opcode != "load" or analysis.symbols.varying(self._forms.address(load), loop):
            return False
        return analysis.scev.values.contents.changes_in(load, loop) is not loop

    def _candidates(self, load: Instruction) -> list[Instruction]:
        """Return the last few accesses with the load's address and type that have always run before it."""
        control, scope = self._control, self._control.scope(load.block or "")
        same = self._accesses(self._group(load))[self._forms.address(load)]
        end = bisect_left(same, control.rank[load], key=control.rank.__getitem__)
        homes = [
            (each, control.scope(each.block or ""))
            for each in same[max(end - budget().limit(Breadth.FEW), 0) : end]
        ]
        return [
            a for a, home in homes if (home is None or home.contains(scope)) and control.precedes(a, load)
        ]

    def _accesses(self, group: _Group) -> defaultdict[Term, list[Instruction]]:
        """Closed forms are costly, so addresses are worked out only for the groups that are asked about."""
        if group not in self._by_address:
            found = self._by_address[group] = defaultdict(list)
            for access in self._groups[group]:
                found[self._forms.address(access)].append(access)
        return self._by_address[group]

    @cached_property
    def _groups(self) -> defaultdict[_Group, list[Instruction]]:
        found: defaultdict[_Group, list[Instruction]] = defaultdict(list)
        for access in self._control.instructions:
            if access.opcode in ("load", "store") and is_plain(access):
                found[self._group(access)].append(access)
        return found

    def _group(self, access: Instruction) -> _Group:
        roots = self._body.aliasing.roots(access.operands[-1])
        type = (access.operands[0] if access.opcode == "store" else access).type
        return type, None if any(map(self._body.regions.is_opaque, roots)) else roots
