"""This module reads the initializers of constant globals."""

from __future__ import annotations

import struct
from typing import Literal

from tripcount.ir.layout import DataLayout
from tripcount.ir.model import (
    Aggregate,
    Bytes,
    Float,
    Global,
    Integer,
    Module,
    Type,
    TypeKind,
    Undefined,
    Value,
    Zero,
)
from tripcount.memory.addresses import member

_FORMATS = {"float": "f", "double": "d"}
_LARGEST = 64  # bytes that are put together from several constants


def zero_of(type: Type) -> Value:
    if type.is_scalar:
        return Integer(type, 0)
    return Float(type, 0.0) if type.kind is TypeKind.FLOAT else Zero(type)


def is_constant_global(module: Module, value: Value) -> bool:
    variable = module.variables.get(value.name) if isinstance(value, Global) else None
    return variable is not None and variable.constant


def constant_at(module: Module, base: Value, offset: int, type: Type) -> Value | None:
    """Return what a load of `type` gives at `offset` bytes from `base`, if that is a constant global."""
    return initial_value(module, base, offset, type) if is_constant_global(module, base) else None


def initial_value(module: Module, base: Value, offset: int, type: Type) -> Value | None:
    """Do as `constant_at`, for any global as it is when the program starts."""
    variable = module.variables.get(base.name) if isinstance(base, Global) else None
    if variable is None or variable.initializer is None:
        return None
    layout = module.layout
    size = layout.store_size(type)
    if size is None or not 0 <= offset <= (layout.store_size(variable.value_type) or 0) - size:
        return None
    part, inner = _smallest_part(variable.initializer, offset, size, layout)
    if part.type == type and not inner:
        return part
    if isinstance(part, Zero | Undefined):
        return zero_of(type) if isinstance(part, Zero) else Undefined(type)
    if size > _LARGEST:
        return None
    data = [_byte(*_smallest_part(part, inner + index, 1, layout), layout) for index in range(size)]
    known = bytes(byte for byte in data if byte is not None)
    return _from_bytes(known, type, layout) if len(known) == size else None


def _smallest_part(value: Value, offset: int, size: int, layout: DataLayout) -> tuple[Value, int]:
    """Return the innermost constant that holds all of a range of bytes, and where the range starts in it."""
    while isinstance(value, Aggregate) and value.elements:
        if value.type.kind is TypeKind.STRUCT:
            fields = range(len(value.elements))
            index = max(field for field in fields if layout.field_offset(value.type, field) <= offset)
        else:
            index = offset // (layout.alloc_size(value.type.elements[0]) or 1)
        found = member(value.type, index, layout) if index < len(value.elements) else None
        if found is None or offset + size > found[1] + (layout.store_size(found[0]) or 0):
            break
        value, offset = value.elements[index], offset - found[1]
    return value, offset


def _order(layout: DataLayout) -> Literal["big", "little"]:
    return "big" if layout.big_endian else "little"


def _format(type: Type, layout: DataLayout) -> str:
    return (">" if layout.big_endian else "<") + _FORMATS[type.text]


def _byte(value: Value, offset: int, layout: DataLayout) -> int | None:
    match value:
        case Zero():
            return 0
        case Bytes(data=data):
            return data[offset]
        case Integer() if value.type.bits % 8 == 0:
            return value.value.to_bytes(value.type.bits // 8, _order(layout))[offset]
        case Float() if value.type.text in _FORMATS and value.value == value.value:  # a NaN's bits are lost
            return struct.pack(_format(value.type, layout), value.value)[offset]
    return None


def _from_bytes(data: bytes, type: Type, layout: DataLayout) -> Value | None:
    number = int.from_bytes(data, _order(layout))
    if type.text in _FORMATS:
        (real,) = struct.unpack(_format(type, layout), data)
        return Float(type, real) if real == real else None
    if type.kind is TypeKind.INTEGER and not number >> type.bits:
        return Integer(type, number)
    return Integer(type, 0) if type.kind is TypeKind.POINTER and not number else None
