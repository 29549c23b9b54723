"""Tests, made at each call, of whether the arrays that a kernel is handed share memory."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

from tripcount.gradients.code import Code, constant
from tripcount.ir.model import Value
from tripcount.kernels.parameters import Leaf, Part, Slot
from tripcount.symbolic.emit.machine import FALSE, I64, TRUE


@dataclass(frozen=True, slots=True)
class Axis:
    step: Value  # the magnitude of its stride
    reach: Value  # the bytes from its first item to its last


@dataclass(frozen=True, slots=True)
class Extent:
    low: Value  # the lowest address
    item: Value  # the bytes of one item, or of all of a contiguous array
    axes: tuple[Axis, ...]
    is_empty: Value

    @staticmethod
    def of(code: Code, leaf: Leaf, item: int, values: Mapping[Slot, Value]) -> Extent:
        (data,), shape, strides = (
            [value for slot, value in values.items() if slot.leaf is leaf and slot.part is part]
            for part in (Part.DATA, Part.SHAPE, Part.STRIDE)
        )
        low, axes = code.cast("ptrtoint", data, I64), []
        is_empty = code.any_of(code.compare("eq", length, 0) for length in shape)
        if leaf.type.layout != "A":
            return Extent(low, reduce(lambda a, b: code.op("mul", a, b), shape, constant(item)), (), is_empty)
        for length, stride in zip(shape, strides, strict=True):
            last = code.op("sub", length, 1)
            step = code.external("llvm.abs.i64", I64, stride, FALSE)
            axes.append(
                Axis(code.select(code.compare("eq", last, 0), constant(-1), step), code.op("mul", step, last))
            )
            low = code.op(
                "sub", low, code.select(code.compare("slt", stride, 0), axes[-1].reach, constant(0))
            )
        return Extent(low, constant(item), tuple(axes), is_empty)

    @staticmethod
    def at(array: Any) -> Extent:
        """Return the extent of an array that stays where it is."""
        reaches = [
            (stride, stride * (length - 1)) for length, stride in zip(array.shape, array.strides, strict=True)
        ]
        low = array.ctypes.data + sum(min(reach, 0) for _, reach in reaches)
        axes = tuple(Axis(constant(abs(stride)), constant(abs(reach))) for stride, reach in reaches if reach)
        return Extent(constant(low), constant(array.itemsize), axes, FALSE if array.size else TRUE)

    def width(self, code: Code, counts: list[Value] | None = None) -> Value:
        """Return the bytes that are spanned by the axes for which `counts` is true."""
        total = self.item
        for n, axis in enumerate(self.axes):
            total = code.op(
                "add", total, code.select(counts[n], axis.reach, constant(0)) if counts else axis.reach
            )
        return total


def may_overlap(code: Code, a: Extent, b: Extent) -> Value:
    """Return false if two arrays lie apart, or are interleaved as two columns of a matrix are."""
    ends = [code.op("add", each.low, each.width(code)) for each in (a, b)]
    tests = [code.compare("ult", a.low, ends[1]), code.compare("ult", b.low, ends[0])]
    is_near = code.all_of((*tests, code.negation(code.any_of((a.is_empty, b.is_empty)))))

    def meets(period: Value) -> Value:
        """Say whether the arrays have addresses that are equal modulo `period`."""
        first, second = (
            each.width(
                code, [code.compare("ne", code.op("urem", axis.step, period), 0) for axis in each.axes]
            )
            for each in (a, b)
        )
        start = code.op("urem", a.low, period)
        gap = code.op(
            "urem", code.op("sub", code.op("add", code.op("urem", b.low, period), period), start), period
        )
        return code.any_of(
            (code.compare("ult", gap, first), code.compare("ugt", code.op("add", gap, second), period))
        )

    def periods() -> list[Value]:
        return [code.external("llvm.smax.i64", I64, axis.step, constant(1)) for axis in (*a.axes, *b.axes)]

    return code.provided(is_near, lambda: code.all_of(map(meets, periods())))


def may_repeat(code: Code, array: Extent) -> Value:
    """Return false if each axis steps over all the finer ones, so that no item has two indices."""
    tests = []
    for axis in array.axes:
        finer = [FALSE if each is axis else code.compare("ule", each.step, axis.step) for each in array.axes]
        tests.append(code.compare("ult", axis.step, array.width(code, finer)))
    return code.all_of((code.any_of(tests), code.negation(array.is_empty)))
