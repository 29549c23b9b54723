"""The tape summaries of a program: one plan for each function and each context in which it is called.

Interfaces are found bottom up. Contexts then go down from the function that is differentiated, and plans
come back up. Each is made in a `Context` of its own, so none depends on what was asked before.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeVar

from tripcount.arith.budget import PER_LOOP
from tripcount.arith.context import Context, budget
from tripcount.arith.estimate import Estimate
from tripcount.arith.terms import ZERO
from tripcount.cache.body import Body
from tripcount.cache.derivatives import find_interface
from tripcount.cache.footprints import Footprint, Footprints
from tripcount.cache.forms import Forms
from tripcount.cache.inlining import InlineCost
from tripcount.cache.interface import CallContext, Interface
from tripcount.cache.needs import Size
from tripcount.cache.plan import Plan
from tripcount.cache.planner import Planner
from tripcount.cache.requests import Request
from tripcount.counts.analysis import Analysis
from tripcount.ir.model import Instruction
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
                    return self._finish(planner, inlined, lambda: program.summary(variant).names)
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
            return self._finish(planner, variant, lambda: solved()[1])

    @contextmanager
    def reopen(self, plan: Plan) -> Iterator[Planner]:
        """Analyse a plan's function afresh, in the plan's own variables."""
        analyse = partial(Analysis, plan.procedure, self._program.effects, plan.variant.assumed)
        with self._context():
            yield self._planner(self._body(plan.variant, analyse), lambda _: plan.request)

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
        return [each for each in self._called(variant).values() if isinstance(each, Variant)]

    def _body(self, variant: Variant, analyse: Callable[[], Analysis] | None = None) -> Body:
        program = self._program
        arguments = program.arguments(variant)
        analyse = analyse or partial(Analysis, arguments.procedure, program.effects, variant.assumed)
        _bottom_up(self._variants(variant), self._variants, self._interfaces, self._interface)
        callees = {
            call: each if isinstance(each, str) else self._interfaces[each]
            for call, each in self._called(variant).items()
        }
        return Body(arguments, program.effects, callees, analyse)

    def _finish(self, planner: Planner, variant: Variant, earlier: Callable[[], Names] | None = None) -> Plan:
        """Make the plan and name its variables. A quantity that `earlier` has too keeps its name."""
        everything = planner.request.keep_everything
        plan = planner.plan(variant, lambda context: self._plans[_Key(context, everything)])
        if not planner.body.is_analysed:
            return plan
        namer = Namer(planner.body.analysis.procedure, earlier() if earlier else None)
        namer.add_indices()
        namer.add(plan.bytes.variables)
        for field in sorted(plan.fields, key=lambda each: -each.weight):
            namer.add([field.content.variable] if isinstance(field.content, Size) else [])
            namer.add(field.slots.variables | field.offset.variables)
            namer.add(() if field.index is None else field.index.variables)
            if (portion := field.portion) is not None:
                namer.add(portion.estimate.variables | (portion.per_iteration or ZERO).variables)
        return replace(plan, names=namer.names())

    # Callees

    def _interface(self, variant: Variant) -> Interface | str:
        try:
            with self._context():
                return find_interface(self._body(variant), variant)
        except Exception as error:
            return _failure(error)

    def _footprint(self, callee: Interface) -> Footprint:
        def find(variant: Variant) -> Footprint:
            with self._context():
                body = self._body(variant)
                return Footprints(body, Forms(body), self._footprint).summary()

        def followed(variant: Variant) -> list[Variant]:
            return [each for each in self._variants(variant) if isinstance(self._interfaces[each], Interface)]

        _bottom_up([callee.variant], followed, self._footprints, find)
        return self._footprints[callee.variant]

    def _plan_callees(self, root: Planner) -> None:
        request = Request(keep_everything=root.request.keep_everything)
        started: dict[_Key, tuple[Context, Planner] | Exception] = {}

        def keys(planner: Planner) -> list[_Key]:
            return [_Key(context, request.keep_everything) for context in planner.contexts.values()]

        def start(key: _Key) -> list[_Key]:
            try:
                with self._context() as context:
                    planner = Planner(self._body(key.context.variant), request, key.context, self._footprint)
            except Exception as error:
                started[key] = error
                return []
            started[key] = context, planner
            return keys(planner)

        def finish(key: _Key) -> Plan:
            variant = key.context.variant
            try:
                if isinstance(found := started.pop(key), Exception):
                    raise found
                context, planner = found
                with context:
                    return self._finish(planner, variant)
            except Exception as error:
                reason = f"{variant.name} has no plan: {_failure(error)}"
                return Plan(variant, request, self._program.arguments(variant), Estimate.unknown(reason))

        _bottom_up(keys(root), start, self._plans, finish)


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
