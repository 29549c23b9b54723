"""The order of the edits. LLVM reads the text again after each stage, so each has a verified model of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from tripcount.arith.context import Context
from tripcount.cfg.flow import Flow, NaturalLoop
from tripcount.cfg.returns import Returns
from tripcount.errors import InputError
from tripcount.ir.demangle import demangle
from tripcount.ir.model import Instruction, Location
from tripcount.ir.reader import read
from tripcount.ir.tokens import unquote
from tripcount.memory.alias import Aliasing
from tripcount.rewrite import aborts, enzyme, inlining, loops
from tripcount.rewrite.hoisting import Hoister
from tripcount.rewrite.limits import Limit, Limits
from tripcount.rewrite.outcomes import Action, Outcome, Rewrite
from tripcount.rewrite.planning import Plan, Planner
from tripcount.rewrite.statements import local
from tripcount.rewrite.text import CannotEditError, FunctionText, ModuleText
from tripcount.summaries.function import Variant
from tripcount.summaries.program import Program

_FLAG_COMMENT = (
    f"; tripcount: pass {enzyme.MAX_CACHE} to Enzyme, or it grows the caches of bounded loops by realloc.\n"
)
_INLINING_ROUNDS = 12


Expectation = Callable[[Program, str], Variant]


def rewrite_for_enzyme(text: str, program: Program, roots: Sequence[str], expect: Expectation) -> Rewrite:
    """Rewrite the functions `roots` and all that they call. `program` has the model of `text`.

    `expect` gives a root with the user's options applied to it.
    """
    return _Driver(text, program, roots, expect).run()


class _Driver:
    def __init__(self, text: str, program: Program, roots: Sequence[str], expect: Expectation) -> None:
        module = program.module
        self._roots, self._expect = roots, expect
        self._text, self._program = ModuleText(text, module), program
        self._outcomes: list[Outcome] = []
        self._skipped: dict[str, str] = {}
        for name in self._scope():
            function = self._text.function(name)
            if function.is_rewritten:
                self._skipped[name] = "it has been rewritten before"
            elif Returns(module).calls_setjmp(function.function):
                self._skipped[name] = "it calls setjmp"
            elif function.obstacle:
                self._skipped[name] = function.obstacle

    def run(self) -> Rewrite:
        for last in reversed(range(_INLINING_ROUNDS)):
            refusals = list(self._inline())
            if not self._read_again() or not last:
                self._outcomes += refusals
                break
        for name in self._editable():
            self._expose_aborts(self._text.function(name))
        self._read_again()
        for name in self._scope():
            self._rewrite_loops(name)
        self._read_again()
        text = self._text.text
        if any(each.action is Action.BOUNDED for each in self._outcomes) and _FLAG_COMMENT not in text:
            text = _FLAG_COMMENT + text
        order = {name: at for at, name in enumerate(self._program.module.defined)}
        outcomes = sorted(self._outcomes, key=lambda each: order[each.function])
        return Rewrite(text, tuple(outcomes), (enzyme.MAX_CACHE,) if _FLAG_COMMENT in text else ())

    def _read_again(self) -> bool:
        """Bring the model up to date with the text, and say whether that had changed."""
        if (text := str(self._text)) == self._text.text:
            return False
        try:
            module = read(text.encode(), self._program.module.file)
        except InputError as error:
            raise RuntimeError(f"the rewritten module is not valid: {error.cause}") from error
        self._text, self._program = ModuleText(text, module), Program(module, self._program.options)
        return True

    def _calls(self, flow: Flow) -> list[Instruction]:
        """Return the calls of defined functions that a run can make before it returns."""
        returning = flow.leading_to_return
        return [call for call in self._program.preparer.graph.calls(flow.function) if call.block in returning]

    def _scope(self) -> list[str]:
        """Return the functions with loops, or with callees that have some, that Enzyme differentiates."""
        module, graph = self._program.module, self._program.preparer.graph
        found = list(dict.fromkeys(self._roots))
        for name in found:
            callees = dict.fromkeys(call.callee_name for call in self._calls(Flow(module.functions[name])))
            found += [callee for callee in callees if callee not in found]
        return [name for name in found if graph.reaches_loop(name)]

    def _editable(self) -> list[str]:
        return [name for name in self._scope() if name not in self._skipped]

    def _aliasing(self, name: str) -> Aliasing:
        module = self._program.module
        return Aliasing(module, Flow(module.functions[name]), self._program.effects)

    def _inline(self) -> Iterator[Outcome]:
        """Inline one level of calls in loops, and yield those that must stay.

        A function that has been edited has no true model until the next round, so it is not copied before.
        """
        preparer, edited = self._program.preparer, set[str]()
        for name in self._editable():
            aliasing, caller = self._aliasing(name), self._text.function(name)
            calls = [
                (call, caller.place_of(call))
                for call in self._calls(aliasing.flow)
                if call.block in aliasing.flow.loop_of
                and preparer.graph.reaches_loop(call.callee_name)
                and call.callee_name not in edited
            ]
            for call, place in reversed(calls):  # so that the earlier calls of a block keep their places
                callee, block = self._text.function(call.callee_name), call.block or ""
                what = f"the call of {demangle(call.callee_name)}"
                try:
                    if reason := preparer.obstacles.of_call(call) or self._skipped.get(call.callee_name):
                        raise CannotEditError(reason)
                    if preparer.graph.is_recursive(call.callee_name):
                        raise CannotEditError("it is recursive")
                    if place is None:
                        raise CannotEditError("it is called through a cast")
                    inlining.check_inlinable(caller, callee, call, aliasing)
                    with caller.transaction():
                        inlining.inline(caller, callee, local(block), place)
                except CannotEditError as error:
                    yield Outcome(
                        name, block, Action.UNCHANGED, f"{what} stays, since {error}", call.location
                    )
                else:
                    self._outcomes.append(Outcome(name, block, Action.INLINED, what, call.location))
                    edited.add(name)

    def _expose_aborts(self, text: FunctionText) -> None:
        name = text.function.name
        for block, callee in aborts.end_at_fatal_calls(text, Returns(self._program.module)):
            self._outcomes.append(Outcome(name, block, Action.ABORTS, f"{demangle(callee)} does not return"))
        for source, target in aborts.entries_of_doomed_cycles(text):
            try:
                with text.transaction():
                    action, detail = Action.ABORTS, f"moved to {aborts.outline(text, source, target)}"
            except CannotEditError as error:
                action, detail = Action.UNCHANGED, f"Enzyme cannot see that it never returns, and {error}"
            self._outcomes.append(Outcome(name, unquote(target[1:]), action, detail))

    def _rewrite_loops(self, name: str) -> None:
        program, aliasing = self._program, self._aliasing(name)
        if name in self._skipped:
            reason = f"its function is left alone: {self._skipped[name]}"
            plans = [Plan(loop, Action.UNCHANGED, reason) for loop in aliasing.flow.loops]
        else:
            is_callee = name not in self._roots
            expected = Variant(name, None) if is_callee else self._expect(program, name)
            with Context(program.options.effort):
                planner = Planner(aliasing, program, expected, is_callee=is_callee)
                plans = [planner.plan(loop) for loop in aliasing.flow.loops]
                plans = _carry_out(self._text.function(name), planner, plans)
        self._outcomes += [
            Outcome(name, plan.loop.header, plan.action, plan.detail, _location(aliasing.flow, plan.loop))
            for plan in plans
        ]


def _carry_out(text: FunctionText, planner: Planner, plans: list[Plan]) -> list[Plan]:
    """Make the edits, and return the plans with those that failed changed to say why.

    The limits come first, while the text still has the blocks that they were planned for. Inner loops come
    before outer ones, so that a copy of an outer loop has rewritten loops in it.
    """
    counters = loops.Counters(text)
    limits = Limits(text, Hoister(text, planner.hoisting), counters)
    done = {plan.loop: plan for plan in plans}
    written: dict[NaturalLoop, Limit] = {}

    @contextmanager
    def attempt(plan: Plan) -> Iterator[None]:
        try:
            yield
        except CannotEditError as error:
            done[plan.loop] = Plan(plan.loop, Action.UNCHANGED, str(error))

    for plan in plans:
        if plan.count is not None:
            # What a failure leaves behind is unused code, which later limits may share.
            with attempt(plan):
                smaller = limits.write(plan.smaller).value if plan.smaller else "0"
                written[plan.loop] = limits.write(plan.count, otherwise=smaller)
    for plan in (plan for plan in reversed(plans) if plan.loop in written):
        header, limit = local(plan.loop.header), written[plan.loop]
        with attempt(plan), text.transaction():
            if plan.action is Action.BOUNDED:
                loops.bound(text, header, counters.of(header), limit.value, is_plain=plan.is_plain)
            else:
                is_certain = limit.always_holds and plan.is_left_at_count
                loops.count_exactly(
                    text,
                    header,
                    counters.of(header),
                    limit.value,
                    is_certain=is_certain,
                    had_one_test=plan.has_one_test,
                )
    return list(done.values())


def _location(flow: Flow, loop: NaturalLoop) -> Location | None:
    return next(filter(None, map(flow.function.loop_locations.get, loop.latches)), None)
