"""Formulas as text, in sympy's syntax."""

from __future__ import annotations

import math
import re
from enum import IntEnum

from tripcount.arith.floats import Op
from tripcount.symbolic.formula import (
    AllOf,
    AnyOf,
    Call,
    Cases,
    Compare,
    Decimal,
    FloatName,
    Formula,
    Item,
    Label,
    Name,
    Number,
    Over,
    Plus,
    Raised,
    Relation,
    Rounded,
    Series,
    Test,
    Times,
    is_negative,
    negated,
)

PLAIN_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+|\[[0-9]+\])*")
KEYWORDS = frozenset({"and", "or", "not", "True", "False"})


class _Binding(IntEnum):
    """How tightly a piece of text holds together."""

    SUM = 0
    PRODUCT = 1
    POWER = 2
    ATOM = 3


def write(formula: Formula) -> str:
    return _write(formula)[0]


def write_test(test: Test) -> str:
    match test:
        case Compare(Relation.EQ | Relation.NE as relation, left, right):
            return f"{relation.name.title()}({write(left)}, {write(right)})"
        case Compare(relation, left, right):
            return f"{write(left)} {relation} {write(right)}"
        case AllOf(operands):
            return " & ".join(map(_member, operands)) or "True"
        case AnyOf(operands):
            return " | ".join(map(_member, operands)) or "False"


def power_of_two(value: int) -> tuple[int, int] | None:
    """(k, offset) with value = 2**k + offset, for a large number that reads better that way."""
    for exponent in (value.bit_length() - 1, value.bit_length()):
        if value > 0 and exponent >= 20:
            offset = value - (1 << exponent)
            if abs(offset) <= (1 if exponent < 31 else 1024):
                return exponent, offset
    return None


def _member(test: Test) -> str:
    is_call = isinstance(test, Compare) and test.relation in (Relation.EQ, Relation.NE)
    return write_test(test) if is_call else f"({write_test(test)})"


def _name(text: str, maker: str = "Symbol") -> str:
    is_plain = isinstance(text, Label) or (PLAIN_NAME.fullmatch(text) and text not in KEYWORDS)
    return text if is_plain else f"{maker}({text!r})"


def _bound(formula: Formula, least: _Binding) -> str:
    text, binding = _write(formula)
    return text if binding >= least else f"({text})"


def _number(value: int) -> tuple[str, _Binding]:
    near = power_of_two(abs(value))
    if near is None:
        digits = str(value) if value.bit_length() < 10_000 else hex(value)  # Python limits decimal digits
        return digits, _Binding.ATOM if value >= 0 else _Binding.SUM
    exponent, offset = near
    if not offset:
        return (f"2**{exponent}", _Binding.POWER) if value > 0 else (f"-2**{exponent}", _Binding.SUM)
    sign = "+" if offset * value > 0 else "-"
    return f"{'-' * (value < 0)}2**{exponent} {sign} {abs(offset)}", _Binding.SUM


def _decimal(value: float) -> tuple[str, _Binding]:
    text = "0.0/0.0" if math.isnan(value) else repr(value).replace("inf", "1e999")
    return text, _Binding.SUM if text.startswith("-") or math.isnan(value) else _Binding.ATOM


def _rounded(operation: Op, operands: tuple[Formula, ...]) -> tuple[str, _Binding]:
    """Floats are not associative, so the parentheses keep the order of the operations."""
    if operation in (Op.ADD, Op.SUBTRACT):
        return f"{write(operands[0])} {operation} {_bound(operands[1], _Binding.PRODUCT)}", _Binding.SUM
    if operation in (Op.MULTIPLY, Op.DIVIDE):
        text = f"{_bound(operands[0], _Binding.PRODUCT)}{operation}{_bound(operands[1], _Binding.ATOM)}"
        return text, _Binding.PRODUCT
    if operation is Op.NEGATE:
        return f"-{_bound(operands[0], _Binding.ATOM)}", _Binding.SUM
    return f"{operation}({write(operands[0])})", _Binding.ATOM


def _sum(operands: tuple[Formula, ...]) -> str:
    pieces = [write(operands[0])]
    for text in map(write, operands[1:]):
        pieces.append(f"- {text[1:]}" if text.startswith("-") else f"+ {text}")
    return " ".join(pieces)


def _write(formula: Formula) -> tuple[str, _Binding]:
    written: tuple[str, _Binding] | None = getattr(formula, "written", None)
    if written is None:
        written = _write_anew(formula)
        object.__setattr__(formula, "written", written)
    return written


def _write_anew(formula: Formula) -> tuple[str, _Binding]:
    match formula:
        case Number(value):
            return _number(value)
        case Decimal(value):
            return _decimal(value)
        case Rounded(operation, operands):
            return _rounded(operation, operands)
        case Name(text) | FloatName(text):
            return _name(text), _Binding.ATOM
        case Item(array, index):
            return f"{_name(array, 'IndexedBase')}[{write(index)}]", _Binding.ATOM
        case Plus(operands):
            return _sum(operands), _Binding.SUM
        case Times() | Over() if is_negative(formula):
            return "-" + _bound(negated(formula), _Binding.PRODUCT), _Binding.SUM
        case Times(coefficient, factors):
            shown = factors if coefficient == 1 else (Number(coefficient), *factors)
            return "*".join(_bound(factor, _Binding.POWER) for factor in shown), _Binding.PRODUCT
        case Over(numerator, denominator):
            text = f"{_bound(numerator, _Binding.PRODUCT)}/{_bound(denominator, _Binding.POWER)}"
            return text, _Binding.PRODUCT
        case Raised(base, exponent):
            return f"{_bound(base, _Binding.ATOM)}**{_bound(exponent, _Binding.ATOM)}", _Binding.POWER
        case Call(function, operands):
            return f"{function}({', '.join(map(write, operands))})", _Binding.ATOM
        case Cases(arms, default):
            listed = "".join(f"({write(value)}, {write_test(test)}), " for value, test in arms)
            return f"Piecewise({listed}({write(default)}, True))", _Binding.ATOM
        case Series(body, index, last):
            return f"Sum({write(body)}, ({_name(index)}, 0, {write(last)}))", _Binding.ATOM
    raise TypeError(formula)
