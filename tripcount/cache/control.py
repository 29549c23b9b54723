"""The control flow of normal runs, as the reverse pass retraces it.

One pass of a loop, or the function's top level, is an acyclic graph of *steps*: its own blocks, and
the loops directly inside it. The reverse pass knows each loop's trip count and the edge that left it,
so the only open questions are at steps with several *ways*: edges that stay in the level. Such a
question matters only if a step that has reverse work is control dependent on it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from tripcount.cfg.doom import Doom
from tripcount.cfg.flow import Edge, Flow, NaturalLoop
from tripcount.ir.model import Instruction, Value

Step = str | NaturalLoop
Scope = NaturalLoop | None  # None is the whole call

_LONGEST_SEARCH = 200


def common_scope(a: Scope, b: Scope) -> Scope:
    while a is not None and not a.contains(b):
        a = a.parent
    return a


def enclosing(scope: Scope) -> Iterator[NaturalLoop]:
    """Innermost first."""
    while scope is not None:
        yield scope
        scope = scope.parent


def first_block(step: Step) -> str:
    return step if isinstance(step, str) else step.header


class Control:
    def __init__(self, flow: Flow, doom: Doom) -> None:
        self.flow, self._doom = flow, doom
        self.blocks = [label for label in flow.order if label not in doom.blocks]
        self.instructions = [
            each for label in self.blocks for each in flow.function.blocks[label].instructions
        ]
        self.rank = {instruction: rank for rank, instruction in enumerate(self.instructions)}
        self._ways: dict[Step, tuple[Edge, ...]] = {}

    def is_live(self, edge: Edge) -> bool:
        return edge[0] in self.flow.position and edge not in self._doom.edges

    def entering(self, block: str) -> list[Edge]:
        return [(source, block) for source in self.flow.predecessors[block] if self.is_live((source, block))]

    def incoming(self, phi: Instruction) -> dict[Edge, Value]:
        pairs = (
            ((label, phi.block or ""), value) for label, value in zip(phi.labels, phi.operands, strict=True)
        )
        return {edge: value for edge, value in pairs if self.is_live(edge)}

    def scope(self, step: Step) -> Scope:
        return self.flow.loop_of.get(step) if isinstance(step, str) else step.parent

    def step(self, block: str, scope: Scope) -> Step:
        """The step of `scope` that a block inside it belongs to."""
        step: Step = block
        while (around := self.scope(step)) is not scope and around is not None:
            step = around
        return step

    def source(self, edge: Edge) -> Step:
        """The step of which an edge is a way."""
        return self.step(edge[0], common_scope(*map(self.flow.loop_of.get, edge)))

    def ways(self, step: Step) -> tuple[Edge, ...]:
        if step not in self._ways:
            scope = self.scope(step)
            edges = [(step, to) for to in self.flow.successors[step]] if isinstance(step, str) else step.exits
            self._ways[step] = tuple(
                edge for edge in edges if self.is_live(edge) and (scope is None or edge[1] in scope.blocks)
            )
        return self._ways[step]

    def after(self, way: Edge, scope: Scope) -> Step | None:
        """None where the pass ends."""
        return None if scope is not None and way[1] == scope.header else self.step(way[1], scope)

    def common_dominator(self, a: str, b: str) -> str:
        if self.flow.position[a] > self.flow.position[b]:
            a, b = b, a
        while not self.flow.dominates(a, b):
            a = self.flow.idom[a]
        return a

    def precedes(self, a: Instruction, b: Instruction) -> bool:
        """Whether `a` has always run when `b` does."""
        return self.rank[a] < self.rank[b] and self.flow.dominates(a.block or "", b.block or "")

    def may_follow(self, first: Instruction, then: Instruction) -> bool:
        """False only if `then` never runs after `first` in a normal run."""
        if first.block == then.block and not self.flow.in_cycle(first.block or ""):
            return self.rank[first] < self.rank[then]
        return bool(self._reach[first.block or ""] >> self.flow.position[then.block or ""] & 1)

    def between(self, start: str, end: str) -> set[str] | None:
        """The blocks that may run in full after the last run of `start` and before `end`, if they are few."""
        found: set[str] = set()
        pending = [] if start == end else [end]
        while pending and len(found) < _LONGEST_SEARCH:
            fresh = [a for a, _ in self.entering(pending.pop()) if a != start and a not in found]
            found.update(fresh)
            pending += fresh
        return None if pending else found

    def forks_before(self, join: str) -> list[Step] | None:
        """The steps that decide by which edge a block is entered, if they are few."""
        scope, top = self.flow.loop_of.get(join), self.flow.idom[join]
        if (blocks := self.between(top, join)) is None:
            return None
        steps = dict.fromkeys(
            self.step(b, scope) for b in sorted({top, *blocks}, key=self.flow.position.__getitem__)
        )
        ahead = {*steps, join}
        return [s for s in steps if sum(self.after(way, scope) in ahead for way in self.ways(s)) > 1]

    @cached_property
    def _reach(self) -> dict[str, int]:
        """For each block, a bit for every block that it leads to, itself included."""
        flow = self.flow
        reach: dict[str, int] = {}
        for label in reversed(self.blocks):
            if isinstance(step := self.step(label, None), str):
                bits = 1 << flow.position[label]
            elif label == step.header:
                bits = (1 << len(step.blocks)) - 1 << flow.position[label]
            else:
                continue
            for _, target in self.ways(step):
                bits |= reach.get(target, -1)
            reach.update(dict.fromkeys((label,) if isinstance(step, str) else step.blocks, bits))
        return reach

    @cached_property
    def controllers(self) -> dict[Step, list[Step]]:
        """For each step, those of its level on which it is directly control dependent."""
        joins: dict[Step, Step | None] = {}  # immediate post-dominators
        found: defaultdict[Step, list[Step]] = defaultdict(list)
        for label in reversed(self.blocks):
            loop = self.flow.loop_at.get(label)
            steps: list[Step] = [label] if loop is None else [label, loop]
            for step in steps:
                targets = [self.after(way, self.scope(step)) for way in self.ways(step)]
                join = targets[0] if targets else None
                for other in targets[1:]:
                    join = self._meet(joins, join, other)
                joins[step] = join
                for target in targets:
                    while target is not None and target != join:
                        found[target].append(step)
                        target = joins[target]
        return dict(found)

    def _meet(self, joins: dict[Step, Step | None], a: Step | None, b: Step | None) -> Step | None:
        while a != b and a is not None and b is not None:
            if self.flow.position[first_block(a)] < self.flow.position[first_block(b)]:
                a = joins[a]
            else:
                b = joins[b]
        return a if a == b else None
