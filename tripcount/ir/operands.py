"""This module reads constant operands: literals, aggregates, globals and constant expressions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal

from tripcount.ir.floats import needs_literal, printed_value
from tripcount.ir.function_texts import FunctionTexts
from tripcount.ir.model import (
    Aggregate,
    BlockAddress,
    Bytes,
    Float,
    Global,
    InlineAssembly,
    Instruction,
    Integer,
    KeywordConstant,
    Opaque,
    Type,
    TypeKind,
    Undefined,
    Value,
    Zero,
)
from tripcount.ir.opcodes import ASSEMBLY_FLAGS, BINARY, CASTS, FLAGS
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


def starts_value(token: str) -> bool:
    return token[0] in "%@0123456789-[{<!" or token in _VALUE_WORDS or token.startswith('c"')


class Constants:
    """This reads the constants of one module. Those that are one token long share one object."""

    def __init__(self, types: TypeTable, global_names: Mapping[str, str], functions: FunctionTexts) -> None:
        """`global_names` maps a global's spelling, with its "@", to its name in the model."""
        self.types = types
        self._global_names = global_names
        self._functions = functions
        self._globals: dict[str, Global] = {}
        self._simple: dict[tuple[str, str], Value] = {}
        self._flag_sets: dict[tuple[str, ...], frozenset[str]] = {}

    def flag_set(self, words: Sequence[str]) -> frozenset[str]:
        """Return one shared set for each list of flags, since there are few lists and many instructions."""
        key = tuple(words)
        if key not in self._flag_sets:
            self._flag_sets[key] = frozenset(key)
        return self._flag_sets[key]

    def typed(self, cursor: Cursor) -> Value:
        """Read a type and the constant that follows it."""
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
        cursor.at -= 1
        return self.expression(cursor, type) if token in _EXPRESSIONS else self._keyword(cursor, type)

    def _global_name(self, spelling: str) -> str:
        return self._global_names.get(spelling) or unquote(spelling[1:])

    def _one_token(self, token: str, type: Type) -> Value | None:
        if token[0] == "@":
            name = self._global_name(token)
            return self._globals.setdefault(name, Global(type, name))
        if token[0] in "-0123456789":
            if type.kind is TypeKind.INTEGER:
                # Decimal, because int() refuses thousands of digits.
                return Integer(type, int(Decimal(token)) & ((1 << type.bits) - 1))
            number = printed_value(token)
            if number is None:
                return Opaque(type, token)
            return Float(type, number, token if needs_literal(token, number) else "")
        if token in _WORDS:
            return Integer(type, _WORDS[token])
        if token in ("undef", "poison"):
            return Undefined(type, poison=token == "poison")
        if token == "zeroinitializer":
            return Zero(type)
        return Bytes(type, string_bytes(token[1:])) if token.startswith('c"') else None

    def _list(self, cursor: Cursor) -> tuple[Value, ...]:
        """Read typed constants up to a closing bracket, and step over that too."""
        tokens, simple, values = cursor.tokens, self._simple, []
        while tokens[at := cursor.at] not in CLOSING:
            # In a large table of numbers, most elements are two tokens that have been seen before.
            if (known := simple.get((tokens[at], tokens[at + 1]))) is not None:
                values.append(known)
                cursor.at = at + 2 + (tokens[at + 2] == ",")
            else:
                values.append(self.read(cursor, self.types.read(cursor)))
                cursor.accept(",")
        cursor.at += 1
        return tuple(values)

    def expression(self, cursor: Cursor, type: Type | None) -> Instruction:
        """Read a constant expression. Only a cast or a getelementptr of one pointer can do without `type`."""
        start, opcode = cursor.at, cursor.take()
        flags = self.flag_set(cursor.take_all(FLAGS))
        inrange = element = None
        if cursor.accept("inrange"):
            low, _, high = cursor.group()
            inrange = (int(low), int(high))
        cursor.at += 1
        if opcode == "getelementptr":
            element = self.types.read(cursor)
            cursor.at += 1
        if opcode in CASTS:
            operands: tuple[Value, ...] = (self.typed(cursor),)
            cursor.at += 1
            type = self.types.read(cursor)
            cursor.at += 1
        else:
            operands = self._list(cursor)
        return Instruction(
            type or operands[0].type,
            opcode,
            operands,
            flags=flags,
            element=element,
            inrange=inrange,
            text=cursor.text_since(start),
        )

    def _keyword(self, cursor: Cursor, type: Type) -> Value:
        """Read a constant that starts with a keyword other than an opcode."""
        start, keyword = cursor.at, cursor.take()
        if keyword == "asm":
            flags = self.flag_set(cursor.take_all(ASSEMBLY_FLAGS))
            template, _, constraints = cursor.take(), cursor.take(), cursor.take()
            return InlineAssembly(
                type, cursor.text_since(start), unquote(template), unquote(constraints), flags
            )
        if keyword == "blockaddress":
            spelling, _, label = cursor.group()
            function = self._global_name(spelling)
            return BlockAddress(
                type, cursor.text_since(start), function, self._functions.label(function, label)
            )
        if keyword in ("dso_local_equivalent", "no_cfi"):
            operands: tuple[Value, ...] = (self.read(cursor, type),)
        elif cursor.accept("("):
            operands = self._list(cursor)
        else:
            return Opaque(type, keyword)
        if keyword == "splat" and not type.scalable and type.count <= _LONGEST_SPLAT:
            return Aggregate(type, operands * type.count)
        return KeywordConstant(type, cursor.text_since(start), keyword, operands)
