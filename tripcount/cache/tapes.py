"""The tape summaries of a program: one plan for each function and each context in which it is called.

Interfaces are found bottom up. Contexts then go down from the function that is differentiated, and plans
come back up. Each is made in a `Context` of its own, so none depends on what was asked before.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeVar

from tripcount.arith.budget import PER_LOOP
from tripcount.arith.context import Context, budget
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.terms import ZERO, Var
from tripcount.cache.body import Body
from tripcount.cache.derivatives import find_interface
from tripcount.cache.footprints import Footprint, Footprints
from tripcount.cache.forms import Forms
from tripcount.cache.inlining import InlineCost
from tripcount.cache.interface import CallContext, Interface
from tripcount.cache.names import PlanNamer, Register
from tripcount.cache.needs import Size
from tripcount.cache.plan import Plan
from tripcount.cache.planner import Planner
from tripcount.cache.recursion import UNSETTLED, deeper_context, settled_interface, settled_plan
from tripcount.cache.requests import Request
from tripcount.counts.analysis import Analysis
from tripcount.counts.procedure import Procedure
from tripcount.ir.model import Instruction
from tripcount.scev.obstacles import TOO_LARGE
from tripcount.ssa.prepare import Inline
from tripcount.summaries.function import Variant
from tripcount.summaries.names import Namer, Names
from tripcount.summaries.program import Program
from tripcount.summaries.tree import doubt_about

K = TypeVar("K")
V = TypeVar("V")


@dataclass(frozen=True, slots=True)
class _Key:
    context: CallContext
    keep_everything: bool


class Tapes:
    """It keeps the summaries of tapes. Get it from `Program.locked`, and use it only under that lock."""

    def __init__(self, program: Program) -> None:
        self._program = program
        preparer = program.preparer
        self._cost = InlineCost(program.module, preparer.graph, preparer.obstacles, program.options.effort)
        self._callees: dict[Variant, dict[Instruction, Variant | str]] = {}
        self._inline: dict[tuple[str, bool], Inline] = {}
        self._interfaces: dict[Variant, Interface | str] = {}
        self._footprints: dict[Variant, Footprint] = {}
        self._plans: dict[_Key, Plan] = {}
        self._registers: dict[Variant, Register] = {}

    def plan(self, variant: Variant, request: Callable[[Body], Request], inline_all: bool = False) -> Plan:
        """Plan the function that is differentiated. `variant` is the one that its report is about."""
        program = self._program
        arguments = program.arguments(variant)
        has_calls = variant.inline is not Inline.ALL and arguments.procedure.prepared.skipped
        if has_calls and (inline_all or self._inlining(variant.name, False) is Inline.ALL):
            # An assumption about anything but arguments is in the variables of the other prepared function.
            assumed = tuple(fact for fact in variant.assumed if fact.variables <= arguments.inputs.keys())
            inlined = replace(variant, inline=Inline.ALL, assumed=assumed)
            with self._context():
                planner = self._planner(self._body(inlined), request)
                # Inlining is for a smaller size. Where there will be no size, it is worth only a little.
                if inline_all or not planner.has_unknown_calls or self._cost.is_slight(variant.name):
                    self._plan_callees(planner)
                    return self._finish(planner, inlined, variant, lambda: program.summary(variant).names)
        elif has_calls:
            plan = self._plan_as_reported(variant, request)
            # A summary merges all that pointers in memory lead to, so it may take a size for a float's bits.
            is_confused = plan.unknown and all(each.callee is None for each in plan.unknown)
            # A callee's size may also be too long a formula to be handed up.
            is_lost = is_confused or plan.bytes.reason == TOO_LARGE
            return (
                self.plan(variant, request, True)
                if is_lost and self._cost.is_bearable(variant.name)
                else plan
            )
        return self._plan_as_reported(variant, request)

    def _plan_as_reported(self, variant: Variant, request: Callable[[Body], Request]) -> Plan:
        """The plan goes on from the analysis that gives the report its counts and its names."""

        @cache
        def solved() -> tuple[Analysis, Names]:
            with self._program.replay(variant) as (analysis, namer):
                names = namer.names()
            budget().grant(PER_LOOP * len(analysis.flow.loops))
            return analysis, names

        with self._context():
            planner = self._planner(self._body(variant, lambda: solved()[0]), request)
            self._plan_callees(planner)
            return self._finish(planner, variant, variant, lambda: solved()[1])

    @contextmanager
    def reopen(self, plan: Plan) -> Iterator[Planner]:
        """Analyse a plan's function afresh, in the plan's own variables."""
        analyse = partial(Analysis, plan.procedure, self._program.effects, plan.variant.assumed)
        with self._context():
            yield self._planner(self._body(plan.variant, analyse), lambda _: plan.request)

    def namer(self, procedure: Procedure, earlier: Names, reported: Variant) -> Namer:
        """Go on from `earlier`, with names that the report about `reported` can list beside its others."""
        register = Register(lambda: self._program.tree(reported).names)
        return PlanNamer(procedure, earlier, self._registers.setdefault(reported, register))

    def _planner(self, body: Body, request: Callable[[Body], Request]) -> Planner:
        return Planner(body, request(body), None, self._footprint)

    def _context(self) -> Context:
        return Context(self._program.options.effort)

    # One function

    def _inlining(self, name: str, is_callee: bool) -> Inline:
        if (name, is_callee) not in self._inline:
            is_inlined = self._cost.is_cheap(name, is_callee) or self._cost.copies_an_argument(name)
            has_calls = self._program.preparer.graph.calls(self._program.module.functions[name])
            self._inline[name, is_callee] = Inline.ALL if is_inlined and has_calls else Inline.SMALL
        return self._inline[name, is_callee]

    def _called(self, variant: Variant) -> dict[Instruction, Variant | str]:
        """Return what each call that is left in the function runs, or why it is not followed."""
        if variant not in self._callees:
            procedure, found = self._program.arguments(variant).procedure, {}
            for call, callee in self._program.callees(variant).items():
                function = procedure.module.functions[call.callee_name]
                if isinstance(callee, Variant):
                    if function.variadic or any("byval" in each.attributes for each in function.arguments):
                        callee = "its arguments are copied, and it could not be inlined"
                    else:
                        inline = self._inlining(callee.name, True)
                        callee = doubt_about(procedure, call) or replace(callee, inline=inline)
                found[call] = callee
            self._callees[variant] = found
        return self._callees[variant]

    def _variants(self, variant: Variant) -> list[Variant]:
        """Return the other variants that a function calls."""
        return [
            each for each in self._called(variant).values() if isinstance(each, Variant) and each != variant
        ]

    def _body(
        self, variant: Variant, analyse: Callable[[], Analysis] | None = None, own: Interface | None = None
    ) -> Body:
        """`own` is a guess at the function's own interface, for the calls that it makes of itself."""
        program = self._program
        arguments = program.arguments(variant)
        analyse = analyse or partial(Analysis, arguments.procedure, program.effects, variant.assumed)
        called, guessed = self._called(variant), {variant: own} if own else {}
        wanted = [each for each in called.values() if isinstance(each, Variant) and each not in guessed]
        _bottom_up(wanted, self._variants, self._interfaces, self._interface)
        interfaces = {each: self._interfaces[each] for each in wanted} | guessed
        callees = {call: each if isinstance(each, str) else interfaces[each] for call, each in called.items()}
        return Body(arguments, program.effects, callees, analyse)

    def _finish(
        self,
        planner: Planner,
        variant: Variant,
        reported: Variant | None = None,
        earlier: Callable[[], Names] | None = None,
        unfinished: Callable[[CallContext], Plan] | None = None,
    ) -> Plan:
        """Make the plan and name its variables. A quantity that `earlier` has too keeps its name.

        The report that lists these names is about `reported`. `unfinished` stands in for the plans that are
        waiting for this one.
        """

        def plan_for(context: CallContext) -> Plan:
            key = _Key(context, planner.request.keep_everything)
            return unfinished(context) if unfinished and key not in self._plans else self._plans[key]

        plan = planner.plan(variant, plan_for)
        if not planner.body.is_analysed:
            return plan
        procedure = planner.body.analysis.procedure
        namer = self.namer(procedure, earlier(), reported) if earlier and reported else Namer(procedure)
        namer.add_indices()
        for group in _variables(plan):
            namer.add(group)
        return replace(plan, names=namer.names())

    # Callees

    def _interface(self, variant: Variant) -> Interface | str:
        def find(own: Interface | None = None) -> Interface | str:
            with self._context():
                return find_interface(self._body(variant, own=own), variant)

        try:
            return settled_interface(variant, find) if variant in self._called(variant).values() else find()
        except Exception as error:
            return _failure(error)

    def _footprint(self, callee: Interface) -> Footprint:
        def find(variant: Variant) -> Footprint:
            with self._context():
                body = self._body(variant)
                unbounded = Footprint(body.procedure.symbols, {})  # for the calls that it makes of itself
                return Footprints(
                    body,
                    Forms(body),
                    lambda each: unbounded if each.variant == variant else self._footprint(each),
                ).summary()

        def followed(variant: Variant) -> list[Variant]:
            return [each for each in self._variants(variant) if isinstance(self._interfaces[each], Interface)]

        _bottom_up([callee.variant], followed, self._footprints, find)
        return self._footprints[callee.variant]

    def _plan_callees(self, root: Planner) -> None:
        request = Request(keep_everything=root.request.keep_everything)
        started: dict[_Key, tuple[Context, Planner] | Exception] = {}
        shared: dict[_Key, _Key] = {}

        def keys(planner: Planner) -> list[_Key]:
            return [_Key(context, request.keep_everything) for context in planner.contexts.values()]

        def start(key: _Key) -> list[_Key]:
            try:
                with self._context() as context:
                    planner = Planner(self._body(key.context.variant), request, key.context, self._footprint)
            except Exception as error:
                started[key] = error
                return []
            if (deeper := deeper_context(key.context, planner.contexts.values())) is not None:
                shared[key] = replace(key, context=deeper)
                return [] if shared[key] in started else [shared[key]]
            started[key] = context, planner
            return [each for each in keys(planner) if each not in started]

        def finish(key: _Key) -> Plan:
            variant = key.context.variant
            if key in shared:
                return self._plans.get(shared[key]) or self._no_plan(variant, request, UNSETTLED)
            try:
                if isinstance(found := started.pop(key), Exception):
                    raise found
                context, planner = found
                with context:
                    return self._finish_callee(planner, key.context)
            except Exception as error:
                return self._no_plan(variant, request, _failure(error))

        _bottom_up(keys(root), start, self._plans, finish)

    def _finish_callee(self, planner: Planner, own: CallContext) -> Plan:
        """A function may call itself in its own context, but not in that of a caller that waits for it."""
        variant, request = own.variant, planner.request
        if not (calls := [call for call, context in planner.contexts.items() if context.variant == variant]):
            return self._finish(planner, variant)
        idle = Plan(variant, request, self._program.arguments(variant), Estimate(Kind.EXACT, ZERO))
        refusal = self._no_plan(variant, request, UNSETTLED)
        refusal = replace(refusal, unknown=dict.fromkeys(calls, refusal.bytes.reason or ""))

        def make(guess: Plan) -> Plan:
            return self._finish(
                planner, variant, unfinished=lambda context: guess if context == own else refusal
            )

        return settled_plan(idle, make) or refusal

    def _no_plan(self, variant: Variant, request: Request, why: str) -> Plan:
        reason = f"{variant.name} has no plan: {why}"
        return Plan(variant, request, self._program.arguments(variant), Estimate.unknown(reason))


def _bottom_up(
    roots: Iterable[K], needs: Callable[[K], list[K]], solved: dict[K, V], solve: Callable[[K], V]
) -> None:
    """Solve each key after those that it needs, which form no cycle. Python's stack does not grow."""
    pending = [(root, False) for root in roots]
    while pending:
        key, is_ready = pending.pop()
        if is_ready:
            solved[key] = solve(key)
        elif key not in solved:
            pending += [(key, True), *((each, False) for each in needs(key))]


def _failure(error: Exception) -> str:
    return f"its analysis failed with an internal {type(error).__name__}"


def _variables(plan: Plan) -> Iterator[Collection[Var]]:
    """Yield the variables of a plan in groups, from those that most deserve a plain name."""
    yield plan.bytes.variables
    for field in sorted(plan.fields, key=lambda each: -each.weight):
        yield [field.content.variable] if isinstance(field.content, Size) else []
        yield field.slots.variables | field.offset.variables
        yield () if field.index is None else field.index.variables
        if (portion := field.portion) is not None:
            each = portion.per_iteration or ZERO
            yield portion.estimate.variables | each.variables | portion.last.variables
