"""An array as a pointer, lengths and strides, and the arithmetic of shapes."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from llvmlite import ir

from tripcount.kernels.arrays.rules import members_of
from tripcount.kernels.internals import arrayobj, cgutils, impl_ret_borrowed, types
from tripcount.kernels.opaque import freeze

ZERO, ONE = cgutils.intp_t(0), cgutils.intp_t(1)
_LARGEST = (1 << 63) - 1


@dataclass(frozen=True, slots=True)
class View:
    """Strides are in bytes. Of `type`, only the items matter, until the view is made a `value`."""

    context: Any
    builder: Any
    type: Any
    data: Any
    shape: tuple[Any, ...]
    strides: tuple[Any, ...]
    meminfo: Any
    parent: Any = None

    @staticmethod
    def of(context: Any, builder: Any, type_: Any, value: Any) -> View:
        """The strides of a contiguous array come from its shape, so that a loop need not carry them."""
        array = context.make_array(type_)(context, builder, value)
        shape = tuple(cgutils.unpack_tuple(builder, array.shape, type_.ndim))
        view = View(context, builder, type_, array.data, shape, (), array.meminfo, array.parent)
        if type_.layout != "A" and not context.active_code_library.reads_strides:
            return view.packed(shape, type_.layout)
        return replace(view, strides=tuple(cgutils.unpack_tuple(builder, array.strides, type_.ndim)))

    @staticmethod
    def new(context: Any, builder: Any, type_: Any, shape: Sequence[Any]) -> View:
        """Allocate an array. A size that overflows becomes one that cannot be allocated."""
        size, overflows = cgutils.intp_t(arrayobj.get_itemsize(context, type_)), cgutils.false_bit
        for length in shape:
            checked = builder.smul_with_overflow(size, length)
            size = builder.extract_value(checked, 0)
            overflows = builder.or_(overflows, builder.extract_value(checked, 1))
        size = builder.select(overflows, size.type(_LARGEST), size)
        alignment = context.get_preferred_array_alignment(type_.dtype)
        meminfo = context.nrt.meminfo_alloc_aligned(builder, size, alignment)
        pointer = context.get_data_type(type_.dtype).as_pointer()
        data = builder.bitcast(context.nrt.meminfo_data(builder, meminfo), pointer)
        return View(context, builder, type_, data, (), (), meminfo).packed(shape, type_.layout)

    @property
    def itemsize(self) -> Any:
        return cgutils.intp_t(arrayobj.get_itemsize(self.context, self.type))

    @property
    def size(self) -> Any:
        return product(self.builder, self.shape)

    def packed(self, shape: Sequence[Any], layout: str) -> View:
        """Return the same memory as a contiguous array of another shape."""
        order, strides = -1 if layout == "C" else 1, [self.itemsize]
        for length in shape[::order][:-1]:
            strides.append(self.builder.mul(strides[-1], length))
        return replace(self, shape=tuple(shape), strides=tuple(strides[: len(shape)][::order]))

    def stretched(self, shape: Sequence[Any]) -> View:
        """Return the view broadcast to `shape`, which nothing here checks."""
        builder, strides = self.builder, []
        for wanted, own, stride in zip(shape[::-1], self.shape[::-1], self.strides[::-1], strict=False):
            if own is not wanted:
                # It folds where `own` proves to be the constant 1, and where it proves to be `wanted`.
                differs = builder.or_(is_constant(builder, own), builder.icmp_signed("!=", own, wanted))
                stride = builder.select(builder.and_(equal(builder, own, ONE), differs), ZERO, stride)
            strides.append(stride)
        return replace(self, shape=tuple(shape[len(shape) - len(strides) :]), strides=tuple(strides[::-1]))

    def pointer(self, indices: Sequence[Any]) -> Any:
        """Indices for axes before the first are ignored, as broadcasting has it."""
        builder = self.builder
        address = builder.bitcast(self.data, cgutils.voidptr_t)
        for index, stride in zip(indices[len(indices) - len(self.strides) :], self.strides, strict=True):
            if index is not ZERO:
                address = builder.gep(address, [builder.mul(index, stride)])
        return builder.bitcast(address, self.data.type)

    def load(self, indices: Sequence[Any]) -> Any:
        return arrayobj.load_item(self.context, self.builder, self.type, self.pointer(indices))

    def store(self, indices: Sequence[Any], item: Any) -> None:
        arrayobj.store_item(self.context, self.builder, self.type, item, self.pointer(indices))

    def nest(self, order: str | None = None) -> Any:
        """Return a context manager that loops over the indices, in the order of memory by default."""
        order = order or ("F" if self.type.layout == "F" else "C")
        return cgutils.loop_nest(self.builder, self.shape, cgutils.intp_t, order)

    def fill(self, source: View) -> None:
        """Copy and convert the items of `source`, broadcast."""
        source = source.stretched(self.shape)
        with self.nest() as indices:
            item = self.context.cast(self.builder, source.load(indices), source.type.dtype, self.type.dtype)
            self.store(indices, item)

    def clear(self) -> None:
        """Set the items of a contiguous array to 0."""
        cgutils.memset(self.builder, self.data, self.builder.mul(self.size, self.itemsize), 0)

    def copy(self, layout: str = "C", dtype: Any = None) -> View:
        type_ = self.type.copy(dtype=dtype, layout=layout, readonly=False)
        copy = View.new(self.context, self.builder, type_, self.shape)
        copy.fill(self)
        return copy

    def release(self) -> None:
        self.context.nrt.decref(self.builder, self.type, self.value(self.type))

    def value(self, type_: Any) -> Any:
        """Return the view as Numba's array of this type, without a new reference."""
        array = self.context.make_array(type_)(self.context, self.builder)
        parts = self.data, self.shape, self.strides, self.itemsize, self.meminfo, self.parent
        return arrayobj.populate_array(array, *parts)._getvalue()

    def shared(self, type_: Any) -> Any:
        """Do as `value`, with a new reference to the memory."""
        return impl_ret_borrowed(self.context, self.builder, type_, self.value(type_))


