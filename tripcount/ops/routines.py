"""The records that describe a routine of linear algebra, apart from how it is called.

A `Routine` speaks of parameters by name. A `Binding` says where one calling convention puts them, so
CBLAS, Fortran and any wrapper with its own order of arguments share one entry.

Formulas are Python expressions on matrices, of which a vector is one column:

    x                 a scalar, or an array as it was before the call, seen as its `Array` says
    new_x             an output after the call
    dx, dresult       the adjoint of an output, or of the result. A complex one is d/dre + i * d/dim
    T(a), H(a)        the transpose, and the conjugate transpose
    dot(a, b)         the sum of conj(a) * b over all entries
    solve(a, b)       the inverse of `a`, times `b`
    inv, det, slogdet, cholesky         as in NumPy
    half(a)           the lower triangle of `a`, with half of its diagonal
    unit(a)           `a` over its norm, or 0 if that is 0
    conj, norm, sign, asum, amax        `sign` and `asum` take the two halves of a complex number apart
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum

from tripcount.arith.fold import either, eq, floor, maximum, select
from tripcount.arith.terms import FALSE, ONE, ZERO, Cond, Term, total
from tripcount.ir.model import Type

Numbers = Callable[[str], Term]  # gives the signed value of an integer or a flag
RESULT = "result"
NEW = "new_"


@dataclass(frozen=True, slots=True)
class Either:
    """This is the dimension `then` if a flag says no transpose, or left, and else `otherwise`."""

    flag: str
    then: str
    otherwise: str


Dimension = str | Either


class Storage(Enum):
    VECTOR = "vector"
    FULL = "full"
    BAND = "band"
    PACKED = "packed"


class Structure(Enum):
    """Of any matrix but a general one, only the triangle that the flag `uplo` names is referenced."""

    GENERAL = "general"
    SYMMETRIC = "symmetric"
    HERMITIAN = "hermitian"  # with a real diagonal
    TRIANGULAR = "triangular"  # the rest is 0, and the diagonal is 1 if there is a flag `diag` that says U
    HERMITIAN_HALF = "hermitian half"  # the rest is 0, and the diagonal is real


@dataclass(frozen=True, slots=True)
class Array:
    """Dimensions are those in memory. Formulas see it completed, turned, and transposed if `side` is R."""

    storage: Storage
    rows: Dimension
    columns: Dimension = ""
    stride: str = ""  # the increment, or the leading dimension
    bands: tuple[str, ...] = ()  # the numbers of diagonals beside the main one
    structure: Structure = Structure.GENERAL
    turned_by: str = ""  # the flag that says N, T, C or R


@dataclass(frozen=True, slots=True)
class Shape:
    """An array is `lines` runs of `length` items, which start `stride` items apart."""

    lines: Term
    length: Term
    stride: Term

    @property
    def items(self) -> Term:
        return self.lines * self.length

    @property
    def span(self) -> Term:
        """So many items lie from the first to the last, if there are any."""
        return (self.lines - 1) * self.stride + self.length


@dataclass(frozen=True, slots=True)
class Routine:
    """Its reverse takes the adjoints of the outputs, clears them, and then adds to those of the inputs."""

    name: str
    parameters: tuple[str, ...]  # in Fortran's order
    arrays: Mapping[str, Array]
    scalars: tuple[str, ...]  # the floats. What is neither an array nor a float is an integer or a flag
    values: Mapping[str, str]  # the formula of each array that it writes, or of `RESULT`
    adjoints: Mapping[str, str]  # the formula of what is added for each input. A real one takes the real part
    positive: tuple[str, ...] = ()  # unless these integers are, it touches no array and its result is 0

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(name for name in self.values if name != RESULT)

    def only_adds_to(self, name: str) -> bool:
        """Say whether an output's adjoint is the same before the call as after it."""
        return self.adjoints.get(name) == f"d{name}"

    def reads(self, input: str) -> list[str]:
        """Return the scalars and arrays in an input's adjoint. The reverse also reads all the integers."""
        words = dict.fromkeys(re.findall(r"\w+", self.adjoints[input]))
        return [word for word in words if word.removeprefix(NEW) in (*self.arrays, *self.scalars)]


CBLAS_FLAGS = {
    "layout": {"R": 101, "C": 102},
    "trans": {"N": 111, "T": 112, "C": 113, "R": 114},  # R only conjugates, in OpenBLAS and ATLAS
    "uplo": {"U": 121, "L": 122},
    "diag": {"N": 131, "U": 132},
    "side": {"L": 141, "R": 142},
}


@dataclass(frozen=True, slots=True)
class Binding:
    routine: Routine
    real: Type  # of an item, or of each half of a complex one
    complex: frozenset[str]  # the parameters that are complex
    positions: Mapping[str, int]  # with CBLAS's `layout`, and `RESULT` if that is stored
    in_memory: Mapping[str, Type]  # the parameters that are passed by address, each with its scalar type
    has_letters: bool  # flags are Fortran's letters, and not CBLAS's enumerations

    @property
    def written(self) -> tuple[str, ...]:
        return (*self.routine.outputs, *[RESULT] * (RESULT in self.positions))

    @property
    def integers(self) -> list[str]:
        floats = {*self.routine.arrays, *self.routine.scalars, RESULT}
        return [name for name in self.positions if name not in floats]

    def halves(self, name: str) -> int:
        """Return the scalars in each item of a parameter."""
        return 2 if name in self.complex else 1

    def flag_is(self, letter: str, flag: str, numbers: Numbers) -> Cond:
        if flag not in self.positions:
            return FALSE
        if self.has_letters:
            return either(*(eq(numbers(flag), ord(each)) for each in (letter, letter.lower())))
        return eq(numbers(flag), CBLAS_FLAGS[flag.rstrip("ab")][letter])

    def dimension(self, dimension: Dimension, numbers: Numbers) -> Term:
        if isinstance(dimension, str):
            return maximum(numbers(dimension), ZERO)
        then, otherwise = (self.dimension(each, numbers) for each in (dimension.then, dimension.otherwise))
        if then is otherwise:
            return then
        letters = "L" if dimension.flag == "side" else "NR"
        return select(
            either(*(self.flag_is(each, dimension.flag, numbers) for each in letters)), then, otherwise
        )

    def shape(self, name: str, numbers: Numbers) -> Shape:
        """Return where the items of a parameter lie. With a negative increment they have the same places."""
        if (array := self.routine.arrays.get(name)) is None:
            return Shape(ONE, ONE, ONE)
        rows = self.dimension(array.rows, numbers)
        if array.storage is Storage.PACKED:
            return Shape(ONE, floor(rows * (rows + 1), 2), ONE)
        stride = numbers(array.stride)
        if array.storage is Storage.VECTOR:
            return Shape(rows, ONE, maximum(stride, -stride))
        columns = self.dimension(array.columns, numbers)
        by_rows = self.flag_is("R", "layout", numbers)
        width = total(self.dimension(each, numbers) for each in array.bands) + 1
        length = width if array.storage is Storage.BAND else select(by_rows, columns, rows)
        return Shape(select(by_rows, rows, columns), length, stride)
