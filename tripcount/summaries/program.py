"""A module with the user's options, and the summaries of its functions."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from tripcount.arith.context import Context
from tripcount.cfg.doom import find_doom
from tripcount.cfg.flow import Flow
from tripcount.cfg.returns import Returns
from tripcount.cfg.success import success_values
from tripcount.counts.analysis import Analysis
from tripcount.counts.procedure import Procedure
from tripcount.ir.model import InlineAssembly, Instruction, Module
from tripcount.scev.symbols import NO_HINTS, Hints
from tripcount.ssa.draft import CALLS_SETJMP, THROUGH_POINTER
from tripcount.ssa.prepare import Inline, Preparer
from tripcount.summaries.function import FunctionSummary, Variant, summarize
from tripcount.summaries.names import Namer, Names
from tripcount.summaries.tree import CallTree, call_tree

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Options:
    success: int | None = None
    ignore_exits: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()
    effort: float = 1
    hints: Hints = NO_HINTS


class Program:
    """Threads may share it. Each answer is worked out once, under a lock, and never changes.

    Every function has a context and a budget of its own, so no answer depends on what was asked before.
    """

    def __init__(self, module: Module, options: Options) -> None:
        self.module, self.options = module, options
        self._returns = Returns(module)
        self.preparer = Preparer(module, self._returns)
        self.effects = self.preparer.effects
        self._lock = threading.RLock()
        self._arguments: dict[Variant, Names] = {}
        self._summaries: dict[Variant, FunctionSummary] = {}
        self._trees: dict[Variant, CallTree] = {}
        self._failures: dict[Variant, str] = {}
        self._later: dict[object, Any] = {}
        # The analyses of functions whose calls have not been asked about yet.
        self._suspended: dict[Variant, tuple[Context, Analysis]] = {}

    def variant(self, name: str, inline: Inline = Inline.SMALL) -> Variant:
        """Return the function as the user's options have it. They do not apply to it as a callee."""
        function, options = self.module.functions[name], self.options
        ignored = frozenset(label for label in options.ignore_exits if label in function.blocks)
        return Variant(name, success_values(function, options.success), ignored, options.hints, inline)

    def arguments(self, variant: Variant) -> Names:
        """Return the prepared function with the names of its arguments. No loop is analysed."""
        variant = replace(variant, assumed=()) if variant.assumed else variant
        with self._lock:
            if variant not in self._arguments:
                prepared = self.preparer.prepare(variant.name, variant.inline)
                flow = Flow(prepared.function)
                doom = find_doom(flow, self._returns, variant.success, variant.ignored)
                procedure = Procedure.of(self.module, prepared, flow, doom, variant.hints)
                self._arguments[variant] = Namer(procedure).names()
            return self._arguments[variant]

    def summary(self, variant: Variant) -> FunctionSummary:
        with self._lock:
            if variant not in self._summaries:
                start = self.arguments(variant)
                if not start.procedure.flow.loops:
                    self._summaries[variant] = FunctionSummary(self.start(variant), {})
                    return self._summaries[variant]
                context, analysis, self._summaries[variant] = self._solve(variant)
                callees = (call.callee_name for call in start.procedure.prepared.skipped)
                if variant.inline is Inline.SMALL and any(map(self.preparer.graph.reaches_loop, callees)):
                    self._suspended[variant] = context, analysis
                else:
                    analysis.release()
            return self._summaries[variant]

    @contextmanager
    def replay(self, variant: Variant) -> Iterator[tuple[Analysis, Namer]]:
        """Solve the function again as it was solved for its summary, for questions about the working."""
        with self._lock:
            context, analysis, summary = self._solve(variant)
            with context:
                yield analysis, Namer(analysis.procedure, summary.names)

    @contextmanager
    def locked(self, make: Callable[[Program], T]) -> Iterator[T]:
        """Give the program's one `make(program)`, in which a later layer keeps summaries of its own."""
        with self._lock:
            if make not in self._later:
                self._later[make] = make(self)
            yield self._later[make]

    def start(self, variant: Variant) -> Names:
        """Return the procedure and the names that an analysis of `variant` starts from.

        An assumption about anything but arguments is in variables of the summary that lacks it.
        """
        names = self.arguments(variant)
        if all(variable in names.inputs for fact in variant.assumed for variable in fact.variables):
            return names
        return self.summary(replace(variant, assumed=())).names

    def _solve(self, variant: Variant) -> tuple[Context, Analysis, FunctionSummary]:
        names = self.start(variant)
        with Context(self.options.effort) as context:
            analysis = Analysis(names.procedure, self.effects, variant.assumed)
            return context, analysis, summarize(analysis, names, variant.inline is Inline.SMALL)

    # Calls

    def tree(self, root: Variant) -> CallTree:
        """Callees are solved first. One whose analysis fails is left unseen, and the others go on."""
        with self._lock:
            pending = [root]
            while pending:
                variant = pending[-1]
                try:
                    if variant in self._trees or (variant in self._failures and len(pending) > 1):
                        pending.pop()
                    elif missing := self._unsolved_callees(variant):
                        pending += reversed(missing)
                    else:
                        self._trees[variant] = self._tree(variant)
                except Exception as error:
                    if len(pending) == 1:
                        raise
                    self._failures[variant] = f"its analysis failed with an internal {type(error).__name__}"
            return self._trees[root]

    def _unsolved_callees(self, variant: Variant) -> list[Variant]:
        wanted = [each for each in self._callees(variant).values() if isinstance(each, Variant)]
        wanted = [each for each in wanted if each != variant]
        return [
            each for each in dict.fromkeys(wanted) if each not in self._trees and each not in self._failures
        ]

    def _callees(self, variant: Variant) -> dict[Instruction, Variant | str]:
        """A function with everything inlined lists no loops of the callees that are left."""
        found = self.callees(variant)
        skipped = self.arguments(variant).procedure.prepared.skipped
        return {call: skipped[call].reason for call in found} if variant.inline is Inline.ALL else found

    def callees(self, variant: Variant) -> dict[Instruction, Variant | str]:
        """Return, in program order, what each call runs, or why it is not followed."""
        procedure = self.arguments(variant).procedure
        skipped, position = procedure.prepared.skipped, procedure.flow.position
        calls = sorted(
            (call for call in skipped if call.block in position), key=lambda c: position[c.block or ""]
        )
        if calls and self._returns.calls_setjmp(procedure.function):
            return dict.fromkeys(calls, CALLS_SETJMP.reason)
        # The call graph does not have a call that was found to be direct later, so it may be recursive.
        return {
            call: THROUGH_POINTER.reason
            if skipped[call].reason == THROUGH_POINTER.reason
            else self.preparer.obstacles.of_call(call) or self._callee(procedure, call)
            for call in calls
        }

    def _callee(self, procedure: Procedure, call: Instruction) -> Variant:
        """A callee's own idea of success serves only where the caller accepts nothing else."""
        if self.preparer.graph.is_recursive(call.callee_name):
            return Variant(call.callee_name, None)  # so that all its activations have one summary
        usual = success_values(self.module.functions[call.callee_name], None)
        accepted = procedure.doom.results.get(call)
        return Variant(
            call.callee_name, usual if usual and accepted and accepted & usual == accepted else None
        )

    def _tree(self, variant: Variant) -> CallTree:
        summary = self.summary(variant)
        called = self._callees(variant)
        recursive = [call for call, each in called.items() if each == variant]
        callees = {
            call: each if isinstance(each, str) else self._as_callee(each)
            for call, each in called.items()
            if call not in recursive
        }
        callees |= self._indirect_calls(summary.procedure)
        context, analysis = self._suspended.pop(variant, None) or (Context(self.options.effort), None)
        is_needed = recursive or any(getattr(each, "loops", ()) for each in callees.values())
        if analysis is None and summary.loops and is_needed:
            context, analysis, _ = self._solve(variant)  # an earlier attempt failed, and used it up
        fresh = partial(Analysis, summary.procedure, self.effects, variant.assumed)
        with context:
            analyse = fresh if analysis is None else lambda: analysis
            tree = call_tree(variant, summary, callees, recursive, analyse)
        if analysis is not None:
            analysis.release()
        return tree

    def _indirect_calls(self, procedure: Procedure) -> dict[Instruction, str]:
        """Return the calls that name no function, and so may run any loops, each with the reason."""
        found, blocks = {}, procedure.function.blocks
        for call in (each for label in procedure.flow.order for each in blocks[label].instructions):
            if call.callee is None or isinstance(call.callee, InlineAssembly):
                continue
            if call.callee_name in self.module.aliases:
                found[call] = "it is an alias or an ifunc"
            elif not call.callee_name and self.effects.calls.operation(call) is None:
                found[call] = THROUGH_POINTER.reason
        return found

    def _as_callee(self, variant: Variant) -> CallTree | str:
        tree = self._trees.get(variant)
        return self._failures[variant] if tree is None else tree.as_callee or tree
