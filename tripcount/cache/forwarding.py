"""Loads that repeat an earlier access. The search back through writes is that of `scev.contents`."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from functools import cached_property

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.fold import residue
from tripcount.arith.rewrite import substitute
from tripcount.arith.terms import ZERO, Term
from tripcount.cache.body import Body
from tripcount.cache.forms import Forms
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Aggregate, Instruction, Integer, Type, Value
from tripcount.memory.addresses import is_plain

_Read = tuple[Term, list[Instruction]]
_Group = tuple[Type, frozenset[Value] | None]  # what is accessed, and in which objects if they are known


class Forwarding:
    def __init__(self, body: Body, forms: Forms) -> None:
        self._body, self._control, self._forms = body, body.control, forms
        self._by_address: dict[_Group, defaultdict[Term, list[Instruction]]] = {}
        self.written_by: dict[Instruction, Instruction] = {}  # the store of each load that `as_load` makes up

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

    def carried(self, phi: Instruction) -> Instruction | None:
        """Return the value of its own loop that a header's phi takes on every back edge."""
        control = self._control
        if phi.opcode != "phi" or (loop := control.flow.loop_at.get(phi.block or "")) is None:
            return None
        sources = {value for (block, _), value in control.incoming(phi).items() if block in loop.blocks}
        if len(sources) != 1 or not isinstance(source := sources.pop(), Instruction):
            return None
        return source if source.block is not None and control.scope(source.block) is loop else None

    def origin(self, value: Instruction) -> Instruction:
        """Return what a value comes from, by way of earlier iterations and of splices of vectors."""
        for _ in range(Breadth.MANY):
            source = value.operands[1] if is_splice(value) else self.carried(value)
            if not isinstance(source, Instruction):
                break
            value = source
        return value

    def as_load(self, value: Value, depth: int = 0) -> _Read | None:
        """Return the address that a value was read from, and the loads that may have read it.

        The value is a load, or what an optimiser makes of one that reads what the last iteration read.
        """
        if not isinstance(value, Instruction) or depth > Breadth.MANY:
            return None
        if value.opcode == "load":
            return (self._forms.address(value), [value]) if is_plain(value) else None
        if not is_splice(value):
            return self._delayed(value, depth, 0)
        (phi, later, _), lane = value.operands, value.type.elements[0].bits // 8
        assert isinstance(phi, Instruction)
        last = self._delayed(phi, depth, value.type.count - 1)
        if last is None or (rest := self.as_load(later, depth + 1)) is None:
            return None
        return (last[0], last[1] + rest[1]) if rest[0] - last[0] is Term(lane) else None

    def _delayed(self, phi: Instruction, depth: int, lane: int) -> _Read | None:
        """Do as `as_load` for a phi, or if `lane` is not 0, for that lane of it."""
        if (source := self.carried(phi)) is None:
            return None
        if (found := self.as_load(source, depth + 1) or self._as_stored(source)) is None:
            return None
        (address, loads), symbols = found, self._body.analysis.symbols
        index = symbols.index(loop := self._control.flow.loop_at[phi.block or ""])
        first, *others = (v for (a, _), v in self._control.incoming(phi).items() if a not in loop.blocks)
        if lane:
            match first:
                case Instruction(opcode="insertelement", operands=(_, item, Integer(value=at))) if at == lane:
                    first, address = item, address + lane * item.type.bits // 8
                case _:
                    return None
        if others or not isinstance(first, Instruction) or first.opcode != "load" or not is_plain(first):
            return None
        if symbols.varying(address, loop) != [index] or first.operands[0].type != loads[0].operands[0].type:
            return None
        address = substitute(address, {index: index.term - 1})
        gap = substitute(address, {index: ZERO}) - self._forms.address(first)
        return (address, [*loads, first]) if residue(gap, 1 << first.operands[0].type.bits) is ZERO else None

    def _as_stored(self, value: Instruction) -> _Read | None:
        """Return where each iteration that goes on has stored a value, with a load to read it back."""
        control, scope = self._control, self._control.scope(value.block or "")
        for store in self._stores.get(value, ()):
            block = store.block or ""
            if (
                scope is not None
                and control.scope(block) is scope
                and all(control.flow.dominates(block, b) for b in scope.latches)
            ):
                load = Instruction(value.type, "load", store.operands[1:], block=block)
                load.text, load.location, self.written_by[load] = store.text, store.location, store
                return self._forms.address(store), [load]
        return None

    @cached_property
    def _stores(self) -> dict[Value, list[Instruction]]:
        found = defaultdict(list)
        for store in self._control.instructions:
            if store.opcode == "store" and is_plain(store):
                found[store.operands[0]].append(store)
        return found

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


def is_splice(value: Instruction) -> bool:
    """Say whether a shuffle puts the last lane of a phi before all but the last of another vector."""
    match value.opcode, value.operands:
        case "shufflevector", (Instruction(opcode="phi") as phi, _, Aggregate(elements=mask)):
            lanes = [each.value if isinstance(each, Integer) else None for each in mask]
            count, bits = phi.type.count, phi.type.elements[0].bits
            return count > 1 and bits in (8, 16, 32, 64) and lanes == list(range(count - 1, 2 * count - 1))
    return False
