"""Ufuncs, operators on arrays, the expressions that Numba fuses from them, and `np.where`."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tripcount.kernels.arrays.rules import Rule, is_array, is_number
from tripcount.kernels.arrays.views import View, common_shape
from tripcount.kernels.error_model import numpy_errors
from tripcount.kernels.internals import (
    DUFunc,
    array_exprs,
    impl_ret_borrowed,
    ir,
    npydecl,
    npyimpl,
    numpy_support,
    types,
    ufunc_db,
)

Typed = tuple[Any, Any]  # Numba's type, and an LLVM value
_IN_PLACE = npydecl.NumpyRulesInplaceArrayOperator._op_map
_OPERATORS = (
    npydecl.NumpyRulesArrayOperator._op_map | npydecl.NumpyRulesUnaryArrayOperator._op_map | _IN_PLACE
)


def apply(context: Any, builder: Any, function: Any, *operands: Typed) -> Typed:
    """Call a function or an operator, as the user's code would."""
    typing = context.typing_context
    callee = typing.resolve_value_type(function)
    signature = typing.resolve_function_type(callee, tuple(type_ for type_, _ in operands), {})
    pairs = zip(operands, signature.args, strict=True)
    values = [context.cast(builder, value, type_, wanted) for (type_, value), wanted in pairs]
    return signature.return_type, context.get_function(callee, signature)(builder, values)


def converted(context: Any, builder: Any, item: Typed, wanted: Any) -> Any:
    """Cast as a ufunc does, which takes the real part of a complex number."""
    return npyimpl._Kernel(context, builder, None).cast(item[1], item[0], wanted)


def _map(
    context: Any,
    builder: Any,
    operands: Sequence[Typed],
    result: Any,
    compute: Callable[[list[Typed]], Typed],
    output: Any = None,
) -> Any:
    """Return the array of type `result` whose items `compute` makes from those of the operands."""
    views = {n: View.of(context, builder, *each) for n, each in enumerate(operands) if is_array(each[0])}

    def item_at(indices: Sequence[Any], type_: Any) -> Any:
        items = [
            (views[n].type.dtype, views[n].load(indices)) if n in views else o for n, o in enumerate(operands)
        ]
        return converted(context, builder, compute(items), type_)

    if is_number(result):  # no operand has an axis
        return item_at((), result)
    if output is None:
        target = View.new(context, builder, result, common_shape(context, builder, list(views.values())))
    else:  # whose shape Numba does not check
        own = (view for n, view in views.items() if operands[n][1] is output)
        target = next(own, None) or View.of(context, builder, result, output)
    views = {n: view.stretched(target.shape) for n, view in views.items()}
    layouts = [view.type.layout for view in views.values()]
    with target.nest("F" if layouts.count("F") > layouts.count("C") else "C") as indices:
        target.store(indices, item_at(indices, result.dtype))
    return target.value(result) if output is None else impl_ret_borrowed(context, builder, result, output)


def _are_plain(*operands: Any) -> bool:
    return all(is_array(each) or is_number(each) for each in operands)


def _call_ufunc(
    ufunc: Any, context: Any, builder: Any, signature: Any, values: Any, in_place: bool = False
) -> Any:
    result, operands = signature.return_type, list(zip(signature.args, values, strict=True))[: ufunc.nin]
    item = getattr(result, "dtype", result)

    def compute(items: list[Typed]) -> Typed:
        if isinstance(ufunc, DUFunc):
            return _call_vectorized(context, builder, ufunc, items)
        has_complex = any(isinstance(type_, types.Complex) for type_, _ in items)
        if ufunc is np.power and has_complex and isinstance(item, types.Complex):
            dtypes = (numpy_support.as_dtype(types.unliteral(type_)) for type_, _ in items)
            own = numpy_support.from_dtype(np.result_type(*dtypes))  # `out` has no say in it
            return apply(context, builder, pow, *[(own, converted(context, builder, n, own)) for n in items])
        if ufunc in (np.logaddexp, np.logaddexp2) and isinstance(item, types.Float):
            x, y = (converted(context, builder, each, item) for each in items)
            items = [(item, _shared_at_a_tie(builder, x, y)), (item, y)]
        kernel = npyimpl._ufunc_db_function(ufunc)(context, builder, item(*[type_ for type_, _ in items]))
        return item, kernel.generate(*[value for _, value in items])

    output = values[0] if in_place else values[ufunc.nin] if len(values) > ufunc.nin else None
    return _map(context, builder, operands, result, compute, output)


