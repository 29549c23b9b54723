"""The planning of one function: activity, needs, recipes, the cut and the layout, in that order."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.fold import both
from tripcount.arith.terms import TRUE, ZERO
from tripcount.cache.activity import Activity
from tripcount.cache.body import Body
from tripcount.cache.calls import assumptions_for, context_of
from tripcount.cache.control import enclosing
from tripcount.cache.costs import Costs
from tripcount.cache.cut import cheapest_cut
from tripcount.cache.derivatives import pointers_in
from tripcount.cache.footprints import Footprint, Footprints, NoAlias
from tripcount.cache.forms import Forms
from tripcount.cache.graph import Graph, Use, explore, find_uses
from tripcount.cache.interface import CallContext, Interface, actuals
from tripcount.cache.layout import Kept, Layout, Run
from tripcount.cache.loads import Loads
from tripcount.cache.methods import Method, Premises, Recipe
from tripcount.cache.needs import Choice, Datum, Demand, Need, Operand, block_of, find_demands, need_of
from tripcount.cache.pairs import Pairs
from tripcount.cache.plan import Field, Plan
from tripcount.cache.recipes import Recipes
from tripcount.cache.regions import describe
from tripcount.cache.requests import Request, plain_name
from tripcount.cache.rows import Row, Rows
from tripcount.cache.rules import holds_floats
from tripcount.cfg.returns import Returns
from tripcount.cfg.success import is_numba_function
from tripcount.errors import InputError
from tripcount.ir.demangle import demangle
from tripcount.ir.model import VOID, Argument, Instruction, Value
from tripcount.scev.obstacles import quote
from tripcount.summaries.function import Variant

_REQUESTED = "it is kept by request"


class Planner:
    """Making a planner finds the context of each call. `plan` then takes the callees' plans for those."""

    def __init__(
        self,
        body: Body,
        request: Request,
        context: CallContext | None,
        footprint_of: Callable[[Interface], Footprint],
    ) -> None:
        """A callee has a `context`, and of the request only `keep_everything` applies to it."""
        self.body, self.request, self._context, self._control = body, request, context, body.control
        forms = Forms(body)
        self.footprints = Footprints(body, forms, footprint_of)
        self._activity = Activity(body, context or request.active)
        self._costs = Costs(body)
        self._loads = Loads(body, forms, request.no_overlap, context)
        self.recipe_for = Recipes(body, forms, self._loads)
        self._rows = Rows(body, forms, self._loads, self._costs, self.recipe_for, request.by_steps)
        self._members: dict[Need, Row] = {}  # those that may be kept in a row
        contexts = {call: context_of(body, self._activity, self._loads, call) for call in body.followed}
        self.contexts = {call: found for call, found in contexts.items() if found is not None}

    @property
    def has_unknown_calls(self) -> bool:
        return bool(self._activity.without_rule)

    def plan(self, variant: Variant, plan_for: Callable[[CallContext], Plan]) -> Plan:
        """Make the plan, given those of the callees. Its variables are not named yet."""
        body, activity = self.body, self._activity
        every = {call: plan_for(context) for call, context in self.contexts.items()}
        callees = {call: each for call, each in every.items() if each.work or each.bytes.term is None}
        work = [
            each
            for each in self._control.instructions
            if each in callees or (each not in body.followed and activity.has_work(each))
        ]
        unknown = {each: self._why_unknown(each) for each in activity.without_rule}
        unknown |= {call: why for callee in callees.values() for call, why in callee.unknown.items()}
        plan = Plan(
            variant,
            self.request,
            body.arguments,
            Estimate(Kind.EXACT, ZERO),
            routines=MappingProxyType({each: found for each in work if (found := activity.routine(each))}),
            work=frozenset(work),
            active=frozenset(
                filter(activity.is_active, (*body.function.arguments, *self._control.instructions))
            ),
            shadowed=frozenset(
                p for each in work for p in pointers_in(each.operands) if activity.is_active_memory(p)
            ),
            unknown=MappingProxyType(unknown),
        )
        if (reason := self._why_reentered()) is not None:
            return replace(plan, bytes=Estimate.unknown(reason))
        if unknown and self._context is not None:  # no caller has a size, whatever this function keeps
            return replace(plan, bytes=_without_size(unknown))
        if irreducible := [block for block in self._control.blocks if block in body.flow.in_irreducible]:
            reason = f"{irreducible[0]} is in an irreducible cycle, which has no iterations to number"
            return replace(plan, bytes=Estimate.unknown(reason)) if work else plan
        demands, arguments = find_demands(
            self._control, activity, work, {call: each.arguments for call, each in callees.items()}
        )
        kept, recipes = self._choose(demands)
        pairs = Pairs(body, replace(plan, recipes=recipes), callees, self._context is None)
        kept += list(pairs.seconds(kept))
        layout = Layout(body, self._costs, self.request.by_steps)
        conditions = [recipe.condition for recipe in recipes.values() if recipe.condition is not TRUE]
        recursive = [call for call in callees if self.contexts[call] == self._context]
        fields, size = layout.arrange(kept, callees, recursive, both(*conditions))
        assumed = list(dict.fromkeys(self._assumed(kept, recipes, callees))) if self._context is None else []
        objects = activity.taken_as_apart if self._context is None and self.request.active is not None else []
        plan = replace(plan, apart=self.footprints.named_pairs(assumed, objects))
        if unknown:
            size = _without_size(unknown)
        elif size.term is not None:
            plan = replace(plan, separation=(separation := self.footprints.apart(assumed, objects)))
            size = replace(size, condition=both(size.condition, *conditions, separation))
        if self._context is not None:
            formals, roles = body.function.arguments, pairs.roles
            plan = replace(
                plan,
                shadows=frozenset(filter(roles.shadows.__contains__, formals)),
                primals=frozenset(filter(roles.primals.__contains__, formals)).union(
                    self._arguments({}, fields)
                ),
            )
        data = [*(each.need.datum for each in kept), *(need.datum for need in recipes)]
        replicas = self.recipe_for.book.replicas
        sized = dict.fromkeys(loop for each in fields if each.slots.term for loop in enclosing(each.scope))
        values = [each.call if isinstance(each, Choice | Operand) else each for each in data]
        return replace(
            plan,
            bytes=size,
            fields=tuple(fields),
            recipes=MappingProxyType(recipes),
            calls=MappingProxyType(layout.calls),
            replicas=MappingProxyType(
                {v: replicas[v] for v in data if isinstance(v, Instruction) and v in replicas}
            ),
            arguments=frozenset((*arguments, *self._arguments(recipes, fields))),
            reloaded=frozenset(self._reloaded(recipes, callees)),
            labels=MappingProxyType({v: plain_name(body, v) for v in values if isinstance(v, Instruction)}),
            types=MappingProxyType({need.datum: self._costs.type_of(need.datum) for need in recipes}),
            assumptions=tuple(dict.fromkeys(self._assumptions(assumed, every, unknown))),
            may_run_on=not all(map(body.analysis.is_sure_to_end, sized)),
            weight=sum(each.weight for each in fields),
        )

    def _why_reentered(self) -> str | None:
        """Say how control may come back unseen. What leads to a `longjmp` seems doomed, and shows no work."""
        function, returns = self.body.function, Returns(self.body.module)
        if "presplitcoroutine" in function.attributes:
            return "the function is a coroutine, which goes on after it has returned"
        for call in function.instructions:
            if call.callee is not None and returns.returns_twice(call):
                return f"{quote(call)} may return twice, so code may run again outside any loop"
        return None

    def _why_unknown(self, instruction: Instruction) -> str:
        name = demangle(instruction.callee_name)
        place = f" at {instruction.location}" if instruction.location else ""
        callee = "" if self._context is None else f" in {demangle(self.body.function.name)}"
        place = callee + place
        if instruction in self.body.refused:
            return f"the active call of {name}{place} is not followed: {self.body.refused[instruction]}"
        if instruction in self.body.followed:
            return f"the active call of {name}{place} passes the bits of a float as a pointer"
        if (
            not holds_floats(instruction.type)
            and instruction.type != VOID
            and (not name or self.body.calls.known(instruction))
        ):
            return f"{quote(instruction)}{callee} may handle a float's bits, and has no derivative rule"
        if self.body.calls.writes_foreign_stream(instruction):
            return f"the active call of {name}{place} writes to a stream that may run the program's own code"
        if name:
            return f"the active call of {name}{place} has no body and no derivative rule"
        return f"{quote(instruction)}{callee} is active and has no derivative rule"

    # Keep or recompute

    def _choose(self, demands: list[Demand]) -> tuple[list[Kept], dict[Need, Recipe]]:
        graph = self._explore(demands)
        reached = {need.datum for need in graph.order}
        if unneeded := sorted(self.request.keep - reached, key=self._control.rank.__getitem__):
            demands = demands + [self._requested(value) for value in unneeded]
            graph = self._explore(demands)
        forced = [need for need in graph.order if need.datum in self.request.keep]
        wanted = {*(demand.need for demand in demands), *forced}
        rows = {row.need: row.weight for row in self._members.values()}

        def cost(need: Need) -> int:
            return rows.get(need) or self._costs(need)

        chosen = cheapest_cut(graph, wanted, cost, self._barred(graph)).union(forced)
        uses = find_uses(self._control, graph, demands, chosen)
        uses |= {
            need: Use(block_of(need.datum), self._requested(need.datum))
            for need in forced
            if need not in uses
        }
        used = [need for need in graph.order if need in uses and need not in rows]
        kept = {
            need: self._kept(graph, need, uses[need], chosen)
            for need in used
            if need in chosen or need in self._members
        }
        return list(kept.values()), {need: graph.recipes[need] for need in used if need not in kept}

    def _kept(self, graph: Graph, need: Need, use: Use, chosen: Container[Need]) -> Kept:
        indirectly = "" if use.demand.need.datum == need.datum else ", by way of what is recomputed from it"
        kept = Kept(need, use.block, use.demand.why + indirectly, self._why_kept(graph, need))
        if need in chosen:
            return self._with_home(kept)
        assert isinstance(need.datum, Instruction)
        row = self._members[need]
        return replace(kept, run=row, assumed=row.assumed.get(need.datum, ()))

    def _why_kept(self, graph: Graph, need: Need) -> str:
        origin = need
        while origin not in self._members and origin not in graph.obstacles:
            origin = next(each for each in graph.inputs(origin) if each in graph.origins)
        why = graph.obstacles.get(origin) or self.recipe_for(origin)
        why = why if isinstance(why, str) else "it has a lane of the iteration before"
        if (datum := origin.datum) == need.datum:
            return why
        source = quote(datum) if isinstance(datum, Instruction) else f"the course of {block_of(datum)}"
        return f"it is the cheapest to keep of what comes from {source}, which is lost: {why}"

    def _with_home(self, kept: Kept) -> Kept:
        """An array that a loop hands to a routine again and again, unchanged, is kept once for each visit."""
        if not isinstance(operand := kept.need.datum, Operand):
            return kept
        operands = self.recipe_for.operands
        home = operands.home(operand, not self.request.by_steps)
        assumed = operands.assumptions(operand, operands.writers_within(operand, home) or ())
        return replace(kept, run=Run(home, operands.scalars(operand)), assumed=assumed)

    def _requested(self, datum: Datum) -> Demand:
        block = block_of(datum)
        return Demand(need_of(self._control, datum, self._control.scope(block)), block, _REQUESTED)

    def _explore(self, demands: list[Demand]) -> Graph:
        request, wanted = self.request, dict.fromkeys(demand.need for demand in demands)

        rows: set[Need] = set()

        def recipe_for(need: Need) -> Recipe | str:
            if need.datum in request.keep:
                return _REQUESTED
            if request.keep_everything and need in wanted and need.datum not in request.recompute:
                return "everything is kept by request"
            if need in rows:
                return "it is a row"
            if need.datum not in request.recompute and (row := self._rows.of(need)):
                self._members[need] = row
                rows.add(row.need)
                return Recipe(Method.COPY, (row.need,))
            return self.recipe_for(need)

        return explore(wanted, recipe_for)

    def _barred(self, graph: Graph) -> set[Need]:
        barred = [need for need in graph.order if need.datum in self.request.recompute]
        for need in barred:
            if need in graph.obstacles and isinstance(need.datum, Instruction):
                cause = f"cannot recompute {quote(need.datum)}: {graph.obstacles[need]}"
                raise InputError(cause, self.body.module.file)
        return {*barred, *(need for need in graph.order if need.datum in self.recipe_for.book.replicas)}

    # What the reverse pass relies on

    def _arguments(self, recipes: Mapping[Need, Recipe], fields: Sequence[Field]) -> Iterator[Argument]:
        terms = [recipe.term for recipe in recipes.values()]
        terms += [term for each in fields for term in (each.index, each.offset.term)]
        for variable in {variable for term in terms if term is not None for variable in term.variables}:
            if isinstance(value := self.body.analysis.symbols[variable].value, Argument):
                yield value
        yield from (argument for recipe in recipes.values() for argument in recipe.arguments)

    def _reloaded(self, recipes: Mapping[Need, Recipe], callees: Mapping[Instruction, Plan]) -> list[Value]:
        pointers = [pointer for each in self._premises(recipes) for pointer in each.reloaded]
        pointers += [
            p for call, each in callees.items() for port in each.reloaded for p in actuals(call, port)
        ]
        return [port for pointer in pointers for port in self.body.regions.ports(pointer)]

    def _premises(self, recipes: Mapping[Need, Recipe]) -> list[Premises]:
        return list(filter(None, map(self.recipe_for.book.premises.get, recipes)))

    def _assumed(
        self, kept: Sequence[Kept], recipes: Mapping[Need, Recipe], callees: Mapping[Instruction, Plan]
    ) -> Iterator[NoAlias]:
        """The function at the top states its callees' assumptions too, since it knows the buffers."""
        yield from (assumption for each in self._premises(recipes) for assumption in each.assumed)
        yield from (assumption for each in kept for assumption in each.assumed)
        for call, callee in callees.items():
            for port in self.body.followed[call].reads:
                if port in callee.reloaded:
                    yield from assumptions_for(self.body, self._loads, call, self.contexts[call], port)

    def _assumptions(
        self,
        assumed: Sequence[NoAlias],
        callees: Mapping[Instruction, Plan],
        unknown: Mapping[Instruction, str],
    ) -> Iterator[str]:
        body, activity = self.body, self._activity

        def buffers(pointers: list[Value]) -> str:
            names = body.procedure.hints.names
            roots = (root for pointer in pointers for root in body.regions.of(pointer))
            return " or ".join(dict.fromkeys(names.get(getattr(r, "name", ""), describe(r)) for r in roots))

        for each in assumed:
            writes = (each.written,) if each.written else body.aliasing.written(each.writer) or ()
            written = buffers([access.pointer for access in writes])
            yield f"what is read from {buffers([each.read.pointer])} is apart from {written}"
        if self.request.active is not None:
            yield "buffers that are not named as active overlap none that is, or that becomes active"
        elif not is_numba_function(body.function) and (plain := activity.taken_as_integers):
            place = f" of {demangle(body.function.name)}" if self._context else ""
            yield f"no floats are in {buffers(plain)}{place}, where only integers are seen"
        yield from (assumption for callee in callees.values() for assumption in callee.assumptions)
        if self._context is None:
            active = {call.callee_name or quote(call) for call in unknown}
            constant = [call.callee_name or quote(call) for call in activity.taken_as_constant]
            constant += [
                name for each in body.followed.values() for name in each.foreign if name not in active
            ]
            yield from (f"{name} is handed nothing active, so it has no derivative" for name in constant)


def _without_size(unknown: Mapping[Instruction, str]) -> Estimate:
    """The reason gives the first few causes. `Plan.unknown` has them all."""
    return Estimate.unknown("; ".join(list(dict.fromkeys(unknown.values()))[:3]))
