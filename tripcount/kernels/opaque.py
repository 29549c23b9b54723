"""Hides a value from the analysis, where the run may have another than the source suggests."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

from typing import Any

from llvmlite.ir import Instruction
from numba.extending import intrinsic

from tripcount.kernels.internals import cgutils, impl_ret_borrowed, ir


@intrinsic  # type: ignore[untyped-decorator]
def opaque(_: Any, value: Any) -> Any:
    """Return the value itself, by way of a volatile load."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = cgutils.alloca_once_value(builder, values[0])
        loaded = builder.load(place)
        text = f"load volatile {loaded.type}, ptr {place.get_reference()}\n"
        loaded.descr = lambda parts: parts.append(text)  # llvmlite has no volatile loads
        return impl_ret_borrowed(context, builder, signature.return_type, loaded)

    return value(value), lower


def freeze(builder: Any, value: Any) -> Any:
    """Build the instruction of that name, for which llvmlite has no method."""
    frozen = Instruction(builder.block, value.type, "freeze", [value])
    builder._insert(frozen)
    return frozen


def usually(builder: Any, is_usual: Any, usual: Any, unusual: Any) -> Any:
    """Choose between two values, so that a count is written for the first, on the condition `is_usual`."""
    return builder.select(is_usual, usual, freeze(builder, unusual))


def pass_through(block: Any, step: Any, function: Any) -> None:
    """Apply `function` to the value that `step` assigns, as soon as the block's phis allow."""
    target, step.target = step.target, block.scope.make_temp(step.loc)
    last = max(place for place, each in enumerate(block.body) if each is step or _is_phi(each))
    block.body[last + 1 : last + 1] = applied(block, function, step.target, target)


def applied(block: Any, function: Any, argument: Any, result: Any) -> list[Any]:
    """Return the statements of `result = function(argument)`."""
    callee, place = block.scope.make_temp(result.loc), result.loc
    return [
        ir.Assign(ir.Global("function", function, place), callee, place),
        ir.Assign(ir.Expr.call(callee, [argument], (), place), result, place),
    ]


def _is_phi(step: Any) -> bool:
    return getattr(getattr(step, "value", None), "op", None) == "phi"