def _shared_at_a_tie(builder: Any, x: Any, y: Any) -> Any:
    """Return `x`, with half of its derivative from `y` where they are equal. Numba ignores `y` there."""
    gap = builder.fsub(y, x)
    mean = builder.fadd(x, builder.fmul(gap, x.type(0.5)))
    return builder.select(builder.fcmp_ordered("==", gap, x.type(0)), mean, x)


def _call_vectorized(context: Any, builder: Any, ufunc: Any, items: list[Typed]) -> Typed:
    """Call the function that `numba.vectorize` was given. Numba ignores an exception that it raises."""
    signature, compiled = ufunc.find_ewise_function(tuple(type_ for type_, _ in items))
    result = context.typing_context.core_of(ufunc, compiled)
    context.add_linking_libs([result.library])
    values = [converted(context, builder, *pair) for pair in zip(items, signature.args, strict=True)]
    _, value = context.call_internal_no_propagate(builder, result.fndesc, signature, values)
    return signature.return_type, value


def ufunc_rule(function: Any) -> Rule | None:
    """Return the rule for a ufunc with one result, or for an operator that stands for one."""
    if isinstance(function, DUFunc) or (isinstance(function, np.ufunc) and function in ufunc_db.get_ufuncs()):
        return Rule((function,), _are_plain, partial(_call_ufunc, function)) if function.nout == 1 else None
    if function not in _OPERATORS:
        return None
    lower = partial(_call_ufunc, getattr(np, _OPERATORS[function]), in_place=function in _IN_PLACE)
    return Rule((function,), lambda *operands: _are_plain(*operands) and any(map(is_array, operands)), lower)


def lower_expression(lowering: Any, expression: Any) -> Any:
    """Lower a fused expression, with the operators' rules for scalars."""
    builder, names = lowering.builder, list(dict.fromkeys(each.name for each in expression.list_vars()))
    if not is_array(expression.ty) or not _are_plain(*map(lowering.typeof, names)):
        return array_exprs._lower_array_expr(lowering, expression)

    def evaluate(context: Any, node: Any, items: dict[str, Typed]) -> Typed:
        if isinstance(node, ir.Var):
            return items[node.name]
        if isinstance(node, ir.Const):
            type_ = context.typing_context.resolve_value_type(node.value)
            return type_, context.get_constant_generic(builder, type_, node.value)
        return apply(context, builder, node[0], *[evaluate(context, operand, items) for operand in node[1]])

    def compute(items: list[Typed]) -> Typed:
        with numpy_errors(lowering.context) as context:
            return evaluate(context, expression.expr, dict(zip(names, items, strict=True)))

    operands = [(lowering.typeof(name), lowering.loadvar(name)) for name in names]
    return _map(lowering.context, builder, operands, expression.ty, compute)


def _chosen(condition: Any, x: Any, y: Any) -> Any:
    if not (is_array(condition) and condition.ndim and _are_plain(x, y)):
        return None
    arrays = [each for each in (condition, x, y) if is_array(each)]
    items = (numpy_support.as_dtype(types.unliteral(getattr(each, "dtype", each))) for each in (x, y))
    is_by_columns = all(each.layout == "F" for each in (arrays if len(arrays) == 3 else arrays[:1]))
    item = numpy_support.from_dtype(np.promote_types(*items))
    return types.Array(item, max(each.ndim for each in arrays), "F" if is_by_columns else "C")


def _where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    item = signature.return_type.dtype

    def compute(items: list[Typed]) -> Typed:
        arms = (converted(context, builder, each, item) for each in items[1:])
        return item, builder.select(context.is_true(builder, *items[0]), *arms)

    return _map(
        context, builder, list(zip(signature.args, values, strict=True)), signature.return_type, compute
    )


RULES = (Rule((np.where,), _chosen, _where, has_type=True),)
