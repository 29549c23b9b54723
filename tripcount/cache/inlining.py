"""Whether a function's tape is planned with its callees inlined, or from their summaries.

Inlining gives the smaller tape: constants reach the callee, loads are forwarded across the call, and
one cut is made for the whole. But it copies a callee for every chain of calls that leads to it.
"""

from __future__ import annotations

from tripcount.arith.budget import Breadth, Budget
from tripcount.cfg.calls import CallGraph
from tripcount.cfg.dominators import search
from tripcount.ir.model import Module
from tripcount.ssa.callees import Obstacles


class InlineCost:
    def __init__(self, module: Module, graph: CallGraph, obstacles: Obstacles, effort: float) -> None:
        self._module, self._graph, self._obstacles, self._budget = module, graph, obstacles, Budget(effort)
        self._callees: dict[str, list[str]] = {}
        self._sizes: dict[str, int] = {}

    def is_cheap(self, name: str, is_callee: bool) -> bool:
        """Say whether inlining everything stays within a bound that is linear in the distinct functions.

        A callee may be planned in several contexts, so it is allowed less than the function at the top.
        """
        gained, distinct = self._growth(name)
        most = 2 * distinct if is_callee else Breadth.SEVERAL * distinct + Breadth.SLIGHTLY_INLINED
        return self._budget.allows(gained, min(most, Breadth.INLINED))

    def is_slight(self, name: str) -> bool:
        """Say whether inlining everything adds so little that it is always affordable."""
        return self._budget.allows(self._growth(name)[0], Breadth.SLIGHTLY_INLINED)

    def is_bearable(self, name: str) -> bool:
        """Say whether inlining everything is worth trying where summaries give no plan at all."""
        return self._budget.allows(self._growth(name)[0], Breadth.FEW * Breadth.INLINED)

    def copies_an_argument(self, name: str) -> bool:
        """Say whether the function calls one that takes a struct by value, which no summary describes."""
        callees = map(self._module.functions.__getitem__, self._called(name))
        return any("byval" in each.attributes for callee in callees for each in callee.arguments)

    def _growth(self, name: str) -> tuple[int, int]:
        """Return the instructions that a function would gain, and those of its tree's distinct functions."""
        inlined: dict[str, int] = {}
        for each in search(name, self._called).last:  # in postorder
            inlined[each] = self._sizes[each] + sum(inlined.get(other, 0) for other in self._called(each))
        return inlined[name] - self._sizes[name], sum(map(self._sizes.__getitem__, inlined))

    def _called(self, name: str) -> list[str]:
        if name not in self._callees:
            function = self._module.functions[name]
            calls = (call.callee_name for call in self._graph.calls(function))
            followed = (each for each in calls if not self._obstacles.of_callee(each))
            self._callees[name] = [each for each in followed if not self._graph.is_recursive(each)]
            self._sizes[name] = function.size
        return self._callees[name]
