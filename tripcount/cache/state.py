"""What must be saved to run an outermost loop again from one of its passes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tripcount.arith.fold import both, maximum, minimum
from tripcount.arith.terms import Term
from tripcount.cache.extents import Extent
from tripcount.cache.needs import Need
from tripcount.cache.planner import Planner
from tripcount.cache.regions import describe
from tripcount.cache.rules import function_name
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.amount import Amount, Kind
from tripcount.counts.obstacles import quote
from tripcount.ir.model import Instruction, Value
from tripcount.memory.addresses import is_opcode
from tripcount.memory.alias import Access, Overlap
from tripcount.memory.calls import Calls

_Touches = dict[Value, list[tuple[Instruction, Access]]]  # by object


@dataclass(frozen=True, slots=True)
class Part:
    name: str
    bytes: Amount


@dataclass(frozen=True, slots=True)
class State:
    snapshot: tuple[Part, ...]  # what the loop carries, and the memory that it both reads and writes
    once: tuple[Part, ...]  # memory that it only reads, but that is gone or changed after the call


def loop_state(planner: Planner, loop: NaturalLoop) -> State:
    return _Survey(planner, loop).state()


class _Survey:
    def __init__(self, planner: Planner, loop: NaturalLoop) -> None:
        self._planner, self._loop, self._regions = planner, loop, planner.regions
        self._analysis, self._aliasing = planner.analysis, planner.analysis.aliasing
        self._inside = [each for each in planner.control.instructions if each.block in loop.blocks]
        self._phis = list(self._analysis.function.blocks[loop.header].phis)

    def state(self) -> State:
        reads, writes = self._touches(writing=False), self._touches(writing=True)
        changed = [w for w in writes if any(self._regions.overlap(w, r) is Overlap.MAY for r in reads)]
        snapshot = [*self._effects(), *self._carried(), *(self._part(r, writes[r]) for r in changed)]
        once = [self._part(root, found) for root, found in reads.items() if self._is_lost(root)]
        return State(tuple(snapshot), tuple(once))

    def _effects(self) -> Iterator[Part]:
        calls = Calls(self._analysis.module)
        for call in self._inside:
            if call.callee is None or function_name(call) or calls.known(call):
                continue
            if self._aliasing.written(call) is None or self._aliasing.read(call) is None:
                yield Part(call.callee_name, Amount.unknown(f"{quote(call)} may have side effects"))

    def _carried(self) -> Iterator[Part]:
        for phi in self._phis:
            if isinstance(self._planner.recipe_for(Need(phi, self._loop)), str):
                size = self._analysis.module.layout.alloc_size(phi.type)
                unknown = Amount.unknown(f"the size of {phi.type} is not a constant")
                name = self._analysis.function.source_names.get(phi, describe(phi))
                yield Part(name, unknown if size is None else Amount(Kind.EXACT, Term(size)))

    def _touches(self, writing: bool) -> _Touches:
        """An object that is made in one pass and not handed on to the next is no part of the state."""
        carried = {root for phi in self._phis for root in self._aliasing.roots(phi)}
        found: _Touches = defaultdict(list)
        for each in self._inside:
            if not self._aliasing.releases(each):
                for access in (self._aliasing.written(each) if writing else self._aliasing.read(each)) or ():
                    for root in self._regions.of(access.pointer):
                        is_fresh = (
                            self._aliasing.is_local(root) and getattr(root, "block", "") in self._loop.blocks
                        )
                        if not is_fresh or root in carried or self._is_stored(root):
                            found[root].append((each, access))
        return found

    def _is_stored(self, root: Value) -> bool:
        stores = (each for each in self._inside if each.opcode == "store")
        return any(root in self._aliasing.roots(store.operands[0]) for store in stores)

    def _is_lost(self, root: Value) -> bool:
        if is_opcode(root, "alloca"):
            return True
        control = self._planner.control
        after = (b for b in control.blocks if b not in self._loop.blocks)
        for writer in (writer for block in after for writer in self._aliasing.writers[block]):
            if control.may_follow(self._inside[0], writer):
                if (accesses := self._aliasing.written(writer)) is None:
                    return True
                roots = (each for access in accesses for each in self._regions.of(access.pointer))
                if any(self._regions.overlap(each, root) is Overlap.MAY for each in roots):
                    return True
        return False

    def _part(self, root: Value, touches: list[tuple[Instruction, Access]]) -> Part:
        name = self._analysis.hints.names.get(getattr(root, "name", ""), describe(root))
        extents = []
        for instruction, access in touches:
            if (extent := self._extent(root, instruction, access)) is None:
                return Part(name, Amount.unknown(f"the addresses of {quote(instruction)} have no bound"))
            extents.append(extent)
        span = maximum(*[each.past for each in extents]) - minimum(*[each.first for each in extents])
        return Part(name, Amount(Kind.BOUND, maximum(span, 0), both(*[each.condition for each in extents])))

    def _extent(self, root: Value, instruction: Instruction, access: Access) -> Extent | None:
        """From the start of the object. A pointer that only holds starts of objects will do for that."""
        base = access.pointer
        while isinstance(base, Instruction) and base.opcode == "getelementptr":
            base = base.operands[0]
        if not self._is_a_start(base):
            base = root
        if (
            isinstance(base, Instruction)
            and base.block in self._loop.blocks
            and self._regions.is_opaque(root)
        ):
            return None  # it may be another object in every pass
        return self._planner.extents.of(access, instruction.block or "", base)

    def _is_a_start(self, pointer: Value) -> bool:
        seen, pending = {pointer}, [pointer]
        while pending:
            current = pending.pop()
            if isinstance(current, Instruction) and current.opcode in ("phi", "select"):
                fresh = set(current.operands[current.opcode == "select" :]) - seen
                seen |= fresh
                pending += fresh
            elif not is_opcode(current, "load") and not self._aliasing.roots(current) <= {current}:
                return False
        return True
