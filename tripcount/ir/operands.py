"""Reads operands: constants, globals and, inside a function, local values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal

from tripcount.ir.floats import printed_value
from tripcount.ir.model import (
    Aggregate,
    Bytes,
    Float,
    Global,
    Instruction,
    Integer,
    Opaque,
    Type,
    TypeKind,
    Undefined,
    Value,
    Zero,
)
from tripcount.ir.opcodes import BINARY, CASTS, FLAGS
from tripcount.ir.tokens import CLOSING, OPENING, Cursor, string_bytes, unquote
from tripcount.ir.type_table import TypeTable

_LONGEST_SPLAT = 1 << 16
_WORDS = {"null": 0, "false": 0, "true": 1}
_EXPRESSIONS = BINARY | CASTS | {"getelementptr", "extractelement", "insertelement", "shufflevector"}
_VALUE_WORDS = _EXPRESSIONS | {
    *_WORDS,
    *("undef", "poison", "zeroinitializer", "none", "splat", "asm"),
    *("blockaddress", "dso_local_equivalent", "no_cfi", "ptrauth"),
}
_ASM_WORDS = frozenset({"sideeffect", "alignstack", "inteldialect", "unwind"})


def starts_value(token: str) -> bool:
    return token[0] in "%@0123456789-[{<!" or token in _VALUE_WORDS or token.startswith('c"')


class Constants:
    """The constants and globals of one module."""

    def __init__(self, types: TypeTable, global_names: Mapping[str, str]) -> None:
        """`global_names` maps a spelling, with its "@", to the user's name."""
        self.types = types
        self._global_names = global_names
        self._globals: dict[str, Global] = {}
        self._simple: dict[tuple[str, str], Value] = {}

    def typed(self, cursor: Cursor) -> Value:
        return self.read(cursor, self.types.read(cursor))

    def read(self, cursor: Cursor, type: Type) -> Value:
        token = cursor.take()
        if (known := self._simple.get((type.text, token))) is not None:
            return known
        if (simple := self._one_token(token, type)) is not None:
            self._simple[type.text, token] = simple
            return simple
        if token in OPENING:
            packed = token == "<" and cursor.accept("{")
            elements = self._list(cursor)
            cursor.at += packed
            return Aggregate(type, elements)
        if token in _EXPRESSIONS:
            return self._expression(cursor, token, type)
        if token == "splat" and not type.scalable and type.count <= _LONGEST_SPLAT:
            cursor.at += 1
            return Aggregate(type, self._list(cursor) * type.count)
        return self._opaque(cursor, token, type)

    def _one_token(self, token: str, type: Type) -> Value | None:
        if token[0] == "@":
            name = self._global_names.get(token) or unquote(token[1:])
            return self._globals.setdefault(name, Global(type, name))
        if token[0] in "-0123456789":
            if type.kind is TypeKind.INTEGER:
                # Decimal, because int() refuses thousands of digits.
                return Integer(type, int(Decimal(token)) & ((1 << type.bits) - 1))
            number = printed_value(token)
            return Opaque(type, token) if number is None else Float(type, number)
        if token in _WORDS:
            return Integer(type, _WORDS[token])
        if token in ("undef", "poison"):
            return Undefined(type)
        if token == "zeroinitializer":
            return Zero(type)
        return Bytes(type, string_bytes(token[1:])) if token.startswith('c"') else None

    def _list(self, cursor: Cursor) -> tuple[Value, ...]:
        """Typed constants, up to and over a closing bracket."""
        values = []
        while cursor.peek() not in CLOSING:
            values.append(self.read(cursor, self.types.read(cursor)))
            if cursor.accept("to"):
                self.types.read(cursor)
            cursor.accept(",")
        cursor.at += 1
        return tuple(values)

    def _expression(self, cursor: Cursor, opcode: str, type: Type) -> Instruction:
        start = cursor.at - 1
        expression = Instruction(type, opcode, flags=flag_set(cursor.take_all(FLAGS)))
        if cursor.accept("inrange"):
            cursor.group()
        cursor.at += 1
        if opcode == "getelementptr":
            expression.element = self.types.read(cursor)
            cursor.at += 1
        expression.operands = self._list(cursor)
        expression.text = cursor.text_since(start)
        return expression

    @staticmethod
    def _opaque(cursor: Cursor, token: str, type: Type) -> Opaque:
        start = cursor.at - 1
        if token == "asm":
            cursor.take_all(_ASM_WORDS)
            cursor.at += 3
        elif token in ("dso_local_equivalent", "no_cfi"):
            cursor.at += 1
        elif cursor.peek() == "(":
            cursor.group()
        return Opaque(type, cursor.text_since(start))


_FLAG_SETS: dict[tuple[str, ...], frozenset[str]] = {}


def flag_set(words: Sequence[str]) -> frozenset[str]:
    """One set for each list of flags: there are few of them, and many instructions."""
    key = tuple(words)
    if key not in _FLAG_SETS:
        _FLAG_SETS[key] = frozenset(key)
    return _FLAG_SETS[key]
