"""The small structured language that every target is written from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import TypeAlias

from tripcount.arith.floats import Op

LARGEST = (1 << 63) - 1


class Code(IntEnum):
    """What the function returns when it has no count."""

    CONDITION_FALSE = -1  # or the inputs are those of no run that the count speaks of
    OVERFLOW = -2
    INDEX_OUT_OF_RANGE = -3


@dataclass(frozen=True, slots=True)
class Parameter:
    """An input, or an array of integers, under the name that the count has for it.

    An array is a pointer and a 64-bit length in LLVM and C. Of an integer wider than 64 bits only the
    values that fit in 64 are handled; the others are reported as an overflow. A float is a double.
    """

    name: str
    bits: int
    is_array: bool = False
    is_float: bool = False
    is_by_address: bool = False  # the array's index counts bytes


@dataclass(frozen=True, slots=True)
class Argument:
    """A parameter as the code declares it. It is unsigned if the count reads it that way."""

    identifier: str
    bits: int
    is_array: bool
    is_signed: bool
    is_float: bool = False
    is_by_address: bool = False

    @property
    def storage_bits(self) -> int:
        return next((bits for bits in (8, 16, 32) if self.bits <= bits), 64)


@dataclass(frozen=True, slots=True)
class Register:
    number: int


Operand: TypeAlias = Register | int


class Operator(StrEnum):
    """Wide programs have only the first four. Division is Python's, and never by zero."""

    ADD = "+"
    SUBTRACT = "-"
    MULTIPLY = "*"
    AND = "&"
    DIVIDE = "//"
    MODULO = "%"
    MAX = "max"
    MIN = "min"


@dataclass(frozen=True, slots=True)
class Compute:
    """If `is_checked`, a result beyond plus or minus `LARGEST` starts the wide program."""

    target: Register
    operator: Operator
    left: Operand
    right: Operand
    is_checked: bool = False


@dataclass(frozen=True, slots=True)
class Copy:
    target: Register
    source: Operand


@dataclass(frozen=True, slots=True)
class Read:
    """A scalar's value, an array's length, or with `index` its item."""

    target: Register
    argument: Argument
    index: Operand | None = None


@dataclass(frozen=True, slots=True)
class Real:
    """An operation on doubles. That of `Op.FLOAT` has an integer operand, which fits in 64 bits."""

    operation: Op
    operands: tuple[Real | Argument | float | Operand, ...]


@dataclass(frozen=True, slots=True)
class Round:
    """This computes an integer from floats."""

    target: Register
    source: Real


@dataclass(frozen=True, slots=True)
class If:
    """Tests left < right."""

    left: Operand
    right: Operand
    then: Block
    otherwise: Block = ()


@dataclass(frozen=True, slots=True)
class While:
    """Repeats while left < right."""

    left: Operand
    right: Operand
    body: Block


@dataclass(frozen=True, slots=True)
class Return:
    value: Operand


@dataclass(frozen=True, slots=True)
class Widen:
    """Starts the wide program."""


Statement: TypeAlias = Compute | Copy | Read | Round | If | While | Return | Widen
Block: TypeAlias = tuple[Statement, ...]


@dataclass(frozen=True, slots=True)
class Program:
    """Every value fits in `bits`, with its sign."""

    body: Block
    registers: int
    bits: int


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    arguments: tuple[Argument, ...]
    remarks: tuple[str, ...]
    narrow: Program
    wide: Program | None


def statements(block: Block) -> Iterator[Statement]:
    for statement in block:
        yield statement
        if isinstance(statement, If):
            yield from statements(statement.then + statement.otherwise)
        elif isinstance(statement, While):
            yield from statements(statement.body)


def may_widen(block: Block) -> bool:
    return any(isinstance(s, Widen) or (isinstance(s, Compute) and s.is_checked) for s in statements(block))


def spell(real: Real, leaf: Callable[[Argument | float | Operand], str], step: Callable[..., str]) -> str:
    """Call `step` with each operation and the texts of its operands, in the order of evaluation."""
    operands = [spell(each, leaf, step) if isinstance(each, Real) else leaf(each) for each in real.operands]
    return step(real.operation, *operands)
