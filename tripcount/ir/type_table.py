"""Reads types, and keeps one object for each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tripcount.ir.layout import DataLayout
from tripcount.ir.model import VOID, Type, TypeKind, integer_type
from tripcount.ir.named_types import NamedTypes
from tripcount.ir.tokens import Cursor

FLOAT_BITS = {
    "half": 16,
    "bfloat": 16,
    "float": 32,
    "double": 64,
    "x86_fp80": 80,
    "fp128": 128,
    "ppc_fp128": 128,
}


class TypeTable:
    def __init__(self, layout: DataLayout, named: NamedTypes) -> None:
        self._layout = layout
        self._named_types = named
        self._known = {"void": VOID, "i1": integer_type(1)}
        self._known |= {name: Type(TypeKind.FLOAT, name, bits) for name, bits in FLOAT_BITS.items()}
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
        """The type at the cursor. Of a function type, only the result is read."""
        token = cursor.tokens[cursor.at]
        cursor.at += 1
        if token == "ptr" and cursor.tokens[cursor.at] == "addrspace":
            return self.pointer(self.address_space(cursor))
        return self._known.get(token) or self._read_new(token, cursor)

    @staticmethod
    def address_space(cursor: Cursor) -> int:
        """The number in an optional `addrspace(N)`."""
        return int(cursor.group()[0]) if cursor.accept("addrspace") else 0

    def pointer(self, space: int) -> Type:
        text = f"ptr addrspace({space})" if space else "ptr"
        return self._known.get(text) or self._keep(
            Type(TypeKind.POINTER, text, self._layout.pointer_bits(space), address_space=space)
        )

    def vector(self, count: int, element: Type, scalable: bool) -> Type:
        text = f"<{'vscale x ' * scalable}{count} x {element.text}>"
        return self._known.get(text) or self._keep(
            Type(TypeKind.VECTOR, text, count=count, elements=(element,), scalable=scalable)
        )

    def shaped_like(self, model: Type, element: Type) -> Type:
        """`element`, or a vector of it if `model` is a vector."""
        if model.kind is TypeKind.VECTOR:
            return self.vector(model.count, element, model.scalable)
        return element

    def struct(self, fields: Sequence[Type], packed: bool = False) -> Type:
        text = "{ " + ", ".join([field.text for field in fields]) + " }" if fields else "{}"
        text = f"<{text}>" if packed else text
        return self._known.get(text) or self._keep(
            Type(TypeKind.STRUCT, text, elements=tuple(fields), packed=packed)
        )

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
        if token == "<":
            return self.vector(count, element, scalable)
        text = f"[{count} x {element.text}]"
        return self._known.get(text) or self._keep(
            Type(TypeKind.ARRAY, text, count=count, elements=(element,))
        )

    def _named(self, name: str) -> Type:
        for part in self._named_types.parts_first(name, self._known):
            body = self._named_types.bodies.get(part, "opaque")
            shape = Type(TypeKind.OTHER, part) if body == "opaque" else self.read(Cursor(body))
            self._keep(replace(shape, text=part))
        return self._known[name]
