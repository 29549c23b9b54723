"""The symbols in which one function's report is written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, cached_property

from tripcount.arith.estimate import Estimate
from tripcount.arith.terms import Var
from tripcount.cfg.flow import NaturalLoop
from tripcount.report.explain import Explanation, explain_loops
from tripcount.summaries.arrays import with_arrays
from tripcount.summaries.function import FunctionSummary, Variant
from tripcount.summaries.inputs import Input, all_of_memory
from tripcount.summaries.names import Names
from tripcount.summaries.program import Program
from tripcount.summaries.tree import CallTree
from tripcount.summaries.wording import wording_of
from tripcount.symbolic.count import Count, Presenters


class Scope:
    """It turns estimates into counts, and lists the symbols of those that it has given out."""

    def __init__(self, program: Program, variant: Variant) -> None:
        self.program, self.variant = program, variant
        self.arguments: Names = program.arguments(variant)
        self._presenters: defaultdict[object, Presenters] = defaultdict(Presenters)
        self._worded = cache(wording_of(self.arguments.procedure))
        self._given_out: dict[str, Input] = {}
        self._counts: dict[object, Count] = {}  # callees' loops have the same totals over and over

    @property
    def summary(self) -> FunctionSummary:
        return self.program.summary(self.variant)

    @property
    def tree(self) -> CallTree:
        return self.program.tree(self.variant)

    @cached_property
    def explanations(self) -> Mapping[NaturalLoop, Explanation]:
        with self.program.replay(self.variant) as (analysis, namer):
            return explain_loops(analysis, namer, self.summary)

    def count(self, estimate: Estimate, describe: Callable[[Var], Input | None] | None = None) -> Count:
        """The estimate is in the variables of the summary, unless `describe` says what they are."""
        describe = describe or self.summary.names.inputs.get
        if (count := self._counts.get((estimate, describe))) is None:
            count = self._counts[estimate, describe] = self._count(estimate, describe)
        return count

    def _count(self, estimate: Estimate, describe: Callable[[Var], Input | None]) -> Count:
        def name_of(variable: Var) -> str:
            """A variable that occurs only in facts may have no name, and is never shown."""
            return f"#{variable.name}" if (found := describe(variable)) is None else found.name

        estimate, arrays = with_arrays(estimate, describe)
        if estimate.reason and (worded := self._worded(estimate.reason)) != estimate.reason:
            estimate = replace(estimate, reason=worded)
        for found in (*filter(None, map(describe, estimate.variables)), *arrays):
            listed = self._given_out.setdefault(found.name, found)
            if found.description < listed.description:  # plans may word one input differently
                self._given_out[found.name] = found
        return Count(estimate, name_of, self._presenters[describe])

    @cached_property
    def own_inputs(self) -> Mapping[Var, Input]:
        """The arguments, the other variables of the function's own counts, and those that are assumed of."""
        inputs = self.summary.names.inputs
        assumed = [
            variable for fact in self.variant.assumed for variable in inputs if variable in fact.variables
        ]
        wanted = (*self.arguments.inputs, *self.summary.variables, *assumed)
        return {
            variable: inputs[variable] for variable in wanted if inputs[variable].name not in self._indices
        }

    @cached_property
    def _indices(self) -> frozenset[str]:
        names = self.summary.names
        return frozenset(names.name_of(names.procedure.symbols.index(loop)) for loop in self.summary.loops)

    @property
    def inputs(self) -> dict[str, Input]:
        """`own_inputs` by name, and then the symbols of the callee loops and plans that were asked for."""
        own = {found.name: found for found in self.own_inputs.values()}
        others = self._given_out.copy()
        return own | {name: others[name] for name in sorted(others.keys() - own.keys() - self._indices)}

    @property
    def every_input(self) -> list[Input]:
        """These are `inputs`, and all that the loops of callees can add to them."""
        inputs = [*self.tree.names.inputs.values(), *self.inputs.values()]
        arrays = [found for found in inputs if found.is_array]
        return [*inputs, *(all_of_memory(found.bits, found.is_pointer) for found in arrays)]
