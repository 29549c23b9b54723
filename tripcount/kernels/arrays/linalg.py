"""Products and `np.linalg`, as calls of the routines that the table of operations describes.

The routines take matrices by columns, so one in C's order is passed as its transpose. Numba copies an operand
that is not contiguous, and the copy would have to be kept. Here a product with a vector reads it in place.
"""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir

from tripcount.kernels.arrays.elementwise import Typed, apply
from tripcount.kernels.arrays.reductions import add, total
from tripcount.kernels.arrays.rules import Rule, in_python, is_absent, is_array
from tripcount.kernels.arrays.views import ONE, View, equal, larger, require
from tripcount.kernels.internals import cgutils, impl_ret_borrowed, types
from tripcount.ops.kernels import PREFIX
from tripcount.ops.routines import CBLAS_FLAGS

_LETTERS = {types.float32: "s", types.float64: "d", types.complex64: "c", types.complex128: "z"}
_WIDER = {types.float32: types.float64, types.complex64: types.complex128}
_STATUS = ir.IntType(32)
_BY_COLUMNS, _UPPER = _STATUS(CBLAS_FLAGS["layout"]["C"]), _STATUS(CBLAS_FLAGS["uplo"]["U"])
_LONGEST = cgutils.intp_t((1 << 31) - 1)  # SciPy's BLAS takes C's `int`
_FAILURES = {
    "cholesky": "Matrix is not positive definite, or has infs or NaNs.",
    **dict.fromkeys(("solve", "inv"), "Matrix is singular to machine precision, or has infs or NaNs."),
}


def _are_operands(*arrays: Any, axes: Sequence[int] = (1, 2)) -> bool:
    return all(
        is_array(a) and a.ndim in axes and a.dtype == arrays[0].dtype and a.dtype in _LETTERS for a in arrays
    )


def _views(context: Any, builder: Any, signature: Any, values: Any) -> list[View]:
    pairs = zip(signature.args, values, strict=True)
    return [View.of(context, builder, type_, value) for type_, value in pairs if is_array(type_)]


def _call(view: View, symbol: str, result: Any, *operands: Any) -> Any:
    type_ = ir.FunctionType(result, [each.type for each in operands])
    return view.builder.call(cgutils.get_or_insert_function(view.builder.module, type_, symbol), operands)


def _blas(view: View, name: str, lengths: Sequence[Any], *operands: Any, result: Any = None) -> Any:
    tests = [view.builder.icmp_signed("<=", length, _LONGEST) for length in lengths]
    require(view.context, view.builder, tests, "array size too large to fit in C int", OverflowError)
    return _call(view, f"cblas_{_LETTERS[view.type.dtype]}{name}_64", result or ir.VoidType(), *operands)


def _lapack(view: View, name: str, *operands: Any) -> None:
    status = _call(view, f"{PREFIX}{_LETTERS[view.type.dtype]}{name}", _STATUS, *operands)
    message = _FAILURES.get(name, "Array must not contain infs or NaNs.")
    require(
        view.context, view.builder, [equal(view.builder, status, _STATUS(0))], message, np.linalg.LinAlgError
    )


def _matrix(view: View) -> tuple[Any, Any]:
    """Return the address and the leading dimension of a contiguous array."""
    rows = view.shape[-1 if view.type.layout == "C" else 0]
    return view.builder.bitcast(view.data, cgutils.voidptr_t), larger(view.builder, rows, ONE)


def _vector(view: View) -> tuple[Any, Any]:
    return _matrix(view)[0], ONE


def _turn(is_transposed: bool) -> Any:
    return _STATUS(CBLAS_FLAGS["trans"]["T" if is_transposed else "N"])


def _scalar(view: View, number: int) -> Any:
    """A complex scalar is passed by address."""
    constant = view.context.get_constant_generic(view.builder, view.type.dtype, number)
    if isinstance(view.type.dtype, types.Float):
        return constant
    return view.builder.bitcast(
        cgutils.global_constant(view.builder, ".const.scalar", constant), cgutils.voidptr_t
    )


