"""The function that is analysed: it calls the kernel, and says in IR what Numba leaves unsaid.

Numba passes an array as seven or more unrelated scalars. Here the item count is the product of the
shape, the item size is a constant, and the strides of a contiguous array follow from both. Each data
pointer is `noalias`, which `bind` checks. Unsigned integers arrive as 64 bits, so that a symbol for the
signed value is the user's number.
"""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import Any

from llvmlite import ir

from tripcount.kernels.internals import cgutils, types
from tripcount.kernels.objects import Field, are_alone
from tripcount.kernels.parameters import Leaf, Part, Slot

_WORD = ir.IntType(64)


def build_entry(
    context: Any,
    fndesc: Any,
    name: str,
    leaves: Sequence[Leaf],
    true_strides: bool,
    assigned: Collection[Field],
) -> tuple[str, list[Slot]]:
    """The text of a module with the function `name`, and its arguments.

    NumPy lets an axis of length 1 have any stride, so a kernel that reads strides gets the `true_strides`.
    `assigned` has the fields of objects that the kernel assigns.
    """
    module = context.create_module(name)
    kernel_type = context.call_conv.get_function_type(fndesc.restype, fndesc.argtypes)
    kernel = ir.Function(module, kernel_type, fndesc.mangled_name)
    typed = [pair for leaf in leaves for pair in _slots(context, leaf, true_strides)]
    own_type = ir.FunctionType(kernel_type.return_type, [*kernel_type.args[:2], *[t for _, t in typed]])
    function = ir.Function(module, own_type, name)
    for argument, label in zip(function.args, ("retptr", "excinfo"), strict=False):
        argument.name = label
        argument.add_attribute("noalias")
        argument.add_attribute("captures(none)")
    hides_arrays = any(leaf.hides_arrays for leaf in leaves)
    alone = are_alone(fndesc.argtypes)
    given: dict[Leaf, list[tuple[Part, Any]]] = {leaf: [] for leaf in leaves}
    for argument, (slot, _) in zip(function.args[2:], typed, strict=True):
        argument.name = slot.name
        given[slot.leaf].append((slot.part, argument))
        if (slot.part is Part.DATA and not hides_arrays) or (slot.is_list and slot.leaf.type in alone):
            argument.add_attribute("noalias")
    builder = ir.IRBuilder(function.append_basic_block("entry"))
    builder.store(function.args[1].type.pointee(None), function.args[1])  # `try` takes it to start empty
    pieces = {leaf: _passed(context, builder, leaf, given[leaf]) for leaf in leaves}
    objects = {leaf: _copy_object(context, builder, leaf, pieces) for leaf in leaves if leaf.opened}
    passed = [value for leaf in leaves if not leaf.is_field for value in pieces[leaf]]
    status = builder.call(kernel, [*function.args[:2], *passed])
    for leaf, (own, copy) in objects.items():
        for field in (f"m_{name}" for name in leaf.type.struct if (leaf.type, name) in assigned):
            setattr(own, field, getattr(copy, field))
    builder.ret(status)
    return str(module), [slot for slot, _ in typed]


def entry_name(function: Any, taken: Sequence[str]) -> str:
    """The kernel's own name, unless its IR has that already, as a kernel named `sin` may."""
    name = re.sub(r"[<>]", "", function.__name__)
    return (
        f"{name}.kernel" if any(f'@"{name}"' in text for text in taken) or name.startswith("NRT_") else name
    )


def _copy_object(context: Any, builder: Any, leaf: Leaf, pieces: dict[Leaf, list[Any]]) -> tuple[Any, Any]:
    """Put in the place of an instance a copy on the stack, whose fields LLVM then keeps in registers.

    Return the fields of both.
    """
    type_, (owner, data) = leaf.type.get_data_type(), pieces[leaf]
    own = context.make_data_helper(builder, type_, ref=data)
    copy = context.make_data_helper(
        builder, type_, ref=cgutils.alloca_once_value(builder, builder.load(data))
    )
    for name in leaf.opened:
        path = (*leaf.path, name)
        parts = [
            value for each, values in pieces.items() if each.path[: len(path)] == path for value in values
        ]
        setattr(
            copy,
            f"m_{name}",
            *context.get_arg_packer([leaf.type.struct[name]]).from_arguments(builder, parts),
        )
    pieces[leaf] = [owner, copy._getpointer()]
    return own, copy


def _slots(context: Any, leaf: Leaf, true_strides: bool) -> list[tuple[Slot, Any]]:
    type_ = leaf.type
    native = context.get_arg_packer([type_]).argument_types

    def member(part: Part) -> Slot:
        return Slot(f"{leaf.name}.{part.value}", leaf, part)

    if leaf.is_array:
        parts = [Part.SHAPE, Part.STRIDE] if true_strides or type_.layout == "A" else [Part.SHAPE]
        axes = [Slot(f"{leaf.name}.{p.value}[{i}]", leaf, p, i) for p in parts for i in range(type_.ndim)]
        return [(member(Part.DATA), native[4]), *[(slot, cgutils.intp_t) for slot in axes]]
    if isinstance(type_, types.Complex):
        return [(member(Part.REAL), native[0]), (member(Part.IMAGINARY), native[1])]
    if isinstance(type_, types.Integer | types.Boolean | types.Float):
        is_unsigned = isinstance(type_, types.Integer) and not type_.signed
        return [(Slot(leaf.name, leaf, Part.VALUE), _WORD if is_unsigned else native[0])]
    if isinstance(type_, types.NoneType | types.Omitted):
        return []
    return [(Slot(f"{leaf.name}.part{i}", leaf, Part.OPAQUE, i), each) for i, each in enumerate(native)]


def _passed(context: Any, builder: Any, leaf: Leaf, given: list[tuple[Part, Any]]) -> list[Any]:
    """The leaf as Numba's calling convention has it."""
    native = context.get_arg_packer([leaf.type]).argument_types
    if not given:
        return [type_(None) for type_ in native]
    if not leaf.is_array:
        pairs = zip(given, native, strict=True)
        return [value if value.type == type_ else builder.trunc(value, type_) for (_, value), type_ in pairs]
    shape, strides = ([value for part, value in given if part is p] for p in (Part.SHAPE, Part.STRIDE))
    size = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(leaf.type.dtype)))
    if not strides:
        order = -1 if leaf.type.layout == "C" else 1
        strides = [_product(builder, [size, *shape[::order][:axis]]) for axis in range(len(shape))][::order]
    # The caller owns the array, so it needs neither a reference count nor a Python object.
    count = _product(builder, [cgutils.intp_t(1), *shape])
    return [native[0](None), native[1](None), count, size, given[0][1], *shape, *strides]


def _product(builder: Any, factors: list[Any]) -> Any:
    product, *rest = factors
    for factor in rest:
        product = builder.mul(product, factor, flags=["nsw"])
    return product
