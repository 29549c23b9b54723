"""This module finds the doomed blocks and edges, which no normal run takes.

Working back from the returns, each block gets the demands that a run must meet on entering it if it
is to succeed. An edge is doomed when the constants that it feeds to phis, its own test, or the tests
that dominate it contradict those demands:

    fail:   br label %done                                 ; doomed: -1 is not 0
    done:   %status = phi i32 [ -1, %fail ], [ 0, %ok ]    ; demands that %status is 0
            ret i32 %status

Blocks start with demands that cannot be met and are weakened until nothing changes, so an endless
loop stays doomed. Demands on different values are kept apart: "a is 0 or b is 0" is forgotten.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cached_property

from tripcount.cfg.demands import Demands, both, demand, either, same, tests_of
from tripcount.cfg.dominators import search
from tripcount.cfg.fates import Conflict, Fate, Fates
from tripcount.cfg.flow import Edge, Flow
from tripcount.cfg.intervals import Intervals
from tripcount.cfg.returns import Returns
from tripcount.ir.model import Block, Instruction, Integer, Value
from tripcount.ir.opcodes import CALLS

_TRACKED = 10  # values that one block makes demands on
_REVISIONS = 8  # times that a block's demands are weakened before they are dropped
_SUSPENSIONS = ("llvm.coro.end", "llvm.coro.suspend")  # some coroutines return there, and have no `ret`


class Doom:
    def __init__(
        self, blocks: frozenset[str], edges: frozenset[Edge], fates: Fates, results: Mapping[Value, Intervals]
    ) -> None:
        self.blocks = blocks
        self.edges = edges  # with every edge into or out of a doomed block
        self.results = results  # of some calls: all that they can return in a normal run
        self._fates = fates

    def why(self, edge: Edge) -> str:
        """Say what becomes of a run that takes the doomed `edge`: "calls abort", "returns -1"."""
        return self._fates.of(edge).why

    def cause(self, edge: Edge) -> Instruction | None:
        """Return the call, `ret` or phi that dooms an edge."""
        return self._fates.of(edge).cause


def find_doom(
    flow: Flow, returns: Returns, success: Intervals | None = None, ignored: Collection[str] = ()
) -> Doom:
    """Find what is doomed, if a normal run returns a value in `success` and avoids the `ignored` blocks."""
    return _Search(flow, returns, success, frozenset(ignored)).doom()


class _Search:
    def __init__(
        self, flow: Flow, returns: Returns, success: Intervals | None, ignored: frozenset[str]
    ) -> None:
        self.flow = flow
        self.blocks = flow.function.blocks
        self.returns = returns
        self.tests = {label: tests_of(self.blocks[label].terminator) for label in flow.order}
        self.goals: dict[str, Demands] = {}  # where a normal run can end
        self.dead_ends: dict[str, Fate] = {}
        self.barred: dict[Edge, Fate] = {}
        self.demands: dict[str, Demands] = {}  # on entry, after the phis; absent if they cannot be met
        self._incoming: dict[Instruction, Mapping[str, Value]] = {}
        self._success = None if success is None or success.is_everything else success
        for label in flow.order:
            if (self.blocks[label].origin or label) in ignored:
                self.dead_ends[label] = Fate("ignored by request")
            else:
                self._classify(self.blocks[label])

    def doom(self) -> Doom:
        self._solve()
        conflicts = self._conflicts()
        live = self._live_blocks(conflicts)
        edges = frozenset(
            e for e in self.flow.edges if e in conflicts or e in self.barred or not live.issuperset(e)
        )
        fates = Fates(self.flow, edges, self.dead_ends, self.barred, conflicts)
        return Doom(frozenset(self.flow.order) - live, edges, fates, self._results(live))

    def _results(self, live: Collection[str]) -> dict[Value, Intervals]:
        found: dict[Value, Intervals] = {}
        for label in live:
            calls = [each for each in self.blocks[label].instructions if each.callee and each.type.is_scalar]
            if calls and (demands := self._on_leaving(label)):
                found |= {call: demands[call].allowed for call in calls if call in demands}
        return found

    @cached_property
    def _can_be_jumped_into(self) -> bool:
        return self.returns.calls_setjmp(self.flow.function)

    def _classify(self, block: Block) -> None:
        label, terminator = block.label, block.terminator
        calls = [instruction for instruction in block.instructions if instruction.opcode in CALLS]
        if calls and self._can_be_jumped_into and any(map(_may_longjmp, calls)):
            self.goals[label] = {}
            return
        stop = next((call for call in calls if not self.returns.call_can_return(call)), None)
        if stop is terminator and terminator.opcode == "invoke":
            self.barred[label, terminator.labels[0]] = Fate.calling(terminator)
        elif stop is not None:
            self.dead_ends[label] = Fate.calling(stop)
        elif terminator.opcode == "ret":
            self._classify_return(label, terminator)
        elif terminator.opcode == "unreachable" and any(
            call.callee_name.startswith(_SUSPENSIONS) for call in calls
        ):
            self.goals[label] = {}
        elif not terminator.labels:
            self.dead_ends[label] = Fate.ending(block)

    def _classify_return(self, label: str, ret: Instruction) -> None:
        demands = {} if self._success is None else demand(ret.operands[0], self._success, (ret,))
        if demands is None:
            self.dead_ends[label] = Fate.returning(ret.operands[0], ret)
        else:
            self.goals[label] = demands

    def _solve(self) -> None:
        position, order = self.flow.position, self.flow.order
        pending = sorted(-position[label] for label in self.goals)
        queued = set(self.goals)
        revisions: Counter[str] = Counter()
        while pending:
            label = order[-heapq.heappop(pending)]
            queued.remove(label)
            old = self.demands.get(label)
            new = either(old, self._on_entry(label))
            if new is None or (old is not None and same(old, new)):
                continue
            revisions[label] += 1
            self.demands[label] = new if revisions[label] <= _REVISIONS else {}
            for source in self.flow.predecessors[label]:
                if source not in queued and source not in self.dead_ends:
                    queued.add(source)
                    heapq.heappush(pending, -position[source])

    def _on_leaving(self, label: str) -> Demands | None:
        demands = self.goals.get(label)
        for target in self.flow.successors[label]:
            demands = either(demands, both(self.tests[label].get(target, {}), self._across((label, target))))
        return demands

    def _on_entry(self, label: str) -> Demands | None:
        if not (demands := self._on_leaving(label)):
            return demands
        return self._most_useful(
            {
                value: wanted
                for value, wanted in demands.items()
                if not isinstance(value, Instruction) or value.block != label or value.opcode == "phi"
            }
        )

    def _most_useful(self, demands: Demands) -> Demands:
        """Keep a few of `demands`: phis, where constants come in, and late values, which are settled next."""
        if len(demands) <= _TRACKED:
            return demands

        def usefulness(value: Value) -> tuple[bool, int]:
            if isinstance(value, Instruction) and value.block is not None:
                return value.opcode == "phi", self.flow.position[value.block]
            return False, -1

        return {value: demands[value] for value in heapq.nlargest(_TRACKED, demands, key=usefulness)}

    def _across(self, edge: Edge) -> Demands | None:
        """Return the target's demands, with its phis replaced by what this edge feeds them."""
        demands = self.demands.get(edge[1])
        if edge in self.barred or demands is None:
            return None
        phis = _phis_among(demands, edge[1])
        if not phis:
            return demands
        result: Demands | None = {value: wanted for value, wanted in demands.items() if value not in phis}
        for phi in phis:
            result = both(result, demand(self._fed(phi, edge[0]), demands[phi].allowed, demands[phi].blamed))
        return result

    def _fed(self, phi: Instruction, source: str) -> Value:
        if phi not in self._incoming:
            self._incoming[phi] = dict(zip(phi.labels, phi.operands, strict=True))
        return self._incoming[phi][source]

    def _conflicts(self) -> dict[Edge, Conflict]:
        """Return the edges into blocks from which some runs succeed, though none that take the edge."""
        conflicts = {}
        known: dict[str, Demands] = {self.flow.entry: {}}
        for label in self.flow.order:
            if label not in known:
                known[label] = known[self.flow.idom[label]]
            for target in self.flow.successors[label]:
                edge, test = (label, target), self.tests[label].get(target, {})
                shown = both(known[label], test) or test
                if len(self.flow.predecessors[target]) == 1:
                    known[target] = self._most_useful(shown)
                if (
                    target in self.demands
                    and edge not in self.barred
                    and both(shown, self._across(edge)) is None
                ):
                    conflicts[edge] = self._conflict(edge, shown)
        return conflicts

    def _conflict(self, edge: Edge, shown: Demands) -> Conflict:
        demands = self.demands[edge[1]]
        phis = _phis_among(demands, edge[1])
        for value, wanted in demands.items():
            phi = value if isinstance(value, Instruction) and value in phis else None
            actual = value if phi is None else self._fed(phi, edge[0])
            if both(shown, demand(actual, wanted.allowed, ())) is None:
                return Conflict(wanted.blamed, phi, actual if isinstance(actual, Integer) else None)
        return Conflict(tuple(blamed for wanted in demands.values() for blamed in wanted.blamed))

    def _live_blocks(self, conflicts: Collection[Edge]) -> set[str]:
        """Return the blocks on a path of open edges from the entry to a goal."""
        flow = self.flow

        def is_open(edge: Edge) -> bool:
            return (
                edge[0] in self.demands
                and edge[1] in self.demands
                and edge not in conflicts
                and edge not in self.barred
            )

        reached = search(flow.entry, lambda a: (b for b in flow.successors[a] if is_open((a, b)))).first
        pending = [label for label in self.goals if label in reached]
        live = set(pending)
        while pending:
            target = pending.pop()
            for source in flow.predecessors[target]:
                if source not in live and source in reached and is_open((source, target)):
                    live.add(source)
                    pending.append(source)
        return live


def _phis_among(demands: Demands, label: str) -> list[Instruction]:
    return [value for value in demands if isinstance(value, Instruction) and value.block == label]


def _may_longjmp(call: Instruction) -> bool:
    return not call.callee_name.startswith("llvm.") or "longjmp" in call.callee_name
