"""Tests, made at each call, of whether a written array shares memory with one that an object holds."""

# mypy: disable-error-code="attr-defined, untyped-decorator"
# Numba's stubs lack most of its types.

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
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
    """Instances behind deferred types may form cycles, so each is put on a list and searched once."""
    scope = {"_meet": _meet, "_address": _address, "_present": _present}
    classes: list[Any] = []
    body, later = list(_visit(type_, "holder", 1, classes)), list[str]()
    for n, each in enumerate(classes):  # which grows meanwhile
        body.insert(0, f" pending{n} = []")
        later += [f"  while len(pending{n}):", f"   node{n} = pending{n}.pop()"]
        later += [f"   if _address(node{n}) in seen: continue", f"   seen.add(_address(node{n}))"]
        later += _visit(each, f"node{n}", 3, classes)
    if classes:
        waiting = " or ".join(f"len(pending{n})" for n in range(len(classes)))
        body += [" seen = {0}", f" while {waiting}:", *later]
    exec("\n".join(["def search(array, holder):", *body, " return False"]), scope)
    return numba.njit(scope["search"], no_cfunc_wrapper=True)


def _visit(type_: Any, value: str, depth: int, classes: list[Any]) -> Iterator[str]:
    """Yield the lines that return True if `array` meets an array that `value` leads to."""
    indent, visit = " " * depth, partial(_visit, classes=classes)
    if isinstance(type_, types.Buffer | types.Record):
        yield f"{indent}if _meet(array, {value}): return True"
    elif isinstance(type_, types.BaseTuple):
        for n, member in enumerate(type_):
            yield from visit(member, f"{value}[{n}]", depth)
    elif isinstance(type_, types.Optional):
        present = visit(type_.type, f"_present({value})", depth + 1)
        yield from _under(f"{indent}if {value} is not None:", present)
    elif isinstance(type_, types.DeferredType):
        classes += [] if type_.get() in classes else [type_.get()]
        yield f"{indent}pending{classes.index(type_.get())}.append(_present({value}))"
    elif isinstance(type_, types.ClassInstanceType | types.StructRef):
        fields = type_.field_dict if isinstance(type_, types.StructRef) else type_.struct
        for name, member in fields.items():
            yield from _under(f"{indent}if _address({value}):", visit(member, f"{value}.{name}", depth + 1))
    elif isinstance(type_, types.List | types.ListType | types.DictType):
        is_dict = isinstance(type_, types.DictType)
        items, member = (f"{value}.values()", type_.value_type) if is_dict else (value, type_.dtype)
        # Numba gives a variable one type, so each loop has a name of its own.
        item = f"item_{value.encode().hex()}"
        loop = _under(f"{indent} for {item} in {items}:", visit(member, item, depth + 2))
        yield from _under(f"{indent}if _address({value}):", loop)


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
def _address(_: Any, value: Any) -> Any:
    """Give an object's first member, its MemInfo. That is null for a field which a constructor leaves out."""
    return types.intp(value), lambda _, builder, __, given: builder.ptrtoint(
        builder.extract_value(given[0], 0), cgutils.intp_t
    )


@intrinsic
def _present(_: Any, value: Any) -> Any:
    """Give what an optional or a deferred value holds. Python hands over an optional array as it is."""

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        context.nrt.incref(builder, signature.return_type, given[0])
        return given[0]

    present = value.get() if isinstance(value, types.DeferredType) else value
    present = value.type if isinstance(value, types.Optional) else present
    return typing.signature(present, present), lower
