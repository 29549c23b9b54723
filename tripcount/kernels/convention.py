"""Numba's calling convention, with raises marked and errors tested straight after each call."""

from __future__ import annotations

from typing import Any

from tripcount.kernels import marks
from tripcount.kernels.internals import callconv


class MarkingConvention(callconv.CPUCallConv):  # type: ignore[misc]
    def set_static_user_exc(self, builder: Any, exc: Any, *rest: Any, **named: Any) -> None:
        super().set_static_user_exc(builder, exc, *rest, **named)
        if exc is not None:
            marks.plant(builder, "raise", exc.__name__)

    def set_dynamic_user_exc(self, builder: Any, exc: Any, *rest: Any, **named: Any) -> None:
        super().set_dynamic_user_exc(builder, exc, *rest, **named)
        marks.plant(builder, "raise", exc.__name__)

    def decorate_function(self, fn: Any, args: Any, fe_argtypes: Any, noalias: bool = False) -> None:
        """Inlining turns `noalias` into scope metadata, which is of no use on slots that are promoted."""
        super().decorate_function(fn, args, fe_argtypes, noalias)
        for argument in fn.args[:2]:
            argument.attributes.discard("noalias")

    def return_status_propagate(self, builder: Any, status: Any) -> None:
        """Numba unpacks a call's result before it tests the status. This tests it first.

        With nothing in between, jump threading sends each raise of an inlined callee straight to the
        caller's return. Otherwise it joins the normal path, and what follows seems to depend on it.
        """
        call, later = status.code, builder.block
        first: Any = getattr(call, "parent", None)
        if getattr(call, "opname", "") != "call" or first is later or not _leads_only_here(first, later):
            super().return_status_propagate(builder, status)
            return
        rest, failed = builder.append_basic_block("returned"), builder.append_basic_block("failed")
        cut = first.instructions.index(call) + 1
        rest.instructions, rest.terminator = first.instructions[cut:], first.terminator
        first.instructions, first.terminator = first.instructions[:cut], None
        for instruction in rest.instructions:
            instruction.parent = rest
        with builder.goto_block(first):
            test = builder.switch(call, failed)
            test.add_case(callconv.RETCODE_OK, rest)
            test.add_case(callconv.RETCODE_NONE, rest)
        with builder.goto_block(failed):
            super().return_status_propagate(builder, status._replace(excinfoptr=builder.load(call.args[1])))
            builder.branch(rest)  # inside `try`, where the error is found later


def _leads_only_here(first: Any, later: Any) -> bool:
    """Whether `first` ends in the usual `if status.is_error`, whose arms have no phis yet."""
    if first.terminator is None or later not in first.terminator.operands or later.instructions:
        return False
    return not any(target.instructions for target in first.terminator.operands[1:])
