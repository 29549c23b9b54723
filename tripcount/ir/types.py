"""This module defines LLVM's types. Two types are equal when LLVM would print them alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

FLOAT_BITS = {
    "half": 16,
    "bfloat": 16,
    "float": 32,
    "double": 64,
    "x86_fp80": 80,
    "fp128": 128,
    "ppc_fp128": 128,
}


class TypeKind(Enum):
    VOID = "void"
    INTEGER = "integer"
    FLOAT = "float"
    POINTER = "pointer"
    ARRAY = "array"
    VECTOR = "vector"
    STRUCT = "struct"
    OTHER = "other"  # label, token, metadata and target types, and opaque structs


_SCALARS = (TypeKind.INTEGER, TypeKind.POINTER)  # a member of an enum is slow to look up


@dataclass(frozen=True, slots=True)
class Type:
    """A type. A named struct has its name, with the "%", as its `text`, and its fields as `elements`."""

    kind: TypeKind
    text: str  # as LLVM prints it
    bits: int = field(default=0, compare=False)  # of an integer, a float or a pointer
    count: int = field(default=0, compare=False)  # of an array or a vector
    elements: tuple[Type, ...] = field(default=(), compare=False)  # fields, or the one element type
    packed: bool = field(default=False, compare=False)
    scalable: bool = field(default=False, compare=False)
    address_space: int = field(default=0, compare=False)

    @property
    def is_scalar(self) -> bool:
        """Say whether a value of this type is one bit vector, that is, an integer or a pointer."""
        return self.kind in _SCALARS

    def __str__(self) -> str:
        return self.text


VOID = Type(TypeKind.VOID, "void")


def integer_type(bits: int) -> Type:
    return Type(TypeKind.INTEGER, f"i{bits}", bits)


def float_type(name: str) -> Type:
    """Return the floating-point type that LLVM calls `name`, such as "double"."""
    return Type(TypeKind.FLOAT, name, FLOAT_BITS[name])


def array_type(count: int, element: Type) -> Type:
    return Type(TypeKind.ARRAY, f"[{count} x {element.text}]", count=count, elements=(element,))


def vector_type(count: int, element: Type, scalable: bool = False) -> Type:
    text = f"<{'vscale x ' * scalable}{count} x {element.text}>"
    return Type(TypeKind.VECTOR, text, count=count, elements=(element,), scalable=scalable)


def struct_type(fields: Sequence[Type], packed: bool = False) -> Type:
    """Return the literal (unnamed) struct type with these fields."""
    text = "{ " + ", ".join([each.text for each in fields]) + " }" if fields else "{}"
    return Type(TypeKind.STRUCT, f"<{text}>" if packed else text, elements=tuple(fields), packed=packed)
