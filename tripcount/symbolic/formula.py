"""Formulas as they are written: the one tree behind the text, the sympy form and the parser."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from tripcount.arith.floats import Op


class Function(StrEnum):
    MAX = "Max"
    MIN = "Min"
    MOD = "Mod"
    FLOOR = "floor"
    CEILING = "ceiling"
    DIGITS = "Digits"
    ROOT = "Root"
    BIT_AND = "BitAnd"


class Relation(StrEnum):
    LT = "<"
    LE = "<="
    GT = ">"
    GE = ">="
    EQ = "=="
    NE = "!="


class Piece:
    """A part of a formula. Parts are shared and are sorted by their text, so `text.py` keeps that here."""

    __slots__ = ("written",)


@dataclass(frozen=True, slots=True)
class Number(Piece):
    value: int


@dataclass(frozen=True, slots=True)
class Name(Piece):
    text: str


class Label(str):
    """The text of a name that a page makes up for its reader, and which is written without quotes."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Item(Piece):
    array: str
    index: Formula


@dataclass(frozen=True, slots=True)
class Plus(Piece):
    operands: tuple[Formula, ...]


@dataclass(frozen=True, slots=True)
class Times(Piece):
    coefficient: int
    factors: tuple[Formula, ...]


@dataclass(frozen=True, slots=True)
class Over(Piece):
    """True division. It is either rounded at once, or part of a sum that is always whole."""

    numerator: Formula
    denominator: Formula


@dataclass(frozen=True, slots=True)
class Raised(Piece):
    base: Formula
    exponent: Formula


@dataclass(frozen=True, slots=True)
class Call(Piece):
    function: Function
    operands: tuple[Formula, ...]


@dataclass(frozen=True, slots=True)
class Cases(Piece):
    """The value of the first arm whose test holds, or else `default`."""

    arms: tuple[tuple[Formula, Test], ...]
    default: Formula


@dataclass(frozen=True, slots=True)
class Series(Piece):
    """The sum of `body` for `index` from 0 to `last`, which is at least -1."""

    body: Formula
    index: str
    last: Formula


@dataclass(frozen=True, slots=True)
class Decimal(Piece):
    value: float


@dataclass(frozen=True, slots=True)
class FloatName(Piece):
    text: str


@dataclass(frozen=True, slots=True)
class Rounded(Piece):
    """An operation of `arith.floats`. Its operands are floats, but for that of `Op.FLOAT`."""

    operation: Op
    operands: tuple[Formula, ...]


@dataclass(frozen=True, slots=True)
class Compare:
    relation: Relation
    left: Formula
    right: Formula


@dataclass(frozen=True, slots=True)
class AllOf:
    operands: tuple[Test, ...]


@dataclass(frozen=True, slots=True)
class AnyOf:
    operands: tuple[Test, ...]


Formula: TypeAlias = (
    Number
    | Name
    | Item
    | Plus
    | Times
    | Over
    | Raised
    | Call
    | Cases
    | Series
    | Decimal
    | FloatName
    | Rounded
)
Test: TypeAlias = Compare | AllOf | AnyOf


def scaled(coefficient: int, *factors: Formula) -> Formula:
    """A product, with nested products and numbers merged into it."""
    flat: list[Formula] = []
    for factor in factors:
        if isinstance(factor, Number):
            coefficient *= factor.value
        elif isinstance(factor, Times):
            coefficient *= factor.coefficient
            flat += factor.factors
        else:
            flat.append(factor)
    if not flat:
        return Number(coefficient)
    return flat[0] if coefficient == 1 and len(flat) == 1 else Times(coefficient, tuple(flat))


def is_negative(formula: Formula) -> bool:
    """Whether the formula is written with a minus sign in front of all of it."""
    match formula:
        case Number(value) | Times(value):
            return value < 0
        case Over(numerator):
            return is_negative(numerator)
    return False


def negated(formula: Formula) -> Formula:
    if isinstance(formula, Over):
        return Over(negated(formula.numerator), formula.denominator)
    return scaled(-1, formula)
