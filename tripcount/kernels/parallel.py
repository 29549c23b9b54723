"""Gives a parallel loop, which is lowered serially, the values that it has when the kernel really runs.

Under `parallel=True`, Numba makes a loop over `prange` or `pndindex` with one way in and one way out into a
parallel one, and likewise the comprehension in an `np.array([...])`. These changes are followed:

- The index has 64 bits. It is unsigned if it starts at 0 by default and no parallel loop is around it, and
  then `~i` is huge, not negative.
- Each thread has its own copy of a variable that the body assigns. Only a reduction that nothing else in the
  loop reads is sure to come out as it does in a serial run.
- The body has NumPy's error model, so a division by zero does not raise.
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
    cpu,
    get_call_table,
    ir,
    register_pass,
    typed_passes,
    types,
)
from tripcount.kernels.opaque import applied, opaque, pass_through

IS_PARALLEL = "tripcount.is_parallel"  # in the compiler's metadata
_STARTS = ("prange", "internal_prange", "pndindex")
# Each operator's group, and whether the running value may be its right operand.
_REDUCTIONS = {
    **dict.fromkeys((operator.add, operator.iadd), ("sum", True)),
    **dict.fromkeys((operator.sub, operator.isub), ("sum", False)),
    **dict.fromkeys((operator.mul, operator.imul), ("product", True)),
    **dict.fromkeys((operator.truediv, operator.itruediv), ("product", False)),
}


def _converter(type_: Any) -> Any:
    @intrinsic  # type: ignore[untyped-decorator]
    def convert(_: Any, index: Any) -> Any:
        wanted = types.UniTuple(type_, len(index)) if isinstance(index, types.UniTuple) else type_
        return wanted(index), lambda context, builder, _, given: context.cast(builder, *given, index, wanted)

    return convert


_SIGNED, _UNSIGNED = _converter(types.intp), _converter(types.uintp)


def requested(option: Any) -> frozenset[str]:
    """Return which of the two transformations that make loops parallel `parallel=option` turns on."""
    # Numba empties the dict that it reads.
    chosen = cpu.ParallelOptions(dict(option) if isinstance(option, dict) else option or False)
    return frozenset(name for name in ("prange", "comprehension") if getattr(chosen, name))


def serial_options(transformations: frozenset[str]) -> Any:
    """Return options under which Numba only marks the comprehensions that it would run in parallel."""
    options = cpu.ParallelOptions(False)
    options.comprehension = transformations >= {"prange", "comprehension"}
    return options


def parallel_loops(blocks: Any) -> dict[Any, bool]:
    """Return the loops that Numba would make parallel, each with whether it starts at 0 by default."""
    found, callees = {}, _callees(blocks)
    for loop in compute_cfg_from_blocks(blocks).loops().values():
        if len(loop.entries) == len(loop.exits) == 1:
            for call in blocks[next(iter(loop.entries))].find_exprs("call"):
                if callees.get(call.func.name) in _STARTS:
                    found[loop] = len(call.args) == 1
    return found


def _callees(blocks: Any) -> dict[str, Any]:
    # A path is the callee's name or value, and then the modules that it was taken from.
    paths, _ = get_call_table(blocks)
    return {name: getattr(path[0], "__name__", path[0]) for name, path in paths.items() if path}


@register_pass(mutates_CFG=False, analysis_only=False)
class ParallelLoops(FunctionPass):  # type: ignore[misc]
    _name = "tripcount_parallel_loops"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        if not state.metadata.get(IS_PARALLEL):
            return False
        blocks = state.func_ir.blocks
        if not (loops := parallel_loops(blocks)):
            return False
        outermost = [loop for loop in loops if not any(loop.body < other.body for other in loops)]
        _confine_types(state, outermost)
        callees = _callees(blocks)
        for loop, is_from_zero in loops.items():
            header, steps = blocks[loop.header], [step for label in loop.body for step in blocks[label].body]
            for phi in list(_steps(header, "phi")):
                if not _is_reduction(phi, loop.body, steps, callees):
                    pass_through(header, phi, opaque)
            converter = _UNSIGNED if is_from_zero and loop in outermost else _SIGNED
            pass_through(header, next(_steps(header, "pair_first")), converter)
        state.func_ir._definitions = build_definitions(blocks)
        return True


def _confine_types(state: Any, loops: list[Any]) -> None:
    """Keep the types of the loops' bodies from reaching the code around them, and `locals` out of the bodies.

    Numba types the function as a serial one, and then each body again, as a function of its own.
    """
    blocks, inside = state.func_ir.blocks, {label for loop in loops for label in loop.body}
    serial = typed_passes.type_inference_stage(
        state.typingctx, state.targetctx, state.func_ir, state.args, state.return_type, state.locals
    ).typemap
    private = {step.target.name for label in inside for step in blocks[label].find_insts(ir.Assign)}
    carried = [phi.target.name for loop in loops for phi in _steps(blocks[loop.header], "phi")]
    state.locals = {name: type_ for name, type_ in state.locals.items() if name not in private}
    state.locals |= {name: serial[name] for name in carried}
    for label in inside:
        _cast_stored_integers(blocks[label], serial)


def _cast_stored_integers(block: Any, serial: Any) -> None:
    """A store converts its value anyway, but a comprehension's array would take the value's new type."""
    for store in list(block.find_insts(ir.SetItem)):
        array, item = serial[store.target.name], serial[store.value.name]
        if isinstance(item, types.Integer) and getattr(array, "dtype", None) == item:
            place, given = block.body.index(store), store.value
            store.value = block.scope.make_temp(store.loc)
            block.body[place:place] = applied(block, item, given, store.value)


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
