"""The needs, and everything that their recipes need in turn."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tripcount.cache.control import Control
from tripcount.cache.methods import Recipe
from tripcount.cache.needs import Demand, Need, block_of


@dataclass(frozen=True)
class Graph:
    order: tuple[Need, ...]  # inputs before their users
    recipes: Mapping[Need, Recipe]
    obstacles: Mapping[Need, str]  # why the rest have no recipe

    def inputs(self, need: Need) -> tuple[Need, ...]:
        return self.recipes[need].inputs if need in self.recipes else ()

    @cached_property
    def origins(self) -> Mapping[Need, Need]:
        """Map each need that cannot be had with nothing kept to one without a recipe that it rests on."""
        origins: dict[Need, Need] = {}
        for need in self.order:
            if need in self.obstacles:
                origins[need] = need
            elif (lost := next((each for each in self.inputs(need) if each in origins), None)) is not None:
                origins[need] = origins[lost]
        return origins


@dataclass(frozen=True, slots=True)
class Use:
    block: str  # runs after the datum is made, and before any block whose reverse reads it
    demand: Demand  # one that leads to it


def explore(roots: Iterable[Need], recipe_for: Callable[[Need], Recipe | str]) -> Graph:
    order: list[Need] = []
    recipes: dict[Need, Recipe] = {}
    obstacles: dict[Need, str] = {}
    unfinished: set[Need] = set()
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        need, is_finished = pending.pop()
        if is_finished:
            unfinished.remove(need)
            order.append(need)
        elif need not in recipes and need not in obstacles:
            unfinished.add(need)
            pending.append((need, True))
            recipe = recipe_for(need)
            if isinstance(recipe, str):
                obstacles[need] = recipe
            elif not unfinished.isdisjoint(recipe.inputs):
                obstacles[need] = "recomputing it would need itself"
            else:
                recipes[need] = recipe
                pending += [(each, False) for each in reversed(recipe.inputs)]
    return Graph(tuple(order), recipes, obstacles)


def find_uses(
    control: Control, graph: Graph, demands: Sequence[Demand], kept: Collection[Need]
) -> dict[Need, Use]:
    """Return the needs that are read if these are kept, with the last block at which each can be written."""
    uses: dict[Need, Use] = {}

    def note(need: Need, block: str, demand: Demand) -> None:
        if not control.flow.dominates(block_of(need.datum), block):
            block = block_of(need.datum)
        if (known := uses.get(need)) is not None:
            block, demand = control.common_dominator(known.block, block), known.demand
        uses[need] = Use(block, demand)

    for demand in demands:
        note(demand.need, demand.block, demand)
    for need in reversed(graph.order):
        if need in uses and need not in kept:
            for each in graph.inputs(need):
                note(each, uses[need].block, uses[need].demand)
    return uses
