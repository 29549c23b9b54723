"""The addresses of a tape's slots, in a forward or a reverse pass, and the accesses to them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tripcount.arith.terms import Var
from tripcount.cache.needs import Cursor, Size, Start
from tripcount.cache.plan import Field
from tripcount.gradients.code import I8, Code, constant
from tripcount.gradients.entries import Entries
from tripcount.gradients.terms import Terms, is_known_on_entry
from tripcount.ir.model import Type, TypeKind, Value, integer_type
from tripcount.symbolic.emit.machine import DOUBLE, I64, TRUE

Key = tuple[object, Any]  # the content and the scope of a field


@dataclass(frozen=True, slots=True)
class Measured:
    """These are the numbers of a block, as they are on entry."""

    size: Value
    offsets: Mapping[Key, Value]
    slots: Mapping[Key, Value]
    symbols: Mapping[Key, Value]  # what the `Size` entries hold
    is_valid: Value  # the plan's condition holds, and nothing has overflowed
    is_possible: Value  # no size is negative, as one may be in a run that is going to fail


def measure(code: Code, terms: Terms, entries: Entries, with_condition: bool) -> Measured:
    fields, known = entries.placed, dict[Var, Value]()
    sizes = {
        key: field.content.variable
        for key, field in fields.items()
        if isinstance(field.content, Size) and is_known_on_entry(entries.plan, field.content.variable)
    }
    nodes = [t for field in fields.values() for t in (field.offset.term, field.slots.term) if t is not None]
    condition = entries.condition if with_condition else None

    def find(variable: Var) -> Value:
        return known.setdefault(variable, terms.on_entry(variable))

    expander = terms.expander([entries.size, *nodes, *sizes.values(), *filter(None, [condition])], find)
    holds = None if condition is None else expander.test(condition)
    numbers = {term: expander.signed(term) for term in dict.fromkeys((entries.size, *nodes))}
    faults = [fault for each in (*numbers.values(), *filter(None, [holds])) for fault in each.faults]
    return Measured(
        numbers[entries.size].value,
        {key: numbers[field.offset.term].value for key, field in fields.items() if field.offset.term},
        {key: numbers[field.slots.term].value for key, field in fields.items() if field.slots.term},
        {
            key: code.cast("bitcast", code.cast("fpext", known[each], DOUBLE), I64)
            if known[each].type.kind is TypeKind.FLOAT
            else expander.wrapped(each.term).value
            for key, each in sizes.items()
        },
        code.all_of((holds.value if holds else TRUE, code.negation(code.any_of(dict.fromkeys(faults))))),
        code.all_of(code.compare("sge", number.value, 0) for term, number in numbers.items() if term.low < 0),
    )


class Header:
    """This reads the entries that describe the layout, as the reverse pass starts."""

    def __init__(self, code: Code, terms: Terms, entries: Entries, block: Value) -> None:
        self._code, self._terms, self._entries, self._block = code, terms, entries, block
        self.starts: dict[Key, Value] = {}
        for key, field in entries.placed.items():
            assert field.offset.term is not None
            if (Start(*key), None) in entries.placed:
                offset = self._scalar(Start(*key))
            else:
                offset = terms.wrapped(field.offset.term, self.symbol).value
            self.starts[key] = code.offset(block, offset)

    def _scalar(self, content: object) -> Value:
        return self._code.load(I64, self.starts[content, None])

    def symbol(self, variable: Var) -> Value:
        """Return a symbol that offsets or indices are written in."""
        if (value := self._terms.given(variable)) is not None:
            return value
        is_float = self._entries.plan.procedure.symbols[variable].is_float
        return self._code.cast("bitcast", self._scalar(Size(variable)), DOUBLE if is_float else I64)

    def iterations(self, loop: Any) -> Value:
        return self._scalar(Cursor(loop))


def write(code: Code, field: Field, start: Value, index: Value, value: Value) -> None:
    if not _is_packed(field):
        code.store(value, _slot(code, field, start, index), alignment=field.alignment)
        return
    bits = code.add(integer_type(_width(field)), "freeze", _as_integer(code, value, _width(field)))

    def put(address: Value, shift: Value, low: int, count: int) -> None:
        mask = code.op("shl", constant((1 << count) - 1, I8), shift)
        piece = code.op("and", code.op("shl", code.resize(code.op("lshr", bits, low), I8), shift), mask)
        others = code.op("and", code.add(I8, "freeze", code.load(I8, address)), code.op("xor", mask, -1))
        code.store(code.op("or", others, piece), address)

    _each_piece(code, field, start, index, put)


def read(code: Code, field: Field, start: Value, index: Value, **fields: Any) -> Value:
    if not _is_packed(field):
        return code.load(field.type, _slot(code, field, start, index), alignment=field.alignment, **fields)
    whole = integer_type(_width(field))
    pieces: list[Value] = []

    def take(address: Value, shift: Value, low: int, count: int) -> None:
        piece = code.op("and", code.op("lshr", code.load(I8, address, **fields), shift), (1 << count) - 1)
        pieces.append(code.op("shl", code.resize(piece, whole), low))

    _each_piece(code, field, start, index, take)
    return code.cast("bitcast", code.any_of(pieces), field.type)


def _width(field: Field) -> int:
    return _bits(field.type)


def _bits(type: Type) -> int:
    return type.count * type.elements[0].bits if type.kind is TypeKind.VECTOR else type.bits


def _is_packed(field: Field) -> bool:
    return field.bits % 8 != 0


def _as_integer(code: Code, value: Value, bits: int) -> Value:
    return code.cast("bitcast", value, integer_type(bits))


def _slot(code: Code, field: Field, start: Value, index: Value) -> Value:
    return code.offset(start, code.op("mul", index, field.bits // 8, "nsw"))


def _each_piece(
    code: Code, field: Field, start: Value, index: Value, visit: Callable[[Value, Value, int, int], None]
) -> None:
    """Split a slot into pieces that each lie in one byte. `visit` gets its address, shift, place and bits."""
    count = field.bits & -field.bits
    first = code.op("mul", index, field.bits)
    for low in range(0, _width(field), count):
        bit = code.op("add", first, low)
        visit(
            code.offset(start, code.op("lshr", bit, 3)), code.resize(code.op("and", bit, 7), I8), low, count
        )
