"""What must be saved to run an outermost loop again from one of its iterations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.fold import maximum
from tripcount.arith.terms import Term
from tripcount.cache.graph import explore
from tripcount.cache.methods import Recipe
from tripcount.cache.needs import Need, computed
from tripcount.cache.plan import Plan
from tripcount.cache.planner import Planner
from tripcount.cache.regions import describe
from tripcount.cache.requests import plain_name
from tripcount.cache.rules import is_repeatable
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.extents import Extent
from tripcount.ir.model import Instruction, Value
from tripcount.ir.opcodes import ORDERINGS
from tripcount.memory.addresses import is_opcode
from tripcount.memory.alias import Access, Overlap
from tripcount.memory.calls import Calls
from tripcount.scev.obstacles import quote

_Accesses = dict[Value, list[tuple[Instruction, Access]]]  # by object


@dataclass(frozen=True, slots=True)
class Part:
    name: str  # of a value, or of an object in memory
    bytes: Estimate


@dataclass(frozen=True, slots=True)
class State:
    snapshot: tuple[Part, ...]  # what the loop carries, and the memory that it both reads and writes
    once: tuple[Part, ...]  # values and memory that it reads, and that are lost when the call returns
    steps: Estimate  # the iterations that are run again


def loop_state(planner: Planner, plan: Plan, loop: NaturalLoop) -> State:
    return _StateFinder(planner, loop).state(plan)


def side_effects(calls: Calls, instructions: Iterable[Instruction]) -> Iterator[tuple[Instruction, str]]:
    """Yield the instructions that must not be run again, each with the reason."""
    for call in instructions:
        if call.opcode == "va_arg" or not call.flags.isdisjoint(("volatile", "atomic", *ORDERINGS)):
            yield call, f"{quote(call)} cannot be done twice"
        if call.callee is None or is_repeatable(call, calls):
            continue
        if (known := calls.known(call)) and not known.library_state and not (known.moves and known.allocates):
            continue
        if not call.callee_name.startswith("llvm.experimental.noalias") and not calls.is_numba_runtime(call):
            yield call, f"{quote(call)} may have side effects"


class _StateFinder:
    def __init__(self, planner: Planner, loop: NaturalLoop) -> None:
        self._planner, self._loop, self._regions = planner, loop, planner.body.regions
        self._body, self._analysis, self._aliasing = (
            planner.body,
            planner.body.analysis,
            planner.body.aliasing,
        )
        self._inside = [each for each in planner.body.control.instructions if each.block in loop.blocks]
        self._phis = list(self._analysis.function.blocks[loop.header].phis)

    def state(self, plan: Plan) -> State:
        reads, writes = self._accesses(writing=False), self._accesses(writing=True)
        changed = [written for written in writes if any(self._may_meet(written, read) for read in reads)]
        snapshot = [*self._effects(), *self._carried(), *(self._part(r, writes[r], True) for r in changed)]
        once = [self._part(root, found, False) for root, found in reads.items() if self._is_lost(root)]
        return State(tuple(snapshot), (*self._lost_values(), *once), self._steps(plan))

    def _steps(self, plan: Plan) -> Estimate:
        """A last iteration that only tests and leaves is no step, unless it has reverse work."""
        analysis, header, position = self._analysis, self._loop.header, self._body.flow.position
        body = analysis.body(self._loop)
        before = analysis.flow.order[position[header] : position[body]]
        tests = (each for label in before for each in analysis.function.blocks[label].instructions)
        if body == header or any(each.opcode != "phi" and each in plan.work for each in tests):
            return analysis.executions(header).estimate
        return analysis.executions(body, repeats=False).estimate

    def _name(self, value: Value) -> str:
        return (
            plain_name(self._body, value)
            if isinstance(value, Instruction)
            else describe(value).removeprefix("%")
        )

    def _may_meet(self, written: Value, read: Value) -> bool:
        harmless = Overlap.IF_OVERLAPPING if self._planner.request.no_overlap else Overlap.NO
        return self._regions.overlap(written, read) > harmless

    def _effects(self) -> Iterator[Part]:
        for call, why in side_effects(self._body.calls, self._inside):
            yield Part(self._name(call), Estimate.unknown(why))

    def _carried(self) -> list[Part]:
        """Return the header's phis that must be saved. One with a closed form follows from the iteration."""
        return [
            self._value(phi) for phi in self._phis if isinstance(self._recipe(Need(phi, self._loop)), str)
        ]

    def _recipe(self, need: Need) -> Recipe | str:
        """A value is saved rather than replayed, which may assume what the plan does not."""
        recipes = self._planner.recipe_for
        found = recipes(need)
        return (
            "it is replayed" if isinstance(found, Recipe) and found.replays(recipes.book.replicas) else found
        )

    def _lost_values(self) -> list[Part]:
        operands = computed(*[operand for each in self._inside for operand in each.operands])
        used = dict.fromkeys(Need(value, None) for value in operands if self._is_before(value))
        lost = explore(used, self._recipe).origins
        return [
            self._value(need.datum) for need in used if need in lost and isinstance(need.datum, Instruction)
        ]

    def _is_before(self, value: Instruction) -> bool:
        return value in self._body.control.rank and value.block not in self._loop.blocks

    def _value(self, value: Instruction) -> Part:
        size = self._analysis.module.layout.alloc_size(value.type)
        unknown = Estimate.unknown(f"the size of {value.type} is not a constant")
        return Part(self._name(value), unknown if size is None else Estimate(Kind.EXACT, Term(size)))

    def _accesses(self, writing: bool) -> _Accesses:
        """Return the loop's accesses by object, leaving out objects that live for only one iteration."""
        carried = {root for phi in self._phis for root in self._aliasing.roots(phi)}
        found: _Accesses = defaultdict(list)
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
        if self._regions.may_be_on_stack(root):
            return True
        control = self._body.control
        for writer in (writer for block in control.blocks for writer in self._aliasing.writers[block]):
            is_undone = writer.block in self._loop.blocks and not self._aliasing.releases(writer)
            if not is_undone and control.may_follow(self._inside[0], writer):
                if (accesses := self._aliasing.written(writer)) is None:
                    return True
                roots = (each for access in accesses for each in self._regions.of(access.pointer))
                if any(self._may_meet(each, root) for each in roots):
                    return True
        return False

    def _part(self, root: Value, accesses: list[tuple[Instruction, Access]], writing: bool) -> Part:
        extents = []
        for instruction, access in accesses:
            if (extent := self._extent(root, instruction, access, writing)) is None:
                return Part(
                    self._name(root), Estimate.unknown(f"the addresses of {quote(instruction)} have no bound")
                )
            extents.append(extent)
        hull = reduce(Extent.hull, extents)
        return Part(
            self._name(root), Estimate(Kind.BOUND, maximum(hull.past - hull.first, 0), hull.condition)
        )

    def _extent(self, root: Value, instruction: Instruction, access: Access, writing: bool) -> Extent | None:
        """Return what an access covers, counted from its object or from a phi or select of objects."""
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
            return None  # it may be another object in every iteration
        return self._planner.footprints.within(base, instruction, access, writing)

    def _is_a_start(self, pointer: Value) -> bool:
        seen, pending = {pointer}, [pointer]
        while pending:
            current = pending.pop()
            if isinstance(current, Instruction) and current.opcode in ("phi", "select"):
                fresh = set(current.operands[current.opcode == "select" :]) - seen
                seen |= fresh
                pending += fresh
            elif not is_opcode(current, "load", "call") and not self._aliasing.roots(current) <= {current}:
                return False
        return True