def whole_numbers(context: Any, builder: Any, *given: tuple[Any, Any]) -> list[Any]:
    """Return as `intp` the integers in some arguments, each a type with a number or a tuple of numbers."""
    found = []
    for type_, value in given:
        parts = (
            cgutils.unpack_tuple(builder, value, len(type_))
            if isinstance(type_, types.BaseTuple)
            else [value]
        )
        found += [
            context.cast(builder, n, own, types.intp) for n, own in zip(parts, members_of(type_), strict=True)
        ]
    return found


def equal(builder: Any, left: Any, right: Any) -> Any:
    return builder.icmp_signed("==", left, right)


def larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.icmp_signed(">", left, right), left, right)


def smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.icmp_signed("<", left, right), left, right)


def steps_in(builder: Any, distance: Any, step: Any) -> Any:
    """Divide an unsigned distance by the size of a step that is not 0, rounding up."""
    pace = builder.select(cgutils.is_neg_int(builder, step), builder.neg(step), step)
    return builder.udiv(builder.add(distance, builder.sub(pace, step.type(1)), flags=["nuw"]), pace)


def product(builder: Any, lengths: Sequence[Any]) -> Any:
    """Multiply the lengths of an array that exists, which cannot overflow."""
    return reduce(lambda a, b: builder.mul(a, b, flags=["nsw"]), lengths) if lengths else ONE


def require(context: Any, builder: Any, tests: Sequence[Any], message: str, error: Any = ValueError) -> None:
    """Raise an exception unless all the `tests` hold.

    The analysis sees through a `freeze` only of a short test. A long one would be slow to solve as an exit,
    and as a fact it would slow every later proof.
    """
    if tests:
        with cgutils.if_unlikely(builder, freeze(builder, builder.not_(reduce(builder.and_, tests)))):
            context.call_conv.return_user_exc(builder, error, (message,))


def fitting(builder: Any, shape: Sequence[Any], target: Sequence[Any]) -> list[Any]:
    """Return the tests that `shape` can be broadcast to `target`."""
    wanted = [ONE] * (len(shape) - len(target)) + list(target)
    pairs = zip(shape[::-1], wanted[::-1], strict=False)
    return [builder.or_(equal(builder, a, b), equal(builder, a, ONE)) for a, b in pairs if a is not b]


def common_shape(context: Any, builder: Any, views: Sequence[View]) -> list[Any]:
    """Return the shape that the views are broadcast to, or raise an exception.

    Lengths that agree are equal but for those that are 1, so the result is the largest unless one is 0.
    `scev.broadcasts` knows this form, and that it does not depend on their order or on repetitions.
    """

    def join(a: Any, b: Any) -> Any:
        least, most = (intrinsic(builder, name, a.type, a, b) for name in ("smin", "smax"))
        return builder.select(builder.icmp_signed(">", least, ZERO), most, ZERO)

    axes = range(-max((len(view.shape) for view in views), default=0), 0)
    shape = [reduce(join, [view.shape[axis] for view in views if len(view.shape) >= -axis]) for axis in axes]
    tests = [test for view in views for test in fitting(builder, view.shape, shape)]
    require(context, builder, tests, "operands could not be broadcast together")
    return shape


def is_constant(builder: Any, value: Any) -> Any:
    return intrinsic(builder, "is.constant", cgutils.bool_t, value)


def intrinsic(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    type_ = ir.FunctionType(result, [each.type for each in operands])
    function = cgutils.get_or_insert_function(builder.module, type_, f"llvm.{name}.{operands[0].type}")
    return builder.call(function, operands)
