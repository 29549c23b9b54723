"""Matrices as strided views of memory, and the loops that work on them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from tripcount.gradients.algebra.numbers import Number
from tripcount.gradients.code import Code, constant
from tripcount.ir.model import VOID, Type, Value
from tripcount.ir.types import array_type
from tripcount.symbolic.emit.machine import FALSE, I64, TRUE


@dataclass(frozen=True, slots=True)
class Matrix:
    code: Code
    real: Type
    is_complex: bool
    data: Value
    rows: Value
    columns: Value
    down: Value  # the items from one row to the next
    across: Value
    sign: Value  # -1.0 if it is the conjugate of what is in memory, and otherwise 1.0
    is_upper: Value | None = None  # for a triangular matrix

    @property
    def item(self) -> Type:
        return array_type(1 + self.is_complex, self.real)

    def address(self, row: Value, column: Value) -> Value:
        code = self.code
        index = code.op(
            "add", code.op("mul", row, self.down, "nsw"), code.op("mul", column, self.across, "nsw"), "nsw"
        )
        return code.offset(self.data, index, self.item)

    def __getitem__(self, place: tuple[Value, Value]) -> Number:
        return Number.load(self.code, self.real, self.address(*place), self.is_complex).mirrored(self.sign)

    def __setitem__(self, place: tuple[Value, Value], number: Number) -> None:
        number.mirrored(self.sign).store(self.address(*place), self.is_complex)

    def transposed(self, test: Value = TRUE) -> Matrix:
        """Return the transpose if `test` is true, and otherwise the same matrix."""
        code = self.code
        rows, columns, down, across = (
            code.select(test, a, b)
            for pair in ((self.columns, self.rows), (self.across, self.down))
            for a, b in (pair, pair[::-1])
        )
        is_upper = self.is_upper and code.op("xor", self.is_upper, test)
        return replace(self, rows=rows, columns=columns, down=down, across=across, is_upper=is_upper)

    def conj(self, test: Value = TRUE) -> Matrix:
        code = self.code
        return replace(self, sign=code.select(test, code.add(self.real, "fneg", self.sign), self.sign))

    def flipped(self, test: Value) -> Matrix:
        """Return the matrix with its last row first, if `test` is true."""
        code = self.code
        last = self.address(code.op("sub", self.rows, 1), constant(0))
        down = code.select(test, code.op("sub", constant(0), self.down), self.down)
        return replace(self, data=code.select(test, last, self.data), down=down)

    def select(self, test: Value, other: Matrix) -> Matrix:
        chosen = (self.code.select(test, a, b) for a, b in zip(self._members, other._members, strict=True))
        return Matrix(self.code, self.real, self.is_complex, *chosen)

    @property
    def _members(self) -> tuple[Value, ...]:
        return self.data, self.rows, self.columns, self.down, self.across, self.sign

    @property
    def is_by_rows(self) -> Value:
        """Say whether the loop over a row should be the inner one."""
        code = self.code
        is_closer = code.compare(
            "ult", *(code.external("llvm.abs.i64", I64, s, FALSE) for s in (self.across, self.down))
        )
        is_row = code.compare("eq", self.rows, 1)
        return code.all_of((code.compare("ne", self.columns, 1), code.any_of((is_row, is_closer))))

    @contextmanager
    def places(self) -> Iterator[tuple[Value, Value]]:
        with self.code.each(self.columns) as column, self.code.each(self.rows) as row:
            yield row, column


def _shared(name: str, scale: Number, matrices: Sequence[Matrix], write: Callable[..., None]) -> None:
    """Call a loop that is written once for each type. `write` takes the scale and the matrices."""
    first = matrices[0]
    values = [*scale.halves(first.is_complex), *(each for matrix in matrices for each in matrix._members)]

    def body(code: Code, *given: Value) -> None:
        count = 1 + first.is_complex
        groups = (given[start : start + 6] for start in range(count, len(given), 6))
        write(
            Number(code, *given[:count]),
            *(Matrix(code, first.real, first.is_complex, *each) for each in groups),
        )

    parameters = {f"p{n}": each.type for n, each in enumerate(values)}
    key = f"{name}.{'complex.' * first.is_complex}{first.real}"
    first.code.call(first.code.output.helper(key, VOID, parameters, body, is_inlined=False), *values)


def add(target: Matrix, scale: Number, source: Matrix) -> None:
    """Add a multiple of one matrix to another."""

    def write(scale: Number, target: Matrix, source: Matrix) -> None:
        target, source = target.transposed(turn := target.is_by_rows), source.transposed(turn)
        with target.places() as place:
            target[place] += scale * source[place]

    _shared("add", scale, (target, source), write)


def add_product(target: Matrix, scale: Number, a: Matrix, b: Matrix) -> None:
    """Add a multiple of `a @ b` to `target`, which overlaps neither."""

    def write(scale: Number, target: Matrix, a: Matrix, b: Matrix) -> None:
        code, turn = target.code, target.is_by_rows
        target, a, b = target.transposed(turn), b.transposed().select(turn, a), a.transposed().select(turn, b)
        is_by_rows = a.is_by_rows
        with code.when(is_by_rows), target.places() as (row, column):
            target[row, column] += scale * total(a, a.columns, lambda k: a[row, k] * b[k, column])
        with code.when(code.negation(is_by_rows)), b.places() as (k, column):
            factor = scale * b[k, column]
            with code.each(target.rows) as row:
                target[row, column] += a[row, k] * factor

    _shared("add_product", scale, (target, a, b), write)


def substitute(a: Matrix, x: Matrix) -> None:
    """Replace `x` by the inverse of the triangular matrix `a`, times `x`."""

    def write(_: Number, a: Matrix, x: Matrix) -> None:
        with x.places() as (row, column):
            x[row, column] = (x[row, column] + -total(a, row, lambda k: a[row, k] * x[k, column])) / a[
                row, row
            ]

    assert a.is_upper is not None
    # With its rows and columns in reverse order, an upper triangle is a lower one.
    lower = a.flipped(a.is_upper).transposed().flipped(a.is_upper).transposed()
    _shared("substitute", Number(a.code, constant(1, a.real)), (lower, x.flipped(a.is_upper)), write)


def total(like: Matrix, count: Value, item: Callable[[Value], Number]) -> Number:
    code = like.code
    place = code.variable(like.item, "total").address
    Number(code, constant(0, like.real)).store(place, like.is_complex)
    with code.each(count) as index:
        item(index).add_to(place, like.is_complex)
    return Number.load(code, like.real, place, like.is_complex)


def dot(a: Matrix, b: Matrix) -> Number:
    return total(a, a.columns, lambda j: total(a, a.rows, lambda i: a[i, j].conj() * b[i, j]))
