"""This module computes path conditions: which way control went, as a condition on values.

Take the blocks between a start and some final edges, without back edges. A loop on the way appears
as its last iteration, which is what its variables mean afterwards. Given that control runs from the start
to one of the final edges, a branch with only one way to get there says nothing, and is not asked.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from tripcount.arith.budget import Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.fold import both, either
from tripcount.arith.terms import FALSE, TRUE, Cond
from tripcount.cfg.dominators import immediate_post_dominators
from tripcount.cfg.doom import Doom
from tripcount.cfg.flow import Edge, Flow, NaturalLoop

OUTSIDE = "\0"  # the target of the edge by which a block returns


class Paths:
    """A function's forward edges, less those that the runs in question never take."""

    def __init__(self, flow: Flow, removed: frozenset[Edge], doom: Doom | None = None) -> None:
        """`doom` is needed only to ask about exits."""
        self.flow, self.removed, self._doom = flow, removed, doom
        self._entering: dict[str, list[Edge]] = {}
        self._exits: dict[tuple[NaturalLoop, str], list[Edge]] = {}

    def entering(self, block: str) -> list[Edge]:
        """Return the edges into `block`, other than back edges."""
        if (edges := self._entering.get(block)) is None:
            loop = self.flow.loop_at.get(block)
            sources = self.flow.predecessors[block] if loop is None else loop.entries
            edges = self._entering[block] = self.possible((source, block) for source in sources)
        return edges

    def repeating(self, header: str) -> list[Edge]:
        return self.possible((latch, header) for latch in self.flow.loop_at[header].latches)

    def possible(self, edges: Iterable[Edge]) -> list[Edge]:
        return [edge for edge in edges if edge not in self.removed]

    def exits_toward(self, loop: NaturalLoop, block: str) -> list[Edge]:
        """Return the exits of `loop` that a run may have taken to get to `block`.

        An enclosing header stands for anywhere in its iteration, and the entry for anywhere in a normal
        run. A condition that asks *whether* a block is reached has to be closed at one of those.
        """
        if (found := self._exits.get((loop, block))) is None:
            found = self._exits[loop, block] = self._exits_toward(loop, block)
        return found

    def _exits_toward(self, loop: NaturalLoop, block: str) -> list[Edge]:
        flow, doom = self.flow, self._doom
        assert doom is not None
        if block == flow.entry:
            return [edge for edge in loop.exits if edge not in doom.edges or loop.header in doom.blocks]
        possible = self.possible(loop.exits)
        if len(possible) <= 1 or flow.irreducible:
            return possible
        if (outer := flow.loop_at.get(block)) is not None and outer.contains(loop):
            is_doomed = outer.header in doom.blocks
            return [
                edge for edge in possible if edge[1] in outer.blocks or is_doomed or edge not in doom.edges
            ]
        seen, pending = {block}, [block]
        while pending and budget().allows(len(seen), Breadth.REWRITES):
            for source, _ in self.entering(pending.pop()):
                is_between = source not in loop.blocks and flow.position[source] > flow.position[loop.header]
                if is_between and source not in seen:
                    seen.add(source)
                    pending.append(source)
        return possible if pending else [edge for edge in possible if edge[1] in seen] or possible


class Region:
    """Path conditions for runs from `start` to one of the edges `finals`, which it dominates.

    A method returns None where the condition is not known.
    """

    def __init__(
        self, paths: Paths, start: str, finals: Collection[Edge], branch: Callable[[Edge], Cond]
    ) -> None:
        self._paths, self._branch = paths, branch
        self._finals = frozenset(finals)
        self._reached: dict[str, Cond | None] = {start: TRUE}
        self._ways: dict[str, list[Edge]] = {}
        pending = list(finals)
        while pending:
            edge = pending.pop()
            if edge[0] not in self._ways and edge[0] != start:
                pending += paths.entering(edge[0])
            self._ways.setdefault(edge[0], []).append(edge)
        self._tangled = not paths.flow.in_irreducible.isdisjoint(self._ways)

    @cached_property
    def _joins(self) -> dict[str, str]:
        """Return the immediate post-dominator, within the region, of each block that has one."""
        joins = immediate_post_dominators(
            sorted(self._ways, key=self._paths.flow.position.__getitem__),
            lambda block: [None if edge in self._finals else edge[1] for edge in self._ways[block]],
        )
        return {block: join for block, join in joins.items() if join is not None}

    def __contains__(self, block: str) -> bool:
        return block in self._ways

    def reaches(self, block: str) -> Cond | None:
        if block not in self._ways:
            return FALSE
        flow = self._paths.flow
        if self._tangled:
            return TRUE if all(flow.dominates(block, source) for source, _ in self._finals) else None
        pending = [block]
        while pending:
            current = pending[-1]
            if current in self._reached:
                pending.pop()
                continue
            above = flow.idom[current]
            follows = self._always_follows(above, current)
            edges = [] if follows else self._paths.entering(current)
            needed = [above] if follows else [source for source, _ in edges]
            if missing := [source for source in needed if source not in self._reached]:
                pending += missing
            else:
                self._reached[current] = self._reached[above] if follows else self.takes_any(edges)
        return self._reached[block]

    def _always_follows(self, first: str, second: str) -> bool:
        position = self._paths.flow.position
        while first in self._joins and position[first] < position[second]:
            first = self._joins[first]
        return first == second

    def takes(self, edge: Edge) -> Cond | None:
        if (arrives := self.reaches(edge[0])) is None:
            return None
        if self._tangled:
            return TRUE if self._finals == {edge} else None
        return (
            arrives
            if arrives is FALSE or len(self._ways[edge[0]]) == 1
            else both(arrives, self._branch(edge))
        )

    def takes_any(self, edges: Iterable[Edge]) -> Cond | None:
        ways = []
        for edge in edges:
            if (way := self.takes(edge)) is None:
                return None
            ways.append(way)
        if not budget().allows(len(ways), Size.CONDITION):
            return None
        condition = either(*ways)
        return condition if budget().fits(condition, Size.CONDITION) else None
