"""Recipes for what an earlier iteration computed, written as copies of its instructions.

A replica sits in the block that needs it, but in no list of instructions. Its recipe is that of the
original with other iteration numbers put in, so a reverse pass treats it as any other recomputed value.
The forward pass never computes it, so it cannot be kept.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.rewrite import substitute
from tripcount.arith.terms import Term
from tripcount.cache.body import Body
from tripcount.cache.forms import Forms
from tripcount.cache.methods import Cookbook, Method, Premises, Recipe
from tripcount.cache.needs import Need, need_of
from tripcount.cache.producers import Iteration
from tripcount.ir.model import Global, Instruction, Value, integer_type


class Unrepeatable(Exception):
    """Something that the value is computed from cannot be had for another iteration."""


class Replicator:
    """It makes replicas for one user. They count only once they are added to a cookbook with `commit`."""

    def __init__(self, body: Body, forms: Forms, book: Cookbook, user: Instruction) -> None:
        self._body, self._control, self._forms, self._book, self._user = body, body.control, forms, book, user
        self._scope = body.control.scope(user.block or "")
        self._made: dict[Instruction, tuple[Instruction, Recipe, Premises]] = {}  # each with its original
        self._known: dict[Value, Value] = {}

    def commit(self) -> None:
        for replica, (original, recipe, premises) in self._made.items():
            need = Need(replica, self._scope)
            self._book.replicas[replica] = self._book.replicas.get(original, original)
            self._book.known[need], self._book.premises[need] = recipe, premises

    def load(self, like: Instruction, pointer: Value, address: Term, premises: Premises) -> Instruction:
        """Return a load from the closed form `address`, in the object that `pointer` points into."""
        place = Instruction(pointer.type, "getelementptr", (pointer,), element=integer_type(8))
        place = self._add(place, like, self._formula(address), Premises())
        load = Instruction(like.type, "load", (place,), alignment=1)
        return self._add(load, like, self._book.from_values(Method.RELOAD, [place], self._scope), premises)

    def value(self, value: Value, iteration: Iteration, recipe_for: Callable[[Need], Recipe | str]) -> Value:
        """Return a value as it was in an iteration of some loops that have ended."""
        if not isinstance(value, Instruction) or not any(value.block in loop.blocks for loop in iteration):
            return value
        if value not in self._known:
            if self._control.scope(value.block or "") not in iteration or not budget().allows(
                len(self._known), 2 * Breadth.MANY
            ):
                raise Unrepeatable
            self._known[value] = value  # it counts from now, which bounds the depth too
            self._known[value] = self._repeat(value, iteration, recipe_for)
        return self._known[value]

    def _repeat(
        self, value: Instruction, iteration: Iteration, recipe_for: Callable[[Need], Recipe | str]
    ) -> Value:
        need, symbols = (
            need_of(self._control, value, self._control.scope(value.block or "")),
            self._body.analysis.symbols,
        )
        if isinstance(recipe := recipe_for(need), str) or recipe.method is Method.MERGE:
            raise Unrepeatable
        if recipe.term is not None:
            indices = {symbols.index(loop): steps for loop, steps in iteration.items()}
            if any(v not in indices for loop in iteration for v in symbols.varying(recipe.term, loop)):
                raise Unrepeatable
            return self._add(
                replace(value), value, self._formula(substitute(recipe.term, indices)), Premises()
            )
        premises = self._book.premises.get(need, Premises())
        if recipe.method is Method.COPY:
            source = recipe.constant or recipe.inputs[0].datum
            assert isinstance(source, Value)
            if source is not value:
                source = self.value(source, iteration, recipe_for)
            elif recipe.inputs[0] != need_of(self._control, value, self._scope):  # as its loop left it
                raise Unrepeatable
            return self._add(replace(value), value, self._book.copy(source, self._scope), premises)
        if not isinstance(value.callee, Global | None):
            raise Unrepeatable
        operands = tuple(self.value(each, iteration, recipe_for) for each in value.operands)
        recipe = self._book.from_values(recipe.method, operands, self._scope)
        return self._add(replace(value, operands=operands), value, recipe, premises)

    def _formula(self, term: Term) -> Recipe:
        if (sources := self._forms.sources(term, [self._user.block or ""], self._user)) is None:
            raise Unrepeatable
        return self._book.formula(term, sources, self._scope)

    def _add(
        self, replica: Instruction, original: Instruction, recipe: Recipe, premises: Premises
    ) -> Instruction:
        replica.block, replica.name, replica.text = self._user.block, original.name, original.text
        replica.location = original.location
        self._made[replica] = original, recipe, premises
        return replica
