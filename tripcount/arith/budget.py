"""The budget is the one limit on how much work the analysis of a function may do.

Work is counted in steps and never in seconds, so that every machine gives the same answers. Searches
draw on an allowance that grows with each loop of the function. Cheap reasoning needs no allowance,
and is kept cheap by the limits on size below. The user's `effort` multiplies both. A refused search
is counted, so that the reason of an inexact answer can say that the budget had a part in it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from tripcount.arith.terms import Node

T = TypeVar("T")

# A step is about the work of one row in one linear system.
PER_FUNCTION = 7_000
_POLISHING = 2_500  # once a function has taken this many, formulas are not searched for plainer ones
PER_LOOP = 200
PER_PROMISING_TASK = 20_000  # a small problem whose answer a long search can make stronger
PER_TOTAL = 50
PER_PROOF = 900
_PER_REWRITE = 3
SHORT_PROOF = 200
PER_SIMULATION = 6_000
_DEEPEST = 40  # atoms within atoms. Python's stack sets this limit, so effort does not raise it.


class Size:
    """The most nodes that an expression may have, by what it is for."""

    BRIEF = 40  # to be worth a speculative rewrite
    NEIGHBOURS = 80  # the facts that a brief search looks at
    CONDITION = 120  # a path condition or a fact
    QUESTION = 400  # all that one proof looks at
    VALUE = 500  # a larger value becomes a symbol
    COUNT = 1500


class Breadth:
    """The most alternatives that are tried."""

    FEW = 4
    VARIABLES = 7  # in an expression that is simplified with searches
    SEVERAL = 8
    MANY = 24
    CHEAP_REWRITES = 40  # in one simplification, once the allowance is spent
    FACTS = 48  # about one variable, that one question looks at
    SUBPROBLEMS = 100  # of one exit test or one sum
    REWRITES = 300  # in one simplification
    CALL_DEPTH = 48  # of the calls that lead to a loop
    CALLEE_LOOPS = 1000  # that one function lists
    LOOKED_INTO = 400  # instructions of a callee that is searched for what it leaves in memory
    CALLEE_QUERIES = 5000  # pairs of a call and a place that one function asks that of
    SLIGHTLY_INLINED = 400  # instructions that any function may gain before its tape is planned
    INLINED = 2500  # the most that one with large callees may gain
    ALIAS_QUERIES = 300_000  # for one tape


class Budget:
    def __init__(self, effort: float = 1) -> None:
        self.effort = effort
        self.spent = 0
        self.exhaustions = 0  # searches refused because the allowance was spent
        self._scale = max(effort, 1)
        self._allowance = PER_FUNCTION * effort
        self._ample = _POLISHING * effort
        self._reserve = int(PER_PROMISING_TASK * effort)  # for all such tasks together
        self._paused = False

    def grant(self, steps: int = PER_LOOP) -> None:
        """Add to the allowance. A debt is forgiven, so that a hard loop does not starve the next."""
        self._allowance = max(self._allowance, self.spent) + steps * self.effort
        self._reserve = max(self._reserve, 0) + int(steps * self.effort)

    @contextmanager
    def thoroughly(self, steps: int) -> Iterator[None]:
        """Allow `steps` more within the block, however much is spent, as far as the reserve for this goes."""
        allowance, ample, start = self._allowance, self._ample, self.spent
        if (steps := min(int(steps * self.effort), self._reserve)) > 0:
            self._ample = self._allowance = max(allowance, start + steps)
        try:
            yield
        finally:
            self._allowance, self._ample = allowance, ample
            self._reserve -= (self.spent - start) * (steps > 0)

    @contextmanager
    def aside(self, steps: int) -> Iterator[None]:
        """Allow `steps` within the block, and count none of them. The caller limits how often it asks."""
        before = self.spent, self.exhaustions, self._allowance, self._ample
        self._ample = self._allowance = self.spent + steps * self.effort
        try:
            yield
        finally:
            self.spent, self.exhaustions, self._allowance, self._ample = before

    @property
    def is_spent(self) -> bool:
        return self.spent >= self._allowance

    @property
    def is_ample(self) -> bool:
        return self.spent < self._ample

    @property
    def may_search(self) -> bool:
        return not self._paused and self.spent < self._allowance

    def offer(self, steps: int) -> int:
        """Return how many of `steps` a search may take. It reports those that it takes with `spend`."""
        if self._paused:
            return 0
        if self.spent >= self._allowance:
            self.exhaustions += 1
            return 0
        return self.limit(steps)

    def share(self, steps: int) -> int:
        """Do as `offer`, for one of many searches. Most proofs are short, so long ones are cut first."""
        return min(self.offer(steps), max(int(self._allowance - self.spent) // 4, SHORT_PROOF))

    def spend(self, steps: int) -> None:
        self.spent += steps

    @contextmanager
    def searching(self, allowed: bool) -> Iterator[None]:
        """Forbid searches within the block unless they are `allowed`, here and by every enclosing block."""
        before, self._paused = self._paused, self._paused or not allowed
        try:
            yield
        finally:
            self._paused = before

    def limit(self, usual: int) -> int:
        """Return the limit `usual`, scaled up by the effort. An effort below 1 only shortens searches."""
        return int(usual * self._scale)

    def allows(self, amount: int, usual: int) -> bool:
        return amount <= usual * self._scale

    def fits(self, node: Node, size: int) -> bool:
        return node.depth <= _DEEPEST and node.size <= size * self._scale

    def first(self, items: Sequence[T], breadth: int) -> Sequence[T]:
        return items if self.allows(len(items), breadth) else items[: self.limit(breadth)]


class Quota:
    """Steps of cheap work for one task, shared by the subtasks that it makes."""

    __slots__ = ("_breadth", "_budget", "_taken")

    def __init__(self, budget: Budget, breadth: int) -> None:
        self._budget, self._breadth, self._taken = budget, breadth, 0

    def take(self, steps: int = 1) -> bool:
        self._taken += steps
        self._budget.spent += steps * _PER_REWRITE
        return self._budget.allows(self._taken, self._breadth)
