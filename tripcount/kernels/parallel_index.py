"""Gives the index of a parallel loop the type that it has when the kernel really runs.

Under `parallel=True`, Numba makes a loop over `prange(n)` or `pndindex(...)` with one way in and one way out
into a parallel one, and its index is then unsigned. That changes arithmetic: `~i` is huge, not negative.
"""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

from typing import Any

import numba
from numba.core import ir, types
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions, get_call_table
from numba.extending import intrinsic

IS_PARALLEL = "is_parallel"  # an attribute of the function that is lowered


@intrinsic  # type: ignore[untyped-decorator]
def _unsigned(_: Any, index: Any) -> Any:
    wanted = types.UniTuple(types.uintp, len(index)) if isinstance(index, types.UniTuple) else types.uintp
    return wanted(index), lambda context, builder, _, values: context.cast(builder, values[0], index, wanted)


@register_pass(mutates_CFG=False, analysis_only=False)
class UnsignedIndices(FunctionPass):  # type: ignore[misc]
    _name = "tripcount_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        if not getattr(state.func_id.func, IS_PARALLEL, False):
            return False
        blocks = state.func_ir.blocks
        callees, _ = get_call_table(blocks)
        for loop in compute_cfg_from_blocks(blocks).loops().values():
            if len(loop.entries) == len(loop.exits) == 1:
                calls = blocks[next(iter(loop.entries))].find_exprs("call")
                if any(_is_unsigned(call, callees.get(call.func.name, ())) for call in calls):
                    _convert_index(blocks[loop.header])
        state.func_ir._definitions = build_definitions(blocks)
        return True


def _is_unsigned(call: Any, path: Any) -> bool:
    """`path` is the callee's name or value, and then the modules that it was taken from."""
    is_range = any(each is numba.prange or each == "prange" for each in path[:1])
    return (is_range and len(call.args) == 1) or any(e is numba.pndindex or e == "pndindex" for e in path[:1])


def _convert_index(header: Any) -> None:
    for position, step in enumerate(header.body):
        if isinstance(step, ir.Assign) and getattr(step.value, "op", None) == "pair_first":
            signed, cast = (header.scope.make_temp(step.loc) for _ in range(2))
            header.body[position : position + 1] = [
                ir.Assign(step.value, signed, step.loc),
                ir.Assign(ir.Global("unsigned", _unsigned, step.loc), cast, step.loc),
                ir.Assign(ir.Expr.call(cast, [signed], (), step.loc), step.target, step.loc),
            ]
            return
