"""The record of how a datum is had without keeping it, and the ways to write one."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from tripcount.arith.terms import TRUE, Cond, Term, Var
from tripcount.cache.control import Control, Scope, Step
from tripcount.cache.footprints import NoAlias
from tripcount.cache.forms import Sources
from tripcount.cache.needs import Datum, Direction, Need, Trips, computed, need_of
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Argument, Instruction, Value


class Method(StrEnum):
    OPERATION = "from its operands"
    FORMULA = "by a closed form"
    RELOAD = "loaded again"
    COPY = "equal to another value"
    MERGE = "from the way that control came"


@dataclass(frozen=True, slots=True)
class Recipe:
    method: Method
    inputs: tuple[Need, ...] = ()
    term: Term | None = None  # of a formula, modulo 2**width
    symbols: Mapping[Var, Need] = field(default_factory=dict)  # those that are not given, nor current indices
    constant: Value | None = None  # of a copy that has no input: a constant or an argument
    condition: Cond = TRUE
    arguments: tuple[Argument, ...] = ()  # those that it reads, other than in `term`

    def replays(self, replicas: Container[object]) -> bool:
        """Say whether it is equal to a replica: something that an earlier iteration computed or loaded."""
        return self.method is Method.COPY and any(each.datum in replicas for each in self.inputs)


@dataclass(frozen=True, slots=True)
class Premises:
    """This is what a recipe takes for granted about memory."""

    reloaded: tuple[Value, ...] = ()  # the function's pointers whose memory must stay intact
    assumed: tuple[NoAlias, ...] = ()


class Cookbook:
    """It has the recipes that have been found so far, and writes new ones."""

    def __init__(self, control: Control) -> None:
        self._control = control
        self.known: dict[Need, Recipe | str] = {}  # or why there is none
        self.premises: dict[Need, Premises] = {}  # of the recipes that have any
        self.replicas: dict[Instruction, Instruction] = {}  # each with the instruction that it repeats

    def from_values(
        self, method: Method, values: Collection[Value], scope: Scope, forks: Iterable[Step] = ()
    ) -> Recipe:
        data: list[Datum] = [*map(Direction, forks), *computed(*values)]
        inputs = tuple(dict.fromkeys(need_of(self._control, datum, scope) for datum in data))
        return Recipe(method, inputs, arguments=tuple(each for each in values if isinstance(each, Argument)))

    def formula(self, term: Term, sources: Sources, scope: Scope, condition: Cond = TRUE) -> Recipe:
        """Make the recipe of a closed form. In it, the index of a loop that is over is its trip count."""
        symbols = {
            variable: need_of(
                self._control, Trips(source) if isinstance(source, NaturalLoop) else source, scope
            )
            for variable, source in sources.items()
            if not (isinstance(source, NaturalLoop) and source.contains(scope))
        }
        return Recipe(
            Method.FORMULA, tuple(dict.fromkeys(symbols.values())), term, symbols, condition=condition
        )

    def copy(self, value: Value, scope: Scope) -> Recipe:
        recipe = self.from_values(Method.COPY, [value], scope)
        return recipe if recipe.inputs else replace(recipe, constant=value)
