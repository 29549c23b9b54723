"""The compiler pipeline for the user's functions: theirs, with a lowering that marks loops."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any

from numba.core import dispatcher, ir, typed_passes, types, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass

from tripcount.kernels.lowering import WHILE_TESTS, MarkingLower
from tripcount.kernels.parallel_index import UnsignedIndices


class NeedsObjectMode(Exception):
    """Raised with the name of a function that hands work to the interpreter."""


@register_pass(mutates_CFG=True, analysis_only=False)
class MarkingLowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "tripcount_lowering"
    lowering_class = MarkingLower


@register_pass(mutates_CFG=False, analysis_only=False)
class UseCopies(FunctionPass):  # type: ignore[misc]
    """Puts in place what globals stand for, before Numba inlines the functions marked `inline="always"`."""

    _name = "tripcount_use_copies"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_id.func
        tests = state.metadata[WHILE_TESTS] = list(getattr(function, "while_tests", ()))
        frozen = _frozen(getattr(function, "compiled", {}).get(state.args))
        for source in _constants(state.func_ir.blocks):
            source.value = frozen.get(_place(source), source.value)
            if isinstance(source.value, dispatcher.LiftedWith):
                raise NeedsObjectMode(state.func_id.func_name)
            if _is_inlined(source.value):
                source.value = state.typingctx.private_type(types.Dispatcher(source.value)).dispatcher
                tests += getattr(source.value, "while_tests", ())
        return False


def _constants(blocks: dict[int, Any]) -> Iterator[Any]:
    sources = (each.value for block in blocks.values() for each in block.find_insts(ir.Assign))
    return (source for source in sources if isinstance(source, ir.Global | ir.FreeVar | ir.Const))


def _place(source: Any) -> tuple[str, int, str | None]:
    return source.loc.filename, source.loc.line, getattr(source, "name", None)


def _frozen(compiled: Any) -> dict[tuple[str, int, str | None], Any]:
    """A function that has been compiled goes on using the globals of that time. Its annotation has them."""
    blocks = getattr(getattr(compiled, "type_annotation", None), "blocks", {})
    named = (source for source in _constants(blocks) if not isinstance(source, ir.Const))
    return {_place(source): source.value for source in named}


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
                if any(step is untyped_passes.InlineClosureLikes for step, _ in manager.passes):
                    manager.add_pass_after(UseCopies, untyped_passes.InlineClosureLikes)
                steps = [step for step, _ in manager.passes]
                if typed_passes.NopythonTypeInference in steps:
                    place = steps.index(typed_passes.NopythonTypeInference)
                    manager.passes.insert(place, (UnsignedIndices, "type the indices of parallel loops"))
                manager.finalize()
            return managers

    return Marking
