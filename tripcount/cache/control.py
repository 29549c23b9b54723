"""The control flow of normal runs, as the reverse pass retraces it.

One iteration of a loop, or the function's top level, is an acyclic graph of *steps*: its own blocks, and
the loops directly inside it. The reverse pass knows each loop's trip count and the edge that left it,
so the only open questions are at steps with several out-edges that stay in the level. Such a
question matters only if a step that has reverse work is control dependent on it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.cfg.dominators import immediate_post_dominators
from tripcount.cfg.doom import Doom
from tripcount.cfg.flow import Edge, Flow, NaturalLoop
from tripcount.ir.model import Instruction, Value

Step = str | NaturalLoop
Scope = NaturalLoop | None  # None is the whole call


def common_scope(a: Scope, b: Scope) -> Scope:
    while a is not None and not a.contains(b):
        a = a.parent
    return a


def enclosing(scope: Scope) -> Iterator[NaturalLoop]:
    """Yield a loop and those around it, innermost first."""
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
        self._out_edges: dict[Step, tuple[Edge, ...]] = {}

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
        """Return the step of `scope` that a block inside it belongs to."""
        step: Step = block
        while (around := self.scope(step)) is not scope and around is not None:
            step = around
        return step

    def source(self, edge: Edge) -> Step:
        """Return the step of which this is an out-edge."""
        return self.step(edge[0], common_scope(*map(self.flow.loop_of.get, edge)))

    def out_edges(self, step: Step) -> tuple[Edge, ...]:
        if step not in self._out_edges:
            scope = self.scope(step)
            edges = [(step, to) for to in self.flow.successors[step]] if isinstance(step, str) else step.exits
            self._out_edges[step] = tuple(
                edge for edge in edges if self.is_live(edge) and (scope is None or edge[1] in scope.blocks)
            )
        return self._out_edges[step]

    def after(self, edge: Edge, scope: Scope) -> Step | None:
        """Return the step that an edge leads to, or None if it ends the iteration."""
        return None if scope is not None and edge[1] == scope.header else self.step(edge[1], scope)

    def leads_to(self, start: Step | None, goal: Step) -> bool:
        """Say whether one iteration can get from a step to another of its level, or they are the same."""
        last, scope = self.flow.position[first_block(goal)], self.scope(goal)
        seen, pending = {start}, [start]
        while pending and goal not in seen:
            if (step := pending.pop()) is not None and self.flow.position[first_block(step)] < last:
                fresh = {self.after(edge, scope) for edge in self.out_edges(step)} - seen
                seen |= fresh
                pending += fresh
        return goal in seen

    def common_dominator(self, a: str, b: str) -> str:
        if self.flow.position[a] > self.flow.position[b]:
            a, b = b, a
        while not self.flow.dominates(a, b):
            a = self.flow.idom[a]
        return a

    def precedes(self, a: Instruction, b: Instruction) -> bool:
        """Say whether `a` has always run when `b` does."""
        return self.rank[a] < self.rank[b] and self.flow.dominates(a.block or "", b.block or "")

    def may_follow(self, first: Instruction, then: Instruction) -> bool:
        """Return False only if `then` never runs after `first` in a normal run."""
        if first.block == then.block and not self.flow.in_cycle(first.block or ""):
            return self.rank[first] < self.rank[then]
        return bool(self._reach[first.block or ""] >> self.flow.position[then.block or ""] & 1)

    def _between(self, start: str, end: str) -> set[str] | None:
        """Return the blocks that may run after the last run of `start` and before `end`, if they are few."""
        found: set[str] = set()
        pending = [] if start == end else [end]
        while pending and budget().allows(len(found), Breadth.REWRITES):
            fresh = [a for a, _ in self.entering(pending.pop()) if a != start and a not in found]
            found.update(fresh)
            pending += fresh
        return None if pending else found

    def forks_before(self, join: str) -> list[Step] | None:
        """Return the steps that decide by which edge a block is entered, if they are few."""
        scope, top = self.flow.loop_of.get(join), self.flow.idom[join]
        if (blocks := self._between(top, join)) is None:
            return None
        steps = dict.fromkeys(
            self.step(b, scope) for b in sorted({top, *blocks}, key=self.flow.position.__getitem__)
        )
        ahead = {*steps, join}
        return [s for s in steps if sum(self.after(edge, scope) in ahead for edge in self.out_edges(s)) > 1]

    @cached_property
    def _reach(self) -> dict[str, int]:
        """Map each block to a bit for every block that it leads to, itself included."""
        flow = self.flow
        reach: dict[str, int] = {}
        for label in reversed(self.blocks):
            if isinstance(step := self.step(label, None), str):
                bits = 1 << flow.position[label]
            elif label == step.header:
                bits = (1 << len(step.blocks)) - 1 << flow.position[label]
            else:
                continue
            for _, target in self.out_edges(step):
                bits |= reach.get(target, -1)
            reach.update(dict.fromkeys((label,) if isinstance(step, str) else step.blocks, bits))
        return reach

    @cached_property
    def controllers(self) -> dict[Step, dict[Step, list[Edge]]]:
        """Map each step to those of its level on which it is directly control dependent, with their edges."""
        targets: dict[Step, list[Step | None]] = {}
        for label in self.blocks:
            steps: list[Step] = [self.flow.loop_at[label], label] if label in self.flow.loop_at else [label]
            for step in steps:
                targets[step] = [self.after(edge, self.scope(step)) for edge in self.out_edges(step)]
        joins = immediate_post_dominators(list(targets), targets.__getitem__)
        found: defaultdict[Step, dict[Step, list[Edge]]] = defaultdict(dict)
        for step in reversed(targets):
            for edge, target in zip(self.out_edges(step), targets[step], strict=True):
                while target is not None and target != joins[step]:
                    found[target].setdefault(step, []).append(edge)
                    target = joins[target]
        return dict(found)