@contextmanager
def _contiguous(view: View, layouts: str = "CF") -> Iterator[View]:
    if view.type.layout in layouts:
        yield view
    else:
        yield (copy := view.copy(layouts[0]))
        copy.release()


@contextmanager
def _widened(view: View) -> Iterator[View]:
    """Copy singles to doubles, for the range of a determinant or the precision of a long sum."""
    yield (copy := view.copy(dtype=_WIDER[view.type.dtype]))
    copy.release()


def _transposed(view: View) -> View:
    type_ = view.type.copy(layout={"C": "F", "F": "C", "A": "A"}[view.type.layout])
    return replace(view, type=type_, shape=view.shape[::-1], strides=view.strides[::-1])


# Products


def _product(a: Any, b: Any, out: Any = None) -> Any:
    if not _are_operands(a, b):
        return None
    result = types.Array(a.dtype, a.ndim + b.ndim - 2, "C") if a.ndim + b.ndim > 2 else a.dtype
    return result if is_absent(out) or out == result else None


def _multiply(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (a, b, *given), result = _views(context, builder, signature, values), signature.return_type
    require(
        context,
        builder,
        [equal(builder, a.shape[-1], b.shape[0])],
        "incompatible array sizes for np.dot(a, b)",
    )
    if not is_array(result):
        return _inner(a, b)
    shape = (*a.shape[:-1], *b.shape[1:])
    out = given[0] if given else View.new(context, builder, result, shape)
    tests = [equal(builder, *pair) for pair in zip(out.shape, shape, strict=True) if given]
    require(context, builder, tests, "incompatible output array size for np.dot(a, b, out)")
    with ExitStack() as copies:
        if given:  # Numba copies an operand with strides first, so it may be a view of `out`
            a, b = (copies.enter_context(_contiguous(each)) for each in (a, b))
        out.clear()  # which the BLAS leaves undone if the sum has no terms
        if len(shape) == 2:
            _matrix_times_matrix(a, b, out)
        else:
            _matrix_times_vector(*((a, b) if len(a.shape) == 2 else (_transposed(b), a)), out)
    return impl_ret_borrowed(context, builder, result, values[2]) if given else out.value(result)


def _times(a: View, first: Any, second: Any) -> Typed:
    return apply(a.context, a.builder, operator.mul, (a.type.dtype, first), (a.type.dtype, second))


def _conjugated_product(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    a, b = _views(context, builder, signature, values)
    require(
        context, builder, [equal(builder, *a.shape, *b.shape)], "incompatible array sizes for np.vdot(a, b)"
    )
    return _inner(a, b, np.conjugate)


def _inner(a: View, b: View, change: Any = operator.pos) -> Any:
    """A loop needs no more kept than the routine would, and can number it by a running counter."""
    wide = _WIDER.get(a.type.dtype, a.type.dtype)  # one running sum of singles loses more than the BLAS does

    def term(indices: Any) -> Typed:
        return _times(
            a, apply(a.context, a.builder, change, (a.type.dtype, a.load(indices)))[1], b.load(indices)
        )

    found = total(a, wide, term)
    return a.context.cast(a.builder, found, wide, a.type.dtype)


def _matrix_times_vector(a: View, x: View, out: View) -> None:
    if "A" in (a.type.layout, x.type.layout):
        with _widened(out) if out.type.dtype in _WIDER else nullcontext(out) as sums:
            with cgutils.for_range(a.builder, a.shape[1]) as column:
                item = x.load([column.index])  # outside the inner loop, so that it is kept once
                with sums.nest() as indices:
                    term = _times(a, a.load([*indices, column.index]), item)
                    sums.store(indices, add(sums, sums.type.dtype, sums.load(indices), term))
            if sums is not out:
                out.fill(sums)
        return
    is_transposed = a.type.layout == "C"
    sizes = a.shape[::-1] if is_transposed else a.shape
    operands = _scalar(a, 1), *_matrix(a), *_vector(x), _scalar(a, 0), *_vector(out)
    _blas(a, "gemv", sizes, _BY_COLUMNS, _turn(is_transposed), *sizes, *operands)


def _matrix_times_matrix(a: View, b: View, out: View) -> None:
    """The transpose of the product is that of `b` times that of `a`."""
    sizes = b.shape[1], *a.shape
    with _contiguous(a) as left, _contiguous(b) as right:
        turns = (_turn(each.type.layout == "F") for each in (right, left))
        operands = _scalar(a, 1), *_matrix(right), *_matrix(left), _scalar(a, 0), *_matrix(out)
        _blas(a, "gemm", sizes, _BY_COLUMNS, *turns, *sizes, *operands)


def _real(type_: Any) -> Any:
    return getattr(type_, "underlying_float", type_)


def _norm_type(x: Any, ord: Any = None) -> Any:
    is_euclidean = is_absent(ord) or (getattr(ord, "literal_value", None) == 2 and getattr(x, "ndim", 0) == 1)
    if not is_euclidean or not _are_operands(x):
        return None
    # Where Numba's code has the constant 0.0 for an empty array, that widens the result.
    return _real(x.dtype) if x.ndim == 1 and is_absent(ord) else types.float64


def _norm(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (x,), result = _views(context, builder, signature, values), signature.return_type
    if x.type.layout != "A" and isinstance(x.type.dtype, types.Float):
        size, real = x.size, context.get_value_type(x.type.dtype)
        return context.cast(
            builder, _blas(x, "nrm2", [size], size, *_vector(x), result=real), x.type.dtype, result
        )

    def summed(change: Callable[[Any], Any]) -> Any:
        def of_item(indices: Any) -> Typed:
            wide = _WIDER.get(x.type.dtype, x.type.dtype)  # in which no single's square is out of range
            item: Typed = wide, context.cast(builder, x.load(indices), x.type.dtype, wide)
            parts = [np.real, np.imag][: 1 + isinstance(wide, types.Complex)]
            changed = [change(apply(context, builder, part, item)[1]) for part in parts]
            return types.float64, reduce(builder.fadd, changed)

        return total(x, types.float64, of_item)

    number = partial(context.get_constant, types.float64)
    scale = number(1)
    if x.type.dtype not in _WIDER:
        # The scale is chosen from constants, so it has no derivative. It never takes the items past 1, which
        # keeps an adjoint that is divided by it in range.
        size = summed(lambda part: apply(context, builder, abs, (types.float64, part))[1])
        for power in (512, 256, 128):
            for relation, limit in ((">", 2.0**power), ("<", 2.0**-power)):
                is_beyond = builder.fcmp_ordered(relation, builder.fmul(size, scale), number(limit))
                scale = builder.select(is_beyond, builder.fmul(scale, number(1 / limit)), scale)
    squares = summed(lambda part: builder.fmul(scaled := builder.fmul(part, scale), scaled))
    type_, root = apply(context, builder, math.sqrt, (types.float64, squares))
    root = builder.select(builder.fcmp_ordered("==", squares, number(0)), number(0), root)  # avoids its pole
    return context.cast(builder, builder.fdiv(root, scale), type_, result)


def _has_any_order(x: Any, ord: Any) -> bool:
    is_open = isinstance(ord, types.Integer | types.Float) and not isinstance(ord, types.Literal)
    return is_open and _are_operands(x) and x.ndim == 1


def _by_order(x: Any, order: Any, may_vary: bool) -> Any:
    """Numba's own code hides the order 2 in a C function, which has no rule."""
    if x.size == 0:
        return 0.0
    if order == 2:
        size = np.linalg.norm(x)
        slope = 0.0
        if may_vary and 0 < size < np.inf:  # a term that is 0, and has the derivative by the order
            for each in x:
                share = (abs(each) / size) ** 2
                slope += share * math.log(share) if share > 0 else 0.0
            return size + size * ((order - 2) * slope / 4)
        return size
    if order == np.inf or order == -np.inf:
        best = abs(x[0])
        for each in x[1:]:
            best = abs(each) if (abs(each) > best if order > 0 else abs(each) < best) else best
        return best
    summed = 0.0
    for each in x:
        is_plain = order == 1 and not may_vary
        summed += (each != 0) if order == 0 else abs(each) if is_plain else abs(each) ** order
    return summed if order == 0 else 0.0 if summed == 0 and order > 0 else summed ** (1 / order)


def _norm_of_order(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    may_vary = context.get_constant(types.boolean, isinstance(signature.args[1], types.Float))
    extended = signature.return_type(*signature.args, types.boolean)
    return in_python(_by_order)(context, builder, extended, (*values, may_vary))


# Square matrices


def _square(context: Any, builder: Any, signature: Any, values: Any) -> list[View]:
    views = _views(context, builder, signature, values)
    rows, columns = views[0].shape
    message = "Last 2 dimensions of the array must be square."
    require(context, builder, [equal(builder, rows, columns)], message, np.linalg.LinAlgError)
    return [replace(views[0], shape=(rows, rows)), *views[1:]]


def _solution(a: Any, b: Any) -> Any:
    fits = _are_operands(a, b) and a.ndim == 2
    return types.Array(a.dtype, b.ndim, "F" if b.ndim == 2 else "C") if fits else None


def _solve(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    a, b = _square(context, builder, signature, values)
    message = "Incompatible array sizes, system is not dimensionally valid."
    require(context, builder, [equal(builder, a.shape[0], b.shape[0])], message, np.linalg.LinAlgError)
    x = replace(b, shape=(a.shape[0], *b.shape[1:])).copy(signature.return_type.layout)
    with _contiguous(a) as a:
        _lapack(a, "solve", _turn(a.type.layout == "C"), *(*x.shape, ONE)[:2], *_matrix(a), *_matrix(x))
    return x.value(signature.return_type)


def _matrix_type(layout: Any, a: Any) -> Any:
    return types.Array(a.dtype, 2, layout) if _are_operands(a, axes=[2]) else None


def _invert(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    inverse = _square(context, builder, signature, values)[0].copy("F")
    _lapack(inverse, "inv", inverse.shape[0], *_matrix(inverse))
    return inverse.value(signature.return_type)


def _factor(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (a,) = _square(context, builder, signature, values)
    lower = View.new(context, builder, signature.return_type, a.shape)
    with _contiguous(a, "C") as a:
        _lapack(a, "cholesky", _UPPER, a.shape[0], *_matrix(a), *_matrix(lower))
    return lower.value(signature.return_type)


def _determinant_type(a: Any) -> Any:
    if not _are_operands(a, axes=[2]):
        return None
    return types.complex128 if isinstance(a.dtype, types.Complex) else types.float64


def _logarithm_type(a: Any) -> Any:
    return types.UniTuple(types.float64, 2) if _determinant_type(a) == types.float64 else None


def _scalars(names: Sequence[str], context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Lower a function whose results are those of the routines `names`."""
    result, found = signature.return_type, []
    (given,) = _square(context, builder, signature, values)
    with _widened(given) if "det" in names and given.type.dtype in _WIDER else _contiguous(given) as a:
        for name in names:
            place = cgutils.alloca_once(builder, context.get_value_type(a.type.dtype))
            _lapack(a, name, a.shape[0], *_matrix(a), builder.bitcast(place, cgutils.voidptr_t))
            found.append(
                context.cast(builder, builder.load(place), a.type.dtype, getattr(result, "dtype", result))
            )
    return found[0] if len(names) == 1 else context.make_tuple(builder, result, found)


RULES = (
    Rule((operator.matmul,), lambda a, b: _product(a, b), _multiply, has_type=True),
    Rule((np.dot,), _product, _multiply, has_type=True),
    Rule(
        (np.vdot,), lambda a, b: _are_operands(a, b, axes=[1]) and a.dtype, _conjugated_product, has_type=True
    ),
    Rule((np.linalg.norm,), _norm_type, _norm, has_type=True),
    Rule((np.linalg.norm,), _has_any_order, _norm_of_order),
    Rule((np.linalg.solve,), _solution, _solve, has_type=True),
    Rule((np.linalg.inv,), partial(_matrix_type, "F"), _invert, has_type=True),
    Rule((np.linalg.cholesky,), partial(_matrix_type, "C"), _factor, has_type=True),
    Rule((np.linalg.det,), _determinant_type, partial(_scalars, ["det"]), has_type=True),
    Rule((np.linalg.slogdet,), _logarithm_type, partial(_scalars, ["sign", "logdet"]), has_type=True),
)
