"""This module builds one function's control-flow graph, dominator tree and loop forest."""

from __future__ import annotations

import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from tripcount.cfg.dominators import immediate_dominators, search, strong_components
from tripcount.ir.model import Function

if TYPE_CHECKING:
    import networkx

Edge = tuple[str, str]


@dataclass(eq=False, slots=True, repr=False)
class NaturalLoop:
    """A header, and every block that reaches one of its back edges without passing it."""

    header: str
    blocks: frozenset[str] = frozenset()  # those of inner loops too
    latches: tuple[str, ...] = ()
    entries: tuple[str, ...] = ()  # the header's predecessors outside the loop
    exits: tuple[Edge, ...] = ()
    parent: NaturalLoop | None = None
    children: tuple[NaturalLoop, ...] = ()
    depth: int = 1

    @property
    def outermost(self) -> NaturalLoop:
        loop = self
        while loop.parent is not None:
            loop = loop.parent
        return loop

    def contains(self, other: NaturalLoop | None) -> bool:
        """Say whether `other` is this loop or is nested in it."""
        return other is not None and other.header in self.blocks

    def __repr__(self) -> str:
        return f"<loop {self.header}>"


@dataclass(frozen=True, eq=False, slots=True)
class IrreducibleCycle:
    """A cycle with several ways in. `blocks` includes the natural loops that lie on it."""

    entries: tuple[str, ...]
    blocks: frozenset[str] = field(repr=False)
    parent: NaturalLoop | None


