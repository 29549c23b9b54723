"""Gives a parallel loop, which is lowered serially, the values that it has when the kernel really runs.

Under `parallel=True`, Numba makes a loop over `prange` or `pndindex` with one way in and one way out into a
parallel one. An index that starts at 0 by default is then unsigned, which changes arithmetic: `~i` is huge,
not negative. And each thread has its own copy of a variable that the body assigns. Only a reduction that
nothing else in the loop reads is sure to come out as it does in a serial run.
"""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

from numba.extending import intrinsic

from tripcount.kernels.internals import (
    FunctionPass,
    build_definitions,
    compute_cfg_from_blocks,
    get_call_table,
    ir,
    register_pass,
    types,
)
from tripcount.kernels.opaque import opaque, pass_through

IS_PARALLEL = "is_parallel"  # an attribute of the function that is lowered
# Each operator's group, and whether the running value may be its right operand.
_REDUCTIONS = {
    **dict.fromkeys((operator.add, operator.iadd), ("sum", True)),
    **dict.fromkeys((operator.sub, operator.isub), ("sum", False)),
    **dict.fromkeys((operator.mul, operator.imul), ("product", True)),
    **dict.fromkeys((operator.truediv, operator.itruediv), ("product", False)),
}


@intrinsic  # type: ignore[untyped-decorator]
def _unsigned(_: Any, index: Any) -> Any:
    wanted = types.UniTuple(types.uintp, len(index)) if isinstance(index, types.UniTuple) else types.uintp
    return wanted(index), lambda context, builder, _, values: context.cast(builder, values[0], index, wanted)


@register_pass(mutates_CFG=False, analysis_only=False)
class ParallelLoops(FunctionPass):  # type: ignore[misc]
    _name = "tripcount_parallel_loops"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        if not getattr(state.func_id.func, IS_PARALLEL, False):
            return False
        blocks = state.func_ir.blocks
        paths, _ = get_call_table(blocks)
        # A path is the callee's name or value, and then the modules that it was taken from.
        callees = {name: getattr(path[0], "__name__", path[0]) for name, path in paths.items() if path}
        for loop in compute_cfg_from_blocks(blocks).loops().values():
            if len(loop.entries) != 1 or len(loop.exits) != 1:
                continue
            calls = blocks[next(iter(loop.entries))].find_exprs("call")
            starts = {(callees.get(call.func.name), len(call.args)) for call in calls}
            header = blocks[loop.header]
            if any(name in ("prange", "pndindex") for name, _ in starts):
                steps = [step for label in loop.body for step in blocks[label].body]
                for phi in list(_steps(header, "phi")):
                    if not _is_reduction(phi, loop.body, steps, callees):
                        pass_through(header, phi, opaque)
            if any(name == "pndindex" or (name, count) == ("prange", 1) for name, count in starts):
                pass_through(header, next(_steps(header, "pair_first")), _unsigned)
        state.func_ir._definitions = build_definitions(blocks)
        return True


def _steps(block: Any, op: str) -> Iterator[Any]:
    return (step for step in block.find_insts(ir.Assign) if getattr(step.value, "op", None) == op)


def _is_reduction(phi: Any, labels: Any, steps: list[Any], callees: dict[str, Any]) -> bool:
    """Say whether the loop does nothing with a carried variable but update it, by one kind of operator."""
    running, groups, joins = {phi.target.name}, set[str](), []
    pending = [phi.target.name]
    while pending:
        name = pending.pop()
        for step in steps:
            if step is phi or not any(each.name == name for each in _operands(step)):
                continue
            if not isinstance(step, ir.Assign):
                return False
            if getattr(step.value, "op", None) == "phi":
                joins += step.value.incoming_values
            elif not isinstance(step.value, ir.Var):
                groups.add(_group(step.value, running, callees))
            if step.target.name not in running:
                running.add(step.target.name)
                pending.append(step.target.name)
    incoming = zip(phi.value.incoming_values, phi.value.incoming_blocks, strict=True)
    joins += [value for value, label in incoming if label in labels]
    return len(groups) <= 1 and "" not in groups and all(getattr(v, "name", "") in running for v in joins)


def _operands(step: Any) -> list[Any]:
    if not isinstance(step, ir.Assign):
        return list(step.list_vars())
    return [step.value] if isinstance(step.value, ir.Var) else getattr(step.value, "list_vars", list)()


def _group(expr: Any, running: set[str], callees: dict[str, Any]) -> str:
    """Return the kind of reduction that the expression is a step of, or "" for none."""
    if expr.op in ("binop", "inplace_binop") and expr.fn in _REDUCTIONS:
        group, commutes = _REDUCTIONS[expr.fn]
        left, right = expr.lhs.name in running, expr.rhs.name in running
        return group if left != right and (left or commutes) else ""
    name = callees.get(expr.func.name) if expr.op == "call" else None
    return name if name in ("min", "max") else ""
