"""The compiler pipeline for the user's functions: theirs, with a lowering that marks loops."""

from __future__ import annotations

from functools import cache
from typing import Any

from tripcount.kernels.earlier import assignments, hide_settings
from tripcount.kernels.internals import (
    FunctionPass,
    build_definitions,
    dispatcher,
    ir,
    register_pass,
    typed_passes,
    types,
    untyped_passes,
)
from tripcount.kernels.literals import NestedLists
from tripcount.kernels.lowering import WHILE_TESTS, MarkingLower
from tripcount.kernels.parallel import IS_PARALLEL, ParallelLoops, serial_options


class NeedsObjectMode(Exception):
    """Raised with the name of a function that hands work to the interpreter."""


@register_pass(mutates_CFG=True, analysis_only=False)
class MarkingLowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "tripcount_lowering"
    lowering_class = MarkingLower

    def run_pass(self, state: Any) -> Any:
        function = state.func_id.func
        for earlier in filter(None, [_earlier(state), *getattr(function, "as_overload", ())]):
            earlier.check(state.func_ir.blocks, function.__name__)
        state.library = state.library or state.targetctx.codegen().create_library(state.func_id.func_qualname)
        state.library.was_compiled = _was_compiled(state)
        return super().run_pass(state)


def _was_compiled(state: Any) -> bool:
    return bool(_earlier(state) or getattr(state.func_id.func, "as_overload", ()))


def _earlier(state: Any) -> Any:
    return getattr(state.func_id.func, "earlier", {}).get(state.args)


@register_pass(mutates_CFG=False, analysis_only=False)
class UseCopies(FunctionPass):  # type: ignore[misc]
    """Puts in place what globals stand for, before Numba inlines the functions marked `inline="always"`."""

    _name = "tripcount_use_copies"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_id.func
        tests = state.metadata[WHILE_TESTS] = list(getattr(function, "while_tests", ()))
        if earlier := _earlier(state):
            earlier.restore(state.func_ir.blocks)
            state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        for source in (step.value for step in assignments(state.func_ir.blocks)):
            if not isinstance(source, ir.Global | ir.FreeVar | ir.Const):
                continue
            if isinstance(source.value, dispatcher.LiftedWith):
                raise NeedsObjectMode(state.func_id.func_name)
            if _is_inlined(source.value):
                source.value = state.typingctx.private_type(types.Dispatcher(source.value)).dispatcher
                tests += getattr(source.value, "while_tests", ())
        return False


@register_pass(mutates_CFG=False, analysis_only=False)
class HideSettings(FunctionPass):  # type: ignore[misc]
    _name = "tripcount_hide_settings"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        if _was_compiled(state):
            hide_settings(state.func_ir.blocks)
            state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


def _is_inlined(value: object) -> bool:
    options = getattr(value, "targetoptions", {}) if isinstance(value, dispatcher.Dispatcher) else {}
    return bool(options.get("inline", "never") != "never")


def _note_transformations(state: Any) -> None:
    earlier, function = _earlier(state), state.func_id.func
    wanted = earlier.transformations if earlier else getattr(function, "transformations", frozenset())
    state.metadata[IS_PARALLEL] = "prange" in wanted
    if wanted:
        state.flags.auto_parallel = serial_options(wanted)


@cache
def marking_pipeline(base: Any) -> Any:
    class Marking(base):  # type: ignore[misc]
        def define_pipelines(self) -> Any:
            managers = super().define_pipelines()
            _note_transformations(self.state)
            for manager in managers:
                manager.passes = [
                    (MarkingLowering if step is typed_passes.NativeLowering else step, description)
                    for step, description in manager.passes
                ]
                if any(step is untyped_passes.InlineClosureLikes for step, _ in manager.passes):
                    manager.add_pass_after(UseCopies, untyped_passes.InlineClosureLikes)
                steps = [step for step, _ in manager.passes]
                if typed_passes.NopythonTypeInference in steps:
                    place = steps.index(typed_passes.NopythonTypeInference)
                    manager.passes.insert(place, (ParallelLoops, "give parallel loops their values"))
                    manager.passes.insert(place, (NestedLists, "make tuples of an array's literal"))
                    manager.passes.insert(place, (HideSettings, "hide what may have changed"))
                manager.finalize()
            return managers

    return Marking
