"""Tests, made at each call, of whether a written array shares memory with one that an object holds."""

# mypy: disable-error-code="attr-defined, untyped-decorator"
# Numba's stubs lack most of its types.

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numba
from numba.extending import intrinsic, register_jitable

from tripcount.kernels.internals import arrayobj, cgutils, types, typing
from tripcount.kernels.parameters import Leaf
from tripcount.kernels.report import AnalysedKernel


@dataclass(frozen=True, slots=True)
class Hidden:
    written: Leaf
    holder: Leaf

    @property
    def test(self) -> Any:
        """This dispatcher takes the two values, and says whether they may overlap."""
        return _search(self.holder.type)

    @property
    def why(self) -> str:
        name = self.written.name
        return f"{name} and an array in {self.holder.name} may overlap, and one is written; pass a copy"


def hidden_pairs(report: AnalysedKernel) -> list[Hidden]:
    """An array counts as written if the kernel writes to one in an object, which could be the same."""
    holders = [leaf for leaf in report.lowered.leaves if leaf.hides_arrays]
    return [Hidden(written, holder) for written in report.written for holder in holders]


@cache
def _search(type_: Any) -> Any:
    scope = {"_meet": _meet, "_is_set": _is_set, "_present": _present}
    lines = ["def search(array, holder):", *_visit(type_, "holder", 1), " return False"]
    exec("\n".join(lines), scope)
    return numba.njit(scope["search"], no_cfunc_wrapper=True)


def _visit(type_: Any, value: str, depth: int) -> Iterator[str]:
    """Yield the lines that return True if `array` meets an array that `value` leads to."""
    indent = " " * depth
    if isinstance(type_, types.Buffer | types.Record):
        yield f"{indent}if _meet(array, {value}): return True"
    elif isinstance(type_, types.BaseTuple):
        for n, member in enumerate(type_):
            yield from _visit(member, f"{value}[{n}]", depth)
    elif isinstance(type_, types.Optional):
        yield from _under(
            f"{indent}if {value} is not None:", _visit(type_.type, f"_present({value})", depth + 1)
        )
    elif isinstance(type_, types.ClassInstanceType):
        for name, member in type_.struct.items():
            yield from _under(f"{indent}if _is_set({value}):", _visit(member, f"{value}.{name}", depth + 1))
    elif isinstance(type_, types.List | types.ListType | types.DictType):
        is_dict = isinstance(type_, types.DictType)
        items, member = (f"{value}.values()", type_.value_type) if is_dict else (value, type_.dtype)
        # Numba gives a variable one type, so each loop has a name of its own.
        item = f"item_{value.encode().hex()}"
        loop = _under(f"{indent} for {item} in {items}:", _visit(member, item, depth + 2))
        yield from _under(f"{indent}if _is_set({value}):", loop)


def _under(head: str, body: Iterator[str]) -> Iterator[str]:
    if lines := list(body):
        yield from (head, *lines)


@register_jitable
def _meet(a: Any, b: Any) -> Any:
    (low, high), (other_low, other_high) = _ends(a), _ends(b)
    return low < high and other_low < other_high and low < other_high and other_low < high


@intrinsic
def _ends(_: Any, value: Any) -> Any:
    """Give the first address of an array, a buffer or a record, and the one past its last."""

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        if isinstance(value, types.Record):
            low = builder.ptrtoint(given[0], cgutils.intp_t)
            ends = low, builder.add(low, low.type(value.size))
        else:
            array = context.make_array(value)(context, builder, given[0])
            shape, strides = (cgutils.unpack_tuple(builder, each) for each in (array.shape, array.strides))
            ends = arrayobj.get_array_memory_extents(
                context, builder, value, array, shape, strides, array.data
            )
        return context.make_tuple(builder, signature.return_type, ends)

    return types.UniTuple(types.intp, 2)(value), lower


@intrinsic
def _is_set(_: Any, value: Any) -> Any:
    """A field that a constructor leaves out has a null MemInfo, which is the first member of each object."""
    return types.boolean(value), lambda _, builder, __, given: cgutils.is_not_null(
        builder, builder.extract_value(given[0], 0)
    )


@intrinsic
def _present(_: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        context.nrt.incref(builder, signature.return_type, given[0])
        return given[0]

    present = value.type if isinstance(value, types.Optional) else value  # Python hands over the array itself
    return typing.signature(present, present), lower
