"""Which pointers the reverse pass needs for their shadows, and which for what they point to.

If only the shadow of a kept pointer is needed, its slot holds the shadow's address. If both are, the
plan may need a second entry.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterator, Mapping

from tripcount.arith.terms import Var
from tripcount.cache.addresses import Address, split, variables
from tripcount.cache.control import Control, Scope
from tripcount.cache.needs import Need, computed, need_of
from tripcount.cache.plan import Plan
from tripcount.cache.pointers import based_on, has_pointers, is_masked
from tripcount.cache.recipes import Method, Recipe
from tripcount.ir.model import Argument, Instruction, TypeKind, Value
from tripcount.memory.calls import Calls
from tripcount.scev.symbols import Symbols

Wanted = Need | Value  # a value here is an argument or a constant
Parameters = tuple[Container[Wanted], Container[Wanted]]  # those wanted as shadows, and for themselves


class Roles:
    def __init__(
        self,
        plan: Plan,
        control: Control,
        calls: Calls,
        symbols: Symbols,
        objects_of: Callable[[Value], Collection[object]],
        callees: Mapping[Plan, Parameters],
    ) -> None:
        """`objects_of` gives what a pointer may point into."""
        self._plan, self._control, self._calls, self._objects_of = plan, control, calls, objects_of
        self._symbols = symbols
        self._addresses: dict[Need, Address | None] = {}
        self.shadows: dict[Wanted, None] = {}
        self.primals: dict[Wanted, None] = {}
        known = -1
        while known < (
            known := len(self.shadows) + len(self.primals)
        ):  # a recursive call asks what this does
            self._spread(list(self._demands({**callees, plan: (self.shadows, self.primals)})))

    def _spread(self, pending: list[tuple[Wanted, bool]]) -> None:
        while pending:
            wanted, is_shadow = pending.pop()
            found = self.shadows if is_shadow else self.primals
            if wanted not in found:
                found[wanted] = None
                if isinstance(wanted, Need) and (recipe := self._plan.recipes.get(wanted)) is not None:
                    pending += self._inputs(wanted, recipe, is_shadow)

    def address(self, need: Need) -> Address | None:
        """Take apart the formula of a need, if that is a pointer."""
        if need not in self._addresses:
            recipe, datum, found = self._plan.recipes[need], need.datum, None
            if isinstance(datum, Instruction) and datum.type.kind is TypeKind.POINTER and recipe.term:
                own = set(self._objects_of(datum))

                def is_base(variable: Var) -> bool:
                    source = self._source(recipe, variable)
                    value = source.datum if isinstance(source, Need) else source
                    if not isinstance(value, Value) or value.type.kind is not TypeKind.POINTER:
                        return False
                    return not own.isdisjoint(self._objects_of(value))

                found = split(recipe.term, is_base)
            self._addresses[need] = found
        return self._addresses[need]

    def _source(self, recipe: Recipe, variable: Var) -> Wanted | None:
        return recipe.symbols.get(variable) or self._symbols[variable].value

    def _wanted(self, value: Value, scope: Scope) -> Wanted:
        found = computed(value)
        return need_of(self._control, found[0], scope) if found else value

    def _demands(self, callees: Mapping[Plan, Parameters]) -> Iterator[tuple[Wanted, bool]]:
        plan = self._plan
        for user in (each for each in self._control.instructions if each in plan.work):
            scope = self._control.scope(user.block or "")
            if user in plan.calls:
                callee = plan.calls[user].plan
                for formal, actual in zip(callee.procedure.function.arguments, user.operands, strict=False):
                    for found, is_shadow in zip(callees[callee], (True, False), strict=True):
                        if formal in found:
                            yield self._wanted(actual, scope), is_shadow
            else:
                yield from ((self._wanted(each, scope), True) for each in addresses_of(plan, user))
        for need in plan.recipes:
            if not isinstance(need.datum, Instruction) or not has_pointers(need.datum.type):
                yield need, False
        yield from ((each, False) for each in plan.arguments if not has_pointers(each.type))
        for field in plan.fields:
            for term in filter(None, (field.index, field.offset.term)):
                values = (self._symbols[variable].value for variable in term.variables)
                yield from ((each, False) for each in values if isinstance(each, Argument))

    def _inputs(self, need: Need, recipe: Recipe, is_shadow: bool) -> Iterator[tuple[Wanted, bool]]:
        datum = need.datum
        if recipe.term is not None:
            address = self.address(need)
            uses = variables(address) if address else ((each, False) for each in recipe.term.variables)
            for variable, is_base in uses:
                if (source := self._source(recipe, variable)) is not None:
                    yield source, is_base and is_shadow
        elif not is_shadow or not isinstance(datum, Instruction):
            yield from ((each, False) for each in recipe.inputs)
            yield from ((each, False) for each in recipe.arguments)
        elif recipe.method in (Method.COPY, Method.MERGE):
            yield from ((each, True) for each in recipe.arguments)
            yield from ((each, isinstance(each.datum, Instruction)) for each in recipe.inputs)
        else:
            positions = [0] if recipe.method is Method.RELOAD else based_on(datum, self._calls) or []
            for position, operand in enumerate(datum.operands):
                yield self._wanted(operand, need.scope), position in positions
            if is_masked(datum):
                yield need, False


def addresses_of(plan: Plan, user: Instruction) -> list[Value]:
    """Return the operands whose shadows the reverse of an instruction accesses."""
    if user.opcode == "store":
        return [user.operands[1]]
    if (routine := plan.routines.get(user)) is not None:
        names = filter(routine.binding.in_memory.__contains__, (*routine.active, *routine.cleared))
        return [user.operands[routine.binding.positions[name]] for name in names]
    if user.opcode in ("load", "atomicrmw", "call", "invoke"):
        return [each for each in user.operands if each in plan.shadowed]
    return []
