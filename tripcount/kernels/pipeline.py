"""The compiler pipeline for the user's functions: theirs, with a lowering that marks loops."""

from __future__ import annotations

from functools import cache
from typing import Any

from numba.core import dispatcher, ir, typed_passes, types, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass

from tripcount.kernels.lowering import WHILE_TESTS, MarkingLower


class NeedsObjectMode(Exception):
    """Raised with the name of a function that hands work to the interpreter."""


@register_pass(mutates_CFG=True, analysis_only=False)
class MarkingLowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "tripcount_lowering"
    lowering_class = MarkingLower


@register_pass(mutates_CFG=False, analysis_only=False)
class UseCopies(FunctionPass):  # type: ignore[misc]
    """Numba inlines `inline="always"` functions before typing, so their copies are put in place here."""

    _name = "tripcount_use_copies"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        tests = state.metadata[WHILE_TESTS] = list(getattr(state.func_id.func, "while_tests", ()))
        for block in state.func_ir.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                if isinstance(source := assignment.value, ir.Global | ir.FreeVar | ir.Const):
                    if isinstance(source.value, dispatcher.LiftedWith):
                        raise NeedsObjectMode(state.func_id.func_name)
                    if _is_inlined(source.value):
                        source.value = state.typingctx.private_type(types.Dispatcher(source.value)).dispatcher
                        tests += getattr(source.value, "while_tests", ())
        return False


def _is_inlined(value: object) -> bool:
    options = getattr(value, "targetoptions", {}) if isinstance(value, dispatcher.Dispatcher) else {}
    return bool(options.get("inline", "never") != "never")


@cache
def marking_pipeline(base: Any) -> Any:
    class Marking(base):  # type: ignore[misc]
        def define_pipelines(self) -> Any:
            managers = super().define_pipelines()
            for manager in managers:
                manager.passes = [
                    (MarkingLowering if step is typed_passes.NativeLowering else step, description)
                    for step, description in manager.passes
                ]
                if any(step is untyped_passes.WithLifting for step, _ in manager.passes):
                    manager.add_pass_after(UseCopies, untyped_passes.WithLifting)
                manager.finalize()
            return managers

    return Marking