class Flow:
    """The blocks that can be reached from the entry. Every sequence here is in the order of `order`,
    but for `successors`, which follow the terminator."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.entry: str = function.entry.label
        blocks = function.blocks
        self._search = search(self.entry, lambda label: blocks[label].terminator.labels)
        self.successors: Mapping[str, tuple[str, ...]] = {
            label: tuple(dict.fromkeys(block.terminator.labels))
            for label, block in blocks.items()
            if label in self._search.first
        }
        self.predecessors: Mapping[str, tuple[str, ...]] = self._predecessors(list(self.successors))
        self.idom: Mapping[str, str] = immediate_dominators(self._search, self.predecessors)
        self.dominated: Mapping[str, list[str]] = self._dominator_tree()
        self._dominance = search(self.entry, self.dominated.__getitem__)
        self.loop_of: Mapping[str, NaturalLoop] = self._innermost_loops()
        self.loop_at: Mapping[str, NaturalLoop] = {
            label: loop for label, loop in self.loop_of.items() if loop.header == label
        }
        self.order: list[str] = self._ordered()
        self.position: Mapping[str, int] = {label: index for index, label in enumerate(self.order)}
        self.predecessors = self._predecessors(self.order)
        self.loops: list[NaturalLoop] = [self.loop_at[label] for label in self.order if label in self.loop_at]
        self._describe_loops()
        self.irreducible: list[IrreducibleCycle] = self._irreducible_cycles()
        self.in_irreducible: frozenset[str] = frozenset().union(*(c.blocks for c in self.irreducible))

    @cached_property
    def graph(self) -> networkx.DiGraph[str]:
        import networkx

        graph: networkx.DiGraph[str] = networkx.DiGraph()
        graph.add_nodes_from(self.order)
        graph.add_edges_from(self.edges)
        return graph

    @cached_property
    def edges(self) -> list[Edge]:
        return [(source, target) for source in self.order for target in self.successors[source]]

    def dominates(self, a: str, b: str) -> bool:
        """Say whether every path from the entry to `b` passes `a`. A block dominates itself."""
        first = self._dominance.first
        return first[a] <= first[b] <= self._dominance.last[a]

    @cached_property
    def frontiers(self) -> Mapping[str, Collection[str]]:
        """This maps each block to its dominance frontier."""
        frontiers: dict[str, dict[str, None]] = {label: {} for label in self.order}
        for label in self.order:
            for runner in self.predecessors[label]:
                while runner != self.idom[label] and label not in frontiers[runner]:
                    frontiers[runner][label] = None
                    runner = self.idom[runner]
        return frontiers

    def iterated_frontier(self, blocks: Iterable[str], among: Container[str]) -> Collection[str]:
        """Return the blocks of `among` in which definitions in `blocks` meet, and so need a phi."""
        pending = list(blocks)
        joins: dict[str, None] = {}
        while pending:
            for label in self.frontiers[pending.pop()]:
                if label in among and label not in joins:
                    joins[label] = None
                    pending.append(label)
        return joins

    def loops_in(self, nest: NaturalLoop) -> list[NaturalLoop]:
        """Return `nest` and all the loops inside it, in the order of `loops`."""
        first = bisect_left(self.loops, self.position[nest.header], key=self._position_of)
        past = bisect_left(self.loops, self.position[nest.header] + len(nest.blocks), key=self._position_of)
        return self.loops[first:past]

    def _position_of(self, loop: NaturalLoop) -> int:
        return self.position[loop.header]

    @cached_property
    def leading_to_return(self) -> frozenset[str]:
        """These are the reachable blocks from which some path leads to a `ret`."""
        pending = [label for label in self.order if self.function.blocks[label].terminator.opcode == "ret"]
        found = set(pending)
        while pending:
            new = [source for source in self.predecessors[pending.pop()] if source not in found]
            found.update(new)
            pending += new
        return frozenset(found)

    def in_cycle(self, label: str) -> bool:
        """Say whether a block can run more than once in a call."""
        return label in self.loop_of or label in self.in_irreducible

    def _predecessors(self, labels: list[str]) -> dict[str, tuple[str, ...]]:
        found: dict[str, list[str]] = {label: [] for label in labels}
        for source in labels:
            for target in self.successors[source]:
                found[target].append(source)
        return {label: tuple(sources) for label, sources in found.items()}

    def _dominator_tree(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {label: [] for label in self.successors}
        for label, parent in self.idom.items():
            children[parent].append(label)
        return children

    def _innermost_loops(self) -> dict[str, NaturalLoop]:
        """Map each block to its loop, by walking back from the latches of the inner loops first."""
        loop_of: dict[str, NaturalLoop] = {}
        absorbed: dict[str, str] = {}  # a block to the header of a finished loop around it
        for header in reversed(list(self._dominance.first)):
            pending = [source for source in self.predecessors[header] if self.dominates(header, source)]
            if not pending:
                continue
            loop = loop_of[header] = NaturalLoop(header)
            while pending:
                label = _outermost(absorbed, pending.pop())
                if label == header:
                    continue
                absorbed[label] = header
                if label in loop_of:
                    loop_of[label].parent = loop
                else:
                    loop_of[label] = loop
                pending.extend(self.predecessors[label])
        return loop_of

    def _level(self, label: str) -> NaturalLoop | None:
        """Return the loop that has `label` as a node of its body. A header stands for its whole loop."""
        loop = self.loop_of.get(label)
        return loop.parent if loop is not None and loop.header == label else loop

    def _ordered(self) -> list[str]:
        """Sort the blocks topologically, keeping each loop contiguous and otherwise following the text."""
        index = {label: position for position, label in enumerate(self.successors)}
        retreats = self._search.is_ancestor
        missing = {
            label: sum(not retreats(label, source) for source in sources)
            for label, sources in self.predecessors.items()
        }
        ready: defaultdict[NaturalLoop | None, list[tuple[int, str]]] = defaultdict(list)
        ready[None].append((0, self.entry))
        open_loops: list[NaturalLoop | None] = [None]
        order = []
        while open_loops:
            if not ready[open_loops[-1]]:
                open_loops.pop()
                continue
            _, label = heapq.heappop(ready[open_loops[-1]])
            order.append(label)
            if label in self.loop_at:
                open_loops.append(self.loop_at[label])
            for target in self.successors[label]:
                if not retreats(target, label):
                    missing[target] -= 1
                    if not missing[target]:
                        heapq.heappush(ready[self._level(target)], (index[target], target))
        return order

    def _describe_loops(self) -> None:
        size = dict.fromkeys(self.loops, 0)
        children: defaultdict[NaturalLoop | None, list[NaturalLoop]] = defaultdict(list)
        for loop in self.loop_of.values():
            size[loop] += 1
        for loop in reversed(self.loops):
            children[loop.parent].append(loop)
            if loop.parent is not None:
                size[loop.parent] += size[loop]
        exits = self._exits(size)
        for loop in self.loops:
            start = self.position[loop.header]
            loop.blocks = frozenset(self.order[start : start + size[loop]])
            loop.latches = tuple(p for p in self.predecessors[loop.header] if p in loop.blocks)
            loop.entries = tuple(p for p in self.predecessors[loop.header] if p not in loop.blocks)
            loop.exits = tuple(exits[loop])
            loop.children = tuple(reversed(children[loop]))
            loop.depth = loop.parent.depth + 1 if loop.parent else 1

    def _exits(self, size: Mapping[NaturalLoop, int]) -> Mapping[NaturalLoop, list[Edge]]:
        exits: dict[NaturalLoop, list[Edge]] = {loop: [] for loop in self.loops}
        for edge in self.edges:
            loop, target = self.loop_of.get(edge[0]), self.position[edge[1]]
            while loop is not None and not 0 <= target - self.position[loop.header] < size[loop]:
                exits[loop].append(edge)
                loop = loop.parent
        return exits

    def _irreducible_cycles(self) -> list[IrreducibleCycle]:
        """Return the cycles that remain without back edges, with each loop shrunk to its header."""
        position = self.position
        if all(position[a] < position[b] or self.dominates(b, a) for a, b in self.edges):
            return []
        forward = [(source, target) for source, target in self.edges if not self.dominates(target, source)]
        graph: dict[str, list[str]] = {label: [] for label in self.order}
        for source, target in forward:
            level, loop, step = self._level(target), self.loop_of.get(source), source
            while loop is not None and loop is not level:
                step, loop = loop.header, loop.parent
            graph[step].append(target)
        # A made-up root leads to every block.
        root = "\0"
        graph[root] = self.order
        parts = strong_components(search(root, graph.__getitem__), graph)
        cycles = [self._cycle(set(part)) for part in parts if len(part) > 1]
        return sorted(cycles, key=lambda cycle: self.position[cycle.entries[0]])

    def _cycle(self, steps: set[str]) -> IrreducibleCycle:
        blocks = frozenset(steps).union(*(self.loop_at[s].blocks for s in steps if s in self.loop_at))
        entries = [step for step in steps if not blocks.issuperset(self.predecessors[step])]
        entries.sort(key=self.position.__getitem__)
        return IrreducibleCycle(tuple(entries), blocks, self._level(entries[0]))


def _outermost(absorbed: dict[str, str], label: str) -> str:
    path = []
    while label in absorbed:
        path.append(label)
        label = absorbed[label]
    for step in path:
        absorbed[step] = label
    return label
