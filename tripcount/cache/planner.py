"""From an analysed function to a plan: activity, needs, recipes, the cut, the layout."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.fold import both
from tripcount.arith.terms import TRUE, ZERO, Cond
from tripcount.cache.activity import Activity
from tripcount.cache.control import Control
from tripcount.cache.costs import Costs
from tripcount.cache.cut import cheapest_cut
from tripcount.cache.extents import Extents
from tripcount.cache.forms import Forms
from tripcount.cache.graph import Graph, Use, explore, find_uses
from tripcount.cache.layout import Field, Kept, Layout
from tripcount.cache.loads import Loads
from tripcount.cache.needs import Datum, Demand, Need, block_of, find_demands, need_of
from tripcount.cache.recipes import Recipe, Recipes
from tripcount.cache.regions import Regions, describe
from tripcount.cfg.success import is_numba_function
from tripcount.counts.analysis import Analysis
from tripcount.errors import InputError
from tripcount.ir.model import Instruction, Value
from tripcount.scev.obstacles import quote
from tripcount.ssa.draft import Skipped

_REQUESTED = "it is kept by request"


@dataclass(frozen=True, slots=True)
class Request:
    active: frozenset[Value] | None = None  # arguments and globals; None for all
    keep: frozenset[Instruction] = frozenset()
    recompute: frozenset[Instruction] = frozenset()
    keep_everything: bool = False
    no_overlap: bool = False


@dataclass(frozen=True, slots=True)
class Plan:
    bytes: Estimate
    fields: tuple[Field, ...] = ()  # in the order of their offsets
    recipes: Mapping[Need, Recipe] = field(default_factory=dict)  # for all else that the reverse pass reads
    assumptions: tuple[str, ...] = ()
    unknown: Mapping[Instruction, str] = field(default_factory=dict)  # active, with no rule, and why


class Planner:
    def __init__(self, analysis: Analysis, request: Request, skipped: Mapping[Instruction, Skipped]) -> None:
        """`skipped` says why calls of defined functions were left in place."""
        self.analysis, self.request, self._skipped = analysis, request, skipped
        self.control = Control(analysis.flow, analysis.doom)
        self.regions = Regions(analysis)
        self.forms = Forms(analysis, self.control)
        self.extents = Extents(analysis, self.forms)
        self.activity = Activity(analysis, self.control, self.regions, request.active)
        self.costs = Costs(analysis, self.control)
        loads = Loads(analysis, self.control, self.regions, self.forms, request.no_overlap)
        self.recipe_for = Recipes(analysis, self.control, self.forms, loads)

    def plan(self) -> Plan:
        unknown = {each: self._why_unknown(each) for each in self.activity.without_rule}
        if tangled := [block for block in self.control.blocks if block in self.analysis.flow.in_irreducible]:
            if any(map(self.activity.has_work, self.control.instructions)):
                reason = f"{tangled[0]} is in an irreducible cycle, which has no passes to number"
                return Plan(Estimate.unknown(reason), unknown=unknown)
            return Plan(Estimate(Kind.EXACT, ZERO))
        kept, recipes = self._choose(find_demands(self.control, self.activity))
        fields, size = Layout(self.analysis, self.control, self.costs).arrange(kept)
        trusted = {
            n.datum: r.trusted for n, r in recipes.items() if r.trusted and isinstance(n.datum, Instruction)
        }
        if unknown:
            size = Estimate.unknown("; ".join(list(dict.fromkeys(unknown.values()))[:3]))
        elif size.term is not None:
            size = replace(size, condition=both(size.condition, self._condition(recipes, trusted)))
        return Plan(size, tuple(fields), recipes, self._assumptions(trusted), unknown)

    def _why_unknown(self, instruction: Instruction) -> str:
        name, place = instruction.callee_name, f" at {instruction.location}" if instruction.location else ""
        if instruction in self._skipped:
            return f"the active call of {name}{place} is not followed: {self._skipped[instruction].reason}"
        if name:
            return f"the active call of {name}{place} has no body and no derivative rule"
        return f"{quote(instruction)} is active and has no derivative rule"

    def _choose(self, demands: list[Demand]) -> tuple[list[Kept], dict[Need, Recipe]]:
        graph = self._explore(demands)
        reached = {need.datum for need in graph.order}
        if unneeded := sorted(self.request.keep - reached, key=self.control.rank.__getitem__):
            demands = demands + [self._requested(value) for value in unneeded]
            graph = self._explore(demands)
        forced = [need for need in graph.order if need.datum in self.request.keep]
        wanted = {*(demand.need for demand in demands), *forced}
        chosen = cheapest_cut(graph, wanted, self.costs, self._barred(graph)).union(forced)
        uses = find_uses(self.control, graph, demands, chosen)
        uses |= {
            need: Use(block_of(need.datum), self._requested(need.datum))
            for need in forced
            if need not in uses
        }
        used = [need for need in graph.order if need in uses]
        kept = [_kept(graph, need, uses[need]) for need in used if need in chosen]
        return kept, {need: graph.recipes[need] for need in used if need not in chosen}

    def _requested(self, datum: Datum) -> Demand:
        block = block_of(datum)
        return Demand(need_of(self.control, datum, self.control.scope(block)), block, _REQUESTED)

    def _explore(self, demands: list[Demand]) -> Graph:
        request, wanted = self.request, dict.fromkeys(demand.need for demand in demands)

        def recipe_for(need: Need) -> Recipe | str:
            if need.datum in request.keep:
                return _REQUESTED
            if request.keep_everything and need in wanted and need.datum not in request.recompute:
                return "everything is kept by request"
            return self.recipe_for(need)

        return explore(wanted, recipe_for)

    def _barred(self, graph: Graph) -> set[Need]:
        barred = [need for need in graph.order if need.datum in self.request.recompute]
        for need in barred:
            if need in graph.obstacles and isinstance(need.datum, Instruction):
                cause = f"cannot recompute {quote(need.datum)}: {graph.obstacles[need]}"
                raise InputError(cause, self.analysis.module.file)
        return set(barred)

    def _condition(
        self, recipes: Mapping[Need, Recipe], trusted: Mapping[Instruction, Sequence[Instruction]]
    ) -> Cond:
        conditions = [recipe.condition for recipe in recipes.values() if recipe.condition is not TRUE]
        return both(*conditions, self.extents.apart(trusted))

    def _assumptions(self, trusted: Mapping[Instruction, Sequence[Instruction]]) -> tuple[str, ...]:
        def buffers(pointers: list[Value]) -> str:
            names = self.analysis.hints.names
            roots = (root for pointer in pointers for root in self.regions.of(pointer))
            return " or ".join(dict.fromkeys(names.get(getattr(r, "name", ""), describe(r)) for r in roots))

        found = []
        for load, writers in trusted.items():
            for writer in writers:
                written = [access.pointer for access in self.analysis.aliasing.written(writer) or ()]
                found.append(
                    f"what is read from {buffers([load.operands[0]])} is apart from {buffers(written)}"
                )
        if self.request.active is not None:
            found.append("buffers that are not named as active do not overlap those that are")
        elif not is_numba_function(self.analysis.function) and (plain := self.activity.taken_as_integers):
            found.append(f"no floats are in {buffers(plain)}, where only integers are seen")
        for call in self.activity.taken_as_constant:
            found.append(
                f"{call.callee_name or quote(call)} is handed nothing active, so it has no derivative"
            )
        return tuple(dict.fromkeys(found))


def _kept(graph: Graph, need: Need, use: Use) -> Kept:
    indirectly = "" if use.demand.need.datum == need.datum else ", by way of what is recomputed from it"
    return Kept(need, use.block, use.demand.why + indirectly, _why_kept(graph, need))


def _why_kept(graph: Graph, need: Need) -> str:
    origin = graph.origins[need]
    if origin.datum == need.datum:
        return graph.obstacles[origin]
    source = (
        quote(origin.datum)
        if isinstance(origin.datum, Instruction)
        else f"the course of {block_of(origin.datum)}"
    )
    return f"it is the cheapest to keep of what comes from {source}, which is lost: {graph.obstacles[origin]}"
