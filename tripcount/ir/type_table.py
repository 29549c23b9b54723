"""This module reads types, and keeps one object for each type in a module."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tripcount.ir.layout import DataLayout
from tripcount.ir.named_types import NamedTypes
from tripcount.ir.tokens import Cursor
from tripcount.ir.types import (
    FLOAT_BITS,
    VOID,
    Type,
    TypeKind,
    array_type,
    float_type,
    integer_type,
    struct_type,
    vector_type,
)


class TypeTable:
    def __init__(self, layout: DataLayout, named: NamedTypes) -> None:
        self._layout = layout
        self._named_types = named
        self._known = {"void": VOID, "i1": integer_type(1)}
        self._known |= {name: float_type(name) for name in FLOAT_BITS}
        self._known |= {
            name: Type(TypeKind.OTHER, name) for name in ("label", "token", "metadata", "x86_amx")
        }
        self.boolean = self._known["i1"]
        self.token = self._known["token"]
        self.pointer(0)

    def starts_type(self, token: str) -> bool:
        return (
            token in self._known
            or token[0] in "%[{<"
            or token == "target"
            or (token[0] == "i" and token[1:].isdigit())
        )

    def read(self, cursor: Cursor) -> Type:
        """Read the type at the cursor. Of a function type, only the return type is read."""
        token = cursor.tokens[cursor.at]
        cursor.at += 1
        if token == "ptr" and cursor.tokens[cursor.at] == "addrspace":
            return self.pointer(self.address_space(cursor))
        return self._known.get(token) or self._read_new(token, cursor)

    @staticmethod
    def address_space(cursor: Cursor) -> int:
        """Read an optional `addrspace(N)`, and return N or 0."""
        return int(cursor.group()[0]) if cursor.accept("addrspace") else 0

    def pointer(self, space: int) -> Type:
        known = None if space else self._known.get("ptr")
        return known or self._keep(self._layout.pointer_type(space))

    def shaped_like(self, shape: Type, element: Type) -> Type:
        """Return `element`, or if `shape` is a vector type, a vector of as many `element`s."""
        if shape.kind is TypeKind.VECTOR:
            return self._keep(vector_type(shape.count, element, shape.scalable))
        return element

    def struct(self, fields: Sequence[Type], packed: bool = False) -> Type:
        return self._keep(struct_type(fields, packed))

    def _keep(self, type: Type) -> Type:
        return self._known.setdefault(type.text, type)

    def _read_new(self, token: str, cursor: Cursor) -> Type:
        if token[0] == "%":
            return self._named(token)
        if token == "target":
            start = cursor.at - 1
            cursor.group()
            return self._keep(Type(TypeKind.OTHER, cursor.text_since(start)))
        if token[0] == "i":
            return self._keep(integer_type(int(token[1:])))
        if token == "{" or (token == "<" and cursor.accept("{")):
            fields = []
            while not cursor.accept("}"):
                fields.append(self.read(cursor))
                cursor.accept(",")
            cursor.at += token == "<"
            return self.struct(fields, packed=token == "<")
        scalable = cursor.accept("vscale") and cursor.accept("x")
        count = int(cursor.peek())
        cursor.at += 2
        element = self.read(cursor)
        cursor.at += 1
        # Looking the text up first is quicker than making a type that is then thrown away.
        if token == "[":
            return self._known.get(f"[{count} x {element.text}]") or self._keep(array_type(count, element))
        known = None if scalable else self._known.get(f"<{count} x {element.text}>")
        return known or self._keep(vector_type(count, element, scalable))

    def _named(self, name: str) -> Type:
        for part in self._named_types.parts_first(name, self._known):
            body = self._named_types.bodies.get(part, "opaque")
            shape = Type(TypeKind.OTHER, part) if body == "opaque" else self.read(Cursor(body))
            self._keep(replace(shape, text=part))
        return self._known[name]
